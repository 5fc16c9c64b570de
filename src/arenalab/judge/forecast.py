"""Before the seal opens: how likely a real edge is to survive a sealed period of this length."""

import math

from arenalab.judge.budget import Budget
from arenalab.judge.models import Forecast, Prospect
from arenalab.judge.results import BacktestResult
from arenalab.stats.pooling import PooledReturns
from arenalab.stats.power import chance_to_survive, independent_markets, years_for_80_percent


def forecast_for(trained: BacktestResult, sealed_bars: int, budget: Budget) -> Forecast:
    """The prospects of a modest edge, a strong one, and half the edge seen in training, which is the last one.

    Where the budget lets no rule survive, there is no chance at all.
    """
    years, series = sealed_bars / trained.per_year, trained.series
    correlation = series.mean_correlation() if isinstance(series, PooledReturns) else None
    markets = independent_markets(len(trained.legs), correlation or 0.0)
    in_training = trained.score / math.sqrt(trained.years * markets)

    def prospect(assumes: str, sharpe: float) -> Prospect:
        together = sharpe * math.sqrt(markets)
        wait = None if budget.barred else years_for_80_percent(together, budget.z_needed)
        return Prospect(
            assumes=assumes,
            sharpe=round(sharpe, 3),
            chance=0.0 if budget.barred else round(chance_to_survive(together, years, budget.z_needed), 4),
            years_for_80_percent=wait and round(wait, 1),
        )

    return Forecast(
        sealed_years=round(years, 3),
        independent_markets=round(markets, 2),
        correlation=correlation and round(correlation, 3),
        prospects=[
            prospect("a modest edge", 0.5),
            prospect("a strong edge", 1.0),
            prospect("half its training edge", max(in_training / 2, 0.0)),
        ],
    )
