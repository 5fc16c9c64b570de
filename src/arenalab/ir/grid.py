"""The variants of a rule: one axis of values for each param, in grid order (the last param runs fastest)."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache

import numpy as np

from arenalab.core.arrays import Floats
from arenalab.core.bars import plain
from arenalab.core.errors import Code, LabError, did_you_mean, quoted
from arenalab.ir.expr import Op, walk
from arenalab.ir.problems import Constraint, Problem, script_error
from arenalab.ir.rule import Param, Rule

MAX_VARIANTS = 10_000_000
_VARIANTS_PER_CHECK = 20_000  # validation tries each constraint on about this many variants; a sweep tries them all
_MAX_CHECK_STEPS = 5_000_000  # validation tries fewer where all constraints together would take more steps than this


@dataclass(frozen=True, eq=False)
class Grid:
    """A rule with the values to try for each param. Every combination of them is one variant."""

    rule: Rule
    axes: tuple[Floats, ...]  # one array of values for each of `rule.params`

    @classmethod
    def whole(cls, rule: Rule) -> "Grid":
        """Every variant that the params declare. A grid that is too large, or has an invalid variant, is refused."""
        if rule.variants > MAX_VARIANTS:
            raise LabError(
                Code.SWEEP_TOO_LARGE,
                f"The grid has {Decimal(rule.variants):.4g} variants, and a sweep takes {MAX_VARIANTS:,} at most.",
                "Use larger steps or narrower ranges. Each variant counts as an attempt, so a smaller grid is also "
                "easier to prove.",
            )
        axes = {param: param.values() for param in rule.params}
        problems = []
        for constraint in rule.constraints:
            used = _params_in(constraint, rule.params)
            if used and (problem := _first_problem(constraint, used, [axes[param] for param in used])):
                problems.append(problem)
        if problems:
            raise script_error(problems)
        return cls(rule, tuple(axes.values()))

    @classmethod
    def single(cls, rule: Rule, chosen: Mapping[str, float] | None = None) -> "Grid":
        """A grid of one variant: the chosen values, and the defaults for the other params."""
        params = {param.name: param for param in rule.params}
        for name, value in (chosen or {}).items():
            _check_value(name, value, params)
        values = {**rule.defaults, **(chosen or {})}
        for constraint in rule.constraints:
            if problem := constraint.problem(values):
                raise LabError(Code.INVALID_ARGUMENT, problem.message, "Choose other values in params.")
        return cls(rule, tuple(np.array([values[name]], np.float64) for name in params))

    @property
    def shape(self) -> tuple[int, ...]:
        """How many values each param has."""
        return tuple(len(axis) for axis in self.axes)

    @property
    def size(self) -> int:
        """How many variants there are."""
        return math.prod(self.shape)

    @property
    def values(self) -> dict[str, Floats]:
        """Each param's values along its own axis, so that they broadcast to the grid."""
        return _along_axes(self.rule.params, self.axes)

    def box(self, parts: Sequence[slice]) -> "Grid":
        """A smaller grid, with one slice taken from each param's values."""
        return Grid(self.rule, tuple(axis[part] for axis, part in zip(self.axes, parts, strict=True)))

    def variant(self, index: int) -> dict[str, float]:
        """Each param's value in the variant at `index` in grid order."""
        positions = np.unravel_index(index, self.shape) if self.axes else ()
        triples = zip(self.rule.params, self.axes, positions, strict=True)
        return {param.name: param.shown(axis[position]) for param, axis, position in triples}


def _along_axes(params: Sequence[Param], axes: Sequence[Floats]) -> dict[str, Floats]:
    return dict(zip((param.name for param in params), np.meshgrid(*axes, indexing="ij", sparse=True), strict=True))


def _check_value(name: str, value: float, params: Mapping[str, Param]) -> None:
    if name not in params:
        known = f"Its params are {', '.join(map(quoted, params))}." if params else "It declares none."
        message = f"The script has no param {quoted(name)}.{did_you_mean(name, params)}"
        raise LabError(Code.INVALID_ARGUMENT, message, known)
    param = params[name]
    if not param.low <= value <= param.high or (param.whole and value != int(value)):
        wanted = f"{'whole ' if param.whole else ''}numbers from {plain(param.low)} to {plain(param.high)}"
        raise LabError(
            Code.INVALID_ARGUMENT,
            f"Param {quoted(name)} takes {wanted}, not {value:g}.",
            "Choose one of those, or change the param's line in the script.",
        )


def unmet_constraints(constraints: Sequence[Constraint], params: Sequence[Param]) -> list[Problem]:
    """A problem for each constraint that the defaults or the grid break.

    This is approximate for a large grid, of which it tries only the values at each end of every param's range.
    `Grid.whole` tries them all.
    """
    default_and_last = {param.name: np.array([param.default, param.values(2)[-1]]) for param in params}
    node_count = sum(1 for constraint in constraints for _ in walk([constraint.expr]))
    variants_each = min(_VARIANTS_PER_CHECK, _MAX_CHECK_STEPS // max(1, node_count))
    end_values = cache(Param.values)
    problems = []
    for constraint in constraints:
        used = _params_in(constraint, params)
        limit = int(variants_each ** (1 / max(len(used), 1)))
        values = _along_axes(used, [end_values(param, limit) for param in used]) if used else {}
        if problem := constraint.problem(values) or (constraint.problem(default_and_last) if used else None):
            problems.append(problem)
    return problems


def _params_in(constraint: Constraint, params: Sequence[Param]) -> list[Param]:
    names = {node.name for node in walk([constraint.expr]) if node.op is Op.PARAM}
    return [param for param in params if param.name in names]


def _first_problem(constraint: Constraint, used: Sequence[Param], axes: list[Floats]) -> Problem | None:
    """Try a constraint on every variant, halving the longest axis until the arrays are small."""
    if math.prod(map(len, axes)) <= _VARIANTS_PER_CHECK:
        return constraint.problem(_along_axes(used, axes))
    longest = max(range(len(axes)), key=lambda index: len(axes[index]))
    for half in np.array_split(axes[longest], 2):
        if problem := _first_problem(constraint, used, [*axes[:longest], half, *axes[longest + 1 :]]):
            return problem
    return None
