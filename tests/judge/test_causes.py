"""What a verdict says besides itself: its cause, the forecast before it, the interval after it, and open_anyway."""

import math
from statistics import NormalDist

import numpy as np
import pytest

from arenalab.stats.scores import Hedge, MarketReturns
from tests.stats.hedge_bias import momentum
from tests.support.markets import (
    FOLLOW,
    as_file,
    bring,
    codes,
    failed,
    follow,
    gates,
    listed,
    market,
    owner,
    prove,
    script,
)

OTHERS = script("ROC(a) < ROC(b)", params="a: min=2 max=41\n    b: min=42 max=91")
PLAIN = follow(20)


def test_a_search_is_luck_and_so_is_its_winner_alone(lab):
    owner(lab).import_data(as_file(lab, market("random_walk", seed=0)), "X", fee_bps=0)
    searched = prove(lab, OTHERS)
    assert (searched["verdict"], searched["cause"]) == ("mirage", "luck")
    assert [call["tool"] for call in searched["next"]] == ["start_here", "export_sandbox_pine"]
    winner = script("ROC({a}) < ROC({b})".format(**searched["params"]))
    assert prove(lab, winner)["cause"] == "luck"


def test_other_attempts_make_no_mirage_and_open_anyway_counts_them_on_all_bars(lab):
    owner(lab).import_data(as_file(lab, market("weak_trend", 4000, seed=1)), "X", holdout=0.65)
    prove(lab, OTHERS, declared_attempts=10_000_000, dry_run=True)
    shut = prove(lab, PLAIN)
    assert (shut["verdict"], shut["cause"], shut["seal_opened"]) == ("inconclusive", "crowded_market", False)
    assert shut["next"][0]["arguments"].items() >= {"open_anyway": True, "dry_run": True}.items()
    assert lab.call(**shut["next"][0])["would_open"] and listed(lab)["openings"] == 0
    forced = prove(lab, PLAIN, open_anyway=True)
    assert forced["opened_anyway"] and forced["attempts"]["total"] > 10_000_000
    assert forced["deflated_sharpe"] < 0.5 <= gates(forced)["deflated_sharpe"]["value"]
    assert forced["verdict"] == "survives"
    assert (prove(lab, PLAIN, open_anyway=True), prove(lab, PLAIN)["proof_id"]) == (forced, shut["proof_id"])
    assert listed(lab)["openings"] == 1


def test_open_anyway_opens_nothing_for_a_rule_without_an_edge_and_nothing_twice(lab):
    bring(lab, market())
    refused = prove(lab, script("close < EMA(10)"), open_anyway=True)
    assert (refused["cause"], refused["seal_opened"]) == ("no_edge", False)
    assert "proof.cannot_open_anyway" in codes(refused["warnings"])
    needless = prove(lab, FOLLOW, open_anyway=True)
    assert not needless["opened_anyway"] and prove(lab, FOLLOW) == needless and listed(lab)["openings"] == 1


def test_the_forecast_and_the_interval_follow_their_formulas(lab):
    bring(lab, market("weak_trend"))
    dry, proof = prove(lab, follow(20), dry_run=True), prove(lab, follow(20))
    assert dry["forecast"] == proof["forecast"]
    years, (_, strong, half) = dry["forecast"]["sealed_years"], dry["forecast"]["prospects"]
    assert years == pytest.approx(1200 / 365.25, abs=0.01) and strong["years_for_80_percent"] == 17.6
    assert strong["chance"] == pytest.approx(NormalDist().cdf(math.sqrt(years) - 3.35), abs=1e-3)
    assert half["sharpe"] == pytest.approx(dry["score"] / math.sqrt(2800 / 365.25) / 2, abs=0.01)
    assert ("proof.low_chance" in codes(dry["warnings"])) == (half["chance"] < 0.1)
    score = gates(proof)["significance"]["value"]
    assert proof["sharpe_interval"] == pytest.approx(
        [(score + side * 1.645) / math.sqrt(years) for side in (-1, 1)], 0.01
    )


def test_markets_that_move_together_add_little_to_the_forecast(lab):
    from arenalab.calibration.markets import EDGES, moving_together

    for k, bars in enumerate(moving_together(EDGES["trend"], np.random.default_rng(0), 1500, 6, 0.85)):
        bring(lab, bars, f"A{k}")
        bring(lab, market(bars=1500, seed=k + 1), f"B{k}")
    alike, apart = (prove(lab, follow(12), None, datasets=[f"{c}{k}" for k in range(6)], dry_run=True) for c in "AB")
    assert alike["forecast"]["independent_markets"] < 2 < 5 < apart["forecast"]["independent_markets"]
    assert "proof.markets_alike" in codes(alike["warnings"]) - codes(apart["warnings"])


def test_a_faint_sealed_score_is_not_told_to_wait_for_centuries(lab):
    found = []
    for seed in range(6):
        bring(lab, market("ends_at_seal", seed=seed), f"M{seed}")
        found.append(prove(lab, follow(40), f"M{seed}"))
    weak = [proof for proof in found if proof["verdict"] == "inconclusive" and "significance" in failed(proof)]
    assert weak and all(proof["more_bars"] is None or proof["more_bars"] <= 30 * 366 for proof in weak)
    assert all(proof["advice"] and proof["cause"] for proof in found)


def test_the_hedge_leaves_out_the_bars_that_a_return_shapes():
    rng = np.random.default_rng(0)
    exposure, benchmark, returns = rng.standard_normal((3, 50))
    run = MarketReturns(returns, returns, exposure, benchmark, lookback=7)
    kept = [np.delete(np.arange(50), np.arange(t + 1, t + 8) % 50) for t in range(50)]
    assert run.hedge_ratio(Hedge.POSITION) == pytest.approx([exposure[at].mean() for at in kept])
    assert run.hedge_ratio(Hedge.BETA) == pytest.approx(
        [returns[at] @ benchmark[at] / (benchmark[at] @ benchmark[at]) for at in kept]
    )
    biased, fair = np.mean([momentum(rng, 30, 600, 100) for _ in range(60)], axis=0)
    assert biased < -1.3 and abs(fair) < 0.45
