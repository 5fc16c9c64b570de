"""What cannot be run is refused by name and line, all at once, and every budget ends in a named error."""

import pytest

from arenalab.core.errors import Code
from arenalab.languages.pine import limits
from tests.support.pine_values import problems, refusal, replay, script

ORDER = 'strategy.entry("L", strategy.long, qty = x)'
OWN = "request.security(syminfo.tickerid"
REFUSED = {  # the body, whose last line is the one at fault, and some words of the message
    "financials": ('x = request.financial(syminfo.tickerid, "EPS", "FQ")', "request.financial"),
    "bars inside a bar": ('x = array.size(request.security_lower_tf("", "1", close))', "request.security_lower_tf"),
    "a shorter timeframe": (f'x = {OWN}, "5", close)', "5m bars, which are shorter"),
    "a timeframe that bars do not add up to": (f'x = {OWN}, "90", close)', "cannot be made from the 1h bars"),
    "a timeframe that changes": (f'x = {OWN}, close > open ? "D" : "W", close)', "not fixed before the run"),
    "a symbol with no dataset": ('x = request.security("NYSE:IBM", "D", close)', "'NYSE:IBM'"),
    "renko": ('x = request.security(ticker.renko("", "ATR", 10), "D", close)', "ticker.renko"),
    "a request of the position": (f'x = {OWN}, "D", strategy.position_size)', "reads the position"),
    "a request in a loop": (f'x = 0.0\nfor i = 1 to 2\n    x += {OWN}, "D", close[i])', "in a loop"),
    "the timeframe inside a request": (f'x = {OWN}, "D", close * timeframe.multiplier)', "timeframe.multiplier"),
    "its length there": (f'x = {OWN}, "D", timeframe.in_seconds())', "timeframe.period in a request"),
    "another symbol's tick": ('x = request.security("A:B", "D", close / syminfo.mintick)', "syminfo.mintick"),
    "shorter bars inside longer": (f'y = {OWN}, "60", close)\nx = {OWN}, "D", y)', "reads a request for shorter"),
    "a library": ("import someone/tools/1 as tools\nx = tools.signal(close)", "someone/tools/1"),
    "a drawing": ("x = line.get_y1(line.new(0, 1, 2, 3))", "drawing"),
    "a fact that no dataset has": ("x = syminfo.employees", "syminfo.employees"),
    "a risk rule in a block": ("x = 1\nif false\n    strategy.risk.max_position_size(1)", "max_position_size inside"),
    "a lasting array's history": ("var a = array.new_float()\nx = array.size(a[1])", "history of a var array"),
    "a level's comment": (
        'x = strategy.closedtrades.exit_comment(0) == "T" ? 1 : 2\n'
        'strategy.exit("X", profit = 9, comment_profit = "T")',
        "comment_profit",
    ),
    "a future bar": ("x = close[-1]", "future bar"),
    "one inside a built-in": ("y = 1\nx = ta.change(close, -1)", "future bar"),
    "too many events back": ("x = ta.valuewhen(true, close, 1e9)", "An offset may be at most"),
    "an unknown name": ("x = clsoe", "Did you mean 'close'?"),
    "an unknown function": ("x = average(close)", "no function 'average'"),
    "an unknown argument": ("x = ta.sma(close, lenght = 3)", "Did you mean 'length'?"),
    "a string for a number": ('x = close * "2"', "found a string"),
    "an undeclared variable": ("x = 1\ny := 2", "not declared"),
    "a field set with =": ("type P\n    int n\nx = 1\np = P.new()\np.n = 2", "with :="),
    "a setting as a variable": ("x = 1\nstrategy.commission.percent = 0.1", "arguments of strategy()"),
    "an open string": ('x = "one', "no closing quote"),
    "curly quotes": ("x = \u201cone\u201d", "straight ones"),
    "a typeset minus": ("x = close \u2212 open", "minus sign of the keyboard"),
    "HTML": ("x = close &gt; open", "Pine Editor"),
    "Python": ('x = eval("1")', "no function 'eval'"),
}


@pytest.mark.parametrize("what", REFUSED)
def test_a_construct_is_refused_by_name_and_line(what):
    body, words = REFUSED[what]
    ((line, _, message),) = problems(script(f"{body}\n{ORDER}"))
    assert line == 3 + body.count("\n")
    assert words in message


@pytest.mark.parametrize(
    "setting",
    ["calc_on_order_fills = true", "use_bar_magnifier = true", "calc_bars_count = 500", "piramiding = 3"],
)
def test_a_setting_that_would_change_the_trades_is_never_ignored(setting):
    ((line, _, message),) = problems(script(f"x = 1\n{ORDER}", header=setting))
    assert (line, setting.split()[0] in message) == (2, True)


def test_all_problems_come_at_once():
    body = f"a = syminfo.employees\nb = ta.nothing(a)\nc = request.dividends('A')\nx = b + c + clsoe\n{ORDER}"
    assert [line for line, _, _ in problems(script(body, header="use_bar_magnifier = true"))] == [2, 3, 4, 5, 6]


def test_all_syntax_errors_come_at_once():
    assert [line for line, _, _ in problems(script("a = (1 2)\nb = 1\nc = $\nd = ]"))] == [3, 5, 6]


def test_all_requests_that_the_chart_cannot_serve_come_at_once():
    body = f'a = {OWN}, "5", close)\nb = request.security("A:B", "D", close)\nx = a + b\n{ORDER}'
    assert [line for line, _, _ in problems(script(body))] == [3, 4]


def test_what_reaches_no_order_is_ignored():
    drawn = """
        t = table.new(position.top_right, 1, 1)
        table.cell(t, 0, 0, str.format("{0,number,#.##}", request.financial("", "EPS", "FQ")))
        plot(request.security("NYSE:IBM", "1", close), color = color.from_gradient(close, 0, 1, color.red, color.blue))
        alert("now")
    """
    plain = f"x = 1\n{ORDER}"
    assert replay(script(drawn) + plain).trades() == replay(script(plain)).trades() != []


def test_an_indicator_is_told_that_it_has_no_orders():
    error = refusal('//@version=6\nindicator("I")\nplot(close)')
    assert (error.code, "places no orders" in error.message) == (Code.WRONG_LANGUAGE, True)


def doubling(depth):
    calls = (f"f{level}(a) => f{level - 1}(a) + f{level - 1}(a)" for level in range(1, depth))
    return "\n".join(["f0(a) => a * close", *calls, f"x = f{depth - 1}(close)"])


def chained(depth):
    calls = (f"f{level}() => f{level - 1}()" for level in range(1, depth))
    return "\n".join(["f0() => close", *calls, f"x = f{depth - 1}()"])


OVER_BUDGET = {
    "brackets": ("x = " + "(" * 5000 + "1" + ")" * 5000, Code.SCRIPT_TOO_LARGE, "nested"),
    "signs": ("x = " + "-" * 5000 + "1", Code.SCRIPT_TOO_LARGE, "nested"),
    "blocks": ("".join("\t" * depth + "if true\n" for depth in range(99)), Code.SCRIPT_TOO_LARGE, "nested"),
    "cases": ("x = " + "close > 1 ? 1 : " * 999 + "0", Code.SCRIPT_TOO_LARGE, "cases"),
    "calls that double": (doubling(25), Code.SCRIPT_TOO_LARGE, "written out"),
    "calls in calls": (chained(40), Code.SCRIPT_TOO_LARGE, "deep"),
    "recursion": ("f(n) => n > 0 ? f(n - 1) : 1\nx = f(close)", Code.UNSUPPORTED, "Recursion"),
    "a string that doubles": (
        's = "ab"\n' + "s := s + s\n" * 40 + "x = s == '' ? 1 : 2",
        Code.SCRIPT_TOO_LARGE,
        "string",
    ),
    "inputs": ("x = 0\n" + "x += input(1)\n" * 1001, Code.SCRIPT_TOO_LARGE, "inputs"),
    "an offset": ("x = close[10000000]", Code.SCRIPT_TOO_LARGE, "offset"),
    "histories": (
        "x = 0.0\n" + "x += (close + strategy.equity)[99999]\n" * 90,
        Code.SCRIPT_TOO_LARGE,
        "earlier values",
    ),
    "requests": ("x = 0.0\n" + f'x += {OWN}, "D", close)\n' * 70, Code.SCRIPT_TOO_LARGE, "requests"),
    "an endless loop": ("x = 1\nwhile x > 0\n    x += 1", Code.OVER_BUDGET, "steps"),
    "a step of 0": ("x = 1\nfor i = 1 to 2 by 0\n    x += 1", Code.OVER_BUDGET, "steps"),
    "a growing array": (
        "var a = array.new_float()\nfor i = 1 to 5000\n    a.push(i)\nx = a.size()",
        Code.OVER_BUDGET,
        "elements",
    ),
    "a length of 0": ("x = ta.sma(close, 0)", Code.RUN_FAILED, "length"),
    "an index outside": ("x = array.get(array.new_float(1, 1), bar_index)", Code.RUN_FAILED, "index"),
    "the script's own error": ('x = 1\nif bar_index == 9\n    runtime.error("no")', Code.RUN_FAILED, "'no'"),
}


@pytest.mark.parametrize("what", OVER_BUDGET)
def test_a_budget_ends_in_a_named_error_with_a_line(what):
    body, code, words = OVER_BUDGET[what]
    error = refusal(script(f"{body}\n{ORDER}"))
    assert (error.code, words in error.message, error.message[:5]) == (code, True, "Line ")


def test_a_text_that_is_too_long_is_refused_unread():
    assert refusal(script("//" + "é" * (limits.MAX_BYTES // 2))).code is Code.SCRIPT_TOO_LARGE
