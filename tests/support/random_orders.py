"""Seeded random scripts that combine the order forms and the series forms freely.

They add to the expressions and fields of `random_rules`, and are meant for its `random_bars`.
"""

import re

from tests.support.random_rules import LONGER, _Writer

BELOW = ("low", "close * 0.997", "close - 0.5 * ATR({n})", "LOWEST(low, 3)", "close - 7 ticks", "PIVOT_LOW(2, 1)")
ABOVE = ("high", "close * 1.003", "close + 0.5 * ATR({n})", "HIGHEST(high, 3)", "high + 1 ticks", "PIVOT_HIGH(2, 1)")
EITHER_WAY = ("close", "hl2", "SMA({n})", "VALUEWHEN(new_day, open)", "IF(close > open, high, low)")
STOPS = {  # for a long (1) and a short (-1); the last ones read the position
    1: ("LOWEST(low, {n})", "SMA({n}) - ATR(5)", "LOWEST_SINCE(new_day, low) - 2 ticks", "entry_price * 0.992"),
    -1: ("HIGHEST(high, {n})", "SMA({n}) + ATR(5)", "HIGHEST_SINCE(new_day, high) + 2 ticks", "entry_price * 1.008"),
}
MOVING = ("entry_price {sign} (1 - 0.1 * bars_held)", "IF(bars_held > 3, entry_price, close {sign} 1)", "EMA({n})")
ON_POSITION = (
    *("bars_held >= {n}", "close > entry_price * 1.006", "close < entry_price - ATR({n})"),
    *(
        "bars_held > 2 and close < entry_price",
        "close crosses below entry_price",
        "abs(close / entry_price - 1) > 0.01",
    ),
)


class _OrderWriter(_Writer):
    reference = None  # the id of a dataset that the rule may read

    def elsewhere(self):
        """A condition that reads the reference."""
        forms = (
            *('ON("{id}", close > SMA({n}))', 'ON("{id}", RSI({n})) < 55', 'ROC(1) > ON("{id}", ROC(1))'),
            *('COUNT(ON("{id}", close > open), {n}) >= 2', 'ON("{id}", BARSSINCE(close > high[1]) < 3)'),
        )
        return self.filled_plainly(self.rng.choice(forms).replace("{id}", self.reference))

    def comparison(self):
        rng = self.rng
        if not self.chance(0.3):
            return super().comparison()
        test = super().comparison()
        forms = (
            f"COUNT({test}, {rng.randint(3, 8)}) >= 2",
            f"BARSSINCE({test}) <= {rng.randint(0, 4)}",
            f"close > VALUEWHEN({test}, high)",
            f"close < HIGHEST_SINCE({test}, high) * 0.995",
            f"close > LOWEST_SINCE({test}, low) + 40 ticks",
            f"IF({test}, close, open) > hl2",
            *("close > PIVOT_HIGH(2, 2)", "close < PIVOT_LOW(3, 1)", "CORREL(close, volume, 7) > 0"),
            *("STOCH(hl2, 6) < 40", "dayofmonth > 2", "weekdays_left > 3", "month <= 2"),
        )
        return self.named(rng.choice(forms))

    def level(self, way):
        """A price above (`way` 1) or below (-1) the close, or now and then one on either side of it."""
        return self.fill(self.rng.choice(EITHER_WAY if self.chance(0.2) else ABOVE if way > 0 else BELOW))

    def order(self, sign, at_close, intraday):
        rng, fields = self.rng, [f"condition: {self.condition(1)}"]
        if intraday and self.chance(0.15):
            fields.append(
                "condition: " + rng.choice(('SESSION("03:00-19:00")', 'SESSION("20:00-12:00")', "not new_day"))
            )
        if self.reference:
            fields.append(f"condition: {self.elsewhere()}")
        kind = rng.random()
        if at_close:
            return [*fields, "fill: close"]
        if kind < 0.25:
            fields.append(f"limit: {self.level(-sign)}")
        elif kind < 0.5:
            fields.append(f"stop: {self.level(sign)}")
        elif kind < 0.6:
            stop = self.level(sign)
            fields += [f"stop: {stop}", f"limit: {stop} + {rng.choice((-20, -3, 0, 10))} ticks"]
        if kind < 0.6 and self.chance(0.6):
            fields.append(f"valid: {self.number(rng.choice((1, 2, 5)), 1)} bars")
        return fields

    def size(self, has_stop, leveraged):
        sizes = [
            *("2 units", "25 units", "33.3%", "100%", self.fill("(20 / STDEV(ROC(1), {n}))") + "%"),
            *("(IF(close > open, 3, 1)) units", "(30 * (close - open)) units"),
            *(["150%"] * leveraged),
            *(["risk 0.25%", "risk 1%", "risk (IF(close > open, 0.5, 0.2))%"] * has_stop),
        ]
        return f"size: {self.rng.choice(sizes)}"

    def exits(self, sign, levels):
        """The fields of an exit section. It has stops and targets only with `levels`."""
        rng = self.rng
        fields = [each for each in self.exit() if levels or not each.startswith(("stop", "take", "trail"))]
        fields = [each for each in fields if each.startswith("arm") or self.chance(0.75)]
        if self.chance(0.25):
            fields.append(f"condition: {self.named(self.filled_plainly(rng.choice(ON_POSITION)))}")
        if self.reference and self.chance(0.3):
            fields.append(f"condition: bars_held > 2 and {self.elsewhere()}")
        if any(each.startswith("condition") for each in fields) and self.chance(0.4):
            fields.append("fill: close")
        if self.chance(0.15):
            fields.append(f"flat_at: {rng.choice(('15:55', '23:00', '10:00', '24:00'))}")
        if not levels:
            return fields
        for name, way in (("stop_at", sign), ("target_at", -sign)):
            if self.chance(0.22):
                choices = STOPS[way] if self.chance(0.7) else MOVING
                level = rng.choice(choices).replace("{sign}", "-" if way > 0 else "+")
                fields.append(f"{name}: {self.filled_plainly(level)}")
        if self.chance(0.25):
            fields.append(f"breakeven: {self.distance()}")
        shares = rng.choice(((50,), (30,), (25, 25), (33.3, 10, 40), (60, 40))) if self.chance(0.3) else ()
        return fields + [f"scale_out: {share}% at {self.distance()}" for share in shares]

    def filled_plainly(self, template):
        return template.replace("{n}", self.number(self.rng.randint(2, 12), 1) if "{n}" in template else "")


def random_order_rule(rng, timeframe="1h", exportable=True, reference=None):
    """A valid script. Unless `exportable` is false, it avoids the combinations that the export refuses."""
    writer = _OrderWriter(rng, LONGER[timeframe])
    writer.reference = reference
    sides = rng.choice(({"entry": 1}, {"short_entry": -1}, *[{"entry": 1, "short_entry": -1}] * 2))
    root = {"capital": rng.choice((100_000, 25_000, 1_000_000))}
    for name, share, values in (
        ("leverage", 0.3, (1.5, 2, 3)),
        ("pyramiding", 0.3, (2, 3, 5)),
        ("max_entries_per_day", 0.2, (1, 2, 3)),
    ):
        if writer.chance(share):
            root[name] = rng.choice(values)
    at_close, sections = writer.chance(0.2), {}
    for side, sign in sides.items():
        order = writer.order(sign, at_close if exportable else writer.chance(0.2), timeframe != "1d")
        priced = any(each.startswith(("limit", "stop")) for each in order)
        exits = writer.exits(sign, not (exportable and priced and "pyramiding" in root)) or ["timeout: 4 bars"]
        has_stop = any(
            each.startswith(("stop_loss", "trailing_stop"))
            or (each.startswith("stop_at") and "entry_price" not in each and "bars_held" not in each)
            for each in exits
        )
        sections[side] = [*order, writer.size(has_stop, "leverage" in root)]
        sections["short_exit" if len(sides) == 2 and sign < 0 else "exit"] = exits
    lines = ['strategy "Random orders"', *(f"{name}: {value}" for name, value in root.items())]
    text, used = str(sections), []
    for line in [*reversed(writer.lets), *writer.params]:  # some belong to fields that were left out
        if re.search(rf"\b{line.partition(':')[0]}\b", text):
            text, used = f"{text} {line}", [line, *used]
    declared = {"params": [x for x in used if x in writer.params], "let": [x for x in used if x in writer.lets]}
    for name, fields in (declared | sections).items():
        if fields:
            lines += [f"{name}:", *(f"    {field}" for field in fields)]
    return "\n".join(lines) + "\n"
