"""The text of an equity file, built from arrays: formatting each row on its own would take longer than the backtest.

Each piece of a row has a fixed width and is padded with NUL bytes, which are removed at the end.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arenalab.core.arrays import Floats, Ints
from arenalab.core.times import DAY

Texts = NDArray[np.bytes_]

MOST_ROWS = 250_000
_CHUNK = 4096  # rows, whose text stays in the CPU's cache
_GROUP = 10_000  # numbers are looked up four digits at a time


def equity_csv(times: Ints, equity: Floats, positions: Floats) -> Iterator[bytes]:
    """The file in parts, with a row for each bar. Past `MOST_ROWS` bars, it has the first and each day's last."""
    if len(times) > MOST_ROWS:
        kept = np.union1d([0, len(times) - 1], np.flatnonzero(np.diff(times // DAY)))
        times, equity, positions = times[kept], equity[kept], positions[kept]
    days = times // DAY
    dates = _by_run(days, lambda own: np.datetime_as_string(own.astype("datetime64[D]")).tolist())
    held = _by_run(positions, lambda own: [f",{each:.15g}\n" for each in own.tolist()])
    seconds = times - days * DAY
    yield b"time,equity,position\n"
    for start in range(0, len(times), _CHUNK):
        rows = slice(start, start + _CHUNK)
        columns = [dates[rows], *_clock(seconds[rows]), *_amounts(equity[rows]), held[rows]]
        table = np.empty(len(columns[0]), [(str(at), column.dtype) for at, column in enumerate(columns)])
        for at, column in enumerate(columns):
            table[str(at)] = column
        yield table.tobytes().replace(b"\0", b"")


def _by_run(values: NDArray[Any], texts_of: Callable[[NDArray[Any]], list[str]]) -> Texts:
    """The text of each value, written only once for each run of equal values."""
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    return np.repeat(np.array(texts_of(values[starts]), np.bytes_), np.diff(starts, append=len(values)))


@cache
def _texts(pattern: str, count: int) -> Texts:
    """The numbers from 0 to below `count`, each written by the pattern."""
    return np.array([pattern % number for number in range(count)], np.bytes_)


@cache
def _minutes_of_day() -> Texts:
    return np.array([f"T{minute // 60:02}:{minute % 60:02}:" for minute in range(DAY // 60)], np.bytes_)


def _clock(seconds: Ints) -> list[Texts]:
    minutes = seconds // 60
    return [_minutes_of_day().take(minutes), _texts("%02dZ,", 60).take(seconds - 60 * minutes)]


def _amounts(values: Floats) -> list[Texts]:
    """Amounts with 8 decimals. If any is below 1 or too large for that, all are written in their shortest form."""
    if not 1 <= values.min() <= values.max() < 1e10:
        return [values.astype(np.bytes_)]
    rest, padded, columns = np.rint(values * _GROUP**2).astype(np.int64), _texts("%04d", _GROUP), list[Texts]()
    while len(columns) < 4 or rest.any():
        if len(columns) == 2:
            columns.append(np.broadcast_to(np.bytes_(b"."), len(values)))
        higher = rest // _GROUP
        digits = rest - higher * _GROUP
        columns.append(padded.take(digits) if higher.all() else _leading().take(digits + _GROUP * (higher > 0)))
        rest = higher
    return columns[::-1]


@cache
def _leading() -> Texts:
    """Groups that begin a number, without zeros in front, followed by those that do not."""
    return np.concatenate([np.strings.lstrip(_texts("%04d", _GROUP), b"0"), _texts("%04d", _GROUP)])
