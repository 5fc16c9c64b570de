"""Rows of a table as columns of numbers, before anything is known about the table as a whole."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from unicodedata import normalize

import numpy as np

from arenalab.core.arrays import Bools, Floats, Ints
from arenalab.core.bars import MAX_BARS
from arenalab.core.errors import Code, LabError, quoted
from arenalab.core.progress import Progress
from arenalab.core.threads import thread_count
from arenalab.data.loaders.errors import too_many_rows
from arenalab.data.loaders.layout import TableLayout

LINES_PER_FILE = 2**32
"""A row's `line` counts on by this much with each further file of an archive."""


@dataclass(frozen=True)
class Rows:
    """Columns of equal length, with NaN for an empty cell. A column that no row has is left out.

    Beside the prices and volumes there are `line`, the parts of a time (see `dates`), `symbol` as a position in
    `symbols`, and `ragged`, which is 1 where a row has the wrong number of cells.
    """

    columns: dict[str, Floats]
    symbols: tuple[str, ...] = ()
    skipped: Counter[str] = field(default_factory=Counter)
    parts: tuple[str, ...] = ()
    unit: str = "line"

    def __len__(self) -> int:
        return len(self.columns["line"])

    def __getitem__(self, name: str) -> Floats:
        return self.columns[name] if name in self.columns else np.broadcast_to(np.nan, len(self))

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def take(self, rows: Bools | Ints) -> "Rows":
        """Some of the rows, by mask or by position."""
        if rows.dtype == bool and rows.all():
            return self
        return replace(self, columns={name: values[rows] for name, values in self.columns.items()})

    def place(self, row: int) -> str:
        """Where a row is, in words."""
        part, line = divmod(int(self["line"][row]), LINES_PER_FILE)
        return f"{self.unit} {line}" + (f" of {quoted(self.parts[part])}" if len(self.parts) > 1 else "")

    def error(self, row: int, code: Code, problem: str, hint: str) -> LabError:
        """An error whose message is the row's place followed by `problem`."""
        place = self.place(row)
        return LabError(
            code, f"{place[0].upper()}{place[1:]} {problem}", hint, line=int(self["line"][row]) % LINES_PER_FILE
        )


@dataclass(frozen=True)
class Table:
    """A table of bars that has been recognised but not yet read. `name` is its sheet or its file in an archive."""

    name: str
    layout: TableLayout
    blocks: Callable[[Progress], Iterator[Rows]]
    unit: str = "line"  # what messages call a row
    guessed_encoding: str | None = None  # see `TextFile`


def join_rows(blocks: Iterable[Rows]) -> Rows:
    """All the blocks as one. It empties the blocks as it goes, to keep memory low."""
    kept: list[tuple[int, dict[str, Floats]]] = []
    symbols: dict[str, int] = {}
    skipped, total = Counter[str](), 0
    for block in blocks:
        total += len(block)
        if total > MAX_BARS:
            raise too_many_rows()
        skipped += block.skipped
        if block.symbols:
            codes = np.array(
                [
                    symbols.setdefault(normalize("NFKC", name).strip(" .").upper(), len(symbols))
                    for name in block.symbols
                ],
                dtype=float,
            )
            block.columns["symbol"] = codes[block["symbol"].astype(np.intp)]
        kept.append((len(block), block.columns))

    def whole(name: str) -> Floats:
        return np.concatenate([each.pop(name) if name in each else np.full(n, np.nan) for n, each in kept])

    names = {name for _, block_columns in kept for name in block_columns}
    with ThreadPoolExecutor(min(thread_count(), 4)) as pool:
        columns = {"line": np.empty(0)} | dict(zip(names, pool.map(whole, names), strict=True))
    return Rows(columns, tuple(symbols), skipped)
