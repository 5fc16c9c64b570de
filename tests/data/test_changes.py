"""Newer bars, and what only the user may change."""

from dataclasses import replace

import numpy as np
import pytest

from arenalab.api.lab import TOOLS
from arenalab.core.times import day_of_week, iso
from arenalab.data.settings import infer_tick
from tests.support.markets import (
    FOLLOW,
    PRICES,
    as_file,
    backtest,
    bring,
    codes,
    follow,
    gates,
    listed,
    market,
    owner,
    part,
    prove,
    refused,
    scaled,
    script,
)

WHOLE = market(bars=6000)
BARS = part(WHOLE, 0, 4000)


@pytest.fixture
def proof(lab):
    bring(lab, BARS)
    return prove(lab, FOLLOW)


def standing(lab):
    return {name: listed(lab)[name] for name in ("sealed_from", "attempts", "openings")}


@pytest.mark.parametrize("start", [0, 3990, 4000])
def test_newer_bars_are_sealed_and_older_proofs_keep_their_data(lab, proof, start):
    before, pine = standing(lab), lab.export_sandbox_pine(proof["proof_id"]).pine
    dataset = bring(lab, part(WHOLE, start))["dataset"]
    assert (dataset["training_bars"], dataset["sealed_bars"], standing(lab)) == (2800, 3200, before)
    assert dataset["fingerprint"] == WHOLE.fingerprint != proof["data_fingerprint"]
    assert lab.export_sandbox_pine(proof["proof_id"], data_fingerprint=proof["data_fingerprint"]).pine == pine
    assert prove(lab, FOLLOW)["opening"] == 2


def test_the_same_file_again_changes_nothing(lab, proof):
    before = listed(lab)
    assert bring(lab, BARS)["dataset"] == before
    assert prove(lab, FOLLOW) == proof


@pytest.mark.parametrize(
    ("factor", "cause"),
    [
        (0.25, "split"),
        (np.where(np.arange(4000) < 2500, 0.99, 1), "dividend"),
        (np.random.default_rng(0).lognormal(0, 0.001, 4000), "another feed"),
        (np.where(np.arange(4000) == 3999, 1.01, 1), "unfinished"),
    ],
)
def test_overlapping_bars_must_agree(lab, factor, cause):
    before = bring(lab, BARS)["dataset"]
    with refused("data.conflict") as caught:
        bring(lab, scaled(BARS, factor))
    assert cause in caught.value.message and "--replace" in caught.value.hint
    assert listed(lab) == before


def test_set_replace_and_remove_keep_the_seal_the_count_and_the_proofs(lab, proof):
    before, user = standing(lab), owner(lab)
    assert user.set_data("X:1d", fee_bps=12, qty_step=1).dataset.fee_bps == backtest_fee(lab) == 12
    before["attempts"] += 1
    replaced = user.import_data(as_file(lab, scaled(WHOLE, 2)), "X", replace=True).dataset
    assert (replaced.sealed_bars, replaced.fee_bps, replaced.qty_step, standing(lab)) == (3200, 12, 1, before)
    user.remove_data("X")
    with refused("data.not_found"):
        backtest(lab, FOLLOW)
    assert lab.export_sandbox_pine(proof["proof_id"]).data_fingerprint == proof["data_fingerprint"]
    assert bring(lab, BARS, "AGAIN")["dataset"]["openings"] == 1
    bring(lab, BARS)
    assert standing(lab) == before


def backtest_fee(lab):
    return backtest(lab, FOLLOW)["costs"]["fee_bps"]


def test_no_tool_changes_settings(lab):
    bring(lab, BARS)
    for name in ("holdout", "fee_bps", "tick", "replace"):
        with refused("request.unknown_argument"):
            bring(lab, BARS, **{name: 0})
    with refused("data.conflict"):
        bring(lab, BARS, timezone="Asia/Tokyo")
    assert not [name for name in TOOLS if "seal" in name or "remove" in name]


def test_reseal_needs_250_unseen_bars_then_restarts_the_budget(lab, proof):
    bring(lab, part(WHOLE, 0, 4249))
    with refused("data.too_short"):
        owner(lab).reseal_data("X")
    bring(lab, WHOLE)
    dataset = owner(lab).reseal_data("X").dataset
    assert (dataset.training_bars, dataset.openings, dataset.attempts) == (4000, 0, 4)
    again = prove(lab, FOLLOW)
    assert (again["verdict"], again["sealed_bars_read"], again["blind"]) == ("survives", 2000, True)
    assert gates(again)["significance"]["threshold"] == 3.2
    assert lab.get_proof(proof["proof_id"]).verdict == "survives"


def test_recheck_replays_on_newer_bars_alone_and_marks_them_seen(lab, proof):
    assert lab.recheck_proof(proof["proof_id"]).fresh_bars == 0
    bring(lab, part(WHOLE, 0, 5000))
    before, result = standing(lab), lab.recheck_proof(proof["proof_id"])
    assert (result.fresh_bars, result.window.start, standing(lab)) == (1000, iso(WHOLE.time[4000]), before)
    with refused("data.too_short"):
        owner(lab).reseal_data("X")
    bring(lab, WHOLE)
    assert owner(lab).reseal_data("X").dataset.training_bars == 5000
    same = backtest(lab, FOLLOW, params=proof["params"], start=result.window.start)
    assert same["metrics"] == result.to_json()["metrics"]
    lab.recheck_proof(proof["proof_id"])
    assert prove(lab, follow(11))["blind"] is False


def test_recheck_needs_an_opened_seal(lab):
    bring(lab, BARS)
    with refused("proof.not_opened"):
        lab.recheck_proof(prove(lab, script("close < EMA(9)"))["proof_id"])


def test_unseal_lifts_the_seal_and_keeps_old_verdicts(lab, proof):
    assert owner(lab).unseal_data("X").dataset.training_bars == 4000
    assert prove(lab, FOLLOW)["verdict"] == "inconclusive"
    assert lab.get_proof(proof["proof_id"]).verdict == "survives"


@pytest.mark.parametrize("tick", [1, 0.25, 0.05, 0.01, 1e-5])
@pytest.mark.parametrize("precision", [np.float64, np.float32])
def test_the_tick_is_what_the_prices_show(tick, precision):
    bars = scaled(market("random_walk", 500), tick * 100)
    rounded = {name: (np.round(getattr(bars, name) / tick) * tick).astype(precision).astype(float) for name in PRICES}
    assert infer_tick(replace(bars, **rounded)) == tick


def test_an_import_says_what_it_will_assume(lab):
    weekdays = BARS.take(np.flatnonzero(np.isin(day_of_week(BARS.time), range(2, 7))))
    imported = bring(lab, part(weekdays, 0, 200))
    assert (imported["dataset"]["qty_step"], imported["dataset"]["fee_bps"]) == (1, 5)
    assert {"data.costs", "data.too_short_to_prove"} <= codes(imported["notes"])
    assert bring(lab, market(seed=1), "Y")["dataset"]["qty_step"] == 0.0001


@pytest.mark.parametrize("symbol", ["../up", "a\\b", "", "NOISE", "demo_aapl", "x" * 41, "<b>"])
def test_a_symbol_is_a_plain_name(lab, symbol):
    with refused("request.invalid_argument"):
        bring(lab, BARS, symbol)


def test_built_in_markets_never_bind_the_users_copy(lab, tmp_path):
    backtest(lab, FOLLOW, "DEMO_IBM")
    owner(lab).export_data("DEMO_IBM:1d", tmp_path / "ibm.csv")
    dataset = lab.import_sandbox_dataset(tmp_path / "ibm.csv", "IBM").dataset
    assert (dataset.attempts, dataset.sealed_bars) == (0, round(0.3 * 2289))


def test_a_jump_among_newer_bars_is_noted_without_its_date(lab):
    bring(lab, BARS)
    newer = scaled(part(WHOLE, 4000), np.where(np.arange(2000) < 100, 1, 0.25))
    (note,) = [note for note in bring(lab, newer)["notes"] if note["code"] == "data.price_jump"]
    assert iso(newer.time[100])[:4] not in note["message"]
