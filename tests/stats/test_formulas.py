import itertools
import math

import numpy as np
import pytest
from scipy import stats

from arenalab.judge.thresholds import OPENING_SCORES
from arenalab.stats.binomial import rate_bounds
from arenalab.stats.deflated import best_of_luck, deflate, deflated_sharpe
from arenalab.stats.metrics import compounded, performance, with_trades
from arenalab.stats.overfitting import PICKS, overfitting
from arenalab.stats.scores import Hedge, MarketReturns


def test_z_under_each_hedge():
    r, w = np.array([1, 2, -3, -1, 2, -2]) / 100, np.array([0, 1, 1, 0, 1, 0.0])
    x, u = np.array([0, 1.9, -0.6, 0, 1.9, -0.1]) / 100, np.array([0, 1.9, -3.1, 0, 1.9, -0.1]) / 100
    returns = MarketReturns(x, u, w, r)
    assert [returns.hedged(hedge)[0] for hedge in Hedge] == pytest.approx([1.5364, 1.3720, 2.1170], abs=5e-5)
    assert returns.score() == returns.sealed_score() == pytest.approx(1.3720, abs=5e-5)


def test_holding_the_market_or_nothing_is_no_skill():
    r = np.random.default_rng(0).normal(0.01, 0.01, 500)
    assert (
        MarketReturns(r, r, np.ones(500), r).sealed_score() == MarketReturns(0 * r, 0 * r, 0 * r, r).sealed_score() == 0
    )


@pytest.mark.parametrize(("bars", "width"), [(100, 25), (1000, 60), (4000, 200)])
def test_the_wildest_stretch_covers_the_crash(bars, width):
    r = np.full(bars, 0.001)
    r[70 : 70 + width] = -0.05
    assert MarketReturns(r, r, r, r).wildest() == slice(70, 70 + width)


def test_deflated_sharpe_gives_the_published_example():
    assert deflate(2.5 / math.sqrt(250), 1250, -3, 10, 100, 0.002) == pytest.approx(0.9004, abs=5e-5)
    assert deflate(0.06, 2500, -0.5, 6, 1000, 1 / 2499) == pytest.approx(0.4007, abs=5e-5)


def test_deflated_sharpe_reads_moments_as_scipy_does():
    x = np.random.default_rng(1).standard_t(5, 900) * 0.01 + 0.001
    expected = deflate(x.mean() / x.std(), 900, stats.skew(x), stats.kurtosis(x, fisher=False), 50, 1 / 899)
    assert deflated_sharpe(x, 50) == pytest.approx(expected)


def test_the_best_of_luck_is_the_mean_of_the_highest_draw():
    highest = np.random.default_rng(2).standard_normal((2000, 1000)).max(axis=1)
    assert (best_of_luck(1), best_of_luck(1000)) == pytest.approx((0, highest.mean()), abs=0.04)


def test_pbo_gives_the_known_counts():
    v, k = np.arange(1, 11)[:, None], np.arange(1, 17)
    found = overfitting(np.sin(v * k) + v / 10, np.broadcast_to(2.0 + v, (10, 16)))
    assert (round(found.pbo * PICKS), round(found.loss_share * PICKS)) == (5526, 1113)
    assert overfitting(np.ones((1, 16)), np.ones((1, 16))) is None


def test_pbo_equals_the_slow_formula_with_ties_and_idle_variants():
    rng = np.random.default_rng(3)
    sums, squares = rng.integers(-3, 4, (7, 16)).astype(float), rng.integers(1, 4, (7, 16)).astype(float)
    sums[2], squares[2], sums[4], squares[4] = 0, 0, sums[5], squares[5]
    picks = np.array([np.isin(range(16), pick) for pick in itertools.combinations(range(16), 8)])
    inside, outside = (
        np.round(half @ sums.T / np.sqrt(np.maximum(half @ squares.T, 1)), 12) for half in (picks, ~picks)
    )
    best = np.arange(PICKS), inside.argmax(axis=1)
    found = overfitting(sums, squares)
    assert found.pbo == np.mean(stats.rankdata(outside, axis=1)[best] / 8 <= 0.5)
    assert found.loss_share == np.mean(outside[best] <= 0)


def test_the_openings_tails_sum_to_under_one_in_a_thousand():
    assert stats.norm.sf(OPENING_SCORES).sum() == pytest.approx(0.00077, abs=5e-6)


@pytest.mark.parametrize(("count", "windows"), [(0, 2000), (1, 2000), (37, 300), (300, 300)])
def test_rate_bounds_are_scipys(count, windows):
    assert rate_bounds(count, windows) == pytest.approx(
        tuple(stats.binomtest(count, windows).proportion_ci()), abs=1e-8
    )


def test_metrics_by_hand():
    equity = np.array([100, 110, 88, 121.0])
    returns = np.diff(equity) / equity[:-1]
    found = with_trades(performance(equity, 252), np.array([30, -10, 1.0]), 0.5)
    assert (found.net_return, found.max_drawdown, found.profit_factor) == pytest.approx((0.21, 0.2, 3.1))
    assert (found.sharpe, found.win_rate) == pytest.approx((returns.mean() / returns.std(ddof=1) * 252**0.5, 2 / 3))
    assert compounded(np.array([-1.5, -1.5])) == -1
