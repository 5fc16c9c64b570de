"""The dashboard's page, with its scripts, styles and Content-Security-Policy."""

from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import PurePosixPath

from jinja2 import StrictUndefined, Template

from arenalab.core.notices import DISCLAIMER
from arenalab.server.web.files import ServedFile

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "frame-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
)
_LIBRARIES = "arenalab_libraries"  # hatch_build.py puts the editor and the chart library there
_MEDIA_TYPES = {
    ".js": "text/javascript",
    ".css": "text/css",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
}


@cache
def dashboard_page() -> str:
    """The HTML of the page. All that it shows is drawn by its scripts."""
    text = (files(__package__) / "assets" / "index.html").read_text(encoding="utf-8")
    template: Template = Template(text, autoescape=True, undefined=StrictUndefined)
    return template.render(disclaimer=DISCLAIMER)


def asset(path: str) -> ServedFile | None:
    """A script, style, image or licence by its path under /assets/, or None if there is none."""
    found, media_type = _assets().get(path), _MEDIA_TYPES.get(PurePosixPath(path).suffix)
    return ServedFile(found.read_bytes(), media_type) if found and media_type else None


@cache
def _assets() -> dict[str, Traversable]:
    """A request's path is only ever looked up here, and never joined to a folder."""
    own = _walk(files(__package__) / "assets", "")
    try:
        return own | _walk(files(_LIBRARIES), "libraries/")
    except ModuleNotFoundError:  # the page then says how to install them
        return own


def _walk(folder: Traversable, prefix: str) -> dict[str, Traversable]:
    found: dict[str, Traversable] = {}
    for each in folder.iterdir():
        found |= _walk(each, f"{prefix}{each.name}/") if each.is_dir() else {prefix + each.name: each}
    return found
