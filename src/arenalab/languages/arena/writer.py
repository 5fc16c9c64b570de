"""Writes a rule back as ArenaScript, so that every rule of the search is a script that anyone can read and run."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from arenalab.core.bars import plain
from arenalab.ir.expr import Op, number, operands
from arenalab.ir.fingerprint import bind
from arenalab.ir.rule import DEFAULT_CAPITAL, Amount, Measure, Rule, Side
from arenalab.languages.arena.readback import describe
from arenalab.languages.arena.readback_orders import clock_text

AMOUNT_FORMS = {
    Measure.PERCENT: "{}%",
    Measure.RISK: "risk {}%",
    Measure.UNITS: "{} units",
    Measure.TICKS: "{} ticks",
    Measure.PRICE: "{}",
}
"""How a script writes a size or a distance, for every measure."""


def frozen(rule: Rule, values: Mapping[str, float]) -> Rule:
    """One variant as a rule of its own, with no params."""
    return replace(rule.map(lambda expr: bind(expr, values)), params=(), lets={})


def frozen_script(rule: Rule, values: Mapping[str, float]) -> str:
    """The script of one variant, with its numbers written out."""
    return script_of(frozen(rule, values))


def script_of(rule: Rule) -> str:
    """A script with the rule's trading logic. Lets are written out, and a param's default becomes its minimum."""
    name = "".join(char for char in rule.name[:80] if char.isprintable() and char not in '"\\')
    lines = [f'strategy "{name}"']
    if rule.capital != DEFAULT_CAPITAL:
        lines.append(f"capital: {plain(rule.capital)}")
    lines += [f"leverage: {plain(rule.leverage)}"] * (rule.leverage != 1)
    lines += [f"pyramiding: {rule.pyramiding}"] * (rule.pyramiding != 1)
    lines += [f"max_entries_per_day: {rule.max_entries_per_day}"] * bool(rule.max_entries_per_day)
    sections: dict[str, list[str]] = {
        "params": [f"{p.name}: min={plain(p.low)} max={plain(p.high)} step={plain(p.step)}" for p in rule.params]
    }
    for section, side in (("entry", rule.long), ("short_entry", rule.short)):
        if side:
            sections[section] = list(_entry(side))
    exits = [list(_exits(side)) for side in rule.sides.values()]
    sections |= {"exit": exits[0], "short_exit": exits[-1] if exits[-1] != exits[0] else []}
    for section, fields in sections.items():
        lines += [f"{section}:", *(f"    {field}" for field in fields)] if fields else []
    return "\n".join(lines) + "\n"


def _amount(amount: Amount) -> str:
    text = describe(amount.value)
    needs_brackets = amount.value.args and amount.measure is not Measure.PRICE
    return AMOUNT_FORMS[amount.measure].format(f"({text})" if needs_brackets else text)


def _entry(side: Side) -> Iterator[str]:
    """The lines of a side's entry section."""
    yield from (f"condition: {describe(part)}" for part in operands(Op.AND, side.entry))
    if (size := _amount(side.size)) != "100%":
        yield f"size: {size}"
    yield from (f"{name}: {describe(at)}" for name, at in (("limit", side.limit), ("stop", side.stop)) if at)
    if side.valid and side.valid != number(1):
        yield f"valid: {describe(side.valid)} bars"
    if side.entry_at_close:
        yield "fill: close"


def _exits(side: Side) -> Iterator[str]:
    """The lines of a side's exit section."""
    if side.exit:
        yield from (f"condition: {describe(part)}" for part in operands(Op.OR, side.exit))
    yield from (f"{name}: {_amount(distance)}" for name, distance in side.distances.items())
    yield from (
        f"{name}: {describe(bars)} bars"
        for name, bars in (("timeout", side.timeout), ("cooldown", side.cooldown))
        if bars
    )
    yield from (f"{name}: {describe(at)}" for name, at in side.exit_levels.items())
    if side.breakeven:
        yield f"breakeven: {_amount(side.breakeven)}"
    for part in side.scale_outs:
        yield f"scale_out: {_amount(Amount(part.share, Measure.PERCENT))} at {_amount(part.distance)}"
    if side.flat_at:
        yield f"flat_at: {clock_text(side.flat_at)}"
    if side.exit_at_close and (side.exit or side.signal_exit):
        yield "fill: close"
    if side.arm_next_bar:
        yield "arm: next_bar"
    if side.signal_exit or not (side.exit or side.every_distance or side.timeout or side.exit_levels or side.flat_at):
        yield f"signal_exit: {'on_entry_failure' if side.signal_exit else 'off'}"
