"""The engine mirrors three formulas of `stats`, which it may not import. Given exact sums, the two must agree."""

import random

import numpy as np
import pytest

from arenalab.core.arrays import EQUAL
from arenalab.core.bars import Costs
from arenalab.engine.fast import simulate as sim
from arenalab.engine.fast.estimates import Estimator, risk
from arenalab.engine.fast.results import Sums
from arenalab.engine.run import Engine
from arenalab.engine.signals import bitwise
from arenalab.languages.arena.parser import parse
from arenalab.stats.metrics import performance, sharpe_per_bar
from arenalab.stats.scores import TINY, Hedge, MarketReturns
from tests.support.random_rules import TICK, random_bars, random_rule


def exact_sums(run, as_filled, equity=1.0):
    """The sums of one variant by their definitions, with nothing estimated."""
    sums = Sums(np.zeros((1, sim.SUM_COLUMNS)))
    returns, at_close, market = run.returns, run.returns_at_close, run.benchmark
    larger = np.where(np.abs(at_close) > np.abs(returns), at_close, returns)
    sums.blocks[0] = [part.sum() for values in (returns, returns**2) for part in np.array_split(values, sim.BLOCKS)]
    sums.equity[0], sums.exposure[0], sums.market_product[0] = equity, run.exposure.sum(), returns @ market
    sums.close_squares[0], sums.close_product[0] = (larger**2 - returns**2).sum(), (larger - returns) @ market
    sums.close_product_bound[0] = np.abs((at_close - returns) * market).sum()
    sums.path_gain[0], sums.path_gain_squares[0] = (as_filled - returns).sum(), (as_filled**2 - returns**2).sum()
    return sums


def test_on_exact_sums_of_random_rules_the_estimates_equal_the_figures_of_stats():
    lower_hedges, with_fills_inside = [], 0
    for seed in range(150):
        rng = random.Random(seed)
        rule, bars = parse(random_rule(rng, "1h")), random_bars(rng, 400)
        (replay,) = Engine(rule, bars, 0, Costs(5, 1, TICK, 0.0001)).replay([rule.defaults])
        if replay.ruined:
            continue
        curves, market = replay.curves, bars.close[1:] / bars.close[:-1] - 1
        run = MarketReturns(curves.returns, curves.returns_at_close, curves.exposure, market)
        sums = exact_sums(run, np.diff(curves.equity) / curves.equity[:-1], curves.equity[-1])
        estimator = Estimator(market, bars.per_year, rule.capital)
        expected = performance(curves.equity, bars.per_year)
        assert estimator.net_return(sums).value[0] == expected.net_return
        assert estimator.sharpe(sums).value[0] == pytest.approx(expected.sharpe or 0.0, rel=1e-9, abs=1e-12)
        assert risk(sums)[0] == pytest.approx(np.linalg.norm(run.returns), rel=1e-9)
        score = estimator.score(sums)
        assert run.score() <= score.upper_bound[0]
        if run.fills_inside_bar:  # the estimate picks the riskier return before hedging, so its risk may be lower
            assert abs(run.score()) <= abs(score.value[0]) + 1e-9
            with_fills_inside += 1
        else:
            assert score.value[0] == pytest.approx(run.score(), rel=1e-7, abs=1e-9)
            lower_hedges.append(min(Hedge.POSITION, Hedge.BETA, key=lambda hedge: run.hedged(hedge)[0]))
    assert min(with_fills_inside, lower_hedges.count(Hedge.POSITION), lower_hedges.count(Hedge.BETA)) >= 5


def test_the_scores_are_equal_with_fills_inside_bars_if_the_hedge_keeps_the_riskier_return():
    rng = np.random.default_rng(0)
    market, returns = rng.normal(0, 0.001, 500), rng.choice((-1, 1), 500) * rng.uniform(0.01, 0.02, 500)
    run = MarketReturns(returns, returns * rng.choice((0.3, 1, 3), 500), rng.uniform(0, 0.5, 500), market)
    assert Estimator(market, 252, 1.0).score(exact_sums(run, returns)).value[0] == pytest.approx(run.score(), rel=1e-9)


@pytest.mark.parametrize("times_the_threshold", [0.9, 1.1])
def test_both_give_up_on_the_same_tiny_returns(times_the_threshold):
    shape, flat = np.random.default_rng(0).normal(0.3, 1, 400), np.zeros(400)
    estimator = Estimator(flat, 1.0, 1.0)

    returns = shape / np.linalg.norm(shape) * TINY * times_the_threshold
    run = MarketReturns(returns, returns, flat, flat)
    assert bool(run.score()) == (times_the_threshold > 1)
    assert estimator.score(exact_sums(run, returns)).value[0] == pytest.approx(run.score(), rel=1e-9)

    returns = shape / shape.std(ddof=1) * 1e-15 * times_the_threshold
    sums = exact_sums(MarketReturns(returns, returns, flat, flat), returns)
    assert bool(sharpe_per_bar(returns)) == (times_the_threshold > 1)
    assert estimator.sharpe(sums).value[0] == pytest.approx(sharpe_per_bar(returns) or 0.0, rel=1e-9)


def test_the_kernels_copies_of_the_tolerance_equal_the_original():
    assert sim.EQUAL == bitwise.EQUAL == EQUAL
