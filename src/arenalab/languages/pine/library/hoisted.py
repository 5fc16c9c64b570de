"""The forms of the library's stateful functions that are computed beforehand, where a call runs on every bar.

Each agrees with its step form to the last bit. `engine/signals/pine_loops.py` has the loops that they name.
"""

from collections.abc import Callable, Sequence

from arenalab.ir.expr import Expr, Kind, Op, column, number
from arenalab.ir.program_series import BAR_INDEX, as_number

Hoisted = Expr | tuple[Expr, ...]


def hoisted(name: str, args: Sequence[Expr]) -> Hoisted | None:
    """A call of a library function as series, or None if its step form must run. `args` are in the library's order."""
    if name not in _FORMS:
        return None
    kinds, form = _FORMS[name]
    pairs = list(zip(kinds, args, strict=True))
    if any(kind == "c" and arg.kind is not Kind.CONSTANT for kind, arg in pairs):
        return None
    return form(*(_series(arg) if kind == "s" else arg for kind, arg in pairs))


def _series(expr: Expr) -> Expr:
    if expr.kind is Kind.CONSTANT:
        return Expr(Op.ADD, (Expr(Op.MULTIPLY, (number(0), column("close"))), expr))
    return as_number(expr)


def _loop(name: str) -> Callable[..., Expr]:
    return lambda *args: Expr(Op.APPLIED, args, name)


def _test(name: str) -> Callable[..., Expr]:
    return lambda *args: Expr(Op.ABOVE, (_loop(name)(*args), number(0)))


def _extreme(source: Expr, length: Expr, latest: Expr) -> Hoisted:
    age = _loop("extreme_age")(source, length, latest)
    return _loop("value_at_age")(source, age), age


def _value_when(condition: Expr, source: Expr, occurrence: Expr) -> Expr:
    return _loop("value_when")(condition, source, Expr(Op.ADD, (occurrence, number(1))))


_FORMS: dict[str, tuple[str, Callable[..., Hoisted]]] = {  # each argument is a series (s), or must be a constant (c)
    "fixnan": ("s", _loop("last_defined")),
    "math.sum": ("sc", _loop("rolling_sum")),
    "_smoothed": ("scc", _loop("smoothed")),
    "ta.wma": ("sc", _loop("weighted_mean")),
    "_totalDistance": ("ssc", _loop("total_distance")),
    "_windowTotal": ("scc", _loop("window_total")),
    "_extreme": ("scc", _extreme),
    "ta.crossover": ("ss", _test("crossed_above")),
    "ta.cross": ("ss", _test("crossed")),
    "_sumSince": ("ss", _loop("sum_since")),
    "ta.cum": ("s", lambda source: _loop("sum_since")(source, as_number(Expr(Op.EQUALS, (BAR_INDEX, number(0)))))),
    "ta.valuewhen": ("ssc", _value_when),
    "_countAtMost": ("sc", _loop("count_at_most")),
    "_trendBand": ("sss", lambda *args: tuple(_loop("trend_band")(*args, number(which)) for which in (0, 1))),
    "ta.sar": ("ccc", lambda *args: Expr(Op.CALL, args, "SAR")),
}
