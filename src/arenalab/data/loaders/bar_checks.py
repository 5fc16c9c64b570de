"""Checks that each row is a possible bar, and that no two different bars have the same time."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from arenalab.core.arrays import Bools, Floats, Ints
from arenalab.core.errors import Code, Note
from arenalab.core.times import iso
from arenalab.data.loaders.column_names import PRICES
from arenalab.data.loaders.errors import COLUMNS_HINT
from arenalab.data.loaders.rows import Rows

_MAX_REPAIR = 0.005  # how far an open or close may lie outside its bar, as a share of the price
_ROUNDING_ERROR = 1e-6
_MAX_REPAIRED_SHARE = 0.05  # of all the rows
_DROP = "Correct the line, or set bad_rows=drop to leave such rows out."


class CheckedRows(NamedTuple):
    """All the rows, with small errors repaired, and a mask of those to keep."""

    rows: Rows
    keep: Bools
    notes: list[Note]


class OrderedRows(NamedTuple):
    """Rows from oldest to newest, and the open time of each in unix seconds."""

    rows: Rows
    times: Ints
    notes: list[Note]


def count(number: int | np.integer, noun: str) -> str:
    """A number with its noun, such as `1 row` or `2,000 rows`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def valid_rows(rows: Rows, drop: bool) -> CheckedRows:
    """Checks every row. An impossible bar raises an error, unless `drop` is set and most bars are possible.

    A high or low that misses the open or close by a little is moved to hold it.
    """
    opens, high, low, close = (rows[name] for name in PRICES)
    top, bottom, volume = np.maximum(opens, close), np.minimum(opens, close), rows["volume"]
    keep = (low > 0) & (low <= bottom) & (top <= high) & (high < np.inf) & (volume >= 0) & (volume < np.inf)
    odd = np.flatnonzero(~keep)
    if not len(odd):
        return CheckedRows(rows, keep, [])
    prices = np.array([rows[name][odd] for name in PRICES])
    with np.errstate(all="ignore"):
        miss: Floats = np.maximum(top[odd] / high[odd] - 1, 1 - bottom[odd] / low[odd])
    problems = {
        "has a price that is not a number.": np.isinf(prices).any(axis=0),
        "lacks one of its four prices.": np.isnan(prices).any(axis=0),
        "has a price of zero or less.": (prices <= 0).any(axis=0),
        "has a volume that is negative or not a number.": ~((volume[odd] >= 0) & (volume[odd] < np.inf)),
        "has its high below its low.": high[odd] < low[odd],
    }
    slight = (miss > _ROUNDING_ERROR) & ~np.any(list(problems.values()), axis=0)
    often = np.count_nonzero(slight) > max(_MAX_REPAIRED_SHARE * len(rows), 1)
    problems["has an open or close outside its high and low."] = miss > (_ROUNDING_ERROR if often else _MAX_REPAIR)
    bad = np.any(list(problems.values()), axis=0)
    most = np.count_nonzero(bad) > len(rows) / 2
    if bad.any() and (most or not drop):
        first = int(bad.argmax())
        problem = next(text for text, flags in problems.items() if flags[first])
        if np.count_nonzero(bad) > 1:
            problem += f" In all, {np.count_nonzero(bad):,} of {len(rows):,} rows cannot be bars."
        swapped = (
            "The columns may be swapped, or only some of the prices may be adjusted. "
            f"Check the header, or export the file again. {COLUMNS_HINT}"
        )
        hint = swapped if most else _DROP
        if "volume" in problem:
            hint = f"{'' if most else _DROP} If that is not the volume, set `columns`, such as volume=7 or volume=none."
        raise rows.error(int(odd[first]), Code.BAD_BAR, problem, hint.strip())
    notes = []
    if bad.any():
        dropped = count(np.count_nonzero(bad), "impossible bar")
        message = f"The import left out {dropped}. The first is on {rows.place(odd[bad][0])}."
        notes.append(Note("data.bad_rows_dropped", message))
    if not bad.all():
        keep[odd[~bad]] = True
        rows = replace(rows, columns=rows.columns | {"high": np.maximum(high, top), "low": np.minimum(low, bottom)})
        message = (
            f"On {count(np.count_nonzero(~bad), 'bar')}, the range was widened a little to hold the open and close."
        )
        notes.append(Note("data.range_widened", message))
    return CheckedRows(rows, keep, notes)


def in_order(rows: Rows, times: Ints, drop: bool) -> OrderedRows:
    """The rows sorted by time, without exact repeats. Two different bars with one time raise an error.

    With `drop` both are left out, since nothing shows which is right, unless most times have several bars.
    """
    if (times[1:] > times[:-1]).all():
        return OrderedRows(rows, times, [])
    order = np.argsort(times, kind="stable")
    again = np.flatnonzero(np.diff(times[order]) == 0) + 1
    first, second = order[again - 1], order[again]
    differs = np.any([rows[name][first] != rows[name][second] for name in (*PRICES, "volume")], axis=0)
    disputed = np.isin(times[order], times[second[differs]])
    if differs.any() and (not drop or disputed.mean() > 0.5):
        at = int(np.argmin(second[differs]))
        row, earlier = int(second[differs][at]), int(first[differs][at])
        hint = (
            "If the times are local and the clock went back there, set `timezone` (for MetaTrader, often "
            "Europe/Athens). Otherwise delete one of the two rows, set bad_rows=drop to leave both out, "
            "or export one market with full times."
        )
        if disputed.mean() > 0.5:
            hint = (
                "Most times have several rows, so the file may hold single trades (ticks) or several markets. If its "
                "time of day or its symbol is in a column of its own, set `columns`, such as date=1,time=2,symbol=3."
            )
        problem = f"has the same time as {rows.place(earlier)}, {iso(times[row])}, but different prices or volume."
        raise rows.error(row, Code.CONFLICT, problem, hint)
    notes = []
    if repeats := np.count_nonzero(~disputed[again]):
        notes.append(Note("data.duplicates_dropped", f"The import left out {count(repeats, 'repeated row')}."))
    if disputed.any():
        message = (
            f"The import left out {count(np.count_nonzero(disputed), 'row')} that give different bars for the same "
            f"time. The first is on {rows.place(int(order[disputed].min()))}."
        )
        notes.append(Note("data.bad_rows_dropped", message))
    disputed[again] = True
    order = order[~disputed]
    return OrderedRows(rows.take(order), times[order], notes)
