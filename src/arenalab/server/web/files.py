"""The files that the dashboard serves: reports, charts, exports and trades, under the names that the Lab gave them."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from arenalab.core.home import Home

_NAME = re.compile(r"[a-z]+_[0-9a-f]{20}(\.[a-z]+)")
_HTML = "text/html; charset=utf-8"
_MEDIA_TYPES = {
    ("reports", ".html"): _HTML,
    ("charts", ".html"): _HTML,
    ("charts", ".png"): "image/png",
    ("trades", ".csv"): "text/csv; charset=utf-8",
    ("exports", ".pine"): "text/plain; charset=utf-8",
}


class ServedFile(NamedTuple):
    """A file as it is sent to the browser."""

    content: bytes
    media_type: str


def _folders(home: Home) -> dict[str, Path]:
    return {"reports": home.reports, "charts": home.charts, "exports": home.exports, "trades": home.trades}


def _media_type(kind: str, name: str) -> str | None:
    found = _NAME.fullmatch(name)
    return _MEDIA_TYPES.get((kind, found[1])) if found else None


def url_of(home: Home, path: Path) -> str | None:
    """The URL path of a file that a result names, or None if the dashboard does not serve it."""
    kind = next((kind for kind, folder in _folders(home).items() if folder == path.parent), "")
    return f"/files/{kind}/{path.name}" if _media_type(kind, path.name) else None


def read(home: Home, kind: str, name: str) -> ServedFile | None:
    """The file, or None if it is not served. It is read in one go, since Windows cannot replace an open file."""
    if media_type := _media_type(kind, name):
        path = _folders(home)[kind] / name
        with suppress(OSError):
            return None if path.is_symlink() else ServedFile(path.read_bytes(), media_type)
    return None
