"""Writes a `Program` one instruction at a time. docs/general-tier.md has an example."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from arenalab.core.errors import Code, LabError
from arenalab.core.times import parse_zone
from arenalab.ir.expr import Expr, Kind, number
from arenalab.ir.program import (
    MAX_HISTORY_VALUES,
    MAX_INSTRUCTIONS,
    BrokerSettings,
    Calendar,
    Command,
    Do,
    Instruction,
    Order,
    Program,
    Risk,
    Size,
    Sizing,
    Term,
)


class Register(NamedTuple):
    """The place of one value."""

    number: int


Value = Register | Term | Expr | float
"""What an instruction can read. An `Expr` is computed beforehand, so it may depend only on bars and params."""


class Comparison(NamedTuple):
    """A test for a branch that takes one instruction. `do` is JUMP_UNLESS_ABOVE or JUMP_UNLESS_AT_LEAST."""

    do: Do
    left: Value
    right: Value


def above(left: Value, right: Value) -> Comparison:
    """The test that `left` is above `right`."""
    return Comparison(Do.JUMP_UNLESS_ABOVE, left, right)


def at_least(left: Value, right: Value) -> Comparison:
    """The test that `left` is at least `right`."""
    return Comparison(Do.JUMP_UNLESS_AT_LEAST, left, right)


@dataclass(eq=False)
class Label:
    """A place in the code. Jumps to it may be written before it is placed."""

    at: int = -1
    jumps: list[int] = field(default_factory=list)


class Builder:
    """Collects a program's code and tables. Set `line` as you go, so that an error in a run can name its line."""

    def __init__(self) -> None:
        self.line = 0
        self._code: list[Instruction] = []
        self._lines: list[int] = []
        self._registers = len(Term)
        self._constants: list[tuple[int, Expr]] = []
        self._shared: dict[Expr, Register] = {}
        self._inputs: dict[Expr, int] = {}
        self._histories: list[int] = []
        self._orders: list[Order] = []
        self._sizes: list[Size] = []
        self._messages: list[str] = []
        self._labels: list[Label] = []
        self._zones: dict[str, int] = {}

    def finish(self, settings: BrokerSettings | None = None) -> Program:
        """The program that has been written."""
        self.emit(Do.END)
        for label in self._labels:
            for at in label.jumps:
                do, _, b, c = self._code[at]
                self._code[at] = (do, label.at, b, c)
        return Program(
            code=tuple(self._code),
            registers=self._registers,
            constants=tuple(self._constants),
            inputs=tuple(self._inputs),
            histories=tuple(self._histories),
            orders=tuple(self._orders),
            sizes=tuple(self._sizes),
            messages=tuple(self._messages),
            lines=tuple(self._lines),
            settings=settings or BrokerSettings(),
            zones=tuple(self._zones),
        )

    def emit(self, do: Do, a: int = 0, b: int = 0, c: int = 0) -> None:
        """Add one instruction with its operands as they are."""
        if len(self._code) >= MAX_INSTRUCTIONS:
            raise _too_large(f"The script takes more than {MAX_INSTRUCTIONS:,} instructions.")
        self._code.append((do, int(a), int(b), int(c)))
        self._lines.append(self.line)

    # Values

    def variable(self, first: Expr | float = math.nan) -> Register:
        """A new register, which has the constant `first` when the run begins."""
        self._registers += 1
        if isinstance(first, Expr) or not math.isnan(first):
            self._constants.append((self._registers - 1, first if isinstance(first, Expr) else number(first)))
        return Register(self._registers - 1)

    def read(self, value: Value) -> Register:
        """A register that holds the value at this point of the code. Do not write to it."""
        if isinstance(value, Register):
            return value
        if isinstance(value, Term):
            return Register(int(value))
        expr = value if isinstance(value, Expr) else number(float(value))
        if expr.kind is not Kind.CONSTANT:
            return self.assign(self.variable(), expr)
        if expr not in self._shared:
            self._shared[expr] = self.variable(expr)
        return self._shared[expr]

    def assign(self, into: Register, value: Value) -> Register:
        """Set a register to a value."""
        if isinstance(value, Expr) and value.kind is Kind.SERIES:
            self.emit(Do.LOAD, into.number, self._input(value))
            return into
        if isinstance(value, Expr) and value.kind is Kind.CONDITION:
            return self.back(value, 0, into)
        return self.compute(Do.COPY, value, into=into)

    def compute(self, do: Do, x: Value, y: Value = Term.UNDEFINED, into: Register | None = None) -> Register:
        """Apply an operation such as `Do.ADD`. The result goes to a new register, or to `into`."""
        into = into or self.variable()
        self.emit(do, into.number, self.read(x).number, self.read(y).number)
        return into

    def back(self, expr: Expr, bars: Value, into: Register | None = None) -> Register:
        """A series or a condition as it was some bars ago. The count may change from bar to bar."""
        into, do = into or self.variable(), Do.TEST_BACK if expr.kind is Kind.CONDITION else Do.LOAD_BACK
        self.emit(do, into.number, self._input(expr), self.read(bars).number)
        return into

    def history(self, length: int) -> int:
        """A new history that keeps its last `length` values. It moves on only when `remember` runs."""
        self._histories.append(length)
        if sum(self._histories) > MAX_HISTORY_VALUES:
            raise _too_large(f"The script keeps more than {MAX_HISTORY_VALUES:,} earlier values.")
        return len(self._histories) - 1

    def remember(self, history: int, value: Value) -> None:
        """Add a value to a history."""
        self.emit(Do.REMEMBER, history, self.read(value).number)

    def look_up(self, do: Do, table: int, index: Value) -> Register:
        """Run RECALL on a history, or OPEN_TRADE or CLOSED_TRADE on a `TradeField`."""
        into = self.variable()
        self.emit(do, into.number, table, self.read(index).number)
        return into

    def change(self, do: Do, array: Value, x: Value = Term.UNDEFINED, y: Value = Term.UNDEFINED) -> None:
        """Change an array with one of `program.CHANGES`."""
        self.emit(do, self.read(array).number, self.read(x).number, self.read(y).number)

    def calendar(self, part: Calendar, time: Value, zone: str = "") -> Register:
        """A part of a time, in milliseconds since 1970 UTC, as a zone's clock shows it. The default is the market's."""
        return self.compute(Do.CALENDAR, self.compute(Do.TO_CLOCK, time, self._zone(zone)), float(part))

    def timestamp(
        self, zone: str, year: Value, month: Value, day: Value, hour: Value = 0, minute: Value = 0, second: Value = 0
    ) -> Register:
        """The milliseconds since 1970 UTC at which a zone's clock shows this. A part that is too large carries over."""
        clock = self.compute(Do.SUBTRACT, self.compute(Do.MONTH_START, year, month), 86_400_000)
        for count, length in ((day, 86_400_000), (hour, 3_600_000), (minute, 60_000), (second, 1000)):
            self.compute(Do.ADD, clock, self.compute(Do.MULTIPLY, self.compute(Do.TRUNCATE, count), length), clock)
        return self.compute(Do.FROM_CLOCK, clock, self._zone(zone))

    # Control flow

    def label(self) -> Label:
        """A new label, to be placed once."""
        self._labels.append(Label())
        return self._labels[-1]

    def place(self, label: Label) -> None:
        """Make the next instruction the label's place."""
        label.at = len(self._code)

    def jump(self, label: Label, only_if: Value | None = None) -> None:
        """Go to a label, always or only if a value is true. A jump to an earlier label makes a loop."""
        if only_if is None:
            self._jump(Do.JUMP, label)
        else:
            self._jump(Do.JUMP_IF, label, self.read(only_if).number)

    def jump_unless(self, label: Label, *tests: Value | Comparison) -> None:
        """Go to a label as soon as one of the tests fails."""
        for test in tests:
            if isinstance(test, Comparison):
                self._jump(test.do, label, self.read(test.left).number, self.read(test.right).number)
            elif isinstance(test, Expr) and test.kind is Kind.CONDITION:
                self._jump(Do.JUMP_UNLESS_HOLDS, label, self._input(test))
            else:
                self._jump(Do.JUMP_UNLESS, label, self.read(test).number)

    @contextmanager
    def when(self, *tests: Value | Comparison, then: Label | None = None) -> Iterator[Label]:
        """The code written inside runs only if all the tests pass, and then goes on at `then` if that is given.

        It yields the label of the block's end, so that the block can be left early.
        """
        end = self.label()
        self.jump_unless(end, *tests)
        yield end
        if then:
            self.jump(then)
        self.place(end)

    def fail(self, message: str) -> None:
        """End the run with an error."""
        self._messages.append(message)
        self.emit(Do.FAIL, len(self._messages) - 1)

    # The broker

    def order(self, command: Command, **arguments: Value) -> None:
        """Send an order. `program.Order` names the arguments."""
        self._orders.append(Order(command, **{name: self.read(value).number for name, value in arguments.items()}))
        self.emit(Do.ORDER, len(self._orders) - 1)

    def quantity(self, sizing: Sizing, into: Register | None = None, **arguments: Value) -> Register:
        """The quantity that a size buys at this close's equity. `program.Size` names the arguments."""
        into = into or self.variable()
        self._sizes.append(Size(sizing, **{name: self.read(value).number for name, value in arguments.items()}))
        self.emit(Do.QUANTITY, into.number, len(self._sizes) - 1)
        return into

    def limit_risk(self, rule: Risk, value: Value, is_percent: Value = 0) -> None:
        """Set one of the broker's risk rules."""
        self.emit(Do.LIMIT_RISK, rule, self.read(value).number, self.read(is_percent).number)

    def convert(self, rate: Value) -> None:
        """Say what one of the quote currency is now worth in the account's. The terms are in the account's."""
        self.emit(Do.CONVERT, 0, self.read(rate).number)

    def wake(self, do: Do, on: Value) -> None:
        """Set an alarm with one of the WAKE instructions."""
        self.emit(do, 0, self._input(on) if do is Do.WAKE_WHEN and isinstance(on, Expr) else self.read(on).number)

    def _jump(self, do: Do, label: Label, b: int = 0, c: int = 0) -> None:
        label.jumps.append(len(self._code))
        self.emit(do, 0, b, c)

    def _zone(self, name: str) -> int:
        if name:
            parse_zone(name)
        return self._zones.setdefault(name, len(self._zones))

    def _input(self, expr: Expr) -> int:
        return self._inputs.setdefault(expr, len(self._inputs))


def _too_large(message: str) -> LabError:
    return LabError(Code.SCRIPT_TOO_LARGE, message, "Simplify it.")
