"""Frees the room of bars that are stored twice, or that nothing needs.

Every step leaves each kept version readable, so a kill at any moment loses nothing: a new file is on the disk before
the one that it replaces is deleted, and the ledger lets go of a history before its files go.
"""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from arenalab.core.errors import LabError, Note
from arenalab.core.progress import Progress
from arenalab.data import bar_store, builtin, files
from arenalab.data.datasets import current
from arenalab.data.markets import Market
from arenalab.ledger import histories
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Freed, Version

_SAME_RETURNS = 0.999  # a correlation: an adjustment for dividends stays above it, and another market does not


def compact_bars(ledger: Ledger, progress: Progress) -> list[Note]:
    """Leave one copy of each history that is needed, and return a note for each one that is damaged.

    The caller must hold the home's import lock.
    """
    builtin.mend(ledger)
    for version in list(_unneeded(ledger)):
        ledger.append(Freed(version=version.id))
    _delete_unused(ledger)  # first, since storing a history whole takes room
    kept, notes = histories.last_versions(ledger), []
    lasts = {version.fingerprint for version in kept}
    for done, last in enumerate(kept):
        progress.step(done, len(kept), f"Compacting {last.dataset}")
        try:
            _store_once(ledger, last, lasts)
        except LabError as error:
            notes.append(Note("data.damaged", f"{error.message} {error.hint}"))
    _delete_unused(ledger)
    return notes


def _unneeded(ledger: Ledger) -> Iterator[Version]:
    """The last versions of the replaced and removed histories that no proof, export or twin check needs."""
    replayed, latest = histories.replayed_versions(ledger), current(ledger)
    for last in histories.last_versions(ledger):
        newest, versions = latest[last.dataset], histories.versions_of(ledger, last)
        if (last.id == newest.id and last.change != "remove") or replayed & {each.id for each in versions}:
            continue
        if (
            Market.of(ledger, last.symbol).seen_until(ledger) is None
            or not any(files.read_if_intact(ledger.home, each) for each in reversed(versions))
            or (newest.change != "remove" and _stands_in(ledger, newest, last))
        ):
            yield last


def _stands_in(ledger: Ledger, newer: Version, older: Version) -> bool:
    """Whether the newer bars have all the older ones' times and returns, and so identify the market just as well."""
    ours, theirs = files.read_if_intact(ledger.home, newer), files.read_if_intact(ledger.home, older)
    if ours is None or theirs is None or not np.isin(theirs.time, ours.time).all():
        return False
    x, y = np.diff(np.log(theirs.close)), np.diff(np.log(ours.close[np.searchsorted(ours.time, theirs.time)]))
    return bool(x @ y >= _SAME_RETURNS * np.sqrt((x @ x) * (y @ y)) > 0)


def _store_once(ledger: Ledger, last: Version, lasts: set[str]) -> None:
    """Store a history's last version whole, and the others as runs of it, unless they end a history of their own."""
    home, bars = ledger.home, files.read(ledger.home, last)
    if not bar_store.path_of(home, last.fingerprint).exists():
        bar_store.write_whole(home, bars)
    for version in {each.fingerprint: each for each in histories.versions_of(ledger, last)}.values():
        if version.fingerprint not in lasts:
            files.borrow_from(home, version, bars)


def _delete_unused(ledger: Ledger) -> None:
    """Delete the bar files that no kept version reads, and those that an interrupted import left."""
    with ledger.transaction():  # the built-in markets' files are written inside one
        kept = [each for last in histories.last_versions(ledger) for each in histories.versions_of(ledger, last)]
        used = {path for name in {each.fingerprint for each in kept} for path in bar_store.paths(ledger.home, name)}
        # Files beyond a break in a chain of parts cannot be followed to, but are needed once it is mended.
        broken = {each.symbol for each in kept if bar_store.runs(ledger.home, each.fingerprint) is None}
        names = {
            name
            for each in (*kept, *ledger.rows(Version, symbol=broken))
            for name in (each.fingerprint, each.dividends)
        }
        for path in ledger.home.bars.glob("*"):
            spare_part = path.suffix == bar_store.PART and bar_store.path_of(ledger.home, path.stem) in used
            unknown = path.suffix in (bar_store.WHOLE, bar_store.PART, ".dividends") and path.stem not in names
            if path not in used and (spare_part or unknown or path.suffix == ".partial"):
                with suppress(PermissionError):  # on Windows, while another process reads it
                    path.unlink()
