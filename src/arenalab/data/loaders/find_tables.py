"""Finds the tables of bars in a file, by its content and never by its name."""

import re
import zipfile
from contextlib import ExitStack
from pathlib import Path

from arenalab.core.errors import Code, LabError
from arenalab.core.progress import Progress
from arenalab.data.loaders import unpacking
from arenalab.data.loaders.delimited import delimited_table
from arenalab.data.loaders.errors import no_rows
from arenalab.data.loaders.json_files import json_tables
from arenalab.data.loaders.options import ReadOptions
from arenalab.data.loaders.rows import Table
from arenalab.data.loaders.symbols import matching_symbols, several_markets
from arenalab.data.loaders.text_files import HEAD_BYTES, open_text
from arenalab.data.loaders.unpacking import MAX_BYTES, InputFile
from arenalab.data.loaders.workbooks import is_workbook, workbook_tables

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_ARCHIVES = (b"PK\x03\x04", b"\x1f\x8b", b"7z\xbc\xaf", b"Rar!", b"\x28\xb5\x2f\xfd")


def find_tables(path: Path, options: ReadOptions, stack: ExitStack, progress: Progress) -> list[Table]:
    """The tables that together hold the market's history. They can be read until `stack` closes."""
    member, symbol = unpacking.open_file(path), options.symbol
    if (member.size or 0) > MAX_BYTES:
        raise unpacking.too_large(MAX_BYTES)
    if member.path is None or not member.head(4).startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _one_market(_tables(member, options), symbol)
    archive = stack.enter_context(zipfile.ZipFile(path))
    if is_workbook(archive):
        return _one_market(workbook_tables(member.whole(), options), symbol)
    tables: list[Table] = []
    refusals: dict[str, LabError] = {}
    for each in unpacking.members(archive, symbol):
        progress.check()
        try:
            tables += _tables(each, options)
        except LabError as refusal:
            if refusal.code == Code.REQUEST_TOO_LARGE:
                raise
            refusals[each.name] = refusal
    if not tables:
        raise next(iter(refusals.values()), no_rows())
    for name, refused in refusals.items():  # a report beside the data may go unread, but not one month of many
        sibling = any(_name_without_numbers(name) == _name_without_numbers(table.name) for table in tables)
        if sibling and refused.code != Code.TOO_SHORT and all(name != table.name for table in tables):
            raise refused
    return _one_market(tables, symbol)


def _name_without_numbers(name: str) -> str:
    """A name without its dates and numbers."""
    return re.sub(r"(?<![A-Za-z0-9])\d+|\d+(?![A-Za-z0-9])", "", name).lower()


def _one_market(tables: list[Table], symbol: str) -> list[Table]:
    """The table that `symbol` names, or all if their names differ only by a date or a number."""
    names = [table.name for table in tables]
    if named := matching_symbols(names, symbol):
        return [table for table in tables if table.name in named]
    if len(set(map(_name_without_numbers, names))) > 1:
        raise several_markets(names)
    return tables


def _tables(member: InputFile, options: ReadOptions) -> list[Table]:
    """The tables in one file that is not a zip archive."""
    head = member.head(HEAD_BYTES)
    if head.startswith((b"PAR1", b"ARROW1")):
        return [_columnar(member, head.startswith(b"PAR1"), options)]
    if head.startswith(_OLD_EXCEL) or (head.startswith(b"PK") and b"xl/" in head):
        return workbook_tables(member.whole(), options)
    if head.startswith(_ARCHIVES) or head[257:262] == b"ustar":
        message = "The file is an archive that is not a zip, or is one archive inside another."
        raise LabError(Code.UNREADABLE, message, "Unpack it, and import the file inside.")
    text = open_text(member, head, options.encoding)
    start = text.head[:2048].lstrip(" \t\r\n").lower()
    if re.match(r"<(?:!doctype|html|head|body|\?xml|script|table|meta|!--)", start):
        hint = "The site sent a page in place of the data. Download the file in a browser, and check that it opens."
        raise LabError(Code.UNREADABLE, "The file is a web page, not a table of price bars.", hint)
    if re.match(r'(?://.*\s*)?(?:\[\s*[\[{\]]|\{\s*["}]|\[\s*"?\d[^\]]*,)', start):
        return json_tables(text, options)
    return [delimited_table(text, options)]


def _columnar(member: InputFile, parquet: bool, options: ReadOptions) -> Table:
    try:
        from arenalab.data.loaders.arrow_reader import columnar_table
    except ImportError:
        message = "Parquet and feather files need pyarrow, which is missing from this installation."
        raise LabError(Code.UNREADABLE, message, "Run `pip install pyarrow`, or save the bars as CSV.") from None
    return columnar_table(member, parquet, options)
