"""Finds the columns that hold a table's dates and times of day."""

import re
from math import inf
from statistics import mode

import numpy as np

from arenalab.core.arrays import Ints
from arenalab.core.errors import Code, LabError
from arenalab.core.times import parse_zone
from arenalab.data.loaders import dates
from arenalab.data.loaders.column_names import role, role_and_qualifier
from arenalab.data.loaders.errors import HEADER_HINT
from arenalab.data.loaders.numbers import EMPTY, number

_CLOCK_NAME = re.compile(
    r"(?i)\W*(?:time|hour|hhmm(?:ss)?|(?:uhr)?zeit|heure|h?ora|czas|tijd|saat|время|时间|時間|時刻|시간)\W*"
)


def time_kind(cells: list[str], named: bool = False) -> str:
    """What kind of time most of the cells hold: one of `dates.kind`, `unix`, or an empty string for none.

    Small numbers count, as `number`, only in a column that is `named` as a time.
    """

    def one(cell: str) -> str:
        if found := dates.kind(cell):
            return found
        size = min(abs(value) if abs(value := number(cell, mark)) < inf else inf for mark in ".,")
        if size == inf or re.fullmatch(r"\s*\d[.,]\d{1,5}E\+\d+\s*", cell):  # a spreadsheet has rounded it
            return "number" if named and size < inf else ""
        return "unix" if size >= 1e8 else "date" if 1.6e7 < size < 3e7 else "number" if named else ""

    return mode([one(cell) for cell in cells if cell.strip().lower() not in EMPTY] or [""])


def column_cells(rows: list[list[str]], column: int) -> list[str]:
    """One column's cells, from the rows that reach it."""
    return [row[column] for row in rows if column < len(row)]


def find_time_columns(header: list[str], sample: list[list[str]], taken: set[int]) -> dict[str, int]:
    """The position of `when`, the column that best says when a bar opens, and of `time` if the time of day is apart.

    `taken` are the columns that hold something else. Columns that are named as a time are tried first.
    """
    free = [column for column in range(len(header)) if column not in taken]
    named = [column for column in free if role(header[column]) == "time"]
    named += [column for column in free if column not in named and re.search("(?i)time|date|unix", header[column])]
    ends = [column for column in free if role(header[column]) == "end"]
    named = [column for column in named if column not in ends]
    named += [column for column in free if column not in named and role_and_qualifier(header[column]).role == "time"]
    exact = [column for column in named if role(header[column]) == "time"]
    unnamed = [column for column in free[:3] if not _rises_and_falls(column_cells(sample, column))]
    for candidates in (exact, [each for each in named if each not in ends], ends, unnamed, free[:3]):
        kinds = {column: time_kind(column_cells(sample, column), column in named + ends) for column in candidates}
        days = [
            column
            for column, kind in kinds.items()
            if kind == "date" or holds_day_numbers(column_cells(sample, column))
        ]
        days += [
            column for column, kind in kinds.items() if kind == "moment" and _all_midnight(column_cells(sample, column))
        ]
        whole = [column for each in ("unix", "zoned", "moment") for column, kind in kinds.items() if kind == each]
        if whole := [column for column in whole if column not in days]:
            return {"when": whole[0]}
        if days:
            clocks = [
                column for column in free if column != days[0] and _is_time_of_day(header[column], sample, column)
            ]
            return {"when": days[0]} | ({"time": clocks[0]} if clocks else {})
    if named:  # dates of six digits; any other cells are refused later, by their line
        when = next((column for column in named if not _CLOCK_NAME.fullmatch(header[column])), named[0])
        clocks = [column for column in named if column != when and _is_time_of_day(header[column], sample, column)]
        return {"when": when} | ({"time": clocks[0]} if clocks else {})
    if free and time_kind(column_cells(sample, free[-1])) in ("date", "moment", "zoned"):
        return {"when": free[-1]}
    raise LabError(Code.MISSING_COLUMN, "The file has no column of dates or times.", HEADER_HINT, missing=["time"])


def find_clock_column(header: list[str], sample: list[list[str]], columns: dict[str, int]) -> dict[str, int]:
    """The position of `time`, if the column `when` holds bare dates and a free column holds times of day."""
    if time_kind(column_cells(sample, columns["when"])) not in ("date", ""):
        return {}
    free = [column for column in range(len(header)) if column not in columns.values()]
    return next(({"time": column} for column in free if _is_time_of_day(header[column], sample, column)), {})


def is_evenly_spaced(cells: list[str]) -> bool:
    """Whether the cells are numbers that go one way, mostly by the same step, as unix times do."""
    steps = np.diff(dates.read_cells(cells, ".").get("number", np.zeros(0)))
    return (
        bool(len(steps))
        and not _rises_and_falls(cells)
        and bool(np.mean(steps == np.median(steps)) >= 0.5 and steps.any())
    )


def holds_day_numbers(cells: list[str]) -> bool:
    """Whether the cells are a spreadsheet's day numbers, from 1927 to 2119."""
    return bool(cells) and all(re.fullmatch(r"\s*[1-7]\d{4}(?:[.,]\d+)?\s*", cell) for cell in cells)


def _rises_and_falls(cells: list[str]) -> bool:
    """Whether the cells are numbers in no order, such as a turnover that is as large as a unix time."""
    values = dates.read_cells(cells, ".").get("number", np.zeros(0))
    return bool((values[1:] > values[:-1]).any() and (values[1:] < values[:-1]).any())


def _all_midnight(cells: list[str]) -> bool:
    return not dates.read_cells(cells, ".").get("time", np.zeros(1)).any()


def _is_time_of_day(name: str, sample: list[list[str]], column: int) -> bool:
    kind = time_kind(column_cells(sample, column), named=True)
    return kind == "time" or (kind == "number" and bool(_CLOCK_NAME.fullmatch(name)))


def zone_offset(name: str) -> float | None:
    """The seconds ahead of UTC that a column name such as `Gmt time` or `Time (UTC+2)` states, or None."""
    found = re.search(r"(?i)(?<![a-z])(?:utc|gmt)(?![a-z])(?: ?([-+](?:1[0-4]|0?[0-9])(?::?[0-5][0-9])?))?", name)
    offset = parse_zone(found[1] or "UTC").utcoffset(None) if found else None
    return None if offset is None else offset.total_seconds()


def time_order(rows: list[list[str]], columns: dict[str, int]) -> Ints:
    """The positions of the rows from oldest to newest. Rows without a time are left out.

    It is approximate: dates such as 01/02/2024 are read in the order, day or month first, that fits more of them.
    """
    keys = []
    for column in (columns[name] for name in ("when", "time") if name in columns):
        parts = dates.read_cells([row[column] if column < len(row) else "" for row in rows], ".")
        days = [parts[name] for name in ("date", "swapped", "number") if name in parts]
        keys.append(min(days, key=lambda each: np.isnan(each).sum()) if days else np.zeros(len(rows)))
        keys.append(np.nan_to_num(parts.get("time", np.zeros(len(rows)))))
    order: Ints = np.lexsort(keys[::-1])
    return order[: np.count_nonzero(~np.isnan(keys[0]))]
