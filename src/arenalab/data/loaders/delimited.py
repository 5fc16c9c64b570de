"""Reads CSV and other text with separators, in blocks of whole lines.

The blocks are split here and not by `pyarrow.csv.open_csv`. Its stream ends at the first cell that is not a number,
miscounts lines after a cell with a line break, and lets an unclosed quotation mark swallow rows without an error.
With separate blocks, only an irregular block goes to the slower Python reader, and every error has its line.
"""

import csv
import io
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from arenalab.core.bars import MAX_BARS
from arenalab.core.errors import Code, LabError
from arenalab.core.progress import Progress
from arenalab.core.threads import thread_count
from arenalab.data.loaders.cell_reader import parse_cells
from arenalab.data.loaders.errors import not_market_data, too_many_rows, with_encoding_hint
from arenalab.data.loaders.layout import HEAD_ROWS, TableLayout, find_layout
from arenalab.data.loaders.options import ReadOptions
from arenalab.data.loaders.rows import Rows, Table
from arenalab.data.loaders.text_files import TextFile, count_lines
from arenalab.data.loaders.truncation import is_truncated
from arenalab.data.loaders.unpacking import MAX_BYTES, too_large

BLOCK_BYTES = 2**22
_SEPARATORS = ",;\t| "
_MAX_THREADS = 8
_ERRORS_BY_USEFULNESS = (Code.SEVERAL_SYMBOLS, Code.TOO_SHORT, Code.MISSING_COLUMN, Code.UNREADABLE)


class _Records(NamedTuple):
    """Rows of cells, and the line of the file on which each row begins."""

    cells: list[list[str]]
    lines: list[int]


def delimited_table(file: TextFile, options: ReadOptions) -> Table:
    """The file's table of bars, split by the first separator under which it shows one."""
    text, errors = file.head, []
    # Commas count for less, since they may be decimal marks.
    common = sorted(_SEPARATORS[:-1], key=lambda each: text.count(each) / (3 if each == "," else 1), reverse=True)
    for separator in [each for each in (*common, " ") if each in text] or ",":
        try:
            records = _records(text, 1, separator, HEAD_ROWS)
            layout = find_layout(records.cells, options, separator, file.guessed_encoding is not None)
        except LabError as error:
            if error.code == Code.INVALID_ARGUMENT:
                raise
            errors.append(error)
        else:
            reader = _Reader(file, separator, layout, records.lines[layout.first_row])
            return Table(file.source.name, layout, reader.blocks, guessed_encoding=file.guessed_encoding)
    best = min(errors, key=lambda error: _ERRORS_BY_USEFULNESS.index(error.code))
    raise with_encoding_hint(best, file.guessed_encoding)


def _records(text: str, first: int, separator: str, most: int | None = None) -> _Records:
    """The rows of a text that begins on line `first`, or only the first `most` of them."""
    source = io.StringIO(text.replace("\x1a", ""), newline="\n")
    reader = csv.reader(
        map(str.strip, source) if separator == " " else source, delimiter=separator, skipinitialspace=True
    )
    records, lines, line = [], [], first
    try:
        for record in islice(reader, most):
            end = first + reader.line_num
            if end - line > 1 and any(cell.partition("\n")[2].count(separator) >= 4 for cell in record):
                raise csv.Error
            if len(record) == 1 and record[0].count(separator) >= 4 and separator != " ":
                record = next(csv.reader(record, delimiter=separator))  # Excel has quoted a whole line as one cell
            records.append(record)
            lines.append(line)
            line = end
    except csv.Error:
        if most and len(records) > 1:  # enough to recognise the table; reading it comes back to this line
            return _Records(records, lines)
        message = f"Line {line} opens a quotation mark that it does not close, or is far too long."
        refusal = LabError(Code.UNREADABLE, message, "Correct or delete that line.", line=line)
        raise (not_market_data() if most else refusal) from None
    return _Records(records, lines)


@dataclass(frozen=True)
class _Reader:
    """Reads the rows of a recognised table, which begin on `first_line`."""

    file: TextFile
    separator: str
    layout: TableLayout
    first_line: int

    def blocks(self, progress: Progress) -> Iterator[Rows]:
        """The rows in file order. Whole blocks of a long file are parsed on several threads.

        Each block waits until the next one comes, because the file's last lines are checked for being cut short.
        """
        size = self.file.source.size
        if size is None or size > MAX_BARS * self.file.line_bytes / 2:
            size = self._measure(progress)
        workers = min(thread_count(), _MAX_THREADS)
        pending: deque[Future[Rows]] = deque()
        waiting, line, done = b"", self.first_line, 0
        with ThreadPoolExecutor(workers) as pool:
            for chunk in self.file.blocks(self.first_line, BLOCK_BYTES):
                progress.step(min(done, size), size, "Reading bars")
                if waiting and (len(chunk) < 4096 or chunk.isspace()) and len(waiting) < 2 * BLOCK_BYTES:
                    chunk, waiting = waiting + chunk, b""
                if waiting:
                    count = count_lines(waiting)
                    pending.append(pool.submit(self._parse, waiting, line, count))
                    line, done = line + count, done + len(waiting)
                waiting = chunk
                while len(pending) > workers:
                    yield pending.popleft().result()
            tail = waiting.rfind(b"\n", 0, max(len(waiting.rstrip()) - 2**14, 0)) + 1 if pending else 0
            count = count_lines(waiting[:tail])
            if tail:
                pending.append(pool.submit(self._parse, waiting[:tail], line, count))
            yield from (each.result() for each in pending)
        yield self._last(waiting[tail:], line + count)

    def _measure(self, progress: Progress) -> int:
        """Refuses a file with too many rows or bytes before any is parsed. Returns its unpacked size."""
        size = lines = 0
        for chunk in self.file.source.chunks(BLOCK_BYTES // 4):
            progress.check()
            size += len(chunk)
            lines += count_lines(chunk) or chunk.count(b"\r")
            if size > MAX_BYTES:
                raise too_large(MAX_BYTES)
            if lines > MAX_BARS + self.first_line + 100:  # a few may be blank; the exact count comes later
                raise too_many_rows()
            last = chunk
        if lines - last[len(last.rstrip()) + 2 :].count(b"\n") >= MAX_BARS + self.first_line:
            raise too_many_rows()
        return size

    def _parse(self, data: bytes, line: int, count: int) -> Rows:
        """The rows in a block of `count` lines that begins on `line`."""
        from arenalab.data.loaders.arrow_reader import parse_block

        rows = parse_block(data, line, count, self.separator, self.layout)
        if rows is None:
            return parse_cells(*_records(self.file.decode(data), line, self.separator), self.layout)
        return rows

    def _last(self, data: bytes, line: int) -> Rows:
        """The rows at the end of the file, without a last line that was cut short."""
        text = self.file.decode(data).rstrip("\0\x1a")
        records, lines = _records(text, line, self.separator)
        filled = [row for row, record in enumerate(records) if record]
        cut = len(filled) > 1 and is_truncated([records[row] for row in filled[-100:]], text, self.layout)
        end = filled[-1] if cut else None
        rows = parse_cells(records[:end], lines[:end], self.layout)
        rows.skipped["cut"] += cut
        return rows
