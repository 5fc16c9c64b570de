"""The inputs of a Pine export."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from arenalab.core.bars import Costs, Reference
from arenalab.core.times import Timeframe
from arenalab.core.trades import Trade
from arenalab.ir.rule import Rule


@dataclass(frozen=True)
class ExportSpec:
    """One variant of a rule on one dataset, with everything that its Pine text depends on.

    Times are bars' open times, in seconds since 1970 UTC.
    """

    rule: Rule
    values: Mapping[str, float]  # one for each param
    costs: Costs
    symbol: str
    timeframe: Timeframe
    timezone: str  # the market's, in which `hour` and the like are read
    first: int  # the first bar that indicators read
    start: int  # the first bar on which the rule may trade
    last: int  # the last bar of the run
    bars: int  # how many there are from `first` to `last`
    script_fingerprint: str
    data_fingerprint: str
    verdict: str | None  # None for a rule that was not judged
    proof_id: str | None
    builtin: bool  # the market ships with the Lab, so TradingView does not have its prices
    markets: int = 1  # how many markets the verdict covers, this one included
    day_starts: int = 0  # when the trading day begins, in seconds after midnight on the market's clock
    trades: tuple[Trade, ...] | None = None  # the Lab's, which the export checks the chart's against
    compares_sizes: bool = True  # false where their quantities would reveal sealed prices that the proof does not
    closes_at: int | None = None  # when its daily bar closes, in seconds after midnight on the market's clock
    references: Mapping[str, Reference] = field(default_factory=dict)  # what the rule reads with ON, by dataset id
    exported: bool = True  # false for a script that is compared as its user has it

    @property
    def noun(self) -> str:
        """What a comparison calls it."""
        return "export" if self.exported else "backtest"
