"""Sweeps one grid of a search's generation and sums it up in a few bytes, in this process or in a worker."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from arenalab.core.errors import LabError
from arenalab.core.progress import Progress
from arenalab.ir.fingerprint import hash_formula, shape_of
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
            self.universe.admit(grid.rule)
        except LabError:
            return None
        sweep = GridSweep.run(self.universe, grid, "score", progress or Progress(), self.device)
        known, enough = sweep.estimates, eligible(sweep, self.sealed_bars).enough
        figures = np.where(enough, known.figures, -math.inf)
        best = int(figures.argmax())
        # Under limits the search may choose any other variant, whose trades are then not known.
        upper_bound = known.upper_bounds[enough & (self.limited | (np.arange(grid.size) == best))].max(
            initial=-math.inf
        )
        pooled = known.sample.hashes / 2.0**64 <= pooled_share
        return Screened(
            shape_of(grid.rule),
            hash_formula(grid).packed(),
            Pool(known.sample.hashes[pooled], known.sample.blocks[pooled]),
            best,
            float(figures[best]),
            float(upper_bound),
            int(known.trade_hash[best]),
        )
