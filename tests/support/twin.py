"""The slow twin: the language and the execution policy, one bar at a time, in plain Python.

It takes a parsed rule and shares nothing else with the engine: no formula, loop or arithmetic of the package.
Series are lists, with NaN where a value is undefined.
"""

import calendar
import math
import statistics
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from arenalab.core.bars import Bars
from arenalab.core.times import Timeframe
from arenalab.core.trades import Trade

NAN = math.nan
TINY = 1e-10


def undefined(*values):
    return any(math.isnan(value) for value in values)


def above(a, b):
    return a - b > TINY


def at_most(a, b):
    return a - b <= TINY


def divide(a, b):
    return a / b if abs(b) > TINY else NAN


def each(function, *series):
    return [NAN if undefined(*row) else function(*row) for row in zip(*series, strict=True)]


def back(series, n, missing=NAN):
    return [series[i - n] if i >= n else missing for i in range(len(series))]


def filled(series):
    out = []
    for value in series:
        out.append(out[-1] if out and undefined(value) else value)
    return out


def rolling(series, n, function):
    windows = (series[i + 1 - n : i + 1] if i + 1 >= n else [NAN] for i in range(len(series)))
    return [NAN if undefined(*window) else function(window) for window in windows]


def mean(window):
    return math.fsum(window) / len(window)


def deviation(window):
    centre = mean(window)
    return 0.0 if at_most(max(window), min(window)) else math.sqrt(mean([(x - centre) ** 2 for x in window]))


def weighted(window):
    return math.fsum(weight * x for weight, x in enumerate(window, 1)) / sum(range(len(window) + 1))


def line_end(window):
    slope, start = statistics.linear_regression(range(len(window)), window)
    return start + slope * (len(window) - 1)


def channel_index(window):
    centre = mean(window)
    return divide(window[-1] - centre, 0.015 * mean([abs(x - centre) for x in window]))


def momentum_balance(window):
    moves = [new - old for old, new in zip(window, window[1:], strict=False)]  # noqa: RUF007
    return divide(100 * math.fsum(moves), math.fsum(map(abs, moves)))


def seeded(series, n, step):
    out = []
    for value, first in zip(series, rolling(series, n, mean), strict=True):
        out.append(first if not out or undefined(out[-1]) else step(out[-1], value))
    return out


def ema(series, n):
    return seeded(series, n, lambda level, x: level + 2 / (n + 1) * (x - level))


def rma(series, n):
    return seeded(series, n, lambda level, x: (level * (n - 1) + x) / n)


def hma(series, n):
    fast, slow = rolling(series, n // 2, weighted), rolling(series, n, weighted)
    return rolling(each(lambda a, b: 2 * a - b, fast, slow), math.isqrt(n), weighted)


def strength(up, down):
    return 100.0 if at_most(down, 0) else 100 - 100 / (1 + up / down)


def rsi(series, n):
    moves = each(lambda new, old: new - old, series, back(series, 1))
    ups, downs = (rma(each(lambda move, sign=sign: max(sign * move, 0), moves), n) for sign in (1, -1))
    return each(lambda up, down: strength(0 if at_most(up, 0) else up, down), ups, downs)


def correlation(a, b):
    centre_a, centre_b = mean(a), mean(b)
    covariance = mean([(x - centre_a) * (y - centre_b) for x, y in zip(a, b, strict=True)])
    return statistics.correlation(a, b) if abs(covariance) > TINY else 0.0


def since(held, series, function):
    """`function` of the values from the last bar on which the condition held."""
    out, last = [], None
    for i, truth in enumerate(held):
        last = i if truth else last
        out.append(NAN if last is None or undefined(series[last]) else function(series[last : i + 1]))
    return out


def pivots(series, left, right, best):
    """Of equal extremes in a window, the latest counts."""
    return filled(rolling(series, left + right + 1, lambda w: w[left] if w[::-1].index(best(w)) == right else NAN))


def weekdays_left(moment):
    days = range(moment.day + 1, calendar.monthrange(moment.year, moment.month)[1] + 1)
    return sum(calendar.weekday(moment.year, moment.month, day) < 5 for day in days)


OF_CONDITION = {
    "COUNT": lambda held, n: rolling(list(map(float, held)), round(n[0]), sum),
    "BARSSINCE": lambda held: since(held, [0] * len(held), lambda values: len(values) - 1),
    "VALUEWHEN": lambda held, x: since(held, filled(x), lambda values: values[0]),
    "HIGHEST_SINCE": lambda held, x: since(held, filled(x), max),
    "LOWEST_SINCE": lambda held, x: since(held, filled(x), min),
}
OF_SOURCE = {
    "stoch_of": lambda x, n: rolling(x, n, lambda w: divide(100 * (w[-1] - min(w)), max(w) - min(w))),
    "SMA": lambda x, n: rolling(x, n, mean),
    "SUM": lambda x, n: rolling(x, n, math.fsum),
    "WMA": lambda x, n: rolling(x, n, weighted),
    "LINREG": lambda x, n: rolling(x, n, line_end),
    "MEDIAN": lambda x, n: rolling(x, n, statistics.median),
    "STDEV": lambda x, n: rolling(x, n, deviation),
    "ZSCORE": lambda x, n: rolling(x, n, lambda window: divide(window[-1] - mean(window), deviation(window))),
    "HIGHEST": lambda x, n: rolling(x, n, max),
    "LOWEST": lambda x, n: rolling(x, n, min),
    "CCI": lambda x, n: rolling(x, n, channel_index),
    "MOM": lambda x, n: rolling(x, n + 1, lambda window: window[-1] - window[0]),
    "ROC": lambda x, n: rolling(x, n + 1, lambda window: divide(100 * (window[-1] - window[0]), window[0])),
    "CMO": lambda x, n: rolling(x, n + 1, momentum_balance),
    "PERCENTRANK": lambda x, n: rolling(x, n + 1, lambda w: 100 * sum(at_most(old, w[-1]) for old in w[:-1]) / n),
    "EMA": ema,
    "RMA": rma,
    "HMA": hma,
    "RSI": rsi,
}
ARITHMETIC = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "/": divide,
    "negate": lambda x: -x,
    "abs": abs,
    "min": min,
    "max": max,
    "sqrt": lambda x: math.sqrt(max(x, 0)) if at_most(0, x) else NAN,
    "log": lambda x: math.log(x) if above(x, 0) else NAN,
}
COMPARISONS = {
    ">": above,
    "<": lambda a, b: above(b, a),
    "<=": at_most,
    ">=": lambda a, b: at_most(b, a),
    "==": lambda a, b: abs(a - b) <= TINY,
    "!=": lambda a, b: abs(a - b) > TINY,
}


def period_start(moment, name):
    midnight = moment.replace(hour=0, minute=0, second=0)
    if name in ("1w", "1M"):
        return midnight - timedelta(days=moment.weekday() if name == "1w" else moment.day - 1)
    length = timedelta(**{{"d": "days", "h": "hours", "m": "minutes"}[name[-1]]: int(name[:-1])})
    return midnight + (moment - midnight) // length * length


class Market:
    """Bars as lists, and the functions that read more than one column."""

    def __init__(self, bars, tick=0.01):
        self.open, self.high, self.low = bars.open.tolist(), bars.high.tolist(), bars.low.tolist()
        self.close, self.volume = bars.close.tolist(), bars.volume.tolist()
        self.hl2 = each(lambda high, low: (high + low) / 2, self.high, self.low)
        self.hlc3 = each(lambda high, low, close: (high + low + close) / 3, self.high, self.low, self.close)
        self.ohlc4 = each(lambda a, b, c, d: (a + b + c + d) / 4, self.open, self.high, self.low, self.close)
        zone = ZoneInfo(bars.timezone) if bars.timeframe.intraday else UTC
        self.moments = [datetime.fromtimestamp(time, zone) for time in bars.time.tolist()]
        self.hour = [moment.hour for moment in self.moments]
        self.minute = [moment.minute for moment in self.moments]
        self.dayofweek = [moment.isoweekday() % 7 + 1 for moment in self.moments]
        self.month = [moment.month for moment in self.moments]
        self.dayofmonth = [moment.day for moment in self.moments]
        self.weekdays_left = list(map(weekdays_left, self.moments))
        self.bars = bars
        self.tick = [tick] * len(self.close)
        self.day_starts = bars.day_starts if bars.timeframe.intraday else 0
        began = (moment.replace(tzinfo=UTC) - timedelta(seconds=self.day_starts) for moment in self.moments)
        self.trading = [moment + timedelta(days=self.day_starts >= 12 * 3600) for moment in began]

    def closes(self, i, latest):
        """When bar `i` closes. If that is not known, the latest or the earliest that it could."""
        bars, opened = self.bars, self.moments[i]
        closing = None if bars.closes_at is None else timedelta(seconds=bars.closes_at)
        if bars.timeframe.intraday:
            ends = [opened.timestamp() + bars.timeframe.seconds, *bars.time[i + 1 : i + 2]]
            if closing is not None:
                since_midnight = timedelta(hours=opened.hour, minutes=opened.minute)
                ends.append(opened.timestamp() + ((closing - since_midnight).seconds or 86_400))
            return min(ends)
        day = (opened + timedelta(seconds=bars.timeframe.seconds - 86_400) * latest).replace(
            tzinfo=ZoneInfo(bars.timezone)
        )
        starts = timedelta(seconds=bars.day_starts if bars.day_starts < 43_200 else 0)
        if closing is None:
            return (day + (timedelta(days=1) + starts) * latest).timestamp()
        return (day + closing + timedelta(days=bars.day_starts < 43_200 and closing <= starts)).timestamp()

    def readable(self, other):
        """For each bar, how many bars of the other market it may read."""
        by_date = not other.bars.timeframe.intraday and None in (self.bars.closes_at, other.bars.closes_at)
        length, counts = timedelta(seconds=other.bars.timeframe.seconds), []
        for i, moment in enumerate(self.moments):
            count = counts[-1] if counts else 0
            while count < len(other.close):
                closed = other.closes(count, True) <= self.closes(i, False)
                if by_date:
                    dated = (other.moments[count] + length).date() <= moment.date()
                    closed = dated and (closed or not self.bars.timeframe.intraday)
                if not closed:
                    break
                count += 1
            counts.append(count)
        return counts

    def clock_test(self, name):
        if name == "new_day":
            return [i > 0 and now.date() != self.trading[i - 1].date() for i, now in enumerate(self.trading)]
        start, end = name.split("-")
        times = [f"{moment:%H:%M}" for moment in self.moments]
        return [start <= time < end if start < end else not end <= time < start for time in times]

    def longer(self, name):
        """The market of longer bars, and which of them each bar is part of."""
        periods, numbers = [], []
        intraday = name[-1] in "mh"
        for i, moment in enumerate(self.moments if intraday else self.trading):
            start = period_start(moment.replace(tzinfo=UTC), name)
            if not periods or periods[-1][0] != start:
                periods.append((start, []))
            periods[-1][1].append(i)
            numbers.append(len(periods) - 1)
        columns = [
            (
                int(start.timestamp()),
                self.open[own[0]],
                max(self.high[i] for i in own),
                min(self.low[i] for i in own),
                self.close[own[-1]],
                sum(self.volume[i] for i in own),
            )
            for start, own in periods
        ]
        frame = Timeframe(60 if intraday else 86_400)
        bars = Bars(*map(np.array, zip(*columns, strict=True)), frame, day_starts=self.day_starts)
        return Market(bars, self.tick[0]), numbers

    def call(self, name, args):
        if name in OF_SOURCE:
            return OF_SOURCE[name](filled(args[0]), round(args[1][0]))
        if name in OF_CONDITION:
            return OF_CONDITION[name](*args)
        if name == "CORREL":
            a, b, n = filled(args[0]), filled(args[1]), round(args[2][0])
            ready = each(max, rolling(a, n, max), rolling(b, n, max))
            return [
                NAN if undefined(x) else correlation(a[i + 1 - n : i + 1], b[i + 1 - n : i + 1])
                for i, x in enumerate(ready)
            ]
        if name == "VWMA":
            return self.vwma(filled(args[0]), round(args[1][0]))
        return getattr(self, name.lower())(*(round(arg[0]) if arg[0] % 1 == 0 else arg[0] for arg in args))

    def vwma(self, source, n):
        traded = each(lambda x, volume: x * volume, source, self.volume)
        return each(divide, rolling(traded, n, mean), rolling(self.volume, n, mean))

    def pivot_high(self, left, right):
        return pivots(self.high, left, right, max)

    def pivot_low(self, left, right):
        return pivots(self.low, left, right, min)

    def tr(self):
        return each(lambda high, low, last: max(high, last) - min(low, last), self.high, self.low, back(self.close, 1))

    def atr(self, n):
        return rma([self.high[0] - self.low[0], *self.tr()[1:]], n)

    def directional(self, n, sign):
        def move(high, last_high, low, last_low):
            own, other = (high - last_high, last_low - low)[::sign]
            return own if above(own, other) and above(own, 0) else 0.0

        moves = each(move, self.high, back(self.high, 1), self.low, back(self.low, 1))
        return filled(each(lambda a, b: divide(100 * a, b), rma(moves, n), rma(self.tr(), n)))

    def di_plus(self, n):
        return self.directional(n, 1)

    def di_minus(self, n):
        return self.directional(n, -1)

    def adx(self, n):
        gaps = each(
            lambda a, b: 100 * abs(a - b) / (a + b if above(a + b, 0) else 1), self.di_plus(n), self.di_minus(n)
        )
        return rma(gaps, n)

    def mfi(self, n):
        rows = list(zip(self.hlc3, back(self.hlc3, 1), self.volume, strict=True))
        inflow = [0.0 if at_most(price, last) else price * volume for price, last, volume in rows]
        outflow = [0.0 if at_most(last, price) else price * volume for price, last, volume in rows]
        return each(strength, rolling(inflow, n, math.fsum), rolling(outflow, n, math.fsum))

    def stoch(self, n):
        tops, bottoms = rolling(self.high, n, max), rolling(self.low, n, min)
        return each(lambda close, top, bottom: divide(100 * (close - bottom), top - bottom), self.close, tops, bottoms)

    def wpr(self, n):
        return [value - 100 for value in self.stoch(n)]

    def donchian_high(self, n):
        return back(rolling(self.high, n, max), 1)

    def donchian_low(self, n):
        return back(rolling(self.low, n, min), 1)

    def macd(self, fast, slow, signal):
        return each(lambda a, b: a - b, ema(self.close, fast), ema(self.close, slow))

    def macd_signal(self, fast, slow, signal):
        return ema(self.macd(fast, slow, signal), signal)

    def macd_hist(self, *lengths):
        return each(lambda a, b: a - b, self.macd(*lengths), self.macd_signal(*lengths))

    def bb_upper(self, n, mult):
        return rolling(self.close, n, lambda window: mean(window) + mult * deviation(window))

    def bb_lower(self, n, mult):
        return self.bb_upper(n, -mult)

    def kc_upper(self, n, mult):
        return each(lambda centre, width: centre + mult * width, ema(self.close, n), ema(self.tr(), n))

    def kc_lower(self, n, mult):
        return self.kc_upper(n, -mult)

    def trend(self, factor, n):
        """Each bar's supertrend line and direction."""
        lower = upper = direction = NAN
        for middle, width, close, last in zip(self.hl2, self.atr(n), self.close, back(self.close, 1), strict=True):
            low, high = middle - factor * width, middle + factor * width
            if undefined(width):
                yield NAN, NAN
                continue
            if undefined(direction):
                lower, upper, direction = low, high, -1
            else:
                lower = low if above(low, lower) or above(lower, last) else lower
                upper = high if above(upper, high) or above(last, upper) else upper
                if above(close, upper) if direction < 0 else above(lower, close):
                    direction = -direction
            yield (lower if direction > 0 else upper), direction

    def supertrend(self, factor, n):
        return [line for line, _ in self.trend(factor, n)]

    def supertrend_dir(self, factor, n):
        return [direction for _, direction in self.trend(factor, n)]

    def sar(self, start, step, most):
        out = [NAN]
        for i in range(1, len(self.close)):
            if i == 1:
                sign, speed = 1 if self.close[1] > self.close[0] else -1, start
                level, extreme = (self.low[0], self.high[1]) if sign > 0 else (self.high[0], self.low[1])
            ahead, behind = (self.high[i], self.low[i])[::sign]
            level += speed * (extreme - level)
            if sign * level > sign * behind:
                level, extreme, speed, sign = sign * max(sign * extreme, sign * ahead), behind, start, -sign
            elif sign * ahead > sign * extreme:
                extreme, speed = ahead, min(speed + step, most)
            recent = slice(max(i - 2, 0), i)
            level = min(level, *self.low[recent]) if sign > 0 else max(level, *self.high[recent])
            out.append(level)
        return out

    def obv(self):
        out, total = [NAN], 0.0
        for close, last, volume in zip(self.close[1:], self.close, self.volume[1:], strict=False):
            total += volume * (above(close, last) - above(last, close))
            out.append(total)
        return out

    def vwap(self):
        out, today = [], []
        for i, moment in enumerate(self.trading):
            today = [*today, i] if i and moment.date() == self.trading[i - 1].date() else [i]
            out.append(divide(sum(self.hlc3[k] * self.volume[k] for k in today), sum(self.volume[k] for k in today)))
        return out

    def regime(self, name):
        rows = zip(self.close, rolling(self.close, 50, mean), rolling(self.close, 200, mean), strict=True)
        found = (
            "BULL" if above(min(close, fast), slow) else "BEAR" if above(slow, max(close, fast)) else "NEUTRAL"
            for close, fast, slow in rows
        )
        return [regime == name for regime in found]


def evaluate(expr, values, market, crosses=True):
    """An expression on every bar. Without `crosses`, a cross is read as a plain comparison."""
    op, count = str(expr.op), len(market.close)
    if op in ("HTF", "ON"):
        if op == "HTF":
            longer, numbers = market.longer(expr.name)
        else:
            longer = Market(market.bars.references[expr.name].bars)
            numbers = market.readable(longer)
        inner = evaluate(expr.args[0], values, longer, crosses)
        return [inner[k - 1] if k else False if isinstance(inner[0], bool) else NAN for k in numbers]
    args = [evaluate(arg, values, market, crosses) for arg in expr.args]
    if op in ("number", "param"):
        return [float(values[expr.name]) if op == "param" else expr.value] * count
    if op == "column":
        return getattr(market, expr.name)
    if op == "call":
        return market.call(expr.name, args)
    if op == "regime":
        return market.regime(expr.name)
    if op == "clock test":
        return market.clock_test(expr.name)
    if op == "IF":
        return [a if truth else b for truth, a, b in zip(*args, strict=True)]
    if op == "[]":
        return back(args[0], round(args[1][0]), False if isinstance(args[0][0], bool) else NAN)
    if op in ARITHMETIC:
        return each(ARITHMETIC[op], *args)
    if op in COMPARISONS:
        return list(map(COMPARISONS[op], *args))
    if op in ("crosses above", "crosses below"):
        a, b = args if op == "crosses above" else args[::-1]
        return [above(a[i], b[i]) and (not crosses or (i > 0 and at_most(a[i - 1], b[i - 1]))) for i in range(count)]
    logic = {"and": all, "or": any, "not": lambda row: not row[0]}[op]
    return [logic(row) for row in zip(*args, strict=True)]


class Book:
    """One side of a rule, with each of its expressions worked out."""

    def __init__(self, side, sign, values, market):
        def series(expr, otherwise=None):
            return evaluate(expr, values, market) if expr else [otherwise] * len(market.close)

        self.side, self.sign = side, sign
        self.entry, self.exit = series(side.entry), series(side.exit, False)
        self.holds = evaluate(side.entry, values, market, crosses=False)
        self.size = series(side.size.value)[0]
        self.timeout, self.cooldown = series(side.timeout, math.inf)[0], series(side.cooldown, 0)[0]
        self.distances = {name: series(amount.value) for name, amount in side.distances.items()}


@dataclass
class Position:
    book: Book
    qty: float
    distances: dict
    anchor: float
    best: float = NAN
    bar: int = -1
    price: float = NAN


@dataclass
class Run:
    """`equity` has every close of the window; `x`, `u` and `w` begin at its second bar."""

    trades: list = field(default_factory=list)
    equity: list = field(default_factory=list)
    x: list = field(default_factory=list)
    u: list = field(default_factory=list)
    w: list = field(default_factory=list)
    events: int = 0
    no_size: int = 0
    no_distance: int = 0


class Broker:
    """Steps through the window: the open, the gap, the path, then the close."""

    def __init__(self, rule, values, bars, costs):
        self.market, self.times, self.costs = Market(bars, costs.tick), bars.time.tolist(), costs
        sides = ((rule.long, 1), (rule.short, -1))
        self.books = [Book(side, sign, values, self.market) for side, sign in sides if side]
        self.banked, self.held, self.run = rule.capital, None, Run()
        self.leaving = self.entering = None
        self.quiet_until, self.last_event, self.ruined = 0, -math.inf, False

    def ticks(self, price):
        return math.floor(price / self.costs.tick + 0.5)

    def profit(self, price, closing):
        held = self.held
        fees = self.costs.fee * held.qty * (held.price + (price if closing else 0))
        return held.book.sign * held.qty * (price - held.price) - fees

    def worth(self, price, closing=False):
        return self.banked + (self.profit(price, closing) if self.held else 0)

    def slipped(self, ticks, buying):
        return (ticks + buying * self.costs.slippage_ticks) * self.costs.tick

    def close(self, i, price, reason, ambiguous=False):
        held, profit = self.held, self.profit(price, reason != "open")
        side = "long" if held.book.sign > 0 else "short"
        self.run.trades.append(
            Trade(side, self.times[held.bar], held.price, self.times[i], price, held.qty, profit, reason, ambiguous)
        )
        self.banked, self.held, self.quiet_until = self.banked + profit, None, i + held.book.cooldown

    def fill_orders(self, i):
        opening = self.ticks(self.market.open[i])
        if self.leaving:
            self.close(i, self.slipped(opening, -self.held.book.sign), self.leaving)
        if held := self.entering:
            held.bar, held.price = i, self.slipped(opening, held.book.sign)
            held.best = held.anchor = held.price if held.book.side.arm_next_bar else held.anchor
            self.held = held
            if i - self.last_event >= 5:
                self.last_event, self.run.events = i, self.run.events + 1
        self.leaving = self.entering = None

    def in_price(self, book, name, size, anchor):
        measure = str(book.side.distances[name].measure)
        return {"%": anchor * size / 100, "ticks": size * self.costs.tick, "price": size}[measure]

    def level(self, name, anchor, direction):
        """A level in whole ticks, rounded away from its anchor; infinitely far if the side has none."""
        if name not in self.held.distances:
            return direction * math.inf
        distance = self.in_price(self.held.book, name, self.held.distances[name], anchor)
        exact = (anchor + direction * distance) / self.costs.tick
        return math.ceil(exact - 1e-4) if direction > 0 else math.floor(exact + 1e-4)

    def levels(self, i):
        """The stop, the name of the exit that sets it, and the target; None while they are not armed."""
        held = self.held
        if not held or (held.book.side.arm_next_bar and i == held.bar):
            return None
        sign = held.book.sign
        hard, trail = self.level("stop_loss", held.anchor, -sign), self.level("trailing_stop", held.best, -sign)
        stop, name = (trail, "trailing_stop") if sign * trail > sign * hard else (hard, "stop_loss")
        return stop, name, self.level("take_profit", held.anchor, sign)

    def gap(self, i):
        if levels := self.levels(i):
            (stop, name, target), sign, opening = levels, self.held.book.sign, self.ticks(self.market.open[i])
            if sign * opening <= sign * stop:
                self.close(i, self.slipped(opening, -sign), name)
            elif sign * opening >= sign * target:
                self.close(i, self.slipped(opening, 0), "take_profit")

    def path(self, i):
        """If a level fills inside the bar: equity with an ambiguous exit at the stop, and with an exit at the close."""
        if not (levels := self.levels(i)):
            return None
        (stop, name, target), sign, market = levels, self.held.book.sign, self.market
        good, bad = (self.ticks(market.high[i]), self.ticks(market.low[i]))[::sign]
        stopped, won = sign * bad <= sign * stop, sign * good >= sign * target
        if not (stopped or won):
            return None
        high_first = market.high[i] - market.open[i] < market.open[i] - market.low[i]
        worst = self.slipped(stop, -sign) if stopped else self.slipped(target, 0)
        others = self.worth(worst, closing=True), self.worth(market.close[i], closing=True)
        if won and (not stopped or high_first == (sign > 0)):
            self.close(i, self.slipped(target, 0), "take_profit", stopped)
        else:
            self.close(i, worst, name, won)
        return others

    def signal(self, i, equity):
        """The position that this close asks for, unless the signal is ignored or dropped."""
        wanted, close, costs = [book for book in self.books if book.entry[i]], self.market.close[i], self.costs
        if len(wanted) != 1 or i < self.quiet_until or (self.held and self.held.book is wanted[0]):
            return None
        book = wanted[0]
        units = book.size if book.side.size.measure == "units" else equity * book.size / 100 / (close * (1 + costs.fee))
        distances = {name: series[i] for name, series in book.distances.items()}
        if not all(above(distance, 0) for distance in distances.values()):
            self.run.no_distance += 1
            return None
        if book.side.size.measure == "risk":
            stop = min(self.in_price(book, name, size, close) for name, size in distances.items() if "stop" in name)
            units = min(equity * book.size / 100 / stop, equity / (close * (1 + costs.fee)))
        qty = math.floor(units / costs.qty_step + 1e-6) * costs.qty_step
        self.run.no_size += qty <= 0
        return Position(book, qty, distances, close) if qty > 0 else None

    def send_order(self, i, equity):
        held = self.held
        self.ruined = self.ruined or equity <= 0
        self.entering = None if self.ruined else self.signal(i, equity)
        if held:
            book = held.book
            held.best = max(held.best, self.market.high[i]) if book.sign > 0 else min(held.best, self.market.low[i])
            reasons = {
                "ruin": self.ruined,
                "reversal": self.entering,
                "condition": book.exit[i],
                "signal_exit": book.side.signal_exit and not book.holds[i],
                "timeout": i + 1 - held.bar >= book.timeout,
            }
            self.leaving = next((reason for reason, applies in reasons.items() if applies), None)

    def step(self, i):
        run, market = self.run, self.market
        self.fill_orders(i)
        self.gap(i)
        value = self.held.book.sign * self.held.qty * market.open[i] if self.held else 0
        at_open = self.worth(market.open[i])
        others = self.path(i)
        equity = self.worth(market.close[i])
        if run.equity:
            before = run.equity[-1]
            for curve, after in zip((run.x, run.u), others or (equity, equity), strict=True):
                curve.append(after / before - 1 if before > 0 else 0)
            run.w.append(value / at_open if at_open > 0 else 0)
        run.equity.append(equity)
        if i < len(market.close) - 1:
            self.send_order(i, equity)


def simulate(rule, values, bars, first, costs) -> Run:
    """One variant on the window from bar `first` to the last bar."""
    broker = Broker(rule, values, bars, costs)
    for i in range(first, len(bars)):
        broker.step(i)
    if broker.held:
        broker.close(len(bars) - 1, broker.market.close[-1], "open")
    return broker.run
