"""What calibration runs, and what it learns from one market."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["null", "edge", "power", "artifact", "orders", "pine", "adversary", "research", "pooled"]
RESEARCH_ATTEMPTS = 20_000
TRADABLE_GATES = frozenset(("real_fills", "cost_margin"))


@dataclass(frozen=True)
class Scenario:
    """One row of the results: a family of markets, their length in bars, and the kind of test.

    `attempts` is the length of each search, for the kind `research`.
    """

    kind: Kind
    family: str
    bars: int
    attempts: int = RESEARCH_ATTEMPTS


@dataclass(frozen=True)
class MarketOutcome:
    """Whether any proof survived, whether any opened the seal, and whether a plain split would have passed any."""

    survived: bool
    opened: bool
    plain_split: bool
    improvements: int = 0
    stopped_by: frozenset[str] = frozenset()  # of `TRADABLE_GATES`, those that alone kept a proof from surviving
