"""A rule on a window, laid out for the simulator: what every back end is given."""

from functools import cached_property

from arenalab.core.bars import Bars, Costs
from arenalab.core.progress import Progress
from arenalab.engine.fast.market_arrays import build_stage
from arenalab.engine.fast.orders import Orders
from arenalab.engine.fast.simulate import Stage
from arenalab.ir.rule import Rule


class SweepTask:
    """The window runs from bar `first` to the last of `bars`."""

    def __init__(self, rule: Rule, bars: Bars, first: int, costs: Costs, progress: Progress | None = None) -> None:
        self.rule, self.bars, self.first, self.costs = rule, bars, first, costs
        self.progress = progress or Progress()
        self.orders = Orders.of(rule)

    @cached_property
    def stage(self) -> Stage:
        return build_stage(self.bars, self.first, self.costs, self.rule.capital)
