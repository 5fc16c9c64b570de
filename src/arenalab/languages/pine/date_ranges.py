"""Recognises the comparisons that confine a script's trading to a range of dates."""

from collections.abc import Iterable

from arenalab.languages.pine import flat
from arenalab.languages.pine.analysis import Analysis
from arenalab.languages.pine.flat import Const, Leaf, Op, Statement, Value, Var, is_true, resolved

Results = dict[tuple[int, int], bool]
"""For a comparison's start and end in the text, its result inside the range."""


def date_tests(analysis: Analysis) -> Results:
    """The comparisons of the bar's time or year with a fixed one, where it is clear which result is inside the range.

    That is the result that lets entries through. A test that no entry depends on follows one that has the same date.
    """
    tests = {
        value: found for value in analysis.values if isinstance(value, Op) and (found := _date_test(analysis, value))
    }
    if not tests:
        return {}
    entries = [each for each in analysis.orders if each.function in ("strategy.entry", "strategy.order")]
    wanted, closing = (
        _wanted(analysis, entries),
        _wanted(analysis, [each for each in analysis.orders if each not in entries]),
    )
    starts = {date: is_after == (True in wanted[test]) for test, (date, is_after) in tests.items() if test in wanted}
    results: dict[tuple[int, int], set[bool]] = {}
    for test, (date, is_after) in tests.items():
        if test in wanted:
            inside = wanted[test]
        elif date in starts:
            inside = {starts[date] == is_after}
        else:  # `time > end`, which closes what is left
            inside = {False} if is_after and closing.get(test) == {True} else {False, True}
        results.setdefault((test.at, test.end), set()).update(inside)
    return {span: True in inside for span, inside in results.items() if len(inside) == 1}


def _date_test(analysis: Analysis, test: Op) -> tuple[float | str, bool] | None:
    """The date that a comparison holds, and whether it is true after that date."""
    if test.name in ("above", "at_least") and test.end:
        for time, date in (test.args, test.args[::-1]):
            if _is_bar_time(resolved(time)) and (fixed := analysis.in_force(date)):
                return fixed.value, time is test.args[0]
    return None


def _is_bar_time(value: Value) -> bool:
    if isinstance(value, Op) and value.name == "calendar":
        return isinstance(part := value.args[1], Const) and part.value == "year" and _is_bar_time(value.args[0])
    return isinstance(value, Leaf) and value.family == "bar" and value.name in ("time", "time_close", "year")


def _wanted(analysis: Analysis, orders: Iterable[Statement]) -> dict[Value, set[bool]]:
    """The results of each value that help these orders to be placed."""
    wanted: dict[Value, set[bool]] = {}
    stack = [pair for order in orders for pair in _conditions(analysis, order)]
    while stack:
        value, result = stack.pop()
        if result in wanted.setdefault(value, set()):
            continue
        wanted[value].add(result)
        if isinstance(value, Op):
            stack += _operands(value, result)
        elif isinstance(value, Var) and (result or not value.mutable):
            for setter in analysis.dependencies.setters([value]):
                if isinstance(setter, flat.Assign) and not _is_false(setter.value):
                    around = _conditions(analysis, setter) if value.mutable else []
                    stack += [(setter.value, result), *(pair for pair in around if pair[0] is not value)]
    return wanted


def _conditions(analysis: Analysis, statement: Statement) -> list[tuple[Value, bool]]:
    found = []
    for outer in analysis.dependencies.around(statement):
        if isinstance(outer, flat.If):
            found.append((outer.condition, statement in outer.then))
        statement = outer
    return found


def _operands(value: Op, result: bool) -> list[tuple[Value, bool]]:
    name, args = value.name, value.args
    if name in ("truth", "back", "or_else", "or") or (name == "and" and result):
        return [(arg, result) for arg in args]
    if name == "not":
        return [(args[0], not result)]
    if name in ("equals", "differs") and isinstance(other := args[1], Const) and other.value in (0, 1):
        return [(args[0], result == (is_true(other) == (name == "equals")))]
    if name == "choose":
        decides = [(args[0], result == _is_false(args[2]))] if _is_false(args[1]) != _is_false(args[2]) else []
        return [*decides, (args[1], result), (args[2], result)]
    return []


def _is_false(value: Value) -> bool:
    return isinstance(value, Const) and not is_true(value)
