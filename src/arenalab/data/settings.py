"""A dataset's settings: what the user chose, else what its market already has, else what its training bars show."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from arenalab.core.bars import Bars, Costs
from arenalab.core.times import DAY, day_of_week

DEFAULT_FEE_BPS = 5.0
_SAMPLE = 50_000
_SINGLE_PRECISION = 3e-7  # some sources keep prices as float32: 187.149994 is 187.15


@dataclass(frozen=True)
class Settings:
    """Costs and steps to change. None leaves one as it is."""

    fee_bps: float | None = None
    slippage_ticks: int | None = None
    tick: float | None = None
    qty_step: float | None = None

    def over(self, costs: Costs) -> Costs:
        """These costs with the chosen values put in."""
        chosen: dict[str, Any] = {name: value for name, value in vars(self).items() if value is not None}
        return replace(costs, **chosen)


def inferred_costs(training: Bars) -> Costs:
    """The default costs and steps, worked out from training bars alone."""
    return Costs(DEFAULT_FEE_BPS, 0, infer_tick(training), 1.0 if closes_at_weekends(training) else 0.0001)


def closes_at_weekends(bars: Bars) -> bool:
    """Whether Saturdays are missing. A week or a month shows no weekend, and counts as open."""
    if bars.timeframe.seconds > DAY:
        return False
    spanned = np.arange(bars.clock[0] // DAY, bars.clock[-1] // DAY + 1) * DAY
    expected = np.mean(day_of_week(spanned) == 7)
    return bool(np.mean(day_of_week(bars.clock) == 7) < expected / 2)


def infer_tick(bars: Bars) -> float:
    """The largest price step of which every price is a multiple. If there is none, a step too fine to matter."""
    stride = -(-len(bars) // _SAMPLE)
    prices = np.concatenate([each[::stride] for each in (bars.open, bars.high, bars.low, bars.close)])
    low, high = float(prices.min()), float(prices.max())
    finest = max(0, min(15, 11 - math.ceil(math.log10(high))))  # ticks must stay exact in a float, with room to spare
    for places in range(finest + 1):
        scaled = prices * 10.0**places
        noise = np.minimum(scaled * _SINGLE_PRECISION, 0.1)
        if (np.abs(scaled - np.rint(scaled)) <= noise).all():
            whole = np.unique(np.rint(scaled).astype(np.int64))
            shared = math.gcd(int(np.gcd.reduce(whole)), 100 if places else 1) if len(whole) >= 20 else 1
            return float(f"{shared}e-{places}")
    return float(f"1e-{min(finest, max(0, 7 - math.floor(math.log10(low))))}")
