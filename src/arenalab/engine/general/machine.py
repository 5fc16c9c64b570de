"""The register machine, which runs a program's code at one close. `ir/program.py` defines each instruction.

It is compiled once and serves every program. `Program` has checked each operand, so nothing is checked here but the
offsets that a program computes, and the step budgets.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from arenalab.core.arrays import Floats, Ints, Words
from arenalab.core.compiler import inlined, outlined
from arenalab.engine.fast.simulate import EQUAL, TICK_TOLERANCE, is_set, uint
from arenalab.engine.general.account import equity_at, money_per_point, sized
from arenalab.engine.general.filling import trade_close
from arenalab.engine.general.placing import is_true, place
from arenalab.engine.general.records import BAD_OFFSET, FAILED, FINE, KEPT_TRADES, TOO_MANY_STEPS, Bar, Broker
from arenalab.ir.program import STEPS_PER_BAR, Do, Dropped, Term, TradeField

START, LENGTH, COUNT = range(3)
"""The columns of `Machine.histories`: a history's place in `remembered`, and how many values it has been given."""


class Machine(NamedTuple):
    """A program as arrays, with the memory that it runs in."""

    code: Ints  # (instructions, 4)
    orders: Ints  # (orders, fields of `program.Order`)
    sizes: Ints  # (sizes, fields of `program.Size`)
    histories: Ints  # (histories, 3)
    remembered: Floats  # the values of all histories
    registers: Floats
    rows: Ints  # each input's row of `series` or of `bits`
    next_set: Ints  # for each input that is a condition, a later bar on which it next holds; stale once that has passed
    series: Floats  # (rows, bars or more)
    bits: Words  # (rows, words)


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
    registers[Term.GROSS_PROFIT.value] = broker.gross_profit
    registers[Term.GROSS_LOSS.value] = broker.gross_loss
    registers[Term.NET_PROFIT.value] = broker.gross_profit - broker.gross_loss - fees


@outlined
def _open_trade(broker: Broker, bar: Bar, field: int, index: float) -> float:
    if not 0 <= index < broker.lot_count or field >= TradeField.EXIT_ID:
        return math.nan
    lot = broker.lots[int(index)]
    steps, fees = lot.steps if broker.position > 0 else -lot.steps, lot.steps * lot.fee_per_step
    profit = money_per_point(broker, steps) * (bar.close_price - lot.price * broker.tick) - fees
    return (float(lot.id), float(lot.bar), lot.price * broker.tick, steps * broker.qty_step, profit, fees)[field]


@outlined
def _closed_trade(broker: Broker, field: int, index: float) -> float:
    if not 0 <= index < broker.trade_count:
        return math.nan
    if index < broker.trade_count - KEPT_TRADES:
        broker.status = BAD_OFFSET
    trade = broker.trades[int(index) & (KEPT_TRADES - 1)]
    entry = (float(trade.entry_id), float(trade.entry_bar), trade.entry_price, trade.qty, trade.profit, trade.fees)
    return (*entry, math.nan, math.nan, math.nan, float(trade.exit_id), float(trade.exit_bar), trade.exit_price)[field]


@outlined
def _seldom(do: int, x: float, y: float) -> float:
    """The operations that call the maths library."""
    if do == Do.REMAINDER:
        return float(np.fmod(x, y))
    if do == Do.POWER:
        return math.nan if math.isnan(x) or math.isnan(y) else float(np.power(x, y))
    if do == Do.LOG or do == Do.LOG10:
        return math.nan if not x > 0 else math.log(x) if do == Do.LOG else math.log10(x)
    if do == Do.EXP:
        return math.exp(x)
    if do <= Do.TAN:
        return math.sin(x) if do == Do.SIN else math.cos(x) if do == Do.COS else math.tan(x)
    return math.asin(x) if do == Do.ASIN else math.acos(x) if do == Do.ACOS else math.atan(x)


@inlined
def _next_set(bits: Words, row: int, start: int, end: int) -> int:
    """The first bar from `start` on where a condition holds. At most `end`."""
    if start >= end:
        return end
    word = start >> 6
    found = bits[uint(row), uint(word)] >> uint(start & 63) << uint(start & 63)
    while found == 0 and (word + 1) * 64 < end:
        word += 1
        found = bits[uint(row), uint(word)]
    return min(word * 64 + int(np.int64(trailing_zeros(found))), end)


@inlined
def run_code(machine: Machine, broker: Broker, bar: Bar, bar_count: int) -> None:
    """Run the code at the close of `broker.bar`. It ends early if `broker.status` is no longer FINE."""
    code, registers, rows, histories = machine.code, machine.registers, machine.rows, machine.histories
    now, at, work_before = broker.bar, 0, broker.work
    registers[Term.BAR.value], registers[Term.EQUITY.value] = now, equity_at(broker, bar.close_price)
    broker.wake_bar, broker.wake_above, broker.wake_below = now + 1, math.inf, -math.inf
    while True:
        do, a, b = code[uint(at), 0], uint(code[uint(at), 1]), uint(code[uint(at), 2])
        x, y = registers[b], registers[uint(code[uint(at), 3])]
        at += 1
        if do == Do.JUMP:
            pass
        elif do == Do.JUMP_IF:
            if not is_true(x):
                continue
        elif do == Do.JUMP_UNLESS:
            if is_true(x):
                continue
        elif do == Do.JUMP_UNLESS_ABOVE:
            if x - y > EQUAL:
                continue
        elif do == Do.JUMP_UNLESS_AT_LEAST:
            if x - y >= -EQUAL:
                continue
        elif do == Do.JUMP_UNLESS_HOLDS:
            if is_set(machine.bits, rows[b], now):
                continue
        else:
            if do == Do.COPY:
                registers[a] = x
            elif do == Do.ADD:
                registers[a] = x + y
            elif do == Do.SUBTRACT:
                registers[a] = x - y
            elif do == Do.MULTIPLY:
                registers[a] = x * y
            elif do == Do.DIVIDE:
                registers[a] = x / y if y != 0 else math.nan
            elif do == Do.MIN:
                registers[a] = x if x < y or math.isnan(x) else y
            elif do == Do.MAX:
                registers[a] = x if x > y or math.isnan(x) else y
            elif do == Do.NEGATE:
                registers[a] = -x
            elif do == Do.ABS:
                registers[a] = abs(x)
            elif do == Do.FLOOR:
                registers[a] = np.floor(x)
            elif do == Do.CEIL:
                registers[a] = np.ceil(x)
            elif do == Do.ROUND:
                registers[a] = math.copysign(np.floor(abs(x) + 0.5), x)
            elif do == Do.TRUNCATE:
                registers[a] = np.trunc(x)
            elif do == Do.SQRT:
                registers[a] = np.sqrt(x)
            elif do == Do.IN_TICKS:
                ticks = x / broker.tick
                nearest = np.floor(ticks + 0.5)
                registers[a] = nearest if abs(ticks - nearest) < TICK_TOLERANCE / 100 else ticks
            elif do == Do.FLOOR_TICKS:
                registers[a] = np.floor(x + TICK_TOLERANCE)
            elif do == Do.OR_ELSE:
                registers[a] = y if math.isnan(x) else x
            elif do == Do.ABOVE:
                registers[a] = x - y > EQUAL
            elif do == Do.AT_LEAST:
                registers[a] = x - y >= -EQUAL
            elif do == Do.EQUALS:
                registers[a] = abs(x - y) <= EQUAL
            elif do == Do.DIFFERS:
                registers[a] = abs(x - y) > EQUAL
            elif do == Do.EXCEEDS:
                registers[a] = x > y
            elif do == Do.IS_UNDEFINED:
                registers[a] = math.isnan(x)
            elif do == Do.AND:
                registers[a] = is_true(x) & is_true(y)
            elif do == Do.OR:
                registers[a] = is_true(x) | is_true(y)
            elif do == Do.NOT:
                registers[a] = not is_true(x)
            elif do == Do.LOAD:
                registers[a] = machine.series[uint(rows[b]), uint(now)]
            elif do == Do.LOAD_BACK:
                if y < 0:
                    broker.status = BAD_OFFSET
                    break
                registers[a] = machine.series[uint(rows[b]), uint(now - int(y))] if y < now + 1 else math.nan
            elif do == Do.TEST_BACK:
                if y < 0:
                    broker.status = BAD_OFFSET
                    break
                registers[a] = y < now + 1 and is_set(machine.bits, rows[b], now - int(y))
            elif do == Do.REMEMBER:
                machine.remembered[uint(histories[a, START] + (histories[a, COUNT] & (histories[a, LENGTH] - 1)))] = x
                histories[a, COUNT] += 1
            elif do == Do.RECALL:
                count, length = histories[b, COUNT], histories[b, LENGTH]
                if y < 0 or length <= y < count:
                    broker.status = BAD_OFFSET
                    break
                slot = histories[b, START] + ((count - 1 - int(y if y < count else 0)) & (length - 1))
                registers[a] = machine.remembered[uint(slot)] if y < count else math.nan
            elif do == Do.OPEN_TRADE:
                registers[a] = _open_trade(broker, bar, int(np.int64(b)), y)
            elif do == Do.CLOSED_TRADE:
                registers[a] = _closed_trade(broker, int(np.int64(b)), y)
                if broker.status != FINE:
                    break
            elif do == Do.ORDER:
                if now >= broker.first_bar:
                    place(broker, bar, registers, machine.orders[a])
                    if broker.status != FINE:
                        break
            elif do == Do.QUANTITY:
                size = machine.sizes[b]
                amount, price = registers[uint(size[1])], registers[uint(size[2])]
                risk, cap, equity = registers[uint(size[3])], registers[uint(size[4])], registers[Term.EQUITY.value]
                registers[a] = sized(broker, size[0], amount, price, risk, cap, equity) * broker.qty_step
            elif do == Do.FILL_AT_CLOSE:
                if broker.closing:
                    trade_close(broker, bar)
                    publish_account(broker, registers)
                    registers[Term.EQUITY.value] = equity_at(broker, bar.close_price)
            elif do == Do.COUNT_DROPPED:
                if broker.first_bar <= now < bar_count - 1:  # an order from the last bar would not have filled
                    broker.no_size += int(np.int64(a) == Dropped.NO_SIZE)
                    broker.no_distance += int(np.int64(a) == Dropped.NO_DISTANCE)
            elif do == Do.SLEEP:
                broker.wake_bar, broker.wake_above, broker.wake_below = bar_count, math.inf, -math.inf
            elif do == Do.WAKE_AT:
                if x < broker.wake_bar:
                    broker.wake_bar = int(max(x, now + 1))
            elif do == Do.WAKE_WHEN:
                if machine.next_set[b] <= now:
                    machine.next_set[b] = _next_set(machine.bits, rows[b], now + 1, bar_count)
                broker.wake_bar = min(broker.wake_bar, machine.next_set[b])
            elif do == Do.WAKE_ABOVE:  # a tick early, since bars are compared in whole ticks
                if x / broker.tick - 1 < broker.wake_above:
                    broker.wake_above = x / broker.tick - 1
            elif do == Do.WAKE_BELOW:
                if x / broker.tick + 1 > broker.wake_below:
                    broker.wake_below = x / broker.tick + 1
            elif do == Do.FAIL:
                broker.status = FAILED
                break
            elif do == Do.END:
                break
            else:
                registers[a] = _seldom(do, x, y)
            continue
        target = int(np.int64(a))
        if target < at:
            broker.work += at - target
            if broker.work - work_before > STEPS_PER_BAR:
                broker.status = TOO_MANY_STEPS
                break
        at = target
    broker.instruction = at - 1
    broker.work += at
