"""Decides where a market's seal goes when bars are imported, and lets the user move or lift it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from arenalab.core.bars import Bars
from arenalab.core.errors import Code, LabError
from arenalab.core.times import iso
from arenalab.data import files
from arenalab.data.datasets import Dataset
from arenalab.data.markets import Market
from arenalab.data.related_notes import relatives_seal
from arenalab.ledger import attempts
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Seal, Version

DEFAULT_SHARE = 0.3
FRESH_BARS = 250


def _seal_time(bars: Bars, share: float) -> int:
    """The time that leaves the last `share` of the bars sealed."""
    return int(bars.time[min(max(len(bars) - round(len(bars) * share), 0), len(bars) - 1)])


def shared_seal(ledger: Ledger, symbol: str, bars: Bars, twins: Sequence[str]) -> tuple[int, str] | None:
    """For a new market, the seal of a related one that it should take, with that one's dataset id."""
    if Market.of(ledger, symbol, *twins).seals:
        return None
    return relatives_seal(ledger, bars, _seal_time(bars, DEFAULT_SHARE))


def place_seal(
    ledger: Ledger, symbol: str, bars: Bars, twins: Sequence[str], share: float | None, shared: int | None = None
) -> Seal | None:
    """The seal of the market that these bars and their twins form together, or None if the seal stays as it is.

    If several of them have a seal, the earliest wins. `share` is the fraction of the bars that the user wants sealed,
    with 0 for no seal; it applies only to a market that has none, as does `shared`, the seal of a related market.
    An import never moves a seal later.
    """
    parts = {part.symbols: part for name in (symbol, *twins) if (part := Market.of(ledger, name)).seals}
    whole = Market.of(ledger, symbol, *twins)
    sealed = [(part.sealed_from, part.seals[-1].share) for part in parts.values() if part.sealed_from is not None]
    if sealed:
        time, share = min(sealed)
        if not attempts.explored(ledger, whole.symbols):
            time = min(time, _for_longer_history(ledger, whole, bars, share) or time)
        seal = Seal(symbol=symbol, cause="import", sealed_from=time, share=share)
    elif shared is not None:
        share = min(1 - bars.count_before(shared) / len(bars), DEFAULT_SHARE)
        seal = Seal(symbol=symbol, cause="import", sealed_from=shared, share=share)
    else:
        known = any(symbol in symbols for symbols in parts)  # the user chose no seal for this very symbol
        share = share if share is not None else 0.0 if known else DEFAULT_SHARE
        seal = Seal(symbol=symbol, cause="import", sealed_from=_seal_time(bars, share) if share else None, share=share)
    if len(parts) == 1 and seal.sealed_from == whole.sealed_from:
        return None
    breach = None if seal.sealed_from is None else attempts.explored(ledger, whole.symbols, after=seal.sealed_from)
    return replace(seal, breach_since=breach[0], breach_until=breach[1]) if breach else seal


def _for_longer_history(ledger: Ledger, market: Market, bars: Bars, share: float) -> int | None:
    """Where the seal of the whole history lies, if these bars reach further back than the market did."""
    versions = ledger.rows(Version, symbol=market.symbols)
    first, last = min(each.first for each in versions), max(each.last for each in versions)
    if bars.timeframe.end(int(bars.time[0])) > first:
        return None
    return _seal_time(bars, share) if bars.until >= last else int(last - share * (last - bars.time[0]))


def reseal(ledger: Ledger, dataset: Dataset) -> None:
    """Move the seal past every bar seen so far. The budget of openings starts again; the attempts stay."""
    bars = files.read(ledger.home, dataset.version)
    with ledger.transaction():
        market = Market.of(ledger, dataset.version.symbol)
        market.refuse_if_researched(ledger)
        passed = [time for time in (market.seen_until(ledger), market.sealed_from) if time is not None]
        share = market.seals[-1].share or DEFAULT_SHARE
        time = max(passed) if market.sealed_from is not None else max([*passed, _seal_time(bars, share)])
        fresh = int(np.count_nonzero(bars.time >= time))
        if fresh < FRESH_BARS:
            raise LabError(
                Code.TOO_SHORT,
                f"A new seal needs {FRESH_BARS} bars that nothing has seen, and {dataset.id} has {fresh} from "
                f"{iso(time)}.",
                "Import newer bars, then reseal. Until then, recheck_proof replays a proved rule on what is new.",
            )
        if time != market.sealed_from:
            moved = int(bars.time[len(bars) - fresh])
            ledger.append(Seal(symbol=dataset.version.symbol, cause="reseal", sealed_from=moved, share=share))


def unseal(ledger: Ledger, dataset: Dataset) -> None:
    """Lift the market's seal. All its bars can then be explored, and no new proof on it can survive."""
    with ledger.transaction():
        market = Market.of(ledger, dataset.version.symbol)
        market.refuse_if_researched(ledger)
        if market.sealed_from is not None:
            ledger.append(Seal(symbol=dataset.version.symbol, cause="unseal", sealed_from=None, share=0.0))
