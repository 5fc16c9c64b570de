"""One market's trades as columns, with the figures that follow from each trade."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

import numpy as np

from arenalab.core.arrays import Bools, Floats, Ints
from arenalab.core.bars import Bars, Costs
from arenalab.core.trades import Trade


@dataclass(eq=False)
class TradeTable:
    """Trades with the costs that they paid. Each array has one value for each trade.

    `excursions` is (trades, 2): the best and the worst move of the price while the trade was open, as signed fractions
    of its entry price. It is None for a proof that was stored without them.
    """

    trades: Sequence[Trade]
    costs: Costs
    excursions: Floats | None = None

    def column(self, name: str) -> Floats:
        """One number of each trade, by the name of its field."""
        return np.fromiter(map(attrgetter(name), self.trades), np.float64, len(self.trades))

    @cached_property
    def pnl(self) -> Floats:
        return self.column("pnl")

    @cached_property
    def qty(self) -> Floats:
        return self.column("qty")

    @cached_property
    def entry_prices(self) -> Floats:
        return self.column("entry_price")

    @cached_property
    def exit_prices(self) -> Floats:
        return self.column("exit_price")

    @cached_property
    def is_long(self) -> Bools:
        return np.array([trade.side == "long" for trade in self.trades], np.bool_)

    @cached_property
    def is_closed(self) -> Bools:
        return np.array([trade.exit_reason != "open" for trade in self.trades], np.bool_)

    @cached_property
    def returns(self) -> Floats:
        """The profit after costs, as a fraction of the position's value at its entry. 0 if it had no value."""
        value = self.qty * np.abs(self.entry_prices) * self.costs.point_value
        return self.pnl / np.where(value > 0, value, np.inf)

    @cached_property
    def fees(self) -> Floats:
        """What the entry and the exit were charged, in the quote currency. An open trade has only entered."""
        return self.costs.charge(self.qty, self.entry_prices + self.is_closed * self.exit_prices, 1 + self.is_closed)

    def measure_excursions(self, bars: Bars, entries: Ints, exits: Ints) -> None:
        """Set `excursions`, given the index in `bars` of each trade's entry and exit.

        A bar does not say when its high and low came, so only prices that the trade is sure to have seen count. Those
        are the open and the exit price of its last bar, and only the close of its first, unless it entered at the open.
        A limit order fills on the way to its bar's worst price, so that counts too.
        """
        high, low = np.maximum(self.entry_prices, self.exit_prices), np.minimum(self.entry_prices, self.exit_prices)
        slip = (self.costs.slippage_ticks + 0.51) * self.costs.tick
        at_open, at_close = (np.abs(self.entry_prices - prices[entries]) < slip for prices in (bars.open, bars.close))
        at_limit = ~at_close & ((self.entry_prices < bars.open[entries]) == self.is_long)
        past_its_bar = (exits > entries) | ~self.is_closed
        np.minimum(low, bars.low[entries], out=low, where=at_limit & past_its_bar & self.is_long)
        np.maximum(high, bars.high[entries], out=high, where=at_limit & past_its_bar & ~self.is_long)
        starts = entries + ~at_open  # of the bars that it held whole
        spans = np.column_stack([np.minimum(starts, exits), exits]).ravel()
        for reached, prices, outer in ((high, bars.high, np.maximum), (low, bars.low, np.minimum)):
            outer(reached, outer.reduceat(prices, spans)[::2], out=reached, where=exits > starts)
            outer(reached, outer(bars.close[entries], bars.open[exits]), out=reached, where=exits > entries)
            outer(reached, prices[exits], out=reached, where=~self.is_closed & (exits >= starts))
        entry = np.where(self.entry_prices != 0, np.abs(self.entry_prices), np.inf)
        up, down = (high - self.entry_prices) / entry, (self.entry_prices - low) / entry
        self.excursions = np.column_stack([np.where(self.is_long, up, down), 0.0 - np.where(self.is_long, down, up)])
