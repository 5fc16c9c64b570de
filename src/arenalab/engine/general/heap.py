"""The arrays of a running program, and the collector that frees those it can no longer reach. All of it is compiled.

A handle is `FIRST_HANDLE` plus the array's row in `Heap.arrays`. Values carry no type, so the collector takes any value
in that range for a handle. No price, time or count is so large, and a mistake would only keep an array for longer.
"""

import math

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.core.compiler import inlined, outlined
from arenalab.engine.fast.simulate import EQUAL, uint
from arenalab.engine.general.records import (
    ARRAY_COST,
    ARRAY_TOO_LONG,
    BAD_INDEX,
    COUNT,
    FINE,
    HEAP_FULL,
    HEAP_HALF,
    LENGTH,
    NO_ARRAY,
    START,
    Array,
    Broker,
    Heap,
)
from arenalab.ir.program import MAX_ARRAY_SIZE, MAX_HEAP_VALUES, Do

FIRST_HANDLE = 2.0**52  # above every number that a front end gives to a string
NONE = -1  # no row; also the size of a row that is free
_LEAST_ROOM = 1 << 15  # values handed out between two collections


@inlined
def clear(heap: Heap) -> None:
    """Free every array, for a new run."""
    heap.base = heap.top = heap.count = 0
    heap.free, heap.collect_at = NONE, _LEAST_ROOM


@inlined
def _row_of(heap: Heap, handle: float) -> int:
    row = handle - FIRST_HANDLE
    return int(row) if 0 <= row < heap.count and heap.arrays[uint(row)].size != NONE else NONE


@inlined
def plain_slot(heap: Heap, handle: float, index: float) -> int:
    """The place of an element in `heap.values`, or NONE if it takes `operate` to find that."""
    row = handle - FIRST_HANDLE
    if 0 <= row < heap.count:
        array = heap.arrays[uint(row)]
        if 0 <= index < array.size and array.parent == NONE:
            return array.start + int(index)
    return NONE


@inlined
def _keep(heap: Heap, value: float) -> None:
    """If the value is the handle of an array that has not been reached yet, put that on the list of those to copy."""
    row = _row_of(heap, value)
    if row != NONE and not heap.arrays[row].reached:
        heap.arrays[row].reached, heap.arrays[row].next, heap.free = True, heap.free, row


@outlined
def collect(heap: Heap, broker: Broker, registers: Floats, histories: Ints, remembered: Floats) -> None:
    """Copy the arrays that can be reached to the other half of the values, and free the rest."""
    heap.free, roots = NONE, len(registers)
    for at in range(roots):
        _keep(heap, registers[at])
    for history in range(len(histories)):
        kept = min(histories[history, COUNT], histories[history, LENGTH])
        roots += kept
        for at in range(kept):
            _keep(heap, remembered[histories[history, START] + at])
    heap.base = heap.top = HEAP_HALF - heap.base
    while heap.free != NONE:
        array = heap.arrays[heap.free]
        heap.free = array.next
        if array.parent == NONE:
            _move(heap, array, 0, 0)
            for at in range(array.start, array.end):
                _keep(heap, heap.values[at])
        else:
            _keep(heap, FIRST_HANDLE + array.parent)
        heap.top += ARRAY_COST
    for row in range(heap.count - 1, -1, -1):
        array = heap.arrays[row]
        if not array.reached:
            array.size, array.next, heap.free = NONE, heap.free, row
        array.reached = False
    living = heap.top - heap.base
    heap.collect_at = heap.top + min(2 * living + roots + _LEAST_ROOM, MAX_HEAP_VALUES // 2)
    broker.work += (living + roots + heap.count) // 4
    if living > MAX_HEAP_VALUES:
        broker.status = HEAP_FULL


@inlined
def _move(heap: Heap, array: Array, before: int, after: int) -> None:
    """Copy an array to the top of the heap, with room for so many elements before and after it."""
    for at in range(array.size):
        heap.values[uint(heap.top + before + at)] = heap.values[uint(array.start + at)]
    array.begin, array.start = heap.top, heap.top + before
    array.end = heap.top = array.start + array.size + after


@inlined
def _new_row(heap: Heap, size: int, parent: int, start: int) -> int:
    row = heap.free
    if row == NONE:
        row, heap.count = heap.count, heap.count + 1
    else:
        heap.free = heap.arrays[row].next
    array = heap.arrays[row]
    array.size, array.parent, array.reached = size, parent, False
    array.begin, array.start, array.end = start, start, start + size
    heap.top += ARRAY_COST
    return row


@inlined
def _shift(heap: Heap, broker: Broker, first: int, count: int, way: int) -> None:
    """Move some values up (`way` 1) or down (-1) by one place."""
    for step in range(count):
        at = first + (count - 1 - step if way > 0 else step)
        heap.values[uint(at + way)] = heap.values[uint(at)]
    broker.work += count // 4


@inlined
def _insert(heap: Heap, broker: Broker, array: Array, at: int, value: float) -> None:
    """Make room by moving the nearer end, so that both ends are quick."""
    at_front = 2 * at < array.size
    if array.start == array.begin if at_front else array.start + array.size == array.end:
        _move(heap, array, array.size // 2 + 4, array.size // 2 + 4)
        broker.work += array.size // 4
    if at_front:
        _shift(heap, broker, array.start, at, -1)
        array.start -= 1
    else:
        _shift(heap, broker, array.start + at, array.size - at, 1)
    heap.values[array.start + at], array.size = value, array.size + 1


@inlined
def _remove(heap: Heap, broker: Broker, array: Array, at: int) -> None:
    array.size -= 1
    if 2 * at < array.size:
        _shift(heap, broker, array.start, at, 1)
        array.start += 1
    else:
        _shift(heap, broker, array.start + at + 1, array.size - at, -1)


@inlined
def _sort(heap: Heap, broker: Broker, first: int, size: int) -> None:
    """Shell's sort, which needs no memory."""
    gap = 1
    while gap < size // 3:
        gap = 3 * gap + 1
    while gap:
        for next_at in range(first + gap, first + size):
            value, at = heap.values[next_at], next_at
            while at - gap >= first and not (heap.values[at - gap] <= value or math.isnan(value)):
                heap.values[at], at = heap.values[at - gap], at - gap
            heap.values[at] = value
        gap //= 3
        broker.work += size


@outlined
def new_array(heap: Heap, broker: Broker, size: float, value: float) -> float:
    """The handle of a new array."""
    size = 0.0 if math.isnan(size) else size
    if not 0 <= size <= MAX_ARRAY_SIZE:
        broker.status = ARRAY_TOO_LONG if size > 0 else BAD_INDEX
        return math.nan
    first, heap.top = heap.top, heap.top + int(size)
    for at in range(first, heap.top):
        heap.values[uint(at)] = value
    broker.work += int(size) // 4
    return FIRST_HANDLE + _new_row(heap, int(size), NONE, first)


@outlined
def operate(heap: Heap, broker: Broker, do: int, handle: float, x: float, y: float) -> float:
    """Carry out an instruction on an array, with the operands that follow the array. It returns any result."""
    row = _row_of(heap, handle)
    if row == NONE:
        broker.status = NO_ARRAY
        return math.nan
    array = heap.arrays[row]
    is_view, size = array.parent != NONE, array.size
    whole, offset = heap.arrays[array.parent if is_view else row], array.start if is_view else 0
    picks_one = do == Do.GET or do == Do.SET or do == Do.REMOVE
    if picks_one and math.isnan(x):
        return math.nan
    first, index = whole.start + offset, float(size) if do == Do.PUSH or math.isnan(x) else float(np.trunc(x))
    if index < 0 and broker.counts_from_end and do != Do.CUT and do != Do.VIEW:
        index += size
    last = size - 1 if picks_one else size
    if offset + size > whole.size or not (do == Do.SIZE or do == Do.FIND or do == Do.SORT or 0 <= index <= last):
        broker.status = BAD_INDEX
    elif (do == Do.INSERT or do == Do.PUSH) and whole.size == MAX_ARRAY_SIZE:
        broker.status = ARRAY_TOO_LONG
    if broker.status != FINE or do == Do.SIZE:
        return size
    if do == Do.FIND:
        at = 0
        while at < size and not abs(heap.values[uint(first + at)] - x) <= EQUAL:
            at += 1
        broker.work += at // 4
        return at if at < size else -1
    if do == Do.SORT:
        _sort(heap, broker, first, size)
        return math.nan
    at = int(index)
    found = heap.values[first + at]
    if do == Do.SET:
        heap.values[first + at] = y
    elif do == Do.CUT:
        array.size = at
    elif do == Do.VIEW:
        return FIRST_HANDLE + _new_row(heap, size - at, array.parent if is_view else row, offset + at)
    elif do == Do.REMOVE:
        _remove(heap, broker, whole, offset + at)
        array.size = size - 1
    elif do != Do.GET:
        _insert(heap, broker, whole, offset + at, x if do == Do.PUSH else y)
        array.size = size + 1
    return found
