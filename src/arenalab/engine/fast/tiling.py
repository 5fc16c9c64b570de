"""Cuts a grid into tiles: the shape that fits in memory and, by a rough model of costs, is done soonest.

Tiles follow one another along the longest axis, so what does not read that param is computed once for a whole run of
tiles. The model steers the cut and the choice of a device. No result depends on it.
"""

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from arenalab.core.arrays import Floats
from arenalab.engine.fast import simulate as sim
from arenalab.engine.fast.orders import Orders
from arenalab.engine.fast.results import Sums
from arenalab.engine.signals.compute import row_bytes
from arenalab.engine.signals.plan import Plan
from arenalab.ir.expr import MIRRORED, Expr, Kind, Op
from arenalab.ir.grid import Grid

Box = tuple[slice, ...]
Shape = tuple[int, ...]

VARIANT_BYTES = 8 * (sim.WIDTH + 4 * (sim.INTS + sim.REALS))

# Seconds for one bar of: an indicator's loop, arithmetic, a comparison, logic, fetching a lasting series from memory,
# the stop searches that variants with equal exits share, and a variant's trades.
_LOOP, _ARITHMETIC, _COMPARISON, _LOGIC, _FETCH, _SEARCH, _TRADING = 3e-9, 8e-10, 3e-10, 2e-11, 3e-10, 4e-9, 4e-10
_FRESH_BYTE, _STEP = 2e-10, 3e-5  # seconds to touch new memory, and of Python for a step of the plan
_IDLE = 0.3  # the share of a tile's time for which other threads wait at the end


@dataclass(frozen=True)
class Limits:
    """What a device offers: tiles at once, the memory and variant-bars of one tile, and seconds to start one."""

    lanes: int
    tile_bytes: float
    tile_work: float
    overhead: float = 3e-4


@dataclass(frozen=True)
class Tiling:
    """The tiles of a grid, the rows that one needs, and the modelled seconds for all of them."""

    grid: Grid
    plan: Plan
    shape: Shape
    rows: tuple[int, int]
    seconds: float

    def boxes(self) -> Iterator[Box]:
        """Every tile. The plan's moving param runs fastest."""
        params, shape = self.grid.rule.params, self.shape
        axes = sorted(range(len(shape)), key=lambda k: params[k].name == self.plan.moving)
        for starts in itertools.product(*(range(0, self.grid.shape[k], shape[k]) for k in axes)):
            yield tuple(slice(start, start + shape[k]) for k, start in sorted(zip(axes, starts, strict=True)))


class Tiler:
    """The costs of one grid on so many bars. Without `lasting`, no tile keeps anything for the next."""

    def __init__(self, orders: Orders, grid: Grid, bars: int, lasting: bool = True) -> None:
        self.grid, self.bars, self.names = grid, bars, [param.name for param in grid.rule.params]
        longest = max(zip(grid.shape, range(len(self.names)), self.names, strict=True), default=None)
        self.plan = plan = Plan(orders.roots, longest[2] if longest and lasting else None)
        costs = [(_cost(step.nodes[0]), plan.reads[step.nodes[0]]) for step in plan.steps]
        self._once, self._each = costs[: plan.lasting], costs[plan.lasting :]
        fetched = {arg for step in plan.steps[plan.lasting :] for arg in step.nodes[0].args if arg.kind is Kind.SERIES}
        self._each += [(_FETCH, plan.reads[arg]) for arg in fetched if plan.moving not in plan.reads[arg]]
        self._exits = [plan.reads[expr] for expr in orders.protective]

    @property
    def least_bytes(self) -> int:
        """The memory of a tile of one variant."""
        return self._bytes((1,) * len(self.names))

    @property
    def seconds(self) -> float:
        """The whole grid as one tile, on one thread."""
        return self._seconds(self.grid.shape, Limits(1, math.inf, math.inf))

    def indicator_seconds(self, tiling: Tiling) -> float:
        """The part of one thread's time that goes on series, which always run on a CPU."""
        counts = self.plan.counts(self._sizes(tiling.shape))
        tiles, runs = self._tiles(tiling.shape)
        return self.bars * sum(
            (runs if index < self.plan.lasting else tiles) * _cost(node) * counts[self.plan.reads[node]]
            for index, step in enumerate(self.plan.steps)
            if (node := step.nodes[0]).kind is Kind.SERIES
        )

    def cut(self, limits: Limits) -> Tiling:
        """Halve one axis after another until a tile is within the limits, and then while that saves time."""
        shape = self.grid.shape
        seconds = self._seconds(shape, limits)
        while math.prod(shape) > 1:
            halves = [(*shape[:k], -(-size // 2), *shape[k + 1 :]) for k, size in enumerate(shape) if size > 1]
            times = {half: self._seconds(half, limits) for half in halves}
            crowded = self._bytes(shape) > limits.tile_bytes
            best = min(halves, key=lambda half: times[half] * (self._bytes(half) if crowded else 1))
            divided = math.prod(shape) * self.bars <= limits.tile_work and self._tiles(shape)[0] >= limits.lanes
            if divided and not crowded and times[best] >= seconds:
                break
            shape, seconds = best, times[best]
        return Tiling(self.grid, self.plan, shape, self.plan.peak_rows(self._sizes(shape)), seconds)

    def _sizes(self, shape: Shape) -> dict[str, int]:
        return dict(zip(self.names, shape, strict=True))

    def _bytes(self, shape: Shape) -> int:
        return row_bytes(self.bars, self.plan.peak_rows(self._sizes(shape))) + math.prod(shape) * VARIANT_BYTES

    def _tiles(self, shape: Shape) -> tuple[int, int]:
        """How many tiles there are, and how many runs of them along the moving param."""
        parts = self._sizes(tuple(-(-whole // size) for whole, size in zip(self.grid.shape, shape, strict=True)))
        return math.prod(parts.values()), math.prod(count for name, count in parts.items() if name != self.plan.moving)

    def _seconds(self, shape: Shape, limits: Limits) -> float:
        sizes, (tiles, runs) = self._sizes(shape), self._tiles(shape)
        counts = self.plan.counts(sizes)
        once, each = (sum(cost * counts[names] for cost, names in part) for part in (self._once, self._each))
        if self._exits:
            each += _SEARCH * math.prod(sizes[name] for name in frozenset().union(*self._exits))
        tile = (each + _TRADING * self.grid.size / tiles) * self.bars + limits.overhead + _STEP * len(self._each)
        rounds = -(-tiles // limits.lanes)
        memory = _FRESH_BYTE * self._bytes(shape) if limits.tile_bytes < math.inf else 0
        return (rounds + _IDLE * (limits.lanes > 1)) * tile + min(runs, rounds) * once * self.bars + memory


def gathered(grid: Grid, tiles: Iterable[tuple[Box, Sums]]) -> Floats:
    """The rows of all tiles, in grid order."""
    rows = np.full((*grid.shape, sim.WIDTH), np.nan)
    for box, sums in tiles:
        rows[box] = sums.rows.reshape(rows[box].shape)
    return rows.reshape(grid.size, sim.WIDTH)


def _cost(node: Expr) -> float:
    if node.kind is Kind.SERIES:
        return _LOOP if node.op is Op.CALL else _ARITHMETIC
    return 0.0 if node.kind is Kind.CONSTANT else _COMPARISON if node.op in MIRRORED else _LOGIC
