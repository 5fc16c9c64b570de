"""Cuts a grid into tiles. A tile is a box of variants whose signals are computed together and fit in memory.

Tiles follow one another along the grid's longest axis, the plan's inner param. What does not read that param is
computed once for a whole run of such tiles. A rough model of seconds picks the tiles' shape and helps to choose a
device. No result depends on it.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, assert_never

import numpy as np

from arenalab.core.arrays import Floats
from arenalab.engine.fast import simulate as sim
from arenalab.engine.fast.results import Sums
from arenalab.engine.signals.compute import row_bytes
from arenalab.engine.signals.plan import Plan, RowCounts
from arenalab.ir.expr import Expr, Kind, Op
from arenalab.ir.grid import Grid

Box = tuple[slice, ...]
"""A tile's place in the grid: a slice of each param's values."""
Shape = tuple[int, ...]
"""How many values of each param a tile or a grid has."""

VARIANT_BYTES = 8 * (sim.SUM_COLUMNS + 4 * (sim.INT_COLUMNS + sim.FLOAT_COLUMNS))
"""The memory of a variant's sums, and of two copies of its params for each side."""

# Modelled seconds for one bar.
_INDICATOR, _ARITHMETIC, _COMPARISON, _LOGIC = 3e-9, 8e-10, 3e-10, 2e-11  # of one row of such a node
_FETCH = 3e-10  # of reading a cached series back from memory
_LEVEL_SEARCH = 4e-9  # of searching for stops and targets, which variants with the same ones share

_FRESH_BYTE = 2e-10  # seconds to touch a byte of new memory
_STEP = 3e-5  # seconds of Python for one step of the plan
_IDLE = 0.3  # the share of a tile's time for which other threads wait at the end


@dataclass(frozen=True)
class DeviceLimits:
    """What a device can take."""

    workers: int  # tiles that run at once
    tile_bytes: float  # the most memory of one tile
    tile_variant_bars: float  # the most work of one tile: variants times bars
    start_seconds: float = 3e-4  # the fixed cost of a tile


class Workload(Protocol):
    """What a tier computes for a rule: `OrderTables` on the fast tier, and a `Runner` on the general one."""

    @property
    def roots(self) -> Sequence[Expr]:
        """The expressions that must be computed first."""

    @property
    def level_inputs(self) -> Sequence[Expr]:
        """What the searches for stops and targets depend on, if variants share them."""

    @property
    def variant_seconds(self) -> float:
        """The modelled seconds for one variant's trades on one bar."""


class _TileCounts(NamedTuple):
    tiles: int
    runs: int  # of consecutive tiles along the inner param, which share the cached steps


@dataclass(frozen=True)
class Tiling:
    """The tiles of a grid, the rows that one needs, and the modelled seconds for all of them."""

    grid: Grid
    plan: Plan
    shape: Shape
    rows: RowCounts
    seconds: float

    def boxes(self) -> Iterator[Box]:
        """Every tile. The plan's inner param changes fastest."""
        params, shape = self.grid.rule.params, self.shape
        axes = sorted(range(len(shape)), key=lambda k: params[k].name == self.plan.inner_param)
        for starts in itertools.product(*(range(0, self.grid.shape[k], shape[k]) for k in axes)):
            yield tuple(slice(start, start + shape[k]) for k, start in sorted(zip(axes, starts, strict=True)))


class Tiler:
    """Models the time and memory of one grid on so many bars. Without `cache_steps`, tiles share nothing."""

    def __init__(self, orders: Workload, grid: Grid, bars: int, cache_steps: bool = True) -> None:
        self.grid, self.bars, self.names = grid, bars, [param.name for param in grid.rule.params]
        sizes = self._sizes(grid.shape)
        longest = max(reversed(self.names), key=sizes.__getitem__, default=None)
        self.plan = plan = Plan(orders.roots, longest if cache_steps else None)
        # Each cost is the seconds a bar for one row, and the params whose values give the number of rows.
        costs = [(_cost(step.nodes[0]), plan.params_read[step.nodes[0]]) for step in plan.steps]
        self._cached_costs, self._tile_costs = costs[: plan.cached_steps], costs[plan.cached_steps :]
        tile_steps = plan.steps[plan.cached_steps :]
        fetched = {arg for step in tile_steps for arg in step.nodes[0].args if arg.kind is Kind.SERIES}
        self._tile_costs += [
            (_FETCH, plan.params_read[arg]) for arg in fetched if plan.inner_param not in plan.params_read[arg]
        ]
        self._level_params = [plan.params_read[expr] for expr in orders.level_inputs]
        self.variant_seconds = orders.variant_seconds

    @property
    def least_bytes(self) -> int:
        """The bytes that a tile of one variant takes."""
        return self._bytes((1,) * len(self.names))

    @property
    def seconds(self) -> float:
        """The modelled seconds for the whole grid as one tile, on one thread."""
        return self._seconds(self.grid.shape, DeviceLimits(1, math.inf, math.inf))

    def cut(self, limits: DeviceLimits) -> Tiling:
        """Halve one axis after another until a tile is within the limits, and then while that saves time."""
        shape = self.grid.shape
        seconds = self._seconds(shape, limits)
        while math.prod(shape) > 1:
            halves = [(*shape[:k], -(-size // 2), *shape[k + 1 :]) for k, size in enumerate(shape) if size > 1]
            times = {half: self._seconds(half, limits) for half in halves}
            too_large = self._bytes(shape) > limits.tile_bytes
            best = min(halves, key=lambda half: times[half] * (self._bytes(half) if too_large else 1))
            small_enough = (
                math.prod(shape) * self.bars <= limits.tile_variant_bars
                and self._tile_counts(shape).tiles >= limits.workers
            )
            if small_enough and not too_large and times[best] >= seconds:
                break
            shape, seconds = best, times[best]
        return Tiling(self.grid, self.plan, shape, self.plan.peak_rows(self._sizes(shape)), seconds)

    def _sizes(self, shape: Shape) -> dict[str, int]:
        return dict(zip(self.names, shape, strict=True))

    def _bytes(self, shape: Shape) -> int:
        return row_bytes(self.bars, self.plan.peak_rows(self._sizes(shape))) + math.prod(shape) * VARIANT_BYTES

    def _tile_counts(self, shape: Shape) -> _TileCounts:
        parts = self._sizes(tuple(-(-whole // size) for whole, size in zip(self.grid.shape, shape, strict=True)))
        runs = math.prod(count for name, count in parts.items() if name != self.plan.inner_param)
        return _TileCounts(math.prod(parts.values()), runs)

    def _seconds(self, shape: Shape, limits: DeviceLimits) -> float:
        """The modelled seconds by the clock for the whole grid, in tiles of this shape."""
        sizes, (tiles, runs) = self._sizes(shape), self._tile_counts(shape)
        counts = self.plan.combinations(sizes)
        per_run, per_tile = (
            sum(cost * counts[names] for cost, names in part) for part in (self._cached_costs, self._tile_costs)
        )
        if self._level_params:
            per_tile += _LEVEL_SEARCH * math.prod(sizes[name] for name in frozenset().union(*self._level_params))
        tile = (
            (per_tile + self.variant_seconds * self.grid.size / tiles) * self.bars
            + limits.start_seconds
            + _STEP * len(self._tile_costs)
        )
        rounds = -(-tiles // limits.workers)
        memory = _FRESH_BYTE * self._bytes(shape) if limits.tile_bytes < math.inf else 0
        return (rounds + _IDLE * (limits.workers > 1)) * tile + min(runs, rounds) * per_run * self.bars + memory


def gathered(grid: Grid, tiles: Iterable[tuple[Box, Sums]]) -> Floats:
    """The sums of all tiles as one array of (variants, SUM_COLUMNS), in grid order."""
    rows = np.full((*grid.shape, sim.SUM_COLUMNS), np.nan)
    for box, sums in tiles:
        rows[box] = sums.rows.reshape(rows[box].shape)
    return rows.reshape(grid.size, sim.SUM_COLUMNS)


def _cost(node: Expr) -> float:
    """The modelled seconds a bar for one row of a node."""
    if node.kind is Kind.CONSTANT:
        return 0.0
    match node.op:
        case Op.CALL | Op.OTHER | Op.REQUEST | Op.TIME | Op.APPLIED:
            return _INDICATOR
        case Op.STEPPED:
            return _INDICATOR * (len(node.program.code) if node.program else 1)
        case Op.COLUMN | Op.LONGER | Op.CLOSED | Op.CHOOSE | Op.NEGATE | Op.ADD | Op.SUBTRACT | Op.MULTIPLY | Op.DIVIDE:
            return _ARITHMETIC
        case Op.ABS | Op.MIN | Op.MAX | Op.SQRT | Op.LOG | Op.FLOOR | Op.IF:
            return _ARITHMETIC
        case Op.HISTORY:
            return _ARITHMETIC if node.kind is Kind.SERIES else _LOGIC
        case Op.BELOW | Op.AT_MOST | Op.ABOVE | Op.AT_LEAST | Op.EQUALS | Op.DIFFERS:
            return _COMPARISON
        case Op.CROSSES_ABOVE | Op.CROSSES_BELOW:
            return _COMPARISON
        case Op.AND | Op.OR | Op.NOT:
            return _LOGIC
        case Op.NUMBER | Op.PARAM | Op.HTF | Op.ON | Op.REGIME | Op.CLOCK_TEST | Op.RECORD | Op.INVALID:
            raise ValueError(f"a plan cannot hold {node!r}")
        case _:
            assert_never(node.op)
