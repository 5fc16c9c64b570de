"""A market is a symbol in all its timeframes, together with its twins. It has one seal, count and set of openings."""

from collections.abc import Iterable
from dataclasses import dataclass

from arenalab.core.errors import Code, LabError
from arenalab.ledger import attempts, tree
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Opening, RecheckView, Seal, Session, Twin


@dataclass(frozen=True)
class Market:
    """A market as the ledger shows it now. `seals` is its seal's whole history, which is empty for a new one.

    `partings` are the rows that parted it from former twins, whose earlier seals and openings stay its own.
    """

    symbols: frozenset[str]
    seals: tuple[Seal, ...]
    partings: tuple[Twin, ...] = ()

    @classmethod
    def of(cls, ledger: Ledger, *symbols: str) -> "Market":
        """The market that these symbols form, with all their twins."""
        pairs = {frozenset((row.symbol, row.twin)): row for row in ledger.rows(Twin)}
        joined = _connected(symbols, [row for row in pairs.values() if row.parted_at_seal is None])
        partings = tuple(row for pair, row in pairs.items() if row.parted_at_seal is not None and pair & joined)
        seals = ledger.rows(Seal, symbol=joined)
        for row in partings:
            former = ledger.rows(Seal, symbol={row.symbol, row.twin} - joined)
            seals += [seal for seal in former if seal.id <= (row.parted_at_seal or 0)]
        return cls(joined, tuple(sorted(set(seals), key=lambda seal: seal.id)), partings)

    @property
    def former_twins(self) -> set[str]:
        """The symbols that the user has parted from it."""
        return {symbol for row in self.partings for symbol in (row.symbol, row.twin)} - self.symbols

    @property
    def sealed_from(self) -> int | None:
        """When the sealed period begins, in seconds since 1970. None if the market has no seal."""
        return self.seals[-1].sealed_from if self.seals else None

    def attempts(self, ledger: Ledger) -> int:
        return attempts.total(ledger, self.symbols)

    def openings(self, ledger: Ledger) -> int:
        """How many openings have seen a bar that is sealed now. Moving the seal past them resets this to 0."""
        return sum(self.sealed_from is None or opening.until > self.sealed_from for opening in self.opened(ledger))

    def opened(self, ledger: Ledger) -> list[Opening]:
        """All its openings, oldest first, with those of former twins from before they were parted."""
        rows = ledger.rows(Opening, symbol=self.symbols)
        for parting in self.partings:
            former = ledger.rows(Opening, symbol={parting.symbol, parting.twin} - self.symbols)
            rows += [row for row in former if row.id <= (parting.parted_at_opening or 0)]
        return sorted(set(rows), key=lambda row: row.id)

    def session(self, ledger: Ledger) -> Session | None:
        """The research session that is open or running on it, or on a market whose rules have read it with ON."""
        live = tree.live_sessions(ledger)
        reading = (row for row in live if attempts.was_shown(ledger, self.symbols, row.key))
        return next((row for row in live if self.symbols.intersection(row.symbols)), None) or next(reading, None)

    def refuse_if_researched(self, ledger: Ledger) -> None:
        """Refuse to show the sealed period while a research session is open, since the search could learn from it."""
        if session := self.session(ledger):
            raise LabError(
                Code.TEST_PERIOD_SEALED,
                f"The research session {session.key} is open on {min(self.symbols)}, so its seal stays shut.",
                "End the session first: finish_autoresearch proves its best rule, and abandon_autoresearch drops it.",
                session_id=session.key,
            )

    def rechecked(self, ledger: Ledger) -> bool:
        """Whether a recheck has seen a bar which is sealed now."""
        return any(self.sealed_from is not None and end > self.sealed_from for end in self.rechecked_until(ledger))

    def rechecked_until(self, ledger: Ledger) -> list[int]:
        """For each of its symbols that was rechecked, the end of the last bar seen. A later row has a later end."""
        return [look.until for symbol in self.symbols if (look := ledger.last(RecheckView, symbol=symbol))]

    def seen_until(self, ledger: Ledger) -> int | None:
        """The end of the last bar that any attempt, opening or recheck has seen."""
        explored = attempts.explored(ledger, self.symbols)
        ends = [row.until for row in self.opened(ledger)]
        ends += self.rechecked_until(ledger)
        return max([*ends, explored[1]] if explored else ends, default=None)

    def breach(self, seal: int, sealed_from: int | None, first: int, last: int) -> tuple[int, int] | None:
        """The explored span of the sealed period that a proof depends on, if there is one.

        `seal` and `sealed_from` are the ledger id and the time of the seal that the proof was made under, and its bars
        run from `first` to `last`. A proof made after the seal was moved past a breach uses those bars only for
        training, which is sound.
        """
        for row in self.seals:
            if row.breach_since is None or row.breach_until is None:
                continue
            overlaps = first < row.breach_until and row.breach_since <= last
            if overlaps and (seal < row.id or sealed_from is None or sealed_from < row.breach_until):
                return row.breach_since, row.breach_until
        return None


def most_attempts(ledger: Ledger, symbols: Iterable[str]) -> int:
    """The attempts that count against a list of markets: those of the market with the most."""
    return max(Market.of(ledger, symbol).attempts(ledger) for symbol in symbols)


def _connected(symbols: Iterable[str], twins: list[Twin]) -> frozenset[str]:
    found = set(symbols)
    while more := {name for row in twins if {row.symbol, row.twin} & found for name in (row.symbol, row.twin)} - found:
        found |= more
    return frozenset(found)
