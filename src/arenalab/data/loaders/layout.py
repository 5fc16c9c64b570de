"""Works out from a table's first rows where its bars begin and what each column holds."""

import re
from collections import Counter
from dataclasses import dataclass
from statistics import mode

from arenalab.core.errors import Code, LabError, Note
from arenalab.data.loaders import dates
from arenalab.data.loaders.column_names import PRICES, role
from arenalab.data.loaders.errors import HEADER_HINT, missing_columns, no_rows, not_market_data
from arenalab.data.loaders.header_columns import named_columns, price_roles
from arenalab.data.loaders.infer_columns import (
    SAMPLE_ROWS,
    fill_from_numbers,
    find_price_columns,
    name_prices,
    numeric_columns,
)
from arenalab.data.loaders.numbers import EMPTY, StoredNumber, is_number, number, proven_decimal_mark
from arenalab.data.loaders.time_columns import (
    column_cells,
    find_time_columns,
    holds_day_numbers,
    time_kind,
    time_order,
    zone_offset,
)

HEAD_ROWS = 2000
_TITLE_ROWS = 100
_SAMPLE = 20


@dataclass(frozen=True)
class TableLayout:
    """Where a table's bars begin and how to read them.

    `columns` gives the position of `when` (the date, or date and time) and of the four prices. Where the table has
    them, it also gives `time` (the time of day), `volume`, `ticks` and `symbol`.
    """

    first_row: int  # counted from 0
    width: int  # cells in a row
    columns: dict[str, int]
    header: tuple[str, ...]  # empty if there is none
    mark: str  # the decimal mark, "." or ","
    offset: float | None  # seconds ahead of UTC, if the header names a zone
    stamps_end: bool  # whether each time is the end of its bar
    notes: tuple[Note, ...]


def find_layout(head: list[list[str]], symbol: str, separator: str = "", guessed_encoding: bool = False) -> TableLayout:
    """The layout of the table that begins with the rows `head`.

    `guessed_encoding` says that letters outside ASCII may have been misread.
    """
    if not any(cell.strip() for row in head for cell in row):
        raise no_rows()
    first_bar = next((at for at, row in enumerate(head[:_TITLE_ROWS]) if _is_bar(row)), None)
    prices_named = [len(price_roles(row)) if len(row) > 1 else 0 for row in head[:_TITLE_ROWS][:first_bar]]
    at = max(range(len(prices_named)), key=lambda row: (prices_named[row], row), default=0)
    if any(prices_named) and (prices_named[at] > 1 or first_bar in (None, at + 1)):
        return _with_header(head, at, symbol, separator, guessed_encoding)
    if first_bar is None:
        if any(1 < len(row) < 5 and dates.kind(row[0]) and all(map(is_number, row[1:])) for row in head[:_SAMPLE]):
            raise missing_columns(list(PRICES[:3]))
        raise not_market_data()
    above = next((row for row in reversed(range(first_bar)) if "".join(head[row]).strip()), None)
    if above is not None and _is_header(head[above], head[first_bar]):
        return _with_header(head, above, symbol, separator, guessed_encoding)
    return _without_header(head, first_bar, separator)


def _is_header(row: list[str], bar: list[str]) -> bool:
    """Whether a row has a name for each cell of the bar below it. The column of dates may lack one."""
    names = sum(bool(cell.strip()) and not cell.isdigit() for cell in row)
    return names >= 4 and len(bar) - 1 <= len(row) <= len(bar) + 1 and not _is_damaged_bar(row)


def _with_header(head: list[list[str]], at: int, symbol: str, separator: str, guessed_encoding: bool) -> TableLayout:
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
        elif separator == " " and time_kind(column_cells(sample, 1)) == "time":
            header = [header[0], "time", *header[1:]]
        beside = []
    columns, notes = named_columns(header, beside, symbol)
    missing = [name for name in PRICES if name not in columns]
    if len(missing) > 2 and not any(time_kind([cell]) for row in sample for cell in row):
        raise not_market_data()
    if missing or guessed_encoding:
        columns, inferred = fill_from_numbers(header, body[:SAMPLE_ROWS], columns, guessed_encoding)
        notes += inferred
    sample = [row for row in sample if row not in beside]
    if not sample:
        raise no_rows() if len(head) < at + 5 else _no_numbers(at)
    if "symbol" in columns and not _holds_symbols(column_cells(body, columns["symbol"])):
        del columns["symbol"]
    columns |= find_time_columns(header, sample, set(columns.values()))
    stamps_end = role(header[columns["when"]]) == "end"
    if stamps_end:
        message = "The file gives only the time at which each bar ends, so each time was moved back to the bar's open."
        notes.append(Note("data.stamp_assumed", message))
    mark, doubts = _decimal_mark(body, columns, separator)
    first = head.index(sample[0], at + 1)
    first = next((row for row in range(at + 1, first) if _has_year(head[row]) and head[row] not in beside), first)
    offset = zone_offset(" ".join(header[columns[part]] for part in ("when", "time") if part in columns))
    return TableLayout(first, len(header), columns, tuple(header), mark, offset, stamps_end, (*notes, *doubts))


def _without_header(head: list[list[str]], start: int, separator: str) -> TableLayout:
    """The layout of a table whose first bar is row `start`: a time, then four prices and perhaps a volume."""
    rows = [row for row in head[start : start + SAMPLE_ROWS] if _is_bar(row)]
    sample = rows[:_SAMPLE]
    width = mode(map(len, sample))
    kinds = [time_kind(column_cells(sample, column)) for column in range(min(width, 4))]
    if not set(kinds) - {"", "time"} and holds_day_numbers(column_cells(sample, 0)):
        kinds[0] = "date"
    when = next((column for column, kind in enumerate(kinds) if kind not in ("", "time")), None)
    if when is None or when + 5 > width:
        raise LabError(Code.MISSING_COLUMN, "The file has no header, and does not begin with a time.", HEADER_HINT)
    columns, first = {"when": when}, when + 1
    following = column_cells(sample, first)
    if time_kind(following) == "time" or (
        kinds[when] == "date" and width > first + 4 and _is_digit_clock(sample, first)
    ):
        columns["time"], first = first, first + 1
    for column in range(first + 1):
        if column not in columns.values() and _holds_names(column_cells(sample, column)):
            columns.setdefault("symbol", column)
    first += columns.get("symbol") == first
    if first + 4 > width:
        message = "The file has no header, and its rows have fewer than four prices."
        raise LabError(Code.MISSING_COLUMN, message, HEADER_HINT)
    has_volume = first + 4 < width and any(map(is_number, column_cells(sample, first + 4)))
    amounts = {name: first + place for place, name in enumerate([*PRICES, "volume"] if has_volume else PRICES)}
    values = numeric_columns(rows, range(first, first + len(PRICES)))
    if found := find_price_columns(values, {}):  # the usual order stands unless the numbers clearly show another
        amounts |= name_prices(values, found, time_order(rows, columns)) or {}
    columns |= amounts
    mark, doubts = _decimal_mark(head[start:], columns, separator)
    order = ", ".join(sorted(amounts, key=amounts.__getitem__))
    note = Note("data.columns_assumed", f"The file has no header. Its columns were read as time, {order}.")
    start = next((row for row in range(start) if _is_damaged_bar(head[row])), start)
    return TableLayout(start, width, columns, (), mark, None, False, (note, *doubts))


def _is_bar(row: list[str]) -> bool:
    """Whether a row has a time and at least four numbers."""
    if len(row) < 5 or sum(map(is_number, row[:60])) < 4:
        return False
    return any(time_kind([cell]) for cell in row[:60]) or holds_day_numbers(row[:1])


def _holds_symbols(cells: list[str]) -> bool:
    """Whether cells are names or codes such as 7203. A chart's plot may be called `Name` and hold prices."""
    return _holds_names(cells) or all(cell.strip().isdigit() for cell in cells if cell.strip())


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


def _holds_names(cells: list[str]) -> bool:
    """Whether most cells are words."""
    words = [cell for cell in cells if re.search(r"[^\W\d_]", cell) and cell.strip().lower() not in EMPTY]
    return sum(not is_number(cell) for cell in words) > len(cells) / 2


def _is_digit_clock(sample: list[list[str]], column: int) -> bool:
    """Whether a column holds `093000` or `930`: whole numbers, where the bar fits only in the columns after it."""
    if not all(re.fullmatch(r"\s*\d{1,6}\s*", cell) for cell in column_cells(sample, column)):
        return False

    def fits(first: int) -> int:
        bars = ([number(cell.replace(",", "."), ".") for cell in row[first : first + 4]] for row in sample)
        return sum(len(bar) == 4 and bar[1] == max(bar) and bar[2] == min(bar) for bar in bars)

    return fits(column + 1) > fits(column)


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
