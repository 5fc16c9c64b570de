"""Computes the nodes that only Pine has. `ir/program_series.py` says what each means."""

import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from arenalab.core.arrays import Floats
from arenalab.core.bars import Costs
from arenalab.engine.general.runner import Runner
from arenalab.engine.signals.applying import apply
from arenalab.engine.signals.chart_times import time_series
from arenalab.engine.signals.compute import Signals, computed
from arenalab.engine.signals.plan import oriented
from arenalab.engine.signals.requesting import Requested
from arenalab.ir.expr import Expr, Op
from arenalab.ir.program_series import TimeSeries, params_in, request_of
from arenalab.passes.expand import as_series, expand


class PineSeries:
    """What one thread's `Signals` keeps for those nodes."""

    def __init__(self, signals: Signals) -> None:
        self.signals: Signals = weakref.proxy(signals)  # a cycle would keep its rows long after their sweep
        self._requested: dict[str, Requested] = {}
        self._runners: dict[Expr, Runner] = {}

    def fill(self, node: Expr, out: Floats, operands: list[Any]) -> None:
        """Compute an APPLIED, a TIME or a REQUEST. Each operand is a float, or has a value for every bar."""
        if node.op is Op.APPLIED:
            apply(node.name, out, operands)
        elif node.inner:
            if node.name not in self._requested:
                self._requested[node.name] = Requested.of(self.signals.bars, request_of(node))
            bars, seen = self._requested[node.name]
            values = {param.name: value for param, value in zip(params_in(node.inner), operands, strict=True)}
            theirs = computed(oriented(expand(as_series(node.inner))), bars, values, self.signals.progress)
            out[:] = np.append(theirs, np.nan)[seen]
        else:
            out[:] = time_series(self.signals.bars, TimeSeries.of(node))

    def run_program(self, node: Expr, out: Floats, operands: Sequence[float]) -> None:
        """Compute a STEPPED, given the rows of its program's inputs and then the values of its constants."""
        assert node.program
        if node not in self._runners:
            bars, other = self.signals.bars, next(iter(self._runners.values()), None)
            costs = Costs(0, 0, bars.tick or np.nan, 1)
            self._runners[node] = other.with_program(node.program) if other else Runner(node.program, bars, 0, costs, 1)
        rows, constants = operands[: len(node.program.inputs)], operands[len(node.program.inputs) :]
        self._runners[node].fill_series(self.signals, np.array(constants, np.float64), np.array(rows, np.int64), out)
