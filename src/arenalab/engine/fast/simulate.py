"""The one simulator, for execution policy `tv_exact_v1` (docs/execution.md). It steps from trade to trade.

Everything here is scalar code that allocates nothing. numba's cache watches this file alone, so the layouts of
the arrays are defined here, and nothing here calls into another file.

`m` is 0 for a long and 1 for a short. Protective levels are in ticks and multiplied by the side, so that a short
reads like a long.
"""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from arenalab.core.arrays import Floats, Ints, Words
from arenalab.core.compiler import inlined, outlined

U = np.uint64  # an unsigned index skips numba's test for a negative one
EQUAL, ON_GRID = 1e-10, 1e-4  # tolerances: between two numbers, and between a level and a tick
BLOCKS, EVENT_GAP, MEMO_SLOTS = 16, 5, 1 << 17
GROUP, STRETCH = 512, 2048

# marks[bar]: the close; the open in ticks; the market's return r; and running sums of r^2, of r^2 times the close
# before it, and of what log(1 + r) + r^2 / 2 lacks of r
CLOSE, OPEN, RETURN, SQUARED, PRICED, CUBED, MARKS = range(7)
HIGH_FIRST = 2  # the row of `ranges`, after one for each side, that is 1 where the high comes before the low
# terms: capital, then the costs
CAPITAL, FEE, SLIPPAGE, TICK, STEP = range(5)
# ints[variant, m]: rows of bits (0 is never), counts, flags, then a row of series (or -1) and a unit for each distance
SIGNAL, LEAVE, CONDITION, TIMEOUT, COOLDOWN, NEXT_BAR, SIZING, GUARDED, MAY_FAIL, ROWS = range(10)
UNITS, INTS = ROWS + 3, ROWS + 6
ABSENT, PERCENT, TICKS, PRICE = range(4)
OF_EQUITY, IN_UNITS, BY_RISK = range(3)
MOST_STEPS = 1e100  # of one order, so that no compounding overflows
# reals[variant, m]: the factor of each distance, then the size
STOP, TARGET, TRAIL, SIZE, REALS = range(5)
# out[variant]: see engine.results.Sums
ENTRIES, EVENTS, EQUITY, WEIGHT, CROSS, HIDDEN, HIDDEN_CROSS, LUCK, LUCK_SQUARES = range(9)
NO_SIZE, NO_DISTANCE, DRIFT, OVERLAP, SUMS = range(9, 14)
SQUARES, WIDTH = SUMS + BLOCKS, SUMS + 2 * BLOCKS
# log[trade]: see engine.results.Replay
ENTRY_BAR, EXIT_BAR, POSITION, ENTRY_PRICE, EXIT_PRICE, WORST_PRICE, CASH_HELD, CASH_AFTER, REASON, LOG = range(10)
# why a position closed; the first three are fills at a level, which add AT_OPEN if they gapped or BOTH if ambiguous
NOTHING, STOPPED, TRAILED, WON, REVERSED, LEFT, LAPSED, TIMED_OUT, RUINED, STILL_OPEN = range(10)
AT_OPEN, BOTH = 16, 32

Stage = tuple[Floats, Floats, Floats, Floats, Ints, Floats, int]
"""What all variants share: marks; highs and negated lows in whole ticks, and the same unrounded; each side's worst
close in every word of 64 bars and, last, overall; the last bar of each block; terms; and the window's first bar."""
Book = tuple[int, float, int, float, float, float, float]
"""The last bar accounted for, the equity there, its block, that block's two sums, and the totals CROSS and WEIGHT."""
Pause = tuple[int, float, float, float, int, int, int, int, int, int, Book]
"""A variant between two trades: the bar whose close signals its next entry; cash; a reversal's quantity; the last
exit's luck; entries; events and the last one's bar; the end of the cooldown; each side's next bar with an exit or an
opposite signal, once that is known; and the book."""
Touch = tuple[int, int, float, float]
"""A bar, a reason, a fill and the stop in force; or the last bar searched, NOTHING, and the best price so far."""


@inlined
def mul(a: float, b: float) -> float:
    """A product that feeds a sum. A back end that would fuse the two must bind this name to one that does not."""
    return a * b


@inlined
def next_bit(bits: Words, row: int, own: int, also: int, t: int, end: int) -> int:
    """The first bar from t on that is set in `row` but not in `own`, or is set in `also`; at most `end`."""
    w = t >> 6
    word = (bits[U(row), U(w)] & ~bits[U(own), U(w)] | bits[U(also), U(w)]) >> U(t & 63) << U(t & 63)
    while word == 0 and (w + 1) * 64 < end:
        w += 1
        word = bits[U(row), U(w)] & ~bits[U(own), U(w)] | bits[U(also), U(w)]
    return min(w * 64 + int(np.int64(trailing_zeros(word))), end)


@inlined
def next_signal(bits: Words, long: int, short: int, t: int, end: int) -> int:
    """The first bar from t on with one signal; two on a bar cancel each other. At most `end`."""
    w = t >> 6
    word = (bits[U(long), U(w)] ^ bits[U(short), U(w)]) >> U(t & 63) << U(t & 63)
    while word == 0 and (w + 1) * 64 < end:
        w += 1
        word = bits[U(long), U(w)] ^ bits[U(short), U(w)]
    return min(w * 64 + int(np.int64(trailing_zeros(word))), end)


@inlined
def is_set(bits: Words, row: int, t: int) -> bool:
    return bool(bits[U(row), U(t >> 6)] >> U(t & 63) & U(1))


@inlined
def distance(series: Floats, ints: Ints, reals: Floats, k: int, s: int) -> float:
    """Distance k in its own unit, read on signal bar s."""
    row = ints[ROWS + k]
    return float(reals[k] if row < 0 else mul(reals[k], series[U(row), U(s)]))


@outlined
def risked(series: Floats, ints: Ints, reals: Floats, s: int, close: float, tick: float) -> float:
    """The shorter of the two stops' distances on signal bar s, in price."""
    shortest = math.inf
    for k in range(STOP, TRAIL + 1, TRAIL - STOP):
        value, unit = distance(series, ints, reals, k, s), ints[UNITS + k]
        if unit != ABSENT:
            shortest = min(
                shortest, close * value / 100 if unit == PERCENT else value * tick if unit == TICKS else value
            )
    return shortest


@inlined
def quantity(marks: Floats, terms: Floats, series: Floats, ints: Ints, reals: Floats, s: int, equity: float) -> float:
    """What the signal on bar s orders: 0 if that is under one step, and -1 if a distance is unusable."""
    if ints[MAY_FAIL]:
        for k in range(3):
            if ints[UNITS + k] != ABSENT and not EQUAL < distance(series, ints, reals, k, s) < math.inf:
                return -1.0
    close, size = marks[U(s), CLOSE], reals[SIZE]
    if ints[SIZING] == IN_UNITS:
        steps = size / terms[STEP] + 1e-6
    elif ints[SIZING] == OF_EQUITY:
        steps = mul(equity, size / (close * (100 * (1 + terms[FEE]) * terms[STEP]))) + 1e-6
    else:
        units = min(size / 100 / risked(series, ints, reals, s, close, terms[TICK]), 1 / (close * (1 + terms[FEE])))
        steps = mul(equity, units / terms[STEP]) + 1e-6
    return float((math.floor(steps) if abs(steps) < 2.0**52 else min(steps, MOST_STEPS)) * terms[STEP])


@inlined
def in_ticks(value: float, unit: int, anchor: float, tick: float) -> float:
    if unit == ABSENT:
        return math.inf
    return mul(abs(anchor), value / 100) if unit == PERCENT else value if unit == TICKS else value / tick


@inlined
def first_touch(
    stage: Stage, m: int, first: int, last: int, levels: tuple[float, float, float, float], best: float
) -> Touch:
    """Search bars first to last for a protective exit. Bars are whole ticks, so a level is rounded once it is hit."""
    marks, ranges, extremes = stage[0], stage[1], stage[2]
    stop, target, keep, trail = levels
    stop, target, trail = stop + ON_GRID, target - ON_GRID, trail - ON_GRID
    for t in range(U(first), U(last + 1)):
        high, low, level = ranges[U(m), t], -ranges[U(1 - m), t], max(stop, mul(best, keep) - trail)
        if high >= target or low <= level:
            opened, floor = mul(marks[t, OPEN], 1 - 2 * m), float(math.floor(max(level, -(2.0**62))))
            lost = STOPPED if floor <= stop else TRAILED
            if opened <= level or opened >= target:
                return int(np.int64(t)), (lost if opened <= level else WON) + AT_OPEN, opened, floor
            both = BOTH if high >= target and low <= level else 0
            if low > level or (both and ranges[HIGH_FIRST, t] != m):
                return int(np.int64(t)), WON + both, float(math.ceil(target)), floor
            return int(np.int64(t)), lost + both, floor, floor
        best = max(best, extremes[U(m), t])
    return last, NOTHING, best, 0.0


@outlined
def protect(stage: Stage, series: Floats, ints: Ints, reals: Floats, m: int, s: int, last: int, touch: Touch) -> Touch:
    """Carry the search for the protective exit of the signal on bar s on to bar `last`."""
    marks, extremes, terms = stage[0], stage[2], stage[5]
    side, tick, searched, best = 1 - 2 * m, terms[TICK], touch[0], touch[2]
    filled = mul(side, marks[U(s + 1), OPEN]) + terms[SLIPPAGE]
    anchor = filled if ints[NEXT_BAR] else side * marks[U(s), CLOSE] / tick
    if searched == s:
        searched, best = (s + 1, max(anchor, extremes[U(m), U(s + 1)])) if ints[NEXT_BAR] else (s, anchor)
    stop = anchor - in_ticks(distance(series, ints, reals, STOP, s), ints[UNITS + STOP], anchor, tick)
    target = anchor + in_ticks(distance(series, ints, reals, TARGET, s), ints[UNITS + TARGET], anchor, tick)
    by, unit = distance(series, ints, reals, TRAIL, s), ints[UNITS + TRAIL]
    keep, trail = (1 - side * by / 100, 0.0) if unit == PERCENT else (1.0, in_ticks(by, unit, anchor, tick))
    return first_touch(stage, m, searched + 1, last, (stop, target, keep, trail), best)


@inlined
def first_ruin(marks: Floats, adverse: Floats, m: int, t: int, last: int, cash: float, position: float) -> int:
    """The first close from t to `last` with no equity left, or last + 1. `adverse` has each word's worst close."""
    while t <= last:
        if cash + mul(position, adverse[U(m), U(t >> 6)]) > 0:
            t = (t | 63) + 1
        elif cash + mul(position, marks[U(t), CLOSE]) > 0:
            t += 1
        else:
            return t
    return last + 1


@inlined
def exact_bar(marks: Floats, cash: float, position: float, luck: float, book: Book) -> Book:
    """Account for the next bar, less `luck`."""
    seen, equity, block, total, squares, cross, weight = book
    held = mul(position, marks[U(seen + 1), CLOSE])
    if equity > 0:
        inverse = 1 / equity
        x = mul(cash + held - equity, inverse) - luck
        total, squares, cross = total + x, squares + mul(x, x), cross + mul(x, marks[U(seen + 1), RETURN])
        weight += mul(held, inverse)
    return seen + 1, cash + held, block, total, squares, cross, weight


@inlined
def leap(marks: Floats, out: Floats, end: int, cash: float, position: float, book: Book) -> Book:
    """Estimate the bars up to `end` from the market's running sums and the position's mean weight.

    If equity moves too far for that, the book comes back as it was.
    """
    seen, equity, block, total, squares, cross, weight = book
    if position == 0 or seen == end:
        return end, equity, block, total, squares, cross, weight
    after = cash + mul(position, marks[U(end), CLOSE])
    market = marks[U(end), SQUARED] - marks[U(seen), SQUARED]
    held = mul(position, marks[U(end), PRICED] - marks[U(seen), PRICED])
    share, y = held / (mul(cash, market) + held), (after - equity) / (after + equity)
    if not (after > 0 and abs(y) < 0.15 and abs(share) < 2):
        return book
    moved = mul(share * share, market)
    growth = mul(y, 2 + mul(y * y, 2 / 3 + mul(y * y, 0.4)))  # log(after / equity), by its series
    skew = mul(share * share * share, marks[U(end), CUBED] - marks[U(seen), CUBED])
    total, squares, cross = total + (growth + mul(moved, 0.5) + skew), squares + moved, cross + mul(share, market)
    out[DRIFT] += mul(market * abs(1 - share) * (1 + mul(3, abs(share))), moved + mul(4 * y, y))
    return end, after, block, total, squares, cross, weight + mul(share, end - seen)


@outlined
def settle_blocks(
    marks: Floats, edges: Ints, out: Floats, to: int, cash: float, position: float, luck: float, book: Book
) -> Book:
    """`settle` for any stretch: a leap in each block, or bar by bar where that fails."""
    slow_until = book[0]
    while book[0] < to:
        while edges[U(book[2])] <= book[0]:
            out[U(SUMS + book[2])], out[U(SQUARES + book[2])] = book[3], book[4]
            book = (book[0], book[1], book[2] + 1, 0.0, 0.0, book[5], book[6])
        book, luck = exact_bar(marks, cash, position, luck, book), 0.0
        if slow_until <= book[0]:
            slow_until = min(to, edges[U(book[2])])
            book = leap(marks, out, slow_until, cash, position, book)
    return book


@inlined
def settle(
    marks: Floats, edges: Ints, out: Floats, to: int, cash: float, position: float, luck: float, book: Book
) -> Book:
    """Account for the returns up to the close of bar `to`. The first bar holds the fills and is exact, less `luck`."""
    if to <= book[0]:
        return book
    if to <= edges[U(book[2])]:
        settled = leap(marks, out, to, cash, position, exact_bar(marks, cash, position, luck, book))
        if settled[0] == to:
            return settled
    return settle_blocks(marks, edges, out, to, cash, position, luck, book)


@inlined
def fill_inside(out: Floats, actual: float, worst: float, at_close: float, market: float, weight: float) -> None:
    """Account for a fill inside a bar, from that bar's return as filled, at the stop, and at the close."""
    out[LUCK] += actual - worst
    out[LUCK_SQUARES] += mul(actual, actual) - mul(worst, worst)
    out[WEIGHT] += weight
    out[OVERLAP] += abs(mul(at_close - worst, market))
    larger = at_close if abs(at_close) > abs(worst) else worst
    out[HIDDEN] += mul(larger, larger) - mul(worst, worst)
    out[HIDDEN_CROSS] += mul(larger - worst, market)


@inlined
def begin(stage: Stage, bits: Words, ints: Ints) -> Pause:
    capital, first = stage[5][CAPITAL], stage[6]
    s = next_signal(bits, ints[0, SIGNAL], ints[1, SIGNAL], first, len(stage[0]) - 1)
    return s, capital, 0.0, 0.0, 0, 0, -EVENT_GAP, 0, -1, -1, (first, capital, 0, 0.0, 0.0, 0.0, 0.0)


@inlined
def advance(
    stage: Stage,
    series: Floats,
    bits: Words,
    ints: Ints,
    reals: Floats,
    out: Floats,
    memo: Floats,
    key: int,
    log: Floats,
    pause: Pause,
    until: int,
) -> Pause:
    """Make one variant's trades whose signals come before bar `until`, into its row `out` and `log`, if that has rows.

    Variants with one `key` have the same protective exits, and share their searches through `memo`. Key 0 does not.
    """
    marks, _, _, adverse, edges, terms, _ = stage
    final, fee, slip, tick = len(marks) - 1, terms[FEE], terms[SLIPPAGE], terms[TICK]
    long, short = ints[0, SIGNAL], ints[1, SIGNAL]
    s, cash, qty, luck, entries, events, last_event, quiet_until, long_event, short_event, book = pause
    while s < until:
        book = settle(marks, edges, out, s, cash, 0.0, luck, book)
        m, luck = 0 if is_set(bits, long, s) else 1, 0.0
        own, factors, side = ints[m], reals[m], 1.0 - 2 * m
        if qty <= 0:  # a reversal has sized its order already
            qty = quantity(marks, terms, series, own, factors, s, book[1])
        if qty <= 0:
            out[NO_SIZE if qty == 0 else NO_DISTANCE] += 1
            s = next_signal(bits, long, short, s + 1, final)
            continue
        entry, position = (marks[U(s + 1), OPEN] + mul(side, slip)) * tick, side * qty
        cash -= mul(qty, entry * (side + fee))
        if s - last_event >= EVENT_GAP:
            events, last_event = events + 1, s

        touch, slot, tag = (s, NOTHING, 0.0, 0.0), U((2 * s + m) & (MEMO_SLOTS - 1)), float(key * (final + 1) + s)
        if key and memo[slot, 0] == tag:
            packed = int(memo[slot, 1])
            touch = (packed >> 6, packed & 63, memo[slot, 2], memo[slot, 3])
        opposite, timeout, x, reason, reverse = ints[1 - m, SIGNAL], s + own[TIMEOUT], s, NOTHING, 0.0
        while reason == NOTHING:  # x: the last close at which the position is held
            checked = x + 1
            if (short_event if m else long_event) < checked:
                found = next_bit(bits, opposite, own[SIGNAL], own[LEAVE], checked, final)
                long_event, short_event = (long_event, found) if m else (found, short_event)
            x = min(short_event if m else long_event, timeout)
            if own[GUARDED] and touch[1] == NOTHING and touch[0] < x:
                touch = protect(stage, series, own, factors, m, s, x, touch)
                if key:
                    memo[slot, 0], memo[slot, 1] = tag, touch[0] * 64 + touch[1]
                    memo[slot, 2], memo[slot, 3] = touch[2], touch[3]
            if touch[1] != NOTHING and touch[0] <= x:
                x, reason = touch[0] - 1, touch[1]
            if cash + mul(position, adverse[U(m), U(adverse.shape[1] - 1)]) <= 0:
                ruin = first_ruin(marks, adverse, m, checked, x, cash, position)
                x, reason = (ruin, RUINED) if ruin <= x else (x, reason)
            if x == final:
                reason = STILL_OPEN
            elif reason == NOTHING:
                if x >= quiet_until and is_set(bits, opposite, x) and not is_set(bits, own[SIGNAL], x):
                    equity = cash + mul(position, marks[U(x), CLOSE])
                    reverse = quantity(marks, terms, series, ints[1 - m], reals[1 - m], x, equity)
                    if reverse <= 0:
                        out[NO_SIZE if reverse == 0 else NO_DISTANCE] += 1
                if reverse > 0:
                    reason = REVERSED
                elif is_set(bits, own[LEAVE], x):
                    reason = LEFT if is_set(bits, own[CONDITION], x) else LAPSED
                elif x == timeout:
                    reason = TIMED_OUT

        book = settle(marks, edges, out, x, cash, position, 0.0, book)
        bar, cash_held, at_level = min(x + 1, final), cash, reason & 15 <= WON
        if reason == STILL_OPEN:
            price = worst = marks[U(final), CLOSE]
            cash += mul(position, price)
        else:
            ticks = touch[2] if at_level else mul(side, marks[U(bar), OPEN])
            price = worst = mul(side * (ticks if reason & 15 == WON else ticks - slip), tick)
            cash += mul(qty, price * (side - fee))
            if at_level and not reason & AT_OPEN:
                worst = mul(side * (touch[3] - slip), tick) if reason & BOTH else price
                inverse = 1 / book[1]
                actual, per_price = mul(cash - book[1], inverse), qty * (side - fee) * inverse
                luck, close = mul(price - worst, per_price), marks[U(bar), CLOSE]
                at_close, weight = actual + mul(close - price, per_price), mul(position * close, inverse)
                fill_inside(out, actual, actual - luck, at_close, marks[U(bar), RETURN], weight)
        if len(log):
            row = log[entries]
            row[ENTRY_BAR], row[EXIT_BAR], row[POSITION], row[REASON] = s + 1, bar, position, reason
            row[ENTRY_PRICE], row[EXIT_PRICE], row[WORST_PRICE] = entry, price, worst
            row[CASH_HELD], row[CASH_AFTER] = cash_held, cash
        entries, qty, quiet_until = entries + 1, reverse, bar + own[COOLDOWN]
        if reason == REVERSED:
            s = x
        elif reason == RUINED or cash <= 0:
            s = final
        else:
            s = next_signal(bits, long, short, min(quiet_until, final), final)
    return s, cash, qty, luck, entries, events, last_event, quiet_until, long_event, short_event, book


@inlined
def finish(stage: Stage, out: Floats, pause: Pause) -> None:
    book = settle_blocks(stage[0], stage[4], out, len(stage[0]) - 1, pause[1], 0.0, pause[3], pause[10])
    out[ENTRIES], out[EVENTS], out[EQUITY], out[CROSS] = pause[4], pause[5], book[1], book[5]
    out[SUMS + book[2]], out[SQUARES + book[2]] = book[3], book[4]
    out[WEIGHT] += book[6]


def simulate_tile(
    stage: Stage,
    series: Floats,
    bits: Words,
    ints: Ints,
    reals: Floats,
    out: Floats,
    memo: Floats,
    order: Ints,
    keys: Ints,
    log: Floats,
) -> None:
    """The CPU's entry point: run the variants in `order`, each with its key, into zeroed rows.

    A group of them crosses one stretch of bars before the next, so that the stretch stays in the cache.
    """
    final = len(stage[0]) - 1
    for low in range(0, len(order), GROUP):
        group = order[low : low + GROUP]
        pauses = [begin(stage, bits, ints[v]) for v in group]
        for start in range(stage[6], final, STRETCH):
            until = min(start + STRETCH, final)
            for k in range(len(group)):
                if pauses[k][0] < until:
                    v, key = group[k], keys[low + k]
                    pauses[k] = advance(
                        stage, series, bits, ints[v], reals[v], out[v], memo, key, log, pauses[k], until
                    )
        for k in range(len(group)):
            finish(stage, out[group[k]], pauses[k])


SIGNATURE = (
    "void(Tuple((f8[:,::1], f8[:,::1], f8[:,::1], f8[:,::1], i8[::1], f8[::1], i8)), f8[:,::1], u8[:,::1],"
    " i8[:,:,::1], f8[:,:,::1], f8[:,::1], f8[:,::1], i8[::1], i8[::1], f8[:,::1])"
)
