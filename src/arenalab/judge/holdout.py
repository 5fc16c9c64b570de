"""Runs a chosen variant on sealed bars: for its verdict, again for an export, and on newer bars for a forward test.

No other module can read a sealed bar.
"""

from dataclasses import replace

from arenalab.core.bars import Bars, Reference
from arenalab.core.errors import Code, LabError
from arenalab.core.progress import Progress
from arenalab.core.signals import Signal
from arenalab.data import datasets, sealed
from arenalab.data.datasets import Dataset
from arenalab.data.related import end_of
from arenalab.engine.signal import signal_of
from arenalab.ir.fingerprint import shape_of, variant_hashes
from arenalab.ir.rule import Rule
from arenalab.judge import references
from arenalab.judge.frozen import variant_of
from arenalab.judge.models import FrozenReference, FrozenRun, ProofRecord
from arenalab.judge.pine.sealed_runs import sealed_run
from arenalab.judge.results import BacktestResult, MarketRun
from arenalab.judge.runs.pooling import combined
from arenalab.judge.runs.single import run_market
from arenalab.judge.runs.stress import affordable
from arenalab.judge.training_window import DateRange, RunInput, TrainingWindow
from arenalab.judge.universe import Universe
from arenalab.ledger import attempts, documents
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Opening, Version


def open_and_run(
    ledger: Ledger, universe: Universe, trained: BacktestResult, keys: list[str], start: int
) -> tuple[list[Opening], BacktestResult]:
    """Spend an opening of each market, and run the chosen variant from flat on the bars from `start` on.

    The openings of the traded markets come first, then those of any other sealed market that the rule reads.
    """
    others = references.of_universe(ledger, universe)
    if others:
        read = [
            (each.version.fingerprint, each.version.timezone, each.market.sealed_from, each.version.key_parts())
            for each in others
        ]
        keys = [documents.key_of("choice", key, read) for key in keys]
    choices = {dataset.market.symbols: (dataset, key) for dataset, key in zip(universe.datasets, keys, strict=True)}
    for other in sorted(others, key=lambda each: -end_of(each.version)):
        if other.market.sealed_from is not None:
            choices.setdefault(other.market.symbols, (other, documents.key_of("choice", sorted(keys), other.id)))
    opened = sealed.open_seals(ledger, list(choices.values()))
    openings = {symbols: row.id for symbols, (row, _) in zip(choices, opened, strict=True)}
    whole = {other.id: _reference(ledger, other, openings.get(other.market.symbols)) for other in others}
    windows = [
        RunInput(references.with_references(bars, whole), bars.count_before(start), window.costs)
        for (_, bars), window in zip(opened, universe.windows, strict=False)
    ]
    for other in others:
        if other.market.sealed_from is None:
            sealed.newest_bars(ledger, other)  # a seal that it is given later must not treat these bars as unseen
    return [row for row, _ in opened], sealed_run(trained.rule, trained.values, windows)


def _reference(ledger: Ledger, other: Dataset, opening: int | None) -> Reference:
    """A reference's bars as far as an opening of its market reached, or its training bars if there is none."""
    bars = other.training(ledger) if opening is None else sealed.opened_version(ledger, opening, other.version)
    return Reference(bars, other.version.id, opening)


def freeze(script_id: str, run: MarketRun, version: Version, opened: int | None) -> FrozenRun:
    """What `replay` needs to give this run again."""
    first, start, last = (int(run.bars.time[at]) for at in (0, run.first, -1))
    return FrozenRun(
        script_id=script_id,
        params=run.rule.chosen(run.values),
        properties=run.rule.overrides,
        open_dates=run.rule.open_dates,
        costs=run.replay.costs,
        capital=run.rule.capital,
        version=version.id,
        opening=opened,
        first=first,
        start=start,
        last=last,
        references={
            name: FrozenReference(version=other.version, opening=other.opening)
            for name, other in run.bars.references.items()
        },
    )


def dataset_of(ledger: Ledger, frozen: FrozenRun) -> Dataset:
    """The dataset as it stood for this run, even if it has been replaced or removed since."""
    return Dataset.of(ledger, ledger.rows(Version, id=frozen.version)[0])


def replay(ledger: Ledger, frozen: FrozenRun, progress: Progress, dates: DateRange | None = None) -> MarketRun:
    """Run a counted variant again, on training bars or on those of its own opening. `dates` can move its start."""
    start, first = (dates.start, dates.first) if dates else (frozen.start, frozen.first)
    dates = DateRange(frozen.start if start is None else start, frozen.last, first)
    others = references.stored(ledger, [each.version for each in frozen.references.values()])
    if frozen.opening is None:
        window = TrainingWindow.of(ledger, dataset_of(ledger, frozen), dates, frozen.costs)
        (window,) = references.attached(ledger, [window], others)
        return _run(ledger, frozen, window.bars, window.first, progress)
    bars, start = dates.cut(sealed.opened_bars(ledger, frozen.opening))
    whole = {other.id: _reference(ledger, other, frozen.references[other.id].opening) for other in others}
    return _run(ledger, frozen, references.with_references(bars, whole), start, progress)


def on_less_history(run: MarketRun, most_bars: int, progress: Progress) -> MarketRun:
    """The run on its last `most_bars` bars if that gives the very same trades, or else the run itself.

    Only warm-up bars are dropped and no other trades are ever returned, so this is no new attempt.
    """
    dropped = len(run.bars) - most_bars
    if not 0 < dropped <= run.first:
        return run
    bars = run.bars.take(slice(dropped, None))
    shorter = run_market(run.rule, run.values, bars, run.first - dropped, run.replay.costs, progress)
    return shorter if shorter.trades == run.trades else run


class NewestBars:
    """A followed proof's frozen rule on each market's newest bars, which are recorded as seen.

    Bars from before the proof's first are left out, so that importing older ones changes no indicator.
    """

    def __init__(self, ledger: Ledger, record: ProofRecord, progress: Progress) -> None:
        self._legs, self._progress = record.legs, progress
        self._rule, self._values = _stored_variant(ledger, record.legs[0].frozen)
        others = [datasets.find(ledger, name) for name in record.legs[0].frozen.references]
        whole = {other.id: Reference(sealed.newest_bars(ledger, other), other.version.id) for other in others}
        self._bars = []
        for leg in record.legs:
            bars = sealed.newest_bars(ledger, datasets.find(ledger, leg.dataset))
            bars = bars.take(slice(min(bars.index_of(leg.frozen.first), len(bars) - 2), None))
            self._bars.append(references.with_references(bars, whole))

    def counts(self, starts: list[int]) -> list[int]:
        """How many bars each market has from its start on."""
        return [len(bars) - bars.index_of(start) for bars, start in zip(self._bars, starts, strict=True)]

    def run_where_possible(self, starts: list[int]) -> BacktestResult | None:
        """The run from flat on the markets that have 2 bars or more from their start on."""
        return self._run(self._bars, starts)

    def run_on_all(self, starts: list[int]) -> BacktestResult | None:
        """The run from flat on every market, up to the end of the one that ends first. None if any has no bars."""
        end = min(bars.until for bars in self._bars)
        cut = [bars if bars.until == end else bars.before(end) for bars in self._bars]
        run = self._run(cut, starts)
        return affordable(run) if run and len(run.legs) == len(cut) else None

    def ends(self) -> list[int]:
        """When each market's last bar is over."""
        return [bars.until for bars in self._bars]

    def signals(self) -> list[Signal]:
        """Each market's signal, from one run that begins where the proof's did."""
        found = []
        for leg, bars in zip(self._legs, self._bars, strict=True):
            self._progress.check()
            first = min(bars.index_of(leg.frozen.start), len(bars) - 2)
            found.append(signal_of(leg.dataset, self._rule, self._values, bars, first, leg.frozen.costs))
        return found

    def _run(self, every: list[Bars], starts: list[int]) -> BacktestResult | None:
        runs = [
            run_market(self._rule, self._values, bars, first, leg.frozen.costs, self._progress)
            for leg, bars, start in zip(self._legs, every, starts, strict=True)
            if len(bars) - (first := bars.index_of(start)) >= 2
        ]
        return combined(replace(self._rule, capital=self._rule.capital * len(runs)), runs) if runs else None


def _run(ledger: Ledger, frozen: FrozenRun, bars: Bars, first: int, progress: Progress) -> MarketRun:
    return run_market(*_stored_variant(ledger, frozen), bars, first, frozen.costs, progress)


def _stored_variant(ledger: Ledger, frozen: FrozenRun) -> tuple[Rule, dict[str, float]]:
    """Parse the stored script again, and check that it still means the very variant that was counted."""
    single = variant_of(ledger, frozen)
    (variant_hash,) = variant_hashes(single).tolist()
    if not attempts.was_counted(ledger, shape_of(single.rule), variant_hash):
        raise LabError(
            Code.FINGERPRINT_MISMATCH,
            f"This version of arenalab reads {frozen.script_id} differently from the version that ran it.",
            "Nothing was changed. Use the version that made this proof or export, and report this as a bug.",
        )
    return replace(single.rule, capital=frozen.capital), single.variant(0)
