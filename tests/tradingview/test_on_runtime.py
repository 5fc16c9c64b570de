"""The exported text, executed on an independent Pine runtime, against the Lab."""

import random
from dataclasses import replace
from datetime import time

import numpy as np
import pytest

from arenalab.core.bars import Costs
from arenalab.core.times import DAY, Timeframe, wall_clock
from arenalab.engine.run import evaluate
from arenalab.indicators import TABLE
from tests.support.pine_cases import real_run
from tests.support.pine_runs import COSTS, fills, lab_rows, lab_run, random_run
from tests.support.random_rules import random_bars

ARGUMENTS = {"n": "7", "fast": "4", "slow": "9", "signal": "3", "mult": "1.5", "factor": "1.5"}
ARGUMENTS |= {"start": "0.03", "step": "0.02", "most": "0.2", "left": "2", "right": "1"}
ARGUMENTS |= {"condition": "not close > open", "a": "close", "b": "sqrt(high - open - 0.1)"}
PUBLIC = [entry for entry in TABLE.values() if entry.public]
CROSS = "entry:\n condition: close crosses above SMA(8)\nshort_entry:\n condition: close crosses below SMA(8)\n"


def call(entry, **given):
    arguments = [(ARGUMENTS | given)[argument.name] for argument in entry.arguments]
    return f"{entry.name}({', '.join(arguments)})" if arguments else entry.name


def assert_same_trades(runtime, run, fewest=5):
    theirs = runtime.trades(run.source, run.chart, run.spec.costs)
    assert fills(theirs) == lab_rows(run)
    assert len(theirs) >= fewest
    closed = [
        (ours.pnl, trade[7]) for ours, trade in zip(run.trades, theirs, strict=True) if ours.exit_reason != "open"
    ]
    assert [pair[1] for pair in closed] == pytest.approx([pair[0] for pair in closed], abs=1e-4)


def assert_same_values(runtime, chart, texts, truths=False):
    """On a chart that begins 30 bars before the Lab's, warm-up and undefined values included."""
    lets = "".join(f" x{at}: {text}\n" for at, text in enumerate(texts))
    used = " or ".join(f"x{at}" if truths else f"x{at} > 0" for at in range(len(texts)))
    run = lab_run(f'strategy "Values"\nlet:\n{lets}entry:\n condition: {used}', chart, first=30)
    plots = "".join(f'plot(x{at}{" ? 1 : 0" * truths}, "x{at}")\n' for at in range(len(texts)))
    theirs = runtime.plots(run.source + plots, chart, COSTS)
    ours = evaluate([run.spec.rule.lets[f"x{at}"] for at in range(len(texts))], {}, run.bars)
    for at, text in enumerate(texts):
        assert np.nansum(np.abs(ours[at].astype(float))) > 0, text
        np.testing.assert_allclose(theirs[f"x{at}"][30:], ours[at].astype(float), rtol=1e-9, atol=1e-9, err_msg=text)


@pytest.mark.parametrize("n", ["2", "7", "40"])
def test_every_function_has_the_labs_values(runtime, chart, n):
    assert_same_values(runtime, chart, [call(entry, source="close", n=n) for entry in PUBLIC])


@pytest.mark.parametrize("source", ["sqrt(close - open)", "EMA(5)[2]", "hour", "(close - low) / (high - low)"])
def test_every_function_of_a_source_with_holes_or_a_late_start(runtime, chart, source):
    assert_same_values(runtime, chart, [call(entry, source=source) for entry in PUBLIC if entry.takes_source])


@pytest.mark.parametrize("zone", ["America/New_York", "UTC+05:30", "UTC-03:00"])
def test_every_operator_and_column(runtime, zone):
    chart = replace(random_bars(random.Random(2), 300, timeframe="15m"), timezone=zone)
    texts = [
        *("hl2", "hlc3", "ohlc4", "volume * 1", "hour + 0", "minute + 0", "dayofweek + 0", "VWAP", "SMA(3, 4)"),
        *("close - (open - low)", "close / (open / 2) / 3", "-(close - open) * -2", "close - -1", "close * (1 / 4)"),
        *("1 / (close - open)", "log(close - open)", "sqrt(open - close)", "abs(open - close)", "close[1][2]"),
        *(
            "min(open, close[3])",
            "max(open, 100)",
            "(close - open)[2]",
            "SMA(sqrt(16) * 3 / 2)",
            "close * 1e-30 * 1e15",
        ),
    ]
    assert_same_values(runtime, chart, texts)


@pytest.mark.parametrize("source", ["close", "sqrt(close - open + 0.3)[1]"])
@pytest.mark.parametrize("n", ["2", "7"])
def test_every_function_on_longer_bars(runtime, chart, source, n):
    entries = [entry for entry in PUBLIC if entry.takes_source or source == "close"]
    assert_same_values(runtime, chart, [f'HTF("4h", {call(entry, source=source, n=n)})' for entry in entries])


@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "UTC+05:30"])
def test_longer_bars_are_cut_on_the_markets_clock(runtime, zone):
    chart = replace(random_bars(random.Random(2), 1700), timezone=zone)  # past the clock change of March
    texts = [
        f'HTF("{longer}", {inner})'
        for longer in ("90m", "6h", "1d", "1w", "1M")
        for inner in ("open + high - low", "close", "volume", "hour + minute + dayofweek")
    ]
    assert_same_values(runtime, chart, [*texts, 'SMA(HTF("1d", 1 / (close - open)), 3)'])


def test_every_kind_of_condition(runtime, chart):
    texts = [f"close {op} open[1]" for op in ("<", "<=", ">", ">=", "==", "!=", "crosses above", "crosses below")]
    texts += [f"regime == {name}" for name in ("BULL", "BEAR", "NEUTRAL")]
    texts += ["(not close > open)[3]", "(1 < 2)[5]", "(regime == NEUTRAL)[2]", "50 crosses above RSI(5)"]
    texts += ["not (close > open or high > high[1]) and low < low[1]", "not close > 1 / 0", "SMA(20) != close"]
    assert_same_values(runtime, chart, texts, truths=True)
    assert_same_values(runtime, chart, [f'HTF("2h", {text})' for text in texts if "BEAR" not in text], truths=True)


@pytest.mark.parametrize(
    "exits",
    [
        "signal_exit: on_entry_failure\n cooldown: 2",
        "condition: RSI(3) > 80\n condition: RSI(3) < 20",
        "timeout: 2 bars\n cooldown: 3",
        "stop_loss: 0.3%\n take_profit: 45 ticks",
        "stop_loss: 30 ticks\n take_profit: ATR(5)\n arm: next_bar",
        "stop_loss: close - open\n take_profit: 100 * TR / close%",
        "trailing_stop: 0.5%",
        "trailing_stop: 1.5 * ATR(5)\n stop_loss: 60 ticks\n arm: next_bar",
        "stop_loss: 200%\n take_profit: 500",
        "stop_loss: 0.4%\n cooldown: 4\nshort_exit:\n trailing_stop: TR\n take_profit: 0.6%\n arm: next_bar",
        "timeout: 3\n arm: next_bar\nshort_exit:\n stop_loss: ATR(4)\n timeout: 6",
        "stop_loss: 0\nshort_exit:\n timeout: 2",
    ],
)
def test_every_exit(runtime, chart, exits):
    assert_same_trades(runtime, lab_run(f'strategy "Exits"\n{CROSS}exit:\n {exits}', chart, COSTS, 20, 50, 650))


@pytest.mark.parametrize(("size", "step"), [("37.5%", 1e-6), ("100%", 0.25), ("2.37 units", 0.1), ("100%", 10)])
def test_sizes_land_on_the_quantity_step(runtime, chart, size, step):
    script = f'strategy "Sizes"\nentry:\n condition: close > SMA(8)\n size: {size}'
    assert_same_trades(runtime, lab_run(script, chart, Costs(7.5, 2, 0.01, step)))


@pytest.mark.parametrize(
    "exits",
    [
        "stop_loss: 1.5%",
        "stop_loss: 20 ticks",
        "trailing_stop: 2 * ATR(5)\n stop_loss: 150 ticks\n arm: next_bar",
        "stop_loss: 3 * (close - open)\nshort_exit:\n trailing_stop: 2%",
    ],
)
def test_sizes_by_risk(runtime, chart, exits):
    sized = CROSS.replace("SMA(8)\n", "SMA(8)\n size: risk 0.75%\n")
    assert_same_trades(runtime, lab_run(f'strategy "Risk"\n{sized}exit:\n {exits}', chart))


def test_ruin_ends_the_run(runtime, chart):
    run = lab_run(
        'strategy "Ruin"\ncapital: 100\nentry:\n condition: close > open\n size: 100 units\nexit:\n timeout: 9', chart
    )
    assert run.trades[-1].exit_reason == "ruin"
    assert_same_trades(runtime, run, fewest=1)


def test_the_one_input_lets_the_rule_trade_on(runtime, chart):
    script = f'strategy "Live"\n{CROSS}'
    short, whole = lab_run(script, chart, stop=400), lab_run(script, chart)
    switched_on = short.source.replace("input.bool(false", "input.bool(true")
    assert fills(runtime.trades(switched_on, chart, COSTS)) == lab_rows(whole)
    assert len(short.trades) < len(whole.trades)


@pytest.mark.parametrize(("opens", "closes", "eve"), [(time(9, 30), time(16), 0), (time(17), time(17), 1)])
def test_daily_bars_are_read_by_trading_date(runtime, opens, closes, eve):
    """A share's bar opens during its date, and a currency's on the eve."""
    daily = replace(random_bars(random.Random(3), 300, timeframe="1d"), timezone="America/New_York")
    script = 'strategy "Days"\nentry:\n condition: dayofweek <= 3 and hour == 0 and close > EMA(9)'
    run = lab_run(script, daily, COSTS, 20, 40, 280)
    local = daily.time - eve * DAY + opens.hour * 3600 + opens.minute * 60
    guess = 2 * local - wall_clock(local, daily.timezone)
    sessions = replace(daily, time=guess + local - wall_clock(guess, daily.timezone))
    date = dict(zip(sessions.time.tolist(), daily.time.tolist(), strict=True)) | {None: None}
    theirs = fills(runtime.trades(run.source, sessions, COSTS, (daily.timezone, opens, closes)))
    assert [(side, date[a], b, date[c], d, qty) for side, a, b, c, d, qty in theirs] == lab_rows(run)
    assert len(theirs) > 10


@pytest.mark.parametrize("timeframe", ["1w", "1M"])
def test_longer_bars(runtime, timeframe):
    bars = random_bars(random.Random(4), 200, timeframe="1w")
    if timeframe == "1M":
        months = np.arange("2001-01", "2017-09", dtype="datetime64[M]").astype("datetime64[s]").astype(np.int64)
        bars = replace(bars, time=months, timeframe=Timeframe.parse("1M"))
    script = 'strategy "Long"\nentry:\n condition: close > EMA(5) and dayofweek < 6'
    script += ' and close > HTF("1M", low)' * (timeframe == "1w")
    assert_same_trades(runtime, lab_run(script, bars, COSTS, 10, 20, 190))


@pytest.mark.parametrize("seed", range(30))
def test_random_rules(runtime, seed):
    assert_same_trades(runtime, random_run(seed), fewest=0)


@pytest.mark.parametrize("name", ["sar", "supertrend-flip", "eurusd-supertrend-equity"])
def test_the_written_out_indicators_give_tradingviews_own_trades(runtime, shared, name):
    run = real_run(shared, name)
    lead = run.chart.take(slice(max(run.chart.index_of(run.spec.first) - 500, 0), None))
    assert fills(runtime.trades(run.source, lead, run.spec.costs)) == lab_rows(run)
