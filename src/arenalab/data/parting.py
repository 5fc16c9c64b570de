"""Parts symbols that were taken for twins by mistake. Each side keeps all that the market has seen."""

from collections.abc import Sequence
from itertools import combinations

from arenalab.core.errors import Code, LabError
from arenalab.data.datasets import Dataset
from arenalab.data.importing import import_lock
from arenalab.data.markets import Market
from arenalab.ledger import attempts
from arenalab.ledger.database import Ledger
from arenalab.ledger.documents import key_of
from arenalab.ledger.records import Opening, RecheckView, Seal, Twin


def part(ledger: Ledger, leaving: Sequence[Dataset]) -> list[str]:
    """Take these datasets' symbols out of their market together, and return the symbols that stay.

    Both sides keep the seal, the count of attempts and the openings that the market has now.
    """
    symbols = {dataset.version.symbol for dataset in leaving}
    with import_lock(ledger.home), ledger.transaction():
        whole = Market.of(ledger, min(symbols))
        if not symbols < whole.symbols:
            raise LabError(
                Code.INVALID_ARGUMENT,
                f"Nothing can be parted: the market of {min(symbols)} consists of {', '.join(sorted(whole.symbols))}.",
                "Name datasets of one market, and leave out the twins that they are to be parted from.",
            )
        whole.refuse_if_researched(ledger)
        total, explored = whole.attempts(ledger), attempts.explored(ledger, whole.symbols)
        looked = max((row.until for row in ledger.rows(RecheckView, symbol=whole.symbols)), default=None)
        seal, opening = (row.id if (row := ledger.last(kind)) else 0 for kind in (Seal, Opening))

        def record(one: str, other: str) -> None:
            ledger.append(Twin(symbol=one, twin=other, parted_at_seal=seal, parted_at_opening=opening))

        pairs = list(combinations(sorted(whole.symbols), 2))
        for one, other in pairs:
            if (one in symbols) != (other in symbols):
                record(one, other)
        sides = {symbol: Market.of(ledger, symbol).symbols for symbol in whole.symbols}
        for one, other in pairs:  # two that were twins only by way of a third are parted too
            if (one in symbols) == (other in symbols) and sides[one] != sides[other]:
                record(one, other)
        key = key_of("parting", len(ledger.rows(Twin)))
        for side in sorted(set(sides.values()), key=min):
            if explored:
                scope = attempts.AttemptScope(min(side), side, key, *explored)
                attempts.record_view(ledger, scope)
                attempts.declare(ledger, scope, key, total - attempts.total(ledger, side))
            if looked is not None:
                ledger.append(RecheckView(symbol=min(side), until=looked))
    return sorted(whole.symbols - symbols)
