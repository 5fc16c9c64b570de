"""Everything that fixes one export."""

from collections.abc import Mapping
from dataclasses import dataclass

from arenalab.core.bars import Costs
from arenalab.core.times import Timeframe
from arenalab.ir.rule import Rule


@dataclass(frozen=True)
class ExportSpec:
    """One run of a rule.

    `first`, `start` and `last` are the open times of the Lab's first bar and of the window's first and last bars;
    `bars` counts from `first` to `last`. `builtin` marks a market that ships with the Lab. The verdict is
    that of so many `markets` together, of which this is one.
    """

    rule: Rule
    values: Mapping[str, float]
    costs: Costs
    symbol: str
    timeframe: Timeframe
    timezone: str
    first: int
    start: int
    last: int
    bars: int
    script_fingerprint: str
    data_fingerprint: str
    verdict: str | None
    proof_id: str | None
    builtin: bool
    markets: int = 1
