"""Reads a List of Trades that is a table with a header: CSV, a sheet, or rows of tabs."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from arenalab.core.errors import Code, LabError
from arenalab.data.loaders.numbers import proven_decimal_mark
from arenalab.tradingview.trade_list import values
from arenalab.tradingview.trade_list.models import HOW_TO_GET, TradeRow, unreadable

HEADER_WITHIN = 20  # rows
_MAX_COLUMNS = 100
_CURRENCY = r"(?:,? \(?[a-z]{2,8}\)?)?"
_TITLES = {
    "Trade #": r"trade ?(?:#|number|no\.?)|#",
    "Type": r"type",
    "Date/Time": r"date(?: ?/ ?time| and time| & time|time)?",
    "Price": f"price{_CURRENCY}",
    "Size (qty)": r"(?:position )?size(?: \(qty\))?|contracts|quantity|qty",
    "Signal": r"signal",
    "Profit": f"(?:net )?(?:p&l|pnl|profit){_CURRENCY}",
}
_NUMBER_COLUMNS = ("Price", "Size (qty)", "Profit")
_OPTIONAL = ("Signal", "Profit")


def header(row: Sequence[str]) -> dict[str, int] | None:
    """Where each known column is, if this row looks like the header of a List of Trades."""
    places: dict[str, int] = {}
    for index, cell in enumerate(row[:_MAX_COLUMNS]):
        title = values.tidy(cell).lower()
        for name, pattern in _TITLES.items():
            if re.fullmatch(pattern, title):
                places.setdefault(name, index)
    return places if "Trade #" in places and len(places) >= 3 else None


def table_rows(table: Iterable[Sequence[str]], mark: str = ".") -> list[TradeRow] | None:
    """The entries and exits under the header, or None if there is no header.

    `mark` is the decimal mark to use if the numbers do not show theirs.
    """
    numbered = enumerate(table, start=1)
    places = next(filter(None, (header(row) for _, row in itertools.islice(numbered, HEADER_WITHIN))), None)
    if not places:
        return None
    if missing := [name for name in _TITLES if name not in places and name not in _OPTIONAL]:
        raise LabError(Code.MISSING_COLUMN, f"The List of Trades has no column {' or '.join(missing)}.", HOW_TO_GET)
    return list(_rows(numbered, places, mark))


def _rows(numbered: Iterable[tuple[int, Sequence[str]]], places: dict[str, int], mark: str) -> Iterator[TradeRow]:
    """The entries and exits in the `numbered` rows, whose columns are at `places`."""

    def cell(row: Sequence[str], name: str) -> str:
        at = places.get(name, len(row))
        return values.tidy(row[at].strip().partition("\n")[0]) if at < len(row) else ""

    filled = [(line, row) for line, row in numbered if any(row) and not row[0].startswith("```")]  # a chat's fence
    times = values.read_times(cell(row, "Date/Time") for _, row in filled)
    mark = proven_decimal_mark(cell(row, name) for _, row in filled for name in _NUMBER_COLUMNS) or mark
    trade = None
    for line, row in filled:
        texts = {name: cell(row, name) for name, at in places.items() if at < len(row)}
        if texts.get("Trade #"):  # a cell that spans both rows is empty in the second
            trade = values.trade_number(texts["Trade #"])
        kind = values.row_type(texts.get("Type", ""))
        if not trade or not kind or not (side := kind.side or trade.side):
            if texts.get("Type", "").lower() == "type" or not any(texts.values()):  # the header again, or a blank
                continue
            raise unreadable(f"Row {line} has no trade number, or no type such as 'Entry long'.")
        when = texts.get("Date/Time", "")
        time = times.get(when) or values.day_number(when)
        if not time and when.lower() not in ("", "open"):
            hint = (
                "Use the file as TradingView wrote it. A spreadsheet program may have rewritten its dates in a form, "
                "such as 03/04/2025, that does not show whether the day or the month comes first."
            )
            raise unreadable(f"Row {line} has no time such as 2025-03-31 08:15.", hint)
        price, qty, profit = (values.shown_number(texts.get(each, ""), mark) for each in _NUMBER_COLUMNS)
        yield TradeRow(
            trade.number,
            kind.is_entry,
            side,
            time,
            price.value if price else None,
            qty,
            texts.get("Signal"),
            profit.value if profit else None,
        )
