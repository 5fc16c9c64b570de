"""Which proofs are followed, and from when their bars count as evidence. No function here runs a rule."""

from typing import NamedTuple

from arenalab.core.times import parse_time
from arenalab.data import datasets
from arenalab.data.datasets import Dataset
from arenalab.data.markets import Market
from arenalab.data.related import end_of, seal_exposure
from arenalab.judge.models import ProofRecord
from arenalab.ledger import proofs
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Follow, Version


class ForwardStart(NamedTuple):
    """The times, in seconds since 1970, at which a followed rule's bars begin to count.

    No run had seen the bars from `fresh` on when it was followed. The home did not hold those from `unstored` on.
    `followed_at` is the clock's time, in ISO 8601.
    """

    fresh: int
    unstored: int
    followed_at: str


def followed(ledger: Ledger) -> list[str]:
    """The id of every proof that was ever followed, oldest first."""
    return list(dict.fromkeys(row.proof for row in ledger.rows(Follow)))


def is_followed(ledger: Ledger, proof_id: str) -> bool:
    return ledger.last(Follow, proof=proof_id) is not None


def datasets_read(record: ProofRecord) -> list[str]:
    """The ids of the datasets that a proof's rule trades, and of the others that it reads."""
    return list(dict.fromkeys([*(leg.dataset for leg in record.legs), *record.legs[0].frozen.references]))


def versions_read(record: ProofRecord) -> list[int]:
    """The ledger's ids of the versions of those datasets that the proof ran on."""
    others = record.legs[0].frozen.references.values()
    return [*(leg.frozen.version for leg in record.legs), *(other.version for other in others)]


def made_at(ledger: Ledger, proof_id: str) -> int:
    """When the proof was made, in seconds since 1970."""
    return parse_time(proofs.created(ledger, proof_id), "created")


def follow(ledger: Ledger, record: ProofRecord) -> ForwardStart:
    """Follow a proof unless that is done already, and say when its bars count. A research session forbids it."""
    proof, found = record.proof, [datasets.find(ledger, name) for name in datasets_read(record)]
    related = _related_symbols(ledger, found)
    with ledger.transaction():
        markets = [Market.of(ledger, dataset.version.symbol) for dataset in found]
        for market in markets:
            market.refuse_if_researched(ledger)
        own = {symbol for market in markets for symbol in market.symbols}
        if not (row := ledger.last(Follow, proof=proof.proof_id)):
            newest = max(version.id for version in datasets.current(ledger).values())
            seen = [leg.frozen.last + 1 for leg in record.legs]
            seen += [parse_time(proof.seen_until, "seen_until") + 1] if proof.seen_until else []
            seen += [Market.of(ledger, symbol).seen_until(ledger) or 0 for symbol in own | related]
            unstored = max(*seen, _stored_until(ledger, own | related, newest))
            for dataset in found:
                row = ledger.append(
                    Follow(
                        proof=proof.proof_id,
                        symbol=dataset.version.symbol,
                        shut=int(not proof.seal_opened),
                        version=newest,
                        fresh=max(seen) if proof.seal_opened else unstored,  # or it would be an opening for free
                        unstored=unstored,
                        known=" ".join(sorted(own | related)),
                    )
                )
    assert row
    # A twin or a related market may be recognised only later, once the two have enough bars in common.
    later = _stored_until(ledger, (own | related) - set(row.known.split()), row.version)
    return ForwardStart(max(row.fresh, later), max(row.unstored, later), row.created)


def _related_symbols(ledger: Ledger, found: list[Dataset]) -> set[str]:
    exposures = [seal_exposure(ledger, dataset) for dataset in found]
    return {name.rpartition(":")[0] for each in exposures for name in (*each.cut_by, *each.hinted_by)}


def _stored_until(ledger: Ledger, symbols: set[str], newest: int) -> int:
    """The end of the latest bar that these symbols had in any version up to the id `newest`, or 0."""
    return max((end_of(each) for each in ledger.rows(Version, symbol=symbols) if each.id <= newest), default=0)
