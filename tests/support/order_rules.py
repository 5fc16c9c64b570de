"""Seeded random scripts in the forms of the general tier, on top of `random_rules`."""

import re

from tests.support.random_rules import random_rule


def _entry(rng, sign):
    """More lines for an entry section. `sign` is 1 for a long and -1 for a short."""
    toward, away = ("-", "+") if sign > 0 else ("+", "-")
    limit = f"limit: close {toward} {rng.choice(('0', '0.3 * ATR(5)', '7 ticks', '(close - open)'))}"
    stop = f"stop: {rng.choice(('high', 'close', 'low'))} {away} {rng.choice(('1 ticks', '0.2 * TR'))}"
    valid = f"valid: {rng.choice((1, 2, 5))} bars"
    return rng.choice(([], [], [limit, valid], [stop, valid], [stop, limit, valid], ["fill: close"]))


def _exit(rng, sign):
    toward, away = ("-", "+") if sign > 0 else ("+", "-")
    age = rng.choice(("1", "bars_held"))
    tests = ("bars_held >= 4", "close crosses below entry_price", "log(close / entry_price) > 0.01")
    forms = (
        f"stop_at: {rng.choice(('close', 'entry_price', 'SMA(5)'))} {toward} ATR(4)",
        f"target_at: {rng.choice(('open', 'entry_price'))} {away} 3 * ATR(4) / sqrt({age})",
        f"breakeven: {rng.choice(('0.3%', '20 ticks', 'ATR(5)'))}",
        f"scale_out: 30% at {rng.choice(('0.2%', '15 ticks', 'TR'))}",
        "scale_out: 45% at 0.8%",
        f"flat_at: {rng.choice(('15:55', '21:00', '24:00'))}",
        f"condition: {rng.choice(tests)}",
    )
    lines = [form for form in forms if rng.random() < 0.25]
    return [*lines, "condition: RSI(3) > 75", "fill: close"] if rng.random() < 0.2 else lines


def order_rule(rng) -> str:
    """A valid script for intraday bars, which nearly always needs the general tier."""
    text = random_rule(rng)
    if "\nexit:" not in text:
        text += "exit:\n    cooldown: 0\n"
    first = 1 if "\nentry:" in text else -1
    more = {
        "entry": _entry(rng, 1),
        "short_entry": _entry(rng, -1),
        "exit": _exit(rng, first),
        "short_exit": _exit(rng, -1),
    }
    for section, lines in more.items():
        text = text.replace(f"\n{section}:\n", f"\n{section}:\n" + "".join(f"    {line}\n" for line in lines))
    if rng.random() < 0.3:
        text = re.sub(r"size: (\d+)%", r"size: (\1 * RSI(5) / 20)%", text)
    roots = ("leverage: 2", "pyramiding: 3", f"max_entries_per_day: {rng.choice((1, 2))}")
    return text + "".join(f"{line}\n" for line in roots if rng.random() < 0.3)
