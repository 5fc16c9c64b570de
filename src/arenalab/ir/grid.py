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
_CHECKED = 20_000  # validation tries each demand on about this many variants; a sweep tries them all
_WORK = 5_000_000  # and on fewer, where all its demands together would take more steps than this


@dataclass(frozen=True, eq=False)
class Grid:
    """A rule with the values to try."""

    rule: Rule
    axes: tuple[Floats, ...]

    @classmethod
    def whole(cls, rule: Rule) -> "Grid":
        """Every variant that the params declare."""
        if rule.variants > MAX_VARIANTS:
            raise LabError(
                Code.SWEEP_TOO_LARGE,
                f"The grid has {Decimal(rule.variants):.4g} variants, and a sweep takes {MAX_VARIANTS:,} at most.",
                "Use larger steps or narrower ranges. Each variant is an attempt, so a smaller grid proves more.",
            )
        axes = {param: param.values() for param in rule.params}
        reads = ((demand, _read(demand, rule.params)) for demand in rule.constraints)
        found = (_first_problem(demand, read, [axes[param] for param in read]) for demand, read in reads if read)
        if problems := list(filter(None, found)):
            raise script_error(problems)
        return cls(rule, tuple(axes.values()))

    @classmethod
    def single(cls, rule: Rule, chosen: Mapping[str, float] | None = None) -> "Grid":
        """One variant: the defaults, but for the chosen values."""
        params = {param.name: param for param in rule.params}
        for name, value in (chosen or {}).items():
            _check_value(name, value, params)
        values = {**rule.defaults, **(chosen or {})}
        for demand in rule.constraints:
            if problem := demand.problem(values):
                raise LabError(Code.INVALID_ARGUMENT, problem.message, "Choose other values in params.")
        return cls(rule, tuple(np.array([values[name]], np.float64) for name in params))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis) for axis in self.axes)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def values(self) -> dict[str, Floats]:
        """Each param's values along its own axis, so that they broadcast to the grid."""
        return _along_axes(self.rule.params, self.axes)

    def box(self, parts: Sequence[slice]) -> "Grid":
        return Grid(self.rule, tuple(axis[part] for axis, part in zip(self.axes, parts, strict=True)))

    def variant(self, index: int) -> dict[str, float]:
        """The values of the variant at a place in grid order."""
        places = np.unravel_index(index, self.shape) if self.axes else ()
        triples = zip(self.rule.params, self.axes, places, strict=True)
        return {param.name: param.shown(axis[place]) for param, axis, place in triples}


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
    """The demands that the defaults or the grid break. Of a large grid it tries the values at each end."""
    corners = {param.name: np.array([param.default, param.values(2)[-1]]) for param in params}
    each = min(_CHECKED, _WORK // max(1, sum(1 for demand in constraints for _ in walk([demand.expr]))))
    ends = cache(Param.values)
    problems = []
    for demand in constraints:
        read = _read(demand, params)
        limit = int(each ** (1 / max(len(read), 1)))
        values = _along_axes(read, [ends(param, limit) for param in read]) if read else {}
        if problem := demand.problem(values) or (demand.problem(corners) if read else None):
            problems.append(problem)
    return problems


def _read(demand: Constraint, params: Sequence[Param]) -> list[Param]:
    names = {node.name for node in walk([demand.expr]) if node.op is Op.PARAM}
    return [param for param in params if param.name in names]


def _first_problem(demand: Constraint, read: Sequence[Param], axes: list[Floats]) -> Problem | None:
    """Try a demand on every variant, in pieces that keep its intermediate values small."""
    if math.prod(map(len, axes)) <= _CHECKED:
        return demand.problem(_along_axes(read, axes))
    k = max(range(len(axes)), key=lambda at: len(axes[at]))
    halves = (_first_problem(demand, read, [*axes[:k], half, *axes[k + 1 :]]) for half in np.array_split(axes[k], 2))
    return next(filter(None, halves), None)
