"""A quick seeded slice of `arenalab calibrate`. docs/judge.md has the full figures."""

import numpy as np
import pytest

from arenalab.calibration.judging import judge_market
from arenalab.calibration.markets import EDGES, NULLS, moving_together
from arenalab.calibration.run import Calibrator
from arenalab.calibration.scenarios import Scenario
from tests.support.markets import market, refused


@pytest.mark.parametrize("family", NULLS)
def test_nothing_survives_on_a_null_family(family):
    assert not any(judge_market(Scenario("null", family, 3000), 0, 10 * number).survived for number in range(5))


@pytest.mark.parametrize("family", ["random_walk", "crash", "sessions_trend"])
def test_nothing_survives_on_ten_null_markets_that_move_together(family):
    returns = [
        np.diff(np.log(each.close)) for each in moving_together(NULLS[family], np.random.default_rng(0), 9000, 2, 0.7)
    ]
    assert np.corrcoef(returns)[0, 1] == pytest.approx(0.7, abs=0.05)
    assert not any(judge_market(Scenario("pooled", family, 1500), 0, 10 * number).survived for number in range(2))


def test_ten_markets_show_an_edge_that_one_does_not():
    found = [
        sum(judge_market(Scenario(kind, "dip_1.5", 2520), 0, k).survived for k in range(6))
        for kind in ("edge", "pooled")
    ]
    assert found[0] <= 2 < 5 <= found[1]


def test_the_adversary_spends_the_openings_in_vain():
    outcomes = [judge_market(Scenario("adversary", "ends_at_seal", 3000), 0, number) for number in range(6)]
    assert all(outcome.opened and not outcome.survived for outcome in outcomes)


def test_the_command_finds_the_trend_and_leaves_the_users_home_alone(tmp_path):
    result = Calibrator().calibrate(markets=6, kind="edge", family="trend", jobs=1)
    assert [(row.bars, row.survives) for row in result.rows[1:]] == [(6300, 6), (14_000, 6)]
    assert (result.rows[2].low, result.rows[2].high) == pytest.approx((0.5407, 1), abs=1e-4)
    assert not (tmp_path / "default-home").exists()
    with refused("request.invalid_argument"):
        Calibrator().calibrate(family="trends")


def test_a_search_is_as_long_as_it_is_asked_to_be():
    short, longer = (judge_market(Scenario("research", "trend", 2520, attempts), 0, 0) for attempts in (1, 3000))
    assert short.improvements <= 1 < longer.improvements


@pytest.mark.parametrize("family", NULLS | EDGES)
def test_every_family_draws_possible_bars(family):
    bars = market(family, 2000)
    assert (np.diff(bars.time) > 0).all() and (bars.low > 0).all()
    assert (bars.low <= np.minimum(bars.open, bars.close)).all() and (
        bars.high >= np.maximum(bars.open, bars.close)
    ).all()
