"""Writes the instructions for values of the flat form, or hoists them."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import NamedTuple

from arenalab.core.errors import Code, LabError
from arenalab.ir import program_builder, program_series
from arenalab.ir.expr import Expr, Kind, Op, joined, number
from arenalab.ir.program import Calendar, Do, Term
from arenalab.ir.program_builder import Builder, Label, Register, above, at_least
from arenalab.ir.program_series import as_number
from arenalab.languages.pine import flat
from arenalab.languages.pine.flat import Const, Leaf, Missing, Value, Var, constant, is_na, resolved
from arenalab.languages.pine.hoisting import BAR_SERIES, as_condition, hoisted_operation
from arenalab.languages.pine.infinities import SPELLED_OUT, plain_division, spelled_out
from arenalab.languages.pine.operations import FIXED_ARGUMENTS, operation
from arenalab.languages.pine.script import Chart
from arenalab.languages.pine.source import Fault
from arenalab.languages.pine.texts import MODULUS, SHIFT, string_number
from arenalab.languages.pine.times import timeframe_of
from arenalab.languages.pine.value_types import FLOAT

_MAX_HOISTED, _MAX_DEPTH = 600, 60  # nodes in all, since each takes a row of memory; and in one chain
_OF_STRINGS = {"concat": "_joined", "str.tostring": "_text"}


class Ring(NamedTuple):
    """A variable's history. With `lags`, its latest value is that of the visit before, and not of this one."""

    history: int
    lags: bool


@dataclass
class Hoisting:
    """What one program shares with those that it runs beforehand."""

    enabled: bool
    count: int = 0
    series: dict[object, Expr] = field(default_factory=dict)  # of built-in indicators and of requests


class ValueLowering(ABC):
    def __init__(self, chart: Chart, hoisting: Hoisting) -> None:
        self.chart, self.hoisting = chart, hoisting
        self.code = Builder()
        self.places: dict[Var, Register | Expr] = {}
        self.rings: dict[Var, Ring] = {}
        self._exprs: dict[Value, Expr | None] = {}

    @abstractmethod
    def inline(self, name: str, args: list[Value]) -> list[Value]:
        """Write the code of a library function, and give its results."""

    @abstractmethod
    def indicator(self, name: str) -> Expr:
        """A built-in variable such as `ta.obv`."""

    @property
    def hoists(self) -> bool:
        return self.hoisting.enabled and self.hoisting.count < _MAX_HOISTED

    def expr(self, value: Value) -> Expr | None:
        """The value as an expression of bars and params, if it has such a form."""
        if isinstance(value, Const):
            return number(string_number(value.value) if isinstance(value.value, str) else value.value)
        if isinstance(value, Var):
            place = self.places.get(value)
            return place if isinstance(place, Expr) else None
        if isinstance(value, Leaf) and value.family != "term":
            if value.family == "param":
                return Expr(Op.PARAM, name=value.name)
            return BAR_SERIES.get(value.name) or self.indicator(value.name)
        if isinstance(value, flat.Op) and value not in self._exprs:
            self._exprs[value] = self._of_time(value) or self._hoisted(plain_division(value))
        return self._exprs.get(value)

    def folded(self, value: Value) -> Value:
        """The value as a constant, if it has turned out to be one."""
        found = None if isinstance(value, Const) else self.expr(value)
        return Const(FLOAT, found.value, literal=False) if found and found.op is Op.NUMBER else value

    def _hoisted(self, node: flat.Op) -> Expr | None:
        known = [found for arg in node.args if (found := self.expr(arg)) and found.op is Op.NUMBER]
        if len(known) == len(node.args) and node.name not in (*_OF_STRINGS, *FIXED_ARGUMENTS, "back"):
            return self.expr(operation(node.name, node.type, tuple(constant(each.value) for each in known), node.at))
        if node.name == "choose" and isinstance(decides := self.folded(node.args[0]), Const):
            return self.expr(node.args[1 if flat.is_true(decides) else 2])
        if not self.hoists or (node.name == "back" and node.args[0] in self.rings):
            return None
        args = [found for arg in node.args if (found := self.expr(arg)) and found.depth < _MAX_DEPTH]
        found = hoisted_operation(node, args) if len(args) == len(node.args) else None
        self.hoisting.count += found is not None and found.kind is Kind.SERIES
        return found

    def _of_time(self, node: flat.Op) -> Expr | None:
        try:
            if node.name == "period_time":
                timeframe = timeframe_of(text_of(node.args[0]))
                longer = str(timeframe) if timeframe and timeframe > self.chart.timeframe else ""
                closes = isinstance(node.args[3], Const) and bool(node.args[3].value)
                return program_series.period_time(longer, text_of(node.args[1]), self._zone(node.args[2]), closes)
            if node.name == "calendar" and isinstance(time := resolved(node.args[0]), Leaf) and time.name == "time":
                return program_series.calendar(Calendar[text_of(node.args[1]).upper()], self._zone(node.args[2]))
        except (ValueError, LabError) as error:
            raise fault_of(error, node.at) from None
        return None

    def _zone(self, value: Value) -> str:
        zone = text_of(value)
        return "" if zone.removeprefix("Etc/") == self.chart.timezone else zone

    def operand(self, value: Value) -> program_builder.Value:
        """What an instruction can read the value from, once any code for it is written."""
        if is_na(value):
            return Term.UNDEFINED
        if found := self.expr(value):
            return found
        if isinstance(value, Var):
            return self.register(value)
        return Term[value.name] if isinstance(value, Leaf) else self.compute(value, self.code.variable())

    def register(self, var: Var) -> Register:
        """The register of a variable that is not hoisted."""
        place = self.places.get(var)
        if not isinstance(place, Register):
            self.places[var] = place = self.code.variable()
        return place

    def compute(self, value: Value, into: Register) -> Register:
        """Put a value in a register, which is written only after all that the value reads has been read."""
        code = self.code
        if isinstance(value, Missing):
            raise value.fault
        if not isinstance(value, flat.Op) or self.expr(value):
            return code.assign(into, self.operand(value))
        value = plain_division(value)
        name, args = value.name, value.args
        if name in SPELLED_OUT:
            return code.assign(into, spelled_out(name, list(map(self.operand, args)), number(math.inf), code.compute))
        if name == "choose" and isinstance(decides := self.folded(args[0]), Const):
            return self.compute(args[1 if flat.is_true(decides) else 2], into)
        if name in ("and", "or", "choose"):
            condition, one, other = args if name == "choose" else (value, flat.TRUE, flat.FALSE)
            otherwise, end = code.label(), code.label()
            self.jump_unless(condition, otherwise)
            self.compute(one, into)
            code.jump(end)
            code.place(otherwise)
            self.compute(other, into)
            code.place(end)
            return into
        if name == "back":
            return self._back(args[0], args[1], into)
        if name in _OF_STRINGS:
            return self.compute(self.inline(_OF_STRINGS[name], [*args, constant(MODULUS), constant(SHIFT)])[0], into)
        if name == "truth":
            return code.compute(Do.AND, self.operand(args[0]), 1, into)
        if name in ("calendar", "timestamp"):
            return code.assign(into, self._date(value))
        x, y = self.operand(args[0]), self.operand(args[1]) if len(args) > 1 else Term.UNDEFINED
        return code.compute(Do[name.upper()], x, y, into)

    def _date(self, node: flat.Op) -> Register:
        try:
            if node.name == "timestamp":
                return self.code.timestamp(self._zone(node.args[0]), *map(self.operand, node.args[1:]))
            part = Calendar[text_of(node.args[1]).upper()]
            return self.code.calendar(part, self.operand(node.args[0]), self._zone(node.args[2]))
        except (ValueError, LabError) as error:
            raise fault_of(error, node.at) from None

    def _back(self, series: Value, offset: Value, into: Register) -> Register:
        code, bars = self.code, self.operand(offset)
        if not isinstance(offset, Const) and self.may_be_undefined():
            bars = code.compute(Do.OR_ELSE, bars, 0)
        if not isinstance(series, Var) or series not in self.rings:
            found = self.expr(series)
            return code.back(as_number(found), bars, into) if found else code.assign(into, math.nan)
        history, lags = self.rings[series]
        if lags and isinstance(offset, Const):
            bars = float(offset.value) - 1
        elif lags:
            end, bars = code.label(), code.compute(Do.SUBTRACT, code.compute(Do.TRUNCATE, bars), 1)
            with code.when(code.compute(Do.EQUALS, bars, -1), then=end):
                code.assign(into, self.operand(series))
        code.emit(Do.RECALL, into.number, history, code.read(bars).number)
        if lags and not isinstance(offset, Const):
            code.place(end)
        return into

    def may_be_undefined(self) -> bool:
        """Whether an offset that is computed here may be `na`, which Pine takes for 0."""
        return True

    def jump_unless(self, condition: Value, label: Label) -> None:
        """Go to a label unless the value is true. The hoisted parts of an `and` are tested first, and together."""
        code, tests = self.code, _conjuncts(condition)
        hoisted = {test: found for test in tests if (expr := self.expr(test)) and (found := as_condition(expr, test))}
        if hoisted := {test: found for test, found in hoisted.items() if self.hoisting.enabled}:
            code.jump_unless(label, joined(Op.AND, hoisted.values()))
        for test in tests:
            name, args = (test.name, test.args) if isinstance(test, flat.Op) else ("", ())
            if test in hoisted:
                continue
            if name in ("above", "at_least"):
                code.jump_unless(label, (above if name == "above" else at_least)(*map(self.operand, args)))
            elif name == "or":
                other, holds = code.label(), code.label()
                self.jump_unless(args[0], other)
                code.jump(holds)
                code.place(other)
                self.jump_unless(args[1], label)
                code.place(holds)
            elif name == "not":
                code.jump(label, self.operand(_bare(args[0])))
            else:
                code.jump_unless(label, self.operand(test))


def _bare(value: Value) -> Value:
    return value.args[0] if isinstance(value, flat.Op) and value.name == "truth" else value


def _conjuncts(condition: Value) -> list[Value]:
    condition = _bare(condition)
    if isinstance(condition, flat.Op) and condition.name == "and":
        return [*_conjuncts(condition.args[0]), *_conjuncts(condition.args[1])]
    return [condition]


def text_of(value: Value) -> str:
    """A constant string, or an empty one for `na`. Anything else raises `ValueError`."""
    if not isinstance(value, Const) or not (isinstance(value.value, str) or is_na(value)):
        raise ValueError("Expected a string that is the same on every bar.")
    return "" if is_na(value) else str(value.value)


def fault_of(error: ValueError | LabError, at: int) -> Fault:
    """The fault for an argument that has been refused."""
    if isinstance(error, LabError):
        return Fault(
            Code.TYPE if error.code is Code.INVALID_ARGUMENT else error.code, f"{error.message} {error.hint}", at
        )
    return Fault(Code.TYPE, str(error), at)
