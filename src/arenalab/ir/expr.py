"""Expressions: immutable nodes of a graph, in which equal nodes are one."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from functools import lru_cache
from typing import TypeVar

Value = TypeVar("Value")

PRICES = ("open", "high", "low", "close")
BLENDS = {
    "hl2": "(high + low) / 2",
    "hlc3": "(high + low + close) / 3",
    "ohlc4": "(open + high + low + close) / 4",
}
CLOCK = ("hour", "minute", "dayofweek")
COLUMNS = (*PRICES, "volume", *BLENDS, *CLOCK)
REGIMES = {
    "BULL": "close > SMA(200) and SMA(50) > SMA(200)",
    "BEAR": "close < SMA(200) and SMA(50) < SMA(200)",
    "NEUTRAL": "regime != BULL and regime != BEAR",
}


class Op(StrEnum):
    """What a node does. Fingerprints hash these values, so they never change."""

    NUMBER = "number"
    PARAM = "param"
    COLUMN = "column"  # one of COLUMNS, or `date` (days since 1970 on the market's clock) in a formula
    CALL = "call"  # an entry of the indicator table, with every argument given
    HISTORY = "[]"
    HTF = "HTF"  # its argument on bars of the timeframe `name`, as of the last one that has closed
    LONGER = "longer"  # HTF written out: a column with one value for each bar of the timeframe `name`
    CLOSED = "closed"  # HTF written out: back from such a series to the dataset's own bars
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
    RECORD = "record"  # a named group of nodes, in no rule itself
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
MATHS = {Op.ABS: 1, Op.MIN: 2, Op.MAX: 2, Op.SQRT: 1, Op.LOG: 1}
"""The functions of plain numbers, with how many arguments each takes."""


class Kind(StrEnum):
    """What a node gives."""

    CONSTANT = auto()  # one number for all bars: literals, params and arithmetic on them
    SERIES = auto()
    CONDITION = auto()


@dataclass(frozen=True, eq=False, repr=False)
class Expr:
    """A node. `key` hashes its whole subgraph, so comparing two nodes never walks them."""

    op: Op
    args: tuple["Expr", ...] = ()
    name: str = ""
    value: float = 0.0
    key: bytes = field(init=False)
    kind: Kind = field(init=False)
    depth: int = field(init=False)
    has_holes: bool = field(init=False)  # it divides, or takes a root or a logarithm, so it may turn undefined again
    reads_longer: bool = field(init=False)  # it is an HTF, or has one inside

    def __post_init__(self) -> None:
        keys = [arg.key for arg in self.args]
        head = f"{self.op}:{self.name}:{float(self.value) + 0.0!r}:".encode()
        digest = hashlib.sha256(head + b"".join(sorted(keys) if self.op in UNORDERED else keys))
        object.__setattr__(self, "key", digest.digest())
        object.__setattr__(self, "kind", self._kind())
        object.__setattr__(self, "depth", max((arg.depth + 1 for arg in self.args), default=0))
        partial = self.op in (Op.DIVIDE, Op.SQRT, Op.LOG) and self.kind is Kind.SERIES
        object.__setattr__(self, "has_holes", partial or any(arg.has_holes for arg in self.args))
        object.__setattr__(self, "reads_longer", self.op is Op.HTF or any(arg.reads_longer for arg in self.args))

    def _kind(self) -> Kind:
        if self.op in MIRRORED or self.op in (Op.AND, Op.OR, Op.NOT, Op.REGIME):
            return Kind.CONDITION
        if self.op in (Op.HISTORY, Op.HTF):
            return self.args[0].kind
        if self.op in (Op.COLUMN, Op.CALL, Op.RECORD) or any(arg.kind is not Kind.CONSTANT for arg in self.args):
            return Kind.SERIES
        return Kind.CONSTANT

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
        return joined(self.op, args) if self.op in UNORDERED else Expr(self.op, tuple(args), self.name)


@lru_cache(maxsize=1024)
def number(value: float) -> Expr:
    return Expr(Op.NUMBER, value=float(value))


def column(name: str) -> Expr:
    return Expr(Op.COLUMN, name=name)


def record(parts: Iterable[Expr], name: str = "") -> Expr:
    """One node over several, so that what they share is visited once."""
    return Expr(Op.RECORD, tuple(parts), name)


def operands(op: Op, expr: Expr) -> tuple[Expr, ...]:
    """The parts that `and` or `or` joins in `expr`, or `expr` alone."""
    return expr.args if expr.op is op else (expr,)


def joined(op: Op, parts: Iterable[Expr]) -> Expr:
    """One flat `and` or `or` of the distinct parts."""
    flat = tuple(dict.fromkeys(each for part in parts for each in operands(op, part)))
    return flat[0] if len(flat) == 1 else Expr(op, flat)


def walk(roots: Iterable[Expr], closed: Op | None = None) -> Iterator[Expr]:
    """Each distinct node once, arguments first, but none inside a `closed` one. No depth overflows the stack."""
    seen: set[bytes] = set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        node, ready = stack.pop()
        if ready:
            yield node
        elif node.key not in seen:
            seen.add(node.key)
            stack.append((node, True))
            stack += [(arg, False) for arg in reversed(node.args) if node.op is not closed]


def timeframes(roots: Iterable[Expr]) -> set[str]:
    """The higher timeframes that some expressions read."""
    return {node.name for node in walk(root for root in roots if root.reads_longer) if node.op is Op.HTF}


def fold(roots: Iterable[Expr], visit: Callable[[Expr, list[Value]], Value]) -> dict[Expr, Value]:
    """Give every node a value from the values of its arguments."""
    values: dict[Expr, Value] = {}
    for node in walk(roots):
        values[node] = visit(node, [values[arg] for arg in node.args])
    return values


def rewrite(root: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """Apply `change` to every node, arguments first."""
    return fold([root], lambda node, args: change(node.with_args(args)))[root]
