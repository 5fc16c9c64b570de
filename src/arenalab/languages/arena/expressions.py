"""Parses the tokens of one value into an expression, by operator precedence (a Pratt parser).

It checks names and types as it goes. It collects problems instead of stopping at the first, so that one error can
list them all.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from arenalab.core.errors import Code, LabError, quoted
from arenalab.core.periods import is_period
from arenalab.core.times import Timeframe
from arenalab.indicators import TABLE, Indicator, Role
from arenalab.indicators.table import MAX_LENGTH
from arenalab.ir.expr import (
    COLUMNS,
    MATHS,
    MIRRORED,
    NEW_DAY,
    REGIMES,
    TICK,
    Expr,
    Kind,
    Op,
    column,
    joined,
    number,
    operands,
    timeframes,
    walk,
)
from arenalab.ir.position import BARS_HELD
from arenalab.ir.problems import Constraint, Problem, Problems, script_error
from arenalab.languages.arena.advice import SPELLINGS, advice_for
from arenalab.languages.arena.names import OPERATOR_WORDS, TICK_WORDS, Names
from arenalab.languages.arena.sessions import session_minutes, session_name
from arenalab.languages.arena.tokens import Token

MAX_DEPTH = 100
MAX_OPERANDS = 10_000
MAX_CALLS = 500
MAX_REFERENCES = 8
MAX_NUMBER = 1e15
_PRICE_UNITS = ("point", "points", "pts", "pip", "pips")
INVALID = Expr(Op.INVALID)
PRECEDENCE = {
    Op.OR: 1,
    Op.AND: 2,
    Op.NOT: 3,
    **dict.fromkeys(MIRRORED, 4),
    Op.ADD: 5,
    Op.SUBTRACT: 5,
    Op.MULTIPLY: 6,
    Op.DIVIDE: 6,
    Op.NEGATE: 7,
}
"""The precedence of each operator. A higher number binds more tightly."""
_INFIX = {str(op): op for op in PRECEDENCE if op not in (Op.NOT, Op.NEGATE)} | {"crosses": Op.CROSSES_ABOVE}
_FORMULA_MATHS = {**MATHS, Op.FLOOR: 1, Op.CHOOSE: 3}
_MAX_SUGGESTIONS = 50  # "did you mean" is slow, so it serves this many problems and searches this many of the names


@dataclass
class Scope:
    """The state that all expressions of one script share: its names, its problems and its size so far."""

    names: dict[str, Expr] = field(default_factory=dict)  # the params, and the lets that are parsed so far
    problems: Problems = field(default_factory=Problems)
    constraints: list[Constraint] = field(default_factory=list)
    formula: bool = False  # it is a formula of the indicator table, which may use lower-case entries too
    declared: Names = field(default_factory=lambda: Names(()))  # every param and let, parsed or not
    unread: set[str] = field(default_factory=set)  # names that a line with an error may have defined
    calls: set[Expr] = field(default_factory=set)  # the distinct indicator calls
    references: set[str] = field(default_factory=set)  # the datasets that it reads with ON
    operand_count: int = 0

    def count_operands(self, count: int, at: Token | None = None) -> None:
        """Add to the count of operands, and refuse a rule past the size limits, which keep every later pass quick."""
        self.operand_count += count
        if self.operand_count > MAX_OPERANDS or len(self.calls) > MAX_CALLS:
            raise _too_large(
                at, f"A rule may have {MAX_OPERANDS:,} operands and {MAX_CALLS} distinct indicators at most"
            )

    def join(self, op: Op, parts: Sequence[Expr], at: Token | None = None) -> Expr:
        """The parts joined by `and` or `or`, counted toward the size limit."""
        self.count_operands(sum(len(operands(op, part)) for part in parts), at)
        return joined(op, parts)

    def report(self, at: Token, code: Code, message: str) -> Expr:
        """Record a problem at a token, and return `INVALID` to stand for the faulty part."""
        self.problems.append(Problem(at.line, at.column, code, message))
        return INVALID

    def expect(self, expr: Expr, at: Token, what: str, condition: bool) -> Expr:
        """`expr` if it is a condition (or a number, if `condition` is false). Otherwise it reports a problem."""
        if expr is INVALID or (expr.kind is Kind.CONDITION) == condition:
            return expr
        fix = "a condition, not a number. Compare it with something, as in 'x > 0'."
        return self.report(at, Code.TYPE, f"{what} takes {fix if condition else 'a number, not a condition.'}")

    def expect_constant(self, expr: Expr, at: Token, what: str, **limits: Any) -> Expr:
        """`expr` if it is the same on every bar. `limits` become a `Constraint`, checked once the grid is known."""
        if expr is INVALID:
            return expr
        if expr.kind is not Kind.CONSTANT:
            more = advice_for("highest_since_entry", ()) * (BARS_HELD in walk([expr]) and "length" in what)
            return self.report(at, Code.TYPE, f"{what} must be a number or a param, the same on every bar.{more}")
        self.count_operands(sum(len(node.args) for node in walk([expr])), at)
        self.constraints.append(Constraint(expr, what, at.line, at.column, **limits))
        return expr


class _Argument(NamedTuple):
    """One argument of a call, with the token at which it begins."""

    expr: Expr
    start: Token


class _Unreadable(Exception):
    """The rest of this expression cannot be read."""


def _too_large(at: Token | None, fault: str) -> LabError:
    line, column = (at.line, at.column) if at else (1, 1)
    return script_error([Problem(line, column, Code.SCRIPT_TOO_LARGE, f"{fault}. Simplify it.")])


def _htf_timeframe(text: str) -> str | None:
    """The standard spelling of a timeframe, such as `1d` for `24h`, or None if HTF does not accept it."""
    try:
        timeframe = Timeframe.parse(text)
    except LabError:
        return None
    return str(timeframe) if is_period(timeframe) else None


def _dataset_id(text: str) -> str | None:
    """The standard spelling of a dataset's id, such as `VIX:1d` for `vix:D`, or None if the text is not one."""
    symbol, _, timeframe = text.strip().rpartition(":")
    try:
        return f"{symbol.upper()}:{Timeframe.parse(timeframe)}" if re.fullmatch(r"[!-~]{1,64}", symbol) else None
    except LabError:
        return None


def parse_expression(tokens: Sequence[Token], scope: Scope, usage: str = "") -> Expr:
    """The expression that the tokens spell, or `INVALID` with its problems in `scope`.

    After a syntax error it reads on from the next `and` or `or` outside brackets. `usage` is the advice to
    give if words are left over.
    """
    parser, readable = _Parser(tokens, scope), True
    while True:
        try:
            expr = parser.expression()
            if parser.next.kind != "end":
                raise parser.unexpected("an operator or the end of the line", usage)
        except _Unreadable:
            if parser.recover():
                readable = False
                continue
            return INVALID
        return expr if readable else INVALID


class _Parser:
    """The parser of one value. `tokens` is a stack, with the next token last."""

    def __init__(self, tokens: Sequence[Token], scope: Scope) -> None:
        last = tokens[-1]
        self.tokens = [Token("end", "", last.line, last.column + len(last.text)), *reversed(tokens)]
        self.scope = scope
        self.nesting = self.recursion = self.brackets = 0

    @property
    def next(self) -> Token:
        return self.tokens[-1]

    def take(self, word: str) -> bool:
        """Consume the next token if it is `word`."""
        return self.next.word == word and bool(self.pop())

    def pop(self) -> Token:
        self.brackets += (self.next.text in ("(", "[")) - (self.next.text in (")", "]"))
        return self.tokens.pop()

    def recover(self) -> bool:
        """Skip past the next `and` or `or` outside brackets, if anything follows it."""
        self.nesting = self.recursion = 0
        while len(self.tokens) > 2:
            if self.pop().word in ("and", "or") and self.brackets <= 0:
                return True
        return False

    def close(self, bracket: str, usage: str = "") -> None:
        if not self.take(bracket):
            raise self.unexpected(f"'{bracket}'", usage)

    def unexpected(self, wanted: str, usage: str = "") -> _Unreadable:
        found = "the line ends" if self.next.kind == "end" else f"found {quoted(self.next.text)}"
        advice = f" Write '{SPELLINGS[self.next.word]}'." if self.next.word in SPELLINGS else usage
        if self.next.text == "%" and not usage:
            advice = (
                " '%' can only end a size or a distance. For a price 2% higher, multiply it by 1.02. As a ratio 2% is "
                "0.02, but ROC is in percent already."
            )
        elif self.next.text == ":" and not usage:
            advice = ' For a time of day, write SESSION("09:30-16:00"), or compare hour and minute.'
        elif self.next.word in _PRICE_UNITS and wanted.startswith("an operator"):
            advice = " A plain number is in points of price, so 20 pips are 0.0020. The other units are % and ticks."
        elif self.next.text == "$":
            advice = " There are no amounts of money. To limit a trade's loss, write 'size: risk 1%' and a stop_loss."
        elif self.next.word == "r" and wanted.startswith("an operator"):
            advice = " There is no unit R. Name the stop's distance under let, and multiply that, as in '2 * gap'."
        self.scope.report(self.next, Code.SYNTAX, f"Expected {wanted}, but {found}.{advice}")
        return _Unreadable()

    def too_deep(self) -> LabError:
        return _too_large(self.next, f"This is nested {MAX_DEPTH} levels deep or more, counting the lets that it uses")

    def node(self, op: Op, args: Sequence[Expr], name: str = "") -> Expr:
        """A new node, counted toward the size limits, or `INVALID` if an argument is."""
        if any(arg is INVALID for arg in args):
            self.scope.count_operands(len(args), self.next)
            return INVALID
        if op in (Op.AND, Op.OR):
            expr = self.scope.join(op, args, self.next)
        else:
            expr = Expr(op, tuple(args), name)
            if op is Op.CALL:
                self.scope.calls.add(expr)
            self.scope.count_operands(len(args), self.next)
        if expr.depth >= MAX_DEPTH:
            raise self.too_deep()
        return expr

    def expression(self, tighter_than: int = 0) -> Expr:
        """An operand, and every following operator whose precedence is above `tighter_than`."""
        if self.nesting >= MAX_DEPTH or self.recursion >= 2 * MAX_DEPTH:
            raise self.too_deep()
        self.nesting, self.recursion = self.nesting + 1, self.recursion + 1
        left = self.prefix()
        self.nesting -= 1  # brackets, calls and signs nest; the right side of an operator only recurses
        while (op := _INFIX.get(self.next.word)) and PRECEDENCE[op] > tighter_than:
            at = self.tokens.pop()
            if op is Op.CROSSES_ABOVE and not self.take("above"):
                if not self.take("below"):
                    raise self.unexpected("'above' or 'below'")
                op = Op.CROSSES_BELOW
            logical = op in (Op.AND, Op.OR)
            args = [left, self.expression(PRECEDENCE[op])]
            while logical and self.take(op):
                args.append(self.expression(PRECEDENCE[op]))
            if op in MIRRORED and left.op in MIRRORED:
                left = self.scope.report(at, Code.TYPE, "Comparisons cannot be chained. Write 'a < b and b < c'.")
            else:
                left = self.node(op, [self.scope.expect(arg, at, f"'{op}'", logical) for arg in args])
        self.recursion -= 1
        return left

    def prefix(self) -> Expr:
        """One operand. The script's own names are tried first, so that no word added to the language can hide one."""
        at = self.next
        if (own := self.own_value()) is not None:
            return self.with_unit(self.with_offsets(own))
        if self.take("not"):
            return self.node(Op.NOT, [self.scope.expect(self.expression(PRECEDENCE[Op.NOT]), at, "'not'", True)])
        if self.take("-") or self.take("+"):
            value = self.scope.expect(self.expression(PRECEDENCE[Op.NEGATE]), at, f"'{at.text}'", False)
            if at.text == "+":
                return value
            return number(-value.value) if value.op is Op.NUMBER else self.node(Op.NEGATE, [value])
        return self.with_unit(self.with_offsets(self.atom()))

    def with_unit(self, expr: Expr) -> Expr:
        """`expr` as an amount of price, if the word `ticks` follows it."""
        if self.next.word not in TICK_WORDS:
            return expr
        return self.node(Op.MULTIPLY, [self.scope.expect(expr, self.pop(), "'ticks'", False), column(TICK)])

    def own_name(self, token: Token) -> str | None:
        """The param or let that a token names. A formula's arguments match by exact spelling only."""
        return token.text if self.scope.formula else self.scope.declared.resolve(token)

    def own_value(self) -> Expr | None:
        """If the next token is a param or a let, and is not being called, consume it and return its value."""
        at = self.next
        if at.kind != "name" or at.word in OPERATOR_WORDS or self.tokens[-2].text == "(":
            return None
        name = self.own_name(at)
        if name is None or name not in self.scope.names:
            return None
        self.pop()
        return self.scope.names[name]

    def with_offsets(self, expr: Expr) -> Expr:
        """`expr` with each `[n]` that follows it."""
        while self.take("["):
            at = self.next
            offset = self.scope.expect_constant(
                self.expression(), at, "The offset in [ ]", low=0, high=MAX_LENGTH, whole=True, looks_back=True
            )
            self.close("]")
            if expr.kind is not Kind.CONSTANT and offset != number(0):
                expr = self.node(Op.HISTORY, [expr, offset])
        return expr

    def atom(self) -> Expr:
        """A number, an expression in brackets, a keyword's form, a column or a call."""
        at = self.next
        if self.take("("):
            expr = self.expression()
            self.close(")")
            return expr
        if at.kind not in ("number", "name") or at.word in _INFIX:
            raise self.unexpected("a number, a name or '('")
        self.tokens.pop()
        if at.kind == "number":
            if float(at.text) > MAX_NUMBER:
                return self.scope.report(at, Code.TYPE, f"A number may be {MAX_NUMBER:g} at most.")
            return number(float(at.text))
        if read_form := KEYWORD_FORMS.get(at.word):
            return read_form(self, at)
        is_call = self.take("(")
        if is_call and self.next.text.startswith('"'):  # such as close("VIX") or request.security("VIX", ...)
            raise self.unexpected("a number, a name or '('", advice_for("security", ()))
        return self.built_in(at, self.arguments() if is_call else None)

    def higher_timeframe(self, at: Token) -> Expr:
        """The rest of `HTF("1d", x)`."""
        if not self.take("("):
            return self.built_in(at, None)
        written = self.string("a timeframe in double quotes", ' Call it as HTF("1d", x).')
        if not (timeframe := _htf_timeframe(written.text[1:-1])):
            message = 'HTF takes "1d", "1w", "1M", or a timeframe that divides a day evenly, such as "15m" or "4h".'
            self.scope.report(written, Code.TYPE, message)
        if not self.take(","):
            raise self.unexpected("','", ' Call it as HTF("1d", x).')
        inner = self.expression()
        self.close(")")
        if inner.reads_other:
            return self.scope.report(at, Code.TYPE, "An ON cannot be inside an HTF. Put the HTF inside the ON.")
        if inner.reads_longer:
            return self.scope.report(at, Code.TYPE, "An HTF cannot be inside another HTF. Move the inner one out.")
        if not timeframe:
            return INVALID
        return inner if inner.kind is Kind.CONSTANT else self.node(Op.HTF, [inner], timeframe)

    def other_market(self, at: Token) -> Expr:
        """The rest of `ON("VIX:1d", x)`."""
        usage, scope = ' Call it as ON("VIX:1d", x).', self.scope
        if not self.take("("):
            return scope.report(at, Code.TYPE, usage.strip())
        written = self.string("a dataset's id in double quotes", usage)
        if not self.take(","):
            raise self.unexpected("','", usage)
        inner = self.expression()
        self.close(")")
        if not (name := _dataset_id(written.text[1:-1])):
            return scope.report(written, Code.TYPE, f"ON takes a dataset's whole id, with its timeframe.{usage}")
        scope.references.add(name)
        if len(scope.references) > MAX_REFERENCES:
            raise _too_large(at, f"A rule may read {MAX_REFERENCES} other datasets at most")
        if inner.reads_other:
            return scope.report(at, Code.TYPE, "An ON cannot be inside another ON. Move the inner one out.")
        scope.count_operands(len(parts := list(walk([inner]))) // 10, at)
        if column(TICK) in parts:
            return scope.report(at, Code.TYPE, "Ticks are those of the traded market. Move them out of the ON.")
        seconds = Timeframe.parse(name.rpartition(":")[2]).seconds
        if any(Timeframe.parse(longer).seconds <= seconds for longer in timeframes([inner])):
            return scope.report(at, Code.TYPE, f"An HTF inside this ON must be longer than the bars of {name}.")
        return inner if inner.kind is Kind.CONSTANT else self.node(Op.ON, [inner], name)

    def choice(self, at: Token) -> Expr:
        """The rest of `IF(condition, a, b)`, where `a` and `b` are both numbers or both conditions."""
        given = self.arguments() if self.take("(") else []
        if len(given) != 3:
            return self.scope.report(at, Code.TYPE, "Call it as IF(condition, a, b).")
        test = self.scope.expect(*given[0], "The first argument of IF", True)
        of_conditions = given[1].expr.kind is Kind.CONDITION
        if given[1].expr is INVALID:
            return INVALID
        a, b = given[1].expr, self.scope.expect(*given[2], "Like its second, the third argument of IF", of_conditions)
        if not of_conditions:
            return self.node(Op.IF, [test, a, b])
        return self.node(Op.OR, [self.node(Op.AND, [test, a]), self.node(Op.AND, [self.node(Op.NOT, [test]), b])])

    def session(self, at: Token) -> Expr:
        """The rest of `SESSION("09:30-16:00")`."""
        usage = ' Call it as SESSION("09:30-16:00").'
        if not self.take("("):
            return self.scope.report(at, Code.TYPE, usage.strip())
        written = self.string("two times in double quotes", usage)
        self.close(")", f"{usage} It follows the dataset's clock.")
        if minutes := session_minutes(written.text[1:-1]):
            return Expr(Op.CLOCK_TEST, name=session_name(*minutes))
        return self.scope.report(written, Code.TYPE, f"SESSION takes two different times on a 24-hour clock.{usage}")

    def new_day(self, at: Token) -> Expr:
        if self.take("("):
            self.arguments()
            return self.scope.report(at, Code.TYPE, "new_day takes no arguments.")
        return Expr(Op.CLOCK_TEST, name=NEW_DAY)

    def string(self, wanted: str, usage: str) -> Token:
        """The next token, which must be text in double quotes."""
        if len(self.next.text) < 2 or self.next.text[0] != '"':
            raise self.unexpected(wanted, usage)
        return self.pop()

    def regime(self, keyword: Token) -> Expr:
        """The rest of `regime == BULL` or `regime != BULL`."""
        equal = self.take("==")
        if not equal and not self.take("!="):
            raise self.unexpected("'==' or '!=' after regime")
        if self.next.kind != "name":
            raise self.unexpected("BULL, BEAR or NEUTRAL")
        at = self.tokens.pop()
        if at.text.upper() not in REGIMES:
            message = f"There is no regime {quoted(at.text)}. Use BULL, BEAR or NEUTRAL."
            return self.scope.report(at, Code.UNKNOWN_NAME, message)
        holds = Expr(Op.REGIME, name=at.text.upper())
        return holds if equal else Expr(Op.NOT, (holds,))

    def arguments(self) -> list[_Argument]:
        """The arguments of a call, after its opening bracket."""
        given: list[_Argument] = []
        if self.take(")"):
            return given
        while not given or self.take(","):
            at = self.next
            if at.kind == "name" and self.tokens[-2].text == "=":
                self.scope.report(at, Code.SYNTAX, "Arguments have no names. Give the values alone, in order.")
                raise _Unreadable
            given.append(_Argument(self.expression(), at))
        self.close(")")
        return given

    def built_in(self, at: Token, given: list[_Argument] | None) -> Expr:
        """A column, a function or an indicator. `given` is None if no brackets follow the name."""
        scope = self.scope
        if at.word in (*COLUMNS, "price") or (scope.formula and at.word == "date"):
            if given is not None:
                return scope.report(
                    at, Code.TYPE, f"{at.word} takes no arguments. For the bar before, write {at.word}[1]."
                )
            return column("close" if at.word == "price" else at.word)
        maths: Mapping[Op, int] = _FORMULA_MATHS if scope.formula else MATHS
        if at.word in maths:
            return self.maths(Op(at.word), maths[Op(at.word)], at, given or [])
        if indicator := TABLE.get(at.text if scope.formula else at.text.upper()):
            return self.call(indicator, at, given or [])
        if own := self.own_name(at):
            return scope.report(at, Code.TYPE, f"{quoted(own)} is not a function.")
        if at.word in scope.unread:
            return INVALID
        return scope.report(at, Code.UNKNOWN_NAME, f"Unknown name {quoted(at.text)}.{self.advice(at)}")

    def advice(self, at: Token) -> str:
        """Advice for an unknown name, with a leading space."""
        if len(self.scope.problems) > _MAX_SUGGESTIONS:
            return ""
        return advice_for(at.text, islice(self.scope.declared.exact, _MAX_SUGGESTIONS))

    def maths(self, op: Op, count: int, at: Token, given: list[_Argument]) -> Expr:
        if len(given) != count:
            return self.scope.report(at, Code.TYPE, f"Call it as {op}({'x' if count == 1 else 'a, b'}).")
        if op is Op.CHOOSE:
            return self.node(op, [expr for expr, _ in given])
        return self.node(op, [self.scope.expect(expr, start, op, False) for expr, start in given])

    def call(self, indicator: Indicator, at: Token, given: list[_Argument]) -> Expr:
        """A call of an indicator, with its default arguments filled in."""
        namesakes = (each for each in TABLE.values() if each.written_as == indicator.name)
        indicator = next((each for each in namesakes if len(each.arguments) == len(given)), indicator)
        given = given or [_Argument(number(value), at) for value in indicator.bare]
        if indicator.takes_source and len(given) == len(indicator.arguments) - 1:
            given = [_Argument(column("close"), at), *given]
        if len(given) != len(indicator.arguments):
            return self.scope.report(at, Code.TYPE, f"Call it as {indicator.usage}.")
        args = []
        for (expr, start), argument in zip(given, indicator.arguments, strict=True):
            what = f"{argument.name} in {indicator.usage}"
            if argument.role in (Role.SERIES, Role.CONDITION):
                args.append(self.scope.expect(expr, start, what, argument.role is Role.CONDITION))
            elif argument.role is Role.LENGTH:
                low, high = indicator.lengths
                args.append(
                    self.scope.expect_constant(expr, start, f"The length {what}", low=low, high=high, whole=True)
                )
            else:
                args.append(self.scope.expect_constant(expr, start, f"The value {what}"))
        return self.node(Op.CALL, args, indicator.name)


KEYWORD_FORMS: dict[str, Callable[[_Parser, Token], Expr]] = {
    "regime": _Parser.regime,
    "htf": _Parser.higher_timeframe,
    "on": _Parser.other_market,
    "if": _Parser.choice,
    "session": _Parser.session,
    NEW_DAY: _Parser.new_day,
}
"""Each keyword that begins an operand with a syntax of its own, and the method that reads the rest of it."""
