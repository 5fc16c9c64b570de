"""The only way to read sealed bars. Each use is written to the ledger first, so a crash cannot hide it."""

from collections.abc import Sequence

from arenalab.core.bars import Bars
from arenalab.core.errors import Code, LabError
from arenalab.core.times import Timeframe
from arenalab.data import files
from arenalab.data.datasets import Dataset
from arenalab.data.markets import Market
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Opening, RecheckView, Version


def open_seals(ledger: Ledger, choices: Sequence[tuple[Dataset, str]]) -> list[tuple[Opening, Bars]]:
    """Spend an opening on every market, or on none, and return each opening with all its dataset's bars.

    Each dataset comes with the key of the choice that is run on it. The same choice spends no second opening.
    """
    with ledger.transaction():
        openings = [ledger.last(Opening, choice=key) or _spend(ledger, dataset, key) for dataset, key in choices]
    return [
        (row, files.read(ledger.home, dataset.version)) for row, (dataset, _) in zip(openings, choices, strict=True)
    ]


def _spend(ledger: Ledger, dataset: Dataset, choice: str) -> Opening:
    version, market = dataset.version, Market.of(ledger, dataset.version.symbol)
    market.refuse_if_researched(ledger)
    if market.sealed_from is None or market.sealed_from != dataset.market.sealed_from:
        raise LabError(Code.HOME_BUSY, "The market's seal moved while this proof ran.", "Send the call again.")
    return ledger.append(
        Opening(
            symbol=version.symbol,
            choice=choice,
            number=market.openings(ledger) + 1,
            version=version.id,
            since=market.sealed_from,
            until=Timeframe.parse(version.timeframe).end(version.last),
        )
    )


def opened_bars(ledger: Ledger, opening: int) -> Bars:
    """The bars that an opening has seen, to replay its frozen choice."""
    (row,) = ledger.rows(Opening, id=opening)
    (version,) = ledger.rows(Version, id=row.version)
    return files.read(ledger.home, version)


def opened_version(ledger: Ledger, opening: int, version: Version) -> Bars:
    """The bars of any dataset of an opening's market, as far as that opening reached."""
    (row,) = ledger.rows(Opening, id=opening)
    return files.read(ledger.home, version).before(row.until)


def newest_bars(ledger: Ledger, dataset: Dataset) -> Bars:
    """All the dataset's bars, for a recheck. They are recorded as seen, so no later seal treats them as new."""
    until = Timeframe.parse(dataset.version.timeframe).end(dataset.version.last)
    with ledger.transaction():
        dataset.market.refuse_if_researched(ledger)
        if until > (dataset.market.seen_until(ledger) or until - 1):
            ledger.append(RecheckView(symbol=dataset.version.symbol, until=until))
    return files.read(ledger.home, dataset.version)
