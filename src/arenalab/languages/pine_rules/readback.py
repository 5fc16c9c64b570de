"""Reads a Pine strategy back: its inputs, orders and settings, and what flatters it."""

from collections.abc import Iterator
from itertools import groupby, islice

from arenalab.core.bars import plain
from arenalab.core.errors import Note, quoted
from arenalab.core.notices import counted
from arenalab.ir.rule import Setting, setting_text
from arenalab.languages.pine import Concern, Input
from arenalab.languages.pine.source import Source
from arenalab.languages.pine_rules.rule import PineRule

FUTURE = (Concern.LOOKAHEAD, Concern.PRESENT_TIME, Concern.LAST_BAR)
"""The concerns with which a script knows what a trader could not have known."""
SEES_FUTURE = "pine.sees_future"
NEVER_JUDGED = (SEES_FUTURE, *(f"pine.{concern}" for concern in FUTURE))
"""The codes of the warnings that a proof would turn into a refusal."""
_MOST_OF_A_KIND, _MOST_LISTED, _LONGEST_CALL = 3, 25, 200
_SIZES = {"fixed": "{} units", "cash": "{} in money", "percent_of_equity": "{}% of equity"}
_COMMISSIONS = {"percent": "{}% of each fill", "cash_per_contract": "{} a unit", "cash_per_order": "{} an order"}


def read_back(rule: PineRule) -> str:
    """The strategy's settings, its inputs and its orders, each under a heading."""
    script = rule.script
    used = [each for each in script.inputs if each.reaches_order]
    idle = len(script.inputs) - len(used)
    orders = [
        f"Line {call.line}: {_short(call.text)}"
        + f", when {_short(' and '.join(call.conditions))}" * bool(call.conditions)
        for call in script.orders
    ]
    others = dict.fromkeys(
        f"{each.symbol or 'its own market'} on {each.timeframe or 'the same'} bars" for each in script.requests
    )
    lines = [
        f"{quoted(rule.name, 100)} is a Pine v{script.version} strategy.",
        *_section("Settings", list(_settings(rule))),
        *_section("Inputs", [_input(each) for each in used]),
        *[f"{counted(idle, 'more input' if used else 'input')} can change no order."] * bool(idle),
        *_section("Orders", orders),
        *_section("It also reads", list(others)),
    ]
    return "\n".join(lines)


def _section(heading: str, items: list[str]) -> list[str]:
    more = [f"and {len(items) - _MOST_LISTED:,} more"] * (len(items) > _MOST_LISTED)
    return [f"{heading}:", *(f"- {item}" for item in [*items[:_MOST_LISTED], *more])] if items else []


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_CALL else f"{text[:_LONGEST_CALL]}..."


def _value(value: Setting) -> str:
    return quoted(value) if isinstance(value, str) else setting_text(value)


def _input(each: Input) -> str:
    title = f" ({quoted(each.title)})" if each.title and each.title != each.name else ""
    bounds = {"from": each.minimum, "up to": each.maximum, "in steps of": each.step}
    limits = "".join(f" {words} {plain(value)}" for words, value in bounds.items() if value is not None)
    options = f", one of {', '.join(map(_value, each.options[:8]))}" * bool(each.options)
    return f"{each.name}{title} = {_value(each.value)}: {each.type}{limits}{options}"


def _settings(rule: PineRule) -> Iterator[str]:
    """A setting that the script does not give is marked, since TradingView's defaults change."""
    known, value = rule.script.properties, {name: setting_text(each) for name, each in rule.properties.items()}

    def said(name: str, words: str) -> str:
        return words + (" (overridden)" if known[name].overridden else "" if known[name].span else " (by default)")

    yield said("initial_capital", f"a capital of {value['initial_capital']}")
    size = _SIZES[value["default_qty_type"]].format(value["default_qty_value"])
    yield said("default_qty_value", f"{size} for an order that gives no quantity")
    yield said("pyramiding", f"at most {counted(max(int(known['pyramiding'].value), 1), 'entry order')} in a position")
    commission = _COMMISSIONS[value["commission_type"]].format(value["commission_value"])
    yield said("commission_value", f"a commission of {commission}")
    yield said("slippage", f"{counted(int(known['slippage'].value), 'tick')} of slippage")
    margins = f"a margin of {value['margin_long']}% long and {value['margin_short']}% short"
    yield said(
        "margin_long", margins if known["margin_long"].value or known["margin_short"].value else "no margin check"
    )
    fills = "at the signal's own close" if known["process_orders_on_close"].value else "at the next open"
    yield said("process_orders_on_close", f"market orders fill {fills}")


def flattery(rule: PineRule, left_out: tuple[Concern, ...] = ()) -> list[Note]:
    """A warning for each line that may flatter the script, up to three of a kind, and one if it sets no costs."""
    script, order = rule.script, list(Concern)
    left_out += (Concern.DATE_RANGE,) * script.open_dates
    findings = sorted(script.findings, key=lambda each: (each.concern not in FUTURE, order.index(each.concern)))
    notes = [
        Note(f"pine.{concern}", f"Line {each.line}: {each.message}")
        for concern, same in groupby(findings, key=lambda each: each.concern)
        for each in islice(same, _MOST_OF_A_KIND)
        if concern not in left_out
    ]
    if script.open_dates:
        lines = ", ".join(map(str, sorted({test.line for test in script.date_tests})[:10]))
        message = (
            f"Line {lines}: the script's date range was opened, so that it trades on all the bars that are judged."
        )
        notes.append(Note("pine.dates_opened", message))
    costs = (script.properties[name] for name in ("commission_value", "slippage"))
    if not any(each.value or (each.overridden and each.span) for each in costs):  # the call may have set them aside
        line = Source(script.text).line(script.header.start)
        message = (
            f"Line {line}: strategy() sets no commission and no slippage, so on "
            "TradingView it trades for free. The Lab charges the dataset's costs, unless the call gives others."
        )
        notes.append(Note("pine.no_costs", message))
    return notes
