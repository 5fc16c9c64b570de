"""Writes a rule's orders in Pine, with only the parts of the execution policy that the rule uses."""

from collections.abc import Callable, Iterator

from arenalab.core.arrays import EQUAL
from arenalab.core.bars import decimals
from arenalab.ir.arithmetic import constant
from arenalab.ir.expr import Kind
from arenalab.ir.rule import Amount, Measure, Side
from arenalab.tradingview.export.literals import literal
from arenalab.tradingview.export.series import EITHER, PREFIX, SUM, Writer

_STEMS = {"stop_loss": "stop", "take_profit": "target", "trailing_stop": "trail"}


class Orders:
    """The code that runs at each close, after `longSignal`, `shortExit` and their like are declared."""

    def __init__(self, writer: Writer) -> None:
        self.writer, self.spec, self.sides = writer, writer.spec, writer.spec.rule.sides
        sides = self.sides.values()
        self.fields = [field for field in _STEMS if any(field in side.distances for side in sides)]
        self.moving = [field for field in self.fields if any(_moves(side, field) for side in sides)]
        self.trails = "trailing_stop" in self.fields
        self.arms_late = any(side.arm_next_bar and side.distances for side in sides)
        self.counts_bars = self.arms_late or any(side.timeout for side in sides)

    def lines(self) -> list[str]:
        return [*self._state(), *self._decisions(), *self._market_orders(), *self._protection()]

    def _by_side(self, sign: str, text: Callable[[Side], str]) -> str:
        """One text if the sides agree, else a choice in brackets on the sign of a variable."""
        long, *short = dict.fromkeys(map(text, self.sides.values()))
        return f"({sign} > 0 ? {long} : {short[0]})" if short else long

    def _only(self, when: str, applies: Callable[[Side], bool]) -> list[str]:
        """The condition `when`, narrowed to the sides that it applies to; nothing if there is none."""
        names = [name for name, side in self.sides.items() if applies(side)]
        if len(names) == len(self.sides):
            return [when]
        return [f"{when} and side {'>' if name == 'long' else '<'} 0" for name in names]

    def _state(self) -> Iterator[str]:
        yield "var bool ruined = false"
        if self.counts_bars:
            yield "var int entryBar = 0"
        if self.fields:
            yield "var int side = 0"
            kept = ["anchor", *["best"] * self.trails, *(f"{_STEMS[field]}By" for field in self.moving)]
            yield from (f"var float {name} = na" for name in kept)
        if any(side.cooldown for side in self.sides.values()):
            last = "strategy.closedtrades.size(closedCount - 1)"
            bars = self._by_side(last, lambda side: self.writer.count(side.cooldown) if side.cooldown else "0")
            yield "var int quietUntil = 0"
            yield "int closedCount = strategy.closedtrades"
            yield "if closedCount > closedCount[1]"
            yield f"    quietUntil := bar_index + {bars}"

    def _decisions(self) -> Iterator[str]:
        yield "ruined := ruined or strategy.equity <= 0"
        yield "bool finished = barTime >= LAST and not tradeOn"
        yield "float held = strategy.position_size"
        if len(self.sides) == 2:
            yield "int want = longSignal == shortSignal ? 0 : longSignal ? 1 : -1"
        else:
            yield f"int want = {'longSignal ? 1' if 'long' in self.sides else 'shortSignal ? -1'} : 0"
        yield f"float amount = {self._by_side('want', self._size)}"
        yield f"float quantity = math.floor(amount / STEP + 0.000001){_times_step(self.spec.costs.qty_step)}"

        needs = ["want != 0", "want * held <= 0", "barTime >= START", "not finished", "not ruined", "quantity > 0"]
        if any(side.cooldown for side in self.sides.values()):
            needs.append("bar_index >= quietUntil")
        if (usable := self._by_side("want", self._usable)) != "true":
            needs.append(usable)
        yield f"bool entering = {' and '.join(needs)}"

        reasons = ["finished", "ruined"]
        for name, side in self.sides.items():
            own = [f"{name}Exit"] if side.exit or side.signal_exit else []
            if side.timeout:
                own.append(f"bar_index + 1 - entryBar >= {self.writer.count(side.timeout)}")
            held = f"held {'>' if name == 'long' else '<'} 0"
            reasons += own if len(self.sides) == 1 else [f"({held} and {reason})" for reason in own]
        yield f"bool leaving = held != 0 and not entering and ({' or '.join(reasons)})"

    def _size(self, side: Side) -> str:
        size, fee = self.writer.term(side.size.value), self.spec.costs.fee_bps
        if side.size.measure is Measure.UNITS:
            return size.text
        price = f"(close * (1 + {literal(fee)} / 10000.0))" if fee else "close"
        share = f"strategy.equity * {size.within(PREFIX)} / 100"
        if side.size.measure is Measure.PERCENT:
            return f"{share} / {price}"
        stops = [_in_price(stop, self.writer.term(stop.value).within(PREFIX), "close") for stop in side.stops]
        nearest = stops[0] if len(stops) == 1 else f"math.min({', '.join(stops)})"
        return f"math.min(divide({share}, {nearest}), strategy.equity / {price})"

    def _usable(self, side: Side) -> str:
        """Whether every distance is defined and above 0. A constant that is needs no test."""
        doubtful = [
            amount.value
            for field, amount in side.distances.items()
            if _moves(side, field) or not constant(amount.value, self.spec.values) > EQUAL
        ]
        return " and ".join(f"{self.writer.term(value).within(SUM)} > 0" for value in dict.fromkeys(doubtful)) or "true"

    def _market_orders(self) -> Iterator[str]:
        if self.fields:
            yield "if entering or leaving"
            yield "    strategy.cancel_all()"
        yield "if leaving"
        yield '    strategy.close_all(comment=finished ? "end" : "out")'
        yield "if entering"
        yield '    strategy.entry(want > 0 ? "L" : "S", want > 0 ? strategy.long : strategy.short, qty=quantity)'
        if self.counts_bars:
            yield "    entryBar := bar_index + 1"
        if self.fields:
            yield "    side := want"
            yield from self._anchor("close")
        for field in self.moving:
            yield f"    {_STEMS[field]}By := {self._distance(field)}"

    def _anchor(self, price: str) -> Iterator[str]:
        yield f"    anchor := {price}"
        if self.trails:
            yield "    best := anchor"

    def _distance(self, field: str) -> str:
        def of(side: Side) -> str:
            return self.writer.term(side.distances[field].value).within(EITHER) if field in side.distances else "na"

        return self._by_side("want", of)

    def _protection(self) -> Iterator[str]:
        if not self.fields:
            return
        yield "bool staying = held != 0 and not entering and not leaving"
        for when in self._only("staying and bar_index == entryBar", lambda side: side.arm_next_bar and self.arms_late):
            yield f"if {when}"
            yield from self._anchor("strategy.position_avg_price")
        if self.trails:
            yield "if staying"
            yield "    best := side > 0 ? math.max(best, high) : math.min(best, low)"
        yield from map(self._level, self.fields)
        stops = [f"{_STEMS[field]}At" for field in self.fields if field != "take_profit"]
        levels = [f"stop={stops[0] if len(stops) == 1 else 'tighter(stopAt, trailAt, side)'}"] if stops else []
        levels += ["limit=targetAt"] * ("take_profit" in self.fields)
        armed = self._only("staying", lambda side: bool(side.distances))
        armed += self._only("entering", lambda side: bool(side.distances) and not side.arm_next_bar)
        yield f"if {' or '.join(armed)}"
        yield f'    strategy.exit(side > 0 ? "L level" : "S level", side > 0 ? "L" : "S", {", ".join(levels)})'

    def _level(self, field: str) -> str:
        """A level, rounded away from where it is measured to a whole tick."""
        stem, origin = _STEMS[field], "best" if field == "trailing_stop" else "anchor"

        def gap(side: Side) -> str:
            if not (amount := side.distances.get(field)):
                return "na"
            value = f"{stem}By" if field in self.moving else self.writer.term(amount.value).within(PREFIX)
            return _in_price(amount, value, origin)

        sign, way = ("+", "side") if field == "take_profit" else ("-", "-side")
        return f"float {stem}At = roundAway(({origin} {sign} side * {self._by_side('side', gap)}) / TICK, {way}) * TICK"


def _in_price(distance: Amount, value: str, origin: str) -> str:
    return {Measure.PERCENT: f"{origin} * {value} / 100", Measure.TICKS: f"{value} * TICK"}.get(distance.measure, value)


def _moves(side: Side, field: str) -> bool:
    """Whether the distance changes from bar to bar, so that the signal bar's value must be kept."""
    return field in side.distances and side.distances[field].value.kind is not Kind.CONSTANT


def _times_step(step: float) -> str:
    """Multiplies by the step with one exact division, which gives the float nearest to the decimal.

    TradingView rounds an order's size down, so a size that is one bit short loses a whole step. A product with STEP
    can be, and so can the result of `math.round`.
    """
    scale = 10 ** decimals(step)
    digits = round(step * scale)
    return (f" * {digits}" if digits != 1 else "") + (f" / {scale}.0" if scale != 1 else "")
