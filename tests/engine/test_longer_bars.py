"""HTF: which bars make a longer one, and that an unfinished one is never seen."""

import random
from dataclasses import replace

import numpy as np
import pytest

from arenalab.core.times import parse_time
from arenalab.engine.run import evaluate
from arenalab.languages.arena.parser import parse
from arenalab.passes.warmup import warmups
from tests.support import twin
from tests.support.random_rules import random_bars

INNER = ("open", "high", "low", "close", "volume", "hour", "dayofweek", "SMA(3)", "ATR(2)[1]", "RSI(hl2, 2)", "VWAP")


def expression(text):
    return parse(f'strategy "x"\nlet:\n x: {text}\nentry:\n condition: close > open').lets["x"]


def values(text, bars):
    return evaluate([expression(text)], {}, bars)[0]


def through_clock_changes(seed, timeframe, zone):
    """Bars with gaps and no weekends, from some days before clocks change in spring or in autumn."""
    rng = random.Random(seed)
    bars = random_bars(rng, 900, timeframe=timeframe)
    start = parse_time(rng.choice(("2024-03-07", "2024-03-28", "2024-10-24", "2024-10-31")), "start")
    bars = replace(bars, time=bars.time - bars.time[0] + start, timezone=zone)
    return bars.take(np.flatnonzero((bars.time // 86_400 + 3) % 7 < 5)) if seed % 2 else bars


def test_the_value_changes_on_the_first_bar_of_the_next_period_on_the_markets_clock():
    bars = random_bars(random.Random(0), 72)
    bars = replace(
        bars, time=parse_time("2024-03-09T05:00:00Z", "") + 3600 * np.arange(72), timezone="America/New_York"
    )
    found = values('HTF("1d", high)', bars)  # the second day has 23 hours
    assert np.isnan(found[:24]).all()
    assert set(found[24:47]) == {bars.high[:24].max()}
    assert set(found[47:71]) == {bars.high[24:47].max()}
    assert found[71] == bars.high[47:71].max()


def test_a_week_begins_on_monday_and_a_month_on_its_first():
    bars = random_bars(random.Random(0), 70, timeframe="1d")
    bars = replace(bars, time=parse_time("1969-12-17", "") + 86_400 * np.arange(70))  # a Wednesday
    assert values('HTF("1w", close)', bars)[4:13].tolist()[1:] == [bars.close[4]] * 7 + [bars.close[11]]
    assert values('HTF("1M", open)', bars)[[15, 45, 46]].tolist() == [bars.open[0], bars.open[0], bars.open[15]]


@pytest.mark.parametrize(
    ("timeframe", "longer"), [("15m", "30m"), ("15m", "4h"), ("1h", "1d"), ("4h", "1w"), ("1d", "1M")]
)
@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Europe/London", "Asia/Kolkata"])
def test_no_later_bar_changes_an_earlier_value(timeframe, longer, zone):
    for seed in range(6):
        bars, rng = through_clock_changes(seed, timeframe, zone), random.Random(seed)
        nodes = [expression(f'HTF("{longer}", {inner})') for inner in (*INNER, "not close > open")]
        whole = evaluate(nodes, {}, bars)
        for node, ours in zip(nodes, whole, strict=True):
            np.testing.assert_allclose(ours, twin.evaluate(node, {}, twin.Market(bars)), rtol=1e-9)
        for cut in rng.sample(range(1, len(bars)), 8):
            wild = {name: getattr(bars, name)[: cut + 1].copy() for name in ("open", "high", "low", "close", "volume")}
            for column in wild.values():
                column[-1] *= 3  # not even the present bar has a say
            for part, ours in zip(evaluate(nodes, {}, replace(bars.take(slice(cut + 1)), **wild)), whole, strict=True):
                np.testing.assert_array_equal(part, ours[: cut + 1])


@pytest.mark.parametrize("text", ['HTF("1d", SMA(5))', 'EMA(HTF("4h", close[2]), 9)', 'HTF("1w", TR)[3]'])
def test_the_warm_up_is_the_first_defined_bar(text):
    bars = through_clock_changes(1, "1h", "Europe/London")
    assert warmups([expression(text)], {}, bars) == np.isfinite(values(text, bars)).argmax() > 0
    assert warmups([expression('HTF("1M", SMA(40))')], {}, bars) > len(bars)
