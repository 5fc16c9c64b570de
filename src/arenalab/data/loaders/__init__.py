"""Reads files of market data into checked bars.

`read.read_bars` runs the steps in order:

1. `find_tables` recognises the format: `delimited`, `json_files`, `workbooks` or `arrow_reader`. Add a new one there.
2. `layout` finds the header and the meaning of each column.
3. `cell_reader`, or `arrow_reader` for long regular files, turns the cells into `rows.Rows`.
4. `build_bars` settles the times and the timeframe, checks every bar, and writes the notes.
"""

from arenalab.data.loaders.options import LoadedBars, ReadOptions
from arenalab.data.loaders.read import read_bars

__all__ = ["LoadedBars", "ReadOptions", "read_bars"]
