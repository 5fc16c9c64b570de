"""Each fault gets its code and its place. None hides another, and none brings a false one with it."""

import json

import pytest

HEADER, ENTRY = 'strategy "x"\n', "entry:\n  condition: close > open\n"


@pytest.mark.parametrize(
    ("condition", "expected", "words"),
    [
        ("clos > open", ["unknown_name 3:1"], "Did you mean 'close'?"),
        ("ta.sma(close, 5) > open", ["unknown_name 3:1"], "Did you mean 'SMA'?"),
        ("crossover(close, open)", ["unknown_name 3:1"], "a crosses above b"),
        ("year > 2020", ["unknown_name 3:1"], "cannot read the year"),
        ("date > 20000", ["unknown_name 3:1"], "cannot read the year"),
        ("hold(close) > floor(open)", ["unknown_name 3:1", "unknown_name 3:15"], "Unknown name"),
        ("regime == SIDEWAYS", ["unknown_name 3:11"], "BULL, BEAR or NEUTRAL"),
        ('close > HTF("5h", SMA(5)) and foo', ["type 3:13", "unknown_name 3:31"], "divides a day evenly"),
        ('close > HTF("30d", close)', ["type 3:13"], "divides a day evenly"),
        ("close > HTF(1d, close)", ["syntax 3:13"], "double quotes"),
        ('close > HTF("1d")', ["syntax 3:17"], 'HTF("1d", x)'),
        ('close > HTF("1w", EMA(HTF("1d", close), 3))', ["type 3:9"], "inside another HTF"),
        ("close[-1] > open", ["future_reference 3:7"], "future bar"),
        ("SMA(5)[1 - 2] > open", ["future_reference 3:8"], "is -1"),
        ("close[1.5] > open[close]", ["type 3:7", "type 3:19"], "whole number"),
        ("close", ["type 3:1"], "not a number"),
        ("1 < RSI(5) < 3", ["type 3:12"], "cannot be chained"),
        ("(close > open) + 1 > 0", ["type 3:16"], "not a condition"),
        ("close > SMA", ["type 3:9"], "SMA([source,] n)"),
        ("close > BB_UPPER(20)", ["type 3:9"], "BB_UPPER(n, mult)"),
        ("close > SMA(open)", ["type 3:13"], "the same on every bar"),
        ("SMA(0) > SMA(2.5)", ["type 3:5", "type 3:14"], "from 1 up to 100,000"),
        ("close > HMA(1)", ["type 3:13"], "from 2"),
        ("close > SMA(1 / 0)", ["type 3:13"], "is undefined"),
        ("close(1) > 1e999", ["type 3:1", "type 3:12"], "close[1]"),
        ("close = open", ["syntax 3:7"], "Write '=='"),
        ("close > open && high > low", ["syntax 3:14"], "Write 'and'"),
        ("close \u2265 open", ["syntax 3:7"], "Write '>='"),
        ("close crosses open", ["syntax 3:15"], "'above' or 'below'"),
        ("(close > open", ["syntax 3:14"], "Expected ')'"),
        ("close > open and", ["syntax 3:17"], "the line ends"),
        ("ROC(5) > 2%", ["syntax 3:11"], "0.02"),
        ("close > SMA(length=5)", ["syntax 3:13"], "no names"),
        ("close > > 3 and foo > 1 or (1 2 and 3)", ["syntax 3:9", "unknown_name 3:17", "syntax 3:31"], "found '>'"),
        ("clos > SMAA(5) and RSI(0) > 1", ["unknown_name 3:1", "unknown_name 3:8", "type 3:24"], "3 problems in all"),
    ],
)
def test_in_a_condition(condition, expected, words, problems, refusal):
    script = f"{HEADER}entry:\ncondition: {condition}"
    places = [each.rpartition(":") for each in expected]
    assert problems(script) == [f"{head}:{int(column) + len('condition: ')}" for head, _, column in places]
    assert words in refusal(script).message


@pytest.mark.parametrize(
    ("lines", "expected", "words"),
    [
        ("  size: 150%", ["type 4:9"], "up to 100"),
        ("  size: 0 units", ["type 4:9"], "above 0"),
        ("  size: 0.5", ["syntax 4:9"], "'50%'"),
        ("  size: risk 1%", ["type 4:9"], "needs a stop"),
        ("  size: risk (1)%\nexit:\n  take_profit: 1%", ["type 4:9"], "needs a stop"),
        ("  size: risk 101%\nexit:\n  stop_loss: 1%", ["type 4:9"], "up to 100"),
        ("  size: risk 2 units\nexit:\n  stop_loss: 1%", ["syntax 4:9"], "'risk 1%'"),
        ("  stop_loss: 2%", ["unknown_name 4:3"], "belongs in the exit section"),
        ("exit:\n  size: 5%", ["unknown_name 5:3"], "belongs in the entry section"),
        ("exit:\n  stoploss: foo", ["unknown_name 5:3", "unknown_name 5:13"], "Did you mean 'stop_loss'?"),
        ("exit:\n  stop_loss: 2 ATR", ["syntax 5:16"], "2 * ATR(14)"),
        ("exit:\n  stop_loss: close > open", ["type 5:14"], "not a condition"),
        ("exit:\n  stop_loss: 1%\n  stop_loss: foo", ["syntax 6:3", "unknown_name 6:14"], "given twice"),
        ("exit:\n  stop_loss:\n  timeout: 0", ["syntax 5:3", "type 6:12"], "no value"),
        ("exit:\n  stop_loss: 2%\n  or close < open\n  or high < low", ["syntax 6:3"], "no condition above"),
        ("exit:\n  timeout: 5 days", ["syntax 5:14"], "counts bars"),
        ("exit:\n  cooldown: 1.5", ["type 5:13"], "whole number"),
        ("exit:\n  arm: later\n  signal_exit: on", ["syntax 5:8", "syntax 6:16"], "'on_fill' or 'next_bar'"),
        ("exit\n  stop_loss: 2%\n  timeout: foo", ["syntax 4:1", "unknown_name 6:12"], "'exit:'"),
        ("exits:\n  timeout: foo", ["syntax 4:1", "unknown_name 5:12"], "Did you mean 'exit'?"),
        ("exit: close < open", ["syntax 4:1"], "lines of their own"),
        ("short entry:\n  condition: close < open", ["syntax 4:1"], "'short_entry:'"),
        ("short_entry:\n  size: 5%", ["syntax 5:3"], "needs a 'condition:'"),
        ("short_entry:\n  condition:\n  size: 5%", ["syntax 5:3"], "no value"),
        ("short_entry:\n  when: close < open\n  size: 5%", ["unknown_name 5:3"], "condition, size"),
        ("short_entry:\n  close < open\n  and low < low[1]\n  size: 5%", ["syntax 5:3"], "'name: value'"),
        ("variables:\n  a: 1\nexit:\n  timeout: a", ["syntax 4:1"], "no section 'variables'"),
        ("alert:\n  message: hi\nstop_loss: 2%", ["syntax 6:1"], "would be ignored"),
        ("timeframe: 7x\ncapital: -5", ["syntax 4:1", "type 5:1"], "not a timeframe"),
        ("capital: 5\ncapital: 6", ["syntax 5:1"], "given twice"),
        ("let:\n  a = close\nexit:\n  condition: a > open", ["syntax 5:3"], "trend: close"),
        ("let:\n  a: b\n  b: a\n  c: c + 1\n  d: a + foo", ["type 5:3", "type 7:3", "unknown_name 8:10"], "itself"),
        ("let:\n  a: 1\n  a: 2\n  b:", ["syntax 6:3", "syntax 7:3"], "defined twice"),
        ("let:\n  a: 1\n  b: a(2)", ["type 6:6"], "not a function"),
        (f"let:\n  {'a' * 65}: 1", ["syntax 5:3"], "too long"),
        ("params:\n  high: min=1 max=3\nexit:\n  timeout: high", ["syntax 5:3"], "word of the language"),
        ("params:\n  n: min=0 max=3\nexit:\n  timeout: n", ["type 7:12"], "can be 0"),
        ("params:\n  n: min=-1 max=3\nexit:\n  condition: low[n] > low", ["future_reference 7:18"], "can be -1"),
        (
            "params:\n  n: min=1 max=9 default=5\nexit:\n  timeout: 6",
            ["unbound_param 5:3"],
            "5, is not in",
        ),
        ("params:\n  n: min=5 max=9\nexit:\n  timeout: 5\n  cooldown: 5", ["unbound_param 5:3"], "unclear"),
        (
            "params:\n  n: min=5 max=9\n  m: min=5 max=9\nexit:\n  timeout: 5",
            ["unbound_param 5:3", "unbound_param 6:3"],
            "unclear",
        ),
        ("params:\n  n: min=1 max=3\n  N: min=2 max=3\nexit:\n  timeout: n", ["unbound_param 6:3"], "'N'"),
    ],
)
def test_in_the_sections(lines, expected, words, problems, refusal):
    assert problems(HEADER + ENTRY + lines) == expected
    assert words in refusal(HEADER + ENTRY + lines).message


@pytest.mark.parametrize(
    "settings",
    [
        "20",
        "min=1",
        "min=5 max=1",
        "min=1 max=5 step=0",
        "min=1 max=5 default=6",
        "min=1 max=5 step=0.5 type=int",
        "min=1 max=5 type=bool",
        "min=1 min=2 max=5",
        "min=nan max=inf",
        "min=1 max=" + "5" * 500 + "x",
    ],
)
def test_a_bad_param_is_one_short_problem(settings, problems, refusal):
    script = f"{HEADER}params:\n  n: {settings}\nentry:\n  condition: close > SMA(n)"
    assert problems(script) == ["syntax 3:3"]
    assert len(refusal(script).message) < 200


@pytest.mark.parametrize("name", ["regime", "invictus_protection", "arena_context", "ml", "portfolio", "custom"])
@pytest.mark.parametrize("form", ["{}:\n  a: 1", '{} "b":\n  a: 1', "{} {{\n  a: 1\n}}", "  {}:\n    a: 1"])
def test_a_closed_systems_section_is_refused_by_name(name, form, problems, refusal):
    section, column = form.format(name), 3 if form[0] == " " else 1
    script = f"{HEADER}{ENTRY}{section}\n{section}"
    again = 5 + form.count("\n")
    assert problems(script) == [f"unsupported_section 4:{column}", f"unsupported_section {again}:{column}"]
    assert name in refusal(script).message


@pytest.mark.parametrize(
    ("script", "expected", "words"),
    [
        ('//@version=6\nstrategy("x")\nif close > open\n  strategy.entry("L")', ["wrong_language 1:1"], "Pine"),
        (HEADER + "if ta.crossover(close, open)\n  strategy.entry()", ["wrong_language 2:1"], "Pine"),
        ("```python\nimport pandas as pd\nx = 1\n```", ["wrong_language 2:1"], "Python"),
        (HEADER + "# like ta.sma(close, 5)", ["syntax 1:1"], "needs an 'entry:'"),
        (ENTRY, ["syntax 1:1"], "name in quotes"),
        ("", ["syntax 1:1", "syntax 1:1"], "2 problems"),
        (HEADER + "condition: close > open", ["unknown_name 2:1"], "under a section"),
        (f"```\n{HEADER}{ENTRY}```\nexit:\n  stop_loss: 1%", ["syntax 6:1"], "one code fence"),
        (f"```\n{HEADER}{ENTRY}```\nOr:\n```\n{HEADER}{ENTRY}```", ["syntax 8:1"], "one code fence"),
    ],
)
def test_in_the_whole_text(script, expected, words, problems, refusal):
    assert problems(script) == expected
    assert words in refusal(script).message


def test_every_kind_in_one_pass(problems):
    script = (
        HEADER
        + "params:\n  n: min=7 max=9\nentry:\n  condition: clos > open[-1]\n  size: 200%\n"
        + "ml:\n  a: 1\nexit:\n  timeout: 3 +"
    )
    assert [each.split()[0] for each in problems(script.replace("  a: 1\n", ""))] == [
        "unbound_param",
        "unknown_name",
        "future_reference",
        "type",
        "unsupported_section",
        "syntax",
    ]


def test_thousands_of_problems_fit_in_a_result(refusal):
    error = refusal(HEADER + "entry:\n" + "  condition: \u00e9\u00e9 > 1\n" * 2500)
    assert len(json.dumps(error.to_json())) < 10_000
    assert "200 problems or more" in error.message
