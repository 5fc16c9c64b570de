"""What a tear sheet and a heat map show. Proofs store these models, so a new field needs a default."""

from typing import Literal, NamedTuple

from pydantic import BaseModel

from arenalab.core.trades import Trade


class ListedTrade(NamedTuple):
    """A trade with its return as a fraction, and the position of its market in the list."""

    market: int
    trade: Trade
    gain: float


class Breakdown(BaseModel, frozen=True):
    """A run by time and by trade. Returns are fractions, and None once the account is ruined.

    `underwater` has a value for each point of the run's `Curve`: the deepest drawdown since the point before. `months`
    begin with `first_month`, counted from January 1970, and `years` and `market_years` with that month's year.
    `trade_counts` are the closed trades whose return lies between each two of `trade_edges`. The outermost two
    also count all the trades beyond them.
    """

    underwater: list[float]
    first_month: int
    months: list[float | None]
    years: list[float | None]
    market_years: list[float | None]
    trade_edges: list[float]
    trade_counts: list[int]
    last_trades: list[ListedTrade]


class Peak(BaseModel, frozen=True):
    """How the variants around the best one did, by a sweep's estimates of the figure that it ranks by.

    `neighbours` counts those within a tenth of each param's range, or one step, and `median` is their median figure.
    """

    shape: Literal["plateau", "lone_peak", "no_gain"]
    neighbours: int
    median: float
