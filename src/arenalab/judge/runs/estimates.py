"""A sweep's estimates for each variant, before any is replayed exactly, on one market or pooled over several."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from arenalab.core.arrays import Floats, Ints, Words
from arenalab.core.errors import Code, LabError, Note
from arenalab.core.income import has_income
from arenalab.engine.backends import devices
from arenalab.engine.fast.estimates import Estimator, risk, trade_hash
from arenalab.engine.run import Engine
from arenalab.ir.grid import Grid
from arenalab.judge.models import Ranking
from arenalab.judge.results import market_returns
from arenalab.ledger.attempts import POOL_SIZE, Pool

_SHARE, _MARGIN = 0.1, 0.15  # a pooled score may pass that of independent markets by this share, plus this


@dataclass(frozen=True, eq=False)
class Estimates:
    """Arrays with one value for each variant, in grid order.

    `figures` estimate the ranking's figure, and `upper_bounds` are upper bounds of its exact value. `risks` is the
    denominator of the score, kept only for pooling. Variants with the same `trade_hash` made the same trades. `events`
    counts independent trades; pooled, it is an upper bound. `sample` holds the returns that PBO needs.
    """

    device: str
    figures: Floats
    upper_bounds: Floats
    risks: Floats
    trade_hash: Words
    events: Ints
    sample: Pool
    warnings: tuple[Note, ...] = ()


def estimate_grid(
    engine: Engine,
    grid: Grid,
    hashes: Words,
    ranking: Ranking,
    device: str,
    report: Callable[[int], None],
    with_risks: bool = False,
) -> Estimates:
    """Sweep one market on `cpu`, `cuda` or `dask`. `report` is told how many variants are done.

    `auto` takes the GPU where that is faster. If the GPU fails it takes the CPU, and a warning gives the cause.
    """
    sweep_on = partial(_sweep, engine, grid, hashes, ranking, report, with_risks)
    *preferred, fallback = devices.candidates(device, engine, grid)
    warnings = []
    for each in preferred:
        try:
            return sweep_on(each)
        except LabError as error:
            if error.code is not Code.DEVICE_UNAVAILABLE:
                raise
            warnings.append(Note("sweep.device_fallback", f"The sweep ran on the CPU instead. {error.message}"))
    return replace(sweep_on(fallback), warnings=tuple(warnings))


def _sweep(
    engine: Engine,
    grid: Grid,
    hashes: Words,
    ranking: Ranking,
    report: Callable[[int], None],
    with_risks: bool,
    device: str,
) -> Estimates:
    market, with_income = market_returns(engine.bars, engine.first), has_income(engine.bars, engine.costs)
    estimator = Estimator(market, engine.bars.per_year, engine.rule.capital, with_income)
    cutoff = np.partition(hashes, POOL_SIZE - 1)[POOL_SIZE - 1] if grid.size > POOL_SIZE else hashes.max()
    figures, upper_bounds, risks = np.empty(grid.size), np.empty(grid.size), np.empty(grid.size if with_risks else 0)
    trade_hashes, events = np.empty(grid.size, np.uint64), np.empty(grid.size, np.int64)
    sampled, done = [], 0
    for box, sums in engine.sweep(grid, device=device):
        own = hashes.reshape(grid.shape)[box]
        figure, upper_bound = getattr(estimator, ranking)(sums)
        if ranking == "sharpe":  # a ruined account has no Sharpe ratio, so its estimate must not look good
            figure = np.where(sums.equity > 0, figure, np.minimum(figure, 0))
        parts = [
            (figures, figure),
            (upper_bounds, upper_bound),
            (trade_hashes, trade_hash(sums)),
            (events, sums.events),
        ]
        if with_risks:
            parts.append((risks, risk(sums)))
        for whole, part in parts:
            whole.reshape(grid.shape)[box] = part.reshape(own.shape)
        low = np.flatnonzero(own <= cutoff)
        lowest, rows = np.unique(own.ravel()[low], return_index=True)
        sampled.append((lowest, sums.blocks[low[rows]]))
        report(done := done + own.size)
    sample = Pool.empty().merged(Pool(*map(np.concatenate, zip(*sampled, strict=True))))
    upper_bounds[np.isnan(upper_bounds)] = np.inf
    figures[~np.isfinite(figures)] = 0
    return Estimates(device, figures, upper_bounds, risks, trade_hashes, events, sample)


def pooled(markets: Iterable[tuple[Estimates, float]], ranking: Ranking, years: float) -> Estimates:
    """Combine the markets' estimates, each given with the years that it covers. `years` are those of the whole.

    A sweep keeps no returns by time, so this treats the markets as independent. Where they move together, a variant's
    exact score lies nearer to 0, and the upper bounds allow for that. They are approximate.
    """
    gains = variances = blocks = np.zeros(1)
    trade_hashes, events, count = np.zeros(1, np.uint64), np.zeros(1, np.int64), 0
    for each, own_years in markets:
        weights = 1.0 if ranking == "net_return" else each.risks * math.sqrt(own_years if ranking == "sharpe" else 1)
        gains, variances = gains + each.figures * weights, variances + each.risks**2
        trade_hashes, events = trade_hashes * np.uint64(0x9E3779B97F4A7C15) + each.trade_hash, events + each.events
        blocks, count = blocks + each.sample.blocks, count + 1
    risks = np.sqrt(variances)
    if ranking == "net_return":
        figures = gains / count
        upper_bounds = figures + 1e-12 * (1 + np.abs(figures))
    else:
        z, scale = gains / np.where(risks > 0, risks, np.inf), math.sqrt(years) if ranking == "sharpe" else 1.0
        figures, upper_bounds = z / scale, (np.where(z > 0, z * (1 + _SHARE), z / math.sqrt(count)) + _MARGIN) / scale
    return Estimates(
        each.device, figures, upper_bounds, risks, trade_hashes, events, Pool(each.sample.hashes, blocks), each.warnings
    )
