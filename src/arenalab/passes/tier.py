"""Which of the two simulators runs a rule, and why.

The fast tier holds one position, enters at the next open, and knows every signal before it trades. The general tier
runs a program at each close and keeps a book of orders. The tier is no part of a rule's fingerprint.
"""

from functools import lru_cache
from typing import Literal

from arenalab.ir.expr import Kind
from arenalab.ir.position import POSITION_TERMS, reading_position
from arenalab.ir.rule import Rule, Side

Tier = Literal["fast", "general"]


def general_forms(rule: Rule) -> list[str]:
    """The forms in the rule that only the general tier can run, as a script spells them."""
    if rule.language == "pine":
        return ["Pine"]
    of_root = {
        "leverage": rule.leverage != 1,
        "pyramiding": rule.pyramiding != 1,
        "max_entries_per_day": rule.max_entries_per_day is not None,
    }
    of_sides = (form for side in rule.sides.values() for form in _general_forms_of(side))
    return list(dict.fromkeys([*(form for form, used in of_root.items() if used), *of_sides]))


@lru_cache(maxsize=64)
def _general_forms_of(side: Side) -> tuple[str, ...]:
    used = {
        "limit": side.limit,
        "stop": side.stop,
        "fill: close": side.entry_at_close or side.exit_at_close,
        "a size that changes from bar to bar": side.size.value.kind is not Kind.CONSTANT,
        "stop_at": side.stop_at,
        "target_at": side.target_at,
        "breakeven": side.breakeven,
        "scale_out": side.scale_outs,
        "flat_at": side.flat_at,
    }
    read = reading_position([side.exit]) if side.exit else []
    return (
        *(form for form, value in used.items() if value),
        *(name for name, t in POSITION_TERMS.items() if t in read),
    )


def tier(rule: Rule) -> Tier:
    """The tier that runs the rule."""
    return "general" if general_forms(rule) else "fast"


def tier_reason(rule: Rule) -> str:
    """Why the rule takes its tier, in words for its author."""
    if forms := general_forms(rule):
        return f"It uses {', '.join(forms)}. Sweeps are slower than on the fast tier, and cannot use a GPU."
    return "It holds one position at a time and enters at the next open."
