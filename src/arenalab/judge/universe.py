"""The markets that one rule runs on, be it one or many, and the count that is charged to each of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from arenalab.core.arrays import Words
from arenalab.core.bars import MAX_BARS, Bars, Costs
from arenalab.core.errors import Code, LabError
from arenalab.core.periods import period_starts
from arenalab.core.times import iso
from arenalab.data.datasets import Dataset
from arenalab.ir.fingerprint import shape_of
from arenalab.ir.rule import Rule
from arenalab.judge.models import Attempts
from arenalab.judge.training_window import DateRange, TrainingWindow, refuse_sealed
from arenalab.ledger import attempts
from arenalab.ledger.database import Ledger
from arenalab.ledger.documents import key_of

DatasetsWithCosts = Sequence[tuple[Dataset, Costs]]
"""Datasets of distinct markets, each with the costs to trade it at."""


@dataclass(frozen=True, eq=False)
class Universe:
    """Every trial ends before the earliest seal: markets move together, so one's past could show another's seal."""

    trials: Sequence[TrainingWindow]

    @classmethod
    def of(cls, ledger: Ledger, listed: DatasetsWithCosts, window: DateRange) -> "Universe":
        if len(listed) == 1:
            return cls([TrainingWindow.of(ledger, listed[0][0], window, listed[0][1])])
        if sum(dataset.version.bars for dataset, _ in listed) > MAX_BARS:
            message = f"The datasets hold more than {MAX_BARS:,} bars together."
            raise LabError(Code.REQUEST_TOO_LARGE, message, "List fewer datasets, or use longer bars.")
        seals = [dataset.market.sealed_from for dataset, _ in listed]
        earliest = min((seal for seal in seals if seal is not None), default=None)
        for dataset, _ in listed:
            refuse_sealed(ledger, dataset, window)
        return cls([_before(ledger, dataset, window, costs, earliest) for dataset, costs in listed])

    @property
    def datasets(self) -> list[Dataset]:
        return [trial.dataset for trial in self.trials]

    @property
    def windows(self) -> list[tuple[Bars, int, Costs]]:
        return [(trial.bars, trial.first, trial.costs) for trial in self.trials]

    @property
    def sealed_from(self) -> int | None:
        """The latest seal, after which a verdict's bars lie. None if a market has no seal."""
        seals = [dataset.market.sealed_from for dataset in self.datasets]
        return None if None in seals else max(seal for seal in seals if seal is not None)

    @cached_property
    def context(self) -> str:
        """The same for the same trials in any order."""
        own = sorted(trial.scope.context for trial in self.trials)
        return own[0] if len(own) == 1 else key_of("context", own)

    def sealed_bars(self, ledger: Ledger) -> int:
        """How many bars a verdict would rest on: those past the latest seal, with those of one time as one."""
        seal, datasets = self.sealed_from, self.datasets
        if seal is None or len(datasets) == 1:
            return datasets[0].sealed_bars(ledger) if seal is not None else 0
        times = [dataset.sealed_times(ledger, seal) for dataset in datasets]
        if short := [dataset.id for dataset, own in zip(datasets, times, strict=True) if len(own) < 2]:
            message = f"{short[0]} has no bars after {iso(seal)}, the latest seal in the list, so it cannot be tested."
            raise LabError(Code.TOO_SHORT, message, "Import its newer bars, or leave it out.")
        longest = max(trial.bars.timeframe for trial in self.trials)
        return len(np.unique(period_starts(np.concatenate(times), longest)))

    def refusal(self, rule: Rule) -> LabError | None:
        return next(filter(None, (trial.refusal(rule) for trial in self.trials)), None)

    def admit(self, rule: Rule) -> None:
        for trial in self.trials:
            trial.admit(rule)

    def count(
        self, ledger: Ledger, rule: Rule, hashes: Words, sample: attempts.Pool, request: str = "", declared: int = 0
    ) -> Attempts:
        """Charge the variants, and any work declared under `request`, to each market. Nothing is shown before this.

        The total is that of the market with the most.
        """
        new = total = 0
        with ledger.transaction():
            for trial in self.trials:
                scope = replace(trial.scope_now(ledger), context=self.context)
                kept = sample if trial is self._keeper else attempts.Pool.empty()
                added = attempts.count(ledger, scope, shape_of(rule), hashes, kept)
                added += attempts.declare(ledger, scope, request, declared) if declared else 0
                new, total = max(new, added), max(total, attempts.total(ledger, scope.symbols))
        return Attempts(new=new, total=total)

    def pool(self, ledger: Ledger) -> attempts.Pool:
        """A sample of all attempts on these same trials."""
        return attempts.pool(ledger, replace(self._keeper.scope, context=self.context))

    @cached_property
    def _keeper(self) -> TrainingWindow:
        """The one whose rows in the ledger hold the sample."""
        return min(self.trials, key=lambda trial: trial.dataset.id)


def refuse_unfair(listed: DatasetsWithCosts) -> None:
    """Refuse terms on which no verdict would mean anything."""
    for dataset, costs in listed:
        dataset.refuse_lower_costs(costs)
    made_up = [dataset.id for dataset, _ in listed if dataset.synthetic]
    if made_up and not all(dataset.builtin for dataset, _ in listed):
        message = f"{made_up[0]} is made up, so it cannot share a verdict with your own markets."
        raise LabError(Code.INVALID_ARGUMENT, message, "Leave it out of datasets.")


def _before(ledger: Ledger, dataset: Dataset, window: DateRange, costs: Costs, seal: int | None) -> TrainingWindow:
    bars = dataset.training(ledger)
    if seal is not None and seal != dataset.market.sealed_from and len(bars := bars.before(seal)) < 2:
        message = f"{dataset.id} has no bars before {iso(seal)}, the earliest seal in the list."
        raise LabError(Code.TOO_SHORT, message, "List markets whose histories cover the same years.")
    try:
        return TrainingWindow(dataset, *window.cut(bars), costs)
    except LabError as error:
        raise LabError(error.code, f"{dataset.id}: {error.message}", error.hint) from None
