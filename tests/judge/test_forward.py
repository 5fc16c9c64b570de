"""Forward tests through the Lab's tools: what counts as evidence, and what following costs."""

import json
import math

import numpy as np
import pytest

from arenalab.calibration import forward as calibration
from arenalab.calibration.artifacts import ARTIFACTS
from arenalab.calibration.markets import KNOWN_SHARPES
from arenalab.calibration.rules import FOLLOW as FOLLOW_YESTERDAY
from arenalab.calibration.rules import MOMENTUM
from arenalab.core.bars import Costs
from arenalab.core.progress import Progress
from arenalab.core.times import iso
from arenalab.judge import daily_checks
from arenalab.judge.forward import reaches
from arenalab.judge.runs.single import run_market
from arenalab.languages.arena.parser import parse
from arenalab.stats.evidence import e_value
from tests.support.markets import bring, codes, failed, follow, listed, market, part, prove, refused, script, trades

WHOLE = market(bars=3200)
BARS = part(WHOLE, 0, 2000)


def losing(n=9):
    return script(f"close < EMA({n})", f"close > EMA({n})")


def recheck(lab, proof):
    return lab.call("recheck_proof", {"proof_id": proof["proof_id"]})


def start(lab, proof):
    return lab.call("follow_proof", {"proof_id": proof["proof_id"]})


@pytest.mark.parametrize(("score", "years"), [(0, 1), (-2, 3), (2.5, 0.2), (3.2, 7.5), (5, 25)])
def test_the_e_value_is_the_likelihood_ratio_of_a_half_normal_sharpe(score, years):
    sharpe = (np.arange(120_000) + 0.5) / 10_000
    ratio = math.sqrt(2 / math.pi) * np.exp(sharpe * math.sqrt(years) * score - sharpe**2 * (years + 1) / 2)
    assert e_value(score, years) == pytest.approx(ratio.sum() / 10_000)
    assert math.isfinite(e_value(1e3, years))


def test_a_real_edge_waits_then_graduates_and_its_verdict_stays(lab):
    bring(lab, BARS)
    proof = prove(lab, follow(10))
    assert {"tool": "follow_proof", "arguments": {"proof_id": proof["proof_id"]}} in proof["next"]
    first = start(lab, proof)
    assert (first["status"], first["e_value"], first["signal"]["as_of"]) == ("waiting", None, iso(BARS.time[-1]))
    bring(lab, WHOLE)
    result = recheck(lab, proof)
    assert (result["status"], result["fresh_bars"], result["bars_after_proof"]) == ("graduated", 1200, 0)
    assert result["e_value"] == pytest.approx(e_value(result["z"], 1199 / 365.25), rel=1e-2)
    assert result["graduation_window"]["start"] == proof["sealed_period"]["start"]
    assert {"real_fills", "cost_margin"} < {gate["name"] for gate in result["gates"]}
    assert len(trades(result)) == result["metrics"]["trades"] + bool(result["signal"]["qty"])
    assert {"forward.old_bars", "forward.stale_data"} <= codes(result["warnings"])
    assert recheck(lab, proof) == result and lab.call("get_proof", {"proof_id": proof["proof_id"]}) == proof
    assert len(json.dumps(result)) < 6000


def test_each_followed_or_rechecked_rule_raises_the_thresholds_and_seen_bars_never_count(lab):
    bring(lab, BARS)
    first, second = prove(lab, follow(10)), prove(lab, follow(12))
    bring(lab, part(WHOLE, 0, 2600))
    assert recheck(lab, first)["supported_at"] == 20
    late = recheck(lab, second)
    assert (late["fresh_bars"], late["z"] > 2, late["e_value"], late["status"]) == (600, True, None, "waiting")
    bring(lab, WHOLE)
    late = recheck(lab, second)
    assert (late["supported_at"], late["graduates_at"], start(lab, first)["rules_followed"]) == (40, 2000, 2)
    assert late["evidence_window"]["start"] == late["graduation_window"]["start"] == iso(WHOLE.time[2600])


def test_a_shut_proof_counts_no_stored_bar_and_costs_later_proofs(lab):
    bring(lab, BARS)
    proof = prove(lab, losing())
    with refused("proof.not_opened"):
        recheck(lab, proof)
    bring(lab, part(WHOLE, 0, 2400))
    before, result = listed(lab), start(lab, proof)
    assert (result["fresh_bars"], result["metrics"], result["trades_file"], listed(lab)) == (0, None, None, before)
    bring(lab, WHOLE)
    result = recheck(lab, proof)
    assert (result["status"], result["window"]["start"]) == ("failing", iso(WHOLE.time[2400]))
    assert min(row["entry_time"] for row in trades(result)) > iso(WHOLE.time[2400])
    assert prove(lab, follow(10), dry_run=True)["z_needed"] == 3.2
    start(lab, prove(lab, losing(10)))
    assert prove(lab, follow(10), dry_run=True)["z_needed"] == 3.8
    for n in range(11, 15):
        start(lab, prove(lab, losing(n)))
    later = prove(lab, follow(10))
    assert (later["opening"], later["blind"], later["cause"], failed(later)) == (1, False, "seen", {"seal_budget"})


def test_following_is_refused_during_research_and_leaves_no_trace(lab):
    bring(lab, BARS)
    proof = prove(lab, losing())
    session = lab.start_autoresearch("X").session_id
    with refused("autoresearch.test_period_sealed"):
        start(lab, proof)
    lab.abandon_autoresearch(session)
    assert prove(lab, follow(10))["blind"] is True
    with refused("proof.not_opened"):
        recheck(lab, proof)


def test_an_untied_file_cannot_graduate_until_one_spans_the_join(lab):
    bring(lab, BARS)
    proof = prove(lab, follow(10))
    bring(lab, part(WHOLE, 2000))
    assert recheck(lab, proof)["status"] == "supported"
    bring(lab, WHOLE)
    assert recheck(lab, proof)["status"] == "graduated"


def test_old_bars_imported_bit_by_bit_cannot_support_a_rule_that_could_name_them(lab):
    bring(lab, BARS)
    prove(lab, follow(10))
    proof = prove(lab, script("close > EMA(10) and close > 0.0001", "close < EMA(10)"))
    start(lab, proof)
    for end in (2400, 2800, 3200):
        bring(lab, part(WHOLE, end - 405, end))
        result = recheck(lab, proof)
        assert result["status"] == "waiting"
    assert result["e_value"] > result["graduates_at"] and "fixed number" in result["reading"]


def test_bars_that_a_twin_held_or_the_author_saw_are_not_fresh(lab):
    bring(lab, BARS)
    bring(lab, part(WHOLE, 0, 2500), "TWIN")
    held, seen = prove(lab, losing()), prove(lab, follow(10), seen_until=iso(WHOLE.time[2800])[:10])
    start(lab, held), start(lab, seen)
    bring(lab, WHOLE)
    assert recheck(lab, held)["evidence_window"]["start"] == iso(WHOLE.time[2500])
    assert recheck(lab, seen)["graduation_window"]["start"] == iso(WHOLE.time[2801])


def test_a_fault_of_the_data_does_not_graduate(lab):
    whole = ARTIFACTS["copied_opens"].draw(np.random.default_rng(0), 5000)
    bring(lab, part(whole, 0, 2500))
    proof = prove(lab, FOLLOW_YESTERDAY)
    start(lab, proof)
    bring(lab, whole)
    result = recheck(lab, proof)
    assert result["status"] == "supported" and "real_fills" in failed(result)


def test_a_list_has_a_signal_for_each_market_and_no_evidence_without_its_laggards(lab):
    whole = {symbol: market(bars=2600, seed=seed) for seed, symbol in enumerate("AB")}
    for symbol, bars in whole.items():
        bring(lab, part(bars, 0, 2000), symbol)
    proof = prove(lab, follow(10), None, datasets=["A", "B"])
    bring(lab, whole["A"], "A")
    result = recheck(lab, proof)
    assert (result["fresh_bars"], result["e_value"], result["signal"]) == (600, None, None)
    assert "forward.market_behind" in codes(result["warnings"])
    bring(lab, whole["B"], "B")
    result = recheck(lab, proof)
    assert result["status"] == "graduated" and [each["dataset"] for each in result["signals"]] == ["A:1d", "B:1d"]


def test_following_a_rule_shows_the_market_that_it_reads(lab):
    bring(lab, BARS)
    bring(lab, market(bars=2000, seed=5), "Y")
    start(lab, prove(lab, script('close < EMA(9) and ON("Y:1d", close > SMA(5))')))
    assert prove(lab, follow(10), "Y")["blind"] is False


def test_calibration_finds_the_same_days_as_scoring_each_one():
    costs, found = Costs(0.0, 0, 1e-9, 1e-9), []
    for seed in range(6):
        bars = KNOWN_SHARPES["sharpe_1.5"].draw(np.random.default_rng(seed), 700)
        run = run_market(parse(MOMENTUM), {}, bars, 0, costs, Progress())
        days = range(daily_checks._enough_trades(run.replay.opening_bars, 0, 700), 700)
        found.append(any(reaches(run.series.without(slice(n, None)), n / run.per_year, 20) for n in days))
        assert daily_checks.ever_reached(parse(MOMENTUM), bars, costs, 0).supported == found[-1]
    assert len(set(found)) == 2
    row = calibration.row_of("random_walk", [calibration.follow_market("random_walk", 0, n) for n in range(30)])
    assert row.supported <= 3 and row.graduated_from_seal == 0
