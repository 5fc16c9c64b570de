"""Reads a rule's position and waiting orders after the last close."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from arenalab.core.bars import Bars, Costs, decimals
from arenalab.core.progress import Progress
from arenalab.core.signals import Holdings, Signal, WaitingOrder
from arenalab.core.times import iso
from arenalab.engine.fast_signal import fast_holdings
from arenalab.engine.general.records import LIVE, WAITING
from arenalab.engine.general.results import GeneralReplay
from arenalab.engine.run import Engine
from arenalab.ir.arithmetic import Values
from arenalab.ir.program import Command, Reason
from arenalab.ir.rule import Rule
from arenalab.passes.lower import lowered
from arenalab.passes.tier import tier

_ENTRIES = (Command.ENTRY, Command.ORDER, Command.POSITION_ENTRY)


def signal_of(dataset: str, rule: Rule, values: Values, bars: Bars, first: int, costs: Costs) -> Signal:
    """The signal after one run from bar index `first` to the last bar."""
    read = fast_holdings if tier(rule) == "fast" else general_holdings
    held, entry_price, equity, orders = read(rule, values, bars, first, costs)

    def share(qty: float | None, level: float | None = None) -> float | None:
        value = (qty or 0) * abs(level or float(bars.close[-1])) * costs.point_value
        return float(f"{value / equity:.2g}") if value and equity > 0 else None

    whole = [each for each in orders if each.reason != "entry" and not each.after_entry and each.qty == abs(held)]
    return Signal(
        dataset=dataset,
        as_of=iso(bars.time[-1]),
        position="long" if held > 0 else "short" if held else "flat",
        qty=abs(held),
        entry_price=entry_price,
        stop=(max if held > 0 else min)((each.stop for each in whole if each.stop), default=None),
        target=(min if held > 0 else max)((each.limit for each in whole if each.limit), default=None),
        orders=[
            replace(each, share=share(each.qty, each.limit or each.stop)) if each.reason == "entry" else each
            for each in orders
        ],
        share=share(abs(held)),
    )


def general_holdings(rule: Rule, values: Values, bars: Bars, first: int, costs: Costs) -> Holdings:
    """What the general tier's broker holds, and has in its book, after a run of a rule of either tier."""
    (replay,) = Engine(rule, bars, first, costs, Progress(), lowered(rule, bars)).replay([values])
    assert isinstance(replay, GeneralReplay)
    lots = replay.log[replay.closed :]
    held = round(float(lots["qty"].sum()), decimals(costs.qty_step))
    entry = float(np.average(lots["entry_price"], weights=lots["qty"])) if held else None
    entry = entry and round(entry, decimals(costs.tick) + 4 * (len(lots) > 1))
    return Holdings(held, entry, float(replay.curves.equity[-1]), list(_Book(replay, held).orders()))


class _Book:
    """The broker's book in a trader's terms, without the orders that can no longer fill. `held` is signed."""

    def __init__(self, replay: GeneralReplay, held: float) -> None:
        self.costs, self.held = replay.costs, held
        waiting = [row for row in replay.orders if row["state"] in (LIVE, WAITING)]
        self.entries = [row for row in waiting if row["command"] in _ENTRIES]
        self.closes = [row for row in waiting if row["command"] == Command.CLOSE]
        self.exits = [row for row in waiting if row["command"] in (Command.EXIT, Command.POSITION_EXIT)]

    def orders(self) -> Iterator[WaitingOrder]:
        left = abs(self.held)
        for row in self.closes:
            if qty := min(self._qty(row), left):
                yield self._order(row, qty, Reason(row["reason"]).name.lower())
                left = round(left - qty, decimals(self.costs.qty_step))
        for row in self.entries:
            if left and row["is_market"] and row["direction"] * self.held < 0 and row["command"] != Command.ORDER:
                yield self._order(row, left, "reversal")
                left = 0.0
            size = None if row["budget"] else self._qty(row)
            yield self._order(row, size, "entry", self._price(row["limit"]), self._price(row["stop"]))
        for row in self.exits:
            after_entry = bool(row["state"] == WAITING)
            opened = [self._qty(entry) for entry in self.entries if entry["direction"] == -row["direction"]]
            if not (opened if after_entry else left):
                continue
            size = min(self._qty(row), opened[0] if after_entry else left) or None
            stops = [self._price(row[name]) for name in ("stop", "trail_stop")]
            if stop := (min if row["direction"] > 0 else max)(filter(None, stops), default=None):
                yield self._order(row, size, Reason(row["reason"]).name.lower(), None, stop, after_entry)
            if limit := self._price(row["limit"]):
                yield self._order(row, size, Reason(row["limit_reason"]).name.lower(), limit, None, after_entry)

    def _qty(self, row: np.void) -> float:
        return round(float(row["steps"]) * self.costs.qty_step, decimals(self.costs.qty_step))

    def _price(self, ticks: float) -> float | None:
        return round(float(ticks) * self.costs.tick, decimals(self.costs.tick)) if 0 < ticks < math.inf else None

    @staticmethod
    def _order(
        row: np.void,
        qty: float | None,
        reason: str,
        limit: float | None = None,
        stop: float | None = None,
        after_entry: bool = False,
    ) -> WaitingOrder:
        return WaitingOrder(
            "buy" if row["direction"] > 0 else "sell",
            ("stop_limit" if stop else "limit") if limit else "stop" if stop else "market",
            *(qty, reason, limit, stop, after_entry),
        )
