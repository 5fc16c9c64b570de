"""Measures patterns and gathers chart data, on training bars. Each is counted before it leaves this module."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from arenalab.core.arrays import Bools
from arenalab.core.errors import Code, LabError
from arenalab.core.progress import Progress
from arenalab.core.trades import Trade
from arenalab.engine.run import evaluate
from arenalab.ir.fingerprint import variant_hashes
from arenalab.ir.grid import Grid
from arenalab.ir.rule import Rule
from arenalab.judge import references
from arenalab.judge.charts.data import ChartData, Pane
from arenalab.judge.charts.overlays import plots
from arenalab.judge.charts.patterns import Pattern
from arenalab.judge.models import Attempts
from arenalab.judge.results import MarketRun
from arenalab.judge.runs.single import run_market
from arenalab.judge.startup import announce_engine
from arenalab.judge.training_window import TrainingWindow
from arenalab.judge.universe import Universe
from arenalab.ledger.attempts import Pool
from arenalab.ledger.database import Ledger
from arenalab.passes.warmup import warmups
from arenalab.stats.events import Horizon, Study

MOST_TRADES = 2000
_WINDOWS = 5  # the bars must hold this many windows of the longest horizon


@dataclass(frozen=True)
class PatternStudy:
    """What followed a pattern. `first` is the index of the first bar studied, and `events` counts its occurrences."""

    first: int
    events: int
    horizons: list[Horizon]
    data: ChartData
    attempts: Attempts


@dataclass(frozen=True)
class ChartView:
    """A chart's data. `run` and `events` (the pattern's occurrences) cover all the dates, not only the bars drawn."""

    data: ChartData
    run: MarketRun | None
    events: int | None
    attempts: Attempts


def measure(ledger: Ledger, window: TrainingWindow, pattern: Pattern, shown: int, progress: Progress) -> PatternStudy:
    """Measure what follows the pattern, as one attempt. The chart data holds the last `shown` bars."""
    window = references.for_window(ledger, window, pattern.rule)
    bars, first = window.bars, _first_defined(window, pattern)
    if (longest := (len(bars) - first) // _WINDOWS) < pattern.horizons[-1]:
        raise LabError(
            Code.TOO_SHORT,
            f"{window.dataset.id} has {len(bars):,} training bars and the condition needs {first:,} to warm up, "
            f"which leaves too few for a horizon of {pattern.horizons[-1]:,}.",
            f"Keep horizons at {longest:,} or less." if longest > 0 else "Use shorter lengths, or import more bars.",
        )
    held = _occurrences(window, pattern, first, progress)
    study, horizons = Study(bars.open[first:], bars.close[first:], held[first:]), list[Horizon]()
    for each in pattern.horizons:
        progress.step(len(horizons), len(pattern.horizons), f"Measuring {each:,} bars ahead")
        horizons.append(study.at(each))
    data = _chart_data(window, [(pattern.rule, {})], None, held, shown)
    progress.check()
    return PatternStudy(first, int(held.sum()), horizons, data, _count(ledger, window, pattern))


def view(
    ledger: Ledger, window: TrainingWindow, single: Grid | None, pattern: Pattern | None, shown: int, progress: Progress
) -> ChartView:
    """The data of a chart of the last `shown` bars. A script or a pattern is one attempt; bare candles are none."""
    run, held, rules = None, None, list[tuple[Rule, Mapping[str, float]]]()
    window = references.for_window(ledger, window, *(each.rule for each in (single, pattern) if each))
    if single:
        window.admit(single.rule)
        announce_engine(progress)
        run = run_market(single.rule, single.variant(0), window.bars, window.first, window.costs, progress)
        rules += [(run.rule, run.values)] * (run.rule.language == "arena")  # of Pine, only the trades are drawn
    if pattern:
        held = _occurrences(window, pattern, _first_defined(window, pattern), progress)
        rules.append((pattern.rule, {}))
    data = _chart_data(window, rules, run, held, shown)
    progress.check()
    with ledger.transaction():
        counts = [window.show(ledger)]
        if single and run:
            hashes = variant_hashes(single)
            counts.append(Universe([window]).count(ledger, single.rule, hashes, Pool(hashes, run.blocks)))
        if pattern:
            counts.append(_count(ledger, window, pattern))
    attempts = Attempts(new=sum(each.new for each in counts), total=counts[-1].total)
    return ChartView(data, run, None if held is None else int(held[window.first :].sum()), attempts)


def _first_defined(window: TrainingWindow, pattern: Pattern) -> int:
    """The index of the first bar after the condition's warm-up. It refuses a condition that the bars cannot feed."""
    window.admit(pattern.rule)
    return int(warmups([pattern.condition], {}, window.bars))


def _occurrences(window: TrainingWindow, pattern: Pattern, first: int, progress: Progress) -> Bools:
    """The bars on which the condition holds. Before bar `first` it never does, even under a `not`."""
    announce_engine(progress)
    held = evaluate([pattern.condition], {}, window.bars)[0].astype(np.bool_)
    held[:first] = False
    return held


def _count(ledger: Ledger, window: TrainingWindow, pattern: Pattern) -> Attempts:
    """A pattern has no equity curve, so it adds nothing to the pool that PBO reads."""
    return Universe([window]).count(ledger, pattern.rule, variant_hashes(Grid.single(pattern.rule)), Pool.empty())


def _chart_data(
    window: TrainingWindow,
    rules: list[tuple[Rule, Mapping[str, float]]],
    run: MarketRun | None,
    held: Bools | None,
    shown: int,
) -> ChartData:
    first = max(window.first, len(window.bars) - shown)
    chosen, no_room = plots(rules)
    panes = []
    for plot in chosen:
        series = evaluate(list(plot.series), {}, window.bars) if plot.series else []
        lines = [
            (name, line[first:].astype(np.float64)) for name, line in zip(plot.series.values(), series, strict=True)
        ]
        panes.append(Pane(lines, plot.levels))
    trades, earlier = _trades(run, first) if run else ([], 0)
    marks = None if held is None else held[first:]
    return ChartData(window.bars.take(slice(first, None)), panes, trades, marks, no_room, earlier)


def _trades(run: MarketRun, first: int) -> tuple[list[Trade], int]:
    """The latest trades that end on bar `first` or later, and how many more there are."""
    exits = run.replay.exit_bars
    in_view = int(np.count_nonzero(exits >= first))
    shown = min(in_view, MOST_TRADES)
    return run.replay.trades(slice(len(exits) - shown, None)), in_view - shown
