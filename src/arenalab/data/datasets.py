"""Finds datasets and hands out their training bars. No function here returns a sealed bar."""

from collections.abc import Sequence
from dataclasses import dataclass

from arenalab.core.arrays import Ints
from arenalab.core.bars import Bars, Costs
from arenalab.core.errors import Code, LabError, Note, did_you_mean, quoted
from arenalab.core.times import Timeframe, iso
from arenalab.data import bar_store, builtin, files
from arenalab.data.markets import Market
from arenalab.ledger import histories
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Version

_NAMED = 3


@dataclass(frozen=True)
class Dataset:
    """One version of a dataset, together with the present state of its market."""

    version: Version
    market: Market

    @classmethod
    def of(cls, ledger: Ledger, version: Version) -> "Dataset":
        return cls(version, Market.of(ledger, version.symbol))

    @property
    def id(self) -> str:
        return self.version.dataset

    @property
    def builtin(self) -> bool:
        return self.version.symbol in builtin.SYMBOLS

    @property
    def synthetic(self) -> bool:
        return self.version.symbol in builtin.SYNTHETIC

    def refuse_lower_costs(self, costs: Costs) -> None:
        """Raise `proof.costs_too_low` if these costs are below the dataset's own."""
        version = self.version
        if costs.fee_bps < version.fee_bps or costs.slippage_ticks < version.slippage_ticks:
            raise LabError(
                Code.COSTS_TOO_LOW,
                f"{self.id} costs {version.fee_bps:g} bps a side and {version.slippage_ticks} ticks of slippage. "
                "A proof can use higher costs than these, but not lower ones.",
                "Leave out fee_bps and slippage_ticks. The user can change them with `arenalab data set`.",
            )

    @property
    def refusal_to_trade(self) -> LabError | None:
        """Why no rule can trade this dataset, or None if one can."""
        if not self.version.closes_only:
            return None
        message = f"{self.id} holds closes alone. It has no open, high or low at which an order could be filled."
        hint = "Read it from a rule on another dataset with ON, or import whole bars."
        return LabError(Code.MISSING_COLUMN, message, hint, missing=["open", "high", "low"])

    def times(self, ledger: Ledger) -> Ints:
        """The open times of all its bars, sealed ones too. A time reveals no price."""
        return files.read_times(ledger.home, self.version)

    def sealed_times(self, ledger: Ledger, later_seal: int | None = None) -> Ints:
        """The open times of the bars that end after the market's seal, or after `later_seal` if that is given."""
        times, seal = self.times(ledger), self.market.sealed_from if later_seal is None else later_seal
        return times[:0] if seal is None else times[Timeframe.parse(self.version.timeframe).ends(times) > seal]

    def sealed_bars(self, ledger: Ledger) -> int:
        """How many bars are sealed. If their files are lost, it is estimated from the first and the last time."""
        version, seal = self.version, self.market.sealed_from
        if (count := len(self.sealed_times(ledger))) or seal is None or seal > version.last:
            return count
        return min(round(version.bars * (version.last - seal) / max(version.last - version.first, 1)), version.bars)

    def first_sealed(self, ledger: Ledger) -> int | None:
        """The first time that cannot be explored: the seal, or the open of the bar that straddles it."""
        seal = self.market.sealed_from
        return None if seal is None else int(self.sealed_times(ledger).min(initial=seal))

    def training(self, ledger: Ledger) -> Bars:
        """A copy of the bars that are over before the seal."""
        bars, seal = files.read(ledger.home, self.version), self.market.sealed_from
        if seal is not None:
            bars = bars.before(seal)
            if len(bars) < 2:
                message = f"All of {self.id} lies in its market's sealed period, which begins {iso(seal)}."
                raise LabError(Code.PERIOD_SEALED, message, "Import a history that reaches further back.")
        return bars


def current(ledger: Ledger) -> dict[str, Version]:
    """The latest version of each dataset by id, removed ones included."""
    return {version.dataset: version for version in histories.newest_versions(ledger)}


def listed(ledger: Ledger) -> list[Dataset]:
    """The user's datasets by id, then the built-in ones."""
    builtin.install(ledger)
    found = [Dataset.of(ledger, version) for version in current(ledger).values() if version.change != "remove"]
    return sorted(found, key=lambda dataset: (dataset.builtin, dataset.id))


def find(ledger: Ledger, name: str) -> Dataset:
    """The dataset with this id in any letter case, or the only imported one with this symbol."""
    symbol, _, timeframe = name.strip().rpartition(":")
    try:
        symbol, timeframe = symbol.upper(), str(Timeframe.parse(timeframe)) if symbol else ""
    except LabError:
        timeframe = ""
    symbol = "_".join((symbol if timeframe else name.upper()).split())
    if symbol in builtin.SYMBOLS:
        builtin.install(ledger)
    stored = {version.timeframe: version for version in histories.newest_versions(ledger, symbol)}
    matches = [each for key, each in stored.items() if each.change != "remove" and timeframe in ("", key)]
    matches = [each for each in matches if not each.derived_from] or matches
    if len(matches) == 1:
        if symbol in builtin.SYMBOLS and not bar_store.runs(ledger.home, matches[0].fingerprint):
            builtin.mend(ledger)
        return Dataset.of(ledger, matches[0])
    ids = [dataset.id for dataset in listed(ledger)]
    if matches:
        message = f"{symbol} has several timeframes: {', '.join(each.dataset for each in matches)}."
        raise LabError(Code.INVALID_ARGUMENT, message, "Pass one of those as dataset.")
    hint = "list_sandbox_datasets shows the ids, and import_sandbox_dataset adds one."
    message = f"There is no dataset {quoted(name)}.{did_you_mean(name, ids)}"
    raise LabError(Code.DATA_NOT_FOUND, message, hint, datasets=ids[:20])


def distinct(found: Sequence[Dataset]) -> tuple[list[Dataset], list[Note]]:
    """Keep the first dataset of each market, and give a warning for each one left out: twins count once."""
    firsts: dict[frozenset[str], Dataset] = {}
    notes = []
    for dataset in found:
        if (first := firsts.setdefault(dataset.market.symbols, dataset)) is not dataset:
            message = f"{dataset.id} is the same market as {first.id}, so it counts once and only {first.id} is run."
            notes.append(Note("data.twin", message))
    return list(firsts.values()), list(dict.fromkeys(notes))


def label(ids: Sequence[str]) -> str:
    """One dataset's id, or a few words for several."""
    return ", ".join(ids) if len(ids) <= _NAMED + 1 else f"{', '.join(ids[:_NAMED])} and {len(ids) - _NAMED} more"
