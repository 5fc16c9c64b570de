"""Tells the columns of a table that has no header, from their order and their numbers."""

import re

from arenalab.core.errors import Code, LabError
from arenalab.data.loaders import dates
from arenalab.data.loaders.column_names import PRICES
from arenalab.data.loaders.errors import (
    HEADER_HINT,
)
from arenalab.data.loaders.infer_columns import (
    find_price_columns,
    name_prices,
    numeric_columns,
)
from arenalab.data.loaders.numbers import is_number, number
from arenalab.data.loaders.symbol_column import holds_names
from arenalab.data.loaders.time_columns import (
    column_cells,
    holds_day_numbers,
    is_evenly_spaced,
    time_kind,
    time_order,
)
from arenalab.data.loaders.volume_column import is_price, volume_by_turnover

_SAMPLE = 20


def leading_columns(
    sample: list[list[str]], width: int, given: dict[str, int], closes_only: bool
) -> tuple[dict[str, int], int]:
    """The columns of the time and the symbol in a table with no header, and the first column after them."""
    kinds = [time_kind(column_cells(sample, column)) for column in range(min(width, 4))]
    if not set(kinds) - {"", "time"} and holds_day_numbers(column_cells(sample, 0)):
        kinds[0] = "date"
    when = given.get("when", next((column for column, kind in enumerate(kinds) if kind not in ("", "time")), None))
    if when is None or (when + 5 > width and not given and not closes_only):
        raise LabError(Code.MISSING_COLUMN, "The file has no header, and does not begin with a time.", HEADER_HINT)
    columns, first = {"when": when}, when + 1
    following = column_cells(sample, first)
    is_date = time_kind(column_cells(sample, when)) in ("date", "")
    if time_kind(following) == "time" or (is_date and width > first + 4 and _is_digit_clock(sample, first)):
        columns["time"], first = first, first + 1
    names = [column for column in range(when) if holds_names(column_cells(sample, column))]
    while first < width:  # the time in another form, the bar's end, or names
        cells = column_cells(sample, first)
        if time_kind(cells) in ("moment", "zoned") and is_date and "time" not in columns and "when" not in given:
            columns["when"], is_date = first, False
        elif not time_kind(cells) and holds_names(cells):
            names.append(first)
        elif not any(map(dates.kind, cells)) and not (time_kind(cells) == "unix" and is_evenly_spaced(cells)):
            break
        first += 1
    return columns | ({"symbol": names[0]} if names else {}), first


def prices_without_header(rows: list[list[str]], times: dict[str, int], first: int, width: int) -> dict[str, int]:
    """The four columns from `first` on, in the usual order unless the numbers clearly show other ones.

    Times of day among them, such as that of the high, are passed over.
    """
    places = [at for at in range(first, width) if time_kind(column_cells(rows[:_SAMPLE], at)) != "time"][:10]
    if len(places) < len(PRICES):
        message = "The file has no header, and its rows have fewer than four prices."
        raise LabError(Code.MISSING_COLUMN, message, HEADER_HINT)
    numeric = list(numeric_columns(rows, places).items())
    for start in range(min(len(numeric) - 3, 3)):
        values = dict(numeric[start : start + len(PRICES)])
        if found := find_price_columns(values, {}):
            if named := name_prices(values, found, time_order(rows, times)):
                return named
            break
    return dict(zip(PRICES, places, strict=False))


def volume_without_header(rows: list[list[str]], columns: dict[str, int], width: int) -> dict[str, int]:
    """The column that a turnover shows to be the volume, or else the first after the prices that can be one."""
    after = max(columns[name] for name in PRICES) + 1
    values = numeric_columns(rows, [*(columns[name] for name in PRICES), *range(after, width)])
    if not all(columns[name] in values for name in PRICES):
        return {"volume": after} if after in values else {}
    _, high, low, close = (values.pop(columns[name]) for name in PRICES)
    values = {
        at: each for at, each in values.items() if at not in columns.values() and not is_price(each, low, high, close)
    }
    if (paired := volume_by_turnover(dict(list(values.items())[:2]), low, high)) is not None:
        return {"volume": paired}
    for at in range(after, width):
        cells = column_cells(rows[:_SAMPLE], at)
        is_time = time_kind(cells) == "unix" and is_evenly_spaced(cells)
        is_sparse = at == after and any(map(is_number, cells)) and not numeric_columns(rows, [at])
        is_change = at in values and min((values[at] < 0).mean(), (values[at] > 0).mean()) > 0.2
        if (at in values or is_sparse) and not (is_time or is_change):
            return {"volume": at}
    return {}


def _is_digit_clock(sample: list[list[str]], column: int) -> bool:
    """Whether a column holds `093000` or `930`: whole numbers, where the bar fits only in the columns after it."""
    if not all(re.fullmatch(r"\s*\d{1,6}\s*", cell) for cell in column_cells(sample, column)):
        return False

    def fits(first: int) -> int:
        bars = ([number(cell.replace(",", "."), ".") for cell in row[first : first + 4]] for row in sample)
        return sum(len(bar) == 4 and bar[1] == max(bar) and bar[2] == min(bar) for bar in bars)

    return fits(column + 1) > fits(column)
