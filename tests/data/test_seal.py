import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from arenalab import Lab, LabError
from arenalab.core.times import DAY, iso
from tests.support.markets import (
    FOLLOW,
    PRICES,
    as_file,
    backtest,
    bring,
    codes,
    every,
    failed,
    follow,
    listed,
    market,
    merged,
    owner,
    part,
    prove,
    refused,
    scaled,
    script,
)

WHOLE = market(bars=6000)
BARS = part(WHOLE, 1000, 5000)
SEAL = iso(BARS.time[2800])


@pytest.fixture
def explored(lab):
    bring(lab, BARS)
    backtest(lab, FOLLOW)
    return lab


def test_the_last_three_tenths_are_sealed_on_import(lab):
    dataset = bring(lab, BARS)["dataset"]
    assert (dataset["training_bars"], dataset["sealed_bars"], dataset["sealed_from"]) == (2800, 1200, SEAL)
    assert listed(Lab(lab.home.root)) == dataset


@pytest.mark.parametrize("tool", ["run_sandbox_backtest", "run_sandbox_sweep", "export_sandbox_pine"])
@pytest.mark.parametrize("window", [{"end": SEAL}, {"start": SEAL}, {"end": "2999-01-01"}])
def test_a_window_past_the_seal_is_refused(explored, tool, window):
    with refused("seal.period_sealed"):
        explored.call(tool, {"script": follow(9), "dataset": "X", **window})
    assert listed(explored)["attempts"] == 1


def test_data_export_writes_training_bars_only(explored, tmp_path):
    owner(explored).export_data("X", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == Path(as_file(explored, part(BARS, 0, 2800))).read_bytes()


COPIES = {
    "renamed": BARS,
    "rescaled": scaled(BARS, 0.37),
    "inverted": replace(BARS, open=1e4 / BARS.open, high=1e4 / BARS.low, low=1e4 / BARS.high, close=1e4 / BARS.close),
    "another feed": scaled(BARS, np.exp(np.random.default_rng(1).normal(0, 0.001, len(BARS)))),
    "with a split": scaled(BARS, np.where(np.arange(len(BARS)) < 2000, 4, 1)),
    "cut shorter": part(BARS, 500, 3200),
    "cut before the seal": part(BARS, 0, 1500),
    "longer at the start": part(WHOLE, 0, 5000),
    "longer at the end": part(WHOLE, 1000),
    "another timeframe": merged(BARS, 3),
}


@pytest.mark.parametrize("copy", COPIES)
def test_a_copy_under_another_name_keeps_the_seal_and_the_count(explored, copy):
    imported = bring(explored, COPIES[copy], "Y")
    dataset, bars = imported["dataset"], COPIES[copy]
    assert (dataset["sealed_from"], dataset["attempts"]) == (SEAL, 1) and "data.twin" in codes(imported["notes"])
    assert dataset["training_bars"] == np.count_nonzero(bars.time + bars.timeframe.seconds <= BARS.time[2800])
    backtest(explored, follow(7), dataset["id"])
    assert listed(explored)["attempts"] == 2


def test_another_market_has_its_own_seal_and_count(explored):
    dataset = bring(explored, part(market(bars=6000, seed=1), 1000), "Y")["dataset"]
    assert (dataset["sealed_bars"], dataset["attempts"]) == (1500, 0)


def test_a_bar_that_straddles_the_seal_is_sealed(explored):
    straddling = merged(BARS, 3).time[933]
    bring(explored, merged(BARS, 3))
    assert backtest(explored, FOLLOW, "X:3d")["window"]["end"] == iso(straddling - 3 * DAY)
    with refused("seal.period_sealed"):
        backtest(explored, FOLLOW, "X:3d", end=iso(straddling))


def test_daily_bars_that_end_at_another_hour_are_the_same_market(lab):
    hourly = every(market("random_walk", 6000), "1h")
    daily = merged(part(hourly, 14), 24)
    bring(lab, hourly)
    assert "data.twin" in codes(bring(lab, replace(daily, time=daily.time + 10 * 3600), "Y")["notes"])


@pytest.mark.parametrize("shift", [-400 * DAY, 5 * 3600])
def test_a_copy_with_shifted_times_cannot_slide_out_from_under_the_seal(lab, shift):
    hourly = every(BARS, "1h")
    bring(lab, hourly)
    with refused("data.conflict"):
        bring(lab, replace(hourly, time=hourly.time + shift), "Y")
    with refused("data.conflict"):
        bring(lab, merged(replace(hourly, time=hourly.time - 8 * 3600), 4))


@pytest.mark.parametrize("symbol", ["Y", "x"])
def test_data_that_is_all_sealed_is_refused_and_not_stored(explored, symbol):
    before = explored.call("list_sandbox_datasets")
    with refused("seal.period_sealed"):
        bring(explored, merged(part(BARS, 3000), 2), symbol)
    assert explored.call("list_sandbox_datasets") == before


def test_until_the_first_attempt_a_longer_history_moves_the_seal_back(lab):
    bring(lab, BARS)
    assert bring(lab, part(WHOLE, 0, 5000))["dataset"]["sealed_bars"] == 1500
    assert bring(lab, WHOLE)["dataset"]["sealed_from"] == iso(WHOLE.time[3500])


def test_after_it_the_seal_stays_and_is_noted_as_short(explored):
    imported = bring(explored, part(WHOLE, 0, 5000))
    assert (imported["dataset"]["sealed_from"], "data.seal_short" in codes(imported["notes"])) == (SEAL, True)


def test_a_twins_seal_wins_over_no_holdout(explored):
    assert owner(explored).import_data(as_file(explored, BARS), "Y", holdout=0).dataset.sealed_from == SEAL


def test_a_second_name_cannot_lower_the_costs(explored):
    first = owner(explored).set_data("X", fee_bps=25, slippage_ticks=3, tick=0.01).dataset
    second = bring(explored, scaled(BARS, 10), "Y")["dataset"]
    assert second["fee_bps"] == 25
    assert second["slippage_ticks"] * second["tick"] == pytest.approx(10 * first.slippage_ticks * first.tick, rel=0.02)


def test_unsealed_data_is_explored_whole_and_proves_nothing(lab):
    assert owner(lab).import_data(as_file(lab, BARS), "X", holdout=0).dataset.sealed_from is None
    assert backtest(lab, FOLLOW)["window"]["bars"] == 4000
    assert bring(lab, part(WHOLE, 1000))["dataset"]["sealed_from"] is None
    proof = prove(lab, FOLLOW)
    assert (proof["verdict"], proof["seal_opened"]) == ("inconclusive", False)


def test_explored_bars_that_turn_out_sealed_spoil_the_proofs_that_rest_on_them(lab):
    bring(lab, part(WHOLE, 0, 2900), "EARLY")
    bring(lab, part(WHOLE, 3000), "LATE")
    early, late = prove(lab, FOLLOW, "EARLY"), prove(lab, FOLLOW, "LATE")
    assert early["verdict"] == late["verdict"] == "survives"
    assert "data.seal_breached" in codes(bring(lab, WHOLE, "BRIDGE")["notes"])
    assert lab.get_proof(early["proof_id"]).verdict == "survives"
    for verdict, proof in (("survives", early), ("inconclusive", late)):
        assert [line.proof_id for line in lab.list_proofs(verdict=verdict).proofs] == [proof["proof_id"]]
    for spoilt in (lab.call("get_proof", {"proof_id": late["proof_id"]}), prove(lab, follow(11), "BRIDGE")):
        assert (spoilt["verdict"], failed(spoilt)) == ("inconclusive", {"seal_budget"})
        assert "explored" in spoilt["reasons"][0]
        assert "inconclusive" in Path(spoilt["report_file"]).read_text(encoding="utf-8")
    assert lab.export_sandbox_pine(late["proof_id"]).verdict == "inconclusive"


def transcript(folder, bars):
    """Every answer and every file of a long visit that never opens the seal."""
    lab, said = Lab(folder / "home"), []

    def call(tool, **arguments):
        try:
            said.append(lab.call(tool, arguments))
        except LabError as error:
            said.append(error.to_json())
        return said[-1]

    said.append(bring(lab, bars)["dataset"])
    on = {"script": FOLLOW, "dataset": "X"}
    for tool in ("run_sandbox_backtest", "run_sandbox_sweep", "export_sandbox_pine", "show_chart"):
        call(tool, **on, end="2999-01-01")
        call(tool, **on)
    call("measure_pattern", condition="close > open", dataset="X")
    call("prove_sandbox_script", **on, dry_run=True)
    shut = call("prove_sandbox_script", script=script("close < EMA(9)"), dataset="X")["proof_id"]
    export = call("export_sandbox_pine", proof_id=shut)["export_id"]
    call("export_sandbox_pine", proof_id=shut, start=SEAL)
    rows = (
        f"Trade #,Type,Date/Time,Price,Size (qty)\n1,Entry long,{SEAL[:10]} 00:00,5,1\n1,Exit long,2001-01-01 00:00,6,1"
    )
    call("compare_tradingview_trades", export_id=export, trades=rows)
    call("recheck_proof", proof_id=shut)
    session = call("start_autoresearch", dataset="X")["session_id"]
    call("submit_autoresearch_script", session_id=session, script=follow(8))
    said.append(owner(lab).research("X", max_attempts=300, keep_open=True).to_json())
    call("abandon_autoresearch", session_id=session)
    call("list_proofs")
    call("list_sandbox_datasets")
    files = [path for path in sorted(lab.home.root.glob("*/**/*")) if path.is_file() and path.parent.name != "bars"]
    files.remove(lab.home.cache / "audit.json")  # it holds a hash of the ledger's rows, with their times of day
    text = json.dumps([said, [(path.name, path.read_bytes().decode("latin-1")) for path in files]], indent=1)
    text = text.replace(json.dumps(str(folder))[1:-1], "").replace(said[0]["fingerprint"], "")
    return re.sub(r'"seconds": [\d.]+', "", text).splitlines()


def test_two_homes_that_differ_only_in_sealed_bars_answer_alike(tmp_path):
    on_a_grid = replace(BARS, **{name: getattr(BARS, name).round(2) for name in PRICES})
    sealed = np.arange(len(BARS)) >= 2800
    other = scaled(on_a_grid, np.where(sealed, np.random.default_rng(5).lognormal(1, 0.1, len(BARS)), 1))
    other = replace(other, volume=np.where(sealed, 0, other.volume))
    assert transcript(tmp_path / "a", on_a_grid) == transcript(tmp_path / "b", other)


def test_bars_shown_in_a_chart_are_never_sealed_afterwards(lab):
    bring(lab, BARS)
    lab.show_chart("X")
    dataset = bring(lab, part(WHOLE, 0, 5000))["dataset"]
    assert (dataset["sealed_from"], dataset["attempts"]) == (SEAL, 0)
