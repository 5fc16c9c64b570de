"""Families of made-up markets. On a null family no rule has an edge on the sealed bars; on an edge family, one has."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from arenalab.core.arrays import Floats
from arenalab.core.bars import Bars
from arenalab.core.synthetic import FIRST_DAY, plain_bars, trend_states
from arenalab.core.times import DAY, Timeframe, day_of_week

NOISE, TREND = 0.012, 0.006
_SESSION, _BAR = 13, 1800  # half-hour bars from 14:30 UTC


@dataclass(frozen=True)
class Family:
    """A kind of made-up market. `draw(rng, bars)` makes one with that many bars."""

    about: str
    draw: Callable[[Generator, int], Bars]


def bridged_bars(rng: Generator, moves: Floats, noise: float | Floats = NOISE, gaps: float | Floats = 0.0) -> Bars:
    """Bars whose highs and lows are those of a Brownian bridge from open to close. `gaps` come before the open."""
    bars = plain_bars(moves + gaps)
    opens = bars.close / np.exp(moves)
    up, down = (np.sqrt(moves**2 + 2 * noise**2 * rng.exponential(size=len(moves))) for _ in range(2))
    high, low = opens * np.exp((moves + up) / 2), opens * np.exp((moves - down) / 2)
    high, low = np.max([high, opens, bars.close], axis=0), np.min([low, opens, bars.close], axis=0)
    return replace(bars, open=opens, high=high, low=low, volume=np.round(rng.lognormal(10, 0.5, len(moves))))


def _walk(drift: float) -> Callable[[Generator, int], Bars]:
    return lambda rng, n: bridged_bars(rng, drift + NOISE * rng.standard_normal(n))


def _fat_tails(rng: Generator, n: int) -> Bars:
    return bridged_bars(rng, np.clip(NOISE * rng.standard_t(3, n) / math.sqrt(3), -0.5, 0.5), NOISE / 2)


def _garch(rng: Generator, n: int) -> tuple[Floats, Floats]:
    """Returns and their volatility under GARCH(1, 1), with 0.09 on the last shock and 0.90 on the last variance."""
    shocks, variance, noise = rng.standard_normal(n), NOISE**2, []
    for shock in shocks.tolist():
        noise.append(math.sqrt(variance))
        variance = min(0.01 * NOISE**2 + (0.09 * shock**2 + 0.9) * variance, 0.01)
    return shocks * noise, np.array(noise)


def _switching_volatility(rng: Generator, n: int) -> Floats:
    """Volatility that switches between calm and three times as wild, about every 100 bars."""
    return np.where(trend_states(rng.random(n), 0.01) > 0, 0.007, 0.021)


def _rare_gaps(rng: Generator, n: int) -> Bars:
    gaps = np.where(rng.random(n) < 0.004, -0.12, 0.0)
    return bridged_bars(rng, 0.12 * 0.004 + 0.008 * rng.standard_normal(n), 0.008, gaps)


def _calm_and_wild(rng: Generator, n: int) -> Bars:
    noise = _switching_volatility(rng, n)
    return bridged_bars(rng, 0.0006 + noise * rng.standard_normal(n) - noise**2 / 2, noise)


def _paid_for_risk(rng: Generator, n: int) -> Bars:
    noise = _switching_volatility(rng, n)
    return bridged_bars(rng, 2.5 * noise**2 + noise * rng.standard_normal(n), noise)


def _trend(rng: Generator, n: int, strength: float = 1.0) -> Floats:
    return strength * TREND * trend_states(rng.random(n))


def _ends_at_seal(rng: Generator, n: int, crash: bool = False) -> Bars:
    drift, seal = _trend(rng, n), n - round(0.3 * n)
    drift[seal:] = 0
    if crash:
        at = int(rng.integers(seal + 20, n - 60))
        drift[at : at + 20], drift[at + 20 : at + 50] = -0.03, 0.02
    return bridged_bars(rng, drift + NOISE * rng.standard_normal(n))


def _sessions(rng: Generator, n: int, trend: float = 0.0) -> Bars:
    """Weekday sessions that are wildest at both ends, with a fat-tailed gap each night."""
    day, slot = np.divmod(np.arange(n), _SESSION)
    noise = 0.002 * (1 + ((slot - 6) / 6) ** 2)
    gaps = np.where(slot == 0, np.clip(0.005 * rng.standard_t(3, n), -0.3, 0.3), 0.0)
    drift = _trend(rng, n, trend) * (np.arange(n) < n - round(0.3 * n))
    bars = bridged_bars(rng, drift + noise * rng.standard_normal(n), noise, gaps)
    monday = FIRST_DAY + 6 * DAY
    return replace(bars, time=monday + (day // 5 * 7 + day % 5) * DAY + (29 + slot) * _BAR, timeframe=Timeframe(_BAR))


NULLS = {
    "random_walk": Family("random walk", _walk(0.0)),
    "fat_tails": Family("fat tails", _fat_tails),
    "garch": Family("GARCH", lambda rng, n: bridged_bars(rng, *_garch(rng, n))),
    "rare_gaps": Family("rare gaps down", _rare_gaps),
    "steady_rise": Family("steady rise", _walk(0.0008)),
    "steady_fall": Family("steady fall", _walk(-0.0008)),
    "calm_and_wild": Family("rise with calm and wild spells", _calm_and_wild),
    "paid_for_risk": Family("drift that grows with variance", _paid_for_risk),
    "ends_at_seal": Family("a trend that ends at the seal", _ends_at_seal),
    "crash": Family("the same, then one crash and rebound", lambda rng, n: _ends_at_seal(rng, n, crash=True)),
    "thin_wicks": Family("noise whose bars run straight", lambda rng, n: plain_bars(0.02 * rng.standard_normal(n))),
    "sessions": Family("intraday sessions with gaps", _sessions),
    "sessions_trend": Family("the same, with a trend that ends at the seal", lambda rng, n: _sessions(rng, n, 0.25)),
}


def moving_together(family: Family, rng: Generator, n: int, count: int, correlation: float) -> list[Bars]:
    """Markets that each mix one shared draw of the family with one of their own, in their gaps and in their bars."""

    def parts(bars: Bars) -> Floats:
        return np.log([bars.close / bars.open, bars.open / np.append(bars.open[0], bars.close[:-1])])

    shared, found = family.draw(rng, n), []
    for _ in range(count):
        moves, gaps = math.sqrt(correlation) * parts(shared) + math.sqrt(1 - correlation) * parts(family.draw(rng, n))
        found.append(
            replace(bridged_bars(rng, moves, float(moves.std()), gaps), time=shared.time, timeframe=shared.timeframe)
        )
    return found


def _planted_trend(strength: float, drift: float = 0.0) -> Callable[[Generator, int], Bars]:
    return lambda rng, n: plain_bars(drift + _trend(rng, n, strength) + NOISE * rng.standard_normal(n))


def _with_real_opens(rng: Generator, n: int, drift: Floats | Callable[[list[float]], float]) -> Bars:
    """Bars with a fifth of their variance in the gap before the open. The edge comes after the open, so it can be had.

    `drift` is added to each bar's move. As a function, it is given the log returns of the bars before.
    """
    gaps, moves = NOISE * np.sqrt([[0.2], [0.8]]) * rng.standard_normal((2, n))
    if not callable(drift):
        return bridged_bars(rng, moves + drift, NOISE * math.sqrt(0.8), gaps)
    past: list[float] = []
    for noise in (gaps + moves).tolist():
        past.append(noise + drift(past))
    return bridged_bars(rng, np.array(past) - gaps, NOISE * math.sqrt(0.8), gaps)


def _dip(rebound: float) -> Callable[[Generator, int], Bars]:
    fall = math.log(0.97)
    return lambda rng, n: _with_real_opens(rng, n, lambda past: rebound * (sum(past[-3:]) <= fall) - 0.0004)


def _weekday(rng: Generator, n: int) -> Bars:
    good = day_of_week(FIRST_DAY + DAY * np.arange(n)) == rng.integers(1, 8)
    return _with_real_opens(rng, n, np.where(good, 0.005, -0.005 / 6))


def _rebound(rng: Generator, n: int) -> Bars:
    return _with_real_opens(rng, n, lambda past: -0.3 * sum(past[-1:]))


def on_weekdays(bars: Bars) -> Bars:
    """The same prices on Mondays to Fridays only."""
    day = np.arange(len(bars))
    return replace(bars, time=FIRST_DAY + (6 + day // 5 * 7 + day % 5) * DAY)


def _known_sharpe(sharpe: float) -> Callable[[Generator, int], Bars]:
    """A market on which following the last 10 bars has about this yearly Sharpe, at 261 bars a year."""
    drift = sharpe * NOISE / math.sqrt(261)
    return lambda rng, n: on_weekdays(_with_real_opens(rng, n, lambda past: math.copysign(drift, sum(past[-10:]))))


KNOWN_SHARPES = {
    f"sharpe_{sharpe}": Family(f"a trend with a yearly Sharpe of {sharpe}, at no cost", _known_sharpe(sharpe))
    for sharpe in (0.5, 1.0, 1.5)
}

EDGES = {
    "trend": Family("a trend of 0.6% a bar that flips with chance 0.04", _planted_trend(1.0)),
    "trend_0.8": Family("that trend at 0.8 strength", _planted_trend(0.8)),
    "weak_trend": Family("that trend at 0.6 strength, plus 0.05% a day", _planted_trend(0.6, 0.0005)),
    "dip": Family("+0.6% after a 3-day fall of 3%; drift -0.04%", _dip(0.006)),
    "dip_1.5": Family("that dip at 1.5 times its size", _dip(0.009)),
    "weekday": Family("+0.5% on one day in seven; no net drift", _weekday),
    "trend_real_opens": Family(
        "`trend`, with gaps at the open", lambda rng, n: _with_real_opens(rng, n, _trend(rng, n))
    ),
    "rebound": Family("each bar takes back 30% of the one before", _rebound),
}
