"""The commands that keep a home healthy: a backup, and freeing room."""

import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

from pydantic import Field

from arenalab.api.context import Context
from arenalab.api.results import Result
from arenalab.api.tools.audit import home_faults, refuse_damaged_ledger
from arenalab.api.tools.datasets import user_path
from arenalab.core.errors import Code, LabError, Note
from arenalab.core.home import Home, flush_folder, replacing
from arenalab.core.times import DAY
from arenalab.data.compaction import compact_bars
from arenalab.data.importing import import_lock
from arenalab.ledger.database import Ledger

BackupFolder = Annotated[
    str, Field(min_length=1, max_length=4096, description="A new or empty folder, best on another disk.")
]


class BackedUp(Result, frozen=True):
    """A finished backup. `warnings` name the damage that the copy has, if it has any."""

    cut_fields = ("warnings",)
    directory: str
    bytes: int
    warnings: list[Note]


class Compacted(Result, frozen=True):
    """The size of the home before and after. `warnings` name the damaged datasets, which were left alone."""

    cut_fields = ("warnings",)
    bytes_before: int
    bytes_after: int
    warnings: list[Note]


def back_up(context: Context, directory: str) -> BackedUp:
    """Copy the ledger as it is at one moment, with the files that it names. The copy appears whole or not at all."""
    target = _new_folder(context.home, directory)
    with tempfile.TemporaryDirectory(".partial", f"{target.name}.", target.parent) as scratch:
        copy = Home(Path(scratch) / "home")
        copy.root.mkdir()
        _copy_home(context, copy)
        with Ledger.open(copy) as ledger:
            faults = home_faults(ledger)
        shutil.rmtree(copy.cache, ignore_errors=True)
        if target.exists():
            target.rmdir()
        copy.root.rename(target)
    flush_folder(target.parent)
    size, state = _size(target), "is damaged" if faults else "passes the audit"
    return BackedUp(
        summary=f"The home was copied ({_megabytes(size)}), and the copy {state}.",
        directory=str(target),
        bytes=size,
        warnings=[Note("home.damaged", fault.replace(str(copy.root), str(target))) for fault in faults[:20]],
        next=[],
    )


def _new_folder(home: Home, directory: str) -> Path:
    target = user_path(directory).resolve()
    if target.is_relative_to(home.root.resolve()):
        message = f"{target} lies in the home, so it would be lost with it."
        raise LabError(Code.INVALID_ARGUMENT, message, "Choose a folder outside the home, best on another disk.")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        message = f"{target} exists already, and a backup overwrites nothing."
        raise LabError(
            Code.INVALID_ARGUMENT, message, "Choose a new folder, such as one with today's date in its name."
        )
    target.parent.mkdir(parents=True, exist_ok=True)
    return target


def _copy_home(context: Context, copy: Home) -> None:
    """A file is written before the row that names it, so the ledger is copied first. The lock stops deletions."""
    home = context.home
    with import_lock(home):
        with closing(sqlite3.connect(copy.ledger)) as connection:
            context.ledger.sql.backup(connection)
        paths = [path for folder in (home.bars, home.proofs) for path in folder.glob("*") if path.suffix != ".partial"]
        for done, path in enumerate(filter(Path.is_file, paths)):
            context.progress.step(done, len(paths), "Copying")
            with path.open("rb") as source, replacing(copy.root / path.relative_to(home.root)) as file:
                shutil.copyfileobj(source, file)


def compact(context: Context) -> Compacted:
    """Free the room of all that no proof, export or twin check needs."""
    home = context.home
    refuse_damaged_ledger(context.ledger)  # it says what is needed
    with import_lock(home):
        before = _size(home.root)
        notes = compact_bars(context.ledger, context.progress)
        for path in _spare_files(home):
            with suppress(PermissionError, FileNotFoundError):  # on Windows, while another program has it open
                path.unlink()
    after = _size(home.root)
    return Compacted(
        summary=f"Freed {_megabytes(max(before - after, 0))}. The home takes {_megabytes(after)}.",
        bytes_before=before,
        bytes_after=after,
        warnings=notes,
        next=[],
    )


def _spare_files(home: Home) -> Iterator[Path]:
    """The ledger's copies from before upgrades, and files over a day old that are unfinished or can be made again."""
    yield from home.root.glob("ledger.v*.backup")
    made_again = (path for folder in (home.trades, home.charts, home.results) for path in folder.glob("*"))
    for path in (*made_again, *home.root.glob("*/.*.partial")):
        with suppress(FileNotFoundError):
            if path.is_file() and time.time() - path.stat().st_mtime > DAY:
                yield path


def _size(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):  # another process may be at work
            total += path.stat().st_size if path.is_file() else 0
    return total


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"
