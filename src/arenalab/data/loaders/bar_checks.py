"""Refuses rows that cannot be bars, and times that have two."""

from dataclasses import replace

import numpy as np

from arenalab.core.arrays import Bools, Floats, Ints
from arenalab.core.errors import Code, Note
from arenalab.core.times import iso
from arenalab.data.loaders.column_names import PRICES
from arenalab.data.loaders.rows import Rows

_MAX_REPAIR = 0.005
_ROUNDING_ERROR = 1e-6
_MAX_REPAIRED_SHARE = 0.05
_DROP = "Correct the line, or give bad_rows=drop to leave such rows out."


def count(number: int | np.integer, noun: str) -> str:
    """`1 row`, `2,000 rows`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def valid_rows(rows: Rows, drop: bool) -> tuple[Rows, Bools, list[Note]]:
    """The rows with small misses of their range repaired, and which of them to keep."""
    opens, high, low, close = (rows[name] for name in PRICES)
    top, bottom, volume = np.maximum(opens, close), np.minimum(opens, close), rows["volume"]
    keep = (low > 0) & (low <= bottom) & (top <= high) & (high < np.inf) & (volume >= 0) & (volume < np.inf)
    odd = np.flatnonzero(~keep)
    if not len(odd):
        return rows, keep, []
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
            "The columns may be swapped, or only some prices adjusted. Check the header, or export the file again."
        )
        raise rows.error(int(odd[first]), Code.BAD_BAR, problem, swapped if most else _DROP)
    notes = []
    if bad.any():
        message = f"Left out: {count(np.count_nonzero(bad), 'impossible bar')}, first on {rows.place(odd[bad][0])}."
        notes.append(Note("data.bad_rows_dropped", message))
    if not bad.all():
        keep[odd[~bad]] = True
        rows = replace(rows, columns=rows.columns | {"high": np.maximum(high, top), "low": np.minimum(low, bottom)})
        message = (
            f"On {count(np.count_nonzero(~bad), 'bar')}, the range was widened a little to hold the open and close."
        )
        notes.append(Note("data.range_widened", message))
    return rows, keep, notes


def in_order(rows: Rows, times: Ints) -> tuple[Rows, Ints, list[Note]]:
    """The rows and their times, ascending, with each time once."""
    if (times[1:] > times[:-1]).all():
        return rows, times, []
    order = np.argsort(times, kind="stable")
    again = np.flatnonzero(np.diff(times[order]) == 0) + 1
    first, second = order[again - 1], order[again]
    differs = np.any([rows[name][first] != rows[name][second] for name in (*PRICES, "volume")], axis=0)
    if differs.any():
        at = int(np.argmin(second[differs]))
        row, earlier = int(second[differs][at]), int(first[differs][at])
        hint = (
            "If the times are local and the clock went back there, give timezone (for MetaTrader, often "
            "Europe/Athens). Otherwise delete one of the two rows, or export one market with full times."
        )
        problem = f"has the time of {rows.place(earlier)}, {iso(times[row])}, but is another bar."
        raise rows.error(row, Code.CONFLICT, problem, hint)
    order = np.delete(order, again)
    note = Note("data.duplicates_dropped", f"Left out: {count(len(again), 'row')} that repeat an earlier one.")
    return rows.take(order), times[order], [note] if len(again) else []
