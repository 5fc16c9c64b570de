"""Reads the entry, exit and filter sections into a rule's two sides."""

from collections.abc import Callable, Mapping
from typing import Any

from arenalab.core.arrays import EQUAL
from arenalab.core.bars import MAX_BARS
from arenalab.core.errors import Code, Note, did_you_mean, quoted
from arenalab.ir.expr import Expr, Op, number
from arenalab.ir.problems import Problem
from arenalab.ir.rule import Amount, Measure, Side
from arenalab.languages.arena.expressions import INVALID, Scope, parse_expression
from arenalab.languages.arena.layout import Field, Layout, closest_spelling
from arenalab.languages.arena.names import sizes_by_risk
from arenalab.languages.arena.tokens import Token

Reader = Callable[[Field, Scope], Any]
"""Parses the value of one kind of field, and reports its problems in the scope."""
_EXIT_FIELDS = {"exit", "stop_loss", "take_profit", "trailing_stop", "timeout"}
_DISTANCE_USAGE = " A distance is like '2%', '40 ticks' or '2 * ATR(14)'."


def read_sides(layout: Layout, scope: Scope) -> tuple[Side | None, Side | None]:
    """The long and the short side; None for one that has no entry condition."""
    filters, _ = _section(layout, scope, "regime_filter", {})
    exits = _exits(layout, scope, "exit")
    short_exits = _exits(layout, scope, "short_exit") if layout.section("short_exit") else exits
    sides: list[Side | None] = []
    for section, side_exits in (("entry", exits), ("short_entry", short_exits)):
        conditions, settings = _section(layout, scope, section, {"size": _size})
        size = settings.get("size", Amount(number(100), Measure.PERCENT))
        sides.append(Side(scope.join(Op.AND, conditions + filters), size, **side_exits) if conditions else None)
        if (
            size.measure is Measure.RISK
            and not {"stop_loss", "trailing_stop"} & side_exits.keys()
            and not layout.unread
        ):
            field = next(each for each in layout.section(section) if each.tokens and sizes_by_risk(each.tokens))
            message = "A size by risk needs a stop. Give this side's exit a stop_loss or a trailing_stop."
            scope.report(field.tokens[0], Code.TYPE, message)
        if settings and not conditions and not layout.unread:
            scope.problems.append(layout.section(section)[0].problem(f"{section} needs a 'condition:' line."))
    if not (layout.section("entry") or layout.section("short_entry") or layout.unread):
        scope.problems.append(Problem(1, 1, Code.SYNTAX, "A rule needs an 'entry:' section with a 'condition:' line."))
    if layout.section("short_exit") and not sides[1]:
        layout.notes.append(Note("script.unused", "short_exit has no effect, since there is no short_entry."))
    return sides[0], sides[1]


def _exits(layout: Layout, scope: Scope, section: str) -> dict[str, Any]:
    """An exit section as keyword arguments of `Side`. With no other exit, `signal_exit` is on by default."""
    conditions, settings = _section(layout, scope, section, _EXIT_READERS)
    if conditions:
        settings["exit"] = scope.join(Op.OR, conditions)
    settings["arm_next_bar"] = settings.pop("arm", False)
    settings.setdefault("signal_exit", not _EXIT_FIELDS & settings.keys())
    return settings


def _section(
    layout: Layout, scope: Scope, section: str, readers: Mapping[str, Reader]
) -> tuple[list[Expr], dict[str, Any]]:
    """A section's conditions, and its other fields by name."""
    conditions: list[Expr] = []
    settings: dict[str, Any] = {}
    for field in layout.section(section):
        key, known = field.key.lower(), ("condition", *readers)
        if key not in known:
            right_section = "exit" if key in _EXIT_READERS else "entry" if key == "size" else None
            advice = f" It belongs in the {right_section} section." if right_section else did_you_mean(key, known)
            message = f"{section} has no field {quoted(field.key)}.{advice or ' Its fields: ' + ', '.join(known) + '.'}"
            scope.problems.append(field.problem(message, Code.UNKNOWN_NAME))
            key = closest_spelling(key, known) or ""  # its value may have faults of its own
            if not key:
                conditions.append(INVALID)  # it may be the condition, so do not also report that one is missing
                continue
        elif key in settings:
            scope.problems.append(field.problem(f"{key} is given twice in {section}. Keep one."))
        if not field.tokens:
            scope.problems.append(field.problem(f"{key} has no value."))
        if key == "condition":
            conditions.append(_condition(field, scope) if field.tokens else INVALID)
        elif field.tokens:
            settings[key] = readers[key](field, scope)
    return conditions, settings


def _condition(field: Field, scope: Scope) -> Expr:
    return scope.expect(parse_expression(field.tokens, scope), field.tokens[0], "condition", True)


def _split_unit(tokens: list[Token], *units: str) -> tuple[list[Token], str]:
    """The tokens before a final unit such as `%`, and that unit ("" if there is none)."""
    has_unit = len(tokens) > 1 and tokens[-1].word in units and tokens[-2].text not in "+-*/"
    return (tokens[:-1], tokens[-1].word) if has_unit else (tokens, "")


def _size(field: Field, scope: Scope) -> Amount:
    tokens, unit = _split_unit(field.tokens, "%", "units", "unit")
    at, by_risk = tokens[0], sizes_by_risk(tokens)
    if not unit or (by_risk and unit != "%"):
        message = "A size is a share of equity ('50%'), a quantity ('2 units') or a loss at the stop ('risk 1%')."
        return Amount(scope.report(at, Code.SYNTAX, message), Measure.PERCENT)
    limits = {"high": 100} if unit == "%" else {}
    value = scope.expect_constant(parse_expression(tokens[by_risk:], scope), at, "The size", low=EQUAL, **limits)
    return Amount(value, Measure.RISK if by_risk else Measure.PERCENT if unit == "%" else Measure.UNITS)


def _distance(field: Field, scope: Scope) -> Amount:
    tokens, unit = _split_unit(field.tokens, "%", "ticks", "tick")
    value = scope.expect(parse_expression(tokens, scope, _DISTANCE_USAGE), tokens[0], field.key.lower(), False)
    return Amount(value, Measure.PERCENT if unit == "%" else Measure.TICKS if unit else Measure.PRICE)


def _bars(fewest: int) -> Reader:
    """A reader for a whole number of bars, from `fewest` up."""

    def read(field: Field, scope: Scope) -> Expr:
        tokens, _ = _split_unit(field.tokens, "bars", "bar")
        what = f"The {field.key.lower()}"
        count = parse_expression(tokens, scope, " It counts bars, as in '12 bars'.")
        return scope.expect_constant(count, tokens[0], what, low=fewest, high=MAX_BARS, whole=True)

    return read


def _switch(off: str, on: str) -> Reader:
    """A reader for a field that takes one of two words."""

    def read(field: Field, scope: Scope) -> bool:
        if field.text.lower() not in (off, on):
            scope.report(field.tokens[0], Code.SYNTAX, f"{field.key.lower()} must be '{off}' or '{on}'.")
        return field.text.lower() == on

    return read


_EXIT_READERS: dict[str, Reader] = {
    "stop_loss": _distance,
    "take_profit": _distance,
    "trailing_stop": _distance,
    "arm": _switch("on_fill", "next_bar"),
    "timeout": _bars(1),
    "cooldown": _bars(0),
    "signal_exit": _switch("off", "on_entry_failure"),
}
