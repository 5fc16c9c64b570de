"""What a program reads of the account: its terms, and the fields of its trades. All of it is compiled."""

import math

from arenalab.core.arrays import Floats
from arenalab.core.compiler import inlined, outlined
from arenalab.engine.general.account import excursions, funds_at, money_per_point
from arenalab.engine.general.records import BAD_OFFSET, KEPT_TRADES, Bar, Broker
from arenalab.ir.program import Term, TradeField


@inlined
def publish_account(broker: Broker, registers: Floats) -> None:
    """Set the terms that change only with a fill."""
    steps = cost = fees = 0.0
    for at in range(broker.lot_count):
        lot = broker.lots[at]
        steps, cost, fees = steps + lot.steps, cost + lot.steps * lot.price, fees + lot.steps * lot.fee_per_step
    mean = broker.lots[0].price if broker.lot_count == 1 else cost / steps if steps else math.nan
    registers[Term.POSITION.value] = broker.position * broker.qty_step
    registers[Term.LONG.value], registers[Term.SHORT.value] = broker.position > 0, broker.position < 0
    registers[Term.ENTRY_PRICE.value] = mean * broker.tick
    registers[Term.OPENED_BAR.value] = broker.opened_bar
    registers[Term.ENTRIES.value] = broker.entry_count
    registers[Term.ENTRY_FILLS.value] = broker.entry_fills
    registers[Term.LAST_ENTRY_BAR.value] = broker.last_entry_bar
    registers[Term.CLOSED_BAR.value] = broker.closed_bar
    registers[Term.CLOSED_DIRECTION.value] = broker.closed_direction
    registers[Term.OPEN_TRADES.value] = broker.lot_count
    registers[Term.CLOSED_TRADES.value] = broker.trade_count
    registers[Term.WINNING_TRADES.value] = broker.winning_trades
    registers[Term.LOSING_TRADES.value] = broker.losing_trades
    registers[Term.EVEN_TRADES.value] = broker.trade_count - broker.winning_trades - broker.losing_trades
    registers[Term.GROSS_PROFIT.value] = broker.gross_profit
    registers[Term.GROSS_LOSS.value] = broker.gross_loss
    registers[Term.NET_PROFIT.value] = broker.gross_profit - broker.gross_loss - fees * broker.rate


@inlined
def publish_close(broker: Broker, bar: Bar, registers: Floats) -> None:
    """Set the terms that change with the price."""
    gain = money_per_point(broker, broker.position) * (bar.close_price - registers[Term.ENTRY_PRICE.value])
    registers[Term.EQUITY.value] = funds_at(broker, bar.close_price) * broker.rate
    registers[Term.OPEN_PROFIT.value] = gain * broker.rate if broker.lot_count else 0.0
    if broker.watched:
        registers[Term.MAX_DRAWDOWN.value] = broker.max_drawdown
        registers[Term.MAX_RUNUP.value] = broker.max_runup
        registers[Term.MAX_DRAWDOWN_PERCENT.value] = broker.max_drawdown_percent
        registers[Term.MAX_RUNUP_PERCENT.value] = broker.max_runup_percent
        registers[Term.MOST_LONG.value] = broker.most_long * broker.qty_step
        registers[Term.MOST_SHORT.value] = broker.most_short * broker.qty_step


@inlined
def convert(broker: Broker, rate: float) -> None:
    """Take a new rate of exchange. The first one also values the capital in the account's currency."""
    if 0 < rate < math.inf:
        if not broker.converts:
            broker.converts, broker.account_capital = True, broker.capital * rate
            broker.best_closed = broker.worst_closed = broker.account_capital
        closed = broker.account_capital + broker.gross_profit - broker.gross_loss
        broker.rate, broker.exchange_gain = rate, closed / rate - broker.capital - broker.closed_profit


@outlined
def open_trade(broker: Broker, bar: Bar, field: int, index: float) -> float:
    """A `TradeField` of an open trade."""
    if not 0 <= index < broker.lot_count or field >= TradeField.EXIT_ID:
        return math.nan
    lot, rate = broker.lots[int(index)], broker.rate
    steps, fees = lot.steps if broker.position > 0 else -lot.steps, lot.steps * lot.fee_per_step
    profit = money_per_point(broker, steps) * (bar.close_price - lot.price * broker.tick) - fees
    runup, drawdown = excursions(broker, lot, lot.steps)
    entry = (float(lot.id), float(lot.bar), lot.price * broker.tick, steps * broker.qty_step)
    return (*entry, profit * rate, fees * rate, runup * rate, drawdown * rate, float(lot.comment))[field]


@outlined
def closed_trade(broker: Broker, field: int, index: float) -> float:
    """A `TradeField` of a closed trade."""
    if not 0 <= index < broker.trade_count:
        return math.nan
    if index < broker.trade_count - KEPT_TRADES:
        broker.status = BAD_OFFSET
    trade = broker.trades[int(index) & (KEPT_TRADES - 1)]
    entry = (float(trade.entry_id), float(trade.entry_bar), trade.entry_price, trade.qty)
    money = (trade.profit * trade.rate, trade.fees * trade.rate, trade.runup * trade.rate, trade.drawdown * trade.rate)
    exit = (float(trade.exit_id), float(trade.exit_bar), trade.exit_price, float(trade.exit_comment))
    return (*entry, *money, float(trade.entry_comment), *exit)[field]
