"""A dataset's settings: what the user chose, else what its market already has, else what its training bars show."""

import math
import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from arenalab.core.bars import Bars, Costs
from arenalab.core.errors import Code, LabError, quoted
from arenalab.core.times import DAY, day_of_week
from arenalab.ledger.records import Version

DEFAULT_FEE_BPS = 5.0
_SAMPLE = 50_000
_SINGLE_PRECISION = 3e-7  # some sources keep prices as float32: 187.149994 is 187.15


@dataclass(frozen=True)
class Settings:
    """Costs, steps and times of day to change. None leaves one as it is.

    `day_starts` and `closes_at` are as the user types them: `17:00`, or `none` to clear one.
    """

    fee_bps: float | None = None
    slippage_ticks: int | None = None
    tick: float | None = None
    qty_step: float | None = None
    point_value: float | None = None
    fee_per_unit: float | None = None
    slippage_bps: float | None = None
    spread_bps: float | None = None
    long_carry_bps: float | None = None
    short_carry_bps: float | None = None
    day_starts: str | None = None
    closes_at: str | None = None

    def over(self, costs: Costs) -> Costs:
        """These costs with the chosen values put in."""
        chosen: dict[str, Any] = {name: value for name in vars(costs) if (value := getattr(self, name)) is not None}
        return replace(costs, **chosen)

    def applied_to(self, version: Version) -> Version:
        """This version of a dataset with the chosen values put in."""
        if self.day_starts is not None:
            version = replace(version, day_starts=(_seconds("day_starts", self.day_starts) or 0) % DAY or None)
        if self.closes_at is not None:
            seconds = _seconds("closes_at", self.closes_at)
            version = replace(version, closes_at=DAY if seconds == 0 else seconds)  # a day closes at its end
        return version.with_costs(self.over(version.costs))


def _seconds(name: str, text: str) -> int | None:
    """A time of day in seconds after midnight, or None for `none`."""
    if text.strip().lower() == "none":
        return None
    match = re.fullmatch(r"([0-9]{1,2}):([0-5][0-9])(?::00)?", text.strip())
    if not match or (seconds := 3600 * int(match[1]) + 60 * int(match[2])) > DAY:
        hint = "Give a 24-hour time on the market's clock, such as 17:00, or none to clear it."
        raise LabError(Code.INVALID_ARGUMENT, f"{name} is {quoted(text)}, which is not a time of day.", hint)
    return seconds


def time_of_day(seconds: int | None) -> str | None:
    """Seconds after midnight as text, such as `17:00`."""
    return None if seconds is None else f"{seconds // 3600:02}:{seconds // 60 % 60:02}"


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
