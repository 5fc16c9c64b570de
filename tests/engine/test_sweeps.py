"""A sweep gives what single replays give, however it is cut up."""

import random
from dataclasses import replace

import numpy as np
import pytest

from arenalab.core.bars import Costs
from arenalab.core.errors import Code, LabError
from arenalab.core.progress import Progress
from arenalab.engine.backends import cpu
from arenalab.engine.run import Engine
from arenalab.ir.grid import Grid
from arenalab.languages.arena.parser import parse
from tests.support.random_rules import TICK, random_bars, random_rule

COSTS = Costs(5, 1, TICK, 0.0001)
EXACT = ("entries", "events", "equity", "no_size", "no_distance")
SUMS = ("blocks", "exposure", "market_product", "squares_error", "path_gain", "path_gain_squares")
SUMS += ("close_squares", "close_product", "close_product_bound")
SHARED_EXITS = """strategy "Shared exits"
params:
    n: min=3 max=9 step=3
    level: min=40 max=50 step=10
    stop: min=0.5 max=2.5 step=1
    span: min=5 max=10 step=5
    patience: min=1 max=41 step=20
    rest: min=0 max=3 step=3
entry:
    condition: RSI(n) < level
short_entry:
    condition: RSI(n) crosses above level + 25
exit:
    condition: close > HIGHEST(high, 2 * n)[1]
    stop_loss: stop%
    trailing_stop: 3 * ATR(span)
    timeout: patience bars
    cooldown: rest
    arm: {}
short_exit:
    take_profit: stop * ATR(span)
    trailing_stop: 1.5%
    timeout: 42 - patience
    arm: {}
"""


def swept(engine, grid, **options):
    """Each sum for every variant, in grid order."""
    tables = {name: np.full((*grid.shape, 32 if name == "blocks" else 1), np.nan) for name in EXACT + SUMS}
    for box, sums in engine.sweep(grid, **options):
        for name, table in tables.items():
            assert np.isnan(table[box]).all(), "two tiles overlap"
            table[box] = getattr(sums, name).reshape(table[box].shape)
    return {name: table.reshape(grid.size, -1) for name, table in tables.items()}


def assert_sweeps_equal_replays(rule, bars, first, monkeypatch):
    grid, engine = Grid.whole(rule), Engine(rule, bars, first, COSTS)
    singles = [next(engine.replay([grid.variant(index)])) for index in range(grid.size)]
    batched = engine.replay([grid.variant(index) for index in range(grid.size)])
    assert all(np.array_equal(one.log, other.log) for one, other in zip(singles, batched, strict=True))
    monkeypatch.setattr(cpu, "_THREAD_SECONDS", 1e-9)  # so that a small sweep is worth its threads
    for threads, tile_bytes in ((1, None), (1, 1), (3, 200_000), (2, None)):
        monkeypatch.setenv("ARENALAB_THREADS", str(threads))
        for name, found in swept(engine, grid, tile_bytes=tile_bytes).items():
            expected = np.array([getattr(single.sums, name).ravel() for single in singles])
            assert np.isfinite(found).all()
            np.testing.assert_array_equal(found, expected, name + rule.text)
    return sum(len(single.log) for single in singles)


def test_random_grids(monkeypatch):
    trades = 0
    for seed in range(50):
        rng = random.Random(seed)
        rule = replace(parse(random_rule(rng, "1h")), capital=rng.choice((100.0, 10_000.0)))
        bars = random_bars(rng, 600, seed % 2, swing=rng.choice((0.006, 0.05)))
        trades += assert_sweeps_equal_replays(rule, bars, rng.choice((0, 70)), monkeypatch)
    assert trades > 10_000


@pytest.mark.parametrize("arms", [("on_fill", "next_bar"), ("next_bar", "on_fill")])
def test_variants_that_share_their_exits(arms, monkeypatch):
    bars = random_bars(random.Random(2), 700)
    assert assert_sweeps_equal_replays(parse(SHARED_EXITS.format(*arms)), bars, 10, monkeypatch) > 10_000


def test_shared_exits_on_more_bars_than_the_exit_cache_has_slots():
    rule = parse(SHARED_EXITS.format("on_fill", "next_bar"))
    grid = Grid.whole(rule).box([slice(2), slice(1), slice(1), slice(1), slice(1, 3), slice(1)])
    engine = Engine(rule, random_bars(random.Random(3), 70_000, swing=0.002), 0, Costs(0, 0, TICK, 0.0001))
    singles = engine.replay([grid.variant(index) for index in range(grid.size)])
    assert swept(engine, grid)["equity"].ravel().tolist() == [single.sums.equity[0] for single in singles]


def test_estimated_sums_are_close_to_the_exact_curves():
    """Each error is measured in the units in which it moves a z score or a hedge."""
    checked = 0
    for seed in range(150):
        rng = random.Random(seed)
        rule, bars = parse(random_rule(rng, "1h")), random_bars(rng, 1000)
        (replay,) = Engine(rule, bars, 30, COSTS).replay([rule.defaults])
        sums, x, u, w = replay.sums, replay.curves.returns, replay.curves.returns_at_close, replay.curves.exposure
        if len(replay.log) < 5 or replay.ruined or np.abs(w).max() > 2:
            continue
        market, returns = (
            bars.close[31:] / bars.close[30:-1] - 1,
            np.diff(replay.curves.equity) / replay.curves.equity[:-1],
        )
        spread, larger = np.sqrt(x @ x), np.abs(u) > np.abs(x)
        starts = np.arange(16) * len(x) // 16
        assert np.abs(sums.blocks[0, :16] - np.add.reduceat(x, starts)).sum() < 0.01 * spread
        assert np.abs(sums.blocks[0, 16:] - np.add.reduceat(x * x, starts)).sum() < 0.02 * spread**2
        assert abs(sums.market_product[0] - x @ market) < 0.01 * spread * np.sqrt(market @ market)
        assert abs(sums.exposure[0] - w.sum()) < 0.01 * np.abs(w).sum()
        exact = [(u * u - x * x) @ larger, (u - x) * market @ larger, (returns - x).sum(), returns @ returns - x @ x]
        found = [sums.close_squares[0], sums.close_product[0], sums.path_gain[0], sums.path_gain_squares[0]]
        np.testing.assert_allclose(found, exact, 1e-9, 1e-12)
        checked += 1
    assert checked > 100


@pytest.mark.parametrize("threads", ["1", "2"])
def test_a_cancelled_sweep_stops_between_tiles(threads, monkeypatch):
    monkeypatch.setattr(cpu, "_THREAD_SECONDS", 1e-9)
    monkeypatch.setenv("ARENALAB_THREADS", threads)
    rule, progress = parse(SHARED_EXITS.format("on_fill", "on_fill")), Progress()
    tiles = Engine(rule, random_bars(random.Random(1), 100), 0, COSTS, progress).sweep(Grid.whole(rule), 1)
    next(tiles)
    progress.cancelled.set()
    with pytest.raises(LabError) as caught:
        list(tiles)
    assert caught.value.code is Code.CANCELLED
