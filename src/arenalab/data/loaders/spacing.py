"""Finds the timeframe from the steps between bars, and refuses a file that has two."""

from collections.abc import Callable

import numpy as np

from arenalab.core.arrays import Bools, Ints
from arenalab.core.errors import Code, LabError
from arenalab.core.times import DAY, WEEK, Timeframe

_MONTH = 30.44 * DAY
_HINT = "Import one timeframe at a time: split the file there, or export it again."


def find_timeframe(times: Ints, given: Timeframe | None, refuse: Callable[[int, str, str], LabError]) -> Timeframe:
    """The timeframe of distinct ascending times. `refuse` makes the error for the bar at a time."""
    if len(times) < 2:
        if given is None:
            hint = "Import more bars, or set `timeframe`."
            raise LabError(Code.TOO_SHORT, "One bar is not enough to show the timeframe.", hint)
        return given
    steps = np.diff(times)
    if given and (steps == given.seconds).all():
        return given
    _round_long(steps)
    usual = step = _usual_step(steps)
    while len(finer := _runs(steps < step, 3)):
        step = _usual_step(steps[finer[0, 0] : finer[0, 1]])
    if given:
        wanted = np.array([given.seconds])
        _round_long(wanted)
        if wanted[0] != step and (wanted[0] > step or not _may_be_sparse(steps, int(wanted[0]))):
            if wanted[0] != usual:
                message = f"The timeframe was given as {given}, but the file's bars are {Timeframe(usual)} apart."
                hint = "Leave `timeframe` out, or export the timeframe that you want."
                raise LabError(Code.MIXED_TIMEFRAMES, message, hint)
        else:
            step = int(wanted[0])
    for start, end in _runs(steps != step, min(max(len(steps) // 100, 10), 24)):
        run = steps[start:end]
        other = _usual_step(run)
        if other > step and (np.mean(run == other) >= 0.75 or np.gcd.reduce(run) > step):
            problem = f"is where the spacing of the bars changes between {Timeframe(step)} and {Timeframe(other)}."
            raise refuse(int(times[start or end]), problem, _HINT)
    return (given or Timeframe(step)).days_or_months(times)


def _round_long(steps: Ints) -> None:
    """Rounds long steps, in place, to whole days, weeks or months. Clock changes and holidays make them uneven."""
    long = np.flatnonzero(steps >= 22 * 3600)
    days = np.rint(steps[long] / DAY).astype(np.int64) * DAY
    if len(days) < 4 or (days % WEEK).any():
        months = np.rint(days / _MONTH).astype(np.int64)
        days = np.where((months > 0) & (np.abs(days - months * _MONTH) < 4 * DAY), months * 30 * DAY, days)
    steps[long] = np.where(np.abs(days - WEEK) <= DAY, WEEK, days)


def _usual_step(steps: Ints) -> int:
    """The commonest step. A session of two bars has as many nights as steps, so a close second that is shorter wins."""
    if np.count_nonzero(steps == steps[0]) > 0.75 * len(steps):
        return int(steps[0])
    sizes, counts = np.unique(steps, return_counts=True)
    return int(sizes[np.argmax(counts >= 0.8 * counts.max() - (len(steps) < 10))])


def _may_be_sparse(steps: Ints, step: int) -> bool:
    """Whether bars of length `step` could lie so far apart: too few to tell, or missing at random."""
    return len(steps) < 4 or int(np.gcd.reduce(steps)) == step


def _runs(flags: Bools, length: int) -> Ints:
    """The start and end of each run of at least `length` true flags."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    long: Ints = edges[edges[:, 1] - edges[:, 0] >= length]
    return long
