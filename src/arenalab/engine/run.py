"""Runs a rule: a whole grid in tiles on some device, or chosen variants on the CPU with the trade log on."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from arenalab.core.arrays import Bools, Floats
from arenalab.core.bars import Bars
from arenalab.core.progress import Progress
from arenalab.engine.backends import cpu, devices
from arenalab.engine.fast import simulate as sim
from arenalab.engine.fast.results import Replay, Sums
from arenalab.engine.fast.task import SweepTask
from arenalab.engine.fast.tiling import Box
from arenalab.engine.signals.compute import Signals, row_bytes
from arenalab.engine.signals.plan import Plan, oriented
from arenalab.ir.arithmetic import Values
from arenalab.ir.expr import Expr, Kind
from arenalab.ir.grid import Grid
from arenalab.passes.expand import as_series, expand

_REPLAY_BYTES, _REPLAY_BATCH = 32 << 20, 16


class Engine(SweepTask):
    """One rule on one window. Results never depend on tiles, threads or the device."""

    @cached_property
    def plan(self) -> Plan:
        return Plan(self.orders.roots)

    def sweep(self, grid: Grid, tile_bytes: int | None = None, device: str = "cpu") -> Iterator[tuple[Box, Sums]]:
        """Each tile of the grid with its sums, in the tile's own grid order. `device` is cpu, cuda or dask."""
        if device == "cpu":
            return cpu.sweep(self, grid, cpu.thread_count(), tile_bytes)
        return devices.back_end(device)(self, grid, tile_bytes)

    def replay(self, variants: Sequence[Values]) -> Iterator[Replay]:
        """The exact run of each variant: a sweep of one with the trade log on."""
        names = [param.name for param in self.rule.params]
        single = row_bytes(len(self.bars), self.plan.peak_rows(dict.fromkeys(names, 1)))
        batch = max(1, min(len(variants), _REPLAY_BATCH, _REPLAY_BYTES // single))
        rows = self.plan.peak_rows(dict.fromkeys(names, batch), most=batch)
        signals = Signals(self.bars, self.plan, rows, self.progress)
        log = np.empty((len(self.bars) - self.first, sim.LOG))
        for start in range(0, len(variants), batch):
            some = variants[start : start + batch]
            values = {name: np.array([variant[name] for variant in some], np.float64) for name in names}
            ints, reals = self.orders.tables(signals.compute(values), (len(some),))
            for v in range(len(some)):
                sums = cpu.simulate(self.stage, signals, ints[v : v + 1], reals[v : v + 1], log)
                yield Replay(
                    self.bars, self.first, self.costs, self.rule.capital, sums, log[: int(sums.entries[0])].copy()
                )


def evaluate(expressions: Sequence[Expr], values: Values, bars: Bars) -> list[Floats | Bools]:
    """Each expression on every bar: numbers with NaN where undefined, or truths for a condition."""
    roots = [oriented(expand(as_series(expr))) for expr in expressions]
    plan = Plan(roots)
    signals = Signals(bars, plan, plan.peak_rows(dict.fromkeys(values, 1)), Progress())
    places = signals.compute(values)
    rows = [(root.kind is Kind.CONDITION, int(places[root].item())) for root in roots]
    return [signals.truth(row) if condition else signals.values[row] for condition, row in rows]
