"""Writes one side's stops, targets and scale-outs in Pine."""

from collections.abc import Iterator

from arenalab.ir.arithmetic import constant
from arenalab.ir.expr import Kind
from arenalab.ir.rule import Amount
from arenalab.passes.lower_side import order_kind
from arenalab.tradingview.export.expressions import UNARY, ExpressionWriter
from arenalab.tradingview.export.general.expressions import written
from arenalab.tradingview.export.general.refusals import exits_at_levels
from arenalab.tradingview.export.general.sides import SideCode, block, tightest
from arenalab.tradingview.export.orders import in_price

_LEVEL_STEMS = {"stop_at": "StopAt", "target_at": "TargetAt"}


class ExitCode(SideCode):
    """`longExitStop` and `longExitLimit` are the tightest stop and the nearest target for the next bar."""

    def __init__(self, writer: ExpressionWriter, name: str) -> None:
        super().__init__(writer, name)
        side = self.side
        self.parts = {f"{name}Part{number}": part for number, part in enumerate(side.scale_outs, start=1)}
        own = {"Stop": side.stop_loss, "Target": side.take_profit, "Trail": side.trailing_stop, "Even": side.breakeven}
        self.distances = {f"{name}{stem}By": amount for stem, amount in own.items() if amount}
        self.distances |= {f"{stem}By": part.distance for stem, part in self.parts.items()}
        self.varying = {key: each.value for key, each in self.distances.items() if each.value.kind is not Kind.CONSTANT}
        self.moving = [name + _LEVEL_STEMS[field] for field in side.exit_levels]
        self.moving += [f"{name}EvenAt"] * bool(side.breakeven)
        self.anchors = [f"{name}Anchor"] * bool(side.anchored) + [f"{name}Best"] * bool(side.trailing_stop)
        self.has_stop = bool(side.stops or side.stop_at or side.breakeven)
        other = writer.spec.rule.sides.get(self.opposite)
        self.reversal = other if other and other.priced else None  # the other side, if its orders wait at a level
        self.has_target = bool(side.take_profit or side.target_at)

    def state(self) -> Iterator[str]:
        """Declare what a position, or the order for one, keeps from its signal."""
        sizes = [f"{self.name}Entered", *(f"{stem}Steps" for stem in self.parts)] if self.parts else []
        yield from (f"var float {each} = na" for each in (*self.anchors, *self.varying, *self.moving, *sizes))

    def take_signal(self, price: str) -> Iterator[str]:
        """Keep the distances of a signal that opens a position. It is anchored at `price`."""
        name, term = self.name, self.writer.term
        yield from (f"{each} := {'na' if self.side.arm_next_bar else price}" for each in self.anchors)
        yield from (f"{variable} := {term(value).text}" for variable, value in self.varying.items())
        yield from (f"{each} := na" for each in self.moving)
        if self.parts:
            yield f"{name}Entered := {name}Wanted"
        for stem, part in self.parts.items():
            yield f"{stem}Steps := math.floor({name}Wanted * {term(part.share).operand(UNARY)} / 100 + 0.000001)"

    def _gap(self, variable: str, origin: str) -> str:
        """Pine code for one of the distances, in units of price."""
        amount: Amount = self.distances[variable]
        value = variable if variable in self.varying else self.writer.term(amount.value).operand(UNARY)
        return in_price(amount, value, origin)

    def _level(self, stem: str, way: int, origin: str = "Anchor") -> str:
        """Pine code for the level at a distance from the anchor, toward profit (`way` 1) or loss (-1)."""
        start, way = self.name + origin, way * self.sign
        return self.on_tick(f"({start} {'+' if way > 0 else '-'} {self._gap(f'{stem}By', start)})", way)

    def levels(self) -> Iterator[str]:
        """Work out the levels for the next bar."""
        name, side = self.name, self.side
        if not exits_at_levels(side):
            return
        yield f"bool {name}Staying = {self.held} and staying"
        if side.arm_next_bar:
            from_fill = (f"{each} := entryPrice" for each in self.anchors)
            yield from block(f"{name}Staying and bar_index == openedBar", from_fill)
        yield from block(f"{name}Staying" + " and bar_index > openedBar" * side.entry_at_close, self._follow_price())
        for field, level in side.exit_levels.items():
            variable, way = name + _LEVEL_STEMS[field], self.sign * (-1 if field == "stop_at" else 1)
            lines, value = written(self.writer, level, f"{name}Staying")
            yield from lines
            yield f"if not na({value.text})"
            yield f"    {variable} := {self.on_tick(value.operand(UNARY), way)}"
        stops = [self._level(f"{name}Stop", -1)] if side.stop_loss else []
        stops += [self._level(f"{name}Trail", -1, "Best")] if side.trailing_stop else []
        stops += [each for each in self.moving if each != f"{name}TargetAt"]
        targets = [self._level(f"{name}Target", 1)] if side.take_profit else []
        targets += [f"{name}TargetAt"] * bool(side.target_at)
        if stops:
            yield f"float {name}ExitStop = {tightest(stops, self.sign)}"
            yield from self._give_way("Stop", "Limit", -self.sign)
        if targets:
            yield f"float {name}ExitLimit = {self._clear_of_stop(tightest(targets, -self.sign))}"
            yield from self._give_way("Limit", "Stop", self.sign)
        for stem in self.parts:
            own = [self._clear_of_stop(self._level(stem, 1)), *[f"{name}ExitLimit"] * bool(targets)]
            yield f"float {stem}At = {tightest(own, -self.sign)}"

    def _give_way(self, own: str, theirs: str, way: int) -> Iterator[str]:
        """Keep a stop or target beyond an order of the other kind that reverses, so that no open reaches both."""
        if self.reversal and order_kind(self.reversal) == theirs.lower():
            level, edge = f"{self.name}Exit{own}", f"{self.opposite}{theirs} {'+' if way > 0 else '-'} TICK"
            waits = f"{self.name}Staying and {self.opposite}Steps > 0 and not na({level})"
            yield from block(waits, [f"{level} := {tightest([level, edge], way)}"])

    def _clear_of_stop(self, target: str) -> str:
        """A target that a stop has passed is put one tick beyond it. A price that reaches both then fills the stop."""
        can_cross = self.has_stop and (self.moving or self.side.trailing_stop)
        return f"beyondStop({target}, {self.name}ExitStop, {self.sign}, TICK)" if can_cross else target

    def _follow_price(self) -> Iterator[str]:
        name = self.name
        if self.side.trailing_stop:
            yield f"{name}Best := math.{'max' if self.sign > 0 else 'min'}({name}Best, {self.best})"
        if self.side.breakeven:
            yield f"if {self.best} {self.beyond}= entryPrice {self.plus} {self._gap(f'{name}EvenBy', 'entryPrice')}"
            at_entry = self.on_tick("entryPrice", -self.sign)
            yield f"    {name}EvenAt := {tightest([f'{name}EvenAt', at_entry], self.sign)}"

    def place_exits(self) -> Iterator[str]:
        """Place the `strategy.exit` orders: of an entry that is still to fill, and of a position with no group."""
        name = self.name
        ordered = f"{name}Steps > 0 and {self.not_held}"
        if self.parts:
            yield from block(ordered, self._as_slices())
        else:
            alone = f"({name}Staying and {self.opposite}Steps == 0)" if self.reversal else f"{name}Staying"
            yield from block(f"{alone} or ({ordered})", self._exit("level"))

    def place_group(self) -> Iterator[str]:
        """Place a position's exits as a group, if it has scale-outs or an order waits to reverse it."""
        if self.parts or self.reversal:
            needed = f" and {self.opposite}Steps > 0" * (not self.parts)
            yield from block(f"{self.name}Staying{needed}", self._as_reducing_orders())

    def _exit(self, label: str, steps: str | None = None, limit: str | None = None) -> Iterator[str]:
        """A `strategy.exit` at the stop and a target, for so many steps or else for all."""
        name, limit = self.name, limit or (f"{self.name}ExitLimit" if self.has_target else None)
        levels = {key: at for key, at in (("limit", limit), ("stop", self.has_stop and f"{name}ExitStop")) if at}
        if not levels:
            return
        arguments = [f"qty={self.units(steps)}"] if steps else []
        arguments += [f"{key}={at}" for key, at in levels.items()]
        any_level = " or ".join(f"not na({at})" for at in levels.values())
        yield f"if {steps} > 0 and ({any_level})" if steps else f"if {any_level}"
        yield f'    strategy.exit("{self.entry_id} {label}", "{self.entry_id}", {", ".join(arguments)})'

    def _as_slices(self) -> Iterator[str]:
        """For the entry bar: only `strategy.exit` can wait for an entry to fill.

        Each gets at most what the earlier ones leave. The largest comes last, where rounding cannot cost it a step.
        """
        slices = [
            (float(constant(part.share, self.writer.spec.values)), self._exit(f"part {n}", f"{stem}Steps", f"{stem}At"))
            for n, (stem, part) in enumerate(self.parts.items(), start=1)
        ]
        rest = f"({self.name}Steps{''.join(f' - {stem}Steps' for stem in self.parts)})"
        slices.append((100 - sum(share for share, _ in slices), self._exit("level", rest)))
        for _, lines in sorted(slices, key=lambda each: each[0]):
            yield from lines

    def _as_reducing_orders(self) -> Iterator[str]:
        """Orders in one group, in which each fill reduces all the others.

        So a scale-out's order is for all the parts that leave by its level, less what has left already. Pine may
        fill two orders at one price before either is reduced, so only one is placed for each price.
        """
        name = self.name
        if self.has_stop:
            yield from self._reducing("stop", "heldSteps", "stop", f"{name}ExitStop")
        for number, stem in enumerate(self.parts, start=1):
            nearer = (
                f"{other}Steps" if other == stem else f"({stem}At {self.beyond}= {other}At ? {other}Steps : 0)"
                for other in self.parts
            )
            yield f"float {stem}Due = {' + '.join(nearer)} - ({name}Entered - heldSteps)"
            taken = [f"{other}At" for other in self.parts][: number - 1] + [f"{name}ExitLimit"] * self.has_target
            needs = [f"{stem}Due > 0", *(f"not ({stem}At == {level})" for level in taken)]
            yield from self._reducing(f"part {number}", f"{stem}Due", "limit", f"{stem}At", *needs)
        if self.has_target:
            yield from self._reducing("target", "heldSteps", "limit", f"{name}ExitLimit")

    def _reducing(self, label: str, steps: str, kind: str, level: str, *needs: str) -> Iterator[str]:
        if self.reversal and set(self.reversal.levels) & {"stop", "limit"} == {kind}:
            needs += (f"not ({self.opposite}Steps > 0 and {level} == {self.opposite}{kind.capitalize()})",)
        yield f"if {' and '.join([f'not na({level})', *needs])}"
        yield (
            f'    strategy.order("{self.entry_id} {label}", strategy.{self.opposite}, qty={self.units(steps)},'
            f' {kind}={level}, oca_name="position", oca_type=strategy.oca.reduce)'
        )
