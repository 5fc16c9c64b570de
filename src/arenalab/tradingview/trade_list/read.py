"""TradingView's List of Trades from pasted text or a file: CSV, xlsx, or rows copied from the page."""

import csv
import io
import itertools
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from arenalab.core.errors import Code, LabError
from arenalab.core.text import decode
from arenalab.data.loaders.cell_reader import text as cell_text
from arenalab.data.loaders.numbers import StoredNumber
from arenalab.data.loaders.workbooks import read_sheets
from arenalab.tradingview.trade_list.models import HOW_TO_GET, TradeList, pair_rows, unreadable
from arenalab.tradingview.trade_list.pasted import has_translated_entries, screen_rows
from arenalab.tradingview.trade_list.table import HEADER_WITHIN, find_columns, table_list

__all__ = ["MAX_BYTES", "TradeList", "read_file", "read_pasted"]

MAX_BYTES = 50 * 1024 * 1024
_MAX_LINES = 500_000  # about what MAX_BYTES of real rows hold; this and the next bound the time and memory
_MAX_CELLS = 8_000_000
_HEAD = 20_000  # characters in which the header must lie
_NO_LIST = "This is not a List of Trades: it has no header with 'Trade #' and no rows such as 'Entry long'."


def read_pasted(text: str) -> TradeList:
    """The trades in a text. A blank one has none."""
    if len(text) > MAX_BYTES or len(text.encode(errors="replace")) > MAX_BYTES:
        raise _too_large()
    text = text.lstrip("\ufeff").strip()
    if not text:
        return TradeList(())
    if max(map(text.count, "\r\n")) > _MAX_LINES or sum(map(text.count, ",;\t|")) > _MAX_CELLS:
        raise _too_many()
    delimiter = next((mark for mark in ",;\t|" if _has_header(text[:_HEAD], mark)), None)
    if delimiter is None:
        return _from_screen(
            text,
            unreadable(_NO_LIST, f"{HOW_TO_GET} If you copied it from the page, set TradingView to English first."),
        )
    try:
        decimal_comma = delimiter == ";" and not re.search(r";-?[0-9,]+\.[0-9]+;", text[:_HEAD])
        return table_list(_table(text, delimiter), "," if decimal_comma else ".", delimiter == "\t") or TradeList(())
    except LabError as fault:
        if delimiter != "\t":
            raise
        return _from_screen(text, fault)


def read_file(path: Path, encoding: str | None = None) -> TradeList:
    """The trades in a file, which is known by its content and not by its name.

    `encoding` is that of a text file, and is guessed if not given.
    """
    data = _contents(path)
    if data.startswith(b"PK"):
        for sheet in read_sheets(data, MAX_BYTES).values():
            if listed := table_list(list(map(_sheet_cell, row)) for row in sheet):
                return listed
        raise unreadable("The workbook has no sheet that is a List of Trades.")
    return read_pasted(decode(data, encoding))


def _sheet_cell(value: object) -> str:
    """A sheet's value as text. A whole number has no `.0`, which would claim a decimal place of precision."""
    text = cell_text(value)
    return text.removesuffix(".0") if isinstance(text, StoredNumber) else text


def _contents(path: Path) -> bytes:
    try:
        path = path.expanduser().absolute()
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise LabError(Code.INVALID_ARGUMENT, f"{_shown(path)} is not a regular file.", "Name the downloaded file.")
        if status.st_size > MAX_BYTES:
            raise _too_large()
        with path.open("rb") as file:
            return file.read(status.st_size)
    except PermissionError:
        raise unreadable(
            f"{_shown(path)} cannot be opened: permission was denied.", "Close any program that holds it, or copy it."
        ) from None
    except (OSError, ValueError, RuntimeError):
        hint = "Give the full path of the downloaded List of Trades."
        raise LabError(Code.NOT_FOUND, f"There is no file {_shown(path)}.", hint) from None


def _shown(path: Path) -> str:
    return "".join(char if char.isprintable() else "?" for char in str(path)[:1000])


def _too_large() -> LabError:
    message = f"A List of Trades may be {MAX_BYTES >> 20} MB at most."
    return LabError(Code.REQUEST_TOO_LARGE, message, "Check that this is the list, or compare a shorter window.")


def _too_many() -> LabError:
    return LabError(Code.REQUEST_TOO_LARGE, "The text has more rows or cells than any List of Trades.", HOW_TO_GET)


def _table(text: str, delimiter: str) -> Iterator[list[str]]:
    try:
        lines = io.StringIO(text, newline=None)  # a chat's table has a bar before its first cell
        yield from csv.reader((line.removeprefix("|") for line in lines), delimiter=delimiter)
    except csv.Error:
        raise unreadable(
            "The table cannot be read: a quotation mark is not closed, or a cell is far too long."
        ) from None


def _has_header(head: str, delimiter: str) -> bool:
    try:
        return bool(find_columns(list(itertools.islice(_table(head, delimiter), HEADER_WITHIN))))
    except LabError as error:
        if error.code != Code.MISSING_COLUMN:
            raise
        return True


def _from_screen(text: str, otherwise: LabError) -> TradeList:
    """The trades in text that was copied from TradingView's page. Raises `otherwise` if the text is not that."""
    typed = re.search(r"(?im)(?:^|\t)\W{0,3}entry(?:\W?(?:long|short))?\W{0,3}(?:$|\t)", text[:_HEAD])
    languages = [False] * bool(typed) + [True] * has_translated_entries(text[:_HEAD])  # a signal may look like a type
    if languages and text.count("\t") > _MAX_LINES:
        raise _too_many()
    faults = []
    for translate in languages:
        try:
            if trades := pair_rows(screen_rows(text, translate)):
                return TradeList(trades, from_screen=True)
        except LabError as fault:
            faults.append(fault)
    raise faults[0] if faults else otherwise
