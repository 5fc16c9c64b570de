"""What may flatter a backtest is found by line, and only in code that reaches an order."""

import pytest

from arenalab.languages.pine import Concern, read_pine
from tests.support.pine_values import replay, script

ON = "lookahead = barmerge.lookahead_on"
DAILY = 'request.security(syminfo.tickerid, "D"'
TRAIL = 'x = true\nstrategy.exit("X", trail_points = 50, trail_offset ='
FOUND = {  # the body, whose last line raises the concern
    "lookahead": (f"x = close > {DAILY}, high, {ON})", Concern.LOOKAHEAD),
    "an offset outside": (f"x = close > {DAILY}, high, {ON})[1]", Concern.LOOKAHEAD),
    "an offset on one part": (f"x = close > {DAILY}, high[1] + low, {ON})", Concern.LOOKAHEAD),
    "an offset of 0": (f"x = close > {DAILY}, high[input.int(0)], {ON})", Concern.LOOKAHEAD),
    "an offset only when live": (f"x = {DAILY}, high[barstate.isrealtime ? 1 : 0], {ON}) > 0", Concern.LOOKAHEAD),
    "an offset that varies": (f"x = close > {DAILY}, high[bar_index - bar_index], {ON})", Concern.LOOKAHEAD),
    "a range that hides the high": (f"x = {DAILY}, ta.atr(3), {ON}) > 1", Concern.LOOKAHEAD),
    "a choice by the close": (f"x = {DAILY}, close > open ? open : open[1], {ON}) > 1", Concern.LOOKAHEAD),
    "one of a tuple": (f"[a, x] = {DAILY}, [high[1], close > open], {ON})", Concern.LOOKAHEAD),
    "lookahead by place": (f"x = {DAILY}, high, barmerge.gaps_off, barmerge.lookahead_on) > 1", Concern.LOOKAHEAD),
    "an open longer bar": (f"x = close > {DAILY}, high)", Concern.REPAINTING),
    "Heikin Ashi": ('x = request.security(ticker.heikinashi(syminfo.tickerid), "", close) > 1', Concern.HEIKIN_ASHI),
    "a trail of few ticks": (f"{TRAIL} 2)", Concern.TIGHT_TRAIL),
    "a trail given a price": (f"{TRAIL} close * 0.01)", Concern.TIGHT_TRAIL),
    "a trail given a range": (f"{TRAIL} ta.atr(14))", Concern.TIGHT_TRAIL),
    "timenow": ("x = timenow - time < 86400000", Concern.PRESENT_TIME),
    "the last bar": ("x = not barstate.islast", Concern.LAST_BAR),
    "bars left": ("x = last_bar_index - bar_index < 50", Concern.LAST_BAR),
    "one date": ("x = time == timestamp(2024, 3, 5)", Concern.ABSOLUTE_TIME),
    "one year": ("x = year != 2022", Concern.ABSOLUTE_TIME),
    "a date in a variable": ("var t = 0\nt := time / 1000\nx = t == 1700000000", Concern.ABSOLUTE_TIME),
    "one bar": ("x = bar_index == 77", Concern.BAR_INDEX),
    "every seventh bar": ("x = bar_index % 7 == 0", Concern.BAR_INDEX),
    "a start date": ('x = time >= input.time(timestamp("1 Jan 2020"))', Concern.DATE_RANGE),
    "an end date": ("x = time < timestamp(input.int(2030), 1, 1)", Concern.DATE_RANGE),
    "a setting that nothing reads": ("x = true\npyramiding = 3", Concern.IGNORED_SETTING),
    "a close of no entry": ('x = true\nstrategy.close("Buy")', Concern.UNKNOWN_ENTRY),
    "an exit of no entry": ('x = true\nstrategy.exit("X", from_entry = "l", loss = 50)', Concern.UNKNOWN_ENTRY),
}
HARMLESS = {
    "a closed bar": f"x = close > {DAILY}, high[1], {ON})",
    "an average of closed bars": f"x = close > {DAILY}, ta.ema(close[1], 5), {ON})",
    "the open": f"x = close > {DAILY}, open, {ON})",
    "the chart's own timeframe": f"x = close > request.security(syminfo.tickerid, timeframe.period, high, {ON})",
    "a plot": f"x = true\nplot({DAILY}, high, {ON}) + timenow + last_bar_index)",
    "a count of bars": "var at = 0\nif close > open\n    at := bar_index\nx = bar_index - at > 5",
    "the hour and the weekday": "x = hour > 9 and dayofweek != dayofweek.friday",
    "a trail in ticks": f"{TRAIL} ta.atr(14) / syminfo.mintick)",
    "a variable with a setting's name": "slippage = 2\nx = close > open + slippage",
    "a close of an entry that is off": (
        'x = true\nif input.bool(false)\n    strategy.entry("S", strategy.short)\nstrategy.close("S")'
    ),
    "a close of a computed id": 'x = true\nstrategy.entry("S" + "1", strategy.short)\nstrategy.close("S1")',
}


def gated(body, version=6, header=""):
    return script(f'{body}\nif x\n    strategy.entry("L", strategy.long)', version, header)


def found(text, **choices):
    return [(each.line, each.concern) for each in read_pine(text, **choices).findings]


@pytest.mark.parametrize("what", FOUND)
def test_a_concern_is_found_on_its_line(what):
    body, concern = FOUND[what]
    assert found(gated(body)) == [(3 + body.count("\n"), concern)]


@pytest.mark.parametrize("what", HARMLESS)
def test_honest_code_raises_none(what):
    assert found(gated(HARMLESS[what])) == []


def test_version_2_looks_ahead_unless_it_says_otherwise():
    assert found(gated('x = close > security(tickerid, "D", high)', 2)) == [(3, Concern.LOOKAHEAD)]


@pytest.mark.parametrize("version", [2, 4, 5])
def test_a_setting_that_is_written_as_a_variable_is_found(version):
    text = gated("strategy.initial_capital = 50000\nx = true", version)
    assert found(text) == [(3, Concern.IGNORED_SETTING)]
    assert read_pine(text).properties["initial_capital"].span is None


def test_every_tick_is_found_in_the_header():
    assert found(gated("x = true", header="calc_on_every_tick = true")) == [(2, Concern.EVERY_TICK)]


def test_a_sweep_cannot_turn_an_offset_into_lookahead():
    text = gated(f"back = input.int(1)\nx = close > {DAILY}, high[back], {ON})")
    assert (found(text), read_pine(text).parameters) == ([], ())
    assert found(text, inputs={"back": 0}) == [(4, Concern.LOOKAHEAD)]


def test_opening_a_date_range_gives_the_script_without_it():
    rest = "x = close > open{}\nif close < open{}\n    strategy.close_all()"
    ranged = "inside = time >= timestamp(1990, 1, 1) and time <= timestamp(1991, 1, 1)\n"
    text = gated(ranged + rest.format(" and inside", " or not inside"))
    assert replay(text).trades() == []
    assert replay(text, open_dates=True).trades() == replay(gated(rest.format("", ""))).trades() != []
