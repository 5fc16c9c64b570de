"""Writes what one side of an ArenaScript rule does at a close: read its signal, leave, enter and guard its position.

Levels are worked out as the fast tier does, so that both round alike: in "signed ticks", `sign * price / tick`. In
those units a short reads like a long: higher is better, and the stop is below.
"""

import math
from typing import Literal

from arenalab.ir.expr import Expr, Kind, Op, column, joined, number
from arenalab.ir.position import reading_position
from arenalab.ir.program import Command, Do, Dropped, Oca, Reason, Sizing, Term
from arenalab.ir.program_builder import Builder, Comparison, Label, Register, Value, above, at_least
from arenalab.ir.rule import Amount, Measure, Rule, Side
from arenalab.passes.lower_expressions import PositionReader, known_before_close

_SIZINGS = {Measure.UNITS: Sizing.UNITS, Measure.PERCENT: Sizing.PERCENT, Measure.RISK: Sizing.RISK}
_TARGETS = (Reason.TAKE_PROFIT, Reason.TARGET_AT)
_IDS_PER_SIDE = 100  # its entry, its stop and target, and then its scale-outs


def order_kind(side: Side) -> Literal["limit", "stop"] | None:
    """`limit` or `stop`, if the side's entry order has that one level."""
    return None if bool(side.limit) == bool(side.stop) else "limit" if side.limit else "stop"


class SideWriter:
    """Writes the code of a long (`sign` 1) or a short (-1). Call its public methods once each, in their order.

    `signal` is its entry signal, and `late` the condition of its `flat_at`.
    """

    def __init__(self, code: Builder, rule: Rule, side: Side, sign: int, signal: Expr, late: Expr | None) -> None:
        self.code, self.rule, self.side, self.sign, self.late = code, rule, side, sign, late
        self.signal = joined(Op.AND, [signal, Expr(Op.NOT, (late,))]) if late else signal
        self.entry_id = 0 if sign > 0 else _IDS_PER_SIDE
        self.reader = PositionReader(code)
        self.amounts = [amount for _, amount in side.every_distance]
        self.has_bracket = bool(side.distances or side.exit_levels or side.breakeven)
        self.moves = bool(side.trailing_stop or side.exit_levels or side.breakeven)  # its stop or target can move

        # What a signal orders. These hold for one close, if `going` is true.
        self.going, self.qty, self.anchor = code.variable(0), code.variable(), code.variable()
        self.levels_at_close = code.variable(0)  # a stop or target that this close has passed fills at it, as in Pine
        self.prices = {name: code.variable() for name in ("stop", "limit") if name in side.levels}
        self.read = {amount: code.variable() for amount in self.amounts}

        # What the waiting order or the position keeps. Levels are in signed ticks.
        self.expires, self.waits_at, self.first_qty = code.variable(), code.variable(), code.variable()
        self.kept = {amount: code.variable() for amount in self.amounts}
        self.levels = {reason: code.variable() for reason in self._reasons()}
        self.best, self.trail_factor, self.trail_ticks = code.variable(), code.variable(1), code.variable(0)

    def _reasons(self) -> list[Reason]:
        """Its stops and then its targets. Of two at one level, the earlier gives the exit its reason."""
        names = ("stop_loss", "trailing_stop", "stop_at", "breakeven", "take_profit", "target_at")
        return [Reason[name.upper()] for name in names if getattr(self.side, name)]

    # The steps of a close

    def read_signal(self, barred: Register | None) -> None:
        """Cancel a waiting order that may wait no longer, and work out the order of a signal that counts."""
        code, side, done = self.code, self.side, self.code.label()
        if side.priced:
            with code.when(at_least(self.expires, 0)) as still_waits:
                stale = code.label()
                with code.when(at_least(Term.LAST_ENTRY_BAR, Term.BAR), then=still_waits):  # filled, or cancelled by it
                    code.assign(self.expires, Term.UNDEFINED)
                if barred:
                    code.jump(stale, only_if=barred)
                if self.late:
                    code.jump_unless(stale, Expr(Op.NOT, (self.late,)))
                code.jump_unless(still_waits, at_least(Term.BAR, self.expires))
                code.place(stale)
                self._cancel_entry()
        code.assign(self.going, 0)
        code.jump_unless(done, self.signal)
        if barred:
            code.jump(done, only_if=barred)
        with code.when(self._held()):
            code.jump_unless(done, above(self.rule.pyramiding, Term.ENTRIES))
        unusable = code.label()
        self._work_out_order(unusable)
        with code.when(code.compute(Do.EXCEEDS, self.qty, 0), then=done):
            code.assign(self.going, 1)
        code.emit(Do.COUNT_DROPPED, Dropped.NO_SIZE)
        code.jump(done)
        code.place(unusable)
        code.emit(Do.COUNT_DROPPED, Dropped.NO_DISTANCE)
        code.place(done)

    def leave(self, other: "SideWriter | None") -> None:
        """If the side is held, send the one market order that closes it, unless a reversal does that."""
        code, side = self.code, self.side
        if side.entry_at_close:
            code.assign(self.levels_at_close, 1)
        with code.when(self._held()) as staying:
            leaving = code.label()
            conditions = [(Reason.CONDITION, side.exit)] if side.exit else []
            conditions += [(Reason.SIGNAL_EXIT, Expr(Op.NOT, (side.hold,)))] if side.signal_exit else []
            tests = [(reason, each, self.reader.value(each)) for reason, each in conditions]
            reversal = other if other and not other.side.priced else None
            if self.late:
                with code.when(self.late, then=leaving):
                    self._close(Reason.FLAT_AT, self.late)
            if reversal and (reversal.side.entry_at_close or not side.exit_at_close):
                code.jump(staying, only_if=reversal.going)
            for reason, condition, holds in tests:
                with code.when(holds, then=leaving):
                    self._close(reason, condition if side.exit_at_close else None)
            if reversal and side.exit_at_close:
                code.jump(staying, only_if=reversal.going)
            if side.timeout:
                with code.when(at_least(Term.BAR, self._timeout_bar()), then=leaving):
                    self._close(Reason.TIMEOUT)
            code.jump(staying)
            code.place(leaving)
            if self.rule.pyramiding > 1:
                code.assign(self.going, 0)
                if side.priced:
                    self._cancel_entry()

    def enter(self) -> None:
        """Send the signal's order. Unless it adds to the position, its distances become those of the side."""
        code, side = self.code, self.side
        with code.when(self.going) as done:
            timing = {"at_close": 1, "foreseen": self._foreseen(self.signal)} if side.entry_at_close else {}
            group = {"group": 0, "oca": Oca.CANCEL} if any(each.priced for each in self.rule.sides.values()) else {}
            code.order(
                Command.POSITION_ENTRY,
                id=self.entry_id,
                direction=self.sign,
                qty=self.qty,
                **self.prices,
                **timing,
                **group,
            )
            if side.priced:
                code.compute(Do.ADD, Term.BAR, side.valid or 1, into=self.expires)
            if kind := order_kind(side):
                code.assign(self.waits_at, self.prices[kind])
            if self.rule.pyramiding > 1:
                code.jump_unless(done, self._not_held())
            for amount, register in self.kept.items():
                code.assign(register, self.read[amount])
            for reason, level in self.levels.items():
                code.assign(level, math.inf if reason in _TARGETS else -math.inf)
            if side.scale_outs:
                code.assign(self.first_qty, self.qty)
            if not side.arm_next_bar:
                self._set_anchored_levels(self.anchor)
            if self.has_bracket:
                self._read_exit_levels(held=False)
                self._place_bracket()

    def guard(self, other: "SideWriter | None") -> None:
        """Set the stops and targets for the next bar, and the alarms that the position or the waiting order needs."""
        code, side, done = self.code, self.side, self.code.label()
        if side.priced:
            with code.when(at_least(self.expires, 0)):
                code.wake(Do.WAKE_AT, Term.BAR if side.exit_levels else self.expires)
                if self.late:
                    code.wake(Do.WAKE_WHEN, self.late)
                if side.exit_levels:
                    with code.when(self._not_held()):
                        self._read_exit_levels(held=False)
                        self._place_bracket()
        code.jump_unless(done, self._held())
        just_opened, placed = at_least(Term.OPENED_BAR, Term.BAR), code.label()
        if side.entry_at_close and side.timeout:
            with code.when(just_opened, at_least(1, side.timeout)):
                self._close(Reason.TIMEOUT)
        if side.arm_next_bar and side.anchored:
            with code.when(just_opened):
                self._set_anchored_levels(self._signed(code.compute(Do.IN_TICKS, Term.ENTRY_PRICE)))
                if self.has_bracket and not self.moves:
                    self._place_bracket(self.levels_at_close)
        if side.entry_at_close:
            code.jump(placed, only_if=code.compute(Do.AT_LEAST, Term.OPENED_BAR, Term.BAR))  # its bar was over
        self._follow_price()
        code.place(placed)
        if self.moves:
            self._read_exit_levels(held=True)
            self._place_bracket(self.levels_at_close)
        if other:
            self._give_way(other)
        self._set_alarms()
        code.place(done)

    def wait_for_signal(self) -> None:
        """Wake at the next signal, unless the position is too full for one to count."""
        with self.code.when(self._not_held() if self.rule.pyramiding == 1 else 1):
            self.code.wake(Do.WAKE_WHEN, self.signal)

    # Signals

    def _work_out_order(self, unusable: Label) -> None:
        """Set `prices`, `anchor`, `read` and `qty`, or go to `unusable` if a level or a distance is not above 0."""
        code, side = self.code, self.side
        price: Value = Term.UNDEFINED
        for name, register in self.prices.items():  # the limit comes last, and so is the anchor if there are both
            way = self.sign if name == "limit" else -self.sign
            ticks = code.compute(Do.DIVIDE, side.levels[name], Term.TICK)
            ticks = _times(code, way, code.compute(Do.FLOOR_TICKS, _times(code, way, ticks)))
            code.jump_unless(unusable, above(ticks, 0), above(math.inf, ticks))
            price = code.compute(Do.MULTIPLY, ticks, Term.TICK, into=register)
            if side.anchored:
                code.compute(Do.MULTIPLY, ticks, self.sign, into=self.anchor)
        if not side.priced and (side.anchored or side.size.measure is not Measure.UNITS):
            price = code.read(column("close"))
            if side.anchored:
                code.compute(Do.DIVIDE, self._signed(price), Term.TICK, into=self.anchor)
        for amount, register in self.read.items():
            _load_product(code, amount.value, register)
            code.jump_unless(unusable, above(register, 0), above(math.inf, register))
        risk = self._risk(price, unusable) if side.size.measure is Measure.RISK else Term.UNDEFINED
        sizing = _SIZINGS[side.size.measure]
        code.quantity(sizing, self.qty, amount=side.size.value, price=price, risk=risk, leverage=self.rule.leverage)

    def _risk(self, price: Value, unusable: Label) -> Register:
        """The shortest distance to a stop, in price."""
        code = self.code
        risk = code.assign(code.variable(), math.inf)
        for amount in self.side.stops:
            code.compute(Do.MIN, risk, self._in_price(amount, self.read[amount], price), into=risk)
        if self.side.stop_at:
            gap = self._signed(code.compute(Do.SUBTRACT, price, self.reader.value(self.side.stop_at, held=False)))
            with code.when(above(gap, 0)):
                code.compute(Do.MIN, risk, gap, into=risk)
        code.jump_unless(unusable, above(math.inf, risk))
        return risk

    def _cancel_entry(self) -> None:
        self.code.order(Command.CANCEL, id=self.entry_id)
        self.code.assign(self.expires, Term.UNDEFINED)

    def _close(self, reason: Reason, at_close_on: Expr | None = None) -> None:
        """Close the position at the next open, or at this close if the condition that decides that is given."""
        timing = {"at_close": 1, "foreseen": self._foreseen(at_close_on)} if at_close_on else {}
        self.code.order(Command.CLOSE, reason=reason, **timing)
        if self.side.entry_at_close:
            self.code.assign(self.levels_at_close, 0)

    def _foreseen(self, condition: Expr) -> bool:
        """Whether an order for the close could have been sent before the bar began.

        Not so if the rule has any level: whether the bar reached it then decides what is held at the close.
        """
        sides = self.rule.sides.values()
        if any(each.levels or each.every_distance for each in sides) or self.side.size.value.kind is not Kind.CONSTANT:
            return False
        any_entry = any(each.entry_at_close for each in sides)  # either side's signal can cancel such an entry
        deciding = [each.entry for each in sides if any_entry or (each.signal_exit and each.exit_at_close)]
        deciding += [each.exit for each in sides if each.exit and each.exit_at_close]
        return all(map(known_before_close, deciding if condition is self.late else [*deciding, condition]))

    # Stops and targets

    def _set_anchored_levels(self, anchor: Register) -> None:
        """Work out the levels that are measured from the anchor, and place the scale-outs."""
        code, side = self.code, self.side
        if side.stop_loss:
            level = code.compute(Do.SUBTRACT, anchor, self._in_ticks(side.stop_loss, anchor))
            code.compute(Do.FLOOR_TICKS, level, into=self.levels[Reason.STOP_LOSS])
        if side.take_profit:
            self._round_up(code.compute(Do.ADD, anchor, self._in_ticks(side.take_profit, anchor)), Reason.TAKE_PROFIT)
        if side.trailing_stop:
            if side.trailing_stop.measure is Measure.PERCENT:  # of the best price so far
                share = code.compute(Do.DIVIDE, self._signed(self.kept[side.trailing_stop]), 100)
                code.compute(Do.SUBTRACT, 1, share, into=self.trail_factor)
            else:
                code.assign(self.trail_ticks, self._in_ticks(side.trailing_stop, anchor))
            code.assign(self.best, anchor)
            self._trail()
        for at, part in enumerate(side.scale_outs):
            level = self._price(code.compute(Do.ADD, anchor, self._in_ticks(part.distance, anchor)))
            qty = code.compute(Do.DIVIDE, code.compute(Do.MULTIPLY, self.first_qty, part.share), 100)
            exit_id, reason = self.entry_id + 2 + at, Reason.SCALE_OUT
            code.order(
                Command.POSITION_EXIT, id=exit_id, direction=self.sign, qty=qty, limit=level, limit_reason=reason
            )

    def _trail(self) -> None:
        code = self.code
        level = code.compute(Do.SUBTRACT, code.compute(Do.MULTIPLY, self.best, self.trail_factor), self.trail_ticks)
        code.compute(Do.FLOOR_TICKS, level, into=self.levels[Reason.TRAILING_STOP])

    def _follow_price(self) -> None:
        """Move the trailing stop and the break-even stop by the bar that has just finished."""
        code, side = self.code, self.side
        if not (side.trailing_stop or side.breakeven):
            return
        best = code.read(column("high" if self.sign > 0 else "low"))
        alarm = Do.WAKE_ABOVE if self.sign > 0 else Do.WAKE_BELOW
        if side.trailing_stop:
            code.compute(Do.MAX, self.best, self._signed(code.compute(Do.IN_TICKS, best)), into=self.best)
            self._trail()
            code.wake(alarm, self._price(self.best))
        if side.breakeven:
            level = code.compute(Do.FLOOR_TICKS, self._signed(code.compute(Do.DIVIDE, Term.ENTRY_PRICE, Term.TICK)))
            with code.when(above(level, self.levels[Reason.BREAKEVEN])) as done:
                gain = self._in_price(side.breakeven, self.kept[side.breakeven], Term.ENTRY_PRICE)
                trigger = code.compute(Do.ADD if self.sign > 0 else Do.SUBTRACT, Term.ENTRY_PRICE, gain)
                with code.when(at_least(best, trigger) if self.sign > 0 else at_least(trigger, best), then=done):
                    code.assign(self.levels[Reason.BREAKEVEN], level)
                code.wake(alarm, trigger)

    def _read_exit_levels(self, held: bool) -> None:
        """Read `stop_at` and `target_at`. One that is undefined keeps its last level."""
        code = self.code
        for name, level in self.side.exit_levels.items():
            ticks = self._signed(code.compute(Do.DIVIDE, self.reader.value(level, held), Term.TICK))
            with code.when(above(math.inf, code.compute(Do.ABS, ticks))):
                if name == "stop_at":
                    code.compute(Do.FLOOR_TICKS, ticks, into=self.levels[Reason.STOP_AT])
                else:
                    self._round_up(ticks, Reason.TARGET_AT)

    def _place_bracket(self, at_close: Value = Term.UNDEFINED) -> None:
        """Place the one exit that has the tightest stop and the nearest target. With `at_close` it may fill at once."""
        code, arguments = self.code, dict[str, Value](at_close=at_close)
        for name, reason_name, targets in (("stop", "reason", False), ("limit", "limit_reason", True)):
            reasons = [each for each in self.levels if (each in _TARGETS) == targets]
            if not reasons:
                continue
            level: Value = self.levels[reasons[0]]
            why: Value = reasons[0]
            if len(reasons) > 1:
                level, why = code.assign(code.variable(), level), code.assign(code.variable(), why)
                for reason in reasons[1:]:
                    rival = self.levels[reason]
                    with code.when(above(level, rival) if targets else above(rival, level)):
                        code.assign(level, rival)
                        code.assign(why, reason)
            arguments |= {name: self._price(level), reason_name: why}
        code.order(Command.POSITION_EXIT, id=self.entry_id + 1, direction=self.sign, **arguments)

    def _give_way(self, other: "SideWriter") -> None:
        """Leave to an order that reverses the position the opens that would also reach an exit of the other kind.

        One of the two slips and the other does not, and Pine cannot say which fills first. Where a level has to move
        for this, every open closes the position, so it need never move back.
        """
        code, side, kind = self.code, self.side, order_kind(other.side)
        levels = [level for reason, level in self.levels.items() if (reason in _TARGETS) == (kind == "stop")]
        if not (kind and levels) or side.entry_at_close or (side.priced and self.rule.pyramiding > 1):
            return
        with code.when(at_least(other.expires, 0), above(1, self.going)):  # an add would cancel that order
            edge = code.compute(
                Do.ADD, self._signed(code.compute(Do.IN_TICKS, other.waits_at)), 1 if kind == "stop" else -1
            )
            for level in levels:
                code.compute(Do.MAX if kind == "stop" else Do.MIN, level, edge, into=level)
            self._place_bracket()

    def _set_alarms(self) -> None:
        """Wake when something could next close the position or move its levels."""
        code, side = self.code, self.side
        if side.exit_levels or (side.exit and reading_position([side.exit])):
            code.wake(Do.WAKE_AT, Term.BAR)
            return
        conditions = [side.exit, Expr(Op.NOT, (side.hold,)) if side.signal_exit else None, self.late]
        for condition in filter(None, conditions):
            code.wake(Do.WAKE_WHEN, condition)
        if side.timeout:
            code.wake(Do.WAKE_AT, self._timeout_bar())

    # Small pieces

    def _held(self) -> Term:
        return Term.LONG if self.sign > 0 else Term.SHORT

    def _not_held(self) -> Comparison:
        return above(1, self._held())

    def _timeout_bar(self) -> Register:
        """The bar at whose close the position has been held for its timeout."""
        assert self.side.timeout
        return self.code.compute(Do.ADD, Term.OPENED_BAR, Expr(Op.SUBTRACT, (self.side.timeout, number(1))))

    def _signed(self, value: Value) -> Register:
        return _times(self.code, self.sign, value)

    def _price(self, signed_ticks: Value) -> Register:
        return self.code.compute(Do.MULTIPLY, self._signed(signed_ticks), Term.TICK)

    def _round_up(self, ticks: Value, target: Reason) -> None:
        code = self.code
        code.compute(Do.NEGATE, code.compute(Do.FLOOR_TICKS, code.compute(Do.NEGATE, ticks)), into=self.levels[target])

    def _in_ticks(self, amount: Amount, anchor: Register) -> Register:
        """One of the position's distances in ticks, not rounded."""
        code, value = self.code, self.kept[amount]
        if amount.measure is Measure.PERCENT:
            return code.compute(Do.MULTIPLY, code.compute(Do.ABS, anchor), code.compute(Do.DIVIDE, value, 100))
        return value if amount.measure is Measure.TICKS else code.compute(Do.DIVIDE, value, Term.TICK)

    def _in_price(self, amount: Amount, value: Register, of: Value) -> Register:
        """A distance in price. A percentage is taken `of` a price."""
        if amount.measure is Measure.PERCENT:
            return self.code.compute(Do.DIVIDE, self.code.compute(Do.MULTIPLY, of, value), 100)
        return self.code.compute(Do.MULTIPLY, value, Term.TICK) if amount.measure is Measure.TICKS else value


def _times(code: Builder, sign: int, value: Value) -> Register:
    return code.read(value) if sign > 0 else code.compute(Do.NEGATE, value)


def _load_product(code: Builder, expr: Expr, into: Register) -> None:
    """Set a register to an expression. `mult * ATR(14)` is multiplied here, so a sweep needs one row for any mult."""
    if expr.op is Op.MULTIPLY and {arg.kind for arg in expr.args} == {Kind.CONSTANT, Kind.SERIES}:
        code.compute(Do.MULTIPLY, expr.args[0], expr.args[1], into=into)
    else:
        code.assign(into, expr)
