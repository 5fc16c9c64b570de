"""The operations of the flat form, and what each gives for constants.

One that is named after a `Do` is that instruction. The others are:

- `choose(condition, a, b)`, and `and` and `or`, none of which computes an operand that it does not need;
- `back(variable or series, offset)`, and `truth(x)`, which is 1 or 0;
- `refused(a missing value, others)`, which is never run;
- `quotient(x, y)` and `finite(x)`, which `infinities.py` explains;
- `concat(a, b)` and `str.tostring(x)`;
- those in `FIXED_ARGUMENTS`, which need some arguments to be constants once the chart and the inputs are known.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from arenalab.core.arrays import EQUAL
from arenalab.core.errors import Code, LabError
from arenalab.languages.pine import times
from arenalab.languages.pine.flat import FALSE, TRUE, Const, Missing, Op, Value, derived, is_na, is_true, missing
from arenalab.languages.pine.limits import MAX_STRING
from arenalab.languages.pine.source import Fault
from arenalab.languages.pine.texts import STRING_FUNCTIONS, number_text
from arenalab.languages.pine.value_types import BOOL, Type


def _true(x: float) -> bool:
    return abs(x) > 0


def _round(x: float) -> float:
    return math.copysign(math.floor(abs(x) + 0.5), x)


_ARITHMETIC: dict[str, Callable[..., float]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "quotient": lambda x, y: x / y if y else x * math.inf,
    "finite": lambda x: x + (x - x),
    "remainder": math.fmod,
    "power": math.pow,
    "min": min,
    "max": max,
    "negate": operator.neg,
    "abs": abs,
    "floor": math.floor,
    "ceil": math.ceil,
    "round": _round,
    "truncate": math.trunc,
    **{
        name: getattr(math, name)
        for name in ("sqrt", "log", "log10", "exp", "sin", "cos", "tan", "asin", "acos", "atan")
    },
}
_TESTS: dict[str, Callable[..., Any]] = {
    "above": lambda x, y: x - y > EQUAL,
    "at_least": lambda x, y: x - y >= -EQUAL,
    "equals": lambda x, y: x == y if isinstance(x, str) or isinstance(y, str) else abs(x - y) <= EQUAL,
    "differs": lambda x, y: x != y if isinstance(x, str) and isinstance(y, str) else _differ(x, y),
    "exceeds": operator.gt,
    "is_undefined": lambda x: x != x,
    "or_else": lambda x, y: y if x != x else x,
    "truth": _true,
    "not": lambda x: not _true(x),
    "and": lambda x, y: _true(x) and _true(y),
    "or": lambda x, y: _true(x) or _true(y),
}
_OF_CONSTANTS: dict[str, Callable[..., Any]] = {
    **{name: function for name, (_, _, function) in STRING_FUNCTIONS.items()},
    "formatted": number_text,
    "date": times.parse_date,
    "timeframe.in_seconds": times.seconds_in,
    "timeframe.from_seconds": times.timeframe_text,
    "ticker.heikinashi": lambda symbol: times.HEIKIN_ASHI + symbol.removeprefix(times.HEIKIN_ASHI),
    "ticker.standard": lambda symbol: symbol.removeprefix(times.HEIKIN_ASHI),
    "ticker.new": lambda prefix, ticker: f"{prefix}:{ticker}" if prefix else ticker,
    "session_days": lambda session: session if ":" in session or session in ("", "24x7") else session + ":23456",
}
_OTHERS: dict[str, Callable[..., Any]] = {
    "concat": lambda *texts: "".join(text for text in texts if isinstance(text, str)),
    "str.tostring": number_text,
    "timestamp": times.timestamp,
    "calendar": times.calendar_part,
}
_FOLDS = _TESTS | _OF_CONSTANTS | _OTHERS
COMPARISONS = ("above", "at_least", "equals", "differs", "exceeds")
FIXED_ARGUMENTS = {
    **dict.fromkeys(_OF_CONSTANTS, slice(None)),
    "period_time": slice(None),  # (timeframe, session, zone, whether it is the close)
    "calendar": slice(1, None),  # (time, part, zone)
    "timestamp": slice(1),  # (zone, year, month, day, hour, minute, second)
}
SERIES_OPERATIONS = ("period_time", "back")
"""Those that vary from bar to bar even if their arguments do not."""


def _differ(x: float | str, y: float | str) -> bool:
    return not isinstance(x, str) and not isinstance(y, str) and abs(x - y) > EQUAL


def operation(name: str, type_: Type, args: tuple[Value, ...], at: int) -> Value:
    """The operation on these values, folded if they decide its result."""
    constants = [arg for arg in args if isinstance(arg, Const)]
    if len(constants) == len(args) and (name in _ARITHMETIC or name in _FOLDS):
        return _folded(name, type_, constants, at)
    if constants and (simpler := _simplified(name, args, at)):
        return simpler if all(arg.literal for arg in constants) and len(constants) == len(args) else derived(simpler)
    varies = name in SERIES_OPERATIONS or any(arg.varies for arg in args)
    depth = 1 + max((arg.depth for arg in args if isinstance(arg, Op)), default=0)
    return Op(type_, name, args, at, depth=depth, varies=varies)


def _simplified(name: str, args: tuple[Value, ...], at: int) -> Value | None:
    if name in ("and", "or"):
        known, other = args if isinstance(args[0], Const) else args[::-1]
        if isinstance(known, Const) and is_true(known) == (name == "or"):
            return TRUE if name == "or" else FALSE
        return operation("truth", BOOL, (other,), at) if not is_plain_bool(other) else other
    if name == "choose" and isinstance(args[0], Const):
        return args[1] if is_true(args[0]) else args[2]
    return None


def is_plain_bool(value: Value) -> bool:
    """Whether it is known to be 1 or 0, and never `na`."""
    return isinstance(value, Op) and value.name in (*COMPARISONS, "is_undefined", "truth", "not", "and", "or")


def _folded(name: str, type_: Type, args: list[Const], at: int) -> Const | Missing:
    values, literal = [arg.value for arg in args], all(arg.literal for arg in args)
    result: Any = math.nan
    try:
        if name in _ARITHMETIC:
            result = math.nan if any(map(is_na, args)) else _ARITHMETIC[name](*values)
        elif name not in ("timestamp", "calendar") or not any(map(is_na, args)):
            result = _FOLDS[name](*values)
    except (ArithmeticError, ValueError, TypeError, LookupError, AttributeError, LabError) as error:
        if name not in _ARITHMETIC:
            return missing(_fault(name, error, at))
    if isinstance(result, str) and len(result) > MAX_STRING:
        return missing(Fault(Code.SCRIPT_TOO_LARGE, f"This string has more than {MAX_STRING:,} characters.", at))
    return Const(type_, result if isinstance(result, str) else float(result), literal)


def _fault(name: str, error: Exception, at: int) -> Fault:
    if isinstance(error, LabError):
        return Fault(Code.TYPE, f"{error.message} {error.hint}", at)
    if isinstance(error, ValueError) and str(error).endswith("."):  # a sentence of ours
        return Fault(Code.UNSUPPORTED if "not supported" in str(error) else Code.TYPE, str(error), at)
    return Fault(Code.TYPE, f"The arguments of {name} have the wrong type, or are out of range.", at)
