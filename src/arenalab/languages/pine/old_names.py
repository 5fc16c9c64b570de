"""The names that versions 2 to 4 gave to built-ins. They are accepted in every version."""

_TA = """alma atr barssince bb bbw cci change cmo cog correlation cross crossover crossunder cum dev dmi ema falling
highest highestbars hma kc kcw linreg lowest lowestbars macd median mfi mode mom percentile_linear_interpolation
percentile_nearest_rank percentrank pivothigh pivotlow range rising rma roc rsi sar sma stdev stoch supertrend swma tr
tsi valuewhen variance vwap vwma wma wpr"""
_MATH = """abs acos asin atan avg ceil cos exp floor log log10 max min pow random round round_to_mintick sign sin sqrt
sum tan todegrees toradians"""
COLORS = {
    "aqua": 0x00BCD4,
    "black": 0x363A45,
    "blue": 0x2196F3,
    "fuchsia": 0xE040FB,
    "gray": 0x787B86,
    "green": 0x4CAF50,
    "lime": 0x00E676,
    "maroon": 0x880E4F,
    "navy": 0x311B92,
    "olive": 0x808000,
    "orange": 0xFF9800,
    "purple": 0x9C27B0,
    "red": 0xFF5252,
    "silver": 0xB2B5BE,
    "teal": 0x00897B,
    "white": 0xFFFFFF,
    "yellow": 0xFFEB3B,
}
DAYS = ("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")

OLD_FUNCTIONS = {
    **{name: f"ta.{name}" for name in _TA.split()},
    **{name: f"math.{name}" for name in _MATH.split()},
    **{name: f"str.{name}" for name in ("tostring", "tonumber")},
    **{name: f"ticker.{name}" for name in ("heikinashi", "renko", "kagi", "linebreak", "pointfigure")},
    **{name: f"request.{name}" for name in ("security", "financial", "quandl", "splits", "dividends", "earnings")},
    "heikenashi": "ticker.heikinashi",
    "tickerid": "ticker.new",
    "study": "indicator",
}
OLD_VARIABLES = {
    **{name: f"ta.{name}" for name in ("tr", "vwap", "obv", "accdist", "iii", "nvi", "pvi", "pvt", "wad", "wvad")},
    **{name: f"color.{name}" for name in COLORS},
    **{name: f"dayofweek.{name}" for name in DAYS},
    **{name: f"timeframe.{name}" for name in ("period", "isintraday", "isdaily", "isweekly", "ismonthly", "isdwm")},
    **{name: f"syminfo.{name}" for name in ("ticker", "tickerid")},
    "interval": "timeframe.multiplier",
    "n": "bar_index",
}
OLD_PARAMETERS = {"x": 0, "y": 1, "series": 0, "source": 0, "src": 0, "id": 0, "source_a": 0, "source_b": 1}
"""Names that a library function's parameter once had, each with its place."""
