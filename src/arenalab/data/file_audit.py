"""Checks the bar files of every kept version. Each history is read once, however often it was updated."""

from collections.abc import Iterator

import numpy as np

from arenalab.core.bars import COLUMNS, Bars
from arenalab.core.errors import LabError
from arenalab.core.home import Home
from arenalab.data import bar_store, files
from arenalab.ledger import histories
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Version


def file_faults(ledger: Ledger) -> list[str]:
    """A sentence for each version whose files are missing or changed, older versions included."""
    found = (damaged_versions(ledger, last) for last in histories.last_versions(ledger))
    return list(dict.fromkeys(error.message for history in found for _, error in history))


def damaged_versions(ledger: Ledger, last: Version) -> Iterator[tuple[Version, LabError]]:
    """Each version that cannot be read in the history that ends in `last`, with its error."""
    bars, agreed = files.read_if_intact(ledger.home, last), set[tuple[bar_store.Run, int]]()
    for version in {(each.fingerprint, each.dividends): each for each in histories.versions_of(ledger, last)}.values():
        if not (bars and version.dividends == last.dividends and _agrees(ledger.home, version, bars, agreed)):
            try:
                files.read(ledger.home, version)
            except LabError as error:
                yield version, error


def _agrees(home: Home, version: Version, bars: Bars, agreed: set[tuple[bar_store.Run, int]]) -> bool:
    """Whether the version's files hold its run of these checked bars. `agreed` has the runs compared so far."""
    at, runs = bars.index_of(version.first), bar_store.runs(home, version.fingerprint) or []
    for run in runs:
        if (run, at) not in agreed:
            columns, span = bar_store.read_runs([run]), slice(at, at + run.bars)
            if not columns or not all(np.array_equal(columns[name], getattr(bars, name)[span]) for name in COLUMNS):
                return False
            agreed.add((run, at))
        at += run.bars
    return sum(run.bars for run in runs) == version.bars
