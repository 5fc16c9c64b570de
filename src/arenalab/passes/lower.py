"""Lowers an ArenaScript rule to a program for the general tier. docs/execution.md says what each form means.

This file has the steps of one close. `lower_side.py` has what one side does in each of them.
"""

from arenalab.core.bars import Bars
from arenalab.core.periods import day_shift
from arenalab.core.times import DAY
from arenalab.ir.expr import NEW_DAY, Expr, Op, column, joined, number
from arenalab.ir.program import BrokerSettings, Do, Program, Term
from arenalab.ir.program_builder import Builder, Register, above
from arenalab.ir.rule import Rule, Side
from arenalab.languages.pine_rules.rule import PineRule
from arenalab.passes.lower_side import SideWriter


def lowered(rule: Rule, bars: Bars) -> Program:
    """The program that trades the rule on bars with this timeframe and trading day. Any rule can be lowered."""
    if isinstance(rule, PineRule):
        return rule.program(bars)
    code = Builder()
    sides = [
        SideWriter(code, rule, side, sign, _signal(side, other), _late(side, bars))
        for side, other, sign in ((rule.long, rule.short, 1), (rule.short, rule.long, -1))
        if side
    ]
    others = sides[::-1] if len(sides) == 2 else [None]
    code.emit(Do.SLEEP)
    day = _DailyLimit(code, rule.max_entries_per_day) if rule.max_entries_per_day else None
    barred = _barred(code, sides, day)
    for side in sides:
        side.read_signal(barred)
    for side, other in zip(sides, others, strict=True):
        side.leave(other)
    for side in sides:
        side.enter()
    if any(each.entry_at_close or each.exit_at_close or each.flat_at for each in rule.sides.values()):
        code.emit(Do.FILL_AT_CLOSE)
        if day:
            day.count()
    for side, other in zip(sides, others, strict=True):
        side.guard(other)
    end = code.label()
    if day:
        with code.when(day.full, then=end):
            code.wake(Do.WAKE_WHEN, Expr(Op.CLOCK_TEST, name=NEW_DAY))
    for side in sides:
        side.wait_for_signal()
    code.place(end)
    return code.finish(BrokerSettings(pyramiding=rule.pyramiding))


def _signal(side: Side, other: Side | None) -> Expr:
    """A side's entry signal. A long and a short on one bar cancel each other, unless one of them has a level."""
    if not other or side.priced or other.priced:
        return side.entry
    return joined(Op.AND, [side.entry, Expr(Op.NOT, (other.entry,))])


def _late(side: Side, bars: Bars) -> Expr | None:
    """The condition that a bar ends at or after the side's `flat_at`, in its trading day."""
    if not side.flat_at:
        return None
    return Expr(Op.AT_LEAST, (column("day_seconds"), number(first_late_open(side.flat_at, bars))))


def first_late_open(flat_at: int, bars: Bars) -> int:
    """How many seconds into its trading day a bar must open to end at or after `flat_at`. It may be negative."""
    return ((flat_at * 60 + day_shift(bars.day_starts)) % DAY or DAY) - bars.timeframe.seconds


class _DailyLimit:
    """Writes the count of the trading day's entry fills. `full` is true once it has reached the limit."""

    def __init__(self, code: Builder, limit: int) -> None:
        self.code, self.full = code, code.variable(0)
        self.seen, self.full_at, day = code.variable(0), code.variable(0), code.variable(-1e9)
        today = code.read(column("date"))
        with code.when(above(today, day)):  # every fill wakes the program, so those not yet seen are today's
            code.assign(day, today)
            code.compute(Do.ADD, self.seen, limit, into=self.full_at)
        self.count()

    def count(self) -> None:
        """Take in the fills so far."""
        self.code.assign(self.seen, Term.ENTRY_FILLS)
        self.code.compute(Do.AT_LEAST, self.seen, self.full_at, into=self.full)


def _barred(code: Builder, sides: list[SideWriter], day: _DailyLimit | None) -> Register | None:
    """A register that is true while a cooldown or the daily limit bars entries. None if the rule has neither."""
    resting = [(each.sign, each.side.cooldown) for each in sides if each.side.cooldown]
    if not resting:
        return day.full if day else None
    barred = code.assign(code.variable(), day.full if day else 0)
    for sign, cooldown in resting:
        closed_last = above(Term.CLOSED_DIRECTION, 0) if sign > 0 else above(0, Term.CLOSED_DIRECTION)
        with code.when(closed_last, above(code.compute(Do.ADD, Term.CLOSED_BAR, cooldown), Term.BAR)):
            code.assign(barred, 1)
    return barred
