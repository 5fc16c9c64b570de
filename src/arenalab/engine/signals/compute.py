"""Carries out a plan on the CPU: indicators into rows of series, and conditions into rows of bits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, assert_never

import numpy as np
from numpy.typing import NDArray

from arenalab.core.alignment import last_closed
from arenalab.core.arrays import Bools, Floats, Ints
from arenalab.core.bars import Bars
from arenalab.core.periods import Periods, trading_clock, trading_days
from arenalab.core.progress import Progress
from arenalab.core.times import DAY, Timeframe, day_of_week
from arenalab.engine import kernels
from arenalab.engine.signals import bitwise
from arenalab.engine.signals.plan import Plan, RowCounts, Step, oriented
from arenalab.indicators import TABLE, Role
from arenalab.ir.arithmetic import OPERATIONS, Values, constant_step
from arenalab.ir.expr import Expr, Kind, Op

if TYPE_CHECKING:
    from arenalab.engine.signals.for_pine import PineSeries

_COMPARISONS = {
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
_CACHE_LINE = 8  # floats in a line of the CPU's cache

NodeResults = dict[Expr, NDArray[Any]]
"""For a constant node, its values. For any other, the indices of its rows of series or of bits.

Each array broadcasts to the tile's shape: it has length 1 along the params that the node does not read.
"""


def words_for(bars: int) -> int:
    """The words in a row of bits, rounded up to whole passes of `bitwise.compare`."""
    return -(-bars // (64 * bitwise.WORDS_PER_PASS)) * bitwise.WORDS_PER_PASS


def _column(bars: Bars, name: str) -> Floats | Ints:
    """A column's value on every bar. Dates and times are on the market's own clock."""
    match name:
        case "date":
            return trading_days(bars)
        case "month" | "dayofmonth" | "weekdays_left":
            return _calendar(bars.clock // DAY, name)
        case "tick" if bars.tick:
            return np.full(len(bars), bars.tick)
        case "dayofweek":
            return day_of_week(bars.clock)
        case "day_seconds":  # since the trading day began; only `flat_at` reads it
            return trading_clock(bars) % DAY
        case "hour":
            return bars.clock % DAY // 3600
        case "minute":
            return bars.clock % 3600 // 60
        case "open" | "high" | "low" | "close" | "volume":
            values: Floats = getattr(bars, name)
            return values
    raise ValueError(f"the engine has no column {name!r}")


def _calendar(days: Ints, name: str) -> Ints:
    """A calendar column for each of some days since 1970. It is worked out once for each date."""
    dates = np.arange(days.min(), days.max() + 1).astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    if name == "month":
        values = months.astype(np.int64) % 12 + 1
    elif name == "dayofmonth":
        values = (dates - months).astype(np.int64) + 1
    else:
        values = np.busday_count(dates + 1, (months + 1).astype("datetime64[D]"))
    return np.asarray(values[days - days.min()], np.int64)


def row_bytes(bars: int, rows: RowCounts) -> int:
    """The bytes that these rows take on so many bars."""
    return (rows.series * 64 + rows.bits) * 8 * words_for(bars)


@dataclass
class _PlanState:
    """A plan part of the way through: the rows that each live node holds, and those of each kind that are free."""

    results: NodeResults
    in_use: dict[Expr, Ints]
    free: dict[Kind, Ints]

    def copy(self) -> "_PlanState":
        return _PlanState(dict(self.results), dict(self.in_use), dict(self.free))


class _Cached(NamedTuple):
    """The state after a plan's cached steps, and the values of the params for which it holds."""

    key: list[bytes]
    state: _PlanState


class _LongerBars(NamedTuple):
    """The bars of a higher timeframe, and how many of the dataset's own bars each one holds."""

    lengths: Ints
    bars: Bars


class Signals:
    """One thread's rows of series and of bits, which each tile overwrites.

    `values` is (rows, bars), with NaN where a series is undefined, and `series` is the same memory with padded rows.
    `bits` is (rows, words), and its row 0 is never set. The GPU's subclass keeps the bits on the device.
    """

    def __init__(self, bars: Bars, plan: Plan, rows: RowCounts, progress: Progress) -> None:
        self.bars, self.plan, self.progress = bars, plan, progress
        words = words_for(len(bars))
        stride = words * 64 + _CACHE_LINE  # rows start on a cache line, and staggered so as not to share cache sets
        raw = np.empty(rows.series * stride + _CACHE_LINE)
        self.series = raw[-raw.ctypes.data % 64 // 8 :][: rows.series * stride].reshape(rows.series, stride)
        self.series[:, len(bars) :] = np.nan
        self.values = self.series[:, : len(bars)]
        self.bits = self._new_bits(rows.bits + 1, words)
        self._cached: _Cached | None = None
        self._longer_bars: dict[str, _LongerBars] = {}
        self._last_closed: dict[str, Ints] = {}

    def compute(self, values: Values) -> NodeResults:
        """Run the plan for these values of the params. Its cached steps run only if their values have changed."""
        plan = self.plan
        key = [np.asarray(each).tobytes() for name, each in values.items() if name != plan.inner_param]
        if not self._cached or self._cached.key != key:
            self._cached = None
            free = {Kind.SERIES: np.arange(len(self.series)), Kind.CONDITION: np.arange(1, len(self.bits))}
            self._cached = _Cached(
                key, self._run_steps(_PlanState({}, {}, free), plan.steps[: plan.cached_steps], values)
            )
        return self._run_steps(self._cached.state.copy(), plan.steps[plan.cached_steps :], values).results

    def condition(self, row: int) -> Bools:
        """A row of bits as one boolean a bar."""
        return np.unpackbits(self._words(row).view(np.uint8), count=len(self.bars), bitorder="little").view(np.bool_)

    def _new_bits(self, rows: int, words: int) -> Any:
        bits = np.empty((rows, words), np.uint64)
        bits[0] = 0
        return bits

    def _words(self, row: int) -> Any:
        return self.bits[row]

    def _compare(self, left: Ints, right: Ints, levels: Floats, tests: Ints, rows: Ints) -> None:
        kernels.compare()(self.series, left, right, levels, tests, rows, self.bits)

    def _combine(self, operation: int, left: Ints, right: Ints, rows: Ints) -> None:
        kernels.combine()(self.bits, operation, left, right, rows)

    def _run_steps(self, state: _PlanState, steps: Sequence[Step], values: Values) -> _PlanState:
        """Compute each step into free rows, then free the rows that no later step reads. It changes `state`."""
        results, in_use, free = state.results, state.in_use, state.free
        for step in steps:
            node, args = step.nodes[0], [results[arg] for arg in step.nodes[0].args]
            if node.kind is Kind.CONSTANT:
                results[node] = constant_step(node, args, values)
                continue
            shape = np.broadcast_shapes(*(arg.shape for arg in args))
            count = len(step.nodes) * math.prod(shape)
            rows, free[node.kind] = free[node.kind][:count].reshape(len(step.nodes), -1), free[node.kind][count:]
            in_use.update(zip(step.nodes, rows, strict=True))
            flat = [np.full(shape, arg).ravel() for arg in args]
            if node.kind is Kind.CONDITION:
                self._fill_conditions(step.nodes, flat, rows)
                results.update((each, in_use[each].reshape(shape)) for each in step.nodes)
            else:
                results[node] = self._fill_series(node, flat, rows[0]).reshape(shape)
            for done in step.frees:
                free[done.kind] = np.concatenate([in_use.pop(done), free[done.kind]])
        return state

    def _fill_conditions(self, nodes: tuple[Expr, ...], args: list[NDArray[Any]], rows: Ints) -> None:
        """Fill `rows`, which is (nodes, sets of operands). Only comparisons of one pair come several to a step."""
        node, left = nodes[0], args[0]
        if node.op in _COMPARISONS:
            constant = node.args[1].kind is Kind.CONSTANT
            right, levels = (np.full(len(left), -1), args[1]) if constant else (args[1], np.zeros(len(left)))
            self._compare(left, right, levels, np.array([_COMPARISONS[each.op] for each in nodes]), rows)
        elif node.op in _LOGIC:
            for right in args[1:] or args:  # `not` has one operand
                self._combine(_LOGIC[node.op], left, np.rint(right).astype(np.int64), rows[0])
                left = rows[0]
        else:
            raise ValueError(f"the engine cannot compute {node!r} as a condition")

    def _fill_series(self, node: Expr, args: list[NDArray[Any]], rows: Ints) -> Ints:
        """Fill a row for each distinct set of operands, and say which row each set has."""
        given = list(zip(*(arg.tolist() for arg in args), strict=True)) if args else [()]
        distinct = dict(zip(dict.fromkeys(given), rows.tolist(), strict=False))
        fetch = {Kind.SERIES: self.values.__getitem__, Kind.CONDITION: self.condition, Kind.CONSTANT: float}
        fetchers: list[Any] = [fetch[arg.kind] for arg in node.args]
        with np.errstate(all="ignore"):
            for operands, row in distinct.items():
                self.progress.check()
                if node.op is Op.STEPPED:
                    self._for_pine.run_program(node, self.values[row], operands)
                    continue
                self._fill_row(node, row, [get(each) for get, each in zip(fetchers, operands, strict=True)])
        return np.array([distinct[each] for each in given])

    def _fill_row(self, node: Expr, row: int, operands: list[Any]) -> None:
        """Compute one series. Each operand is a float, or an array with a value for every bar."""
        out = self.values[row]
        match node.op:
            case Op.CALL:
                self._indicator(node.name, out, operands)
            case Op.COLUMN:
                out[:] = _column(self.bars, node.name)
            case Op.LONGER:  # the row starts with one value for each longer bar, and the rest is never read back
                values = _column(self._longer(node.name).bars, node.args[0].name)
                out[: len(values)], out[len(values) :] = values, values[-1]
            case Op.CLOSED:  # each bar sees the longer bar before its own, which has closed
                lengths = self._longer(node.name).lengths
                out[:] = np.repeat(np.append(np.nan, operands[0][: len(lengths) - 1]), lengths)
            case Op.OTHER if node.inner:
                params = {param.name: value for param, value in zip(node.args, operands, strict=True)}
                out[:] = self._on_other_market(node.name, oriented(node.inner), params)
            case Op.APPLIED | Op.TIME | Op.REQUEST:
                self._for_pine.fill(node, out, operands)
            case Op.HISTORY:
                back = min(round(operands[1]), len(out))
                out[:back], out[back:] = np.nan, operands[0][: len(out) - back]
            case Op.CHOOSE | Op.IF:
                out[:] = np.where(*operands)
            case op if op in OPERATIONS:
                OPERATIONS[op](*operands, out=out)
            case _:
                raise ValueError(f"the engine cannot compute {node!r} as a series")

    def _on_other_market(self, name: str, series: Expr, values: Values) -> Floats:
        """A series computed on the bars of the reference `name`, as each of the market's own bars may read it."""
        other = self.bars.references[name].bars
        if name not in self._last_closed:
            self._last_closed[name] = last_closed(self.bars, other)
        return np.append(computed(series, other, values, self.progress), np.nan)[self._last_closed[name]]

    @cached_property
    def _for_pine(self) -> "PineSeries":
        from arenalab.engine.signals.for_pine import PineSeries  # so that a rule of the fast tier never loads it

        return PineSeries(self)

    def _longer(self, timeframe: str) -> _LongerBars:
        if timeframe not in self._longer_bars:
            periods = Periods.of(self.bars, Timeframe.parse(timeframe))
            self._longer_bars[timeframe] = _LongerBars(periods.lengths, periods.longer_bars())
        return self._longer_bars[timeframe]

    def _indicator(self, name: str, out: Floats, operands: list[Any]) -> None:
        """Run an indicator's loop from the first bar on which all its sources are defined. Its warm-up is NaN."""
        entry, sources, numbers = TABLE[name], [], []
        for operand, argument in zip(operands, entry.arguments, strict=True):
            match argument.role:
                case Role.SERIES:
                    sources.append(operand)
                case Role.LENGTH:
                    numbers.append(round(operand))
                case Role.NUMBER:
                    numbers.append(operand)
                case Role.CONDITION:
                    raise ValueError(f"the loop {name} cannot take a condition")
                case _:
                    assert_never(argument.role)
        first = max(map(_first_defined, sources))
        first_value = first + entry.warmup(*numbers)
        if first_value < len(out):
            kernels.indicator(name)(out[first:], *[source[first:] for source in sources], *numbers)
        out[:first_value] = np.nan


def computed(series: Expr, bars: Bars, values: Values, progress: Progress) -> Floats:
    """One variant's values of a series that `expand` and `oriented` have prepared."""
    plan = Plan([series])
    signals = Signals(bars, plan, plan.peak_rows(dict.fromkeys(values, 1)), progress)
    return np.asarray(signals.values[signals.compute(values)[series].item()])


def _first_defined(source: Floats) -> int:
    """The index of the first finite value, or the length if there is none. It is usually near the start."""
    if math.isfinite(source[0]):
        return 0
    for part in (source[:1024], source):
        defined = np.isfinite(part)
        if defined[first := int(defined.argmax())]:
            return first
    return len(source)
