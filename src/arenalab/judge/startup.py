"""Tells the user that the engine is starting, and loads its machine code in advance where that is wanted."""

import numpy as np

from arenalab.core.bars import Costs
from arenalab.core.progress import Progress
from arenalab.core.synthetic import plain_bars
from arenalab.engine import kernels
from arenalab.engine.run import Engine
from arenalab.indicators import TABLE
from arenalab.ir.grid import Grid
from arenalab.languages.arena.parser import parse
from arenalab.stats.overfitting import tally_kernel


def announce_engine(progress: Progress) -> None:
    """Explain the wait that may follow: a run compiles what it needs, unless this user has run that before."""
    progress.step(0, 1, "Starting the engine (its first run on a PC compiles it)")


def load_whole_engine(progress: Progress) -> None:
    """Compile or load all that a rule of the fast tier can need, the commonest parts first."""
    announce_engine(progress)
    for load in (kernels.compare, kernels.plain_simulator, kernels.combine, tally_kernel):
        load()
    for name, entry in TABLE.items():
        if entry.loop:
            kernels.indicator(name)


def try_device(device: str) -> None:
    """Sweep a tiny rule on made-up bars, so that a device that cannot be used raises its error."""
    rule = parse('strategy "Device"\nentry:\n    condition: close > open\nexit:\n    timeout: 1\n')
    list(Engine(rule, plain_bars(np.zeros(20)), 0, Costs(0, 0, 0.01, 1)).sweep(Grid.whole(rule), device=device))
