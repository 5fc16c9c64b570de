"""A list matches only if it is the Lab's run, and a difference gets its likely cause."""

import csv
import json
import random
from dataclasses import asdict, replace

import numpy as np
import pytest

from arenalab.core.bars import Bars
from arenalab.core.errors import Code, LabError
from arenalab.core.times import DAY, Timeframe, iso, parse_time
from arenalab.tradingview.compare.comparison import compare
from arenalab.tradingview.trade_list.read import read_file, read_pasted
from tests.support.pine_cases import cases, real_list, real_run
from tests.support.pine_lists import HEADER, as_text, downloaded, table
from tests.support.pine_runs import COSTS, lab_run
from tests.support.random_rules import random_bars

SCRIPT = 'strategy "x"\nentry:\n condition: close > EMA(12)\nshort_entry:\n condition: close < EMA(12)\n'
PRICES = ("open", "high", "low", "close")


def steady_bars(count, seconds, seed=5, start=1_704_067_200):
    bars = random_bars(random.Random(seed), count, swing=0.003)
    return replace(bars, time=start + seconds * np.arange(count), timeframe=Timeframe(seconds))


def merged(bars, size):
    groups = (getattr(bars, name).reshape(-1, size) for name in ("time", *PRICES, "volume"))
    time, opens, highs, lows, closes, volumes = groups
    columns = (time[:, 0], opens[:, 0], highs.max(1), lows.min(1), closes[:, -1], volumes.sum(1))
    return Bars(*(column.copy() for column in columns), Timeframe(bars.timeframe.seconds * size))


def repriced(bars, change):
    return replace(bars, **{name: np.round(change(getattr(bars, name)), 2) for name in PRICES})


@pytest.fixture(scope="module")
def quarters():
    return steady_bars(4000, 900)


@pytest.fixture(scope="module")
def run(quarters):
    return lab_run(SCRIPT, merged(quarters, 4))


@pytest.fixture(scope="module")
def year():
    """A trade on every bar, through both changes of daylight saving time."""
    return lab_run('strategy "x"\nentry:\n condition: close > 0\n size: 1 units\nexit:\n take_profit: 1 ticks\n'
        " stop_loss: 1 ticks", steady_bars(8000, 3600))  # fmt: skip


def against(run, text, zone=None):
    return compare(run.spec, run.bars, run.trades, read_pasted(text), zone)


def test_every_real_list_matches_with_its_zone_given_and_inferred(shared):
    closed = 0
    for name, case in cases(shared).items():
        run, listed = real_run(shared, name), read_file(real_list(shared, name))
        for zone in (case["export_utc_offset"] or "-05:00", None):
            result = compare(run.spec, run.bars, run.trades, listed, zone)
            assert (result.match, result.differences) == (True, []), name
            assert result.matched == result.lab_trades == result.tradingview_trades == len(run.trades)
            assert result.display_zone == (case["export_utc_offset"] and "UTC+08:00")
            assert "Profits differ" not in result.diagnosis, name
        closed += sum(trade.exit_reason != "open" for trade in run.trades)
    assert (len(cases(shared)), closed) == (40, 41_658)


@pytest.mark.parametrize("name", ["ema-stack", "percent-bracket", "eurusd-rsi"])
def test_one_change_to_a_real_list_never_matches(shared, name):
    run, rng = real_run(shared, name), random.Random(name)
    rows = list(csv.reader(real_list(shared, name).read_text(encoding="utf-8-sig").splitlines()))
    closed, costs = cases(shared)[name]["trades"], run.spec.costs

    def later(text):
        moved = iso(parse_time(text[:16], "time") + run.spec.timeframe.seconds)
        return moved[:10] + text[10] + moved[11:16] + text[16:]

    changes = {
        2: later,
        4: lambda text: f"{float(text) + costs.tick:.5f}",
        5: lambda text: f"{float(text) + costs.qty_step:.4f}",
    }
    for at in (1, 2, *rng.sample(range(3, 2 * closed), 4), 2 * closed - 1, 2 * closed):
        leg = rows[at][1].split()[0].lower()
        for column, field in ((2, f"{leg}_time"), (4, f"{leg}_price"), (5, "qty")):
            changed = [list(row) for row in rows]
            changed[at][column] = changes[column](rows[at][column])
            result = against(run, as_text(changed))
            assert not result.match
            assert result.matched == len(run.trades) - 1
            assert (result.differences[0].trade, result.differences[0].field) == (int(rows[at][0]), field)
        result = against(run, as_text([row for row in rows if row[0] != rows[at][0]]))
        assert not result.match
        assert [(each.trade, each.field) for each in result.differences] == [(int(rows[at][0]), "trade")]


@pytest.mark.parametrize("text", ["", " \n", as_text([HEADER])])
def test_an_empty_list_never_matches(run, text):
    for each in (run, replace(run, trades=[])):
        result = against(each, text)
        assert not result.match
        assert "empty" in result.diagnosis


def test_an_extra_a_repeated_or_a_turned_trade_never_matches(run):
    assert against(replace(run, trades=run.trades[1:]), downloaded(run.trades)).differences[0].trade is None
    assert not against(run, downloaded([run.trades[0], *run.trades])).match
    turned = replace(run.trades[0], side="long" if run.trades[0].side == "short" else "short")
    assert [each.field for each in against(run, downloaded([turned, *run.trades[1:]])).differences] == ["side"]


def test_a_list_that_is_one_bar_late_is_no_time_zone(quarters):
    run = lab_run(SCRIPT, quarters)
    late = [replace(t, entry_time=t.entry_time + 900, exit_time=t.exit_time + 900) for t in run.trades]
    assert not against(run, downloaded(late)).match


def test_trades_after_the_window_are_outside_the_comparison(run):
    shorter = lab_run(SCRIPT, run.chart, stop=600)
    result = against(shorter, downloaded(run.trades))
    assert (result.match, result.tradingview_trades) == (True, len(shorter.trades))
    assert f"{len(run.trades) - len(shorter.trades)} listed trades begin after" in result.diagnosis
    assert "only its entry" in result.diagnosis
    nothing = against(replace(shorter, trades=[]), downloaded(run.trades[-3:]))
    assert not nothing.match


def test_a_trade_is_open_on_both_sides_or_on_neither(run):
    *closed, last = run.trades
    assert last.exit_reason == "open"
    shut = [*closed, replace(last, exit_reason="timeout")]
    assert against(run, downloaded(shut)).differences[0].lab == "open"
    assert against(replace(run, trades=shut), downloaded(run.trades)).differences[0].tradingview == "open"


@pytest.mark.parametrize(
    "zone", ["UTC", "UTC-07:00", "UTC+05:45", "America/New_York", "Europe/London", "Australia/Sydney"]
)
def test_any_display_zone_is_inferred_or_given(year, zone):
    listed = read_pasted(downloaded(year.trades, zone))
    for given in (None, zone):
        result = compare(year.spec, year.bars, year.trades, listed, given)
        assert (result.match, result.display_zone) == (True, zone)


def test_a_zone_that_is_none_is_refused(run):
    with pytest.raises(LabError) as caught:
        against(run, downloaded(run.trades), "Mars/Olympus")
    assert caught.value.code is Code.INVALID_ARGUMENT


@pytest.mark.parametrize(
    ("opens", "zone", "form"),
    [
        (0, "UTC", "%Y-%m-%d"),
        (0, "UTC", "%b %d, %Y"),
        (0, "America/Los_Angeles", "%Y-%m-%d %H:%M"),
        (14.5, "America/New_York", "%Y-%m-%d %H:%M"),
        (14.5, "Pacific/Auckland", "%Y-%m-%d %H:%M"),
        (-2, "America/New_York", "%Y-%m-%d %H:%M"),
        (-2, "America/New_York", "%Y-%m-%dT%H:%M%z"),
        (-2, "Asia/Tokyo", "%Y-%m-%d %H:%M"),
    ],
)
@pytest.mark.parametrize("days", [1, 7])
def test_daily_and_longer_bars_match_by_date(opens, zone, form, days):
    run = lab_run(SCRIPT, steady_bars(300, days * DAY))

    def moved(trade, seconds):
        return replace(trade, entry_time=trade.entry_time + seconds, exit_time=trade.exit_time + seconds)

    shown = [moved(trade, int(opens * 3600)) for trade in run.trades]
    for given in (None, zone):
        assert against(run, downloaded(shown, zone, form), given).match
        assert not against(run, downloaded([moved(shown[0], -days * DAY), *shown[1:]], zone, form), given).match


def test_a_week_that_opens_after_a_holiday_is_the_same_bar():
    run = lab_run(SCRIPT, steady_bars(100, 7 * DAY))
    tuesday = replace(run.trades[0], entry_time=run.trades[0].entry_time + DAY)
    assert against(run, downloaded([tuesday, *run.trades[1:]], time_format="%Y-%m-%d")).match


CAUSES = {
    "another symbol": lambda run, _: lab_run(SCRIPT, repriced(steady_bars(1000, 3600, seed=9), lambda p: 3 * p)),
    "another feed": lambda run, _: lab_run(
        SCRIPT, repriced(run.chart, lambda p: p + np.random.default_rng(0).normal(0, 0.04, len(p)))
    ),
    "adjusted prices": lambda run, _: lab_run(
        SCRIPT, repriced(run.chart, lambda p: p * np.linspace(0.9, 0.92, len(p)))
    ),
    "adjusted prices. TradingView's prices stay near 4 ": lambda run, _: lab_run(
        SCRIPT, repriced(run.chart, lambda p: 4 * p)
    ),
    "another timeframe or": lambda _, quarters: lab_run(SCRIPT, quarters),
    "another timeframe, longer": lambda _, quarters: lab_run(SCRIPT, merged(quarters, 16)),
    "too little history": lambda run, _: lab_run(SCRIPT, run.chart, first=300),
    "fills slip by 3 ticks": lambda run, _: lab_run(SCRIPT, run.chart, replace(COSTS, slippage_ticks=3)),
    "a fee of 10 bps": lambda run, _: lab_run(SCRIPT, run.chart, replace(COSTS, fee_bps=10)),
    "capital": lambda run, _: lab_run(f"{SCRIPT}capital: 5000", run.chart),
    "incomplete": lambda run, _: replace(run, trades=run.trades[:20]),
}


@pytest.mark.parametrize("cause", CAUSES)
@pytest.mark.parametrize("given", [None, "Asia/Tokyo"])
def test_the_likely_cause_is_named(run, quarters, cause, given):
    result = against(run, downloaded(CAUSES[cause](run, quarters).trades, "Asia/Tokyo"), given)
    assert not result.match
    assert result.diagnosis.startswith("First difference: ")
    assert cause in result.diagnosis
    assert len(result.differences) == 10
    assert len(json.dumps(asdict(result), allow_nan=False)) < 3000


def test_causes_that_the_request_or_the_list_shows(run):
    assert "time zone. The list's times fit UTC+09:00" in against(run, downloaded(run.trades, "+9"), "+8").diagnosis
    builtin = replace(run, spec=replace(run.spec, builtin=True))
    assert "built-in market" in against(builtin, downloaded(run.trades[1:])).diagnosis
    rows = table(run.trades)
    assert "incomplete" in against(run, as_text([rows[0], *rows[9:]])).diagnosis
    rows[1][3:5] = "Margin call", "1"
    assert "margin" in against(run, as_text(rows)).diagnosis
    shorter = lab_run(SCRIPT, run.chart, stop=200)
    assert "too little history" in against(shorter, downloaded(lab_run(SCRIPT, run.chart, first=500).trades)).diagnosis


def test_prices_between_ticks_are_named():
    run = lab_run(SCRIPT, random_bars(random.Random(6), 200, on_grid=False))
    nudged = [*run.trades[:3], replace(run.trades[3], qty=run.trades[3].qty + 0.001), *run.trades[4:]]
    assert "between ticks" in against(run, downloaded(nudged)).diagnosis


def test_a_fee_that_moves_no_fill_is_still_reported(run):
    script = 'strategy "x"\nentry:\n condition: close > EMA(12)\n size: 5 units'
    ours, theirs = lab_run(script, run.chart), lab_run(script, run.chart, replace(COSTS, fee_bps=0))
    result = against(ours, downloaded(theirs.trades))
    assert result.match
    assert "imply a fee of 0 bps" in result.diagnosis
    assert "Profits differ" not in against(ours, downloaded(ours.trades)).diagnosis
