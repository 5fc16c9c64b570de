"""Writes a rule's orders in Pine. Code for a feature, such as a cooldown, is written only if the rule uses it."""

from collections.abc import Callable, Iterator
from typing import assert_never

from arenalab.core.arrays import EQUAL
from arenalab.core.bars import decimals
from arenalab.ir.arithmetic import constant
from arenalab.ir.expr import Kind
from arenalab.ir.rule import Amount, Measure, Side
from arenalab.tradingview.export.costs import cost_of_unit, equity, equity_lines, in_money
from arenalab.tradingview.export.expressions import LOGICAL_OR, SUM, UNARY, ExpressionWriter

# For each exit distance of a side, how its Pine variables begin: `stopBy` is the distance, and `stopAt` the price.
_PREFIXES = {"stop_loss": "stop", "take_profit": "target", "trailing_stop": "trail"}


class OrderWriter:
    """Writes the order code that runs at each close. It reads `longSignal`, `shortExit` and the other signals."""

    def __init__(self, writer: ExpressionWriter) -> None:
        self.writer, self.spec, self.sides = writer, writer.spec, writer.spec.rule.sides
        sides = self.sides.values()
        self.exit_fields = [field for field in _PREFIXES if any(field in side.distances for side in sides)]
        self.varying_fields = [field for field in self.exit_fields if any(_varies(side, field) for side in sides)]
        self.trails = "trailing_stop" in self.exit_fields
        self.arms_late = any(side.arm_next_bar and side.distances for side in sides)
        self.counts_bars = self.arms_late or any(side.timeout for side in sides)

    def lines(self) -> list[str]:
        """The order code, line by line."""
        return [*self._state(), *self._decisions(), *self._market_orders(), *self._exit_orders()]

    def _by_side(self, sign: str, text: Callable[[Side], str]) -> str:
        """The sides' common text if they agree. Otherwise a choice between them on the sign of the variable `sign`."""
        long, *short = dict.fromkeys(map(text, self.sides.values()))
        return f"({sign} > 0 ? {long} : {short[0]})" if short else long

    def _for_sides(self, when: str, applies: Callable[[Side], bool]) -> list[str]:
        """The condition `when`, narrowed to the sides that it applies to. Empty if it applies to neither."""
        names = [name for name, side in self.sides.items() if applies(side)]
        if len(names) == len(self.sides):
            return [when]
        return [f"{when} and side {'>' if name == 'long' else '<'} 0" for name in names]

    def _state(self) -> Iterator[str]:
        """The variables that keep their values from bar to bar."""
        yield "var bool ruined = false"
        if self.counts_bars:
            yield "var int entryBar = 0"
        if self.exit_fields:
            yield "var int side = 0"
            kept = ["anchor", *["best"] * self.trails, *(f"{_PREFIXES[field]}By" for field in self.varying_fields)]
            yield from (f"var float {name} = na" for name in kept)
        if any(side.cooldown for side in self.sides.values()):
            last = "strategy.closedtrades.size(closedCount - 1)"
            bars = self._by_side(last, lambda side: self.writer.integer(side.cooldown) if side.cooldown else "0")
            yield "var int quietUntil = 0"
            yield "int closedCount = strategy.closedtrades"
            yield "if closedCount > closedCount[1]"
            yield f"    quietUntil := bar_index + {bars}"

    def _decisions(self) -> Iterator[str]:
        """Whether to enter or leave on this bar, and with what quantity."""
        yield from equity_lines(self.spec.costs)
        yield f"ruined := ruined or {equity(self.spec.costs)} <= 0"
        yield "bool finished = barTime >= LAST and not tradeOn"
        yield "float held = strategy.position_size"
        if len(self.sides) == 2:
            yield "int want = longSignal == shortSignal ? 0 : longSignal ? 1 : -1"
        else:
            yield f"int want = {'longSignal ? 1' if 'long' in self.sides else 'shortSignal ? -1'} : 0"
        yield f"float amount = {self._by_side('want', self._size)}"
        yield f"float quantity = math.floor(amount / STEP + 0.000001){times_step(self.spec.costs.qty_step)}"

        needs = ["want != 0", "want * held <= 0", "barTime >= START", "not finished", "not ruined", "quantity > 0"]
        if any(side.cooldown for side in self.sides.values()):
            needs.append("bar_index >= quietUntil")
        if (valid := self._by_side("want", self._distances_valid)) != "true":
            needs.append(valid)
        yield f"bool entering = {' and '.join(needs)}"

        reasons = ["finished", "ruined"]
        for name, side in self.sides.items():
            own = [f"{name}Exit"] if side.exit or side.signal_exit else []
            if side.timeout:
                own.append(f"bar_index + 1 - entryBar >= {self.writer.integer(side.timeout)}")
            held = f"held {'>' if name == 'long' else '<'} 0"
            reasons += own if len(self.sides) == 1 else [f"({held} and {reason})" for reason in own]
        yield f"bool leaving = held != 0 and not entering and ({' or '.join(reasons)})"

    def _size(self, side: Side) -> str:
        """The side's quantity, before it is rounded down to the quantity step."""
        size, costs = self.writer.term(side.size.value), self.spec.costs
        price = cost_of_unit(costs, "close")
        share = f"{equity(costs)} * {size.operand(UNARY)} / 100"
        match side.size.measure:
            case Measure.UNITS:
                return size.text
            case Measure.PERCENT:
                return f"{share} / {price}"
            case Measure.RISK:
                stops = [in_price(stop, self.writer.term(stop.value).operand(UNARY), "close") for stop in side.stops]
                nearest = stops[0] if len(stops) == 1 else f"math.min({', '.join(stops)})"
                return f"math.min(divide({share}, {in_money(costs, nearest)}), {equity(costs)} / {price})"
            case Measure.TICKS | Measure.PRICE:
                raise ValueError(f"A size cannot be measured in {side.size.measure}.")
            case _:
                assert_never(side.size.measure)

    def _distances_valid(self, side: Side) -> str:
        """A test that every exit distance is defined and above 0. Constants above 0 are left out of it."""
        to_check = [
            amount.value
            for field, amount in side.distances.items()
            if _varies(side, field) or not constant(amount.value, self.spec.values) > EQUAL
        ]
        return (
            " and ".join(f"{self.writer.term(value).operand(SUM)} > 0" for value in dict.fromkeys(to_check)) or "true"
        )

    def _market_orders(self) -> Iterator[str]:
        if self.exit_fields:
            yield "if entering or leaving"
            yield "    strategy.cancel_all()"
        yield "if leaving"
        yield '    strategy.close_all(comment=finished ? "end" : "out")'
        yield "if entering"
        yield '    strategy.entry(want > 0 ? "L" : "S", want > 0 ? strategy.long : strategy.short, qty=quantity)'
        if self.counts_bars:
            yield "    entryBar := bar_index + 1"
        if self.exit_fields:
            yield "    side := want"
            yield from self._anchor("close")
        for field in self.varying_fields:
            yield f"    {_PREFIXES[field]}By := {self._distance(field)}"

    def _anchor(self, price: str) -> Iterator[str]:
        yield f"    anchor := {price}"
        if self.trails:
            yield "    best := anchor"

    def _distance(self, field: str) -> str:
        def of(side: Side) -> str:
            return (
                self.writer.term(side.distances[field].value).operand(LOGICAL_OR) if field in side.distances else "na"
            )

        return self._by_side("want", of)

    def _exit_orders(self) -> Iterator[str]:
        """The stop and limit orders that close the position."""
        if not self.exit_fields:
            return
        yield "bool staying = held != 0 and not entering and not leaving"
        for when in self._for_sides(
            "staying and bar_index == entryBar", lambda side: side.arm_next_bar and self.arms_late
        ):
            yield f"if {when}"
            yield from self._anchor("strategy.position_avg_price")
        if self.trails:
            yield "if staying"
            yield "    best := side > 0 ? math.max(best, high) : math.min(best, low)"
        yield from map(self._level, self.exit_fields)
        stops = [f"{_PREFIXES[field]}At" for field in self.exit_fields if field != "take_profit"]
        levels = [f"stop={stops[0] if len(stops) == 1 else 'tighter(stopAt, trailAt, side)'}"] if stops else []
        levels += ["limit=targetAt"] * ("take_profit" in self.exit_fields)
        armed = self._for_sides("staying", lambda side: bool(side.distances))
        armed += self._for_sides("entering", lambda side: bool(side.distances) and not side.arm_next_bar)
        yield f"if {' or '.join(armed)}"
        yield f'    strategy.exit(side > 0 ? "L level" : "S level", side > 0 ? "L" : "S", {", ".join(levels)})'

    def _level(self, field: str) -> str:
        """Declare the price of a stop or target, rounded to a whole tick away from where it is measured."""
        prefix, origin = _PREFIXES[field], "best" if field == "trailing_stop" else "anchor"

        def gap(side: Side) -> str:
            if not (amount := side.distances.get(field)):
                return "na"
            value = f"{prefix}By" if field in self.varying_fields else self.writer.term(amount.value).operand(UNARY)
            return in_price(amount, value, origin)

        sign, direction = ("+", "side") if field == "take_profit" else ("-", "-side")
        price = f"{origin} {sign} side * {self._by_side('side', gap)}"
        return f"float {prefix}At = roundAway(({price}) / TICK, {direction}) * TICK"


def in_price(distance: Amount, value: str, origin: str) -> str:
    """Pine code for a distance in units of price. A percentage is taken of the price `origin`."""
    match distance.measure:
        case Measure.PERCENT:
            return f"{origin} * {value} / 100"
        case Measure.TICKS:
            return f"{value} * TICK"
        case Measure.PRICE:
            return value
        case Measure.UNITS | Measure.RISK:
            raise ValueError(f"A distance cannot be measured in {distance.measure}.")
        case _:
            assert_never(distance.measure)


def _varies(side: Side, field: str) -> bool:
    """Whether the distance changes from bar to bar, so that the signal bar's value must be kept."""
    return field in side.distances and side.distances[field].value.kind is not Kind.CONSTANT


def times_step(step: float) -> str:
    """Pine code that multiplies by the quantity step, and gives the float nearest to the decimal result.

    It uses one exact division. TradingView rounds an order's size down, so a size that is one bit short loses a whole
    step. Both a product with STEP and the result of `math.round` can be one bit short.
    """
    scale = 10 ** decimals(step)
    digits = round(step * scale)
    return (f" * {digits}" if digits != 1 else "") + (f" / {scale}.0" if scale != 1 else "")
