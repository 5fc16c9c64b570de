"""Runs a program's variants on the compiled machine."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from arenalab.core import income
from arenalab.core.arrays import Floats, Ints
from arenalab.core.bars import Bars, Costs
from arenalab.core.periods import trading_days
from arenalab.engine.fast import simulate as fast
from arenalab.engine.fast.results import Sums
from arenalab.engine.general import records
from arenalab.engine.general.clock import zone_table
from arenalab.engine.general.failures import failure, over_budget
from arenalab.engine.general.kernel import kernel
from arenalab.engine.general.machine import Machine
from arenalab.engine.general.records import Bar, Broker, ClosedTrade, Fill, Heap, dtype_of
from arenalab.engine.general.results import GeneralReplay
from arenalab.engine.signals.compute import Signals
from arenalab.engine.signals.plan import oriented
from arenalab.engine.signals.running import NodeResults
from arenalab.ir.expr import Expr, Op
from arenalab.ir.program import MORE_STEPS_PER_BAR, STEPS_PER_RUN, Do, Order, Program, Size, Term, TradeField
from arenalab.passes.expand import expand

MAX_LOG_ROWS = 4_000_000  # fills or trades of one replay, beyond four for each bar
_BAR, _BROKER, _FILL, _TRADE, _HEAP = map(dtype_of, (Bar, Broker, Fill, ClosedTrade, Heap))
_STEPS_PER_CALL = 20_000_000  # about a twentieth of a second, since a sweep can be cancelled only between calls
_STEP_SECONDS = 2e-9
_SLEEPING_STEPS = 8  # the modelled steps a bar of a program that sleeps

Records = NDArray[np.void]


class Runner:
    """A program on one window of bars, which trades from bar index `first`. It may be used by several threads.

    `roots` are the expressions that must be computed for it.
    """

    level_inputs = ()  # no variants share a search for stops, as they do on the fast tier

    def __init__(self, program: Program, bars: Bars, first: int, costs: Costs, capital: float) -> None:
        self.program, self.bars, self.first, self.costs, self.capital = program, bars, first, costs, capital
        self._inputs = [oriented(expand(expr)) for expr in program.inputs]
        self._varying = {register: expr for register, expr in program.constants if expr.op is not Op.NUMBER}
        self.roots: list[Expr] = [*self._inputs, *self._varying.values()]
        self._steps = _SLEEPING_STEPS if any(do is Do.SLEEP for do, *_ in program.code) else len(program.code)
        self._watched = _is_watched(program)
        self.variant_seconds = self._steps * _STEP_SECONDS  # modelled, for one bar

    def sweep(self, signals: Signals, results: NodeResults, shape: tuple[int, ...]) -> Sums:
        """The sums of a tile with `shape` values of each param, in grid order."""
        constants, rows = self.tables(results, shape)
        sums, machine, brokers = np.zeros((len(rows), fast.SUM_COLUMNS)), self._machine(signals), self._brokers()
        logs, done, count = (np.empty(0, _FILL), np.empty(0, _TRADE)), 0, 1
        while done < len(rows):
            signals.progress.check()
            part = slice(done, done + count)
            self._run(signals, machine, brokers, logs, constants[part], rows[part], sums[part])
            done, count = part.stop, max(1, _STEPS_PER_CALL // (int(brokers["work"][0]) + len(self.bars)))
        return Sums(sums)

    def replay(self, signals: Signals, constants: Floats, rows: Ints) -> GeneralReplay:
        """The exact run of the variant that has these rows of the `tables`."""
        machine, brokers, room = self._machine(signals), self._brokers(), len(self.bars) - self.first + 16
        while True:
            signals.progress.check()
            sums, logs = np.zeros((1, fast.SUM_COLUMNS)), (np.empty(room, _FILL), np.empty(room, _TRADE))
            fills = self._run(signals, machine, brokers, logs, constants[None], rows[None], sums)
            if brokers["status"][0] == records.FINE:
                break
            if room > MAX_LOG_ROWS + 4 * len(self.bars):
                raise over_budget(f"The run makes more than {room:,} fills or trades.", "Trade less, or on fewer bars.")
            room *= 4
        broker = brokers[0]
        return GeneralReplay(
            *(self.bars, self.first, self.costs, self.capital, Sums(sums)),
            fills=logs[0][:fills].copy(),
            log=logs[1][: broker["trade_count"]].copy(),
            orders=broker["orders"][: broker["order_count"]].copy(),
            unfunded_entries=int(broker["unfunded"]),
            mean_unspent=float(broker["unspent"] / max(broker["sized_orders"], 1)),
        )

    def fill_series(self, signals: Signals, constants: Floats, rows: Ints, out: Floats) -> None:
        """Run one variant of a STEPPED series' program, which writes its value on each bar to `out`."""
        out[:] = np.nan
        machine, logs = self._machine(signals)._replace(output=out), (np.empty(0, _FILL), np.empty(0, _TRADE))
        self._run(signals, machine, self._brokers(), logs, constants[None], rows[None], np.zeros((1, fast.SUM_COLUMNS)))

    def with_program(self, program: Program) -> "Runner":
        """A runner of another program, which shares this one's table of bars. Neither may have a risk rule."""
        other = Runner(program, self.bars, self.first, self.costs, self.capital)
        other._market = self._market
        return other

    def tables(self, results: NodeResults, shape: tuple[int, ...]) -> tuple[Floats, Ints]:
        """For each variant of a tile, the values of its constants that depend on params, and the rows of its inputs."""
        count = int(np.prod(shape))
        constants, rows = np.empty((*shape, len(self._varying))), np.empty((*shape, len(self._inputs)), np.int64)
        for at, expr in enumerate(self._varying.values()):
            constants[..., at] = results[expr]
        for at, expr in enumerate(self._inputs):
            rows[..., at] = results[expr]
        return constants.reshape(count, -1), rows.reshape(count, -1)

    def _run(
        self,
        signals: Signals,
        machine: Machine,
        brokers: Records,
        logs: tuple[Records, Records],
        constants: Floats,
        rows: Ints,
        sums: Floats,
    ) -> int:
        """Run some variants. It returns the last one's number of fills, and raises any failure but a full log."""
        varying = np.array(list(self._varying), np.int64)
        fills = kernel(signals.progress)(
            self._market, tuple(machine), brokers, logs, self._first_values, varying, constants, rows, sums
        )
        if (status := int(brokers["status"][0])) not in (records.FINE, records.LOG_FULL):
            raise failure(self.program, status, int(brokers["instruction"][0]), int(brokers["step_budget"][0]))
        return fills

    @cached_property
    def _market(self) -> tuple[Records, Floats, Ints]:
        """A `simulate.Market` as a plain tuple."""
        bars, table = self.bars, np.empty(len(self.bars), _BAR)
        for name in ("open", "high", "low", "close"):
            table[name] = np.floor(getattr(bars, name) / self.costs.tick + 0.5)
        table["open_price"], table["close_price"] = bars.open, bars.close
        table["market_return"] = np.append(0.0, income.growth(bars) - 1)
        table["high_first"] = bars.high - bars.open < bars.open - bars.low  # as on the fast tier
        table["new_day"] = self._watched and np.diff(trading_days(bars), prepend=-np.inf) != 0
        paid = np.zeros((2, len(bars) if income.has_income(bars, self.costs) else 0))
        if paid.size:
            paid[:, 1:] = income.carry_rates(bars, self.costs) * [[-1], [1]] * bars.close[:-1]
            paid += 0.0 if bars.dividends is None else bars.dividends
        block_ends = self.first + np.arange(1, fast.BLOCKS + 1) * (len(bars) - 1 - self.first) // fast.BLOCKS
        return table, paid, block_ends

    @cached_property
    def _first_values(self) -> Floats:
        """The registers before a run, without the constants that depend on params."""
        program, costs = self.program, self.costs
        # An instruction reads the registers `b` and `c` whatever they stand for, so every table's rows must be some.
        values = np.full(max(program.registers, *map(len, (program.inputs, program.histories, program.sizes))), np.nan)
        terms = [Term.FIRST_BAR, Term.TICK, Term.QTY_STEP, Term.POINT_VALUE, Term.CAPITAL]
        values[terms] = self.first, costs.tick, costs.qty_step, costs.point_value, self.capital
        for register, expr in program.constants:
            values[register] = expr.value
        return values

    @cached_property
    def _code_tables(self) -> tuple[Ints, Ints, Ints]:
        program = self.program
        return (
            np.array(program.code, np.int64),
            np.array(program.orders, np.int64).reshape(-1, len(Order._fields)),
            np.array(program.sizes, np.int64).reshape(-1, len(Size._fields)),
        )

    def _machine(self, signals: Signals) -> Machine:
        lengths = np.array([1 << (length - 1).bit_length() for length in self.program.histories], np.int64)
        uses = self._code_tables[0][:, 0]
        return Machine(
            *self._code_tables,
            histories=np.column_stack([np.cumsum(lengths) - lengths, lengths, np.zeros_like(lengths)]),
            remembered=np.empty(int(lengths.sum())),
            registers=np.empty(len(self._first_values)),
            rows=np.empty(len(self._inputs), np.int64),
            next_set=np.empty(len(self._inputs), np.int64),
            series=signals.series,
            bits=signals.bits,
            zones=zone_table([zone or self.bars.timezone for zone in self.program.zones]),
            heaps=np.empty(int(((uses >= Do.NEW_ARRAY) & (uses <= Do.SORT)).any()), _HEAP),  # type: ignore[arg-type]
            output=np.empty(0),
        )

    def _brokers(self) -> Records:
        """An array of one broker, with its settings."""
        brokers, costs = np.zeros(1, _BROKER), self.costs
        settings = {
            "capital": self.capital,
            "tick": costs.tick,
            "qty_step": costs.qty_step,
            "point_value": costs.point_value,
            "fee": costs.fee,
            "unit_fee": costs.unit_fee_in_points,
            "slippage": costs.slippage_ticks,
            "first_bar": self.first,
            "step_budget": STEPS_PER_RUN + MORE_STEPS_PER_BAR * len(self.bars),
            "watched": self._watched,
            **self.program.settings._asdict(),
        }
        for name, value in settings.items():
            brokers[name] = value
        return brokers


def _is_watched(program: Program) -> bool:
    """Whether the program has a risk rule, or reads a term or a field that `risk.observe` keeps up."""
    terms = range(Term.MAX_DRAWDOWN, Term.MOST_SHORT + 1)
    fields = (TradeField.MAX_RUNUP, TradeField.MAX_DRAWDOWN)
    return any(register in terms for register in program.registers_read()) or any(
        do is Do.LIMIT_RISK or (do in (Do.OPEN_TRADE, Do.CLOSED_TRADE) and b in fields) for do, _, b, _ in program.code
    )
