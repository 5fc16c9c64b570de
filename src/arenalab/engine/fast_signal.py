"""The position and the waiting orders of a rule of the fast tier, which keeps no book of orders.

Its market orders are those that it fills on one more bar, made up to be flat at the last close. Its stop and target
are worked out as in `simulate.search_levels`. Tests hold the outcome equal to the general tier's book.
"""

import math
from collections.abc import Iterator
from typing import Literal

import numpy as np

from arenalab.core.bars import Bars, Costs, decimals
from arenalab.core.signals import Holdings, WaitingOrder
from arenalab.core.trades import Trade
from arenalab.engine.fast.simulate import TICK_TOLERANCE
from arenalab.engine.run import Engine, evaluate
from arenalab.ir.arithmetic import Values
from arenalab.ir.rule import Amount, Measure, Rule

_NOT_MARKET_ORDERS = ("stop_loss", "trailing_stop", "take_profit", "open")


def fast_holdings(rule: Rule, values: Values, bars: Bars, first: int, costs: Costs) -> Holdings:
    """What the rule holds and orders after one run from bar index `first` to the last bar."""
    engine = Engine(rule, _with_flat_bar(bars), first, costs)
    (replay,) = engine.replay([values])
    next_bar, last_trades = bars.until, replay.trades(slice(-2, None))
    held = next((each for each in last_trades if each.entry_time < next_bar <= each.exit_time), None)
    entering = next((each for each in last_trades if each.entry_time == next_bar), None)
    orders: list[WaitingOrder] = []
    if held and held.exit_reason in _NOT_MARKET_ORDERS:
        orders += _levels(engine, values, held, after_entry=False)
    elif held:
        orders.append(WaitingOrder(_closing(held), "market", held.qty, held.exit_reason))
    if entering:
        orders.append(WaitingOrder("buy" if entering.side == "long" else "sell", "market", entering.qty, "entry"))
        orders += _levels(engine, values, entering, after_entry=True)
    qty = 0.0 if not held else held.qty if held.side == "long" else -held.qty
    return Holdings(qty, held.entry_price if held else None, float(replay.curves.equity[-2]), orders)


def _with_flat_bar(bars: Bars) -> Bars:
    longer = bars.take(np.append(np.arange(len(bars)), len(bars) - 1))
    longer.time[-1] = bars.until
    longer.open[-1] = longer.high[-1] = longer.low[-1] = bars.close[-1]
    return longer


def _closing(trade: Trade) -> Literal["buy", "sell"]:
    return "sell" if trade.side == "long" else "buy"


def _levels(engine: Engine, values: Values, trade: Trade, after_entry: bool) -> Iterator[WaitingOrder]:
    """The tighter stop and the target that guard a trade on the made-up bar. Prices here are in signed ticks."""
    side, bars, tick = engine.rule.sides[trade.side], engine.bars, engine.costs.tick
    if not side.distances or (after_entry and side.arm_next_bar):
        return
    sign, entered = 1 if trade.side == "long" else -1, bars.index_of(trade.entry_time)
    anchor = sign * (round(trade.entry_price / tick) if side.arm_next_bar else float(bars.close[entered - 1]) / tick)
    best = float(engine.market.best_prices[int(sign < 0), entered:-1].max(initial=anchor))

    def in_ticks(amount: Amount | None, base: float) -> float:
        if amount is None:
            return math.inf
        value = float(evaluate([amount.value], values, bars)[0][entered - 1])
        if amount.measure is Measure.PERCENT:
            return abs(base) * value / 100
        return value if amount.measure is Measure.TICKS else value / tick

    def price(ticks: float) -> float | None:
        return round(float(sign * ticks * tick), decimals(tick)) if 0 < sign * ticks < math.inf else None

    fixed = np.floor(anchor - in_ticks(side.stop_loss, anchor) + TICK_TOLERANCE)
    trailing = np.floor(best - in_ticks(side.trailing_stop, best) + TICK_TOLERANCE)
    if stop := price(max(fixed, trailing)):
        reason = "trailing_stop" if trailing > fixed else "stop_loss"
        yield WaitingOrder(_closing(trade), "stop", trade.qty, reason, None, stop, after_entry)
    if limit := price(np.ceil(anchor + in_ticks(side.take_profit, anchor) - TICK_TOLERANCE)):
        yield WaitingOrder(_closing(trade), "limit", trade.qty, "take_profit", limit, None, after_entry)
