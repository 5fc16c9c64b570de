"""The indicators that are formulas over other entries. Equal parts of formulas are computed once."""

import math

from arenalab.indicators.table import MAX_LENGTH, SHORT_LENGTHS, OutputUnit, formula

_0_TO_100 = (0, 100)
_NOT_NEGATIVE = (0, math.inf)

# Averages and windows
formula(
    "SUM(source, n)",
    "window_sum(source, n, 1)",
    "Sum of the last n values.",
    unit=OutputUnit.SOURCE,
    pine="math.sum({source}, {n})",
)
formula(
    "SMA(source, n)",
    "window_sum(source, n, n)",
    "Simple moving average.",
    unit=OutputUnit.SOURCE,
    pine="ta.sma({source}, {n})",
)
formula(
    "EMA(source, n)",
    "smooth(source, n, 2 / (n + 1))",
    "Exponential moving average.",
    unit=OutputUnit.SOURCE,
    pine="ta.ema({source}, {n})",
)
formula(
    "RMA(source, n)",
    "smooth(source, n, 1 / n)",
    "Wilder's moving average.",
    unit=OutputUnit.SOURCE,
    pine="ta.rma({source}, {n})",
)
formula(
    "HMA(source, n)",
    "WMA(2 * WMA(source, floor(n / 2)) - WMA(source, n), floor(sqrt(n)))",
    "Hull moving average.",
    unit=OutputUnit.SOURCE,
    lengths=(2, MAX_LENGTH),
)
formula(
    "VWMA(source, n)", "SMA(source * volume, n) / SMA(volume, n)", "Volume-weighted average.", unit=OutputUnit.SOURCE
)
formula(
    "LINREG(source, n)",
    "WMA(source, n) + 2 * (WMA(source, n) - SMA(source, n))",
    "End point of the least-squares line through the last n values.",
    unit=OutputUnit.SOURCE,
    lengths=(2, MAX_LENGTH),
)
formula(
    "HIGHEST(source, n)",
    "extreme(source, n, 1)",
    "Highest of the last n values, with this one.",
    unit=OutputUnit.SOURCE,
    pine="ifDefined({source}[{n} - 1], ta.highest({source}, {n}))",
)
formula(
    "LOWEST(source, n)",
    "extreme(source, n, -1)",
    "Lowest of the last n values, with this one.",
    unit=OutputUnit.SOURCE,
    pine="ifDefined({source}[{n} - 1], ta.lowest({source}, {n}))",
)

# Oscillators of a source
formula(
    "ZSCORE(source, n)",
    "(source - SMA(source, n)) / STDEV(source, n)",
    "Standard deviations from the mean.",
    unit=OutputUnit.RATIO,
)
formula("MOM(source, n)", "source - source[n]", "Change over n bars.", unit=OutputUnit.SOURCE_SPREAD)
formula("ROC(source, n)", "100 * MOM(source, n) / source[n]", "Change over n bars, in percent.", unit=OutputUnit.RATIO)
formula("gains(source, n)", "SUM(max(source - source[1], 0), n)", "Sum of the last n rises.")
formula("losses(source, n)", "SUM(max(source[1] - source, 0), n)", "Sum of the last n falls.")
formula(
    "CMO(source, n)",
    "100 * (gains(source, n) - losses(source, n)) / (gains(source, n) + losses(source, n))",
    "Chande momentum oscillator, -100 to 100.",
    unit=OutputUnit.RATIO,
    bounds=(-100, 100),
)
formula(
    "CCI(source, n)",
    "(source - SMA(source, n)) / (0.015 * mean_deviation(source, n))",
    "Commodity channel index.",
    unit=OutputUnit.RATIO,
    lengths=SHORT_LENGTHS,
)

# Ranges and channels
formula(
    "TR",
    "max(high - low, max(abs(high - close[1]), abs(low - close[1])))",
    "True range; undefined on the first bar.",
    unit=OutputUnit.PRICE_SPREAD,
    bounds=_NOT_NEGATIVE,
)
formula(
    "ATR(n)",
    "RMA(choose(TR >= 0, TR, high - low), n)",
    "Average true range.",
    unit=OutputUnit.PRICE_SPREAD,
    bounds=_NOT_NEGATIVE,
)
formula("DONCHIAN_HIGH(n)", "HIGHEST(high, n)[1]", "Highest high of the n bars before this one.", unit=OutputUnit.PRICE)
formula("DONCHIAN_LOW(n)", "LOWEST(low, n)[1]", "Lowest low of the n bars before this one.", unit=OutputUnit.PRICE)
formula("channel(n)", "HIGHEST(high, n) - LOWEST(low, n)", "Height of the last n bars.")
formula(
    "STOCH(n)",
    "100 * (close - LOWEST(low, n)) / channel(n)",
    "Raw stochastic %K, 0 to 100. `STOCH(source, n)` places a source within its own range of n bars.",
    unit=OutputUnit.RATIO,
    bounds=_0_TO_100,
)
formula(
    "stoch_of(series, n)",
    "100 * (series - LOWEST(series, n)) / (HIGHEST(series, n) - LOWEST(series, n))",
    "Where a series stands within its own range, 0 to 100.",
    unit=OutputUnit.RATIO,
    bounds=_0_TO_100,
    written_as="STOCH",
)
formula(
    "WPR(n)",
    "100 * (close - HIGHEST(high, n)) / channel(n)",
    "Williams %R, -100 to 0.",
    unit=OutputUnit.RATIO,
    bounds=(-100, 0),
)
formula("BB_UPPER(n, mult)", "SMA(n) + mult * STDEV(n)", "Upper Bollinger band.", unit=OutputUnit.PRICE)
formula("BB_LOWER(n, mult)", "SMA(n) - mult * STDEV(n)", "Lower Bollinger band.", unit=OutputUnit.PRICE)
formula("KC_UPPER(n, mult)", "EMA(n) + mult * EMA(TR, n)", "Upper Keltner channel.", unit=OutputUnit.PRICE)
formula("KC_LOWER(n, mult)", "EMA(n) - mult * EMA(TR, n)", "Lower Keltner channel.", unit=OutputUnit.PRICE)

# Trend
_MACD = {"unit": OutputUnit.PRICE_SPREAD, "bare": (12, 26, 9)}
formula("MACD(fast, slow, signal)", "EMA(fast) - EMA(slow)", "MACD line.", **_MACD)
formula("MACD_SIGNAL(fast, slow, signal)", "EMA(MACD(fast, slow, signal), signal)", "Its signal line.", **_MACD)
formula(
    "MACD_HIST(fast, slow, signal)",
    "MACD(fast, slow, signal) - MACD_SIGNAL(fast, slow, signal)",
    "MACD line less its signal line.",
    **_MACD,
)
formula("rise", "high - high[1]", "How far the high rose.")
formula("fall", "low[1] - low", "How far the low fell.")
formula(
    "DI_PLUS(n)",
    "hold(100 * RMA(choose(rise > fall and rise > 0, rise, 0 * rise), n) / RMA(TR, n))",
    "Positive directional indicator.",
    unit=OutputUnit.RATIO,
    bounds=_0_TO_100,
)
formula(
    "DI_MINUS(n)",
    "hold(100 * RMA(choose(fall > rise and fall > 0, fall, 0 * fall), n) / RMA(TR, n))",
    "Negative directional indicator.",
    unit=OutputUnit.RATIO,
    bounds=_0_TO_100,
)
formula("di_sum(n)", "DI_PLUS(n) + DI_MINUS(n)", "Both directional indicators together.")
formula(
    "ADX(n)",
    "100 * RMA(abs(DI_PLUS(n) - DI_MINUS(n)) / choose(di_sum(n) == 0, 1, di_sum(n)), n)",
    "Average directional index, with n for both lengths.",
    unit=OutputUnit.RATIO,
    bounds=_0_TO_100,
)
formula(
    "SUPERTREND(factor, n)", "supertrend(hl2, factor * ATR(n), close, 0)", "Supertrend line.", unit=OutputUnit.PRICE
)
formula(
    "SUPERTREND_DIR(factor, n)",
    "supertrend(hl2, factor * ATR(n), close, 1)",
    "+1 in an uptrend, -1 in a downtrend (the opposite of Pine's sign).",
    unit=OutputUnit.RATIO,
    bounds=(-1, 1),
)
formula(
    "SAR(start, step, most)", "parabolic(high, low, close, start, step, most)", "Parabolic SAR.", unit=OutputUnit.PRICE
)

# Volume
formula("inflow(n)", "SUM(choose(hlc3 <= hlc3[1], 0, hlc3 * volume), n)", "Money traded on rising bars.")
formula("outflow(n)", "SUM(choose(hlc3 >= hlc3[1], 0, hlc3 * volume), n)", "Money traded on falling bars.")
formula(
    "MFI(n)",
    "choose(outflow(n) == 0, 100, 100 - 100 / (1 + inflow(n) / outflow(n)))",
    "Money flow index of hlc3, 0 to 100.",
    unit=OutputUnit.RATIO,
    bounds=_0_TO_100,
)
formula(
    "OBV",
    "running_sum(choose(close > close[1], volume, choose(close < close[1], -volume, 0 * close[1])))",
    "On-balance volume.",
    unit=OutputUnit.VOLUME,
)
formula(
    "VWAP",
    "daily_sum(hlc3 * volume, date) / daily_sum(volume, date)",
    "Volume-weighted hlc3 since the trading day began.",
    unit=OutputUnit.PRICE,
)

# Memory of a condition
formula(
    "COUNT(condition, n)",
    "SUM(IF(condition, 1, 0), n)",
    "On how many of the last n bars the condition held, with this one.",
    unit=OutputUnit.RATIO,
    bounds=_NOT_NEGATIVE,
)
formula(
    "BARSSINCE(condition)",
    "bars_since(IF(condition, 1, 0))",
    "Bars since the condition last held: 0 where it holds, and undefined until it first does.",
    unit=OutputUnit.RATIO,
    bounds=_NOT_NEGATIVE,
)
formula(
    "VALUEWHEN(condition, source)",
    "hold(IF(condition, source, 0 / 0))",
    "The source on the latest bar where the condition held.",
    unit=OutputUnit.SOURCE,
)
formula(
    "HIGHEST_SINCE(condition, source)",
    "extreme_since(IF(condition, 1, 0), source, 1)",
    "Highest value since the condition last held, with that bar.",
    unit=OutputUnit.SOURCE,
)
formula(
    "LOWEST_SINCE(condition, source)",
    "extreme_since(IF(condition, 1, 0), source, -1)",
    "Lowest value since the condition last held, with that bar.",
    unit=OutputUnit.SOURCE,
)
formula(
    "PIVOT_HIGH(left, right)",
    "pivot(high, left, right, 1)",
    "The latest high that none of the `left` bars before it passed and none of the `right` bars after it reached.",
    unit=OutputUnit.PRICE,
    lengths=(0, SHORT_LENGTHS[1]),
)
formula(
    "PIVOT_LOW(left, right)",
    "pivot(low, left, right, -1)",
    "The same for lows. A pivot is known `right` bars after it, and is held until the next.",
    unit=OutputUnit.PRICE,
    lengths=(0, SHORT_LENGTHS[1]),
)

REMEMBERING = ("BARSSINCE", "VALUEWHEN", "HIGHEST_SINCE", "LOWEST_SINCE")
"""The functions that look back to the last bar on which their condition held, however long ago that is."""
