"""Rules of the general tier through the tools, and the warnings that their runs carry."""

import random
from dataclasses import replace

import numpy as np
import pytest

from arenalab.api.admin import Admin
from arenalab.calibration.markets import NULLS
from arenalab.core.bars import Costs
from arenalab.core.progress import Progress
from arenalab.judge.run_warnings import run_warnings
from arenalab.judge.runs.single import run_market
from arenalab.languages.arena.parser import parse
from arenalab.languages.arena.writer import frozen, script_of
from arenalab.research.ideas import ideas_for
from arenalab.research.mutations import Mutator
from tests.support.order_rules import order_rule

SCRIPT = """strategy "Dip"
pyramiding: 2
params:
    n: min=5 max=15 step=5
entry:
    condition: close > SMA(n)
    limit: close * 0.998
    size: 40%
exit:
    stop_at: LOWEST(low, 5)
    scale_out: 50% at 1%
    condition: close > entry_price * 1.03 or bars_held >= 8
"""
SESSIONS = NULLS["sessions"].draw(np.random.default_rng(0), 1300)  # half-hour bars from 14:30 to 21:00


def test_every_tool_takes_a_rule_of_the_general_tier(lab):
    validated = lab.validate_sandbox_strategy(SCRIPT)
    assert validated.tier == "general" and "limit" in validated.tier_reason
    swept = lab.run_sandbox_sweep(SCRIPT, "DEMO_IBM:1d")
    best = swept.top[0]
    run = lab.run_sandbox_backtest(SCRIPT, "DEMO_IBM:1d", params=best.params)
    assert (swept.device, run.metrics.trades, run.score) == ("cpu", best.metrics.trades, best.score)
    assert 0 < run.events < run.metrics.trades
    assert lab.show_chart(dataset="DEMO_IBM:1d", script=SCRIPT).summary
    for markets in (["PLANTED:1d"], ["DEMO_IBM:1d", "DEMO_AAPL:1d"]):
        assert "fills_at_close" in [gate.name for gate in lab.prove_sandbox_script(SCRIPT, datasets=markets).gates]


def test_a_rule_that_cannot_be_exported_is_told_so_before_its_proof(lab):
    weekly = 'strategy "x"\ntimeframe: 1d\nentry:\n condition: ON("DEMO_AAPL:1w", close > open)'
    results = (
        lab.validate_sandbox_strategy(SCRIPT),
        lab.prove_sandbox_script(SCRIPT, "DEMO_IBM:1d", dry_run=True),
        lab.validate_sandbox_strategy(weekly),
        lab.validate_sandbox_strategy(SCRIPT.replace("pyramiding: 2", "")),
    )
    assert [any(note.code == "script.not_exportable" for note in each.warnings) for each in results] == [1, 1, 1, 0]


def test_a_scale_out_of_less_than_one_step_is_explained():
    exits = " timeout: 9\n scale_out: 50% at 0.1%"
    rule = parse('strategy "x"\nentry:\n condition: close > open\n size: 1 units\nexit:\n' + exits)
    (note,) = run_warnings(run_market(rule, {}, SESSIONS, 0, Costs(0, 0, 0.01, 1), Progress()))
    assert "less than one quantity step" in note.message


def test_a_flat_at_before_the_session_is_told_of_the_clock():
    rule = parse('strategy "x"\nentry:\n condition: close > open\nexit:\n flat_at: 3:55')
    notes = run_warnings(run_market(rule, {}, SESSIONS, 0, Costs(0, 0, 0.01, 1), Progress()))
    assert "is 15:55" in next(note.message for note in notes if note.code == "run.flat_at")


def test_a_future_that_the_capital_cannot_buy_is_told_how_to_size_it():
    rule = parse('strategy "x"\nentry:\n condition: close > open\n fill: close')
    costs = replace(Costs(0, 0, 0.01, 1), point_value=5000)
    (note,) = run_warnings(run_market(rule, {}, SESSIONS, 0, costs, Progress()))
    assert "One contract is worth" in note.message and "'size: 1 units'" in note.message


def test_a_research_session_keeps_such_a_rule_and_searches_on_from_it(lab):
    session = lab.start_autoresearch("PLANTED:1d").session_id
    entry = "entry:\n condition: close > EMA(12)\n stop: close"
    script = f'strategy "x"\n{entry}\nexit:\n condition: close < EMA(12) and bars_held > 1'
    assert lab.submit_autoresearch_script(session, script).kept
    status = Admin(lab.home.root).research("PLANTED:1d", max_attempts=1500, keep_open=True)
    assert (status.session_id, status.attempts) == (session, 1 + 1500)


def test_the_search_mutates_such_rules_into_valid_scripts():
    valid, ideas = 0, ideas_for(SESSIONS)
    for seed in range(100):
        rule = parse(order_rule(random.Random(seed)))
        changed, _ = Mutator(np.random.default_rng(seed), ideas, 1.0).mutate(frozen(rule, rule.defaults))
        try:
            valid += parse(script_of(changed)).pyramiding == rule.pyramiding
        except Exception as error:
            assert str(error).startswith("script."), seed
    assert valid >= 85


@pytest.mark.parametrize(
    ("lines", "costs", "codes"),
    [
        ("exit:\n flat_at: 21:00", {}, set()),
        (" size: 500 units\nexit:\n timeout: 3", {}, {"run.leverage_exceeded"}),
        (" size: 200%\nleverage: 2", {}, {"run.leverage_without_carry"}),
        (" size: 200%\nleverage: 2", {"long_carry_bps": 500}, {"run.dividends_and_carry"}),
        (" size: 1.7%", {"qty_step": 1}, {"run.whole_units"}),
        (" size: 1.7%\n fill: close", {"qty_step": 1}, {"run.whole_units"}),
        ("exit:\n timeout: 3\n stop_at: close / 2", {}, {"run.exit_never_fired"}),
        (
            "exit:\n condition: close < open\n condition: hour == 3",
            {},
            {"run.exit_never_fired", "run.exit_next_session"},
        ),
        ("exit:\n condition: hour == 20 and minute == 30", {}, {"run.exit_next_session"}),
        ("exit:\n condition: hour == 20 and minute == 30\n fill: close", {}, set()),
        (" stop: open\nexit:\n timeout: 3", {}, {"run.wrong_side"}),
        (" fill: close\nexit:\n target_at: (entry_price + open) / 2", {}, {"run.wrong_side"}),
        (" stop: IF(minute == 0, high + 1 ticks, open)\nexit:\n timeout: 3", {}, set()),
        (" size: (150 + hour)%", {}, {"run.size_capped"}),
        (" size: (hour)%", {}, set()),
        ("exit:\n timeout: 3\n breakeven: 0.001", {}, {"run.tiny_distance"}),
        (" size: (hour / 20)%", {}, {"run.tiny_size"}),
        ("exit:\n timeout: 3\n flat_at: 21:30", {}, {"run.flat_at", "run.exit_never_fired"}),
    ],
)
def test_a_run_warns_of_what_may_mislead(lines, costs, codes):
    rule = parse(f'strategy "x"\nentry:\n condition: close > open\n{lines}')
    run = run_market(rule, {}, SESSIONS, 0, replace(Costs(0, 0, 0.01, 1e-4), **costs), Progress())
    assert {note.code for note in run_warnings(run)} == codes
