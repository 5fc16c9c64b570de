"""A Pratt parser from tokens to an expression. It checks names and types as it goes, and reports every fault."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from arenalab.core.errors import Code, LabError, did_you_mean, quoted
from arenalab.core.periods import is_period
from arenalab.core.times import Timeframe
from arenalab.indicators import TABLE, Indicator, Role
from arenalab.indicators.table import MAX_LENGTH
from arenalab.ir.expr import COLUMNS, MATHS, MIRRORED, REGIMES, Expr, Kind, Op, column, joined, number, operands, walk
from arenalab.ir.problems import Constraint, Problem, Problems, script_error
from arenalab.languages.arena.names import Names
from arenalab.languages.arena.tokens import Token

MAX_DEPTH = 100
MAX_PARTS = 10_000
MAX_CALLS = 500
MAX_NUMBER = 1e15
INVALID = Expr(Op.INVALID)
BINDING = {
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
_INFIX = {str(op): op for op in BINDING if op not in (Op.NOT, Op.NEGATE)} | {"crosses": Op.CROSSES_ABOVE}
_FORMULA_MATHS = {**MATHS, Op.FLOOR: 1, Op.CHOOSE: 3}
_SPELLINGS = {
    **dict.fromkeys(("crossover", "crosses_above", "cross"), "a crosses above b"),
    **dict.fromkeys(("crossunder", "crosses_below"), "a crosses below b"),
    "=": "==", "=>": ">=", "=<": "<=", "<>": "!=", "&&": "and", "&": "and", "||": "or", "|": "or", "!": "not",
    "above": ">", "below": "<", "**": "x * x", "^": "x * x", "\u2265": ">=", "\u2264": "<=", "\u2260": "!=",
    **dict.fromkeys(("htf", "security"), 'HTF("1d", x)'),
    **dict.fromkeys(("true", "false"), "a > b"),
    **dict.fromkeys(("bull", "bear", "neutral"), "regime == BULL"),
}  # fmt: skip
_CALENDAR = ("time", "date", "year", "month", "day", "dayofmonth", "bar_index")
_OFFERS = 50  # a "did you mean" is slow: it is for this many problems, and among this many of the script's names


@dataclass
class Scope:
    """The script's own names, and what parsing finds. A formula of the table may use its building blocks too."""

    names: dict[str, Expr] = field(default_factory=dict)
    problems: Problems = field(default_factory=Problems)
    constraints: list[Constraint] = field(default_factory=list)
    formula: bool = False
    declared: Names = field(default_factory=lambda: Names(()))
    unread: set[str] = field(default_factory=set)
    calls: set[Expr] = field(default_factory=set)
    parts: int = 0

    def spend(self, parts: int, at: Token | None = None) -> None:
        """Count the operands written so far. The limits keep every later step over the rule quick."""
        self.parts += parts
        if self.parts > MAX_PARTS or len(self.calls) > MAX_CALLS:
            raise _too_large(at, f"A rule may have {MAX_PARTS:,} operands and {MAX_CALLS} distinct indicators at most")

    def join(self, op: Op, parts: Sequence[Expr], at: Token | None = None) -> Expr:
        self.spend(sum(len(operands(op, part)) for part in parts), at)
        return joined(op, parts)

    def report(self, at: Token, code: Code, message: str) -> Expr:
        self.problems.append(Problem(at.line, at.column, code, message))
        return INVALID

    def expect(self, expr: Expr, at: Token, what: str, condition: bool) -> Expr:
        """`expr` if it is a condition, or a number, as asked."""
        if expr is INVALID or (expr.kind is Kind.CONDITION) == condition:
            return expr
        fix = "a condition, not a number. Compare it with something, as in 'x > 0'."
        return self.report(at, Code.TYPE, f"{what} takes {fix if condition else 'a number, not a condition.'}")

    def demand(self, expr: Expr, at: Token, what: str, **limits: Any) -> Expr:
        """`expr` if it is the same on every bar; its limits are checked once the grid is known."""
        if expr is INVALID:
            return expr
        if expr.kind is not Kind.CONSTANT:
            return self.report(at, Code.TYPE, f"{what} must be a number or a param, the same on every bar.")
        self.spend(sum(len(node.args) for node in walk([expr])), at)
        self.constraints.append(Constraint(expr, what, at.line, at.column, **limits))
        return expr


class _Stop(Exception):
    """The rest of this expression cannot be read."""


def _too_large(at: Token | None, fault: str) -> LabError:
    line, column = (at.line, at.column) if at else (1, 1)
    return script_error([Problem(line, column, Code.SCRIPT_TOO_LARGE, f"{fault}. Simplify it.")])


def _period(text: str) -> str | None:
    """The one spelling of a timeframe that HTF takes."""
    try:
        timeframe = Timeframe.parse(text)
    except LabError:
        return None
    return str(timeframe) if is_period(timeframe) else None


def parse_expression(tokens: Sequence[Token], scope: Scope, usage: str = "") -> Expr:
    """The expression that the tokens spell, or `INVALID` with its problems in `scope`.

    After a syntax error it reads on from the next `and` or `or` outside brackets. `usage` explains leftover words.
    """
    parser, whole = _Parser(tokens, scope), True
    while True:
        try:
            expr = parser.expression()
            if parser.next.kind != "end":
                raise parser.unexpected("an operator or the end of the line", usage)
        except _Stop:
            if parser.recover():
                whole = False
                continue
            return INVALID
        return expr if whole else INVALID


class _Parser:
    def __init__(self, tokens: Sequence[Token], scope: Scope) -> None:
        last = tokens[-1]
        self.tokens = [Token("end", "", last.line, last.column + len(last.text)), *reversed(tokens)]
        self.scope = scope
        self.nesting = self.recursion = self.brackets = 0

    @property
    def next(self) -> Token:
        return self.tokens[-1]

    def take(self, word: str) -> bool:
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

    def close(self, bracket: str) -> None:
        if not self.take(bracket):
            raise self.unexpected(f"'{bracket}'")

    def unexpected(self, wanted: str, usage: str = "") -> _Stop:
        found = "the line ends" if self.next.kind == "end" else f"found {quoted(self.next.text)}"
        offer = f" Write '{_SPELLINGS[self.next.word]}'." if self.next.word in _SPELLINGS else usage
        if self.next.text == "%" and not usage:
            offer = " '%' only ends a size or a distance; elsewhere write 0.02 for 2%."
        self.scope.report(self.next, Code.SYNTAX, f"Expected {wanted}, but {found}.{offer}")
        return _Stop()

    def too_deep(self) -> LabError:
        return _too_large(self.next, f"This is nested {MAX_DEPTH} deep or more, with its `let` names written out")

    def node(self, op: Op, args: Sequence[Expr], name: str = "") -> Expr:
        if any(arg is INVALID for arg in args):
            self.scope.spend(len(args), self.next)
            return INVALID
        if op in (Op.AND, Op.OR):
            expr = self.scope.join(op, args, self.next)
        else:
            expr = Expr(op, tuple(args), name)
            if op is Op.CALL:
                self.scope.calls.add(expr)
            self.scope.spend(len(args), self.next)
        if expr.depth >= MAX_DEPTH:
            raise self.too_deep()
        return expr

    def expression(self, above: int = 0) -> Expr:
        if self.nesting >= MAX_DEPTH or self.recursion >= 2 * MAX_DEPTH:
            raise self.too_deep()
        self.nesting, self.recursion = self.nesting + 1, self.recursion + 1
        left = self.prefix()
        self.nesting -= 1  # brackets, calls and signs nest; the right side of an operator only recurses
        while (op := _INFIX.get(self.next.word)) and BINDING[op] > above:
            at = self.tokens.pop()
            if op is Op.CROSSES_ABOVE and not self.take("above"):
                if not self.take("below"):
                    raise self.unexpected("'above' or 'below'")
                op = Op.CROSSES_BELOW
            logical = op in (Op.AND, Op.OR)
            args = [left, self.expression(BINDING[op])]
            while logical and self.take(op):
                args.append(self.expression(BINDING[op]))
            if op in MIRRORED and left.op in MIRRORED:
                left = self.scope.report(at, Code.TYPE, "Comparisons do not chain. Write 'a < b and b < c'.")
            else:
                left = self.node(op, [self.scope.expect(arg, at, f"'{op}'", logical) for arg in args])
        self.recursion -= 1
        return left

    def prefix(self) -> Expr:
        at = self.next
        if self.take("not"):
            return self.node(Op.NOT, [self.scope.expect(self.expression(BINDING[Op.NOT]), at, "'not'", True)])
        if self.take("-") or self.take("+"):
            value = self.scope.expect(self.expression(BINDING[Op.NEGATE]), at, f"'{at.text}'", False)
            if at.text == "+":
                return value
            return number(-value.value) if value.op is Op.NUMBER else self.node(Op.NEGATE, [value])
        expr = self.atom()
        while self.take("["):
            at = self.next
            back = self.scope.demand(
                self.expression(), at, "The offset in [ ]", low=0, high=MAX_LENGTH, whole=True, looks_back=True
            )
            self.close("]")
            if expr.kind is not Kind.CONSTANT and back != number(0):
                expr = self.node(Op.HISTORY, [expr, back])
        return expr

    def atom(self) -> Expr:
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
        if at.word == "regime" and at.text not in self.scope.names:
            return self.regime()
        if at.word == "htf" and self.next.text == "(":
            return self.higher_timeframe(at)
        return self.named(at, self.arguments() if self.take("(") else None)

    def higher_timeframe(self, at: Token) -> Expr:
        self.pop()
        if len(self.next.text) < 2 or self.next.text[0] != '"':
            raise self.unexpected("a timeframe in double quotes", ' Call it as HTF("1d", x).')
        written = self.pop()
        if not (period := _period(written.text[1:-1])):
            message = 'HTF takes a whole part of a day such as "15m" or "4h", or "1d", "1w" or "1M".'
            self.scope.report(written, Code.TYPE, message)
        if not self.take(","):
            raise self.unexpected("','", ' Call it as HTF("1d", x).')
        inner = self.expression()
        self.close(")")
        if inner.reads_longer:
            return self.scope.report(at, Code.TYPE, "HTF does not nest. Take the inner one out of the outer.")
        if not period:
            return INVALID
        return inner if inner.kind is Kind.CONSTANT else self.node(Op.HTF, [inner], period)

    def regime(self) -> Expr:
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

    def arguments(self) -> list[tuple[Expr, Token]]:
        given: list[tuple[Expr, Token]] = []
        if self.take(")"):
            return given
        while not given or self.take(","):
            at = self.next
            if at.kind == "name" and self.tokens[-2].text == "=":
                self.scope.report(at, Code.SYNTAX, "Arguments have no names. Give the values alone, in order.")
                raise _Stop
            given.append((self.expression(), at))
        self.close(")")
        return given

    def named(self, at: Token, given: list[tuple[Expr, Token]] | None) -> Expr:
        scope = self.scope
        own = at.text if scope.formula else scope.declared.meant(at)
        if given is None and own is not None and own in scope.names:
            return scope.names[own]
        if at.word in (*COLUMNS, "price") or (scope.formula and at.word == "date"):
            if given is not None:
                return scope.report(at, Code.TYPE, f"{at.word} takes no arguments. An older bar is {at.word}[1].")
            return column("close" if at.word == "price" else at.word)
        maths: Mapping[Op, int] = _FORMULA_MATHS if scope.formula else MATHS
        if at.word in maths:
            return self.maths(Op(at.word), maths[Op(at.word)], at, given or [])
        if entry := TABLE.get(at.text if scope.formula else at.text.upper()):
            return self.call(entry, at, given or [])
        if own:
            return scope.report(at, Code.TYPE, f"{quoted(own)} is not a function.")
        if at.word in scope.unread:
            return INVALID
        return scope.report(at, Code.UNKNOWN_NAME, f"Unknown name {quoted(at.text)}.{self.offer(at)}")

    def offer(self, at: Token) -> str:
        word = at.word.rpartition(".")[2]
        if word in _SPELLINGS:
            return f" Write '{_SPELLINGS[word]}'."
        if word in _CALENDAR:
            return " A rule cannot read the calendar; it has hour, minute and dayofweek."
        if len(self.scope.problems) > _OFFERS:
            return ""
        own = islice(self.scope.declared.exact, _OFFERS)
        known = [*own, *COLUMNS, "price", *MATHS, *(name for name in TABLE if TABLE[name].public)]
        return did_you_mean(word, known) or " Define it under let or params; start_here lists the functions."

    def maths(self, op: Op, count: int, at: Token, given: list[tuple[Expr, Token]]) -> Expr:
        if len(given) != count:
            return self.scope.report(at, Code.TYPE, f"Call it as {op}({'x' if count == 1 else 'a, b'}).")
        if op is Op.CHOOSE:
            return self.node(op, [expr for expr, _ in given])
        return self.node(op, [self.scope.expect(expr, where, op, False) for expr, where in given])

    def call(self, entry: Indicator, at: Token, given: list[tuple[Expr, Token]]) -> Expr:
        given = given or [(number(value), at) for value in entry.bare]
        if entry.takes_source and len(given) == len(entry.arguments) - 1:
            given = [(column("close"), at), *given]
        if len(given) != len(entry.arguments):
            return self.scope.report(at, Code.TYPE, f"Call it as {entry.usage}.")
        args = []
        for (expr, where), argument in zip(given, entry.arguments, strict=True):
            what = f"{argument.name} in {entry.usage}"
            if argument.role is Role.SERIES:
                args.append(self.scope.expect(expr, where, what, False))
            elif argument.role is Role.LENGTH:
                low, high = entry.lengths
                args.append(self.scope.demand(expr, where, f"The length {what}", low=low, high=high, whole=True))
            else:
                args.append(self.scope.demand(expr, where, f"The value {what}"))
        return self.node(Op.CALL, args, entry.name)
