"""Takes a program's orders into the broker's book, by TradingView's rules. All of it is compiled.

`arguments` is a row of the program's table of orders: the command, and then a register for each argument.
"""

import math

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.core.compiler import inlined, outlined
from arenalab.engine.fast.simulate import TICK_TOLERANCE
from arenalab.engine.general.account import (
    can_fund,
    funds_at,
    remove,
    steps_for_money,
    steps_of,
    steps_under,
    tidy,
    whole_steps,
)
from arenalab.engine.general.records import (
    GONE,
    LIVE,
    MAX_ORDERS,
    NO_ID,
    SPENT,
    TOO_MANY_ORDERS,
    WAITING,
    Bar,
    Broker,
    Entry,
    Order,
)
from arenalab.ir import program
from arenalab.ir.program import Command, Oca, Reason, Sizing

COMMAND, ID, DIRECTION, QTY, PERCENT, LIMIT, STOP, ENTRY, PROFIT, LOSS = range(10)
TRAIL_PRICE, TRAIL_POINTS, TRAIL_OFFSET, GROUP, OCA, AT_CLOSE, FORESEEN, REASON, LIMIT_REASON, COMMENT = range(
    10, len(program.Order._fields)
)


@inlined
def given(registers: Floats, arguments: Ints, which: int) -> float:
    """The value of one argument."""
    return float(registers[np.uint64(arguments[which])])


@inlined
def whole(value: float, otherwise: int) -> int:
    """A value as a whole number from 0 up, or `otherwise` if it is not one."""
    return int(value) if 0 <= value < 2.0**53 else otherwise


@inlined
def is_true(value: float) -> bool:
    """Whether a value is neither 0 nor undefined."""
    return abs(value) > 0


@inlined
def reason_of(value: float, otherwise: int) -> int:
    """A value as a `Reason`."""
    return int(value) if 0 <= value <= Reason.RISK_LIMIT.value else otherwise


@inlined
def rounded(ticks: float, way: float) -> float:
    """A level rounded up (`way` 1) or down (-1) to a whole tick. One that is not finite is not set."""
    return way * float(np.ceil(way * ticks - TICK_TOLERANCE)) if abs(ticks) < math.inf else math.nan


@inlined
def blank(order: Order, command: int, order_id: int, direction: float) -> None:
    """Make a row a live market order of no size."""
    order.command, order.state, order.id, order.direction = command, LIVE, order_id, direction
    order.steps, order.budget, order.comment = 0.0, 0.0, order_id
    order.limit = order.stop = order.trail_level = order.trail_stop = order.trail_stop_at_open = math.nan
    order.is_market = True
    order.at_close = order.foreseen = order.adds = False
    order.group = order.entry_id = NO_ID
    order.oca = order.serial = order.reason = order.limit_reason = order.instruction = 0


@inlined
def new_row(broker: Broker) -> int:
    """The next free row of the book. If there is none, the run fails and this is the spare row."""
    if broker.order_count == MAX_ORDERS:
        broker.status = TOO_MANY_ORDERS
        return MAX_ORDERS
    broker.order_count += 1
    return broker.order_count - 1


@inlined
def _set_timing(broker: Broker, order: Order, registers: Floats, arguments: Ints) -> None:
    """Set what every command of Pine takes: whether the order fills at this close, and its comment."""
    order.comment, order.instruction = whole(given(registers, arguments, COMMENT), order.id), broker.instruction
    order.at_close = broker.orders_on_close or (order.is_market and is_true(given(registers, arguments, AT_CLOSE)))
    order.foreseen = order.is_market and is_true(given(registers, arguments, FORESEEN))
    broker.closing |= order.at_close


@inlined
def _queued_to_close(broker: Broker) -> float:
    """The steps of the CLOSE orders in the book."""
    total = 0.0
    for at in range(broker.order_count):
        order = broker.orders[at]
        if order.command == Command.CLOSE and order.state == LIVE:
            total += order.steps
    return total


@outlined
def _expected_position(broker: Broker, replaced_id: int) -> float:
    """The position once the market orders in the book have filled, but for the entry that is being replaced."""
    position, entries = broker.position, broker.entry_count
    for at in range(broker.order_count):
        order = broker.orders[at]
        if order.state != LIVE or not order.is_market or (order.command != Command.CLOSE and order.id == replaced_id):
            continue
        held = order.direction * position
        if order.command == Command.CLOSE:
            position += order.direction * min(order.steps, max(-held, 0.0))
        elif order.command == Command.ENTRY and held <= 0:
            position, entries = order.direction * order.steps, 1
        elif order.command == Command.ORDER or entries < broker.pyramiding:
            position, entries = position + order.direction * order.steps, entries + 1
    return position


@inlined
def _place_entry(broker: Broker, bar: Bar, registers: Floats, arguments: Ints) -> None:
    """ENTRY, ORDER or POSITION_ENTRY. It replaces a waiting order that has the same id."""
    command, order_id = arguments[COMMAND], whole(given(registers, arguments, ID), 0)
    direction, qty = 1.0 if given(registers, arguments, DIRECTION) > 0 else -1.0, given(registers, arguments, QTY)
    limit = rounded(given(registers, arguments, LIMIT) / broker.tick, -direction)
    stop = rounded(given(registers, arguments, STOP) / broker.tick, direction)
    is_market, held = math.isnan(limit) and math.isnan(stop), direction * broker.position
    steps = budget = 0.0
    equity, expected = funds_at(broker, bar.close_price), bar.close + direction * broker.slippage * is_market
    if not math.isnan(qty) or broker.sizing == Sizing.UNITS:
        steps = steps_of(broker, broker.size if math.isnan(qty) else qty)
    else:
        budget = broker.size * (equity / 100 if broker.sizing == Sizing.PERCENT else 1 / broker.rate)
        if is_market:
            steps, budget = steps_for_money(broker, broker.sizing, budget, expected * broker.tick), 0.0
    if not (steps > 0 or budget > 0):
        broker.no_size += 1
    elif command == Command.ENTRY and not can_fund(broker, direction, steps, expected, equity):
        steps = 0.0
    if not (steps > 0 or budget > 0 or (command == Command.ENTRY and is_market and held < 0)):  # that still closes
        return
    if command == Command.ENTRY and not is_market:  # it will fill as a net order, so it looks at the position now
        if held > 0 and broker.entry_count >= broker.pyramiding and _queued_to_close(broker) < held:
            return
        steps += max(-direction * _expected_position(broker, order_id), 0.0)
    row = -1
    for at in range(broker.order_count):
        other = broker.orders[at]
        enters = other.command <= Command.ORDER or other.command == Command.POSITION_ENTRY
        if enters and other.id == order_id and other.state != GONE:
            row = at
    order = broker.orders[row if row >= 0 else new_row(broker)]
    blank(order, command, order_id, direction)
    order.steps, order.budget, order.limit, order.stop, order.is_market = steps, budget, limit, stop, is_market
    order.adds = command == Command.POSITION_ENTRY and held > 0
    order.group = whole(given(registers, arguments, GROUP), NO_ID)
    order.oca = whole(given(registers, arguments, OCA), 0)
    _set_timing(broker, order, registers, arguments)


@inlined
def _place_close(broker: Broker, registers: Floats, arguments: Ints) -> None:
    """CLOSE. Its size is fixed now, and it does nothing if its entry is not open."""
    entry_id = whole(given(registers, arguments, ENTRY), NO_ID)
    held, qty, percent = (
        steps_under(broker, entry_id),
        given(registers, arguments, QTY),
        given(registers, arguments, PERCENT),
    )
    steps = held if math.isnan(percent) else whole_steps(held * percent / 100)
    steps = min(steps_of(broker, qty) if qty > 0 else steps, held)
    if steps > 0:
        order = broker.orders[new_row(broker)]
        order_id = whole(given(registers, arguments, ID), entry_id)
        blank(order, Command.CLOSE.value, order_id, -1.0 if broker.position > 0 else 1.0)
        order.steps, order.entry_id = steps, entry_id
        order.reason = reason_of(given(registers, arguments, REASON), Reason.CONDITION.value)
        _set_timing(broker, order, registers, arguments)


@inlined
def _set_exit(broker: Broker, order: Order, registers: Floats, arguments: Ints) -> None:
    """Give a blank exit its prices and reasons."""
    order.is_market = False
    order.limit = rounded(given(registers, arguments, LIMIT) / broker.tick, -order.direction)
    order.stop = rounded(given(registers, arguments, STOP) / broker.tick, order.direction)
    order.reason = reason_of(given(registers, arguments, REASON), Reason.STOP_LOSS.value)
    order.limit_reason = reason_of(given(registers, arguments, LIMIT_REASON), Reason.TAKE_PROFIT.value)


@inlined
def _place_position_exit(broker: Broker, registers: Floats, arguments: Ints) -> None:
    order_id, qty = whole(given(registers, arguments, ID), 0), given(registers, arguments, QTY)
    side, row = 1.0 if given(registers, arguments, DIRECTION) > 0 else -1.0, -1
    for at in range(broker.order_count):
        other = broker.orders[at]
        if other.command == Command.POSITION_EXIT and other.id == order_id and other.state != GONE:
            row = at
    order = broker.orders[row if row >= 0 else new_row(broker)]
    blank(order, Command.POSITION_EXIT.value, order_id, -side)
    _set_exit(broker, order, registers, arguments)
    order.steps = math.inf if math.isnan(qty) else steps_of(broker, qty)
    order.state = LIVE if side * broker.position > 0 else WAITING
    order.at_close = is_true(given(registers, arguments, AT_CLOSE))
    broker.closing |= order.at_close
    if order.steps == 0:
        remove(broker, order)


@inlined
def _level(broker: Broker, price: float, from_fill: float, way: float) -> float:
    """An exit's level, given as a price, from the fill, or both. `way` leads away from the fill."""
    from_fill = rounded(from_fill, way)
    return from_fill if math.isnan(price) or (broker.nearest_level and way * (price - from_fill) > 0) else price


@outlined
def bind(broker: Broker, order: Order, entry: Entry) -> None:
    """Make an EXIT live for a filled entry: work out its levels, and reserve its share of what other exits leave."""
    side = -order.direction
    order.serial, order.state = entry.serial, WAITING
    order.limit = _level(broker, order.given_limit, entry.price + side * order.profit, side)
    order.stop = _level(broker, order.given_stop, entry.price - side * order.loss, -side)
    order.trail_level = _level(broker, order.given_trail, entry.price + side * order.trail_points, side)
    free = entry.first_steps
    for at in range(broker.order_count):
        other = broker.orders[at]
        reserves = other.command == Command.EXIT and (other.state == LIVE or other.state == SPENT)
        if reserves and other.serial == entry.serial and (order.group == NO_ID or other.group != order.group):
            free -= other.steps
    broker.work += broker.order_count
    if order.given_steps > 0:
        free = min(free, order.given_steps)
    elif not math.isnan(order.given_percent):
        free = min(free, whole_steps(entry.first_steps * order.given_percent / 100))
    order.steps, order.state = free, LIVE
    if free <= 0:
        remove(broker, order)


@outlined
def _place_leg(
    broker: Broker, bar: Bar, registers: Floats, arguments: Ints, entry: int, entry_id: int, side: float
) -> None:
    """Place an EXIT for one filled entry, given by its row, or for an order that is still to fill (row -1)."""
    order_id, row = whole(given(registers, arguments, ID), 0), -1
    serial = broker.entries[entry].serial if entry >= 0 else 0
    for at in range(broker.order_count):
        other = broker.orders[at]
        same = other.command == Command.EXIT and other.id == order_id and other.state != GONE
        if same and other.serial == serial and other.entry_id == entry_id:
            row = at
    broker.work += broker.order_count
    best = math.nan  # the best price that its trailing stop has seen
    if row >= 0:
        if broker.orders[row].state == SPENT:  # a share fires once, however often it is placed
            return
        best = broker.orders[row].trail_stop + side * broker.orders[row].trail_offset
    order = broker.orders[row if row >= 0 else new_row(broker)]
    blank(order, Command.EXIT.value, order_id, -side)
    _set_exit(broker, order, registers, arguments)
    order.state, order.entry_id, order.given_limit, order.given_stop = WAITING, entry_id, order.limit, order.stop
    order.given_steps = steps_of(broker, given(registers, arguments, QTY))
    order.given_percent = given(registers, arguments, PERCENT)
    order.given_trail = rounded(given(registers, arguments, TRAIL_PRICE) / broker.tick, side)
    order.profit, order.loss = given(registers, arguments, PROFIT), given(registers, arguments, LOSS)
    order.trail_points, offset = given(registers, arguments, TRAIL_POINTS), given(registers, arguments, TRAIL_OFFSET)
    order.trail_offset = float(np.floor(offset)) if 0 < offset < math.inf else 0.0
    order.group, order.oca = whole(given(registers, arguments, GROUP), NO_ID), Oca.REDUCE.value
    _set_timing(broker, order, registers, arguments)
    if entry >= 0:
        bind(broker, order, broker.entries[entry])
        best = best if side * (best - bar.close) > 0 else bar.close
        if side * (best - order.trail_level) >= 0:
            order.trail_stop = best - side * order.trail_offset


@inlined
def _place_exit(broker: Broker, bar: Bar, registers: Floats, arguments: Ints) -> None:
    """EXIT: one order for each entry that it covers, filled or still to fill. With no level it does nothing."""
    has_level = False
    for which in (LIMIT, STOP, PROFIT, LOSS, TRAIL_PRICE, TRAIL_POINTS):
        has_level |= not math.isnan(given(registers, arguments, which))
    if not has_level:
        return
    wanted, side = whole(given(registers, arguments, ENTRY), NO_ID), 1.0 if broker.position > 0 else -1.0
    for at in range(broker.entry_count):
        if wanted == NO_ID or broker.entries[at].id == wanted:
            _place_leg(broker, bar, registers, arguments, at, broker.entries[at].id, side)
    for at in range(broker.order_count):
        order = broker.orders[at]
        covered = order.direction * broker.position >= 0 if wanted == NO_ID else order.id == wanted
        if covered and order.command <= Command.ORDER and order.state == LIVE:
            _place_leg(broker, bar, registers, arguments, -1, order.id, order.direction)


@inlined
def cancel(broker: Broker, order_id: int) -> None:
    """Remove the orders that have an id, or every order for NO_ID. A share that has fired stays spent."""
    for at in range(broker.order_count):
        order = broker.orders[at]
        if order.state != SPENT and (order_id == NO_ID or (order.id == order_id and order.command != Command.CLOSE)):
            remove(broker, order)


@inlined
def place(broker: Broker, bar: Bar, registers: Floats, arguments: Ints) -> None:
    """Carry out one ORDER instruction at a bar's close."""
    command = arguments[COMMAND]
    broker.work += broker.order_count + broker.entry_count
    if command == Command.POSITION_EXIT:
        _place_position_exit(broker, registers, arguments)
    elif command == Command.EXIT:
        _place_exit(broker, bar, registers, arguments)
    elif command == Command.CLOSE:
        _place_close(broker, registers, arguments)
    elif command == Command.CANCEL or command == Command.CANCEL_ALL:
        cancel(broker, whole(given(registers, arguments, ID), 0) if command == Command.CANCEL else NO_ID)
    else:
        _place_entry(broker, bar, registers, arguments)
    if broker.untidy:
        tidy(broker)
