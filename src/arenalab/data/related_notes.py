"""Keeps related markets from shortening each other's sealed window: by one seal for both, or else by a warning."""

from collections.abc import Iterator, Sequence

from arenalab.core.bars import Bars
from arenalab.core.errors import LabError, Note
from arenalab.core.times import iso
from arenalab.data import builtin
from arenalab.data.comovement import Closes
from arenalab.data.datasets import Dataset, current, label
from arenalab.data.markets import Market
from arenalab.data.related import (
    CUTTING_CORRELATION,
    can_expose,
    closes_of,
    end_of,
    may_be_related,
    relatedness,
    seal_exposure,
)
from arenalab.ledger import attempts
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Version

_FEWEST_TRAINING, _FEWEST_SEALED = 500, 250


def relatives_seal(ledger: Ledger, bars: Bars, own_seal: int) -> tuple[int, str] | None:
    """The earliest seal of a closely related market that suits these bars, with that market's dataset id.

    It must leave half of the training bars and half of the sealed bars that `own_seal` would.
    """
    training, closes = bars.count_before(own_seal), Closes.of(bars)
    fewest, most = max(training // 2, _FEWEST_TRAINING), len(bars) - max((len(bars) - training) // 2, _FEWEST_SEALED)
    suitable = [
        (seal, version)
        for version, seal in _sealed(ledger)
        if version.symbol not in builtin.SYMBOLS and fewest <= bars.count_before(seal) <= most
    ]
    if all(seal == own_seal for seal, _ in suitable):
        return None
    for seal, version in sorted(suitable, key=lambda each: each[0]):
        if _closely_related(ledger, version, seal, closes):
            return None if seal == own_seal else (seal, version.dataset)
    return None


def import_notes(ledger: Ledger, dataset: Dataset) -> list[Note]:
    """What a dataset that has just arrived means for its relatives' sealed periods, and they for its own."""
    notes, exposure = shortening_notes(ledger, [dataset]), seal_exposure(ledger, dataset)
    if exposure.explored_until is not None:
        message = (
            f"{dataset.id} moves with {label(exposure.cut_by)}, whose bars were explored until "
            f"{iso(exposure.explored_until)}. A proof on {dataset.id} can use only the sealed bars after that."
        )
        notes.append(Note("data.related_explored", message))
    return notes


def shortening_notes(ledger: Ledger, explored: Sequence[Dataset], end: int | None = None) -> list[Note]:
    """A warning if exploring these datasets together would shorten the sealed window of a closely related market.

    `end` is the open of the last bar to explore, or None for all training bars. Call this before the bars are counted
    as explored: bars that were explored already shorten nothing further.
    """
    earliest = min((each.market.sealed_from for each in explored if each.market.sealed_from is not None), default=None)
    sealed = [(version, seal) for version, seal in _sealed(ledger) if earliest is None or seal < earliest]
    shortened: dict[str, int] = {}
    ends: list[int] = []
    for dataset in explored:
        if not (others := [(each, seal) for each, seal in sealed if _within_reach(dataset, each)]):
            continue
        training = dataset.training(ledger)
        training = training if earliest is None else training.before(earliest)
        training = training if end is None else training.take(slice(training.index_of(end + 1)))
        already = attempts.explored(ledger, dataset.market.symbols)
        if len(training) < 2 or (already and already[1] >= training.until):
            continue
        closes = Closes.of(training)
        for version, seal in others:
            if seal < training.until and _closely_related(ledger, version, seal, closes):
                shortened[version.dataset] = seal
                ends.append(training.until)
    return [_shortening(ledger, explored, shortened, max(ends))] if shortened else []


def _shortening(ledger: Ledger, explored: Sequence[Dataset], shortened: dict[str, int], until: int) -> Note:
    seal = min(shortened.values())
    before = [each.training(ledger).before(seal) for each in explored]
    if all(len(bars) >= 2 for bars in before):
        end = iso(min(int(bars.time[-1]) for bars in before))
        advice = (
            f"To avoid that, set end to {end} in every backtest, sweep and chart. Patterns, research sessions and "
            "proofs read all training bars, so prove the other market first, or list the markets together in datasets."
        )
    else:
        advice = "No end avoids that, so prove the other market first."
    others = label(sorted(shortened))
    message = (
        f"{label([each.id for each in explored])} moves with {others}, sealed from {iso(seal)}. Once these training "
        f"bars are explored, a proof on {others} can use only the sealed bars from {iso(until)} on. {advice}"
    )
    return Note("data.shortens_related", message)


def _closely_related(ledger: Ledger, version: Version, seal: int, closes: Closes) -> bool:
    try:
        other = closes_of(ledger, version)
    except LabError:  # one market's damaged file must not stop work on the others
        return False
    return (
        may_be_related(other, closes) and relatedness(other, closes, seal, int(closes.ends[-1])) >= CUTTING_CORRELATION
    )


def _within_reach(explored: Dataset, other: Version) -> bool:
    own = explored.version
    return (
        other.symbol not in explored.market.symbols
        and can_expose(own.symbol, other.symbol)
        and own.first < end_of(other)
    )


def _sealed(ledger: Ledger) -> Iterator[tuple[Version, int]]:
    """Each listed dataset that has sealed bars, with its seal."""
    for version in current(ledger).values():
        seal = Market.of(ledger, version.symbol).sealed_from
        if version.change != "remove" and seal is not None and seal < end_of(version):
            yield version, seal
