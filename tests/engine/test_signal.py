"""On every cut of a history, the signal must foretell what the run does on the next bar."""

import random

import numpy as np
import pytest

from arenalab.core.bars import Costs
from arenalab.engine.fast_signal import fast_holdings
from arenalab.engine.general import runner
from arenalab.engine.run import Engine
from arenalab.engine.signal import general_holdings, signal_of
from arenalab.ir.grid import Grid
from arenalab.languages.arena.parser import parse
from tests.support.random_rules import TICK, random_bars, random_rule, random_series_case

COSTS = Costs(5.0, 0, TICK, 0.001)
BOTH = "entry:\n    condition: close > SMA(5)\n{}short_entry:\n    condition: close < SMA(9)\n{}exit:\n    {}\n"
LONG = "entry:\n    condition: RSI(3) < 45\n    {}\nexit:\n    {}\n"
RULES = [
    BOTH.format("", "", "stop_loss: 0.5%\n    take_profit: 1.5 * ATR(5)"),
    BOTH.format("", "", "trailing_stop: 0.6%\n    timeout: 4 bars\n    cooldown: 2\n    signal_exit: off"),
    LONG.format("size: 50%", "stop_loss: 1 * ATR(5)\n    condition: RSI(3) > 60\n    arm: next_bar"),
    LONG.format(
        "limit: close - 0.3 * ATR(5)\n    valid: 3 bars",
        "stop_loss: 2%\n    scale_out: 40% at 0.8%\n    timeout: 6 bars",
    ),
    BOTH.format("    stop: high + 1 ticks\n", "    stop: low - 1 ticks\n", "timeout: 5 bars"),
    LONG.format("size: 20%", "stop_at: LOWEST(low, 6) - ATR(5)\n    condition: RSI(3) > 70") + "pyramiding: 3\n",
]


def carried_out(signal, bar):
    """The fills that a broker makes of the signal's orders, as (signed quantity, price), along the bar's path."""
    opened, high, low, close = bar
    held = signal.qty * (1 if signal.position == "long" else -1)
    waiting, fills, entered, previous = list(signal.orders), [], False, opened
    for price in (opened, *((high, low) if high - opened < opened - low else (low, high)), close):
        while True:
            reached = []
            for order in waiting:
                sign, level = 1 if order.action == "buy" else -1, order.limit or order.stop
                if order.reason != "entry" and (order.after_entry != entered or held * sign >= 0):
                    continue
                way = sign if order.stop else -sign
                if level is None or way * (previous - level) >= -1e-9:
                    reached.append((-1 if level is None else 0, previous, order, sign))
                elif way * (price - level) >= -1e-9:
                    reached.append((abs(level - previous), level, order, sign))
            if not reached:
                break
            _, previous, order, sign = min(reached, key=lambda each: each[0])
            waiting.remove(order)
            if order.reason == "entry":
                change = sign * order.qty - (held if held * sign < 0 else 0)
                entered = entered or held * sign <= 0
                waiting = [each for each in waiting if each.reason != "entry"]
            else:
                change = sign * min(order.qty, abs(held))
            held = round(held + change, 3)
            fills.append((change, previous))
        previous = price
    return held, fills


@pytest.mark.parametrize("text", RULES, ids=range(len(RULES)))
def test_the_signal_foretells_the_next_bar(text):
    rule, bars = parse(f'strategy "Test"\n{text}'), random_bars(np.random.default_rng(3), 130)
    (whole,) = Engine(rule, bars, 0, COSTS).replay([{}])
    held, trades, filled = whole.quantities(), whole.trades(), 0
    for cut in range(2, len(bars)):
        signal = signal_of("X", rule, {}, bars.take(slice(cut)), 0, COSTS)
        assert signal.qty == pytest.approx(abs(held[cut - 1]))
        assert signal.position == ("flat", "long", "short")[int(np.sign(held[cut - 1]))]
        time = bars.time[cut]
        lots = [t for t in trades if t.entry_time < time <= t.exit_time]
        if lots:
            mean = np.average([t.entry_price for t in lots], weights=[t.qty for t in lots])
            assert signal.entry_price == pytest.approx(mean)
        after, fills = carried_out(signal, [getattr(bars, name)[cut] for name in ("open", "high", "low", "close")])
        real = [(t.qty * (1 if t.side == "long" else -1), t) for t in trades]
        paid = sum(qty * t.entry_price for qty, t in real if t.entry_time == time)
        paid -= sum(qty * t.exit_price for qty, t in real if t.exit_time == time and t.exit_reason != "open")
        assert (after, sum(qty * price for qty, price in fills)) == pytest.approx((held[cut], paid), abs=1e-6), cut
        for trade in (t for t in lots if t.exit_time == time and t.exit_price != pytest.approx(bars.open[cut])):
            if "stop" in trade.exit_reason or trade.exit_reason == "take_profit":
                assert trade.exit_price == (signal.stop if "stop" in trade.exit_reason else signal.target)
        filled += len(fills)
    assert filled > 15


def test_both_tiers_hold_and_order_alike():
    reasons = set()
    for seed in range(45):
        rng = random.Random(seed)
        plain = random_rule(rng, "1h"), random_bars(rng, 160, seed % 2 == 0, swing=rng.choice((0.006, 0.1)))
        text, bars = plain if seed % 5 else random_series_case(rng, 160)
        rule, costs = parse(text), Costs(5.0, rng.choice((0, 2)), TICK, rng.choice((1.0, 0.001)))
        for cut in (150, 155, 160):
            run = (rule, Grid.whole(rule).variant(0), bars.take(slice(cut)), 3, costs)
            fast, general = fast_holdings(*run), general_holdings(*run)
            assert fast == general._replace(equity=pytest.approx(general.equity)), (seed, cut)
            reasons |= {order.reason for order in fast.orders}
    assert reasons >= {"entry", "stop_loss", "trailing_stop", "take_profit"}


def test_a_fast_rule_needs_no_general_kernel_and_gives_its_size_as_a_share(monkeypatch):
    monkeypatch.delattr(runner, "kernel")
    rule = parse(f'strategy "Test"\n{LONG.format("size: 40%", "timeout: 2 bars")}')
    bars = random_bars(np.random.default_rng(3), 60)
    signals = [signal_of("X", rule, {}, bars.take(slice(cut)), 0, COSTS) for cut in range(30, 60)]
    assert {order.share for each in signals for order in each.orders if order.reason == "entry"} == {0.4}
    assert {each.share and round(each.share, 1) for each in signals} == {None, 0.4}
