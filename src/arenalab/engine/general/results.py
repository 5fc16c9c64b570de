"""The exact run of one variant on the general tier, read from its fill log and its list of trades."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from arenalab.core.arrays import Floats, Ints
from arenalab.core.bars import decimals
from arenalab.core.income import has_income
from arenalab.core.trades import Trade
from arenalab.engine.general.records import CLOSE, OPEN
from arenalab.engine.replay import Curves, Replay, per_equity
from arenalab.ir.program import Reason

_REASON_NAMES = np.array([reason.name.lower() for reason in Reason], object)


@dataclass(frozen=True, eq=False)
class GeneralReplay(Replay):
    """A trade here is a lot, or the part of one that a fill closed: one row of TradingView's list.

    The three arrays hold the records `Fill`, `ClosedTrade` and `Order`, which only the engine reads.
    """

    fills: NDArray[np.void]
    log: NDArray[np.void]  # the trades in the sequence in which they closed, and then the open ones
    orders: NDArray[np.void]  # the book after the last close
    unfunded_entries: int
    mean_unspent: float

    @property
    def unfunded(self) -> int:
        return self.unfunded_entries

    @property
    def unspent(self) -> float:
        return self.mean_unspent

    @property
    def bars_in_market(self) -> int:
        exposed = np.append(False, self.curves.exposure != 0)
        exposed[self.fills["bar"][self.fills["enters"]] - self.first] = True
        return int(np.count_nonzero(exposed))

    @property
    def entry_bars(self) -> Ints:
        return np.asarray(self.log["entry_bar"], np.int64)

    @property
    def exit_bars(self) -> Ints:
        return np.asarray(self.log["exit_bar"], np.int64)

    @property
    def opening_bars(self) -> Ints:
        return np.asarray(self.fills["bar"][self.fills["opens"]], np.int64)

    @property
    def closed(self) -> int:
        return int(np.count_nonzero(self.log["reason"] != Reason.OPEN))

    @property
    def ambiguous(self) -> int:
        return int(np.count_nonzero(self.log["ambiguous"]))

    @property
    def exit_reasons(self) -> set[str]:
        return {Reason(reason).name.lower() for reason in np.unique(self.log["reason"]).tolist()}

    @cached_property
    def pnl(self) -> Floats:
        return np.array(self.log["profit"], np.float64)

    @property
    def pnl_with_income(self) -> Floats:
        if not has_income(self.bars, self.costs):
            return self.pnl
        # What one unit held throughout gathers. A trade that leaves at a close is not held through that close.
        held, qty = np.ones(len(self.bars) - self.first), self.log["qty"]
        long, short = (np.subtract(*self._income_of(sign * held)) for sign in (1, -1))
        entered, left = self.entry_bars - self.first, self.exit_bars - self.first
        each = np.where(qty > 0, long[left] - long[entered], short[left] - short[entered])
        return np.asarray(self.pnl + np.abs(qty) * each)

    @property
    def paid(self) -> float:
        fills, costs = self.fills, self.costs
        slipped = np.abs(fills["qty"][fills["slipped"]]).sum() * costs.point_value * costs.slippage_ticks * costs.tick
        return float(fills["fee"].sum() + slipped)

    @property
    def max_leverage(self) -> float:
        entries = self.fills[self.fills["enters"]]
        value = entries["position"] * self.costs.point_value * entries["price"]
        return float(per_equity(np.abs(value), entries["cash"] + value).max(initial=0.0))

    def trades(self, part: slice | None = None) -> list[Trade]:
        log, time = self.log[part or slice(None)], self.bars.time
        exits = np.where(log["reason"] == Reason.OPEN, log["exit_price"], _tidied(log["exit_price"], self.costs.tick))
        columns = (
            np.where(log["qty"] > 0, "long", "short"),
            time[log["entry_bar"]],
            _tidied(log["entry_price"], self.costs.tick),
            time[log["exit_bar"]],
            exits,
            _tidied(np.abs(log["qty"]), self.costs.qty_step),
            log["profit"],
            _REASON_NAMES[log["reason"]],
            log["ambiguous"],
        )
        return list(map(Trade, *(column.tolist() for column in columns)))

    @cached_property
    def curves(self) -> Curves:
        """Equity, returns and exposure on every bar, rebuilt from the fills."""
        fills, point_value = self.fills, self.costs.point_value
        closes, opens = self.bars.close[self.first :], self.bars.open[self.first :]
        income = np.subtract(*self.dividends_and_carry) if has_income(self.bars, self.costs) else 0.0
        cash, qty = self._holdings(CLOSE)
        equity = qty * point_value * closes + cash + income
        equity[0] = self.capital  # the second bar bears the costs of a fill at the first close
        as_filled = per_equity(np.diff(equity), equity[:-1])
        cash, qty = self._holdings(OPEN)
        value = qty * point_value * opens
        exposure = per_equity(value[1:], (cash + income + value)[1:])
        doubtful = fills[fills["doubtful"]]
        if not len(doubtful) or len(closes) < 2:
            return Curves(equity, as_filled, as_filled, exposure)

        def lost(bars: Ints, money: Floats) -> Floats:
            """Some amounts of money as a share of equity, added up on their bars."""
            by_bar = np.bincount(np.maximum(bars, 1), money, len(closes) + 1)[1 : len(closes)]
            return per_equity(np.asarray(by_bar, np.float64), equity[:-1])

        at, bought = doubtful["bar"] - self.first, doubtful["qty"] * point_value
        to_close = (
            bought * (closes[at] - doubtful["price"]) + np.abs(bought) * self.costs.slippage_ticks * self.costs.tick
        )
        overnight = bought * (np.append(opens[1:], closes[-1])[at] - closes[at])
        moved = as_filled - lost(np.append(at, at + 1), np.append(to_close, overnight))
        return Curves(equity, as_filled - lost(at, doubtful["shortfall"]), moved, exposure)

    def one_bar_late(self) -> "GeneralReplay":
        """The same decisions, each carried out by a market order one bar after the first price that was sure to get.

        That price is a fill's own, unless the fill is in doubt: then it is the next open. Only the curves follow the
        late fills. The list of trades is still that of this run.
        """
        fills, bars, costs = self.fills.copy(), self.bars, self.costs
        fills["bar"] += 1 + fills["doubtful"]
        fills["part"][fills["doubtful"]] = OPEN
        fills = fills[fills["bar"] < len(bars)]
        price = np.where(fills["part"] == OPEN, bars.open[fills["bar"]], bars.close[fills["bar"]])
        fills["price"] = price + np.sign(fills["qty"]) * costs.slippage_ticks * costs.tick
        fills["cash"] = self.capital - np.cumsum(fills["qty"] * costs.point_value * fills["price"] + fills["fee"])
        fills["doubtful"], fills["shortfall"] = False, 0.0
        return replace(self, fills=fills)

    def quantities(self) -> Floats:
        return self._holdings(CLOSE)[1]

    def _holdings(self, part: int) -> tuple[Floats, Floats]:
        """Cash and signed quantity on each of the window's bars, after the fills at its OPEN or at its CLOSE."""
        fills = self.fills
        counts_from = fills["bar"] - self.first + (fills["part"] > part)
        lengths = np.diff(counts_from, prepend=0, append=len(self.bars) - self.first)
        return np.repeat(np.append(self.capital, fills["cash"]), lengths), np.repeat(
            np.append(0.0, fills["position"]), lengths
        )


def _tidied(values: Floats, step: float) -> Floats:
    """Whole numbers of a step, rounded to its decimals as `round` does. NumPy agrees while few digits are in use."""
    places = decimals(step)
    if places <= 22 and np.abs(values).max(initial=0.0) * 10.0**places < 2.0**48:
        return np.round(values, places)
    return np.array([round(value, places) for value in values.tolist()], np.float64)
