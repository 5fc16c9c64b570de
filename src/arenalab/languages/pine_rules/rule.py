"""The rule that a Pine strategy is. It has a program where an ArenaScript rule has sides."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import ClassVar

from arenalab.core.bars import Bars, Costs
from arenalab.core.errors import Code, LabError
from arenalab.core.times import Timeframe
from arenalab.ir.expr import Expr
from arenalab.ir.problems import Problem
from arenalab.ir.program import Command, Order, Program
from arenalab.ir.program_builder import Builder
from arenalab.ir.rule import Language, Rule, Setting, Side
from arenalab.languages.pine import Chart, PineScript, build_program
from arenalab.languages.pine.source import pine_error

_MOST_INPUTS_NAMED = 40  # a result has no room for more, so beyond this it names only those that were chosen


@dataclass(frozen=True, kw_only=True)
class PineRule(Rule):
    """A strategy with its inputs and properties chosen. Its `params` are the inputs that were given a range.

    `identity` is all that fingerprints hash of it, besides the capital. `failure` is set on a rule that stands in for
    one that stopped with this error, and sends no orders.

    `sides` and `expressions` raise, so that code written for ArenaScript cannot take it for a rule with no orders.
    """

    language: ClassVar[Language] = "pine"
    script: PineScript
    identity: Expr
    failure: LabError | None = None
    programs: dict[object, Program] = field(default_factory=dict, compare=False, repr=False)  # by chart

    @property
    def sides(self) -> dict[str, Side]:
        raise TypeError("a Pine rule has no sides: use its program")

    @property
    def fills_inside_bar(self) -> bool:
        return True

    @property
    def properties(self) -> dict[str, Setting]:
        return {name: each.value for name, each in self.script.properties.items()}

    @property
    def overrides(self) -> dict[str, Setting]:
        return {name: each.value for name, each in self.script.properties.items() if each.overridden}

    @property
    def open_dates(self) -> bool:
        return self.script.open_dates

    def named(self, values: Mapping[str, float]) -> dict[str, Setting]:
        used = [each for each in self.script.inputs if each.reaches_order or each.value != each.default]
        if len(used) > _MOST_INPUTS_NAMED:
            return self.chosen(values)
        return {each.name: each.value for each in used} | dict(values)

    def chosen(self, values: Mapping[str, float]) -> dict[str, Setting]:
        return {each.name: each.value for each in self.script.inputs if each.value != each.default} | dict(values)

    def own_costs(self, market: Costs) -> Costs:
        """What TradingView charges the script on a market with this tick, step and point value.

        A commission for each order is not among them: the program has that.
        """
        kind, value = self.properties["commission_type"], float(self.properties["commission_value"])
        return Costs(
            fee_bps=float(Decimal(repr(value)) * 100) if kind == "percent" else 0.0,
            slippage_ticks=int(self.properties["slippage"]),
            tick=market.tick,
            qty_step=market.qty_step,
            point_value=market.point_value,
            fee_per_unit=value if kind == "cash_per_contract" else 0.0,
        )

    @property
    def fee_per_order(self) -> float:
        """The script's commission for each order, in money. It is charged beside any `Costs`."""
        return float(self.properties["commission_value"]) * (self.properties["commission_type"] == "cash_per_order")

    def costs_on(self, market: Costs) -> Costs:
        own = self.own_costs(market)
        return replace(
            market,
            fee_bps=max(market.fee_bps, own.fee_bps),
            slippage_ticks=max(market.slippage_ticks, own.slippage_ticks),
            fee_per_unit=max(market.fee_per_unit, own.fee_per_unit),
        )

    def references(self, timeframe: Timeframe) -> list[str]:
        return sorted(set(self._datasets(timeframe).values()))

    def _datasets(self, timeframe: Timeframe) -> dict[str, str]:
        """For each other symbol that it requests, the id of the dataset with the shortest bars that it asks of it."""
        shortest: dict[str, Timeframe] = {}
        asked = [(each.symbol, each.timeframe or timeframe) for each in self.script.requests if each.symbol]
        for symbol, length in asked:
            shortest[_ticker(symbol)] = min(length, shortest.get(_ticker(symbol), length))
        return {symbol: f"{_ticker(symbol)}:{shortest[_ticker(symbol)]}" for symbol, _ in asked}

    def not_longer_than(self, timeframe: Timeframe) -> Timeframe | None:
        """The shortest timeframe that it requests of its own market, if that is shorter than `timeframe`."""
        own = (each.timeframe for each in self.script.requests if each.timeframe and not each.symbol)
        shortest = min(own, default=timeframe)
        return shortest if shortest < timeframe else None

    def shorter_requests(self, timeframe: Timeframe, dataset: str) -> LabError:
        """The refusal of its requests for bars of its own market that are shorter than a dataset's."""
        message = "This requests {0} bars, which are shorter than those of {1}. Use a dataset of {0} or less."
        return pine_error(
            Problem(each.line, each.column, Code.UNSUPPORTED, message.format(each.timeframe, dataset))
            for each in self.script.requests
            if each.timeframe and not each.symbol and each.timeframe < timeframe
        )

    def lines_reading(self, dataset: str) -> list[int]:
        """The lines that request the symbol of another dataset."""
        symbol = dataset.rpartition(":")[0]
        return sorted({each.line for each in self.script.requests if each.symbol and _ticker(each.symbol) == symbol})

    def reads(self, bars: Bars) -> list[Expr]:
        return list(self.program(bars).inputs)

    def program(self, bars: Bars) -> Program:
        """The program for these bars' chart. It also runs on the bars before a window, as it would on TradingView."""
        if self.failure:
            return Builder().finish()
        return self.program_on(Chart(bars.timeframe, bars.symbol, bars.timezone, bars.day_starts))

    def program_on(self, chart: Chart) -> Program:
        """The program for a chart, whose `datasets` are filled in here."""
        key = (chart.timeframe, chart.symbol, chart.timezone, chart.day_starts)
        if key not in self.programs:
            chart = replace(chart, datasets=self._datasets(chart.timeframe))
            built = build_program(self.script, chart, [param.name for param in self.params])
            self.programs[key] = replace(built, settings=built.settings._replace(warms_up=True))
        return self.programs[key]

    def entries(self, bars: Bars) -> list[Order]:
        """The program's orders that can open a position."""
        return [each for each in self.program(bars).orders if each.command in (Command.ENTRY, Command.ORDER)]


def _ticker(symbol: str) -> str:
    """TradingView's symbol without its exchange, as a dataset's id has it."""
    return "_".join(symbol.rpartition(":")[2].upper().split())
