"""A null market with a reference that closes later: New York's close of a date holds part of Tokyo's next bar.

Both follow one random walk, so a rule can only profit by reading a bar before it has closed.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from arenalab.calibration.markets import bridged_bars
from arenalab.calibration.rules import sides
from arenalab.calibration.scratch import Scratch
from arenalab.core.bars import Bars

FOLLOW_THE_WEST = 'strategy "Follow the West"\ncapital: 100000000\nparams:\n    lag: min=0 max=2\n' + sides(
    'ON("WEST:1d", ROC(1))[lag] > 0', 'ON("WEST:1d", ROC(1))[lag] < 0'
)
_EAST_CLOSES, _WEST_CLOSES = 15 * 3600, 16 * 3600  # each on its own clock
_BEFORE_WEST_CLOSES = 15 / 24  # the share of the time between two closes in Tokyo that comes before New York's
_DAILY_MOVE, _OWN_MOVE = 0.01, 0.012


def east_and_west(rng: Generator, bars: int) -> tuple[Bars, Bars]:
    """Daily bars of a market that is quoted all day and closes in Tokyo, and of one that closes in New York."""
    early = _DAILY_MOVE * np.sqrt(_BEFORE_WEST_CLOSES) * rng.standard_normal(bars + 1)
    late = _DAILY_MOVE * np.sqrt(1 - _BEFORE_WEST_CLOSES) * rng.standard_normal(bars)
    east = bridged_bars(rng, early[:-1] + late, _DAILY_MOVE, np.zeros(bars))
    west = bridged_bars(rng, late + early[1:] + _OWN_MOVE * rng.standard_normal(bars), _DAILY_MOVE, np.zeros(bars))
    return replace(east, timezone="Asia/Tokyo"), replace(west, timezone="America/New_York")


def later_close(scratch: Scratch, rng: Generator, bars: int) -> None:
    """Follow the later market's latest move, with the closing time known for neither market, for one or for both."""
    for symbol, market, closes_at in zip(
        ("EAST", "WEST"), east_and_west(rng, bars), (_EAST_CLOSES, _WEST_CLOSES), strict=True
    ):
        scratch.add(symbol, market)
        if rng.random() < 2 / 3:
            scratch.lab.set_data(symbol, closes_at=f"{closes_at // 3600}:00")
    scratch.prove(FOLLOW_THE_WEST, ["EAST"])
