"""Records where a dataset's bars came from files that nothing ties together, and words the warning about it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from arenalab.core.bars import Bars
from arenalab.core.errors import LabError, Note
from arenalab.core.times import iso
from arenalab.data import files
from arenalab.data.comovement import Closes, paired
from arenalab.data.datasets import Dataset, current
from arenalab.data.markets import Market
from arenalab.data.twins import FEWEST_RETURNS, tracks
from arenalab.ledger import attempts
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Version

UNTIED = "data.untied_bars"
_TIED_SHARE = 0.1  # of the training bars, which must be tied to the sealed ones


def with_seams(ledger: Ledger, version: Version, earlier: Version | None, arrived: Bars) -> Version:
    """The new version with its `seams` and `swapped_until`. `arrived` are the bars of the file that made it."""
    if earlier is None:
        return version
    if version.change == "update":
        seams = _seams_after_update(ledger, version, earlier, arrived)
        return replace(version, seams=" ".join(map(str, seams)) or None, swapped_until=earlier.swapped_until)
    market = Market.of(ledger, version.symbol)
    if attempts.explored(ledger, market.symbols) and not _follows(ledger, earlier, market.sealed_from, arrived):
        return replace(version, swapped_until=max(arrived.until, earlier.swapped_until or arrived.until))
    return replace(version, swapped_until=earlier.swapped_until)


def proof_warnings(ledger: Ledger, datasets: Sequence[Dataset]) -> list[Note]:
    """A warning if the sealed bars of any of these datasets are not tied to its training bars."""
    found = []
    for dataset in datasets:
        version, seal = dataset.version, dataset.market.sealed_from
        if seal is None or not (version.seams or version.swapped_until):
            continue
        times = dataset.times(ledger)
        tied_from = int(times[int(np.searchsorted(times, seal) * (1 - _TIED_SHARE))])
        found.append(_untied(version, tied_from, (version.swapped_until or seal) > seal))
    return _as_warning(found, "training bars")


def recheck_warnings(ledger: Ledger, versions: Iterable[int]) -> list[Note]:
    """A warning if the newer bars of any dataset are not tied to a proof's, whose `versions` are given by ledger id."""
    latest = current(ledger)
    pairs = [(then, latest[then.dataset]) for then in ledger.rows(Version, id=set(versions))]
    found = [_untied(now, then.last, now.swapped_until != then.swapped_until) for then, now in pairs]
    return _as_warning(found, "bars of the proof")


def _untied(version: Version, after: int, swapped: bool) -> str | None:
    if swapped:
        return f"{version.dataset} was replaced with a file that does not follow the prices that had been explored"
    if seam := next((time for time in _seams(version) if time > after), None):
        return f"The bars of {version.dataset} from {iso(seam)} on came from a file with no overlap with those before"
    return None


def _as_warning(causes: Sequence[str | None], others: str) -> list[Note]:
    if not (found := [cause for cause in causes if cause]):
        return []
    more = f" The same goes for {len(found) - 1} more of the datasets." if len(found) > 1 else ""
    message = (
        f"{found[0]}. Nothing ties the bars that were judged to the {others}, so they could be another market's. "
        f"Check where that file came from before you trust this result.{more}"
    )
    return [Note(UNTIED, message)]


def _seams(version: Version) -> list[int]:
    return [int(time) for time in (version.seams or "").split()]


def _seams_after_update(ledger: Ledger, version: Version, earlier: Version, arrived: Bars) -> list[int]:
    """A file ties two stored neighbours if it holds both, and its new bars if it holds the stored bar next to them."""
    stored = files.read_times(ledger.home, earlier)
    seams = [
        time
        for time in _seams(earlier)
        if not (time in arrived.time and stored[np.searchsorted(stored, time) - 1] in arrived.time)
    ]
    if version.first < earlier.first and earlier.first not in arrived.time:
        seams.insert(0, earlier.first)
    if version.last > earlier.last and earlier.last not in arrived.time:
        seams.append(int(arrived.time[arrived.index_of(earlier.last + 1)]))
    return seams


def _follows(ledger: Ledger, earlier: Version, sealed_from: int | None, arrived: Bars) -> bool:
    """Whether the file overlaps the bars that it replaces, and tracks both their training and their sealed part."""
    if arrived.fingerprint == earlier.fingerprint:
        return True
    try:
        ours, theirs = Closes.of(files.read(ledger.home, earlier)), Closes.of(arrived)
    except LabError:  # a damaged file can be replaced, but it ties nothing
        return False
    shared = [paired(part, theirs) for part in ours.split(sealed_from)]
    shared = [each for each in shared if len(each.coarse) >= FEWEST_RETURNS]
    return bool(shared) and all(tracks(*each) for each in shared)
