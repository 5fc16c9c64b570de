"""Writes a rule's expressions as Pine declarations.

Pine skips the right side of `and`, `or` and `?:` when it can, and a skipped call loses a bar of its history. So every
call that keeps state, and every value that is read with `[n]`, is declared at the top level, where it runs on each bar.
"""

import math
import re
from dataclasses import dataclass, replace
from typing import assert_never

from arenalab.core.arrays import EQUAL
from arenalab.core.times import Timeframe
from arenalab.indicators import TABLE, Indicator, Role
from arenalab.ir.arithmetic import constant
from arenalab.ir.expr import TICK, Expr, Kind, Op, column, number, walk
from arenalab.ir.fingerprint import bind
from arenalab.passes.expand import as_series, definition
from arenalab.tradingview.export.calendar import (
    bar_moment,
    calendar_column,
    in_utc,
    on_trading_clock,
    period_start,
    trading_moment,
)
from arenalab.tradingview.export.literals import LARGEST_INT, IdentifierPool, comment, literal, string
from arenalab.tradingview.export.references import Requests, spec_of_reference
from arenalab.tradingview.export.spec import ExportSpec

# Pine's precedence levels, from the loosest to the tightest
TERNARY, LOGICAL_OR, LOGICAL_AND, COMPARISON, SUM, PRODUCT, UNARY, CALL, IDENTIFIER = range(9)
_SAFE_FUNCTIONS = {Op.DIVIDE: "divide", Op.SQRT: "squareRoot", Op.LOG: "logarithm"}
_INT_PRESERVING = (Op.NEGATE, Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.ABS, Op.MIN, Op.MAX)
_COLUMN_VARIABLES = {"open": "o", "high": "h", "low": "l", "close": "c", "volume": "v"}
_AGGREGATIONS = {"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum"}


@dataclass(frozen=True)
class PineTerm:
    """The text of a Pine expression, with what is needed to use it inside another one."""

    text: str
    precedence: int = CALL
    is_int: bool = False
    has_gaps: bool = False  # it may become undefined again after its first defined value

    def operand(self, precedence: int) -> str:
        """The text, in parentheses if it binds less tightly than `precedence`."""
        return self.text if self.precedence >= precedence else f"({self.text})"


class ExpressionWriter:
    """Translates expressions, and collects the Pine declarations that they need.

    `inputs` are the declarations that read the chart's columns. `lines` are all the others, and come after them.
    """

    turn = "true"  # Pine code that is true on the bars where indicators update
    reserved: tuple[str, ...] = ()  # names that the order code declares, beyond those that every export has
    always_declared: tuple[Op, ...] = (Op.CALL, Op.REGIME, Op.COLUMN, Op.CLOCK_TEST, Op.ON)

    def __init__(self, spec: ExportSpec) -> None:
        self.spec = spec
        self.inputs: list[str] = []
        self.lines: list[str] = []
        self._names = IdentifierPool(self.reserved)
        self._terms: dict[Expr, PineTerm] = {}
        self._htf_writers: dict[str, HigherTimeframeWriter] = {}
        self._requests = Requests(spec, self._names)
        params = {Expr(Op.PARAM, name=param.name): param.name for param in spec.rule.params}
        lets = {expr: name for name, expr in reversed(list(spec.rule.lets.items())) if _is_computed(expr)}
        self._user_names = {expr: self._names.claim(name) for expr, name in (params | lets).items()}

    def term(self, expr: Expr) -> PineTerm:
        """The expression in Pine. Any variable that it needs is declared first."""
        for node in walk([expr], Op.HTF):
            if node not in self._terms:
                self._terms[node] = self._write(node)
                if node in self._user_names or node.op in self.always_declared:
                    self._variable(node)
        return self._terms[expr]

    def integer(self, expr: Expr) -> str:
        """A constant whole number, such as a length in bars, as Pine code of type int."""
        term = self.term(expr)
        return term.text if term.is_int else f"math.round({term.text})"

    def _variable(self, node: Expr) -> str:
        """The name of the variable that holds a translated node. It is declared on first use."""
        term = self._terms[node]
        if term.precedence < IDENTIFIER:
            name = self._user_names.get(node) or self._names.claim(self._label(node))
            kind = "bool" if node.kind is Kind.CONDITION else "int" if term.is_int else "float"
            self.lines.append(f"{kind} {name} = {term.text}")
            self._terms[node] = replace(term, text=name, precedence=IDENTIFIER)
        return self._terms[node].text

    def _label(self, node: Expr) -> str:
        """A name that says what the node is, such as `ema_fast`."""
        if not node.name:
            return "test" if node.kind is Kind.CONDITION else "value"
        if node.op is Op.HTF:
            return f"htf_{node.name}"
        if node.op is Op.ON:
            return "other"
        if node.op is Op.CLOCK_TEST and node.name[0].isdigit():
            return "inSession"
        shown = [self._terms[arg].text for arg in node.args if arg.op in (Op.NUMBER, Op.PARAM)]
        return re.sub(r"\W", "_", "_".join([node.name.lower(), *shown]))

    def _write(self, node: Expr) -> PineTerm:
        """Translate one node, whose arguments are translated already."""
        match node.op:
            case Op.CALL:
                return self._call(node)
            case Op.HTF:
                if node.name not in self._htf_writers:
                    self._htf_writers[node.name] = HigherTimeframeWriter(self, Timeframe.parse(node.name))
                return self._htf_writers[node.name].last_closed(node.args[0])
            case Op.ON:
                return self._on_other_market(node)
            case Op.IF:
                return self._choice(node)
            case Op.COLUMN | Op.REGIME | Op.CLOCK_TEST if body := definition(node):
                return self.term(body)
            case Op.COLUMN:
                return self._column(node.name)
        if node.kind is Kind.CONSTANT:
            return self._constant(node)
        has_gaps = node.kind is Kind.SERIES and any(self._terms[arg].has_gaps for arg in node.args)
        if node.op in _SAFE_FUNCTIONS and not (node.op is Op.DIVIDE and self._never_zero(node.args[1])):
            args = ", ".join(self._terms[arg].text for arg in node.args)
            return PineTerm(f"{_SAFE_FUNCTIONS[node.op]}({args})", has_gaps=True)
        return replace(self._operation(node), has_gaps=has_gaps)

    def _operation(self, node: Expr) -> PineTerm:
        """Translate an operator or a math function. Every `Op` is listed, so mypy reports one that is missing."""
        args = [self._terms[arg] for arg in node.args]
        match node.op:
            case Op.OR:
                return _infix(node.op, args, LOGICAL_OR)
            case Op.AND:
                return _infix(node.op, args, LOGICAL_AND)
            case Op.BELOW | Op.AT_MOST | Op.ABOVE | Op.AT_LEAST | Op.EQUALS:
                return _infix(node.op, args, COMPARISON)
            case Op.ADD | Op.SUBTRACT:
                return _infix(node.op, args, SUM)
            case Op.MULTIPLY | Op.DIVIDE:
                return _infix(node.op, args, PRODUCT)
            case Op.DIFFERS:  # this form is false on an undefined value, whatever Pine's `!=` gives there
                return PineTerm(f"math.abs({args[0].operand(SUM)} - {args[1].operand(PRODUCT)}) > 0", COMPARISON)
            case Op.CROSSES_ABOVE | Op.CROSSES_BELOW:
                now, before = (">", "<=") if node.op is Op.CROSSES_ABOVE else ("<", ">=")
                (left, left_before), (right, right_before) = map(self._current_and_previous, node.args)
                return PineTerm(f"{left} {now} {right} and {left_before} {before} {right_before}", LOGICAL_AND)
            case Op.HISTORY:
                return self._history(node)
            case Op.NOT:
                return PineTerm(f"not {args[0].operand(CALL)}", UNARY)
            case Op.NEGATE:
                return PineTerm(f"-{args[0].operand(CALL)}", SUM)
            case Op.CHOOSE:
                return PineTerm("{} ? {} : {}".format(*(arg.operand(LOGICAL_OR) for arg in args)), TERNARY)
            case Op.ABS | Op.MIN | Op.MAX | Op.SQRT | Op.LOG | Op.FLOOR:
                return PineTerm(f"math.{node.op}({', '.join(arg.text for arg in args)})")
            case Op.NUMBER | Op.PARAM | Op.COLUMN | Op.CALL | Op.HTF | Op.REGIME | Op.IF | Op.CLOCK_TEST | Op.ON:
                raise ValueError(f"A {node.op.name} node is no operator; `_write` translates it.")
            case Op.LONGER | Op.CLOSED | Op.OTHER | Op.RECORD | Op.INVALID:
                raise ValueError(f"A {node.op.name} node is in no parsed rule, so it has no Pine form.")
            case Op.REQUEST | Op.STEPPED | Op.TIME | Op.APPLIED:
                raise ValueError(f"A {node.op.name} node comes from Pine, whose export is its own text.")
            case _:
                assert_never(node.op)

    def _on_other_market(self, node: Expr) -> PineTerm:
        """Translate an ON. A condition is requested as 1 or 0."""
        inner, is_condition = bind(node.args[0], self.spec.values), node.kind is Kind.CONDITION
        writer = ExpressionWriter(spec_of_reference(self.spec, node.name))
        term = writer.term(Expr(Op.IF, (inner, number(1), number(0))) if is_condition else inner)
        lines, text = self._requests.write(node.name, [*writer.inputs, *writer.lines], term.text)
        self.lines += lines
        return (
            PineTerm(f"({text}) > 0", COMPARISON) if is_condition else PineTerm(text, TERNARY, has_gaps=term.has_gaps)
        )

    def _choice(self, node: Expr) -> PineTerm:
        """Translate an IF. Like every series it is undefined before the first bar, even if it chooses a constant."""
        test, a, b = (self._terms[arg].operand(LOGICAL_OR) for arg in node.args)
        text = f"{test} ? {a} : {b}"
        if any(arg.kind is Kind.CONSTANT for arg in node.args):
            text = f"na({self.term(column('close')).text}) ? na : {text}"
        return PineTerm(text, TERNARY, has_gaps=any(arg.op is not Op.NUMBER for arg in node.args[1:]))

    def _constant(self, node: Expr) -> PineTerm:
        value = self._value(node)
        if not math.isfinite(value):
            return PineTerm("float(na)")
        if node.args and abs(value) < LARGEST_INT and not (node.op is Op.SQRT and value == 0):
            is_int = node.op in _INT_PRESERVING and all(self._terms[arg].is_int for arg in node.args)
            return replace(self._operation(node), is_int=is_int or node.op is Op.FLOOR)
        text = literal(value)
        return PineTerm(text, SUM if value < 0 else CALL, is_int=text.lstrip("-").isdecimal())

    def _value(self, node: Expr) -> float:
        return float(constant(node, self.spec.values))

    def _never_zero(self, node: Expr) -> bool:
        return node.kind is Kind.CONSTANT and abs(self._value(node)) > EQUAL

    def _history(self, node: Expr) -> PineTerm:
        source, back = node.args[0], self.integer(node.args[1])
        text = f"{self._variable(source)}[{back}]"
        if source.kind is Kind.CONDITION and any(map(_can_be_true_without_bars, walk([source]))):
            return PineTerm(f"known[{back}] and {text}", LOGICAL_AND)
        return PineTerm(text)

    def _current_and_previous(self, node: Expr) -> tuple[str, str]:
        if node.kind is Kind.CONSTANT:
            return self._terms[node].text, self._terms[node].text
        return self._variable(node), f"{self._variable(node)}[1]"

    def _call(self, node: Expr) -> PineTerm:
        """Translate an indicator, by its Pine template or else by its formula."""
        entry = TABLE[node.name]
        given: dict[str, str] = {}
        args = []
        for arg, argument in zip(node.args, entry.arguments, strict=True):
            if argument.role is Role.SERIES:
                arg = as_series(arg)
                if self.term(arg).has_gaps and node.name != "hold":
                    self.term(arg := Expr(Op.CALL, (arg,), "hold"))
                given[argument.name] = self._variable(arg)
            elif argument.role is not Role.CONDITION:
                given[argument.name] = self.integer(arg) if argument.role is Role.LENGTH else self.term(arg).text
            args.append(arg)
        if template := self._template(entry):
            return PineTerm(
                template.format(turn=self.turn, **given), PRODUCT if template.endswith("{divisor})") else CALL
            )
        body = definition(node.with_args(args))
        if body is None:
            raise ValueError(f"{node.name} has neither a Pine template nor a formula")
        if (
            body.op is Op.CALL
            and self._template(TABLE[body.name])
            and body not in self._terms
            and body not in self._user_names
        ):
            for arg in body.args:
                self.term(arg)
            return self._call(body)  # so the variable is named after the formula, and not after its last step
        return self.term(body)

    def _template(self, entry: Indicator) -> str | None:
        return entry.pine

    def _column(self, name: str) -> PineTerm:
        """Declare a column of the chart. It is undefined before the export's first bar, so averages start as in
        arenalab.
        """
        variable = _COLUMN_VARIABLES.get(name) or self._names.claim(f"bar{name.capitalize()}")
        if name in _COLUMN_VARIABLES or name == TICK:
            value = "TICK" if name == TICK else name
        elif name in ("hour", "minute") and not self.spec.timeframe.intraday:
            value = calendar_column(name, in_utc("barTime"))
        else:
            value = calendar_column(name, trading_moment(self.spec) if name == "date" else bar_moment(self.spec))
        self.inputs.append(f"float {variable} = known ? {value} : na")
        return PineTerm(variable, IDENTIFIER)


class HigherTimeframeWriter(ExpressionWriter):
    """Translates what is inside `HTF(...)`. Its values are those of the last closed bar of the higher timeframe.

    `request.security` is not used, because its bars follow TradingView's sessions and daily feed, and not the Lab's
    data.
    """

    always_declared = (*ExpressionWriter.always_declared, Op.HISTORY)

    def __init__(self, chart: ExpressionWriter, timeframe: Timeframe) -> None:
        self.spec, self.inputs, self.lines, self._names = chart.spec, chart.inputs, chart.lines, chart._names
        self._terms, self._user_names, self._chart, self._suffix = {}, {}, chart, f"_{timeframe}"
        self._intraday = timeframe.intraday
        self._start, self.turn = (self._names.claim(stem + self._suffix) for stem in ("start", "turn"))
        self.inputs += [
            comment(f"The {timeframe} bars are built from the chart's own bars. Their values change on the first bar"),
            comment("of the next period, as with request.security of x[1] and lookahead_on."),
            f"int {self._start} = {period_start(self.spec, timeframe)}",
            f"bool {self.turn} = known[1] and {self._start} != {self._start}[1]",
        ]

    def last_closed(self, inner: Expr) -> PineTerm:
        """The expression as the chart reads it: false or undefined until a higher-timeframe bar has closed."""
        term = self.term(inner)
        if inner.kind is Kind.CONDITION and any(map(_can_be_true_without_bars, walk([inner]))):
            return PineTerm(f"not na({self.term(column('close')).text}) and {term.operand(LOGICAL_AND)}", LOGICAL_AND)
        return replace(term, precedence=min(term.precedence, CALL))  # so that a `let` still gets its own name

    def _write(self, node: Expr) -> PineTerm:
        return self._chart.term(node) if node.op is Op.PARAM else super()._write(node)

    def _label(self, node: Expr) -> str:
        return super()._label(node) + self._suffix

    def _template(self, entry: Indicator) -> str | None:
        return None if entry.formula else entry.stepped or entry.pine

    def _column(self, name: str) -> PineTerm:
        if name in _AGGREGATIONS or name == TICK:
            value = self._chart.term(column(name)).text
        else:
            start = on_trading_clock(self.spec, self._start) if name == "date" and self._intraday else self._start
            value = f"known ? {calendar_column(name, in_utc(start))} : na"
        return PineTerm(f"htfBar({self.turn}, {value}, {string(_AGGREGATIONS.get(name, 'first'))})")

    def _history(self, node: Expr) -> PineTerm:
        source, back = self._variable(node.args[0]), self.integer(node.args[1])
        if node.kind is Kind.CONDITION:
            return PineTerm(f"htfBack({self.turn}, {source} ? 1.0 : 0.0, {back}) > 0", COMPARISON)
        return PineTerm(f"htfBack({self.turn}, {source}, {back})")

    def _current_and_previous(self, node: Expr) -> tuple[str, str]:
        if node.kind is Kind.CONSTANT:
            return super()._current_and_previous(node)
        return self._variable(node), self.term(Expr(Op.HISTORY, (node, number(1)))).text


def _infix(op: Op, args: list[PineTerm], precedence: int) -> PineTerm:
    """The arguments joined by an operator. An `and` inside an `or` is put in parentheses, for the reader."""
    first = args[0].operand(COMPARISON if op is Op.OR else precedence)
    rest = (arg.operand(max(precedence + 1, COMPARISON)) for arg in args[1:])
    return PineTerm(f" {op} ".join([first, *rest]), precedence)


def _is_computed(node: Expr) -> bool:
    """Whether the node is more than a bare number or column. A `let` must not rename every use of those."""
    return bool(node.args or definition(node))


def _can_be_true_without_bars(node: Expr) -> bool:
    """Whether the node can make a condition true before the first bar, where the Lab takes all conditions as false."""
    match node.op:
        case Op.NOT:
            return True
        case Op.REGIME:
            return node.name == "NEUTRAL"
        case (
            Op.BELOW
            | Op.AT_MOST
            | Op.ABOVE
            | Op.AT_LEAST
            | Op.EQUALS
            | Op.DIFFERS
            | Op.CROSSES_ABOVE
            | Op.CROSSES_BELOW
        ):
            return all(arg.kind is Kind.CONSTANT for arg in node.args)
        case Op.AND | Op.OR | Op.HISTORY | Op.HTF:  # true only through an argument, which the caller also checks
            return False
        case Op.NUMBER | Op.PARAM | Op.COLUMN | Op.CALL | Op.LONGER | Op.CLOSED | Op.RECORD | Op.INVALID | Op.CHOOSE:
            return False
        case Op.NEGATE | Op.ADD | Op.SUBTRACT | Op.MULTIPLY | Op.DIVIDE | Op.IF | Op.CLOCK_TEST:
            return False
        case Op.ABS | Op.MIN | Op.MAX | Op.SQRT | Op.LOG | Op.FLOOR | Op.ON | Op.OTHER:
            return False
        case Op.REQUEST | Op.STEPPED | Op.TIME | Op.APPLIED:
            return False
        case _:
            assert_never(node.op)
