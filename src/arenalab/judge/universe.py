"""The list of markets that one rule runs on, which may be a single market, and the attempts charged to them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from arenalab.core.arrays import Words
from arenalab.core.bars import MAX_BARS, Costs
from arenalab.core.errors import Code, LabError
from arenalab.core.periods import period_starts
from arenalab.core.times import iso
from arenalab.data.datasets import Dataset
from arenalab.data.markets import Market
from arenalab.ir.fingerprint import shape_of
from arenalab.ir.rule import Rule
from arenalab.judge.models import Attempts
from arenalab.judge.training_window import DateRange, RunInput, TrainingWindow, refuse_sealed
from arenalab.ledger import attempts
from arenalab.ledger.database import Ledger
from arenalab.ledger.documents import key_of

DatasetsWithCosts = Sequence[tuple[Dataset, Costs]]
"""Datasets of distinct markets, each with the costs to trade it at."""


@dataclass(frozen=True, eq=False)
class Universe:
    """The training window of each market that a rule runs on.

    Every window ends before the earliest of their seals. Markets move together, so one market's training bars could
    otherwise give away another's sealed period.
    """

    windows: Sequence[TrainingWindow]

    @classmethod
    def of(cls, ledger: Ledger, listed: DatasetsWithCosts, dates: DateRange) -> "Universe":
        """The datasets' training bars within these dates. Dates that reach a sealed bar are refused."""
        if len(listed) == 1:
            return cls([TrainingWindow.of(ledger, listed[0][0], dates, listed[0][1])])
        if sum(dataset.version.bars for dataset, _ in listed) > MAX_BARS:
            message = f"The datasets hold more than {MAX_BARS:,} bars together."
            raise LabError(Code.REQUEST_TOO_LARGE, message, "List fewer datasets, or use longer bars.")
        seals = [dataset.market.sealed_from for dataset, _ in listed]
        earliest = min((seal for seal in seals if seal is not None), default=None)
        for dataset, _ in listed:
            refuse_sealed(ledger, dataset, dates)
        return cls([_before(ledger, dataset, dates, costs, earliest) for dataset, costs in listed])

    @property
    def datasets(self) -> list[Dataset]:
        return [window.dataset for window in self.windows]

    @property
    def inputs(self) -> list[RunInput]:
        return [RunInput(window.bars, window.first, window.costs) for window in self.windows]

    @property
    def sealed_from(self) -> int | None:
        """The latest seal, after which a verdict's bars lie. None if a market has no seal."""
        seals = [dataset.market.sealed_from for dataset in self.datasets]
        return None if None in seals else max(seal for seal in seals if seal is not None)

    @cached_property
    def context(self) -> str:
        """The key of these bars, dates and costs in the ledger. The order of the markets does not matter."""
        own = sorted(window.scope.context for window in self.windows)
        return own[0] if len(own) == 1 else key_of("context", own)

    def sealed_bars(self, ledger: Ledger, start: int | None = None) -> int:
        """How many bars a verdict would rest on: those after `start`, by default the latest seal.

        Bars of the same time count as one.
        """
        seal, datasets = self.sealed_from if start is None else start, self.datasets
        if seal is None or len(datasets) == 1:
            return len(datasets[0].sealed_times(ledger, seal)) if seal is not None else 0
        times = [dataset.sealed_times(ledger, seal) for dataset in datasets]
        if short := [dataset.id for dataset, own in zip(datasets, times, strict=True) if len(own) < 2]:
            message = f"{short[0]} has no bars after {iso(seal)}, the latest seal in the list, so it cannot be tested."
            raise LabError(Code.TOO_SHORT, message, "Import its newer bars, or leave it out.")
        longest = max(window.bars.timeframe for window in self.windows)
        return len(np.unique(period_starts(np.concatenate(times), longest)))

    def refusal(self, rule: Rule) -> LabError | None:
        """Why the rule cannot run on one of the markets, or None if it can run on all."""
        return next(filter(None, (window.refusal(rule) for window in self.windows)), None)

    def admit(self, rule: Rule) -> None:
        """Raise the `refusal`, if there is one."""
        for window in self.windows:
            window.admit(rule)

    def count(
        self, ledger: Ledger, rule: Rule, hashes: Words, sample: attempts.Pool, request: str = "", declared: int = 0
    ) -> Attempts:
        """Charge the variants with these hashes to each market, and the attempts `declared` under `request` too.

        No result may be shown before this has returned. The total is that of the market with the most attempts.
        """
        return self.count_shape(ledger, shape_of(rule), hashes, sample, request=request, declared=declared)

    def count_shape(
        self,
        ledger: Ledger,
        shape: str,
        hashes: Words,
        sample: attempts.Pool,
        seen: attempts.Seen | None = None,
        formula: bytes | None = None,
        request: str = "",
        declared: int = 0,
    ) -> Attempts:
        """`count`, for a rule that is known by its shape key. `attempts.count` says what `seen` and `formula` are."""
        new = total = 0
        with ledger.transaction():
            for window in self.windows:
                scope = replace(window.scope_now(ledger), context=self.context)
                kept = sample if window is self._sample_holder else attempts.Pool.empty()
                added = attempts.count(ledger, scope, shape, hashes, kept, seen, formula)
                added += attempts.declare(ledger, scope, request, declared) if declared else 0
                new, total = max(new, added), max(total, attempts.total(ledger, scope.symbols))
            self.show_references(ledger, self.context)
        return Attempts(new=new, total=total)

    def uncounted(self, ledger: Ledger, shape: str, hashes: Words, seen: attempts.Seen) -> int:
        """How many of these variants are yet to be counted on these windows."""
        return len(seen.fresh(ledger, self._sample_scope, shape, hashes))

    def grids_tried(self, ledger: Ledger, shape: str) -> int:
        """How many grids of this shape have been counted on these windows."""
        return attempts.batches_of_shape(ledger, self._sample_scope, shape)

    def pooled_share(self, ledger: Ledger) -> float:
        """See `attempts.pooled_share`."""
        return attempts.pooled_share(ledger, self._sample_scope)

    def show_references(self, ledger: Ledger, context: str) -> None:
        """Record under `context` that the bars of its references are explored. That is no attempt on their markets."""
        spans: dict[str, list[tuple[int, int, int]]] = {}
        for window in self.windows:
            for name, other in window.bars.references.items():
                span = int(other.bars.time[0]), min(other.bars.until, window.bars.until), other.bars.until
                spans.setdefault(name.rpartition(":")[0], []).append(span)
        for symbol, found in spans.items():
            market, (since, until, ends) = Market.of(ledger, symbol), zip(*found, strict=True)
            if market.sealed_from is not None and max(ends) > market.sealed_from:
                raise LabError(Code.HOME_BUSY, f"The seal of {symbol} moved while this ran.", "Send the call again.")
            attempts.record_view(ledger, attempts.AttemptScope(symbol, market.symbols, context, min(since), max(until)))

    def pool(self, ledger: Ledger, rule: Rule | None = None) -> attempts.Pool:
        """A sample of all attempts on these same windows, or of those that differ from `rule` only in their numbers."""
        return attempts.pool(ledger, self._sample_scope, shape_of(rule) if rule else None)

    def attempts_like(self, ledger: Ledger, rule: Rule) -> int:
        """How many attempts differ from this rule only in their numbers, on the market that has the most."""
        shape = shape_of(rule)
        return max(attempts.of_shape(ledger, dataset.market.symbols, shape) for dataset in self.datasets)

    @cached_property
    def _sample_scope(self) -> attempts.AttemptScope:
        return replace(self._sample_holder.scope, context=self.context)

    @cached_property
    def _sample_holder(self) -> TrainingWindow:
        """The one window under whose symbol the ledger keeps the sample for PBO."""
        return min(self.windows, key=lambda window: window.dataset.id)


def refuse_unfair(listed: DatasetsWithCosts) -> None:
    """Refuse to judge at costs below a dataset's own, or to mix made-up markets with the user's."""
    for dataset, costs in listed:
        dataset.refuse_lower_costs(costs)
    made_up = [dataset.id for dataset, _ in listed if dataset.synthetic]
    if made_up and not all(dataset.builtin for dataset, _ in listed):
        message = f"{made_up[0]} is made up, so it cannot be judged together with your own markets."
        raise LabError(Code.INVALID_ARGUMENT, message, "Leave it out of datasets.")


def _before(ledger: Ledger, dataset: Dataset, dates: DateRange, costs: Costs, seal: int | None) -> TrainingWindow:
    bars = dataset.training(ledger)
    if seal is not None and seal != dataset.market.sealed_from and len(bars := bars.before(seal)) < 2:
        message = f"{dataset.id} has no bars before {iso(seal)}, the earliest seal in the list."
        raise LabError(Code.TOO_SHORT, message, "List markets whose histories cover the same years.")
    try:
        return TrainingWindow(dataset, *dates.cut(bars), costs)
    except LabError as error:
        raise LabError(error.code, f"{dataset.id}: {error.message}", error.hint) from None
