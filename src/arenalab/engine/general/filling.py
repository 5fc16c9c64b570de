"""Fills the orders in the broker's book along a bar's assumed path, by TradingView's rules. All of it is compiled.

Market orders fill at the open. The price then goes to the nearer extreme, to the other one, and to the close. It stops
at each level on the way, and every order that it has reached fills there.
"""

import math

from arenalab.core.compiler import inlined, outlined
from arenalab.engine.general.account import (
    can_fund,
    close_lots,
    funds_at,
    margin_on,
    money_per_point,
    open_lot,
    remove,
    steps_for_money,
    steps_of,
    steps_under,
    tidy,
    whole_steps,
)
from arenalab.engine.general.doubts import is_exit, reached_stop, worst_case
from arenalab.engine.general.placing import bind, blank, cancel, new_row
from arenalab.engine.general.records import (
    CLOSE,
    FINE,
    FIRST_LEG,
    LAST_LEG,
    LIVE,
    MAX_FILLS,
    MAX_ORDERS,
    NO_ID,
    OPEN,
    SPENT,
    TOO_MANY_ORDERS,
    WAITING,
    Bar,
    Broker,
    Order,
)
from arenalab.engine.general.risk import check_drawdown, observe
from arenalab.ir.program import Command, Oca, Reason, Risk

STOPS, EXITS, ENTRIES = range(3)  # the turns in which orders fill at one price


@inlined
def _amounts(broker: Broker, order: Order, price: float) -> tuple[float, float]:
    """The steps that an order closes and opens if it fills now, at a price in ticks."""
    held, command = order.direction * broker.position, order.command
    opposite, steps = max(-held, 0.0), order.steps
    if command == Command.POSITION_EXIT:
        return min(steps, opposite), 0.0
    if command == Command.CLOSE:
        return min(steps, opposite, steps_under(broker, order.entry_id)), 0.0
    if command == Command.EXIT:
        for at in range(broker.entry_count):
            if broker.entries[at].serial == order.serial:
                return min(steps, opposite, broker.entries[at].steps), 0.0
        return 0.0, 0.0
    if order.budget > 0:
        steps += steps_for_money(broker, broker.sizing, order.budget, price * broker.tick)
    if command == Command.POSITION_ENTRY or (command == Command.ENTRY and order.is_market):
        closing, opening = opposite, 0.0 if held > 0 and broker.entry_count >= broker.pyramiding else steps
    else:  # a net order
        closing, opening = min(steps, opposite), max(steps - opposite, 0.0)
    if broker.watched and command == Command.ENTRY:
        most = broker.risk_limits[Risk.MAX_POSITION_SIZE.value]
        if order.direction * broker.risk_limits[Risk.ALLOW_ENTRY_IN.value] < 0:
            opening = 0.0
        elif most >= 0:
            opening = min(opening, max(steps_of(broker, most) - max(held, 0.0), 0.0))
    equity = funds_at(broker, price * broker.tick)
    if opening > 0 and not can_fund(broker, order.direction, max(held, 0.0) + opening, price, equity):
        return closing, 0.0
    return closing, opening


@inlined
def _arm_exits(broker: Broker, entry_id: int, direction: float) -> None:
    """Make live the exits of the entry that has just filled. It also takes those of an earlier entry with its id."""
    entry, count = broker.entries[broker.entry_count - 1], broker.order_count
    for at in range(count):
        order = broker.orders[at]
        if order.state == WAITING and order.direction == -direction:
            if order.command == Command.POSITION_EXIT:
                order.state = LIVE
            elif order.entry_id == entry_id:
                bind(broker, order, entry)
    for at in range(count if broker.entry_count > 1 else 0):
        order = broker.orders[at]
        if order.command == Command.EXIT and order.state == LIVE and order.entry_id == entry_id:
            known = False
            for other_at in range(broker.order_count):
                other = broker.orders[other_at]
                known |= other.command == Command.EXIT and other.id == order.id and other.serial == entry.serial
            broker.work += broker.order_count
            if not known:
                row = new_row(broker)
                broker.orders[row] = order
                broker.orders[row].trail_stop = broker.orders[row].trail_stop_at_open = math.nan
                bind(broker, broker.orders[row], entry)


@inlined
def _apply_oca(broker: Broker, order: Order, steps: float) -> None:
    for at in range(broker.order_count):
        other = broker.orders[at]
        if other.state == LIVE and other.group == order.group and other.oca == order.oca:
            if order.command == Command.EXIT and other.serial != order.serial:
                continue
            other.steps -= steps
            if order.oca == Oca.CANCEL or (other.steps <= 0 and other.budget == 0):
                remove(broker, other)


@outlined
def fill(broker: Broker, bar: Bar, order: Order, at: float, at_limit: bool, reason: int) -> None:
    """Fill an order where the price stands `at`. Slippage moves any fill but a limit's against it."""
    direction = order.direction
    price = at if at_limit else at + direction * broker.slippage
    closing, opening = (0.0, 0.0) if broker.halts else _amounts(broker, order, price)
    worst, ambiguous = worst_case(broker, bar, order, price, at_limit, reason)
    if order.command == Command.EXIT:
        order.state = SPENT
    else:
        remove(broker, order)
    steps, fees = closing + opening, 0.0
    if broker.fill_count == MAX_FILLS:
        broker.status, broker.instruction = TOO_MANY_ORDERS, order.instruction
    if steps == 0 or broker.status != FINE:
        return
    if broker.watched:
        observe(broker, at)
    if order.group != NO_ID and order.oca != Oca.NONE:
        _apply_oca(broker, order, steps)
    fee_per_step = broker.fee_per_order / steps if broker.fee_per_order else 0.0  # a reversal pays it once
    if closing > 0:
        reason = reason if is_exit(order) or order.command == Command.CLOSE else Reason.REVERSAL.value
        fees += close_lots(broker, order, closing, price, fee_per_step * closing, reason, ambiguous)
    opens = opening > 0 and broker.position == 0
    if opening > 0:
        fees += open_lot(broker, order, opening, price, fee_per_step * opening)
        broker.entry_part = broker.part
        if broker.status == FINE:
            _arm_exits(broker, order.id, direction)
        if broker.status != FINE:
            broker.instruction = order.instruction
    if broker.watched:
        broker.day_fills += 1
        observe(broker, at)

    # Once a fill on this bar is in doubt, so is each later one, since it may follow from that fill.
    doubtful = not order.is_market or (broker.part == CLOSE and not order.foreseen)
    doubtful = doubtful or (broker.fill_count > 0 and broker.fills[broker.fill_count - 1].doubtful)
    row = broker.fills[broker.fill_count]
    broker.fill_count += 1
    row.bar, row.part, row.qty, row.price = (
        broker.bar,
        broker.part,
        direction * steps * broker.qty_step,
        price * broker.tick,
    )
    row.fee, row.cash, row.position = fees, broker.cash, broker.position * broker.qty_step
    row.shortfall = money_per_point(broker, steps) * (worst - price) * broker.tick * (direction + broker.fee)
    row.slipped, row.doubtful, row.opens, row.enters = not at_limit, doubtful, opens, opening > 0


@inlined
def _follow(order: Order, price: float) -> None:
    """Turn a trailing stop on if the price has reached its level, and keep it behind the best price."""
    side = -order.direction
    if side * (price - order.trail_level) >= 0 and not side * (order.trail_stop - price) + order.trail_offset >= 0:
        order.trail_stop = price - side * order.trail_offset


@inlined
def _try(broker: Broker, bar: Bar, order: Order, price: float) -> bool:
    """Fill an order with a level if the price has reached it, and say whether it did."""
    direction = order.direction
    at_stop, reason = direction * (price - order.stop) >= 0, order.reason
    if order.command == Command.EXIT:
        _follow(order, price)
        if not at_stop and direction * (price - order.trail_stop) >= 0:
            at_stop, reason = True, Reason.TRAILING_STOP.value
    elif order.command != Command.POSITION_EXIT and not math.isnan(order.limit + order.stop):
        if not at_stop:
            return False
        order.stop, at_stop = math.nan, False  # the stop turns the limit order on
    if not (at_stop or direction * (order.limit - price) >= 0):
        return False
    fill(broker, bar, order, price, not at_stop, reason if at_stop else order.limit_reason)
    return True


@inlined
def _rank(order: Order, price: float) -> float:
    """The rank of an entry order at a price: 1 plus the ticks by which its level is passed, or -1 if it would not fill.

    One that waits with both a stop and a limit ranks 0.
    """
    of_stop, of_limit = order.direction * (price - order.stop), order.direction * (order.limit - price)
    if math.isnan(of_stop + of_limit):
        passed = _or(of_stop, of_limit)
        return passed + 1 if passed >= 0 else -1.0
    return 0.0 if min(of_stop, of_limit) >= 0 else -1.0


@inlined
def _settle_rivals(broker: Broker, price: float) -> None:
    """If the price fills both of ArenaScript's entries, keep the one that it has passed further, or else the long."""
    first = -1
    for at in range(broker.order_count):
        order = broker.orders[at]
        if order.command == Command.POSITION_ENTRY and order.state == LIVE and not order.is_market:
            if first >= 0 and _rank(order, price) >= 0 and _rank(broker.orders[first], price) >= 0:
                lead = _rank(order, price) - _rank(broker.orders[first], price) + order.direction / 2
                remove(broker, broker.orders[first if lead > 0 else at])
            first = at


@inlined
def _stop_is_reached(order: Order, direction: float, price: float) -> bool:
    """Whether this is one of Pine's stop entries, in that direction, and would fill at the price."""
    is_stop_entry = order.command <= Command.ORDER and order.state == LIVE and math.isnan(order.limit)
    return is_stop_entry and order.direction == direction and direction * (price - order.stop) >= 0


@inlined
def _waits_for_buy_stop(broker: Broker, order: Order, price: float) -> bool:
    """Where the open reaches a buy stop and a sell stop, the buy fills first, whichever was placed first."""
    if broker.part == OPEN and _stop_is_reached(order, -1.0, price):
        broker.work += broker.order_count
        for at in range(broker.order_count):
            if _stop_is_reached(broker.orders[at], 1.0, price):
                return True
    return False


@outlined
def _fill_reached(broker: Broker, bar: Bar, price: float) -> None:
    """Fill every order with a level that the price has reached.

    The stop of an ArenaScript position goes first, then the other exits, and then entries, each in the book's sequence.
    """
    turn, at = STOPS, 0
    while broker.status == FINE:
        if at == broker.order_count:
            broker.work += at
            if turn == ENTRIES or at == 0:
                break
            turn, at = turn + 1, 0
            if turn == ENTRIES and broker.part != CLOSE:
                _settle_rivals(broker, price)
            continue
        order, at = broker.orders[at], at + 1
        ready = order.state == LIVE and not order.is_market and (broker.part != CLOSE or order.at_close)
        stopped = order.command == Command.POSITION_EXIT and order.direction * (price - order.stop) >= 0
        own_turn = STOPS if stopped else EXITS if is_exit(order) else ENTRIES
        ready = ready and own_turn == turn and not _waits_for_buy_stop(broker, order, price)
        if ready and _try(broker, bar, order, price) and turn == ENTRIES:
            broker.work += at
            turn, at = STOPS, 0  # the entry may have made exits live


@inlined
def nearest_levels(broker: Broker) -> tuple[float, float]:
    """The lowest price at which a rise reaches some order, and the highest at which a fall does.

    A market order is reached at any price, so with one in the book the first is minus infinity.
    """
    up, down = math.inf, -math.inf
    for at in range(broker.order_count):
        order = broker.orders[at]
        if order.state != LIVE:
            continue
        if order.is_market:
            return -math.inf, math.inf
        limit, stop = order.limit, order.stop
        if order.command == Command.EXIT:
            if math.isnan(order.trail_stop):
                limit = limit if order.direction * (limit - order.trail_level) > 0 else _or(order.trail_level, limit)
            else:
                stop = stop if order.direction * (order.trail_stop - stop) > 0 else order.trail_stop
        elif order.command != Command.POSITION_EXIT and not math.isnan(stop):
            limit = math.nan  # it is not on yet
        higher, lower = (stop, limit) if order.direction > 0 else (limit, stop)
        up, down = higher if higher < up else up, lower if lower > down else down
    return up, down


@inlined
def _or(level: float, otherwise: float) -> float:
    return otherwise if math.isnan(level) else level


@inlined
def quiet_range(broker: Broker) -> tuple[float, float]:
    """Two prices such that a bar which stays strictly between them changes nothing in the broker."""
    if broker.watched:
        return -math.inf, math.inf
    up, down = nearest_levels(broker)
    for at in range(broker.order_count):
        order = broker.orders[at]
        if order.command == Command.EXIT and order.state == LIVE and not math.isnan(order.trail_stop):
            best = order.trail_stop - order.direction * order.trail_offset
            up, down = (min(up, best), down) if order.direction < 0 else (up, max(down, best))
    margin = margin_on(broker, broker.position)
    if margin > 0 and broker.position != 0:
        per_tick = money_per_point(broker, broker.position - margin * abs(broker.position)) * broker.tick
        cash = broker.cash + broker.exchange_gain
        if per_tick > 0:  # of the funds that are free
            down = max(down, 1 - cash / per_tick)
        elif per_tick < 0:
            up = min(up, -1 - cash / per_tick)
        elif cash < 0:
            up = -math.inf
    return up, down


@inlined
def _force_close(broker: Broker, bar: Bar, steps: float, price: float, reason: int) -> None:
    order = broker.orders[MAX_ORDERS]
    blank(order, Command.CLOSE.value, NO_ID, -1.0 if broker.position > 0 else 1.0)
    order.steps, order.is_market = steps, False
    fill(broker, bar, order, price, False, reason)


@inlined
def _halt_if_due(broker: Broker, bar: Bar, price: float) -> None:
    """If a risk rule has just been broken, cancel every order and close the position."""
    if broker.halts:
        broker.halts = False
        cancel(broker, NO_ID)
        _force_close(broker, bar, math.inf, price, Reason.RISK_LIMIT.value)
        broker.halts = False  # closing may break a second rule, which has nothing left to do


@outlined
def _check_account(broker: Broker, bar: Bar, price: float) -> None:
    """Apply the risk rules, and then the margin.

    If equity does not cover that, sell four times the quantity that would make it, or else one unit.
    """
    if broker.watched:
        observe(broker, price)
        _halt_if_due(broker, bar, price)
    margin, worth = margin_on(broker, broker.position), money_per_point(broker, 1.0) * price * broker.tick
    needed = margin * worth * abs(broker.position)
    short_of = needed - funds_at(broker, price * broker.tick)
    if needed > 0 and short_of > 1e-12 * needed:
        steps = 4 * whole_steps(short_of / margin / worth) or max(whole_steps(1 / broker.qty_step), 1.0)
        _force_close(broker, bar, steps, price, Reason.MARGIN_CALL.value)


@inlined
def _fill_market_orders(broker: Broker, bar: Bar, price: float) -> None:
    for at in range(broker.order_count):
        order = broker.orders[at]
        if order.is_market and order.state == LIVE and (broker.part == OPEN or order.at_close):
            fill(broker, bar, order, price, False, order.reason)


@outlined
def trade_bar(broker: Broker, bar: Bar) -> None:
    """Fill the book's orders from a bar's open to its close."""
    broker.part, broker.entry_part, price = OPEN, OPEN, bar.open
    checked, trades = broker.margin_long > 0 or broker.margin_short > 0 or broker.watched, broker.trade_count
    _fill_market_orders(broker, bar, price)
    up, down = quiet_range(broker)
    if bar.high >= up or bar.low <= down:
        _fill_reached(broker, bar, price)
        if checked:
            _check_account(broker, bar, price)
        for at in range(broker.order_count):
            broker.orders[at].trail_stop_at_open = broker.orders[at].trail_stop
        up, down = nearest_levels(broker)
        for part in range(FIRST_LEG, LAST_LEG + 1):
            broker.part = part
            end = bar.close if part == LAST_LEG else bar.high if (part == FIRST_LEG) == bar.high_first else bar.low
            while broker.status == FINE and (price < up <= end or end <= down < price):
                price = up if end > price else down
                _fill_reached(broker, bar, price)
                up, down = nearest_levels(broker)
            price, moved = end, checked
            for at in range(broker.order_count):
                order = broker.orders[at]
                if order.state == LIVE and not math.isnan(order.trail_level):
                    _follow(order, price)
                    moved = True
            if broker.watched and part == LAST_LEG and broker.trade_count > trades:
                check_drawdown(broker, bar.close_price)
            if checked:
                _check_account(broker, bar, price)
            if moved:
                up, down = nearest_levels(broker)
        if broker.entry_part > OPEN and broker.position != 0 and broker.fill_count:
            # The path put the bar's worst price before the entry. If it came after, the stop would have filled.
            lost = money_per_point(broker, broker.position) * (bar.close - reached_stop(broker, bar, 0)) * broker.tick
            if lost > 0:
                broker.fills[broker.fill_count - 1].shortfall += lost
    if broker.untidy:
        tidy(broker)


@outlined
def trade_close(broker: Broker, bar: Bar) -> None:
    """Fill the orders that were placed for this very close."""
    broker.part, broker.closing = CLOSE, False
    _fill_market_orders(broker, bar, bar.close)
    _fill_reached(broker, bar, bar.close)
    if broker.halts:
        _check_account(broker, bar, bar.close)
    for at in range(broker.order_count):
        broker.orders[at].at_close = False
    if broker.untidy:
        tidy(broker)


@outlined
def stop_trading(broker: Broker) -> None:
    """After ruin: cancel every order, and close the position at the next open."""
    broker.ruined, broker.order_count = True, 0
    if broker.position != 0:
        order = broker.orders[new_row(broker)]
        blank(order, Command.CLOSE.value, NO_ID, -1.0 if broker.position > 0 else 1.0)
        order.steps, order.reason = abs(broker.position), Reason.RUIN.value
