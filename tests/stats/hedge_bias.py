"""A momentum rule's score on many markets. `python -m tests.stats.hedge_bias` prints the table in docs/judge.md."""

import numpy as np

from arenalab.stats.pooling import PooledReturns
from arenalab.stats.scores import MarketReturns


def momentum(rng, markets, bars=1500, length=252, trend=0.0, drift=0.0, long_only=False):
    """The sealed score with the hedge over all bars, and with the one that leaves the rule's lookback out."""
    parts = []
    for _ in range(markets):
        slow = trend * np.where(rng.random(bars + length) < 1 / 500, -1, 1).cumprod() * rng.choice([-1, 1])
        moves = drift + slow + 0.01 * rng.standard_normal(bars + length)
        level = np.append(0, np.cumsum(moves))
        position = np.sign(level[length:-1] - level[: -length - 1])
        position = np.maximum(position, 0) if long_only else position
        returns = position * moves[length:]
        parts.append((returns, returns, position, moves[length:]))
    steps = [np.arange(bars)] * markets
    return [
        PooledReturns([MarketReturns(*part, lookback) for part in parts], steps, bars).sealed_score()
        for lookback in (0, length + 5)
    ]


if __name__ == "__main__":
    rng = np.random.default_rng(20261225)
    for markets in (1, 10, 30):
        noise = np.mean([momentum(rng, markets) for _ in range(400)], axis=0)
        found = np.mean(np.array([momentum(rng, markets, trend=0.0005) for _ in range(400)]) >= 3.2, axis=0)
        print(f"{markets} markets: mean score on noise {noise.round(2)}, slow trend found {found.round(2)}")
