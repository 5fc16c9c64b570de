"""A flattened script with the part that reaches its orders, and the problems in that part."""

from collections.abc import Iterator
from functools import cached_property

from arenalab.core.errors import Code
from arenalab.languages.pine import flat, syntax
from arenalab.languages.pine.builtin_variables import Unknown
from arenalab.languages.pine.context import Assumptions
from arenalab.languages.pine.flat import Const, Leaf, Missing, Op, Value, Var, constant, parts
from arenalab.languages.pine.flattening import flatten
from arenalab.languages.pine.limits import MAX_REQUESTS
from arenalab.languages.pine.operations import FIXED_ARGUMENTS, operation
from arenalab.languages.pine.request_faults import request_faults
from arenalab.languages.pine.slicing import Dependencies
from arenalab.languages.pine.source import Fault, Source, unsupported
from arenalab.languages.pine.times import SAMPLE_CHART, chart_facts

_WRITTEN = {
    "period_time": "time()",
    "formatted": "str.tostring with a format",
    "date": "timestamp",
    "calendar": "A date",
}


class Analysis:
    """`statements` are those that reach an order, in reading order, and `values` all that they read."""

    def __init__(self, source: Source, tree: syntax.Tree, assumed: Assumptions) -> None:
        self.source, self.tree, self.assumed = source, tree, assumed
        self.script = flatten(source, tree, assumed)
        self.dependencies = Dependencies(self.script.block)
        self.roots = self.dependencies.roots()
        self.live = self.dependencies.needed(self.roots)
        if not any(isinstance(each, flat.Call) and each.name.endswith("_COMMENT") for each in self.live):
            self._drop_comments()
        self.statements = self.dependencies.ordered(self.live)
        self.values = list(self.dependencies.values(self.statements))
        self.orders = [each for each in self.statements if isinstance(each, flat.Order)]
        self.requests = [each for each in self.statements if isinstance(each, flat.Request)]

    def _drop_comments(self) -> None:
        """An order's comment counts only if the script reads one back."""
        comments = [each.args.pop("comment", None) for each in self.roots if isinstance(each, flat.Order)]
        if any(comment and not isinstance(comment, Const) for comment in comments):
            self.live = self.dependencies.needed(self.roots)

    def again(self, assumed: Assumptions) -> "Analysis":
        return Analysis(self.source, self.tree, assumed)

    def leaves(self, family: str) -> list[Leaf]:
        return [value for value in self.values if isinstance(value, Leaf) and value.family == family]

    def sources(self, value: Value) -> list[Value]:
        """A value's operands, and those of every statement that it depends on."""
        needed = self.dependencies.needed(self.dependencies.setters([value]))
        return [*parts([value]), *self.dependencies.values(needed)]

    def unfixed(self) -> Iterator[tuple[Value, Fault]]:
        """Each argument that must become a constant and is not yet one, with the fault if it never does."""
        wanted = [(each.at, "request.security", each.values()) for each in self.requests]
        for value in self.values:
            if isinstance(value, Op) and value.name in FIXED_ARGUMENTS:
                wanted.append((value.at, _WRITTEN.get(value.name, value.name), value.args[FIXED_ARGUMENTS[value.name]]))
        for at, name, args in wanted:
            for arg in args:
                if not isinstance(arg, Const | Missing):
                    yield arg, unsupported(f"{name} with an argument that is not fixed before the run", at)

    def faults(self) -> list[Fault]:
        """The problems that do not depend on whether an argument is fixed."""
        found = dict.fromkeys(value.fault for value in self.values if isinstance(value, Missing))
        faults = [*self.script.faults, *sorted(found, key=lambda fault: fault.at)[:100]]
        if len(self.requests) > MAX_REQUESTS:
            message = f"More than {MAX_REQUESTS} requests reach an order."
            return [*faults, Fault(Code.SCRIPT_TOO_LARGE, message, self.requests[MAX_REQUESTS].at)]
        faults += (fault for each in self.requests for fault in request_faults(each, self.dependencies, self.live))
        faults += self._comment_faults()
        return [fault.advised() if isinstance(fault, Unknown) else fault for fault in faults]

    def _comment_faults(self) -> Iterator[Fault]:
        """An exit's comments for each of its levels are not kept, so none may be read back."""
        if any(isinstance(each, flat.Call) and each.name.endswith("EXIT_COMMENT") for each in self.statements):
            for order in self.orders:
                if order.comments_levels:
                    yield unsupported("Reading back comment_profit, comment_loss or comment_trailing", order.at)

    def in_force(self, value: Value) -> Const | None:
        """What a value is with the inputs in force, if it is the same on every bar. The chart is only a sample."""
        return self._folded(value, self._constants)

    @cached_property
    def _constants(self) -> dict[Var | str, Const]:
        known: dict[Var | str, Const] = {each.name: constant(each.value) for each in self.script.inputs}
        known |= {name: constant(fact) for name, fact in chart_facts(SAMPLE_CHART, self.source.version).items()}
        for each in self.statements:
            if isinstance(each, flat.Declare) and not each.var.varies and (found := self._folded(each.value, known)):
                known[each.var] = found
        return known

    def _folded(self, value: Value, known: dict[Var | str, Const]) -> Const | None:
        if isinstance(value, Op) and not value.varies:
            args = tuple(found for arg in value.args if (found := self._folded(arg, known)))
            value = operation(value.name, value.type, args, value.at) if len(args) == len(value.args) else value
        if isinstance(value, Var) or (isinstance(value, Leaf) and value.family in ("param", "chart")):
            return known.get(value if isinstance(value, Var) else value.name)
        return value if isinstance(value, Const) else None
