"""`datasets`: one rule on several markets, through the Lab's own tools."""

import json
from pathlib import Path

import numpy as np
import pytest

from arenalab import Lab
from arenalab.calibration.markets import NULLS, moving_together
from arenalab.cli.main import main
from arenalab.core.synthetic import plain_bars
from arenalab.core.times import iso
from tests.support.markets import (
    FOLLOW,
    backtest,
    bring,
    codes,
    every,
    follow,
    gates,
    in_brief,
    listed,
    market,
    owner,
    part,
    prove,
    refused,
    scaled,
    script,
    trades,
)

ABC = ["A:1d", "B:1d", "C:1d"]
GRID = script(
    "close > EMA(n)", "close < EMA(n)", "stop_loss: stop%", params="n: min=3 max=60 step=3\n stop: min=1 max=8"
)


def on(lab, tool, text, ids=ABC, **more):
    return lab.call(tool, {"script": text, "datasets": ids, **more})


def pooled_proof(lab, text=FOLLOW, ids=ABC, **more):
    return on(lab, "prove_sandbox_script", text, ids, **more)


def three():
    """Their seals fall on bars 1400, 1490 and 1550."""
    return [part(market(bars=2150, seed=seed), start, stop) for seed, (start, stop) in enumerate(SPANS)]


SPANS = ((0, 2000), (300, 2000), (150, 2150))


@pytest.fixture
def markets(lab):
    for symbol, bars in zip("ABC", three(), strict=True):
        bring(lab, bars, symbol)
    return market(bars=2150).time


def test_each_market_trades_an_equal_share_up_to_the_earliest_seal(lab, markets):
    pooled = on(lab, "run_sandbox_backtest", follow(20))
    third = follow(20).replace("params:", f"capital: {10_000 / 3!r}\nparams:")
    singles = [backtest(lab, third, name, end=iso(markets[1399])) for name in ABC]
    assert pooled["window"]["end"] == iso(markets[1399])
    assert [(each["id"], each["metrics"], trades(each)) for each in pooled["markets"]] == [
        (each["dataset"], in_brief(each)["metrics"], trades(each)) for each in singles
    ]
    for field in ("metrics", "buy_and_hold"):
        assert pooled[field]["net_return"] == pytest.approx(np.mean([each[field]["net_return"] for each in singles]))
    rows = trades(pooled)
    assert sum(float(row["pnl"]) for row in rows) == pytest.approx(10_000 * pooled["metrics"]["net_return"])
    assert {row["dataset"] for row in rows} == set(ABC)
    assert [row["entry_time"] for row in rows] == sorted(row["entry_time"] for row in rows)
    with refused("seal.period_sealed"):
        on(lab, "run_sandbox_backtest", follow(20), end=iso(markets[1400]))


@pytest.mark.parametrize("rank_by", ["score", "sharpe", "net_return"])
def test_a_sweep_ranks_as_pooled_backtests_do(tmp_path, rank_by):
    lab = Lab(tmp_path / "home", reports=False)
    for symbol, bars in zip("ABC", moving_together(NULLS["crash"], np.random.default_rng(1), 700, 3, 0.5), strict=True):
        bring(lab, bars, symbol)
    swept = on(lab, "run_sandbox_sweep", GRID, rank_by=rank_by, top=4)
    assert (swept["variants"], [listed(lab, name)["attempts"] for name in ABC]) == (160, [160] * 3)
    singles = [
        on(lab, "run_sandbox_backtest", GRID, params={"n": n, "stop": stop})
        for n in range(3, 61, 3)
        for stop in range(1, 9)
    ]
    singles.sort(key=lambda each: -(each["metrics"] | each)[rank_by])
    assert swept["top"] == [{name: in_brief(each)[name] for name in swept["top"][0]} for each in singles[:4]]
    assert (swept["markets"], singles[0]["attempts"]) == (singles[0]["markets"], {"new": 0, "total": 160})


def test_a_proof_skips_the_bars_between_the_seals_and_charges_every_market(lab, markets):
    backtest(lab, follow(5), "B")
    proof = pooled_proof(lab, declared_attempts=10)
    assert (proof["verdict"], proof["attempts"]) == ("survives", {"new": 14, "total": 15})
    assert (proof["training_period"]["end"], proof["sealed_period"]["start"]) == (
        iso(markets[1399]),
        iso(markets[1550]),
    )
    assert all(trades(each)[0]["entry_time"] > iso(markets[1550]) for each in proof["markets"])
    assert pooled_proof(lab, ids=ABC[::-1], declared_attempts=10)["proof_id"] == proof["proof_id"]
    assert [(listed(lab, name)["attempts"], listed(lab, name)["openings"]) for name in ABC] == [
        (14, 1),
        (15, 1),
        (14, 1),
    ]
    assert prove(lab, follow(9), "C")["opening"] == 2
    later = pooled_proof(lab, follow(11))
    assert (later["opening"], later["blind"], gates(later)["significance"]["threshold"]) == (3, False, 4.3)
    assert len(lab.list_proofs("B").proofs) == 2
    assert "The 3 markets" in Path(proof["report_file"]).read_text(encoding="utf-8")


def test_the_choice_does_not_depend_on_any_bar_past_the_earliest_seal(lab, markets, tmp_path):
    other = Lab(tmp_path / "other")
    for symbol, bars in zip("ABC", three(), strict=True):
        bring(other, scaled(bars, np.where(bars.time >= markets[1400], 1.1, 1)), symbol)
    ours, theirs = (pooled_proof(each, dry_run=True) | {"data_fingerprint": 0} for each in (lab, other))
    assert ours == theirs


def test_each_market_has_its_own_export_of_its_sealed_trades(lab, markets):
    proof = pooled_proof(lab)
    calls = [call for call in proof["next"] if call["tool"] == "export_sandbox_pine"]
    exports = [lab.call(call["tool"], call["arguments"]) for call in calls]
    assert [each["dataset"] for each in exports] == ABC
    assert exports[0]["next"][0] == calls[1]
    for export in exports:
        assert (export["window"]["start"], export["script_fingerprint"]) == (
            iso(markets[1550]),
            proof["script_fingerprint"],
        )
        assert (
            f"initial_capital={10_000 / 3!r}," in export["pine"] and "for 3 markets traded together" in export["pine"]
        )
    with refused("request.invalid_argument"):
        lab.export_sandbox_pine(proof["proof_id"], dataset="DEMO_IBM:1d")


def test_twins_count_once(lab):
    bring(lab, market())
    bring(lab, scaled(market(), 3), "Y")
    pooled = pooled_proof(lab, ids=["X", "Y:1d", "X:1d"])
    assert [each["id"] for each in pooled["markets"]] == ["X:1d"] and "data.twin" in codes(pooled["warnings"])
    assert (pooled["proof_id"], listed(lab)["attempts"], listed(lab)["openings"]) == (
        prove(lab, FOLLOW)["proof_id"],
        4,
        1,
    )


@pytest.mark.parametrize("late", [0, 1])
def test_markets_that_move_together_add_no_evidence_even_a_session_apart(lab, late):
    rng, moves = np.random.default_rng(0), np.log(market().close / market().open)
    for k in range(6):
        own = moves + 0.005 * rng.standard_normal(len(moves))
        if late and k % 2:  # its day ends in the middle of the others'
            own = (own + np.roll(own, 1)) / 2
        bring(lab, plain_bars(own), f"M{k}")
    alone = [backtest(lab, follow(20), f"M{k}") for k in range(6)]
    pooled = on(lab, "run_sandbox_backtest", follow(20), [f"M{k}" for k in range(6)])
    assert len(pooled["markets"]) == 6 and pooled["score"] < 1.1 * max(each["score"] for each in alone)
    assert pooled["events"] < sum(each["events"] for each in alone) / 3


def test_holding_the_riser_and_shorting_the_faller_is_no_skill(lab):
    for symbol, drift in (("UP", 0.004), ("DOWN", -0.004)):
        bring(lab, plain_bars(drift + 0.01 * np.random.default_rng(len(symbol)).standard_normal(2000)), symbol)
    pooled = on(lab, "run_sandbox_backtest", follow(150), ["UP", "DOWN"])
    assert pooled["metrics"]["sharpe"] > 3 and pooled["score"] < 1


def test_other_timeframes_are_pooled_on_the_longest(lab):
    bring(lab, market(bars=1000), "DAYS")
    bring(lab, every(market(bars=6000, seed=1), "4h"), "HOURS")
    pooled = on(lab, "run_sandbox_backtest", follow(20), ["HOURS", "DAYS"])
    assert (pooled["window"]["bars"], pooled["window"]["bars_per_year"]) == (700, pytest.approx(365.25, abs=0.1))


def test_lists_that_cannot_be_tested_are_refused_and_count_nothing(lab, markets):
    bring(lab, part(market(bars=4000, seed=7), 1800), "LATE")
    bring(lab, part(market(bars=4000, seed=8), 1000), "LONG")
    for ids, more, code in (
        (["A", "LATE"], {}, "data.too_short"),
        (["A", "LONG"], {}, "data.too_short"),
        (["A", "PLANTED"], {}, "request.invalid_argument"),
        (["A", "NOPE"], {}, "data.not_found"),
        ([], {}, "request.invalid_argument"),
        (["A"] * 101, {}, "request.invalid_argument"),
        (ABC, {"dataset": "A"}, "request.invalid_argument"),
        (ABC, {"fee_bps": 1}, "proof.costs_too_low"),
    ):
        with refused(code):
            pooled_proof(lab, ids=ids, **more)
    assert listed(lab, "A:1d")["attempts"] == 0
    owner(lab).unseal_data("B")
    assert (pooled_proof(lab)["verdict"], listed(lab, "A:1d")["openings"]) == ("inconclusive", 0)


def test_a_session_holds_all_its_markets_and_ends_in_one_proof(lab, markets):
    session = lab.start_autoresearch(datasets=ABC).session_id
    with refused("autoresearch.test_period_sealed"):
        prove(lab, FOLLOW, "C")
    with refused("autoresearch.band_fixed"):
        lab.start_autoresearch("B")
    assert lab.submit_autoresearch_script(session, FOLLOW).kept
    proof = owner(lab).research(datasets=ABC[::-1], max_attempts=300)
    assert (proof.verdict, proof.attempts.total, len(proof.markets)) == ("survives", 304, 3)
    assert [listed(lab, name)["openings"] for name in ABC] == [1] * 3


def test_a_recheck_pools_the_markets_that_have_newer_bars(lab):
    whole = [market(bars=2400, seed=seed) for seed in range(3)]
    for symbol, bars in zip("ABC", whole, strict=True):
        bring(lab, part(bars, 0, 2000), symbol)
    proof = pooled_proof(lab)
    for symbol, bars in zip("AB", whole, strict=False):
        bring(lab, bars, symbol)
    fresh = lab.recheck_proof(proof["proof_id"])
    assert (fresh.fresh_bars, fresh.window.start, fresh.z > 2) == (400, iso(whole[0].time[2000]), True)


def test_twenty_markets_fit_in_a_result(lab):
    ids = [bring(lab, market(bars=600, seed=seed), f"M{seed}")["dataset"]["id"] for seed in range(20)]
    for tool in ("run_sandbox_backtest", "run_sandbox_sweep", "prove_sandbox_script"):
        result = on(lab, tool, FOLLOW, ids)
        assert len(json.dumps(result)) <= 10_000 and result["next"]
        whole = (
            json.loads(Path(result["full_result_file"]).read_text("utf-8")) if "full_result_file" in result else result
        )
        assert len(result["markets"]) >= 12 and [each["id"] for each in whole["markets"]] == ids
    assert len(lab.call("list_sandbox_datasets")["datasets"]) == 26
    for seed in range(20, 30):
        bring(lab, market(bars=100, seed=seed), f"M{seed}")
    assert len(lab.call("list_sandbox_datasets")["all_ids"]) == 36


def test_the_command_line_takes_a_list_with_commas(tmp_path, capsys):
    (tmp_path / "rule.arena").write_text(FOLLOW, encoding="utf-8")
    main(["prove", str(tmp_path / "rule.arena"), "--datasets", "DEMO_AAPL:1d,DEMO_IBM,DEMO_MSFT,DEMO_GOOG"])
    assert "DEMO_GOOG:1d" in capsys.readouterr().out
