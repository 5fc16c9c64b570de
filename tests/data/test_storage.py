"""Bar files grow with the new bars, `compact` frees what nothing needs, and damage stays with its own dataset."""

import random
from dataclasses import replace

import pytest

from arenalab.data import bar_store, files
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Version
from tests.support.markets import (
    FOLLOW,
    as_file,
    backtest,
    bring,
    codes,
    follow,
    listed,
    market,
    owner,
    part,
    prove,
    refused,
    scaled,
    script,
)

BAR_BYTES = 48


def room(lab):
    return sum(path.stat().st_size for path in lab.home.bars.iterdir())


def versions(lab, symbol="X"):
    with Ledger.open(lab.home) as ledger:
        return ledger.rows(Version, symbol=symbol)


def lose(lab, symbol):
    bar_store.path_of(lab.home, versions(lab, symbol)[0].fingerprint).unlink()


def test_updates_at_either_end_take_the_room_of_their_new_bars(lab):
    whole, rng, (first, last) = market(bars=6000), random.Random(0), (500, 5000)
    bring(lab, part(whole, first, last))
    before, spans = room(lab), [(first, last)]
    for _ in range(40):
        first, last = first - rng.choice((0, 0, 7)), last + rng.randrange(1, 20)
        bring(lab, part(whole, first, last))
        spans.append((first, last))
    assert room(lab) - before < 2 * BAR_BYTES * (last - first - 4500) + 200 * 40
    for version, span in zip(versions(lab), spans, strict=True):
        assert files.read(lab.home, version).fingerprint == part(whole, *span).fingerprint
        assert files.read_times(lab.home, version).tolist() == part(whole, *span).time.tolist()
    assert len(bar_store.paths(lab.home, version.fingerprint)) == 1 + 2 + 8  # 40 is 2 * 16 + 8
    assert owner(lab).audit().ok


def test_a_replacement_that_corrects_the_last_bar_stores_little(lab):
    whole = market()
    bring(lab, whole)
    before, volume = room(lab), whole.volume.copy()
    volume[-1] += 1
    owner(lab).import_data(as_file(lab, replace(whole, volume=volume)), "X", replace=True)
    assert room(lab) - before < 300 and files.read(lab.home, versions(lab)[-1]).volume[-1] == volume[-1]


@pytest.mark.parametrize("damage", [b"", b"{}\n", "last byte", "header"])
def test_a_changed_part_is_found_and_a_replacement_mends_every_version(lab, damage):
    whole = market()
    for stop in (3000, 3100, 3200):
        bring(lab, part(whole, stop=stop))
    path = bar_store.path_of(lab.home, versions(lab)[1].fingerprint, bar_store.PART)
    edits = {"last byte": path.read_bytes()[:-1] + b"\1", "header": path.read_bytes().replace(b"3000", b"2999", 1)}
    path.write_bytes(edits.get(damage, damage))
    for attempt in (owner(lab).audit, lambda: backtest(lab, FOLLOW)):
        with refused("home.damaged"):
            attempt()
    owner(lab).import_data(as_file(lab, whole), "X", replace=True)
    assert owner(lab).audit().ok


def test_lost_files_block_no_other_dataset_and_each_can_be_replaced(lab):
    markets = {symbol: market(seed=seed) for seed, symbol in enumerate("ABX")}
    for symbol in "AB":
        owner(lab).import_data(as_file(lab, markets[symbol]), symbol, slippage_ticks=2, holdout=0.1)
        backtest(lab, FOLLOW, symbol)
    for symbol in "AB":
        lose(lab, symbol)
    assert "data.twin_unchecked" in codes(bring(lab, markets["X"])["notes"])
    assert prove(lab, FOLLOW)["blind"] is False  # the lost markets were explored over its sealed dates
    assert "data.damaged" in codes(owner(lab).compact().to_json()["warnings"])
    for symbol in "AB":
        assert owner(lab).import_data(as_file(lab, markets[symbol]), symbol, replace=True).dataset.slippage_ticks == 2
    assert owner(lab).audit().ok


def test_a_dataset_whose_file_is_lost_is_still_listed_with_its_sealed_bars(lab):
    bring(lab, market(bars=1000))
    before = listed(lab)["sealed_bars"]
    lose(lab, "X")
    assert listed(lab)["sealed_bars"] == pytest.approx(before, abs=2)


def test_a_lost_file_does_not_give_its_market_a_fresh_count(lab):
    bring(lab, market())
    backtest(lab, FOLLOW)
    lose(lab, "X")
    assert bring(lab, market(), "COPY")["dataset"]["attempts"] == 1
    bring(lab, market(seed=1), "Y")
    backtest(lab, FOLLOW, "Y")
    lose(lab, "Y")
    bring(lab, scaled(market(seed=1), 2), "DOUBLE")
    owner(lab).import_data(as_file(lab, market(seed=1)), "Y", replace=True)
    assert listed(lab, "DOUBLE:1d")["attempts"] == 1


def test_a_built_in_market_is_written_again(lab):
    expected = backtest(lab, FOLLOW, "NOISE")["metrics"]
    lose(lab, "NOISE")
    assert backtest(lab, FOLLOW, "NOISE")["metrics"] == expected
    bar_store.path_of(lab.home, versions(lab, "NOISE")[0].fingerprint).write_bytes(b"cut")
    owner(lab).compact()
    assert owner(lab).audit().ok


def test_compact_keeps_what_a_proof_an_export_or_a_twin_check_needs_and_frees_the_rest(lab):
    admin, whole = owner(lab), market()
    bring(lab, part(whole, stop=3500))
    proof = prove(lab, FOLLOW)["proof_id"]
    pine = lab.export_sandbox_pine(proof).pine
    bring(lab, whole)
    for factor in (0.99, 0.98, 0.97, 0.96):  # as after dividend adjustments
        admin.import_data(as_file(lab, scaled(whole, factor)), "X", replace=True)
        if factor == 0.98:
            exported = lab.export_sandbox_pine(script=follow(9), dataset="X")
    for seed, symbol in ((1, "EXPLORED"), (2, "UNUSED")):
        bring(lab, market(seed=seed), symbol)
    backtest(lab, FOLLOW, "EXPLORED")
    for symbol in ("EXPLORED", "UNUSED"):
        admin.remove_data(symbol)
    assert room(lab) > 7 * 4000 * BAR_BYTES

    for _ in range(2):
        assert admin.compact().warnings == []
        assert 0 < room(lab) - 4 * 4000 * BAR_BYTES < 300  # the proof's, the export's, the newest, and EXPLORED
    assert admin.audit().ok and lab.export_sandbox_pine(proof).pine == pine
    assert exported.data_fingerprint in {
        files.read_if_intact(lab.home, each) and each.fingerprint for each in versions(lab)
    }
    assert bring(lab, scaled(market(seed=1), 3), "BACK")["dataset"]["attempts"] == 1
    assert bring(lab, market(seed=2), "UNUSED")["notes"] and admin.audit().ok


def test_compact_keeps_the_version_of_another_market_that_a_proof_read(lab):
    bring(lab, market())
    owner(lab).import_data(as_file(lab, market(seed=1)), "OTHER", holdout=0)
    proof = prove(lab, script('close > EMA(10) and ON("OTHER:1d", close > SMA(5))'))
    owner(lab).import_data(as_file(lab, scaled(market(seed=1), 0.9)), "OTHER", replace=True)
    owner(lab).compact()
    assert proof["verdict"] and files.read_if_intact(lab.home, versions(lab, "OTHER")[0])
