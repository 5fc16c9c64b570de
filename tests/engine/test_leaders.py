"""A search's leaders are those that a single backtest of every variant would give, in the same order."""

import random
from dataclasses import replace

import numpy as np
import pytest

from arenalab.core.bars import Costs
from arenalab.core.progress import Progress
from arenalab.ir.expr import number
from arenalab.ir.grid import Grid
from arenalab.ir.rule import Amount, Measure
from arenalab.judge.runs.single import run_market
from arenalab.judge.runs.sweep import GridSweep
from arenalab.judge.universe import Universe
from arenalab.languages.arena.parser import parse
from tests.support.markets import window_on
from tests.support.random_orders import random_order_rule
from tests.support.random_rules import TICK, random_bars, random_rule

FIGURES = {
    "score": lambda run: run.score,
    "sharpe": lambda run: -1e9 if run.equity.min() <= 0 else run.metrics.sharpe or 0.0,
    "net_return": lambda run: run.metrics.net_return,
}
NEAR_TIES = """strategy "Sizes that barely matter, stops that are never hit, and levels that are never or always met"
params:
    size: min=40 max=100 step=20
    level: min=-10 max=110 step=30
    stop: min=30 max=90 step=30
{}:
    condition: RSI(4) < level
    size: size%
exit:
    stop_loss: stop%
    signal_exit: on_entry_failure
"""


def singles(trial, grid):
    variants = map(grid.variant, range(grid.size))
    return [run_market(grid.rule, values, trial.bars, trial.first, trial.costs, Progress()) for values in variants]


def assert_ranked_as_singles(trial, grid, rng):
    """Returns how many of the leaders tied with the one before."""
    runs, ties = singles(trial, grid), 0
    for ranking, figure in FIGURES.items():
        search, exact = GridSweep.run(Universe([trial]), grid, ranking, Progress()), [figure(run) for run in runs]
        assert (exact <= search.estimates.upper_bounds).all(), ranking + grid.rule.text
        some = np.array([rng.random() < 0.5 for _ in runs])
        for top, among in ((1, None), (rng.choice((3, 10, 100)), None), (2, some)):
            allowed = [index for index in range(grid.size) if among is None or among[index]]
            best = sorted(allowed, key=lambda index: -exact[index])[:top]
            found = search.leaders(top, among)
            assert [leader.index for leader in found] == best, ranking + grid.rule.text
            for leader in found:
                run = runs[leader.index]
                assert (leader.figure, leader.metrics, leader.score) == (figure(run), run.metrics, run.score)
                assert (leader.params, leader.events) == (run.values, run.replay.events)
            assert all(next(search.runs([index])).trades == runs[index].trades for index in best[:2])
            ties += len(best) - len({exact[index] for index in best})
    return ties


@pytest.mark.parametrize("as_long_history", [False, True])
def test_random_rules(as_long_history, monkeypatch, seeds=range(80)):
    if as_long_history:
        monkeypatch.setattr("arenalab.judge.runs.sweep.LONG_HISTORY", 0)
    ties = ranked = 0
    for seed in seeds:
        rng = random.Random(seed)
        rule = replace(parse(random_rule(rng)), capital=rng.choice((100.0, 10_000.0, 10_000.0)))
        if rule.variants >= 6:
            bars = random_bars(rng, rng.choice((60, 400, 1500)), seed % 2, swing=rng.choice((0.006, 0.02, 0.05)))
            costs = Costs(rng.choice((0, 5, 40)), rng.choice((0, 1)), TICK, 0.0001)
            ties += assert_ranked_as_singles(window_on(bars, rng.choice((0, 20)), costs), Grid.whole(rule), rng)
            ranked += 1
    assert ranked > len(seeds) / 3
    assert ties > 100


def test_random_rules_of_the_general_tier(seeds=range(30)):
    ranked = 0
    for seed in seeds:
        rng = random.Random(seed)
        rule = parse(random_order_rule(rng, exportable=False))
        if seed % 2:  # large enough to be ruined
            size = Amount(number(1500), Measure.PERCENT)
            sides = {name: replace(side, size=size) for name, side in rule.sides.items()}
            rule = replace(rule, leverage=20, **sides)
        if 4 <= rule.variants <= 60:
            bars, costs = random_bars(rng, 300, swing=rng.choice((0.006, 0.03))), Costs(5, seed % 3, TICK, 0.0001)
            assert_ranked_as_singles(window_on(bars, 0, costs), Grid.whole(rule), rng)
            ranked += 1
    assert ranked > len(seeds) / 3


@pytest.mark.parametrize(("side", "fee"), [("entry", 0), ("entry", 40), ("short_entry", 5)])
def test_ties_near_ties_and_variants_that_only_hold_the_market(side, fee):
    rng = random.Random(fee)
    trial = window_on(random_bars(rng, 1200), 10, Costs(fee, 0, TICK, 0.0001))
    assert assert_ranked_as_singles(trial, Grid.whole(parse(NEAR_TIES.format(side))), rng) > 0


def test_ceilings_that_prove_too_low_are_all_raised():
    trial = window_on(random_bars(random.Random(5), 500), 0, Costs(5, 0, TICK, 0.0001))
    search = GridSweep.run(Universe([trial]), Grid.whole(parse(NEAR_TIES.format("entry"))), "score", Progress())
    wrong = search.estimates.figures - np.random.default_rng(0).uniform(0.5, 1, search.grid.size)
    assert replace(search, estimates=replace(search.estimates, figures=wrong, upper_bounds=wrong)).leaders(
        5
    ) == search.leaders(5)
