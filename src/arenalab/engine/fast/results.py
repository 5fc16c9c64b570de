"""What the simulator gives: sums for every variant of a sweep, and the exact run of a replayed one."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.core.bars import Bars, Costs, decimals
from arenalab.core.trades import Trade
from arenalab.engine.fast import simulate as sim

EVENT_GAP = sim.EVENT_GAP
"""A trade is independent if it is entered at least this many bars after the last one counted."""

_REASONS = {
    sim.STOPPED: "stop_loss",
    sim.TRAILED: "trailing_stop",
    sim.WON: "take_profit",
    sim.REVERSED: "reversal",
    sim.LEFT: "condition",
    sim.LAPSED: "signal_exit",
    sim.TIMED_OUT: "timeout",
    sim.RUINED: "ruin",
    sim.STILL_OPEN: "open",
}


class Sums:
    """A row for each variant. Counts and equity are exact; sums over bars are estimates (see `simulate.leap`).

    With x, u, w and r as in `Curves`: `blocks` has the 16 block sums of x and then of its square; `weight` sums w and
    `cross` x * r. Where |u| > |x|, `hidden` sums u^2 - x^2 and `hidden_cross` (u - x) * r. `luck` and `luck_squares`
    are what the assumed path of ambiguous bars adds to the sums of x and of its square.

    Two sums say how far the others may be off. `drift` is the size of the squares that a leap misses by holding the
    weight fixed. `overlap` sums |(u - x) * r|, which bounds what a hedge can change in the choice between u and x.
    """

    def __init__(self, rows: Floats) -> None:
        self.rows = rows
        self.entries, self.events, self.equity = rows[:, sim.ENTRIES], rows[:, sim.EVENTS], rows[:, sim.EQUITY]
        self.weight, self.cross = rows[:, sim.WEIGHT], rows[:, sim.CROSS]
        self.hidden, self.hidden_cross = rows[:, sim.HIDDEN], rows[:, sim.HIDDEN_CROSS]
        self.luck, self.luck_squares = rows[:, sim.LUCK], rows[:, sim.LUCK_SQUARES]
        self.no_size, self.no_distance = rows[:, sim.NO_SIZE], rows[:, sim.NO_DISTANCE]
        self.drift, self.overlap = rows[:, sim.DRIFT], rows[:, sim.OVERLAP]
        self.blocks = rows[:, sim.SUMS :]


@dataclass(frozen=True, eq=False)
class Curves:
    """A run bar by bar. `equity` has every close of the window; the others begin at its second bar.

    `returns` is the return on equity with ambiguous exits priced at the stop. `returns_at_close` moves every fill
    inside a bar to that bar's close. `exposure` is signed position value over equity after the open's fills.
    """

    equity: Floats
    returns: Floats
    returns_at_close: Floats
    exposure: Floats


@dataclass(frozen=True, eq=False)
class Replay:
    """One variant, exactly. `log` has a row for each trade, the open one included."""

    bars: Bars
    first: int
    costs: Costs
    capital: float
    sums: Sums
    log: Floats

    @property
    def entry_bars(self) -> Ints:
        """The index in `bars` of the bar on which each trade was entered."""
        return self.log[:, sim.ENTRY_BAR].astype(np.int64)

    @property
    def exit_bars(self) -> Ints:
        """The index in `bars` of each trade's exit; never falling. An open trade has the last bar."""
        return self.log[:, sim.EXIT_BAR].astype(np.int64)

    @property
    def closed(self) -> int:
        return int(np.count_nonzero(self.log[:, sim.REASON] != sim.STILL_OPEN))

    @property
    def events(self) -> int:
        """Entries at least 5 bars after the last one counted."""
        return int(self.sums.events[0])

    @property
    def ambiguous(self) -> int:
        return int(np.count_nonzero(self.log[:, sim.REASON] >= sim.BOTH))

    @property
    def ruined(self) -> bool:
        return bool(self.curves.equity.min() <= 0)

    @cached_property
    def pnl(self) -> Floats:
        """Each trade's profit, net of fees. An open trade has paid one fee only."""
        position, entry, price = (self.log[:, at] for at in (sim.POSITION, sim.ENTRY_PRICE, sim.EXIT_PRICE))
        charged = entry + np.where(self.log[:, sim.REASON] == sim.STILL_OPEN, 0, price)
        pnl: Floats = position * (price - entry) - self.costs.fee * np.abs(position) * charged
        return pnl

    @property
    def paid(self) -> float:
        """Fees and slippage, in currency. A target never slips, and an open trade has paid for its entry only."""
        reason, qty = self.log[:, sim.REASON] % sim.AT_OPEN, np.abs(self.log[:, sim.POSITION])
        closed = reason != sim.STILL_OPEN
        fees = self.costs.fee * (self.log[:, sim.ENTRY_PRICE] + closed * self.log[:, sim.EXIT_PRICE])
        slipped = 1 + (closed & (reason != sim.WON))
        return float((qty * (fees + slipped * self.costs.slippage_ticks * self.costs.tick)).sum())

    def trades(self, part: slice | None = None) -> list[Trade]:
        """The trades, or a `part` of them, with prices and quantities as a person would write them."""
        if part is not None:
            return replace(self, log=self.log[part]).trades()
        places, digits = decimals(self.costs.tick), decimals(self.costs.qty_step)
        return [
            Trade(
                "long" if row[sim.POSITION] > 0 else "short",
                int(self.bars.time[int(row[sim.ENTRY_BAR])]),
                round(row[sim.ENTRY_PRICE], places),
                int(self.bars.time[int(row[sim.EXIT_BAR])]),
                row[sim.EXIT_PRICE] if row[sim.REASON] == sim.STILL_OPEN else round(row[sim.EXIT_PRICE], places),
                round(abs(row[sim.POSITION]), digits),
                pnl,
                _REASONS[int(row[sim.REASON]) % sim.AT_OPEN],
                row[sim.REASON] >= sim.BOTH,
            )
            for row, pnl in zip(self.log.tolist(), self.pnl.tolist(), strict=True)
        ]

    @cached_property
    def curves(self) -> Curves:
        log, closes, opens = self.log, self.bars.close[self.first :], self.bars.open[self.first :]
        bounds = np.zeros(2 * len(log) + 2, np.int64)  # flat and held stretches take turns
        bounds[1:-1], bounds[-1] = log[:, [sim.ENTRY_BAR, sim.EXIT_BAR]].ravel() - self.first, len(closes)
        if len(log) > self.closed:
            bounds[-2] = len(closes)
        cash, position = np.full(len(bounds) - 1, self.capital), np.zeros(len(bounds) - 1)
        cash[1:], position[1::2] = log[:, [sim.CASH_HELD, sim.CASH_AFTER]].ravel(), log[:, sim.POSITION]
        lengths = np.diff(bounds)
        cash, position = np.repeat(cash, lengths), np.repeat(position, lengths)
        equity = position * closes  # in place from here on, since fresh memory costs more than arithmetic
        equity += cash
        returns = _share(np.diff(equity), equity[:-1])
        position *= opens
        cash += position
        w = _share(position[1:], cash[1:])

        inside = log[log[:, sim.REASON] % sim.BOTH <= sim.WON]
        if not len(inside):
            return Curves(equity, returns, returns, w)
        at, size = inside[:, sim.EXIT_BAR].astype(np.int64) - self.first - 1, inside[:, sim.POSITION]
        per_price = (size - self.costs.fee * np.abs(size)) / equity[at]
        x, u = returns.copy(), returns.copy()
        x[at] += (inside[:, sim.WORST_PRICE] - inside[:, sim.EXIT_PRICE]) * per_price
        u[at] += (closes[at + 1] - inside[:, sim.EXIT_PRICE]) * per_price
        w[at] = _share(size * opens[at + 1], inside[:, sim.CASH_HELD] + size * opens[at + 1])
        return Curves(equity, x, u, w)


def _share(part: Floats, equity: Floats) -> Floats:
    """Divide `part` by equity, in place. It is 0 once the account is ruined."""
    part /= equity if not len(equity) or equity.min() > 0 else np.where(equity > 0, equity, np.inf)
    return part
