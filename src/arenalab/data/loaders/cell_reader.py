"""Turns rows of cells into `Rows`, leaving out the titles, repeated headers and totals among them."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from arenalab.core.arrays import Floats
from arenalab.core.errors import Code, LabError
from arenalab.core.progress import Progress
from arenalab.data.loaders import dates
from arenalab.data.loaders.column_names import DIVIDEND_COLUMNS, PRICES, role_and_qualifier
from arenalab.data.loaders.header_columns import price_roles
from arenalab.data.loaders.layout import HEAD_ROWS, TableLayout, find_layout
from arenalab.data.loaders.numbers import EMPTY, StoredNumber, numbers
from arenalab.data.loaders.options import ReadOptions
from arenalab.data.loaders.rows import Rows, Table

AMOUNTS = (*PRICES, "volume", "more_volume", "ticks", *DIVIDEND_COLUMNS)
_BLOCK_ROWS = 50_000
_TOTAL = re.compile(r"(?i)\W*(?:(?:grand |sub)?totals?|totale|sum|summe|gesamt|average|mean|count|min|max)\W*")


def text(value: object) -> str:
    """A value from a workbook, JSON or parquet as the text of a cell."""
    if isinstance(value, str):
        return value
    if isinstance(value, float | int | Decimal) and not isinstance(value, bool):
        return StoredNumber(value)
    if isinstance(value, timedelta):
        return str(timedelta(seconds=round(value.total_seconds())))
    return value.isoformat() if isinstance(value, date | time) else "" if value is None else "?"


def typed_table(name: str, records: Sequence[Sequence[Any]], options: ReadOptions, first_line: int = 1) -> Table:
    """A table whose values are already in memory. `first_line` is the number that messages give its first record."""
    layout = find_layout([list(map(text, record)) for record in records[:HEAD_ROWS]], options)

    def blocks(progress: Progress) -> Iterator[Rows]:
        for start in range(layout.first_row, len(records), _BLOCK_ROWS):
            progress.step(start, len(records), "Reading bars")
            cells = [list(map(text, record)) for record in records[start : start + _BLOCK_ROWS]]
            yield parse_cells(cells, range(start + first_line, start + first_line + len(cells)), layout)

    return Table(name, layout, blocks, "row")


def time_parts(layout: TableLayout, read: Callable[[int], dict[str, Floats]]) -> dict[str, Floats]:
    """The parts of each row's time, given a way to read one column. `clock` is a time of day as a plain number."""
    found = read(layout.columns["when"])
    if "time" in layout.columns:
        clock = read(layout.columns["time"])
        count = len(next(iter((found | clock).values()), ()))
        found |= {name: clock[name] for name in clock.keys() & {"offset", "zone"}}
        found["time"] = clock.get("time", np.full(count, np.nan))
        found["clock"] = clock.get("number", np.full(count, np.nan))
        found["clock"][np.isnan(found["time"]) & np.isnan(found["clock"])] = -1  # neither kind of time: unreadable
    return {name: values for name, values in found.items() if len(values)}


def parse_cells(records: list[list[str]], lines: Sequence[int], layout: TableLayout) -> Rows:
    """The records as `Rows`, without those that are clearly not bars. `lines` has each record's line number."""
    width, needed = layout.width, max(at for name, at in layout.columns.items() if name not in DIVIDEND_COLUMNS)
    ragged = np.full(len(records), np.nan)
    for row in [row for row, record in enumerate(records) if len(record) != width]:
        record = records[row]
        if len(record) <= needed or "".join(record[width:]).strip():
            ragged[row] = 1
        records[row] = record + [""] * (width - len(record))

    def cells(column: int) -> list[str]:
        return [record[column] for record in records]

    columns = {name: numbers(cells(layout.columns[name]), layout.mark) for name in AMOUNTS if name in layout.columns}
    columns |= time_parts(layout, lambda column: dates.read_cells(cells(column), layout.mark))
    columns["line"] = np.array(lines, dtype=np.float64)
    if not np.isnan(ragged).all():
        columns["ragged"] = ragged
    symbols: dict[str, int] = {}
    if "symbol" in layout.columns:
        codes = [symbols.setdefault(cell, len(symbols)) for cell in cells(layout.columns["symbol"])]
        columns["symbol"] = np.array(codes, dtype=np.float64)
    rows = Rows(columns, tuple(symbols), Counter())
    keep = ~(np.isnan(rows["date"]) & np.isnan(rows["swapped"]) & np.isnan(rows["number"]))
    priced = np.logical_or.reduce([np.isfinite(rows[name]) for name in PRICES])
    for row in np.flatnonzero(~keep).tolist():
        kind = _kind_of_undated_row(records[row], lines[row], layout, bool(priced[row]))
        keep[row] = not kind
        if kind:
            rows.skipped[kind] += 1
        elif not priced[row]:
            rows["open"][row] = np.inf  # unreadable, which is not the same as empty
    return rows.take(keep)


def _kind_of_undated_row(record: list[str], line: int, layout: TableLayout, priced: bool) -> str:
    """What a row without a time is: `empty`, `header` or `text`. Nothing, if it may be a damaged bar."""
    if all(cell.strip().lower() in EMPTY for cell in record):
        return "empty"
    if len(price_roles(record)) == len(PRICES):
        named = [role_and_qualifier(record[layout.columns[name]].lstrip('\ufeff"')) for name in PRICES]
        before = [
            role_and_qualifier(layout.header[layout.columns[name]]) if layout.header else (name, "") for name in PRICES
        ]
        if named != before:
            message = f"Line {line} begins a table with other columns."
            raise LabError(Code.UNREADABLE, message, "Save each table in a file of its own.", line=line)
        return "header"
    if priced:
        return "text" if any(map(_TOTAL.fullmatch, record)) else ""
    whole = " ".join(record)
    return "" if re.match(r"\W*\d", whole) and len(re.findall(r"\d+", whole)) >= 5 else "text"
