"""Writes expressions as Pine declarations.

Pine skips the right side of `and`, `or` and `?:` when it can, and a skipped call loses a bar of its history. So every
call that remembers, and every value that is read with `[n]`, is declared at the top level, where it runs on each bar.
"""

import math
import re
from dataclasses import dataclass, replace

from arenalab.core.arrays import EQUAL
from arenalab.core.times import Timeframe
from arenalab.indicators import TABLE, Indicator, Role
from arenalab.ir.arithmetic import constant
from arenalab.ir.expr import MIRRORED, Expr, Kind, Op, column, number, walk
from arenalab.passes.expand import as_series, definition
from arenalab.tradingview.export.calendar import bar_clock, in_utc, period_start, reading
from arenalab.tradingview.export.literals import LARGEST_INT, Names, comment, literal, string
from arenalab.tradingview.export.spec import ExportSpec

CHOICE, EITHER, BOTH, TEST, SUM, PRODUCT, PREFIX, CALL, WORD = range(9)  # how tightly a text binds
_INFIX = {
    Op.OR: EITHER,
    Op.AND: BOTH,
    **dict.fromkeys((Op.BELOW, Op.AT_MOST, Op.ABOVE, Op.AT_LEAST, Op.EQUALS), TEST),
    Op.ADD: SUM,
    Op.SUBTRACT: SUM,
    Op.MULTIPLY: PRODUCT,
    Op.DIVIDE: PRODUCT,
}
_GUARDED = {Op.DIVIDE: "divide", Op.SQRT: "squareRoot", Op.LOG: "logarithm"}
_CROSSES = {Op.CROSSES_ABOVE: (">", "<="), Op.CROSSES_BELOW: ("<", ">=")}
_KEEP_WHOLE = (Op.NEGATE, Op.ADD, Op.SUBTRACT, Op.MULTIPLY, Op.ABS, Op.MIN, Op.MAX)
_COLUMNS = {"open": "o", "high": "h", "low": "l", "close": "c", "volume": "v"}
_PARTS = {"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum"}


@dataclass(frozen=True)
class Term:
    """A Pine expression. `whole`: its type is int. `holes`: it may turn undefined after it was first defined."""

    text: str
    binding: int = CALL
    whole: bool = False
    holes: bool = False

    def within(self, binding: int) -> str:
        """The text as an operand that must bind at least this tightly."""
        return self.text if self.binding >= binding else f"({self.text})"


class Writer:
    """Collects the declarations that some expressions need: `inputs` read the chart, and `lines` follow them."""

    turn = "true"
    declared: tuple[Op, ...] = (Op.CALL, Op.REGIME, Op.COLUMN)

    def __init__(self, spec: ExportSpec) -> None:
        self.spec = spec
        self.inputs: list[str] = []
        self.lines: list[str] = []
        self._names = Names()
        self._terms: dict[Expr, Term] = {}
        self._longer: dict[str, LongerWriter] = {}
        params = {Expr(Op.PARAM, name=param.name): param.name for param in spec.rule.params}
        lets = {expr: name for name, expr in reversed(list(spec.rule.lets.items())) if _computed(expr)}
        self._own = {expr: self._names.claim(name) for expr, name in (params | lets).items()}

    def term(self, expr: Expr) -> Term:
        """The expression in Pine, once all that it needs is declared."""
        for node in walk([expr], Op.HTF):
            if node not in self._terms:
                self._terms[node] = self._write(node)
                if node in self._own or node.op in self.declared:
                    self._variable(node)
        return self._terms[expr]

    def count(self, expr: Expr) -> str:
        """A constant that is a whole number, with the type int."""
        term = self.term(expr)
        return term.text if term.whole else f"math.round({term.text})"

    def _variable(self, node: Expr) -> str:
        """The name of a written node, which is declared now if it has none."""
        term = self._terms[node]
        if term.binding < WORD:
            name = self._own.get(node) or self._names.claim(self._label(node))
            kind = "bool" if node.kind is Kind.CONDITION else "int" if term.whole else "float"
            self.lines.append(f"{kind} {name} = {term.text}")
            self._terms[node] = replace(term, text=name, binding=WORD)
        return self._terms[node].text

    def _label(self, node: Expr) -> str:
        """A name that says what the node is, such as `ema_fast`."""
        if not node.name:
            return "test" if node.kind is Kind.CONDITION else "value"
        if node.op is Op.HTF:
            return f"htf_{node.name}"
        shown = [self._terms[arg].text for arg in node.args if arg.op in (Op.NUMBER, Op.PARAM)]
        return re.sub(r"\W", "_", "_".join([node.name.lower(), *shown]))

    def _write(self, node: Expr) -> Term:
        if node.op is Op.CALL:
            return self._call(node)
        if node.op is Op.HTF:
            if node.name not in self._longer:
                self._longer[node.name] = LongerWriter(self, Timeframe.parse(node.name))
            return self._longer[node.name].closed(node.args[0])
        if body := definition(node):
            return self.term(body)
        if node.op is Op.COLUMN:
            return self._column(node.name)
        if node.kind is Kind.CONSTANT:
            return self._constant(node)
        holes = node.kind is Kind.SERIES and any(self._terms[arg].holes for arg in node.args)
        if node.op in _GUARDED and not (node.op is Op.DIVIDE and self._never_zero(node.args[1])):
            return Term(f"{_GUARDED[node.op]}({', '.join(self._terms[arg].text for arg in node.args)})", holes=True)
        if node.op is Op.HISTORY:
            return replace(self._history(node), holes=holes)
        if node.op in _CROSSES:
            (now, then), (a, b) = _CROSSES[node.op], map(self._now_and_before, node.args)
            return Term(f"{a[0]} {now} {b[0]} and {a[1]} {then} {b[1]}", BOTH)
        return replace(self._operation(node), holes=holes)

    def _operation(self, node: Expr) -> Term:
        args = [self._terms[arg] for arg in node.args]
        if node.op in _INFIX:
            binding = _INFIX[node.op]
            first = args[0].within(TEST if node.op is Op.OR else binding)
            rest = (arg.within(max(binding + 1, TEST)) for arg in args[1:])
            return Term(f" {node.op} ".join([first, *rest]), binding)
        if node.op is Op.DIFFERS:  # false on an undefined value, whatever `!=` makes of one
            return Term(f"math.abs({args[0].within(SUM)} - {args[1].within(PRODUCT)}) > 0", TEST)
        if node.op is Op.NOT:
            return Term(f"not {args[0].within(CALL)}", PREFIX)
        if node.op is Op.NEGATE:
            return Term(f"-{args[0].within(CALL)}", SUM)
        if node.op is Op.CHOOSE:
            return Term("{} ? {} : {}".format(*(arg.within(EITHER) for arg in args)), CHOICE)
        return Term(f"math.{node.op}({', '.join(arg.text for arg in args)})")

    def _constant(self, node: Expr) -> Term:
        value = self._value(node)
        if not math.isfinite(value):
            return Term("float(na)")
        if node.args and abs(value) < LARGEST_INT and not (node.op is Op.SQRT and value == 0):
            whole = node.op in _KEEP_WHOLE and all(self._terms[arg].whole for arg in node.args)
            return replace(self._operation(node), whole=whole or node.op is Op.FLOOR)
        text = literal(value)
        return Term(text, SUM if value < 0 else CALL, whole=text.lstrip("-").isdecimal())

    def _value(self, node: Expr) -> float:
        return float(constant(node, self.spec.values))

    def _never_zero(self, node: Expr) -> bool:
        return node.kind is Kind.CONSTANT and abs(self._value(node)) > EQUAL

    def _history(self, node: Expr) -> Term:
        source, back = node.args[0], self.count(node.args[1])
        text = f"{self._variable(source)}[{back}]"
        if source.kind is Kind.CONDITION and any(map(_true_without_bars, walk([source]))):
            return Term(f"known[{back}] and {text}", BOTH)
        return Term(text)

    def _now_and_before(self, node: Expr) -> tuple[str, str]:
        if node.kind is Kind.CONSTANT:
            return self._terms[node].text, self._terms[node].text
        return self._variable(node), f"{self._variable(node)}[1]"

    def _call(self, node: Expr) -> Term:
        entry = TABLE[node.name]
        given: dict[str, str] = {}
        args = []
        for arg, argument in zip(node.args, entry.arguments, strict=True):
            if argument.role is Role.SERIES:
                arg = as_series(arg)
                if self.term(arg).holes and node.name != "hold":
                    self.term(arg := Expr(Op.CALL, (arg,), "hold"))
                given[argument.name] = self._variable(arg)
            else:
                given[argument.name] = self.count(arg) if argument.role is Role.LENGTH else self.term(arg).text
            args.append(arg)
        if form := self._form(entry):
            return Term(form.format(turn=self.turn, **given), PRODUCT if form.endswith("{divisor})") else CALL)
        body = definition(node.with_args(args))
        if body is None:
            raise ValueError(f"{node.name} has neither a Pine form nor a formula")
        if body.op is Op.CALL and self._form(TABLE[body.name]) and body not in self._terms and body not in self._own:
            for arg in body.args:
                self.term(arg)
            return self._call(body)  # declared under the formula's name, not under that of its last step
        return self.term(body)

    def _form(self, entry: Indicator) -> str | None:
        return entry.pine

    def _column(self, name: str) -> Term:
        """A column of the chart, undefined before the Lab's first bar so that every average seeds as the Lab's did."""
        variable = _COLUMNS.get(name) or self._names.claim(f"bar{name.capitalize()}")
        at = bar_clock(self.spec) if name == "dayofweek" or self.spec.timeframe.intraday else in_utc("barTime")
        self.inputs.append(f"float {variable} = known ? {name if name in _COLUMNS else reading(name, at)} : na")
        return Term(variable, WORD)


class LongerWriter(Writer):
    """Writes what is inside HTF. Its values are those of the last closed longer bar, and hold until the next closes.

    `request.security` is not used: its bars follow TradingView's sessions and daily feed, and not the Lab's.
    """

    declared = (*Writer.declared, Op.HISTORY)

    def __init__(self, chart: Writer, timeframe: Timeframe) -> None:
        self.spec, self.inputs, self.lines, self._names = chart.spec, chart.inputs, chart.lines, chart._names
        self._terms, self._own, self._chart, self._suffix = {}, {}, chart, f"_{timeframe}"
        self._start, self.turn = (self._names.claim(stem + self._suffix) for stem in ("start", "turn"))
        self.inputs += [
            comment(f"{timeframe} bars are built from the chart's own. As with request.security of x[1] and"),
            comment("lookahead_on, their values change on the first bar of the next period."),
            f"int {self._start} = {period_start(self.spec, timeframe)}",
            f"bool {self.turn} = known[1] and {self._start} != {self._start}[1]",
        ]

    def closed(self, inner: Expr) -> Term:
        """The expression as the chart reads it: false or undefined until a longer bar has closed."""
        term = self.term(inner)
        if inner.kind is Kind.CONDITION and any(map(_true_without_bars, walk([inner]))):
            return Term(f"not na({self.term(column('close')).text}) and {term.within(BOTH)}", BOTH)
        return replace(term, binding=min(term.binding, CALL))  # so that a `let` still gets its own name

    def _write(self, node: Expr) -> Term:
        return self._chart.term(node) if node.op is Op.PARAM else super()._write(node)

    def _label(self, node: Expr) -> str:
        return super()._label(node) + self._suffix

    def _form(self, entry: Indicator) -> str | None:
        return None if entry.formula else entry.stepped or entry.pine

    def _column(self, name: str) -> Term:
        if name in _PARTS:
            value = self._chart.term(column(name)).text
        else:
            value = f"known ? {reading(name, in_utc(self._start))} : na"
        return Term(f"htfBar({self.turn}, {value}, {string(_PARTS.get(name, 'first'))})")

    def _history(self, node: Expr) -> Term:
        source, back = self._variable(node.args[0]), self.count(node.args[1])
        if node.kind is Kind.CONDITION:
            return Term(f"htfBack({self.turn}, {source} ? 1.0 : 0.0, {back}) > 0", TEST)
        return Term(f"htfBack({self.turn}, {source}, {back})")

    def _now_and_before(self, node: Expr) -> tuple[str, str]:
        if node.kind is Kind.CONSTANT:
            return super()._now_and_before(node)
        return self._variable(node), self.term(Expr(Op.HISTORY, (node, number(1)))).text


def _computed(node: Expr) -> bool:
    """Whether it is more than one number or column, whose every use a `let` would otherwise rename."""
    return bool(node.args or definition(node))


def _true_without_bars(node: Expr) -> bool:
    """Whether it can make a condition true before the Lab's first bar, where the Lab takes every one as false."""
    fixed = node.op in MIRRORED and all(arg.kind is Kind.CONSTANT for arg in node.args)
    return fixed or node.op is Op.NOT or (node.op is Op.REGIME and node.name == "NEUTRAL")
