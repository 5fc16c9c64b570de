"""The layout of bars on disk, in which a longer history takes only the room of its new bars.

Bars are stored under their fingerprint, in one of two kinds of file:

- `FINGERPRINT.bars` holds them whole: the six columns, one after another, as little-endian 8-byte numbers. Its SHA-256
  is the fingerprint.
- `FINGERPRINT.part` borrows a run of bars from another fingerprint, its base. It holds a line of JSON (a `Header`),
  and then the bars that come before and after that run, laid out as above.

A file appears whole or not at all. Nothing here checks a fingerprint: `files` does.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from arenalab.core.bars import COLUMNS, MAX_BARS, Bars
from arenalab.core.home import Home, flush_folder, replacing

Columns = dict[str, Any]
WHOLE, PART = ".bars", ".part"
_BAR_BYTES = 8 * len(COLUMNS)
_MERGED = 16  # every 16th update takes in the 15 before it, every 256th the 255, and so on, so few files are read
_LONGEST_CHAIN, _LONGEST_HEADER = 200, 1000


class Header(BaseModel, frozen=True):
    """A part's bars are `before` of its own, then `count` of the base's from position `start`, then its other own.

    `update` counts the updates since the history was last stored whole.
    """

    base: str = Field(pattern="^[0-9a-f]{64}$")
    start: int = Field(ge=0)
    count: int = Field(ge=1, le=MAX_BARS)
    before: int = Field(ge=0)
    update: int = Field(ge=0)


class _File(NamedTuple):
    """A file with `bars` of its own, whose first column begins at the byte `offset`."""

    path: Path
    header: Header | None
    offset: int
    bars: int


class Run(NamedTuple):
    """So many neighbouring `bars` of one file, from its position `start`."""

    file: _File
    start: int
    bars: int


def path_of(home: Home, fingerprint: str, kind: str = WHOLE) -> Path:
    return home.bars / f"{fingerprint}{kind}"


def _chain(home: Home, fingerprint: str) -> Iterator[_File]:
    """The file of these bars, then that of its base, and so on. It raises `FileNotFoundError` or `ValueError`."""
    for _ in range(_LONGEST_CHAIN):
        if (path := path_of(home, fingerprint)).exists():
            yield _sized(path, None, 0)
            return
        with (path := path_of(home, fingerprint, PART)).open("rb") as file:
            line = file.readline(_LONGEST_HEADER)
        header = Header.model_validate_json(line)
        yield _sized(path, header, len(line))
        fingerprint = header.base
    raise ValueError("the parts lead to no whole file")


def _sized(path: Path, header: Header | None, offset: int) -> _File:
    bars, rest = divmod(path.stat().st_size - offset, _BAR_BYTES)
    if rest or (header and header.before > bars):
        raise ValueError("the file was cut or added to")
    return _File(path, header, offset, bars)


def paths(home: Home, fingerprint: str) -> list[Path]:
    """The files that these bars are read from, as far as they can be followed."""
    found = []
    try:
        for file in _chain(home, fingerprint):
            found.append(file.path)
    except (FileNotFoundError, ValueError):
        pass
    return found


def runs(home: Home, fingerprint: str) -> list[Run] | None:
    """Where these bars lie, in time order. None if a file is missing or malformed."""
    try:
        *parts, whole = _chain(home, fingerprint)
    except (FileNotFoundError, ValueError):
        return None
    found = [Run(whole, 0, whole.bars)]
    for part in reversed(parts):
        assert part.header
        before, borrowed = part.header.before, _cut(found, part.header.start, part.header.count)
        found = [run for run in (Run(part, 0, before), *borrowed, Run(part, before, part.bars - before)) if run.bars]
    return found


def _cut(listed: list[Run], start: int, count: int) -> Iterator[Run]:
    for run in listed:
        if (taken := min(run.bars - start, count)) > 0:
            yield Run(run.file, run.start + start, taken)
            count -= taken
        start = max(start - run.bars, 0)


def read_runs(listed: list[Run], names: tuple[str, ...] = COLUMNS) -> Columns | None:
    """The named columns of these runs, joined. None if a file has gone or shrunk."""
    total, at = sum(run.bars for run in listed), 0
    columns = {name: np.empty(total, _type(name)) for name in names}
    try:
        for run in listed:
            with run.file.path.open("rb") as file:
                for name, column in columns.items():
                    file.seek(run.file.offset + 8 * (COLUMNS.index(name) * run.file.bars + run.start))
                    if file.readinto(column[at : at + run.bars].data) != 8 * run.bars:
                        return None
            at += run.bars
    except FileNotFoundError:
        return None
    return columns


def load(home: Home, fingerprint: str, names: tuple[str, ...] = COLUMNS) -> Columns | None:
    """The named columns of these bars, or None if they cannot be read."""
    listed = runs(home, fingerprint)
    return read_runs(listed, names) if listed else None


def write_whole(home: Home, bars: Bars) -> None:
    """Store the bars in a file that needs no other."""
    with replacing(path_of(home, bars.fingerprint)) as file:
        _write_columns(file, bars, slice(None))
    flush_folder(home.bars)


def write_update(home: Home, bars: Bars, earlier: str) -> None:
    """Store only what the bars add to those with the fingerprint `earlier`. If they share nothing, store nothing."""
    try:
        chain = list(_chain(home, earlier))
    except (FileNotFoundError, ValueError):
        return
    updates = [file.header.update if file.header else 0 for file in chain]
    update, span = updates[0] + 1, 1
    while update % (span * _MERGED) == 0:
        span *= _MERGED
    base = next(file.path.stem for file, number in zip(chain, updates, strict=True) if number <= update - span)
    if bars.fingerprint in (file.path.stem for file in chain) or not (theirs := load(home, base)):
        return
    before = bars.index_of(int(theirs["time"][0]))
    most = min(len(theirs["time"]), len(bars) - before)
    same = np.logical_and.reduce([getattr(bars, name)[before:][:most] == theirs[name][:most] for name in COLUMNS])
    if count := most if same.all() else int(same.argmin()):
        with replacing(path_of(home, bars.fingerprint, PART)) as file:
            file.write(_line(Header(base=base, start=0, count=count, before=before, update=update)))
            _write_columns(file, bars, slice(before), slice(before + count, None))
        flush_folder(home.bars)


def write_excerpt(home: Home, fingerprint: str, base: str, start: int, count: int) -> None:
    """Store bars as no more than a run of the base's. A whole file with this fingerprint is still read first."""
    path, line = (
        path_of(home, fingerprint, PART),
        _line(Header(base=base, start=start, count=count, before=0, update=1)),
    )
    if not (path.is_file() and path.stat().st_size == len(line) and path.read_bytes() == line):
        with replacing(path) as file:
            file.write(line)
        flush_folder(home.bars)


def _line(header: Header) -> bytes:
    return json.dumps(header.model_dump()).encode() + b"\n"


def _write_columns(file: BinaryIO, bars: Bars, *spans: slice) -> None:
    for name in COLUMNS:
        for span in spans:
            file.write(np.ascontiguousarray(getattr(bars, name)[span], _type(name)).data)


def _type(column: str) -> str:
    return "<i8" if column == "time" else "<f8"
