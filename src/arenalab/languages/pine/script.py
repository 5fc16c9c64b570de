"""What is known of a Pine strategy once it has been read. All of it is plain, immutable data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple

from arenalab.core.times import Timeframe

Setting = bool | int | float | str
"""The value of an input or of an argument of `strategy()`."""


class Span(NamedTuple):
    """The characters `text[start:end]` of the script as it was given."""

    start: int
    end: int


class InputType(StrEnum):
    """What an input holds."""

    INT = auto()
    FLOAT = auto()
    BOOL = auto()
    STRING = auto()
    SOURCE = auto()  # the name of a price, such as `close`
    TIME = auto()  # milliseconds since 1970
    TIMEFRAME = auto()
    SESSION = auto()
    SYMBOL = auto()
    ENUM = auto()  # the name of one of an enum's fields
    COLOR = auto()


@dataclass(frozen=True)
class Input:
    """One call of `input()`. `name` is that of the variable it is assigned to, or else made up, and is unique."""

    name: str
    title: str
    type: InputType
    default: Setting
    value: Setting  # the one in force
    line: int
    span: Span  # of the default
    minimum: float | None = None
    maximum: float | None = None
    step: float | None = None
    options: tuple[Setting, ...] = ()
    reaches_order: bool = False  # with the other inputs at their values in force
    sweepable: bool = False  # it is a number, and one program can serve all its values


@dataclass(frozen=True)
class Property:
    """One argument of `strategy()`. `span` is where the script gives its value, if it does."""

    value: Setting  # a constant such as `strategy.cash` is its last word, `cash`
    span: Span | None = None
    overridden: bool = False


@dataclass(frozen=True)
class OrderCall:
    """One call that places or cancels orders. `text` is the call on one line, and `conditions` those around it."""

    line: int
    function: str  # such as `strategy.entry`
    text: str
    conditions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Request:
    """A `request.security` call that reaches an order. None stands for the chart's own symbol or timeframe."""

    line: int
    column: int
    symbol: str | None
    timeframe: Timeframe | None


class Concern(StrEnum):
    """Something in a script that may flatter its backtest, or that does not do what it seems to."""

    LOOKAHEAD = auto()  # a longer bar is read before it has closed, with `lookahead_on` and no offset
    REPAINTING = auto()  # history is honest, but live trades will differ
    HEIKIN_ASHI = auto()
    TIGHT_TRAIL = auto()  # a trailing stop of 10 ticks or less, or one given a price where ticks are expected
    EVERY_TICK = auto()  # `calc_on_every_tick`
    PRESENT_TIME = auto()  # `timenow` reaches an order
    LAST_BAR = auto()  # knowledge of which bar is the last reaches an order
    ABSOLUTE_TIME = auto()  # a date or a year reaches an order, other than through a date range
    BAR_INDEX = auto()  # a bar's number, and not only a count of bars, reaches an order
    DATE_RANGE = auto()  # the bar's time is compared with a fixed date; `open_dates` takes such tests out
    IGNORED_SETTING = auto()  # a variable is named after an argument of `strategy()`, and sets nothing
    UNKNOWN_ENTRY = auto()  # an order closes an entry by an id that none has


@dataclass(frozen=True, order=True)
class Finding:
    """A concern, the line that raises it, and a sentence for the user."""

    line: int
    concern: Concern
    message: str


@dataclass(frozen=True)
class DateTest:
    """A comparison that belongs to a date range, and the result that it has inside the range."""

    line: int
    span: Span
    inside: bool


@dataclass(frozen=True)
class PineScript:
    """A strategy that has been checked, with its inputs and properties at the values in force."""

    text: str
    version: int
    title: str
    inputs: tuple[Input, ...]
    properties: Mapping[str, Property]  # every one that affects trades, by its name in `strategy()`
    header: Span  # the whole `strategy()` call, up to and with its closing bracket
    orders: tuple[OrderCall, ...]
    requests: tuple[Request, ...]
    findings: tuple[Finding, ...]
    date_tests: tuple[DateTest, ...]
    open_dates: bool  # each of `date_tests` is replaced by its result inside the range
    # A hash of all that reaches an order, with the properties. Comments, names, layout and plots do not change it. The
    # values of sweepable inputs are not in it: it knows those inputs by their place in `parameters`.
    canonical: str
    parameters: tuple[str, ...]  # the sweepable inputs that reach an order, in the order in which `canonical` has them
    numbers: int  # how many distinct numbers written in the script reach an order, apart from 0, 1 and `parameters`

    @property
    def values(self) -> dict[str, Setting]:
        """Each input's value in force, by name."""
        return {each.name: each.value for each in self.inputs}


@dataclass(frozen=True)
class Chart:
    """What a script can know of the bars that it runs on, apart from the bars themselves and their costs."""

    timeframe: Timeframe
    symbol: str = ""
    timezone: str = "UTC"
    day_starts: int = 0  # seconds after midnight on the market's clock
    datasets: Mapping[str, str] = field(default_factory=dict)  # for each requested symbol, its key in `Bars.references`
