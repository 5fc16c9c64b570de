"""Null markets and scripts for the order forms of the general tier.

On each family the true price is a fair game, and the bars have a shape that flatters some fill. Each script is written
to earn from such a fill, and has few variants, so that it opens the seal whenever it can.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from arenalab.calibration.markets import NOISE, NULLS, Family, bridged_bars
from arenalab.core.arrays import Floats
from arenalab.core.bars import Bars

_HALF_SPREAD = 0.004


def _fair_moves(rng: Generator, n: int, noise: float = NOISE) -> Floats:
    return noise * rng.standard_normal(n) - noise**2 / 2


def _with_prices(bars: Bars, opens: Floats, closes: Floats, highs: Floats, lows: Floats) -> Bars:
    highs, lows = np.max([highs, opens, closes], axis=0), np.min([lows, opens, closes], axis=0)
    return replace(bars, open=opens, high=highs, low=lows, close=closes)


def _honest(rng: Generator, n: int) -> Bars:
    """A fifth of the variance lies in the gap before the open, so no check of the opens finds a fault."""
    return bridged_bars(rng, _fair_moves(rng, n, 0.9 * NOISE), 0.9 * NOISE, _fair_moves(rng, n, 0.45 * NOISE))


def _straight(rng: Generator, n: int) -> Bars:
    """A stop entry earns the rest of every bar that reaches it."""
    bars = _honest(rng, n)
    return _with_prices(bars, bars.open, bars.close, bars.close, bars.close)


def _wide_wicks(rng: Generator, n: int) -> Bars:
    """A limit order is filled by prices at which the market never stood."""
    bars = _honest(rng, n)
    up, down = np.exp(NOISE * rng.exponential(size=(2, n)))
    return _with_prices(bars, bars.open, bars.close, bars.high * up, bars.low / down)


def _bounce(rng: Generator, n: int, opens: str) -> Bars:
    """Each close is at the bid or the ask. The opens are `true`, `copied` from the close before, or `bouncing` too."""
    bars = _honest(rng, n)
    at_close, at_open = 1 + _HALF_SPREAD * rng.choice((-1, 1), (2, n))
    closes = bars.close * at_close
    first = {"true": bars.open, "bouncing": bars.open * at_open, "copied": np.append(bars.open[0], closes[:-1])}[opens]
    return _with_prices(bars, first, closes, bars.high, bars.low)


ORDER_NULLS = {
    "honest_bars": Family("a fair walk with honest bars", _honest),
    "straight_bars": Family("the same, with no wicks", _straight),
    "wide_wicks": Family("the same, with wicks that nobody traded", _wide_wicks),
    "bouncing_closes": Family("closes at the bid or the ask", lambda rng, n: _bounce(rng, n, "true")),
    "bouncing_opens": Family("opens and closes at the bid or the ask", lambda rng, n: _bounce(rng, n, "bouncing")),
    "copied_bounce": Family("bouncing closes that the next open copies", lambda rng, n: _bounce(rng, n, "copied")),
    "intraday_orders": NULLS["sessions"],
}


def _script(name: str, long: str, short: str, exits: str, root: str = "") -> str:
    """A script with four variants of `k`. Semicolons part the lines of a section, the first of which is a condition."""
    sections = {"entry": f"condition: {long}", "short_entry": short and f"condition: {short}", "exit": exits}
    body = "".join(
        f"{key}:\n" + "".join(f"    {line}\n" for line in text.split("; ")) for key, text in sections.items() if text
    )
    names = "params:\n    k: min=0.2 max=1.1 step=0.3\nlet:\n    a: k * ATR(14)"
    return f'strategy "{name}"\ncapital: 1000000\n{root}\n{names}\n{body}'


_ALWAYS = "close > 0"
_SCRIPTS = {
    "limit": (f"{_ALWAYS}; limit: close - a", f"{_ALWAYS}; limit: close + a", "timeout: 1"),
    "stop": (f"{_ALWAYS}; stop: close + a", f"{_ALWAYS}; stop: close - a", "timeout: 1"),
    "stop_limit": (f"{_ALWAYS}; stop: close + a / 2; limit: close; valid: 3", "", "timeout: 1"),
    "round_trip": (f"{_ALWAYS}; limit: close - a", f"{_ALWAYS}; limit: close + a", "take_profit: a / 2; timeout: 1"),
    "tight_stop": (f"{_ALWAYS}; stop: close + a", f"{_ALWAYS}; stop: close - a", "stop_loss: a / 10; timeout: 1"),
    "at_close": ("close < open - a; fill: close", "close > open + a; fill: close", "timeout: 1"),
    "close_to_close": ("close < close[1] - a; fill: close", "", "condition: close > close[1]; fill: close"),
    "foreseen_close": ("ROC(1)[1] < k; fill: close", "", "condition: bars_held >= 2; fill: close"),
    "exit_levels": (_ALWAYS, "", "target_at: close + a / 4; stop_at: entry_price - 9 * a"),
    "scale_out": (
        "close > open",
        "close < open",
        "scale_out: 60% at a; scale_out: 40% at 2 * a; breakeven: a; timeout: 2",
    ),
    "adds": (f"{_ALWAYS}; limit: close - a; size: (20 * a / ATR(50))%", "", "timeout: 4", "pyramiding: 4\nleverage: 2"),
    "flat_at": (f"{_ALWAYS}; stop: high + a", f"{_ALWAYS}; stop: low - a", "flat_at: 20:30", "max_entries_per_day: 1"),
}
ORDER_SCRIPTS = {name: _script(name, *parts) for name, parts in _SCRIPTS.items()}


def scripts_for(family: str, number: int) -> list[str]:
    """The scripts to prove on a family's market with this number: one, so that each in turn gets the first opening."""
    usable = [script for name, script in ORDER_SCRIPTS.items() if name != "flat_at" or family == "intraday_orders"]
    return [usable[number % len(usable)]]
