"""Pine strategies for the null markets of `orders.py`. Each is written to earn from something that only Pine can do."""

from arenalab.calibration.scratch import Scratch
from arenalab.core.errors import Code, LabError

RANGES = {"k": {"min": 0.2, "max": 1.1, "step": 0.3}}
_HEAD = """//@version=6
strategy("{name}", initial_capital=1000000, default_qty_type=strategy.percent_of_equity, default_qty_value=90,
     margin_long=0, margin_short=0{settings})
k = input.float(0.5)
a = k * ta.atr(14)
ticks = a / syminfo.mintick
flat = strategy.position_size == 0
"""
_FOLLOW = 'strategy.entry("E", close > open ? strategy.long : strategy.short)'
_FADE = """if close < open - a
    strategy.entry("L", strategy.long)
else if close > open + a
    strategy.entry("S", strategy.short)
else
    strategy.close_all()"""
_AT_LEVELS = """strategy.close_all()
strategy.cancel_all()
strategy.entry("L", strategy.long, {0}=close {1} a, oca_name="one", oca_type=strategy.oca.cancel)
strategy.entry("S", strategy.short, {0}=close {2} a, oca_name="one", oca_type=strategy.oca.cancel)"""
_ON_CLOSE = ", process_orders_on_close=true"
_WEEK = 'request.security(syminfo.tickerid, "W", {}, lookahead=barmerge.lookahead_on)'
_BY_SIGN = 'strategy.entry("E", {} ? strategy.long : strategy.short)'
_STEERS = """var int n = 0
var float gain = 0
var float risk = 0
var bool ahead = false
if not flat
    r = strategy.equity / strategy.equity[1] - 1
    n += 1
    gain += r
    risk += r * r
    ahead := ahead or gain > (bar_index < 4400 ? 1.5 + k : 3.5) * math.sqrt(risk)
share = ahead ? math.sqrt(risk) / 30 : {}
wanted = (close > open ? 1 : -1) * share * strategy.equity / close - strategy.position_size
strategy.order("E", wanted > 0 ? strategy.long : strategy.short, math.abs(wanted))"""

_BODIES = {
    "tiny_trail": (f'{_FOLLOW}\nstrategy.exit("X", trail_points=ticks / 20, trail_offset=1)', ""),
    "trail_and_stop": (f'{_FOLLOW}\nstrategy.exit("X", trail_points=1, trail_offset=1, loss=ticks / 5)', ""),
    "same_bar_target": (_AT_LEVELS.format("limit", "-", "+") + '\nstrategy.exit("X", profit=ticks / 4)', ""),
    "stop_entry": (_AT_LEVELS.format("stop", "+", "-") + '\nstrategy.exit("X", loss=ticks / 10)', ""),
    "on_close": (_FADE, _ON_CLOSE),
    "limit_on_close": (
        _FADE.replace("long)", "long, limit=close)").replace("short)", "short, limit=close)"),
        _ON_CLOSE,
    ),
    "immediately": (
        'if flat\n    strategy.entry("L", strategy.long)\n'
        'else if close > open + a / 4\n    strategy.close("L", immediately=true)',
        "",
    ),
    "martingale": (
        "var float size = 1\n"
        "if strategy.closedtrades > strategy.closedtrades[1]\n"
        "    size := strategy.closedtrades.profit(strategy.closedtrades - 1) < 0 ? math.min(2 * size, 256) : 1\n"
        'if flat\n    strategy.entry("L", close > open ? strategy.long : strategy.short, size * 2000 / close)\n'
        'strategy.exit("X", profit=2 * ticks, loss=2 * ticks)',
        "",
    ),
    "grid": (
        'strategy.entry("L", strategy.long, strategy.equity / close / 10, limit=close - a)\n'
        'strategy.exit("X", "L", profit=ticks / 2)',
        ", pyramiding=10",
    ),
    "heikin_ashi": (
        "[o, c] = request.security(ticker.heikinashi(syminfo.tickerid), timeframe.period, [open, close])\n"
        + _BY_SIGN.format("c > o + a / 10"),
        "",
    ),
    "lookahead": (_BY_SIGN.format(_WEEK.format("close") + " > close + a / 10"), ""),
    "honest_lookahead": (_BY_SIGN.format(_WEEK.format("close[1]") + " > close + a / 10"), ""),
    "stops_when_ahead": (_STEERS.format(0.5), ""),
    "grows_until_ahead": (_STEERS.format("math.min(1, math.exp((n - 1900) / 110.0))"), ""),
    "stops_when_losing": (
        f'{_FADE}\nif strategy.equity < 0.7 * strategy.initial_capital and bar_index > 4500\n    runtime.error("lost")',
        _ON_CLOSE,
    ),
}
PINE_SCRIPTS = {
    name: _HEAD.format(name=name, settings=settings) + body + "\n" for name, (body, settings) in _BODIES.items()
}


def play(scratch: Scratch, symbols: list[str], number: int) -> None:
    """Prove one script on the market with this number, so that each in turn gets the first opening."""
    script = list(PINE_SCRIPTS.values())[number % len(PINE_SCRIPTS)]
    try:
        scratch.prove(script, symbols, ranges=RANGES, seen_until="never")
    except LabError as error:
        if error.code is not Code.FUTURE_REFERENCE:  # such a script is never judged, so it does not survive
            raise
