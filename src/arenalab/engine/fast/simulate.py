"""The simulator: it fills one variant's orders by the policy `tv_exact_v1` (docs/execution.md). Start at `advance`.

It steps from trade to trade, not from bar to bar. Signals are rows of bits, one bit a bar in words of 64, so it finds
the next signal 64 bars at a time. Trades, cash and equity are exact. The sums of returns that rank a sweep are
estimates (see `estimate_returns`).

The same functions are compiled for the CPU and for CUDA, so all but `simulate_tile` are scalar code that allocates
nothing. numba's cache notices edits to this file only. The layouts of the arrays are therefore defined here, and
nothing here calls into another file.

`side` is 0 for a long and 1 for a short, and `sign` is 1 or -1 to match. A price in "signed ticks" is
`sign * price / tick`. In those units a short reads like a long: higher is better, and the stop is below. A
`position` is the money gained when the price rises by 1: the signed quantity times the point value.
"""

import math
from typing import NamedTuple

import numba  # noqa: F401 (before its submodule below: see the package's own import of it)
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from arenalab.core.arrays import Floats, Ints, Words
from arenalab.core.compiler import inlined, outlined

uint = np.uint64  # an unsigned index skips numba's test for a negative one

EQUAL = 1e-10  # core.arrays.EQUAL: a distance must be larger than this
TICK_TOLERANCE = 1e-4  # in ticks: a level this close to a whole tick counts as on it
MAX_QTY_STEPS = 1e100  # the largest order, in quantity steps, so that no compounding overflows
EVENT_GAP = 5  # a trade is independent if it is entered at least this many bars after the last one counted
BLOCKS = 16  # returns are summed in this many equal parts of the window, which the overfitting test reads
VARIANTS_PER_GROUP, BARS_PER_PASS = 512, 2048  # see `simulate_tile`

# The columns of bar_data[bar].
CLOSE = 0
OPEN_TICKS = 1  # the open, rounded to whole ticks
MARKET_RETURN = 2  # r, from the previous close to this one, with the bar's dividend
CUM_SQUARES = 3  # the running sum of r^2
CUM_PRICED_SQUARES = 4  # the running sum of r^2 times the previous close
CUM_REMAINDER = 5  # the running sum of r - log(1 + r) - r^2 / 2, which is near -r^3 / 3
BAR_COLUMNS = 6

# The columns of income[bar]; add `side` to each. k is the bar's carry rate times `sign`.
CUM_INCOME = 0  # the running sum of the dividend, less k times the previous close
CUM_CARRY_SQUARES = 2  # the running sum of (r - k)^2 - r^2
CUM_CARRY_PRODUCT = 4  # the running sum of (r - k) * r - r^2
INCOME_COLUMNS = 6

HIGH_FIRST = 2  # the row of `tick_ranges` that is 1 where the price is taken to reach the high before the low

# The cells of `costs`: starting cash, the fee as a fraction a side, slippage in ticks, the tick and the quantity step.
CAPITAL, FEE, SLIPPAGE, TICK, QTY_STEP = range(5)
POINT_VALUE, UNIT_FEE = range(2)  # the cells of `contract`; the fee for each unit is in points

# The columns of float_params[variant, side]. A distance is its factor here, times a series if it has one.
STOP, TARGET, TRAIL, SIZE, FLOAT_COLUMNS = range(5)

# The columns of int_params[variant, side]. The first three name a row of bits; row 0 is never set.
ENTRY_SIGNAL = 0
EXIT_SIGNAL = 1  # the exit condition holds, or `signal_exit` applies
EXIT_CONDITION = 2  # the exit condition alone, which tells those two reasons apart
TIMEOUT, COOLDOWN = 3, 4  # in bars
ARM_NEXT_BAR = 5  # 1 for `arm: next_bar`
SIZING = 6  # OF_EQUITY, IN_UNITS or BY_RISK
HAS_LEVELS = 7  # 1 if there is a stop, a target or a trailing stop
CHECK_DISTANCES = 8  # 1 if some distance may be undefined or not above 0
DISTANCE_ROW = 9  # add STOP, TARGET or TRAIL: the row of `series` that the factor multiplies, or -1 for none
DISTANCE_UNIT = 12  # add STOP, TARGET or TRAIL: ABSENT, PERCENT, TICKS or PRICE
INT_COLUMNS = 15
ABSENT, PERCENT, TICKS, PRICE = range(4)
OF_EQUITY, IN_UNITS, BY_RISK = range(3)

# The columns of sums[variant], which `results.Sums` defines.
ENTRIES, EVENTS, EQUITY, EXPOSURE, MARKET_PRODUCT, CLOSE_SQUARES, CLOSE_PRODUCT = range(7)
PATH_GAIN, PATH_GAIN_SQUARES, NO_SIZE, NO_DISTANCE, SQUARES_ERROR, CLOSE_PRODUCT_BOUND, BLOCK_TOTALS = range(7, 14)
BLOCK_SQUARES, SUM_COLUMNS = BLOCK_TOTALS + BLOCKS, BLOCK_TOTALS + 2 * BLOCKS

# The columns of log[trade]. Prices include slippage.
ENTRY_BAR, EXIT_BAR = 0, 1
POSITION = 2  # the quantity, negative for a short
ENTRY_PRICE, EXIT_PRICE = 3, 4
WORST_PRICE = 5  # the stop's fill if the exit is ambiguous, and otherwise the exit price
CASH_HELD, CASH_AFTER = 6, 7  # cash while the position is held, and after its exit
REASON = 8
LOG_COLUMNS = 9

# Why a position closed. STOP_LOSS, TRAILING_STOP and TAKE_PROFIT are fills at a level, and may have a flag added.
NO_EXIT, STOP_LOSS, TRAILING_STOP, TAKE_PROFIT, REVERSAL, CONDITION, SIGNAL_EXIT, TIMED_OUT, RUIN = range(9)
STILL_OPEN = 9
AT_OPEN = 16  # the flag of a bar that opened at or past the level
AMBIGUOUS = 32  # the flag of a bar that touched both the stop and the target
WITHOUT_FLAGS = 15  # the mask that removes both

# The columns of exit_cache[slot], which holds an `ExitSearch`. The tag says whose it is; see `advance`.
CACHED_TAG, CACHED_BAR_AND_REASON, CACHED_PRICE, CACHED_STOP, CACHE_COLUMNS = range(5)
CACHE_SLOTS = 1 << 17


class MarketArrays(NamedTuple):
    """The bars, window and costs that all variants share. `market_arrays.py` builds it.

    `contract` and `income` may both be None where they change nothing. numba then compiles them away, which makes the
    simulator a tenth faster. It does so only where a function tests its own argument for None.
    """

    bar_data: Floats  # (bars, BAR_COLUMNS)
    tick_ranges: Floats  # (3, bars): each side's best price of the bar in whole signed ticks, then HIGH_FIRST
    best_prices: Floats  # (2 or more, bars): the same prices unrounded, which a trailing stop follows
    worst_closes: Floats  # (2, words + 1): each side's worst close in every 64 bars and, last, in all of them
    block_ends: Ints  # (BLOCKS,): the last bar of each block
    costs: Floats  # (5,): CAPITAL to QTY_STEP
    contract: Floats | None  # (2,): POINT_VALUE and UNIT_FEE
    income: Floats | None  # (bars, INCOME_COLUMNS), or one row of zeros if there are no dividends and no carry
    first: int  # the window's first bar; earlier bars only warm indicators up


class ReturnStats(NamedTuple):
    """Running sums of a variant's returns on equity, from close to close."""

    bar: int  # the last bar that the sums include
    equity: float  # at that bar's close, in the quote currency, with dividends and carry
    block: int  # the block that is being summed
    total: float  # the sum of returns in that block
    squares: float  # the sum of squared returns in that block
    market_product: float  # the sum of return times market return, over all blocks
    exposure: float  # the sum of signed position value over equity, over all blocks


class SimState(NamedTuple):
    """Where a simulation stopped between two trades, so that it can go on in the next pass over the bars."""

    next_signal_bar: int  # the bar whose close signals the next entry, or the last bar if none does
    cash: float  # in the quote currency, after fees; orders are sized from this
    earned: float  # the dividends less the carry of all trades so far, which size no order
    reversal_qty: float  # the quantity of the next entry if a reversal has sized it, and otherwise 0
    path_gain: float  # the part of the last exit bar's return that came from the assumed path; not yet in `stats`
    entries: int
    events: int  # independent trades
    last_event_bar: int  # the signal bar of the last independent trade
    cooldown_until: int  # the first bar whose signal counts again
    next_long_exit: int  # the next bar with an exit or opposite signal for a long; stale once it has passed
    next_short_exit: int  # the same for a short
    stats: ReturnStats


class ExitLevels(NamedTuple):
    """A position's stops and target, in signed ticks. One that is absent is infinitely far away."""

    stop: float
    target: float
    trail_factor: float  # the trailing stop is at `best price * trail_factor - trail_distance`
    trail_distance: float


class ExitSearch(NamedTuple):
    """How far the search for a stop or a target has come. Prices are in signed ticks, before slippage."""

    bar: int  # the bar of the exit, or the last bar searched
    reason: int  # NO_EXIT until a level is hit
    price: float  # the fill; or, with NO_EXIT, the best price so far
    stop: float  # the stop in force on the bar of the exit


@inlined
def mul(a: float, b: float) -> float:
    """A product that feeds a sum. CUDA would fuse the two and round otherwise, so it binds this name anew."""
    return a * b


@inlined
def floor(value: float) -> float:
    """The whole number at or below, as a float. CUDA has no NumPy functions, so it binds this name anew."""
    return float(np.floor(value))


@inlined
def in_money(contract: Floats | None, points: float) -> float:
    """What a price, or a move in price, is worth on one unit."""
    return points if contract is None else points * contract[POINT_VALUE]


@inlined
def plus_unit_fees(contract: Floats | None, points: float, units: float) -> float:
    """An amount in points, plus the fee for this many units."""
    return points if contract is None else points + mul(units, contract[UNIT_FEE])


@inlined
def cash_flow(market: MarketArrays, qty: float, price: float, sign: float) -> float:
    """The cash that a sale (`sign` 1) brings in or a purchase (-1) takes out, fees included. See `Costs.charge`."""
    points = plus_unit_fees(market.contract, mul(price, sign - market.costs[FEE]), -1.0)
    return mul(qty, in_money(market.contract, points))


@inlined
def plus_income(income: Floats | None, amount: float, position: float, bar: int, sign: float) -> float:
    """An amount of money, plus (or with `sign` -1, less) the dividends and carry of a position held up to `bar`."""
    if income is None:
        return amount
    if len(income) == 1:
        return amount
    return amount + mul(sign * position, income[uint(bar), uint(CUM_INCOME + int(position < 0))])


@inlined
def plus_earned(income: Floats | None, cash: float, earned: float) -> float:
    """The cash together with the dividends and carry that have gathered beside it."""
    return cash if income is None else cash + earned


@inlined
def next_exit_signal(bits: Words, opposite: int, own: int, exits: int, start: int, end: int) -> int:
    """The first bar from `start` on with an opposite signal that `own` does not cancel, or an exit. At most `end`."""
    word = start >> 6
    found = bits[uint(opposite), uint(word)] & ~bits[uint(own), uint(word)] | bits[uint(exits), uint(word)]
    found = found >> uint(start & 63) << uint(start & 63)
    while found == 0 and (word + 1) * 64 < end:
        word += 1
        found = bits[uint(opposite), uint(word)] & ~bits[uint(own), uint(word)] | bits[uint(exits), uint(word)]
    return min(word * 64 + int(np.int64(trailing_zeros(found))), end)


@inlined
def next_entry_signal(bits: Words, long: int, short: int, start: int, end: int) -> int:
    """The first bar from `start` on with one entry signal. A long and a short on one bar cancel. At most `end`."""
    word = start >> 6
    found = (bits[uint(long), uint(word)] ^ bits[uint(short), uint(word)]) >> uint(start & 63) << uint(start & 63)
    while found == 0 and (word + 1) * 64 < end:
        word += 1
        found = bits[uint(long), uint(word)] ^ bits[uint(short), uint(word)]
    return min(word * 64 + int(np.int64(trailing_zeros(found))), end)


@inlined
def is_set(bits: Words, row: int, bar: int) -> bool:
    """Whether the condition in `row` holds on `bar`."""
    return bool(bits[uint(row), uint(bar >> 6)] >> uint(bar & 63) & uint(1))


@inlined
def distance(series: Floats, int_params: Ints, float_params: Floats, which: int, signal_bar: int) -> float:
    """One side's STOP, TARGET or TRAIL distance in its own unit. It is read once, on the signal bar."""
    row = int_params[DISTANCE_ROW + which]
    return float(float_params[which] if row < 0 else mul(float_params[which], series[uint(row), uint(signal_bar)]))


@outlined
def risk_per_unit(
    series: Floats, int_params: Ints, float_params: Floats, signal_bar: int, close: float, tick: float
) -> float:
    """The shorter distance of the stop and the trailing stop, in price. A percentage is taken of `close`."""
    shortest = math.inf
    for which in range(STOP, TRAIL + 1, TRAIL - STOP):
        value, unit = distance(series, int_params, float_params, which, signal_bar), int_params[DISTANCE_UNIT + which]
        if unit != ABSENT:
            shortest = min(
                shortest, close * value / 100 if unit == PERCENT else value * tick if unit == TICKS else value
            )
    return shortest


@inlined
def order_quantity(
    market: MarketArrays, series: Floats, int_params: Ints, float_params: Floats, signal_bar: int, equity: float
) -> float:
    """The quantity that a signal orders: 0 if that is under one step, and -1 if a distance is unusable.

    An order is sized at the signal bar's close, with room for the fee, and rounded down to whole steps. There is no
    margin, so it fills whole even if the next open has moved against it. A size by risk never exceeds all the equity.
    """
    if int_params[CHECK_DISTANCES]:
        for which in range(3):
            if int_params[DISTANCE_UNIT + which] != ABSENT and not (
                EQUAL < distance(series, int_params, float_params, which, signal_bar) < math.inf
            ):
                return -1.0
    close, size, costs = market.bar_data[uint(signal_bar), CLOSE], float_params[SIZE], market.costs
    if int_params[SIZING] == IN_UNITS:
        steps = size / costs[QTY_STEP] + 1e-6  # so that float rounding loses no whole step
    elif int_params[SIZING] == OF_EQUITY:
        step = costs[QTY_STEP]
        hundred_steps = plus_unit_fees(market.contract, mul(close, 100 * (1 + costs[FEE]) * step), 100 * step)
        steps = mul(equity, size / in_money(market.contract, hundred_steps)) + 1e-6
    else:  # BY_RISK
        risk = risk_per_unit(series, int_params, float_params, signal_bar, close, costs[TICK])
        position_per_equity = min(
            size / 100 / risk, 1 / plus_unit_fees(market.contract, mul(close, 1 + costs[FEE]), 1.0)
        )
        steps = mul(equity, position_per_equity / in_money(market.contract, costs[QTY_STEP])) + 1e-6
    return float(min(floor(steps), MAX_QTY_STEPS) * costs[QTY_STEP])


@inlined
def in_ticks(value: float, unit: int, anchor: float, tick: float) -> float:
    """A distance in ticks, not rounded. A percentage is taken of `anchor`, which is in signed ticks."""
    if unit == ABSENT:
        return math.inf
    return mul(abs(anchor), value / 100) if unit == PERCENT else value if unit == TICKS else value / tick


@inlined
def first_level_hit(
    market: MarketArrays, side: int, first: int, last: int, levels: ExitLevels, best: float
) -> ExitSearch:
    """Search bars `first` to `last` for a stop or a target. `best` is the best price before them, in signed ticks.

    A level lies on the next whole tick away from the anchor. Bars are in whole ticks, so the search compares them with
    unrounded levels and rounds only the one that is hit.
    """
    bar_data, tick_ranges, best_prices = market.bar_data, market.tick_ranges, market.best_prices
    stop, target = levels.stop + TICK_TOLERANCE, levels.target - TICK_TOLERANCE
    trail_factor, trail_distance = levels.trail_factor, levels.trail_distance - TICK_TOLERANCE
    for bar in range(uint(first), uint(last + 1)):
        high, low = tick_ranges[uint(side), bar], -tick_ranges[uint(1 - side), bar]
        tighter_stop = max(stop, mul(best, trail_factor) - trail_distance)
        if high >= target or low <= tighter_stop:
            exit_bar, opened = int(np.int64(bar)), mul(bar_data[bar, OPEN_TICKS], 1 - 2 * side)
            stop_fill = floor(max(tighter_stop, -(2.0**62)))
            stopped = STOP_LOSS if stop_fill <= stop else TRAILING_STOP
            if opened <= tighter_stop or opened >= target:  # a gap past a level fills at the open
                reason = stopped if opened <= tighter_stop else TAKE_PROFIT
                return ExitSearch(exit_bar, reason + AT_OPEN, opened, stop_fill)
            # A bar does not say which level came first. The price is assumed to visit its nearer extreme first.
            ambiguous = AMBIGUOUS if high >= target and low <= tighter_stop else 0
            if low > tighter_stop or (ambiguous and tick_ranges[HIGH_FIRST, bar] != side):
                return ExitSearch(exit_bar, TAKE_PROFIT + ambiguous, float(math.ceil(target)), stop_fill)
            return ExitSearch(exit_bar, stopped + ambiguous, stop_fill, stop_fill)
        best = max(best, best_prices[uint(side), bar])  # a trailing stop moves at a close, never inside a bar
    return ExitSearch(last, NO_EXIT, best, 0.0)


@outlined
def search_levels(
    market: MarketArrays,
    series: Floats,
    int_params: Ints,
    float_params: Floats,
    side: int,
    signal_bar: int,
    last: int,
    search: ExitSearch,
) -> ExitSearch:
    """Carry the search for a position's stop or target on to bar `last`.

    Distances are measured from an anchor. With `arm: on_fill` that is the signal bar's close, and the levels guard the
    entry bar. With `arm: next_bar` it is the fill with its slippage, and the levels begin on the bar after the entry.
    """
    bar_data, tick, sign = market.bar_data, market.costs[TICK], 1 - 2 * side
    filled = mul(sign, bar_data[uint(signal_bar + 1), OPEN_TICKS]) + market.costs[SLIPPAGE]
    anchor = filled if int_params[ARM_NEXT_BAR] else sign * bar_data[uint(signal_bar), CLOSE] / tick
    searched, best = search.bar, search.price
    if searched == signal_bar:  # the search has not begun
        best = anchor
        if int_params[ARM_NEXT_BAR]:
            searched, best = signal_bar + 1, max(anchor, market.best_prices[uint(side), uint(signal_bar + 1)])
    to_stop = distance(series, int_params, float_params, STOP, signal_bar)
    stop = anchor - in_ticks(to_stop, int_params[DISTANCE_UNIT + STOP], anchor, tick)
    to_target = distance(series, int_params, float_params, TARGET, signal_bar)
    target = anchor + in_ticks(to_target, int_params[DISTANCE_UNIT + TARGET], anchor, tick)
    trail, unit = distance(series, int_params, float_params, TRAIL, signal_bar), int_params[DISTANCE_UNIT + TRAIL]
    if unit == PERCENT:  # of the best price so far, not of the anchor
        factor, ticks = 1 - sign * trail / 100, 0.0
    else:
        factor, ticks = 1.0, in_ticks(trail, unit, anchor, tick)
    return first_level_hit(market, side, searched + 1, last, ExitLevels(stop, target, factor, ticks), best)


@inlined
def first_ruin(market: MarketArrays, side: int, bar: int, last: int, cash: float, position: float) -> int:
    """The first bar from `bar` to `last` that closes with no equity left, or `last + 1`."""
    while bar <= last:
        if cash + mul(position, market.worst_closes[uint(side), uint(bar >> 6)]) > 0:
            bar = (bar | 63) + 1  # none of these 64 bars can
        elif cash + mul(position, market.bar_data[uint(bar), CLOSE]) > 0:
            bar += 1
        else:
            return bar
    return last + 1


@inlined
def add_exact_return(
    bar_data: Floats, income: Floats | None, cash: float, position: float, path_gain: float, stats: ReturnStats
) -> ReturnStats:
    """Add the exact return of the next bar, less `path_gain`. A ruined account has no returns.

    Here and below, equity at a close is `cash`, plus the position's value, plus its `income` up to that bar.
    """
    bar, equity, block, total, squares, market_product, exposure = stats
    value = mul(position, bar_data[uint(bar + 1), CLOSE])
    cash = plus_income(income, cash, position, bar + 1, 1.0)
    if equity > 0:
        per_equity = 1 / equity
        gain = mul(cash + value - equity, per_equity) - path_gain
        total, squares = total + gain, squares + mul(gain, gain)
        market_product += mul(gain, bar_data[uint(bar + 1), MARKET_RETURN])
        exposure += mul(value, per_equity)
    return ReturnStats(bar + 1, cash + value, block, total, squares, market_product, exposure)


@inlined
def estimate_returns(
    bar_data: Floats, income: Floats | None, sums: Floats, end: int, cash: float, position: float, stats: ReturnStats
) -> ReturnStats:
    """Add an estimate of the returns up to bar `end`, in constant time. Cash and position must not change on the way.

    Each bar's return is its exposure times the market's return. The estimate takes the exposure as constant at its
    mean, so that it needs only the market's running sums. SQUARES_ERROR collects the likely size of what that misses.
    Equity stays exact. If it moves by more than about 30%, or the exposure reaches 2, `stats` comes back unchanged.
    """
    bar, equity, block, total, squares, market_product, exposure = stats
    if position == 0 or bar == end:
        return ReturnStats(end, equity, block, total, squares, market_product, exposure)
    equity_after = plus_income(income, cash, position, end, 1.0) + mul(position, bar_data[uint(end), CLOSE])
    cash = plus_income(income, plus_income(income, cash, position, bar, 0.5), position, end, 0.5)  # its mean
    market_squares = bar_data[uint(end), CUM_SQUARES] - bar_data[uint(bar), CUM_SQUARES]
    value = mul(position, bar_data[uint(end), CUM_PRICED_SQUARES] - bar_data[uint(bar), CUM_PRICED_SQUARES])
    share = value / (mul(cash, market_squares) + value)  # the mean exposure, weighted by squared market returns
    change = (equity_after - equity) / (equity_after + equity)
    if not (equity_after > 0 and abs(change) < 0.15 and abs(share) < 2):
        return stats
    own_squares = mul(share * share, market_squares)
    if income is not None and len(income) > 1:
        before, after, side = income[uint(bar)], income[uint(end)], int(position < 0)
        own_squares += mul(share * share, after[CUM_CARRY_SQUARES + side] - before[CUM_CARRY_SQUARES + side])
        market_product += mul(share, after[CUM_CARRY_PRODUCT + side] - before[CUM_CARRY_PRODUCT + side])
        gathered = position * (after[CUM_INCOME + side] - before[CUM_INCOME + side])
        drift = abs(share * gathered / equity)  # of the exposure, as the income gathers in cash
        sums[SQUARES_ERROR] += mul(drift * (1 + abs(share)), mul(2, market_squares) + mul(drift, drift))
    # A sum of returns is the logarithm of the growth, plus half their squares, plus a small remainder.
    log_growth = mul(change, 2 + mul(change * change, 2 / 3 + mul(change * change, 0.4)))  # by its series
    remainder = mul(share * share * share, bar_data[uint(end), CUM_REMAINDER] - bar_data[uint(bar), CUM_REMAINDER])
    total, squares = total + (log_growth + mul(own_squares, 0.5) + remainder), squares + own_squares
    market_product += mul(share, market_squares)
    sensitivity = market_squares * abs(1 - share) * (1 + mul(3, abs(share)))  # an exposure of 1 never drifts
    sums[SQUARES_ERROR] += mul(sensitivity, own_squares + mul(4 * change, change))
    return ReturnStats(end, equity_after, block, total, squares, market_product, exposure + mul(share, end - bar))


@outlined
def add_returns_by_block(
    bar_data: Floats,
    income: Floats | None,
    block_ends: Ints,
    sums: Floats,
    end: int,
    cash: float,
    position: float,
    path_gain: float,
    stats: ReturnStats,
) -> ReturnStats:
    """`add_returns` for any run of bars: one estimate in each block, or bar by bar where the estimate is refused."""
    exact_until = stats.bar
    while stats.bar < end:
        while block_ends[uint(stats.block)] <= stats.bar:
            sums[uint(BLOCK_TOTALS + stats.block)], sums[uint(BLOCK_SQUARES + stats.block)] = stats.total, stats.squares
            stats = ReturnStats(
                stats.bar, stats.equity, stats.block + 1, 0.0, 0.0, stats.market_product, stats.exposure
            )
        stats, path_gain = add_exact_return(bar_data, income, cash, position, path_gain, stats), 0.0
        if exact_until <= stats.bar:
            exact_until = min(end, block_ends[uint(stats.block)])
            stats = estimate_returns(bar_data, income, sums, exact_until, cash, position, stats)
    return stats


@inlined
def add_returns(
    market: MarketArrays, sums: Floats, end: int, cash: float, position: float, path_gain: float, stats: ReturnStats
) -> ReturnStats:
    """Add the returns up to the close of bar `end`. The first bar holds the fills, so it is exact, less `path_gain`."""
    bar_data, income, block_ends = market.bar_data, market.income, market.block_ends
    if end <= stats.bar:
        return stats
    if end <= block_ends[uint(stats.block)]:
        after_first = add_exact_return(bar_data, income, cash, position, path_gain, stats)
        estimated = estimate_returns(bar_data, income, sums, end, cash, position, after_first)
        if estimated.bar == end:
            return estimated
    return add_returns_by_block(bar_data, income, block_ends, sums, end, cash, position, path_gain, stats)


@inlined
def add_fill_inside_bar(
    sums: Floats, actual: float, worst: float, at_close: float, market_return: float, exposure: float
) -> None:
    """Add what an exit inside a bar leaves in doubt. The bar's return is given as filled, at worst and at the close."""
    sums[PATH_GAIN] += actual - worst
    sums[PATH_GAIN_SQUARES] += mul(actual, actual) - mul(worst, worst)
    sums[EXPOSURE] += exposure
    sums[CLOSE_PRODUCT_BOUND] += abs(mul(at_close - worst, market_return))
    larger = at_close if abs(at_close) > abs(worst) else worst
    sums[CLOSE_SQUARES] += mul(larger, larger) - mul(worst, worst)
    sums[CLOSE_PRODUCT] += mul(larger - worst, market_return)


@inlined
def begin(market: MarketArrays, bits: Words, int_params: Ints) -> SimState:
    """A variant's state before its first trade. It starts flat, so nothing fills on the window's first bar."""
    capital, long, short = market.costs[CAPITAL], int_params[0, ENTRY_SIGNAL], int_params[1, ENTRY_SIGNAL]
    return SimState(
        next_signal_bar=next_entry_signal(bits, long, short, market.first, len(market.bar_data) - 1),
        cash=capital,
        earned=0.0,
        reversal_qty=0.0,
        path_gain=0.0,
        entries=0,
        events=0,
        last_event_bar=-EVENT_GAP,
        cooldown_until=0,
        next_long_exit=-1,
        next_short_exit=-1,
        stats=ReturnStats(market.first, capital, 0, 0.0, 0.0, 0.0, 0.0),
    )


@inlined
def advance(
    market: MarketArrays,
    series: Floats,
    bits: Words,
    int_params: Ints,
    float_params: Floats,
    sums: Floats,
    exit_cache: Floats,
    exit_key: int,
    log: Floats,
    state: SimState,
    until: int,
) -> SimState:
    """Make each trade of one variant whose signal comes before bar `until`.

    `series` is (rows, bars or more) and `bits` is (rows, words). `int_params` and `float_params` have a row for each
    side. Results are added to `sums`, the variant's row, and each trade goes to `log` if that has rows.

    Variants with the same `exit_key` have the same stops and targets, so they share their searches for them through
    `exit_cache`. Key 0 shares nothing.
    """
    bar_data, worst_closes, costs, income = market.bar_data, market.worst_closes, market.costs, market.income
    last_bar, fee, slippage, tick = len(bar_data) - 1, costs[FEE], costs[SLIPPAGE], costs[TICK]
    long, short = int_params[0, ENTRY_SIGNAL], int_params[1, ENTRY_SIGNAL]
    signal_bar, cash, earned, qty, path_gain, entries, events, last_event, cooldown, long_exit, short_exit, stats = (
        state
    )
    while signal_bar < until:
        # 1. Size the order. A signal that cannot be sized is dropped, and counted for a warning.
        stats = add_returns(market, sums, signal_bar, plus_earned(income, cash, earned), 0.0, path_gain, stats)
        side, path_gain = 0 if is_set(bits, long, signal_bar) else 1, 0.0
        own, own_floats, sign = int_params[side], float_params[side], 1.0 - 2 * side
        if qty <= 0:  # a reversal has sized its order already
            qty = order_quantity(market, series, own, own_floats, signal_bar, cash)
        if qty <= 0:
            sums[NO_SIZE if qty == 0 else NO_DISTANCE] += 1
            signal_bar = next_entry_signal(bits, long, short, signal_bar + 1, last_bar)
            continue

        # 2. Enter at the next open. Slippage moves the fill against the trade, even beyond the bar's range.
        entry_price = (bar_data[uint(signal_bar + 1), OPEN_TICKS] + mul(sign, slippage)) * tick
        position = qty * in_money(market.contract, sign)
        cash += cash_flow(market, qty, entry_price, -sign)
        earned = plus_income(income, earned, position, signal_bar + 1, -1.0)  # it earns nothing up to its entry
        if signal_bar - last_event >= EVENT_GAP:
            events, last_event = events + 1, signal_bar

        # 3. Find the exit. `held_until` becomes the last bar at whose close the position is held.
        search = ExitSearch(signal_bar, NO_EXIT, 0.0, 0.0)
        slot, tag = uint((2 * signal_bar + side) & (CACHE_SLOTS - 1)), float(exit_key * (last_bar + 1) + signal_bar)
        if exit_key and exit_cache[slot, CACHED_TAG] == tag:
            packed = int(exit_cache[slot, CACHED_BAR_AND_REASON])
            search = ExitSearch(packed >> 6, packed & 63, exit_cache[slot, CACHED_PRICE], exit_cache[slot, CACHED_STOP])
        opposite, timeout_bar = int_params[1 - side, ENTRY_SIGNAL], signal_bar + own[TIMEOUT]
        held_until, reason, reversal_qty = signal_bar, NO_EXIT, 0.0
        while reason == NO_EXIT:  # it repeats after an opposite signal that is dropped or falls in the cooldown
            start = held_until + 1
            if (short_exit if side else long_exit) < start:
                found = next_exit_signal(bits, opposite, own[ENTRY_SIGNAL], own[EXIT_SIGNAL], start, last_bar)
                long_exit, short_exit = (long_exit, found) if side else (found, short_exit)
            held_until = min(short_exit if side else long_exit, timeout_bar)
            # A market order cancels the levels before it fills, so they are searched up to its signal bar only.
            if own[HAS_LEVELS] and search.reason == NO_EXIT and search.bar < held_until:
                search = search_levels(market, series, own, own_floats, side, signal_bar, held_until, search)
                if exit_key:
                    exit_cache[slot, CACHED_TAG] = tag
                    exit_cache[slot, CACHED_BAR_AND_REASON] = search.bar * 64 + search.reason
                    exit_cache[slot, CACHED_PRICE], exit_cache[slot, CACHED_STOP] = search.price, search.stop
            if search.reason != NO_EXIT and search.bar <= held_until:
                held_until, reason = search.bar - 1, search.reason
            # Nothing is called for margin. A close with no equity left sends the position out at the next open.
            if cash + mul(position, worst_closes[uint(side), uint(worst_closes.shape[1] - 1)]) <= 0:
                ruin_bar = first_ruin(market, side, start, held_until, cash, position)
                held_until, reason = (ruin_bar, RUIN) if ruin_bar <= held_until else (held_until, reason)
            if held_until == last_bar:  # an order from the last bar is never filled
                reason = STILL_OPEN
            elif reason == NO_EXIT:  # a close sends one order: a reversal before an exit, and that before the timeout
                if (
                    held_until >= cooldown
                    and is_set(bits, opposite, held_until)
                    and not is_set(bits, own[ENTRY_SIGNAL], held_until)
                ):
                    equity = cash + mul(position, bar_data[uint(held_until), CLOSE])
                    other, other_floats = int_params[1 - side], float_params[1 - side]
                    reversal_qty = order_quantity(market, series, other, other_floats, held_until, equity)
                    if reversal_qty <= 0:
                        sums[NO_SIZE if reversal_qty == 0 else NO_DISTANCE] += 1
                if reversal_qty > 0:
                    reason = REVERSAL
                elif is_set(bits, own[EXIT_SIGNAL], held_until):
                    reason = CONDITION if is_set(bits, own[EXIT_CONDITION], held_until) else SIGNAL_EXIT
                elif held_until == timeout_bar:
                    reason = TIMED_OUT

        # 4. Leave: at the level that was hit, or else at the next open. Only a target fills without slippage.
        stats = add_returns(market, sums, held_until, plus_earned(income, cash, earned), position, 0.0, stats)
        exit_bar, cash_held, at_level = min(held_until + 1, last_bar), cash, reason & WITHOUT_FLAGS <= TAKE_PROFIT
        earned = plus_income(income, earned, position, exit_bar, 1.0)
        if reason == STILL_OPEN:  # valued at the last close, with no exit fee
            price = worst_price = bar_data[uint(last_bar), CLOSE]
            cash += mul(position, price)
        else:
            ticks = search.price if at_level else mul(sign, bar_data[uint(exit_bar), OPEN_TICKS])
            price = worst_price = mul(
                sign * (ticks if reason & WITHOUT_FLAGS == TAKE_PROFIT else ticks - slippage), tick
            )
            cash += cash_flow(market, qty, price, sign)
            if at_level and not reason & AT_OPEN:
                # Cash follows the assumed path. The sums of returns take an ambiguous exit at the stop instead.
                worst_price = mul(sign * (search.stop - slippage), tick) if reason & AMBIGUOUS else price
                per_equity = 1 / stats.equity if stats.equity > 0 else 0.0
                actual = mul(plus_earned(income, cash, earned) - stats.equity, per_equity)
                per_price = abs(position) * (sign - fee) * per_equity
                path_gain, close = mul(price - worst_price, per_price), bar_data[uint(exit_bar), CLOSE]
                at_close, exposure = actual + mul(close - price, per_price), mul(position * close, per_equity)
                market_return = bar_data[uint(exit_bar), MARKET_RETURN]
                add_fill_inside_bar(sums, actual, actual - path_gain, at_close, market_return, exposure)
        if len(log):
            row = log[entries]
            row[ENTRY_BAR], row[EXIT_BAR], row[POSITION], row[REASON] = signal_bar + 1, exit_bar, sign * qty, reason
            row[ENTRY_PRICE], row[EXIT_PRICE], row[WORST_PRICE] = entry_price, price, worst_price
            row[CASH_HELD], row[CASH_AFTER] = cash_held, cash

        # 5. Go to the next entry. Without a cooldown, a signal at the exit bar's own close counts.
        entries, qty, cooldown = entries + 1, reversal_qty, exit_bar + own[COOLDOWN]
        if reason == REVERSAL:  # both legs fill at the same open
            signal_bar = held_until
        elif reason == RUIN or cash <= 0:
            signal_bar = last_bar
        else:
            signal_bar = next_entry_signal(bits, long, short, min(cooldown, last_bar), last_bar)
    return SimState(
        signal_bar, cash, earned, qty, path_gain, entries, events, last_event, cooldown, long_exit, short_exit, stats
    )


@inlined
def finish(market: MarketArrays, sums: Floats, state: SimState) -> None:
    """Add the bars after a variant's last trade, and write its totals to `sums`."""
    bar_data, last_bar = market.bar_data, len(market.bar_data) - 1
    stats = add_returns_by_block(
        bar_data,
        market.income,
        market.block_ends,
        sums,
        last_bar,
        state.cash + state.earned,
        0.0,
        state.path_gain,
        state.stats,
    )
    sums[ENTRIES], sums[EVENTS] = state.entries, state.events
    sums[EQUITY], sums[MARKET_PRODUCT] = stats.equity, stats.market_product
    sums[BLOCK_TOTALS + stats.block], sums[BLOCK_SQUARES + stats.block] = stats.total, stats.squares
    sums[EXPOSURE] += stats.exposure


def simulate_tile(
    market_fields: tuple[Floats, Floats, Floats, Floats, Ints, Floats, Floats | None, Floats | None, int],
    series: Floats,
    bits: Words,
    int_params: Ints,
    float_params: Floats,
    sums: Floats,
    exit_cache: Floats,
    order: Ints,
    exit_keys: Ints,
    log: Floats,
) -> None:
    """The CPU's entry point: run the variants in `order`, each with its exit key, into the zeroed rows of `sums`.

    A group of variants makes one pass over some bars before any goes on, so that those bars stay in the CPU's cache.
    `market_fields` is a `MarketArrays` as a plain tuple. A class in the signature would be pickled into numba's cache,
    which could not be read or replaced once that class was renamed.
    """
    market = MarketArrays(*market_fields)
    last_bar = len(market.bar_data) - 1
    for offset in range(0, len(order), VARIANTS_PER_GROUP):
        group = order[offset : offset + VARIANTS_PER_GROUP]
        states = [begin(market, bits, int_params[variant]) for variant in group]
        for start in range(market.first, last_bar, BARS_PER_PASS):
            until = min(start + BARS_PER_PASS, last_bar)
            for k in range(len(group)):
                if states[k].next_signal_bar < until:
                    variant = group[k]
                    states[k] = advance(
                        market,
                        series,
                        bits,
                        int_params[variant],
                        float_params[variant],
                        sums[variant],
                        exit_cache,
                        exit_keys[offset + k],
                        log,
                        states[k],
                        until,
                    )
        for k in range(len(group)):
            finish(market, sums[group[k]], states[k])


SIGNATURE = (
    "void(Tuple((f8[:,::1], f8[:,::1], f8[:,::1], f8[:,::1], i8[::1], f8[::1], f8[::1], f8[:,::1], i8)),"
    " f8[:,::1], u8[:,::1], i8[:,:,::1], f8[:,:,::1], f8[:,::1], f8[:,::1], i8[::1], i8[::1], f8[:,::1])"
)
PLAIN_SIGNATURE = SIGNATURE.replace("f8[::1], f8[:,::1], i8))", "none, none, i8))")  # without `contract` and `income`
