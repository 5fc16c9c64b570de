"""The indicators that are loops over the bars. The engine compiles each with numba; `table.loop` gives the contract.

A value never depends on a later bar, not even in its last bit. Running sums are compensated or start afresh once a
window, so that rounding does not build up over millions of bars.
"""

import math
from operator import mul  # for a product that feeds a sum. CUDA would fuse the two, so it binds this name anew

import numpy as np

from arenalab.indicators.table import SHORT_LENGTHS, Length, Number, OutputUnit, Series, loop

EQUAL = 1e-10  # core.arrays.EQUAL, repeated because compiled code is cached by this file alone
uint = np.uint64  # an unsigned index skips numba's test for a negative one, which blocks SIMD


@loop("hold", pine="fixnan({source})")
def hold(out: Series, source: Series) -> None:
    """The source, or its last defined value. This loop alone is given undefined values."""
    last = math.nan
    for i in range(len(source)):
        if math.isfinite(source[i]):
            last = source[i]
        out[i] = last


@loop("window_sum", warmup=lambda n, divisor: n - 1, stepped="htfSum({turn}, {source}, {n}) / ({divisor})")
def window_sum(out: Series, source: Series, n: Length, divisor: Number) -> None:
    """The sum of the last n values over a divisor, with both additions' rounding errors carried (Knuth's two-sum)."""
    total = rounding_error = 0.0
    for i in range(len(source)):
        new, old = source[i], -source[uint(i - n)] if i >= n else 0.0
        step = new + old
        added = step - new
        step_error = (new - (step - added)) + (old - added)
        new_total = total + step
        added = new_total - total
        rounding_error += step_error + ((total - (new_total - added)) + (step - added))
        total = new_total
        out[i] = (total + rounding_error) / divisor


@loop("running_sum", pine="runningSum({turn}, {source})")
def running_sum(out: Series, source: Series) -> None:
    """The sum of every value so far."""
    total = 0.0
    for i in range(len(source)):
        total += source[i]
        out[i] = total


@loop("daily_sum", pine="dailySum({turn}, {source}, {date})")
def daily_sum(out: Series, source: Series, date: Series) -> None:
    """The sum of the values since the date last changed."""
    total = 0.0
    for i in range(len(source)):
        total = total + source[i] if i and date[i] == date[i - 1] else source[i]
        out[i] = total


@loop("smooth", warmup=lambda n, share: n - 1, stepped="htfSmooth({turn}, {source}, {n}, {share})")
def smooth(out: Series, source: Series, n: Length, share: Number) -> None:
    """Starts as the mean of the first n values, then moves a share of the way to each new one."""
    level = 0.0
    for i in range(n):
        level += source[i] - source[0]
    out[n - 1] = level = source[0] + level / n
    for i in range(n, len(source)):
        out[i] = level = level + mul(share, source[i] - level)


@loop(
    "WMA",
    unit=OutputUnit.SOURCE,
    warmup=lambda n: n - 1,
    pine="ta.wma({source}, {n})",
    stepped="htfWma({turn}, {source}, {n})",
)
def wma(out: Series, source: Series, n: Length) -> None:
    """Moving average whose weights rise from 1 to n."""
    weight_sum = n * (n + 1) / 2
    for first in range(n - 1, len(source), n):
        base, total, weighted = source[first], 0.0, 0.0
        for k in range(n):
            total += source[uint(first - k)] - base
            weighted += mul(n - k, source[uint(first - k)] - base)
        out[first] = base + weighted / weight_sum
        for i in range(first + 1, min(first + n, len(source))):
            weighted += mul(n, source[uint(i)] - base) - total
            total += source[uint(i)] - source[uint(i - n)]
            out[uint(i)] = base + weighted / weight_sum


@loop(
    "STDEV",
    unit=OutputUnit.SOURCE_SPREAD,
    warmup=lambda n: n - 1,
    bounds=(0, math.inf),
    pine="deviation({source}, {n})",
    stepped="htfStdev({turn}, {source}, {n})",
)
def stdev(out: Series, source: Series, n: Length) -> None:
    """Population standard deviation of the last n values; exactly 0 where they are all equal."""
    base = total = squares = peak = 0.0
    next_restart = equal_run = 0
    for i in range(len(source)):
        equal_run = equal_run + 1 if i and abs(source[i] - source[uint(i - 1)]) <= EQUAL else 1
        if i < n - 1:
            continue
        if i >= n:
            new, old = source[i] - base, source[uint(i - n)] - base
            total += new - old
            squares += mul(new, new) - mul(old, old)
            peak = max(peak, squares)
        spread = squares - total * total / n
        # Sum the window afresh once every n bars, and whenever subtraction has cancelled most of the digits.
        if i >= next_restart or (equal_run < n and spread < 1e-3 * peak):
            base, total, squares, next_restart = source[i], 0.0, 0.0, i + n
            for k in range(uint(i - n + 1), uint(i + 1)):
                total += source[k] - base
                squares += mul(source[k] - base, source[k] - base)
            peak, spread = squares, squares - total * total / n
        out[i] = 0.0 if equal_run >= n else spread
    for bar in range(uint(n - 1), uint(len(source))):  # in a pass of its own, it takes several bars at once
        out[bar] = math.sqrt(max(out[bar], 0.0) / n)


@loop("extreme", warmup=lambda n, sign: n - 1, stepped="htfExtreme({turn}, {source}, {n}, {sign})")
def extreme(out: Series, source: Series, n: Length, sign: Number) -> None:
    """The highest of the last n values for a sign of 1, the lowest for -1 (van Herk's two passes a block)."""
    for first in range(n - 1, len(source), n):
        last, best = min(first + n, len(source)), -math.inf
        for k in range(n):  # the part of each window that lies at or before `first`
            best = max(best, sign * source[uint(first - k)])
            if first + n - 1 - k < last:
                out[uint(first + n - 1 - k)] = best
        best = -math.inf
        for i in range(uint(first), uint(last)):
            best = max(best, sign * source[i])
            out[i] = sign * max(best, out[i])


@loop(
    "MEDIAN",
    unit=OutputUnit.SOURCE,
    warmup=lambda n: n - 1,
    lengths=SHORT_LENGTHS,
    pine="ifDefined({source}[{n} - 1], ta.median({source}, {n}))",
    stepped="htfMedian({turn}, {source}, {n})",
)
def median(out: Series, source: Series, n: Length) -> None:
    """The middle of the last n values."""
    window = np.empty(n)
    for i in range(len(source)):
        slot = i
        if i >= n:  # the new value takes the place of the one that leaves, then slides into order
            slot = 0
            while slot < n - 1 and window[slot] < source[i - n]:
                slot += 1
            while slot < n - 1 and window[slot + 1] < source[i]:
                window[slot] = window[slot + 1]
                slot += 1
        while slot > 0 and window[slot - 1] > source[i]:
            window[slot] = window[slot - 1]
            slot -= 1
        window[slot] = source[i]
        if i >= n - 1:
            out[i] = (window[(n - 1) // 2] + window[n // 2]) / 2


@loop(
    "mean_deviation",
    warmup=lambda n: n - 1,
    pine="ifDefined({source}[{n} - 1], ta.dev({source}, {n}))",
    stepped="htfDev({turn}, {source}, {n})",
)
def mean_deviation(out: Series, source: Series, n: Length) -> None:
    """The mean distance of the last n values from their mean."""
    for i in range(n - 1, len(source)):
        mean = spread = 0.0
        for k in range(uint(i - n + 1), uint(i + 1)):
            mean += source[k] - source[i]
        mean /= n
        for k in range(uint(i - n + 1), uint(i + 1)):
            spread += abs(source[k] - source[i] - mean)
        out[i] = spread / n


@loop(
    "PERCENTRANK",
    warmup=lambda n: n,
    unit=OutputUnit.RATIO,
    bounds=(0, 100),
    lengths=SHORT_LENGTHS,
    pine="ifDefined({source}[{n}], ta.percentrank({source}, {n}))",
    stepped="htfRank({turn}, {source}, {n})",
)
def percentrank(out: Series, source: Series, n: Length) -> None:
    """The percentage of the n previous values that are at or below this one."""
    for i in range(n, len(source)):
        below = 0
        for k in range(uint(i - n), uint(i)):
            below += source[k] - source[i] <= EQUAL
        out[i] = 100 * below / n


@loop(
    "RSI",
    unit=OutputUnit.RATIO,
    warmup=lambda n: n,
    bounds=(0, 100),
    pine="ta.rsi({source}, {n})",
    stepped="htfRsi({turn}, {source}, {n})",
)
def rsi(out: Series, source: Series, n: Length) -> None:
    """Relative strength index, 0 to 100; 100 with no losses."""
    up = down = 0.0
    share = 1 / n
    for i in range(1, len(source)):
        now, before = source[i], source[uint(i - 1)]
        gain, loss = max(now - before, 0.0), max(before - now, 0.0)
        up += mul(share, gain - up if i > n else gain)
        down += mul(share, loss - down if i > n else loss)
        out[i] = 100.0 if down <= EQUAL else 0.0 if up <= EQUAL else 100 * up / (up + down)


@loop("supertrend", warmup=lambda direction: 0, pine="trendBand({turn}, {middle}, {width}, {close}, {direction})")
def supertrend(out: Series, middle: Series, width: Series, close: Series, direction: Number) -> None:
    """The band that trails the close, or with `direction` 1 the trend's sign. It starts in a downtrend."""
    lower, upper, rising, last_close = middle[0] - width[0], middle[0] + width[0], False, close[0]
    out[0] = -1.0 if direction else upper
    for i in range(1, len(close)):  # `|` and `&` make no branch, which the processor would often guess wrong
        low, high = middle[i] - width[i], middle[i] + width[i]
        lower = low if (low > lower) | (last_close < lower) else lower
        upper = high if (high < upper) | (last_close > upper) else upper
        last_close = close[i]
        rising = (rising & (last_close >= lower)) | ((not rising) & (last_close > upper))
        out[i] = (1.0 if rising else -1.0) if direction else (lower if rising else upper)


@loop(
    "parabolic",
    warmup=lambda start, step, most: 1,
    pine="stopAndReverse({turn}, {high}, {low}, {close}, {start}, {step}, {most})",
)
def parabolic(out: Series, high: Series, low: Series, close: Series, start: Number, step: Number, most: Number) -> None:
    """Wilder's stop and reverse. The second bar's close sets the first trend."""
    rising = close[1] > close[0]
    level, peak = (low[0], high[1]) if rising else (high[0], low[1])
    acceleration = start
    for i in range(1, len(close)):
        level += mul(acceleration, peak - level)
        if level > low[i] if rising else level < high[i]:
            level, peak = (max(high[i], peak), low[i]) if rising else (min(low[i], peak), high[i])
            rising, acceleration = not rising, start
        elif high[i] > peak if rising else low[i] < peak:
            peak, acceleration = high[i] if rising else low[i], min(acceleration + step, most)
        older = max(i - 2, 0)
        level = min(level, low[i - 1], low[older]) if rising else max(level, high[i - 1], high[older])
        out[i] = level


@loop("bars_since", pine="barsSince({turn}, {flag})")
def bars_since(out: Series, flag: Series) -> None:
    """The bars since the flag was last 1, undefined until it first is."""
    count = math.nan
    for i in range(len(flag)):
        out[i] = count = 0.0 if flag[i] else count + 1


@loop("extreme_since", pine="extremeSince({turn}, {flag}, {source}, {sign})")
def extreme_since(out: Series, flag: Series, source: Series, sign: Number) -> None:
    """The highest value since the flag was last 1 for a sign of 1, the lowest for -1. Undefined until it first is."""
    best = math.nan
    for i in range(len(flag)):
        if flag[i] or sign * source[i] > sign * best:
            best = source[i]
        out[i] = best


@loop(
    "pivot", warmup=lambda left, right, sign: left + right, pine="lastPivot({turn}, {source}, {left}, {right}, {sign})"
)
def pivot(out: Series, source: Series, left: Length, right: Length, sign: Number) -> None:
    """The latest peak for a sign of 1, or trough for -1. An equal value may stand before it, but not after it."""
    last = math.nan
    for i in range(left + right, len(source)):
        at = i - right
        peak, after, before = sign * source[at], 0, 0
        while after < right and sign * source[at + after + 1] < peak:
            after += 1
        while after == right and before < left and sign * source[at - before - 1] <= peak:
            before += 1
        if after == right and before == left:
            last = source[at]
        out[i] = last


@loop(
    "CORREL",
    unit=OutputUnit.RATIO,
    warmup=lambda n: n - 1,
    bounds=(-1, 1),
    lengths=SHORT_LENGTHS,
    pine="correlate({turn}, {a}, {b}, {n})",
)
def correl(out: Series, a: Series, b: Series, n: Length) -> None:
    """Correlation of the last n values of a and b, -1 to 1; 0 where either is flat."""
    for i in range(n - 1, len(a)):
        sum_a = sum_b = squares_a = squares_b = products = 0.0
        for k in range(uint(i - n + 1), uint(i + 1)):
            gap_a, gap_b = a[k] - a[i], b[k] - b[i]
            sum_a += gap_a
            sum_b += gap_b
            squares_a += mul(gap_a, gap_a)
            squares_b += mul(gap_b, gap_b)
            products += mul(gap_a, gap_b)
        together = products - sum_a * sum_b / n
        spreads = (squares_a - sum_a * sum_a / n) * (squares_b - sum_b * sum_b / n)
        out[i] = together / math.sqrt(spreads) if abs(together / n) > EQUAL else 0.0
