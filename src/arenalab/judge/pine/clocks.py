"""Whether a Pine strategy's program depends on its market's clock, for the warnings about time zones and days."""

from collections.abc import Iterator

from arenalab.core.times import DAY, Timeframe
from arenalab.ir.expr import CLOCK, Op
from arenalab.ir.program import Program
from arenalab.ir.program_series import TIME_TRADINGDAY, TimeSeries, request_of
from arenalab.passes.expand import own_market_nodes

_HOUR = 3600  # whole hours are the same on most clocks
_NO_CLOCK = ("index", "last index", "last open", "open", "close")


def reads_clock(program: Program) -> bool:
    """Whether it reads the time of day or the date in the market's zone, or bars longer than an hour."""
    for node in own_market_nodes(program.inputs):
        if node.op is Op.TIME and not (series := TimeSeries.of(node)).zone:
            if series.session or series.what not in _NO_CLOCK:
                return True
        elif (node.op is Op.COLUMN and node.name in CLOCK) or (node.program and "" in node.program.zones):
            return True
    return "" in program.zones or any(seconds > _HOUR for seconds in _periods(program))


def reads_days(program: Program) -> bool:
    """Whether it depends on where a trading day begins."""
    return any(seconds >= DAY for seconds in _periods(program))


def _periods(program: Program) -> Iterator[int]:
    """The length in seconds of each longer period that it reads."""
    for node in own_market_nodes(program.inputs):
        if node == TIME_TRADINGDAY:
            yield DAY
        elif node.op in (Op.REQUEST, Op.TIME):
            length = (request_of(node) if node.op is Op.REQUEST else TimeSeries.of(node)).timeframe
            yield Timeframe.parse(length).seconds if length else 0
