"""Runs a plan's steps on a back end, and keeps track of the rows that each node holds."""

import math
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from arenalab.core.arrays import Floats, Ints
from arenalab.engine.signals import bitwise
from arenalab.engine.signals.plan import Plan, RowCounts, Step
from arenalab.ir.arithmetic import Values, constant_step
from arenalab.ir.expr import Expr, Kind, Op

_COMPARISONS = {
    Op.ABOVE: bitwise.ABOVE,
    Op.BELOW: bitwise.BELOW,
    Op.AT_LEAST: bitwise.AT_LEAST,
    Op.AT_MOST: bitwise.AT_MOST,
    Op.EQUALS: bitwise.EQUALS,
    Op.DIFFERS: bitwise.DIFFERS,
    Op.CROSSES_ABOVE: bitwise.CROSSES_ABOVE,
    Op.CROSSES_BELOW: bitwise.CROSSES_BELOW,
}
_LOGIC = {Op.AND: bitwise.AND, Op.OR: bitwise.OR, Op.NOT: bitwise.NOT, Op.HISTORY: bitwise.SHIFT}

NodeResults = dict[Expr, NDArray[Any]]
"""For a constant node, its values. For any other, the indices of its rows of series or of bits.

Each array broadcasts to the tile's shape: it has length 1 along the params that the node does not read.
"""


Operands = Sequence[tuple[Any, ...]]
"""Some sets of a node's operands. An operand is a constant's value, or else a row of series or of bits."""


class Backend(Protocol):
    """A device's rows of series and of bits, and how it fills them. Row 0 of the bits is never set."""

    def fill_series(self, node: Expr, operands: Operands, rows: Sequence[int]) -> None:
        """Compute an indicator, some arithmetic or a column: one row for each set of operands."""

    def compare(self, left: Ints, right: Ints, levels: Floats, tests: Ints, rows: Ints) -> None:
        """See `bitwise.compare`."""

    def combine(self, operation: int, left: Ints, right: Ints, rows: Ints) -> None:
        """See `bitwise.combine`."""


@dataclass
class _PlanState:
    """A plan part of the way through: the rows that each live node holds, and those of each kind that are free."""

    results: NodeResults
    in_use: dict[Expr, Ints]
    free: dict[Kind, Ints]

    def copy(self) -> "_PlanState":
        return _PlanState(dict(self.results), dict(self.in_use), dict(self.free))


class _Cached(NamedTuple):
    """The state after a plan's cached steps, and the values of the params for which it holds."""

    key: list[bytes]
    state: _PlanState


class PlanRunner:
    """Runs one plan, for one tile after another. The back end that owns it has `rows`, and the empty row of bits."""

    def __init__(self, plan: Plan, rows: RowCounts, backend: Backend) -> None:
        self.plan, self.rows = plan, rows
        self.backend: Backend = weakref.proxy(backend)  # a cycle would keep its rows long after their sweep
        self._cached: _Cached | None = None

    def compute(self, values: Values) -> NodeResults:
        """Run the plan for these values of the params. Its cached steps run only if their values have changed."""
        plan = self.plan
        key = [np.asarray(each).tobytes() for name, each in values.items() if name != plan.inner_param]
        if not self._cached or self._cached.key != key:
            self._cached = None
            free = {Kind.SERIES: np.arange(self.rows.series), Kind.CONDITION: np.arange(1, self.rows.bits + 1)}
            self._cached = _Cached(
                key, self._run_steps(_PlanState({}, {}, free), plan.steps[: plan.cached_steps], values)
            )
        return self._run_steps(self._cached.state.copy(), plan.steps[plan.cached_steps :], values).results

    def _run_steps(self, state: _PlanState, steps: Sequence[Step], values: Values) -> _PlanState:
        """Compute each step into free rows, then free the rows that no later step reads. It changes `state`."""
        results, in_use, free = state.results, state.in_use, state.free
        for step in steps:
            node, args = step.nodes[0], [results[arg] for arg in step.nodes[0].args]
            if node.kind is Kind.CONSTANT:
                results[node] = constant_step(node, args, values)
                continue
            shape = np.broadcast_shapes(*(arg.shape for arg in args))
            count = len(step.nodes) * math.prod(shape)
            rows, free[node.kind] = free[node.kind][:count].reshape(len(step.nodes), -1), free[node.kind][count:]
            in_use.update(zip(step.nodes, rows, strict=True))
            flat = [np.full(shape, arg).ravel() for arg in args]
            if node.kind is Kind.CONDITION:
                self._fill_conditions(step.nodes, flat, rows)
                results.update((each, in_use[each].reshape(shape)) for each in step.nodes)
            else:
                results[node] = self._fill_series(node, flat, rows[0]).reshape(shape)
            for done in step.frees:
                free[done.kind] = np.concatenate([in_use.pop(done), free[done.kind]])
        return state

    def _fill_conditions(self, nodes: tuple[Expr, ...], args: list[NDArray[Any]], rows: Ints) -> None:
        """Fill `rows`, which is (nodes, sets of operands). Only comparisons of one pair come several to a step."""
        node, left = nodes[0], args[0]
        if node.op in _COMPARISONS:
            constant = node.args[1].kind is Kind.CONSTANT
            right, levels = (np.full(len(left), -1), args[1]) if constant else (args[1], np.zeros(len(left)))
            self.backend.compare(left, right, levels, np.array([_COMPARISONS[each.op] for each in nodes]), rows)
        elif node.op in _LOGIC:
            for right in args[1:] or args:  # `not` has one operand
                self.backend.combine(_LOGIC[node.op], left, np.rint(right).astype(np.int64), rows[0])
                left = rows[0]
        else:
            raise ValueError(f"the engine cannot compute {node!r} as a condition")

    def _fill_series(self, node: Expr, args: list[NDArray[Any]], rows: Ints) -> Ints:
        """Fill a row for each distinct set of operands, and say which row each set has."""
        given = list(zip(*(arg.tolist() for arg in args), strict=True)) if args else [()]
        distinct = dict(zip(dict.fromkeys(given), rows.tolist(), strict=False))
        self.backend.fill_series(node, list(distinct), list(distinct.values()))
        return np.array([distinct[each] for each in given])
