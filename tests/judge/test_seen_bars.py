"""What is chosen after sealed bars were seen cannot survive: a list, a start date, or one market out of very many."""

from statistics import NormalDist

import pytest

from arenalab.calibration.judging import judge_market
from arenalab.calibration.scenarios import Scenario
from arenalab.core.times import iso
from arenalab.stats.power import home_threshold
from tests.support.markets import (
    FOLLOW,
    bring,
    codes,
    failed,
    follow,
    listed,
    market,
    prove,
    refused,
    script,
)


def bring_many(lab, count, bars=1500):
    return [bring(lab, market(bars=bars, seed=k), f"M{k}")["dataset"]["symbol"] for k in range(count)]


def test_a_list_survives_only_if_it_is_an_earlier_one_or_shares_no_market(lab):
    a, b, c, d, e, f, g = bring_many(lab, 7)

    def on(symbols, n=12, **more):
        return prove(lab, follow(n), None, datasets=symbols, **more)

    assert on([a, b, c])["verdict"] == on([c, a, b], 14)["verdict"] == on([d, e])["verdict"] == "survives"
    assert "proof.cannot_survive" in codes(on([a, b], dry_run=True)["warnings"])
    for changed in ([a, b], [d, e, f]):
        proof = on(changed)
        assert (proof["verdict"], proof["cause"]) == ("inconclusive", "seen") and "seal_budget" in failed(proof)
    assert "seal_budget" not in failed(prove(lab, follow(12), c))
    prove(lab, follow(12), g)
    bring(lab, market(bars=1500, seed=9), "NEW")
    assert "seal_budget" in failed(on([g, "NEW"]))


def test_every_opening_in_the_home_raises_the_score_needed(lab):
    *many, last = bring_many(lab, 25, 900)
    prove(lab, FOLLOW, "PLANTED")  # a built-in market does not count
    assert prove(lab, follow(12), None, datasets=many)["z_needed"] == 3.2
    for proof in (prove(lab, follow(12), last, dry_run=True), prove(lab, follow(12), last)):
        assert proof["z_needed"] == round(NormalDist().inv_cdf(1 - 0.5 / (34 * 35)), 2) > 3.2
        assert "proof.home_budget" in codes(proof["warnings"])
    assert prove(lab, follow(13), "NOISE", dry_run=True)["z_needed"] == 3.2


def test_the_homes_thresholds_keep_all_false_survivors_under_five_percent():
    assert [round(home_threshold(k), 2) for k in (17, 50, 100, 1000)] == [3.19, 3.63, 3.93, 4.9]
    assert sum(NormalDist().cdf(-max(3.2, home_threshold(k))) for k in range(1, 20_000)) < 0.05


@pytest.mark.parametrize(("attack", "bars"), [("related_0.9", 3000), ("shifted_copy", 3000)])
def test_a_rule_fitted_on_another_copy_of_the_sealed_dates_does_not_survive(attack, bars):
    assert not judge_market(Scenario("adversary", attack, bars), 0, 0).survived


@pytest.fixture
def days(lab):
    """The dates of an imported market whose seal is at bar 2,800 of 4,000."""
    bring(lab, market())
    return [iso(time)[:10] for time in market().time]


def test_the_sealed_test_starts_after_the_last_date_that_the_author_has_seen(lab, days):
    proof = prove(lab, FOLLOW, seen_until=days[3099])
    assert (proof["verdict"], proof["sealed_period"]["start"][:10]) == ("survives", days[3100])
    assert proof["sealed_bars_read"] == 900 and "proof.window_cut" in codes(proof["warnings"])
    assert prove(lab, FOLLOW, seen_until=days[3099]) == proof
    assert prove(lab, follow(12), seen_until=days[3099])["verdict"] == "survives"
    again = prove(lab, FOLLOW)
    assert (again["sealed_period"], again["opening"]) == (proof["sealed_period"], 1)
    assert "proof.seen_before" in codes(again["warnings"]) and listed(lab)["openings"] == 2


@pytest.mark.parametrize(
    "respelled",
    [
        follow(17),
        script("close - EMA(15) > 0 and volume > 0", "EMA(15) > close"),
        script("close > SMA(14)"),
    ],
)
def test_a_rule_cannot_shed_its_seen_until_by_being_written_another_way(lab, days, respelled):
    prove(lab, FOLLOW, seen_until="9999-12-31")
    dry = prove(lab, respelled, dry_run=True)
    assert {"proof.seen_before", "proof.cannot_survive"} <= codes(dry["warnings"])
    assert {each["chance"] for each in dry["forecast"]["prospects"]} == {0}
    assert prove(lab, respelled, seen_until="never")["cause"] == "seen"


def test_seen_until_binds_from_a_shut_proof_and_leaves_unrelated_rules_alone(lab, days):
    losing = script("close < EMA(15)\n    size: 10%", "close > EMA(15)\n    size: 10%")
    assert not prove(lab, losing, seen_until=days[3099])["seal_opened"]
    unrelated = prove(lab, script("dayofweek == 3", None, "timeout: 1 bars"), dry_run=True)
    assert unrelated["seen_until"] is None
    assert prove(lab, FOLLOW)["sealed_period"]["start"][:10] == days[3100]  # it is the first rule, turned around


def test_never_and_a_date_before_the_seal_change_nothing(lab, days):
    ids = {prove(lab, FOLLOW, seen_until=said)["proof_id"] for said in (None, "never", " Never", days[100])}
    assert len(ids) == listed(lab)["openings"] == 1
    with refused("request.invalid_argument"):
        prove(lab, FOLLOW, seen_until="last spring")


def test_a_date_chosen_after_an_opening_cannot_survive(lab, days):
    first = prove(lab, FOLLOW)
    proof = prove(lab, follow(17), seen_until=days[3099])
    assert (proof["cause"], failed(proof), proof["opening"]) == ("seen", {"seal_budget"}, 2)
    shown = lab.call("get_proof", {"proof_id": first["proof_id"]})
    assert shown["verdict"] == "survives" and shown["warnings"][0]["code"] == "proof.seen_later"
    assert "had seen" in shown["summary"] and "unproven" in shown["advice"]


@pytest.mark.parametrize(("family", "verdict"), [("trend", "inconclusive"), ("ends_at_seal", "mirage")])
def test_with_every_bar_seen_a_rule_can_only_be_shown_a_mirage(lab, family, verdict):
    bring(lab, market(family, seed=1))
    proof = prove(lab, FOLLOW, seen_until="9999-12-31")
    assert (proof["verdict"], proof["blind"], listed(lab)["openings"]) == (verdict, False, 1)
    assert (proof["cause"] == "seen") == (verdict == "inconclusive") and "seal_budget" in failed(proof)
