"""Warnings about a valid rule that will not do what its author meant."""

import math
from collections.abc import Iterator
from itertools import islice

from arenalab.core.arrays import EQUAL
from arenalab.core.errors import Note, quoted
from arenalab.core.times import Timeframe
from arenalab.indicators import TABLE
from arenalab.ir.arithmetic import constant
from arenalab.ir.expr import CLOCK, MIRRORED, Expr, Kind, Op, record, walk
from arenalab.ir.fingerprint import bind
from arenalab.ir.grid import MAX_VARIANTS
from arenalab.ir.rule import Measure, Rule
from arenalab.languages.arena.readback import describe
from arenalab.passes.scale import absolute_comparisons, share_of_price

_MOST = 4  # of each kind, so that no kind crowds out another
_BOUNDS = {"hour": (0, 23), "minute": (0, 59), "dayofweek": (1, 7), "volume": (0, math.inf)}
_HEIGHT = {"low": 0, "open": 1, "close": 1, "hl2": 1, "hlc3": 1, "ohlc4": 1, "high": 2}
_SIGNS = {  # the signs of `left - right` under which each comparison can hold
    Op.BELOW: {-1},
    Op.CROSSES_BELOW: {-1},
    Op.AT_MOST: {-1, 0},
    Op.EQUALS: {0},
    Op.DIFFERS: {-1, 1},
    Op.AT_LEAST: {0, 1},
    Op.ABOVE: {1},
    Op.CROSSES_ABOVE: {1},
}


def warnings(rule: Rule) -> list[Note]:
    """The parser's notes, then what looks wrong at the default values."""
    kinds = (
        _too_large(rule),
        dict.fromkeys(rule.notes),
        _not_longer(rule),
        _never_true(rule),
        _distances(rule),
        _idle(rule),
        _levels(rule),
    )
    return list(dict.fromkeys(note for kind in kinds for note in islice(kind, _MOST)))


def _too_large(rule: Rule) -> Iterator[Note]:
    if rule.variants > MAX_VARIANTS:
        yield Note("sweep.too_large", f"A sweep or a proof takes {MAX_VARIANTS:,} variants at most.")


def _not_longer(rule: Rule) -> Iterator[Note]:
    if rule.timeframe and (short := rule.not_longer_than(Timeframe.parse(rule.timeframe))):
        message = f'HTF("{short}", ...) is not longer than the timeframe {rule.timeframe}, and is refused on such bars.'
        yield Note("script.timeframe", message)


def _levels(rule: Rule) -> Iterator[Note]:
    for node in absolute_comparisons(rule, levels_only=True):
        message = f"{_shown(node)} uses an absolute level, which can carry remembered history. Use a relative one."
        yield Note("script.absolute_level", message)


def _idle(rule: Rule) -> Iterator[Note]:
    read = {node.name for node in walk(rule.expressions()) if node.op is Op.PARAM}
    for param in rule.params:
        if param.name not in read:
            yield Note("script.unused", f"Param {quoted(param.name)} changes no trade, yet each value is an attempt.")


def _shown(node: Expr) -> str:
    return quoted(describe(node), 120)


def _never_true(rule: Rule) -> Iterator[Note]:
    if rule.long and rule.short and rule.long.entry == rule.short.entry:
        yield Note("script.never_true", "entry and short_entry are the same, so their signals always cancel.")
    for node in walk([bind(record(rule.expressions()), rule.defaults)]):
        if (node.op in MIRRORED and _impossible(node)) or (node.op is Op.AND and _contradicts(node)):
            windows = any(arg.name in ("HIGHEST", "LOWEST") for arg in node.args)
            advice = " HIGHEST and LOWEST include this bar: add [1], or use DONCHIAN_HIGH or DONCHIAN_LOW."
            at = " at the default values" if rule.params else ""
            yield Note("script.never_true", f"{_shown(node)} can never be true{at}.{advice if windows else ''}")


def _distances(rule: Rule) -> Iterator[Note]:
    for side in rule.sides.values():
        for name, distance in side.distances.items():
            if distance.value.kind is Kind.CONSTANT and not constant(distance.value, rule.defaults) > EQUAL:
                yield Note("script.never_true", f"{name} is not above 0, so every signal that needs it is dropped.")
            elif distance.measure is Measure.PRICE and share_of_price(distance.value, rule.defaults) > 0.5:
                message = f"{name} is a distance from the entry, but {_shown(distance.value)} looks like a price."
                yield Note("script.price_as_distance", f"{message} Write it like '2%' or '2 * ATR(14)'.")


def _bounds(node: Expr) -> tuple[float, float]:
    while node.op in (Op.HISTORY, Op.HTF):
        node = node.args[0]
    if node.op is Op.NUMBER:
        return node.value, node.value
    if node.op is Op.CALL:
        return TABLE[node.name].bounds
    if node.op is Op.COLUMN:
        return _BOUNDS.get(node.name, (2 * EQUAL, math.inf))
    return (0 if node.op in (Op.ABS, Op.SQRT) else -math.inf), math.inf


def _never_above(a: Expr, b: Expr) -> bool:
    """Whether `a <= b` on every bar, by what a bar and a window are."""
    if b.op is Op.CALL and b.name == "HIGHEST":
        b = b.args[0]
    if a.op is Op.CALL and a.name == "LOWEST":
        a = a.args[0]
    prices = a.op is b.op is Op.COLUMN and a.name in _HEIGHT and b.name in _HEIGHT
    return a == b or (prices and _HEIGHT[a.name] < _HEIGHT[b.name])


def _between_steps(a: Expr, b: Expr) -> bool:
    """Whether one is a number that the other, which moves in steps, passes over."""
    stepped, fixed = (b, a) if a.op is Op.NUMBER else (a, b)
    if fixed.op is not Op.NUMBER or not math.isfinite(fixed.value):
        return False
    if stepped.op is Op.CALL and stepped.name == "SUPERTREND_DIR":
        return abs(abs(fixed.value) - 1) > EQUAL
    return stepped.op is Op.COLUMN and stepped.name in CLOCK and abs(fixed.value - round(fixed.value)) > EQUAL


def _impossible(node: Expr) -> bool:
    left, right = node.args
    (low, high), (right_low, right_high) = _bounds(left), _bounds(right)
    possible = {
        1: high > right_low + EQUAL and not _never_above(left, right),
        0: high >= right_low - EQUAL and low <= right_high + EQUAL and not _between_steps(left, right),
        -1: low < right_high - EQUAL and not _never_above(right, left),
    }
    crossing = node.op in (Op.CROSSES_ABOVE, Op.CROSSES_BELOW)
    steady = crossing and left.op is right.op is Op.NUMBER
    return steady or not any(possible[sign] for sign in _SIGNS[node.op])


def _contradicts(node: Expr) -> bool:
    """Whether two operands of an `and` exclude each other."""
    parts = set(node.args)
    if any(part.op is Op.NOT and part.args[0] in parts for part in parts):
        return True
    if sum(part.op is Op.REGIME for part in parts) > 1:
        return True
    signs: dict[tuple[Expr, Expr], set[int]] = {}
    ranges: dict[Expr, tuple[float, float]] = {}
    for part in parts:
        if part.op not in MIRRORED:
            continue
        for (left, right), op in ((part.args, part.op), (part.args[::-1], MIRRORED[part.op])):
            signs[left, right] = signs.get((left, right), {-1, 0, 1}) & _SIGNS[op]
            if right.op is Op.NUMBER:
                low, high = ranges.get(left, (-math.inf, math.inf))
                gap = 0 if 0 in _SIGNS[op] else EQUAL
                low = low if -1 in _SIGNS[op] else max(low, right.value + gap)
                ranges[left] = low, high if 1 in _SIGNS[op] else min(high, right.value - gap)
    return not all(signs.values()) or any(low > high for low, high in ranges.values())
