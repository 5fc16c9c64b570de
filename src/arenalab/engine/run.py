"""The engine's entry points: sweep a grid on some device, replay variants exactly, or evaluate expressions."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from arenalab.core.arrays import Bools, Floats
from arenalab.core.bars import Bars
from arenalab.core.errors import Code, LabError
from arenalab.core.progress import Progress
from arenalab.core.threads import thread_count
from arenalab.engine.backends import cpu, devices
from arenalab.engine.fast import simulate as sim
from arenalab.engine.fast.orders import VariantParams
from arenalab.engine.fast.results import FastReplay, Sums
from arenalab.engine.fast.task import SweepTask
from arenalab.engine.fast.tiling import Box
from arenalab.engine.replay import Replay
from arenalab.engine.signals.compute import Signals, row_bytes
from arenalab.engine.signals.plan import Plan, oriented
from arenalab.ir.arithmetic import Values
from arenalab.ir.expr import Expr, Kind
from arenalab.ir.grid import Grid
from arenalab.passes.expand import as_series, expand

_REPLAY_BYTES, _REPLAY_BATCH = 32 << 20, 16  # the most memory and variants for which replays compute signals at once


class Engine(SweepTask):
    """Runs one rule on one window of bars. Results never depend on tiles, threads or the device."""

    @cached_property
    def plan(self) -> Plan:
        return Plan(self.workload.roots)

    def sweep(self, grid: Grid, tile_bytes: int | None = None, device: str = "cpu") -> Iterator[tuple[Box, Sums]]:
        """Yield each tile of the grid with its sums, which have a row for each of its variants, in grid order.

        Tiles come in any order. `tile_bytes` caps the memory of one, and `device` is cpu, cuda or dask.
        """
        if device == "cpu":
            return cpu.sweep(self, grid, thread_count(), tile_bytes)
        if device == "cuda" and self.runner:
            message = "This rule runs on the general tier, which cannot use a GPU. Validation says why it does."
            raise LabError(Code.DEVICE_UNAVAILABLE, message, "Use device 'auto', 'cpu' or 'dask'.")
        return devices.back_end(device)(self, grid, tile_bytes)

    def replay(self, variants: Sequence[Values]) -> Iterator[Replay]:
        """Yield the exact run of each variant, with its trades. This always runs on the CPU."""
        names = [param.name for param in self.rule.params]
        bytes_each = row_bytes(len(self.bars), self.plan.peak_rows(dict.fromkeys(names, 1)))
        batch = max(1, min(len(variants), _REPLAY_BATCH, _REPLAY_BYTES // max(bytes_each, 1)))
        rows = self.plan.peak_rows(dict.fromkeys(names, batch), most=batch)
        signals = Signals(self.bars, self.plan, rows, self.progress)
        log = np.empty((0 if self.runner else len(self.bars) - self.first, sim.LOG_COLUMNS))
        for start in range(0, len(variants), batch):
            some = variants[start : start + batch]
            values = {name: np.array([variant[name] for variant in some], np.float64) for name in names}
            results = signals.compute(values)
            if self.runner:
                for constants, input_rows in zip(*self.runner.tables(results, (len(some),)), strict=True):
                    yield self.runner.replay(signals, constants, input_rows)
                continue
            int_params, float_params = self.orders.fill(results, (len(some),))
            for k in range(len(some)):
                one = VariantParams(int_params[k : k + 1], float_params[k : k + 1])
                sums = cpu.simulate(self.market, signals, one, log)
                trades = log[: int(sums.entries[0])].copy()
                yield FastReplay(self.bars, self.first, self.costs, self.rule.capital, sums, trades)


def evaluate(expressions: Sequence[Expr], values: Values, bars: Bars) -> list[Floats | Bools]:
    """Each expression's value on every bar: floats with NaN where it is undefined, or booleans for a condition."""
    roots = [oriented(expand(as_series(expr))) for expr in expressions]
    plan = Plan(roots)
    signals = Signals(bars, plan, plan.peak_rows(dict.fromkeys(values, 1)), Progress())
    results = signals.compute(values)
    rows = [(root.kind is Kind.CONDITION, int(results[root].item())) for root in roots]
    return [signals.condition(row) if condition else signals.values[row] for condition, row in rows]
