"""The program form: what the general tier runs at each close. docs/general-tier.md describes it with an example.

A program is plain data. Its code is rows of four integers, so no text of a script ever becomes Python or machine code.
Build one with `program_builder.Builder`.

Every value is a float64 in a register, and NaN is the undefined value. A value is true if it is neither 0 nor
undefined. Registers keep their values from bar to bar.
"""

from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import NamedTuple

from arenalab.ir.expr import Expr, Kind

MAX_INSTRUCTIONS = 200_000
MAX_HISTORY_VALUES = 1 << 23  # of all histories together: 64 MB
MAX_ARRAY_SIZE = 100_000  # elements, as on TradingView
MAX_HEAP_VALUES = 1 << 21  # in all arrays that can still be reached; each array counts as 8 more
STEPS_PER_BAR = 10_000_000
"""The most instructions that loops may run on one bar."""
STEPS_PER_RUN, MORE_STEPS_PER_BAR = 1_000_000_000, 1000
"""The most steps in the run of one variant: the first number, plus the second for each bar."""


class Numbered(IntEnum):
    """An enumeration that counts from 0."""

    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[int]) -> int:
        return count


class Do(Numbered):
    """What an instruction `(do, a, b, c)` does. `x` and `y` stand for the values of the registers `b` and `c`."""

    # Go on at instruction `a`. A jump backwards counts toward the step budgets.
    JUMP = auto()
    JUMP_IF = auto()  # if x is true
    JUMP_UNLESS = auto()
    JUMP_UNLESS_ABOVE = auto()  # unless ABOVE would give 1
    JUMP_UNLESS_AT_LEAST = auto()
    JUMP_UNLESS_HOLDS = auto()  # unless the input `b`, a condition, holds on this bar

    # Set register `a` from x and y. Undefined goes in, undefined comes out, unless a comment says otherwise.
    COPY = auto()
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()  # undefined if y is 0
    REMAINDER = auto()  # with the sign of x
    POWER = auto()
    MIN = auto()
    MAX = auto()
    NEGATE = auto()
    ABS = auto()
    FLOOR = auto()
    CEIL = auto()
    ROUND = auto()  # a half goes away from 0
    TRUNCATE = auto()
    SQRT = auto()
    LOG = auto()  # undefined unless x is above 0
    LOG10 = auto()
    EXP = auto()
    SIN = auto()
    COS = auto()
    TAN = auto()
    ASIN = auto()
    ACOS = auto()
    ATAN = auto()
    IN_TICKS = auto()  # the price x in ticks, made whole if it is within 1e-6 of that
    FLOOR_TICKS = auto()  # x ticks rounded down; within 1e-4 of a whole tick counts as on it
    OR_ELSE = auto()  # x, or y where x is undefined

    # Set register `a` to 1 or 0. A comparison with an undefined value gives 0.
    ABOVE = auto()  # this and the next three treat numbers within 1e-10 as equal
    AT_LEAST = auto()
    EQUALS = auto()
    DIFFERS = auto()
    EXCEEDS = auto()  # x > y, with no tolerance
    IS_UNDEFINED = auto()
    AND = auto()
    OR = auto()
    NOT = auto()

    # Set register `a` from the input `b`: a series, or a condition as 1 or 0.
    LOAD = auto()  # a series on this bar
    LOAD_BACK = auto()  # a series y bars ago; undefined before the first bar
    TEST_BACK = auto()  # a condition y bars ago; 0 before the first bar

    REMEMBER = auto()  # add x to the history `a`
    RECALL = auto()  # set register `a` to the value that history `b` got y additions ago; 0 is the latest
    OPEN_TRADE = auto()  # set register `a` to the `TradeField` `b` of open trade number y; 0 is the oldest
    CLOSED_TRADE = auto()  # the same for a closed trade

    # Times are in milliseconds since 1970: in UTC, or as a clock shows them.
    TO_CLOCK = auto()  # set register `a` to the time x on the clock of `zones[y]`
    FROM_CLOCK = auto()
    CALENDAR = auto()  # set register `a` to the `Calendar` field y of the clock time x
    MONTH_START = auto()  # set register `a` to the clock time at which month y of the year x begins

    # A value may be the handle of an array, which lives while a register, a history or a living array holds that.
    # An index outside the array, or a handle that is undefined, ends the run with an error. An undefined index does
    # not: GET and REMOVE then give an undefined value, SET does nothing, and INSERT adds at the end.
    NEW_ARRAY = auto()  # set register `a` to a new array of x elements, each y
    SIZE = auto()  # set register `a` to the size of the array x
    GET = auto()  # to its element y
    REMOVE = auto()  # the same, and take that out
    FIND = auto()  # to the first index at which it holds y, or -1
    VIEW = auto()  # to an array that shares its elements from y on
    SET = auto()  # set element x of the array in register `a` to y
    INSERT = auto()  # put y before its element x, which may be its size
    PUSH = auto()  # put x at its end
    CUT = auto()  # keep its first x elements. Cutting a view leaves the array that it shares alone
    SORT = auto()  # sort it upwards, with undefined values last

    OUTPUT = auto()  # make x this bar's value of a STEPPED series

    LIMIT_RISK = auto()  # set the `Risk` rule `a` to x, which is a percentage of equity if y is true
    CONVERT = auto()  # from now on, one of the quote currency is worth x of the account's. The capital is in the first
    ORDER = auto()  # send `orders[a]` to the broker
    QUANTITY = auto()  # set register `a` to the quantity, in whole steps' worth of units, that `sizes[b]` buys now
    FILL_AT_CLOSE = auto()  # fill the orders for this close at once, and update the terms
    COUNT_DROPPED = auto()  # count a signal that was not sent, for the `Dropped` reason `a`

    # A program that sleeps is next run at the first close with a fill, or at which one of its alarms rings. It must
    # make the same orders as it would if it ran on every bar.
    SLEEP = auto()  # clear the alarms of this run, and sleep after it
    WAKE_AT = auto()  # at the close of bar x, or the next close if that has passed
    WAKE_WHEN = auto()  # when the input `b`, a condition, next holds
    WAKE_ABOVE = auto()  # when a bar's high reaches the price x
    WAKE_BELOW = auto()

    FAIL = auto()  # end the run with the error `messages[a]`
    END = auto()  # end this bar's run


CHANGES = (Do.SET, Do.INSERT, Do.PUSH, Do.CUT, Do.SORT)
"""The instructions that change the array in their register `a`, and set no register."""


class Term(Numbered):
    """The first registers, which the engine sets. They do not change while a program runs, except by FILL_AT_CLOSE."""

    UNDEFINED = auto()
    BAR = auto()  # the index of this bar, from 0
    FIRST_BAR = auto()  # the first bar on which orders count
    TICK = auto()
    QTY_STEP = auto()
    POINT_VALUE = auto()
    CAPITAL = auto()
    EQUITY = auto()  # at this close, after fees, without dividends and carry
    POSITION = auto()  # the quantity held, negative for a short
    LONG = auto()  # 1 if that is above 0, and else 0
    SHORT = auto()
    ENTRY_PRICE = auto()  # the mean price of the open trades; undefined when flat
    OPENED_BAR = auto()  # the bar on which the position was opened; undefined when flat
    ENTRIES = auto()  # the entries in the position, which pyramiding limits
    ENTRY_FILLS = auto()  # all entry fills so far
    LAST_ENTRY_BAR = auto()  # the bar of the latest of those; undefined before it
    CLOSED_BAR = auto()  # the bar on which a position was last wholly closed; undefined before that
    CLOSED_DIRECTION = auto()  # 1 if that was a long, and -1 if a short
    OPEN_TRADES = auto()
    CLOSED_TRADES = auto()
    WINNING_TRADES = auto()
    LOSING_TRADES = auto()
    GROSS_PROFIT = auto()  # of the winning trades, after fees
    GROSS_LOSS = auto()  # of the losing trades, as a number above 0
    NET_PROFIT = auto()  # of the closed trades, less the entry fees of the open ones
    EVEN_TRADES = auto()
    OPEN_PROFIT = auto()  # of the open trades at this close, before fees
    MAX_DRAWDOWN = auto()  # the deepest fall of equity, inside bars too, below the best that closed trades gave it
    MAX_RUNUP = auto()  # the same for a rise above the worst
    MAX_DRAWDOWN_PERCENT = auto()
    MAX_RUNUP_PERCENT = auto()
    MOST_LONG = auto()  # the largest quantity that has been held long
    MOST_SHORT = auto()


class TradeField(Numbered):
    """What a program can read of one trade. The exit's fields are undefined for an open trade."""

    ENTRY_ID = auto()
    ENTRY_BAR = auto()
    ENTRY_PRICE = auto()
    QUANTITY = auto()  # negative for a short
    PROFIT = auto()  # after fees; an open trade's is at this close
    FEES = auto()
    MAX_RUNUP = auto()  # the most that it has been in profit
    MAX_DRAWDOWN = auto()  # the most that it has been in loss, as a number from 0 up
    ENTRY_COMMENT = auto()
    EXIT_ID = auto()
    EXIT_BAR = auto()
    EXIT_PRICE = auto()
    EXIT_COMMENT = auto()


class Calendar(Numbered):
    """The parts of a date and time."""

    YEAR = auto()
    MONTH = auto()
    DAYOFMONTH = auto()
    DAYOFWEEK = auto()  # from 1 for Sunday
    HOUR = auto()
    MINUTE = auto()
    SECOND = auto()
    WEEKOFYEAR = auto()  # as ISO 8601 counts


class Risk(Numbered):
    """The rules of Pine's `strategy.risk`, which have the same names."""

    ALLOW_ENTRY_IN = auto()  # 1 for longs only, -1 for shorts only, and 0 for both
    MAX_POSITION_SIZE = auto()
    MAX_DRAWDOWN = auto()
    MAX_INTRADAY_LOSS = auto()
    MAX_INTRADAY_FILLED_ORDERS = auto()
    MAX_CONS_LOSS_DAYS = auto()


class Reason(Numbered):
    """Why a trade was closed. In lower case, the names are the values of `Trade.exit_reason`."""

    CONDITION = auto()
    STOP_LOSS = auto()
    TRAILING_STOP = auto()
    TAKE_PROFIT = auto()
    REVERSAL = auto()
    SIGNAL_EXIT = auto()
    TIMEOUT = auto()
    RUIN = auto()
    OPEN = auto()
    STOP_AT = auto()
    TARGET_AT = auto()
    BREAKEVEN = auto()
    SCALE_OUT = auto()
    FLAT_AT = auto()
    MARGIN_CALL = auto()
    RISK_LIMIT = auto()


class Dropped(Numbered):
    """Why a signal sent no order."""

    NO_SIZE = auto()
    NO_DISTANCE = auto()


class Sizing(Numbered):
    """The unit of an order's size."""

    UNITS = auto()
    PERCENT = auto()  # of equity
    CASH = auto()
    RISK = auto()  # the percentage of equity that is lost at the stop


class Command(Numbered):
    """What an order instruction asks of the broker. Those that Pine has mean what its `strategy.*` calls do."""

    ENTRY = auto()
    ORDER = auto()
    EXIT = auto()
    CLOSE = auto()  # the entries that have the id `entry`, or all of them if that is undefined
    CANCEL = auto()
    CANCEL_ALL = auto()
    # ArenaScript's entry. Whatever its type, it reverses the position that it meets when it fills. If it is placed to
    # add to a position, it ends with that position.
    POSITION_ENTRY = auto()
    # ArenaScript's exit, for the position of `direction` and not for one entry. It waits for that position if need be,
    # and ends with it. It reserves nothing, and with no quantity it closes all that is held.
    POSITION_EXIT = auto()


class Oca(Numbered):
    """What the fill of an order does to the others in its group."""

    NONE = auto()
    CANCEL = auto()
    REDUCE = auto()


class Order(NamedTuple):
    """The arguments of an order instruction. Each but `command` is a register, and one that is left out is undefined.

    Ids and groups are whole numbers from 0 up, which a front end gives to its strings.
    """

    command: Command
    id: int = Term.UNDEFINED
    direction: int = Term.UNDEFINED  # above 0 for long; below 0 for short
    qty: int = Term.UNDEFINED  # in units; undefined means the default size, or for an exit all that is left
    percent: int = Term.UNDEFINED  # for EXIT and CLOSE, in place of `qty`
    limit: int = Term.UNDEFINED  # a price
    stop: int = Term.UNDEFINED  # a price
    entry: int = Term.UNDEFINED  # for EXIT and CLOSE: the id of the entry; undefined for all
    profit: int = Term.UNDEFINED  # in ticks from the entry's fill
    loss: int = Term.UNDEFINED  # the same
    trail_price: int = Term.UNDEFINED  # the price that turns a trailing stop on
    trail_points: int = Term.UNDEFINED  # the same, in ticks from the entry's fill
    trail_offset: int = Term.UNDEFINED  # in ticks behind the best price
    group: int = Term.UNDEFINED
    oca: int = Term.UNDEFINED  # an `Oca`
    at_close: int = Term.UNDEFINED  # true: a market order, or a POSITION_EXIT that this close reaches, fills at it
    foreseen: int = (
        Term.UNDEFINED
    )  # true: nothing in this bar's range or close decided that order, so the judge trusts it
    reason: int = Term.UNDEFINED  # the `Reason` of a CLOSE or of an exit's stop
    limit_reason: int = Term.UNDEFINED  # that of an exit's limit
    comment: int = Term.UNDEFINED  # numbered like an id; undefined stands for the id


class Size(NamedTuple):
    """The arguments of a QUANTITY instruction. Each but `sizing` is a register."""

    sizing: Sizing
    amount: int
    price: int
    risk: int = Term.UNDEFINED  # for RISK: the distance to the stop, in price
    leverage: int = Term.UNDEFINED  # PERCENT and RISK buy at most this many times equity; undefined for no cap


class BrokerSettings(NamedTuple):
    """How the broker treats a program's orders. The other costs, the tick and the point value come from `Costs`."""

    pyramiding: int = 1
    sizing: Sizing = Sizing.UNITS  # this and `size` are the default size
    size: float = 1.0
    fee_per_order: float = 0.0  # in the quote currency
    margin_long: float = 0.0  # the percentage of a position's value that equity must cover; 0 for no check
    margin_short: float = 0.0
    orders_on_close: bool = False  # Pine's `process_orders_on_close`
    closes_any: bool = False  # an exit takes its own entry's trades, and not the oldest
    nearest_level: bool = False  # of an exit's price and its ticks the nearer counts (Pine v6), and not the price
    stops_at_ruin: bool = True  # a close with no equity left ends the run's trading
    warms_up: bool = False  # the program also runs on the bars before the window, where its orders are ignored
    counts_from_end: bool = False  # a negative index counts from an array's end (Pine v6), and is no error


Instruction = tuple[Do, int, int, int]


@dataclass(frozen=True, eq=False)
class Program:
    """The code that runs at each close, with all that it refers to.

    `inputs` are series and conditions that depend only on bars and params. The engine computes them beforehand, and
    a sweep shares them between variants. `constants` gives some registers their first value, which may depend on
    params. The other registers begin undefined.
    """

    code: tuple[Instruction, ...]
    registers: int
    constants: tuple[tuple[int, Expr], ...] = ()
    inputs: tuple[Expr, ...] = ()
    histories: tuple[int, ...] = ()  # how many values each keeps
    orders: tuple[Order, ...] = ()
    sizes: tuple[Size, ...] = ()
    messages: tuple[str, ...] = ()
    lines: tuple[int, ...] = ()  # each instruction's line in the script, or 0
    settings: BrokerSettings = field(default_factory=BrokerSettings)
    zones: tuple[str, ...] = ()  # time zones; an empty name is the market's own

    def __post_init__(self) -> None:
        """Check every operand. The compiled code trusts them, so a wrong one would crash the process."""
        registers = range(self.registers)
        valid = {
            "target": range(len(self.code)),
            "result": registers[len(Term) :],
            "value": registers,
            "series": {at for at, each in enumerate(self.inputs) if each.kind is Kind.SERIES},
            "condition": {at for at, each in enumerate(self.inputs) if each.kind is Kind.CONDITION},
            "history": range(len(self.histories)),
            "order": range(len(self.orders)),
            "size": range(len(self.sizes)),
            "message": range(len(self.messages)),
            "field": range(len(TradeField)),
            "dropped": range(len(Dropped)),
            "risk": range(len(Risk)),
        }
        for at, (do, *operands) in enumerate(self.code):
            roles = (*_OPERANDS.get(do, ("result",)), "value", "value")
            if not all(operand in valid[role] for operand, role in zip(operands, roles, strict=False)):
                raise ValueError(f"instruction {at}, {do.name}, has a wrong operand: {operands}")
        if not (
            self.code
            and self.code[-1][0] is Do.END
            and self.registers >= len(Term)
            and all(each in registers for arguments in (*self.orders, *self.sizes) for each in arguments[1:])
            and all(at in valid["result"] and value.kind is Kind.CONSTANT for at, value in self.constants)
            and all(length > 0 for length in self.histories)
        ):
            raise ValueError("the program does not end with END, or one of its tables is wrong")

    def registers_read(self) -> set[int]:
        """The registers that an instruction, an order or a size reads."""
        read = {each for arguments in (*self.orders, *self.sizes) for each in arguments[1:]}
        for do, a, b, c in self.code:
            roles = _OPERANDS.get(do, ("result",))
            read.update((c, a if roles[0] == "value" else c, b if len(roles) == 1 else c))
        return read


_OPERANDS: dict[Do, tuple[str, ...]] = {  # the roles of a, b and c; those left out are registers that are read
    **dict.fromkeys((Do.JUMP, Do.JUMP_IF, Do.JUMP_UNLESS, Do.JUMP_UNLESS_ABOVE, Do.JUMP_UNLESS_AT_LEAST), ("target",)),
    **dict.fromkeys((Do.LOAD, Do.LOAD_BACK), ("result", "series")),
    **dict.fromkeys((Do.OPEN_TRADE, Do.CLOSED_TRADE), ("result", "field")),
    **dict.fromkeys((Do.FILL_AT_CLOSE, Do.SLEEP, Do.WAKE_AT, Do.WAKE_ABOVE, Do.WAKE_BELOW, Do.END), ("value",)),
    **dict.fromkeys((*CHANGES, Do.OUTPUT, Do.CONVERT), ("value",)),
    Do.LIMIT_RISK: ("risk",),
    Do.JUMP_UNLESS_HOLDS: ("target", "condition"),
    Do.TEST_BACK: ("result", "condition"),
    Do.REMEMBER: ("history",),
    Do.RECALL: ("result", "history"),
    Do.ORDER: ("order",),
    Do.QUANTITY: ("result", "size"),
    Do.COUNT_DROPPED: ("dropped",),
    Do.WAKE_WHEN: ("value", "condition"),
    Do.FAIL: ("message",),
}
