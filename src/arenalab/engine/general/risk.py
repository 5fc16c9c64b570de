"""Follows equity along a bar's path, for the terms that need that and for Pine's risk rules. All of it is compiled.

It runs only for a program that is `watched`. A rule that is broken sets `broker.halts`, and `filling` then closes the
position. A rule that is not set is NaN, so no comparison with it holds.
"""

import math

from arenalab.core.compiler import inlined, outlined
from arenalab.engine.general.account import funds_at
from arenalab.engine.general.records import FOR_GOOD, FOR_THE_DAY, Broker
from arenalab.ir.program import Risk


@inlined
def _allowed_loss(broker: Broker, rule: int, equity: float) -> float:
    limit = broker.risk_limits[rule]
    return (equity * limit / 100 if broker.risk_in_percent[rule] else limit) if limit > 0 else math.nan


@inlined
def _halt(broker: Broker, how_long: int) -> None:
    if how_long > broker.halted:
        broker.halted, broker.halts = how_long, True


@outlined
def observe(broker: Broker, price: float) -> None:
    """Take in a price on the path, in ticks."""
    for at in range(broker.lot_count):
        lot = broker.lots[at]
        lot.highest, lot.lowest = max(lot.highest, price), min(lot.lowest, price)
    broker.work += broker.lot_count
    equity = funds_at(broker, price * broker.tick) * broker.rate
    closed = broker.account_capital + broker.gross_profit - broker.gross_loss
    broker.best_closed, broker.worst_closed = max(broker.best_closed, closed), min(broker.worst_closed, closed)
    fall, rise = broker.best_closed - equity, equity - broker.worst_closed
    broker.max_drawdown, broker.max_runup = max(broker.max_drawdown, fall), max(broker.max_runup, rise)
    broker.max_drawdown_percent = max(broker.max_drawdown_percent, 100 * fall / broker.best_closed)
    broker.max_runup_percent = max(broker.max_runup_percent, 100 * rise / equity if equity > 0 else 0.0)
    broker.most_long, broker.most_short = (
        max(broker.most_long, broker.position),
        max(broker.most_short, -broker.position),
    )
    lost = broker.day_equity - equity >= _allowed_loss(broker, Risk.MAX_INTRADAY_LOSS.value, broker.day_equity)
    if lost or 0 < broker.risk_limits[Risk.MAX_INTRADAY_FILLED_ORDERS.value] <= broker.day_fills:
        _halt(broker, FOR_THE_DAY)


@inlined
def begin_day(broker: Broker, last_close: float) -> None:
    """Start a trading day. `last_close` is the price, in the quote currency, at which the one before ended."""
    equity = funds_at(broker, last_close) * broker.rate
    broker.losing_days = broker.losing_days + 1 if equity < broker.day_equity else 0
    broker.day_equity, broker.day_fills = equity, 0
    if broker.halted == FOR_THE_DAY:
        broker.halted = 0
    if 0 < broker.risk_limits[Risk.MAX_CONS_LOSS_DAYS.value] <= broker.losing_days:
        _halt(broker, FOR_GOOD)


@inlined
def check_drawdown(broker: Broker, close: float) -> None:
    """Apply MAX_DRAWDOWN at a close, in the quote currency. TradingView does so only on a bar that closed a trade."""
    fall = broker.best_closed - funds_at(broker, close) * broker.rate
    if fall >= _allowed_loss(broker, Risk.MAX_DRAWDOWN.value, broker.best_closed):
        _halt(broker, FOR_GOOD)
