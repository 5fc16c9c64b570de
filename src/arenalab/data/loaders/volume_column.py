"""Finds the volume in a table whose header gives it no usual name, or that has no header."""

import re
from itertools import permutations

import numpy as np

from arenalab.core.arrays import Floats
from arenalab.data.loaders.column_names import words

_MOST_ROWS = 0.9
_QUANTITY = re.compile(r"(?:(?:no|number|num|total|ttl|tot|traded|trd|of) ?)*(?:shares|quantity|qty|qnty)(?: traded)?")
_HALVES = (("up", "down"), ("buy", "sell"), ("bid", "ask"))


def is_price(column: Floats, low: Floats, high: Floats, close: Floats) -> bool:
    """Whether a column is one more price: inside the bar as a VWAP is, or in step with the close as an adjusted one."""
    known = (column > 0) & (close > 0)
    if not known.any():
        return False
    column, low, high, close = column[known], low[known], high[known], close[known]
    if np.mean((low * 0.9999 <= column) & (column <= high * 1.0001)) >= _MOST_ROWS:
        return True
    if len(column) < 5:
        return False
    return bool(np.median(np.abs(np.diff(np.log(column / close)))) < np.median(np.abs(np.diff(np.log(close)))) / 4)


def is_like_volume(column: Floats, closes: Floats) -> bool:
    """Whether a column is never negative, is not near the price, and changes from bar to bar.

    Fractions must change by a tenth on a typical bar, which a smooth indicator does not.
    """
    traded = column[column > 0]
    if len(traded) < 2 or (column < 0).any() or np.mean(np.abs(column - closes) < closes / 4) > _MOST_ROWS:
        return False
    usual_change = np.median(np.abs(np.diff(np.log(traded))))
    return bool(usual_change > (0 if (traded % 1 == 0).all() else 0.1))


def volume_by_turnover(values: dict[int, Floats], low: Floats, high: Floats) -> int | None:
    """The first column that, times a price inside the bar, gives another column: the turnover.

    Either may be in lots or in thousands, so the product may be off by a power of ten.
    """
    for volume, turnover in permutations(values, 2):
        known = (values[volume] > 0) & (values[turnover] > 0) & (low > 0) & (high > 0)
        if np.count_nonzero(known) >= 5 and np.ptp(np.log(values[volume][known])) > 0.5:
            paid = values[turnover][known] / values[volume][known]
            paid /= 10 ** np.rint(np.median(np.log10(paid / low[known])))
            if np.mean((low[known] * 0.999 <= paid) & (paid <= high[known] * 1.001)) >= _MOST_ROWS:
                return volume
    return None


def units_of_turnover(turnover: Floats, values: dict[int, Floats], low: Floats, high: Floats) -> int | None:
    """The column that gives `turnover` when it is multiplied by a price inside the bar. None for a price near 1."""
    for column, units in values.items():
        known = (units > 0) & (turnover > 0) & (low > 0) & ((low > 1.1) | (high < 0.9))
        if np.count_nonzero(known) >= max(len(units) / 2, 5) and np.ptp(np.log(units[known])) > 0.5:
            paid = turnover[known] / units[known]
            if np.mean((low[known] * 0.999 <= paid) & (paid <= high[known] * 1.001)) >= _MOST_ROWS:
                return column
    return None


def volume_by_name(header: list[str], values: dict[int, Floats]) -> dict[str, int]:
    """A column named as a quantity, or two that are named as the halves of the volume, such as `Up` and `Down`.

    `values` are the columns that behave like a volume. The second half is returned as `more_volume`.
    """
    names = {" ".join(words(header[column])): column for column in values}
    if quantities := [column for name, column in names.items() if _QUANTITY.fullmatch(name)]:
        return {"volume": quantities[0]}
    for halves in _HALVES:
        for form in ("{} volume", "{}volume", "{} vol", "{}vol", "volume {}", "{}"):
            first, second = (names.get(form.format(half)) for half in halves)
            if first is None or second is None:
                continue
            total = values[first] + values[second]
            if form != "{}" or ((total % 1 == 0).all() and total.max() > 200):  # an oscillator's lines reach 100 each
                return {"volume": first, "more_volume": second}
    return {}
