"""Seeded random scripts over the whole language, and random bars to run them on.

Both take a `random.Random` or a NumPy generator. A rule compares like with like (a price with a price, an oscillator
with a level inside its range), so most rules trade within a few hundred bars.
"""

import math
import random
from dataclasses import replace

import numpy as np

from arenalab.core.bars import Bars, Reference
from arenalab.core.times import Timeframe

TICK = 0.01
START = 1_704_067_200  # Monday 1 January 2024, 00:00 UTC

# In a template, {n} is a length, {s} a source with its comma (or nothing), and {m} a multiplier.
AVERAGES = ("SMA", "EMA", "RMA", "WMA", "HMA", "VWMA", "LINREG", "MEDIAN")
LEVELS = (
    *(name + "({s}{n})" for name in AVERAGES),
    *("HIGHEST({s}{n})[1]", "LOWEST({s}{n})[1]", "DONCHIAN_HIGH({n})", "DONCHIAN_LOW({n})", "SUM({s}4) / 4"),
    *("BB_UPPER({n}, {m})", "BB_LOWER({n}, {m})", "KC_UPPER({n}, {m})", "KC_LOWER({n}, {m})"),
    *("SUPERTREND({m}, {n})", "SAR(0.02, 0.02, 0.2)", "SAR(0.05, 0.03, 0.3)", "VWAP"),
    *("min(open, close)[1]", "max(open[1], close[2])", "(high[1] + low[2]) / 2", "close[{n}]"),
)
OSCILLATORS = {
    "RSI({s}{n})": (40, 50, 60),
    "ROC({s}{n})": (-0.5, 0, 0.5),
    "MOM({s}{n})": (0,),
    "CMO({s}{n})": (-20, 0, 20),
    "CCI({s}{n})": (-50, 0, 50),
    "ZSCORE({s}{n})": (-0.7, 0, 0.7),
    "PERCENTRANK({s}{n})": (30, 50, 70),
    "ADX({n})": (20, 30),
    "DI_PLUS({n})": (20, 30),
    "DI_MINUS({n})": (20, 30),
    "MFI({n})": (40, 50, 60),
    "WPR({n})": (-70, -50, -30),
    "STOCH({n})": (30, 50, 70),
    "MACD({n}, 30, 4)": (0,),
    "MACD": (0,),
    "MACD_SIGNAL(4, {n}, 3)": (0,),
    "MACD_HIST(5, 13, {n})": (0,),
    "SUPERTREND_DIR({m}, {n})": (0,),
    "log(close / open)": (-0.002, 0, 0.002),
    "sqrt(close - open)": (0.3, 0.6),
    "abs(close - open) / (high - low)": (0.3, 0.6),
    "-(close - close[1]) * 2": (0,),
    "TR / ATR({n})": (0.8, 1.2),
    "STDEV({s}{n}) / ATR({n})": (0.7, 1),
    "volume / SMA(volume, {n})": (0.8, 1.2),
    "(OBV - SMA(OBV, {n}))": (0,),
}
LONGER = {"15m": ("30m", "1h", "4h"), "1h": ("2h", "4h", "90m", "1d"), "1d": ("1w", "1w", "1M")}
PRICES = ("close", "close", "price", "open", "high", "low", "hl2", "hlc3", "ohlc4")
COMPARISONS = ("<", "<=", ">", ">=", "crosses above", "crosses below")
SPREADS = ("{m} * ATR({n})", "{m} * STDEV({n})", "TR", "high - low", "close - LOWEST(low, {n})", "close - open", "0.75")


# In these, {c} is a condition.
SERIES_LEVELS = (
    *("VALUEWHEN({c}, hl2)", "HIGHEST_SINCE({c}, high)[1]", "LOWEST_SINCE({c}, low)[1]", "VALUEWHEN(new_day, open)"),
    *("PIVOT_HIGH({n}, 1)", "PIVOT_LOW(2, {n})", "IF({c}, SMA({n}), open)", "EMA(IF({c}, WMA({n}), low), 3)", "VWAP"),
)
SERIES_OSCILLATORS = {
    "COUNT({c}, {n})": (1, 2, 5),
    "BARSSINCE({c})": (1, 2, 5),
    "IF({c}, 1, -1)": (0,),
    "CORREL(close, volume, 1 + {n})": (-0.21, 0.013, 0.21),
    "STOCH(RSI(5), {n})": (21, 53, 81),
    "dayofmonth": (2, 5, 9),
    "weekdays_left": (13, 17, 21),
    "month": (1, 2),
}


def _seeded(rng):
    return rng if isinstance(rng, random.Random) else random.Random(int(rng.integers(2**62)))


class _Writer:
    """Writes one script's expressions, and collects the params and lets that they name."""

    def __init__(self, rng, longer):
        self.rng, self.longer, self.params, self.lets = rng, longer, [], []

    def maybe_longer(self, write):
        """What `write` gives, now and then on a higher timeframe."""
        if not self.longer or not self.chance(0.2):
            return write()
        longer, self.longer = self.longer, ()
        text = f'HTF("{self.rng.choice(longer)}", {write()})'
        self.longer = longer
        return text

    def chance(self, share):
        return self.rng.random() < share

    def number(self, value, step):
        """The value, or now and then a new param that runs up from it."""
        if len(self.params) == 3 or not self.chance(0.2):
            return f"{value:g}"
        steps = self.rng.randint(1, 3)
        default = value + step * self.rng.randint(0, steps)
        name = f"p{len(self.params)}"
        self.params.append(f"{name}: min={value:g} max={value + step * steps:g} step={step:g} default={default:g}")
        return name

    def named(self, text):
        if not self.chance(0.15):
            return text
        self.lets.append(f"v{len(self.lets)}: {text}")
        return f"v{len(self.lets) - 1}"

    def fill(self, template):
        return self.maybe_longer(lambda: self.filled(template))

    def filled(self, template):
        while "{n}" in template:
            template = template.replace("{n}", self.number(self.rng.randint(2, 20), self.rng.randint(1, 4)), 1)
        if "{m}" in template:
            template = template.replace("{m}", self.number(self.rng.choice((0.5, 1, 1.5, 2)), 0.25))
        if "{s}" in template:
            source = self.rng.choice(("", "", "", "hl2, ", "open, ", "ohlc4, ", "close[1], ", "EMA(3), "))
            template = template.replace("{s}", source)
        return self.named(template)

    def comparison(self):
        rng, op = self.rng, self.rng.choice(COMPARISONS)
        kind = rng.random()
        if kind < 0.38:
            left = rng.choice(PRICES) if self.chance(0.7) else self.fill(rng.choice(LEVELS))
            return f"{left} {op} {self.fill(rng.choice(LEVELS))}"
        if kind < 0.85:
            template = rng.choice(list(OSCILLATORS))
            value, levels = self.fill(template), OSCILLATORS[template]
            if kind < 0.48:
                return f"{value} {op} {rng.choice(AVERAGES)}({value}, {rng.randint(2, 9)})"
            level = self.number(rng.choice(levels), round((levels[-1] - levels[0]) / 8, 4) or 0.125)
            return f"{value} {op} {level}" if self.chance(0.8) else f"{level} {op} {value}"
        return rng.choice((
            f"hour {op} {rng.randint(6, 17)}",
            f"dayofweek {rng.choice(('!=', '>=', '<='))} {rng.randint(2, 5)}",
            "minute == 0",
            f"{rng.choice(PRICES)} {rng.choice(('==', '!='))} {rng.choice(('open', 'high', 'close[1]'))}",
            f"regime != {rng.choice(('BULL', 'BEAR'))}",
            f"regime == {rng.choice(('BULL', 'BEAR', 'NEUTRAL', 'NEUTRAL'))}",
        ))  # fmt: skip

    def condition(self, depth=0):
        return self.maybe_longer(lambda: self.logic(depth))

    def logic(self, depth):
        kind = self.rng.random() if depth < 2 else 1
        if kind < 0.3:
            return f"({self.condition(depth + 1)} {'and' if kind < 0.14 else 'or'} {self.condition(depth + 1)})"
        if kind < 0.37:
            return f"not {self.condition(depth + 1)}"
        if kind < 0.44:
            return f"({self.condition(depth + 1)})[{self.number(self.rng.randint(0, 3), 1)}]"
        return self.named(self.comparison())

    def entry(self):
        fields = [f"condition: {self.condition()}"]
        if self.chance(0.12):
            fields.append(f"{self.rng.choice(('condition:', 'and', 'or'))} {self.comparison()}")
        if self.chance(0.4):
            fields.append(f"size: {self.number(self.rng.choice((10, 33.3, 50, 70)), 10)}%")
        elif self.chance(0.4):
            fields.append(f"size: {self.number(self.rng.choice((0.5, 1, 2, 25)), 1)} units")
        return fields

    def distance(self):
        kind = self.rng.random()
        if kind < 0.4:
            return f"{self.number(self.rng.choice((0.1, 0.3, 0.5, 1, 2, 4)), 0.25)}%"
        if kind < 0.6:
            return f"{self.number(self.rng.choice((1, 10, 40, 100, 250)), 15)} ticks"
        return self.fill(self.rng.choice(SPREADS)) if kind < 0.95 else self.fill("100 * ATR({n}) / close") + "%"

    def exit(self):
        fields = [f"condition: {self.condition(1)}" for _ in range(self.rng.choice((0, 0, 0, 1, 1, 2)))]
        for name, share in (("stop_loss", 0.45), ("take_profit", 0.45), ("trailing_stop", 0.3)):
            if self.chance(share):
                fields.append(f"{name}: {self.distance()}")
        if self.chance(0.4):
            fields.append(f"arm: {self.rng.choice(('next_bar', 'next_bar', 'on_fill'))}")
        if self.chance(0.4):
            fields.append(f"timeout: {self.number(self.rng.choice((1, 2, 5, 12, 70)), 2)} bars")
        if self.chance(0.3):
            fields.append(f"cooldown: {self.number(self.rng.choice((0, 1, 2, 6)), 1)}")
        if self.chance(0.2):
            fields.append(f"signal_exit: {self.rng.choice(('on_entry_failure', 'on_entry_failure', 'off'))}")
        return fields


class _SeriesWriter(_Writer):
    """Also writes the series that choose, remember, read the calendar, count ticks and read the dataset `other`."""

    def __init__(self, rng, longer, other):
        super().__init__(rng, longer)
        self.other, self.own_longer = other, longer

    def filled(self, template):
        if "{c}" in template:
            template = template.replace("{c}", _Writer.comparison(self))
        return super().filled(template)

    def comparison(self):
        rng, op, kind = self.rng, self.rng.choice(COMPARISONS), self.rng.random()
        if kind < 0.2 and self.other and self.longer:  # neither inside an HTF nor inside another ON
            self.longer = ()
            text = (
                f'ON("{self.other}", {self.comparison()})'
                if kind < 0.1
                else f'ON("{self.other}", {self.fill("ROC({n})")}) {op} ROC(3)'
            )
            self.longer = self.own_longer
            return text
        if kind < 0.45:
            ticks = f" + {self.number(rng.choice((1, 25)), 5)} ticks" if self.longer and self.chance(0.4) else ""
            return f"{rng.choice(PRICES)} {op} {self.fill(rng.choice(SERIES_LEVELS))}{ticks}"
        if kind < 0.7:
            template = rng.choice(list(SERIES_OSCILLATORS))
            return f"{self.fill(template)} {op} {rng.choice(SERIES_OSCILLATORS[template])}"
        if kind < 0.8:
            return rng.choice(
                (
                    "new_day",
                    'SESSION("00:00-09:30")',
                    'SESSION("21:00-02:00")',
                    "IF(new_day, close > open, low > low[1])",
                )
            )
        return super().comparison()


def random_series_case(rng, count, exportable=False):
    """A script in the series forms, and bars for it with a random clock and a reference."""
    timeframe = rng.choice(("15m", "1h", "1h", "1d"))
    shorter = {"15m": "15m", "1h": "15m", "1d": "1d" if exportable else "1h"}[timeframe]
    theirs = Timeframe.parse(rng.choice((timeframe, shorter, "1d", "1d" if exportable else "1w")))

    def market(frame, bars):
        zone = rng.choice(("UTC", "America/New_York", "Asia/Kolkata"))
        clock = {"day_starts": rng.choice((0, 0, 5, 17)) * 3600, "closes_at": rng.choice((None, 0, 16 * 3600))}
        return replace(random_bars(rng, bars, True, str(frame)), timezone=zone, **clock)

    own = market(timeframe, count)
    other = market(theirs, min(int(own.until - START) // theirs.seconds + 3, 3000))
    script = random_rule(rng, timeframe, _SeriesWriter(rng, LONGER[timeframe], f"OTHER:{theirs}"))
    return script, replace(own, references={f"OTHER:{theirs}": Reference(other)})


def random_rule(rng, timeframe=None, writer=None) -> str:
    """A valid script with up to three params (64 variants at most). Given its bars' timeframe, it may use HTF."""
    writer = writer or _Writer(_seeded(rng), LONGER.get(timeframe))
    sides = writer.rng.choice((["entry"], ["short_entry"], ["entry", "short_entry"], ["entry", "short_entry"]))
    sections = {side: writer.entry() for side in sides}
    sections["exit"] = writer.exit()
    if len(sides) == 2 and writer.chance(0.4):
        sections["short_exit"] = writer.exit()
    for side in sides:
        exits = (side == "short_entry" and sections.get("short_exit")) or sections["exit"]
        if any("stop" in field.partition(":")[0] for field in exits) and not sections[side][-1].startswith("size"):
            sections[side].append(f"size: risk {writer.number(writer.rng.choice((0.1, 0.25, 1)), 0.25)}%")
    if writer.chance(0.12):
        sections["regime_filter"] = [f"condition: {writer.condition(1)}"]
    lines = ['strategy "Random"', f"capital: {writer.rng.choice((10_000, 10_000, 2500, 1_000_000))}"]
    for name, fields in {"params": writer.params, "let": writer.lets, **sections}.items():
        if fields:
            lines += [f"{name}:", *(f"    {field}" for field in fields)]
    return "\n".join(lines) + "\n"


def random_bars(rng, n, on_grid=True, timeframe="1h", swing=0.006) -> Bars:
    """A walk from 100 that moves about `swing` a bar, with gaps, missing bars, flat bars, ties and zero volume.

    Prices are multiples of `TICK` unless `on_grid` is false.
    """
    rng, frame = _seeded(rng), Timeframe.parse(timeframe)
    rows, times, time, close, flat = [], [], START, 100.0, 0

    def moved(price, share):
        price = max(price * math.exp(share), 1.0)
        return round(price, 2) if on_grid else price

    for _ in range(n):
        flat = flat - 1 if flat else rng.choice((1, 1, 1, 4)) if rng.random() < 0.04 else 0
        opening = moved(close, rng.gauss(0, 3 * swing)) if rng.random() < 0.12 else close
        close = opening if flat or rng.random() < 0.06 else moved(opening, rng.gauss(0, swing))
        up, down = (0 if flat or rng.random() < 0.15 else abs(rng.gauss(0, 0.7 * swing)) for _ in range(2))
        high, low = moved(max(opening, close), up), moved(min(opening, close), -down)
        if rng.random() < 0.1:  # the open midway between the extremes, where rounding picks the path
            reach = min(max(high - opening, opening - low), opening / 2)
            high, low = max(moved(opening + reach, 0), close), min(moved(opening - reach, 0), close)
        volume = 0.0 if rng.random() < (0.5 if flat else 0.03) else float(rng.randint(1, 2000))
        rows.append((opening, high, low, close, volume))
        times.append(time)
        time += frame.seconds * (rng.randint(2, 30) if rng.random() < 0.02 else 1)
    return Bars(np.array(times, np.int64), *np.array(rows).reshape(n, 5).T.copy(), frame)
