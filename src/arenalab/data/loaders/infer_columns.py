"""Tells which columns hold the prices and the volume from their numbers, for headers whose names are not understood."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.core.errors import Code, LabError, Note
from arenalab.data.loaders.column_names import PRICES, role, role_and_qualifier
from arenalab.data.loaders.errors import HEADER_HINT, missing_columns
from arenalab.data.loaders.numbers import numbers, proven_decimal_mark
from arenalab.data.loaders.time_columns import find_time_columns, time_order
from arenalab.data.loaders.volume_column import is_like_volume, units_of_turnover, volume_by_name, volume_by_turnover

SAMPLE_ROWS = 250
_MAX_CANDIDATES = 12
_MOST_ROWS = 0.9  # a rule must hold on this share of the rows: a few may be empty or damaged


class PriceColumns(NamedTuple):
    """The positions of four columns that make bars. `ends` are the open and the close, in either order."""

    high: int
    low: int
    ends: tuple[int, int]


def fill_from_numbers(
    header: list[str], rows: list[list[str]], named: dict[str, int], guessed_encoding: bool, find_volume: bool
) -> tuple[dict[str, int], list[Note]]:
    """The `named` columns, and those prices and that volume which only the numbers show.

    A header that names two prices or more is in a known language. Its other names in ASCII, such as `VWAP`, then
    mean something else, and only those with other letters may be a misread price or volume.
    """
    prices = {name: named[name] for name in PRICES if name in named}
    unknown = [
        column
        for column, name in enumerate(header)
        if column not in named.values()
        and not role_and_qualifier(name).role
        and (len(prices) < 2 or not name.isascii())
    ]
    if len(prices) < 2:  # a name such as `pre_max` may be the high, so its numbers must take part
        unknown += [at for at, name in enumerate(header) if role_and_qualifier(name).role in PRICES and not role(name)]
    values = numeric_columns(rows, [*prices.values(), *sorted(unknown)])
    columns = dict(named)
    if missing := [name for name in PRICES if name not in prices]:
        if len(values) < len(PRICES):
            raise missing_columns(missing)
        columns |= _prices_from_numbers(header, rows, values, prices)
    if find_volume and not columns.keys() & {"volume", "ticks"} and {columns[name] for name in PRICES} <= set(values):
        misread = guessed_encoding and not any(role(name) for name in header if not name.isascii())
        columns |= _volume_from_numbers(header, rows, columns, unknown if missing or misread else [])
    inferred = ", ".join(
        f"the {name} is column {at + 1}" if name != "more_volume" else f"to which column {at + 1} is added"
        for name, at in columns.items()
        if name not in named
    )
    message = f"Some names in the header are not understood, so the numbers were used to tell that {inferred}."
    return columns, [Note("data.columns_assumed", message)] if inferred else []


def _volume_from_numbers(
    header: list[str], rows: list[list[str]], columns: dict[str, int], unknown: list[int]
) -> dict[str, int]:
    """The volume's column, if its name or a turnover shows it, or if only one of the `unknown` columns can be it."""
    free = [column for column in range(len(header)) if column not in columns.values() and header[column].strip()]
    if not (values := numeric_columns(rows, free)):
        return {}
    times = (
        [columns["when"]] if "when" in columns else find_time_columns(header, rows[:20], {*columns.values()}).values()
    )
    prices = numeric_columns(rows, [columns[name] for name in PRICES])
    _, high, low, close = (prices[columns[name]] for name in PRICES)
    values = {column: each for column, each in values.items() if column not in times and is_like_volume(each, close)}
    if named := volume_by_name(header, values):
        return named
    if (paired := volume_by_turnover(values, low, high)) is not None:
        return {"volume": paired}
    volumes = [column for column in values if column in unknown]
    if len(volumes) > 1:
        positions = " and ".join(str(column + 1) for column in volumes)
        message = f"The names of columns {positions} are not understood, and each of them could be the volume."
        hint = f"Set `columns` to the right one, such as volume={volumes[0] + 1}, or to volume=none."
        raise LabError(Code.MISSING_COLUMN, message, hint, missing=["volume"])
    return {"volume": volumes[0]} if volumes else {}


def with_volume_in_units(rows: list[list[str]], columns: dict[str, int]) -> tuple[dict[str, int], list[Note]]:
    """The columns, with another volume if the one that is named so is money: that other one times the price."""
    free = [column for column in range(len(rows[0]) if rows else 0) if column not in columns.values()]
    places = [columns[name] for name in ("volume", "low", "high")]
    values = numeric_columns(rows, [*places, *free])
    if not values.keys() > {*places}:
        return columns, []
    money, low, high = (values.pop(place) for place in places)
    if (units := units_of_turnover(money, values, low, high)) is None:
        return columns, []
    message = (
        f"Column {places[0] + 1} is named as the volume but holds the money traded, so the volume is column "
        f"{units + 1}, the units traded. To keep the money, set `columns` to volume={places[0] + 1}."
    )
    return columns | {"volume": units}, [Note("data.columns_assumed", message)]


def close_or_last(rows: list[list[str]], columns: dict[str, int], last: int) -> int:
    """The close's column, or else `last` if only that one lies inside the bars: `Close` may be the previous day's."""
    values = numeric_columns(rows, [columns["high"], columns["low"], columns["close"], last])
    if len(values) < 4:
        return columns["close"]
    high, low, *ends = values.values()
    close_fits, last_fits = (np.mean((low <= each) & (each <= high)) for each in ends)
    return last if close_fits < _MOST_ROWS and last_fits > 0.99 else columns["close"]


def _prices_from_numbers(
    header: list[str], rows: list[list[str]], values: dict[int, Floats], named: dict[str, int]
) -> dict[str, int]:
    """The column of each price. Raises an error if the numbers leave a doubt or contradict the `named` columns."""
    doubt = "which four columns are the prices"
    if found := find_price_columns(values, named):
        times = find_time_columns(header, rows[:20], {found.high, found.low, *found.ends})
        if {named.get("open"), named.get("close")} == set(found.ends):
            return named | {"high": found.high, "low": found.low}
        columns = name_prices(values, found, time_order(rows, times))
        if columns and named.items() <= columns.items():
            return columns
        doubt = f"which of columns {min(found.ends) + 1} and {max(found.ends) + 1} is the open and which is the close"
    missing = [name for name in PRICES if name not in named]
    message = f"The header has no known name for: {', '.join(missing)}. The numbers do not show {doubt}."
    hint = HEADER_HINT if found else f"{HEADER_HINT} If each column holds another market's closes, set `closes_only`."
    raise LabError(Code.MISSING_COLUMN, message, hint, missing=missing)


def numeric_columns(rows: Sequence[Sequence[str]], candidates: Sequence[int]) -> dict[int, Floats]:
    """The values of each candidate column that mostly holds numbers, with NaN for its other cells."""
    found = {}
    for column in candidates[: 5 * _MAX_CANDIDATES]:
        cells = [row[column] if column < len(row) else "" for row in rows]
        values = numbers(cells, proven_decimal_mark(cells) or _mark_of_table(rows))
        values[np.isinf(values)] = np.nan
        if np.count_nonzero(~np.isnan(values)) > len(values) / 2:
            found[column] = values
    return found


def _mark_of_table(rows: Sequence[Sequence[str]]) -> str:
    return proven_decimal_mark(cell for row in rows[:20] for cell in row[:60]) or "."


def find_price_columns(values: dict[int, Floats], named: dict[str, int]) -> PriceColumns | None:
    """The only four columns of which one is never below the others and one never above, or None.

    `named` has the price columns that the header does name. The answer must agree with them.
    """
    candidates = sorted(values, key=lambda column: column not in named.values())[:_MAX_CANDIDATES]
    found = []
    for four in combinations(candidates, 4):
        prices = np.array([values[column] for column in four])
        prices = prices[:, (prices > 0).all(axis=0)]
        if not prices.size or not set(named.values()) <= set(four):
            continue
        top, bottom = prices.max(axis=0), prices.min(axis=0)
        if np.median(bottom / top) < 0.5:  # a volume or a percentage is among them
            continue
        at_top, at_bottom = (prices == top).mean(axis=1), (prices == bottom).mean(axis=1)
        high, low = four[int(at_top.argmax())], four[int(at_bottom.argmax())]
        agrees = high != low and named.get("high", high) == high and named.get("low", low) == low
        if agrees and min(at_top.max(), at_bottom.max()) >= _MOST_ROWS:
            first, second = (column for column in four if column not in (high, low))
            found.append(PriceColumns(high, low, (first, second)))
    return found[0] if len(found) == 1 else None


def name_prices(values: dict[int, Floats], prices: PriceColumns, time_order: Ints) -> dict[str, int] | None:
    """The column of each price, or None if the numbers do not clearly show which is the open.

    A bar opens near the previous close, while its close is two whole bars away from the previous open.
    `time_order` has the rows' positions from oldest to newest.
    """
    for opens, closes in (prices.ends, prices.ends[::-1]):
        open_, close = values[opens][time_order], values[closes][time_order]
        gaps, reversed_gaps = np.abs(open_[1:] - close[:-1]), np.abs(close[1:] - open_[:-1])
        known = ~np.isnan(gaps + reversed_gaps)
        margin = 2 if known.sum() >= 25 else 4  # a few rows must show it more clearly
        if known.sum() >= 4 and gaps[known].sum() * margin < reversed_gaps[known].sum():
            return {"open": opens, "high": prices.high, "low": prices.low, "close": closes}
    return None
