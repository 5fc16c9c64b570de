"""The flat form of a script: names are resolved, the user's functions are written out, and constants are folded.

A value has no effect and no state of its own. All that has either is a statement. `at` is a position in the text.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from arenalab.languages.pine.source import Fault
from arenalab.languages.pine.value_types import BOOL, FLOAT, INT, NA, STRING, TUPLE, UNKNOWN, Region, Type


@dataclass(eq=False, slots=True)
class Value:
    """`varies` is false if it is known to be the same on every bar."""

    type: Type
    varies: bool = field(default=False, kw_only=True)


@dataclass(eq=False, slots=True)
class Const(Value):
    """A bool is 1 or 0, and `na` is NaN. `literal` is false if it comes from an input or the chart."""

    value: float | str
    literal: bool = True


@dataclass(eq=False, slots=True)
class Leaf(Value):
    """A value from outside. `family` is `bar` for a series, `term`, `param`, or `chart` for a fact of the chart."""

    family: str
    name: str
    at: int = 0


@dataclass(eq=False, slots=True)
class Op(Value):
    """An operation of `operations.py` on other values."""

    name: str
    args: tuple[Value, ...]
    at: int = 0
    end: int = 0  # where a comparison's text ends
    depth: int = 1


@dataclass(eq=False, slots=True)
class Var(Value):
    """A variable at one call site. One that is not `mutable` is set only where it is declared."""

    mutable: bool = False
    value: Value | None = None  # what one that is not mutable is declared as
    reach: int = 0  # the most bars that it is read back
    unbounded: bool = False  # it may hold the infinity of a division by zero


@dataclass(eq=False, slots=True)
class Missing(Value):
    """A value that cannot be computed. That is a problem only if it reaches an order."""

    fault: Fault


@dataclass(eq=False, slots=True)
class Several(Value):
    """A tuple. It is unpacked while the script is flattened, so no statement has one."""

    items: list[Value]


UNDEFINED, TRUE, FALSE = Const(NA, math.nan), Const(BOOL, 1.0), Const(BOOL, 0.0)


def constant(value: bool | int | float | str, literal: bool = True) -> Const:
    """The constant for a Python value."""
    if isinstance(value, str):
        return Const(STRING, value, literal)
    return Const(BOOL if isinstance(value, bool) else INT if isinstance(value, int) else FLOAT, float(value), literal)


def derived(value: Value) -> Value:
    """The value, where an input, the chart or an assignment has a part in it. Such a constant is not literal."""
    return Const(value.type, value.value, literal=False) if isinstance(value, Const) and value.literal else value


def missing(fault: Fault) -> Missing:
    return Missing(UNKNOWN, fault, varies=True)


def several(items: Iterable[Value]) -> Several:
    return Several(TUPLE, list(items), varies=True)


def is_na(value: Value) -> bool:
    """Whether it is the constant `na`."""
    return isinstance(value, Const) and value.value != value.value


def is_true(value: Const) -> bool:
    return bool(value.value) and not is_na(value)


def resolved(value: Value) -> Value:
    """The value itself, or what its variable was declared as if that never changes."""
    while isinstance(value, Var) and value.value is not None:
        value = value.value
    return value


def parts(values: Iterable[Value]) -> Iterator[Value]:
    """The values and all their operands. It does not look into variables."""
    stack = list(values)
    while stack:
        yield (value := stack.pop())
        if isinstance(value, Op):
            stack += value.args


@dataclass(eq=False, slots=True)
class Statement:
    at: int

    def values(self) -> Iterable[Value]:
        """What it reads itself, apart from its blocks."""
        return ()

    def results(self) -> Iterable[Var | Region]:
        """What it sets."""
        return ()

    def blocks(self) -> tuple["Block", ...]:
        return ()


Block = list[Statement]


@dataclass(eq=False, slots=True)
class Assign(Statement):
    var: Var
    value: Value

    def values(self) -> Iterable[Value]:
        return (self.value,)

    def results(self) -> Iterable[Var | Region]:
        return (self.var,)


@dataclass(eq=False, slots=True)
class Declare(Assign):
    """A variable's first assignment on a visit, which moves its history on."""


@dataclass(eq=False, slots=True)
class Persist(Assign):
    """The declaration of a `var`. The block and the assignment run on the first visit only."""

    block: Block

    def blocks(self) -> tuple[Block, ...]:
        return (self.block,)


@dataclass(eq=False, slots=True)
class If(Statement):
    condition: Value
    then: Block
    otherwise: Block

    def values(self) -> Iterable[Value]:
        return (self.condition,)

    def blocks(self) -> tuple[Block, ...]:
        return (self.then, self.otherwise)


@dataclass(eq=False, slots=True)
class Loop(Statement):
    """Each turn runs `head`, and then `body` and `step` if the condition holds. `continue` goes to `step`."""

    head: Block
    condition: Value
    body: Block
    step: Block

    def values(self) -> Iterable[Value]:
        return (self.condition,)

    def blocks(self) -> tuple[Block, ...]:
        return (self.head, self.body, self.step)


@dataclass(eq=False, slots=True)
class Leave(Statement):
    word: str  # `break` or `continue`


@dataclass(eq=False, slots=True)
class Call(Statement):
    """A call of a library function, or of an instruction on the heap, whose name begins with two underscores."""

    name: str
    args: list[Value]
    outputs: list[Var]
    reads: list[Region]
    writes: list[Region]

    def values(self) -> Iterable[Value]:
        return self.args

    def results(self) -> Iterable[Var | Region]:
        return (*self.outputs, *self.writes)


@dataclass(eq=False, slots=True)
class Order(Statement):
    """A call that tells the broker something. `conditions` are those around it, as the script has them."""

    end: int
    function: str
    args: dict[str, Value]
    conditions: tuple[str, ...]
    comments_levels: bool = False  # it has `comment_profit` or the like

    def values(self) -> Iterable[Value]:
        return self.args.values()


@dataclass(eq=False, slots=True)
class Fail(Statement):
    message: str


@dataclass(eq=False, slots=True)
class Request(Statement):
    """A call of `request.security`. Its block runs on the other bars, and ends with an `Export` for each result."""

    symbol: Value
    timeframe: Value
    gaps: Value
    lookahead: Value
    block: Block

    def values(self) -> Iterable[Value]:
        return (self.symbol, self.timeframe, self.gaps, self.lookahead)

    def blocks(self) -> tuple[Block, ...]:
        return (self.block,)


@dataclass(eq=False, slots=True)
class Export(Assign):
    """Gives the chart's bars a value that was computed on a request's."""
