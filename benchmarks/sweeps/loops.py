"""One numba loop for each rule, bar by bar, as someone would write it who needs that rule alone.

Each is given its indicators, and returns closed trades, final equity and, if `marked`, a Sharpe ratio per bar.
"""

import math

from numba import njit, uint64

CAPITAL, EQUAL, ON_GRID = 10_000.0, 1e-10, 1e-4
loop = njit(cache=True, error_model="numpy")
part = njit(inline="always", error_model="numpy")


@part
def sized(equity, share, close, fee, step):
    return math.floor(equity * share / (close * (1 + fee)) / step + 1e-6) * step


@part
def cost(position, price, fee):
    return position * price + abs(position) * price * fee


@part
def add_return(sums, equity):
    before, total, squares = sums
    gain = equity / before - 1
    return equity, total + gain, squares + gain * gain


@part
def sharpe(sums, count):
    mean = sums[1] / count
    return mean / math.sqrt(sums[2] / count - mean * mean)


@loop
def two_averages(bars, costs, marked, quick, slow):
    (opens, _, _, close), (fee, _, step) = bars, costs
    cash, position, order, trades, gap, sums = CAPITAL, 0.0, 0.0, 0, math.nan, (CAPITAL, 0.0, 0.0)
    for t in range(uint64(len(close))):
        if order:
            trades += position != 0
            cash -= cost(-position, opens[t], fee) + cost(order, opens[t], fee)
            position, order = order, 0.0
        if marked:
            sums = add_return(sums, cash + position * close[t])
        before, gap = gap, quick[t] - slow[t]
        if before <= EQUAL < gap and position <= 0:
            order = sized(cash + position * close[t], 1.0, close[t], fee, step)
        elif gap < -EQUAL <= before and position >= 0:
            order = -sized(cash + position * close[t], 1.0, close[t], fee, step)
    return trades, cash + position * close[-1], sharpe(sums, len(close))


@loop
def dip_in_a_bracket(bars, costs, marked, rsi, mean, oversold, risk, reward, wait):
    (opens, high, low, close), (fee, tick, step) = bars, costs
    cash, position, order, trades, sums = CAPITAL, 0.0, 0.0, 0, (CAPITAL, 0.0, 0.0)
    stop, target, deadline, quiet = 0.0, 0.0, 0, 0
    for bar in range(len(close)):
        t = uint64(bar)
        if order:
            cash, position, order, deadline = cash - cost(order, opens[t], fee), order, 0.0, bar + wait
        if position and (bar == deadline or low[t] <= stop + EQUAL or high[t] >= target - EQUAL):
            if bar == deadline or not stop < opens[t] < target:
                price = opens[t]
            else:
                high_first = high[t] - opens[t] < opens[t] - low[t]
                price = target if low[t] > stop + EQUAL or (high[t] >= target - EQUAL and high_first) else stop
            cash, position, trades, quiet = cash - cost(-position, price, fee), 0.0, trades + 1, bar + 4
        if marked:
            sums = add_return(sums, cash + position * close[t])
        if not position and bar >= quiet and rsi[t] < oversold - EQUAL and close[t] > mean[t] + EQUAL:
            order = sized(cash, 1.0, close[t], fee, step)
            stop = math.floor(close[t] * (1 - risk / 100) / tick + ON_GRID) * tick
            target = math.ceil(close[t] * (1 + reward / 100) / tick - ON_GRID) * tick
    return trades, cash + position * close[-1], sharpe(sums, len(close))


@loop
def trailed_breakout(bars, costs, marked, top, bottom, atr, width):
    (opens, high, low, close), (fee, tick, step) = bars, costs
    cash, position, order, trades, sums = CAPITAL, 0.0, 0.0, 0, (CAPITAL, 0.0, 0.0)
    side, best, trail = 0.0, 0.0, 0.0  # a short's prices are negated, so that it reads like a long
    for t in range(uint64(len(close))):
        if order:
            trades += position != 0
            cash -= cost(-position, opens[t], fee) + cost(order, opens[t], fee)
            position, order = order, 0.0
        if position:
            if (low[t] if side > 0 else -high[t]) <= best - trail:
                price = side * min(side * opens[t], math.floor((best - trail) / tick) * tick)
                cash, position, trades = cash - cost(-position, price, fee), 0.0, trades + 1
            best = max(best, high[t] if side > 0 else -low[t])
        if marked:
            sums = add_return(sums, cash + position * close[t])
        wanted = 1.0 if close[t] > top[t] + EQUAL else -1.0 if close[t] < bottom[t] - EQUAL else 0.0
        if wanted and wanted * position <= 0 and atr[t] > 0:
            side, best, trail = wanted, wanted * close[t], width * atr[t] - ON_GRID * tick
            order = side * sized(cash + position * close[t], 0.5, close[t], fee, step)
    return trades, cash + position * close[-1], sharpe(sums, len(close))


@loop
def nothing_shared(bars, costs, marked, zscore, rsi):
    (opens, _, _, close), (fee, _, step) = bars, costs
    cash, position, order, trades, sums = CAPITAL, 0.0, 0.0, 0, (CAPITAL, 0.0, 0.0)
    for t in range(uint64(len(close))):
        if order:
            cash, position, trades, order = (
                cash - cost(order, opens[t], fee),
                position + order,
                trades + (order < 0),
                0.0,
            )
        if marked:
            sums = add_return(sums, cash + position * close[t])
        if position:
            order = -position if close[t] > opens[t] + EQUAL else 0.0
        elif zscore[t] < -EQUAL and rsi[t] < 50 - EQUAL and close[t] < opens[t] - EQUAL:
            order = sized(cash, 0.1, close[t], fee, step)
    return trades, cash + position * close[-1], sharpe(sums, len(close))
