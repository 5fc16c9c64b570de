"""Pine's built-in functions: against TradingView's own values, against NumPy, and each form against the other."""

import csv
import json
import math
from dataclasses import replace

import numpy as np
import pytest

from arenalab.core.bars import Bars
from arenalab.core.errors import Code
from arenalab.core.times import Timeframe
from arenalab.engine.run import evaluate
from arenalab.ir.program import Do
from arenalab.ir.program_series import _series_of
from arenalab.languages.pine import Chart, build_program, read_pine
from tests.support.pine_values import BARS, refusal, script

NA = math.nan
PARTS = {"base": 0, "upper": 1, "lower": 2, "dip": 0, "dim": 1, "adx": 2, "macd": 0, "signal": 1, "hist": 2}
SUPERTREND = {"up": "<", "down": ">"}


def exact(body, bars=BARS, hoists=True):
    """`x` on every bar, to the last bit: the order that it sizes is turned into the program's output."""
    read = read_pine(script(f'{body}\nstrategy.order("x", true, qty = x)'))
    program = build_program(read, Chart(bars.timeframe), hoists=hoists)
    code = tuple((Do.OUTPUT, 0, program.orders[0].qty, 0) if each[0] is Do.ORDER else each for each in program.code)
    return evaluate([_series_of(replace(program, code=code))], {}, bars)[0]


def body_of(column):
    if column.startswith("ta.percentile"):  # these two titles are wrong: the values are the 20th percentile's
        column = f"{column.rpartition(',')[0]}, 20)"
    call, _, part = column.rpartition(").")
    if part in PARTS:
        return f"[x0, x1, x2] = {call})\nx = x{PARTS[part]}"
    if part in SUPERTREND:
        return f"[band, way] = {call})\nx = way {SUPERTREND[part]} 0 ? band : na"
    return f"x = {column}"


def test_the_indicators_give_tradingviews_values_in_both_forms(shared):
    checked, wrong = 0, []
    for path in sorted((shared / "tradingview" / "indicators").glob("*.csv")):
        names, *rows = csv.reader(path.read_text(encoding="utf-8").splitlines())
        table = dict(zip(names, np.array([[cell or NA for cell in row] for row in rows], float).T.copy(), strict=True))
        prices = (table[name] for name in ("open", "high", "low", "close", "Volume"))
        bars = Bars(table["time"].astype(np.int64), *prices, Timeframe(int(np.diff(table["time"]).min())))
        for name in (name for name in names if name.startswith("ta.")):
            found = exact(body_of(name), bars)
            np.testing.assert_array_equal(found, exact(body_of(name), bars, hoists=False), name)
            checked += 1
            if not np.allclose(found, table[name], 1e-9, 1e-9, equal_nan=True):
                wrong.append((name, np.flatnonzero(~np.isclose(found, table[name], 1e-9, 1e-9, equal_nan=True))[:5]))
    assert (checked, wrong) == (59, [])


STATEFUL = [
    *(f"ta.{name}(s, 7)" for name in ("sma", "ema", "rma", "wma", "dev", "stdev", "rsi", "cog", "percentrank")),
    *(f"ta.{name}(math.round(s), 7)" for name in ("highest", "lowest", "highestbars", "lowestbars")),
    *(f"ta.{name}(math.round(s), math.round(open)) ? 1 : 0" for name in ("cross", "crossover", "crossunder")),
    *("fixnan(s)", "ta.cum(s)", "ta.barssince(s > open)", "ta.valuewhen(close > open, s, 2)", "ta.vwap(s)"),
    *("ta.linreg(s, 7, 1)", "ta.pivothigh(math.round(s), 2, 1)", "ta.sar(0.02, 0.03, 0.3)", "ta.ema(s, 1)"),
]


@pytest.mark.parametrize("call", STATEFUL)
def test_both_forms_agree_to_the_last_bit_on_a_series_with_holes(call):
    body = f"s = bar_index < 3 or bar_index % 37 > 34 ? na : close\nx = {call}"
    found = exact(body)
    assert len(np.unique(found[~np.isnan(found)])) > 1
    np.testing.assert_array_equal(found, exact(body, hoists=False))


A = np.array([[0, 2, -1], [4, 1, 3], [1.5, -2, 5]])
B = np.array([[1, 2], [0, -1], [3, 7]])
VALUES = np.array([3, -1, 4, 1, 5, 9, 1])
GIVEN = "".join(
    f"{name} = matrix.new<float>(0, {each.shape[1]})\n"
    + "".join(f"{name}.add_row({at}, array.from({json.dumps(row)[1:-1]}))\n" for at, row in enumerate(each.tolist()))
    for name, each in (("a", A), ("b", B * 1.0))
)
GIVEN += f"v = array.from({json.dumps((VALUES * 1.0).tolist())[1:-1]})\n"
COLLECTIONS = {  # the last line gives a number, an array or a matrix
    "v.avg() + v.median() + v.mode() + v.range()": VALUES.mean() + 3 + 1 + 10,
    "v.stdev() + v.variance(false)": VALUES.std() + VALUES.var(ddof=1),
    "v.min(1) + 10 * v.max(2)": 41,
    "v.indexof(1) + 10 * v.lastindexof(1) + 100 * v.get(-2)": 963,
    "v.covariance(v.abs())": np.cov(VALUES, abs(VALUES), bias=True)[0, 1],
    "v.sort()\nv.binary_search(4) + 10 * v.binary_search_leftmost(2) + 100 * v.binary_search_rightmost(2)": 324,
    "v.standardize()": (VALUES - VALUES.mean()) / VALUES.std(),
    "v.sort_indices()": np.argsort(VALUES, kind="stable"),
    "v.sort(order.descending)\nv": np.sort(VALUES)[::-1],
    "v.slice(1, 4).fill(0)\nv.insert(2, 8)\nv.unshift(v.pop())\nv.reverse()\nv": np.array([9, 5, 0, 0, 8, 0, 3, 1]),
    "m = map.new<int, float>()\nm.put(1, 5)\nm.put(2, 6)\nm.put(1, 7)\nm.put(3, 8)\nm.remove(2)\nm.values()": [7, 8],
    "a.mult(b)": A @ B,
    "a.mult(a.row(1))": A @ A[1],
    "a.mult(2).sum(a).diff(1).sum(3).diff(a.transpose())": 3 * A + 2 - A.T,
    "a.kron(b)": np.kron(A, B),
    "a.pow(3)": A @ A @ A,
    "a.det() + a.trace()": np.linalg.det(A) + A.trace(),
    "a.rank() + 10 * b.mult(b.transpose()).rank() + b.mult(b.transpose()).det()": 23,
    "a.inv()": np.linalg.inv(A),
    "b.pinv()": np.linalg.pinv(B),
    "b.transpose().pinv()": np.linalg.pinv(B.T),
    "a.sum(a.transpose()).eigenvalues()": np.linalg.eigvalsh(A + A.T)[::-1],
    "a.submatrix(1, 3, 0, 2).concat(b)": np.vstack([A[1:, :2], B]),
    "a.swap_columns(0, 2)\na.sort(1, order.descending)\na.remove_col(0)\na": A[:, [1, 0]],
    "(a.is_symmetric() or a.is_triangular() or b.is_diagonal() or a.is_binary() or a.is_zero()) ? 1 : 0": 0,
    "e = a.mult(a.inv())\ne.is_identity() and e.is_diagonal() and a.diff(a.transpose()).is_antisymmetric() ? 1 : 0": 1,
}


@pytest.mark.parametrize("lines", COLLECTIONS)
def test_a_collections_function_agrees_with_numpy(lines):
    wanted, (*before, last) = np.asarray(COLLECTIONS[lines]), lines.split("\n")
    element = (
        "r",
        "bar_index < r.size() ? r.get(bar_index) : na",
        "bar_index < r.elements_count() ? r.get(int(bar_index / r.columns()), bar_index % r.columns()) : na",
    )[wanted.ndim]
    found = exact(GIVEN + "\n".join([*before, f"r = {last}", f"x = {element}"]))
    np.testing.assert_allclose(found[: wanted.size], wanted.ravel(), atol=1e-12)
    assert wanted.ndim == 0 or np.isnan(found[wanted.size])


@pytest.mark.parametrize("kind", ["Traditional", "Fibonacci", "Woodie", "Classic", "DM", "Camarilla"])
def test_pivot_points_follow_their_formulas(kind):
    o, h, low, c = BARS.open[11], BARS.high[11:22].max(), BARS.low[11:22].min(), BARS.close[21]
    p = {"Woodie": (h + low + 2 * BARS.open[22]) / 4, "DM": (h + low + c + (h if c > o else low)) / 4}
    p, r = p.get(kind, (h + low + c) / 3), h - low
    first = [2 * p - low, 2 * p - h, p + r, p - r]
    third = [h + 2 * (p - low), low - 2 * (h - p)]
    levels = {
        "Traditional": [*first, *(each for n in (2, 3, 4) for each in (h + n * (p - low), low - n * (h - p)))],
        "Fibonacci": [p + way * share * r for share in (0.382, 0.618, 1) for way in (1, -1)],
        "Woodie": [*first, *third, third[0] + r, third[1] - r],
        "Classic": [*first, p + 2 * r, p - 2 * r, p + 3 * r, p - 3 * r],
        "DM": first[:2],
        "Camarilla": [
            *(c + way * 1.1 * r / n for n in (12, 6, 4, 2) for way in (1, -1)),
            h / low * c,
            c * (2 - h / low),
        ],
    }[kind]
    found = exact(f'x = ta.pivot_point_levels("{kind}", bar_index % 11 == 0).get(bar_index % 11)')
    np.testing.assert_allclose(found[22:33], [p, *levels, *[NA] * (10 - len(levels))])


@pytest.mark.parametrize(
    ("lines", "code", "words"),
    [
        ("while close > 0\n    x += 1", Code.OVER_BUDGET, "Line 4: Loops took more than"),
        (
            "a = array.new<float>()\nwhile true\n    a.push(1)\nx := a.size()",
            Code.OVER_BUDGET,
            "Line 6: An array",
        ),
        ("var a = array.new<float>(1)\na.concat(a)\nx := a.size()", Code.OVER_BUDGET, "Line 5: An array would"),
        (
            "type T\n    array<float> a\nvar all = array.new<T>()\nall.push(T.new(array.new<float>(90000)))\n"
            "x := all.last().a.size()",
            Code.OVER_BUDGET,
            "Arrays and objects held more than",
        ),
        (
            "for i = 0 to 2000\n    strategy.order(str.tostring(i), true, limit = 1)",
            Code.OVER_BUDGET,
            "Line 5: More than 1,000 orders",
        ),
        ("x := array.new<float>(2).get(2)", Code.RUN_FAILED, "Line 4: An index was outside"),
        ("array<float> a = na\nx := a.size()", Code.RUN_FAILED, "Line 5: An array or an object was na"),
        ("x := matrix.new<float>(2, 2, 1).inv().get(0, 0)", Code.RUN_FAILED, "Line 4: matrix.inv was given"),
        ("x := ta.sma(close, bar_index)", Code.RUN_FAILED, "Line 4: A function's length must be"),
    ],
)
def test_a_run_that_goes_wrong_names_its_line(lines, code, words):
    error = refusal(script(f'x = 0.0\n{lines}\nstrategy.order("x", true, qty = x)'))
    assert error.code is code and words in error.message


def test_arrays_that_are_dropped_are_freed_and_those_kept_are_unharmed():
    body = "var kept = array.new<float>()\nmade = array.new<float>(90000, close)\nkept.push(made.last())\n"
    found = exact(f"{body}x = bar_index > 2 ? kept.get(bar_index - 3) + (made[2]).get(5) : na")
    np.testing.assert_array_equal(found[3:], BARS.close[:-3] + BARS.close[1:-2])
