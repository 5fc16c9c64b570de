"""Point value, the further costs, dividends and carry on the fast tier."""

import random
from dataclasses import replace

import numpy as np
import pytest

from arenalab.core.bars import Costs
from arenalab.core.progress import Progress
from arenalab.core.times import YEAR
from arenalab.ir.grid import Grid
from arenalab.judge.runs.single import run_market
from arenalab.languages.arena.parser import parse
from tests.engine.test_leaders import NEAR_TIES, assert_ranked_as_singles
from tests.support.markets import window_on
from tests.support.random_rules import TICK, random_bars, random_rule

PLAIN = Costs(5, 1, TICK, 0.0001)


def run(rule, bars, costs, first=0):
    return run_market(rule, rule.defaults, bars, first, costs, Progress())


def cases(count):
    for seed in range(count):
        rng = random.Random(seed)
        yield rng, parse(random_rule(rng, "1d")), random_bars(rng, 300, True, "1d")


def with_dividends(rng, bars):
    paid = [rng.uniform(0, 0.02) if rng.random() < 0.04 else 0 for _ in range(len(bars))]
    return replace(bars, dividends=np.roll(bars.close, 1) * paid)


def sign(trade):
    return 1 if trade.side == "long" else -1


def test_spread_and_slippage_in_bps_are_charged_as_a_fee_is():
    for _, rule, bars in cases(10):
        parts = replace(PLAIN, fee_bps=1, spread_bps=4, slippage_bps=2)
        assert run(rule, bars, parts).trades == run(rule, bars, PLAIN).trades


def test_the_whole_cost_of_a_side():
    costs = Costs(1, 2, 0.25, 1, point_value=50, fee_per_unit=2.5, slippage_bps=0.5, spread_bps=3, long_carry_bps=500)
    assert costs.bps_per_side(5000) == pytest.approx(1 + 0.5 + 1.5 + 1 + 0.1)


def test_futures_trades_add_up_to_the_equity():
    costs, traded = replace(PLAIN, point_value=50, fee_per_unit=2.25), 0
    for _, rule, bars in cases(60):
        result, paid = run(replace(rule, capital=1e6), bars, costs), 0
        for trade in result.trades:
            prices = [trade.entry_price, trade.exit_price][: 1 if trade.exit_reason == "open" else 2]
            fees = sum(trade.qty * (2.25 + 50 * price * 0.0005) for price in prices)
            assert trade.pnl == pytest.approx(50 * sign(trade) * trade.qty * (trade.exit_price - prices[0]) - fees)
            paid += fees + 50 * trade.qty * TICK * (1 if trade.exit_reason in ("take_profit", "open") else 2)
        assert result.equity[-1] == pytest.approx(1e6 + sum(trade.pnl for trade in result.trades))
        assert result.replay.sums.equity[0] == result.equity[-1]
        assert result.replay.paid == pytest.approx(paid)
        traded += bool(result.trades)
    assert traded > 40


@pytest.mark.parametrize(
    ("size", "contracts"),
    [
        ("3 units", lambda close: 3),
        ("50%", lambda close: 500_000 // (50 * close * 1.0005 + 200)),
        ("risk 1%", lambda close: 10_000 // (50 * close * 0.1)),
        ("risk 50%", lambda close: 1_000_000 // (50 * close * 1.0005 + 200)),
    ],
)
def test_sizes_count_contracts(size, contracts):
    rule = parse(f'strategy "s"\nentry:\n    condition: close > 0\n    size: {size}\nexit:\n    stop_loss: 10%\n')
    bars, costs = random_bars(random.Random(1), 50), Costs(5, 0, TICK, 1, point_value=50, fee_per_unit=200)
    assert run(replace(rule, capital=1e6), bars, costs).trades[0].qty == contracts(bars.close[0])


def test_dividends_and_carry_change_the_equity_and_no_trade():
    costs, sides = replace(PLAIN, point_value=2, long_carry_bps=700, short_carry_bps=1900), set()
    for rng, rule, bars in cases(60):
        paying, first = with_dividends(rng, bars), rng.choice((0, 30))
        plain, result = run(rule, bars, replace(PLAIN, point_value=2), first), run(rule, paying, costs, first)
        assert result.trades == plain.trades
        income, by_trade = np.zeros(len(bars)), []
        for trade in result.trades:
            before, rate = income.sum(), 0.07 if trade.side == "long" else 0.19
            for bar in range(bars.index_of(trade.entry_time) + 1, bars.index_of(trade.exit_time) + 1):
                carry = rate * bars.close[bar - 1] * (bars.time[bar] - bars.time[bar - 1]) / YEAR
                income[bar] += 2 * trade.qty * (sign(trade) * paying.dividends[bar] - carry)
            by_trade.append(trade.pnl + income.sum() - before)
            sides.add(trade.side)
        np.testing.assert_allclose(result.equity, plain.equity + np.cumsum(income)[first:], atol=1e-7)
        np.testing.assert_allclose(result.replay.pnl_with_income, by_trade, atol=1e-7)
        assert result.replay.sums.equity[0] == pytest.approx(result.equity[-1], rel=1e-12)
        if not result.ambiguous and not result.replay.ruined:
            np.testing.assert_allclose(result.series.returns, np.diff(result.equity) / result.equity[:-1], atol=1e-12)
            assert result.blocks[0, :16].sum() == pytest.approx(result.series.returns.sum(), abs=1e-3)
    assert sides == {"long", "short"}


def test_buy_and_hold_earns_the_dividends_that_the_price_drops_by():
    bars = random_bars(random.Random(0), 4, True, "1d")
    bars = replace(bars, close=np.array([100.0, 98, 98, 95]), dividends=np.array([7.0, 2, 0, 3]))
    result = run(parse('strategy "s"\nentry:\n    condition: close < 0\nexit:\n    timeout: 1\n'), bars, PLAIN)
    assert result.buy_and_hold.net_return == pytest.approx(0, abs=1e-15)
    assert not result.series.benchmark.any()


def test_sweeps_rank_as_single_backtests_do(seeds=range(45)):
    ranked = 0
    for seed in seeds:
        rng = random.Random(seed)
        text = random_rule(rng, "1d") if seed % 5 else NEAR_TIES.format(rng.choice(("entry", "short_entry")))
        if (rule := parse(text)).variants >= 6:
            bars = random_bars(rng, rng.choice((60, 400, 1500)), seed % 2, "1d", swing=rng.choice((0.006, 0.02)))
            long, short = rng.choice(((0, 0), (500, 0), (100, 300), (3000, 9000)))
            costs = replace(PLAIN, point_value=5, fee_per_unit=0.1, long_carry_bps=long, short_carry_bps=short)
            bars = with_dividends(rng, bars) if seed % 3 else bars
            assert_ranked_as_singles(window_on(bars, rng.choice((0, 20)), costs), Grid.whole(rule), rng)
            ranked += 1
    assert ranked > len(seeds) / 3
