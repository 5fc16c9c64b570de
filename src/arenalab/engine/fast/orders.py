"""Turns a rule's entries, exits and sizes into the two tables of numbers from which the simulator reads a variant."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.core.bars import MAX_BARS
from arenalab.engine.fast import simulate as sim
from arenalab.engine.signals.plan import oriented
from arenalab.engine.signals.running import NodeResults
from arenalab.ir.expr import Expr, Kind, Op, joined, number
from arenalab.ir.rule import Amount, Measure, Rule, Side
from arenalab.passes.expand import expand
from arenalab.passes.tier import general_forms

_UNITS = {Measure.PERCENT: sim.PERCENT, Measure.TICKS: sim.TICKS, Measure.PRICE: sim.PRICE}
_SIZINGS = {Measure.PERCENT: sim.OF_EQUITY, Measure.UNITS: sim.IN_UNITS, Measure.RISK: sim.BY_RISK}
_DISTANCE_ROWS = slice(sim.DISTANCE_ROW, sim.DISTANCE_UNIT)


class VariantParams(NamedTuple):
    """The simulator's two tables for some variants. `simulate.py` names the columns."""

    int_params: Ints  # (variants, 2 sides, INT_COLUMNS)
    float_params: Floats  # (variants, 2 sides, FLOAT_COLUMNS)


@dataclass(frozen=True)
class OrderTables:
    """The expression behind each cell of the two tables, by (side, column). A cell that is not named holds 0."""

    int_cells: dict[tuple[int, int], Expr]
    float_cells: dict[tuple[int, int], Expr]
    variant_seconds: float = 4e-10  # modelled, for one variant's trades on one bar

    @classmethod
    def of(cls, rule: Rule) -> "OrderTables":
        if forms := general_forms(rule):
            raise ValueError(f"the fast tier cannot run {', '.join(forms)}")
        orders = cls({}, {})
        for index, side in enumerate((rule.long, rule.short)):
            if side:
                for table, cells in zip((orders.int_cells, orders.float_cells), _cells(side), strict=True):
                    table.update({(index, column): oriented(expand(expr)) for column, expr in cells.items()})
        return orders

    @property
    def roots(self) -> list[Expr]:
        """Every expression that must be computed to fill the tables."""
        return [*self.int_cells.values(), *self.float_cells.values()]

    @property
    def level_inputs(self) -> list[Expr]:
        """What the search for a stop or a target depends on, besides its signal bar. Empty if the rule has none."""
        int_cells = [(column, expr) for (_, column), expr in self.int_cells.items()]
        if not any(column == sim.HAS_LEVELS and expr.value for column, expr in int_cells):
            return []
        factors = [expr for (_, column), expr in self.float_cells.items() if column != sim.SIZE]
        return factors + [expr for column, expr in int_cells if sim.DISTANCE_ROW <= column < sim.DISTANCE_UNIT]

    def fill(self, results: NodeResults, shape: tuple[int, ...]) -> VariantParams:
        """The tables for a tile with `shape` values of each param, in grid order."""
        int_params = np.zeros((*shape, 2, sim.INT_COLUMNS), np.int64)
        float_params = np.zeros((*shape, 2, sim.FLOAT_COLUMNS))
        for (side, column), expr in self.int_cells.items():
            int_params[..., side, column] = np.rint(results[expr])
        for (side, column), expr in self.float_cells.items():
            float_params[..., side, column] = results[expr]
            if column != sim.SIZE and self.int_cells[side, sim.DISTANCE_UNIT + column].value != sim.ABSENT:
                usable = (results[expr] > sim.EQUAL) & (results[expr] < np.inf)
                has_series = results[self.int_cells[side, sim.DISTANCE_ROW + column]] >= 0
                int_params[..., side, sim.CHECK_DISTANCES] |= ~usable | has_series
        return VariantParams(int_params.reshape(-1, 2, sim.INT_COLUMNS), float_params.reshape(-1, 2, sim.FLOAT_COLUMNS))


def _cells(side: Side) -> tuple[dict[int, Expr], dict[int, Expr]]:
    """One side's expressions by column: those of `int_params`, and those of `float_params`."""
    int_cells = {
        sim.ENTRY_SIGNAL: side.entry,
        sim.TIMEOUT: side.timeout or number(MAX_BARS),
        sim.COOLDOWN: side.cooldown or number(0),
        sim.ARM_NEXT_BAR: number(side.arm_next_bar),
        sim.SIZING: number(_SIZINGS[side.size.measure]),
        sim.HAS_LEVELS: number(bool(side.distances)),
    }
    float_cells = {sim.SIZE: side.size.value}
    exits = [Expr(Op.NOT, (side.hold,))] if side.signal_exit else []
    if side.exit:
        int_cells[sim.EXIT_CONDITION] = side.exit
        exits.append(side.exit)
    if exits:
        int_cells[sim.EXIT_SIGNAL] = joined(Op.OR, exits)
    distances = {sim.STOP: side.stop_loss, sim.TARGET: side.take_profit, sim.TRAIL: side.trailing_stop}
    for which, distance in distances.items():
        float_cells[which], int_cells[sim.DISTANCE_ROW + which] = _factor_and_series(distance)
        int_cells[sim.DISTANCE_UNIT + which] = number(_UNITS[distance.measure] if distance else sim.ABSENT)
    return int_cells, float_cells


def _factor_and_series(distance: Amount | None) -> tuple[Expr, Expr]:
    """A distance as a constant times a series (-1 for none), so that `mult * ATR(14)` needs one row for any mult."""
    value = distance.value if distance else number(0)
    if value.kind is Kind.CONSTANT:
        return value, number(-1)
    if value.op is Op.MULTIPLY:
        for factor, series in (value.args, value.args[::-1]):
            if factor.kind is Kind.CONSTANT:
                return factor, series
    return number(1), value


def group_by_exits(variants: VariantParams) -> tuple[Ints, Ints]:
    """An order in which variants with the same stops and targets are neighbours, and the exit key of each in it.

    Keys count the groups from 1, and are all 0 if there is nothing to share. Within a group the longest timeout goes
    first, since its searches serve the shorter ones.
    """
    int_params, float_params = variants
    count = len(int_params)
    if count == 1 or not int_params[0, :, sim.HAS_LEVELS].any():
        return np.arange(count), np.zeros(count, np.int64)
    rows, factors = int_params[:, :, _DISTANCE_ROWS], float_params[:, :, : sim.SIZE]
    columns = [*rows.reshape(count, -1).T, *factors.reshape(count, -1).T]
    varying = [column for column in columns if (column != column[0]).any()]
    order = np.lexsort((-int_params[:, 0, sim.TIMEOUT], -int_params[:, 1, sim.TIMEOUT], *varying))
    starts_group = np.arange(count) == 0
    for column in varying:
        starts_group[1:] |= column[order[1:]] != column[order[:-1]]
    return order, np.cumsum(starts_group)
