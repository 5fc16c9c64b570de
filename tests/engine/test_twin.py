"""The engine against the slow twin, on seeded random rules and bars."""

import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from arenalab.core.bars import Costs
from arenalab.engine.fast.simulate import BARS_PER_PASS
from arenalab.engine.run import Engine
from arenalab.languages.arena.parser import parse
from tests.support import twin
from tests.support.random_rules import TICK, random_bars, random_rule

REASONS = {"stop_loss", "take_profit", "trailing_stop", "reversal", "condition", "signal_exit", "timeout", "open"}


def random_costs(rng):
    return Costs(rng.choice((0, 5, 40)), rng.choice((0, 0, 1, 7)), TICK, rng.choice((0.0001, 0.0001, 1, 10)))


def paid(trade, costs):
    """Whatever parts a trade's profit from that of the same fills with no fee and no slippage."""
    slips = 1 if trade.exit_reason in ("take_profit", "open") else 2
    move = (trade.exit_price - trade.entry_price) * (1 if trade.side == "long" else -1)
    return trade.qty * (move + slips * costs.slippage_ticks * costs.tick) - trade.pnl


def agreed(rule, bars, first, costs):
    """The twin's run, once the engine has given the same."""
    (replay,) = Engine(rule, bars, first, costs).replay([rule.defaults])
    run = twin.simulate(rule, rule.defaults, bars, first, costs)

    def facts(trades):
        return [
            replace(each, entry_price=round(each.entry_price, 9), exit_price=round(each.exit_price, 9), pnl=0, qty=0)
            for each in trades
        ]

    trades, curves, sums = replay.trades(), replay.curves, replay.sums
    assert facts(trades) == facts(run.trades), rule.text
    assert [each.qty for each in trades] == [round(each.qty, 4) for each in run.trades], rule.text
    money = {"rtol": 0, "atol": 1e-11 * np.abs(run.equity).max(), "err_msg": rule.text}
    np.testing.assert_allclose([each.pnl for each in trades], [each.pnl for each in run.trades], **money)
    np.testing.assert_allclose(curves.equity, run.equity, **money)
    np.testing.assert_allclose(sums.equity[0], run.equity[-1], **money)
    np.testing.assert_allclose(replay.paid, sum(paid(each, costs) for each in run.trades), **money)
    for name, expected in (("returns", run.x), ("returns_at_close", run.u), ("exposure", run.w)):
        np.testing.assert_allclose(getattr(curves, name), expected, 1e-9, 1e-10, err_msg=name + rule.text)
    assert bars.time[replay.entry_bars].tolist() == [each.entry_time for each in run.trades]
    assert bars.time[replay.exit_bars].tolist() == [each.exit_time for each in run.trades]
    assert replay.trades(slice(1, 3)) == trades[1:3]
    counts = (replay.events, sums.entries[0], sums.no_size[0], sums.no_distance[0], replay.ruined)
    assert counts == (run.events, len(run.trades), run.no_size, run.no_distance, min(run.equity) <= 0), rule.text
    return run


def seen(run):
    """What happened in a run, so that a test can show that it covered each case."""
    found = Counter(trade.exit_reason for trade in run.trades)
    found.update(ambiguous=sum(trade.ambiguous for trade in run.trades), traded=bool(run.trades))
    found.update(no_size=run.no_size, no_distance=run.no_distance)
    return +found


@pytest.mark.parametrize("on_grid", [True, False])
def test_random_rules_trade_as_the_twin_does(on_grid, seeds=range(250)):
    found = Counter()
    for seed in seeds:
        rng = random.Random(f"{seed} {on_grid}")
        timeframe, count = rng.choice(("1h", "1h", "15m", "1d")), rng.choice((64, 129, 200, 300, 513))
        rule, bars = parse(random_rule(rng, timeframe)), random_bars(rng, count, on_grid, timeframe)
        bars = replace(bars, timezone=rng.choice(("UTC", "America/New_York", "Asia/Kolkata")))
        found += seen(agreed(rule, bars, rng.choice((0, 0, rng.randrange(count))), random_costs(rng)))
    assert found.keys() >= REASONS | {"ambiguous", "no_distance"}
    assert found["traded"] > 0.75 * len(seeds)


def test_wild_markets_and_small_accounts_end_in_ruin_and_dropped_signals(seeds=range(250)):
    found = Counter()
    for seed in seeds:
        rng = random.Random(seed)
        rule = replace(parse(random_rule(rng)), capital=rng.choice((15.0, 120.0, 1000.0)))
        bars = random_bars(rng, 150, rng.random() < 0.7, swing=rng.choice((0.02, 0.1)))
        found += seen(agreed(rule, bars, rng.choice((0, 40)), random_costs(rng)))
    assert found["ruin"] >= 10
    assert found["no_size"] >= 100


def test_a_run_is_the_same_across_the_passes_that_the_engine_makes_over_the_bars():
    found = Counter()
    for seed in range(8):
        rng = random.Random(seed)
        found += seen(agreed(parse(random_rule(rng)), random_bars(rng, 2 * BARS_PER_PASS + 300), 9, random_costs(rng)))
    assert found["traded"] >= 6


@pytest.mark.parametrize("window", [1, 2, 3])
def test_tiny_windows(window):
    for seed in range(40):
        rng = random.Random(seed)
        rule, count = parse(random_rule(rng)), rng.choice((window, window, 64, 65, 66))
        run = agreed(rule, random_bars(rng, count), count - window, random_costs(rng))
        assert len(run.trades) < window


def test_later_bars_never_change_an_earlier_trade():
    compared = 0
    for seed in range(120):
        rng = random.Random(seed)
        rule, bars, costs = parse(random_rule(rng, "1h")), random_bars(rng, 600, seed % 3 > 0), random_costs(rng)
        (whole,) = Engine(rule, bars, 0, costs).replay([rule.defaults])
        for cut in (rng.randrange(1, 600), 512):
            (part,) = Engine(rule, bars.take(slice(cut)), 0, costs).replay([rule.defaults])
            assert part.trades()[: part.closed] == whole.trades()[: part.closed]
            assert len(part.log) == sum(trade.entry_time <= bars.time[cut - 1] for trade in whole.trades())
            assert np.array_equal(part.curves.equity, whole.curves.equity[:cut])
            compared += part.closed
    assert compared > 3000
