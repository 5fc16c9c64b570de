"""Corrects the clock of a stored intraday dataset when its file is imported again with another `timezone`.

If the file's times name their zone, only the clock changes. If they do not, every bar's UTC time changes too, and the
seal moves with the bars: no sealed bar becomes a training bar, and the attempts and openings stay counted.
"""

from dataclasses import replace

import numpy as np

from arenalab.core.bars import Bars
from arenalab.core.errors import Code, LabError, Note
from arenalab.core.times import Timeframe, iso
from arenalab.data import files
from arenalab.data.datasets import Dataset, current
from arenalab.data.importing import import_lock
from arenalab.data.loaders.time_zones import to_local, to_utc
from arenalab.data.markets import Market
from arenalab.data.updates import extended
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Seal, Version


def correct_clock(ledger: Ledger, symbol: str, arrived: Bars) -> list[Note]:
    """Give the stored dataset the clock of `arrived`, if that holds the same bars. Otherwise change nothing."""
    with import_lock(ledger.home):
        old = current(ledger).get(f"{symbol}:{arrived.timeframe}")
        if not old or old.change == "remove" or old.derived_from or not arrived.timeframe.intraday:
            return []
        if old.timezone == arrived.timezone == "UTC":
            return []
        stored = files.read(ledger.home, old)
        bars = next((each for each in _readings(stored, arrived.timezone) if _overlaps(each, arrived)), None)
        moved = bars is not None and bars.fingerprint != stored.fingerprint
        if bars is None or not (moved or old.timezone != arrived.timezone):
            return []
        extended(old.dataset, bars, arrived, Market.of(ledger, symbol).sealed_from)  # refuses before any change
        with ledger.transaction():
            market = Market.of(ledger, symbol)
            market.refuse_if_researched(ledger)
            seal = _moved_seal(ledger, market, old, stored, bars) if moved else None
            files.write(ledger.home, bars)
            seams = " ".join(str(bars.time[stored.index_of(int(each))]) for each in (old.seams or "").split())
            ledger.append(replace(old.with_bars(bars), change="replace" if moved else "set", seams=seams or None))
            if seal:
                ledger.append(seal)
    message = f"The clock of {old.dataset} is changed from {old.timezone} to {bars.timezone}. "
    message += "Its bars' times were read again in that zone. " if moved else "Its bars keep their times. "
    if seal and seal.sealed_from is not None:
        message += f"The seal moved with the bars, to {iso(seal.sealed_from)}. "
    return [Note("data.clock_corrected", f"{message}The attempts, openings and proofs stay.")]


def _readings(stored: Bars, zone: str) -> list[Bars]:
    """The stored bars on the new clock: at the same moments, or with their local times read again in `zone`."""
    times = [stored.time]
    for read_in in dict.fromkeys([stored.timezone, "UTC"]):  # `data set` may have changed the clock since the import
        times.append(to_utc(to_local(stored.time, read_in), zone, stored.open, stored.close))
    return [replace(stored, time=each, timezone=zone) for each in times if (np.diff(each) > 0).all()]


def _overlaps(bars: Bars, arrived: Bars) -> bool:
    """Whether the two have bars at the same times, and those have the same closes."""
    _, ours, theirs = np.intersect1d(bars.time, arrived.time, assume_unique=True, return_indices=True)
    return len(ours) >= 2 and np.allclose(bars.close[ours], arrived.close[theirs], rtol=1e-6, atol=0)


def _moved_seal(ledger: Ledger, market: Market, old: Version, stored: Bars, bars: Bars) -> Seal | None:
    """The seal at the new time of the first sealed bar, or None if it stays."""
    seal = market.sealed_from
    if seal is None:
        return None
    first = stored.count_before(seal)
    if bars.count_before(seal) == first:
        return None
    at = min(first, len(bars) - 1)
    time = seal + int(bars.time[at] - stored.time[at])
    others = [
        version.dataset
        for version in current(ledger).values()
        if version.symbol in market.symbols and version.dataset != old.dataset and not version.derived_from
        if _lies_between(ledger, version, seal, time)
    ]
    new = Seal(symbol=old.symbol, cause="clock", sealed_from=time, share=market.seals[-1].share)
    keeps_openings = replace(market, seals=(*market.seals, new)).openings(ledger) == market.openings(ledger)
    if not others and keeps_openings and bars.count_before(time) == first:
        return new
    if market.seen_until(ledger) is None:  # nothing was seen, so more can be sealed at no cost
        return new if time < seal else None
    shared = f", which {', '.join(others[:5])} shares" if others else ""
    raise LabError(
        Code.CONFLICT,
        f"In {bars.timezone}, bars of {old.dataset} would cross the seal{shared}, and the market is already explored.",
        "Nothing was changed. The user can replace the bars with `arenalab data import --replace --timezone ZONE`.",
    )


def _lies_between(ledger: Ledger, version: Version, seal: int, moved: int) -> bool:
    """Whether a bar of this dataset, removed or not, is sealed under one of the two seals and not under the other."""
    ends = Timeframe.parse(version.timeframe).ends(Dataset.of(ledger, version).times(ledger))
    return bool(((ends > seal) != (ends > moved)).any())
