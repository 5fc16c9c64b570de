"""The state of flattening a script: the block being written, and all that has been found so far."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from arenalab.core.errors import Code, did_you_mean, quoted
from arenalab.languages.pine import flat, syntax
from arenalab.languages.pine.flat import UNDEFINED, Block, Const, Leaf, Op, Value, Var, is_na, missing
from arenalab.languages.pine.infinities import CARRYING, COMPARING, unwrapped
from arenalab.languages.pine.limits import KEPT_VALUES, MAX_OFFSET
from arenalab.languages.pine.operations import is_plain_bool, operation
from arenalab.languages.pine.script import Input, Setting
from arenalab.languages.pine.source import Fault
from arenalab.languages.pine.value_types import BOOL, FLOAT, Region, Type, fits, joined

_MAX_DEPTH = 24  # of one value; a deeper one gets a variable, so that no pass recurses far


@dataclass(frozen=True)
class Assumptions:
    """What is taken as known. An input that is not fixed at its value is a param."""

    values: Mapping[str, Setting] = field(default_factory=dict)  # of inputs, by name or title
    chart: Mapping[str, Setting] | None = None  # `times.chart_facts`
    fixes_numbers: bool = False
    exceptions: frozenset[str] = frozenset()  # the numeric inputs that do the opposite of `fixes_numbers`
    fixes_others: bool = True  # the inputs that are not numbers
    date_results: Mapping[tuple[int, int], bool] = field(default_factory=dict)  # by a comparison's start and end


@dataclass
class Site:
    """One call, with the values of its arguments. `name` is the function's in the latest version."""

    name: str
    node: syntax.Call
    arguments: list[Value]
    keywords: dict[str, Value]

    @property
    def at(self) -> int:
        return self.node.start

    def bind(self, parameters: str) -> dict[str, Value]:
        """The arguments by name. `parameters` has their names in order, and an optional one ends with `?`."""
        names = parameters.replace("?", "").split()
        if len(self.arguments) > len(names):
            raise self.wrong(f"takes at most {len(names)} arguments")
        given = dict(zip(names, self.arguments, strict=False))
        for keyword, value in self.keywords.items():
            if keyword not in names:
                raise self.wrong(f"has no argument {quoted(keyword)}", did_you_mean(keyword, names))
            if keyword in given:
                raise self.wrong(f"is given {keyword} twice")
            given[keyword] = value
        if absent := [name for name in parameters.split() if name[-1] != "?" and name not in given]:
            raise self.wrong(f"needs the argument {absent[0]}")
        return {name: given[name] for name in names if name in given}

    def wrong(self, what: str, advice: str = "") -> Fault:
        return Fault(Code.TYPE, f"{self.node.name} {what}.{advice}", self.at)


class Context:
    """Writes the flat form. `at` is the position of the call or statement in hand."""

    def __init__(self, version: int, assumed: Assumptions) -> None:
        self.version, self.assumed = version, assumed
        self.block: Block = []
        self.prologue: Block = []  # runs first on every bar
        self.faults: list[Fault] = []  # problems even if they reach no order
        self.inputs: dict[tuple[syntax.Call, Setting], Input] = {}
        self.conditions: list[str] = []  # the text of those around the code in hand
        self.kept_values = KEPT_VALUES
        self.at = 0
        self._unbounded: dict[Var, Var] = {}

    @contextmanager
    def writing(self, block: Block | None = None) -> Iterator[Block]:
        """Statements go to a new block, or to the one given."""
        outer, self.block = self.block, [] if block is None else block
        try:
            yield self.block
        finally:
            self.block = outer

    def refuse(self, fault: Fault) -> Value:
        """Report a problem whether or not it reaches an order."""
        self.faults.append(fault)
        return missing(fault)

    def op(self, name: str, type_: Type, *args: Value) -> Value:
        inner = tuple(map(unwrapped, args)) if name in COMPARING or name in CARRYING else args
        may_be_infinite = name == "quotient" or (name in CARRYING and inner != args)
        value = operation(name, type_, inner, self.at)
        if isinstance(value, Op) and value.depth > _MAX_DEPTH:
            value = self._declare_unbounded(value) if may_be_infinite else self.declare(value)
        return self._finite(value) if may_be_infinite else value

    def _finite(self, value: Value) -> Value:
        return operation("finite", value.type, (value,), self.at) if value.varies else value

    def _declare_unbounded(self, value: Value) -> Var:
        var = self.declare(value)
        var.unbounded = True
        return var

    def divided(self, type_: Type, left: Value, right: Value) -> Value:
        """The operator `/`. A divisor that changes from bar to bar may be 0, which gives an infinity."""
        return self.op("quotient" if right.varies else "divide", type_, left, right)

    def declare_fixed(self, value: Value) -> Var:
        """A variable of the script that is never reassigned. A second one beside it keeps its infinities."""
        if (inner := unwrapped(value)) is value:
            return self.declare(value)
        unbounded = self._declare_unbounded(inner)
        var = self.declare(self._finite(unbounded))
        self._unbounded[var] = unbounded
        return var

    def declare(self, value: Value, mutable: bool = False) -> Var:
        """A new variable that has this value."""
        var = Var(value.type, mutable, None if mutable else value, varies=mutable or value.varies)
        self.block.append(flat.Declare(self.at, var, value))
        return var

    def assign(self, var: Var, value: Value) -> None:
        var.type = joined(var.type, value.type)
        self.block.append(flat.Assign(self.at, var, value))

    def held(self, value: Value) -> Value:
        """The value as it is now, in a form that may be used several times."""
        return self.declare(value) if isinstance(value, Op) or (isinstance(value, Var) and value.mutable) else value

    def invoke(self, name: str, args: list[Value], types: list[Type], writes: Region | None = None) -> list[Value]:
        """Call a library function or a heap instruction, which has results of these types."""
        outputs = [Var(each, varies=True) for each in types]
        reads = [arg.type.region for arg in args if arg.type.region]
        self.block.append(flat.Call(self.at, name, args, outputs, reads, [writes] if writes else []))
        return list(outputs)

    def truth(self, value: Value) -> Value:
        """The value as a bool that is never `na`."""
        if not value.type.is_number:
            return self.mistyped(f"A {value.type.name} is not true or false.")
        return value if is_plain_bool(value) else self.op("truth", BOOL, value)

    def number(self, value: Value) -> Value:
        """The value, which must be a number."""
        return value if value.type.is_number else self.mistyped(f"Expected a number, but found a {value.type.name}.")

    def mistyped(self, message: str) -> Value:
        return missing(Fault(Code.TYPE, message, self.at))

    def converted(self, value: Value, wanted: Type) -> Value:
        """The value as a variable of this type holds it."""
        if not fits(value.type, wanted):
            return self.mistyped(f"Expected a {wanted.name}, but found a {value.type.name}.")
        if wanted is BOOL and value.type is not BOOL and (self.version >= 6 or not is_na(value)):
            return self.truth(value)
        joined(wanted, value.type)
        if isinstance(value, Const) and (is_na(value) or wanted is FLOAT):
            return Const(wanted, value.value, value.literal)
        return value

    def back(self, series: Value, offset: Value) -> Value:
        """The value that a variable or an expression had `offset` visits ago."""
        offset = self.number(offset)
        reach = self.kept_values
        if isinstance(offset, Const):
            bars = 0 if is_na(offset) else float(offset.value)
            if bars <= -1:
                return missing(Fault(Code.FUTURE_REFERENCE, "A negative offset would read a future bar.", self.at))
            if bars > MAX_OFFSET:
                return missing(Fault(Code.SCRIPT_TOO_LARGE, f"An offset may be at most {MAX_OFFSET:,}.", self.at))
            if not (reach := int(bars)):
                return series
        if isinstance(series, Op) and (inner := unwrapped(series)) is not series:
            return self._finite(self.back(self._declare_unbounded(inner), offset))
        if isinstance(series, Var) and series in self._unbounded:
            return self._finite(self.back(self._unbounded[series], offset))
        if not isinstance(series, Var) and not (isinstance(series, Leaf) and series.family == "bar"):
            series = self.declare(series)
        if isinstance(series, Var):
            series.reach = max(series.reach, reach)
        earlier = self.op("back", series.type, series, offset)
        return self.truth(earlier) if series.type is BOOL and self.version >= 6 else earlier

    def undefined(self, type_: Type) -> Value:
        """What a value of this type is when nothing has set it."""
        return flat.FALSE if type_ is BOOL and self.version >= 6 else Const(type_, UNDEFINED.value)
