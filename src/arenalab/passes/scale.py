"""Finds comparisons that depend on the market's absolute scale, through which a rule can spell out history.

A comparison is relative if its truth stays the same when all prices are multiplied by one factor, all volumes by
another, and OBV starts from another number. This module follows those three changes through an expression.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from arenalab.core.arrays import EQUAL
from arenalab.indicators import TABLE, Unit
from arenalab.ir.arithmetic import Values, constants
from arenalab.ir.expr import CLOCK, MIRRORED, Expr, Kind, Op, fold, number
from arenalab.ir.rule import Rule

_STILL = (0.0, 0.0, 0.0)
_USUAL = ((0.1, 1e6), (1.0, 1e6))  # the prices, and the volumes, among which no value may sink into the tolerance
_ROUNDING, _HAIR = 4e-16, 1e-8


@dataclass(frozen=True)
class _Scale:
    """How a value answers those changes."""

    powers: tuple[float, float] = (0, 0)  # it is multiplied by these powers of the two factors
    shifts: tuple[float, ...] = _STILL  # it moves by these multiples of their logarithms and of OBV's start
    flat: float = math.nan  # its value while every price and volume stays 1
    size: float = 1  # about how large its terms are there
    level: bool = False  # it tells where the market is, not how far it moved
    mixed: bool = False  # it answers in no such simple way

    @property
    def shifting(self) -> bool:
        return any(abs(shift) > _ROUNDING for shift in self.shifts)


_PRICE, _VOLUME = _Scale((1, 0), flat=1, level=True), _Scale((0, 1), flat=1, level=True)
_UNITS = {
    Unit.PRICE: _PRICE,
    Unit.PRICE_SPREAD: _Scale((1, 0), flat=0),
    Unit.VOLUME: _Scale((0, 1), (0, 0, 1), flat=0, level=True),
    Unit.RATIO: _Scale(flat=50, size=50),
}


def _mixed(*parts: _Scale) -> _Scale:
    return _Scale(level=any(part.level for part in parts), mixed=True)


def _times(a: _Scale, factor: float) -> _Scale:
    shifts = tuple(shift and shift * factor for shift in a.shifts)
    return replace(a, shifts=shifts, flat=a.flat * factor, size=a.size * abs(factor))


def _sum(node: Expr, a: _Scale, b: _Scale) -> _Scale:
    """The scale of a sum, a difference, an extreme or a comparison. Zero is zero in any unit."""
    if a.size and b.size and a.powers != b.powers:
        return _mixed(a, b)
    sign = 1 if node.op is Op.ADD else -1
    shifts = tuple(own + sign * other for own, other in zip(a.shifts, b.shifts, strict=True))
    total = _Scale(a.powers if a.size else b.powers, shifts, a.flat + sign * b.flat, max(a.size, b.size))
    if total.shifting and node.op not in (Op.ADD, Op.SUBTRACT):
        return _mixed(a, b)
    if any(total.powers) and _ROUNDING * total.size < abs(total.flat) < _HAIR * total.size:
        return replace(_mixed(), level=True)  # all but a hair of the price cancels, and the tolerance measures that
    if node.op in (Op.MIN, Op.MAX):
        total = replace(total, shifts=a.shifts, flat=(min if node.op is Op.MIN else max)(a.flat, b.flat))
    stands = any(total.powers) and abs(total.flat) > _HAIR * total.size
    return replace(total, level=(a.level or b.level) and (stands or total.shifting))


def _product(node: Expr, a: _Scale, b: _Scale) -> _Scale:
    dividing = node.op is Op.DIVIDE
    if node.args[1].kind is Kind.CONSTANT:
        return _times(a, _inverse(b.flat) if dividing else b.flat)
    if node.args[0].kind is Kind.CONSTANT and not dividing:
        return _times(b, a.flat)
    if a.shifting or b.shifting:
        return _mixed(a, b)
    sign, flat, size = (-1, _inverse(b.flat), _inverse(b.size)) if dividing else (1, b.flat, b.size)
    powers = (a.powers[0] + sign * b.powers[0], a.powers[1] + sign * b.powers[1])
    level = any(powers) and all(each.level for each in (a, b) if any(each.powers))
    return _Scale(powers, _STILL, a.flat * flat, a.size * size, level)


def _inverse(value: float) -> float:
    return 1 / value if value else math.nan


def _call(node: Expr, args: list[_Scale]) -> _Scale:
    entry = TABLE[node.name]
    source = args[0] if entry.takes_source else _Scale()
    if any(0 < arg.size < _HAIR for arg in args[entry.takes_source :]):  # a band a hair's breadth from the price
        return _mixed(_PRICE)
    if entry.unit is Unit.SOURCE:
        return _times(source, args[1].flat) if node.name == "SUM" else source
    if entry.unit is Unit.SOURCE_SPREAD:
        return _Scale(source.powers, flat=0, size=source.size)
    return _mixed(source) if node.name == "ROC" and source.shifting else _UNITS[entry.unit]


def _function(node: Expr, a: _Scale) -> _Scale:
    if node.op in (Op.HISTORY, Op.HTF, Op.NEGATE):
        return _times(a, -1) if node.op is Op.NEGATE else a
    if a.shifting:
        return _mixed(a)
    if node.op is Op.LOG:
        return _Scale(shifts=(*a.powers, 0), level=a.level)
    if node.op is Op.ABS:
        return replace(a, flat=abs(a.flat))
    return replace(a, powers=(a.powers[0] / 2, a.powers[1] / 2), flat=math.sqrt(abs(a.flat)), size=math.sqrt(a.size))


def _sinks(scale: _Scale) -> bool:
    """Whether it is so small that, at some usual price or volume, it turns equal to zero: a level in disguise."""
    if not any(scale.powers) or not scale.size:
        return False
    lowest = sum(min(power * math.log(end) for end in ends) for power, ends in zip(scale.powers, _USUAL, strict=True))
    return not math.log(scale.size) + lowest > math.log(10 * EQUAL)


def _scales(roots: Iterable[Expr], values: Values) -> dict[Expr, _Scale]:
    fixed = constants(roots := list(roots), values)

    def scale(node: Expr, args: list[_Scale]) -> _Scale:
        if node.kind is Kind.CONSTANT:
            return _Scale(flat=float(fixed[node]), size=abs(float(fixed[node])))
        if node.op is Op.COLUMN:
            return _UNITS[Unit.RATIO] if node.name in CLOCK else _VOLUME if node.name == "volume" else _PRICE
        if node.kind is Kind.CONDITION and node.op not in MIRRORED:
            return _UNITS[Unit.RATIO]
        if any(arg.mixed for arg in args):
            return _mixed(*args)
        if node.op in MIRRORED or node.op in (Op.ADD, Op.SUBTRACT, Op.MIN, Op.MAX):
            return _sum(node, *args)
        if node.op is Op.CALL:
            return _call(node, args)
        found = _product(node, *args) if node.op in (Op.MULTIPLY, Op.DIVIDE) else _function(node, args[0])
        return _mixed(found) if _sinks(found) else found

    return fold(roots, scale)


def share_of_price(expr: Expr, values: Values) -> float:
    """What share of the price a value is in a flat market: 1 for `LOWEST(low, 10)`, and 0 for `2 * ATR(14)`."""
    scale = _scales([expr], values)[expr]
    return scale.flat if scale.powers == _PRICE.powers else 0


def absolute_comparisons(rule: Rule, levels_only: bool = False, values: Values | None = None) -> list[Expr]:
    """The comparisons that set price, volume or OBV against a constant, however that is written.

    `close > 30000`, `close / 3 > 10000` and `log(close) > 10` are levels. `MOM(10) > 1.5` is absolute but no level.
    A distance counts as `distance > 0`, since a signal is dropped without that. `values` names one variant;
    without it, params are tried at their defaults, all at their lowest and all at their highest.
    """
    distances = (amount.value for side in rule.sides.values() for amount in side.distances.values())
    roots = [*rule.expressions(), *(Expr(Op.ABOVE, (distance, number(0))) for distance in distances)]
    tried = dict.fromkeys(zip(*((param.default, param.low, param.high) for param in rule.params), strict=True))
    variants = [dict(zip(rule.defaults, numbers, strict=True)) for numbers in tried] or [{}]
    found = (
        node
        for variant in ([values] if values else variants)
        for node, scale in _scales(roots, variant).items()
        if node.op in MIRRORED and scale.mixed and (scale.level or not levels_only)
    )
    return list(dict.fromkeys(found))
