"""Writes one side's entry order in Pine: its levels, its size, how long it waits, and the call that places it."""

from collections.abc import Iterator
from typing import assert_never

from arenalab.core.periods import day_shift
from arenalab.core.times import DAY
from arenalab.ir.expr import Expr, Op, joined
from arenalab.ir.rule import Measure
from arenalab.tradingview.export.calendar import bar_moment
from arenalab.tradingview.export.costs import cost_of_unit, equity, in_money
from arenalab.tradingview.export.expressions import SUM, UNARY
from arenalab.tradingview.export.general.expressions import written
from arenalab.tradingview.export.general.sides import SideCode, tightest
from arenalab.tradingview.export.literals import literal
from arenalab.tradingview.export.orders import in_price


class EntryCode(SideCode):
    """`longGoing` says that this bar's signal counts, and `longSteps` is the size of the order, or 0 if none waits."""

    @property
    def _prices(self) -> dict[str, Expr]:
        """The order's levels by their Pine variables. The last is the one that sizes and anchors it."""
        levels = {"Stop": self.side.stop, "Limit": self.side.limit}
        return {self.name + stem: level for stem, level in levels.items() if level}

    @property
    def price(self) -> str:
        """Pine code for the price at which this bar's signal is sized and anchored."""
        return f"{list(self._prices)[-1]}Now" if self.side.priced else "close"

    def state(self) -> Iterator[str]:
        """Declare what a waiting order keeps, and cancel it if it may wait no longer."""
        name, side = self.name, self.side
        if side.flat_at:
            yield f"bool {name}Late = {self._late(side.flat_at)}"
        if not side.priced:
            yield f"float {name}Steps = 0"
            return
        yield f"var float {name}Steps = 0"
        yield f"var int {name}Until = 0"
        yield from (f"var float {variable} = na" for variable in self._prices)
        ends = ["filled", "barred", f"bar_index >= {name}Until", *[f"{name}Late"] * bool(side.flat_at)]
        yield f"if {' or '.join(ends)}"
        yield f"    {name}Steps := 0"
        if side.limit and side.stop:
            yield f"if {self.best} {self.beyond}= {name}Stop {self.minus} 0.000001 * TICK  // the limit order is on"
            yield f"    {name}Stop := na"

    def _late(self, flat_at: int) -> str:
        """Pine code that says whether this bar ends at or after that minute of its trading day."""
        spec = self.writer.spec
        shift, moment = day_shift(spec.day_starts) % DAY, bar_moment(spec)
        first_open = ((flat_at * 60 + shift) % DAY or DAY) - spec.timeframe.seconds
        clock = f"hour({moment}) * 3600 + minute({moment}) * 60 + second({moment})"
        return "true" if first_open <= 0 else f"{f'({clock} + {shift}) % {DAY}' if shift else clock} >= {first_open}"

    def signal(self, counts: list[str]) -> Iterator[str]:
        """Work out the order that this bar's signal asks for. `counts` are further conditions for it to be sent."""
        name, side, pyramiding = self.name, self.side, self.writer.spec.rule.pyramiding
        needs = [f"{name}Signal", *counts, "not barred", *[f"not {name}Late"] * bool(side.flat_at)]
        needs.append(f"({self.not_held} or strategy.opentrades < {pyramiding})" if pyramiding > 1 else self.not_held)
        for variable, level in self._prices.items():
            way = self.sign if variable.endswith("Stop") else -self.sign
            yield f"float {variable}Now = {self.on_tick(self.writer.term(level).operand(UNARY), way)}"
            needs.append(f"{variable}Now > 0")
        values = dict.fromkeys(amount.value for _, amount in side.every_distance)
        needs += [f"{self.writer.term(value).operand(SUM)} > 0" for value in values if not self.is_positive(value)]
        if side.size.measure is Measure.RISK:
            yield from self._risk()
        yield f"float {name}Wanted = math.floor({self._size()} / STEP + 0.000001)"
        yield f"bool {name}Going = {' and '.join(needs)} and {name}Wanted > 0"

    def _risk(self) -> Iterator[str]:
        """Declare the shortest distance to a stop."""
        term = self.writer.term
        gaps = [in_price(stop, term(stop.value).operand(UNARY), self.price) for stop in self.side.stops]
        if self.side.stop_at:
            lines, level = written(self.writer, self.side.stop_at, None)
            yield from lines
            high, low = (self.price, level.operand(UNARY))[:: self.sign]
            gaps.append(f"{high} > {low} ? {high} - {low} : na")
        yield f"float {self.name}Risk = {tightest(gaps, -1)}"

    def _size(self) -> str:
        """The quantity, before it is rounded down to the quantity step."""
        spec, size = self.writer.spec, self.writer.term(self.side.size.value)
        costs, leverage = spec.costs, spec.rule.leverage
        price = cost_of_unit(costs, self.price)
        match self.side.size.measure:
            case Measure.UNITS:
                return size.operand(UNARY)
            case Measure.PERCENT:
                return f"{equity(costs)} * math.min({size.text}, {literal(100 * leverage)}) / 100 / {price}"
            case Measure.RISK:
                at_risk = (
                    f"divide({equity(costs)} * {size.operand(UNARY)} / 100, {in_money(costs, f'{self.name}Risk')})"
                )
                return f"math.min({at_risk}, {equity(costs)} * {literal(leverage)} / {price})"
            case Measure.TICKS | Measure.PRICE:
                raise ValueError(f"A size cannot be measured in {self.side.size.measure}.")
            case _:
                assert_never(self.side.size.measure)

    def exit_condition(self) -> Iterator[str]:
        """Declare `longExit`, if the side has an exit condition or `signal_exit`."""
        side = self.side
        reasons = [*[side.exit] * bool(side.exit), *[Expr(Op.NOT, (side.hold,))] * side.signal_exit]
        if reasons:
            lines, test = written(self.writer, joined(Op.OR, filter(None, reasons)), f"{self.name}Held")
            yield from [f"bool {self.name}Held = {self.held}"] * bool(lines)
            yield from lines
            yield f"bool {self.name}Exit = {test.text}"

    def take_signal(self) -> Iterator[str]:
        """Make this bar's signal the side's order."""
        yield f"{self.name}Steps := {self.name}Wanted"
        if self.side.valid:
            yield f"{self.name}Until := bar_index + {self.writer.integer(self.side.valid)}"
        yield from (f"{variable} := {variable}Now" for variable in self._prices)

    def place(self, other: "EntryCode | None", other_has_levels: bool) -> Iterator[str]:
        """Place the side's order.

        An order with a level keeps the size that it was placed with. So one that reverses a position includes that
        position's size, and shares a group with its exits, each of which reduces it by what it closes.
        """
        steps, start = f"{self.name}Steps", f'"{self.entry_id}", strategy.{self.name}'
        has_rival = bool(other and other.side.priced and self.side.priced)
        levels = "".join(f", {each.removeprefix(self.name).lower()}={each}{'Now' * has_rival}" for each in self._prices)
        cancels = ', oca_name="entries", oca_type=strategy.oca.cancel' * has_rival
        sent = f"{self.name}Sent" if has_rival else f"{steps} > 0"
        if not (self.side.priced and other):
            yield f"if {sent}"
            yield f"    strategy.entry({start}, qty={self.units(steps)}{levels})"
            return
        group = ', oca_name="position", oca_type=strategy.oca.reduce' if other_has_levels else cancels
        yield f"if {sent} and {other.held} and staying"
        yield f"    strategy.order({start}, qty={self.units(f'({steps} + heldSteps)')}{levels}{group})"
        yield f"else if {sent} and strategy.position_size {other.beyond} 0"
        yield f"    strategy.order({start}, qty={self.units(steps)}{levels})"
        yield f"else if {sent}"
        yield f"    strategy.entry({start}, qty={self.units(steps)}{levels}{cancels})"
