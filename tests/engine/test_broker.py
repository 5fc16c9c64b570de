"""One Pine strategy for each of the broker's rules. The Lab and PyneCore must make the same trades with it."""

import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from arenalab.core.bars import Costs
from tests.support.pine_runtime import Runtime
from tests.support.pine_values import replay, script
from tests.support.random_rules import TICK, random_bars

UP, DOWN, ALWAYS = "close > high[1]", "close < low[1]", "close > 0"
LONG, SHORT = f'{UP}: entry("L", strategy.long, qty=4', f'{DOWN}: entry("S", strategy.short, qty=4'
BOTH = [f"{LONG})", f"{SHORT})"]
SMALL = 'hour == 5 and close <= high[1] and close >= low[1]: entry("M", strategy.long, qty=1)'
CLEARED = ["hour == 20: cancel_all()", "hour == 20: close_all()"]
CANCELS, SHRINKS = (f'oca_name="G", oca_type=strategy.oca.{kind}' for kind in ("cancel", "reduce"))
PERCENT = "default_qty_type=strategy.percent_of_equity, default_qty_value"
CASES = {  # each line is `when: call`, and the arguments of strategy() follow
    "a market entry reverses": (BOTH, ""),
    "pyramiding caps the entries": (BOTH, "pyramiding=3"),
    "a stop entry fixes its size when placed": ([f"{LONG}, stop=high+0.333)", f"{SHORT}, stop=low-0.333)"], ""),
    "so does a limit entry": ([f"{LONG}, limit=low-0.111)", f"{SHORT}, limit=high+0.111)"], ""),
    "a stop turns a limit on": ([f"{LONG}, stop=high+0.2, limit=high)", "hour == 3: close_all()"], ""),
    "an order is net": ([f'{UP}: order("B", strategy.long, qty=3)', f'{DOWN}: order("S", strategy.short, qty=5)'], ""),
    "ticks count from the fill": ([*BOTH, f'{ALWAYS}: exit("X", "L", profit=90, loss=60)'], ""),
    "of a price and ticks the nearer counts": ([*BOTH, f'{ALWAYS}: exit("X", "L", loss=60, stop=low-0.2)'], ""),
    "an exit with no level does nothing": ([*BOTH, f'{ALWAYS}: exit("X", "L", stop=na)'], ""),
    "an exit waits for its entry": ([f"{LONG}, limit=low)", f'{UP}: exit("X", "L", profit=30, loss=40)'], ""),
    "an exit for all entries": ([f"{LONG})", f'{ALWAYS}: exit("X", stop=low-0.5, limit=high+0.9)'], "pyramiding=3"),
    "a share is reserved and fires once": (
        [
            f"{LONG})",
            f'{ALWAYS}: exit("A", "L", qty_percent=25, profit=40)',
            f'{ALWAYS}: exit("B", "L", profit=150, loss=99)',
        ],
        "",
    ),
    "a trail from ticks": ([*BOTH, f'{UP}: exit("X", "L", trail_points=50, trail_offset=30)'], ""),
    "a trail from a price": ([*BOTH, f'{DOWN}: exit("X", "S", trail_price=close-0.4, trail_offset=25)'], ""),
    "the oldest lots close first": ([*BOTH, SMALL, 'hour == 9: close("M")'], "pyramiding=4"),
    "or the entry's own": ([*BOTH, SMALL, 'hour == 9: close("M")'], 'pyramiding=4, close_entries_rule="ANY"'),
    "a partial close": ([f"{LONG})", f'{DOWN}: close("L", qty_percent=50)', "hour == 3: close_all()"], ""),
    "closes add up": ([f"{LONG})", f'{DOWN}: close("L", qty=1)', f'{DOWN}: close("L", qty=2)'], ""),
    "a close at once": ([f"{LONG})", f"{DOWN}: close_all(immediately=true)"], ""),
    "orders on the close": ([*BOTH, f'{ALWAYS}: exit("X", profit=80, loss=80)'], "process_orders_on_close=true"),
    "an entry is cancelled": ([f"{LONG}, limit=low-0.5)", 'hour == 7: cancel("L")', 'hour == 12: close("L")'], ""),
    "an exit is cancelled": ([*BOTH, f'{UP}: exit("X", "L", loss=90)', 'hour % 3 == 0: cancel("X")'], ""),
    "a group cancels": (
        [
            f'hour == 1: entry("L", strategy.long, qty=2, stop=high+0.3, {CANCELS})',
            f'hour == 1: entry("S", strategy.short, qty=2, stop=low-0.3, {CANCELS})',
            *CLEARED,
        ],
        "",
    ),
    "a group shrinks": (
        [
            f'hour == 1: order("A", strategy.long, qty=2, limit=low-0.2, {SHRINKS})',
            f'hour == 1: order("B", strategy.long, qty=5, limit=low-0.6, {SHRINKS})',
            *CLEARED,
        ],
        "",
    ),
    "a percent size": ([f'{UP}: entry("L", strategy.long)', f"{DOWN}: close_all()"], f"{PERCENT}=60"),
    "a cash size at the fill": (
        [f'{UP}: entry("L", strategy.long, limit=low)', f"{DOWN}: close_all()"],
        "default_qty_type=strategy.cash, default_qty_value=900",
    ),
    "a percent fee": (
        [f'{UP}: entry("L", strategy.long)', f'{DOWN}: entry("S", strategy.short)'],
        f"{PERCENT}=60, commission_value=0.25",
    ),
    "a fee for each unit": (BOTH, "commission_type=strategy.commission.cash_per_contract, commission_value=0.25"),
    "a fee for each order": (BOTH, "commission_type=strategy.commission.cash_per_order, commission_value=1.5"),
    "an unfunded entry": ([f'{UP}: entry("L", strategy.long, qty=94)', f"{DOWN}: close_all()"], "margin_long=100"),
    "margin calls": (
        [f'{DOWN}: entry("S", strategy.short)', "hour == 3: close_all()"],
        f"{PERCENT}=99, margin_short=100",
    ),
    "one side only": ([": risk.allow_entry_in(strategy.direction.long)", *BOTH], ""),
    "a largest position": ([": risk.max_position_size(10)", *BOTH], "pyramiding=4"),
    "a day's fills": ([": risk.max_intraday_filled_orders(2)", *BOTH], ""),
    "a day's loss": ([": risk.max_intraday_loss(6, strategy.cash)", *BOTH], ""),
    "a drawdown": ([": risk.max_drawdown(25, strategy.cash)", *BOTH], ""),
    "losing days": ([": risk.max_cons_loss_days(2)", *BOTH], ""),
}
# The runtime slips a target on its entry's bar, and does not slip the close that these risk rules force.
WITHOUT_SLIPPAGE = (
    "an exit waits for its entry",
    "an exit for all entries",
    "a day's fills",
    "a drawdown",
    "losing days",
)


def pine_of(lines, settings, slippage):
    margins = [f"{name}=0" for name in ("margin_long", "margin_short") if name not in settings]
    header = filter(None, ["initial_capital=10000", f"slippage={slippage}", *margins, settings])
    calls = (line.split(": ") for line in lines)
    body = (f"if {when}\n    strategy.{call}" if when else f"strategy.{call}" for when, call in calls)
    return script("\n".join(body), header=", ".join(header))


@pytest.fixture(scope="module")
def runtime(require):
    require("pynecore")
    with Runtime() as started:
        yield started


@pytest.mark.parametrize("name", CASES)
def test_the_broker_makes_the_runtimes_trades(name, runtime):
    lines, settings = CASES[name]
    fee_bps, fee_per_unit = 25 * (name == "a percent fee"), 0.25 * (name == "a fee for each unit")
    for slippage in (0,) if name in WITHOUT_SLIPPAGE else (0, 2):
        text, bars = pine_of(lines, settings, slippage), random_bars(random.Random(slippage), 400)
        if name == "a day's loss":  # the runtime does not test it at an open, so these bars have no gaps
            opens = np.append(bars.open[0], bars.close[:-1])
            bars = replace(bars, open=opens, high=np.maximum(bars.high, opens), low=np.minimum(bars.low, opens))
        costs = Costs(fee_bps, slippage, TICK, 0.01, fee_per_unit=fee_per_unit)
        run = replay(text, bars, costs=costs)
        own, theirs, profit = Counter(), Counter(), 0.0
        for each in run.trades()[: run.closed]:
            own[each.exit_time, each.entry_time, each.side, each.entry_price, each.exit_price] += round(each.qty * 100)
        for side, entered, entry, left, price, qty, _, gain in runtime.trades(text, bars, costs):
            if left:
                theirs[left, entered, side, entry, price] += round(qty * 100)
                profit += gain
        assert len(own) > 3
        assert sorted(own.items()) == sorted(theirs.items())
        assert run.pnl[: run.closed].sum() == pytest.approx(profit, abs=0.01)
        if ": risk." in lines[0]:
            assert run.trades() != replay(pine_of(lines[1:], settings, slippage), bars, costs=costs).trades()
