import empyrical
import numpy as np
import pytest

from arenalab.core.notices import percent
from arenalab.stats import metrics


@pytest.mark.parametrize("seed", range(20))
def test_a_curves_figures_agree_with_empyrical(seed):
    random = np.random.default_rng(seed)
    returns = random.standard_t(4, random.integers(30, 3000)) * 0.01 * (random.random() + 0.1) + 2e-4
    equity, per_year = 1000 * np.cumprod(np.append(1, 1 + returns)), random.choice([12, 252, 365.25, 2191.5])
    found, yearly = metrics.performance(equity, per_year), {"annualization": per_year}
    assert found.sharpe == pytest.approx(empyrical.sharpe_ratio(returns, **yearly))
    assert found.max_drawdown == pytest.approx(-empyrical.max_drawdown(returns))
    growth = metrics.yearly_growth(found.net_return, len(returns) / per_year)
    assert growth == pytest.approx(empyrical.cagr(returns, **yearly))
    expected = empyrical.annual_volatility(returns, **yearly), empyrical.sortino_ratio(returns, **yearly)
    assert metrics.volatility_and_sortino(equity, per_year) == pytest.approx(expected)


def test_a_ruined_account_has_no_ratio_although_its_mean_return_is_above_zero():
    equity = np.array([100, 20, 100, 20, 100, -5, -5.0])
    assert (np.diff(equity) / equity[:-1]).mean() > 0
    assert metrics.performance(equity, 252).sharpe is None
    assert metrics.volatility_and_sortino(equity, 252) == (None, None)
    assert metrics.yearly_growth(-1.05, 2) == -1


def test_a_gain_of_a_few_minutes_has_no_yearly_growth():
    assert metrics.yearly_growth(0.05, 1e-5) is None


@pytest.mark.parametrize(
    ("equity", "steps"), [([1, 2, 3], 0), ([3, 3, 3], 0), ([3, 2, 3, 3, 1, 2, 4], 3), ([1, 2, 1, 2, 2, 1, 1, 1], 3)]
)
def test_the_longest_drawdown_runs_from_a_peak_to_its_recovery_or_the_end(equity, steps):
    below = metrics.drawdowns(np.array(equity, float))
    assert metrics.longest_drawdown(below, 60 * np.arange(len(equity))) == 60 * steps


def test_returns_of_every_size_are_percentages():
    assert [percent(each) for each in (-0.125, 59.656, 13865, 3e10)] == ["-12.5%", "+5,966%", "+1,386,500%", "+3e+12%"]
