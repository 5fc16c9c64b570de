"""Reads the root fields: those that belong to the whole script, such as `capital` and `leverage`."""

import re
from typing import Any, NamedTuple

from arenalab.core.errors import Code, LabError, Note, quoted
from arenalab.core.times import Timeframe
from arenalab.ir.expr import Kind
from arenalab.ir.rule import Rule
from arenalab.languages.arena.expressions import MAX_NUMBER
from arenalab.languages.arena.field_advice import field_advice
from arenalab.languages.arena.layout import (
    FIELDS,
    NUMBERED_ROOT_FIELDS,
    ROOT,
    ROOT_FIELDS,
    Field,
    Layout,
    closest_spelling,
)
from arenalab.languages.arena.tokens import NUMBER

MAX_LEVERAGE, MAX_PYRAMIDING, MAX_ENTRIES_PER_DAY = 200, 100, 100_000


class _Number(NamedTuple):
    """The values that a root field may have, and how a message says so."""

    low: float
    high: float
    whole: bool
    wanted: str


_NUMBERS = {
    "capital": _Number(1e-6, MAX_NUMBER, False, "a plain number above 0, such as 10000"),
    "leverage": _Number(1e-6, MAX_LEVERAGE, False, f"a plain number above 0 and up to {MAX_LEVERAGE}, such as 2"),
    "pyramiding": _Number(1, MAX_PYRAMIDING, True, f"a plain whole number from 1 to {MAX_PYRAMIDING}, such as 3"),
    "max_entries_per_day": _Number(1, MAX_ENTRIES_PER_DAY, True, "a plain whole number from 1 up, such as 2"),
}


def read_root(layout: Layout) -> dict[str, Any]:
    """The root fields that the script gives, as keyword arguments of `Rule`."""
    _claim_root_fields(layout)
    given: dict[str, Any] = {}
    for field in layout.section(ROOT):
        key, value = field.key.lower(), field.text.strip("\"'")
        if key not in ROOT_FIELDS:
            advice = field_advice(key, ROOT_FIELDS) or _where_it_belongs(key, value)
            message = f"{quoted(field.key)} is not a field that can stand outside a section.{advice}"
            layout.problems.append(field.problem(message, Code.UNKNOWN_NAME))
            if key == "condition" or "=" in value:  # it may be the entry, or a param, without its section
                layout.unread.add(key)
        elif key in given:
            layout.problems.append(field.problem(f"{key} is given twice. Keep one."))
        elif key in _NUMBERS:
            if (found := _number(field)) is None:
                layout.problems.append(field.problem(f"{key} must be {_NUMBERS[key].wanted}.", Code.TYPE))
            else:
                given[key] = found
        else:
            try:
                given[key] = str(Timeframe.parse(value)) if key == "timeframe" else value or None
            except LabError as error:
                layout.problems.append(field.problem(f"{error.message} {error.hint}"))
    return {key: value for key, value in given.items() if key not in ("tags", "public")}


def _number(field: Field) -> float | None:
    """The value of a numbered root field, or None if it is not one that the field may have."""
    key, text = field.key.lower(), field.text.strip("\"'")
    text = text.removesuffix("x").rstrip() if key == "leverage" else text
    low, high, whole, _ = _NUMBERS[key]
    if len(text) > 40 or not re.fullmatch(NUMBER, text) or not low <= (value := float(text)) <= high:
        return None
    return value if not whole else int(value) if value.is_integer() else None


def _where_it_belongs(key: str, value: str) -> str:
    if key in FIELDS or closest_spelling(key, FIELDS):
        return " Put it under a section, such as 'entry:' or 'exit:'."
    section = "params" if "min=" in value.lower().replace(" ", "") else "let"
    return f" No section has such a field either. If it is a name of your own, put it under '{section}:'."


def _claim_root_fields(layout: Layout) -> None:
    """Move to the root each line such as `leverage: 2` that follows the params or the lets and is not one of them.

    These words were ordinary names in the first release, so a line keeps its meaning as a name wherever it can have
    one. No param is a plain number. A let is taken only with `takes_strays`, and only if it is never used and stands to
    the left of the other lets.
    """
    for field in layout.fields:
        key = field.key.lower()
        if field.section not in ("params", "let") or key not in NUMBERED_ROOT_FIELDS or _number(field) is None:
            continue
        if any(token.word == key for each in layout.fields if each.section != ROOT for token in each.tokens):
            continue
        is_stray = any(each.column > field.column for each in layout.section("let"))
        if field.section == "params" or (is_stray and layout.takes_strays):
            field.section = ROOT
        else:
            layout.has_strays |= is_stray
            message = f"Under let, {key} is only a name, and nothing uses it. To set it, move it below the first line."
            layout.notes.append(Note("script.line_ignored", message))


def uses_order_forms(rule: Rule) -> bool:
    """Whether the rule has a size, a level or a root field that shows that the first release would have refused it."""
    return (rule.leverage, rule.pyramiding, rule.max_entries_per_day) != (1, 1, None) or any(
        any((side.levels, side.entry_at_close, side.exit_at_close, side.breakeven, side.scale_outs, side.flat_at))
        or side.size.value.kind is not Kind.CONSTANT
        for side in rule.sides.values()
    )
