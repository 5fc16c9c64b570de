"""Sweeps one grid of a search's generation and sums it up in a few bytes, in this process or in a worker."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from arenalab.core.errors import LabError
from arenalab.core.progress import Progress
from arenalab.ir.fingerprint import shape_of
from arenalab.ir.grid import Grid
from arenalab.judge.runs.selection import eligible
from arenalab.judge.runs.sweep import GridSweep
from arenalab.judge.universe import Universe
from arenalab.languages.arena.parser import parse
from arenalab.ledger.attempts import Pool


class Screened(NamedTuple):
    """A swept grid, not counted yet: what the ledger needs to count it, and whether it is worth a replay.

    `formula` is its packed `HashFormula`. `chosen` is the index of the variant that the search would choose.
    `estimate` and `upper_bound` are those of its training score, and `trade_hash` stands for its trades. If no variant
    trades enough, both figures are minus infinity.
    """

    shape: str
    formula: bytes
    sample: Pool
    chosen: int
    estimate: float
    upper_bound: float
    trade_hash: int


@dataclass(frozen=True, eq=False)
class Screen:
    """All that a worker holds: training bars, and no ledger. `limited` says that a limit may rule out a variant."""

    universe: Universe
    sealed_bars: int
    limited: bool
    device: str

    def sweep(self, script: str, pooled_share: float, progress: Progress | None = None) -> Screened | None:
        """Sweep the script's whole grid. None if it is no valid script, or cannot run on these markets."""
        try:
            grid = Grid.whole(parse(script))
        except LabError:
            return None
        if self.universe.refusal(grid.rule):
            return None
        sweep = GridSweep.run(self.universe, grid, "score", progress or Progress(), self.device)
        known, enough = sweep.estimates, eligible(sweep, self.sealed_bars).enough
        best = sweep.best_by_estimate(enough)
        # Under limits the search may choose any other variant, whose trades are then not known.
        choices = enough if self.limited else enough & (np.arange(grid.size) == best)
        return Screened(
            shape_of(grid.rule),
            sweep.formula.packed(),
            known.sample.within(pooled_share),
            best,
            float(known.figures[best]) if enough[best] else -math.inf,
            float(known.upper_bounds[choices].max(initial=-math.inf)),
            int(known.trade_hash[best]),
        )
