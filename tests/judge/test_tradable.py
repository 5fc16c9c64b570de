"""Nothing survives that cannot be traded: faults of a price file, edges under any cost, and too little capital."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr

from arenalab.calibration import rules
from arenalab.calibration.artifacts import ARTIFACTS
from arenalab.calibration.markets import on_weekdays
from arenalab.stats.price_quality import rank_correlation, suspect_opens
from tests.support.markets import (
    FOLLOW,
    PRICES,
    as_file,
    backtest,
    bring,
    codes,
    failed,
    gates,
    listed,
    market,
    owner,
    prove,
    scaled,
    script,
    trades,
)


def faulty(family, seed=1):
    return ARTIFACTS[family].draw(np.random.default_rng(seed), 6300)


@pytest.mark.parametrize("family", ["copied_opens", "smoothed_index", "bid_ask_bounce", "bad_ticks"])
def test_a_fault_of_the_file_passes_the_scores_and_fails_on_its_fills(lab, family):
    bring(lab, faulty(family))
    proof = prove(lab, rules.for_edge(family)[0])
    assert (proof["verdict"], proof["cause"], failed(proof)) == ("inconclusive", "suspect_data", {"real_fills"})
    assert "instrument that you can trade" in proof["advice"] and proof["more_bars"] is None
    assert any(reason.startswith("real_fills:") and "X:1d" in reason for reason in proof["reasons"])


@pytest.mark.parametrize(("family", "rule"), [("rebound", rules.FADE), ("trend", FOLLOW), ("trend_real_opens", FOLLOW)])
def test_a_real_edge_survives_with_real_opens_or_one_bar_late(lab, family, rule):
    bring(lab, market(family, 6300))
    proof = prove(lab, rule)
    assert (proof["verdict"], proof["cause"], proof["judge_version"]) == ("survives", None, 2)
    assert proof["next"][0]["tool"] == "export_sandbox_pine"
    told = {"rebound": {"proof.first_fill"}, "trend": {"proof.suspect_opens"}}.get(family, set())
    assert codes(proof["warnings"]) & {"proof.first_fill", "proof.suspect_opens"} == told


def test_one_faulty_market_cannot_carry_a_list_and_does_not_spoil_one(lab):
    for symbol, bars in {"BAD": faulty("copied_opens"), "ALSO_GOOD": market("rebound", 6300)}.items():
        bring(lab, bars, symbol)
    fair = market("rebound", 6300, seed=5)
    bring(lab, fair, "GOOD")
    bring(lab, market("random_walk", 6300, seed=8), "COPIED")
    assert prove(lab, rules.FADE, None, datasets=["GOOD", "ALSO_GOOD", "COPIED"])["verdict"] == "survives"
    bring(lab, faulty("copied_opens", 2), "BAD2")
    bring(lab, market("weekday", 6300, seed=7), "CLEAN")
    assert "real_fills" in failed(prove(lab, rules.FOLLOW, None, datasets=["BAD", "BAD2", "CLEAN"]))


def test_only_the_user_can_state_a_spread_and_it_is_paid(lab):
    bring(lab, faulty("bid_ask_bounce"))
    with pytest.raises(Exception, match="unknown_argument"):
        prove(lab, rules.FADE, spread_bps=1)
    owner(lab).set_data("X", spread_bps=120)
    assert prove(lab, rules.FADE)["cause"] in ("no_edge", "ruined")
    owner(lab).set_data("X", spread_bps=1)
    proof = prove(lab, rules.FADE)
    assert gates(proof)["real_fills"]["passed"] and "proof.stated_spread" in codes(proof["warnings"])
    assert lab.call("get_proof", {"proof_id": proof["proof_id"]})["warnings"] == proof["warnings"]


def test_a_survivor_leads_with_costs_that_were_lowered_after_an_opening(lab):
    bring(lab, faulty("copied_opens"))
    assert prove(lab, rules.FOLLOW)["cause"] == "suspect_data"
    owner(lab).set_data("X", fee_bps=0, spread_bps=0.01)
    proof = prove(lab, rules.FOLLOW)
    assert {"proof.lower_costs", "proof.first_fill"} <= codes(proof["warnings"])
    assert proof["verdict"] == "survives" and "lower costs" in proof["summary"] and "broker" in proof["advice"]


def test_an_edge_under_any_real_cost_does_not_survive(lab):
    owner(lab).import_data(as_file(lab, faulty("under_any_cost")), "X", fee_bps=0)
    proof = prove(lab, rules.FADE)
    assert (proof["cause"], failed(proof)) == ("suspect_data", {"cost_margin"})
    assert 0 < proof["break_even_bps"] < 1 and "proof.no_costs" in codes(proof["warnings"])


def test_the_break_even_cost_and_the_margin_are_those_of_a_backtest(lab):
    bring(lab, market("rebound", 6300))
    proof = prove(lab, rules.FADE)
    owner(lab).unseal_data("X")

    def net_return(fee_bps):
        return backtest(lab, rules.FADE, start=proof["sealed_period"]["start"], fee_bps=fee_bps)["metrics"][
            "net_return"
        ]

    assert gates(proof)["cost_margin"]["value"] == net_return(10)
    assert net_return(0.99 * proof["break_even_bps"]) > 0 > net_return(1.01 * proof["break_even_bps"])


def index(at_seal, jump=1.0):
    """Whole units of a trending market with this price at the seal, times `jump` from the second sealed bar on."""
    bars = on_weekdays(market())
    bars = scaled(bars, at_seal / bars.close[2799])
    return replace(bars, **{name: getattr(bars, name) * np.where(np.arange(4000) > 2800, jump, 1) for name in PRICES})


def test_no_opening_is_spent_on_a_run_that_cannot_buy_one_unit(lab):
    bring(lab, index(15_000))
    proof = prove(lab, FOLLOW)
    assert (proof["seal_opened"], proof["cause"], listed(lab)["openings"]) == (False, "too_few_events", 0)
    assert "capital" in proof["summary"] and "capital" in proof["advice"] and "15,000" in proof["advice"]
    assert prove(lab, FOLLOW.replace("params:", "capital: 100000000\nparams:"))["verdict"] == "survives"


def test_prices_that_outgrow_the_capital_under_the_seal_are_judged_on_fractions(lab):
    bars = index(1.0)
    rise = np.where(np.arange(4000) >= 2800, 20_000 / bars.low[2800:].min(), 1)
    owner(lab).import_data(as_file(lab, replace(bars, **{name: getattr(bars, name) * rise for name in PRICES})), "X")
    proof = prove(lab, FOLLOW)
    assert proof["sealed"]["trades"] > 20 and "proof.fractional_units" in codes(proof["warnings"])
    assert 0 < float(trades(proof)[0]["qty"]) < 1 and lab.export_sandbox_pine(proof["proof_id"]).judged


def test_a_short_that_is_wiped_out_is_a_mirage_however_few_its_trades(lab):
    bars = market("trend", 4000)
    rise = np.exp(0.3 * np.clip(np.arange(4000) - 2802, 0, 12))
    falling = np.where(
        np.arange(4000) > 2780, bars.close[2780] / bars.close * 0.99 ** (np.arange(4000) - 2780).clip(0, 22), 1
    )
    bring(lab, replace(bars, **{name: getattr(bars, name) * falling * rise for name in PRICES}))
    proof = prove(lab, script(None, "close < EMA(10)", "timeout: 12 bars", "signal_exit: off"))
    assert (proof["verdict"], proof["cause"], proof["seal_opened"]) == ("mirage", "ruined", True)
    assert (
        proof["sealed"]["net_return"] < -1
        and proof["sealed"]["trades"] < 20
        and not (proof["sealed"]["sharpe"] or 0) > 0
    )


def test_each_sign_of_unreal_opens_is_named():
    rng = np.random.default_rng(0)
    gaps, bodies = rng.normal(0, 0.005, 2000), rng.normal(0, 0.01, 2000)

    def fault(gaps, bodies):
        closes = np.exp(np.cumsum(gaps + bodies))
        return suspect_opens(np.where(bodies == 0, closes, closes / np.exp(bodies)), closes)

    assert fault(gaps, bodies) is None
    assert "repeat the close" in fault(gaps * (rng.random(2000) > 0.3), bodies)
    assert "reversed" in fault(gaps, bodies - 0.5 * gaps) and "goes on" in fault(gaps, bodies + 0.5 * gaps)
    assert "exactly at their open" in fault(gaps, bodies * (rng.random(2000) > 0.15))
    assert rank_correlation(gaps.round(3), bodies.round(2)) == pytest.approx(
        spearmanr(gaps.round(3), bodies.round(2))[0]
    )
