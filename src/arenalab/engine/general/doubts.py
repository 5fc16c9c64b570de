"""What a bar leaves in doubt about a fill inside it, for the judge's returns. No trade depends on this. It is compiled.

A bar gives four prices and not their sequence, nor how much traded at its extremes. Each function here gives the
price, in ticks, that a fill would have had if a doubt had gone against it.
"""

import math

from arenalab.core.compiler import inlined
from arenalab.engine.general.records import CLOSE, LIVE, OPEN, Bar, Broker, Order
from arenalab.ir.program import Command, Reason

THIN_WICK = 0.02  # a limit is only touched unless the price passes it by this share of the bar's range, and by a tick


@inlined
def is_exit(order: Order) -> bool:
    """Whether an order is a stop or target that guards a position."""
    return order.command == Command.EXIT or order.command == Command.POSITION_EXIT


@inlined
def extreme(bar: Bar, way: float) -> float:
    """The bar's high for `way` 1, and its low for -1."""
    return bar.high if way > 0 else bar.low


@inlined
def reached_stop(broker: Broker, bar: Bar, serial: int) -> float:
    """The fill of the tightest stop on an entry (0 for any) that the bar's range reaches. NaN if there is none."""
    way, tightest = -1.0 if broker.position > 0 else 1.0, math.inf
    for at in range(broker.order_count):
        order = broker.orders[at]
        if order.state == LIVE and is_exit(order) and (serial == 0 or order.serial == serial):
            for level in (order.stop, order.trail_stop_at_open):
                if way * level < tightest:
                    tightest = way * level
    return way * (tightest + broker.slippage) if tightest <= way * extreme(bar, way) else math.nan


@inlined
def worst_case(broker: Broker, bar: Bar, order: Order, price: float, at_limit: bool, reason: int) -> tuple[float, bool]:
    """The worst price of a fill at `price`, and whether it is an ambiguous exit: one that rests on the assumed path."""
    direction = order.direction
    if broker.part == OPEN or broker.part == CLOSE:
        return price, False
    at_close = direction * max(direction * price, direction * bar.close)
    if reason == Reason.RISK_LIMIT:  # it fills at the end of a leg, which may be the bar's best price
        return at_close, at_close != price
    if is_exit(order):
        trailed = reason == Reason.TRAILING_STOP and order.command == Command.EXIT
        trailed = trailed and order.trail_stop != order.trail_stop_at_open  # this bar set its best price
        if not (at_limit or trailed):
            return price, direction * (order.limit - extreme(bar, -direction)) >= 0
        stop = reached_stop(broker, bar, order.serial)
        if not math.isnan(stop):
            return direction * max(direction * price, direction * stop), True
        # The target may have come before an entry on an earlier leg, unless the bar closed beyond it.
        if trailed or (OPEN < broker.entry_part < broker.part and at_close != price):
            return at_close, True
    beyond = direction * (price - extreme(bar, -direction))
    return at_close if at_limit and beyond < max(1.0, THIN_WICK * (bar.high - bar.low)) else price, False
