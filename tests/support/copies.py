"""Seeded pairs of series: copies of one market in disguise, and different markets that look alike.

`python -m tests.support.copies 20` counts the twins that are missed, and the false ones, on 20 seeds of each kind.
"""

import sys
from dataclasses import replace

import numpy as np

from arenalab.core.bars import Bars
from arenalab.core.times import DAY, WEEK, Timeframe, day_of_week, wall_clock
from arenalab.data.comovement import Closes
from arenalab.data.twins import twin_lag

START = 946_857_600  # Monday 3 January 2000
SIZES = {"1d": (3000, 0.012), "1h": (12_000, 0.002), "15m": (20_000, 0.001)}


def returns(rng, count):
    """Fat-tailed, with a volatility that changes slowly and is the same in every market."""
    return rng.standard_t(5, count) * 0.77 * np.exp(0.4 * np.sin(np.arange(count) / 200))


def from_returns(moves, timeframe="1d"):
    """Bars with these log returns. Daily ones skip weekends."""
    length, steps = Timeframe.parse(timeframe), np.arange(len(moves))
    time = START + length.seconds * (steps + steps // 5 * 2 if timeframe == "1d" else steps)
    close = 100 * np.exp(np.cumsum(moves))
    opens = np.append(100, close[:-1])
    return Bars(time, opens, np.maximum(opens, close), np.minimum(opens, close), close, np.ones(len(time)), length)


def walk(rng, timeframe="1d"):
    count, size = SIZES[timeframe]
    return from_returns(size * returns(rng, count), timeframe)


def times(bars, factor):
    return replace(bars, **{name: getattr(bars, name) * factor for name in ("open", "high", "low", "close")})


def noisy(rng, bars):
    return times(bars, 1 + rng.normal(0, 0.002, len(bars)))


def retimed(bars, time):
    return replace(bars, time=time).take(np.unique(time, return_index=True)[1])


def in_new_york(bars):
    return retimed(bars, 2 * bars.time - wall_clock(bars.time, "America/New_York"))


def days_later(rng, bars):
    return retimed(bars, bars.time + DAY * int(rng.choice([-1, 1]) * rng.integers(7, 9000)))


def years_later(rng, bars):
    months = bars.time.astype("datetime64[s]").astype("datetime64[M]")
    moved = months + 12 * int(rng.choice([-1, 1]) * rng.integers(1, 25))
    return retimed(bars, bars.time + (moved.astype("datetime64[s]") - months.astype("datetime64[s]")).astype(np.int64))


def closing(bars, opens, timeframe):
    """The last bar of each longer bar, under the time at which that one opens."""
    last = np.flatnonzero(np.diff(opens, append=opens[-1] + 1))
    return replace(bars.take(last), time=opens[last], timeframe=Timeframe.parse(timeframe))


def weekly(bars):
    return closing(bars, (bars.time - START) // WEEK * WEEK + START, "1w")


def monthly(bars):
    months = bars.time.astype("datetime64[s]").astype("datetime64[M]")
    return closing(bars, months.astype("datetime64[s]").astype(np.int64), "1M")


def daily(bars):
    return closing(bars, bars.time // DAY * DAY, "1d")


def thinned(rng, bars):
    return bars.take(np.flatnonzero(rng.random(len(bars)) > 0.1))


def weekdays(bars):
    return bars.take(np.flatnonzero((day_of_week(bars.time) % 7) > 1))


COPIES = {
    "New York time": ("1h", lambda rng, bars: in_new_york(bars)),
    "New York time, weekdays, noise": ("1h", lambda rng, bars: noisy(rng, in_new_york(weekdays(bars)))),
    "New York time, years later, noise": ("15m", lambda rng, bars: noisy(rng, years_later(rng, in_new_york(bars)))),
    "daily noise": ("1d", noisy),
    "hourly noise": ("1h", noisy),
    "15-minute noise": ("15m", noisy),
    "days later": ("1d", days_later),
    "years later": ("1d", years_later),
    "on every day of the week": ("1d", lambda rng, bars: retimed(bars, START + DAY * np.arange(len(bars)))),
    "rows dropped, days later, noise": ("1d", lambda rng, bars: noisy(rng, days_later(rng, thinned(rng, bars)))),
    "weekly, days later": ("1d", lambda rng, bars: days_later(rng, weekly(bars))),
    "weekly, years later, noise": ("1d", lambda rng, bars: noisy(rng, years_later(rng, weekly(bars)))),
    "monthly, years later": ("1d", lambda rng, bars: years_later(rng, monthly(bars))),
    "daily from hourly, days later, noise": ("1h", lambda rng, bars: noisy(rng, days_later(rng, daily(bars)))),
    "a split, noise": ("1h", lambda rng, bars: noisy(rng, times(bars, np.where(np.arange(len(bars)) < 4000, 4, 1)))),
}


def correlated(rng, timeframe, correlation):
    count, size = SIZES[timeframe]
    one, other = returns(rng, count), returns(rng, count)
    mixed = correlation * one + (1 - correlation**2) ** 0.5 * other
    return from_returns(size * one, timeframe), from_returns(size * mixed, timeframe)


def with_a_shared_fault(rng, lasting, count=3000):
    at, bar = rng.integers(1, count * 2 // 3), np.arange(count)
    factor = np.where(bar >= at if lasting else bar == at, 0.01, 1)
    return [times(walk(rng).take(slice(count)), factor) for _ in range(2)]


OTHERS = {
    "unrelated": lambda rng: correlated(rng, "1d", 0),
    "unrelated, hourly and weekly": lambda rng: (walk(rng, "1h"), weekly(walk(rng))),
    "one bar at a hundredth": lambda rng: with_a_shared_fault(rng, False),
    "one bar at a hundredth, of 30": lambda rng: with_a_shared_fault(rng, False, 30),
    "a change of unit on one day": lambda rng: with_a_shared_fault(rng, True),
    "correlated at 0.93": lambda rng: correlated(rng, "1d", 0.93),
    "correlated at 0.93, hourly": lambda rng: correlated(rng, "1h", 0.93),
    "correlated at 0.95": lambda rng: correlated(rng, "1d", 0.95),
}


def lag_of(stored, arrived):
    return twin_lag(Closes.of(stored), int(stored.time[len(stored) * 7 // 10]), Closes.of(arrived))


def missed(kind, seed):
    """Whether a copy passes for another market, when it arrives after the original or before it."""
    rng, (timeframe, disguise) = np.random.default_rng(seed), COPIES[kind]
    bars = walk(rng, timeframe)
    copy = disguise(rng, bars)
    return lag_of(bars, copy) is None or lag_of(copy, bars) is None


def false_twin(kind, seed):
    return lag_of(*OTHERS[kind](np.random.default_rng(seed))) is not None


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]))
    for kinds, fault in ((COPIES, missed), (OTHERS, false_twin)):
        for kind in kinds:
            sys.stdout.write(f"{fault.__name__}: {sum(fault(kind, seed) for seed in seeds)} of {len(seeds)}: {kind}\n")
