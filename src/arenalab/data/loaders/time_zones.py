"""Converts between a local clock and UTC. The order of the rows settles the hour that repeats in autumn."""

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.core.times import DAY, wall_clock


def to_local(times: Ints, zone: str) -> Ints:
    """Times in any order as a clock in `zone` shows them."""
    changes, offsets = _changes(times, zone)
    return times + offsets[np.searchsorted(changes, times, side="right")]


def to_utc(clock: Ints, zone: str, opens: Floats, closes: Floats) -> Ints:
    """Local times in file order as UTC. The prices tell a repeated hour from a repeated row."""
    changes, offsets = _changes(clock, zone)
    before, after = offsets[:-1], offsets[1:]
    times: Ints = clock - offsets[np.searchsorted(changes + np.maximum(before, after), clock, side="right")]
    later = clock - offsets[np.searchsorted(changes + np.minimum(before, after), clock, side="right")]
    steps = np.diff(clock)
    twice = np.flatnonzero(later > times)[:: -1 if np.count_nonzero(steps < 0) > np.count_nonzero(steps > 0) else 1]
    first_seen: dict[int, tuple[float, float]] = {}
    previous, turned = -2, False
    for row in twice.tolist():
        follows = abs(row - previous) == 1 and abs(clock[row] - clock[previous]) < DAY
        turned = follows and (turned or clock[row] < clock[previous])
        bar = (opens[row], closes[row])
        if turned or first_seen.setdefault(int(clock[row]), bar) != bar:
            times[row] = later[row]
        previous = row
    return times


def _changes(times: Ints, zone: str) -> tuple[Ints, Ints]:
    """When the zone changes its offset near `times`, and the offsets before, between and after."""
    days = times // DAY
    days = np.unique(days[np.r_[True, days[1:] != days[:-1]]])
    grid = np.unique(days[:, None] + np.arange(-1, 3)) * DAY
    offsets = wall_clock(grid, zone) - grid
    moved = np.flatnonzero(np.diff(offsets))
    changes = []
    for at in moved:
        minutes = np.arange(grid[at + 1] - DAY, grid[at + 1] + 1, 60)
        changes.append(minutes[np.argmax(wall_clock(minutes, zone) - minutes == offsets[at + 1])])
    return np.array(changes, dtype=np.int64), offsets[np.r_[0, moved + 1]]
