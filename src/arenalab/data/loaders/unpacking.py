"""Opens a file, or the files in an archive, by what their first bytes say they are."""

import io
import re
import zipfile
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from xopen import xopen

from arenalab.core.errors import Code, LabError
from arenalab.data.loaders.errors import damaged_file
from arenalab.data.loaders.symbols import several_markets

MAX_BYTES = 4 * 2**30
"""Room for the longest dataset at 200 bytes a row."""
MAX_LOADED = 2**28
"""For formats that must be loaded whole, at several times their size."""
_MAX_FILES = 5000


@dataclass(frozen=True)
class InputFile:
    """The unpacked content of a file, or of one file in a zip archive."""

    name: str  # empty outside an archive
    size: int | None  # in bytes; None where only unpacking would tell
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    path: Path | None = None  # only for a file that is not packed

    def chunks(self, size: int) -> Generator[bytes, None, None]:
        """The content in pieces of `size` bytes."""
        with self.open() as stream:
            try:
                yield from iter(partial(stream.read, size), b"")
            except (PermissionError, MemoryError):
                raise
            except Exception:  # each decompressor has error types of its own
                raise damaged_file() from None

    def head(self, count: int) -> bytes:
        """The first `count` bytes."""
        with closing(self.chunks(count)) as chunks:
            return next(chunks, b"")

    def whole(self) -> bytes:
        """All the bytes, for formats that cannot be read in pieces."""
        if (self.size or 0) > MAX_LOADED or len(content := self.head(self.size or MAX_LOADED + 1)) > MAX_LOADED:
            raise too_large(MAX_LOADED)
        return content


def too_large(limit: int) -> LabError:
    """The error for a file that unpacks to more than `limit` bytes."""
    hint = "Use a longer timeframe or a shorter history." if limit == MAX_BYTES else "Save the bars as CSV or parquet."
    message = f"The file unpacks to more than {limit // 2**20:,} MB, the limit for its format."
    return LabError(Code.REQUEST_TOO_LARGE, message, hint)


def open_file(path: Path) -> InputFile:
    """The file at `path`, unpacked if it is compressed with gzip, bzip2, xz or Zstandard."""
    with _unpacked(path) as stream:
        is_plain = isinstance(getattr(stream, "raw", None), io.FileIO)
    return InputFile(
        "", path.stat().st_size if is_plain else None, partial(_unpacked, path), path if is_plain else None
    )


@contextmanager
def _unpacked(path: Path) -> Iterator[IO[bytes]]:
    # xopen would trust a file name's extension, so it gets a nameless stream. With `threads=0` it starts no program.
    with path.open("rb") as file, xopen(open(file.fileno(), "rb", closefd=False), "rb", threads=0) as stream:
        yield stream


def members(archive: zipfile.ZipFile, symbol: str) -> list[InputFile]:
    """The archive's files that `symbol` names, or all of them. Nothing is written to disk."""
    files = [
        each
        for each in archive.infolist()
        if not each.is_dir()
        and "__MACOSX" not in each.filename
        and not PurePosixPath(each.filename).name.startswith(".")
    ]
    letters = r"[\W_]?".join(map(re.escape, re.sub(r"[\W_]", "", symbol)))
    mentions = re.compile(rf"(?<![a-z0-9]){letters}(?![a-z0-9])", re.IGNORECASE)
    files = [each for each in files if mentions.search(each.filename)] or files
    if len(files) > _MAX_FILES:
        raise several_markets([PurePosixPath(each.filename).stem for each in files])
    if sum(each.file_size for each in files) > MAX_BYTES:
        raise too_large(MAX_BYTES)
    if any(each.flag_bits & 1 for each in files):
        raise LabError(Code.UNREADABLE, "The archive needs a password.", "Unpack it, and import the file inside.")
    files.sort(key=lambda each: each.filename)
    return [InputFile(PurePosixPath(each.filename).stem, each.file_size, partial(archive.open, each)) for each in files]
