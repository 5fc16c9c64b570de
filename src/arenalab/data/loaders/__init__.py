"""Market data files to checked bars."""

from arenalab.data.loaders.options import Reading, ReadOptions
from arenalab.data.loaders.read import read_bars

__all__ = ["ReadOptions", "Reading", "read_bars"]
