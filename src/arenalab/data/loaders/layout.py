"""Works out from a table's first rows where its bars begin and what each column holds."""

import re
from collections import Counter
from dataclasses import dataclass
from statistics import mode

from arenalab.core.errors import Code, LabError, Note
from arenalab.data.loaders import dates
from arenalab.data.loaders.column_names import PRICES, role, words
from arenalab.data.loaders.errors import (
    COLUMNS_HINT,
    missing_columns,
    no_rows,
    not_market_data,
    with_header_shown,
)
from arenalab.data.loaders.given_columns import given_columns, names_given_column
from arenalab.data.loaders.header_columns import named_columns, price_roles
from arenalab.data.loaders.headerless import leading_columns, prices_without_header, volume_without_header
from arenalab.data.loaders.infer_columns import (
    SAMPLE_ROWS,
    close_or_last,
    fill_from_numbers,
    numeric_columns,
    with_volume_in_units,
)
from arenalab.data.loaders.numbers import StoredNumber, is_number, proven_decimal_mark
from arenalab.data.loaders.options import ReadOptions
from arenalab.data.loaders.symbol_column import find_symbol_column, holds_symbols
from arenalab.data.loaders.time_columns import (
    column_cells,
    find_clock_column,
    find_time_columns,
    holds_day_numbers,
    time_kind,
    zone_offset,
)

HEAD_ROWS = 2000
_TITLE_ROWS = 100
_SAMPLE = 20
_TRADE_TYPE = re.compile(r"(?i)(?:entry|exit) (?:long|short)")


@dataclass(frozen=True)
class TableLayout:
    """Where a table's bars begin and how to read them.

    `columns` gives the position of `when` (the date, or date and time) and of the four prices. Where the table has
    them, it also gives `time` (the time of day), `volume`, `more_volume` (to be added to it), `ticks` and `symbol`.
    """

    first_row: int  # counted from 0
    width: int  # cells in a row
    columns: dict[str, int]
    header: tuple[str, ...]  # empty if there is none
    mark: str  # the decimal mark, "." or ","
    offset: float | None  # seconds ahead of UTC, if the header names a zone
    stamps_end: bool  # whether each time is the end of its bar
    notes: tuple[Note, ...]


def find_layout(
    head: list[list[str]], options: ReadOptions, separator: str = "", guessed_encoding: bool = False
) -> TableLayout:
    """The layout of the table that begins with the rows `head`.

    `guessed_encoding` says that letters outside ASCII may have been misread.
    """
    if not any(cell.strip() for row in head for cell in row):
        raise no_rows()
    if any(len(row) > 5 and row[0].isdecimal() and _TRADE_TYPE.fullmatch(row[1]) for row in head[:3]):
        hint = "Give it to compare_tradingview_trades. For bars, use TradingView's 'Export chart data'."
        raise LabError(Code.UNREADABLE, "The file is TradingView's List of Trades, not a table of price bars.", hint)
    first_bar = next((at for at, row in enumerate(head[:_TITLE_ROWS]) if _is_bar(row, options)), None)
    for at, row in enumerate(head[:_TITLE_ROWS][:first_bar]):
        if names_given_column(row, options.columns):
            return _with_header(head, at, options, separator, guessed_encoding)
    prices_named = [len(price_roles(row)) if len(row) > 1 else 0 for row in head[:_TITLE_ROWS][:first_bar]]
    at = max(range(len(prices_named)), key=lambda row: (prices_named[row], row), default=0)
    if any(prices_named) and (prices_named[at] > 1 or first_bar in (None, at + 1)):
        return _with_header(head, at, options, separator, guessed_encoding)
    if first_bar is None:
        if any(1 < len(row) < 5 and dates.kind(row[0]) and all(map(is_number, row[1:])) for row in head[:_SAMPLE]):
            raise missing_columns(list(PRICES[:3]))
        raise not_market_data()
    above = next((row for row in reversed(range(first_bar)) if "".join(head[row]).strip()), None)
    if above is not None and _is_header(head[above], head[first_bar], 1 if options.closes_only else 4):
        return _with_header(head, above, options, separator, guessed_encoding)
    return _without_header(head, first_bar, separator, options)


def _is_header(row: list[str], bar: list[str], fewest: int) -> bool:
    """Whether a row has a name for each cell of the bar below it. The column of dates may lack one."""
    names = sum(bool(cell.strip()) and not cell.isdigit() for cell in row)
    return names >= fewest and len(bar) - 1 <= len(row) <= len(bar) + 1 and not _is_damaged_bar(row)


def _with_header(
    head: list[list[str]], at: int, options: ReadOptions, separator: str, guessed_encoding: bool
) -> TableLayout:
    """The layout of a table whose header is row `at`."""
    header = head[at]
    body = [row for row in head[at + 1 :] if any(map(is_number, row[1:])) or (row and dates.kind(row[0]))]
    sample = body[:_SAMPLE]
    beside = [
        row for row in head[max(at - 1, 0) : at] + head[at + 1 : at + 2] if row not in sample or _is_ticker_row(row)
    ]
    if sample and all(len(row) == len(header) + 1 and row[-1].strip() for row in sample):
        if not any(role(cell) == "time" for cell in header):  # R gives the column of dates no name
            header = ["", *header]
        elif time_kind(column_cells(sample, 1)) == "time":
            header = [header[0], "time", *header[1:]]
        beside = []
    if len(price_roles(header)) < 2 and not any(time_kind([cell]) for row in sample for cell in row):
        raise not_market_data()
    try:
        columns, notes = _named_and_inferred(header, beside, body, options, guessed_encoding)
        sample = [row for row in sample if row not in beside]
        if not sample:
            raise no_rows() if len(head) < at + 5 else _no_numbers(at)
        if "symbol" in columns.keys() - options.columns and not holds_symbols(column_cells(body, columns["symbol"])):
            del columns["symbol"]
        if "when" not in columns:
            columns |= find_time_columns(header, sample, set(columns.values()))
        elif "time" not in columns:  # the time of day may still have a column of its own
            columns |= find_clock_column(header, sample, columns)
    except LabError as error:
        shown = error.code == Code.MISSING_COLUMN and _looks_like_prices(header, sample)
        raise (with_header_shown(error, header) if shown else error) from None
    if "symbol" not in columns and (found := find_symbol_column(header, body, columns, options.symbol)) is not None:
        columns["symbol"] = found
    stamps_end = role(header[columns["when"]]) == "end"
    if stamps_end:
        message = "The file gives only the time at which each bar ends, so each time was moved back to the bar's open."
        notes.append(Note("data.stamp_assumed", message))
    mark, doubts = _decimal_mark(body, columns, separator)
    first = head.index(sample[0], at + 1)
    first = next((row for row in range(at + 1, first) if _has_year(head[row]) and head[row] not in beside), first)
    offset = zone_offset(" ".join(header[columns[part]] for part in ("when", "time") if part in columns))
    return TableLayout(first, len(header), columns, tuple(header), mark, offset, stamps_end, (*notes, *doubts))


def _looks_like_prices(header: list[str], sample: list[list[str]]) -> bool:
    """Whether the header names a price or four columns of numbers vary. No other file's header is ever shown."""
    varying = [each for each in numeric_columns(sample, range(len(header))).values() if len(set(each)) > 1]
    return bool(sample) and (bool(price_roles(header)) or len(varying) >= len(PRICES))


def _named_and_inferred(
    header: list[str], beside: list[list[str]], body: list[list[str]], options: ReadOptions, guessed_encoding: bool
) -> tuple[dict[str, int], list[Note]]:
    """The columns that the user gave, then those that the header names, then those that only the numbers show."""
    given = given_columns(header, len(header), options.columns)
    columns, notes = ({}, []) if given.keys() >= {*PRICES} else named_columns(header, beside, options.symbol)
    if not columns:
        columns = {
            role(name): at for at, name in reversed(list(enumerate(header))) if role(name) in ("volume", "symbol")
        }
    last = columns.pop("last", None)
    if "close" in given:
        notes = [note for note in notes if note.code != "data.adj_close_ignored"]
    if "volume" in options.columns:
        columns = {name: at for name, at in columns.items() if name not in ("volume", "ticks")}
    columns = {name: at for name, at in columns.items() if at not in given.values()} | given
    if options.closes_only:
        named = [at for at, name in enumerate(header) if words(name) == words(options.symbol) and not role(name)]
        return _closes_only(header, body, ({"close": named[0]} if named else {}) | columns), notes
    if last not in (None, *columns.values()) and columns.keys() >= {*PRICES} and "close" not in given:
        columns["close"] = close_or_last(body[:SAMPLE_ROWS], columns, last or 0)
    if columns.keys() >= {*PRICES} and columns.keys() & {"volume", "ticks"}:
        if "volume" in columns.keys() - given.keys():
            columns, swapped = with_volume_in_units(body[:SAMPLE_ROWS], columns)
            notes += swapped
        return columns, notes
    find_volume = "volume" not in options.columns
    columns, inferred = fill_from_numbers(header, body[:SAMPLE_ROWS], columns, guessed_encoding, find_volume)
    return columns, notes + inferred


def _closes_only(header: list[str], body: list[list[str]], columns: dict[str, int]) -> dict[str, int]:
    """The columns with the close standing for all four prices. Unless it is named, it is the only other number."""
    if "close" not in columns:
        times = find_time_columns(header, body[:_SAMPLE], {*columns.values()} - {columns.get("when", -1)})
        free = [at for at in range(len(header)) if at not in {*columns.values(), *times.values()}]
        if len(found := list(numeric_columns(body[:SAMPLE_ROWS], free))) != 1:
            message = "It is not clear which column holds the closes."
            raise LabError(Code.MISSING_COLUMN, message, "Set `columns`, such as close=2.", missing=["close"])
        columns = columns | {"close": found[0]}
    return columns | dict.fromkeys(PRICES, columns["close"])


def _without_header(head: list[list[str]], start: int, separator: str, options: ReadOptions) -> TableLayout:
    """The layout of a table whose first bar is row `start`: a time, then four prices and perhaps a volume."""
    rows = [row for row in head[start : start + SAMPLE_ROWS] if _is_bar(row, options)]
    sample = rows[:_SAMPLE]
    width = mode(map(len, sample))
    given = given_columns([], width, options.columns)
    columns, first = leading_columns(sample, width, given, options.closes_only)
    if options.closes_only:
        columns = _closes_only([""] * width, rows, columns | given)
        order = "close"
    else:
        amounts = {} if given.keys() >= {*PRICES} else prices_without_header(rows, columns, first, width)
        amounts |= {name: at for name, at in given.items() if name in (*PRICES, "volume")}
        if len(set(amounts.values())) < len(amounts):
            raise LabError(
                Code.MISSING_COLUMN, "The file has no header, so `columns` needs all four prices.", COLUMNS_HINT
            )
        if "volume" not in options.columns:
            amounts |= volume_without_header(rows, columns | amounts, width)
        columns |= amounts | given
        order = ", ".join(f"{name} (column {amounts[name] + 1})" for name in sorted(amounts, key=amounts.__getitem__))
    mark, doubts = _decimal_mark(head[start:], columns, separator)
    note = Note("data.columns_assumed", f"The file has no header. Its columns were read as time, {order}.")
    start = next((row for row in range(start) if _is_damaged_bar(head[row])), start)
    return TableLayout(start, width, columns, (), mark, None, False, (note, *doubts))


def _is_bar(row: list[str], options: ReadOptions) -> bool:
    """Whether a row has a time and at least four numbers, or one if only closes are read."""
    prices = 1 if options.closes_only else len(PRICES)
    if len(row) <= prices or sum(map(is_number, row[:60])) < prices:
        return False
    return any(time_kind([cell]) for cell in row[:60]) or holds_day_numbers(row[:1])


def _is_ticker_row(row: list[str]) -> bool:
    """Whether a row is the second header row, in which yfinance names each column's ticker."""
    return row[0].strip().lower() in ("ticker", "symbols")


def _has_year(row: list[str]) -> bool:
    return bool(re.search(r"\d{4}", "".join(row)))


def _no_numbers(at: int) -> LabError:
    message = f"The rows below the header on line {at + 1} do not hold numbers in its columns."
    return LabError(Code.UNREADABLE, message, "Use one separator in the header and in the rows.", line=at + 2)


def _is_damaged_bar(row: list[str]) -> bool:
    """Whether a row above the first sound bar is a bar too, and not a title or a header."""
    if [cell for cell in row if cell][:3] == ["0", "1", "2"]:  # pandas numbers the columns that have no names
        return False
    return sum(is_number(cell) or bool(dates.kind(cell)) for cell in row) >= 3 or (
        len(row) >= 5 and bool(time_kind(row[:1]))
    )


def _decimal_mark(body: list[list[str]], columns: dict[str, int], separator: str) -> tuple[str, list[Note]]:
    """The file's decimal mark, as its prices show it, else its other numbers, else its separator."""
    places = [columns[name] for name in PRICES]
    skipped = {*places, columns["when"], columns.get("time")}
    prices = [row[place] for row in body for place in places if place < len(row)]
    others = (cell for row in body for place, cell in enumerate(row) if place not in skipped)
    if mark := proven_decimal_mark(prices):
        return mark, []
    seen = Counter(char for cell in prices if not isinstance(cell, StoredNumber) for char in cell if char in ".,")
    if seen["."] and separator != ";":
        return proven_decimal_mark(others) or ".", []
    if mark := proven_decimal_mark(others):
        return mark, []
    if not seen:
        return ".", []
    mark = "," if seen[","] and separator != "," else "."
    reading = "a decimal mark" if seen[mark] else "a separator of thousands"
    message = (
        f"Every price has three digits after its {'comma' if seen[','] else 'point'}, which was read as {reading}. "
        "If that is wrong, all prices are off by a factor of 1,000: save them without separators of thousands."
    )
    return mark, [Note("data.decimal_mark_assumed", message)]
