"""Chooses the lines that explain a rule on a chart: the two sides of each of its comparisons."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from arenalab.ir.expr import CLOCK, COLUMNS, MIRRORED, Expr, Kind, Op, column, record, walk
from arenalab.ir.fingerprint import bind
from arenalab.ir.position import reading_position
from arenalab.ir.rule import Rule
from arenalab.languages.arena.readback import describe, let_names
from arenalab.passes.expand import definition
from arenalab.passes.scale import share_of_price

MOST_PANES, MOST_LINES, _MOST_LEVELS = 3, 6, 6
_NOT_DRAWN = frozenset(COLUMNS) - {"volume"}
_LONGEST_NAME = 40


@dataclass
class Plot:
    """The named series and the fixed levels that share one scale."""

    series: dict[Expr, str] = field(default_factory=dict)
    levels: list[float] = field(default_factory=list)


def plots(rules: list[tuple[Rule, Mapping[str, float]]]) -> tuple[list[Plot], int]:
    """The plot over the candles and those below them, and how many series were left out for lack of room."""
    names = {
        bind(expr, values): name
        for rule, values in rules
        for expr, name in let_names(rule).items()
        if expr.kind is Kind.SERIES
    }
    price, below = Plot(), list[Plot]()
    root = record(bind(record([*rule.expressions(), *_against_close(rule)]), values) for rule, values in rules)
    of_position = set(reading_position([root]))  # these have no value apart from the trades
    for comparison in _comparisons(root):
        sides = [side for side in comparison.args if side.kind is Kind.SERIES and side not in of_position]
        if not sides or any(_column(side) in CLOCK for side in sides):
            continue
        drawn = {side: _name(side, names) for side in sides if _column(side) not in _NOT_DRAWN}
        levels = [side.value for side in comparison.args if side.op is Op.NUMBER]
        on_price = all(0.5 < share_of_price(side, {}) < 2 for side in sides)
        plot = price if on_price else next((each for each in below if each.series.keys() & drawn), Plot())
        if drawn and not (on_price or plot.series):
            below.append(plot)
        plot.series |= drawn
        plot.levels += [level for level in levels if level not in plot.levels][: _MOST_LEVELS - len(plot.levels)]
    kept = [Plot(dict([*each.series.items()][:MOST_LINES]), each.levels) for each in (price, *below[:MOST_PANES])]
    return kept, sum(len(each.series) for each in (price, *below)) - sum(len(each.series) for each in kept)


def _against_close(rule: Rule) -> list[Expr]:
    """A comparison with the close for each of the rule's levels, so that it is drawn over the candles."""
    return [Expr(Op.ABOVE, (column("close"), at)) for side in rule.sides.values() for at in side.levels.values()]


def _comparisons(root: Expr) -> list[Expr]:
    found = []
    for node in walk([root], Op.HTF):
        if node.op in MIRRORED:
            found.append(node)
        elif node.op in (Op.HTF, Op.ON):  # a comparison on other bars is drawn as that of its two sides on them
            for inner in _comparisons(node.args[0]):
                sides = [side if side.kind is Kind.CONSTANT else node.with_args([side]) for side in inner.args]
                found.append(inner.with_args(sides))
        elif node.op is Op.REGIME and (meaning := definition(node)):
            found += _comparisons(meaning)
    return found


def _column(side: Expr) -> str | None:
    """The column that a side reads as it is, on this bar or an earlier one."""
    while side.op is Op.HISTORY:
        side = side.args[0]
    return side.name if side.op is Op.COLUMN else None


def _name(side: Expr, names: Mapping[Expr, str]) -> str:
    name = names.get(side) or describe(side, names)
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3]}..."
