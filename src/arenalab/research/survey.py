"""The first pass of a search: every idea alone, on each side."""

from collections.abc import Iterator

from arenalab.ir.expr import Expr, Op, number
from arenalab.ir.rule import Amount, Measure, Rule, Side
from arenalab.research.ideas import Idea, param

ALL_IN = Amount(number(100), Measure.PERCENT)
HOLD = Expr(Op.PARAM, name="hold")
_HOLDS = param("hold", (1, 3, 4))
_CAPITAL = 1_000_000.0  # so that a whole share or contract is affordable on any market


def survey(ideas: list[Idea]) -> list[Rule]:
    """The simplest rules of each idea: long, short or both, held while it is true or for a few bars."""
    return [rule for idea in ideas for rule in _rules(idea)]


def _rules(idea: Idea) -> Iterator[Rule]:
    if idea.state:
        up, down = (Side(condition, ALL_IN, signal_exit=True) for condition in idea.conditions)
        for long, short in ((up, None), (None, down), (up, down), (down, up)):
            yield Rule(idea.name, long, short, _CAPITAL, idea.params)
        return
    for condition in idea.conditions:
        side = Side(condition, ALL_IN, timeout=HOLD)
        for long, short in ((side, None), (None, side)):
            yield Rule(idea.name, long, short, _CAPITAL, (*idea.params, _HOLDS))
