"""Finds where a date or a bar's number decides something, as opposed to the distance between two of them."""

from collections.abc import Collection

from arenalab.core.times import WEEK
from arenalab.languages.pine import flat
from arenalab.languages.pine.analysis import Analysis
from arenalab.languages.pine.builtin_variables import TIMES
from arenalab.languages.pine.flat import Const, Leaf, Op, Value, Var, is_na
from arenalab.languages.pine.operations import COMPARISONS
from arenalab.languages.pine.script import Concern
from arenalab.languages.pine.value_types import Region

_COUNTS = {
    **dict.fromkeys((*TIMES, "year"), Concern.ABSOLUTE_TIME),
    **dict.fromkeys(("bar_index", "last_bar_index"), Concern.BAR_INDEX),
}
_FORGETTING = ("truth", "not", "and", "or", "is_undefined", "concat", "str.tostring")
_DIFFERENCES = ("ta.change", "ta.mom", "ta.barssince", "array.size", "__size", "ta.rising", "ta.falling")
_PASSES = 3  # what a variable holds may be set below where it is read


def absolute_uses(analysis: Analysis, date_tests: Collection[tuple[int, int]]) -> set[tuple[int, Concern]]:
    """The position in the text and the concern of each such use, apart from the tests of a date range."""
    if not any(leaf.name in _COUNTS for leaf in analysis.leaves("bar")) and not any(
        (isinstance(each, Op) and each.name == "period_time") or getattr(each, "name", "").endswith("_BAR")
        for each in (*analysis.values, *analysis.statements)
    ):
        return set()
    tracer = _Tracer(analysis, date_tests)
    for _ in range(_PASSES):
        tracer.trace()
    return tracer.uses


class _Tracer:
    """Follows which values are a point in time or a bar's number. Each has the concern that it would raise."""

    def __init__(self, analysis: Analysis, date_tests: Collection[tuple[int, int]]) -> None:
        self._analysis, self._date_tests = analysis, date_tests
        self._before: dict[Var | Region, Concern] = {}
        self._held: dict[Var | Region, Concern] = {}
        self.uses: set[tuple[int, Concern]] = set()

    def trace(self) -> None:
        self._before, self._held, self.uses = self._held, {}, set()
        for statement in self._analysis.statements:
            found = [self._of(value) for value in statement.values()]
            concern = next(filter(None, found), None)
            if isinstance(statement, flat.Call):
                concern = self._of_call(statement, found)
            if concern and isinstance(statement, flat.Order):
                self.uses.add((statement.at, concern))
            for result in statement.results() if concern else ():
                if concern and not (isinstance(result, Var) and (result.type.region or result.type.fields)):
                    self._held[result.root if isinstance(result, Region) else result] = concern

    def _of_call(self, call: flat.Call, found: list[Concern | None]) -> Concern | None:
        if call.name.endswith("_BAR"):
            return Concern.BAR_INDEX
        if call.name in _DIFFERENCES:
            return None
        if call.name.startswith("ta.cross"):
            return self._compared(call.at, call.args, found)
        if any(found):
            self._held |= {
                each.type.region.root: next(filter(None, found)) for each in call.outputs if each.type.region
            }
        return next(filter(None, (*found, *(self._in(region.root) for region in call.reads))), None)

    def _in(self, cell: Var | Region) -> Concern | None:
        return self._held.get(cell) or self._before.get(cell)

    def _of(self, value: Value) -> Concern | None:
        if isinstance(value, Var):
            return self._in(value)
        if isinstance(value, Leaf) and value.family == "bar":
            return _COUNTS.get(value.name)
        if not isinstance(value, Op) or (value.at, value.end) in self._date_tests:
            return None
        name, found = value.name, [self._of(arg) for arg in value.args]
        concern = next(filter(None, found), None)
        if name == "period_time":
            return Concern.ABSOLUTE_TIME
        if not concern or name in _FORGETTING or (name == "subtract" and all(found)):
            return None
        if name in COMPARISONS:
            return self._compared(value.at, value.args, found)
        if name == "calendar":
            return concern if getattr(value.args[1], "value", "") == "year" else None
        if name == "remainder":
            period = self._analysis.in_force(value.args[1])
            if concern is Concern.BAR_INDEX or not period or not 0 < float(period.value) <= WEEK * 1000:
                self.uses.add((value.at, concern))
            return None
        return concern

    def _compared(self, at: int, args: Collection[Value], found: list[Concern | None]) -> Concern | None:
        """Note a comparison with a plain number. One with 0 or `na` only asks whether a value has been set."""
        is_set = any(isinstance(arg, Const) and (is_na(arg) or arg.value in (0, -1)) for arg in args)
        if not all(found) and not is_set:
            self.uses.update((at, concern) for concern in found if concern)
        return None
