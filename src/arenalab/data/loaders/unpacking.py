"""Opens a file, or the files in an archive, by what their first bytes say they are."""

import bz2
import gzip
import lzma
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, cast

from arenalab.core.errors import Code, LabError
from arenalab.data.loaders.symbols import several_markets

MAX_BYTES = 4 * 2**30
"""Room for the longest dataset at 200 bytes a row."""
MAX_LOADED = 2**28
"""For formats that must be loaded whole, at several times their size."""
_MAX_FILES = 5000
_STREAMS: dict[bytes, Callable[[Path], object]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}


@dataclass(frozen=True)
class InputFile:
    """One file's content. `size` is None for a compressed stream, and `path` for any packed one."""

    name: str
    size: int | None
    open: Callable[[], IO[bytes]]
    path: Path | None = None

    def head(self, count: int) -> bytes:
        """The first bytes."""
        with self.open() as stream:
            return stream.read(count)

    def whole(self) -> bytes:
        """All the bytes."""
        if (self.size or 0) > MAX_LOADED or len(content := self.head(self.size or MAX_LOADED + 1)) > MAX_LOADED:
            raise too_large(MAX_LOADED)
        return content


def too_large(limit: int) -> LabError:
    """The refusal of a file by its unpacked size."""
    hint = "Use a longer timeframe or a shorter history." if limit == MAX_BYTES else "Save the bars as CSV or parquet."
    message = f"The file unpacks to more than {limit // 2**20:,} MB, the limit for its format."
    return LabError(Code.REQUEST_TOO_LARGE, message, hint)


def plain(path: Path) -> InputFile:
    """The file as it is, or what its compression holds."""
    member = InputFile("", path.stat().st_size, lambda: path.open("rb"), path)
    magic = member.head(8)
    for start, opener in _STREAMS.items():
        if magic.startswith(start):
            return InputFile("", None, cast("Callable[[], IO[bytes]]", partial(opener, path)))
    return member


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
