"""Turns values that depend only on bars and params into `Expr`s, which the engine computes for all bars at once.

Each form here gives what the machine would, to the last bit. An operation with no such form stays in the machine.
"""

import math
from collections.abc import Sequence

from arenalab.core.arrays import EQUAL
from arenalab.ir import program_series as series
from arenalab.ir.expr import Expr, Kind, Op, column, joined, number
from arenalab.ir.program import Calendar, Do
from arenalab.ir.program_series import as_number
from arenalab.languages.pine import flat
from arenalab.languages.pine.builtin_variables import CALENDAR, SOURCES
from arenalab.languages.pine.infinities import SPELLED_OUT, spelled_out
from arenalab.languages.pine.limits import MAX_OFFSET
from arenalab.languages.pine.value_types import BOOL

_ZERO, _ONE = number(0), number(1)
_COMPARISONS = {"above": Op.ABOVE, "at_least": Op.AT_LEAST, "equals": Op.EQUALS, "differs": Op.DIFFERS}
_HIGH_LOW_CLOSE = Expr(Op.ADD, (Expr(Op.ADD, (column("high"), column("low"))), column("close")))
BAR_SERIES = {
    **{name: column(name) for name in SOURCES},
    "hlcc4": Expr(Op.DIVIDE, (Expr(Op.ADD, (_HIGH_LOW_CLOSE, column("close"))), number(4))),
    **{name: series.calendar(Calendar[name.upper()]) for name in CALENDAR},
    "time": series.TIME,
    "time_close": series.TIME_CLOSE,
    "time_tradingday": series.TIME_TRADINGDAY,
    "bar_index": series.BAR_INDEX,
    "last_bar_index": series.LAST_BAR_INDEX,
    **dict.fromkeys(("last_bar_time", "timenow"), series.LAST_BAR_TIME),
    "barstate.isfirst": Expr(Op.EQUALS, (series.BAR_INDEX, _ZERO)),
}
"""The built-in series that are not indicators."""


def as_condition(expr: Expr, value: flat.Value) -> Expr | None:
    """Whether the value that `expr` stands for is true."""
    if expr.kind is Kind.CONDITION:
        return expr
    if expr.op is Op.IF and expr.args[1:] == (_ONE, _ZERO):
        return expr.args[0]
    if expr.op is Op.HISTORY and expr.args[0].op is Op.IF and expr.args[0].args[1:] == (_ONE, _ZERO):
        return Expr(Op.HISTORY, (expr.args[0].args[0], expr.args[1]))
    exact = expr if value.type is BOOL else series.applied(Do.EXCEEDS, Expr(Op.ABS, (expr,)), _ZERO)
    return exact and Expr(Op.DIFFERS, (exact, _ZERO))


def hoisted_operation(node: flat.Op, args: Sequence[Expr]) -> Expr | None:
    """The operation on the expressions that stand for its arguments."""
    name = node.name
    if name in ("truth", "not", "and", "or", "choose"):
        return _logic(node, args)
    numbers = tuple(map(as_number, args))
    if name in _COMPARISONS:
        return Expr(_COMPARISONS[name], numbers)
    if name == "back":
        if args[1].op is not Op.NUMBER or args[0].kind is Kind.CONSTANT or not 0 <= args[1].value <= MAX_OFFSET:
            return None
        return Expr(Op.HISTORY, (numbers[0], number(int(args[1].value))))
    if name == "divide" and args[1].op is Op.NUMBER and abs(args[1].value) > EQUAL:
        return Expr(Op.DIVIDE, numbers)
    if name in SPELLED_OUT:
        return spelled_out(name, numbers, number(math.inf), _arithmetic)
    if name == "or_else" and args[0].kind is Kind.CONDITION:
        return args[0]
    return series.applied(Do[name.upper()], *numbers) if name.upper() in Do.__members__ and name != "calendar" else None


def _arithmetic(do: Do, x: Expr, y: Expr) -> Expr:
    found = series.applied(do, x, y)
    assert found is not None
    return found


def _logic(node: flat.Op, args: Sequence[Expr]) -> Expr | None:
    count = 1 if node.name == "choose" else len(args)
    conditions = [found for pair in zip(args[:count], node.args, strict=False) if (found := as_condition(*pair))]
    if len(conditions) < count:
        return None
    if node.name == "choose":
        return Expr(Op.IF, (conditions[0], as_number(args[1]), as_number(args[2])))
    if node.name == "not":
        return Expr(Op.NOT, (conditions[0],))
    return joined(Op.OR if node.name == "or" else Op.AND, conditions)
