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

SAMPLE_ROWS = 250
_MAX_CANDIDATES = 12
_MOST_ROWS = 0.9  # a rule must hold on this share of the rows: a few may be empty or damaged


class PriceColumns(NamedTuple):
    """The positions of four columns that make bars. `ends` are the open and the close, in either order."""

    high: int
    low: int
    ends: tuple[int, int]


def fill_from_numbers(
    header: list[str], rows: list[list[str]], named: dict[str, int], guessed_encoding: bool
) -> tuple[dict[str, int], list[Note]]:
    """The `named` columns, and those prices and that volume which only the numbers show.

    A header that names two prices or more is in a known language. Its other names in ASCII, such as `VWAP`, then
    mean something else, and only those with other letters may be a misread price or volume.
    """
    prices = {name: named[name] for name in PRICES if name in named}
    unknown = [
        column
        for column, name in enumerate(header)
        if not role_and_qualifier(name).role and (len(prices) < 2 or not name.isascii())
    ]
    values = numeric_columns(rows, [*prices.values(), *unknown])
    columns = dict(named)
    if missing := [name for name in PRICES if name not in prices]:
        if len(values) < len(PRICES):
            raise missing_columns(missing)
        columns |= _prices_from_numbers(header, rows, values, prices)
    misread = guessed_encoding and not any(role(name) for name in header if not name.isascii())
    if (missing or misread) and columns["close"] in values and not columns.keys() & {"volume", "ticks"}:
        taken = {*columns.values(), *find_time_columns(header, rows[:20], set(columns.values())).values()}
        others = {column: each for column, each in values.items() if column not in taken and header[column].strip()}
        volumes = _volume_candidates(others, values[columns["close"]])
        if len(volumes) == 1:
            columns["volume"] = volumes[0]
        elif volumes:
            positions = " and ".join(str(column + 1) for column in volumes)
            message = f"The names of columns {positions} are not understood, and each of them could be the volume."
            raise LabError(
                Code.MISSING_COLUMN, message, "Name the right one `volume` in the header.", missing=["volume"]
            )
    inferred = ", ".join(f"the {name} is column {at + 1}" for name, at in columns.items() if name not in named)
    message = f"Some names in the header are not understood, so the numbers were used to tell that {inferred}."
    return columns, [Note("data.columns_assumed", message)] if inferred else []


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
    raise LabError(Code.MISSING_COLUMN, message, HEADER_HINT, missing=missing)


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


def _volume_candidates(values: dict[int, Floats], closes: Floats) -> list[int]:
    """The columns that behave like a volume: never negative, not near the price, and changing from bar to bar.

    Fractions must change by a tenth on a typical bar, which a smooth indicator does not.
    """

    def is_like_volume(column: Floats) -> bool:
        traded = column[column > 0]
        if len(traded) < 2 or (column < 0).any() or np.mean(np.abs(column - closes) < closes / 4) > _MOST_ROWS:
            return False
        usual_change = np.median(np.abs(np.diff(np.log(traded))))
        return bool(usual_change > (0 if (traded % 1 == 0).all() else 0.1))

    return [position for position, column in values.items() if is_like_volume(column)]
