"""Replays a proof for an export or a comparison, and reveals no more of the sealed bars than the proof's own trades.

A run that starts on another bar fills at other opens, and a comparison would show those prices. So another start is
taken only where it repeats the proof's trades.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from arenalab.core.bars import Bars
from arenalab.core.errors import Code, LabError
from arenalab.core.progress import Progress
from arenalab.core.trades import Trade
from arenalab.ir.grid import Grid
from arenalab.judge import holdout, references
from arenalab.judge.backtest import backtest
from arenalab.judge.models import FrozenRun
from arenalab.judge.results import MarketRun
from arenalab.judge.training_window import DateRange
from arenalab.judge.universe import Universe
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Opening

_STARTS_TRIED = 8


def for_export(ledger: Ledger, frozen: FrozenRun, dates: DateRange, progress: Progress) -> tuple[MarketRun, int]:
    """The proof's run from these dates, and how many new attempts that made.

    Other dates on training bars are a backtest, and count as one. On sealed bars the start may move later.
    """
    own = holdout.replay(ledger, frozen, progress)
    if dates.start is None and dates.first is None:
        return own, 0
    if frozen.opening is None:
        run = holdout.replay(ledger, frozen, progress, dates)
        same = (run.first, len(run.bars)) == (own.first, len(own.bars))
        return run, 0 if same else _count(ledger, frozen, run, frozen.last, progress)
    start = max(frozen.start, dates.first or frozen.start) if dates.start is None else dates.start
    DateRange(start, frozen.last, dates.first).cut(own.bars)  # refuses dates that make no window
    if start < frozen.start:
        run, seal = holdout.replay(ledger, frozen, progress, dates), _seal(ledger, frozen.opening)
        training = run.bars.count_before(seal)
        new = _count(ledger, frozen, run, int(run.bars.time[training - 1]), progress) if training > run.first + 1 else 0
        if run.trades == own_trades(run, own, seal):
            return run, new
        return _later(ledger, frozen, own, DateRange(frozen.start, None, dates.first), progress), new
    return _later(ledger, frozen, own, replace(dates, start=start), progress), 0


def repeating(
    ledger: Ledger, frozen: FrozenRun, own: MarketRun, dates: DateRange, progress: Progress
) -> MarketRun | None:
    """The run from the first bar, at or after `dates.start`, from which it repeats the trades of the proof's `own`.

    Only quantities differ, since it begins with the whole capital. The bars tried depend on the proof's trades alone.
    """
    for start in islice(_starts(own, max(own.bars.index_of(dates.start or frozen.start), own.first)), _STARTS_TRIED):
        time = int(own.bars.time[start])
        run = holdout.replay(ledger, frozen, progress, replace(dates, start=time))
        if _without_sizes(run.trades) == _without_sizes([each for each in own.trades if each.entry_time > time]):
            return run
    return None


def for_comparison(
    ledger: Ledger, exported: FrozenRun, proved: FrozenRun | None, progress: Progress
) -> tuple[MarketRun, Bars, list[Trade]]:
    """An export's run, with those of its bars and trades that a comparison may describe.

    `proved` is the run of its proof. Sealed prices are NaN, except the opens that the proof's entries give away.
    """
    run = holdout.replay(ledger, exported, progress)
    if exported.opening is None or proved is None:
        return run, run.bars, run.trades
    own, seal = run if exported == proved else holdout.replay(ledger, proved, progress), _seal(ledger, exported.opening)
    hidden = np.arange(len(run.bars)) >= run.bars.count_before(seal)
    prices = {name: np.where(hidden, np.nan, getattr(run.bars, name)) for name in ("open", "high", "low", "close")}
    slip = exported.costs.slippage_ticks * exported.costs.tick
    for trade in own.trades:
        if trade.entry_time >= run.bars.time[0]:
            paid = slip if trade.side == "long" else -slip
            prices["open"][run.bars.index_of(trade.entry_time)] = trade.entry_price - paid
    masked = replace(run.bars, volume=np.where(hidden, np.nan, run.bars.volume), **prices)  # type: ignore[arg-type]
    return run, masked, own_trades(run, own, seal)


def own_trades(run: MarketRun, own: MarketRun, seal: int) -> list[Trade]:
    """The run's trades whose fills all lie on training bars, or are fills of the proof's `own` run too."""
    known = {fill for trade in own.trades for fill in _fills(trade)}
    end = run.bars.timeframe.end
    return [each for each in run.trades if all(fill in known or end(fill[0]) <= seal for fill in _fills(each))]


def _later(ledger: Ledger, frozen: FrozenRun, own: MarketRun, dates: DateRange, progress: Progress) -> MarketRun:
    if run := repeating(ledger, frozen, own, dates, progress):
        return run
    raise LabError(
        Code.INVALID_ARGUMENT,
        "From these dates the rule would not repeat the proof's own trades, and other trades would show sealed prices.",
        "Choose an earlier start, leave more bars between first_bar and start for the indicators, or leave both out.",
    )


def _starts(own: MarketRun, wanted: int) -> Iterator[int]:
    """The wanted bar if the proof's run is flat at its close, then the bar before each of its later entries."""
    bars = own.bars
    time = int(bars.time[wanted])
    flat = not any(
        each.entry_time <= time and (time < each.exit_time or each.exit_reason == "open") for each in own.trades
    )
    signals = (bars.index_of(each.entry_time) - 1 for each in own.trades if each.entry_time > time)
    yield from dict.fromkeys([*([wanted] if flat else []), *signals])


def _fills(trade: Trade) -> list[tuple[int, float]]:
    return [(trade.entry_time, trade.entry_price), (trade.exit_time, trade.exit_price)]


def _without_sizes(trades: Sequence[Trade]) -> list[tuple[str, list[tuple[int, float]]]]:
    return [(trade.side, _fills(trade)) for trade in trades]


def _seal(ledger: Ledger, opening: int) -> int:
    return ledger.rows(Opening, id=opening)[0].since


def _count(ledger: Ledger, frozen: FrozenRun, run: MarketRun, end: int, progress: Progress) -> int:
    dates = DateRange(int(run.times[0]), end, int(run.bars.time[0]))
    universe = Universe.of(ledger, [(holdout.dataset_of(ledger, frozen), frozen.costs)], dates)
    others = references.stored(ledger, [each.version for each in frozen.references.values()])
    universe = Universe(references.attached(ledger, universe.windows, others))
    return backtest(ledger, universe, Grid.single(run.rule, run.values), progress)[1].new
