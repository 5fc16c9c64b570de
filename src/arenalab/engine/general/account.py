"""The broker's account: cash, open lots, closed trades, and the quantity that a size buys. All of it is compiled."""

import math

import numpy as np

from arenalab.core.compiler import inlined, outlined
from arenalab.engine.fast.simulate import EVENT_GAP, MAX_QTY_STEPS
from arenalab.engine.general.records import (
    GONE,
    KEPT_TRADES,
    MAX_LOTS,
    NO_ID,
    TOO_MANY_LOTS,
    WAITING,
    Broker,
    ClosedTrade,
    Lot,
    Order,
)
from arenalab.ir.program import Command, Sizing


@inlined
def reset(broker: Broker) -> None:
    """Make the account flat and the book empty, for a new run."""
    broker.cash, broker.position = broker.capital, 0.0
    broker.status = broker.instruction = broker.work = broker.entry_part = 0
    broker.ruined = broker.closing = broker.untidy = False
    broker.opened_bar = broker.closed_bar = broker.closed_direction = broker.last_entry_bar = math.nan
    broker.entry_fills = broker.winning_trades = broker.losing_trades = 0
    broker.gross_profit = broker.gross_loss = broker.unspent = 0.0
    broker.events = broker.no_size = broker.no_distance = broker.unfunded = broker.sized_orders = 0
    broker.order_count = broker.entry_count = broker.lot_count = broker.fill_count = broker.trade_count = 0
    broker.last_event_bar = -EVENT_GAP
    broker.converts, broker.rate, broker.exchange_gain, broker.closed_profit = False, 1.0, 0.0, 0.0
    broker.account_capital = broker.best_closed = broker.worst_closed = broker.capital
    broker.max_drawdown = broker.max_runup = broker.max_drawdown_percent = broker.max_runup_percent = 0.0
    broker.most_long = broker.most_short = 0.0
    broker.day_equity, broker.day_fills, broker.losing_days, broker.halted, broker.halts = math.nan, 0, 0, 0, False
    for rule in range(len(broker.risk_limits)):
        broker.risk_limits[rule] = math.nan


@inlined
def money_per_point(broker: Broker, steps: float) -> float:
    """What so many steps gain when the price rises by 1."""
    return steps * broker.qty_step * broker.point_value


@inlined
def equity_at(broker: Broker, price: float) -> float:
    """Equity with the position valued at a price in the quote currency."""
    return broker.cash + money_per_point(broker, broker.position) * price


@inlined
def funds_at(broker: Broker, price: float) -> float:
    """The equity that sizes and margins go by, in the quote currency: that of the account, converted."""
    return equity_at(broker, price) + broker.exchange_gain


@inlined
def margin_on(broker: Broker, side: float) -> float:
    """The fraction of a long's (`side` above 0) or a short's value that equity must cover."""
    return (broker.margin_long if side > 0 else broker.margin_short) / 100


@inlined
def can_fund(broker: Broker, side: float, steps: float, price: float, equity: float) -> bool:
    """Whether equity covers the margin on a position at a price in ticks. Each refusal is counted."""
    margin = margin_on(broker, side)
    if margin > 0 and money_per_point(broker, steps) * price * broker.tick * margin > equity * (1 + 1e-11):
        broker.unfunded += 1
        return False
    return True


@inlined
def whole_steps(steps: float) -> float:
    """A number of steps rounded down, so that float rounding loses no whole step. It is 0 unless that is above 0."""
    return min(float(np.floor(steps + 1e-6)), MAX_QTY_STEPS) if steps > 0 else 0.0


@inlined
def steps_of(broker: Broker, qty: float) -> float:
    """A quantity in whole steps. One that was made from whole steps gives them back, however many they are."""
    steps = qty / broker.qty_step
    nearest = float(np.rint(steps))
    return min(nearest, MAX_QTY_STEPS) if qty > 0 and nearest * broker.qty_step == qty else whole_steps(steps)


@inlined
def steps_for_money(broker: Broker, sizing: int, money: float, price: float) -> float:
    """The steps that some money buys at a price. A share of equity leaves room for the fees, and a sum of cash not."""
    if sizing == Sizing.CASH:
        return whole_steps(money / (money_per_point(broker, 1.0) * price))
    each = money_per_point(broker, 1.0) * (price * (1 + broker.fee) + broker.unit_fee)
    return whole_steps((money - broker.fee_per_order) / each)


@outlined
def sized(broker: Broker, sizing: int, amount: float, price: float, risk: float, cap: float, equity: float) -> float:
    """The steps that a size buys at a price. The arithmetic is that of the fast tier's `order_quantity`."""
    step = broker.qty_step
    if not 0 < amount < math.inf:
        return 0.0
    if sizing == Sizing.UNITS:
        return whole_steps(amount / step)
    if sizing == Sizing.CASH:
        return steps_for_money(broker, sizing, amount, price)
    cap = math.inf if math.isnan(cap) else cap
    if sizing == Sizing.PERCENT:
        in_points = price * (100 * (1 + broker.fee) * step) + broker.unit_fee * (100 * step)  # of 100 steps
        wanted = equity * (min(amount, 100 * cap) / (in_points * broker.point_value))
    else:
        per_equity = min(amount / 100 / risk, cap / (price * (1 + broker.fee) + broker.unit_fee))
        wanted = equity * (per_equity / (step * broker.point_value))
    steps = whole_steps(wanted)
    if steps > 0:
        broker.sized_orders += 1
        broker.unspent += max(1 - steps / wanted, 0.0)
    return steps


@inlined
def pay(broker: Broker, steps: float, price: float, direction: float, order_fee: float) -> float:
    """Pay for a purchase (`direction` 1) or a sale (-1) at a price in the quote currency. It returns the fees."""
    per_point = money_per_point(broker, steps)
    broker.cash += per_point * (price * (-direction - broker.fee) - broker.unit_fee) - order_fee
    return per_point * (price * broker.fee + broker.unit_fee) + order_fee


@inlined
def remove(broker: Broker, order: Order) -> None:
    """Take an order out of the book. Its row stays until `tidy`, so that loops over the book can go on."""
    order.state, broker.untidy = GONE, True


@outlined
def tidy(broker: Broker) -> None:
    """Close the gaps in the book, keeping the orders in the sequence in which they were placed."""
    kept = 0
    for at in range(broker.order_count):
        if broker.orders[at].state != GONE:
            if kept < at:
                broker.orders[kept] = broker.orders[at]
            kept += 1
    broker.order_count, broker.untidy = kept, False


@inlined
def steps_under(broker: Broker, entry_id: int) -> float:
    """The open steps of the entries that have an id, or of all entries for NO_ID."""
    if entry_id == NO_ID:
        return abs(broker.position)
    total = 0.0
    for at in range(broker.entry_count):
        if broker.entries[at].id == entry_id:
            total += broker.entries[at].steps
    return total


@inlined
def open_lot(broker: Broker, order: Order, steps: float, price: float, order_fee: float) -> float:
    """Open a trade for an order, at a price in ticks. It returns the fees."""
    if max(broker.lot_count, broker.entry_count) == MAX_LOTS:
        broker.status = TOO_MANY_LOTS
        return 0.0
    if broker.position == 0:
        broker.opened_bar = broker.bar
        if broker.bar - broker.last_event_bar >= EVENT_GAP:  # an entry that adds is never an independent trade
            broker.events, broker.last_event_bar = broker.events + 1, broker.bar
    fees = pay(broker, steps, price * broker.tick, order.direction, order_fee)
    broker.position += order.direction * steps
    broker.entry_fills, broker.last_entry_bar = broker.entry_fills + 1, broker.bar
    entry, lot = broker.entries[broker.entry_count], broker.lots[broker.lot_count]
    broker.entry_count, broker.lot_count = broker.entry_count + 1, broker.lot_count + 1
    entry.serial = lot.serial = broker.entry_fills
    entry.id = lot.id = order.id
    entry.steps = entry.first_steps = lot.steps = steps
    entry.price = lot.price = lot.highest = lot.lowest = price
    lot.bar, lot.fee_per_step, lot.comment = broker.bar, fees / steps, order.comment
    return fees


@inlined
def excursions(broker: Broker, lot: Lot, steps: float) -> tuple[float, float]:
    """The most that some steps of a lot have been in profit and in loss, after their entry's fee."""
    rise, fall = lot.highest - lot.price, lot.price - lot.lowest
    best, worst = (rise, fall) if broker.position > 0 else (fall, rise)
    per_tick, fee = money_per_point(broker, steps) * broker.tick, lot.fee_per_step * steps
    return max(best * per_tick - fee, 0.0), worst * per_tick + fee


@inlined
def record_trade(
    broker: Broker, lot: Lot, steps: float, price: float, exit_fees: float, exit_id: int, reason: int, ambiguous: bool
) -> ClosedTrade:
    """Add some steps of a lot to the list of trades, at a price in the quote currency. It returns the new row."""
    trade, side = broker.trades[broker.trade_count & (KEPT_TRADES - 1)], 1.0 if broker.position > 0 else -1.0
    broker.trade_count += 1
    trade.entry_bar, trade.exit_bar, trade.entry_id, trade.exit_id = lot.bar, broker.bar, lot.id, exit_id
    trade.qty, trade.entry_price, trade.exit_price = side * steps * broker.qty_step, lot.price * broker.tick, price
    trade.fees, trade.reason, trade.ambiguous = lot.fee_per_step * steps + exit_fees, reason, ambiguous
    trade.profit = trade.qty * broker.point_value * (price - trade.entry_price) - trade.fees
    trade.entry_comment, trade.rate = lot.comment, broker.rate
    if broker.watched:
        trade.runup, trade.drawdown = excursions(broker, lot, steps)
    return trade


@inlined
def covers(order: Order, serial: int, entry_id: int) -> bool:
    """Whether an order that closes something may use up this entry."""
    if order.command == Command.EXIT:
        return order.serial == serial
    return order.command != Command.CLOSE or order.entry_id == NO_ID or order.entry_id == entry_id


@inlined
def close_lots(
    broker: Broker, order: Order, steps: float, price: float, order_fee: float, reason: int, ambiguous: bool
) -> float:
    """Close some steps of the position for an order, at a price in ticks, oldest lots first. It returns the fees."""
    fees, left, kept = pay(broker, steps, price * broker.tick, order.direction, order_fee), steps, 0
    everything = steps >= abs(broker.position)
    for at in range(broker.lot_count):
        lot = broker.lots[at]
        if everything or (left > 0 and (not broker.closes_any or covers(order, lot.serial, lot.id))):
            part = lot.steps if everything else min(left, lot.steps)
            share = fees * (part / steps)
            trade = record_trade(broker, lot, part, price * broker.tick, share, order.id, reason, ambiguous)
            trade.exit_comment, profit = order.comment, trade.profit * broker.rate
            broker.closed_profit += trade.profit
            if profit > 0:
                broker.winning_trades, broker.gross_profit = broker.winning_trades + 1, broker.gross_profit + profit
            elif profit < 0:
                broker.losing_trades, broker.gross_loss = broker.losing_trades + 1, broker.gross_loss - profit
            lot.steps, left = lot.steps - part, left - part
        if lot.steps > 0:
            if kept < at:
                broker.lots[kept] = lot
            kept += 1
    broker.work += broker.lot_count
    broker.lot_count, broker.position = kept, broker.position + order.direction * steps if kept else 0.0
    _use_up_entries(broker, order, steps if kept else math.inf)
    if not kept:
        _end_position(broker, -order.direction)
    return fees


@inlined
def _use_up_entries(broker: Broker, order: Order, steps: float) -> None:
    kept = 0
    for at in range(broker.entry_count):
        entry = broker.entries[at]
        if steps == math.inf or (steps > 0 and covers(order, entry.serial, entry.id)):
            part = min(steps, entry.steps)
            entry.steps, steps = entry.steps - part, steps - part
        if entry.steps > 0:
            if kept < at:
                broker.entries[kept] = entry
            kept += 1
        else:
            _end_exits(broker, entry.serial, entry.id, -order.direction)
    broker.entry_count = kept


@inlined
def _end_exits(broker: Broker, serial: int, entry_id: int, side: float) -> None:
    """An entry's exits end with it. So do those that wait for its id, unless an order with that id is still to fill."""
    expected = False
    for at in range(broker.order_count):
        other = broker.orders[at]
        expected |= other.command <= Command.ORDER and other.state != GONE and other.id == entry_id
    for at in range(broker.order_count):
        other = broker.orders[at]
        if other.command == Command.EXIT and other.state != GONE:
            orphaned = other.state == WAITING and other.entry_id == entry_id and other.direction == -side
            if other.serial == serial or (orphaned and not expected):
                remove(broker, other)
    broker.work += broker.order_count


@inlined
def _end_position(broker: Broker, side: float) -> None:
    broker.opened_bar, broker.closed_bar, broker.closed_direction = math.nan, broker.bar, side
    for at in range(broker.order_count):
        other = broker.orders[at]
        guards_it = other.command == Command.POSITION_EXIT and other.state != WAITING
        if guards_it or other.adds or other.command == Command.CLOSE:
            remove(broker, other)
