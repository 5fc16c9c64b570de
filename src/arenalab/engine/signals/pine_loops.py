"""The loops that stand for Pine's stateful functions where those run on every bar. Each is compiled on first use.

Each gives what its step form in `languages/pine/library` gives, to the last bit, so its arithmetic has the same order.
Unlike the loops of `indicators/`, they are given undefined values, and fill all of `out`.
"""

import math

import numpy as np

from arenalab.core.compiler import inlined
from arenalab.indicators.table import Length, Number, Series

EQUAL = 1e-10  # core.arrays.EQUAL, repeated because compiled code is cached by this file alone


@inlined
def _add(total: float, lost: float, value: float) -> tuple[float, float, float]:
    """Kahan's addition: the new total, what it has lost to rounding, and the value as it was added."""
    added = value - lost
    return total + added, total + added - total - added, added


@inlined
def _roll(out: Series, source: Series, n: int, values: Series, added: Series, only_first: bool) -> int:
    """TradingView's rolling sum of the last n defined values. It returns the bar on which it stopped."""
    total = lost = 0.0
    seen = slot = 0
    for i in range(len(source)):
        value = source[i]
        if not math.isnan(value):
            slot, seen = slot + 1 if slot + 1 < n else 0, seen + 1
            values[slot] = value
            if lost != 0 and value != 0 and abs(lost) > value + abs(lost) - value:
                total, lost, added[slot] = value, 0.0, value
                for back in range(1, min(seen, n)):
                    total += values[slot - back]
            else:
                if seen > n:
                    total, lost, _ = _add(total, lost, -added[slot])
                total, lost, added[slot] = _add(total, lost, value)
        out[i] = total if seen >= n else math.nan
        if only_first and seen == n:
            return i
    return len(source)


def rolling_sum(out: Series, source: Series, n: Length) -> None:
    _roll(out, source, n, np.empty(n), np.empty(n), False)


def smoothed(out: Series, source: Series, n: Length, is_wilder: Number) -> None:
    first, share = _roll(out, source, n, np.empty(n), np.empty(n), True), 2 / (n + 1)
    if first < len(source):
        out[first] = level = out[first] / n
        for i in range(first + 1, len(source)):
            value = source[i]
            if not math.isnan(value):
                level = (level * (n - 1) + value) / n if is_wilder else level + share * (value - level)
            out[i] = value if n == 1 or math.isnan(value) else level


def weighted_mean(out: Series, source: Series, n: Length) -> None:
    held, seen, first = source.copy(), 0, len(source)
    for i in range(len(source)):
        if not math.isnan(source[i]):
            seen += 1
            first = i if seen == n else first
        elif i:
            held[i] = held[i - 1]
    out[:first], out[first:] = math.nan, 0.0
    for start in range(first, len(source), 512):  # bars side by side, so that the processor adds several at once
        totals = out[start : start + 512]
        for weight in range(1, n + 1):
            earlier = held[start - n + weight :]
            for i in range(len(totals)):
                totals[i] += earlier[i] * weight
    for i in range(first, len(source)):
        out[i] = math.nan if math.isnan(source[i]) else out[i] / (n * (n + 1) / 2)


def total_distance(out: Series, source: Series, center: Series, n: Length) -> None:
    out[: n - 1], out[n - 1 :] = math.nan, 0.0
    for start in range(n - 1, len(source), 512):
        totals, centers = out[start : start + 512], center[start:]
        for back in range(n):
            earlier = source[start - back :]
            for i in range(len(totals)):
                totals[i] += abs(earlier[i] - centers[i])


def window_total(out: Series, source: Series, n: Length, slope: Number) -> None:
    out[: n - 1], out[n - 1 :] = math.nan, 0.0
    for start in range(n - 1, len(source), 512):
        totals = out[start : start + 512]
        for place in range(n):
            earlier, weight = source[start - n + 1 + place :], 1 + slope * place
            for i in range(len(totals)):
                totals[i] += earlier[i] * weight


def extreme_age(out: Series, source: Series, n: Length, latest: Number) -> None:
    best, best_bar, since = math.nan, 0, 0
    for i in range(len(source)):
        value = source[i]
        if math.isnan(value):
            best, best_bar, since = value, i, i + 1
        elif not (best > value or (best == value and not latest)):
            best, best_bar = value, i
        elif i - best_bar >= n:
            best, best_bar = value, i
            for bar in range(i - 1, max(i - n, since - 1), -1):
                if source[bar] > best or (source[bar] == best and not latest):
                    best, best_bar = source[bar], bar
        out[i] = i - best_bar if i >= n - 1 else math.nan


def value_at_age(out: Series, source: Series, age: Series) -> None:
    for i in range(len(source)):
        out[i] = source[i - int(age[i])] if 0 <= age[i] <= i else math.nan


def crossed_above(out: Series, a: Series, b: Series) -> None:
    was_under = False
    for i in range(len(a)):
        out[i] = was_under & (a[i] > b[i])
        was_under = (a[i] <= b[i]) | (was_under & (not a[i] > b[i]))


def crossed(out: Series, a: Series, b: Series) -> None:
    was_under = was_over = False
    for i in range(len(a)):
        out[i] = (was_under and a[i] > b[i]) or (was_over and a[i] < b[i])
        if abs(a[i] - b[i]) > EQUAL:
            was_under, was_over = a[i] < b[i], a[i] > b[i]


def sum_since(out: Series, source: Series, restart: Series) -> None:
    total = math.nan
    for i in range(len(source)):
        if abs(restart[i]) > 0:
            total = 0.0
        out[i] = total + source[i]
        total = total if math.isnan(source[i]) else out[i]


def last_defined(out: Series, source: Series) -> None:
    last = math.nan
    for i in range(len(source)):
        out[i] = last = last if math.isnan(source[i]) else source[i]


def value_when(out: Series, condition: Series, source: Series, n: Length) -> None:
    values, seen = np.full(n, math.nan), 0
    found = math.nan
    for i in range(len(source)):
        if abs(condition[i]) > 0:
            values[seen % n], seen = source[i], seen + 1
            found = values[seen % n]
        out[i] = found


def count_at_most(out: Series, source: Series, n: Length) -> None:
    out[:n] = math.nan
    for i in range(n, len(source)):
        count = 0
        for earlier in source[i - n : i]:
            count += source[i] - earlier >= -EQUAL
        out[i] = count


def trend_band(out: Series, middle: Series, width: Series, close: Series, gives_direction: Number) -> None:
    lower, upper, falling = 0.0, 0.0, True
    for i in range(len(close)):
        before = close[i - 1] if i else math.nan
        lower, upper = 0.0 if math.isnan(lower) else lower, 0.0 if math.isnan(upper) else upper
        if middle[i] - width[i] > lower or lower > before:
            lower = middle[i] - width[i]
        if upper > middle[i] + width[i] or before > upper:
            upper = middle[i] + width[i]
        falling = i == 0 or math.isnan(width[i - 1]) or (not close[i] > upper if falling else lower > close[i])
        out[i] = (1.0 if falling else -1.0) if gives_direction else (upper if falling else lower)


LONGEST = {weighted_mean: 8191, total_distance: 8191, window_total: 8191, count_at_most: 8191}
"""The longest length, in bars, of those that read their whole window on every bar. The step forms keep no more."""
