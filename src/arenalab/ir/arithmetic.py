"""What each arithmetic operation means, for constants and series alike. NaN is the undefined value."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from arenalab.core.arrays import EQUAL, Floats
from arenalab.ir.expr import Expr, Kind, Op, walk

Values = Mapping[str, float | Floats]
"""A value for each param. Arrays along different axes stand for a whole grid."""


def _divide(a: Floats, b: Floats, out: Floats | None = None) -> Any:
    """`a / b`, undefined where `b` is within the tolerance of 0."""
    usable = (b > EQUAL) | (b < -EQUAL)
    if out is None:
        return np.divide(a, np.where(usable, b, np.nan))
    np.divide(a, b, out=out)  # a long series is not copied
    np.copyto(out, np.nan, where=np.logical_not(usable))
    return out


def _sqrt(x: Floats, out: Floats | None = None) -> Any:
    """The square root. A negative value within the tolerance of 0 counts as 0; a lower one is undefined."""
    return np.sqrt(np.where(x >= -EQUAL, np.maximum(x, 0.0), np.nan), out=out)


def _log(x: Floats, out: Floats | None = None) -> Any:
    """The natural logarithm, undefined unless `x` is above 0 by more than the tolerance."""
    return np.log(np.where(x > EQUAL, x, np.nan), out=out)


OPERATIONS: dict[Op, Callable[..., Any]] = {
    Op.NEGATE: np.negative,
    Op.ADD: np.add,
    Op.SUBTRACT: np.subtract,
    Op.MULTIPLY: np.multiply,
    Op.DIVIDE: _divide,
    Op.ABS: np.abs,
    Op.MIN: np.minimum,
    Op.MAX: np.maximum,
    Op.SQRT: _sqrt,
    Op.LOG: _log,
    Op.FLOOR: np.floor,
}
"""The NumPy function for each arithmetic operation. Each takes an optional `out` array."""

MACHINE_OPERATIONS: dict[str, Callable[..., Any]] = {
    "DIVIDE": lambda x, y: np.divide(x, np.where(y == 0, np.nan, y)),
    "REMAINDER": np.fmod,
    "SQRT": np.sqrt,
    "CEIL": np.ceil,
    "TRUNCATE": np.trunc,
    "ROUND": lambda x: np.copysign(np.floor(np.abs(x) + 0.5), x),
    "OR_ELSE": lambda x, y: np.where(np.isnan(x), y, x),
    "EXCEEDS": lambda x, y: np.greater(x, y) * 1.0,
    "IS_UNDEFINED": lambda x: np.isnan(x) * 1.0,
}
"""The same for an APPLIED node, by its name in `program.Do`. Each gives what the machine does, to the last bit."""


def constant_step(node: Expr, args: list[Floats], values: Values) -> Floats:
    """The value of one constant node, given its arguments' values."""
    if node.op is Op.NUMBER:
        return np.asarray(node.value)
    if node.op is Op.PARAM:
        return np.asarray(values[node.name], np.float64)
    with np.errstate(all="ignore"):
        return np.asarray((MACHINE_OPERATIONS[node.name] if node.op is Op.APPLIED else OPERATIONS[node.op])(*args))


def constants(roots: Iterable[Expr], values: Values) -> dict[Expr, Floats]:
    """The value of every constant node in some expressions, in the broadcast shape of the params that it reads."""
    found: dict[Expr, Floats] = {}
    for node in walk(roots):
        if node.kind is Kind.CONSTANT:
            found[node] = constant_step(node, [found[arg] for arg in node.args], values)
    return found


def constant(expr: Expr, values: Values) -> Floats:
    """The value of a constant expression, in the broadcast shape of the params that it reads."""
    return constants([expr], values)[expr]
