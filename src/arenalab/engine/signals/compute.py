"""The CPU's back end for a plan: indicators into rows of series, and conditions into rows of bits."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from arenalab.core.alignment import last_closed
from arenalab.core.arrays import Bools, Floats, Ints
from arenalab.core.bars import Bars
from arenalab.core.periods import Periods, trading_clock, trading_days
from arenalab.core.progress import Progress
from arenalab.core.times import DAY, Timeframe, day_of_week
from arenalab.engine import kernels
from arenalab.engine.signals.plan import Plan, RowCounts, oriented
from arenalab.engine.signals.running import NodeResults, Operands, PlanRunner
from arenalab.indicators import TABLE, Indicator, Role
from arenalab.ir.arithmetic import OPERATIONS, Values
from arenalab.ir.expr import Expr, Kind, Op

if TYPE_CHECKING:
    from arenalab.engine.signals.for_pine import PineSeries

_MANY_PAIRS, _PAIRS_A_ROW = 150, 6  # from which on `bitwise.compare` gains by rounding its rows first
_CACHE_LINE = 8  # floats or words in a line of the CPU's cache


def words_for(bars: int) -> int:
    """The words in a row of bits, rounded up to whole lines of the CPU's cache."""
    return -(-bars // (64 * _CACHE_LINE)) * _CACHE_LINE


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


class _LongerBars(NamedTuple):
    """The bars of a higher timeframe, and how many of the dataset's own bars each one holds."""

    lengths: Ints
    bars: Bars


class Signals:
    """One thread's rows of series and of bits, which each tile overwrites.

    `values` is (rows, bars), with NaN where a series is undefined, and `series` is the same memory with padded rows.
    `bits` is (rows, words), and its row 0 is never set.
    """

    def __init__(self, bars: Bars, plan: Plan, rows: RowCounts, progress: Progress) -> None:
        self.bars, self.plan, self.progress = bars, plan, progress
        words = words_for(len(bars))
        stride = words * 64 + _CACHE_LINE  # rows start on a cache line, and staggered so as not to share cache sets
        raw = np.empty(rows.series * stride + _CACHE_LINE)
        self.series = raw[-raw.ctypes.data % 64 // 8 :][: rows.series * stride].reshape(rows.series, stride)
        self.series[:, len(bars) :] = np.nan
        self.values = self.series[:, : len(bars)]
        self.bits = np.empty((rows.bits + 1, words), np.uint64)
        self.bits[0] = 0
        self._runner = PlanRunner(plan, rows, self)
        self._longer_bars: dict[str, _LongerBars] = {}
        self._last_closed: dict[str, Ints] = {}

    def compute(self, values: Values) -> NodeResults:
        """Run the plan for these values of the params."""
        return self._runner.compute(values)

    def condition(self, row: int) -> Bools:
        """A row of bits as one boolean a bar."""
        return np.unpackbits(self.bits[row].view(np.uint8), count=len(self.bars), bitorder="little").view(np.bool_)

    def compare(self, left: Ints, right: Ints, levels: Floats, tests: Ints, rows: Ints) -> None:
        shared = _shared_rows(left, right)
        kernel = kernels.compare(math.inf if len(shared) else len(left) * len(self.bars))
        kernel(self.series, left, right, levels, tests, rows, self.bits, shared)

    def combine(self, operation: int, left: Ints, right: Ints, rows: Ints) -> None:
        kernels.combine(len(left) * self.bits.shape[1])(self.bits, operation, left, right, rows)

    def fill_series(self, node: Expr, operands: Operands, rows: Sequence[int]) -> None:
        if node.op is Op.CALL:
            self._fill_indicators(TABLE[node.name], operands, rows)
            return
        fetch = {Kind.SERIES: self.values.__getitem__, Kind.CONDITION: self.condition, Kind.CONSTANT: float}
        fetchers: list[Any] = [fetch[arg.kind] for arg in node.args]
        with np.errstate(all="ignore"):
            for given, row in zip(operands, rows, strict=True):
                self.progress.check()
                if node.op is Op.STEPPED:
                    self._for_pine.run_program(node, self.values[row], given)
                else:
                    self._fill_row(node, row, [get(each) for get, each in zip(fetchers, given, strict=True)])

    def _fill_indicators(self, entry: Indicator, operands: Operands, rows: Sequence[int]) -> None:
        """Run a loop from the first bar on which all its sources are defined. Its warm-up is NaN."""
        values, arguments = self.values, list(loop_arguments(entry, operands))
        warmups = [entry.warmup(*numbers) for _, numbers in arguments]
        steps = len(rows) * len(self.bars) * kernels.steps_on_each_bar(entry.name, max(warmups))
        loop = kernels.indicator(entry.name, steps)
        first_defined = cache(lambda row: _first_defined(values[row]))
        for (sources, numbers), warmup, row in zip(arguments, warmups, rows, strict=True):
            self.progress.check()
            first = max(map(first_defined, sources))
            first_value = first + warmup
            if first_value < len(self.bars):
                loop(values[row, first:], *[values[source, first:] for source in sources], *numbers)
            values[row, :first_value] = np.nan

    def _fill_row(self, node: Expr, row: int, operands: list[Any]) -> None:
        """Compute one series. Each operand is a float, or an array with a value for every bar."""
        out = self.values[row]
        match node.op:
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


def loop_arguments(entry: Indicator, operands: Operands) -> Iterator[tuple[Sequence[int], list[float]]]:
    """For each set of a loop's operands, the rows of its sources and then its numbers. A length is a whole number."""
    roles = [argument.role for argument in entry.arguments]
    count = roles.count(Role.SERIES)
    if not set(roles[count:]) <= {Role.LENGTH, Role.NUMBER}:
        raise ValueError(f"the loop {entry.name} must take its series first, and no condition")
    converters = [round if role is Role.LENGTH else float for role in roles[count:]]
    for given in operands:
        yield given[:count], [convert(each) for convert, each in zip(converters, given[count:], strict=True)]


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


def _shared_rows(left: Ints, right: Ints) -> Ints:
    """The rows of these pairs, if each is in so many that `bitwise.compare` gains by rounding them. Otherwise none."""
    if len(left) < _MANY_PAIRS or right.min() < 0:
        return left[:0]
    rows: Ints = np.union1d(left, right)
    return rows if len(left) >= _PAIRS_A_ROW * len(rows) else left[:0]
