"""The data that a chart draws. Importing this module does not load the engine."""

from dataclasses import dataclass

from arenalab.core.arrays import Bools, Floats
from arenalab.core.bars import Bars
from arenalab.core.trades import Trade


@dataclass(frozen=True, eq=False)
class Pane:
    """One panel of a chart: named lines with a value for every bar, and fixed levels on the same scale."""

    lines: list[tuple[str, Floats]]
    levels: list[float]


@dataclass(frozen=True, eq=False)
class ChartData:
    """Training bars with a rule's indicators and trades, and `marks` on the bars where a condition holds.

    The first pane lies over the candles, and the others below them.
    """

    bars: Bars
    panes: list[Pane]
    trades: list[Trade]
    marks: Bools | None
    lines_left_out: int
    trades_left_out: int
