"""Puts the page together from its assets, with a policy that lets only those run."""

import base64
import hashlib
from functools import cache
from importlib.resources import files

from arenalab.core.notices import DISCLAIMER

_SCRIPTS = ("base.js", "markets.js", "chart.js", "pattern.js", "research.js", "proofs.js", "live.js")


def _asset(name: str) -> str:
    return (files("arenalab.server.web") / "assets" / name).read_text(encoding="utf-8")


def _allowed(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


@cache
def page() -> tuple[str, str]:
    """The HTML, and its Content-Security-Policy."""
    style, script = _asset("style.css"), "\n".join(map(_asset, _SCRIPTS))
    html = _asset("index.html").replace("$disclaimer", DISCLAIMER).replace("$style", style).replace("$script", script)
    policy = (
        f"default-src 'none'; script-src {_allowed(script)}; style-src {_allowed(style)}; img-src data:; "
        "connect-src 'self'; frame-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
    )
    return html, policy
