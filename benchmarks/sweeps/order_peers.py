"""The default variant of each order rule in each peer. Indicators and signals are computed beforehand and not timed.

A peer returns the work to time, the variant-bars that it covers, and a function that reads the closed trades from the
work's result.
"""

import warnings
from pathlib import Path

import numba
import numpy as np
import pandas

from arenalab.core.bars import Bars, Costs
from arenalab.core.times import Timeframe
from benchmarks.sweeps.workloads import Workloads
from tests.support import pine_runtime

COPIES = 16  # vectorbt runs this many columns at once, so that its set-up is shared as in a sweep
SIGNAL, FIRST, SECOND, LATE, OPEN, HIGH, LOW, CLOSE = range(8)


def _inputs(name, columns):
    """A row for each bar: the signal, two levels or distances, whether the bar is late, and the prices."""
    close, known, minute = columns["close"], Workloads(columns), columns["time"] % 86_400 // 60
    if name == "limit":
        own = (known.rsi(2) < 20, np.floor(close * 99.7) / 100, close)
    elif name == "breakout":
        top, bottom = pandas.Series(columns["high"]).rolling(4).max(), pandas.Series(columns["low"]).rolling(4).min()
        levels = (each.where(minute == 45).ffill().to_numpy() for each in (top + 0.01, bottom - 0.01))
        own = ((minute >= 45) & (minute < 720), *levels)
    else:
        above = close > known.sma(30)
        own = (above & ~np.roll(above, 1), known.atr(14), close)
    return np.column_stack([*own, minute + 15 >= 1380, *(columns[each] for each in ("open", "high", "low", "close"))])


def with_vectorbt(name, columns):
    """Its signals cannot say these rules, so each is a compiled order function. That is written for the one rule."""
    import vectorbt
    from vectorbt.portfolio import nb
    from vectorbt.portfolio.enums import NoOrder

    @numba.njit
    def limit(c, rows, state):
        i, own = c.i, state[c.col]  # the order's level and last bar, and the entry's bar
        if c.position_now:
            return nb.order_nb(-c.position_now, rows[i, OPEN]) if i >= own[2] + 6 else NoOrder
        if i and rows[i - 1, SIGNAL] and i > own[2] + 6:
            own[0], own[1] = rows[i - 1, FIRST], i + 1
        if 0 < i <= own[1] and rows[i, LOW] <= own[0]:
            own[1], own[2] = 0, i
            return nb.order_nb(1.0, min(own[0], rows[i, OPEN]))
        return NoOrder

    @numba.njit
    def breakout(c, rows, state):
        i, own = c.i, state[c.col]  # whether it has traded today
        if rows[i, LATE]:
            own[0] = 0
            return nb.order_nb(-c.position_now, rows[i, CLOSE]) if c.position_now else NoOrder
        if i and not own[0] and rows[i - 1, SIGNAL]:
            if rows[i, HIGH] >= rows[i - 1, FIRST]:
                own[0] = 1
                return nb.order_nb(1.0, max(rows[i - 1, FIRST], rows[i, OPEN]))
            if rows[i, LOW] <= rows[i - 1, SECOND]:
                own[0] = 1
                return nb.order_nb(-1.0, min(rows[i - 1, SECOND], rows[i, OPEN]))
        return NoOrder

    @numba.njit
    def scale_out(c, rows, state):
        """One order a bar, which is faster than several, so an exit on the entry bar waits for the next."""
        i, own, held = c.i, state[c.col], c.position_now  # the stop, the anchor, the ATR and the entry price
        if not held:
            if i and rows[i - 1, SIGNAL] and rows[i - 1, FIRST] > 0:
                own[1], own[2], own[3] = rows[i - 1, CLOSE], rows[i - 1, FIRST], rows[i, OPEN]
                own[0] = own[1] - 2 * own[2]
                return nb.order_nb(2.0, rows[i, OPEN])
            return NoOrder
        if rows[i - 1, HIGH] >= own[3] + 1.5 * own[2]:
            own[0] = own[3]
        if rows[i, LOW] <= own[0]:
            return nb.order_nb(-held, min(own[0], rows[i, OPEN]))
        target = own[1] + (2 if held > 1 else 5) * own[2]
        return nb.order_nb(-1.0, max(target, rows[i, OPEN])) if rows[i, HIGH] >= target else NoOrder

    function = {"limit": limit, "breakout": breakout, "scale_out": scale_out}[name]
    rows, closes = _inputs(name, columns), np.asfortranarray(np.tile(columns["close"][:, None], COPIES))

    def run():
        portfolio = vectorbt.Portfolio.from_order_func(closes, function, rows, np.zeros((COPIES, 4)), init_cash=1e6)
        portfolio.total_return()
        return portfolio

    return run, closes.size, lambda portfolio: portfolio.trades.closed.count().iloc[0]


def with_backtesting(name, columns):
    """It has no cancelling group, so the breakout cancels and leaves a bar late."""
    import backtesting

    rows = _inputs(name, columns).tolist()

    class Limit(backtesting.Strategy):
        def init(self):
            self.placed = 0

        def cancel(self):
            for order in self.orders:
                order.cancel()

        def next(self):
            t = len(self.data) - 1
            if self.position:
                if t - self.trades[0].entry_bar >= 5:
                    self.position.close()
            elif rows[t][SIGNAL]:
                self.cancel()
                self.placed = t
                self.buy(size=1, limit=rows[t][FIRST])
            elif t - self.placed == 2:
                self.cancel()

    class Breakout(Limit):
        def next(self):
            row = rows[len(self.data) - 1]
            if row[LATE]:
                self.placed = 0
                self.position.close()
            elif self.position or not row[SIGNAL]:
                self.cancel()
            elif not self.placed and row[FIRST] > 0:
                self.placed = 1
                self.buy(size=1, stop=row[FIRST])
                self.sell(size=1, stop=row[SECOND])

    class ScaleOut(Limit):
        def next(self):
            row = rows[len(self.data) - 1]
            if not self.position and row[SIGNAL] and row[FIRST] > 0:
                self.atr = row[FIRST]
                for far in (2, 5):
                    self.buy(size=1, sl=row[CLOSE] - 2 * self.atr, tp=row[CLOSE] + far * self.atr)
            for trade in self.trades:
                if trade.sl < trade.entry_price <= row[HIGH] - 1.5 * self.atr:
                    trade.sl = trade.entry_price

    prices = {each.title(): columns[each] for each in ("open", "high", "low", "close")}
    frame = pandas.DataFrame(prices, pandas.to_datetime(columns["time"], unit="s"))
    test = backtesting.Backtest(frame, {"limit": Limit, "breakout": Breakout, "scale_out": ScaleOut}[name], cash=1e6)

    def run():
        with warnings.catch_warnings(action="ignore"):
            return test.run()

    return run, len(rows), lambda result: len(result["_trades"].groupby(["EntryBar", "ExitBar", "ExitPrice"]))


def with_pynecore(name, columns):
    """The rule's Pine twin. Its time includes its indicators, and the translation of the script."""
    source = Path(__file__).with_name("order_rules").joinpath(f"{name}.pine").read_text("utf-8")
    bars = Bars(*(columns[each] for each in ("time", "open", "high", "low", "close", "volume")), Timeframe(900))
    return (
        lambda: pine_runtime._run(source, bars, Costs(0, 0, 0.01, 0.0001), None)[0],
        len(bars),
        lambda trades: len({trade[:5] for trade in trades}),
    )


PEERS = {"vectorbt, order function": with_vectorbt, "backtesting.py": with_backtesting, "PyneCore": with_pynecore}
