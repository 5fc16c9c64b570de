"""Finds related markets: those that are not twins, but move so alike that exploring one shows the other's sealed bars.

The correlations are measured on sealed prices too, so only ids and times leave this module.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from arenalab.core.arrays import Floats
from arenalab.core.times import DAY, Timeframe
from arenalab.data import builtin, files
from arenalab.data.comovement import Closes, at_least, correlation, paired, shift_in_time
from arenalab.data.datasets import Dataset
from arenalab.data.markets import Market
from arenalab.ledger import attempts, histories
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Opening, Version

CUTTING_CORRELATION = 0.5
HINTING_CORRELATION = 0.25
_BEYOND_CHANCE = 5.7  # standard errors from 0: chance gives it once in 80 million measurements
_MARGIN = 2  # standard errors that are taken off each extra measurement, since the highest of them all counts
_FEWEST = 20
_HORIZONS = (4, 16, 64, 256)
_PARTS = 4
_CLOCK_OFFSET = DAY


@dataclass(frozen=True)
class SealExposure:
    """What related markets have shown of a dataset's sealed dates.

    `cut_by` are the ids of the closely related datasets that were explored over those dates, and `explored_until` is
    the end of the last bar explored on them, in seconds since 1970. A proof's sealed window starts there. `hinted_by`
    are the ids of loosely related datasets that were explored over those dates, and of related ones whose own sealed
    bars were seen there, or whose own are damaged and cannot be measured. A proof is then not blind.
    """

    explored_until: int | None = None
    cut_by: tuple[str, ...] = ()
    hinted_by: tuple[str, ...] = ()


def seal_exposure(ledger: Ledger, dataset: Dataset) -> SealExposure:
    """What other markets, removed and replaced ones too, have shown of this dataset's sealed dates.

    No bar is read unless some other market was explored or opened over those dates.
    """
    seal, last = dataset.market.sealed_from, end_of(dataset.version)
    if seal is None:
        return SealExposure()
    own: Closes | None = None
    cut, hinted = dict[str, int](), set[str]()
    for version in histories.last_versions(ledger):
        if version.symbol in dataset.market.symbols or not can_expose(version.symbol, dataset.version.symbol):
            continue
        if end_of(version) <= seal or version.first >= last:
            continue
        market = Market.of(ledger, version.symbol)
        explored, opened = attempts.explored(ledger, market.symbols, after=seal), _opened(ledger, market, seal, last)
        explored = explored if explored and explored[0] < last else None
        if not explored and not opened:
            continue
        if not (bars := files.read_if_intact(ledger.home, version)):
            hinted.add(version.dataset)  # it may be related, but its damage must not stop a proof on another market
            continue
        own, other = own or closes_of(ledger, dataset.version), Closes.of(bars)
        strength = relatedness(own, other, seal, explored[1]) if explored else 0.0
        if explored and strength >= CUTTING_CORRELATION:
            cut[version.dataset] = explored[1]
        if opened and strength < CUTTING_CORRELATION:
            strength = max(strength, relatedness(own, other, seal, opened))
        if strength >= HINTING_CORRELATION and (opened or version.dataset not in cut):
            hinted.add(version.dataset)
    return SealExposure(max(cut.values(), default=None), tuple(sorted(cut)), tuple(sorted(hinted)))


def can_expose(explored: str, sealed: str) -> bool:
    """Whether exploring the first symbol can count against the second.

    The made-up markets are for practice, and so are copies of them. A user's market never affects a built-in one.
    """
    if builtin.SYNTHETIC & {explored, sealed}:
        return False
    return explored in builtin.SYMBOLS or sealed not in builtin.SYMBOLS


def closes_of(ledger: Ledger, version: Version) -> Closes:
    """The closes of a dataset's version, sealed ones included."""
    return Closes.of(files.read(ledger.home, version))


def end_of(version: Version) -> int:
    """When the last bar of a dataset's version is over."""
    return Timeframe.parse(version.timeframe).end(version.last)


def relatedness(a: Closes, b: Closes, seal: int, until: int) -> float:
    """The highest correlation, of either sign, that two series show up to `until`, or 0 if chance explains it.

    It is measured before `seal` and after it separately, so that neither part can dilute the other.
    """
    coarse, fine = (a, b) if a.timeframe >= b.timeframe else (b, a)
    first, until = int(max(a.ends[0], b.ends[0])), int(min(until, a.ends[-1], b.ends[-1]))
    found = 0.0
    for since, end, parts in ((first, min(seal, until), 1), (max(seal, first), until, _PARTS)):
        ours, theirs = coarse.between(since, end), fine.between(since - _CLOCK_OFFSET, end + _CLOCK_OFFSET)
        if min(len(ours), len(theirs)) > _FEWEST:
            shift = shift_in_time(ours, theirs, _CLOCK_OFFSET)
            for lag in {0, shift.amount if shift.clarity > _BEYOND_CHANCE - _MARGIN else 0}:
                found = max(found, *_correlations(*paired(ours, theirs, lag), parts))
    return found


def may_be_related(a: Closes, b: Closes) -> bool:
    """A quick first look at all the dates that two series share, bar by bar and over a longer horizon."""
    x, y = paired(a, b) if a.timeframe >= b.timeframe else paired(b, a)
    if len(x) < _FEWEST:
        return False
    starts = np.arange(0, len(x), _HORIZONS[1] // 2)
    horizons = ((x, y), (np.add.reduceat(x, starts), np.add.reduceat(y, starts)))
    return any(correlation(*each) * np.sqrt(len(each[0])) >= _BEYOND_CHANCE / 2 for each in horizons)


def _correlations(x: Floats, y: Floats, parts: int) -> Iterator[float]:
    """The correlation of the returns, then that of each part of them, and of their sums over longer horizons."""
    yield _beyond_chance(x, y, 0)
    if parts > 1:
        for each in zip(np.array_split(x, parts), np.array_split(y, parts), strict=True):
            yield _beyond_chance(*each, _MARGIN)
    for horizon in _HORIZONS:
        if len(x) >= horizon * _FEWEST:
            starts = np.arange(0, len(x), horizon)
            yield _beyond_chance(np.add.reduceat(x, starts), np.add.reduceat(y, starts), _MARGIN)


def _beyond_chance(x: Floats, y: Floats, margin: float) -> float:
    """The correlation less `margin` standard errors, or 0 if two unrelated markets could show as much."""
    moving = np.flatnonzero(x * y)
    if len(moving) < _FEWEST:
        return 0.0
    measured = correlation(x[moving], y[moving])
    return at_least(measured, len(moving), margin) if at_least(measured, len(moving), _BEYOND_CHANCE) > 0 else 0.0


def _opened(ledger: Ledger, market: Market, since: int, until: int) -> int | None:
    """The end of the last bar that an opening or a recheck of this market saw, if it saw any between these times."""
    ends = [row.until for row in ledger.rows(Opening, symbol=market.symbols) if row.since < until]
    if market.sealed_from is not None and market.sealed_from < until:
        ends += market.rechecked_until(ledger)
    return max((end for end in ends if end > since), default=None)
