"""Imports a file, or all the files of a folder or a pattern in one call."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from arenalab.api.context import Context
from arenalab.api.results import Call, Result
from arenalab.api.tools import datasets
from arenalab.api.tools.datasets import FileOptions, Imported
from arenalab.core.bars import Bars
from arenalab.core.errors import Code, LabError, Note
from arenalab.core.notices import counted
from arenalab.core.times import DAY, Timeframe
from arenalab.data import folders
from arenalab.data.importing import NewBars, clean_symbol
from arenalab.data.settings import Settings
from arenalab.data.updates import extended

_STOPS_ALL = (Code.CANCELLED, Code.HOME_BUSY, Code.HOME_UNWRITABLE)
_MOST_IN_ERROR = 10  # how many files' own errors are given when no file could be imported


class StoredDataset(BaseModel, frozen=True):
    """A dataset that one or more `files` went into."""

    id: str
    files: int
    training_bars: int
    sealed_bars: int
    notes: list[Note]


class FailedFile(BaseModel, frozen=True):
    """A file that was not imported, with its error."""

    file: str
    code: str
    message: str
    hint: str


class ImportedFolder(Result, frozen=True):
    """What became of each file. A result that is too long gives each kind of note once, in `notes`, and is then cut."""

    cut_fields = ("datasets", "notes", "failed")
    datasets: list[StoredDataset]
    failed: list[FailedFile]
    notes: list[Note]

    def reductions(self) -> Iterator[dict[str, Any]]:
        kinds: dict[str, dict[str, str]] = defaultdict(dict)
        for dataset in self.datasets:
            for note in dataset.notes:
                kinds[note.code].setdefault(dataset.id, note.message)
        notes = []
        for code, messages in kinds.items():
            first, *others = messages
            more = f" and {counted(len(others), 'other dataset')}" if others else ""
            notes.append(Note(code, f"{first}{more}: {messages[first]}"))
        yield {"datasets": [each.model_copy(update={"notes": []}) for each in self.datasets], "notes": notes}


@dataclass(frozen=True)
class _Piece:
    """The bars of one or more files, with the notes of reading them."""

    files: list[Path]
    new: NewBars
    notes: list[Note]


def import_path(
    context: Context,
    path: str,
    symbol: str | None,
    options: FileOptions,
    settings: Settings | None = None,
    holdout: float | None = None,
    replace_bars: bool = False,
) -> Imported | ImportedFolder:
    """Import what `path` names. Only `Admin` passes `settings`, `holdout` and `replace_bars`."""

    def read(file: Path, name: str) -> _Piece:
        new, notes = datasets.read_file(context, file, name, options)
        return _Piece([file], replace(new, chosen=settings or Settings(), holdout=holdout, replace=replace_bars), notes)

    target, symbol = datasets.user_path(path), None if symbol is None else clean_symbol(symbol)
    if not folders.is_several(target):
        if symbol is None:
            message = "path is not a folder or a pattern, so symbol is required."
            raise LabError(Code.INVALID_ARGUMENT, message, "Give the market's name as symbol, such as BTCUSDT.")
        piece = read(target, symbol)
        return datasets.store(context, piece.new, piece.notes)
    by_symbol: dict[str, list[Path]] = defaultdict(list)
    for file in folders.files_in(target):
        by_symbol[symbol or folders.symbol_in_name(file).upper()].append(file)
    stored: list[StoredDataset] = []
    errors: dict[Path, LabError] = {}
    for done, (name, files) in enumerate(by_symbol.items()):
        context.progress.step(done, len(by_symbol), f"Importing {name}")
        pieces = []
        for file in files:
            try:
                pieces.append(read(file, name))
            except LabError as error:
                _record(errors, [file], error)
        for piece in _joined(pieces, errors):
            try:
                result = datasets.store(context, piece.new, piece.notes)
            except LabError as error:
                _record(errors, piece.files, error)
            else:
                counts = result.dataset.model_dump(include={"id", "training_bars", "sealed_bars"})
                stored.append(StoredDataset(files=len(piece.files), notes=result.notes, **counts))
    return _result(stored, errors)


def _record(errors: dict[Path, LabError], files: list[Path], error: LabError) -> None:
    if error.code in _STOPS_ALL:
        raise error
    errors.update(dict.fromkeys(files, error))


def _joined(pieces: list[_Piece], errors: dict[Path, LabError]) -> list[_Piece]:
    """One piece for each timeframe, the longest history first, so that the seal is placed on the whole history."""
    whole: dict[Timeframe, _Piece] = {}
    for piece in sorted(pieces, key=lambda each: each.new.bars.time[0]):
        earlier = whole.setdefault(piece.new.bars.timeframe, piece)
        if earlier is piece:
            continue
        try:  # the seal is not placed yet, so all counts as sealed and the error names no time
            bars, notes = extended(earlier.files[0].name, earlier.new.bars, piece.new.bars, -(2**62))
        except LabError as error:
            hint = "Import the two files under different symbols, or leave one out."
            errors[piece.files[0]] = LabError(error.code, error.message.replace("stored as", "of"), hint)
            continue
        seams = _untied_seam(earlier.new.bars, piece.new.bars)
        notes = [note for note in notes if note.code != "data.updated" and (seams or note.code != "data.no_overlap")]
        kinds = {note.code: note for note in (*notes, *piece.notes, *earlier.notes)}
        new = replace(earlier.new, bars=bars, seams=(*earlier.new.seams, *seams))
        whole[bars.timeframe] = _Piece([*earlier.files, *piece.files], new, [*kinds.values()])
    return sorted(whole.values(), key=lambda each: each.new.bars.time[0] - each.new.bars.until)


def _untied_seam(earlier: Bars, later: Bars) -> tuple[int, ...]:
    """The time at which `later` begins, unless the two overlap or join as closely as the earlier bars do."""
    if later.time[0] <= earlier.time[-1]:
        return ()
    gap = abs(np.log(later.open[0] / earlier.close[-1]))
    widest = np.abs(np.log(earlier.open[1:] / earlier.close[:-1])).max(initial=0)
    follows = later.time[0] - earlier.time[-1] <= np.diff(earlier.time).max(initial=0) + DAY
    return () if follows and gap <= 2 * widest else (int(later.time[0]),)


def _result(stored: list[StoredDataset], errors: dict[Path, LabError]) -> ImportedFolder:
    failed = [
        FailedFile(file=file.name, code=error.code, message=error.message, hint=error.hint)
        for file, error in errors.items()
    ]
    if not stored:
        file, error = next(iter(errors.items()))
        message = f"None of the {counted(len(errors), 'file')} could be imported. {file.name}: {error.message}"
        listed = [each.model_dump() for each in failed[:_MOST_IN_ERROR]]
        raise LabError(error.code, message, error.hint, **error.details, failed=listed)
    imported = sum(each.files for each in stored)
    return ImportedFolder(
        summary=f"Imported {imported:,} of {counted(imported + len(errors), 'file')}, as "
        f"{counted(len(stored), 'dataset')}.",
        datasets=stored,
        failed=failed,
        notes=[],
        next=[Call.to("list_sandbox_datasets")],
    )
