"""Works out from a table's first rows where its bars begin and what each column holds."""

import re
from collections import Counter
from dataclasses import dataclass
from math import inf
from statistics import mode

import numpy as np

from arenalab.core.errors import Code, LabError, Note
from arenalab.core.times import parse_zone
from arenalab.data.loaders import dates
from arenalab.data.loaders.column_names import PRICES, role, role_and_qualifier
from arenalab.data.loaders.header_columns import named_columns, price_roles
from arenalab.data.loaders.numbers import EMPTY, StoredNumber, is_number, number, proven_decimal_mark

HEAD_ROWS = 2000
_TITLE_ROWS = 100
_SAMPLE = 20
HEADER_HINT = "Give the file a first row that names its columns, such as time,open,high,low,close,volume."


@dataclass(frozen=True)
class TableLayout:
    """`columns` maps `when`, the prices and, where they exist, `time`, `volume`, `ticks` and `symbol` to positions."""

    first_row: int
    width: int
    columns: dict[str, int]
    header: tuple[str, ...]
    mark: str
    offset: float | None
    stamps_end: bool
    notes: tuple[Note, ...]


def not_market_data() -> LabError:
    """The refusal of a file that shows no bars. It says nothing of what the file does hold."""
    hint = "Give a CSV, JSON, Excel, parquet or feather file with a time, open, high, low and close for each bar."
    return LabError(Code.UNREADABLE, "The file is not a table of price bars.", hint)


def no_rows() -> LabError:
    """The refusal of an empty table."""
    return LabError(Code.TOO_SHORT, "The file has no bars.", "Export it again, with a longer range of dates.")


def find_layout(head: list[list[str]], symbol: str, separator: str = "") -> TableLayout:
    """The layout of the table that begins with the rows `head`."""
    if not any(cell.strip() for row in head for cell in row):
        raise no_rows()
    start = next((at for at, row in enumerate(head[:_TITLE_ROWS]) if _is_bar(row)), _TITLE_ROWS)
    scores = [len(price_roles(row)) if len(row) > 1 else 0 for row in head[:start]]
    at = max(range(len(scores)), key=lambda row: (scores[row], row), default=0)
    if scores and (scores[at] > 1 or (scores[at] and (start >= len(head) or start == _TITLE_ROWS or at == start - 1))):
        return _named(head, at, symbol, separator)
    if start == _TITLE_ROWS:
        if any(1 < len(row) < 5 and dates.kind(row[0]) and all(map(is_number, row[1:])) for row in head[:_SAMPLE]):
            raise _missing(list(PRICES[:3]))
        raise not_market_data()
    return _unnamed(head, start, separator)


def _missing(names: list[str]) -> LabError:
    hint = "Export whole bars, with open, high, low and close. If the columns are there, give them those names."
    return LabError(Code.MISSING_COLUMN, f"The file has no column for: {', '.join(names)}.", hint, missing=names)


def _is_bar(row: list[str]) -> bool:
    if len(row) < 5 or sum(map(is_number, row[:60])) < 4:
        return False
    return any(_kind([cell]) for cell in row[:60]) or _serials(row[:1])


def _kind(cells: list[str], named: bool = False) -> str:
    """What most of a column's cells are: a kind of date text, `unix`, a small `number` if it is `named`, or nothing."""

    def one(cell: str) -> str:
        if found := dates.kind(cell):
            return found
        size = min(abs(value) if abs(value := number(cell, mark)) < inf else inf for mark in ".,")
        if size == inf or re.fullmatch(r"\s*\d[.,]\d{1,5}E\+\d+\s*", cell):  # a spreadsheet has rounded it
            return "number" if named and size < inf else ""
        return "unix" if size >= 1e8 else "date" if 1.6e7 < size < 3e7 else "number" if named else ""

    return mode([one(cell) for cell in cells if cell.strip().lower() not in EMPTY] or [""])


def _column(rows: list[list[str]], column: int) -> list[str]:
    return [row[column] for row in rows if column < len(row)]


def _named(head: list[list[str]], at: int, symbol: str, separator: str) -> TableLayout:
    header = head[at]
    body = [row for row in head[at + 1 :] if any(map(is_number, row[1:])) or (row and dates.kind(row[0]))]
    sample = body[:_SAMPLE]
    beside = [row for row in head[max(at - 1, 0) : at] + head[at + 1 : at + 2] if row not in sample or _tickers(row)]
    if sample and all(len(row) == len(header) + 1 and row[-1].strip() for row in sample):
        if not any(role(cell) == "time" for cell in header):  # R gives the column of dates no name
            header = ["", *header]
        elif separator == " " and _kind(_column(sample, 1)) == "time":
            header = [header[0], "time", *header[1:]]
        beside = []
    columns, notes = named_columns(header, beside, symbol)
    if missing := [name for name in PRICES if name not in columns]:
        if len(missing) > 2 and not any(_kind([cell]) for row in sample for cell in row):
            raise not_market_data()
        raise _missing(missing)
    sample = [row for row in sample if row not in beside]
    if not sample:
        raise no_rows() if len(head) < at + 5 else _no_numbers(at)
    if "symbol" in columns and not _holds_symbols(_column(body, columns["symbol"])):
        del columns["symbol"]
    columns |= _time_columns(header, sample, set(columns.values()))
    name = header[columns["when"]]
    ends = role(name) == "end"
    if ends:
        notes.append(Note("data.stamp_assumed", "The only times are the bars' ends, so each was moved to its open."))
    mark, doubts = _mark(body, columns, separator)
    first = head.index(sample[0], at + 1)
    first = next((row for row in range(at + 1, first) if _has_digits(head[row]) and head[row] not in beside), first)
    offset = _offset(" ".join(header[columns[part]] for part in ("when", "time") if part in columns))
    return TableLayout(first, len(header), columns, tuple(header), mark, offset, ends, (*notes, *doubts))


def _holds_symbols(cells: list[str]) -> bool:
    """Whether cells are names or codes such as 7203. A chart's plot may be called `Name` and hold prices."""
    return _holds_names(cells) or all(cell.strip().isdigit() for cell in cells if cell.strip())


def _tickers(row: list[str]) -> bool:
    return row[0].strip().lower() in ("ticker", "symbols")


def _has_digits(row: list[str]) -> bool:
    return bool(re.search(r"\d{4}", "".join(row)))


def _no_numbers(at: int) -> LabError:
    message = f"The rows below the header on line {at + 1} do not hold numbers in its columns."
    return LabError(Code.UNREADABLE, message, "Use one separator in the header and in the rows.", line=at + 2)


def _time_columns(header: list[str], sample: list[list[str]], taken: set[int]) -> dict[str, int]:
    """The column that says most about when a bar opens, and the time of day if that has a column of its own."""
    free = [column for column in range(len(header)) if column not in taken]
    named = [column for column in free if role(header[column]) == "time"]
    named += [column for column in free if column not in named and re.search("(?i)time|date|unix", header[column])]
    ends = [column for column in free if role(header[column]) == "end"]
    named = [column for column in named if column not in ends]
    named += [column for column in free if column not in named and role_and_qualifier(header[column])[0] == "time"]
    exact = [column for column in named if role(header[column]) == "time"]
    for candidates in (exact, [each for each in named if each not in ends], ends, free[:3]):
        kinds = {column: _kind(_column(sample, column), column in named + ends) for column in candidates}
        days = [column for column, kind in kinds.items() if kind == "date" or _serials(_column(sample, column))]
        days += [column for column, kind in kinds.items() if kind == "moment" and _midnights(_column(sample, column))]
        whole = [column for each in ("unix", "zoned", "moment") for column, kind in kinds.items() if kind == each]
        if whole := [column for column in whole if column not in days]:
            return {"when": whole[0]}
        if days:
            clocks = [column for column in free if column != days[0] and _is_clock(header[column], sample, column)]
            return {"when": days[0]} | ({"time": clocks[0]} if clocks else {})
    if named:  # its cells are refused later, by their line
        return {"when": named[0]}
    if free and _kind(_column(sample, free[-1])) in ("date", "moment", "zoned"):
        return {"when": free[-1]}
    raise LabError(Code.MISSING_COLUMN, "The file has no column of dates or times.", HEADER_HINT, missing=["time"])


def _serials(cells: list[str]) -> bool:
    """Whether the cells are a spreadsheet's day numbers, from 1927 to 2119."""
    return bool(cells) and all(re.fullmatch(r"\s*[1-7]\d{4}(?:[.,]\d+)?\s*", cell) for cell in cells)


def _midnights(cells: list[str]) -> bool:
    return not dates.read_cells(cells, ".").get("time", np.zeros(1)).any()


def _is_clock(name: str, sample: list[list[str]], column: int) -> bool:
    kind = _kind(_column(sample, column), named=True)
    by_name = "".join(re.findall(r"\w", name.lower())) in ("time", "zeit", "uhrzeit", "heure", "hora", "czas", "hour")
    return kind == "time" or (by_name and kind == "number")


def _offset(name: str) -> float | None:
    """The zone that a name such as `Gmt time` or `Time (UTC+2)` gives its column."""
    found = re.search(r"(?i)(?<![a-z])(?:utc|gmt)(?![a-z])(?: ?([-+](?:1[0-4]|0?[0-9])(?::?[0-5][0-9])?))?", name)
    offset = parse_zone(found[1] or "UTC").utcoffset(None) if found else None
    return None if offset is None else offset.total_seconds()


def _unnamed(head: list[list[str]], start: int, separator: str) -> TableLayout:
    """With no header, the only order that can be assumed is time, open, high, low, close, volume."""
    if any(
        sum(bool(cell.strip()) and not cell.isdigit() for cell in row) >= 5
        for row in head[max(start - 1, 0) : start]
        if not _is_damaged_bar(row)
    ):
        message = "The header does not name an open, a high, a low and a close."
        raise LabError(Code.MISSING_COLUMN, message, HEADER_HINT, missing=list(PRICES))
    sample = [row for row in head[start : start + _SAMPLE] if _is_bar(row)]
    width = mode(map(len, sample))
    kinds = [_kind(_column(sample, column)) for column in range(min(width, 4))]
    if not set(kinds) - {"", "time"} and _serials(_column(sample, 0)):
        kinds[0] = "date"
    when = next((column for column, kind in enumerate(kinds) if kind not in ("", "time")), None)
    if when is None or when + 5 > width:
        raise LabError(Code.MISSING_COLUMN, "The file has no header, and does not begin with a time.", HEADER_HINT)
    columns, first = {"when": when}, when + 1
    following = _column(sample, first)
    if _kind(following) == "time" or (kinds[when] == "date" and width > first + 4 and _is_digit_clock(sample, first)):
        columns["time"], first = first, first + 1
    for column in range(first + 1):
        if column not in columns.values() and _holds_names(_column(sample, column)):
            columns.setdefault("symbol", column)
    first += columns.get("symbol") == first
    if first + 4 > width:
        raise LabError(Code.MISSING_COLUMN, "The file has no header, and fewer than four prices a row.", HEADER_HINT)
    has_volume = first + 4 < width and any(map(is_number, _column(sample, first + 4)))
    roles = [*PRICES, "volume"] if has_volume else list(PRICES)
    columns |= {name: first + place for place, name in enumerate(roles)}
    mark, doubts = _mark(head[start:], columns, separator)
    note = Note("data.columns_assumed", f"The file has no header. Its columns were read as time, {', '.join(roles)}.")
    start = next((row for row in range(start) if _is_damaged_bar(head[row])), start)
    return TableLayout(start, width, columns, (), mark, None, False, (note, *doubts))


def _is_damaged_bar(row: list[str]) -> bool:
    """Whether a row above the first sound bar is a bar too, and not a title or a header."""
    if [cell for cell in row if cell][:3] == ["0", "1", "2"]:  # pandas numbers the columns that have no names
        return False
    return sum(is_number(cell) or bool(dates.kind(cell)) for cell in row) >= 3 or (
        len(row) >= 5 and bool(_kind(row[:1]))
    )


def _holds_names(cells: list[str]) -> bool:
    words = [cell for cell in cells if re.search(r"[^\W\d_]", cell) and cell.strip().lower() not in EMPTY]
    return sum(not is_number(cell) for cell in words) > len(cells) / 2


def _is_digit_clock(sample: list[list[str]], column: int) -> bool:
    """Whether a column holds `093000` or `930`: whole numbers, where the bar fits only in the columns after it."""
    if not all(re.fullmatch(r"\s*\d{1,6}\s*", cell) for cell in _column(sample, column)):
        return False

    def fits(first: int) -> int:
        bars = ([number(cell.replace(",", "."), ".") for cell in row[first : first + 4]] for row in sample)
        return sum(len(bar) == 4 and bar[1] == max(bar) and bar[2] == min(bar) for bar in bars)

    return fits(column + 1) > fits(column)


def _mark(body: list[list[str]], columns: dict[str, int], separator: str) -> tuple[str, list[Note]]:
    """The file's decimal mark: by its prices, else by its other numbers, else by its separator."""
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
