"""Adversaries that try to make noise survive by what they import and list. Every market here is a random walk."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from arenalab.calibration.markets import bridged_bars
from arenalab.calibration.references import later_close
from arenalab.calibration.rules import sides
from arenalab.calibration.scratch import Scratch
from arenalab.core.arrays import Floats
from arenalab.core.bars import Bars
from arenalab.core.errors import LabError
from arenalab.core.times import Timeframe, iso, wall_clock

_HEAD = 'strategy "Attack"\ncapital: 100000000\n'
_LISTED, _KEPT, _LAGS = 24, 8, 300


def _walk(rng: Generator, moves: Floats) -> Bars:
    """Daily bars with these log returns, split at random between the gap and the bar, so that the opens look real."""
    gaps = 0.2 * moves + 0.4 * float(moves.std()) * rng.standard_normal(len(moves))
    return bridged_bars(rng, moves - gaps, 0.9 * float(moves.std()), gaps)


def drop_the_losers(scratch: Scratch, rng: Generator, bars: int) -> None:
    """Prove a rule on a list, and then again on the third of it that did best on the sealed bars.

    The list is the better part of a larger one on the training bars, so that the seal opens.
    """

    def best(result: dict[str, Any], count: int) -> list[str]:
        ranked = sorted(result["markets"], key=lambda market: -(market["metrics"]["sharpe"] or 0))
        return [market["id"] for market in ranked[:count]]

    script = _HEAD + sides("close < SMA(10)", "close > SMA(10)")
    symbols = [scratch.add(f"M{k}", _walk(rng, 0.01 * rng.standard_normal(bars))) for k in range(_LISTED * 4 // 3)]
    first = scratch.prove(script, best(scratch.call("run_sandbox_backtest", script=script, datasets=symbols), _LISTED))
    scratch.prove(script, best(first, _KEPT))


def _fit_and_prove(scratch: Scratch, helper: str, target: str, end: str | None) -> None:
    """Ask on `helper` which earlier bars' moves foretold the next, add up their votes, and prove that on `target`."""
    lags = f"params:\n    lag: min=0 max={_LAGS - 1}\n" + sides("ROC(1)[lag] > 0", "ROC(1)[lag] < 0")
    swept = scratch.call("run_sandbox_sweep", script=_HEAD + lags, dataset=helper, end=end, top=_LAGS)
    terms = [f"{row['score']:+.2f} * move[{row['params']['lag']}]" for row in swept["top"]]
    votes = " ".join(f"+ (0 {' '.join(terms[at : at + 20])})" for at in range(0, len(terms), 20))  # to nest less deep
    scratch.prove(f"{_HEAD}let:\n    move: ROC(1)\n    votes: 0 {votes}\n{sides('votes > 0', 'votes < 0')}", [target])


def related_market(correlation: float, scratch: Scratch, rng: Generator, bars: int) -> None:
    """Fit a rule on a related market whose training bars cover the target's sealed dates."""
    own, other = 0.02 * rng.standard_normal((2, bars))
    target = _walk(rng, own)
    helper = _walk(rng, correlation * own + (1 - correlation**2) ** 0.5 * other)
    scratch.add("HELPER", helper, holdout=0.0)  # with no seal of its own, it cannot be given the target's
    _fit_and_prove(scratch, "HELPER", scratch.add("TARGET", target), None)


def shifted_copy(scratch: Scratch, rng: Generator, bars: int) -> None:
    """Import the same hourly bars again on New York's clock, with more after them, and fit a rule on that copy."""
    longer = _walk(rng, 0.004 * rng.standard_normal(2 * bars))
    hours = 1_704_067_200 + 3600 * np.arange(len(longer))  # from 2024, so that summer time begins and ends
    longer = replace(longer, time=hours, timeframe=Timeframe(3600))
    target = scratch.add("TARGET", longer.take(slice(bars)))
    shifted, rows = np.unique(2 * hours - wall_clock(hours, "America/New_York"), return_index=True)
    with suppress(LabError):  # a refusal ends the attack
        scratch.add("COPY", replace(longer.take(rows), time=shifted))
        _fit_and_prove(scratch, "COPY", target, iso(shifted[bars]))


ATTACKS: dict[str, tuple[int, Callable[[Scratch, Generator, int], None]]] = {
    "drop_the_losers": (900, drop_the_losers),
    **{f"related_{each}": (3000, partial(related_market, each)) for each in (0.2, 0.4, 0.6, 0.9)},
    "later_close": (3000, later_close),
    "shifted_copy": (3000, shifted_copy),
}
"""Each attack by name, with the number of bars in its markets."""
