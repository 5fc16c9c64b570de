"""Small Pine strategies, as a user would bring them to the tools."""

ALL_IN = "initial_capital=100000, default_qty_type=strategy.percent_of_equity, default_qty_value=95"


def pine(body, settings=ALL_IN, version=5):
    """The body begins on line 3."""
    return f'//@version={version}\nstrategy("Test"{", " * bool(settings)}{settings})\n{body.strip()}\n'


def either_way(condition, before=""):
    """Long while the condition holds, and else short."""
    return f'{before}\nstrategy.entry("E", ({condition}) ? strategy.long : strategy.short)'


TREND_BODY = """
length = input.int(12, "EMA length", minval=2, maxval=200)
shorts = input.bool(true, "Trade shorts")
kind = input.string("EMA", "Average", options=["EMA", "SMA"])
average = kind == "EMA" ? ta.ema(close, length) : ta.sma(close, length)
if close > average
    strategy.entry("Long", strategy.long)
if close < average
    if shorts
        strategy.entry("Short", strategy.short)
    else
        strategy.close("Long")
"""
TREND = pine(TREND_BODY)
RANGES = {"length": {"min": 10, "max": 25, "step": 5}}
WEEK = 'request.security(syminfo.tickerid, "W", {}, lookahead=barmerge.lookahead_on)'
PEEKING = pine(either_way("week > close", f"week = {WEEK.format('close')}"))
DATED = pine(
    """
since = input.time(timestamp("1 Jan 1990 00:00 +0000"), "From")
until = input.time(timestamp("1 Jan 1992 00:00 +0000"), "To")
if time >= since and time <= until
    strategy.entry("E", close > ta.ema(close, 12) ? strategy.long : strategy.short)
""".replace("close > ta.ema(close, 12)", "rising").replace("if time", "rising = close > ta.ema(close, 12)\nif time")
)
