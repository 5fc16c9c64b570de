"""Tells the user that the engine is starting, and loads its machine code in advance where that is wanted."""

from arenalab.core.progress import Progress
from arenalab.engine import kernels
from arenalab.indicators import TABLE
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
