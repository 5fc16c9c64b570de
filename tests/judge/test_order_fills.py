"""How the judge prices the general tier's fills: none may turn the shape of a bar into a score."""

import numpy as np
import pytest

from arenalab.calibration.markets import EDGES, bridged_bars
from arenalab.calibration.orders import ORDER_NULLS, ORDER_SCRIPTS
from arenalab.core.bars import Costs
from arenalab.core.progress import Progress
from arenalab.judge.runs.single import run_market
from arenalab.judge.runs.stress import _one_bar_late
from arenalab.languages.arena.parser import parse
from arenalab.stats.price_quality import suspect_opens
from tests.support.bars import candles

FREE = Costs(0, 0, 0.01, 1e-6)


def run_of(lines, bars, costs=FREE):
    return run_market(parse(f'strategy "x"\ncapital: 100\nentry:\n {lines}'), {}, bars, 0, costs, Progress())


def honest_score(run):
    """The lowest of the scores that the sealed gates test."""
    series = [run.series, run.series.filled_at_close()]
    if suspect_opens(run.bars.open, run.bars.close):
        series.append(_one_bar_late(run).series)
    return min(each.sealed_score() for each in series)


@pytest.mark.parametrize(
    ("lines", "bar", "as_filled", "at_worst", "moved"),
    [
        ("limit: 98", (100, 101, 97, 100.5), 2.5, 2.5, -1),  # traded through
        ("limit: 98", (100, 101, 98, 100.5), 2.5, 0, -1),  # only touched
        ("limit: 98", (100, 101, 97.98, 100.5), 2.5, 0, -1),  # a thin wick
        ("stop: 101", (100, 103, 100, 103), 2, 2, -1),
        ("limit: 99\nexit:\n take_profit: 2", (100, 103, 98.5, 100), 2, 1, 0),  # the high may have come first
        ("limit: 99\nexit:\n take_profit: 2", (100, 103, 98.5, 102), 2, 2, 0),  # it closed beyond the target
        ("stop: 101\nexit:\n stop_loss: 1", (100, 103, 99.5, 103), 2, -1, -1),  # the low may have come last
    ],
)
def test_a_fill_inside_a_bar_is_priced_as_filled_at_worst_and_at_the_next_open(lines, bar, as_filled, at_worst, moved):
    """The next bar opens 1 above this one's close, so a position that is moved there loses that gap."""
    run = run_of(f"condition: hour == 0\n size: 1 units\n {lines}", candles(100, bar, bar[3] + 1))
    curves = run.replay.curves
    assert (curves.equity[1] - 100, curves.returns[0] * 100) == pytest.approx((as_filled, at_worst))
    assert curves.returns_at_close == pytest.approx([0, 0])
    assert (curves.returns_at_close[1] - curves.returns[1]) * curves.equity[1] == pytest.approx(moved)


@pytest.mark.parametrize(("condition", "trusted"), [("close > open", False), ("close[1] > 0 and hour == 1", True)])
def test_a_fill_at_the_close_is_trusted_only_if_that_close_did_not_decide_it(condition, trusted):
    run = run_of(
        f"condition: {condition}\n fill: close\n size: 1 units\nexit:\n timeout: 1", candles(9, (9, 10, 9, 10), 12)
    )
    assert run.replay.curves.returns == pytest.approx([0, 0.02])
    assert run.replay.curves.returns_at_close == pytest.approx([0, 0.02 * trusted])


def test_an_exit_at_the_close_is_not_trusted_if_that_close_could_have_replaced_it_by_a_reversal():
    lines = "condition: hour == 1\n fill: close\nshort_entry:\n condition: close >= open\n size: 1 units"
    run = run_of(f"{lines}\nexit:\n condition: hour == 1\n fill: close", candles(10, 10, 8))
    assert [each.exit_reason for each in run.trades] == ["condition"]
    assert run.replay.curves.returns_at_close[1] == pytest.approx(0.02)


@pytest.mark.parametrize("family", ORDER_NULLS)
def test_no_order_form_scores_on_a_fair_market_of_any_shape(family):
    bars, flattered = ORDER_NULLS[family].draw(np.random.default_rng(1), 4000), 0.0
    for name, script in ORDER_SCRIPTS.items():
        run = run_market(parse(script), {"k": 0.5}, bars, 0, FREE, Progress())
        assert honest_score(run) < 3.2, name
        flattered = max(flattered, run.score)
    assert flattered > 4 or family in ("honest_bars", "intraday_orders")  # so the family does test something


def test_real_edges_keep_their_score():
    rng = np.random.default_rng(0)
    trend = EDGES["trend_real_opens"].draw(rng, 3000)
    assert honest_score(run_of("condition: close > EMA(15)\n stop: close", trend)) > 3.2
    nights = bridged_bars(
        rng, 0.01 * rng.standard_normal(3000) - 0.002, 0.01, 0.002 + 0.005 * rng.standard_normal(3000)
    )
    assert honest_score(run_of("condition: hour >= 0\n fill: close\nexit:\n timeout: 1", nights)) > 3.2


def test_an_entry_that_adds_is_no_independent_trade():
    run = run_of("condition: close > 0\n size: 1 units\npyramiding: 100", candles(*[1] * 60))
    assert (len(run.trades), run.events, run.replay.opening_bars.tolist()) == (59, 1, [1])
