"""Reads the sheets of an xlsx file as rows of text.

It streams the XML and keeps only cells that hold something. A library that lays a sheet out in full would ask for
hundreds of gigabytes when a tiny file has one cell in the far corner.
"""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from arenalab.core.errors import Code, LabError
from arenalab.tradingview.trade_list.models import unreadable

_MOST_TAGS = 2_000_000
_CHUNK = 1 << 21  # large, since the parser reads an unfinished tag again with every chunk
_MOST_SHEETS = 50
_FAULTS = (
    zipfile.BadZipFile,
    zlib.error,
    ParseError,
    EOFError,
    OSError,
    ValueError,
    LookupError,
    RuntimeError,
    OverflowError,
)


def sheets(data: bytes, most_bytes: int) -> list[list[list[str]]]:
    """Each sheet's rows. A date comes as its serial number. `most_bytes` caps the unpacked size."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parts = _parts(archive, most_bytes)
        strings = [_text(item) for item in _elements(parts.pop("xl/sharedStrings.xml", b"<none/>"), "si")]
        return [[_cells(row, strings) for row in _elements(part, "row")] for part in parts.values()]
    except _FAULTS:
        raise unreadable("The file is damaged, or is an archive but no xlsx workbook.") from None


def _parts(archive: zipfile.ZipFile, most_bytes: int) -> dict[str, bytes]:
    wanted = [
        each for each in archive.infolist() if re.fullmatch(r"xl/(sharedStrings|worksheets/[^/]+)\.xml", each.filename)
    ]
    if len(wanted) > _MOST_SHEETS or sum(each.file_size for each in wanted) > most_bytes:
        raise _too_large()
    parts = {}
    for each in wanted:
        if each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others unpack without a bound
            raise ValueError
        with archive.open(each) as stream:
            parts[each.filename] = stream.read(each.file_size)
    if any(b"<!DOCTYPE" in part or b"\0" in part for part in parts.values()):  # entities can multiply a text
        raise ValueError
    if sum(part.count(b"<") for part in parts.values()) > _MOST_TAGS:
        raise _too_large()
    return parts


def _too_large() -> LabError:
    message = "Unpacked, the workbook is larger than any List of Trades."
    return LabError(Code.REQUEST_TOO_LARGE, message, "Download the list as CSV.")


def _is(element: Element, tag: str) -> bool:
    return element.tag.rpartition("}")[2] == tag


def _elements(part: bytes, tag: str) -> Iterator[Element]:
    parser: XMLPullParser[Element] = XMLPullParser()
    for start in range(0, len(part), _CHUNK):
        parser.feed(part[start : start + _CHUNK])
        for event in parser.read_events():
            if isinstance(element := event[-1], Element) and _is(element, tag):
                yield element
                element.clear()
    parser.close()


def _text(element: Element) -> str:
    """A value or a string, cut to the length of a real cell: one long shared string may fill every cell."""
    return "".join(each.text or "" for each in element.iter() if _is(each, "t") or _is(each, "v"))[:200]


def _cells(row: Element, strings: list[str]) -> list[str]:
    """The row's cells in columns A to Z, each at its own place."""
    texts: list[str] = []
    for cell in row:
        found = re.fullmatch(r"([A-Z]?)[0-9]*", cell.get("r", ""))
        if found and (text := _text(cell)):
            texts += [""] * (ord(found[1]) - ord("A") - len(texts) if found[1] else 0)
            texts.append(strings[int(text)] if cell.get("t") == "s" else text)
        elif found and not found[1]:
            texts.append("")
    return texts
