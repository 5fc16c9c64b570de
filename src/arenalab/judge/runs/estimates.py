"""What a sweep knows of each variant before any exact replay, on one market or pooled over several."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from arenalab.core.arrays import Floats, Ints, Words
from arenalab.core.errors import Code, LabError
from arenalab.engine.backends import devices
from arenalab.engine.fast.estimates import Estimator, risk, trade_hash
from arenalab.engine.run import Engine
from arenalab.ir.grid import Grid
from arenalab.judge.models import Ranking
from arenalab.judge.results import market_returns
from arenalab.ledger.attempts import POOL_SIZE, Pool

_SHARE, _MARGIN = 0.1, 0.15  # how far a pooled z may pass that of independent markets: of itself, and besides


@dataclass(frozen=True, eq=False)
class Estimates:
    """In grid order. Pooled `events` are an upper bound. Variants with one `trade_hash` traded alike."""

    device: str
    figures: Floats
    ceilings: Floats
    risks: Floats
    trade_hash: Words
    events: Ints
    sample: Pool


def swept(
    engine: Engine, grid: Grid, hashes: Words, ranking: Ranking, device: str, report: Callable[[int], None]
) -> Estimates:
    """Sweep on `cpu`, `cuda` or `dask`. `auto` takes the GPU where it pays, and the CPU if that fails."""
    *hopes, last = devices.candidates(device, engine, grid)
    for hope in hopes:
        try:
            return _sweep(engine, grid, hashes, ranking, hope, report)
        except LabError as error:
            if error.code is not Code.DEVICE_UNAVAILABLE:
                raise
    return _sweep(engine, grid, hashes, ranking, last, report)


def _sweep(
    engine: Engine, grid: Grid, hashes: Words, ranking: Ranking, device: str, report: Callable[[int], None]
) -> Estimates:
    figures = Estimator(market_returns(engine.bars, engine.first), engine.bars.per_year, engine.rule.capital)
    cutoff = np.partition(hashes, POOL_SIZE - 1)[POOL_SIZE - 1] if grid.size > POOL_SIZE else hashes.max()
    estimates, ceilings, risks = (np.empty(grid.size) for _ in range(3))
    alike, events = np.empty(grid.size, np.uint64), np.empty(grid.size, np.int64)
    sampled, done = [], 0
    for box, sums in engine.sweep(grid, device=device):
        own = hashes.reshape(grid.shape)[box]
        parts = (*getattr(figures, ranking)(sums), risk(sums), trade_hash(sums), sums.events)
        for whole, part in zip((estimates, ceilings, risks, alike, events), parts, strict=True):
            whole.reshape(grid.shape)[box] = part.reshape(own.shape)
        low = np.flatnonzero(own <= cutoff)
        lowest, rows = np.unique(own.ravel()[low], return_index=True)
        sampled.append((lowest, sums.blocks[low[rows]]))
        report(done := done + own.size)
    sample = Pool.empty().merged(Pool(*map(np.concatenate, zip(*sampled, strict=True))))
    ceilings[np.isnan(ceilings)] = np.inf
    estimates[~np.isfinite(estimates)] = 0
    return Estimates(device, estimates, ceilings, risks, alike, events, sample)


def pooled(markets: Iterable[tuple[Estimates, float]], ranking: Ranking, years: float) -> Estimates:
    """From each market's estimates and the years of its window, one market at a time.

    A sweep keeps no returns by time, so it takes the markets as independent. Where they move together a variant's
    exact z lies nearer to 0, and that makes the ceiling.
    """
    gains = variances = blocks = np.zeros(1)
    alike, events, count = np.zeros(1, np.uint64), np.zeros(1, np.int64), 0
    for each, own_years in markets:
        weights = 1.0 if ranking == "net_return" else each.risks * math.sqrt(own_years if ranking == "sharpe" else 1)
        gains, variances = gains + each.figures * weights, variances + each.risks**2
        alike, events = alike * np.uint64(0x9E3779B97F4A7C15) + each.trade_hash, events + each.events
        blocks, count = blocks + each.sample.blocks, count + 1
    risks = np.sqrt(variances)
    if ranking == "net_return":
        figures = gains / count
        ceilings = figures + 1e-12 * (1 + np.abs(figures))
    else:
        z, scale = gains / np.where(risks > 0, risks, np.inf), math.sqrt(years) if ranking == "sharpe" else 1.0
        figures, ceilings = z / scale, (np.where(z > 0, z * (1 + _SHARE), z / math.sqrt(count)) + _MARGIN) / scale
    return Estimates(each.device, figures, ceilings, risks, alike, events, Pool(each.sample.hashes, blocks))
