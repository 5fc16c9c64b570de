"""The ideas that the search starts from: single conditions, each with the numbers worth trying."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from arenalab.core.bars import Bars
from arenalab.core.times import DAY, Timeframe, day_of_week
from arenalab.ir.expr import Expr
from arenalab.ir.rule import Param
from arenalab.passes.expand import formula_body

Range = tuple[float, float, int]
"""A param's values, written briefly in the table of ideas: the lowest value, the step, and how many there are."""


def param(name: str, span: Range) -> Param:
    """A param with the values of this range."""
    low, step, count = span
    whole = float(low).is_integer() and float(step).is_integer()
    return Param(name, low, float(f"{low + step * (count - 1):.12g}"), step, low, whole)


def rounded(value: float) -> float:
    """To two significant digits, as a person would choose a level."""
    return float(f"{value:.2g}")


@dataclass(frozen=True, eq=False)
class Idea:
    """A condition and its mirror image, such as `RSI(n) > 70` and `RSI(n) < 30`, with a range for each param.

    `state` marks a condition that stays true for a while, so that a rule can simply hold for as long as it does.
    """

    name: str
    texts: tuple[str, ...]
    ranges: dict[str, Range]
    state: bool = False

    @cached_property
    def conditions(self) -> list[Expr]:
        return [formula_body(text, tuple(self.ranges)) for text in self.texts]

    @cached_property
    def params(self) -> tuple[Param, ...]:
        return tuple(param(name, span) for name, span in self.ranges.items())


def _level(name: str, value: str, middle: float, n: Range, away: Range) -> Idea:
    high, low = (f"{middle:g} + level", f"{middle:g} - level") if middle else ("level", "-level")
    return Idea(name, (f"{value} > {high}", f"{value} < {low}"), {"n": n, "level": away})


def _versus(name: str, left: str, right: str, **ranges: Range) -> Idea:
    return Idea(name, (f"{left} > {right}", f"{left} < {right}"), ranges, state=True)


def _band(name: str, upper: str, lower: str, **ranges: Range) -> Idea:
    return Idea(name, (f"close > {upper}", f"close < {lower}"), ranges)


def typical_move(bars: Bars) -> float:
    """The standard deviation of one bar's return, in percent. It scales every level that is given in percent."""
    return max(100 * float(np.std(np.diff(np.log(bars.close)))), 1e-4)


def ideas_for(bars: Bars) -> list[Idea]:
    """The ideas that can run on these bars. None compares a price or a volume with a constant."""
    move = typical_move(bars)
    found = [
        _level("Short return", "ROC(n)", 0, (1, 1, 5), (rounded(move), rounded(0.6 * move), 6)),
        _level("Long return", "ROC(n)", 0, (8, 8, 4), (rounded(2 * move), rounded(2 * move), 4)),
        _level("RSI", "RSI(n)", 50, (2, 4, 4), (10, 8, 5)),
        _level("Z-score", "ZSCORE(n)", 0, (5, 10, 4), (0.5, 0.5, 4)),
        _level("Stochastic", "STOCH(n)", 50, (1, 6, 4), (25, 10, 3)),
        _level("Percent rank", "PERCENTRANK(n)", 50, (10, 30, 3), (25, 10, 3)),
        _level("CCI", "CCI(n)", 0, (7, 14, 3), (50, 50, 3)),
        _level("Candle body", "(close - open) / ATR(n)", 0, (14, 1, 1), (0.25, 0.25, 6)),
        _band("Channel break", "DONCHIAN_HIGH(n)", "DONCHIAN_LOW(n)", n=(2, 6, 10)),
        _band("Bollinger band", "BB_UPPER(n, width)", "BB_LOWER(n, width)", n=(20, 30, 3), width=(1, 0.5, 4)),
        _band("Keltner channel", "KC_UPPER(n, width)", "KC_LOWER(n, width)", n=(10, 20, 3), width=(0.5, 0.5, 4)),
        Idea("Volatility", ("ATR(n) > k * ATR(50)", "k * ATR(n) < ATR(50)"), {"n": (1, 4, 3), "k": (1.1, 0.2, 3)}),
        Idea("Trend strength", ("ADX(n) > level", "ADX(n) < level"), {"n": (7, 7, 2), "level": (15, 5, 4)}),
        _versus("Fast average", "close", "EMA(n)", n=(3, 4, 14)),
        _versus("Slow average", "close", "SMA(n)", n=(60, 20, 10)),
        _versus("Two averages", "EMA(fast)", "EMA(slow)", fast=(2, 3, 5), slow=(16, 12, 8)),
        _versus("Momentum", "MOM(n)", "0", n=(1, 3, 16)),
        _versus("MACD", "MACD_HIST(fast, slow, 9)", "0", fast=(4, 4, 3), slow=(16, 10, 3)),
        _versus("Supertrend", "SUPERTREND_DIR(factor, n)", "0", factor=(1, 1, 4), n=(7, 7, 2)),
        _versus("Parabolic SAR", "close", "SAR(step, step, 0.2)", step=(0.01, 0.01, 6)),
        _versus("Direction", "DI_PLUS(n)", "DI_MINUS(n)", n=(4, 5, 6)),
        Idea("Regime", ("regime == BULL", "regime == BEAR"), {}, state=True),
    ]
    if longer := next((name for name in ("1d", "1w", "1M") if Timeframe.parse(name) > bars.timeframe), None):
        found.append(_versus("Longer trend", "close", f'HTF("{longer}", SMA(n))', n=(1, 3, 7)))
    if np.any(bars.open[1:] != bars.close[:-1]):
        found.append(_level("Gap", "(open - close[1]) / ATR(n)", 0, (14, 1, 1), (0.1, 0.2, 5)))
    if np.ptp(bars.volume) > 0:
        ranges: dict[str, Range] = {"n": (5, 15, 3), "k": (1.2, 0.4, 4)}
        found += [
            Idea("Unusual volume", ("volume > k * SMA(volume, n)", "k * volume < SMA(volume, n)"), ranges),
            _level("Money flow", "MFI(n)", 50, (5, 9, 3), (15, 10, 3)),
            _versus("On-balance volume", "OBV", "SMA(OBV, n)", n=(5, 10, 6)),
        ]
        found += [_versus("VWAP", "close", "VWAP")] * bars.timeframe.intraday
    return found + _clock_ideas(bars)


def _clock_ideas(bars: Bars) -> list[Idea]:
    found = []
    readings = {
        "dayofweek": day_of_week(bars.clock),
        "hour": bars.clock % DAY // 3600,
        "minute": bars.clock % 3600 // 60,
    }
    for name, values in readings.items():
        seen = np.unique(values)
        if len(seen) > 1:
            step = int(np.gcd.reduce(np.diff(seen)))
            span = (int(seen[0]), step, int(np.ptp(seen)) // step + 1)
            found.append(Idea(f"Clock: {name}", (f"{name} == at",), {"at": span}))
    return found
