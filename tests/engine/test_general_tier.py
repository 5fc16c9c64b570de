"""ArenaScript on the general tier: against known trades, against the fast tier, and against itself."""

import csv
import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from arenalab.core.bars import Costs
from arenalab.core.errors import Code, LabError
from arenalab.core.income import growth
from arenalab.core.times import parse_time
from arenalab.engine.fast.estimates import Estimator
from arenalab.engine.fast.tiling import gathered
from arenalab.engine.run import Engine
from arenalab.ir.grid import Grid
from arenalab.ir.program import Do, Reason
from arenalab.languages.arena.parser import parse
from arenalab.passes.lower import lowered
from arenalab.stats.scores import MarketReturns
from tests.support.bars import candles
from tests.support.markets import every
from tests.support.order_rules import order_rule
from tests.support.pine_cases import _bars
from tests.support.random_rules import TICK, random_bars, random_rule

RULES = sorted((Path(__file__).parent / "rules").glob("*.arena"))


def random_market(rng, count=300):
    bars = random_bars(rng, count, rng.random() < 0.7, swing=rng.choice((0.006, 0.006, 0.006, 0.08)))
    costs = Costs(rng.choice((0, 5, 40)), rng.choice((0, 0, 1, 7)), TICK, rng.choice((0.0001, 0.0001, 1, 10)))
    if rng.random() < 0.3:
        costs = replace(costs, point_value=5, fee_per_unit=0.3, spread_bps=2, long_carry_bps=900, short_carry_bps=-300)
        bars = replace(bars, dividends=np.where(np.arange(count) % 17 == 3, 0.4, 0.0), day_starts=17 * 3600)
    return bars, rng.choice((0, 0, 40)), costs


def replayed(rule, market, program=None):
    (replay,) = Engine(rule, *market, program=program).replay([rule.defaults])
    return replay


@pytest.mark.parametrize("path", RULES, ids=lambda path: path.stem)
def test_each_sample_rule_gives_the_trades_of_its_pine_twin(path, shared):
    bars = _bars(shared / "data" / "ETHUSDT_15m.csv").take(slice(20_000, 23_000))
    replay = replayed(parse(path.read_text(encoding="utf-8")), (bars, 0, Costs(0, 0, 0.01, 0.0001)))
    found = Counter()
    for each in replay.trades()[: replay.closed]:
        found[each.side, each.entry_time, each.entry_price, each.exit_time, each.exit_price] += each.qty
    with (shared / "rules" / f"{path.stem}.csv").open(encoding="utf-8") as file:
        expected = [
            ((side, parse_time(entered, ""), float(entry), parse_time(left, ""), float(price)), float(qty))
            for side, entered, entry, left, price, qty in list(csv.reader(file))[1:]
        ]
    assert list(found.items()) == expected


def test_a_rule_of_the_fast_tier_trades_alike_on_both():
    reasons = set()
    for seed in range(300):
        rng = random.Random(seed)
        rule, market = parse(random_rule(rng, "1h")), random_market(rng)
        rule = replace(rule, capital=rng.choice((rule.capital, rule.capital, 120.0)))
        fast, general = replayed(rule, market), replayed(rule, market, lowered(rule, market[0]))
        assert [replace(each, pnl=0) for each in general.trades()] == [
            replace(each, pnl=0) for each in fast.trades()
        ], seed
        for name in ("events", "no_size", "no_distance", "ruined", "closed", "ambiguous", "exit_reasons"):
            assert getattr(general, name) == getattr(fast, name), (seed, name)
        money = {"rtol": 1e-9, "atol": 1e-11 * np.abs(fast.curves.equity).max(), "err_msg": str(seed)}
        for name in ("pnl", "pnl_with_income", "paid"):
            np.testing.assert_allclose(getattr(general, name), getattr(fast, name), **money)
        np.testing.assert_allclose(general.curves.equity, fast.curves.equity, **money)
        np.testing.assert_allclose(general.curves.exposure, fast.curves.exposure, 1e-9, 1e-10, err_msg=str(seed))
        assert general.max_leverage == pytest.approx(fast.max_leverage)
        assert (general.curves.returns <= fast.curves.returns + 1e-9).all(), seed  # it doubts more, and never less
        reasons |= fast.exit_reasons
    assert len(reasons) == 9


def test_sleeping_and_later_bars_change_no_trade_and_the_sums_are_those_of_the_curves():
    reasons = set()
    for seed in range(200):
        rng = random.Random(seed)
        rule, market = parse(order_rule(rng)), random_market(rng)
        bars, first, costs = market
        program = lowered(rule, bars)
        replay = replayed(rule, market, program)
        awake = replace(
            program, code=tuple((Do.WAKE_ABOVE if do is Do.SLEEP else do, *rest) for do, *rest in program.code)
        )
        assert replayed(rule, market, awake).trades() == replay.trades(), seed
        part = replayed(rule, (bars.take(slice(200)), first, costs), program)
        assert part.trades()[: part.closed] == replay.trades()[: part.closed], seed

        curves, sums, benchmark = replay.curves, replay.sums, growth(bars, first) - 1
        larger = np.where(abs(curves.returns_at_close) > abs(curves.returns), curves.returns_at_close, curves.returns)
        found = [sums.equity[0], *sums.blocks.reshape(2, -1).sum(1), sums.exposure[0], sums.market_product[0]]
        squares = (curves.returns**2).sum()
        wanted = [curves.equity[-1], curves.returns.sum(), squares, curves.exposure.sum(), curves.returns @ benchmark]
        np.testing.assert_allclose(
            [*found, sums.close_squares[0]], [*wanted, larger @ larger - squares], 1e-7, 1e-9, err_msg=str(seed)
        )
        score = MarketReturns(curves.returns, curves.returns_at_close, curves.exposure, benchmark).score()
        assert score <= Estimator(benchmark, bars.per_year, rule.capital).score(sums).upper_bound[0], seed
        assert replay.pnl_with_income.sum() == pytest.approx(curves.equity[-1] - rule.capital, abs=1e-5), seed
        reasons |= replay.exit_reasons
    assert reasons == {reason.name.lower() for reason in Reason} - {"margin_call", "risk_limit"}


def test_a_sweep_gives_each_variant_the_sums_of_its_own_run(monkeypatch):
    monkeypatch.setenv("ARENALAB_THREADS", "2")
    for seed in range(25):
        rng = random.Random(seed)
        rule, market = parse(order_rule(rng)), random_market(rng)
        engine, grid = Engine(rule, *market, program=lowered(rule, market[0])), Grid.whole(rule)
        singles = [each.sums.rows[0] for each in engine.replay([grid.variant(at) for at in range(grid.size)])]
        for tile_bytes in (None, 1):
            assert np.array_equal(gathered(grid, engine.sweep(grid, tile_bytes)), singles), seed


@pytest.mark.parametrize(
    ("timeframe", "day_starts", "flat_at", "last_open"),
    [
        ("30s", 0, "00:10", 570),
        ("1h", 0, "15:55", 15 * 3600),
        ("1h", 17 * 3600, "16:00", 15 * 3600),
        ("1h", 7200, "01:00", 0),
    ],
)
def test_flat_at_leaves_on_the_first_bar_of_the_trading_day_that_ends_at_or_after_it(
    timeframe, day_starts, flat_at, last_open
):
    bars = replace(every(candles(*[10] * 100), timeframe), day_starts=day_starts)
    rule = parse(f'strategy "x"\nentry:\n condition: close > 0\nexit:\n flat_at: {flat_at}')
    replay = replayed(rule, (bars, 0, Costs(0, 0, TICK, 1)))
    assert {each.exit_time % 86_400 for each in replay.trades()[: replay.closed]} == {last_open}


def test_a_gpu_is_refused_by_name():
    rule = parse(RULES[0].read_text(encoding="utf-8"))
    with pytest.raises(LabError, match="general tier") as caught:
        Engine(rule, *random_market(random.Random(0))).sweep(Grid.whole(rule), device="cuda")
    assert caught.value.code is Code.DEVICE_UNAVAILABLE
