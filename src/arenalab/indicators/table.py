"""The table of indicators, and the two ways to add one.

An indicator is either a loop over the bars (`loops.py`), which calls no other indicator, or a formula over other
indicators (`formulas.py`). Scripts can call those with upper-case names.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Annotated, Any, TypeVar, get_args

from arenalab.core.arrays import Floats

Loop = TypeVar("Loop", bound=Callable[..., None])
MAX_LENGTH = 100_000  # bars
SHORT_LENGTHS = (1, 5000)  # for an indicator that reads its whole window on every bar, which is slow


class Role(Enum):
    """What an argument takes."""

    SERIES = auto()  # a number on each bar
    CONDITION = auto()  # true or false on each bar; formulas only
    LENGTH = auto()  # a whole number of bars, the same on every bar
    NUMBER = auto()  # the same on every bar


Series = Annotated[Floats, Role.SERIES]
Length = Annotated[int, Role.LENGTH]
Number = Annotated[float, Role.NUMBER]


class OutputUnit(Enum):
    """What an indicator's value is measured in. `passes.scale` uses it to find comparisons with absolute levels."""

    SOURCE = auto()  # the same as its source, like SMA
    SOURCE_SPREAD = auto()  # a difference between values of its source, like STDEV
    PRICE = auto()  # a price level, like VWAP
    PRICE_SPREAD = auto()  # a difference between prices, like ATR
    VOLUME = auto()  # a running total of volume, like OBV
    RATIO = auto()  # no unit, like RSI


@dataclass(frozen=True)
class Argument:
    """One argument of an indicator."""

    name: str
    role: Role


@dataclass(frozen=True)
class Indicator:
    """One function. A first argument named `source` may be left out, and is then `close`."""

    name: str
    arguments: tuple[Argument, ...]
    doc: str  # one line, which the language's reference page shows
    unit: OutputUnit = OutputUnit.RATIO
    loop: Callable[..., None] | None = None
    warmup: Callable[..., Any] = lambda *numbers: 0  # a loop's first defined bar, given its constant arguments
    formula: str | None = None  # ArenaScript over the arguments
    pine: str | None = None  # Pine with `{argument}` placeholders; without it, the formula is exported
    stepped: str | None = None  # Pine for a loop inside HTF; `{turn}` is true when a higher-timeframe bar closes
    bounds: tuple[float, float] = (float("-inf"), float("inf"))  # its lowest and highest possible values
    lengths: tuple[int, int] = (1, MAX_LENGTH)  # the shortest and longest length it accepts, in bars
    written_as: str | None = None  # the public entry whose name it shares; the number of arguments tells them apart
    bare: tuple[float, ...] = ()  # the arguments that the name alone stands for

    @property
    def public(self) -> bool:
        """Whether scripts may call it. Lower-case entries are building blocks of formulas."""
        return self.name.isupper()

    @property
    def takes_source(self) -> bool:
        """Whether its first argument is the series that it is computed from."""
        return bool(self.arguments) and self.arguments[0].name == "source"

    @property
    def usage(self) -> str:
        """How to call it, such as `SMA([source,] n)`."""
        names = ", ".join(argument.name for argument in self.arguments).replace("source, ", "[source,] ")
        return f"{self.written_as or self.name}({names})" if names else self.name


TABLE: dict[str, Indicator] = {}
"""Every indicator, by name."""


def _register(name: str, arguments: tuple[Argument, ...], doc: str, **settings: Any) -> None:
    indicator = Indicator(name, arguments, doc, **settings)
    if indicator.public and "unit" not in settings:  # a price taken for a ratio would hide absolute levels
        raise TypeError(f"the indicator {name} must state its unit")
    TABLE[name] = indicator


def loop(name: str, **settings: Any) -> Callable[[Loop], Loop]:
    """A decorator that adds a loop `f(out, *arguments)` to the table. `settings` are fields of `Indicator`.

    The loop fills `out` from its warm-up on. `out` and every series have shape (bars,). The series begin at their
    first defined bar, have no undefined value after it, and are longer than the warm-up.
    """

    def register(function: Loop) -> Loop:
        _, *given = inspect.signature(function).parameters.values()
        arguments = tuple(Argument(each.name, get_args(each.annotation)[1]) for each in given)
        _register(name, arguments, (function.__doc__ or "").split("\n")[0], loop=function, **settings)
        return function

    return register


ROLES = {
    **dict.fromkeys(("source", "series"), Role.SERIES),
    "condition": Role.CONDITION,
    **dict.fromkeys(("n", "fast", "slow", "signal", "left", "right"), Role.LENGTH),
    **dict.fromkeys(("mult", "factor", "start", "step", "most"), Role.NUMBER),
}
"""The role of every argument name that a formula may use."""


def formula(usage: str, text: str, doc: str, **settings: Any) -> None:
    """Add a formula to the table. `usage` is like `SMA(source, n)`, and `settings` are fields of `Indicator`.

    `text` is ArenaScript, which here may also use `floor(x)`, `choose(condition, a, b)` and lower-case entries.
    """
    name, _, rest = usage.partition("(")
    names = rest.rstrip(")").replace(",", " ").split()
    arguments = tuple(Argument(each, ROLES[each]) for each in names)
    _register(name, arguments, doc, formula=text, **settings)
