"""Datasets that are built from a shorter timeframe of the same symbol, such as `ETHUSDT:4h` from `ETHUSDT:15m`.

A derived dataset has its source's market, seal, costs and clock, and is built again whenever one of them changes.
"""

from dataclasses import replace

import numpy as np

from arenalab.core.arrays import Ints
from arenalab.core.bars import Bars
from arenalab.core.errors import Code, LabError
from arenalab.core.periods import Periods, is_period, period_starts
from arenalab.core.times import DAY, WEEK, Timeframe
from arenalab.data import builtin, datasets, files
from arenalab.data.datasets import Dataset
from arenalab.data.importing import import_lock
from arenalab.data.markets import Market
from arenalab.data.session_opens import session_opens
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Version

_WEEKS_OF_HABIT = 8  # how many weeks show at which times a market trades


def find_or_derive(ledger: Ledger, name: str) -> Dataset:
    """The dataset with this id. A longer timeframe of a stored symbol is derived if it is missing or out of date."""
    try:
        found = datasets.find(ledger, name)
    except LabError as error:
        symbol, _, length = name.strip().rpartition(":")
        if error.code != Code.DATA_NOT_FOUND or not (stored := _stored(ledger, "_".join(symbol.upper().split()))):
            raise
        try:
            timeframe = Timeframe.parse(length)
        except LabError:
            raise error from None
        source = _source(stored, timeframe)
    else:
        own = found.version
        latest = _stored(ledger, own.symbol).get(own.derived_from) if own.derived_from else None
        if latest is None or latest.id < own.id:
            return found
        source, timeframe = latest, Timeframe.parse(own.timeframe)
    with import_lock(ledger.home):
        return Dataset.of(ledger, _store(ledger, source.symbol, source.timeframe, timeframe))


def refresh(ledger: Ledger, market: Market) -> None:
    """Build the market's derived datasets again. One whose source is gone, or has too few bars, is removed."""
    with import_lock(ledger.home):
        for symbol in sorted(market.symbols):
            for version in _stored(ledger, symbol).values():
                if not version.derived_from:
                    continue
                try:
                    _store(ledger, symbol, version.derived_from, Timeframe.parse(version.timeframe))
                except LabError:
                    ledger.append(replace(version, change="remove"))


def longer_bars(bars: Bars, timeframe: Timeframe, sealed_from: int | None) -> Bars:
    """The bars in groups, without a first or last group that the history covers only in part.

    Groups shorter than a day are counted from the session's open, and the others are those of `HTF`.
    A day on a western clock ends some hours after its UTC date does. If the seal lies in those hours, the bar would
    pass for a training bar and yet hold sealed prices, so it is left out.
    """
    opens = session_opens(bars)
    periods = _periods(bars, timeframe, opens)
    longer, firsts = periods.longer_bars(), periods.firsts
    time, paid = periods.starts, bars.dividends
    if paid is not None:
        longer = replace(longer, dividends=np.add.reduceat(paid, firsts))
    if timeframe.intraday:  # back to UTC. Hourly bars that open at half past make groups that do so too.
        late = (bars.clock[firsts] - periods.starts) % bars.timeframe.seconds
        time = bars.time[firsts] - (bars.clock[firsts] - periods.starts) + late
    keep = np.r_[True, time[1:] > np.maximum.accumulate(time)[:-1]]
    keep[0] &= _is_whole(bars, timeframe, opens, at_end=False)
    keep[-1] &= _is_whole(bars, timeframe, opens, at_end=True)
    if sealed_from is not None:
        real_ends = bars.timeframe.ends(bars.time[firsts + periods.lengths - 1])
        keep &= (real_ends <= sealed_from) | (timeframe.ends(time) > sealed_from)
    return replace(longer, time=time, timezone=bars.timezone, closes_at=bars.closes_at).take(np.flatnonzero(keep))


def _periods(bars: Bars, timeframe: Timeframe, opens: Ints) -> Periods:
    """The groups. `opens` is each bar's `session_opens`."""
    if not timeframe.intraday:
        return Periods.of(bars, timeframe)
    starts = period_starts(bars.clock - opens, timeframe) + opens
    firsts = np.flatnonzero(np.r_[True, starts[1:] != starts[:-1]])
    return Periods(bars, timeframe, starts[firsts], firsts)


def _is_whole(bars: Bars, timeframe: Timeframe, opens: Ints, at_end: bool) -> bool:
    """Whether the bar that would come after the last one, or before the first, lies in another period.

    That bar is at the nearest time of the week at which the market has traded, so Friday ends a week of shares.
    """
    edge, direction = (-1, 1) if at_end else (0, -1)
    distance = bars.timeframe.seconds
    if bars.time[-1] - bars.time[0] >= 2 * WEEK:
        near = bars.clock[np.abs(bars.time - bars.time[edge]) < _WEEKS_OF_HABIT * WEEK]
        distance = int(((direction * (near - bars.clock[edge]) - 1) % WEEK).min()) + 1
    times = np.sort(bars.time[edge] + np.array([0, direction * distance]))
    return len(_periods(replace(bars.take(slice(2)), time=times), timeframe, opens[[edge, edge]]).firsts) == 2


def _stored(ledger: Ledger, symbol: str) -> dict[str, Version]:
    """The symbol's datasets by timeframe."""
    latest = {version.timeframe: version for version in ledger.rows(Version, symbol=symbol)}
    return {key: each for key, each in latest.items() if each.change != "remove" and symbol not in builtin.SYMBOLS}


def _source(stored: dict[str, Version], timeframe: Timeframe) -> Version:
    """The imported dataset with the longest history among those whose bars fit evenly into `timeframe`."""

    def fits(length: Timeframe) -> bool:
        return length < timeframe and min(timeframe.seconds, DAY) % length.seconds == 0

    found = [each for key, each in stored.items() if not each.derived_from and fits(Timeframe.parse(key))]
    if not found or not is_period(timeframe):
        symbol, ids = next(iter(stored.values())).symbol, [each.dataset for each in stored.values()]
        message = f"There is no dataset {symbol}:{timeframe}, and it cannot be derived from {', '.join(ids)}."
        hint = "A derived timeframe is a multiple of a stored one that divides a day, or 1w or 1M. Import any other."
        raise LabError(Code.DATA_NOT_FOUND, message, hint, datasets=ids)
    return max(found, key=lambda each: (each.last - each.first, Timeframe.parse(each.timeframe)))


def _store(ledger: Ledger, symbol: str, source_timeframe: str, timeframe: Timeframe) -> Version:
    """Derive the dataset and store it if it has changed. The caller holds the import lock."""
    stored, name = _stored(ledger, symbol), f"{symbol}:{timeframe}"
    source, old = stored.get(source_timeframe), stored.get(str(timeframe))
    if old and not old.derived_from:
        return old
    if source is None:
        raise LabError(Code.DATA_NOT_FOUND, f"The source of {name} was removed.", "Import it again.")
    sealed_from = Market.of(ledger, symbol).sealed_from
    bars = longer_bars(files.read(ledger.home, source), timeframe, sealed_from)
    if source.closes_only:
        bars = replace(bars, open=bars.close, high=bars.close, low=bars.close)
    if (len(bars) if sealed_from is None else bars.count_before(sealed_from)) < 2:
        message = f"{source.dataset} is too short to make two training bars of {name}."
        raise LabError(Code.TOO_SHORT, message, "Import a longer history, or use a shorter timeframe.")
    if old and old.id > source.id and old.fingerprint == bars.fingerprint:
        return old
    files.write(ledger.home, bars, old)
    return ledger.append(
        replace(
            source.with_bars(bars),
            change="update" if old else "import",
            origin=f"{source.dataset}, which is from {source.origin}",
            derived_from=source.timeframe,
        )
    )
