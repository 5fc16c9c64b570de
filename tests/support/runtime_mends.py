"""Mends five things that PyneCore 6.11 does with the exits that wait for an entry to fill.

Elsewhere it follows the rules that the Lab does. docs/execution.md describes them.

1. It slips a target that the price reaches on its way back, although a limit never slips.
2. It tests the exits against the entry's price after slippage, at which nothing traded.
3. It overlooks an exit that an entry on the last leg of the path has already passed.
4. After partial exits, a rounding error can make it drop the exit for the last quantity step.
5. It slips the target of an entry that adds to a position, if the open is already past that target.
"""

from contextlib import contextmanager
from unittest.mock import patch


def _only_the_target_is_passed(order, price):
    at_stop = order.stop is not None and order.sign * (price - order.stop) >= 0
    return order.limit is not None and order.sign * (order.limit - price) >= 0 and not at_stop


@contextmanager
def mended():
    from pynecore.lib.strategy import SimPosition

    names = ("fill_order", "_walk_activated_brackets", "_activate_brackets_on_fill", "_check_close_leg_up")
    stock = {name: getattr(SimPosition, name) for name in (*names, "_check_close_leg_down", "_reduce_binding")}
    state = {"walking_back": False, "market": None}

    def fill_order(position, order, price):
        if state["walking_back"] and order.filled_by_type == "profit":
            price = order.limit
        if order.exit_id is not None and order.is_market_order and _only_the_target_is_passed(order, position.o):
            price = position.o
        if order.exit_id is None:
            state["market"] = order.stop if order.filled_by_type == "loss" else price
        return stock["fill_order"](position, order, price)

    def walk_back(*arguments):
        with patch.dict(state, walking_back=True):
            stock["_walk_activated_brackets"](*arguments)

    def activate(position, entry_id, activated):
        with patch.object(SimPosition, "_latest_entry_fill_price", lambda *_: state["market"]):
            stock["_activate_brackets_on_fill"](position, entry_id, activated)

    def reduce_binding(position, binding, qty, *arguments, **named):
        if qty < binding.bound:
            binding.bound, qty = round(binding.bound - qty, 8), 0.0
        return stock["_reduce_binding"](position, binding, qty, *arguments, **named)

    def on_last_leg(name):
        def check(position, order):
            filled = stock[name](position, order)
            if filled and order.exit_id is None:
                activate(position, order.order_id, [])
            return filled

        return check

    mends = {"fill_order": fill_order, "_walk_activated_brackets": walk_back, "_activate_brackets_on_fill": activate}
    mends |= {name: on_last_leg(name) for name in ("_check_close_leg_up", "_check_close_leg_down")}
    with patch.multiple(SimPosition, _reduce_binding=reduce_binding, **mends):
        yield
