"""Finds what may flatter a script's backtest, in the code that reaches its orders."""

from collections.abc import Iterator, Mapping

from arenalab.languages.pine import flat
from arenalab.languages.pine.absolute_uses import absolute_uses
from arenalab.languages.pine.analysis import Analysis
from arenalab.languages.pine.builtin_variables import CALENDAR, SOURCES
from arenalab.languages.pine.date_ranges import Results
from arenalab.languages.pine.flat import Const, Leaf, Op, Value, Var, is_true
from arenalab.languages.pine.idle_lines import idle_lines
from arenalab.languages.pine.request_faults import is_own_timeframe
from arenalab.languages.pine.script import Concern, Finding, Property
from arenalab.languages.pine.slicing import LAST_BAR
from arenalab.languages.pine.times import HEIKIN_ASHI

_TIGHT_TICKS = 10
_MESSAGES = {
    Concern.LOOKAHEAD: "This request has lookahead on and no offset, so it shows a longer bar before that has closed. "
    "Request the expression with [1], or turn lookahead off.",
    Concern.REPAINTING: "In live trading this request follows a longer bar that is still open, so live trades will "
    "differ from these. To avoid that, request the expression with [1] and lookahead on.",
    Concern.HEIKIN_ASHI: "The script reads Heikin Ashi bars. Orders fill at real prices here; on a Heikin Ashi chart, "
    "TradingView fills them at prices that never traded.",
    Concern.TIGHT_TRAIL: f"This trailing stop follows by {_TIGHT_TICKS} ticks or less, or is given a price where ticks "
    "are expected. It fills near each bar's best price only because the path inside the bar is assumed.",
    Concern.EVERY_TICK: "With calc_on_every_tick, live trading acts inside bars, and a backtest only at their close.",
    Concern.PRESENT_TIME: "timenow reaches an order. It is taken as the last bar's time, which no earlier bar knew.",
    Concern.LAST_BAR: "An order depends on which bar is the last, which no earlier bar knew.",
    Concern.ABSOLUTE_TIME: "An order depends on a particular date, so the script can single out bars that it has seen.",
    Concern.BAR_INDEX: "An order depends on a bar's number, so the trades change with the first bar of the data.",
    Concern.DATE_RANGE: "The script trades only within fixed dates, which may have been chosen for their results.",
}
_KNOWN_AT_OPEN = ("open", "time", "time_close", "time_tradingday", "bar_index", *CALENDAR)
_OF_ARGUMENTS_ONLY = frozenset(
    f"ta.{name}"
    for name in [
        "sma",
        "ema",
        "rma",
        "wma",
        "hma",
        "swma",
        "alma",
        "rsi",
        "stdev",
        "change",
        "mom",
        "roc",
        "linreg",
        "macd",
        "bb",
        "cci",
        "cmo",
        "stoch",
    ]
)


def findings(analysis: Analysis, properties: Mapping[str, Property], dates: Results) -> tuple[Finding, ...]:
    """The findings in order of their lines. `dates` are the tests of a date range."""
    found = {*_of_requests(analysis), *_tight_trails(analysis), *absolute_uses(analysis, dates)}
    found |= {(start, Concern.DATE_RANGE) for start, _ in dates}
    for leaf in analysis.leaves("bar"):
        if leaf.name in (*LAST_BAR, "timenow"):
            found.add((leaf.at, Concern.PRESENT_TIME if leaf.name == "timenow" else Concern.LAST_BAR))
    if (every_tick := properties["calc_on_every_tick"]).value:
        found.add((every_tick.span.start if every_tick.span else analysis.script.call.start, Concern.EVERY_TICK))
    flattering = {Finding(analysis.source.line(at), concern, _MESSAGES[concern]) for at, concern in found}
    return tuple(sorted(flattering | idle_lines(analysis)))


def looks_ahead(request: flat.Request) -> bool:
    """Whether a request may have lookahead on, for a longer timeframe."""
    is_off = isinstance(request.lookahead, Const) and not is_true(request.lookahead)
    return not is_off and not is_own_timeframe(request.timeframe)


def _of_requests(analysis: Analysis) -> Iterator[tuple[int, Concern]]:
    early = _early_variables(analysis) if analysis.requests else set()
    for request in analysis.requests:
        exports = [each for each in request.block if isinstance(each, flat.Export) and each in analysis.live]
        if not is_own_timeframe(request.timeframe) and not all(_is_early(each.value, early) for each in exports):
            yield request.at, Concern.LOOKAHEAD if looks_ahead(request) else Concern.REPAINTING
        for value in analysis.sources(request.symbol):
            is_written = isinstance(value, Const) and str(value.value).startswith(HEIKIN_ASHI)
            if is_written or (isinstance(value, Op) and value.name == "ticker.heikinashi"):
                yield request.at, Concern.HEIKIN_ASHI


def _early_variables(analysis: Analysis) -> set[Var]:
    """Those whose value on a bar is sure to be known when the bar opens."""
    early: set[Var] = set()
    for each in analysis.statements:
        if isinstance(each, flat.Declare) and not each.var.mutable and _is_early(each.value, early):
            early.add(each.var)
        elif isinstance(each, flat.Call) and all(_is_early(arg, early) for arg in each.args):
            has_source = each.name in ("ta.highest", "ta.lowest") and len(each.args) == 2
            if has_source or each.name in _OF_ARGUMENTS_ONLY or each.name.startswith("math."):
                early.update(each.outputs)
    return early


def _is_early(value: Value, early: set[Var]) -> bool:
    if isinstance(value, Op):
        if value.name == "back" and isinstance(value.args[1], Const):  # a constant offset is never 0
            return True
        return all(_is_early(arg, early) for arg in value.args)
    if isinstance(value, Leaf):
        return not value.varies or value.name in _KNOWN_AT_OPEN
    return isinstance(value, Const) or value in early


def _tight_trails(analysis: Analysis) -> Iterator[tuple[int, Concern]]:
    for order in analysis.orders:
        if "trail_price" not in order.args and "trail_points" not in order.args:
            continue
        offset = order.args.get("trail_offset")
        if offset and (fixed := analysis.in_force(offset)):
            is_tight = float(fixed.value) <= _TIGHT_TICKS
        elif offset:
            names = {value.name for value in analysis.sources(offset) if isinstance(value, Leaf)}
            is_tight = "TICK" not in names and (bool(names & {*SOURCES, "ENTRY_PRICE"}) or _is_range(analysis, offset))
        else:
            is_tight = "stop" in order.args or "limit" in order.args or "loss" in order.args or "profit" in order.args
        if is_tight:
            yield order.at, Concern.TIGHT_TRAIL


def _is_range(analysis: Analysis, value: Value) -> bool:
    needed = analysis.dependencies.needed(analysis.dependencies.setters([value]))
    return any(isinstance(each, flat.Call) and each.name in ("ta.atr", "ta.tr") for each in needed)
