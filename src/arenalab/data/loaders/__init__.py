"""Market data files to checked bars."""

from arenalab.data.loaders.options import LoadedBars, ReadOptions
from arenalab.data.loaders.read import read_bars

__all__ = ["LoadedBars", "ReadOptions", "read_bars"]
