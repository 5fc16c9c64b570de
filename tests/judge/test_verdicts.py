from dataclasses import replace

import numpy as np
import pytest

from arenalab.core.synthetic import plain_bars
from arenalab.judge.gates import MEANINGS
from arenalab.judge.models import Gate
from arenalab.judge.verdict import Facts, cause_of, verdict_of
from tests.support.markets import (
    FOLLOW,
    as_file,
    backtest,
    bring,
    failed,
    follow,
    gates,
    listed,
    market,
    owner,
    prove,
    refused,
    script,
    trades,
)

ALWAYS = [name for name in MEANINGS if name not in ("validation", "fills_at_close")]


def says(proof, words):
    return words in " ".join(proof["reasons"])


def test_a_planted_edge_survives_with_every_gate_explained(lab):
    bring(lab, market())
    proof = prove(lab, FOLLOW)
    assert (proof["verdict"], proof["seal_opened"], proof["sealed_bars_read"]) == ("survives", True, 1200)
    assert list(gates(proof)) == ALWAYS
    assert all(
        gate["passed"] and gate["meaning"] and None not in (gate["value"], gate["threshold"]) for gate in proof["gates"]
    )
    assert proof["attempts"] == {"new": 4, "total": 4}
    assert proof["data_fingerprint"] == listed(lab)["fingerprint"]
    assert proof["data_origin"] == "the file 'bars.csv'"
    assert trades(proof)[0]["entry_time"] > listed(lab)["sealed_from"]
    assert np.prod(np.add(proof["folds"], 1)) - 1 == pytest.approx(proof["sealed"]["net_return"])


def test_the_same_request_returns_the_stored_proof_however_it_is_written(lab):
    bring(lab, market())
    first = prove(lab, FOLLOW)
    assert prove(lab, FOLLOW.replace("Test", "Renamed").replace("EMA", "ema") + "# again") == first
    assert lab.call("get_proof", {"proof_id": first["proof_id"]}) == first
    alone = prove(lab, follow(first["params"]["n"]))
    assert (alone["opening"], alone["sealed"], alone["attempts"]["new"]) == (1, first["sealed"], 0)
    assert listed(lab)["openings"] == 1


def test_a_dry_run_counts_but_opens_and_stores_nothing(lab):
    bring(lab, market())
    dry = prove(lab, FOLLOW, dry_run=True)
    assert (list(gates(dry)), dry["z_needed"], dry["openings_left"], dry["would_open"]) == (ALWAYS[:4], 3.2, 5, True)
    assert not {"verdict", "sealed", "proof_id"} & set(dry)
    assert (listed(lab)["attempts"], listed(lab)["openings"], lab.list_proofs().total) == (4, 0, 0)
    assert prove(lab, FOLLOW)["gates"][:4] == dry["gates"]


def test_the_choice_is_the_best_single_score_among_variants_that_trade_enough(lab):
    bring(lab, market("weak_trend", 3000, seed=2))
    grid = script("ROC(n) > 2 * n", None, "timeout: 4 bars", params="n: min=1 max=9")
    singles = [backtest(lab, grid, params={"n": n}) for n in range(1, 10)]
    enough = [each for each in singles if each["events"] * 900 / 2100 >= 25]
    assert 0 < len(enough) < len(singles)
    assert prove(lab, grid, dry_run=True)["params"] == max(enough, key=lambda each: each["score"])["params"]


def test_many_attempts_on_noise_are_a_mirage_with_the_seal_shut(lab):
    proof = prove(lab, lab.start_here().example, "NOISE:1d")
    assert proof["training"]["net_return"] > 2
    assert (proof["verdict"], proof["sealed"], proof["sealed_bars_read"]) == ("mirage", None, 0)
    assert failed(proof) == {"deflated_sharpe"} and says(proof, "number of attempts")
    assert [gate["passed"] for gate in proof["gates"][4:]] == [None] * 10
    assert listed(lab, "NOISE:1d")["openings"] == 0


def test_declared_attempts_raise_the_bar_and_stay_counted_once(lab):
    bring(lab, market("weak_trend", 1200, seed=3))
    assert prove(lab, follow(20), dry_run=True)["would_open"]
    prove(lab, follow(20), dry_run=True, declared_attempts=10**7)
    proof = prove(lab, follow(20), declared_attempts=10**7)
    assert (failed(proof), proof["attempts"]["total"]) == ({"deflated_sharpe"}, 10**7 + 1)
    assert backtest(lab, follow(21))["attempts"]["total"] == 10**7 + 2


def test_a_rule_that_rarely_trades_is_inconclusive_and_learns_how_many_bars_it_lacks(lab):
    bring(lab, market())
    assert (
        prove(lab, script("close crosses above SMA(400)", None, "timeout: 600 bars"))["more_bars"] is None
    )  # 30 years
    proof = prove(lab, script("close crosses above SMA(20)", None, "timeout: 100 bars"))
    expected = gates(proof)["expected_events"]["value"]
    assert (proof["verdict"], proof["seal_opened"]) == ("inconclusive", False)
    assert proof["more_bars"] == pytest.approx(1200 * (15 / expected - 1), abs=1)


def test_a_long_warm_up_cannot_act_as_a_calendar(lab):
    bring(lab, market())
    proof = prove(lab, script("close > EMA(10) and close[1500] > 0"))
    assert (proof["verdict"], gates(proof)["expected_events"]["value"]) == ("inconclusive", 0)
    assert says(proof, "calendar")


def after_trend(sealed_moves):
    trained = market(bars=2800)
    return plain_bars(np.append(np.log(trained.close / trained.open), sealed_moves))


def noise(seed, size=0.012):
    return size * np.random.default_rng(seed).standard_normal(1200)


def test_a_mirage_names_the_markets_own_rise(lab):
    bring(lab, after_trend(0.004 + np.diff(noise(1), prepend=0) * 0.3 + noise(2, 0.008)))
    proof = prove(lab, script("close > EMA(15)"))
    assert (proof["verdict"], proof["sealed"]["net_return"] > 0) == ("mirage", True)
    assert says(proof, "market's own rise")


def test_a_mirage_names_costs(lab):
    bring(lab, market())
    proof = prove(lab, script("close > open", "close < open"), fee_bps=60)
    assert proof["verdict"] == "mirage" and says(proof, "costs eat it")


def test_a_mirage_names_one_crash(lab):
    moves = np.diff(noise(4), prepend=0) * 0.15 + noise(5, 0.005)
    moves[600:625], moves[625:650] = -0.05, 0.05
    bring(lab, after_trend(moves))
    proof = prove(lab, follow(15))
    assert gates(proof)["significance"]["value"] > 3.2
    assert proof["verdict"] == "mirage" and says(proof, "one crash")


def test_weak_evidence_is_inconclusive_and_says_what_would_settle_it(lab):
    bring(lab, market("weak_trend", 2000, seed=1))
    proof = prove(lab, follow(40))
    z = min(gates(proof)[name]["value"] for name in ("significance", "not_one_event"))
    assert proof["verdict"] == "inconclusive" and says(proof, "luck alone") and says(proof, "would settle it")
    assert proof["more_bars"] == pytest.approx(600 * ((3.8 / z) ** 2 - 1), abs=1)


def test_a_bracket_that_profits_only_from_the_assumed_path_does_not_survive(lab):
    rng = np.random.default_rng(0)
    bars = plain_bars(0.0005 * rng.standard_normal(4000), wick=0.01)
    bars = replace(bars, high=np.maximum(bars.open, bars.close) * 1.005)  # the path goes up first, on every bar
    owner(lab).import_data(as_file(lab, bars), "X", fee_bps=0)
    tight = script("close > 0", None, "stop_loss: 0.2%", "take_profit: 0.2%")
    explored = backtest(lab, tight)
    assert explored["metrics"]["net_return"] > 100 and "run.ambiguous_exits" in str(explored["warnings"])
    assert prove(lab, tight)["verdict"] == "mirage"


def test_a_stop_that_profits_only_from_exact_fills_does_not_survive(lab):
    """Bars that run straight from open to close never come back through a stop, so any tight stop seems to pay."""
    bring(lab, market("thin_wicks"))
    proof = prove(lab, script("close > open", None, "stop_loss: 0.5%", "timeout: 1 bars"))
    assert gates(proof)["significance"]["value"] > 4
    assert failed(proof) == {"fills_at_close"} and says(proof, "exact level")


def test_a_real_edge_survives_with_a_stop(lab):
    bring(lab, market())
    proof = prove(lab, script("close > EMA(15)", "close < EMA(15)", "stop_loss: 2%"))
    assert (proof["verdict"], gates(proof)["fills_at_close"]["passed"]) == ("survives", True)


@pytest.mark.parametrize("lower", [{"fee_bps": 4.9}, {"slippage_ticks": 0}])
def test_costs_may_be_raised_but_not_lowered(lab, lower):
    bring(lab, market())
    owner(lab).set_data("X", slippage_ticks=1)
    with refused("proof.costs_too_low"):
        prove(lab, FOLLOW, **lower)
    assert listed(lab)["attempts"] == 0
    assert prove(lab, FOLLOW, fee_bps=9)["costs"]["fee_bps"] == 9


SHUT = Facts(ruined=False, own_search_passes=False, training_years=10, sealed_years=None)
OPEN = SHUT._replace(sealed_years=4)


@pytest.mark.parametrize(
    ("failing", "score", "facts", "verdict", "cause"),
    [
        ((), 4, OPEN, "survives", None),
        (("expected_events", "training_edge"), 4, SHUT, "inconclusive", "too_few_events"),
        (("expected_events", "training_edge"), 4, SHUT._replace(ruined=True), "mirage", "ruined"),
        (("training_edge", "deflated_sharpe"), 4, SHUT, "mirage", "no_edge"),
        *(((name,), 4, SHUT, "mirage", "luck") for name in ("deflated_sharpe", "pbo")),
        (("deflated_sharpe", "pbo"), 4, SHUT._replace(own_search_passes=True), "inconclusive", "crowded_market"),
        (("independent_events", "profitable"), -1, OPEN, "inconclusive", "too_few_events"),
        (("independent_events", "profitable"), -1, OPEN._replace(ruined=True), "mirage", "ruined"),
        (("ambiguous_exits",), -2, OPEN, "mirage", "fills"),
        (("significance", "profitable"), -1, OPEN, "mirage", "collapsed"),
        (("significance",), 1, OPEN._replace(sealed_years=30), "mirage", "ruled_out"),
        (("significance",), 0, OPEN, "mirage", "lost"),
        (("profitable",), 4, OPEN, "mirage", "lost"),
        (("seal_budget",), 4, OPEN, "inconclusive", "seen"),
        *(((name,), 4, OPEN, "inconclusive", "suspect_data") for name in ("real_fills", "cost_margin")),
        (("deflated_sharpe",), 4, OPEN, "inconclusive", "crowded_market"),
        (("significance",), 1.6, OPEN, "inconclusive", "weak"),
        *(((name,), 2, OPEN, "inconclusive", "promising") for name in ("significance", "folds", "beats_buy_and_hold")),
    ],
)
def test_the_first_case_that_applies_decides(failing, score, facts, verdict, cause):
    """The training score is 3 over 10 years."""
    values = dict.fromkeys(ALWAYS, score) | {"training_edge": 3}
    table = {
        name: Gate(name=name, passed=name not in failing, value=values[name], threshold=0, meaning="")
        for name in ALWAYS
    }
    assert (verdict_of(cause_of(table, facts)), cause_of(table, facts)) == (verdict, cause)
