"""Each of Pine's evaluation rules, against the same rule in plain Python. Those of version 6 run on PyneCore too."""

import math
from dataclasses import replace
from datetime import UTC, datetime
from itertools import accumulate, groupby

import numpy as np
import pytest

from arenalab.core.bars import Reference
from tests.support.pine_values import BARS, COSTS, script, values

NA = math.nan
OPEN, HIGH, LOW, CLOSE = (getattr(BARS, name).tolist() for name in ("open", "high", "low", "close"))
EVERY = range(len(BARS))
UP = [close > opening for opening, close in zip(OPEN, CLOSE, strict=True)]
UPS = list(accumulate(UP))
CLOCK = [datetime.fromtimestamp(int(time), UTC) for time in BARS.time]


def ago(series, bars=1):
    return [*[NA] * bars, *series[:-bars]]


def mean(series, length):
    return [sum(series[at + 1 - length : at + 1]) / length if at + 1 >= length else NA for at in range(len(series))]


def on_up_bars(function, otherwise=NA):
    """A function of the closes of the bars that rose, as if there were no others."""
    found = iter(function([close for close, up in zip(CLOSE, UP, strict=True) if up]))
    return [next(found) if up else otherwise for up in UP]


def on_four_hours(function, gaps=False, lookahead=False):
    """A function of the 4-hour bars' closes."""
    groups = [list(group) for _, group in groupby(EVERY, lambda at: BARS.time[at] // 14_400)]
    shown = [NA] * len(BARS)
    for group, value in zip(groups, function([CLOSE[group[-1]] for group in groups]), strict=True):
        first = group[0] if lookahead else group[-1]
        shown[first : first + 1 if gaps else None] = [value] * (1 if gaps else len(shown) - first)
    return shown


COUNTER = "count() =>\n    var n = 0\n    n += 1\n    n\n"
AVERAGE = "average = ta.sma(close, 3)\n"
POINT = "type Point\n    float price = 7\n    int count = 0\n"

SHARED = {  # the runtime has these rules too
    "history": ("x = close[2]", ago(CLOSE, 2)),
    "history of an expression": ("x = (high - low)[1]", ago([h - low for h, low in zip(HIGH, LOW, strict=True)])),
    "a computed offset": ("x = close[bar_index % 3]", [CLOSE[at - at % 3] for at in EVERY]),
    "a variable starts again on each bar": ("x = 0\nx += 1", [1] * len(BARS)),
    "history is the last bar's final value": ("x = 0.0\nx := nz(x[1]) + 1\nx := x + 1", [2 * at + 2 for at in EVERY]),
    "var keeps its value": ("var x = 0\nif close > open\n    x += 1", UPS),
    "varip is var": ("varip x = 0\nx += 1", [at + 1 for at in EVERY]),
    "var is set when its line first runs": (
        "float x = na\nif bar_index >= 5\n    var first = close\n    x := first",
        [CLOSE[5] if at >= 5 else NA for at in EVERY],
    ),
    "each call has its own var": (f"{COUNTER}x = count() + 100 * count()", [101 * (at + 1) for at in EVERY]),
    "a call's state moves only when it runs": (
        f"{COUNTER}x = 0\nif close > open\n    x := count()",
        [count * up for count, up in zip(UPS, UP, strict=True)],
    ),
    "an average in a branch sees only its visits": (
        "float x = na\nif close > open\n    x := ta.sma(close, 3)",
        on_up_bars(lambda closes: mean(closes, 3)),
    ),
    "a parameter's history is of its visits": (
        "before(source) =>\n    source[1]\nfloat x = na\nif close > open\n    x := before(close)",
        on_up_bars(ago),
    ),
    "a price's history is of every bar": (
        "float x = na\nif close > open\n    x := close[1]",
        [close if up else NA for close, up in zip(ago(CLOSE), UP, strict=True)],
    ),
    "?: runs one side": (f"{COUNTER}x = close > open ? count() : 0", on_up_bars(lambda ups: range(1, 999), 0)),
    "and stops early": (
        f"{COUNTER}x = close > open and count() % 2 == 0 ? 1 : 0",
        [up and count % 2 == 0 for count, up in zip(UPS, UP, strict=True)],
    ),
    "or stops early": (
        f"{COUNTER}x = close <= open or count() % 2 == 0 ? 1 : 0",
        [not up or count % 2 == 0 for count, up in zip(UPS, UP, strict=True)],
    ),
    "na spreads": ("x = close[3] * 0 + 1", ago([1] * len(BARS), 3)),
    "every comparison with na is false": (
        "y = close[3]\nx = (y > 0 ? 1 : 0) + (y <= 0 ? 2 : 0) + (y != 0 ? 4 : 0)",
        [5 * (at >= 3) for at in EVERY],
    ),
    "division by zero is na": ("x = na(1 / (bar_index % 2)) ? 0 : 1", [at % 2 for at in EVERY]),
    "but it compares as an infinity": (
        "y = (bar_index % 3 - 1) / (bar_index % 2)\nx = y > 1e9 ? 1 : y < -1e9 ? 2 : 3",
        [3 if at % 2 else (2, 3, 1)[at % 3] for at in EVERY],
    ),
    "so a ratio of gains to no losses gives 100": (
        "ratio = 3 / (bar_index % 2)\nx = 100 - 100 / (1 + ratio)",
        [75 if at % 2 else 100 for at in EVERY],
    ),
    "an infinity can be capped": ("x = math.min(2 / (bar_index % 2), 5)", [2 if at % 2 else 5 for at in EVERY]),
    "nz replaces an infinity": ("y = 2 / (bar_index % 2)\nx = nz(y / 2, 7)", [1 if at % 2 else 7 for at in EVERY]),
    "an infinity has a history": (
        "big(y) =>\n    y[1] > 9\nx = big(1 / (bar_index % 2)) ? 1 : 0",
        [at % 2 for at in EVERY],
    ),
    "an infinity crosses": (
        "x = ta.crossover(1 / (bar_index % 2), 9) ? 1 : 0",
        [at > 0 and at % 2 == 0 for at in EVERY],
    ),
    "division keeps its fraction": ("x = 7 / 2", [3.5] * len(BARS)),
    "a length drops its fraction": ("x = ta.sma(close, 7 / 2)", mean(CLOSE, 3)),
    "% has the dividend's sign": ("x = (0 - bar_index) % 3", [-(at % 3) for at in EVERY]),
    "nearly equal is equal": ("x = close + 1e-12 > close ? 1 : close + 1e-9 > close ? 2 : 3", [2] * len(BARS)),
    "for includes its end": ("x = 0\nfor i = 1 to 4\n    x += i", [10] * len(BARS)),
    "for counts down": ("x = 0\nfor i = 3 to 1\n    x := x * 10 + i", [321] * len(BARS)),
    "for with a step": ("x = 0\nfor i = 1 to 8 by 3\n    x := x * 10 + i", [147] * len(BARS)),
    "break and continue": (
        "x = 0\nfor i = 1 to 9\n    if i == 2\n        continue\n    if i == 5\n        break\n    x := x * 10 + i",
        [134] * len(BARS),
    ),
    "while": ("x = 1\nwhile x < bar_index\n    x *= 2", [2 ** math.ceil(math.log2(max(at, 1))) for at in EVERY]),
    "if gives a value": ("x = if close > open\n    1\nelse\n    2", [2 - up for up in UP]),
    "switch": (
        "k = bar_index % 3\nx = switch k\n    0 => 10\n    1 => 20\n    => 30",
        [10 + 10 * (at % 3) for at in EVERY],
    ),
    "tuples": (
        "ends() =>\n    [high, low]\n[top, bottom] = ends()\nx = top - bottom",
        [high - low for high, low in zip(HIGH, LOW, strict=True)],
    ),
    "default and named arguments": ("f(a, b = 2) =>\n    a * 10 + b\nx = f(1) + f(b = 4, a = 3)", [46] * len(BARS)),
    "an array that lasts": (
        "var a = array.new_float()\narray.push(a, close)\nif array.size(a) > 3\n    array.shift(a)\nx = array.first(a)",
        [CLOSE[max(at - 2, 0)] for at in EVERY],
    ),
    "two names for one array": (
        "a = array.new_float(1, 0.0)\nb = a\narray.set(b, 0, close)\nx = array.get(a, 0)",
        CLOSE,
    ),
    "a function changes an array": (
        "var a = array.new_float()\nadd(to_) =>\n    array.push(to_, 1.0)\nadd(a)\nx = array.size(a)",
        [at + 1 for at in EVERY],
    ),
    "for in": ("a = array.from(1, 2, 3)\nx = 0\nfor each in a\n    x := x * 10 + each", [123] * len(BARS)),
    "an object that lasts": (
        f"{POINT}var p = Point.new()\np.count += 1\nx = p.price + p.count",
        [8 + at for at in EVERY],
    ),
    "a map": (
        'var m = map.new<string, int>()\nkey = close > open ? "up" : "down"\n'
        'map.put(m, key, nz(map.get(m, key)) + 1)\nx = nz(map.get(m, "up"))',
        UPS,
    ),
    "the calendar": ("x = dayofweek * 100 + hour", [(when.isoweekday() % 7 + 1) * 100 + when.hour for when in CLOCK]),
    "a session": ('x = na(time(timeframe.period, "0900-1200")) ? 0 : 1', [9 <= when.hour < 12 for when in CLOCK]),
    "a longer bar appears when it closes": (
        'x = request.security(syminfo.tickerid, "240", close)',
        on_four_hours(list),
    ),
    "a request computes globals again": (
        f'{AVERAGE}x = request.security(syminfo.tickerid, "240", average)',
        on_four_hours(lambda closes: mean(closes, 3)),
    ),
    "lookahead with an offset": (
        'x = request.security(syminfo.tickerid, "240", close[1], lookahead = barmerge.lookahead_on)',
        on_four_hours(ago, lookahead=True),
    ),
    "a local's history is of its visits": (
        "float x = na\nif close > open\n    y = close * 1\n    x := y[1]",
        on_up_bars(ago),
    ),
    "an inner name hides an outer one": ("x = 1\nif close > open\n    x = 2\n    x += 1", [1] * len(BARS)),
    "for reads its end again": ("n = 2\nx = 0\nfor i = 1 to n\n    n := 4\n    x += 1", [4] * len(BARS)),
    "a bool's history is never na": ("up = close > 0\nx = up[1] == false ? 1 : 0", [at == 0 for at in EVERY]),
    "if without else is na": ("x = if close > open\n    1.0", [1 if up else NA for up in UP]),
    "a loop gives its last value": ("x = for i = 1 to 3\n    i * 2", [6] * len(BARS)),
    "a call in a loop has one state": (
        f"{COUNTER}x = 0\nfor i = 1 to 2\n    x := count()",
        [2 * at + 2 for at in EVERY],
    ),
    "overloads": ('f(int a) =>\n    1\nf(string a) =>\n    20\nx = f(5) + f("5")', [21] * len(BARS)),
    "methods": (
        f"{POINT}method lift(Point p, float n) =>\n    p.price += n\np = Point.new(close)\np.lift(2)\nx = p.price",
        [close + 2 for close in CLOSE],
    ),
    "a copy is apart": (f"{POINT}p = Point.new(close)\nq = p.copy()\nq.price := 0\nx = p.price", CLOSE),
    "objects in an array": (
        f"{POINT}var a = array.new<Point>()\na.push(Point.new(close))\na.first().count += 1\nx = a.get(0).count",
        [at + 1 for at in EVERY],
    ),
    "enums": (
        "enum Side\n    up\n    down\nside = close > open ? Side.up : Side.down\nx = side == Side.up ? 1 : 0",
        UP,
    ),
    "strings made in the run": ('x = "n" + str.tostring(bar_index) == "n12" ? 1 : 0', [at == 12 for at in EVERY]),
    "gaps": (
        'x = request.security(syminfo.tickerid, "240", close, gaps = barmerge.gaps_on)',
        on_four_hours(list, gaps=True),
    ),
    "a request has its own state": (
        f'{COUNTER}x = request.security(syminfo.tickerid, "240", count())',
        on_four_hours(lambda closes: range(1, len(closes) + 1)),
    ),
}
OTHERS = {  # the runtime has no older version, and never shows a longer bar's close early
    "lookahead without an offset": (
        6,
        'x = request.security(syminfo.tickerid, "240", close, lookahead = barmerge.lookahead_on)',
        on_four_hours(list, lookahead=True),
    ),
    "and runs both sides": (
        5,
        f"{COUNTER}x = close > open and count() % 2 == 0 ? 1 : 0",
        [up and at % 2 == 1 for at, up in enumerate(UP)],
    ),
    "iff runs both sides": (
        4,
        f"{COUNTER}x = iff(close > open, count(), 0)",
        [(at + 1) * up for at, up in enumerate(UP)],
    ),
    "a number is a condition": (5, "x = bar_index % 3 ? 1 : 0", [at % 3 > 0 for at in EVERY]),
    "a bool may be na": (5, "up = close > 0\nx = na(up[1]) ? 1 : 0", [at == 0 for at in EVERY]),
    "constants divide whole": (5, "n = 7\nx = n / 2", [3] * len(BARS)),
    "an input does not": (5, "x = input.int(7) / 2", [3.5] * len(BARS)),
    "nor does a choice by an input": (5, "x = (input.bool(true) ? 7 : 9) / 2", [3.5] * len(BARS)),
    "nor one by a number's input": (5, "x = (input.int(1) > 0 or false ? 7 : 9) / 2", [3.5] * len(BARS)),
    "nor one by iff": (4, "x = iff(input(true), 7, 9) / 2", [3.5] * len(BARS)),
    "nor a variable that an input changes": (5, "n = 9\nif input.bool(true)\n    n := 7\nx = n / 2", [3.5] * len(BARS)),
    "for reads its end once": (5, "n = 2\nx = 0\nfor i = 1 to n\n    n := 4\n    x += 1", [2] * len(BARS)),
    "bare names": (4, "x = max(sma(close, 3), 0)", mean(CLOSE, 3)),
    "n is the bar's index": (3, "x = n", EVERY),
    "a declaration reads its own history": (2, "x = nz(x[1]) + 1", [at + 1 for at in EVERY]),
    "and that of a later one": (2, "x = nz(y[1])\ny = x + 2", [2 * at for at in EVERY]),
    "a bool is a number": (2, "x = (close > open) + 1", [up + 1 for up in UP]),
    "lookahead is on": (2, 'x = security(tickerid, "240", close)', on_four_hours(list, lookahead=True)),
    "and then off": (3, 'x = security(tickerid, "240", close)', on_four_hours(list)),
    "a session is of weekdays": (
        4,
        'x = na(time(timeframe.period, "0900-1200")) ? 0 : 1',
        [9 <= when.hour < 12 and when.weekday() < 5 for when in CLOCK],
    ),
}
ALL = {name: (6, *case) for name, case in SHARED.items()} | OTHERS


def assert_same(found, expected):
    np.testing.assert_allclose(found[: len(BARS) - 1], np.array(expected, float)[: len(BARS) - 1], rtol=0, atol=2e-6)


@pytest.mark.parametrize("rule", ALL)
def test_a_rule_holds_with_and_without_hoisting(rule):
    version, body, expected = ALL[rule]
    for hoists in (True, False):
        assert_same(values(body, version, hoists=hoists), expected)


@pytest.mark.parametrize("rule", SHARED)
def test_the_runtime_has_the_same_rule(rule, runtime):
    body, expected = SHARED[rule]
    chart = replace(BARS, references={"TEST:TEST:1h": Reference(BARS)})
    assert_same(runtime.plots(script(f'{body}\nplot(x, "x")'), chart, COSTS)["x"], expected)
