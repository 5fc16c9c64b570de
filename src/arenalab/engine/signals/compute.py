"""Carries out a plan on the CPU: indicators into rows of series, and conditions into rows of bits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arenalab.core.arrays import Bools, Floats, Ints
from arenalab.core.bars import Bars
from arenalab.core.periods import Periods
from arenalab.core.progress import Progress
from arenalab.core.times import DAY, Timeframe, day_of_week
from arenalab.engine.kernels import kernels
from arenalab.engine.signals import bitwise
from arenalab.engine.signals.plan import Plan, Step
from arenalab.indicators import TABLE, Role
from arenalab.ir.arithmetic import OPERATIONS, Values, constant_step
from arenalab.ir.expr import Expr, Kind, Op

_TESTS = {
    Op.ABOVE: bitwise.ABOVE,
    Op.BELOW: bitwise.BELOW,
    Op.AT_LEAST: bitwise.AT_LEAST,
    Op.AT_MOST: bitwise.AT_MOST,
    Op.EQUALS: bitwise.EQUALS,
    Op.DIFFERS: bitwise.DIFFERS,
    Op.CROSSES_ABOVE: bitwise.CROSSES_ABOVE,
    Op.CROSSES_BELOW: bitwise.CROSSES_BELOW,
}
_LOGIC = {Op.AND: bitwise.AND, Op.OR: bitwise.OR, Op.NOT: bitwise.NOT, Op.HISTORY: bitwise.SHIFT}
_LINE = 8  # numbers in a cache line

Places = dict[Expr, NDArray[Any]]
"""For a constant, its values; for any other node, its rows. Either has length 1 along the params that it ignores."""


def words_for(bars: int) -> int:
    """The words in a row of bits: whole strips."""
    return -(-bars // (64 * bitwise.STRIP)) * bitwise.STRIP


def _column(bars: Bars, name: str) -> Floats | Ints:
    if name == "date":
        return bars.clock // DAY
    if name == "dayofweek":
        return day_of_week(bars.clock)
    if name in ("hour", "minute"):
        return bars.clock % DAY // 3600 if name == "hour" else bars.clock % 3600 // 60
    values: Floats = getattr(bars, name)
    return values


def row_bytes(bars: int, rows: tuple[int, int]) -> int:
    """The memory of so many rows of series and of bits."""
    return (rows[0] * 64 + rows[1]) * 8 * words_for(bars)


@dataclass
class _State:
    """A plan part of the way through: the rows that each live node holds, and those of each kind that are free."""

    places: Places
    held: dict[Expr, Ints]
    free: dict[Kind, Ints]

    def copy(self) -> "_State":
        return _State(dict(self.places), dict(self.held), dict(self.free))


class Signals:
    """One thread's rows, reused from tile to tile. Row 0 of the bits is never set."""

    def __init__(self, bars: Bars, plan: Plan, rows: tuple[int, int], progress: Progress) -> None:
        self.bars, self.plan, self.progress, self.kernels = bars, plan, progress, kernels()
        words = words_for(len(bars))
        stride = words * 64 + _LINE  # rows start on a cache line, and staggered so as not to share cache sets
        raw = np.empty(rows[0] * stride + _LINE)
        self.series = raw[-raw.ctypes.data % 64 // 8 :][: rows[0] * stride].reshape(rows[0], stride)
        self.series[:, len(bars) :] = np.nan
        self.values = self.series[:, : len(bars)]
        self.bits = self._new_bits(rows[1] + 1, words)
        self._lasting: tuple[list[bytes], _State] | None = None
        self._longer: dict[str, tuple[Ints, Bars]] = {}

    def compute(self, values: Values) -> Places:
        """Run the plan for these values of the params. Its lasting steps run only if their values have changed."""
        plan = self.plan
        key = [np.asarray(each).tobytes() for name, each in values.items() if name != plan.moving]
        if not self._lasting or self._lasting[0] != key:
            self._lasting = None
            free = {Kind.SERIES: np.arange(len(self.series)), Kind.CONDITION: np.arange(1, len(self.bits))}
            self._lasting = key, self._advance(_State({}, {}, free), plan.steps[: plan.lasting], values)
        return self._advance(self._lasting[1].copy(), plan.steps[plan.lasting :], values).places

    def truth(self, row: int) -> Bools:
        """A row of bits, one value a bar."""
        return np.unpackbits(self._words(row).view(np.uint8), count=len(self.bars), bitorder="little").view(np.bool_)

    def _new_bits(self, rows: int, words: int) -> Any:
        bits = np.empty((rows, words), np.uint64)
        bits[0] = 0
        return bits

    def _words(self, row: int) -> Any:
        return self.bits[row]

    def _compare(self, left: Ints, right: Ints, levels: Floats, tests: Ints, rows: Ints) -> None:
        self.kernels.compare(self.series, left, right, levels, tests, rows, self.bits)

    def _combine(self, operation: int, left: Ints, right: Ints, rows: Ints) -> None:
        self.kernels.combine(self.bits, operation, left, right, rows)

    def _advance(self, state: _State, steps: Sequence[Step], values: Values) -> _State:
        places, held, free = state.places, state.held, state.free
        for step in steps:
            node, args = step.nodes[0], [places[arg] for arg in step.nodes[0].args]
            if node.kind is Kind.CONSTANT:
                places[node] = constant_step(node, args, values)
                continue
            shape = np.broadcast_shapes(*(arg.shape for arg in args))
            count = len(step.nodes) * math.prod(shape)
            rows, free[node.kind] = free[node.kind][:count].reshape(len(step.nodes), -1), free[node.kind][count:]
            held.update(zip(step.nodes, rows, strict=True))
            flat = [np.full(shape, arg).ravel() for arg in args]
            if node.kind is Kind.CONDITION:
                self._conditions(step.nodes, flat, rows)
                places.update((each, held[each].reshape(shape)) for each in step.nodes)
            else:
                places[node] = self._series(node, flat, rows[0]).reshape(shape)
            for done in step.frees:
                free[done.kind] = np.concatenate([held.pop(done), free[done.kind]])
        return state

    def _conditions(self, nodes: tuple[Expr, ...], args: list[NDArray[Any]], rows: Ints) -> None:
        node, left = nodes[0], args[0]
        if node.op in _TESTS:
            fixed = node.args[1].kind is Kind.CONSTANT
            right, levels = (np.full(len(left), -1), args[1]) if fixed else (args[1], np.zeros(len(left)))
            self._compare(left, right, levels, np.array([_TESTS[each.op] for each in nodes]), rows)
            return
        for right in args[1:] or args:
            self._combine(_LOGIC[node.op], left, np.rint(right).astype(np.int64), rows[0])
            left = rows[0]

    def _series(self, node: Expr, args: list[NDArray[Any]], rows: Ints) -> Ints:
        """Fill a row for each distinct set of operands, and say which row each set has."""
        given = list(zip(*(arg.tolist() for arg in args), strict=True)) if args else [()]
        distinct = dict(zip(dict.fromkeys(given), rows.tolist(), strict=False))
        fetch = {Kind.SERIES: self.values.__getitem__, Kind.CONDITION: self.truth, Kind.CONSTANT: float}
        fetchers: list[Any] = [fetch[arg.kind] for arg in node.args]
        with np.errstate(all="ignore"):
            for operands, row in distinct.items():
                self.progress.check()
                self._fill(node, row, [get(each) for get, each in zip(fetchers, operands, strict=True)])
        return np.array([distinct[each] for each in given])

    def _fill(self, node: Expr, row: int, operands: list[Any]) -> None:
        out = self.values[row]
        if node.op is Op.CALL:
            self._loop(node.name, out, operands)
        elif node.op is Op.COLUMN:
            out[:] = _column(self.bars, node.name)
        elif node.op is Op.LONGER:  # one value a period comes first; the rest of the row is never read back
            values = _column(self._periods(node.name)[1], node.args[0].name)
            out[: len(values)], out[len(values) :] = values, values[-1]
        elif node.op is Op.CLOSED:
            lengths = self._periods(node.name)[0]
            out[:] = np.repeat(np.append(np.nan, operands[0][: len(lengths) - 1]), lengths)
        elif node.op is Op.HISTORY:
            back = min(round(operands[1]), len(out))
            out[:back], out[back:] = np.nan, operands[0][: len(out) - back]
        elif node.op is Op.CHOOSE:
            out[:] = np.where(*operands)
        else:
            OPERATIONS[node.op](*operands, out=out)

    def _periods(self, timeframe: str) -> tuple[Ints, Bars]:
        """How many bars each longer bar holds, and the longer bars."""
        if timeframe not in self._longer:
            periods = Periods.of(self.bars, Timeframe.parse(timeframe))
            self._longer[timeframe] = periods.lengths, periods.longer_bars()
        return self._longer[timeframe]

    def _loop(self, name: str, out: Floats, operands: list[Any]) -> None:
        """Call a loop of the table from the first bar on which all its series are defined. Series come first."""
        entry, sources, numbers = TABLE[name], [], []
        for each, argument in zip(operands, entry.arguments, strict=True):
            if argument.role is Role.SERIES:
                sources.append(each)
            else:
                numbers.append(round(each) if argument.role is Role.LENGTH else each)
        first = max(map(_first_defined, sources))
        warm = first + entry.warmup(*numbers)
        if warm < len(out):
            self.kernels.loops[name](out[first:], *[source[first:] for source in sources], *numbers)
        out[:warm] = np.nan


def _first_defined(source: Floats) -> int:
    if math.isfinite(source[0]):
        return 0
    for part in (source[:1024], source):
        defined = np.isfinite(part)
        if defined[first := int(defined.argmax())]:
            return first
    return len(source)
