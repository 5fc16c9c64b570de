"""The series that choose, remember and read the calendar: their values, their text and their errors."""

import random
from dataclasses import replace

import numpy as np
import pytest

from arenalab.core.bars import Bars, Costs
from arenalab.core.errors import LabError
from arenalab.core.times import Timeframe, parse_time
from arenalab.engine.run import Engine, evaluate
from arenalab.ir.fingerprint import fingerprint
from arenalab.ir.rule import Measure
from arenalab.languages.arena.parser import parse
from arenalab.languages.arena.readback import read_back
from arenalab.languages.arena.writer import script_of
from arenalab.passes.lint import warnings
from arenalab.passes.scale import absolute_comparisons
from arenalab.passes.warmup import warmups
from tests.support.random_rules import random_bars

NAN = np.nan


def rule_of(condition, rest=""):
    return parse(f'strategy "x"\nentry:\n condition: {condition}\n{rest}')


def values(text, closes=(1, 3, 2, 5, 5, 4, 1), start="2024-02-26", step=86_400, **settings):
    close = np.array(closes, float)
    times = parse_time(start, "start") + step * np.arange(len(close))
    bars = Bars(times, close, close, close, close, close, Timeframe(step), **settings)
    return evaluate([rule_of("close > 0", f"let:\n v: {text}").lets["v"]], {}, bars)[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("IF(close > 2, close, -1)", [-1, 3, -1, 5, 5, 4, -1]),
        ("IF(close > 2, close > 4, close < 2)", [1, 0, 0, 1, 1, 0, 1]),
        ("SUM(IF(close > 2, close[3], 0), 1)", [0, 0, 0, 1, 3, 2, 0]),
        ("COUNT(close > 2, 3)", [NAN, NAN, 1, 2, 2, 3, 2]),
        ("BARSSINCE(close == 3)", [NAN, 0, 1, 2, 3, 4, 5]),
        ("VALUEWHEN(close < close[1], close[1])", [NAN, NAN, 3, 3, 3, 5, 4]),
        ("HIGHEST_SINCE(close < close[1], close)", [NAN, NAN, 2, 5, 5, 4, 1]),
        ("LOWEST_SINCE(close == 3, close)", [NAN, 3, 2, 2, 2, 2, 1]),
        ("PIVOT_HIGH(1, 1)", [NAN, NAN, 3, 3, 3, 5, 5]),
        ("PIVOT_LOW(1, 2)", [NAN, NAN, NAN, NAN, 2, 2, 2]),
        ("STOCH(-close, 3)", [NAN, NAN, 50, 0, 0, 100, 100]),
        ("CORREL(close, -2 * close, 2)", [NAN, -1, -1, -1, 0, -1, -1]),
        ("month", [2, 2, 2, 2, 3, 3, 3]),
        ("dayofmonth", [26, 27, 28, 29, 1, 2, 3]),
        ("weekdays_left", [3, 2, 1, 0, 20, 20, 20]),
        ("new_day", [0, 1, 1, 1, 1, 1, 1]),
        ("close + 2 * 3 ticks", [2.5, 4.5, 3.5, 6.5, 6.5, 5.5, 2.5]),
    ],
)
def test_values_worked_out_by_hand(text, expected):
    np.testing.assert_allclose(values(text, tick=0.25).astype(float), expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('SESSION("16:00-18:00")', [0, 1, 1, 0, 0, 0, 0]),
        ('SESSION("1900-1600")', [1, 0, 0, 0, 1, 1, 1]),
        ('SESSION("20:00-24:00")', [0, 0, 0, 0, 0, 1, 1]),
        ("new_day", [0, 0, 1, 0, 0, 0, 0]),
        ("dayofmonth", [3] * 7),
        ('HTF("1d", close)', [NAN, NAN, 3, 3, 3, 3, 3]),
        ('HTF("1w", high)', [NAN, NAN, 3, 3, 3, 3, 3]),
        ("VWAP", [1, 2.5, 2, 29 / 7, 54 / 12, 70 / 16, 71 / 17]),
    ],
)
def test_sunday_evening_in_new_york_begins_monday(text, expected):
    found = values(text, start="2024-03-03T20:00", step=3600, timezone="America/New_York", day_starts=17 * 3600)
    np.testing.assert_allclose(found.astype(float), expected)


def test_a_tick_is_that_of_the_runs_costs():
    bars, rule = random_bars(random.Random(1), 300), rule_of("close > high[1] + 5 ticks")
    for tick in (0.01, 0.05):
        costs, written = Costs(0, 0, tick, 0.001), rule_of(f"close > high[1] + {5 * tick}")
        ours, theirs = (next(Engine(each, replace(bars, tick=9), 0, costs).replay([{}])) for each in (rule, written))
        assert ours.trades() == theirs.trades() != []


def test_a_last_word_ticks_stays_the_unit_of_a_whole_distance():
    whole, part = (rule_of("close > open", f"exit:\n stop_loss: ATR(5) + {n}") for n in ("2 ticks", "(2 ticks)"))
    assert (whole.long.stop_loss.measure, part.long.stop_loss.measure) == (Measure.TICKS, Measure.PRICE)
    assert [[note.code for note in warnings(each)] for each in (whole, part)] == [["script.ticks"], []]
    assert parse(script_of(part)).long == part.long


@pytest.mark.parametrize(
    "condition",
    [
        'SESSION("9:30 - 16:00") and not new_day[1]',
        "STOCH(RSI(14), 14) > STOCH(close, 5) + STOCH(5)",
        "close > IF(month == 1, PIVOT_HIGH(3, 0), VALUEWHEN(new_day, open)) - (1 + 2) ticks",
        'HTF("1d", COUNT(close > open, 3)) > CORREL(close, volume, 9) + BARSSINCE(weekdays_left < 2)',
    ],
)
def test_a_rule_written_back_is_the_same_rule(condition):
    rule = rule_of(condition)
    assert fingerprint(parse(script_of(rule)), {}) == fingerprint(rule, {})


def test_the_read_back_says_the_clock_in_words():
    text = read_back(rule_of('SESSION("0930-1600") and new_day'))
    assert "the bar opens from 09:30 to before 16:00 and a trading day begins" in text


@pytest.mark.parametrize(
    "name", ["month", "new_day", "count", "IF", "session", "ticks", "on", "correl", "weekdays_left"]
)
def test_a_scripts_own_name_hides_a_new_word(name):
    assert rule_of(f"{name} > open", f"let:\n {name}: high[1]").long == rule_of("high[1] > open").long


def test_a_let_may_be_named_after_the_function_that_it_calls():
    lets = 'let:\n session: SESSION("01:00-02:00")\n count: COUNT(session, 2)\n ticks: 2 ticks + close'
    assert rule_of("count > 0 and ticks > open", lets).long


@pytest.mark.parametrize(
    ("condition", "said"),
    [
        ("IF(close, 1, 2) > 0", "takes a condition"),
        ("IF(close > open, 1) > 0", "IF(condition, a, b)"),
        ("IF(close > open, 1, new_day) > 0", "a number, not a condition"),
        ("COUNT(close, 3) > 0", "takes a condition"),
        ("VALUEWHEN(new_day) > 0", "VALUEWHEN(condition, source)"),
        ('SESSION("09:30-25:00")', "24-hour clock"),
        ('SESSION("09:30-09:30")', "different times"),
        ("SESSION(930)", "double quotes"),
        ("PIVOT_HIGH(2, -1) > 0", "right"),
        ("new_day ticks > 0", "a number, not a condition"),
    ],
)
def test_a_wrong_call_is_told_the_right_one(condition, said):
    with pytest.raises(LabError) as caught:
        rule_of(condition)
    assert said in caught.value.message


@pytest.mark.parametrize(
    "condition",
    [
        "close > 3000000 ticks",
        "close / (1 ticks) > 30000",
        "close - 3000000 ticks > 0",
        "close * 0.001 > SMA(3 ticks, 2)",
        "log(close + 1 ticks) > 10",
        "close > IF(new_day, 30000, close)",
        "IF(new_day, close, 0) > 30000",
        "close * IF(new_day, 1e-14, 1) > 0",
        "close > VALUEWHEN(new_day, 30000)",
        "HIGHEST_SINCE(new_day, close) > 30000",
        "PIVOT_LOW(2, 2) > 30000",
        "COUNT(close > 30000, 5) > 0",
        "CORREL(close / 1e6, close / 1e6, 9) > 0",
    ],
)
def test_no_new_form_hides_an_absolute_level(condition):
    assert absolute_comparisons(rule_of(condition), levels_only=True)


def test_relative_uses_are_not_absolute():
    rule = rule_of(
        "close > IF(new_day, open, VALUEWHEN(new_day, PIVOT_HIGH(2, 2))) and CORREL(close, OBV, 9) > 0.5"
        " and STOCH(OBV, 9) > 20 and SUM(IF(close > open, volume, 0), 5) > volume",
        " stop: high + 1 ticks",
    )
    assert absolute_comparisons(rule) == []
    near = rule_of("close > high[1] * 1.01 + 2 ticks")
    assert (len(absolute_comparisons(near)), warnings(near)) == (1, [])


@pytest.mark.parametrize(
    "form", ["COUNT({}, 1) > 0", "BARSSINCE({}) > 0", "IF({}, 1, 0) > 0", "VALUEWHEN({}, low) > 0"]
)
def test_no_new_form_hides_a_long_warm_up(form):
    assert warmups(rule_of(form.format("close[900] > 0")).expressions(), {}) == 900


def test_single_dates_get_a_warning():
    assert [note.code for note in warnings(rule_of("month == 3 and dayofmonth == 16 and dayofweek == 2"))] == [
        "script.names_dates"
    ]
    assert warnings(rule_of("month == 12 and dayofmonth > 20")) == []
