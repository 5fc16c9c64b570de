import time
from dataclasses import replace
from pathlib import Path

import pytest

from arenalab.core.bars import Costs
from arenalab.core.times import iso, parse_time
from arenalab.core.trades import Trade
from tests.support.markets import (
    FOLLOW,
    PRICES,
    backtest,
    bring,
    every,
    follow,
    listed,
    market,
    part,
    prove,
    refused,
    script,
    trades,
)
from tests.support.pine_lists import downloaded
from tests.support.pine_runtime import Runtime


def recent(count):
    """Hourly bars on a grid of cents that end now."""
    bars = market(bars=count, seed=4)
    bars = replace(bars, **{name: (getattr(bars, name) * 100).round(2) for name in PRICES})
    return every(bars, "1h", start=(int(time.time()) // 3600 - count) * 3600)


def as_trades(rows):
    return [
        Trade(
            row["side"],
            parse_time(row["entry_time"], ""),
            float(row["entry_price"]),
            parse_time(row["exit_time"], ""),
            float(row["exit_price"]),
            float(row["qty"]),
            float(row["pnl"]),
            row["exit_reason"],
        )
        for row in rows
    ]


def on_a_chart(export, chart):
    """The List of Trades that the independent Pine runtime gives for an export."""
    with Runtime() as runtime:
        fills = runtime.trades(export.pine, chart, Costs(5, 0, 0.01, 0.0001))
    last = (int(chart.time[-1]), float(chart.close[-1]))
    return [
        Trade(
            *fill[:3],
            *(fill[3:5] if fill[3] else last),
            fill[5],
            fill[7] or 0,
            "open" if fill[6] in ("end", None) else "",
        )
        for fill in fills
    ]


def test_a_proofs_export_keeps_its_window_costs_and_fingerprints(lab):
    bring(lab, market())
    proof = prove(lab, FOLLOW, fee_bps=8, slippage_ticks=2)
    export = lab.export_sandbox_pine(proof["proof_id"], script_fingerprint=proof["script_fingerprint"])
    assert (export.judged, export.verdict, export.window.start) == (True, "survives", listed(lab)["sealed_from"])
    for text in (
        proof["script_fingerprint"],
        proof["data_fingerprint"],
        "tv_exact_v1",
        "commission_value=0.08",
        "slippage=2",
    ):
        assert text in export.pine
    assert f"START = {parse_time(export.window.start, '') * 1000}" in export.pine
    assert Path(export.pine_file).read_text(encoding="utf-8") == export.pine and listed(lab)["attempts"] == 4
    compared = lab.compare_tradingview_trades(export.export_id, downloaded(as_trades(trades(proof))))
    assert compared.match and compared.matched == len(trades(proof))
    assert not lab.compare_tradingview_trades(export.export_id, downloaded(as_trades(trades(proof)[1:]))).match


@pytest.mark.parametrize(
    ("more", "code"),
    [
        ({"data_fingerprint": "0" * 64}, "export.fingerprint_mismatch"),
        ({"script_fingerprint": "0" * 64}, "export.fingerprint_mismatch"),
        ({"params": {"n": 25}}, "request.invalid_argument"),
        ({"fee_bps": 0}, "request.invalid_argument"),
        ({"script": FOLLOW}, "request.invalid_argument"),
        ({"proof_id": "proof_none"}, "request.not_found"),
    ],
)
def test_a_proofs_export_cannot_be_changed(lab, more, code):
    with refused(code):
        lab.call("export_sandbox_pine", {"proof_id": prove(lab, FOLLOW, "PLANTED")["proof_id"], **more})


def test_a_scripts_export_is_unjudged_counted_and_on_training(lab):
    bring(lab, market())
    export = lab.export_sandbox_pine(script=FOLLOW, dataset="X", params={"n": 15})
    assert (export.judged, export.attempts.new, "unjudged" in export.pine.lower()) == (False, 1, True)
    result = backtest(lab, FOLLOW, params={"n": 15})
    assert (result["attempts"]["new"], result["window"]["end"]) == (0, export.window.end)


def test_a_built_in_market_says_that_tradingview_cannot_match(lab):
    steps = " ".join(lab.export_sandbox_pine(script=FOLLOW, dataset="DEMO_IBM").steps)
    assert "built-in" in steps.lower().replace("built in", "built-in") and "import" in steps.lower()


def test_a_sealed_window_that_fits_a_free_chart_needs_no_older_bars(lab):
    bars = recent(9000)
    bring(lab, bars)
    proof = prove(lab, follow(15))
    export = lab.export_sandbox_pine(proof["proof_id"])
    assert export.bars_needed <= 5000 and export.window.start == listed(lab, "X:1h")["sealed_from"]
    compared = lab.compare_tradingview_trades(export.export_id, downloaded(on_a_chart(export, part(bars, -5000))))
    assert compared.match and compared.lab_trades == len(trades(proof))


def test_a_longer_one_offers_an_export_that_fits_and_is_compared_with_that_run(lab):
    bars = recent(20_000)
    bring(lab, bars)
    whole = lab.export_sandbox_pine(
        prove(lab, script("close > EMA(15)").replace("entry:", "entry:\n    size: 0.01 units"))["proof_id"]
    )
    (offer,) = whole.next
    (on_plans,) = [step for step in whole.steps if "free plan" in step]
    assert on_plans.count("free plan") == 1 and "shorter export" in on_plans
    export = lab.export_sandbox_pine(**offer.arguments)
    assert (
        whole.bars_needed > 5000 >= export.bars_needed and export.judged and export.first_bar >= iso(bars.time[-5000])
    )
    listing = downloaded(on_a_chart(export, part(bars, -5000)))
    assert lab.compare_tradingview_trades(export.export_id, listing).match
    assert not lab.compare_tradingview_trades(whole.export_id, listing).match


def test_no_export_is_offered_on_bars_that_are_still_sealed(lab):
    bring(lab, recent(20_000))
    export = lab.export_sandbox_pine(script=FOLLOW, dataset="X")
    assert "export_sandbox_pine" not in [call.tool for call in export.next] and "sealed" in export.steps[1]
