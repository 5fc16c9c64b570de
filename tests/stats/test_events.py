"""The event study: against plain loops, on noise, and on planted effects."""

import math

import numpy as np
import pytest
from scipy import stats

from arenalab.stats.events import Study, overall_p
from tests.stats.false_alarms import CONDITIONS, fired, p_values
from tests.support.markets import market


def slow_test(opens, closes, held, bars):
    """The interval and the p-value, one window and one bar at a time."""
    count = len(closes) - bars
    held = held[:count].astype(float)
    weights = np.zeros(count)
    for t in range(count - 1):
        own = held[t] - held[: t + 1].mean()
        weights[t] += own
        weights[t + 1 :] -= own / (count - 1 - t)
    after = np.array([closes[t + bars] / opens[t + 1] - 1 for t in range(count)])
    whole, body = closes[1:] / closes[:-1] - 1, closes[1:] / opens[1:] - 1
    whole, body = whole - whole.mean(), body - body.mean()
    risk, exposure = np.zeros(len(whole)), np.zeros(len(whole))
    for t in range(count):
        risk[t] += weights[t] * body[t]
        exposure[t] += weights[t]
        for later in range(t + 1, t + bars):
            value = weights[t] * closes[later] / opens[t + 1]
            risk[later] += value * whole[later]
            exposure[later] += value
    lags = min(2 * bars + 20, len(whole) // 4)
    widening = 1 + 2 * sum(
        (1 - lag / (lags + 1)) * math.prod(x[lag:] @ x[:-lag] / (x @ x) for x in (exposure, whole))
        for lag in range(1, lags + 1)
    )
    scale = (1 - held.mean()) / (weights @ held)
    gap, error = scale * weights @ after, scale * math.sqrt(risk @ risk * max(widening, 1))
    return *stats.norm.interval(0.95, after.mean() + gap, error), 2 * stats.norm.sf(abs(gap) / error)


@pytest.mark.parametrize("family", ["sessions", "trend"])
@pytest.mark.parametrize("bars", [1, 2, 7, 40])
def test_the_test_equals_plain_loops(family, bars):
    prices = market(family, 400)
    held = (np.arange(400) // 9) % 4 == 1
    found = Study(prices.open, prices.close, held).at(bars)
    low, high, p_value = slow_test(prices.open, prices.close, held, bars)
    assert (found.low, found.high) == pytest.approx((low, high), rel=1e-9)
    same_side = ((low + high) / 2 > found.baseline) == (found.mean > found.baseline)
    assert found.p_value == pytest.approx(p_value if same_side else 1, rel=1e-9)


def test_a_return_runs_from_the_next_open_and_skips_the_gap():
    opens, closes = np.array([10.0, 20, 22, 30, 30, 30]), np.array([10.0, 22, 25, 33, 27, 30])
    found = Study(opens, closes, np.array([1, 1, 0, 1, 0, 1], bool)).at(2)
    after = [25 / 20 - 1, 33 / 22 - 1, 27 / 30 - 1, 30 / 30 - 1]
    assert (found.events, found.separate) == (3, 2)
    assert found.mean == pytest.approx((after[0] + after[1] + after[3]) / 3)
    assert found.baseline == pytest.approx(np.mean(after))
    assert (found.win_rate, found.baseline_win_rate) == pytest.approx((2 / 3, 1 / 2))
    assert found.low is found.high is found.p_value is None


def test_the_interval_holds_the_mean_and_agrees_with_the_p_value():
    fires = set()
    for seed in range(60):
        prices = market("weak_trend" if seed % 2 else "garch", 600, seed)
        for held in (prices.close > prices.open, prices.close > 100):
            found = Study(prices.open, prices.close, held).at(1 + seed % 12)
            if found.p_value is not None:
                assert found.low <= found.mean <= found.high
                assert (found.p_value < 0.05) == (not found.low <= found.baseline <= found.high)
                fires.add(found.p_value < 0.05)
    assert fires == {True, False}


def test_prices_that_span_a_hundred_powers_of_ten_keep_their_precision():
    closes = np.exp(np.cumsum(0.6 + 0.01 * np.random.default_rng(1).standard_normal(400)))
    opens, held = np.append(1.0, closes[:-1]), np.arange(400) % 5 == 0
    found = Study(opens, closes, held).at(3)
    assert (found.low, found.high) == pytest.approx(slow_test(opens, closes, held, 3)[:2], rel=1e-9)


@pytest.fixture(scope="module")
def noise():
    """By market, condition and horizon: 450 markets, on which a true 5% has a standard error of 1%."""
    families = ("random_walk", "fat_tails", "garch")
    return np.concatenate([p_values(family, 150, ahead=(1, 20, 100))[..., :-1] for family in families])


def test_on_noise_the_test_fires_about_one_time_in_twenty(noise):
    assert np.isfinite(noise).mean() > 0.95
    assert 0.03 < fired(noise) < 0.06
    assert ((fired(noise, (0, 1)) > 0.025) & (fired(noise, (0, 1)) < 0.065)).all()


@pytest.mark.parametrize("kind", CONDITIONS)
def test_no_kind_of_condition_fires_too_often_or_never(noise, kind):
    own = noise[:, [*CONDITIONS].index(kind)]
    assert fired(own, 0).max() < 0.08
    assert fired(own) > 0.01


def test_a_trending_market_lends_nothing_to_an_unrelated_condition():
    p = []
    for seed in range(400):
        prices = market("trend", 2000, seed)
        held = np.repeat(np.random.default_rng([seed, 1]).random(100) < 0.3, 20)
        p.append(Study(prices.open, prices.close, held).at(20).p_value)
    assert fired(np.array(p)) < 0.09


def test_the_interval_covers_a_real_effect_and_the_test_finds_it():
    covered, found = [], []
    for seed in range(300):
        rng = np.random.default_rng(seed)
        held = rng.random(2000) < 0.1
        closes = 100 * np.cumprod(1 + 0.01 * rng.standard_normal(2000) + 0.003 * np.append(False, held[:-1]))
        horizon = Study(np.append(100, closes[:-1]), closes, held).at(1)
        covered.append(horizon.low <= 0.003 <= horizon.high)
        found.append(horizon.p_value < 0.05)
    assert np.mean(covered) > 0.92
    assert np.mean(found) > 0.9


def test_more_horizons_need_stronger_evidence():
    prices = market("random_walk", 1000)
    study = Study(prices.open, prices.close, prices.close > prices.open)
    horizons = [study.at(bars) for bars in (1, 2, 3)]
    assert overall_p(horizons) == pytest.approx(stats.binom.sf(0, 3, min(each.p_value for each in horizons)))
    assert overall_p([]) == 1
