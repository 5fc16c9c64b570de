"""What the simulator gives: sums for every variant of a sweep, and the exact run of a replayed one."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.core.bars import decimals
from arenalab.core.income import has_income
from arenalab.core.trades import Trade
from arenalab.engine.fast import simulate as sim
from arenalab.engine.replay import Curves, Replay, per_equity

EVENT_GAP = sim.EVENT_GAP
"""A trade is independent if it is entered at least this many bars after the last one counted."""

_REASONS = {
    sim.STOP_LOSS: "stop_loss",
    sim.TRAILING_STOP: "trailing_stop",
    sim.TAKE_PROFIT: "take_profit",
    sim.REVERSAL: "reversal",
    sim.CONDITION: "condition",
    sim.SIGNAL_EXIT: "signal_exit",
    sim.TIMED_OUT: "timeout",
    sim.RUIN: "ruin",
    sim.STILL_OPEN: "open",
}


class Sums:
    """The simulator's totals. `rows` is (variants, SUM_COLUMNS), and each other attribute is a view of its columns.

    Counts and equity are exact. `blocks`, `exposure` and `market_product` are estimates, for which see
    `simulate.estimate_returns`. `Curves` defines `returns`, `returns_at_close` and `exposure`; `market` is the market's
    return on the same bar.
    """

    def __init__(self, rows: Floats) -> None:
        self.rows = rows
        self.entries = rows[:, sim.ENTRIES]  # trades, an open one included
        self.events = rows[:, sim.EVENTS]  # independent trades
        self.equity = rows[:, sim.EQUITY]  # at the last close, in the quote currency
        self.no_size = rows[:, sim.NO_SIZE]  # signals dropped because their quantity was under one step
        self.no_distance = rows[:, sim.NO_DISTANCE]  # signals dropped because a distance was undefined or not above 0

        self.blocks = rows[:, sim.BLOCK_TOTALS :]  # (variants, 32): returns summed in 16 blocks, then their squares
        self.exposure = rows[:, sim.EXPOSURE]  # the sum of exposure
        self.market_product = rows[:, sim.MARKET_PRODUCT]  # the sum of returns * market
        self.squares_error = rows[:, sim.SQUARES_ERROR]  # the likely size of the error in the sum of squares

        # What the sum of squares and `market_product` gain if each bar takes the larger in size of returns and
        # returns_at_close. A hedge can change which is larger, and the third sum bounds the effect of that.
        self.close_squares = rows[:, sim.CLOSE_SQUARES]
        self.close_product = rows[:, sim.CLOSE_PRODUCT]
        self.close_product_bound = rows[:, sim.CLOSE_PRODUCT_BOUND]  # sum of |(returns_at_close - returns) * market|

        # What the sums of returns and of their squares gain if ambiguous exits follow the assumed path, as equity does.
        self.path_gain = rows[:, sim.PATH_GAIN]
        self.path_gain_squares = rows[:, sim.PATH_GAIN_SQUARES]


@dataclass(frozen=True, eq=False)
class FastReplay(Replay):
    """The exact run of one variant on the fast tier, which holds one trade at a time.

    `log` is (trades, LOG_COLUMNS), an open trade included. Only the engine reads its columns.
    """

    log: Floats

    @property
    def entry_bars(self) -> Ints:
        return self.log[:, sim.ENTRY_BAR].astype(np.int64)

    @property
    def exit_bars(self) -> Ints:
        return self.log[:, sim.EXIT_BAR].astype(np.int64)

    @property
    def closed(self) -> int:
        return int(np.count_nonzero(self.log[:, sim.REASON] != sim.STILL_OPEN))

    @property
    def ambiguous(self) -> int:
        """The number of exits on a bar that touched both the stop and the target."""
        return int(np.count_nonzero(self.log[:, sim.REASON] >= sim.AMBIGUOUS))

    @cached_property
    def pnl(self) -> Floats:
        qty, entry, price = (self.log[:, column] for column in (sim.POSITION, sim.ENTRY_PRICE, sim.EXIT_PRICE))
        pnl: Floats = qty * self.costs.point_value * (price - entry) - self._fees()
        return pnl

    @property
    def pnl_with_income(self) -> Floats:
        if not has_income(self.bars, self.costs):
            return self.pnl
        gathered = np.subtract(*self.dividends_and_carry)
        return self.pnl + gathered[self.exit_bars - self.first] - gathered[self.entry_bars - self.first]

    @property
    def exit_reasons(self) -> set[str]:
        return {_REASONS[int(reason) & sim.WITHOUT_FLAGS] for reason in np.unique(self.log[:, sim.REASON])}

    @property
    def max_leverage(self) -> float:
        value = self.log[:, sim.POSITION] * self.costs.point_value * self.log[:, sim.ENTRY_PRICE]
        return float(per_equity(np.abs(value), self.log[:, sim.CASH_HELD] + value).max(initial=0.0))

    def quantities(self) -> Floats:
        return self._holdings(len(self.bars) - self.first)[1]

    def _fees(self) -> Floats:
        closed = self.log[:, sim.REASON] != sim.STILL_OPEN
        prices = self.log[:, sim.ENTRY_PRICE] + closed * self.log[:, sim.EXIT_PRICE]
        return self.costs.charge(self.log[:, sim.POSITION], prices, 1 + closed)

    @property
    def paid(self) -> float:
        reason, qty = self.log[:, sim.REASON] % sim.AT_OPEN, np.abs(self.log[:, sim.POSITION])
        closed = reason != sim.STILL_OPEN
        slipped = (1 + (closed & (reason != sim.TAKE_PROFIT))) * self.costs.slippage_ticks * self.costs.tick
        return float((self._fees() + qty * self.costs.point_value * slipped).sum())

    def trades(self, part: slice | None = None) -> list[Trade]:
        if part is not None:
            return replace(self, log=self.log[part]).trades()
        places, qty_places = decimals(self.costs.tick), decimals(self.costs.qty_step)
        return [
            Trade(
                "long" if row[sim.POSITION] > 0 else "short",
                int(self.bars.time[int(row[sim.ENTRY_BAR])]),
                round(row[sim.ENTRY_PRICE], places),
                int(self.bars.time[int(row[sim.EXIT_BAR])]),
                row[sim.EXIT_PRICE] if row[sim.REASON] == sim.STILL_OPEN else round(row[sim.EXIT_PRICE], places),
                round(abs(row[sim.POSITION]), qty_places),
                pnl,
                _REASONS[int(row[sim.REASON]) & sim.WITHOUT_FLAGS],
                row[sim.REASON] >= sim.AMBIGUOUS,
            )
            for row, pnl in zip(self.log.tolist(), self.pnl.tolist(), strict=True)
        ]

    @cached_property
    def curves(self) -> Curves:
        """Equity, returns and exposure on every bar, rebuilt from the trades."""
        closes, opens = self.bars.close[self.first :], self.bars.open[self.first :]
        cash, position = self._holdings(len(closes))
        position *= self.costs.point_value
        income = np.subtract(*self.dividends_and_carry) if has_income(self.bars, self.costs) else None
        if income is not None:
            cash += income
        equity = position * closes  # in place from here on, since fresh memory costs more than arithmetic
        equity += cash
        as_filled = per_equity(np.diff(equity), equity[:-1])
        position *= opens  # its value at the open
        cash += position  # equity at the open
        exposure = per_equity(position[1:], cash[1:])

        inside = self.log[self.log[:, sim.REASON] % sim.AMBIGUOUS <= sim.TAKE_PROFIT]  # exits inside a bar
        if not len(inside):
            return Curves(equity, as_filled, as_filled, exposure)
        at = inside[:, sim.EXIT_BAR].astype(np.int64) - self.first - 1
        held = inside[:, sim.POSITION] * self.costs.point_value
        cash_held = inside[:, sim.CASH_HELD] + (0.0 if income is None else income[at + 1])
        per_price = per_equity(held - self.costs.fee * np.abs(held), equity[at])  # from one point more at the exit
        returns, returns_at_close = as_filled.copy(), as_filled.copy()
        returns[at] += (inside[:, sim.WORST_PRICE] - inside[:, sim.EXIT_PRICE]) * per_price
        returns_at_close[at] += (closes[at + 1] - inside[:, sim.EXIT_PRICE]) * per_price
        exposure[at] = per_equity(held * opens[at + 1], cash_held + held * opens[at + 1])
        return Curves(equity, returns, returns_at_close, exposure)

    def _holdings(self, bars: int) -> tuple[Floats, Floats]:
        """Cash and signed quantity at each of the window's closes. Flat and held runs of bars take turns."""
        log = self.log
        starts = np.zeros(2 * len(log) + 2, np.int64)  # of each run, and then the window's end
        starts[1:-1], starts[-1] = log[:, [sim.ENTRY_BAR, sim.EXIT_BAR]].ravel() - self.first, bars
        if len(log) > self.closed:
            starts[-2] = bars
        cash, position = np.full(len(starts) - 1, self.capital), np.zeros(len(starts) - 1)
        cash[1:], position[1::2] = log[:, [sim.CASH_HELD, sim.CASH_AFTER]].ravel(), log[:, sim.POSITION]
        lengths = np.diff(starts)
        return np.repeat(cash, lengths), np.repeat(position, lengths)
