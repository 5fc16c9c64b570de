"""The series that choose, remember and read the calendar, on the Pine runtime."""

import random
from dataclasses import replace

import numpy as np
import pytest

from arenalab.core.bars import Reference
from arenalab.core.errors import LabError
from arenalab.engine.run import evaluate
from tests.support.pine_runs import COSTS, lab_run
from tests.support.random_rules import random_bars, random_series_case
from tests.tradingview.test_on_runtime import assert_same_trades, assert_same_values

NUMBERS = [
    *("month + 0", "dayofmonth + 0", "weekdays_left + 0", "VWAP", "STOCH(RSI(3), 5)", "high + 2 ticks"),
    *("IF(not close > open, 1, 2)", "SMA(IF(close > open, SMA(9), low), 3)", "BARSSINCE(not close > SMA(5))"),
    *("COUNT(new_day, 9)", "VALUEWHEN(new_day, open)", "LOWEST_SINCE(close > open, 5)", "PIVOT_LOW(0, 0)"),
]


@pytest.mark.parametrize(("zone", "day_starts"), [("UTC", 0), ("America/New_York", 17), ("UTC+05:30", 5)])
def test_values_follow_the_clock_and_the_trading_day(runtime, zone, day_starts):
    chart = replace(random_bars(random.Random(2), 1400), timezone=zone, day_starts=day_starts * 3600, tick=COSTS.tick)
    texts = [*NUMBERS, *(f'HTF("{longer}", {text})' for longer in ("4h", "1d") for text in NUMBERS)]
    texts += ['HTF("1w", close + dayofmonth)', 'HTF("1M", close + month)']
    texts += [f"IF({test}, 1, 0)" for test in ('SESSION("09:30-16:00")', 'SESSION("22:00-03:00")', "(not new_day)[2]")]
    assert_same_values(runtime, chart, texts)


@pytest.mark.parametrize("timeframe", ["1d", "1w"])
def test_the_calendar_of_daily_and_weekly_bars(runtime, timeframe):
    chart = random_bars(random.Random(2), 500, timeframe=timeframe)
    assert_same_values(runtime, chart, [*NUMBERS[:3], "COUNT(new_day, 3)"])


def test_the_functions_mean_what_pines_own_do(runtime, chart):
    same = {
        "PIVOT_HIGH(3, 2)": "fixnan(ta.pivothigh(high, 3, 2))",
        "PIVOT_LOW(1, 1)": "fixnan(ta.pivotlow(low, 1, 1))",
        "PIVOT_LOW(4, 0)": "fixnan(ta.pivotlow(low, 4, 0))",
        "CORREL(close, volume, 9)": "ta.correlation(close, volume, 9)",
        "STOCH(hl2, 9)": "ta.stoch(hl2, hl2, hl2, 9)",
        "BARSSINCE(close > high[1])": "ta.barssince(close > high[1])",
        "VALUEWHEN(close > high[1], low)": "ta.valuewhen(close > high[1], low, 0)",
    }
    source = '//@version=6\nstrategy("x")\n' + "".join(f'plot({pine}, "{text}")\n' for text, pine in same.items())
    theirs = runtime.plots(source, chart, COSTS)
    for text in same:
        rule = lab_run(f'strategy "x"\nlet:\n v: {text}\nentry:\n condition: v > 0', chart).spec.rule
        np.testing.assert_allclose(
            evaluate([rule.lets["v"]], {}, chart)[0][20:], theirs[text][20:], 0, 1e-6, err_msg=text
        )


def test_a_rule_with_memory_gives_the_same_trades(runtime, chart):
    script = """strategy "memory"
let:
    dip: RSI(5) < 30
entry:
    condition: BARSSINCE(dip) <= 8 and COUNT(close > open, 6) >= 2
    and close > IF(close > SMA(30), PIVOT_HIGH(3, 2), VALUEWHEN(dip, high)) + 1 ticks
exit:
    condition: close < HIGHEST_SINCE(dip, high) * 0.992
    stop_loss: ATR(5) + (3 ticks)
"""
    assert_same_trades(runtime, lab_run(script, chart, COSTS, 20, 50))


@pytest.mark.parametrize("seed", range(4))
def test_random_rules_in_the_series_forms(runtime, seed):
    script, chart = random_series_case(random.Random(seed), 500, exportable=True)
    assert_same_trades(runtime, lab_run(script, chart, COSTS, 20, 50), fewest=0)


@pytest.mark.parametrize(
    ("ours", "theirs", "closes"),
    [
        ("1d", "1d", None),
        ("1d", "1d", 16),
        ("1h", "1d", None),
        ("1h", "1d", 16),
        ("1h", "4h", None),
        ("1h", "15m", None),
    ],
)
def test_another_market_is_read_as_the_lab_reads_it(runtime, ours, theirs, closes):
    def market(seed, timeframe, count, zone):
        bars = random_bars(random.Random(seed), count, timeframe=timeframe)
        return replace(bars, timezone=zone, closes_at=closes and closes * 3600, tick=COSTS.tick)

    other = Reference(market(1, theirs, 1200 if theirs == "15m" else 300, "Asia/Tokyo"))
    chart = replace(market(2, ours, 300, "America/New_York"), references={f"B:{theirs}": other})
    assert_same_values(
        runtime, chart, [f'ON("B:{theirs}", EMA(3) + dayofmonth)', f'COUNT(ON("B:{theirs}", not close > open), 3)']
    )


@pytest.mark.parametrize(("ours", "theirs"), [("1d", "1h"), ("1d", "1w"), ("1w", "1d"), ("1h", "45m")])
def test_what_pine_cannot_pair_is_refused_by_name(ours, theirs):
    other = Reference(random_bars(random.Random(1), 50, timeframe=theirs))
    chart = replace(random_bars(random.Random(2), 50, timeframe=ours), references={f"B:{theirs}": other})
    with pytest.raises(LabError, match=f"B:{theirs}.*cannot be exported"):
        assert lab_run(f'strategy "x"\nentry:\n condition: ON("B:{theirs}", close > open)', chart).source
