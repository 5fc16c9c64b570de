"""Exports and comparisons show no more of the sealed bars than the proof's own trades."""

import json
from dataclasses import replace

import numpy as np
import pytest

from arenalab import Lab, LabError
from arenalab.api.tools.exports import ExportRecord
from arenalab.core.times import iso, parse_time
from arenalab.core.trades import Trade
from arenalab.ledger import documents
from arenalab.ledger.database import Ledger
from tests.api.test_exports import as_trades, on_a_chart, recent
from tests.support.markets import bring, follow, listed, market, part, prove, script, trades
from tests.support.pine_lists import downloaded

BARS = market()
DAYS = range(3000, 3040, 4)


def dummy(*bars):
    """A made-up list with a trade at each of these bars."""
    times = [int(BARS.time[at]) for at in bars]
    return downloaded([Trade("long", time, 100.0, time + 86_400, 101.0, 1.0, 1.0, "condition") for time in times])


def lab_prices(lab, export_id):
    differences = lab.compare_tradingview_trades(export_id, dummy(3900, 3910)).differences
    return {float(each["lab"].rpartition(" ")[2]) for each in differences if each["field"] == "trade" and each["lab"]}


@pytest.fixture(params=[follow(15), script("close > EMA(15)")], ids=["always in", "long only"])
def proof(lab, request):
    bring(lab, BARS)
    proof = prove(lab, request.param)
    assert proof["seal_opened"]
    return proof


def test_another_start_shows_only_the_proofs_own_fills(lab, proof):
    own = {float(row["entry_price"]) for row in trades(proof)}
    moved = 0
    for day in DAYS:
        for first_bar in (None, iso(BARS.time[day - 3])):
            try:
                export = lab.export_sandbox_pine(proof["proof_id"], start=iso(BARS.time[day]), first_bar=first_bar)
            except LabError as error:
                assert first_bar and error.code == "request.invalid_argument"
                continue
            assert set() < lab_prices(lab, export.export_id) <= own
            later = export.window.start > iso(BARS.time[day])
            assert later == any(note.code == "export.start_moved" for note in export.warnings)
            moved += later
    assert moved and listed(lab)["attempts"] == 1


def test_a_start_before_the_seal_is_counted_and_carries_no_other_fill_past_it(lab, proof):
    known = {float(row["entry_price"]) for row in trades(proof)}
    export = lab.export_sandbox_pine(proof["proof_id"], start=iso(BARS.time[2790]))
    assert export.attempts.new == 1
    sealed_opens = BARS.open[2800:]
    shown = [price for price in lab_prices(lab, export.export_id) if np.isclose(sealed_opens, price, 1e-7).any()]
    assert shown and set(shown) <= known


def test_a_stored_export_from_any_start_shows_no_other_fill(lab, proof):
    own = {float(row["entry_price"]) for row in trades(proof)}
    whole, said = lab.export_sandbox_pine(proof["proof_id"]).export_id, ""
    for day in DAYS:
        with Ledger.open(lab.home) as ledger:
            record = ExportRecord.model_validate_json(documents.fetch(ledger, "export", whole))
            frozen = record.frozen.model_copy(update={"start": int(BARS.time[day])})
            stored = documents.keep(ledger, "export", record.model_copy(update={"frozen": frozen}).model_dump_json())
        assert lab_prices(lab, stored) <= own
        said += lab.compare_tradingview_trades(stored, dummy(3900)).diagnosis
    assert "Export the proof again" in said


def test_a_diagnosis_does_not_depend_on_sealed_opens_at_which_the_proof_did_not_trade(tmp_path):
    def answers(bars, name):
        lab = Lab(tmp_path / name / "home")
        bring(lab, bars)
        proof = prove(lab, follow(15))
        export = lab.export_sandbox_pine(proof["proof_id"]).export_id
        filled = {parse_time(row["entry_time"], "") for row in trades(proof)}
        idle = [at for at in range(3000, 3100) if BARS.time[at] not in filled]
        lists = [dummy(*idle[at : at + count]) for at in range(0, 40, 8) for count in (2, 3)]
        return idle, json.dumps([lab.compare_tradingview_trades(export, each).to_json() for each in lists])

    idle, plain = answers(BARS, "a")
    opens = BARS.open.copy()
    opens[idle] = BARS.high[idle]
    assert answers(replace(BARS, open=opens), "b") == (idle, plain)


def test_another_feed_is_still_diagnosed_on_sealed_bars(lab, proof):
    export = lab.export_sandbox_pine(proof["proof_id"])
    other = [replace(each, entry_price=each.entry_price * 2) for each in as_trades(trades(proof))]
    assert "near 2 times" in lab.compare_tradingview_trades(export.export_id, downloaded(other)).diagnosis


def test_the_shorter_export_of_a_rule_that_is_never_flat_matches_on_a_free_chart(lab):
    bars = recent(20_000)
    bring(lab, bars)
    proof = prove(lab, follow(15).replace("entry:", "entry:\n    size: 0.01 units"))
    (offer,) = lab.export_sandbox_pine(proof["proof_id"]).next
    export = lab.export_sandbox_pine(**offer.arguments)
    on_chart = on_a_chart(export, part(bars, -5000))
    assert export.window.start == offer.arguments["start"]
    assert lab.compare_tradingview_trades(export.export_id, downloaded(on_chart)).match
    own = [each.entry_time for each in as_trades(trades(proof))]
    assert [each.entry_time for each in on_chart] == own[-len(on_chart) :]


def test_a_proof_with_its_seal_shut_counts_another_start_as_a_backtest(lab):
    bring(lab, BARS)
    proof = prove(lab, script("close < EMA(9)"))
    assert not proof["seal_opened"]
    new = [
        lab.export_sandbox_pine(proof["proof_id"], **dates).attempts.new
        for dates in ({}, {"start": iso(BARS.time[0])}, *[{"start": iso(BARS.time[500])}] * 2)
    ]
    assert (new, listed(lab)["attempts"]) == ([0, 0, 1, 0], 2)
