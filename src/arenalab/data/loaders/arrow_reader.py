"""Reads parquet, feather and the regular blocks of a long CSV with Apache Arrow.

Arrow is slow to import, so import this module only when a file needs it.
"""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa  # type: ignore[import-untyped]
from pyarrow import csv

from arenalab.core.arrays import Floats
from arenalab.core.bars import MAX_BARS
from arenalab.core.progress import Progress
from arenalab.core.times import DAY, wall_clock
from arenalab.data.loaders import dates
from arenalab.data.loaders.cell_reader import AMOUNTS, parse_cells, text, time_parts
from arenalab.data.loaders.errors import too_many_rows
from arenalab.data.loaders.layout import TableLayout, find_layout
from arenalab.data.loaders.options import ReadOptions
from arenalab.data.loaders.rows import Rows, Table
from arenalab.data.loaders.unpacking import InputFile

_BATCH_ROWS = 2**17


def parse_block(data: bytes, line: int, count: int, separator: str, layout: TableLayout) -> Rows | None:
    """The rows in a block of `count` lines that begins on `line`, or None if it needs the slower `parse_cells`."""
    types = {str(column): pa.float64() if name in AMOUNTS else pa.string() for name, column in layout.columns.items()}
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=list(map(str, range(layout.width))), use_threads=False, block_size=2**25),
            csv.ParseOptions(delimiter=separator),
            csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                decimal_point=layout.mark,
                null_values=["", "null", "NA", "N/A", "#N/A", "-"],
            ),
        )
    except pa.ArrowInvalid:
        return None
    if table.num_rows != count:
        return None
    return _rows({int(name): table[name].chunk(0) for name in types}, line, layout)


def columnar_table(member: InputFile, parquet: bool, options: ReadOptions) -> Table:
    """The table in a parquet file, or in a feather file if `parquet` is false."""
    content = None if member.path else member.whole()

    def batches() -> Iterator[Any]:
        with pa.OSFile(str(member.path)) if content is None else io.BytesIO(content) as stream:
            yield from _parquet(stream) if parquet else _feather(stream)

    first = next((batch for batch in batches() if batch.num_rows), None)
    head = [] if first is None else [first.schema.names, *_cells(first.slice(0, 200))]
    layout = find_layout(head, options)

    def blocks(progress: Progress) -> Iterator[Rows]:
        line = 1
        for batch in batches():
            progress.check()
            rows = _rows({column: batch.column(column) for column in layout.columns.values()}, line, layout)
            yield parse_cells(_cells(batch), range(line, line + batch.num_rows), layout) if rows is None else rows
            line += batch.num_rows

    return Table(member.name, layout, blocks, "row")


def _parquet(stream: Any) -> Iterator[Any]:
    from pyarrow.parquet import ParquetFile  # type: ignore[import-untyped]

    file = ParquetFile(stream)
    if file.metadata.num_rows > MAX_BARS:
        raise too_many_rows()
    yield from file.iter_batches(_BATCH_ROWS)


def _feather(stream: Any) -> Iterator[Any]:
    file = pa.ipc.open_file(stream)
    for index in range(file.num_record_batches):
        batch = file.get_batch(index)
        if (file.num_record_batches - 1) * batch.num_rows > MAX_BARS and index == 0:
            raise too_many_rows()
        batch.validate(full=True)
        yield batch


def _cells(batch: Any) -> list[list[str]]:
    """A batch as rows of text, for `parse_cells`."""
    columns = [
        column.cast(pa.timestamp("us", column.type.tz), safe=False) if pa.types.is_timestamp(column.type) else column
        for column in batch.columns
    ]
    return [list(map(text, record)) for record in zip(*(column.to_pylist() for column in columns), strict=True)]


def _rows(arrays: dict[int, Any], line: int, layout: TableLayout) -> Rows | None:
    """The arrays as rows, unless one of them holds something irregular."""
    amounts = {name: arrays[layout.columns[name]] for name in AMOUNTS if name in layout.columns}
    if not all(map(_is_numeric, amounts.values())):
        return None
    columns = {name: _floats(array) for name, array in amounts.items()}
    columns |= time_parts(layout, lambda column: _times(arrays[column]))
    columns["line"] = np.arange(line, line + len(columns["open"]), dtype=np.float64)
    symbols: tuple[str, ...] = ()
    if "symbol" in layout.columns:
        coded = arrays[layout.columns["symbol"]].cast(pa.string()).dictionary_encode(null_encoding="encode")
        symbols, columns["symbol"] = tuple(map(text, coded.dictionary.to_pylist())), _floats(coded.indices)
    rows = Rows(columns, symbols)
    undated = np.isnan(rows["date"]) & np.isnan(rows["swapped"]) & np.isnan(rows["number"])
    return None if undated.any() or (rows["clock"] < 0).any() else rows


def _is_numeric(array: Any) -> bool:
    return bool(pa.types.is_floating(array.type) or pa.types.is_integer(array.type))


def _floats(array: Any) -> Floats:
    """A copy with NaN for null. Arrow's own `to_numpy` would load pandas where that is installed."""
    if array.type != pa.float64():
        array = array.cast(pa.float64(), safe=False)
    valid, data = array.buffers()
    values: Floats = np.frombuffer(data or b"", np.float64, len(array), array.offset * 8).copy()
    if array.null_count:
        bits = np.unpackbits(np.frombuffer(valid, np.uint8), bitorder="little")
        values[bits[array.offset : array.offset + len(array)] == 0] = np.nan
    return values


def _times(array: Any) -> dict[str, Floats]:
    """The parts of each time in a column, as `dates.read_cells` gives them. Empty if Arrow cannot read them."""
    if pa.types.is_timestamp(array.type):
        return _timestamps(array)
    if _is_numeric(array):
        return {"number": _floats(array)}
    array = array.cast(pa.string())
    _, ends, data = array.buffers()
    offsets = np.frombuffer(ends, np.int32, len(array) + 1, array.offset * 4)
    widths = np.diff(offsets)
    if not len(widths) or not 0 < widths.max() <= dates.MAX_WIDTH or array.null_count:
        return {}
    letters = np.frombuffer(data, np.uint8)[offsets[0] : offsets[-1]]
    if widths.min() == widths.max():
        cells = letters.reshape(len(array), -1)
    else:
        cells = np.zeros((len(array), widths.max()), np.uint8)
        cells[np.arange(cells.shape[1]) < widths[:, None]] = letters
    if dates.read_letters(cells[:1]):
        return dates.read_letters(cells)
    try:
        values = _floats(array.cast(pa.float64()))
    except pa.ArrowInvalid:
        return {}
    return {"number": values} if np.isfinite(values).all() and (values == np.floor(values)).all() else {}


def _timestamps(array: Any) -> dict[str, Floats]:
    per_second = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[array.type.unit]
    seconds = np.rint(_floats(array.view(pa.int64())) / per_second)
    if not ((seconds > -1e10) & (seconds < 2e11)).all():
        return {}
    if array.type.tz is None:
        return {"date": seconds - seconds % DAY, "time": seconds % DAY}
    order = np.argsort(seconds, kind="stable")
    local = np.empty_like(seconds)
    local[order] = wall_clock(seconds[order].astype(np.int64), array.type.tz)
    return {"date": local - local % DAY, "time": local % DAY, "offset": local - seconds}
