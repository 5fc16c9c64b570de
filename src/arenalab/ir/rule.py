"""A rule after parsing and checking: its params, and how its long and short sides enter and exit."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from decimal import Decimal
from enum import StrEnum
from typing import Any, ClassVar, Literal

import numpy as np

from arenalab.core.arrays import Floats
from arenalab.core.bars import Bars, Costs, decimals, plain
from arenalab.core.errors import Note
from arenalab.core.times import Timeframe
from arenalab.ir.expr import Expr, Op, reference_names, rewrite, timeframes
from arenalab.ir.problems import Constraint

DEFAULT_CAPITAL = 10_000.0

Language = Literal["arena", "pine"]
Setting = bool | int | float | str
"""The value of a param. Only those of Pine can be other than numbers."""


def setting_text(value: Setting) -> str:
    """A param's value as a person would write it."""
    return value if isinstance(value, str) else str(value).lower() if isinstance(value, bool) else plain(value)


class Measure(StrEnum):
    """The unit of a size or a distance. Fingerprints hash these values, so they never change."""

    PERCENT = "%"  # of equity for a size, and of the price for a distance
    UNITS = "units"  # a size: a quantity of the asset
    TICKS = "ticks"  # a distance
    PRICE = "price"  # a distance, in the quote currency
    RISK = "risk"  # a size: the percentage of equity that is lost at the stop


@dataclass(frozen=True)
class Amount:
    """A position size or an exit distance, with its unit. Both are read on the signal bar."""

    value: Expr
    measure: Measure


@dataclass(frozen=True)
class ScaleOut:
    """A partial exit: `share` percent of the position's first size leaves at a target `distance` from the anchor."""

    share: Expr
    distance: Amount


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
    "limit": True,
    "stop": True,
    "valid": False,
    "entry_at_close": True,
    "exit_at_close": True,
    "stop_at": True,
    "target_at": True,
    "breakeven": True,
    "scale_outs": True,
    "flat_at": True,
}
"""For every field of `Side`, whether setting it lets an order fill after a bar's open: at a level, or at the close."""


@dataclass(frozen=True)
class Side:
    """How a rule enters and exits in one direction, long or short, with every default filled in.

    A new field needs a default that means "not used" (None for an expression), which keeps the fingerprints of
    rules without it. It also needs a line in `FILLS_INSIDE_BAR`, and its words in the read-back and the writer.
    """

    entry: Expr  # a condition, which includes the regime filter
    size: Amount
    exit: Expr | None = None  # a condition
    stop_loss: Amount | None = None
    take_profit: Amount | None = None
    trailing_stop: Amount | None = None
    arm_next_bar: bool = False  # the three distances start from the fill price, and apply from the next bar
    timeout: Expr | None = None  # bars after which a position is closed
    cooldown: Expr | None = None  # bars after an exit during which entry signals are ignored
    signal_exit: bool = False  # exit when `hold` turns false

    # Only the general tier runs a side that sets any of these.
    limit: Expr | None = None  # the price of a limit order to enter
    stop: Expr | None = None  # the price of a stop order to enter; with `limit`, it turns the limit order on
    valid: Expr | None = None  # the bars for which such an order waits
    entry_at_close: bool = False  # the entry fills at the signal bar's close
    exit_at_close: bool = False  # `exit` and `signal_exit` fill at the close on which they hold
    stop_at: Expr | None = None  # the price of a stop, read again at every close
    target_at: Expr | None = None  # the same for a target
    breakeven: Amount | None = None  # the gain after which the stop moves to the entry price
    scale_outs: tuple[ScaleOut, ...] = ()
    flat_at: int | None = None  # minutes after midnight on the market's clock, from 1 to 1,440

    @property
    def priced(self) -> bool:
        """Whether it enters by a limit or a stop order."""
        return bool(self.limit or self.stop)

    @property
    def exit_levels(self) -> dict[str, Expr]:
        """Those of `stop_at` and `target_at` that are set, by field name."""
        return {name: at for name, at in (("stop_at", self.stop_at), ("target_at", self.target_at)) if at}

    @property
    def levels(self) -> dict[str, Expr]:
        """Every field that is set to a price, by name: the entry's `limit` and `stop`, and the exit levels."""
        return {name: at for name, at in (("limit", self.limit), ("stop", self.stop)) if at} | self.exit_levels

    @property
    def anchored(self) -> list[Amount]:
        """The distances that are measured from the anchor: those of `distances`, and of each scale-out."""
        return [*self.distances.values(), *(part.distance for part in self.scale_outs)]

    @property
    def every_distance(self) -> list[tuple[str, Amount]]:
        """Each distance with the script's name for it. An entry signal is dropped unless all of them are above 0."""
        others = [("breakeven", self.breakeven), *(("scale_out", part.distance) for part in self.scale_outs)]
        return [*self.distances.items(), *((name, amount) for name, amount in others if amount)]

    @property
    def distances(self) -> dict[str, Amount]:
        """Those of its stop loss, take profit and trailing stop that are set, by field name."""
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
        """The distances that limit a loss. A size by risk is computed from the shorter one."""
        return [amount for amount in (self.stop_loss, self.trailing_stop) if amount]

    @property
    def hold(self) -> Expr:
        """What must stay true under `signal_exit`: the entry, with each cross read as a plain comparison."""
        plain = {Op.CROSSES_ABOVE: Op.ABOVE, Op.CROSSES_BELOW: Op.BELOW}
        return rewrite(self.entry, lambda node: Expr(plain[node.op], node.args) if node.op in plain else node)

    def expressions(self) -> Iterator[Expr]:
        """Every expression in the side, in the order of its fields."""
        return _expressions_in(tuple(vars(self).values()))

    def map(self, change: Callable[[Expr], Expr]) -> "Side":
        """The same side with `change` applied to each of its expressions."""
        return type(self)(**{name: _mapped(part, change) for name, part in vars(self).items()})


def _expressions_in(parts: tuple[Any, ...]) -> Iterator[Expr]:
    """The expressions among `parts`, also those inside tuples and dataclasses such as `Amount`."""
    for part in parts:
        if isinstance(part, Expr):
            yield part
        elif isinstance(part, tuple):
            yield from _expressions_in(part)
        elif part and is_dataclass(part):
            yield from _expressions_in(tuple(vars(part).values()))


def _mapped(part: Any, change: Callable[[Expr], Expr]) -> Any:
    """`part` with `change` applied to each expression that `_expressions_in` finds there."""
    if isinstance(part, Expr):
        return change(part)
    if isinstance(part, tuple):
        return tuple(_mapped(each, change) for each in part)
    if part and is_dataclass(part):
        return part.__class__(**{name: _mapped(each, change) for name, each in vars(part).items()})
    return part


@dataclass(frozen=True)
class Param:
    """A setting with a range of values, from `low` up to at most `high` in steps of `step`: one axis of the grid."""

    name: str
    low: float
    high: float
    step: float
    default: float
    whole: bool  # it takes whole numbers only

    @property
    def count(self) -> int:
        """How many values it takes, counted in decimal so that 0.1 to 0.3 in steps of 0.1 gives 3."""
        low, high, step = (Decimal(repr(each)) for each in (self.low, self.high, self.step))
        return int((high - low) / step) + 1

    def values(self, limit: int | None = None) -> Floats:
        """The values in order, rounded as a person would write them (0.3, not 0.1 + 0.2).

        With `limit`, at most that many: half from the low end and half from the high end.
        """
        steps = np.arange(min(self.count, limit or self.count), dtype=np.float64)
        steps[(len(steps) + 1) // 2 :] += float(self.count - len(steps))
        return np.round(self.low + steps * self.step, min(max(decimals(self.low), decimals(self.step)), 15))

    def shown(self, value: float) -> int | float:
        """One of its values as results show it: an int if the param is whole."""
        return int(value) if self.whole else float(value)


@dataclass(frozen=True)
class SourceLine:
    """One field of the script as it was written, without its comment."""

    section: str
    key: str
    text: str


@dataclass(frozen=True)
class Rule:
    """The trading logic of one script.

    A new field enters the fingerprint whenever it is not at its default, unless `fingerprint.RULE_LABELS` lists it.
    A Pine strategy is the subclass `PineRule`, which has no sides. Code for both languages uses `reads`, `references`,
    `named` and `costs_on`.
    """

    language: ClassVar[Language] = "arena"
    name: str
    long: Side | None
    short: Side | None
    capital: float = DEFAULT_CAPITAL  # the starting equity, in the quote currency
    params: tuple[Param, ...] = ()
    lets: Mapping[str, Expr] = field(default_factory=dict)  # for display: the sides hold them written out
    asset: str | None = None
    timeframe: str | None = None
    text: str = ""  # the script as it was given
    lines: tuple[SourceLine, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    notes: tuple[Note, ...] = ()  # the parser's remarks
    leverage: float = 1.0  # an entry sized in percent or by risk is capped at this many times equity
    pyramiding: int = 1  # the most entries in one position
    max_entries_per_day: int | None = None  # the most entry fills in one trading day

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
        """How many variants its grid has."""
        return math.prod(param.count for param in self.params)

    @property
    def defaults(self) -> dict[str, float]:
        """Each param's default value, by name."""
        return {param.name: param.shown(param.default) for param in self.params}

    @property
    def properties(self) -> dict[str, Setting]:
        """The arguments of Pine's `strategy()` that are in force."""
        return {}

    @property
    def overrides(self) -> dict[str, Setting]:
        """Those of its `properties` that a call chose."""
        return {}

    @property
    def open_dates(self) -> bool:
        """Whether a date range was taken out of its script."""
        return False

    def named(self, values: Mapping[str, float]) -> dict[str, Setting]:
        """The variant with these `values` as results show it: its params, or Pine's inputs, by name."""
        return dict(values)

    def chosen(self, values: Mapping[str, float]) -> dict[str, Setting]:
        """The part of `named` that another call must give as `params` to run the same variant."""
        return dict(values)

    def costs_on(self, market: Costs) -> Costs:
        """What it pays on a market: that market's costs, or those that its script sets where they are higher."""
        return market

    def references(self, timeframe: Timeframe) -> list[str]:
        """The ids of the other datasets that it reads when it trades bars of this timeframe, in order."""
        return reference_names(self.expressions())

    def reads(self, bars: Bars) -> list[Expr]:
        """The expressions that are computed for it on these bars, before it trades."""
        return self.expressions()

    def expressions(self) -> list[Expr]:
        """Every expression in its sides, the long side first."""
        return [expr for side in self.sides.values() for expr in side.expressions()]

    def not_longer_than(self, timeframe: Timeframe) -> Timeframe | None:
        """Its shortest HTF timeframe, if that is not longer than `timeframe` and so cannot be built from it."""
        shortest = min(map(Timeframe.parse, timeframes(self.expressions())), default=None)
        return shortest if shortest and shortest.seconds <= timeframe.seconds else None

    def map(self, change: Callable[[Expr], Expr]) -> "Rule":
        """The same rule with `change` applied to each expression of its sides."""
        return replace(self, long=self.long and self.long.map(change), short=self.short and self.short.map(change))
