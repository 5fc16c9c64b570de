"""Pine's built-in variables and constants."""

import math
from collections.abc import Callable

from arenalab.core.errors import Code, did_you_mean, quoted
from arenalab.languages.pine.context import Context
from arenalab.languages.pine.flat import UNDEFINED, Const, Leaf, Value, constant, missing
from arenalab.languages.pine.old_names import COLORS, DAYS, OLD_VARIABLES
from arenalab.languages.pine.source import Fault, unsupported
from arenalab.languages.pine.times import SAMPLE_CHART, chart_facts
from arenalab.languages.pine.value_types import BOOL, COLOR, FLOAT, INT, STRING

SOURCES = ("open", "high", "low", "close", "volume", "hl2", "hlc3", "ohlc4", "hlcc4")
CALENDAR = ("year", "month", "dayofmonth", "dayofweek", "hour", "minute", "second", "weekofyear")
TIMES = ("time", "time_close", "time_tradingday", "timenow", "last_bar_time")
INDICATORS = ("tr", "vwap", "obv", "accdist", "iii", "nvi", "pvi", "pvt", "wad", "wvad")
TRANSPARENCIES = 1000
"""A color is its red, green and blue as one number, times this, plus its transparency."""

_SERIES = {
    **dict.fromkeys((*SOURCES, *(f"ta.{name}" for name in INDICATORS)), FLOAT),
    **dict.fromkeys((*TIMES, *CALENDAR, "bar_index", "last_bar_index"), INT),
}
_FIXED_TERMS = {
    "syminfo.mintick": "TICK",
    "syminfo.pointvalue": "POINT_VALUE",
    "syminfo.mincontract": "QTY_STEP",
    "strategy.initial_capital": "CAPITAL",
}
_TERMS = {
    "position_size": "POSITION",
    "position_avg_price": "ENTRY_PRICE",
    "equity": "EQUITY",
    "opentrades": "OPEN_TRADES",
    "closedtrades": "CLOSED_TRADES",
    "eventrades": "EVEN_TRADES",
    "wintrades": "WINNING_TRADES",
    "losstrades": "LOSING_TRADES",
    "openprofit": "OPEN_PROFIT",
    "netprofit": "NET_PROFIT",
    "grossprofit": "GROSS_PROFIT",
    "grossloss": "GROSS_LOSS",
    **{name: name.upper() for name in ("max_drawdown", "max_runup", "max_drawdown_percent", "max_runup_percent")},
    "max_contracts_held_long": "MOST_LONG",
    "max_contracts_held_short": "MOST_SHORT",
}
_RATIOS = {  # each is a factor times one variable over another
    **{f"{name}_percent": (100, name, "initial_capital") for name in ("netprofit", "grossprofit", "grossloss")},
    "avg_trade": (1, "netprofit", "closedtrades"),
    "avg_winning_trade": (1, "grossprofit", "wintrades"),
    "avg_losing_trade": (1, "grossloss", "losstrades"),
}
_WORDS = """strategy.fixed strategy.cash strategy.percent_of_equity strategy.commission.percent
strategy.commission.cash_per_order strategy.commission.cash_per_contract strategy.oca.none strategy.oca.cancel
strategy.oca.reduce strategy.direction.all strategy.direction.long strategy.direction.short session.regular
session.extended adjustment.none adjustment.splits adjustment.dividends"""
_OTHER_CHARTS = ("heikinashi", "renko", "kagi", "linebreak", "pnf", "range")
_TRUE = "strategy.long barmerge.gaps_on barmerge.lookahead_on barstate.isconfirmed barstate.ishistory barstate.isnew"
_FALSE = "strategy.short barmerge.gaps_off barmerge.lookahead_off barstate.isrealtime"
_CONSTANTS: dict[str, Const] = {
    "na": UNDEFINED,
    **{name: constant(name.rpartition(".")[2]) for name in _WORDS.split()},
    **{name: constant(True) for name in (*_TRUE.split(), "chart.is_standard")},
    **{name: constant(False) for name in (*_FALSE.split(), *(f"chart.is_{kind}" for kind in _OTHER_CHARTS))},
    **{f"dayofweek.{day}": constant(place) for place, day in enumerate(DAYS, 1)},
    **{f"color.{name}": Const(COLOR, float(rgb * TRANSPARENCIES)) for name, rgb in COLORS.items()},
    "math.pi": constant(math.pi),
    "math.e": constant(math.e),
    "math.phi": constant((1 + math.sqrt(5)) / 2),
    "math.rphi": constant((math.sqrt(5) - 1) / 2),
    "order.ascending": constant("ascending"),
    "order.descending": constant("descending"),
    "strategy.closedtrades.first_index": constant(0),
}
_CHART_TYPES = {name: constant(value).type for name, value in chart_facts(SAMPLE_CHART, 6).items()}
NAMESPACES = frozenset(
    [
        "strategy",
        "ta",
        "math",
        "str",
        "array",
        "matrix",
        "map",
        "request",
        "ticker",
        "syminfo",
        "timeframe",
        "session",
        "barstate",
        "chart",
        "color",
        "label",
        "line",
        "box",
        "table",
        "linefill",
        "polyline",
        "plot",
        "hline",
        "shape",
        "location",
        "size",
        "position",
        "display",
        "extend",
        "xloc",
        "yloc",
        "text",
        "font",
        "format",
        "scale",
        "alert",
        "input",
        "log",
        "dividends",
        "earnings",
        "splits",
        "backadjustment",
        "settlement_as_close",
        "runtime",
    ]
)


def builtin_variable(cx: Context, written: str) -> Value:
    """The value of a built-in name. Any other gives a missing value."""
    name = OLD_VARIABLES.get(written, written)
    if name in _CONSTANTS:
        return _CONSTANTS[name]
    if name in _SERIES:
        return Leaf(_SERIES[name], "bar", name, cx.at, varies=True)
    if name in _FIXED_TERMS:
        return Leaf(FLOAT, "term", _FIXED_TERMS[name])
    namespace, _, last = name.partition(".")
    if namespace == "strategy" and last in _TERMS:
        return Leaf(INT if last.endswith("trades") else FLOAT, "term", _TERMS[last], cx.at, varies=True)
    if namespace == "strategy" and last in _RATIOS:
        factor, *names = _RATIOS[last]
        ratio = cx.op("divide", FLOAT, *(builtin_variable(cx, f"strategy.{each}") for each in names))
        return cx.op("multiply", FLOAT, constant(factor), ratio)
    if name in _DERIVED:
        return _DERIVED[name](cx)
    if namespace == "currency" and last.isupper():
        return constant(last)
    if name in _CHART_TYPES and cx.assumed.chart is None:
        return Leaf(_CHART_TYPES[name], "chart", name, cx.at)
    if cx.assumed.chart and name in cx.assumed.chart:
        return constant(cx.assumed.chart[name], literal=False)
    if last and namespace in NAMESPACES:
        return missing(unsupported(name[:60], cx.at))
    return missing(Unknown(written, cx.at))


def variable_names() -> list[str]:
    """The names that `builtin_variable` knows, apart from those of old versions and of currencies."""
    of_strategy = (f"strategy.{name}" for name in (*_TERMS, *_RATIOS))
    return [*_CONSTANTS, *_SERIES, *_FIXED_TERMS, *of_strategy, *_DERIVED, *_CHART_TYPES]


def is_builtin(name: str) -> bool:
    """Whether a name without a dot is a built-in series."""
    return name in _SERIES


class Unknown(Fault):
    """A name that is not declared. `advised` adds the nearest built-in, which takes too long to do for every plot."""

    def __init__(self, name: str, at: int) -> None:
        super().__init__(Code.UNKNOWN_NAME, f"{quoted(name)} is not declared.", at)
        self.name = name

    def advised(self) -> Fault:
        return Fault(self.code, self.message + did_you_mean(self.name, [*_SERIES, *_CONSTANTS]), self.at)


def _is_last(cx: Context) -> Value:
    return cx.op("equals", BOOL, builtin_variable(cx, "bar_index"), builtin_variable(cx, "last_bar_index"))


def _open_profit_percent(cx: Context) -> Value:
    profit, equity = (builtin_variable(cx, f"strategy.{name}") for name in ("openprofit", "equity"))
    share = cx.op("divide", FLOAT, profit, cx.op("subtract", FLOAT, equity, profit))
    return cx.op("multiply", FLOAT, constant(100), share)


def _entry_name(cx: Context) -> Value:
    return cx.op("or_else", STRING, cx.invoke("__open_trade.ENTRY_ID", [constant(0)], [STRING])[0], constant(""))


def _first_of_day(cx: Context) -> Value:
    day = builtin_variable(cx, "time_tradingday")
    return cx.op("not", BOOL, cx.op("equals", BOOL, day, cx.back(day, constant(1))))


def _most_held(cx: Context) -> Value:
    return cx.op(
        "max", FLOAT, *(builtin_variable(cx, f"strategy.max_contracts_held_{side}") for side in ("long", "short"))
    )


_DERIVED: dict[str, Callable[[Context], Value]] = {
    "barstate.isfirst": lambda cx: Leaf(BOOL, "bar", "barstate.isfirst", cx.at, varies=True),
    "barstate.islast": _is_last,
    "barstate.islastconfirmedhistory": _is_last,
    "session.isfirstbar": _first_of_day,
    "strategy.openprofit_percent": _open_profit_percent,
    "strategy.position_entry_name": _entry_name,
    "strategy.max_contracts_held_all": _most_held,
}
