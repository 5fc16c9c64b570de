"""The GPU's back end for a plan. Its rows stay on the GPU, which fills them and simulates the variants."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from time import perf_counter
from typing import Any

import numpy as np
from numba import cuda

from arenalab.core.arrays import Floats, Ints
from arenalab.engine.backends import cuda_kernels, cuda_series
from arenalab.engine.fast import simulate as sim
from arenalab.engine.fast.orders import VariantParams
from arenalab.engine.fast.results import Sums
from arenalab.engine.fast.task import SweepTask
from arenalab.engine.fast.tiling import Tiling
from arenalab.engine.signals.compute import Signals, loop_arguments
from arenalab.engine.signals.plan import RowCounts
from arenalab.engine.signals.running import Operands, PlanRunner
from arenalab.indicators import TABLE
from arenalab.ir.expr import Expr, Kind, Op

_LAUNCH_SECONDS = 0.2  # the aim for one launch: Windows resets a GPU that drives a display and is busy for 2 seconds
_FIRST_SLICE_VARIANT_BARS, _FIRST_SLICE_BARS, _FEWEST_SLICE_BARS = 2e8, 8192, 64
_BLOCK_THREADS, _LEAST_BLOCKS, _MOST_BLOCKS = 64, 128, 1 << 16  # numba warns of a launch with fewer blocks
_FEWEST_LOOPS = 16  # one thread of a GPU is so slow that the CPU is faster for fewer rows of an indicator
_LOOP_STEPS = 1_000_000  # the most steps of one thread's loop, which cannot be cut into slices
_LAUNCH_STEPS = 1_000_000_000  # the most steps of all threads together, in a launch that fills rows
_WHOLE_WINDOW = ("mean_deviation", "PERCENTRANK", "CORREL", "pivot")  # loops that may read their length on every bar
_MOST_SOURCES = 3  # of an indicator


def timed_slices(first: int, last: int, variants: int) -> Iterator[tuple[int, int]]:
    """Cut the bars from `first` to `last` into slices for one launch each.

    A launch's time depends on how often the rule trades, so each slice is sized from the time that the caller spent on
    the one before, and is at most twice as long. A trade that begins in a slice is followed to its exit.
    """
    since, bars = first, min(_FIRST_SLICE_VARIANT_BARS / variants, _FIRST_SLICE_BARS)
    while True:
        until, began = min(since + max(int(bars), _FEWEST_SLICE_BARS), last), perf_counter()
        yield since, until
        if until == last:
            return
        since, bars = until, (until - since) * _LAUNCH_SECONDS / max(perf_counter() - began, _LAUNCH_SECONDS / 2)


@cache
def _compiled(kernel: Callable[..., None]) -> Any:
    return cuda.jit(cuda_kernels.SIGNATURES[kernel])(kernel)


def launch(kernel: Callable[..., None], items: int, *arguments: Any) -> None:
    """Run a kernel on so many items of work. NumPy arrays among its arguments are copied to the GPU first."""
    blocks = min(max(-(-items // _BLOCK_THREADS), _LEAST_BLOCKS), _MOST_BLOCKS)
    shape = (
        (1, 3) if cuda_kernels.SIMULATED else (blocks, _BLOCK_THREADS)
    )  # the simulator starts a real thread for each
    sent = [cuda.to_device(np.ascontiguousarray(each)) if isinstance(each, np.ndarray) else each for each in arguments]
    _compiled(kernel)[shape](*sent)


def _batches(count: int, steps_each: int) -> Iterator[slice]:
    """Cut so many rows into launches that are short enough."""
    size = max(_LAUNCH_STEPS // steps_each, 1)
    return (slice(start, start + size) for start in range(0, count, size))


class GpuRows:
    """A `Backend`. What the GPU cannot compute to the bit, or only slowly, the CPU computes in a few spare rows."""

    def __init__(self, task: SweepTask, tiling: Tiling) -> None:
        self._bars, self._progress = len(task.bars), task.progress
        self._cpu = Signals(task.bars, tiling.plan, RowCounts(_MOST_SOURCES + 1, 0), task.progress)
        self._series = cuda.device_array((tiling.rows.series, self._cpu.series.shape[1]), np.float64)
        self._bits = cuda.device_array((tiling.rows.bits + 1, self._cpu.bits.shape[1]), np.uint64)
        self._bits[0].copy_to_device(self._cpu.bits[0])
        launch(cuda_series.pad, tiling.rows.series, self._series, self._bars)
        self.runner = PlanRunner(tiling.plan, tiling.rows, self)

    def simulate(self, market: list[Any], variants: VariantParams) -> Sums:
        """Simulate some variants, sorted so that neighbouring threads follow the same signals.

        `market` has the fields of `MarketArrays`, already on the GPU.
        """
        order = np.lexsort(variants.int_params[:, :, sim.ENTRY_SIGNAL].T)
        tables = [cuda.to_device(np.ascontiguousarray(np.moveaxis(table[order], 0, -1))) for table in variants]
        sums, unused = cuda.device_array((sim.SUM_COLUMNS, len(order)), np.float64), np.zeros((1, sim.LOG_COLUMNS))
        states = cuda.device_array((cuda_kernels.STATE_ROWS, len(order)), np.float64)
        arguments = (*market, self._series, self._bits, *tables, sums, unused, states)
        for since, until in timed_slices(market[-1], len(market[0]) - 1, len(order)):
            self._progress.check()
            launch(cuda_kernels.simulate_variants, len(order), *arguments, since, until)
            cuda.synchronize()
        rows = np.empty((len(order), sim.SUM_COLUMNS))
        rows[order] = sums.copy_to_host().T
        return Sums(rows)

    def compare(self, left: Ints, right: Ints, levels: Floats, tests: Ints, rows: Ints) -> None:
        for part in _batches(len(left), self._bars):
            pairs = left[part], right[part], levels[part]
            items = len(left[part]) * self._bits.shape[1]
            launch(cuda_kernels.compare, items, self._series, *pairs, tests, rows[:, part], self._bits)

    def combine(self, operation: int, left: Ints, right: Ints, rows: Ints) -> None:
        launch(cuda_kernels.combine, len(rows) * self._bits.shape[1], self._bits, operation, left, right, rows)

    def fill_series(self, node: Expr, operands: Operands, rows: Sequence[int]) -> None:
        self._progress.check()
        if node.op in cuda_series.ARITHMETIC or node.op in cuda_series.CHOICES:
            self._fill_arithmetic(node, np.array(operands, np.float64).T, np.array(rows))
        elif not (node.op is Op.CALL and self._fill_indicators(node.name, operands, np.array(rows))):
            self._fill_on_cpu(node, operands, rows)

    def _fill_arithmetic(self, node: Expr, operands: Floats, rows: Ints) -> None:
        is_row = np.array([arg.kind is Kind.SERIES for arg in node.args])
        if node.op is Op.HISTORY:
            operands[1] = np.rint(operands[1])
        kernel, what = (
            (cuda_series.choose, self._bits)
            if node.op in cuda_series.CHOICES
            else (cuda_series.arithmetic, cuda_series.ARITHMETIC.index(node.op))
        )
        for part in _batches(len(rows), self._bars):
            items = len(rows[part]) * self._bars
            launch(kernel, items, self._series, self._bars, what, operands[:, part], is_row, rows[part])

    def _fill_indicators(self, name: str, operands: Operands, rows: Ints) -> bool:
        """Run an indicator's loop on the GPU if that is possible and pays. Return whether it was."""
        if name not in cuda_series.LOOPS or len(rows) < _FEWEST_LOOPS:
            return False
        given = list(loop_arguments(TABLE[name], operands))
        warmups = np.array([TABLE[name].warmup(*numbers) for _, numbers in given], np.int64)
        steps = self._bars * (int(warmups.max()) + 1 if name in _WHOLE_WINDOW else 1)
        if steps > _LOOP_STEPS:
            return False
        table, kernel = (
            np.array([(*sources, *numbers) for sources, numbers in given], float).T,
            cuda_series.indicator(name),
        )
        for part in _batches(len(rows), steps):
            launch(kernel, len(rows[part]), self._series, self._bars, table[:, part], warmups[part], rows[part])
        return True

    def _fill_on_cpu(self, node: Expr, operands: Operands, rows: Sequence[int]) -> None:
        """Copy each set's series to the CPU's rows from 1 on, compute the node in its row 0, and copy that back."""
        spare, held = self._cpu.series, [-1] * len(node.args)
        for given, row in zip(operands, rows, strict=True):
            here = list(given)
            for which, arg in enumerate(node.args):
                if arg.kind is Kind.SERIES:
                    if held[which] != given[which]:
                        self._series[given[which]].copy_to_host(spare[which + 1])
                    held[which], here[which] = given[which], which + 1
            self._cpu.fill_series(node, [tuple(here)], [0])
            self._series[row].copy_to_device(spare[0])
