"""The ground on which attempts run and are counted: a dataset's training bars, a window and costs."""

from dataclasses import astuple, dataclass, replace

from arenalab.core.bars import Bars, Costs
from arenalab.core.errors import Code, LabError
from arenalab.core.times import iso
from arenalab.data.datasets import Dataset
from arenalab.data.markets import Market
from arenalab.ir.rule import Rule
from arenalab.judge.models import Attempts
from arenalab.ledger import attempts
from arenalab.ledger.database import Ledger
from arenalab.ledger.documents import key_of
from arenalab.passes.expand import columns_read


@dataclass(frozen=True)
class DateRange:
    """Open times, each including its bar. Bars before `start` only warm up; those before `first` are dropped."""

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
                "The window holds fewer than 2 bars.",
                f"Choose start before end, within {iso(bars.time[0])} to {iso(bars.time[-1])}.",
            )
        return bars if high - low == len(bars) else bars.take(slice(low, high)), start - low


@dataclass(frozen=True, eq=False)
class TrainingWindow:
    """`bars` end with the window, which begins at position `first`."""

    dataset: Dataset
    bars: Bars
    first: int
    costs: Costs

    @classmethod
    def of(cls, ledger: Ledger, dataset: Dataset, window: DateRange, costs: Costs) -> "TrainingWindow":
        refuse_sealed(ledger, dataset, window)
        return cls(dataset, *window.cut(dataset.training(ledger)), costs)

    @property
    def scope(self) -> attempts.AttemptScope:
        """Two attempts are the same only in one context: the same bars, clock, window and costs."""
        bars, terms = self.bars, [float(each) for each in astuple(self.costs)]
        context = key_of("context", bars.fingerprint, bars.timezone, self.first, terms)
        symbols = self.dataset.market.symbols
        return attempts.AttemptScope(self.dataset.version.symbol, symbols, context, int(bars.time[0]), bars.until)

    def refusal(self, rule: Rule) -> LabError | None:
        """Why these bars cannot feed the rule, if they cannot."""
        if short := rule.not_longer_than(self.bars.timeframe):
            message = f'HTF("{short}", ...) needs bars shorter than {short}, and {self.dataset.id} has none.'
            return LabError(Code.TYPE, message, "Give HTF a longer timeframe, or use a dataset with shorter bars.")
        if not self.bars.volume.any() and "volume" in columns_read(rule):
            message = f"The rule reads volume, and {self.dataset.id} has none."
            return LabError(Code.MISSING_COLUMN, message, "Import a file with volume, or drop that part of the rule.")
        return None

    def admit(self, rule: Rule) -> None:
        if refusal := self.refusal(rule):
            raise refusal

    def show(self, ledger: Ledger) -> Attempts:
        """Put in the ledger that the bars themselves are shown, which is no attempt."""
        with ledger.transaction():
            scope = self.scope_now(ledger)
            attempts.record_view(ledger, scope)
            return Attempts(new=0, total=attempts.total(ledger, scope.symbols))

    def scope_now(self, ledger: Ledger) -> attempts.AttemptScope:
        """Another process may have joined the market to a twin, or moved its seal, since the bars were read."""
        market = Market.of(ledger, self.dataset.version.symbol)
        if market.sealed_from is not None and self.bars.until > market.sealed_from:
            raise _sealed_error(ledger, self.dataset, market.sealed_from)
        return replace(self.scope, symbols=market.symbols)


def refuse_sealed(ledger: Ledger, dataset: Dataset, window: DateRange) -> None:
    sealed = dataset.first_sealed(ledger)
    if sealed is not None and any(time is not None and time >= sealed for time in astuple(window)):
        raise _sealed_error(ledger, dataset, sealed)


def _sealed_error(ledger: Ledger, dataset: Dataset, sealed_from: int) -> LabError:
    return LabError(
        Code.TEST_PERIOD_SEALED if dataset.market.session(ledger) else Code.PERIOD_SEALED,
        f"{dataset.id} is sealed from {iso(sealed_from)}, and the window reaches past that.",
        "Leave out end, or keep the window before the seal. Only prove_sandbox_script reads sealed bars.",
        sealed_from=iso(sealed_from),
    )
