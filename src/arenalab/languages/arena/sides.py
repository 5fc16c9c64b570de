"""Reads the entry, exit and filter sections into a rule's two sides."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

from arenalab.core.arrays import EQUAL
from arenalab.core.errors import Code, Note, quoted
from arenalab.ir.expr import Expr, Op, number
from arenalab.ir.position import reading_position
from arenalab.ir.problems import Problem
from arenalab.ir.rule import Amount, Measure, Side
from arenalab.languages.arena import fields
from arenalab.languages.arena.expressions import INVALID, Scope
from arenalab.languages.arena.field_advice import field_advice
from arenalab.languages.arena.fields import Reader
from arenalab.languages.arena.layout import Field, Layout, closest_spelling

MAX_SCALE_OUTS = 10
_ENTRY_READERS: dict[str, Reader] = {
    "size": fields.size(leveraged=False),
    "limit": fields.level,
    "stop": fields.level,
    "valid": fields.bars(1, "The wait in valid"),
    "fill": fields.switch("next_open", "close"),
}
_EXIT_READERS: dict[str, Reader] = {
    "stop_loss": fields.distance,
    "take_profit": fields.distance,
    "trailing_stop": fields.distance,
    "arm": fields.switch("on_fill", "next_bar"),
    "timeout": fields.bars(1, "The timeout"),
    "cooldown": fields.bars(0, "The cooldown"),
    "signal_exit": fields.switch("off", "on_entry_failure"),
    "stop_at": fields.level,
    "target_at": fields.level,
    "breakeven": fields.distance,
    "scale_out": fields.scale_out,
    "flat_at": fields.time_of_day,
    "fill": _ENTRY_READERS["fill"],
}
_EXITS = {
    *("exit", "stop_loss", "take_profit", "trailing_stop", "timeout"),
    *("stop_at", "target_at", "breakeven", "scale_outs", "flat_at"),
}
_IN_AN_EXIT = {  # what people write in an exit section, and the two fields that it may mean
    "stop": " Use stop_loss for a distance from the entry, or stop_at for a price.",
    **dict.fromkeys(("limit", "target"), " Use take_profit for a distance from the entry, or target_at for a price."),
}


def read_sides(layout: Layout, scope: Scope, leveraged: bool = False) -> tuple[Side | None, Side | None]:
    """The long and the short side; None for one that has no entry condition."""
    filters, _ = _section(layout, scope, "regime_filter", {})
    exits = _exits(layout, scope, "exit")
    short_exits = _exits(layout, scope, "short_exit") if layout.section("short_exit") else exits
    sides: list[Side | None] = []
    for section, side_exits in (("entry", exits), ("short_entry", short_exits)):
        conditions, settings = _section(layout, scope, section, {**_ENTRY_READERS, "size": fields.size(leveraged)})
        if settings and not conditions and not layout.unread:
            scope.problems.append(layout.section(section)[0].problem(f"{section} needs a 'condition:' line."))
        order = _entry_order(layout, scope, section, settings)
        sides.append(Side(scope.join(Op.AND, conditions + filters), **order, **side_exits) if conditions else None)
        if order["size"].measure is Measure.RISK and not _has_stop(side_exits) and not layout.unread:
            message = (
                "A size by risk needs a stop. Give this side's exit a stop_loss or a trailing_stop, or a stop_at "
                "that does not read the position."
            )
            scope.report(_field(layout, section, "size").tokens[0], Code.TYPE, message)
    if not (layout.section("entry") or layout.section("short_entry") or layout.unread):
        scope.problems.append(Problem(1, 1, Code.SYNTAX, "A rule needs an 'entry:' section with a 'condition:' line."))
    if layout.section("short_exit") and not sides[1]:
        layout.notes.append(Note("script.unused", "short_exit has no effect, since there is no short_entry."))
    return sides[0], sides[1]


def _field(layout: Layout, section: str, key: str) -> Field:
    """The last field with a value that was read as `key`, which may be misspelt."""
    given = [each for each in layout.section(section) if each.tokens]
    exact = [each for each in given if each.key.lower() == key]
    return (exact or [each for each in given if closest_spelling(each.key.lower(), (key,))])[-1]


def _has_stop(exits: Mapping[str, Any]) -> bool:
    """Whether there is a stop whose distance is known on the signal bar."""
    known_level = "stop_at" in exits and not reading_position([exits["stop_at"]])
    return known_level or "stop_loss" in exits or "trailing_stop" in exits


def _entry_order(layout: Layout, scope: Scope, section: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    """An entry section's fields other than its conditions, as keyword arguments of `Side`."""
    order = {"size": Amount(number(100), Measure.PERCENT), **settings}
    order["entry_at_close"] = order.pop("fill", False)
    if "limit" in order or "stop" in order:
        order.setdefault("valid", number(1))
        if order["entry_at_close"]:
            message = "An entry fills either at the close or at a limit or stop. Remove one of them."
            scope.problems.append(_field(layout, section, "fill").problem(message, Code.TYPE))
    elif "valid" in order and not layout.unread:
        message = "valid says how long a limit or stop order waits. Add 'limit:' or 'stop:', or remove it."
        scope.problems.append(_field(layout, section, "valid").problem(message, Code.TYPE))
    return order


def _exits(layout: Layout, scope: Scope, section: str) -> dict[str, Any]:
    """An exit section as keyword arguments of `Side`. With no other exit, `signal_exit` is on by default."""
    conditions, settings = _section(layout, scope, section, _EXIT_READERS)
    if conditions:
        settings["exit"] = scope.join(Op.OR, conditions)
    if parts := settings.pop("scale_out", ()):
        settings["scale_outs"], last = parts, _field(layout, section, "scale_out")
        if len(parts) > MAX_SCALE_OUTS:
            scope.problems.append(last.problem(f"{section} may have {MAX_SCALE_OUTS} scale_out lines at most."))
        elif len(parts) > 1 and all(part.share is not INVALID for part in parts):
            total = reduce(lambda a, b: Expr(Op.ADD, (a, b)), (part.share for part in parts))
            scope.expect_constant(total, last.tokens[0], "The sum of the scale_out shares", high=100 + EQUAL)
    settings["arm_next_bar"], settings["exit_at_close"] = settings.pop("arm", False), settings.pop("fill", False)
    settings.setdefault("signal_exit", not _EXITS & settings.keys())
    if settings["exit_at_close"] and not (conditions or settings["signal_exit"] or layout.unread):
        message = (
            f"In {section}, 'fill: close' applies to its conditions, and it has none. To leave at a close after some "
            "bars, write 'condition: bars_held >= 5'."
        )
        scope.problems.append(_field(layout, section, "fill").problem(message, Code.TYPE))
    return settings


def _section(
    layout: Layout, scope: Scope, section: str, readers: Mapping[str, Reader]
) -> tuple[list[Expr], dict[str, Any]]:
    """A section's conditions, and its other fields by name. `scale_out` has a tuple of all its lines."""
    conditions: list[Expr] = []
    settings: dict[str, Any] = {}
    for field in layout.section(section):
        key, known = field.key.lower(), ("condition", *readers)
        if key not in known:
            message = f"{section} has no field {quoted(field.key)}.{_advice(section, key, known)}"
            scope.problems.append(field.problem(message, Code.UNKNOWN_NAME))
            belongs_elsewhere = key in (*_ENTRY_READERS, *_EXIT_READERS, *_IN_AN_EXIT)
            key = "" if belongs_elsewhere else closest_spelling(key, known) or ""  # its value may have faults too
            if not key:
                conditions.append(INVALID)  # it may be the condition, so do not also report that one is missing
                continue
        elif key in settings and key != "scale_out":
            scope.problems.append(field.problem(f"{key} is given twice in {section}. Keep one."))
        if not field.tokens:
            scope.problems.append(field.problem(f"{key} has no value."))
        if key == "condition":
            conditions.append(fields.condition(field, scope) if field.tokens else INVALID)
        elif field.tokens:
            value = readers[key](field, scope)
            settings[key] = (*settings.get(key, ()), value) if key == "scale_out" else value
    return conditions, settings


def _advice(section: str, key: str, known: tuple[str, ...]) -> str:
    """What to do about a field that the section does not have, with a leading space."""
    if section.endswith("exit") and key in _IN_AN_EXIT:
        return _IN_AN_EXIT[key]
    if key in _ENTRY_READERS or key in _EXIT_READERS:
        return f" It belongs in the {'entry' if key in _ENTRY_READERS else 'exit'} section."
    return field_advice(key, known) or f" Its fields: {', '.join(known)}."
