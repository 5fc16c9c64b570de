"""Finds the ways in which a rule could serve as a calendar that names particular bars, apart from its price levels."""

import numpy as np

from arenalab.engine.run import evaluate
from arenalab.indicators.formulas import REMEMBERING
from arenalab.ir.expr import CALENDAR, Expr, Op, record, walk
from arenalab.ir.rule import Rule
from arenalab.judge.results import BacktestResult


def calendar_columns(rule: Rule) -> list[str]:
    """Those of `month`, `dayofmonth` and `weekdays_left` that the rule reads."""
    return [node.name for node in walk(rule.expressions()) if node.op is Op.COLUMN and node.name in CALENDAR]


def longest_memory(run: BacktestResult) -> float:
    """The longest that BARSSINCE, VALUEWHEN or an extreme since a condition waits for it, as a share of traded bars.

    Through such a wait the first counts bars, and the others can hold one price as a fixed level. Pine's
    memory lies in its variables, and `pine.naming` measures that.
    """
    longest = 0.0
    for condition in _awaited(record(run.rule.expressions())) if run.rule.language == "arena" else []:
        for leg in run.legs:
            held = np.flatnonzero(evaluate([condition], run.values, leg.bars)[0][leg.first :])
            traded = len(leg.bars) - leg.first
            longest = max(longest, (np.diff(held, prepend=-1, append=traded).max() - 1) / traded)
    return float(longest)


def _awaited(root: Expr) -> list[Expr]:
    """The conditions that those functions wait for, each as the market's own bars see it."""
    found = []
    for node in walk([root], Op.HTF):
        if node.op is Op.CALL and node.name in REMEMBERING:
            found.append(node.args[0])
        elif node.op in (Op.HTF, Op.ON):
            found += [node.with_args([inner]) for inner in _awaited(node.args[0])]
    return list(dict.fromkeys(found))
