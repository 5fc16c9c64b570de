"""Finds comparisons that depend on the absolute level of price or volume, such as `close > 30000`.

An author who remembers the market's history can use such levels to pick out dates, so the judge looks for them.

This is dimensional analysis. A comparison is relative if its truth stays the same under three changes: all prices
are multiplied by one factor, all volumes by another, and OBV starts from another number. The pass works out how
each node of an expression responds to those changes. It reads no bars, and it is a heuristic: it judges magnitudes
in a flat market, in which every price and every volume is 1.
"""

import math
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, assert_never

from arenalab.core.arrays import EQUAL
from arenalab.indicators import TABLE, OutputUnit, Role
from arenalab.ir.arithmetic import Values, constants
from arenalab.ir.expr import CLOCK, MIRRORED, TICK, Expr, Kind, Op, column, fold, number
from arenalab.ir.rule import Measure, Rule, Side

_USUAL_PRICES = (0.1, 1e6)
_USUAL_VOLUMES = (1.0, 1e6)
_FEW_TICKS = 5
_ROUNDING_ERROR = 4e-16  # a relative difference this small is floating-point noise
_TINY = 1e-8  # a relative difference this small is comparable with the tolerance of comparisons, 1e-10


class _Powers(NamedTuple):
    """A value is multiplied by these powers of the price factor and the volume factor."""

    price: float = 0
    volume: float = 0


class _Shifts(NamedTuple):
    """A value moves by these multiples of the two factors' logarithms, and of the change in OBV's start."""

    log_price: float = 0
    log_volume: float = 0
    obv_start: float = 0


_NO_POWERS, _NO_SHIFTS = _Powers(), _Shifts()


@dataclass(frozen=True)
class _Scale:
    """How a value responds to the three changes."""

    powers: _Powers = _NO_POWERS
    shifts: _Shifts = _NO_SHIFTS
    flat_value: float = math.nan  # its value in the flat market
    magnitude: float = 1  # about how large its terms are in the flat market, before any of them cancel
    is_level: bool = False  # it says where the market is, like `close`, and not how far it moved, like `ATR(14)`
    is_absolute: bool = False  # no powers and shifts describe it, as when a price is added to a plain number
    has_ticks: bool = False  # a number of ticks is added to it, which does not grow with prices

    @property
    def has_unit(self) -> bool:
        return any(self.powers)

    @property
    def has_shift(self) -> bool:
        return any(abs(shift) > _ROUNDING_ERROR for shift in self.shifts)


_PRICE = _Scale(_Powers(price=1), flat_value=1, is_level=True)
_PRICE_SPREAD = _Scale(_Powers(price=1), flat_value=0)
_VOLUME = _Scale(_Powers(volume=1), flat_value=1, is_level=True)
_VOLUME_TOTAL = _Scale(_Powers(volume=1), _Shifts(obv_start=1), flat_value=0, is_level=True)
_UNITLESS = _Scale(flat_value=50, magnitude=50)  # the middle of a typical oscillator

COLUMN_SCALES = {
    **dict.fromkeys(("open", "high", "low", "close", "hl2", "hlc3", "ohlc4"), _PRICE),
    "volume": _VOLUME,
    "entry_price": _PRICE,
    "bars_held": _UNITLESS,
    **dict.fromkeys(CLOCK, _UNITLESS),
}
"""The scale of every column that a script can read."""


def absolute_comparisons(rule: Rule, levels_only: bool = False, values: Values | None = None) -> list[Expr]:
    """The comparisons that set price, volume or OBV against a constant, however that is written.

    `close > 30000`, `close / 3 > 10000` and `log(close) > 10` compare levels. `MOM(10) > 1.5` is absolute too, but
    compares a move, so `levels_only` leaves it out. An exit's distance counts as the comparison `distance > 0`,
    since a signal is dropped unless that holds. `_implied_comparisons` has the others of that kind.

    `values` names one variant. Without it, three are tried: the defaults, all lowest values and all highest values.
    """
    roots = [*rule.expressions(), *(each for side in rule.sides.values() for each in _implied_comparisons(side))]
    found = (
        node
        for variant in ([values] if values else _sample_variants(rule))
        for node, scale in _scales(roots, variant).items()
        if node.op in MIRRORED and scale.is_absolute and (scale.is_level or not levels_only)
    )
    return list(dict.fromkeys(found))


def _implied_comparisons(side: Side) -> Iterator[Expr]:
    """The comparisons that a side's orders make without spelling them.

    A level is compared with the price. A size that changes is compared with 0, and a share of equity with its cap too.
    """
    yield from (Expr(Op.ABOVE, (amount.value, number(0))) for _, amount in side.every_distance)
    yield from (Expr(Op.ABOVE, (column("close"), _without_few_ticks(level))) for level in side.levels.values())
    if side.size.value.kind is not Kind.CONSTANT:
        yield Expr(Op.ABOVE, (side.size.value, number(0 if side.size.measure is Measure.UNITS else 100)))


def _without_few_ticks(level: Expr) -> Expr:
    """An order's level without the tick or two by which it stands off a price, as in `high + 1 ticks`."""
    few = [Expr(Op.MULTIPLY, (number(count), column(TICK))) for count in range(1, _FEW_TICKS + 1)]
    return level.args[0] if level.op in (Op.ADD, Op.SUBTRACT) and level.args[1] in few else level


def share_of_price(expr: Expr, values: Values) -> float:
    """A value as a fraction of the price in a flat market: 1 for `LOWEST(low, 10)`, and 0 for `2 * ATR(14)`.

    It is 0 for a value that is not in price units.
    """
    scale = _scales([expr], values)[expr]
    return scale.flat_value if scale.powers == _PRICE.powers else 0


def is_in_price_units(expr: Expr, values: Values) -> bool:
    """Whether a value is a price or a difference between prices."""
    return _scales([expr], values)[expr].powers == _PRICE.powers


def _sample_variants(rule: Rule) -> list[dict[str, float]]:
    distinct = dict.fromkeys(zip(*((param.default, param.low, param.high) for param in rule.params), strict=True))
    return [dict(zip(rule.defaults, numbers, strict=True)) for numbers in distinct] or [{}]


def _scales(roots: Iterable[Expr], values: Values) -> dict[Expr, _Scale]:
    """The scale of every node in some expressions, for one variant."""
    numbers = constants(roots := list(roots), values)

    def scale(node: Expr, args: list[_Scale]) -> _Scale:
        if node.kind is Kind.CONSTANT:
            return _Scale(flat_value=float(numbers[node]), magnitude=abs(float(numbers[node])))
        if node.kind is Kind.CONDITION and node.op not in MIRRORED:
            return _UNITLESS  # the comparisons inside it are judged on their own
        if any(arg.is_absolute for arg in args):
            return _absolute(*args)
        return _with_ticks(node, args) if any(arg.has_ticks for arg in args) else _operation(node, args)

    return fold(roots, scale)


def _with_ticks(node: Expr, args: list[_Scale]) -> _Scale:
    """The scale of a node that reads a number of ticks, which is a fixed amount of price.

    `close > high[1] + 2 ticks` compares a move with that amount, and `close > 30000 ticks` a level.
    """
    result = _operation(node, args)
    if node.op in MIRRORED:
        return _absolute(_PRICE_SPREAD if all(arg.is_level for arg in args) else result)
    if node.op in (Op.MULTIPLY, Op.DIVIDE) and result.powers != _PRICE.powers:  # as in `close / (1 ticks)`
        return _absolute(*args)
    return replace(result, has_ticks=True) if result.has_unit else _absolute(*args)


def _operation(node: Expr, args: list[_Scale]) -> _Scale:
    """The scale of a series or a comparison, none of whose arguments is absolute."""
    match node.op:
        case Op.COLUMN:
            return replace(_PRICE_SPREAD, has_ticks=True) if node.name == TICK else COLUMN_SCALES[node.name]
        case Op.IF:
            result = _either(*args[1:])
        case Op.CALL:
            return _indicator(node, args)
        case Op.BELOW | Op.AT_MOST | Op.ABOVE | Op.AT_LEAST | Op.EQUALS | Op.DIFFERS:
            return _sum(node.op, *args)
        case Op.CROSSES_ABOVE | Op.CROSSES_BELOW | Op.ADD | Op.SUBTRACT | Op.MIN | Op.MAX:
            return _sum(node.op, *args)
        case Op.MULTIPLY | Op.DIVIDE:
            result = _product(node, *args)
        case Op.HISTORY | Op.HTF:
            result = args[0]
        case Op.ON:
            result = _on_other_market(args[0], node.name)
        case Op.NEGATE:
            result = _multiplied(args[0], -1)
        case Op.ABS:
            result = _abs(args[0])
        case Op.SQRT:
            result = _sqrt(args[0])
        case Op.LOG:
            result = _log(args[0])
        case Op.NUMBER | Op.PARAM | Op.INVALID | Op.AND | Op.OR | Op.NOT | Op.REGIME | Op.CLOCK_TEST:
            raise ValueError(f"{node.op} is neither a series nor a comparison")
        case (
            Op.FLOOR
            | Op.CHOOSE
            | Op.LONGER
            | Op.CLOSED
            | Op.OTHER
            | Op.RECORD
            | Op.REQUEST
            | Op.STEPPED
            | Op.TIME
            | Op.APPLIED
        ):  # no script has these; assume the worst
            return _absolute(*args)
        case _:
            assert_never(node.op)
    return _absolute(result) if _can_fall_below_tolerance(result) else result


def _absolute(*parts: _Scale) -> _Scale:
    """The scale of a value that depends on the absolute size of its parts."""
    return _Scale(is_level=any(part.is_level for part in parts), is_absolute=True)


def _on_other_market(scale: _Scale, name: str) -> _Scale:
    """The scale of another market's value, whose prices and volumes change by factors of their own.

    Each symbol's factors are a slightly different power of the traded market's, so no two markets' units cancel.
    """
    power = 1 + (zlib.crc32(name.rpartition(":")[0].encode()) % 2**16 + 1) / 2**30
    return replace(
        scale,
        powers=_Powers(*(each * power for each in scale.powers)),
        shifts=_Shifts(*(each * power for each in scale.shifts)),
    )


def _multiplied(scale: _Scale, factor: float) -> _Scale:
    """The scale of a value times a constant."""
    shifts = _Shifts(*(shift and shift * factor for shift in scale.shifts))  # no shift stays none, even times NaN
    return replace(scale, shifts=shifts, flat_value=scale.flat_value * factor, magnitude=scale.magnitude * abs(factor))


def _sum(op: Op, a: _Scale, b: _Scale) -> _Scale:
    """The scale of a sum, a difference, a `min`, a `max` or a comparison, all of which need one unit on both sides."""
    if a.magnitude and b.magnitude and a.powers != b.powers:  # the constant 0 fits any unit
        return _absolute(a, b)
    sign = 1 if op is Op.ADD else -1
    total = _Scale(
        powers=a.powers if a.magnitude else b.powers,
        shifts=_Shifts(*(left + sign * right for left, right in zip(a.shifts, b.shifts, strict=True))),
        flat_value=a.flat_value + sign * b.flat_value,
        magnitude=max(a.magnitude, b.magnitude),
    )
    if total.has_shift and op not in (Op.ADD, Op.SUBTRACT):
        return _absolute(a, b)
    if total.has_unit and _ROUNDING_ERROR * total.magnitude < abs(total.flat_value) < _TINY * total.magnitude:
        # Prices nearly cancel, as in `close * 1.000000001 - close`, so the 1e-10 tolerance acts as a price threshold.
        return _absolute(_PRICE)
    if op in (Op.MIN, Op.MAX):
        pick = min if op is Op.MIN else max
        total = replace(total, shifts=a.shifts, flat_value=pick(a.flat_value, b.flat_value))
    level_remains = total.has_unit and abs(total.flat_value) > _TINY * total.magnitude
    return replace(total, is_level=(a.is_level or b.is_level) and (level_remains or total.has_shift))


def _either(a: _Scale, b: _Scale) -> _Scale:
    """The scale of a value that is one of two, which need one unit. It is as small as the smaller that is not 0."""
    if _sum(Op.MIN, a, b).is_absolute:
        return _absolute(a, b)
    smaller = min(a, b, key=lambda each: each.magnitude or math.inf)
    return replace(smaller, is_level=a.is_level or b.is_level)


def _product(node: Expr, a: _Scale, b: _Scale) -> _Scale:
    """The scale of a product or a quotient."""
    dividing = node.op is Op.DIVIDE
    factor = _inverse(b.flat_value) if dividing else b.flat_value
    if node.args[1].kind is Kind.CONSTANT:
        return _multiplied(a, factor)
    if node.args[0].kind is Kind.CONSTANT and not dividing:
        return _multiplied(b, a.flat_value)
    if a.has_shift or b.has_shift:
        return _absolute(a, b)
    sign = -1 if dividing else 1
    powers = _Powers(a.powers.price + sign * b.powers.price, a.powers.volume + sign * b.powers.volume)
    return _Scale(
        powers=powers,
        flat_value=a.flat_value * factor,
        magnitude=a.magnitude * (_inverse(b.magnitude) if dividing else b.magnitude),
        is_level=any(powers) and all(each.is_level for each in (a, b) if each.has_unit),
    )


def _inverse(value: float) -> float:
    return 1 / value if value else math.nan


def _abs(scale: _Scale) -> _Scale:
    return _absolute(scale) if scale.has_shift else replace(scale, flat_value=abs(scale.flat_value))


def _sqrt(scale: _Scale) -> _Scale:
    if scale.has_shift:
        return _absolute(scale)
    return replace(
        scale,
        powers=_Powers(scale.powers.price / 2, scale.powers.volume / 2),
        flat_value=math.sqrt(abs(scale.flat_value)),
        magnitude=math.sqrt(scale.magnitude),
    )


def _log(scale: _Scale) -> _Scale:
    """A logarithm turns a factor into a shift."""
    if scale.has_shift:
        return _absolute(scale)
    return _Scale(shifts=_Shifts(scale.powers.price, scale.powers.volume), is_level=scale.is_level)


def _indicator(node: Expr, args: list[_Scale]) -> _Scale:
    """The scale of an indicator, from the unit that the table gives it."""
    indicator = TABLE[node.name]
    roles = [argument.role for argument in indicator.arguments]
    source = args[roles.index(Role.SERIES)] if Role.SERIES in roles else _Scale()
    if node.name == "CORREL":  # it is 0 where the covariance is within the tolerance
        product = _product(Expr(Op.MULTIPLY, node.args[:2]), *(replace(arg, shifts=_NO_SHIFTS) for arg in args[:2]))
        return _absolute(product) if _can_fall_below_tolerance(product) else _UNITLESS
    if any(0 < arg.magnitude < _TINY for arg, role in zip(args, roles, strict=True) if role is Role.NUMBER):
        return _absolute(_PRICE)  # a band such as BB_UPPER(20, 1e-9) nearly cancels with the price
    match indicator.unit:
        case OutputUnit.SOURCE:
            return _multiplied(source, args[1].flat_value) if node.name == "SUM" else source
        case OutputUnit.SOURCE_SPREAD:
            return _Scale(source.powers, flat_value=0, magnitude=source.magnitude)
        case OutputUnit.PRICE:
            return _PRICE
        case OutputUnit.PRICE_SPREAD:
            return _PRICE_SPREAD
        case OutputUnit.VOLUME:
            return _VOLUME_TOTAL
        case OutputUnit.RATIO:  # ROC divides by its source, so a shift of the source does not cancel
            return _absolute(source) if node.name == "ROC" and source.has_shift else _UNITLESS
        case _:
            assert_never(indicator.unit)


def _can_fall_below_tolerance(scale: _Scale) -> bool:
    """Whether the value is so small that it counts as 0 at some usual price or volume.

    `close * 1e-14 > 0` looks relative, but the 1e-10 tolerance makes it mean `close > 10000`.
    """
    if not scale.has_unit or not scale.magnitude:
        return False
    ranges = zip(scale.powers, (_USUAL_PRICES, _USUAL_VOLUMES), strict=True)
    log_of_smallest_factor = sum(min(power * math.log(end) for end in ends) for power, ends in ranges)
    return not math.log(scale.magnitude) + log_of_smallest_factor > math.log(10 * EQUAL)  # true for NaN
