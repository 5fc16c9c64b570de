"""Warnings about conditions on the clock and the calendar that are valid, but pick other bars than were meant."""

from collections.abc import Iterator

from arenalab.core.errors import Note, quoted
from arenalab.ir.expr import MIRRORED, Expr, Op, column, operands, record, walk
from arenalab.ir.fingerprint import bind
from arenalab.ir.rule import Rule
from arenalab.languages.arena.readback import describe

_BOUNDS = (Op.BELOW, Op.AT_MOST, Op.ABOVE, Op.AT_LEAST)
_INSTEAD = {
    ("hour", "minute"): 'For a span of the day, write SESSION("09:30-16:00").',
    ("month", "dayofmonth"): "For a span of the year, compare 'month * 100 + dayofmonth' with a number such as 1015.",
}


def _against_number(node: Expr, name: str) -> tuple[Op, float] | None:
    """How a comparison sets a clock value, taken as its left side, against a number. None if it does not."""
    if node.op in _BOUNDS:
        for (left, right), op in ((node.args, node.op), (node.args[::-1], MIRRORED[node.op])):
            if left == column(name) and right.op is Op.NUMBER:
                return op, right.value
    return None


def clock_notes(rule: Rule) -> Iterator[Note]:
    """At the default values."""
    for node in walk([bind(record(rule.expressions()), rule.defaults)]):
        if (found := _against_number(node, "dayofmonth")) and found[1] < 0 and found[0] in (Op.ABOVE, Op.AT_LEAST):
            message = f"{quoted(describe(node), 80)} always holds. For the month's last days, use weekdays_left."
            yield Note("script.clock", message)
        parts = operands(Op.AND, node)
        for (larger, smaller), instead in _INSTEAD.items():
            outer, inner = ([part for part in parts if _against_number(part, name)] for name in (larger, smaller))
            # `minute < 15` or `dayofmonth <= 3` within a whole span of hours or months is a pattern that people mean.
            if len(outer) == len(inner) == 1:
                message = (
                    f"{quoted(describe(inner[0]), 80)} applies in every {larger} that passes "
                    f"{quoted(describe(outer[0]), 80)}, and not only in the first or last. {instead}"
                )
                yield Note("script.clock", message)
