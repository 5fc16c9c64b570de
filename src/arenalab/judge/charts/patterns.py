"""A pattern: one condition of ArenaScript, and the horizons at which to look at what follows it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from arenalab.core.errors import Code, LabError
from arenalab.ir.expr import Expr, number, record
from arenalab.ir.grid import unmet_constraints
from arenalab.ir.problems import Problem, script_error
from arenalab.ir.rule import Amount, Measure, Rule, Side
from arenalab.languages.arena.expressions import Scope, parse_expression
from arenalab.languages.arena.lines import code_lines
from arenalab.languages.arena.readback import describe
from arenalab.languages.arena.tokens import tokenize

HORIZONS = (1, 5, 10, 20)
EXAMPLE = "RSI(14) crosses below 30 and close > SMA(200)"
_HINT = f"Send one condition with its numbers written out, such as: {EXAMPLE}"


@dataclass(frozen=True)
class Pattern:
    """A condition, and how many bars ahead to measure the return after it."""

    condition: Expr
    horizons: tuple[int, ...]

    @classmethod
    def parse(cls, text: str, horizons: Iterable[int] | None = None) -> "Pattern":
        """Problems are placed by line and column in `text` itself."""
        try:
            return cls(_condition(text), tuple(sorted(set(horizons or HORIZONS))))
        except LabError as error:
            raise LabError(error.code, error.message, _HINT, **{**error.details, "example": EXAMPLE}) from None

    @property
    def text(self) -> str:
        return describe(self.condition)

    @property
    def rule(self) -> Rule:
        """The rule that the ledger counts it as. No script can have this timeout, so no backtest equals it."""
        timeout = record(map(number, self.horizons), "horizons")
        return Rule("pattern", Side(self.condition, Amount(number(100), Measure.PERCENT), timeout=timeout), None)


def _condition(text: str) -> Expr:
    scope = Scope()
    tokens = [token for line, code in code_lines(text, scope.problems) for token in tokenize(code, line)]
    if [token.word for token in tokens[:2]] == ["condition", ":"]:
        del tokens[:2]
    if not tokens:
        raise script_error([Problem(1, 1, Code.SYNTAX, "The condition is empty.")])
    if tokens[0].word == "strategy":
        message = "This is a whole script, and a pattern is one condition."
        raise script_error([Problem(tokens[0].line, tokens[0].column, Code.SYNTAX, message)])
    condition = scope.expect(parse_expression(tokens, scope), tokens[0], "A pattern", True)
    if problems := scope.problems + unmet_constraints(scope.constraints, ()):
        raise script_error(replace(each, message=_without_sections(each.message)) for each in problems)
    return condition


def _without_sections(message: str) -> str:
    return message.replace("Define it under let or params; start_here", "start_here")
