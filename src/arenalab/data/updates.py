"""Joins newly arrived bars to the stored ones. Stored bars never change, and overlapping ones must agree."""

from dataclasses import replace
from typing import Any

import numpy as np

from arenalab.core.arrays import Floats
from arenalab.core.bars import COLUMNS, Bars
from arenalab.core.errors import Code, LabError, Note
from arenalab.core.times import iso
from arenalab.data.comovement import Closes
from arenalab.data.twins import twin_lag

_PRICE_TOLERANCE = 1e-6  # relative: wide enough for prices that passed through float32
_JUMP = 1.5


def extended(name: str, stored: Bars, arrived: Bars, sealed_from: int | None) -> tuple[Bars, list[Note]]:
    """The stored bars, with those of the new ones that lie before or after them, and notes on what was added."""
    _check_overlap(name, stored, arrived, sealed_from)
    older, newer = slice(arrived.count_before(int(stored.time[0]))), slice(arrived.index_of(stored.until), None)
    if not arrived.timeframe.intraday or stored.time[-1] in arrived.time:  # a session's last bar may be a short one
        newer = slice(arrived.index_of(int(stored.time[-1]) + 1), None)
    columns: dict[str, Any] = {
        column: np.concatenate(
            [getattr(arrived, column)[older], getattr(stored, column), getattr(arrived, column)[newer]]
        )
        for column in COLUMNS
    }
    bars = replace(stored, **columns, dividends=None)
    bars = replace(bars, dividends=merged_dividends(bars, stored, arrived))
    before = len(arrived.time[older])
    after = len(bars) - len(stored) - before
    notes = [Note("data.updated", f"{name} was there already: {after:,} newer and {before:,} older bars were added.")]
    if stored.pays_dividends and arrived.dividends is None and before + after:
        message = f"{name} has dividends, but the new bars came without any. Import a file that has them for these too."
        notes.append(Note("data.dividends_missing", message))
    seams = [at for at in (before, before + len(stored)) if 0 < at < len(bars)]
    if any(not 1 / _JUMP < bars.open[at] / bars.close[at - 1] < _JUMP for at in seams):
        notes.append(
            Note("data.price_jump", "The price jumps where the new bars meet the stored ones: perhaps a split.")
        )
    if (before and stored.time[0] not in arrived.time) or (after and stored.time[-1] not in arrived.time):
        message = (
            "The file does not overlap the stored bars where it joins them, so nothing shows that it is the same "
            "market. A proof that rests on that will say so. To tie them, import a file with bars on both sides."
        )
        notes.append(Note("data.no_overlap", message))
    return bars, notes


def merged_dividends(bars: Bars, *sources: Bars) -> Floats | None:
    """For each bar, the first dividend that one of the sources has at its time. None if none of them knows any."""
    known = [(source.time, source.dividends) for source in sources if source.dividends is not None]
    if not known:
        return None
    merged = np.zeros(len(bars))
    for times, dividends in reversed(known):
        paid = np.flatnonzero(dividends)
        _, ours, theirs = np.intersect1d(bars.time, times[paid], assume_unique=True, return_indices=True)
        merged[ours] = dividends[paid[theirs]]
    return merged


def _check_overlap(name: str, stored: Bars, arrived: Bars, sealed_from: int | None) -> None:
    times, ours, theirs = np.intersect1d(stored.time, arrived.time, assume_unique=True, return_indices=True)
    inside = np.count_nonzero((arrived.time >= stored.time[0]) & (arrived.time <= stored.time[-1]))
    ratios = np.stack([getattr(arrived, each)[theirs] / getattr(stored, each)[ours] for each in COLUMNS[1:5]])
    differs = (np.abs(ratios - 1) > _PRICE_TOLERANCE).any(axis=0)
    if not differs.any() and (len(times) or not inside):
        return
    # A cause or a time that depended on sealed prices would let a series of imports close in on them.
    shown = differs if sealed_from is None else differs & (stored.timeframe.ends(times) <= sealed_from)
    if not len(times) or twin_lag(Closes.of(stored), sealed_from, Closes.of(arrived)):
        cause = "The times are shifted: the file is in another time zone, or stamps each bar's end"
    elif np.count_nonzero(differs) == 1 and ours[differs][0] == len(stored) - 1:
        cause = "Only the last stored bar differs, so it was probably unfinished when it was saved"
    elif shown.any():
        cause = _cause(ratios[:, shown])
    else:
        cause = (
            "Only sealed bars differ, so the cause is not looked for: it may be a split, a dividend adjustment or "
            "another feed"
        )
    where = f", first at {iso(int(times[shown][0]))}" if shown.any() else ""
    raise LabError(
        Code.CONFLICT,
        f"These bars disagree with those stored as {name}{where}. {cause}.",
        "Check timezone and stamp. To swap the stored bars for these, run `arenalab data import --replace` "
        "(the seal, the count and the proofs stay); to keep both, import under another symbol.",
    )


def _cause(ratios: Floats) -> str:
    """Why prices differ, from their ratios on the bars that do."""
    factors = ratios[3]
    rescaled = np.median(np.abs(ratios / factors - 1)) < 2e-4 and len(factors) > 1
    if not rescaled or np.median(np.abs(np.diff(np.log(factors)))) > 2e-4 or np.abs(np.median(factors) - 1) < 5e-4:
        return "They look like another feed, or another market"
    if np.abs(np.log(factors[-1])) > np.log(1.2):
        return "Whole bars are rescaled by a large factor, as after a split"
    return "Whole bars are rescaled by a small factor, as after a dividend adjustment"
