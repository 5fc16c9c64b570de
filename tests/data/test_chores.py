"""Folders, derived timeframes, series of closes, small prices and the correction of a clock."""

import json
from dataclasses import replace
from datetime import datetime, time
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from arenalab.api.csv_files import write_bars
from arenalab.api.results import MAX_CHARACTERS, whole_result
from arenalab.core.bars import COLUMNS
from arenalab.core.times import DAY, Timeframe, day_of_week, iso, parse_time, wall_clock
from arenalab.data.derived import longer_bars
from arenalab.data.folders import symbol_in_name
from arenalab.data.loaders import LoadedBars
from arenalab.data.sources import Fetched
from tests.data.loaders.support import FIELD, read
from tests.support.markets import (
    FOLLOW,
    PRICES,
    as_file,
    backtest,
    bring,
    codes,
    every,
    listed,
    market,
    merged,
    owner,
    part,
    prove,
    refused,
    scaled,
    script,
    trades,
)

NEW_YORK = "America/New_York"
HOURLY = every(market(bars=2400), "1h", parse_time("2023-04-03", "start"))
AT_TEN = script("hour == 9", None, "timeout: 2 bars")


def training(lab, dataset):
    return read(Path(owner(lab).export_data(dataset, lab.home.root.parent / "out.csv").file)).bars


def assert_same(ours, theirs, names=COLUMNS[:5]):
    for name in names:
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name), err_msg=name)


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        *(("BTCUSDT-1h-2024-01.zip", "BTCUSDT"), ("aapl.us.txt", "aapl.us"), ("EURUSD_H1 (2).csv", "EURUSD")),
        *(("BINANCE_ETHUSDT, 60.csv", "BINANCE_ETHUSDT"), ("7203.T.csv.gz", "7203.T"), ("BRK-B.csv", "BRK-B")),
        *(("SPY Historical Data.csv", "SPY"), ("BTC_USDT-5m.feather", "BTC_USDT"), ("spy_us_d.csv", "spy_us")),
    ],
)
def test_the_symbol_in_a_files_name(name, symbol):
    assert symbol_in_name(Path(name)) == symbol


def test_a_folder_joins_its_pieces_before_it_seals_them_and_outlives_a_bad_file(lab, tmp_path):
    folder = tmp_path / "my [data]"
    for month in range(4):
        write_bars(folder / f"AAA-1h-2023-0{9 - month}.csv", part(HOURLY, 600 * month, 600 * month + 600))
    write_bars(folder / "BBB.csv", market(seed=1, bars=300))
    (folder / "notes.txt").write_text("Remember the milk.")
    result = lab.call("import_sandbox_dataset", {"path": str(folder)})
    counts = [(each["id"], each["files"], each["sealed_bars"]) for each in result["datasets"]]
    assert counts == [("AAA:1h", 4, 720), ("BBB:1d", 1, 90)]
    assert [(each["file"], each["code"]) for each in result["failed"]] == [("notes.txt", "data.unreadable")]
    assert listed(lab, "AAA:1h")["fingerprint"] == HOURLY.fingerprint
    assert [each.id for each in owner(lab).import_data(folder / "A*.csv", "C").datasets] == ["C:1h"]
    with refused("data.not_found"):
        lab.import_sandbox_dataset(folder / "Z*.csv")
    with refused("data.unreadable"):
        lab.import_sandbox_dataset(folder / "*.txt")
    with refused("request.invalid_argument"):
        lab.import_sandbox_dataset(folder / "BBB.csv")


def test_a_folder_cannot_hide_that_its_later_file_is_another_market(lab, tmp_path):
    bars = market(bars=1200)
    write_bars(tmp_path / "in" / "X_1.csv", part(bars, 0, 840))
    write_bars(tmp_path / "in" / "X_2.csv", part(scaled(market(seed=5, bars=1200), 1.3), 840))
    (stored,) = lab.import_sandbox_dataset(tmp_path / "in").datasets
    assert "data.no_overlap" in {note.code for note in stored.notes}


def test_the_result_of_many_files_stays_short(lab, tmp_path):
    for number in range(25):
        write_bars(tmp_path / "in" / f"S{number}.csv", market(seed=number, bars=40))
        (tmp_path / "in" / f"bad{number}.csv").write_text("no")
    result = lab.call("import_sandbox_dataset", {"path": str(tmp_path / "in")})
    assert len(json.dumps(result)) <= MAX_CHARACTERS
    assert result["summary"] == "Imported 25 of 50 files, as 25 datasets."
    assert len(whole_result(result)["datasets"]) == len(result["failed"]) == 25


def test_a_symbol_may_have_spaces_and_columns_may_be_text(lab):
    result = lab.import_sandbox_dataset(FIELD / "spaced_symbol.csv", "ABC US Equity", columns="volume=none, close=6")
    assert result.dataset.id == backtest(lab, FOLLOW, "abc us equity")["dataset"] == "ABC_US_EQUITY:1d"
    assert "data.no_volume" in {note.code for note in result.notes}


def test_a_longer_timeframe_is_derived_with_the_same_seal_and_count(lab):
    source = bring(lab, part(HOURLY, 1, 2002))["dataset"]
    assert parse_time(source["sealed_from"], "seal") % (4 * 3600)  # so one bar straddles the seal
    backtest(lab, FOLLOW, "X:4h")
    derived = listed(lab, "X:4h")
    assert (derived["derived_from"], derived["sealed_from"]) == ("X:1h", source["sealed_from"])
    assert derived["attempts"] == listed(lab, "X:1h")["attempts"] == 1
    whole = merged(part(HOURLY, 4, 2000), 4)
    assert derived["training_bars"] + derived["sealed_bars"] == len(whole)
    assert_same(training(lab, "X:4h"), whole.before(parse_time(source["sealed_from"], "seal")))
    assert backtest(lab, FOLLOW, "X")["dataset"] == "X:1h"


def test_a_derived_dataset_follows_its_source_until_a_file_takes_its_place(lab):
    bring(lab, part(HOURLY, 0, 2002))
    user = owner(lab)
    assert user.derive_data("X:4h").dataset.end == iso(HOURLY.time[1996])
    bring(lab, HOURLY)
    user.set_data("X:1h", fee_bps=9)
    assert (listed(lab, "X:4h")["end"], listed(lab, "X:4h")["fee_bps"]) == (iso(HOURLY.time[-4]), 9)
    with refused("request.invalid_argument"):
        user.set_data("X:4h", fee_bps=0)
    for name in ("X:7h", "X:15m", "X:90m"):
        with refused("data.not_found"):
            backtest(lab, FOLLOW, name)
    own = bring(lab, merged(HOURLY, 4))["dataset"]
    assert (own["derived_from"], own["fee_bps"]) == (None, 9)
    user.derive_data("X:2h")
    user.remove_data("X:1h")
    assert [each.id for each in lab.list_sandbox_datasets().datasets if not each.builtin] == ["X:4h"]


def test_no_training_bar_of_a_derived_dataset_holds_a_sealed_price():
    bars = replace(part(HOURLY, 0, 500), timezone=NEW_YORK)
    for length in map(Timeframe.parse, ("4h", "1d", "1w")):
        for seal in bars.time[330:360]:
            factor = np.where(bars.time >= seal, 2, 1)
            other = replace(bars, **{name: getattr(bars, name) * factor for name in PRICES})
            assert_same(*(longer_bars(each, length, seal).before(seal) for each in (bars, other)))


@pytest.mark.parametrize("clock", ["UTC", NEW_YORK])
def test_derived_bars_are_counted_from_the_sessions_open(clock):
    days = np.busday_offset("2024-02-26", np.arange(20)).tolist()  # summer time begins on 10 March
    opens = np.array([datetime.combine(day, time(9, 30), ZoneInfo(NEW_YORK)).timestamp() for day in days], np.int64)
    times = np.delete((opens[:, None] + 1800 * np.arange(13)).ravel(), 4 * 13)  # one day begins late
    bars = replace(every(market(bars=len(times)), "30m", 0), time=times, timezone=clock)
    for length, count in ((3600, 7), (4 * 3600, 2)):
        longer = longer_bars(bars, Timeframe(length), None)
        expected = (opens[:-1, None] + length * np.arange(count)).ravel().tolist()
        assert longer.time[: len(expected)].tolist() == expected
        assert (longer.open[0], longer.close[0]) == (bars.open[0], bars.close[length // 1800 - 1])


def test_a_first_trade_that_comes_some_minutes_late_does_not_move_the_open():
    delays = [7, 7, 7, 7, 7, 2, 0, 11, 4, 3, 9, 1, 0, 6, 12, 5]
    times = np.concatenate([day * DAY + 60 * np.arange(600 + late, 1020) for day, late in enumerate(delays, 19_000)])
    bars = replace(every(market(bars=len(times)), "1m", 0), time=times)
    assert set(longer_bars(bars, Timeframe(4 * 3600), None).time % DAY) == {10 * 3600, 14 * 3600}


def test_derived_bars_of_a_market_that_never_closes_are_counted_from_the_start_of_its_day():
    for starts in (0, 17 * 3600):
        longer = longer_bars(replace(part(HOURLY, 0, 500), day_starts=starts), Timeframe(4 * 3600), None)
        assert set((longer.time - starts) % (4 * 3600)) == {0}


def test_a_week_of_shares_is_finished_on_friday():
    days = every(market(bars=70), "1d", parse_time("2024-01-01", "start"))
    days = days.take(np.flatnonzero(day_of_week(days.time) % 7 > 1))
    assert [len(longer_bars(part(days, *ends), Timeframe(7 * DAY), None)) for ends in [(0, 50), (0, 49), (1, 50)]] == [
        10,
        9,
        9,
    ]


def test_closes_alone_are_stored_but_never_traded(lab, tmp_path):
    bars, file = market(bars=300), tmp_path / "vix.csv"
    file.write_text("".join(f"{iso(time)[:10]},{close}\n" for time, close in zip(bars.time, bars.close, strict=True)))
    with refused("data.missing_column"):
        lab.import_sandbox_dataset(file, "X")
    assert lab.import_sandbox_dataset(file, "X", closes_only=True).dataset.closes_only
    for name in ("X", "X:1w"):
        for call in (backtest, prove):
            with refused("data.missing_column"):
                call(lab, FOLLOW, name)
    with refused("data.missing_column"):
        lab.start_autoresearch("X")
    with refused("data.conflict"):
        bring(lab, bars)
    bring(lab, market(seed=3, bars=300), "Y")
    for name in ("X:1d", "X:1w"):
        assert trades(backtest(lab, script(f'ON("{name}", close > close[1])', None, "timeout: 2 bars"), "Y"))


def test_small_prices_get_a_warning_where_they_change_trades(lab):
    bars = market(bars=1000)
    tiny = scaled(bars, 1e-8 / bars.close[0])
    assert "data.small_prices" not in codes(bring(lab, bars)["notes"])
    assert "data.small_prices" in codes(bring(lab, tiny, "Y")["notes"])
    usual, small = backtest(lab, FOLLOW), backtest(lab, FOLLOW, "Y")
    assert "data.small_prices" in codes(small["warnings"]) - codes(usual["warnings"])
    assert len(trades(usual)) != len(trades(small))


def local_file(lab, bars, zone, offset=""):
    """The bars with their times on the clock of `zone`."""
    file = Path(as_file(lab, replace(bars, time=wall_clock(bars.time, zone))))
    file.write_bytes(file.read_bytes().replace(b"Z,", f"{offset},".encode()))
    return file


def test_the_clock_is_named_whenever_a_rule_reads_it(lab):
    bring(lab, HOURLY, timezone=NEW_YORK)
    for tool, more in [("run_sandbox_backtest", {}), ("run_sandbox_sweep", {}), ("prove_sandbox_script", {})]:
        warnings = lab.call(tool, {"script": AT_TEN, "dataset": "X", **more})["warnings"]
        assert NEW_YORK in next(note["message"] for note in warnings if note["code"] == "run.clock")
    assert "run.clock" in codes(backtest(lab, script("close > VWAP()"))["warnings"])
    assert "run.clock" not in codes(backtest(lab, FOLLOW)["warnings"])


@pytest.mark.parametrize(("zone", "offset"), [(NEW_YORK, "-04:00"), (NEW_YORK, ""), ("Asia/Tokyo", "")])
def test_a_clock_is_corrected_by_importing_again_and_no_bar_crosses_the_seal(lab, zone, offset):
    file = local_file(lab, HOURLY, zone, offset)
    first = lab.import_sandbox_dataset(file, "X")
    assert ("data.clock_assumed" if offset else "data.timezone_assumed") in {note.code for note in first.notes}
    proof = prove(lab, FOLLOW)
    backtest(lab, AT_TEN, "X:4h")
    before, seen = listed(lab, "X:1h"), training(lab, "X:1h")
    second = lab.import_sandbox_dataset(file, "X", timezone=zone)
    assert "data.clock_corrected" in {note.code for note in second.notes}
    after = listed(lab, "X:1h")
    assert (after["timezone"], after["fingerprint"], listed(lab, "X:4h")["timezone"]) == (
        zone,
        HOURLY.fingerprint,
        zone,
    )
    assert all(after[name] == before[name] for name in ("attempts", "openings", "training_bars", "sealed_bars"))
    assert_same(training(lab, "X:1h"), seen, PRICES)
    entries = np.array([parse_time(each["entry_time"], "entry") for each in trades(backtest(lab, AT_TEN))])
    assert set(wall_clock(entries, zone) % DAY) == {10 * 3600}
    assert lab.get_proof(proof["proof_id"]).verdict == proof["verdict"]
    assert owner(lab).audit().ok


def test_a_correction_never_opens_the_sealed_bars_of_another_dataset(lab):
    file = local_file(lab, HOURLY, NEW_YORK)
    lab.import_sandbox_dataset(file, "X")
    lab.import_sandbox_dataset(file, "TWIN")
    backtest(lab, FOLLOW)
    before = listed(lab, "X:1h"), listed(lab, "TWIN:1h")
    with refused("data.conflict"):
        lab.import_sandbox_dataset(file, "X", timezone=NEW_YORK)
    assert (listed(lab, "X:1h"), listed(lab, "TWIN:1h")) == before


def fetch(lab, monkeypatch, bars, symbol, tick=None, fee_bps=None):
    answer = Fetched(LoadedBars(bars, ()), "an exchange", tick, None, fee_bps, None)
    monkeypatch.setattr("arenalab.data.sources.fetch_bars", lambda *_: answer)
    return lab.call("fetch_sandbox_dataset", {"source": "binance", "symbol": symbol, "timeframe": "1d"})


def test_todays_tick_gives_way_to_the_finer_one_of_older_bars(lab, monkeypatch):
    bars = market(bars=600)
    decimals = np.where(np.arange(600) < 200, 10_000, 100)
    bars = replace(bars, **{name: np.rint(getattr(bars, name) * decimals) / decimals for name in PRICES})
    assert fetch(lab, monkeypatch, part(bars, 200), "X", tick=0.01)["dataset"]["tick"] == 0.01
    owner(lab).set_data("X", slippage_ticks=2)
    result = fetch(lab, monkeypatch, bars, "X", tick=0.01)
    assert (result["dataset"]["tick"], result["dataset"]["slippage_ticks"]) == (0.0001, 200)
    assert "data.finer_tick" in codes(result["notes"])


@pytest.mark.parametrize("fees", [(10, 120), (120, 10)])
def test_a_second_exchange_gets_the_higher_of_the_two_fees(lab, monkeypatch, fees):
    fetch(lab, monkeypatch, market(bars=300), "X", fee_bps=fees[0])
    result = fetch(lab, monkeypatch, market(bars=300), "Y", fee_bps=fees[1])
    assert result["dataset"]["fee_bps"] == 120
    assert "data.high_fee" in codes(result["notes"])
    assert ("data.fee_inherited" in codes(result["notes"])) == (fees[1] == 10)
