"""The requests whose expressions cannot be computed on other bars as TradingView would compute them."""

from collections.abc import Iterator
from contextlib import suppress

from arenalab.languages.pine import flat
from arenalab.languages.pine.flat import Const, Leaf, Op, Value, is_na, resolved
from arenalab.languages.pine.operations import COMPARISONS
from arenalab.languages.pine.slicing import Dependencies, Live
from arenalab.languages.pine.source import Fault, unsupported
from arenalab.languages.pine.times import timeframe_of

_NAMES_OF_BARS = ("timeframe.period", "timeframe.main_period", "syminfo.tickerid", "syminfo.main_tickerid")
_OF_SYMBOL = {"TICK": "syminfo.mintick", "POINT_VALUE": "syminfo.pointvalue", "QTY_STEP": "syminfo.mincontract"}


def is_own_timeframe(value: Value) -> bool:
    """Whether a request's timeframe is the chart's, on any chart."""
    value = resolved(value)
    return isinstance(value, Leaf) or is_na(value) or (isinstance(value, Const) and value.value == "")


def request_faults(request: flat.Request, dependencies: Dependencies, live: Live) -> Iterator[Fault]:
    """The faults of a request, for those of its results that are among the `live` statements."""
    exports = [each for each in request.block if isinstance(each, flat.Export) and each in live]
    needed = dependencies.needed(exports, into_requests=False, export=exports[0] if exports else None)
    values = list(dependencies.values(needed))
    if (
        any(isinstance(each, flat.Call) and "_trade." in each.name for each in needed)
        or any(isinstance(value, Leaf) and value.family == "term" and value.varies for value in values)
        or any(isinstance(each, flat.Order) and request in dependencies.around(each) for each in live)
    ):
        yield unsupported("A request whose expression reads the position or places orders", request.at)
    for name in sorted(set(_facts(values))):
        if name.startswith("timeframe.") and not is_own_timeframe(request.timeframe):
            yield unsupported(f"{name} in a request for another timeframe", request.at, "Write its value there.")
        if name.startswith("syminfo.") and isinstance(request.symbol, Const) and request.symbol.value:
            yield unsupported(f"{name} in a request for another symbol", request.at, "Write its value there.")
    for inner in needed:
        if isinstance(inner, flat.Request) and 0 < _seconds(inner) < _seconds(request):
            yield unsupported("A request for longer bars that reads a request for shorter ones", request.at)


def _facts(values: list[Value]) -> Iterator[str]:
    """The facts of the chart among some values. Inside a request, TradingView gives those of the requested bars."""
    for value in values:
        if isinstance(value, Leaf) and value.family == "term" and value.name in _OF_SYMBOL:
            yield _OF_SYMBOL[value.name]
        elif isinstance(value, Leaf) and value.family == "chart":
            if value.name not in (*_NAMES_OF_BARS, "syminfo.timezone"):
                yield value.name
        elif isinstance(value, Op) and (value.name in COMPARISONS or value.name.startswith(("timeframe.", "str."))):
            leaves = (each for each in map(resolved, value.args) if isinstance(each, Leaf))
            yield from (each.name for each in leaves if each.name in ("timeframe.period", "syminfo.tickerid"))


def _seconds(request: flat.Request) -> int:
    """The length of the bars that a request names, or 0 if it names none."""
    with suppress(ValueError):
        if isinstance(request.timeframe, Const) and (timeframe := timeframe_of(str(request.timeframe.value))):
            return timeframe.seconds
    return 0
