"""Reads a file of bars: finds its tables, parses their rows, and builds checked bars from them."""

import lzma
import stat
import struct
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from arenalab.core.errors import Code, LabError, quoted
from arenalab.core.progress import Progress
from arenalab.core.times import zone_name
from arenalab.data.loaders.build_bars import build_bars
from arenalab.data.loaders.errors import damaged_file, with_encoding_hint
from arenalab.data.loaders.find_tables import find_tables
from arenalab.data.loaders.given_columns import check_roles
from arenalab.data.loaders.options import LoadedBars, ReadOptions
from arenalab.data.loaders.rows import LINES_PER_FILE, Rows, Table, join_rows

_DAMAGE_ERRORS = (
    OSError,
    EOFError,
    NotImplementedError,
    UnicodeError,
    OverflowError,
    struct.error,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
)


def read_bars(path: Path, options: ReadOptions, progress: Progress) -> LoadedBars:
    """The bars in a file of any supported layout, or a `LabError` that says what to do about it."""
    zone_name(options.timezone or "UTC")  # a wrong zone is refused before a long read
    check_roles(options.columns)
    _check_regular(path)
    guessed_encoding = None
    try:
        with ExitStack() as stack:
            tables = find_tables(path, options, stack, progress)
            guessed_encoding = tables[0].guessed_encoding
            return _read_tables(tables, options, progress)
    except PermissionError:
        raise _permission_error(path) from None
    except _damage_errors():
        raise damaged_file() from None
    except LabError as error:
        raise with_encoding_hint(error, guessed_encoding) from None


def _read_tables(tables: list[Table], options: ReadOptions, progress: Progress) -> LoadedBars:
    rows = join_rows(_blocks(tables, progress))
    progress.check()
    if any(table.layout.stamps_end for table in tables):
        options = replace(options, stamp="close")
    loaded = build_bars(replace(rows, parts=tuple(table.name for table in tables), unit=tables[0].unit), options)
    layout_notes = dict.fromkeys(note for table in tables for note in table.layout.notes)
    return replace(loaded, notes=(*layout_notes, *loaded.notes))


def _damage_errors() -> tuple[type[Exception], ...]:
    """What the libraries raise on a damaged file. Arrow's error counts only once something has loaded it."""
    arrow = sys.modules.get("pyarrow")
    return (*_DAMAGE_ERRORS, arrow.ArrowException) if arrow else _DAMAGE_ERRORS


def _permission_error(path: Path) -> LabError:
    hint = "Close the program that has it open, or copy it to a folder of your own."
    return LabError(Code.UNREADABLE, f"{quoted(path.absolute(), 500)} cannot be opened: permission was denied.", hint)


def _check_regular(path: Path) -> None:
    """Refuses anything but a regular file, since opening a pipe or a device could wait for ever."""
    shown = quoted(path.absolute(), 500)
    try:
        mode = path.stat().st_mode
    except PermissionError:
        raise _permission_error(path) from None
    except (OSError, ValueError):
        raise LabError(Code.DATA_NOT_FOUND, f"There is no file at {shown}.", "Give the file's full path.") from None
    if not stat.S_ISREG(mode):
        kind = "a folder" if stat.S_ISDIR(mode) else "not a regular file"
        raise LabError(Code.UNREADABLE, f"{shown} is {kind}.", "Give the path of one file of bars.")


def _blocks(tables: list[Table], progress: Progress) -> Iterator[Rows]:
    """The rows of all the tables, with line numbers that also tell which table they are from."""
    for part, table in enumerate(tables):
        for block in table.blocks(progress):
            block.columns["line"] += part * LINES_PER_FILE
            if table.layout.offset is not None:
                block.columns["offset"] = np.where(np.isnan(block["offset"]), table.layout.offset, block["offset"])
            yield block
