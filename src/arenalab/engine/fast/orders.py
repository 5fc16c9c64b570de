"""Turns a rule's sides into the simulator's tables, in which a variant is a row of indices and numbers."""

from dataclasses import dataclass

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.core.bars import MAX_BARS
from arenalab.engine.fast import simulate as sim
from arenalab.engine.signals.compute import Places
from arenalab.engine.signals.plan import oriented
from arenalab.ir.expr import Expr, Kind, Op, joined, number
from arenalab.ir.rule import Amount, Measure, Rule, Side
from arenalab.passes.expand import expand

_UNITS = {Measure.PERCENT: sim.PERCENT, Measure.TICKS: sim.TICKS, Measure.PRICE: sim.PRICE}
_SIZINGS = {Measure.PERCENT: sim.OF_EQUITY, Measure.UNITS: sim.IN_UNITS, Measure.RISK: sim.BY_RISK}


@dataclass(frozen=True)
class Orders:
    """The expression behind each cell (side, column) of the two tables. Cells that are not named hold 0."""

    ints: dict[tuple[int, int], Expr]
    reals: dict[tuple[int, int], Expr]

    @classmethod
    def of(cls, rule: Rule) -> "Orders":
        orders = cls({}, {})
        for m, side in enumerate((rule.long, rule.short)):
            if side:
                for table, cells in zip((orders.ints, orders.reals), _cells(side), strict=True):
                    table.update({(m, at): oriented(expand(expr)) for at, expr in cells.items()})
        return orders

    @property
    def roots(self) -> list[Expr]:
        return [*self.ints.values(), *self.reals.values()]

    @property
    def protective(self) -> list[Expr]:
        """What the search for a stop or a target depends on, besides its signal bar. Empty if there are none."""
        if not any(at == sim.GUARDED and expr.value for (_, at), expr in self.ints.items()):
            return []
        factors = [expr for (_, at), expr in self.reals.items() if at != sim.SIZE]
        return factors + [expr for (_, at), expr in self.ints.items() if sim.ROWS <= at < sim.UNITS]

    def tables(self, places: Places, shape: tuple[int, ...]) -> tuple[Ints, Floats]:
        """One row of each table for every variant of a box, in grid order."""
        ints, reals = np.zeros((*shape, 2, sim.INTS), np.int64), np.zeros((*shape, 2, sim.REALS))
        for (m, at), expr in self.ints.items():
            ints[..., m, at] = np.rint(places[expr])
        for (m, at), expr in self.reals.items():
            reals[..., m, at] = places[expr]
        for (m, at), expr in self.reals.items():
            if at != sim.SIZE and self.ints[m, sim.UNITS + at].value != sim.ABSENT:
                usable = (places[expr] > sim.EQUAL) & (places[expr] < np.inf)
                ints[..., m, sim.MAY_FAIL] |= ~usable | (places[self.ints[m, sim.ROWS + at]] >= 0)
        return ints.reshape(-1, 2, sim.INTS), reals.reshape(-1, 2, sim.REALS)


def _cells(side: Side) -> tuple[dict[int, Expr], dict[int, Expr]]:
    ints = {
        sim.SIGNAL: side.entry,
        sim.TIMEOUT: side.timeout or number(MAX_BARS),
        sim.COOLDOWN: side.cooldown or number(0),
        sim.NEXT_BAR: number(side.arm_next_bar),
        sim.SIZING: number(_SIZINGS[side.size.measure]),
        sim.GUARDED: number(bool(side.distances)),
    }
    reals = {sim.SIZE: side.size.value}
    leaving = [Expr(Op.NOT, (side.hold,))] if side.signal_exit else []
    if side.exit:
        ints[sim.CONDITION] = side.exit
        leaving.append(side.exit)
    if leaving:
        ints[sim.LEAVE] = joined(Op.OR, leaving)
    for k, distance in ((sim.STOP, side.stop_loss), (sim.TARGET, side.take_profit), (sim.TRAIL, side.trailing_stop)):
        reals[k], ints[sim.ROWS + k] = _factored(distance)
        ints[sim.UNITS + k] = number(_UNITS[distance.measure] if distance else sim.ABSENT)
    return ints, reals


def _factored(distance: Amount | None) -> tuple[Expr, Expr]:
    """A distance as a constant times a series (-1 for none), so that `mult * ATR(14)` needs one row for any mult."""
    value = distance.value if distance else number(0)
    if value.kind is Kind.CONSTANT:
        return value, number(-1)
    if value.op is Op.MULTIPLY:
        for factor, series in (value.args, value.args[::-1]):
            if factor.kind is Kind.CONSTANT:
                return factor, series
    return number(1), value


def sharing_order(ints: Ints, reals: Floats) -> tuple[Ints, Ints]:
    """An order in which variants with the same protective exits are neighbours, and a key (from 1) for each such run.

    The longest timeout goes first, since its searches serve the shorter ones. Without such exits every key is 0.
    """
    count = len(ints)
    if count == 1 or not ints[0, :, sim.GUARDED].any():
        return np.arange(count), np.zeros(count, np.int64)
    cells = [*ints[:, :, sim.ROWS : sim.UNITS].reshape(count, -1).T, *reals[:, :, : sim.SIZE].reshape(count, -1).T]
    exits = [cell for cell in cells if (cell != cell[0]).any()]
    order = np.lexsort((-ints[:, 0, sim.TIMEOUT], -ints[:, 1, sim.TIMEOUT], *exits))
    starts = np.arange(count) == 0
    for cell in exits:
        starts[1:] |= cell[order[1:]] != cell[order[:-1]]
    return order, np.cumsum(starts)
