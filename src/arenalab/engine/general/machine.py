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
from arenalab.engine.general.account import sized
from arenalab.engine.general.clock import tell_time
from arenalab.engine.general.filling import trade_close
from arenalab.engine.general.heap import NONE, collect, new_array, operate, plain_slot
from arenalab.engine.general.placing import is_true, place
from arenalab.engine.general.records import (
    BAD_OFFSET,
    COUNT,
    FAILED,
    FINE,
    LENGTH,
    START,
    TOO_LONG,
    TOO_MANY_STEPS,
    Bar,
    Broker,
    Heap,
)
from arenalab.engine.general.terms import closed_trade, convert, open_trade, publish_account, publish_close
from arenalab.ir.program import STEPS_PER_BAR, Do, Dropped, Term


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
    zones: Floats  # a `clock.zone_table`
    heaps: list[Heap]  # one, or none if the program has no instruction on arrays
    output: Floats  # (bars or 0,): the values of a STEPPED series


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
def _use_heap(machine: Machine, broker: Broker, do: int, a: np.uint64, x: float, y: float) -> bool:
    """Carry out an instruction on an array. It says whether that may have failed or taken long."""
    heap, registers = machine.heaps[0], machine.registers
    if do == Do.GET or do == Do.SET:
        slot = plain_slot(heap, x, y) if do == Do.GET else plain_slot(heap, registers[a], x)
        if slot != NONE:
            if do == Do.GET:
                registers[a] = heap.values[uint(slot)]
            else:
                heap.values[uint(slot)] = y
            return False
    if heap.top > heap.collect_at:  # every handle is in a register now, so this is safe
        collect(heap, broker, registers, machine.histories, machine.remembered)
    if do == Do.NEW_ARRAY:
        registers[a] = new_array(heap, broker, x, y)
    elif do >= Do.SET:
        operate(heap, broker, do, registers[a], x, y)
    else:
        registers[a] = operate(heap, broker, do, x, y, y)
    return True


@inlined
def _must_end(broker: Broker, work_before: int) -> bool:
    """Whether the run has failed, or it or this bar has used up its steps."""
    if broker.work - work_before > STEPS_PER_BAR and broker.status == FINE:
        broker.status = TOO_MANY_STEPS
    if broker.work > broker.step_budget and broker.status == FINE:
        broker.status = TOO_LONG
    return broker.status != FINE


@inlined
def run_code(machine: Machine, broker: Broker, bar: Bar, bar_count: int) -> None:
    """Run the code at the close of `broker.bar`. It ends early if `broker.status` is no longer FINE."""
    code, registers, rows, histories = machine.code, machine.registers, machine.rows, machine.histories
    now, at, work_before = broker.bar, 0, broker.work
    registers[Term.BAR.value] = now
    publish_close(broker, bar, registers)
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
                registers[a] = open_trade(broker, bar, int(np.int64(b)), y)
            elif do == Do.CLOSED_TRADE:
                registers[a] = closed_trade(broker, int(np.int64(b)), y)
                if broker.status != FINE:
                    break
            elif do == Do.OUTPUT:
                if len(machine.output):
                    machine.output[now] = x
            elif do == Do.LIMIT_RISK:
                broker.risk_limits[a], broker.risk_in_percent[a] = x, is_true(y)
            elif do == Do.CONVERT:
                convert(broker, x)
                registers[Term.CAPITAL.value] = broker.account_capital
                publish_close(broker, bar, registers)
            elif do == Do.ORDER:
                if now >= broker.first_bar and not broker.halted:
                    broker.instruction = at - 1
                    place(broker, bar, registers, machine.orders[a])
                    if _must_end(broker, work_before):
                        break
            elif do == Do.QUANTITY:
                size = machine.sizes[b]
                amount, price = registers[uint(size[1])], registers[uint(size[2])]
                risk, cap, equity = registers[uint(size[3])], registers[uint(size[4])], registers[Term.EQUITY.value]
                registers[a] = sized(broker, size[0], amount, price, risk, cap, equity / broker.rate) * broker.qty_step
            elif do == Do.FILL_AT_CLOSE:
                if broker.closing:
                    trade_close(broker, bar)
                    publish_account(broker, registers)
                    publish_close(broker, bar, registers)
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
            elif Do.NEW_ARRAY <= do <= Do.SORT:
                if _use_heap(machine, broker, do, a, x, y) and _must_end(broker, work_before):
                    break
            elif Do.TO_CLOCK <= do <= Do.MONTH_START:
                registers[a] = tell_time(machine.zones, do, x, y)
            else:
                registers[a] = _seldom(do, x, y)
            continue
        target = int(np.int64(a))
        if target < at:
            broker.work += at - target
            if _must_end(broker, work_before):
                break
        at = target
    broker.instruction = at - 1
    broker.work += at
