"""Reads a text file in blocks of whole lines, whatever its encoding and line ends."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from arenalab.core.text import choose_encoding, decode
from arenalab.data.loaders.errors import not_market_data
from arenalab.data.loaders.unpacking import InputFile

HEAD_BYTES = 2**18
_MAX_LINE_BYTES = 2**22
_CR, _LF = b"\r\n"


@dataclass(frozen=True)
class TextFile:
    """A file whose encoding has been chosen from its first bytes."""

    source: InputFile
    encoding: str
    guessed_encoding: str | None  # the encoding again, if it is a guessed code page. A guess of Unicode is safe.
    head: str  # the first lines
    line_bytes: float  # their average length

    def blocks(self, first_line: int, size: int) -> Iterator[bytes]:
        """The lines from `first_line` (counted from 1) on, in blocks of about `size` bytes. `decode` reads a block."""
        blocks, start = self._all_blocks(size), b""
        for block in blocks:
            start += block
            if count_lines(start) >= first_line:
                break
        yield start.removeprefix(codecs.BOM_UTF8).split(b"\n", first_line - 1)[-1]
        del start
        yield from blocks

    def decode(self, block: bytes) -> str:
        """The text of a block."""
        return block.decode(self.encoding if self._extends_ascii else "utf-8", "replace").replace("\ufeff", "")

    @property
    def _extends_ascii(self) -> bool:
        """Whether digits and separators are ASCII bytes, as Arrow needs. If not, blocks are converted to UTF-8."""
        return "0,\n".encode(self.encoding) == b"0,\n"

    def _all_blocks(self, size: int) -> Iterator[bytes]:
        decoder = None if self._extends_ascii else codecs.getincrementaldecoder(self.encoding)("replace")
        rest = b""
        for chunk in self.source.chunks(size):
            data = decoder.decode(chunk).encode() if decoder else chunk
            end = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -2) + 1
            if end:
                yield _normal_line_ends(b"".join([rest, memoryview(data)[:end]]))
            rest = data[end:] if end else rest + data
            if len(rest) > _MAX_LINE_BYTES:
                raise not_market_data()
        yield _normal_line_ends(rest)


def open_text(source: InputFile, head: bytes, encoding: str | None) -> TextFile:
    """The file that begins with the bytes `head`, in `encoding` or else in the one that those bytes suggest."""
    is_partial = len(head) == HEAD_BYTES
    if is_partial:  # end on a whole character: no longer one goes on after a byte that is below the digits
        head = head[: next((end for end in range(len(head), 0, -4) if head[end - 1] < ord("0")), None)]
    chosen = choose_encoding(head, encoding)
    text = _normal_line_ends(decode(head, chosen).encode(errors="replace")).decode().lstrip("\ufeff")
    if is_partial:
        text = text[: text.rfind("\n") + 1 or None]
    guessed = None if encoding or chosen.startswith("utf") else chosen
    return TextFile(source, chosen, guessed, text, len(head) / (text.count("\n") + 1))


def count_lines(data: bytes) -> int:
    """The number of line feeds."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == _LF))


def _normal_line_ends(data: bytes) -> bytes:
    """The same lines, each ended by LF or CRLF."""
    if b"\r" in data:
        letters = np.frombuffer(data, np.uint8)
        if data.endswith(b"\r") or ((letters[:-1] == _CR) & (letters[1:] != _LF)).any():
            return data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data
