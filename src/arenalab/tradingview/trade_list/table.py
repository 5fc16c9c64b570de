"""Reads a List of Trades that is a table with a header: CSV, a sheet, or rows of tabs."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from arenalab.core.errors import Code, LabError
from arenalab.tradingview.trade_list import values
from arenalab.tradingview.trade_list.models import HOW_TO_GET, ShownNumber, TradeRow, unreadable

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
_OPTIONAL = ("Signal", "Profit")
_SWAP_MARKS = str.maketrans(",.", ".,")


def header(row: Sequence[str]) -> dict[str, int] | None:
    """Where each known column is, if this row looks like the header of a List of Trades."""
    places: dict[str, int] = {}
    for index, cell in enumerate(row[:_MAX_COLUMNS]):
        title = values.tidy(cell).lower()
        for name, pattern in _TITLES.items():
            if re.fullmatch(pattern, title):
                places.setdefault(name, index)
    return places if "Trade #" in places and len(places) >= 3 else None


def table_rows(table: Iterable[Sequence[str]], decimal_comma: bool = False) -> list[TradeRow] | None:
    """The rows under the header, or None if there is no header."""
    numbered = enumerate(table, start=1)
    places = next(filter(None, (header(row) for _, row in itertools.islice(numbered, HEADER_WITHIN))), None)
    if not places:
        return None
    if missing := [name for name in _TITLES if name not in places and name not in _OPTIONAL]:
        raise LabError(Code.MISSING_COLUMN, f"The List of Trades has no column {' or '.join(missing)}.", HOW_TO_GET)
    return list(_rows(numbered, places, decimal_comma))


def _value(figure: ShownNumber | None) -> float | None:
    return figure.value if figure else None


def _rows(
    numbered: Iterable[tuple[int, Sequence[str]]], places: dict[str, int], decimal_comma: bool
) -> Iterator[TradeRow]:
    def figure(text: str) -> ShownNumber | None:
        return values.figure(text.translate(_SWAP_MARKS) if decimal_comma else text)

    number = None
    for line, row in numbered:
        if not any(row):
            continue
        texts = {name: values.tidy(row[at].strip().partition("\n")[0]) for name, at in places.items() if at < len(row)}
        if texts.get("Trade #"):  # a cell that spans both rows is empty in the second
            number = values.trade_number(texts["Trade #"])
        kind = values.kind(texts.get("Type", ""))
        if not number or not kind or not (side := kind[1] or number[1]):
            if texts.get("Type", "").lower() == "type" or not any(texts.values()):  # the header again, or a blank
                continue
            raise unreadable(f"Row {line} has no trade number, or no type such as 'Entry long'.")
        when = texts.get("Date/Time", "")
        time = values.stamp(when) or values.serial(when)
        if not time and when.lower() not in ("", "open"):
            hint = "Use the file as TradingView wrote it: a spreadsheet program may have rewritten its dates."
            raise unreadable(f"Row {line} has no time such as 2025-03-31 08:15.", hint)
        price, qty, profit = (figure(texts.get(name, "")) for name in ("Price", "Size (qty)", "Profit"))
        yield TradeRow(number[0], kind[0], side, time, _value(price), qty, texts.get("Signal"), _value(profit))
