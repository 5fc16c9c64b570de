"""Finds the column that tells the markets of a table apart."""

import re

from arenalab.data.loaders.column_names import role, words
from arenalab.data.loaders.numbers import EMPTY, is_number
from arenalab.data.loaders.symbols import matching_symbols
from arenalab.data.loaders.time_columns import column_cells, time_kind

_WORDS = {"symbol", "ticker", "symb", "instrument", "security", "secid", "isin", "ric"}
_SAMPLE = 20


def holds_names(cells: list[str]) -> bool:
    """Whether most cells are words."""
    found = [cell for cell in cells if re.search(r"[^\W\d_]", cell) and cell.strip().lower() not in EMPTY]
    return sum(not is_number(cell) for cell in found) > len(cells) / 2


def holds_symbols(cells: list[str]) -> bool:
    """Whether cells are names or codes such as 7203. A chart's plot may be called `Name` and hold prices."""
    return holds_names(cells) or all(cell.strip().isdigit() for cell in cells if cell.strip())


def find_symbol_column(header: list[str], body: list[list[str]], columns: dict[str, int], symbol: str) -> int | None:
    """The column of names that holds `symbol`, or is called something like `stock_symbol`, or parts repeated times."""
    texts = [
        column
        for column in range(min(len(header), 60))
        if column not in columns.values() and role(header[column]) not in ("time", "end")
        if holds_names(cells := column_cells(body[:_SAMPLE], column)) and not time_kind(cells)
    ]
    for column in texts:
        if matching_symbols(list(set(column_cells(body, column))), symbol):
            return column
    for column in texts:
        if _WORDS.intersection(words(header[column])[-1:]):
            return column
    rows = [row for row in body if len(row) >= len(header)]
    times = [tuple(row[columns[part]] for part in ("when", "time") if part in columns) for row in rows]
    if len(set(times)) <= 0.75 * len(rows):
        for column in texts:
            names = column_cells(rows, column)
            if len(set(zip(times, names, strict=True))) == len(rows) and not any(map(is_number, names)):
                return column
    return None
