"""Ways to change a rule during the search.

Each takes a rule whose values are written in, and returns a rule with a small grid around them, or None if it does not
apply. Its docstring is shown to the user as the node's note.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from numpy.random import Generator

from arenalab.indicators import TABLE, Role
from arenalab.ir.expr import CLOCK, MIRRORED, Expr, Kind, Op, joined, operands, rewrite, walk
from arenalab.ir.position import BARS_HELD, reading_position
from arenalab.ir.rule import Amount, Measure, Rule, Side
from arenalab.passes.expand import formula_body
from arenalab.research.ideas import Idea, Range, param, rounded
from arenalab.research.survey import ALL_IN, HOLD

Item = TypeVar("Item")
_PLAIN = {Op.CROSSES_ABOVE: Op.ABOVE, Op.CROSSES_BELOW: Op.BELOW}
_CROSSING = {**_PLAIN, **{plain: cross for cross, plain in _PLAIN.items()}}
_EXIT_FIELDS = (
    "exit",
    "stop_loss",
    "take_profit",
    "trailing_stop",
    "timeout",
    "cooldown",
    "stop_at",
    "target_at",
    "breakeven",
    "flat_at",
)


@dataclass(frozen=True)
class Mutator:
    """Makes random changes to rules. `move` is the market's typical move in one bar, in percent.

    `grid_size` is about how many variants a changed rule has.
    """

    rng: Generator
    ideas: Sequence[Idea]
    move: float
    grid_size: int = 400

    def one_of(self, items: Sequence[Item]) -> Item:
        return items[int(self.rng.integers(len(items)))]

    def any_values(self, rule: Rule) -> dict[str, float]:
        """One variant of the rule, chosen at random."""
        return {param.name: self.one_of(param.values().tolist()) for param in rule.params}

    def mutate(self, rule: Rule, both_sides: bool = True) -> tuple[Rule, str]:
        """A changed rule whose grid also retunes some of its numbers, and the change in words."""
        ways, weights = zip(
            *(each for each in _WEIGHTS.items() if both_sides or each[0] is not Mutator.change_sides), strict=True
        )
        way = ways[int(self.rng.choice(len(ways), p=[weight / sum(weights) for weight in weights]))]
        changed = way(self, rule)
        changed = changed and _each_side(changed, _sized)
        return self._retuned(changed or rule), (way.__doc__ if changed else None) or "Retune its numbers."

    def _retuned(self, rule: Rule) -> Rule:
        """Turn numbers into params around their values, while the grid has room."""
        whole = _whole_numbers(rule)
        sizes = {node for side in rule.sides.values() for node in walk([side.size.value])}
        numbers = [
            node for node in walk(rule.expressions()) if node.op is Op.NUMBER and node.value and node not in sizes
        ]
        self.rng.shuffle(numbers)
        for k, node in enumerate(numbers[:3]):
            count = min(int((self.grid_size / rule.variants) ** (1 / min(len(numbers) - k, 2))), 15)
            if count >= 3:
                tuned = param(f"p{k + 1}", self._around(node.value, count, node in whole))
                rule = _swapped(replace(rule, params=(*rule.params, tuned)), node, Expr(Op.PARAM, name=tuned.name))
        return rule

    def _around(self, value: float, count: int, whole: bool) -> Range:
        step = abs(value) * self.rng.uniform(0.3, 1.5) / count
        step = max(round(step), 1) if whole else float(f"{step:.1g}")
        below = min(count // 2, math.ceil(value / step - 1e-9) - 1) if value > 0 else count // 2
        return float(f"{value - below * step:.12g}"), step, count

    def _with_idea(self, rule: Rule, change: Callable[[Side, Expr], Side]) -> Rule:
        """Work a new condition into each side: the idea for one side, and its mirror image for the other."""
        idea = self.one_of(self.ideas)
        conditions = idea.conditions[:: self.one_of((1, -1))]
        long, short = (side and change(side, conditions[at]) for side, at in ((rule.long, 0), (rule.short, -1)))
        return replace(rule, long=long, short=short, params=idea.params)

    def add_filter(self, rule: Rule) -> Rule:
        """Add a condition that must also hold."""
        return self._with_idea(rule, lambda side, new: replace(side, entry=joined(Op.AND, [side.entry, new])))

    def add_trigger(self, rule: Rule) -> Rule:
        """Add another reason to enter."""
        return self._with_idea(rule, lambda side, new: replace(side, entry=joined(Op.OR, [side.entry, new])))

    def replace_condition(self, rule: Rule) -> Rule:
        """Replace a condition."""
        at = self.rng.random()
        return self._with_idea(rule, lambda side, new: replace(side, entry=_spliced(side.entry, at, [new])))

    def exit_on_condition(self, rule: Rule) -> Rule:
        """Leave on a condition."""
        bare = _with_exits(rule, self.rng.random() < 0.5)
        return self._with_idea(bare, lambda side, new: replace(side, exit=new))

    def drop_condition(self, rule: Rule) -> Rule | None:
        """Drop a condition."""
        at = self.rng.random()
        if not any(side.entry.op in (Op.AND, Op.OR) for side in rule.sides.values()):
            return None
        return _each_side(rule, lambda side: replace(side, entry=_spliced(side.entry, at, [])))

    def swap_function(self, rule: Rule) -> Rule | None:
        """Swap an indicator for a similar one."""
        calls = [node for node in walk(rule.expressions()) if node.op is Op.CALL]
        if not calls:
            return None
        call = self.one_of(calls)
        own = TABLE[call.name]
        similar = [
            each.name
            for each in TABLE.values()
            if each.public and (each.arguments, each.unit) == (own.arguments, own.unit)
        ]
        return _swapped(rule, call, replace(call, name=self.one_of(similar))) if similar else None

    def swap_crossing(self, rule: Rule) -> Rule | None:
        """Read a comparison as a cross, or a cross as a comparison."""

        def turn(node: Expr) -> Expr:
            return Expr(_CROSSING[node.op], node.args) if node.op in _CROSSING else node

        return _each_side(rule, lambda side: replace(side, entry=rewrite(side.entry, turn)))

    def hold_while_true(self, rule: Rule) -> Rule:
        """Hold as long as the entry holds."""
        return _set(_with_exits(rule, False), signal_exit=True)

    def hold_for_bars(self, rule: Rule) -> Rule:
        """Hold for a number of bars."""
        holds = param("hold", (1, self.one_of((1, 1, 4)), 12))
        return replace(_set(_with_exits(rule, self.rng.random() < 0.25), timeout=HOLD), params=(holds,))

    def protect(self, rule: Rule) -> Rule:
        """Add a stop or a target."""
        name = self.one_of(("stop_loss", "take_profit", "trailing_stop"))
        if self.rng.random() < 0.5:
            amount, span = Amount(formula_body("away * ATR(14)", ("away",)), Measure.PRICE), (1.0, 0.5, 8)
        else:
            amount, span = (
                Amount(Expr(Op.PARAM, name="away"), Measure.PERCENT),
                (rounded(self.move), rounded(self.move), 8),
            )
        kept = _with_exits(rule, self.rng.random() < 0.7)
        return replace(_set(kept, **{name: amount}), params=(param("away", span),))

    def size_by_risk(self, rule: Rule) -> Rule | None:
        """Size by the risk at the stop."""
        if not all(side.stops for side in rule.sides.values()):
            return None
        share = Amount(Expr(Op.PARAM, name="share"), Measure.RISK)
        return replace(_set(rule, size=share), params=(param("share", (0.5, 0.5, 4)),))

    def resize(self, rule: Rule) -> Rule:
        """Trade a smaller size."""
        share = Amount(Expr(Op.PARAM, name="share"), Measure.PERCENT)
        return replace(_set(rule, size=share), params=(param("share", (10, 10, 9)),))

    def rest(self, rule: Rule) -> Rule:
        """Rest after each trade."""
        return replace(_set(rule, cooldown=Expr(Op.PARAM, name="rest")), params=(param("rest", (1, 2, 6)),))

    def drop_exit(self, rule: Rule) -> Rule | None:
        """Drop an exit."""
        present = [name for name in _EXIT_FIELDS if any(getattr(side, name) for side in rule.sides.values())]
        return _set(rule, **{self.one_of(present): None}) if present else None

    def change_sides(self, rule: Rule) -> Rule | None:
        """Trade the mirror image too, or one side only."""
        if rule.long and rule.short:
            return replace(rule, long=None) if self.rng.random() < 0.5 else replace(rule, short=None)
        (side,) = rule.sides.values()
        if side.levels or reading_position(side.expressions()):  # a price has no mirror image
            return None
        other = replace(side, entry=_mirrored(side.entry), exit=side.exit and _mirrored(side.exit))
        return replace(rule, long=rule.long or other, short=rule.short or other)

    def retune(self, rule: Rule) -> None:
        """Only the numbers change."""


_WEIGHTS: dict[Callable[[Mutator, Rule], Rule | None], float] = {
    Mutator.retune: 3,
    Mutator.add_filter: 3,
    Mutator.add_trigger: 1,
    Mutator.replace_condition: 1,
    Mutator.exit_on_condition: 1,
    Mutator.drop_condition: 2,
    Mutator.swap_function: 2,
    Mutator.swap_crossing: 1,
    Mutator.hold_while_true: 2,
    Mutator.hold_for_bars: 2,
    Mutator.protect: 1.5,
    Mutator.size_by_risk: 0.5,
    Mutator.rest: 0.5,
    Mutator.drop_exit: 1,
    Mutator.change_sides: 1.5,
}


def _each_side(rule: Rule, change: Callable[[Side], Side]) -> Rule:
    return replace(rule, long=rule.long and change(rule.long), short=rule.short and change(rule.short))


def _sized(side: Side) -> Side:
    """A side that has lost its stop cannot size by risk."""
    return (
        replace(side, size=ALL_IN) if side.size.measure is Measure.RISK and not (side.stops or side.stop_at) else side
    )


def _set(rule: Rule, **fields: Any) -> Rule:
    return _each_side(rule, lambda side: replace(side, **fields))


def _with_exits(rule: Rule, keep: bool) -> Rule:
    return rule if keep else _set(rule, signal_exit=False, **dict.fromkeys(_EXIT_FIELDS))


def _swapped(rule: Rule, old: Expr, new: Expr) -> Rule:
    return rule.map(lambda expr: rewrite(expr, lambda node: new if node == old else node))


def _spliced(entry: Expr, at: float, new: list[Expr]) -> Expr:
    """The entry with its part at the share `at` replaced by `new`. Its only part is never just dropped."""
    op = Op.OR if entry.op is Op.OR else Op.AND
    parts = list(operands(op, entry))
    parts[int(at * len(parts)) : int(at * len(parts)) + 1] = new
    return joined(op, parts) if parts else entry


def _mirrored(condition: Expr) -> Expr:
    """The condition with its comparisons reversed, and each level reflected in the middle of its indicator's range."""

    def turn(node: Expr) -> Expr:
        if node.op is Op.REGIME:
            return replace(node, name={"BULL": "BEAR", "BEAR": "BULL"}.get(node.name, node.name))
        if node.op is Op.CALL:
            return replace(node, name=_OPPOSITES.get(node.name, node.name))
        if node.op not in MIRRORED or node.args[0].name in CLOCK:
            return node
        left, right = node.args
        if right.op is Op.NUMBER:
            ends = sum(TABLE[left.name].bounds) if left.op is Op.CALL else 0.0
            right = replace(right, value=(ends if math.isfinite(ends) else 0.0) - right.value)
        return Expr(MIRRORED[node.op], (left, right))

    return rewrite(condition, turn)


_PAIRS = {"BB_UPPER": "BB_LOWER", "KC_UPPER": "KC_LOWER", "DONCHIAN_HIGH": "DONCHIAN_LOW", "HIGHEST": "LOWEST"}
_PAIRS |= {"HIGHEST_SINCE": "LOWEST_SINCE", "PIVOT_HIGH": "PIVOT_LOW"}
_OPPOSITES = {**_PAIRS, **{low: high for high, low in _PAIRS.items()}}


def _whole_numbers(rule: Rule) -> set[Expr]:
    """The numbers that count bars or read the clock."""
    found = {bars for side in rule.sides.values() for bars in (side.timeout, side.cooldown, side.valid) if bars}
    for node in walk(rule.expressions()):
        if node.op is Op.CALL:
            found |= {
                arg for arg, each in zip(node.args, TABLE[node.name].arguments, strict=True) if each.role is Role.LENGTH
            }
        elif node.op is Op.HISTORY or any(arg.name in CLOCK or arg == BARS_HELD for arg in node.args):
            found |= {arg for arg in node.args if arg.kind is Kind.CONSTANT}
    return found
