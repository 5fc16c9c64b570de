"""The note that an export writes on the chart, read from the Pine runtime."""

import random
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from arenalab.core.bars import Costs
from arenalab.core.times import Timeframe
from arenalab.tradingview.export.checks import HEADING
from arenalab.tradingview.export.source import pine_source
from tests.support.markets import FOLLOW, bring, every, market, prove, trades
from tests.support.pine_runs import COSTS, lab_run, random_run
from tests.support.random_rules import random_bars

CROSS = 'strategy "Cross"\nentry:\n condition: close crosses above SMA(8)\n'
CROSS += "short_entry:\n condition: close crosses below SMA(8)"


@pytest.fixture(scope="module")
def run(chart):
    return lab_run(CROSS, chart, COSTS, 20, 50, 400)


@pytest.mark.parametrize("seed", range(8))
def test_a_chart_with_the_labs_trades_says_so_and_nothing_else(runtime, seed):
    run = random_run(seed)
    (note,) = runtime.notes(run.source, run.chart, run.spec.costs)
    assert note.startswith(f"Match: the chart has the Lab's {len(run.trades):,} trade")


@pytest.mark.parametrize("timeframe", ["1w", "1M"])
def test_longer_bars_and_bars_from_before_1970_match(runtime, timeframe):
    months = np.arange("1962-01", "1978-09", dtype="datetime64[M]").astype("datetime64[s]").astype(np.int64)
    bars = random_bars(random.Random(4), 200, timeframe="1w")
    run = lab_run(CROSS, replace(bars, time=months, timeframe=Timeframe.parse("1M")) if timeframe == "1M" else bars)
    assert runtime.notes(run.source, run.chart, COSTS) == [f"Match: the chart has the Lab's {len(run.trades)} trades."]


@pytest.mark.parametrize(
    ("at", "field", "change"),
    [(3, "entry_price", 0.01), (3, "exit_price", -0.01), (3, "exit_time", 3600), (3, "qty", 0.001), (-1, "qty", 0.001)],
)
def test_the_smallest_difference_in_one_trade_is_no_match(runtime, run, at, field, change):
    changed = list(run.trades)
    changed[at] = replace(changed[at], **{field: getattr(changed[at], field) + change})
    assert run.trades[-1].exit_reason == "open"
    assert runtime.notes(pine_source(replace(run.spec, trades=tuple(changed))), run.chart, COSTS)[0][:8] == "No match"


def test_each_fault_of_the_chart_is_named(runtime, run):
    for chart, costs, fault in (
        (every(run.chart, "2h"), COSTS, "timeframe must be 1h"),
        (run.chart.take(slice(21, None)), COSTS, "must reach back to 2024-01-01T20:00:00Z"),
        (run.chart, replace(COSTS, point_value=50), "point value"),
        (run.chart, replace(COSTS, tick=0.05), "tick is not the Lab's 0.01"),
    ):
        assert fault in runtime.notes(run.source, chart, costs)[1]
    live = run.source.replace("input.bool(false", "input.bool(true")
    assert [note[:5] for note in runtime.notes(live, run.chart, COSTS)] == ["Match"]


def test_a_proofs_checksum_comes_from_its_published_trades_alone(lab, runtime, run):
    bars = market(bars=2500)
    bars = replace(bars, **{name: getattr(bars, name).round(4) for name in ("open", "high", "low", "close")})
    stored = bring(lab, bars)["dataset"]
    proof, costs = prove(lab, FOLLOW), Costs(5, 0, stored["tick"], stored["qty_step"])
    published = trades(proof)

    def seconds(text):
        return int(np.datetime64(text.removesuffix("Z"), "s").astype(np.int64))

    for start in (None, published[10]["entry_time"]):
        export = lab.export_sandbox_pine(proof["proof_id"], start=start)
        pine = Path(export.pine_file).read_text(encoding="utf-8")
        known = [
            replace(
                run.trades[0],
                side=row["side"],
                exit_time=seconds(row["exit_time"]),
                exit_reason=row["exit_reason"],
                **{name: float(row[name]) for name in ("entry_price", "exit_price", "qty")},
            )
            for row in published
            if seconds(row["entry_time"]) > seconds(export.window.start)
        ]
        rebuilt = pine_source(replace(run.spec, costs=costs, trades=tuple(known), compares_sizes=start is None))
        assert re.findall("labMatch = .*", pine) == re.findall("labMatch = .*", rebuilt) != []
        assert ("STEP" in pine.partition(HEADING)[2]) == (start is None)
        assert [note[:5] for note in runtime.notes(pine, bars, costs)] == ["Match"]


def test_only_an_intraday_chart_is_limited_on_the_free_plan(lab):
    bring(lab, market(bars=11_000), "DAILY")
    bring(lab, every(market(bars=11_000, seed=1), "1h"), "HOURLY")
    daily, hourly = (lab.export_sandbox_pine(script=FOLLOW, dataset=name) for name in ("DAILY", "HOURLY"))
    assert "free plan" not in " ".join(daily.steps) and [call.tool for call in daily.next] == ["list_proofs"]
    assert "will not match" in " ".join(hourly.steps)
    for name in ("strategy report", "Strategy Tester", "Bar detalization", "infinite leverage", "one screen at a time"):
        assert name in " ".join(daily.steps)
