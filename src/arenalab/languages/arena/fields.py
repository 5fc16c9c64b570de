"""Reads the value of each kind of field in an entry or exit section: a size, a distance, a level, a time."""

import re
from collections.abc import Callable
from typing import Any

from arenalab.core.arrays import EQUAL
from arenalab.core.bars import MAX_BARS
from arenalab.core.errors import Code
from arenalab.ir.expr import Expr, Kind
from arenalab.ir.position import ON_POSITION_TERMS, POSITION_TERMS, reading_position
from arenalab.ir.rule import Amount, Measure, ScaleOut
from arenalab.languages.arena.expressions import INVALID, Scope, parse_expression
from arenalab.languages.arena.layout import Field
from arenalab.languages.arena.names import sizes_by_risk
from arenalab.languages.arena.tokens import Token

Reader = Callable[[Field, Scope], Any]
"""Parses the value of one kind of field, and reports its problems in the scope."""

_DISTANCE_USAGE = " A distance is like '2%', '40 ticks' or '2 * ATR(14)'."
_DISTANCE_INSTEAD = {"stop": "stop_loss", "stop_at": "stop_loss", "target_at": "take_profit"}
LEVEL_INSTEAD = {"stop_loss": "stop_at", "trailing_stop": "stop_at", "take_profit": "target_at"}
_OTHER_UNITS = ("contract", "contracts", "share", "shares", "coins", "lot", "lots")
_MONEY = ("$", "usd", "usdt", "dollars", "eur", "cash")
_TIME = re.compile(r"(\d{1,2}):([0-5]\d)(?::00)?\s*([ap]m)?", re.I | re.A)


def _expression(field: Field, tokens: list[Token], scope: Scope, usage: str = "", condition: bool = False) -> Expr:
    """The expression in a field. It may read the position only where that is known: at a close, for an exit."""
    key = "condition" if condition else field.key.lower()
    value = scope.expect(parse_expression(tokens, scope, usage), tokens[0], key, condition)
    if not (nodes := reading_position([value])):
        return value
    term = next(node.name for node in nodes if node.name in POSITION_TERMS)
    if not field.section.endswith("exit"):
        fault = f"{term} can be used only in an exit section."
    elif key not in ("condition", "stop_at", "target_at"):
        instead = f" For a level, use {LEVEL_INSTEAD[key]}." if key in LEVEL_INSTEAD else usage
        fault = f"{key} is read on the signal bar, before there is any {term}.{instead}"
    elif any(node.op not in ON_POSITION_TERMS for node in nodes):
        fault = (
            f"{term} can be used in arithmetic, comparisons and IF, but not in an indicator or before [ ]. "
            "To follow the best price since the entry, use trailing_stop or breakeven."
        )
    else:
        return value
    return scope.report(tokens[0], Code.TYPE, fault)


def condition(field: Field, scope: Scope) -> Expr:
    """Something that is true or false at each close."""
    return _expression(field, field.tokens, scope, condition=True)


def _split_unit(tokens: list[Token], *units: str) -> tuple[list[Token], str]:
    """The tokens before a final unit such as `%`, and that unit ("" if there is none)."""
    has_unit = len(tokens) > 1 and tokens[-1].word in units and tokens[-2].text not in "+-*/"
    return (tokens[:-1], tokens[-1].word) if has_unit else (tokens, "")


def size(leveraged: bool) -> Reader:
    """A reader for a size. Without leverage, a constant share of equity may not pass 100%."""

    def read(field: Field, scope: Scope) -> Amount:
        tokens, unit = _split_unit(field.tokens, "%", "units", "unit")
        at, by_risk = tokens[0], sizes_by_risk(tokens)
        if not unit or (by_risk and unit != "%"):
            message = "A size is a share of equity ('50%'), a quantity ('2 units') or a loss at the stop ('risk 1%')."
            message += " Write 'units' for contracts, shares and coins." * (tokens[-1].word in _OTHER_UNITS)
            is_money = any(token.word in _MONEY for token in (at, tokens[-1]))
            message += " For an amount of money, write '(5000 / close) units'." * is_money
            return Amount(scope.report(at, Code.SYNTAX, message), Measure.PERCENT)
        value = _expression(field, tokens[by_risk:], scope)
        if value.kind is Kind.CONSTANT:
            limits: dict[str, Any] = {"high": 100} if unit == "%" and (by_risk or not leveraged) else {}
            if limits and not by_risk:
                limits["advice_above"] = " For more, add a line such as 'leverage: 2' below the script's first line."
            value = scope.expect_constant(value, at, "The size", low=EQUAL, **limits)
        return Amount(value, Measure.RISK if by_risk else Measure.PERCENT if unit == "%" else Measure.UNITS)

    return read


def distance(field: Field, scope: Scope, tokens: list[Token] | None = None) -> Amount:
    """A distance from the anchor, in percent, ticks or price. It is the whole field unless `tokens` are given."""
    tokens, unit = _split_unit(tokens or field.tokens, "%", "ticks", "tick")
    if tokens[0].word in ("true", "yes", "on") and len(tokens) == 1 and not scope.declared.resolve(tokens[0]):
        message = f"{field.key.lower()} is not a switch.{_DISTANCE_USAGE}"
        return Amount(scope.report(tokens[0], Code.TYPE, message), Measure.PRICE)
    value = _expression(field, tokens, scope, _DISTANCE_USAGE)
    return Amount(value, Measure.PERCENT if unit == "%" else Measure.TICKS if unit else Measure.PRICE)


def level(field: Field, scope: Scope) -> Expr:
    """A price, such as that of a limit order."""
    key = field.key.lower()
    usage = f" {key} is a price, such as 'close * 0.99' or 'high + 1 ticks'."
    if key in _DISTANCE_INSTEAD:
        usage += f" For a distance from the entry, use {_DISTANCE_INSTEAD[key]} in the exit section."
    return _expression(field, field.tokens, scope, usage)


def scale_out(field: Field, scope: Scope) -> ScaleOut:
    """A partial exit, as in `50% at 2 * ATR(14)`."""
    tokens = field.tokens
    split = next((k for k in range(1, len(tokens) - 2) if (tokens[k].text, tokens[k + 1].word) == ("%", "at")), None)
    if split is None:
        message = "A scale_out is a share of the position and a distance, as in '50% at 2 * ATR(14)'."
        return ScaleOut(scope.report(tokens[0], Code.SYNTAX, message), Amount(INVALID, Measure.PRICE))
    share = parse_expression(tokens[:split], scope)
    share = scope.expect_constant(share, tokens[0], "The share of a scale_out", low=EQUAL, high=100)
    return ScaleOut(share, distance(field, scope, tokens[split + 2 :]))


def time_of_day(field: Field, scope: Scope) -> int | None:
    """A time on the market's clock, in minutes after midnight. Midnight itself is 1,440."""
    if found := _TIME.fullmatch(field.text.strip("\"'")):
        hour, minute, half = int(found[1]), int(found[2]), (found[3] or "").lower()
        if 1 <= hour <= 12 if half else hour * 60 + minute <= 1440:
            return (hour % 12 + 12 * (half == "pm") if half else hour) * 60 + minute or 1440
    scope.report(field.tokens[0], Code.SYNTAX, f"{field.key.lower()} is a time on the market's clock, such as 15:55.")
    return None


def bars(fewest: int, what: str) -> Reader:
    """A reader for a whole number of bars, from `fewest` up. `what` names it in messages."""

    def read(field: Field, scope: Scope) -> Expr:
        tokens, _ = _split_unit(field.tokens, "bars", "bar")
        if tokens[0].word == "day" and len(tokens) == 1 and not scope.declared.resolve(tokens[0]):
            message = "It counts bars, as in '12 bars'. 'flat_at: 15:55' ends the day's orders and positions."
            return scope.report(tokens[0], Code.TYPE, message)
        count = parse_expression(tokens, scope, " It counts bars, as in '12 bars'.")
        return scope.expect_constant(count, tokens[0], what, low=fewest, high=MAX_BARS, whole=True)

    return read


def switch(off: str, on: str) -> Reader:
    """A reader for a field that takes one of two words."""

    def read(field: Field, scope: Scope) -> bool:
        if field.text.lower() not in (off, on):
            scope.report(field.tokens[0], Code.SYNTAX, f"{field.key.lower()} must be '{off}' or '{on}'.")
        return field.text.lower() == on

    return read
