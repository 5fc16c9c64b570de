"""The part of the sealed period that a verdict can rest on: what is left after the bars that someone has seen."""

from dataclasses import dataclass

from arenalab.data.related import seal_exposure
from arenalab.judge.universe import Universe
from arenalab.ledger.database import Ledger


@dataclass(frozen=True)
class SealedWindow:
    """Where a proof's sealed run begins, and how many `bars` it has. Times are in seconds since 1970.

    `cut_at` is the end of the bars that were seen, if that lies after the seal: by the rule's author (`seen_until`),
    or on the related markets in `cut_by`. If no bars are left after it, the window is the whole sealed period and
    `all_seen` is true. The markets in `hinted_by` may have given part of the window away. `declared_in` is the
    proof that `seen_until` was taken from, if the request did not give that date itself.
    """

    start: int | None
    bars: int
    seen_until: int | None = None
    cut_at: int | None = None
    all_seen: bool = False
    cut_by: tuple[str, ...] = ()
    hinted_by: tuple[str, ...] = ()
    declared_in: str | None = None

    @classmethod
    def of(cls, ledger: Ledger, universe: Universe, seen_until: int | None) -> "SealedWindow":
        """The window on these markets, for a rule whose author has seen their bars up to `seen_until`."""
        seal, bars = universe.sealed_from, universe.sealed_bars(ledger)
        if seal is None:
            return cls(None, bars, seen_until)
        exposures = [seal_exposure(ledger, dataset) for dataset in universe.datasets]
        cutting = [each for each in exposures if (each.explored_until or seal) > seal]
        cut_by = tuple(dict.fromkeys(name for each in cutting for name in each.cut_by))
        hinted_by = tuple(dict.fromkeys(name for each in exposures for name in each.hinted_by))
        cut_at = max(seal, seen_until or seal, *(each.explored_until or seal for each in cutting))
        if cut_at == seal:
            return cls(seal, bars, seen_until, hinted_by=hinted_by)
        if any(len(dataset.sealed_times(ledger, cut_at)) < 2 for dataset in universe.datasets):
            return cls(seal, bars, seen_until, cut_at, True, cut_by, hinted_by)
        return cls(cut_at, universe.sealed_bars(ledger, cut_at), seen_until, cut_at, False, cut_by, hinted_by)
