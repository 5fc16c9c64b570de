"""The text of an equity file, built from arrays: formatting each row on its own would take longer than the backtest.

Each piece of a row has a fixed width. Shorter pieces are padded with NUL bytes, which are removed at the end.
"""

from collections.abc import Iterator
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from arenalab.core.arrays import Floats, Ints
from arenalab.core.times import DAY

Texts = NDArray[np.bytes_]

MOST_ROWS = 250_000
_CHUNK = 4096  # rows, whose text stays in the CPU's cache
_GROUP = 10_000  # digits are looked up four at a time


def equity_csv(times: Ints, equity: Floats, positions: Floats) -> Iterator[bytes]:
    """The file in parts, with a row for each bar. Past `MOST_ROWS` bars, it has the first and each day's last."""
    if len(times) > MOST_ROWS:
        kept = np.union1d([0, len(times) - 1], np.flatnonzero(np.diff(times // DAY)))
        times, equity, positions = times[kept], equity[kept], positions[kept]
    stamps, held = _stamps(times.tobytes()), _quantities(positions)
    yield b"time,equity,position\n"
    for start in range(0, len(times), _CHUNK):
        rows = slice(start, start + _CHUNK)
        yield _joined([stamps[rows], *_amounts(equity[rows]), held[rows]]).tobytes().replace(b"\0", b"")


def _joined(columns: list[Texts]) -> Texts:
    table = np.empty(len(columns[0]), [(str(at), column.dtype) for at, column in enumerate(columns)])
    for at, column in enumerate(columns):
        table[str(at)] = column
    return table.view(f"S{table.itemsize}")


@lru_cache(maxsize=2)  # one backtest after another runs on the same bars
def _stamps(times: bytes) -> Texts:
    """Each time in ISO 8601 with its comma. `times` is the memory of an array of seconds since 1970."""
    days, seconds = np.divmod(np.frombuffer(times, np.int64), DAY)
    columns = []
    for values, unit, part in ((days, "D", slice(0, 10)), (seconds, "s", slice(10, 19))):
        distinct, at = np.unique(values, return_inverse=True)
        texts = np.datetime_as_string(distinct.astype(f"datetime64[{unit}]")).tolist()
        columns.append(np.array([text[part] for text in texts], np.bytes_)[at])
    return _joined([*columns, np.full(len(days), b"Z,")])


def _quantities(values: Floats) -> Texts:
    """Each quantity between a comma and the line's end. Zeros after the point fill the width, and need no removing."""
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    texts = [repr(value) for value in values[starts].tolist()]
    width = max(map(len, texts))
    cells = [f",{text if 'e' in text else text.ljust(width, '0')}\n" for text in texts]
    return np.repeat(np.array(cells, np.bytes_), np.diff(starts, append=len(values)))


def _amounts(values: Floats) -> list[Texts]:
    """Amounts with 7 decimals. If any is under 100 or too large for that, all are written in their shortest form."""
    if not 100 <= values.min() <= values.max() < 1e11:
        starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
        return [np.repeat(values[starts].astype(np.bytes_), np.diff(starts, append=len(values)))]
    rest, columns = np.rint(values * 1e7).astype(np.int64), []
    for pattern, size in (("%04d", _GROUP), (".%03d", 1000)):
        higher = rest // size
        columns.append(_texts(pattern, size).take(rest - higher * size))
        rest = higher
    while (largest := int(rest.max())) >= _GROUP:
        higher = rest // _GROUP
        columns.append(_groups().take(rest - higher * _GROUP + _GROUP * (higher > 0)))
        rest = higher
    return [_groups()[: largest + 1].astype(f"S{len(str(largest))}").take(rest), *columns[::-1]]


@cache
def _texts(pattern: str, count: int) -> Texts:
    """The numbers from 0 to below `count`, each written by the pattern."""
    return np.array([pattern % number for number in range(count)], np.bytes_)


@cache
def _groups() -> Texts:
    """The groups of digits that begin a number, with no zeros in front, and then those that follow another group."""
    return np.concatenate([np.strings.lstrip(_texts("%04d", _GROUP), b"0"), _texts("%04d", _GROUP)])
