"""The compiled loop over the bars: the broker fills, the program runs, and the returns are summed.

A bar on which no order is reached and the program sleeps costs only its return. The sums are those of the fast tier,
and exact: `results.GeneralReplay.curves` gives the same returns bar by bar.
"""

import math
from typing import NamedTuple

from arenalab.core.arrays import Floats, Ints
from arenalab.core.compiler import inlined
from arenalab.engine.fast import simulate as fast
from arenalab.engine.fast.simulate import uint
from arenalab.engine.general.account import equity_at, money_per_point, record_trade, reset
from arenalab.engine.general.filling import quiet_range, stop_trading, trade_bar, trade_close
from arenalab.engine.general.heap import clear
from arenalab.engine.general.machine import Machine, run_code
from arenalab.engine.general.records import (
    CLOSE,
    COUNT,
    FINE,
    KEPT_TRADES,
    LOG_FULL,
    NO_ID,
    OPEN,
    TOO_LONG,
    Bar,
    Broker,
    ClosedTrade,
    Fill,
)
from arenalab.engine.general.risk import begin_day
from arenalab.engine.general.terms import publish_account
from arenalab.ir.program import STEPS_PER_BAR, Reason


class Market(NamedTuple):
    """The bars that all variants share."""

    bars: list[Bar]
    income: (
        Floats  # (2, bars or 0): a bar's dividend less its carry, for each unit of a long's and of a short's exposure
    )
    block_ends: Ints  # the last bar of each block of returns


class Logs(NamedTuple):
    """Where a replay writes. In a sweep both have no rows."""

    fills: list[Fill]
    trades: list[ClosedTrade]


class Returns(NamedTuple):
    """What the sums of returns need to know of the last close."""

    equity: float  # with `income`
    income: float  # dividends less carry so far
    block: int
    shortfall: float  # money that the next bar's return at worst still has to lose
    moved: float  # money that the next bar's return with moved fills still has to lose


@inlined
def _income(market: Market, bar: int, exposure: float) -> float:
    """What a bar pays a position that was held at the close before, and gains `exposure` when the price rises by 1."""
    return exposure * market.income[uint(exposure < 0), uint(bar)] if market.income.shape[1] else 0.0


@inlined
def _block_of(market: Market, bar: int, block: int) -> int:
    while market.block_ends[uint(block)] < bar:
        block += 1
    return block


@inlined
def _pass_quiet_bars(market: Market, broker: Broker, sums: Floats, bar: int, last: Returns) -> tuple[int, Returns]:
    """Add the returns of the bars from `bar` on that need neither the broker nor the program. It says which is next."""
    bars, end = market.bars, broker.wake_bar
    up, down = quiet_range(broker)
    up, down = min(up, broker.wake_above), max(down, broker.wake_below)
    if broker.position == 0:
        if up == math.inf and down == -math.inf:
            return end, last
        while bar < end and bars[uint(bar)].high < up and bars[uint(bar)].low > down:
            bar += 1
        return bar, last
    equity, income, block = last.equity, last.income, last.block
    cash, held = broker.cash, money_per_point(broker, broker.position)
    total = squares = product = exposure = 0.0
    if bar < end:
        block = _block_of(market, bar, block)
        end = min(end, market.block_ends[uint(block)] + 1)
    while bar < end:
        now = bars[uint(bar)]
        value = held * now.close_price
        if now.high >= up or now.low <= down or cash + value <= 0:
            break
        income += _income(market, bar, held)
        after, at_open = cash + income + value, held * now.open_price
        gain = (after - equity) / equity if equity > 0 else 0.0
        total, squares, product = total + gain, squares + gain * gain, product + gain * now.market_return
        exposure += at_open / (cash + income + at_open) if cash + income + at_open > 0 else 0.0
        equity, bar = after, bar + 1
    sums[uint(fast.BLOCK_TOTALS + block)] += total
    sums[uint(fast.BLOCK_SQUARES + block)] += squares
    sums[fast.MARKET_PRODUCT] += product
    sums[fast.EXPOSURE] += exposure
    return bar, Returns(equity, income, block, 0.0, 0.0)


@inlined
def _add_return(market: Market, broker: Broker, sums: Floats, cash: float, held: float, last: Returns) -> Returns:
    """Add the return of the bar that has just been traded. `cash` and `held` are as they were at the close before."""
    bar, now = broker.bar, market.bars[uint(broker.bar)]
    income, shortfall, moved, moved_next = last.income + _income(market, bar, held), last.shortfall, last.moved, 0.0
    for at in range(broker.fill_count):
        fill = broker.fills[at]
        shortfall += fill.shortfall
        if fill.part == OPEN:
            cash, held = fill.cash, fill.position * broker.point_value
        if fill.doubtful:  # it moves to the next open, and pays slippage there
            bought = fill.qty * broker.point_value
            moved += bought * (now.close_price - fill.price) + abs(bought) * broker.slippage * broker.tick
            if bar + 1 < len(market.bars):
                moved_next += bought * (market.bars[uint(bar + 1)].open_price - now.close_price)
    if bar == broker.first_bar:  # returns begin on the second bar, which also bears the costs of a fill at this close
        return Returns(last.equity, income, last.block, shortfall, moved + moved_next)
    equity, block = equity_at(broker, now.close_price) + income, _block_of(market, bar, last.block)
    if held != 0 and cash + income + held * now.open_price > 0:
        sums[fast.EXPOSURE] += held * now.open_price / (cash + income + held * now.open_price)
    if last.equity > 0:
        per_equity = 1 / last.equity
        actual = (equity - last.equity) * per_equity
        worst = actual - shortfall * per_equity
        sums[uint(fast.BLOCK_TOTALS + block)] += worst
        sums[uint(fast.BLOCK_SQUARES + block)] += worst * worst
        sums[fast.MARKET_PRODUCT] += worst * now.market_return
        if shortfall != 0 or moved != 0:
            fast.add_fill_inside_bar(sums, actual, worst, actual - moved * per_equity, now.market_return, 0.0)
    return Returns(equity, income, block, 0.0, moved_next)


@inlined
def _write_logs(broker: Broker, logs: Logs, fills: int, trades: int) -> None:
    """Copy this bar's fills and trades to the logs, which have so many rows already."""
    if fills + broker.fill_count > len(logs.fills) or broker.trade_count > len(logs.trades):
        broker.status = LOG_FULL
        return
    for at in range(broker.fill_count):
        logs.fills[fills + at] = broker.fills[at]
    for at in range(trades, broker.trade_count):
        logs.trades[at] = broker.trades[at & (KEPT_TRADES - 1)]


@inlined
def run_variant(market: Market, machine: Machine, broker: Broker, sums: Floats, logs: Logs) -> int:
    """Run the program whose registers and rows are set, into the zeroed `sums`. It returns the number of fills."""
    bars, count = market.bars, len(market.bars)
    reset(broker)
    publish_account(broker, machine.registers)
    for at in range(len(machine.next_set)):
        machine.next_set[at] = -1
    for at in range(len(machine.histories)):
        machine.histories[at, COUNT] = 0
    if len(machine.heaps):
        clear(machine.heaps[0])
    last, fills, reached = Returns(broker.capital, 0.0, 0, 0.0, 0.0), 0, False
    bar = 0 if broker.warms_up else broker.first_bar
    while bar < count and broker.status == FINE:
        now, trades = bars[uint(bar)], broker.trade_count
        cash, held = broker.cash, money_per_point(broker, broker.position)
        broker.bar, broker.fill_count = bar, 0
        if now.new_day:
            begin_day(broker, bars[uint(max(bar - 1, 0))].close_price)
        if reached:
            trade_bar(broker, now)
        published = broker.fill_count
        if published:
            publish_account(broker, machine.registers)
        if broker.ruined:
            broker.wake_bar, broker.wake_above, broker.wake_below = count, math.inf, -math.inf
        elif broker.stops_at_ruin and equity_at(broker, now.close_price) <= 0:
            stop_trading(broker)
            broker.wake_bar = count
        elif broker.status == FINE:
            run_code(machine, broker, now, count)
            if broker.closing and broker.status == FINE:
                trade_close(broker, now)
                publish_account(broker, machine.registers)
            if broker.fill_count and broker.fills[broker.fill_count - 1].part == CLOSE:
                broker.wake_bar = bar + 1
        if broker.fill_count or held != 0 or last.moved != 0 or last.shortfall != 0:
            last = _add_return(market, broker, sums, cash, held, last)
        if broker.fill_count and len(logs.fills):
            _write_logs(broker, logs, fills, trades)
        # With this slack, a loop that uses up the steps ends the run itself, and so has its line named.
        if broker.work > broker.step_budget + STEPS_PER_BAR and broker.status == FINE:
            broker.status = TOO_LONG
        fills, bar = fills + broker.fill_count, bar + 1
        if last.moved == 0 and last.shortfall == 0 and bar < broker.wake_bar:
            bar, last = _pass_quiet_bars(market, broker, sums, bar, last)
        margined = broker.position != 0 and broker.margin_long + broker.margin_short > 0
        reached = broker.order_count > 0 or margined or broker.watched

    trades, broker.bar, broker.fill_count = broker.trade_count, count - 1, 0
    for at in range(broker.lot_count):  # an open trade is valued at the last close, with no exit fee
        lot = broker.lots[at]
        record_trade(broker, lot, lot.steps, bars[count - 1].close_price, 0.0, NO_ID, Reason.OPEN.value, False)
    if len(logs.fills) and broker.status == FINE:
        _write_logs(broker, logs, fills, trades)
    sums[fast.ENTRIES], sums[fast.EVENTS], sums[fast.EQUITY] = broker.trade_count, broker.events, last.equity
    sums[fast.NO_SIZE], sums[fast.NO_DISTANCE] = broker.no_size, broker.no_distance
    return fills
