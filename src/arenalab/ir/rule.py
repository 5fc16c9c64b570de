"""A checked rule: what the parser gives and every later step reads."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from decimal import Decimal
from enum import StrEnum

import numpy as np

from arenalab.core.arrays import Floats
from arenalab.core.bars import decimals
from arenalab.core.errors import Note
from arenalab.core.times import Timeframe
from arenalab.ir.expr import Expr, Op, rewrite, timeframes
from arenalab.ir.problems import Constraint

DEFAULT_CAPITAL = 10_000.0


class Measure(StrEnum):
    """The unit of a size or a distance."""

    PERCENT = "%"
    UNITS = "units"
    TICKS = "ticks"
    PRICE = "price"
    RISK = "risk"  # a size: the percentage of equity that is lost at the stop


@dataclass(frozen=True)
class Amount:
    """A size (always constant) or a distance (read on the signal bar)."""

    value: Expr
    measure: Measure


FILLS_INSIDE_BAR = {
    "entry": False,
    "size": False,
    "exit": False,
    "stop_loss": True,
    "take_profit": True,
    "trailing_stop": True,
    "arm_next_bar": False,
    "timeout": False,
    "cooldown": False,
    "signal_exit": False,
}
"""For every field of `Side`, whether setting it lets an order fill between a bar's open and its close."""


@dataclass(frozen=True)
class Side:
    """How one side enters and leaves, with every default filled in. `entry` includes the regime filter."""

    entry: Expr
    size: Amount
    exit: Expr | None = None
    stop_loss: Amount | None = None
    take_profit: Amount | None = None
    trailing_stop: Amount | None = None
    arm_next_bar: bool = False
    timeout: Expr | None = None
    cooldown: Expr | None = None
    signal_exit: bool = False

    @property
    def distances(self) -> dict[str, Amount]:
        """The protective exits that it has, by field name."""
        named = {"stop_loss": self.stop_loss, "take_profit": self.take_profit, "trailing_stop": self.trailing_stop}
        return {name: amount for name, amount in named.items() if amount}

    @property
    def fills_inside_bar(self) -> bool:
        """Whether any of its orders can fill at a price other than a bar's open, as a stop or a target does.

        A field that `FILLS_INSIDE_BAR` does not list raises `KeyError`, so that none is overlooked.
        """
        inside = [each for each in fields(self) if FILLS_INSIDE_BAR[each.name]]
        return any(getattr(self, each.name) != each.default for each in inside)

    @property
    def stops(self) -> list[Amount]:
        """The distances that limit a loss. A size by risk goes by the shorter."""
        return [amount for amount in (self.stop_loss, self.trailing_stop) if amount]

    @property
    def hold(self) -> Expr:
        """What must stay true under `signal_exit`: the entry, with each cross read as a plain comparison."""
        plain = {Op.CROSSES_ABOVE: Op.ABOVE, Op.CROSSES_BELOW: Op.BELOW}
        return rewrite(self.entry, lambda node: Expr(plain[node.op], node.args) if node.op in plain else node)

    def expressions(self) -> Iterator[Expr]:
        for part in vars(self).values():
            if isinstance(part, Expr | Amount):
                yield part if isinstance(part, Expr) else part.value

    def map(self, change: Callable[[Expr], Expr]) -> "Side":
        """The same side with `change` applied to each of its expressions."""
        parts = dict(vars(self))
        for name, part in vars(self).items():
            if isinstance(part, Expr | Amount):
                parts[name] = change(part) if isinstance(part, Expr) else replace(part, value=change(part.value))
        return Side(**parts)


@dataclass(frozen=True)
class Param:
    """One axis of a rule's grid."""

    name: str
    low: float
    high: float
    step: float
    default: float
    whole: bool

    @property
    def count(self) -> int:
        low, high, step = (Decimal(repr(each)) for each in (self.low, self.high, self.step))
        return int((high - low) / step) + 1

    def values(self, limit: int | None = None) -> Floats:
        """The values in order, as a person would write them (0.3, not 0.1 + 0.2); with `limit`, only both ends."""
        steps = np.arange(min(self.count, limit or self.count), dtype=np.float64)
        steps[(len(steps) + 1) // 2 :] += float(self.count - len(steps))
        return np.round(self.low + steps * self.step, min(max(decimals(self.low), decimals(self.step)), 15))

    def shown(self, value: float) -> int | float:
        return int(value) if self.whole else float(value)


@dataclass(frozen=True)
class SourceLine:
    """One field of the script as it was written, without its comment."""

    section: str
    key: str
    text: str


@dataclass(frozen=True)
class Rule:
    """A whole script. A `let` name is replaced by its expression wherever it is used; `lets` keeps the names."""

    name: str
    long: Side | None
    short: Side | None
    capital: float = DEFAULT_CAPITAL
    params: tuple[Param, ...] = ()
    lets: Mapping[str, Expr] = field(default_factory=dict)
    asset: str | None = None
    timeframe: str | None = None
    text: str = ""
    lines: tuple[SourceLine, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    notes: tuple[Note, ...] = ()

    @property
    def sides(self) -> dict[str, Side]:
        """The sides that it trades: `long`, `short` or both."""
        return {name: side for name, side in (("long", self.long), ("short", self.short)) if side}

    @property
    def fills_inside_bar(self) -> bool:
        """Whether any order of either side can fill at a price other than a bar's open."""
        return any(side.fills_inside_bar for side in self.sides.values())

    @property
    def variants(self) -> int:
        return math.prod(param.count for param in self.params)

    @property
    def defaults(self) -> dict[str, float]:
        return {param.name: param.shown(param.default) for param in self.params}

    def expressions(self) -> list[Expr]:
        return [expr for side in self.sides.values() for expr in side.expressions()]

    def not_longer_than(self, timeframe: Timeframe) -> Timeframe | None:
        """A timeframe in one of its HTFs that cannot be built from such bars."""
        shortest = min(map(Timeframe.parse, timeframes(self.expressions())), default=None)
        return shortest if shortest and shortest.seconds <= timeframe.seconds else None

    def map(self, change: Callable[[Expr], Expr]) -> "Rule":
        """The same rule with `change` applied to each expression of its sides."""
        return replace(self, long=self.long and self.long.map(change), short=self.short and self.short.map(change))
