"""The built-in functions that are a few operations each: of numbers, strings, colors, times and trades."""

from collections.abc import Callable
from functools import partial, reduce

from arenalab.core.errors import quoted
from arenalab.languages.pine.builtin_variables import CALENDAR, TRANSPARENCIES, builtin_variable
from arenalab.languages.pine.context import Context, Site
from arenalab.languages.pine.flat import FALSE, TRUE, UNDEFINED, Const, Fail, Value, constant, is_na, resolved
from arenalab.languages.pine.source import unsupported
from arenalab.languages.pine.texts import STRING_FUNCTIONS
from arenalab.languages.pine.value_types import BOOL, COLOR, FLOAT, INT, NAMED, STRING, UNKNOWN, Type, fits, joined

Handler = Callable[[Context, Site], Value]
_EMPTY = constant("")
_TRADE_FIELDS = {
    **{name: (name.upper(), STRING) for name in ("entry_id", "exit_id", "entry_comment", "exit_comment")},
    **{name: (name.upper(), FLOAT) for name in ("entry_price", "exit_price", "profit", "max_runup", "max_drawdown")},
    **{f"{end}_{what}": (f"{end.upper()}_BAR", INT) for end in ("entry", "exit") for what in ("bar_index", "time")},
    "size": ("QUANTITY", FLOAT),
    "commission": ("FEES", FLOAT),
}


def positional(site: Site, least: int, most: int) -> list[Value]:
    """The arguments in the order written, for a function whose parameters had other names in other versions."""
    given = [*site.arguments, *site.keywords.values()]
    if not least <= len(given) <= most:
        raise site.wrong(f"cannot take {len(given)} argument{'s' * (len(given) != 1)}")
    return given


def _numeric(*values: Value) -> Type:
    return INT if all(value.type is INT for value in values) else FLOAT


def _of_one(name: str, type_: Type | None, cx: Context, site: Site) -> Value:
    (value,) = positional(site, 1, 1)
    return cx.op(name, type_ or _numeric(value), cx.number(value))


def _of_many(name: str, cx: Context, site: Site) -> Value:
    values = [cx.number(value) for value in positional(site, 1, 1000)]
    return reduce(lambda one, other: cx.op(name, _numeric(one, other), one, other), values)


def _average(cx: Context, site: Site) -> Value:
    return cx.op("divide", FLOAT, _of_many("add", cx, site), constant(len(positional(site, 1, 1000))))


def _power(cx: Context, site: Site) -> Value:
    return cx.op("power", FLOAT, *map(cx.number, site.bind("base exponent").values()))


def _nz(cx: Context, site: Site) -> Value:
    value, *other = site.bind("x y?" if {"x", "y"} & site.keywords.keys() else "source replacement?").values()
    blank = {BOOL: FALSE, STRING: _EMPTY, COLOR: Const(COLOR, 100.0)}.get(value.type, constant(0))
    replacement = other[0] if other else blank
    if not fits(replacement.type, value.type):
        raise site.wrong("needs two values of one type")
    return cx.op("or_else", joined(value.type, replacement.type), value, replacement)


def _iff(cx: Context, site: Site) -> Value:
    condition, one, other = site.bind("condition then _else").values()
    if not fits(one.type, other.type):
        raise site.wrong("needs two values of one type")
    return cx.op("choose", joined(one.type, other.type), cx.truth(condition), one, other)


def _cast(type_: Type, cx: Context, site: Site) -> Value:
    (value,) = positional(site, 1, 1)
    if type_ is INT:
        return cx.op("truncate", INT, cx.number(value))
    return cx.converted(value, type_)


def _color(cx: Context, site: Site) -> Value:
    color, *transparency = positional(site, 1, 2)
    if not transparency:
        return cx.converted(color, COLOR)
    scale = constant(TRANSPARENCIES)
    rgb = cx.op("floor", INT, cx.op("divide", FLOAT, cx.converted(color, COLOR), scale))
    return cx.op("add", COLOR, cx.op("multiply", INT, rgb, scale), cx.number(transparency[0]))


def _rgb(cx: Context, site: Site) -> Value:
    given = site.bind("red green blue transp?")
    total = cx.number(given.get("transp", constant(0)))
    for name, weight in (("red", 65536), ("green", 256), ("blue", 1)):
        part = cx.op("multiply", INT, cx.number(given[name]), constant(weight * TRANSPARENCIES))
        total = cx.op("add", COLOR, total, part)
    return total


def _to_string(cx: Context, site: Site) -> Value:
    value, *pattern = positional(site, 1, 2)
    if value.type is STRING:
        return value
    if value.type is BOOL:
        return cx.op("choose", STRING, cx.truth(value), constant("true"), constant("false"))
    if value.type.titles and isinstance(value, Const) and not is_na(value):
        return constant(value.type.titles[str(value.value)], literal=False)
    if not value.type.is_number:
        raise unsupported(f"str.tostring of a {value.type.name}", site.at)
    return cx.op("formatted" if pattern else "str.tostring", STRING, value, *pattern)


def _of_constants(type_: Type, parameters: str, cx: Context, site: Site) -> Value:
    return cx.op(site.name, type_, *site.bind(parameters).values())


def _zone(cx: Context, given: Value | None) -> Value:
    """The zone that a call names, or else the market's."""
    own = given is None or (isinstance(given, Const) and (given.value == "" or is_na(given)))
    return builtin_variable(cx, "syminfo.timezone") if own or given is None else cx.converted(given, STRING)


def _calendar(cx: Context, site: Site) -> Value:
    given = site.bind("time timezone?")
    return cx.op("calendar", INT, cx.number(given["time"]), constant(site.name), _zone(cx, given.get("timezone")))


def _timestamp(cx: Context, site: Site) -> Value:
    if len(site.arguments) + len(site.keywords) == 1:
        return cx.op("date", INT, *positional(site, 1, 1))
    zoned = bool(site.arguments) and site.arguments[0].type is STRING
    parameters = "year month day hour? minute? second?"
    given = site.bind(f"timezone {parameters}" if zoned else f"{parameters} timezone?")
    fields = (cx.number(given.get(name, constant(0))) for name in parameters.replace("?", "").split())
    return cx.op("timestamp", INT, _zone(cx, given.get("timezone")), *fields)


def _period_time(cx: Context, site: Site) -> Value:
    if "resolution" in site.keywords:
        site.keywords["timeframe"] = site.keywords.pop("resolution")
    if len(site.arguments) > 1 and site.arguments[-1].type is INT:
        site.keywords["bars_back"] = site.arguments.pop()
    given = site.bind("timeframe session? timezone? bars_back?")
    session = given.get("session", _EMPTY)
    if is_na(session) or (isinstance(session, Const) and session.value in ("regular", "extended")):
        session = _EMPTY
    if cx.version <= 4:
        session = cx.op("session_days", STRING, session)
    closes = constant(site.name == "time_close")
    time = cx.op("period_time", INT, given["timeframe"], session, _zone(cx, given.get("timezone")), closes)
    return cx.back(time, given["bars_back"]) if "bars_back" in given else time


def _timeframe_change(cx: Context, site: Site) -> Value:
    start = cx.declare(cx.op("period_time", INT, *positional(site, 1, 1), _EMPTY, _EMPTY, FALSE))
    return cx.op("differs", BOOL, start, cx.back(start, constant(1)))


def _in_seconds(cx: Context, site: Site) -> Value:
    (timeframe,) = positional(site, 0, 1) or [_EMPTY]
    own = isinstance(timeframe, Const) and (timeframe.value == "" or is_na(timeframe))
    return cx.op(site.name, INT, builtin_variable(cx, "timeframe.period") if own else timeframe)


def _new_ticker(cx: Context, site: Site) -> Value:
    return cx.op("ticker.new", STRING, *positional(site, 2, 6)[:2])


def _standard_ticker(cx: Context, site: Site) -> Value:
    return cx.op(site.name, STRING, *(positional(site, 0, 1) or [builtin_variable(cx, "syminfo.tickerid")]))


def _trade(cx: Context, site: Site) -> Value:
    _, table, name = site.name.split(".")
    number = cx.held(cx.number(*site.bind("trade_num").values()))

    def read(field: str, type_: Type = FLOAT) -> Value:
        return cx.invoke(f"__{table.removesuffix('trades')}_trade.{field}", [number], [type_])[0]

    value = read(*_TRADE_FIELDS[name.removesuffix("_percent")])
    if name.endswith("_time"):
        ago = cx.op("subtract", INT, builtin_variable(cx, "bar_index"), value)
        time = cx.back(builtin_variable(cx, "time"), ago)
        return cx.op("choose", INT, cx.op("is_undefined", BOOL, value), UNDEFINED, time)
    if name.endswith("_percent"):
        cost = cx.op("multiply", FLOAT, read("ENTRY_PRICE"), cx.op("abs", FLOAT, read("QUANTITY")))
        cost = cx.op("multiply", FLOAT, cost, builtin_variable(cx, "syminfo.pointvalue"))
        return cx.op("multiply", FLOAT, constant(100), cx.op("divide", FLOAT, value, cost))
    return value


def _error(cx: Context, site: Site) -> Value:
    message = resolved(*positional(site, 1, 1))
    said = f": {quoted(message.value, 200)}" if isinstance(message, Const) else " with runtime.error"
    cx.block.append(Fail(site.at, f"The script stopped{said}."))
    return UNDEFINED


FUNCTIONS: dict[str, Handler] = {
    **{f"math.{name}": partial(_of_one, name, FLOAT) for name in ("sqrt", "log", "log10", "exp")},
    **{f"math.{name}": partial(_of_one, name, FLOAT) for name in ("sin", "cos", "tan", "asin", "acos", "atan")},
    **{f"math.{name}": partial(_of_one, name, INT) for name in ("floor", "ceil", "round")},
    **{f"math.{name}": partial(_of_many, name) for name in ("min", "max")},
    "math.abs": partial(_of_one, "abs", None),
    "math.avg": _average,
    "math.pow": _power,
    **{name: partial(_cast, type_) for name, type_ in NAMED.items() if type_ is not UNKNOWN},
    "color": _color,
    "color.new": _color,
    "color.rgb": _rgb,
    "nz": _nz,
    "iff": _iff,
    "na": lambda cx, site: cx.op("is_undefined", BOOL, *positional(site, 1, 1)),
    "offset": lambda cx, site: cx.back(*site.bind("source offset").values()),
    "str.tostring": _to_string,
    **{name: partial(_of_constants, NAMED[type_], names) for name, (type_, names, _) in STRING_FUNCTIONS.items()},
    **dict.fromkeys(CALENDAR, _calendar),
    "timestamp": _timestamp,
    "time": _period_time,
    "time_close": _period_time,
    "timeframe.change": _timeframe_change,
    "timeframe.in_seconds": _in_seconds,
    "timeframe.from_seconds": partial(_of_constants, STRING, "seconds"),
    "ticker.heikinashi": partial(_of_constants, STRING, "symbol"),
    "ticker.new": _new_ticker,
    "ticker.standard": _standard_ticker,
    **{
        f"strategy.{table}.{name}": _trade
        for table in ("opentrades", "closedtrades")
        for name in (*_TRADE_FIELDS, "profit_percent", "max_runup_percent", "max_drawdown_percent")
    },
    "runtime.error": _error,
    "max_bars_back": lambda cx, site: TRUE,
}
