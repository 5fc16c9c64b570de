"""Loads the engine's machine code before the first run."""

from arenalab.core.progress import Progress
from arenalab.engine.kernels import kernels
from arenalab.stats.overfitting import tally_kernel


def load_engine(progress: Progress) -> None:
    """Compile all machine code, or load it from the cache, so that no later call has to wait for it."""
    progress.step(0, 1, "Starting the engine (the first run in a home compiles it)")
    kernels()
    tally_kernel()
