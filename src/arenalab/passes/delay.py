"""Rewrites a rule so that it acts on each signal one bar late."""

from dataclasses import replace

from arenalab.ir.expr import Expr, Kind, Op, number
from arenalab.ir.rule import Rule, Side


def delayed(rule: Rule) -> Rule:
    """The rule with every order placed one bar later, on what it knew a bar earlier.

    Holding times count from the fill, so they move with it. An edge that is gone a bar later lies in the first fill.
    It is for the fast tier. A rule of the general tier has its fills moved instead, by `Replay.one_bar_late`.
    """
    return replace(rule, long=rule.long and _delayed_side(rule.long), short=rule.short and _delayed_side(rule.short))


def _delayed_side(side: Side) -> Side:
    return side.map(_one_bar_ago)


def _one_bar_ago(expr: Expr) -> Expr:
    return expr if expr.kind is Kind.CONSTANT else Expr(Op.HISTORY, (expr, number(1)))
