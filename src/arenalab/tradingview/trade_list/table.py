"""Reads a List of Trades that is a table: CSV, a sheet, or rows of tabs."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from arenalab.core.errors import Code, LabError
from arenalab.data.loaders.numbers import proven_decimal_mark
from arenalab.tradingview.trade_list import translated, values
from arenalab.tradingview.trade_list.models import HOW_TO_GET, Stamp, TradeList, TradeRow, pair_rows, unreadable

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


def find_columns(head: Sequence[Sequence[str]]) -> tuple[dict[str, int], int] | None:
    """The columns of the list that begins with these rows, and the index of the first row below its header.

    Names decide if the header is in English, and otherwise the order of the columns does.
    """
    at, named = next(((at, places) for at, row in enumerate(head) if (places := header(row))), (0, None))
    missing = [name for name in _TITLES if name not in (named or ()) and name not in _OPTIONAL]
    if named and not missing:
        return named, at + 1
    if ordered := next(filter(None, map(translated.columns_by_order, head)), None):
        first = next(at for at, row in enumerate(head) if row and values.trade_number(values.tidy(row[0])))
        if not named or (named.items() <= ordered.items() | {("Profit", named.get("Profit"))} and len(head[at]) > 5):
            return ordered, first
    if named:
        raise LabError(Code.MISSING_COLUMN, f"The List of Trades has no column {' or '.join(missing)}.", HOW_TO_GET)
    return None


def table_list(table: Iterable[Sequence[str]], mark: str = ".", from_screen: bool = False) -> TradeList | None:
    """The trades in a table, or None if it is no List of Trades.

    `mark` is the decimal mark to use if the numbers do not show theirs.
    """
    rows = iter(table)
    head = list(itertools.islice(rows, HEADER_WITHIN))
    if not (found := find_columns(head)):
        return None
    places, first = found
    titles = [list(row) for row in head[:first]]
    numbered = enumerate(itertools.chain(head[first:], rows), start=first + 1)
    filled = [(line, row) for line, row in numbered if list(row) not in titles and not _is_decoration(row)]
    mark = proven_decimal_mark(_cell(row, places, name) for _, row in filled for name in _NUMBER_COLUMNS) or mark
    if "Profit" not in places and not any(header(row) == places for row in titles):
        places["Profit"] = translated.profit_column([row for _, row in filled[:100]], mark)
    texts = [
        (line, {name: _cell(row, places, name) for name, at in places.items() if at < len(row)}) for line, row in filled
    ]
    readings = values.readings_of_times(cells.get("Date/Time", "") for _, cells in texts)
    lists = [TradeList(pair_rows(_rows(texts, times, mark)), from_screen) for times in readings]
    return replace(lists[0], month_first=lists[1] if len(lists) > 1 else None)


def _is_decoration(row: Sequence[str]) -> bool:
    """Whether a row is blank, or a chat's code fence, or the rule under a table's header."""
    return not "".join(row).strip("-: ") or row[0].lstrip().startswith(("```", "~~~"))


def _cell(row: Sequence[str], places: dict[str, int], name: str) -> str:
    at = places.get(name, len(row))
    return values.tidy(row[at].strip().partition("\n")[0]) if at < len(row) else ""


def _rows(texts: list[tuple[int, dict[str, str]]], times: dict[str, Stamp], mark: str) -> Iterator[TradeRow]:
    """The entries and exits, from each row's line number and its cells by column."""
    trade, parsed, legs = None, [], []
    for line, cells in texts:
        if cells.get("Trade #"):  # a cell that spans both rows is empty in the second
            trade = values.trade_number(cells["Trade #"])
        label, when = cells.get("Type", ""), cells.get("Date/Time", "")
        if label.lower() == "type" or not any(cells.values()):  # the header again, or a blank
            continue
        if not trade or not label:
            raise unreadable(f"Row {line} has no trade number, or no type such as 'Entry long'.")
        time = times.get(when) or values.day_number(when)
        price, qty, profit = (values.shown_number(cells.get(each, ""), mark) for each in _NUMBER_COLUMNS)
        if not time and re.search(r"\d", when):
            hint = (
                "Use the file as TradingView wrote it. A spreadsheet program may have rewritten some of its dates in a "
                "form, such as 03/04/2025, that does not show whether the day or the month comes first."
            )
            raise unreadable(f"Row {line} has no time such as 2025-03-31 08:15.", hint)
        amounts = (each.value if each else None for each in (price, qty, profit))
        legs.append(
            translated.Leg(trade.number, label, time.clock if time else None, cells.get("Signal", ""), *amounts)
        )
        parsed.append((line, trade.side, time, qty, cells.get("Signal")))
    kinds = {label: kind for label in {leg.label for leg in legs} if (kind := values.row_type(label))}
    is_translated = not kinds
    if is_translated:
        kinds = translated.row_types(legs)
    for leg, (line, shown_side, time, qty, signal) in zip(legs, parsed, strict=True):
        if not (kind := kinds.get(leg.label)) or not (side := kind.side or shown_side):
            raise unreadable(f"Row {line} has no trade number, or no type such as 'Entry long'.")
        yield TradeRow(leg.number, kind.is_entry, side, time, leg.price, qty, signal, leg.profit, is_translated)
