"""What to tell the author of a name that ArenaScript does not have.

Another name is offered only if it means the same: a slip of the keys, or another product's name for the same thing.
A rule that validates with the wrong series is worse than an error, so anything else is called unsupported.
"""

import re
from collections.abc import Iterable

from arenalab.core.errors import quoted
from arenalab.indicators import TABLE
from arenalab.ir.expr import COLUMNS, MATHS, NEW_DAY, PRICES

SPELLINGS = {
    **dict.fromkeys(("crossover", "crosses_above"), "a crosses above b"),
    **dict.fromkeys(("crossunder", "crosses_below"), "a crosses below b"),
    "cross": "a crosses above b or a crosses below b",
    "=": "==", "=>": ">=", "=<": "<=", "<>": "!=", "&&": "and", "&": "and", "||": "or", "|": "or", "!": "not",
    "above": ">", "below": "<", "**": "x * x", "^": "x * x", "\u2265": ">=", "\u2264": "<=", "\u2260": "!=",
    "?": "IF(condition, a, b)", "htf": 'HTF("1d", x)',
    **dict.fromkeys(("true", "false"), "a > b"),
    "bull": "regime == BULL", "bear": "regime == BEAR", "neutral": "regime == NEUTRAL",
}  # fmt: skip
"""The operators and words that people bring from other languages, and what to write for each."""


def by_name(table: dict[str, str]) -> dict[str, str]:
    """A table with several names to a key, as one with a name to a key. Underscores in a name do not count."""
    return {name.replace("_", ""): text for names, text in table.items() for name in names.split()}


_SAME = by_name({
    "smma wilders wildersma": "RMA([source,] n)",
    "lwma": "WMA([source,] n)",
    "hull hullma": "HMA([source,] n)",
    "stddev std": "STDEV([source,] n)",
    "variance var": "STDEV(n) * STDEV(n)",
    "linearreg lsma": "LINREG([source,] n)",
    "hhv": "HIGHEST([source,] n)",
    "llv": "LOWEST([source,] n)",
    "highest_high": "HIGHEST(high, n)",
    "lowest_low": "LOWEST(low, n)",
    "momentum change diff": "MOM([source,] n)",
    "rocp pct_change": "ROC([source,] n) / 100",
    "trange true_range": "TR",
    "natr atrp": "100 * ATR(n) / close",
    "willr williams williams_r": "WPR(n)",
    "plus_di pdi": "DI_PLUS(n)",
    "minus_di mdi": "DI_MINUS(n)",
    "psar parabolic_sar": "SAR(start, step, most)",
    "correlation corr": "CORREL(a, b, n)",
    "stochrsi": "STOCH(RSI(14), 14)",
    "macd_histogram": "MACD_HIST(fast, slow, signal)",
    "macd_line": "MACD(fast, slow, signal)",
    "bb_middle bb_mid bb_basis": "SMA(n)",
    "typprice typical_price": "hlc3",
    "medprice": "hl2",
    "avgprice": "ohlc4",
    "hlcc4 wclprice": "(high + low + 2 * close) / 4",
    "ln": "log(x)",
    "log10": "log(x) / log(10)",
    "iff iif where": "IF(condition, a, b)",
    "ref shift lag prev previous": "x[n]",
    "prev_close previous_close": "close[1]",
    "mintick tick ticks tick_size": "1 ticks",
    "position_avg_price avg_price entryprice entry fill_price buy_price": "entry_price",
    "bars_since_entry bars_in_trade bars_in_position": "bars_held",
    "day_high session_high today_high hod": "HIGHEST_SINCE(new_day, high)",
    "day_low session_low today_low lod": "LOWEST_SINCE(new_day, low)",
    "pdh": 'HTF("1d", high)',
    "pdl": 'HTF("1d", low)',
    "day_open session_open today_open": "VALUEWHEN(new_day, open)",
    "ha_close": "ohlc4",
    "day": "dayofmonth",
    "is_new_day newday": NEW_DAY,
    "dema": "2 * EMA(n) - EMA(EMA(n), n)",
    "tema": "3 * (EMA(n) - EMA(EMA(n), n)) + EMA(EMA(EMA(n), n), n)",
    "trix": "ROC(EMA(EMA(EMA(n), n), n), 1)",
    "ppo": "100 * (EMA(fast) / EMA(slow) - 1)",
    "ao": "SMA(hl2, 5) - SMA(hl2, 34)",
    "ibs": "(close - low) / (high - low)",
    "adr": "SMA(high - low, n)",
    "cmf": "SUM(volume * IF(high > low, (2 * close - high - low) / (high - low), 0), n) / SUM(volume, n)",
    "tsi": "EMA(EMA(MOM(1), slow), fast) / EMA(EMA(abs(MOM(1)), slow), fast)",
})  # fmt: skip

_ANOTHER_MARKET = 'To read another dataset, write ON("{}:1d", {}), with its id from list_sandbox_datasets.'
_CLOSEST = by_name({
    "time date year timestamp timenow time_close bar_index bar_number dayofyear weekofyear week": (
        "A rule cannot read the year, the date or a bar's number, which could name the bars to trade. It can read "
        'month, dayofmonth, weekdays_left, dayofweek, hour and minute, or test SESSION("09:30-16:00").'
    ),
    "weekday dow": "The closest is dayofweek, in which Sunday is 1 and Monday is 2.",
    "monday tuesday wednesday thursday friday saturday sunday": "dayofweek is a number: Sunday is 1 and Friday is 6.",
    "january february march april june july august september october november december jan feb apr oct nov dec": (
        "month is a number: January is 1 and December is 12."
    ),
    "trading_day trading_day_of_month tdom tdm": "On daily bars, the closest is BARSSINCE(month != month[1]) + 1.",
    "breakeven": "To move the stop to the entry price after a gain, add the line 'breakeven: 1%' to the exit section.",
    "is_month_end month_end is_month_start month_start last_day_of_month first_day_of_month days_to_month_end": (
        "The closest is 'weekdays_left == 0', the month's last weekday, and 'month != month[1]', its first bar."
    ),
    "or_high or_low orb_high orb_low opening_range opening_range_high opening_range_low": (
        'An opening range\'s high is VALUEWHEN(SESSION("09:30-10:00"), HIGHEST_SINCE(new_day, high)), and its low the '
        "same with LOWEST_SINCE and low."
    ),
    "highest_since_entry lowest_since_entry": "To follow the best price since the entry, use trailing_stop.",
    "gtc": "An order waits a number of bars, as in 'valid: 1000 bars'.",
    "equity balance cash capital account netprofit initial_capital drawdown": (
        "A condition cannot read the account. To size by equity, write 'size: 50%' or 'size: risk 1%'."
    ),
    "position position_size in_position is_long is_short flat opentrades closedtrades qty": (
        "A condition cannot read the position. An entry applies only while its side is not held, unless the script "
        "has 'pyramiding: N', and an exit only while it is. An exit can read entry_price and bars_held."
    ),
    "profit pnl openprofit unrealized_pnl profit_pct pnl_pct gain r_multiple": (
        "An exit can compare close with entry_price, or use take_profit."
    ),
    "ha_open ha_high ha_low heikinashi heikin_ashi renko": (
        "Only plain bars are supported. A Heikin-Ashi close is ohlc4, and its open is EMA(ohlc4, 3)[1] once warmed up."
    ),
    "security security_lower_tf": 'Write HTF("1d", x) for longer bars, or ON("VIX:1d", x) for another dataset.',
    "bb bbands bollinger": "Use BB_UPPER(n, mult) or BB_LOWER(n, mult). The middle band is SMA(n).",
    "kc keltner": "Use KC_UPPER(n, mult) or KC_LOWER(n, mult). The middle line is EMA(n).",
    "donchian": "Use DONCHIAN_HIGH(n) or DONCHIAN_LOW(n), which leave out the current bar.",
    "dmi dx": "Use DI_PLUS(n), DI_MINUS(n) or ADX(n).",
    "stochastic stoch_k stoch_d stochf": "STOCH(n) is the raw %K. Smooth it as SMA(STOCH(14), 3).",
    "ma mean avg average": "Name the kind of average, such as SMA(n) or EMA(n). For two numbers, write (a + b) / 2.",
    "alma kama t3 mama trima swma zlema jma": "That average is not supported. The closest are EMA, WMA and HMA.",
    "ichimoku tenkan kijun": "Write each Ichimoku line as (HIGHEST(high, n) + LOWEST(low, n)) / 2.",
    "aroon aroonosc highestbars lowestbars": "It is not supported. The closest is BARSSINCE(high >= HIGHEST(high, n)).",
    "cum cumsum ad accdist": "A total of all bars is not supported, apart from OBV. The closest is SUM(source, n).",
    "rising falling": "Write COUNT(x > x[1], n) == n for a value that rose on each of the last n bars.",
    "nz na fixnan": "A comparison with an undefined value is false, so IF(x == x, x, 0) is x, or 0 where it has none.",
    "pow exp round floor ceil sign mod": "The only maths is + - * / and abs, min, max, sqrt and log.",
    "bid ask spread open_interest oi funding funding_rate": (
        f"Bars hold only prices and volume. {_ANOTHER_MARKET.format('NAME', 'close')}"
    ),
    **{name: _ANOTHER_MARKET.format(name.upper(), "close") for name in ("vix", "spy", "spx", "btc", "eth", "dxy")},
})  # fmt: skip

_LIBRARIES = ("ta", "math", "talib", "np", "numpy", "pandas_ta")
_OWN_BARS = ("bar", "bars", "candle", "data", "df", "self", "src")
_PINE_OBJECTS = ("strategy", "syminfo", "barstate", "request", "ticker", "timeframe", "session", "input")
_OTHER_ARGUMENTS = ("STOCH", "VALUEWHEN", "LINREG", "MACD", "SUPERTREND", "VWAP", "MFI", "PIVOT_HIGH", "PIVOT_LOW")
_OTHERWISE = " Define it under let or params; start_here lists the functions."
_LONGEST_ACRONYM = 5
_LONGEST_NAME = 64


def advice_for(name: str, own: Iterable[str]) -> str:
    """Advice on an unknown name, with a leading space. `own` are the script's params and lets."""
    prefix, _, last = name[-_LONGEST_NAME:].rpartition(".")
    word, family = last.lower(), prefix.lower().partition(".")[0]
    plain = word.replace("_", "")
    if prefix and family not in (*_LIBRARIES, *_OWN_BARS, *_PINE_OBJECTS):
        return f" {_ANOTHER_MARKET.format(prefix.upper(), word if word in COLUMNS else 'x')}"
    if not prefix and (mistyped := [each for each in own if _is_slip(word, each.lower())]):
        return f" Did you mean {quoted(mistyped[0])}?"
    if family == "timeframe" and word == "change":
        return " For the first bar of a trading day, write 'new_day'."
    if family == "ta" and word in ("max", "min"):
        return " An extreme of all bars is not supported. The closest are HIGHEST(source, n) and LOWEST(source, n)."
    if same := SPELLINGS.get(word) or _SAME.get(plain):
        return f" Write '{same}'."
    if plain in _CLOSEST:
        return f" {_CLOSEST[plain]}"
    if family in _PINE_OBJECTS:
        return " That part of Pine is not supported. start_here lists all that a rule can read."
    return _built_in(word) or _compound(last) or _OTHERWISE


def _built_in(word: str) -> str:
    """The offer of the built-in name that a word spells, give or take its underscores or one slip."""
    functions = [name for name, entry in TABLE.items() if entry.public]
    names = [*COLUMNS, "price", NEW_DAY, *map(str, MATHS), "IF", "SESSION", *functions]
    found = [name for name in names if name.lower().replace("_", "") == word.replace("_", "")]
    found = found or [name for name in names if _is_slip(word, name.lower(), name not in COLUMNS)]
    if len(found) != 1:
        return ""
    usage = f" Here it is called as {TABLE[found[0]].usage}." if found[0] in _OTHER_ARGUMENTS else ""
    return f" Did you mean {quoted(found[0])}?{usage}"


def _compound(name: str) -> str:
    """Advice on a name such as `ema20` or `vix_close`, which joins a known word to something else."""
    if (found := re.fullmatch(r"([a-z]+)_?([0-9]{1,6})", name.lower())) and (entry := TABLE.get(found[1].upper())):
        only_length = [each.name for each in entry.arguments[entry.takes_source :]] == ["n"]
        return f" Write '{entry.name}({found[2]})'." if only_length else ""
    head, _, column = name.lower().rpartition("_")
    if not head or column not in (*PRICES, "volume"):
        return ""
    if timeframe := {"daily": "1d", "weekly": "1w", "monthly": "1M", "prev_day": "1d", "yesterday": "1d"}.get(head):
        return f' For that of the last closed longer bar, write HTF("{timeframe}", {column}).'
    return f" It is not the same as {column}. Define it under let. {_ANOTHER_MARKET.format('NAME', column)}"


def _is_slip(word: str, name: str, is_function: bool = False) -> bool:
    """Whether `word` is `name` with two letters swapped, or with one letter doubled, added, dropped or changed.

    A function with a short name allows only the first two, because RVI and RSI are different things.
    """
    if re.sub(r"\D", "", word) != re.sub(r"\D", "", name) or abs(len(word) - len(name)) > 1 or len(name) < 3:
        return False
    at = next((k for k, pair in enumerate(zip(word, name, strict=False)) if pair[0] != pair[1]), None)
    at = min(len(word), len(name)) if at is None else at
    typed, meant = word[at:], name[at:]
    added = typed[1:] == meant
    if typed[1::-1] + typed[2:] == meant or (added and at > 0 and typed[:1] == word[at - 1]):
        return True
    is_acronym = is_function and len(name) <= _LONGEST_ACRONYM
    return not is_acronym and at > 0 and (added or meant[1:] in (typed, typed[1:]))
