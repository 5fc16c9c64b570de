"""The files that a browser may have: reports, charts and exports, by their own names and by no other."""

import re
from contextlib import suppress
from pathlib import Path

from arenalab.core.home import Home

_NAME = re.compile(r"[a-z]+_[0-9a-f]{20}(\.[a-z]+)")
_HTML = "text/html; charset=utf-8"
_TYPES = {
    ("reports", ".html"): _HTML,
    ("charts", ".html"): _HTML,
    ("charts", ".png"): "image/png",
    ("exports", ".pine"): "text/plain; charset=utf-8",
}


def _folders(home: Home) -> dict[str, Path]:
    return {"reports": home.reports, "charts": home.charts, "exports": home.exports}


def _type(kind: str, name: str) -> str | None:
    found = _NAME.fullmatch(name)
    return _TYPES.get((kind, found[1])) if found else None


def address(home: Home, path: Path) -> str | None:
    """Where the page finds a file that a result names. None for one that is not served."""
    kind = next((kind for kind, folder in _folders(home).items() if folder == path.parent), "")
    return f"/files/{kind}/{path.name}" if _type(kind, path.name) else None


def read(home: Home, kind: str, name: str) -> tuple[bytes, str] | None:
    """A file's content and media type. It is read at once, since Windows cannot replace a file that is open."""
    if media_type := _type(kind, name):
        path = _folders(home)[kind] / name
        with suppress(OSError):
            return None if path.is_symlink() else (path.read_bytes(), media_type)
    return None
