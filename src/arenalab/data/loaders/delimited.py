"""Text with separators: finds the encoding and the separator, then reads it in blocks of whole lines."""

import codecs
import csv
import io
import os
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from arenalab.core.bars import MAX_BARS
from arenalab.core.errors import Code, LabError
from arenalab.core.progress import Progress
from arenalab.data.loaders.cell_reader import parse_cells
from arenalab.data.loaders.layout import HEAD_ROWS, TableLayout, find_layout, not_market_data
from arenalab.data.loaders.rows import Rows, Table, too_many_rows
from arenalab.data.loaders.truncation import is_truncated
from arenalab.data.loaders.unpacking import MAX_BYTES, InputFile, too_large

HEAD_BYTES = 2**18
BLOCK_BYTES = 2**22
_LONGEST_LINE = 2**22
_SEPARATORS = ",;\t| "
_CODE_PAGES = ("cp1252", "cp1251", "cp1250", "gb18030", "cp932", "cp949", "mac_roman")
_MOST_TELLING = (Code.SEVERAL_SYMBOLS, Code.TOO_SHORT, Code.MISSING_COLUMN, Code.UNREADABLE)


def encodings(head: bytes) -> tuple[str, ...]:
    """The encodings that text which begins so may have, the likeliest first."""
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return ("utf-32",)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return ("utf-16",)
    if head.count(0) > len(head) / 3:
        return ("utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be",)
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return ("utf-8",) if head.startswith(codecs.BOM_UTF8) else _CODE_PAGES
    return ("utf-8",)


def delimited_table(member: InputFile, head: bytes, symbol: str) -> Table:
    """The table under the first encoding and separator that show one."""
    refusals = []
    for encoding in encodings(head):
        text = _one_line_end(head.decode(encoding, "replace").encode()).decode().lstrip("\ufeff")
        text = text[: text.rfind("\n") + 1 or None] if len(head) == HEAD_BYTES else text
        # Commas count for less, since they may be decimal marks.
        common = sorted(_SEPARATORS[:-1], key=lambda each: text.count(each) / (3 if each == "," else 1), reverse=True)
        for separator in [each for each in (*common, " ") if each in text] or ",":
            try:
                records, lines = _records(text, 1, separator, HEAD_ROWS)
                layout = find_layout(records, symbol, separator)
            except LabError as refusal:
                refusals.append(refusal)
            else:
                row_bytes = len(head) / (text.count("\n") + 1)
                reader = _Reader(member, encoding, separator, layout, lines[layout.first_row], row_bytes)
                return Table(member.name, layout, reader.blocks)
    raise min(refusals, key=lambda refusal: _MOST_TELLING.index(refusal.code))


def _one_line_end(data: bytes) -> bytes:
    """Leaves only LF and CRLF, which both count as one line."""
    if b"\r" in data:
        letters = np.frombuffer(data, np.uint8)
        if data.endswith(b"\r") or ((letters[:-1] == 13) & (letters[1:] != 10)).any():
            return data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data


def _line_ends(data: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == 10))


def _records(text: str, first: int, separator: str, most: int | None = None) -> tuple[list[list[str]], list[int]]:
    """The text's rows, and the line on which each begins."""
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
            return records, lines
        message = f"Line {line} opens a quotation mark that it does not close, or is far too long."
        refusal = LabError(Code.UNREADABLE, message, "Correct or delete that line.", line=line)
        raise (not_market_data() if most else refusal) from None
    return records, lines


@dataclass(frozen=True)
class _Reader:
    member: InputFile
    encoding: str
    separator: str
    layout: TableLayout
    first_line: int
    row_bytes: float

    def blocks(self, progress: Progress) -> Iterator[Rows]:
        """The rows in file order. Whole blocks of a long file are parsed on several threads."""
        size = self.member.size
        if size is None or size > MAX_BARS * self.row_bytes / 2:
            size = self._measure(progress)
        workers = min(os.cpu_count() or 1, 8)
        pending: deque[Future[Rows]] = deque()
        held, line, done = b"", self.first_line, 0
        with ThreadPoolExecutor(workers) as pool:
            for chunk in self._body():
                progress.step(min(done, size), size, "Reading bars")
                if held and (len(chunk) < 4096 or chunk.isspace()) and len(held) < 2 * BLOCK_BYTES:
                    chunk, held = held + chunk, b""
                if held:
                    count = _line_ends(held)
                    pending.append(pool.submit(self._parse, held, line, count))
                    line, done = line + count, done + len(held)
                held = chunk
                while len(pending) > workers:
                    yield pending.popleft().result()
            tail = held.rfind(b"\n", 0, max(len(held.rstrip()) - 2**14, 0)) + 1 if pending else 0
            count = _line_ends(held[:tail])
            if tail:
                pending.append(pool.submit(self._parse, held[:tail], line, count))
            yield from (each.result() for each in pending)
        yield self._last(held[tail:], line + count)

    def _measure(self, progress: Progress) -> int:
        """Refuses a file with too many rows or bytes before any is parsed. Returns its unpacked size."""
        size = lines = 0
        with self.member.open() as stream:
            while chunk := stream.read(BLOCK_BYTES // 4):
                progress.check()
                size += len(chunk)
                lines += _line_ends(chunk) or chunk.count(b"\r")
                if size > MAX_BYTES:
                    raise too_large(MAX_BYTES)
                if lines > MAX_BARS + self.first_line + 100:  # a few may be blank; the exact count comes later
                    raise too_many_rows()
                last = chunk
        if lines - last[len(last.rstrip()) + 2 :].count(b"\n") >= MAX_BARS + self.first_line:
            raise too_many_rows()
        return size

    def _chunks(self) -> Iterator[bytes]:
        """The file in runs of whole lines, in an encoding that agrees with ASCII."""
        wide = codecs.getincrementaldecoder(self.encoding)("replace") if self._wide else None
        rest = b""
        with self.member.open() as stream:
            while data := stream.read(BLOCK_BYTES):
                data = wide.decode(data).encode() if wide else data
                end = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -2) + 1
                if end:
                    yield _one_line_end(b"".join([rest, memoryview(data)[:end]]))
                rest = data[end:] if end else rest + data
                if len(rest) > _LONGEST_LINE:
                    raise not_market_data()
        yield _one_line_end(rest)

    def _body(self) -> Iterator[bytes]:
        chunks, first = self._chunks(), b""
        for chunk in chunks:
            first += chunk
            if _line_ends(first) >= self.first_line:
                break
        return chain([first.removeprefix(codecs.BOM_UTF8).split(b"\n", self.first_line - 1)[-1]], chunks)

    @property
    def _wide(self) -> bool:
        return bool(re.match("utf-(16|32)", self.encoding))

    def _text(self, data: bytes) -> str:
        return data.decode("utf-8" if self._wide else self.encoding, "replace").replace("\ufeff", "")

    def _parse(self, data: bytes, line: int, count: int) -> Rows:
        from arenalab.data.loaders.arrow_reader import parse_block

        rows = parse_block(data, line, count, self.separator, self.layout)
        if rows is None:
            return parse_cells(*_records(self._text(data), line, self.separator), self.layout)
        return rows

    def _last(self, data: bytes, line: int) -> Rows:
        text = self._text(data).rstrip("\0\x1a")
        records, lines = _records(text, line, self.separator)
        filled = [row for row, record in enumerate(records) if record]
        cut = len(filled) > 1 and is_truncated([records[row] for row in filled[-100:]], text, self.layout)
        end = filled[-1] if cut else None
        rows = parse_cells(records[:end], lines[:end], self.layout)
        rows.skipped["cut"] += cut
        return rows
