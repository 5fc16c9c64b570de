"""What a chart shows. These values load no compiler."""

from dataclasses import dataclass

from arenalab.core.arrays import Bools, Floats
from arenalab.core.bars import Bars
from arenalab.core.trades import Trade


@dataclass(frozen=True, eq=False)
class Pane:
    """Lines, each with a name and a value for every bar, and fixed levels on the same scale."""

    lines: list[tuple[str, Floats]]
    levels: list[float]


@dataclass(frozen=True, eq=False)
class ChartData:
    """Training bars with a rule's lines and trades and a condition's marks. The first pane lies over the candles."""

    bars: Bars
    panes: list[Pane]
    trades: list[Trade]
    marks: Bools | None
    lines_left_out: int
    trades_left_out: int
