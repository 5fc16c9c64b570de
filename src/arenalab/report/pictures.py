"""What all PNG pictures share. Importing this module loads matplotlib."""

import io
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from matplotlib import font_manager, style
from matplotlib.figure import Figure

_DPI = 100
_FONT = "DejaVu Sans"  # it comes with matplotlib, so every machine draws the same picture
_STYLE_LOCK = threading.Lock()  # a matplotlib style applies to the whole process


@contextmanager
def drawing(width: int, height: int, settings: Mapping[str, Any]) -> Iterator[Figure]:
    """A figure of this size in pixels, to be drawn and saved within the block. Text is never read as mathematics."""
    common = {"font.family": _FONT, "font.size": 10, "text.parse_math": False}
    with _STYLE_LOCK, style.context(["default", {**common, **settings}]):
        yield Figure((width / _DPI, height / _DPI), _DPI)


def png(figure: Figure) -> bytes:
    """The figure as the bytes of a PNG file."""
    picture = io.BytesIO()
    figure.savefig(picture, format="png", metadata={"Software": "arenalab"})
    return picture.getvalue()


def drawable(text: str, limit: int) -> str:
    """The text on one line and cut to `limit` characters, with `?` for each character that the font lacks."""
    known = font_manager.get_font(font_manager.findfont(_FONT)).get_charmap()
    shown = "".join(char if char.isprintable() and ord(char) in known else "?" for char in text[:limit])
    return f"{shown[:-3]}..." if len(text) > limit else shown
