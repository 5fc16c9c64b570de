"""Warnings about a valid rule that will not do what its author meant."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, assert_never

from arenalab.core.arrays import EQUAL
from arenalab.core.errors import Note, quoted
from arenalab.core.times import Timeframe
from arenalab.indicators import TABLE
from arenalab.ir.arithmetic import constant
from arenalab.ir.expr import CLOCK, MIRRORED, Expr, Kind, Op, record, reference_names, walk
from arenalab.ir.fingerprint import bind
from arenalab.ir.grid import MAX_VARIANTS
from arenalab.ir.rule import Measure, Rule
from arenalab.languages.arena.fields import LEVEL_INSTEAD
from arenalab.languages.arena.readback import describe
from arenalab.passes.lint_clock import clock_notes
from arenalab.passes.lint_orders import WAY_OF_LEVEL, order_notes
from arenalab.passes.scale import absolute_comparisons, is_in_price_units, share_of_price


class _Range(NamedTuple):
    """The lowest and the highest value that an expression can have."""

    low: float = -math.inf
    high: float = math.inf


COLUMN_RANGES = {
    **dict.fromkeys(("open", "high", "low", "close", "hl2", "hlc3", "ohlc4"), _Range(low=2 * EQUAL)),
    "volume": _Range(low=0),
    "entry_price": _Range(),  # slippage can take a fill anywhere
    "bars_held": _Range(low=1),
    "hour": _Range(0, 23),
    "minute": _Range(0, 59),
    "dayofweek": _Range(1, 7),
    "month": _Range(1, 12),
    "dayofmonth": _Range(1, 31),
    "weekdays_left": _Range(0, 22),
}
"""The range of every column that a script can read. A price is above 0 by more than the tolerance."""

_MAX_PER_KIND = 4  # so that no kind of warning crowds out another
_RANK_IN_BAR = {
    "low": 0,
    "open": 1,
    "close": 1,
    "hl2": 1,
    "hlc3": 1,
    "ohlc4": 1,
    "high": 2,
}  # lower is never above higher
SIGNS = {  # the signs of `left - right` under which each comparison can hold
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
    """The parser's notes and what looks wrong at the default values, with at most four warnings of each kind.

    The checks are simple, so they miss some conditions that can never be true.
    """
    kinds = (
        _too_large(rule),
        dict.fromkeys(rule.notes),
        _htf_too_short(rule),
        _never_true(rule),
        _suspect_distances(rule),
        _suspect_levels(rule),
        *order_notes(rule),
        clock_notes(rule),
        _unused_params(rule),
        _absolute_levels(rule),
        _single_dates(rule),
    )
    return list(dict.fromkeys(note for kind in kinds for note in islice(kind, _MAX_PER_KIND)))


def _too_large(rule: Rule) -> Iterator[Note]:
    if rule.variants > MAX_VARIANTS:
        message = f"The grid is too large: a sweep or a proof takes {MAX_VARIANTS:,} variants at most."
        yield Note("sweep.too_large", f"{message} Use larger steps or narrower ranges.")


def _htf_too_short(rule: Rule) -> Iterator[Note]:
    if rule.timeframe and (short := rule.not_longer_than(Timeframe.parse(rule.timeframe))):
        message = (
            f'The timeframe in HTF("{short}", ...) is not longer than the script\'s timeframe, {rule.timeframe}, '
            "so the rule cannot run on those bars. Give HTF a longer timeframe."
        )
        yield Note("script.timeframe", message)


def _absolute_levels(rule: Rule) -> Iterator[Note]:
    for node in absolute_comparisons(rule, levels_only=True):
        if _compares_two_markets(node):
            message = (
                f"{_shown(node)} compares the prices of two markets, since all outside ON reads the traded one. Put "
                'the whole comparison inside, as in ON("BTC:1d", close > SMA(200)), or compare changes such as ROC(20).'
            )
            yield Note("script.absolute_level", message)
            continue
        message = (
            f"{_shown(node)} uses an absolute level. Such a level may have been chosen with knowledge of what the "
            "market did later. Compare with a relative level instead, such as a moving average."
        )
        yield Note("script.absolute_level", message)


def _compares_two_markets(node: Expr) -> bool:
    """Whether one side is wholly another market's, and the other reads only the traded one."""
    return any(
        theirs.op is Op.ON and ours.kind is Kind.SERIES and not reference_names([ours])
        for theirs, ours in (node.args, node.args[::-1])
    )


def _single_dates(rule: Rule) -> Iterator[Note]:
    joins = (node for node in walk(rule.expressions()) if node.op is Op.AND)
    compared = ({side.name for part in node.args for side in part.args if side.op is Op.COLUMN} for node in joins)
    if any("month" in read and len(read & {"dayofmonth", "weekdays_left", "dayofweek"}) > 1 for read in compared):
        message = (
            "The month, the day of the month and the weekday together pick out single dates. Such dates may have "
            "been chosen with knowledge of what the market did on them. Use fewer calendar values."
        )
        yield Note("script.names_dates", message)


def _unused_params(rule: Rule) -> Iterator[Note]:
    read = {node.name for node in walk(rule.expressions()) if node.op is Op.PARAM}
    for param in rule.params:
        if param.name not in read:
            message = f"Param {quoted(param.name)} changes no trade, but each of its values counts as an attempt."
            yield Note("script.unused", f"{message} Use it in a condition or an exit, or remove it.")


def _shown(node: Expr) -> str:
    return quoted(describe(node), 120)


def _never_true(rule: Rule) -> Iterator[Note]:
    cancel = not any(side.priced for side in rule.sides.values())  # orders with levels may wait together
    if cancel and rule.long and rule.short and rule.long.entry == rule.short.entry:
        yield Note(
            "script.never_true", "entry and short_entry are the same, so their signals always cancel each other."
        )
    for node in walk([bind(record(rule.expressions()), rule.defaults)]):
        if (node.op in MIRRORED and _comparison_never_holds(node)) or (
            node.op is Op.AND and _operands_contradict(node)
        ):
            includes_this_bar = any(arg.name in ("HIGHEST", "LOWEST") for arg in node.args)
            advice = " HIGHEST and LOWEST include the current bar. Add [1], or use DONCHIAN_HIGH or DONCHIAN_LOW."
            at = " at the default values" if rule.params else ""
            yield Note(
                "script.never_true", f"{_shown(node)} can never be true{at}.{advice if includes_this_bar else ''}"
            )


def _suspect_distances(rule: Rule) -> Iterator[Note]:
    for side in rule.sides.values():
        for name, distance in side.every_distance:
            if distance.value.kind is Kind.CONSTANT and not constant(distance.value, rule.defaults) > EQUAL:
                yield Note(
                    "script.never_true", f"{name} is not above 0, so every entry signal that needs it is ignored."
                )
            elif (
                distance.measure is Measure.TICKS
                and distance.value.op in (Op.ADD, Op.SUBTRACT)
                and (is_in_price_units(distance.value.args[0], rule.defaults))
            ):
                message = f"In {name}, the last word makes all of {_shown(distance.value)} a number of ticks."
                yield Note("script.ticks", f"{message} To add ticks to a price, use brackets: 'ATR(14) + (2 ticks)'.")
            elif distance.measure is Measure.PRICE and share_of_price(distance.value, rule.defaults) > 0.5:
                message = f"{name} is a distance from the entry price, but {_shown(distance.value)} looks like a price."
                instead = f" For a price, use {LEVEL_INSTEAD[name]}." if name in LEVEL_INSTEAD else ""
                yield Note("script.price_as_distance", f"{message} Write it like '2%' or '2 * ATR(14)'.{instead}")


def _suspect_levels(rule: Rule) -> Iterator[Note]:
    for side in rule.sides.values():
        for name, level in side.levels.items():
            if level.kind is Kind.CONSTANT:
                message = f"{name} is a price, so {_shown(level)} is that very price, and no share or distance."
                yield Note("script.distance_as_price", f"{message} Write it like 'close * 0.99' or 'high + 1 ticks'.")
            elif abs(share_of_price(level, rule.defaults)) < 0.25:
                message = f"{name} is a price, but {_shown(level)} does not look like one."
                towards = "+" if WAY_OF_LEVEL[name] == (1 if side is rule.long else -1) else "-"
                yield Note("script.distance_as_price", f"{message} Write it like 'close {towards} 2 * ATR(14)'.")


def _range(node: Expr) -> _Range:
    """Limits that one side of a comparison never passes. They may be wider than its true range."""
    match node.op:
        case Op.ON:  # an index or a yield may be below 0
            return _Range()
        case Op.HISTORY | Op.HTF:
            return _range(node.args[0])
        case Op.NUMBER:
            return _Range(node.value, node.value)
        case Op.CALL:
            return _Range(*TABLE[node.name].bounds)
        case Op.COLUMN:
            return COLUMN_RANGES[node.name]
        case Op.ABS | Op.SQRT:
            return _Range(low=0)
        case Op.NEGATE | Op.ADD | Op.SUBTRACT | Op.MULTIPLY | Op.DIVIDE | Op.MIN | Op.MAX | Op.LOG | Op.IF:
            return _Range()
        case Op.PARAM | Op.FLOOR | Op.CHOOSE | Op.LONGER | Op.CLOSED | Op.OTHER | Op.RECORD | Op.INVALID:
            return _Range()  # not in a script whose params have their values
        case Op.REQUEST | Op.STEPPED | Op.TIME | Op.APPLIED:
            return _Range()
        case Op.BELOW | Op.AT_MOST | Op.ABOVE | Op.AT_LEAST | Op.EQUALS | Op.DIFFERS:
            return _Range()  # a condition is never one side of a comparison
        case Op.CROSSES_ABOVE | Op.CROSSES_BELOW | Op.AND | Op.OR | Op.NOT | Op.REGIME | Op.CLOCK_TEST:
            return _Range()
        case _:
            assert_never(node.op)


def _never_above(a: Expr, b: Expr) -> bool:
    """Whether `a <= b` on every bar by definition, as with `low` and `close`, or `close` and `HIGHEST(high, 20)`."""
    if b.op is Op.CALL and b.name == "HIGHEST":
        b = b.args[0]
    if a.op is Op.CALL and a.name == "LOWEST":
        a = a.args[0]
    prices = a.op is b.op is Op.COLUMN and a.name in _RANK_IN_BAR and b.name in _RANK_IN_BAR
    return a == b or (prices and _RANK_IN_BAR[a.name] < _RANK_IN_BAR[b.name])


def _never_equal(a: Expr, b: Expr) -> bool:
    """Whether one side takes only certain values and the other is a number between them, as in `hour == 9.5`."""
    discrete, literal = (b, a) if a.op is Op.NUMBER else (a, b)
    if literal.op is not Op.NUMBER or not math.isfinite(literal.value):
        return False
    if discrete.op is Op.CALL and discrete.name == "SUPERTREND_DIR":
        return abs(abs(literal.value) - 1) > EQUAL
    return discrete.op is Op.COLUMN and discrete.name in CLOCK and abs(literal.value - round(literal.value)) > EQUAL


def _comparison_never_holds(node: Expr) -> bool:
    """Whether `left - right` can never have a sign under which the comparison holds."""
    left, right = node.args
    a, b = _range(left), _range(right)
    possible = {
        1: a.high > b.low + EQUAL and not _never_above(left, right),
        0: a.high >= b.low - EQUAL and a.low <= b.high + EQUAL and not _never_equal(left, right),
        -1: a.low < b.high - EQUAL and not _never_above(right, left),
    }
    crossing = node.op in (Op.CROSSES_ABOVE, Op.CROSSES_BELOW)
    both_constant = crossing and left.op is right.op is Op.NUMBER
    return both_constant or not any(possible[sign] for sign in SIGNS[node.op])


def _operands_contradict(node: Expr) -> bool:
    """Whether two operands of an `and` exclude each other."""
    parts = set(node.args)
    if any(part.op is Op.NOT and part.args[0] in parts for part in parts):
        return True
    if sum(part.op is Op.REGIME for part in parts) > 1:
        return True
    signs: dict[tuple[Expr, Expr], set[int]] = {}  # the signs of `left - right` that all comparisons so far allow
    ranges: dict[Expr, _Range] = {}  # the values that all comparisons with numbers so far allow
    for part in parts:
        if part.op not in MIRRORED:
            continue
        for (left, right), op in ((part.args, part.op), (part.args[::-1], MIRRORED[part.op])):
            signs[left, right] = signs.get((left, right), {-1, 0, 1}) & SIGNS[op]
            if right.op is Op.NUMBER:
                low, high = ranges.get(left, _Range())
                gap = 0 if 0 in SIGNS[op] else EQUAL
                low = low if -1 in SIGNS[op] else max(low, right.value + gap)
                high = high if 1 in SIGNS[op] else min(high, right.value - gap)
                ranges[left] = _Range(low, high)
    return not all(signs.values()) or any(low > high for low, high in ranges.values())
