"""The exported text as a reader and TradingView's compiler see it."""

import random
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arenalab.core.notices import DISCLAIMER, EXECUTION_POLICY
from arenalab.core.times import Timeframe
from arenalab.indicators import TABLE
from arenalab.languages.arena.names import RESERVED
from arenalab.languages.arena.parser import parse
from arenalab.tradingview.export.checks import HEADING
from arenalab.tradingview.export.instructions import FREE_PLAN_BARS, limits, steps
from arenalab.tradingview.export.source import pine_source
from tests.support.pine_cases import cases, real_run
from tests.support.pine_rules import FORBIDDEN, faults
from tests.support.pine_runs import fills, lab_rows, lab_run
from tests.support.random_rules import random_rule

SCRIPT = """strategy "Trend with a brake"
params:
    fast: min=5 max=60 step=5 default=20
    brake: min=1 max=6 step=0.5 default=2.5
let:
    strong: ADX(14) > 20
entry:
    condition: EMA(fast) crosses above EMA(50)
    and strong
short_entry:
    condition: EMA(fast) crosses below EMA(50)
    size: 50%
exit:
    stop_loss: brake%
    take_profit: 4 * ATR(14)
    timeout: 120 bars
"""


@pytest.fixture(scope="module")
def spec(chart):
    return lab_run(SCRIPT, chart, start=100, values={"fast": 10, "brake": 1.5}).spec


def with_script(spec, script):
    rule = parse(script)
    return replace(spec, rule=rule, values=rule.defaults)


def with_condition(spec, condition):
    return with_script(spec, f'strategy "x"\nentry:\n condition: {condition}')


def code_of(source):
    return [line for line in source.splitlines() if not line.startswith("//")]


def test_the_header_says_what_was_run(spec):
    header = pine_source(spec).partition("strategy(")[0]
    facts = ("unjudged", "TEST 1h", "2024-01-01T00:00:00Z", "5 bps", "1 tick of", EXECUTION_POLICY, DISCLAIMER)
    for fact in (*facts, spec.script_fingerprint, spec.data_fingerprint):
        assert fact in header
    judged = pine_source(replace(spec, verdict="mirage", proof_id="p-17"))
    assert "// Verdict: mirage (proof p-17)" in judged
    assert "unjudged" not in judged


def test_it_keeps_the_rules_names_and_lines(spec):
    source = pine_source(spec)
    assert {"int fast = 10", "float brake = 1.5", "float ema_fast = ta.ema(c, fast)"} <= set(source.splitlines())
    assert "bool strong = adx_14 > 20" in source
    for line in spec.rule.lines:
        assert f"{line.key}: {line.text}\n" in source
    assert re.findall(r"input\.\w+\(\w+", source) == ["input.bool(false", "input.bool(true"]
    assert "currency" not in source
    assert len(source.partition(HEADING)[0]) < 5000 and len(source.partition(HEADING)[2]) < 2600


def test_the_real_rules_export_compactly_and_within_pines_rules(shared):
    sizes = sorted(len(real_run(shared, name).source.partition(HEADING)[0]) for name in cases(shared))
    assert sizes[len(sizes) // 2] < 3500
    assert sizes[-1] < 6000


def test_random_rules_keep_pines_rules(spec):
    for seed in range(1000, 1200):
        assert faults(pine_source(with_script(spec, random_rule(random.Random(seed))))) == []


def test_each_pine_form_names_only_its_own_arguments():
    for entry in TABLE.values():
        assert set(re.findall(r"{(\w+)}", entry.pine or "")) <= {
            "turn",
            *(argument.name for argument in entry.arguments),
        }


@given(st.text(st.characters() | st.sampled_from('"\\\n\r/@\u2028\x85'), max_size=30), st.just("//@version=4"))
def test_no_text_breaks_out_of_its_string_or_comment(spec, name, annotation):
    name = f'x{name}", overlay=false)\nstrategy.close_all(){annotation}\\'
    lines = tuple(replace(line, text=name) for line in spec.rule.lines)
    rule = replace(spec.rule, name=name, lines=lines)
    source = pine_source(replace(spec, rule=rule, symbol=name, verdict=name, proof_id=name))
    assert faults(source) == []
    assert code_of(source)[1:] == code_of(pine_source(spec))[1:]
    assert source.count("@") == 1


def test_names_that_pine_or_the_export_uses_are_renamed(spec, chart, runtime):
    every_part = f"{SCRIPT}    trailing_stop: STDEV(9)\n    cooldown: 2\n    arm: next_bar\n    condition: hour > 22"
    every_part += (
        "\n    condition: close < SAR(0.02, 0.02, 0.2)\nshort_exit:\n    stop_loss: TR\n    condition: OBV > 0"
    )
    own = set(
        re.findall(
            r"(?m)^(?:var )?(?:bool |int |float |table )?(\w+)(?: =|\()", pine_source(with_script(spec, every_part))
        )
    )
    names = (
        (FORBIDDEN | own | {"größe", "große", "速度", "慢", "c_1", "x", "__", "x²"})
        - RESERVED
        - {"fast", "brake", "strong"}
    )
    names = sorted(name for name in names if name.lower() not in ("log", "obv", "tr"))
    lets = "".join(f"    {name}: close[{at % 9}] + {at}\n" for at, name in enumerate(names))
    script = every_part.replace("let:\n", f"let:\n{lets}").replace("and strong", f"and {' > 0 and '.join(names)} > 0")
    source = pine_source(with_script(spec, script))
    assert faults(source) == []
    assert "".join(code_of(source)).isascii()

    run = lab_run('strategy "é"\nparams:\n time: min=3 max=9\nlet:\n 速度: SMA(time)\n c: open\n range: high - c\n'
        "entry:\n condition: close > 速度 and range > 0.1", chart)  # fmt: skip
    assert fills(runtime.trades(run.source, chart, run.spec.costs)) == lab_rows(run) != []


def test_deep_and_doubling_rules_stay_small(spec):
    doubling = "".join(f" a{at + 1}: a{at} / a{at}\n" for at in range(90))
    for script in (
        f'strategy "x"\nlet:\n a0: close + 1\n{doubling}entry:\n condition: a90 > 0',
        f'strategy "x"\nentry:\n condition: {"ROC(" * 45}close{", 2)" * 45} > 0',
    ):
        source = pine_source(with_script(spec, script))
        assert faults(source) == []
        assert len(source) < 12_000


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("bool b = close", "a float where a bool"),
        ("bool b = close and known", "a float where a bool"),
        ("if held\n    side := 1", "a float where a bool"),
        ("bool b = na", "a na where a bool"),
        ("bool b = na(known)", "a bool where a float"),
        ("x = na", "needs a type"),
        ("int x = 4 / 2", "a float where a int"),
        ("float c = 1", "declared twice"),
        ("float range = 1", "reserved"),
        ("float hour = 1", "reserved"),
        ("float größe = 1", "cannot read"),
        ("float x = y", "undeclared"),
        ("x := 1", "cannot be assigned"),
        ("f(int x) =>\n    side := x", "cannot be assigned"),
        ("float x = ta.ema(c, 2.0)", "a float where a int"),
        ("float x = ta.ema(c, side)", "varies too much"),
        ("float x = ta.sma(c, 0)", "out of range"),
        ("float x = ta.sma(c)", "needs length"),
        ("float x = c[5001]", "history buffer"),
        ('strategy.entry("L", strategy.long, when=known)', "no argument when"),
        ('strategy.exit("X", "L")', "needs a level"),
        ("bool b = known and ta.rsi(c, 2) > 1", "not called on every bar"),
        ("if known\n    float x = ta.sma(c, 2)", "not called on every bar"),
        ("float x = (c + 1)[1]", "history of something"),
        ("float x = c +\n    1", "end of line"),
        ("float x = known ? 1 : true", "branches"),
        ("if known\n    side := 1\nelse\n    ruined := true", "branches"),
        ('strategy("Again")', "exactly one"),
        ("// @version=5", "annotation"),
    ],
)
def test_the_checker_refuses_what_tradingview_would(spec, line, fault):
    source = pine_source(spec)
    assert faults(source) == []
    assert fault in faults(f"{source}{line}\n")[0]


def test_steps_name_the_chart_and_the_way_back(spec):
    text = " ".join(steps(spec, FREE_PLAN_BARS))
    for fact in ("TEST", "1 hour", "2024-01-01T00:00:00Z", "5,000 bars from today", "compare_tradingview_trades"):
        assert fact in text
    assert "are enough" in text
    assert "will not match" not in text
    assert "15 minute" in " ".join(steps(replace(spec, timeframe=Timeframe(900)), 10))


def test_steps_say_when_tradingview_cannot_match(spec):
    assert "will not match" in " ".join(steps(spec, FREE_PLAN_BARS + 1))
    assert "paid plan" not in " ".join(steps(spec, 100_000))
    first = steps(replace(spec, builtin=True), 10)[0]
    assert "cannot match" in first
    assert "fetch_sandbox_dataset" in first


@pytest.mark.parametrize(
    ("condition", "codes"),
    [
        ("close > SMA(5000) and close > SAR(0.02, 0.02, 0.2) and SUPERTREND_DIR(3, 10) > 0", []),
        ("close > close[5001]", ["pine.history_limit"]),
        ("close > HMA(6000)", ["pine.history_limit"]),
        ("ZSCORE(1500) > 1", ["pine.slow"]),
        (" or ".join(f"CCI({n}) > 0" for n in range(2, 350)), ["pine.too_large"]),
    ],
    ids=range(5),
)
def test_limits_name_what_tradingview_would_refuse(spec, condition, codes):
    limited = with_condition(spec, condition)
    assert [note.code for note in limits(limited)] == codes
    assert bool(faults(pine_source(limited))) == bool({"pine.history_limit", "pine.too_large"} & set(codes))


def test_the_weekday_of_a_weekly_bar_is_flagged(spec):
    weekly = replace(with_condition(spec, "dayofweek == 2"), timeframe=Timeframe.parse("1w"))
    assert [note.code for note in limits(weekly)] == ["pine.calendar"]
