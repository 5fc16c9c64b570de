"""The ways in which Pine could make noise survive, or show a sealed bar."""

from dataclasses import replace

import numpy as np
import pytest

from arenalab import Lab
from arenalab.calibration.orders import ORDER_NULLS
from arenalab.calibration.pine import PINE_SCRIPTS, RANGES
from arenalab.core.bars import Costs
from arenalab.core.progress import Progress
from arenalab.judge.pine import future
from arenalab.judge.pine.sealed_runs import why_no_evidence
from arenalab.judge.runs.single import run_market
from arenalab.languages import scripts
from tests.support.markets import (
    PRICES,
    backtest,
    bring,
    codes,
    failed,
    follow,
    gates,
    listed,
    market,
    owner,
    prove,
    refused,
)
from tests.support.pine_strategies import PEEKING, TREND, TREND_BODY, WEEK, either_way, pine

NEVER = {"seen_until": "never"}
RISING = "rising = close > ta.ema(close, 12)"
COUNTING = f"{RISING}\nvar count = 0\ncount += 1"  # the seal is at bar 2,800


@pytest.fixture
def lab(tmp_path):
    made = Lab(tmp_path / "home", reports=False)
    bring(made, market())
    return made


def message(result, code):
    return next(note["message"] for note in result["warnings"] if note["code"] == code)


def test_a_proof_needs_seen_until_and_tests_only_the_bars_after_it(lab):
    with refused("request.invalid_argument") as caught:
        prove(lab, TREND)
    assert "seen_until" in caught.value.message
    (suggested,) = backtest(lab, TREND)["next"]
    assert "proof.cannot_survive" in codes(lab.call(suggested["tool"], suggested["arguments"])["warnings"])
    assert listed(lab)["openings"] == 0
    assert prove(lab, TREND, seen_until="1993-06-30")["sealed_period"]["start"].startswith("1993-07-01")


@pytest.mark.parametrize(
    ("script", "code"),
    [
        (PEEKING, "pine.lookahead"),
        (pine(either_way("week > close", 'week = security(tickerid, "W", close)'), "", 2), "pine.lookahead"),
        (pine(either_way("rising and bar_index < last_bar_index - 900", RISING)), "pine.last_bar"),
        (pine(either_way("rising and time < last_bar_time - 1e10", RISING)), "pine.last_bar"),
    ],
)
def test_a_script_that_sees_the_future_is_backtested_with_a_warning_and_never_judged(lab, script, code):
    result = backtest(lab, script)
    assert message(result, code).startswith("Line ") and "pine.sees_future" in codes(result["warnings"])
    assert [call["tool"] for call in result["next"]] == ["start_here"]
    with refused("script.future_reference") as caught:
        prove(lab, script, **NEVER)
    assert caught.value.details["lines"]
    session = lab.start_autoresearch("X").session_id
    with refused("script.future_reference"):
        lab.submit_autoresearch_script(session, script)
    assert listed(lab)["openings"] == 0


def test_cutting_off_later_bars_finds_what_no_pattern_does(lab, monkeypatch):
    monkeypatch.setattr(future, "written", lambda *_: [])
    for script in (PEEKING, pine(either_way("rising and bar_index < last_bar_index - 900", RISING))):
        with refused("script.future_reference") as caught:
            prove(lab, script, **NEVER)
        assert "cut off" in caught.value.message


def test_a_leak_that_begins_under_the_seal_cannot_survive_either(lab, monkeypatch):
    week = WEEK.format("close[bar_index > 400 ? 0 : 1]")
    script = pine(either_way("count > 2800 ? week > close : rising", f"{COUNTING}\nweek = {week}"))
    with refused("script.future_reference"):
        prove(lab, script, **NEVER)
    monkeypatch.setattr(future, "written", lambda *_: [])
    proof = prove(lab, script, **NEVER)
    assert failed(proof) == {"seal_budget"} and "sees the future" in " ".join(proof["reasons"])


def test_an_offset_that_is_set_to_0_is_a_leak_and_cannot_be_swept(lab):
    script = pine(either_way("week > close", f"back = input.int(1)\nweek = {WEEK.format('close[back]')}"))
    with refused("request.invalid_argument"):
        prove(lab, script, ranges={"back": {"min": 0, "max": 2}}, **NEVER)
    with refused("script.future_reference"):
        prove(lab, script, params={"back": 0}, **NEVER)


@pytest.mark.parametrize(
    "request_",
    [
        WEEK.format("close[1]"),
        WEEK.format("open"),
        WEEK.format("close").replace('"W"', '"D"'),
        'request.security(syminfo.tickerid, "W", ta.sma(close, 2))',
        'request.security("Y", "W", close) * 0 + open',
    ],
)
def test_honest_requests_are_judged(lab, request_):
    bring(lab, market(seed=1), "Y")
    script = pine(either_way("close >= other", f"other = {request_}"))
    assert not {"pine.sees_future", "pine.lookahead"} & codes(backtest(lab, script)["warnings"])
    assert prove(lab, script, dry_run=True, **NEVER)["variants"] == 1


def test_a_script_that_looks_ahead_reads_no_sealed_bar(lab, tmp_path):
    """The last training bar lies inside a month, whose close is sealed."""
    bars, other = market(), Lab(tmp_path / "other", reports=False)
    factor = np.where(np.arange(len(bars)) < listed(lab)["training_bars"], 1, 3)
    bring(other, replace(bars, **{name: getattr(bars, name) * factor for name in PRICES}))
    month = WEEK.replace('"W"', '"M"').format("close")
    side = "bar_index % 2 == 0 ? strategy.long : strategy.short"
    script = pine(f'strategy.entry("E", {side}, {month} / 100 + last_bar_index)')
    first, second = (backtest(each, script) for each in (lab, other))
    assert first["metrics"] == second["metrics"] and first["metrics"]["trades"] > 2000


@pytest.mark.parametrize(
    "fault",
    ['runtime.error("a sealed price is " + str.tostring(close))', "x := array.get(array.new_float(1), int(close))"],
)
def test_an_error_under_the_seal_spends_the_opening_and_names_no_price(lab, fault):
    script = pine(either_way("rising and x == 0", f"{COUNTING}\nx = 0.0\nif count == 3000\n    {fault}"))
    proof = prove(lab, script, **NEVER)
    assert (proof["verdict"], proof["sealed"]["trades"], listed(lab)["openings"]) == ("inconclusive", 0, 1)
    said = message(proof, "proof.run_failed")
    assert "Line 8" in said and str(int(market().close[2999])) not in said
    assert "error" in proof["advice"] and prove(lab, script, **NEVER)["proof_id"] == proof["proof_id"]
    assert "seal_budget" in failed(prove(lab, TREND, seen_until="1993-06-30"))  # the error could have chosen that date


def test_a_script_cannot_drop_a_market_by_failing_on_it(lab):
    bring(lab, market(seed=1), "Y")
    failing = 'if count == 3900 and syminfo.ticker == "Y"\n    runtime.error("no")'
    script = pine(either_way("rising", f"{COUNTING}\n{failing}"))
    proof = prove(lab, script, None, datasets=["X", "Y"], **NEVER)
    assert proof["verdict"] == "inconclusive" and proof["sealed"]["trades"] == 0


def test_an_error_while_following_a_shut_proof_costs_the_market_its_blindness(lab):
    script = pine(either_way("not rising", f'{COUNTING}\nif count > 2800 and close > 0\n    runtime.error("high")'))
    shut = prove(lab, script, **NEVER)
    with refused("script.run_failed"):
        lab.follow_proof(shut["proof_id"])
    assert prove(lab, follow(12))["blind"] is False


NAMING = {  # each way's own lines, the bars that it names, and a word of the reason
    "times": ("quarters = array.from(95, 97, 99)", "quarters.includes(int(time / 7862400000))", "date"),
    "a bar's number": ("", "bar_index == 3000", "number"),
    "the month": ("", "month == 2 and dayofweek == 3", "month"),
    "returns": (f"moves = array.from{tuple(k / 7 for k in range(30))}", "moves.includes(close / open)", "numbers"),
    "a price": ("", f"close > {np.median(market().close[2800:]):.2f}", "fixed price"),
    "a counter": ("var count = 0\ncount += 1", "count > 2900 and count < 3300", "starts later"),
    "a count of trades": ("", "strategy.closedtrades < 40", "starts later"),
}


@pytest.mark.parametrize("way", NAMING)
def test_after_an_opening_a_script_that_names_bars_cannot_survive_even_by_its_size_alone(lab, way):
    before, names, reason = NAMING[way]
    size = f"(({names}) ? 0.9 : 0.1) * strategy.equity / close"
    order = f'strategy.entry("E", rising ? strategy.long : strategy.short, {size})'
    prove(lab, follow(20))
    proof = prove(lab, pine(f"{RISING}\n{before}\n{order}"), **NEVER)
    assert proof["seal_opened"] and "seal_budget" in failed(proof)
    assert reason in next(each for each in proof["reasons"] if each.startswith("seal_budget"))


def test_after_an_opening_a_fair_script_survives_whatever_it_draws(lab):
    drawing = "\n".join(f"plot(close * {1 + k / 100})" for k in range(40))
    holding = "if bar_index - strategy.opentrades.entry_bar_index(0) > 60\n    strategy.close_all()"
    prove(lab, follow(20))
    stop = 'strategy.exit("X", loss=9 * ta.atr(14) / syminfo.mintick)'
    proof = prove(lab, f"{TREND}{drawing}\n{holding}\n{stop}", **NEVER)
    assert (proof["verdict"], proof["blind"]) == ("survives", False)


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("tiny_trail", "honest_bars"),
        ("trail_and_stop", "wide_wicks"),
        ("same_bar_target", "wide_wicks"),
        ("stop_entry", "straight_bars"),
        ("on_close", "bouncing_closes"),
        ("limit_on_close", "bouncing_closes"),
        ("immediately", "bouncing_closes"),
    ],
)
def test_a_profit_from_assumed_fills_does_not_survive_on_noise(lab, name, family):
    bring(lab, ORDER_NULLS[family].draw(np.random.default_rng(0), 4000), "NULL")
    owner(lab).set_data("NULL", fee_bps=0)
    proof = prove(lab, PINE_SCRIPTS[name], "NULL", ranges=RANGES, **NEVER)
    flattered = backtest(lab, PINE_SCRIPTS[name], "NULL", params=proof["params"])
    assert flattered["metrics"]["net_return"] > 0.5 and proof["verdict"] != "survives"
    assert ("pine.trailing_path" in codes(flattered["warnings"])) == ("trail" in name)


@pytest.mark.parametrize("name", ["stops_when_ahead", "grows_until_ahead"])
def test_a_script_that_waits_for_luck_needs_a_higher_score(lab, name):
    """The seed is that of a market on which it would survive otherwise."""
    bring(lab, ORDER_NULLS["honest_bars"].draw(np.random.default_rng(129), 6300), "NULL")
    owner(lab).set_data("NULL", fee_bps=0, qty_step=1e-6)
    proof = prove(lab, PINE_SCRIPTS[name], "NULL", **NEVER)
    assert failed(proof) == {"significance", "not_one_event", "fills_at_close"}
    assert 3.2 < min(gates(proof)[name]["value"] for name in failed(proof)) < proof["z_needed"] == 4.83
    assert "4.83 instead of 3.2" in message(proof, "proof.steered")


def test_a_forward_test_counts_neither_waiting_for_luck_nor_seeing_the_future():
    def why(script, bars):
        costs = Costs(fee_bps=0, slippage_ticks=0, tick=1e-6, qty_step=1e-6)
        return why_no_evidence(run_market(scripts.read(script), {}, bars, 4410, costs, Progress()))

    noise = ORDER_NULLS["honest_bars"].draw(np.random.default_rng(129), 6300)
    assert "once it is ahead" in why(PINE_SCRIPTS["grows_until_ahead"], noise)
    assert "sees the future" in why(PEEKING, noise)
    assert why(TREND, market(bars=4800)) is None


@pytest.mark.parametrize("size", ["fixed, default_qty_value=50", "cash, default_qty_value=50000"])
def test_a_fixed_size_is_not_taken_for_steering_although_equity_outgrows_it(lab, size):
    proof = prove(lab, pine(TREND_BODY, f"initial_capital=50000, default_qty_type=strategy.{size}"), **NEVER)
    assert proof["sealed"]["net_return"] > 1 and (proof["verdict"], proof["z_needed"]) == ("survives", 3.2)


def test_a_proof_pays_the_datasets_costs_whatever_the_script_says(lab):
    assert prove(lab, TREND, properties={"commission_value": 0}, dry_run=True, **NEVER)["costs"]["fee_bps"] == 5
    with refused("proof.costs_too_low"):
        prove(lab, TREND, fee_bps=0, **NEVER)
    with refused("request.invalid_argument"):
        prove(lab, TREND, properties={"commission_type": "cash_per_order", "commission_value": -5}, **NEVER)


def test_a_limit_order_beyond_the_price_does_not_escape_slippage(lab):
    owner(lab).set_data("X", slippage_ticks=300_000)
    order = 'strategy.entry("E", rising ? strategy.long : strategy.short{})'
    levels = ("", ", limit=close * (rising ? 2 : 0.5)")
    texts = (pine(f"{RISING}\nif rising != rising[1]\n    {order.format(each)}") for each in levels)
    plain, limit = (gates(prove(lab, each, **NEVER)) for each in texts)
    assert limit["fills_at_close"]["value"] <= plain["significance"]["value"]


def test_running_again_after_each_fill_is_refused_until_it_is_turned_off(lab):
    script = pine(either_way("close > open"), "calc_on_order_fills=true")
    with refused("script.unsupported"):
        backtest(lab, script)
    assert backtest(lab, script, properties={"calc_on_order_fills": False})["metrics"]["trades"]


def test_too_little_capital_keeps_the_seal_shut(lab):
    owner(lab).set_data("X", qty_step=1)
    proof = prove(lab, TREND, properties={"initial_capital": 0.001}, **NEVER)
    assert not proof["seal_opened"] and "capital" in proof["advice"]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (either_way('request.security(syminfo.tickerid, "W", close) > open'), "pine.repainting"),
        (either_way('request.security(ticker.heikinashi(syminfo.tickerid), "D", close) > open'), "pine.heikin_ashi"),
        ('strategy.exit("X", trail_points=1, trail_offset=1)' + either_way("close > open"), "pine.tight_trail"),
    ],
)
def test_what_flatters_a_script_is_named_by_line_in_every_result(lab, body, code):
    script = pine(body)
    results = [lab.validate_sandbox_strategy(script).to_json(), backtest(lab, script), prove(lab, script, **NEVER)]
    assert all(message(result, code).startswith("Line 3: ") for result in results)
    assert all(message(result, "pine.no_costs").startswith("Line 2: ") for result in results)
