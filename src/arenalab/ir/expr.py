"""Expressions such as `close > SMA(50)`, held as a graph of immutable nodes.

Two nodes with the same operation and arguments are equal, so a part that is written twice is computed once.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from arenalab.ir.program import Program

Value = TypeVar("Value")

PRICES = ("open", "high", "low", "close")
BLENDS = {
    "hl2": "(high + low) / 2",
    "hlc3": "(high + low + close) / 3",
    "ohlc4": "(open + high + low + close) / 4",
}
"""The columns that are averages of a bar's prices, each with its formula."""
CALENDAR = ("month", "dayofmonth", "weekdays_left")
CLOCK = ("hour", "minute", "dayofweek", *CALENDAR)
COLUMNS = (*PRICES, "volume", *BLENDS, *CLOCK)
"""Every value of a bar that a script can read by name."""
TICK = "tick"
"""The column that holds the market's tick on every bar. A script reads it as `N ticks`."""
NEW_DAY = "new_day"
REGIMES = {
    "BULL": "close > SMA(200) and SMA(50) > SMA(200)",
    "BEAR": "close < SMA(200) and SMA(50) < SMA(200)",
    "NEUTRAL": "regime != BULL and regime != BEAR",
}
"""The condition for which each value of `regime` stands."""


class Op(StrEnum):
    """What a node does. Fingerprints hash these values, so they never change."""

    NUMBER = "number"
    PARAM = "param"
    COLUMN = "column"  # one of COLUMNS, TICK, or `date` (the trading day, in days since 1970) in a formula
    CALL = "call"  # an entry of the indicator table, with every argument given
    HISTORY = "[]"  # (series, n): the series as it was n bars ago
    HTF = "HTF"  # its argument on bars of the timeframe `name`, as of the last one that has closed
    LONGER = "longer"  # in an expanded HTF: a column with one value for each bar of the timeframe `name`
    CLOSED = "closed"  # in an expanded HTF: such a series, mapped back to the dataset's own bars
    ON = "ON"  # its argument on the bars of the dataset `name`, as of the last one that has closed
    OTHER = "other"  # an expanded ON: the series `inner` on those bars. Its arguments are the params that this reads
    REQUEST = "request"  # Pine only, like the next three: `inner` on other bars. `program_series` makes them
    STEPPED = "stepped"  # the output of `program` on each bar. Its arguments are what that reads
    TIME = "time"  # a value that depends only on when the bars are
    APPLIED = "applied"  # `name` is an operation of the general tier's machine, or one of its loops for Pine
    NEGATE = "negate"
    ADD = "+"
    SUBTRACT = "-"
    MULTIPLY = "*"
    DIVIDE = "/"
    ABS = "abs"
    MIN = "min"
    MAX = "max"
    SQRT = "sqrt"
    LOG = "log"
    FLOOR = "floor"  # formulas only
    CHOOSE = "choose"  # formulas only: (condition, if true, if false)
    IF = "IF"  # the same, but its warm-up is that of all three arguments
    BELOW = "<"
    AT_MOST = "<="
    ABOVE = ">"
    AT_LEAST = ">="
    EQUALS = "=="
    DIFFERS = "!="
    CROSSES_ABOVE = "crosses above"
    CROSSES_BELOW = "crosses below"
    AND = "and"
    OR = "or"
    NOT = "not"
    REGIME = "regime"  # the regime is `name`
    CLOCK_TEST = "clock test"  # `name` is NEW_DAY, or the hours of a SESSION such as 09:30-16:00
    RECORD = "record"  # a named group of nodes, for hashing or visiting them together; never part of a rule
    INVALID = "invalid"  # stands for a part whose error is already reported


MIRRORED = {
    Op.BELOW: Op.ABOVE,
    Op.AT_MOST: Op.AT_LEAST,
    Op.ABOVE: Op.BELOW,
    Op.AT_LEAST: Op.AT_MOST,
    Op.EQUALS: Op.EQUALS,
    Op.DIFFERS: Op.DIFFERS,
    Op.CROSSES_ABOVE: Op.CROSSES_BELOW,
    Op.CROSSES_BELOW: Op.CROSSES_ABOVE,
}
"""Each comparison, and the one that means the same with its sides swapped."""
UNORDERED = (Op.AND, Op.OR)
"""The operations for which the order of the arguments does not affect a hash."""
MATHS = {Op.ABS: 1, Op.MIN: 2, Op.MAX: 2, Op.SQRT: 1, Op.LOG: 1}
"""The functions of plain numbers, with how many arguments each takes."""


class Kind(StrEnum):
    """The type of a node's value."""

    CONSTANT = auto()  # one number for all bars: literals, params and arithmetic on them
    SERIES = auto()  # a number on each bar
    CONDITION = auto()  # true or false on each bar


def _like_first(args: Sequence["Expr"]) -> Kind:
    return args[0].kind


def _constant_if_all_are(args: Sequence["Expr"]) -> Kind:
    return Kind.CONSTANT if all(arg.kind is Kind.CONSTANT for arg in args) else Kind.SERIES


RESULT_KINDS: dict[Op, Kind | Callable[[Sequence["Expr"]], Kind]] = {
    **dict.fromkeys((Op.NUMBER, Op.PARAM, Op.INVALID), Kind.CONSTANT),
    **dict.fromkeys((Op.COLUMN, Op.CALL, Op.OTHER, Op.IF, Op.RECORD), Kind.SERIES),
    **dict.fromkeys((Op.REQUEST, Op.STEPPED, Op.TIME), Kind.SERIES),
    **dict.fromkeys((*MIRRORED, Op.AND, Op.OR, Op.NOT, Op.REGIME, Op.CLOCK_TEST), Kind.CONDITION),
    **dict.fromkeys((Op.HISTORY, Op.HTF, Op.ON), _like_first),
    **dict.fromkeys((Op.NEGATE, Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.DIVIDE), _constant_if_all_are),
    **dict.fromkeys((Op.ABS, Op.MIN, Op.MAX, Op.SQRT, Op.LOG, Op.FLOOR), _constant_if_all_are),
    **dict.fromkeys((Op.CHOOSE, Op.LONGER, Op.CLOSED, Op.APPLIED), _constant_if_all_are),
}
"""For every operation, the kind of its result, or how that follows from its arguments."""
_WITH_HOLES = frozenset((Op.DIVIDE, Op.SQRT, Op.LOG, Op.IF, Op.REQUEST, Op.STEPPED, Op.TIME, Op.APPLIED))
_ON_OTHER_BARS = (Op.ON, Op.REQUEST)


@dataclass(frozen=True, eq=False, repr=False)
class Expr:
    """One operation with its arguments. The fields after `program` are derived when the node is made."""

    op: Op
    args: tuple["Expr", ...] = ()
    name: str = ""  # which param, column, indicator, timeframe, regime or record it is
    value: float = 0.0  # for a NUMBER
    inner: "Expr | None" = None  # for an OTHER or a REQUEST. It is no argument, because it is computed on other bars
    program: "Program | None" = None  # for a STEPPED, whose `name` is a digest of it
    key: bytes = field(init=False)  # a SHA-256 of the node and all below it, so that comparing never walks the graph
    kind: Kind = field(init=False)
    depth: int = field(init=False)  # 0 for a node with no arguments
    has_holes: bool = field(init=False)  # it can be undefined after its warm-up: it has a division, sqrt, log or IF
    reads_longer: bool = field(init=False)  # it is an HTF, or has one inside
    reads_other: bool = field(init=False)  # it is an ON or a REQUEST, or has one inside

    def __post_init__(self) -> None:
        parts = self.args if self.inner is None else (*self.args, self.inner)
        keys = [part.key for part in parts]
        header = f"{self.op}:{self.name}:{float(self.value) + 0.0!r}:".encode()
        digest = hashlib.sha256(header + b"".join(sorted(keys) if self.op in UNORDERED else keys))
        kind = RESULT_KINDS[self.op]
        kind = kind if isinstance(kind, Kind) else kind(self.args)
        has_holes = (self.op in _WITH_HOLES and kind is Kind.SERIES) or bool(self.inner and self.inner.has_holes)
        depth, reads_longer, reads_other = 0, self.op is Op.HTF, self.op in _ON_OTHER_BARS
        for arg in self.args:
            depth, has_holes = max(depth, arg.depth + 1), has_holes or arg.has_holes
            reads_longer, reads_other = reads_longer or arg.reads_longer, reads_other or arg.reads_other
        vars(self).update(key=digest.digest(), kind=kind, depth=depth, has_holes=has_holes)
        vars(self).update(reads_longer=reads_longer, reads_other=reads_other)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expr) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        return f"Expr({self.op}, {self.name or self.value!r}, {len(self.args)} args)"

    def with_args(self, args: Sequence["Expr"]) -> "Expr":
        """The same operation on other arguments."""
        if tuple(args) == self.args:
            return self
        if self.op in UNORDERED:
            return joined(self.op, args)
        return Expr(self.op, tuple(args), self.name, inner=self.inner, program=self.program)


@lru_cache(maxsize=1024)
def number(value: float) -> Expr:
    """The node for a literal number."""
    return Expr(Op.NUMBER, value=float(value))


def column(name: str) -> Expr:
    """The node that reads one value of each bar, such as `close` or `hour`."""
    return Expr(Op.COLUMN, name=name)


def record(parts: Iterable[Expr], name: str = "") -> Expr:
    """A node that groups several expressions, so that the parts they share are visited once."""
    return Expr(Op.RECORD, tuple(parts), name)


def operands(op: Op, expr: Expr) -> tuple[Expr, ...]:
    """The parts that `and` or `or` joins in `expr`, or `expr` alone."""
    return expr.args if expr.op is op else (expr,)


def joined(op: Op, parts: Iterable[Expr]) -> Expr:
    """The parts joined by `and` or `or`, with nested joins of the same kind flattened and repeats dropped."""
    flat = tuple(dict.fromkeys(each for part in parts for each in operands(op, part)))
    return flat[0] if len(flat) == 1 else Expr(op, flat)


def walk(roots: Iterable[Expr], closed: Op | None = None) -> Iterator[Expr]:
    """Yield each distinct node once, after its arguments. It does not recurse, so any depth is safe.

    A node whose operation is `closed` is yielded without its arguments. So is an ON, if `closed` is given.
    """
    shut = (closed, Op.ON) if closed else ()
    seen: set[bytes] = set()
    stack: list[tuple[Expr | None, Iterator[Expr]]] = [(None, iter(list(roots)))]  # a node, and its arguments to come
    while stack:
        parent, args = stack[-1]
        for node in args:
            if node.key not in seen:
                seen.add(node.key)
                if node.args and node.op not in shut:
                    stack.append((node, iter(node.args)))
                    break
                yield node
        else:
            stack.pop()
            if parent:
                yield parent


def timeframes(roots: Iterable[Expr]) -> set[str]:
    """The higher timeframes that some expressions read on the market's own bars."""
    return {node.name for node in walk((root for root in roots if root.reads_longer), Op.ON) if node.op is Op.HTF}


def reference_names(roots: Iterable[Expr]) -> list[str]:
    """The ids of the datasets that some expressions read with ON or request, in order."""
    names: set[str] = set()
    for node in walk(root for root in roots if root.reads_other):
        if node.op is Op.ON:
            names.add(node.name)
        elif node.op is Op.REQUEST and node.inner:
            names.update([json.loads(node.name)[0], *reference_names([node.inner])])
    return sorted(names - {""})


def fold(roots: Iterable[Expr], visit: Callable[[Expr, list[Value]], Value]) -> dict[Expr, Value]:
    """Compute a value for every node, as `visit(node, the values of its arguments)`."""
    values: dict[Expr, Value] = {}
    by_key: dict[bytes, Value] = {}  # which is faster to look up
    for node in walk(roots):
        values[node] = by_key[node.key] = visit(node, [by_key[arg.key] for arg in node.args])
    return values


def rewrite(root: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """Apply `change` to every node, arguments first."""
    changed: dict[bytes, Expr] = {}
    for node in walk([root]):
        changed[node.key] = change(node.with_args([changed[arg.key] for arg in node.args]) if node.args else node)
    return changed[root.key]
