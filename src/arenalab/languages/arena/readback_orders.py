"""The sentences of the read-back that say how a rule orders, sizes and leaves its positions."""

from collections.abc import Mapping

from arenalab.core.bars import plain
from arenalab.ir.expr import Expr, Kind
from arenalab.ir.position import reading_position
from arenalab.ir.rule import Amount, Measure, Rule, Side
from arenalab.languages.arena.expressions import PRECEDENCE

UNIT_WORDS = {
    Measure.PERCENT: "%",
    Measure.RISK: "%",
    Measure.UNITS: " units",
    Measure.TICKS: " ticks",
    Measure.PRICE: " in price units",
}
"""What follows the number of a size or a distance, for every measure."""

Texts = Mapping[Expr, str]


def clock_text(minutes: int) -> str:
    """A time of day such as 15:55, from its minutes after midnight."""
    return f"{minutes // 60:02}:{minutes % 60:02}"


def side_sentences(rule: Rule, direction: str, hold: Expr | None, texts: Texts) -> list[str]:
    """The sentences for one side. `hold` is the condition that must stay true, if it has `signal_exit`."""
    side = rule.sides[direction]
    return [*_entering(rule, direction, side, texts), *_leaving(direction, side, hold, texts)]


def rule_sentences(rule: Rule) -> list[str]:
    """The sentences that hold for the whole rule."""
    sides = rule.sides.values()
    if not (rule.long and rule.short):
        lines = [f"It never goes {'short' if rule.long else 'long'}."]
    elif any(side.priced for side in sides):
        lines = [
            "An opposite entry reverses the position when it fills. A long and a short order may wait together, and "
            "the first to fill cancels the other."
        ]
    else:
        lines = ["An opposite signal reverses the position. A long and a short signal on one bar cancel out."]
    others = any(side.priced or side.entry_at_close or side.exit_at_close or side.flat_at for side in sides)
    lines.append(
        "Conditions are read at a bar's close, and their orders fill at the next bar's open"
        + (", except where this says otherwise." if others else ".")
    )
    if rule.leverage != 1 or any(_varies(side.size) and side.size.measure is not Measure.UNITS for side in sides):
        lines.append(
            f"An entry sized in percent or by risk is capped at {plain(rule.leverage)} times equity. "
            "One in units is not."
        )
    if rule.max_entries_per_day:
        entries = "1 entry has" if rule.max_entries_per_day == 1 else f"{rule.max_entries_per_day} entries have"
        lines.append(f"Once {entries} filled in a trading day, waiting orders are cancelled and signals are ignored.")
    if rule.pyramiding == 1:
        return [*lines, "The rule holds one position at a time."]
    return [
        *lines,
        f"A signal for the side that is held adds to it, up to {rule.pyramiding} entries, each of the full size. "
        "Exits close them all, and their distances and timeout count from the first.",
    ]


def _varies(amount: Amount) -> bool:
    return amount.value.kind is not Kind.CONSTANT


def _amount(of: Amount, texts: Texts) -> str:
    return (f"({texts[of.value]})" if of.value.op in PRECEDENCE else texts[of.value]) + UNIT_WORDS[of.measure]


def _entering(rule: Rule, direction: str, side: Side, texts: Texts) -> list[str]:
    size = _amount(side.size, texts) + " of equity" * (side.size.measure is not Measure.UNITS)
    if side.size.measure is Measure.RISK:
        most = "all equity" if rule.leverage == 1 else f"{plain(rule.leverage)} times equity"
        size = f"the quantity that loses {size} at the nearest stop, but no more than {most} buys,"
    lines = [f"Go {direction} with {size} when {texts[side.entry]}."]
    if side.priced:
        levels = {"stop": side.stop, "limit": side.limit}
        order = ", which turns on ".join(f"a {name} order at {texts[at]}" for name, at in levels.items() if at)
        wait = _bars(texts[side.valid] if side.valid else "1")
        lines.append(f"The signal places {order}. It waits {wait}, unless a new {direction} signal replaces it.")
    if side.entry_at_close:
        lines.append(f"A {direction} entry fills at the signal bar's own close.")
    return lines


def _bars(count: str) -> str:
    return f"{count} bar{'s' * (count != '1')}"


def _leaving(direction: str, side: Side, hold: Expr | None, texts: Texts) -> list[str]:
    when = "at the same close, when" if side.exit_at_close else "when"
    exits = [f"{when} {texts[side.exit]}"] if side.exit else []
    if hold:
        exits.append(f"{when} it is no longer true that {texts[hold]}")
    exits += [f"at a {name.replace('_', ' ')} of {_amount(each, texts)}" for name, each in side.distances.items()]
    exits += [f"at a {name.removesuffix('_at')} at the price {texts[at]}" for name, at in side.exit_levels.items()]
    if side.breakeven:
        exits.append(f"at the entry price, once a finished bar has gone {_amount(side.breakeven, texts)} beyond it")
    if side.timeout:
        exits.append(f"after {_bars(texts[side.timeout])}")
    if side.flat_at:
        exits.append(
            f"at the close of the first bar that ends at or after {clock_text(side.flat_at)} on the market's clock, "
            "with no more entries that day"
        )
    lines = [
        f"Close {texts[part.share]}% of a {direction} position's first size at a target of "
        f"{_amount(part.distance, texts)}."
        for part in side.scale_outs
    ]
    rest = "the rest of " * bool(side.scale_outs)
    lines.append(
        f"Close {rest}a {direction} position {'; or '.join(exits)}."
        if exits
        else f"{f'{rest}a'.capitalize()} {direction} position has no exit of its own."
    )
    if side.trailing_stop:
        lines.append("The trailing stop moves at each close, not inside a bar.")
    if side.anchored and side.arm_next_bar:
        lines.append("Those distances are measured from the fill price and apply from the bar after the entry.")
    elif side.anchored and side.entry_at_close:
        lines.append("Those distances are measured from the signal bar's close and apply from the next bar.")
    elif side.anchored:
        anchor = "the entry order's level" if side.priced else "the signal bar's close"
        lines.append(f"Those distances are measured from {anchor} and already apply on the entry bar.")
    for name, at in side.exit_levels.items():
        lines.append(
            f"{name} reads the position, so it does not guard the entry bar. It is read again at each close after that."
            if reading_position([at])
            else f"{name} is read again at each close, from the signal bar on, and can move either way."
        )
    if side.cooldown:
        lines.append(
            f"After a {direction} position closes, entry signals are ignored for {_bars(texts[side.cooldown])}."
        )
    return lines
