"""Renders the dashboard's page, with a Content-Security-Policy that lets only its own script and style apply."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from jinja2 import StrictUndefined, Template

from arenalab.core.notices import DISCLAIMER

_SCRIPTS = ("base.js", "markets.js", "chart.js", "pattern.js", "research.js", "proofs.js", "live.js")


class DashboardPage(NamedTuple):
    """The page, and the value of the Content-Security-Policy header to send with it."""

    html: str
    policy: str


def _asset(name: str) -> str:
    return (files("arenalab.server.web") / "assets" / name).read_text(encoding="utf-8")


def _hash_source(text: str) -> str:
    """The policy entry that allows an inline script or style with exactly this text."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


@cache
def dashboard_page() -> DashboardPage:
    """The page with its scripts and style inlined. It is rendered once for each process."""
    style, script = _asset("style.css"), "\n".join(map(_asset, _SCRIPTS))
    template = Template(_asset("index.html"), autoescape=True, undefined=StrictUndefined)
    policy = (
        f"default-src 'none'; script-src {_hash_source(script)}; style-src {_hash_source(style)}; img-src data:; "
        "connect-src 'self'; frame-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
    )
    return DashboardPage(template.render(style=style, script=script, disclaimer=DISCLAIMER), policy)
