"""Training bars, date range and costs for one dataset."""

from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import NamedTuple

from arenalab.core.bars import Bars, Costs
from arenalab.core.errors import Code, LabError
from arenalab.core.times import iso
from arenalab.data.datasets import Dataset
from arenalab.data.markets import Market
from arenalab.ir.rule import Rule
from arenalab.judge.models import Attempts
from arenalab.languages.pine_rules.rule import PineRule
from arenalab.ledger import attempts
from arenalab.ledger.database import Ledger
from arenalab.ledger.documents import key_of
from arenalab.passes.expand import columns_read


class RunInput(NamedTuple):
    """What a rule runs on. Trading begins at bar index `first`; the bars before it only warm up the indicators."""

    bars: Bars
    first: int
    costs: Costs


@dataclass(frozen=True)
class DateRange:
    """The bars to trade, from `start` to `end`, both included. Each is a bar's open, in seconds since 1970.

    Bars before `start` only warm up the indicators, and bars before `first` are dropped. None means no limit.
    """

    start: int | None = None
    end: int | None = None
    first: int | None = None

    def cut(self, bars: Bars) -> tuple[Bars, int]:
        """The bars from `first` to `end`, and the position of `start` among them."""
        low = 0 if self.first is None else bars.index_of(self.first)
        high = len(bars) if self.end is None else bars.index_of(self.end + 1)
        start = low if self.start is None else bars.index_of(self.start)
        if start < low:
            raise LabError(Code.INVALID_ARGUMENT, "first_bar lies after start.", "Put it at or before start.")
        if high - start < 2:
            raise LabError(
                Code.INVALID_ARGUMENT,
                "Fewer than 2 bars lie between start and end.",
                f"Choose start before end, within {iso(bars.time[0])} to {iso(bars.time[-1])}.",
            )
        return bars if high - low == len(bars) else bars.take(slice(low, high)), start - low


@dataclass(frozen=True, eq=False)
class TrainingWindow:
    """A dataset's training bars up to the end of a date range. Trading begins at bar index `first`."""

    dataset: Dataset
    bars: Bars
    first: int
    costs: Costs

    @classmethod
    def of(cls, ledger: Ledger, dataset: Dataset, dates: DateRange, costs: Costs) -> "TrainingWindow":
        """The dataset's training bars within these dates. Dates that reach a sealed bar are refused."""
        refuse_sealed(ledger, dataset, dates)
        return cls(dataset, *dates.cut(replace(dataset.training(ledger), tick=costs.tick)), costs)

    @cached_property
    def scope(self) -> attempts.AttemptScope:
        """Where its attempts are charged. Two attempts are the same only on the same bars, clock, dates and costs."""
        bars = self.bars
        context = key_of(
            "context", bars.fingerprint, bars.timezone, self.first, self.costs.key_parts(), *bars.key_parts()
        )
        symbols = self.dataset.market.symbols
        return attempts.AttemptScope(self.dataset.version.symbol, symbols, context, int(bars.time[0]), bars.until)

    def refusal(self, rule: Rule) -> LabError | None:
        """Why the rule cannot run on these bars, or None if it can."""
        if refusal := self.dataset.refusal_to_trade:
            return refusal
        if short := rule.not_longer_than(self.bars.timeframe):
            if isinstance(rule, PineRule):
                return rule.shorter_requests(self.bars.timeframe, self.dataset.id)
            message = f'HTF("{short}", ...) needs bars shorter than {short}, and those of {self.dataset.id} are not.'
            return LabError(Code.TYPE, message, "Give HTF a longer timeframe, or use a dataset with shorter bars.")
        if not self.bars.volume.any() and "volume" in columns_read(rule, self.bars):
            message = f"The rule reads volume, and {self.dataset.id} has none."
            return LabError(Code.MISSING_COLUMN, message, "Import a file with volume, or drop that part of the rule.")
        return None

    def admit(self, rule: Rule) -> None:
        """Raise the `refusal`, if there is one."""
        if refusal := self.refusal(rule):
            raise refusal

    def show(self, ledger: Ledger) -> Attempts:
        """Record in the ledger that these bars are being shown. That is not an attempt."""
        with ledger.transaction():
            scope = self.scope_now(ledger)
            attempts.record_view(ledger, scope)
            return Attempts(new=0, total=attempts.total(ledger, scope.symbols))

    def scope_now(self, ledger: Ledger) -> attempts.AttemptScope:
        """The scope, checked again: another process may have found a twin or moved the seal in the meantime."""
        market = Market.of(ledger, self.dataset.version.symbol)
        if market.sealed_from is not None and self.bars.until > market.sealed_from:
            raise _sealed_error(ledger, self.dataset, market.sealed_from)
        return replace(self.scope, symbols=market.symbols)


def refuse_sealed(ledger: Ledger, dataset: Dataset, dates: DateRange) -> None:
    """Refuse dates that reach into the dataset's sealed period."""
    sealed = dataset.first_sealed(ledger)
    if sealed is not None and any(time is not None and time >= sealed for time in astuple(dates)):
        raise _sealed_error(ledger, dataset, sealed)


def _sealed_error(ledger: Ledger, dataset: Dataset, sealed_from: int) -> LabError:
    return LabError(
        Code.TEST_PERIOD_SEALED if dataset.market.session(ledger) else Code.PERIOD_SEALED,
        f"{dataset.id} is sealed from {iso(sealed_from)}, and the dates asked for reach past that.",
        "Keep the dates before the seal, or leave them out. Only a proof (prove_sandbox_script) reads sealed bars.",
        sealed_from=iso(sealed_from),
    )
