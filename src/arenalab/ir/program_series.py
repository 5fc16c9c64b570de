"""The series that Pine needs besides indicators: times, a series on other bars, and the output of a program.

Each is an `Expr`, so the engine computes it beforehand and a sweep shares it. Times are in milliseconds since 1970 UTC.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from arenalab.core.errors import Code, LabError, quoted
from arenalab.core.times import Timeframe, parse_zone
from arenalab.ir.arithmetic import MACHINE_OPERATIONS
from arenalab.ir.expr import Expr, Kind, Op, number, walk
from arenalab.ir.program import BrokerSettings, Calendar, Do, Program
from arenalab.ir.program_builder import Builder, Value


class Request(NamedTuple):
    """Which bars `request.security` reads, and when it shows their values."""

    symbol: str = ""  # the id of a dataset in `Bars.references`; empty for the market's own bars
    timeframe: str = ""  # such as 4h; empty for the chart's
    heikin_ashi: bool = False
    lookahead: bool = False  # a longer bar's value appears on its first chart bar, and not on its last
    gaps: bool = False  # the series is undefined on the chart bars that bring no new value


class TimeSeries(NamedTuple):
    """What a TIME node gives. `what` is a `Calendar` name in lower case, or one of those used below."""

    what: str
    timeframe: str = ""
    session: str = ""
    zone: str = ""

    @classmethod
    def of(cls, node: Expr) -> "TimeSeries":
        return cls(*json.loads(node.name))

    @property
    def node(self) -> Expr:
        return Expr(Op.TIME, name=json.dumps(self))


class Session(NamedTuple):
    """Some hours of some days. One that passes midnight belongs to the day on which it ends."""

    hours: list[tuple[int, int]]  # each start and end, in seconds after midnight
    days: list[int]  # from 1 for Sunday

    @classmethod
    def parse(cls, text: str) -> "Session":
        """Read one as Pine writes it: `0930-1200,1300-1600:23456`, or `24x7`."""
        hours, _, days = ("0000-0000" if text == "24x7" else text.replace(" ", "")).partition(":")
        spans = [re.fullmatch(r"([0-2][0-9])([0-5][0-9])-([0-2][0-9])([0-5][0-9])", each) for each in hours.split(",")]
        if not all(spans) or not re.fullmatch("[1-7]*", days):
            raise LabError(Code.INVALID_ARGUMENT, f"{quoted(text)} is not a session.", "Write it as 0930-1600:23456.")
        minutes = [(int(at[1]) * 60 + int(at[2]), int(at[3]) * 60 + int(at[4])) for at in spans if at]
        return cls([(60 * start, 60 * end) for start, end in minutes], [int(day) for day in days or "1234567"])


_SAME_AS = {do: Op[do.name] for do in (Do.ADD, Do.SUBTRACT, Do.MULTIPLY, Do.MIN, Do.MAX, Do.NEGATE, Do.ABS, Do.FLOOR)}
BAR_INDEX = TimeSeries("index").node
LAST_BAR_INDEX = TimeSeries("last index").node
LAST_BAR_TIME = TimeSeries("last open").node
TIME = TimeSeries("open").node
TIME_CLOSE = TimeSeries("close").node
TIME_TRADINGDAY = TimeSeries("trading day").node


def period_time(timeframe: str = "", session: str = "", zone: str = "", close: bool = False) -> Expr:
    """When the bar of `timeframe` that holds each bar opens or closes. It is undefined outside the session."""
    if session:
        Session.parse(session)
    return TimeSeries(
        "close" if close else "open", _spelled(timeframe), session, _checked(zone) if session else ""
    ).node


def calendar(part: Calendar, zone: str = "") -> Expr:
    """A part of each bar's opening time on a zone's clock. The default is the market's."""
    return TimeSeries(part.name.lower(), zone=_checked(zone)).node


def as_number(expr: Expr) -> Expr:
    """A condition as a series of 1 and 0. Any other expression is returned as it is."""
    return Expr(Op.IF, (expr, number(1), number(0))) if expr.kind is Kind.CONDITION else expr


def applied(do: Do, x: Expr, y: Expr | None = None) -> Expr | None:
    """What an instruction gives on every bar, to the last bit, or None if it has no such form. A test gives 1 or 0."""
    args = tuple(as_number(each) for each in (x, y) if each is not None)
    if do in _SAME_AS:
        return Expr(_SAME_AS[do], args)
    return Expr(Op.APPLIED, args, do.name) if do.name in MACHINE_OPERATIONS else None


def requested(series: Expr, request: Request) -> Expr:
    """A series computed on other bars, as the chart's bars see it. A condition comes back as 1 or 0."""
    series = as_number(series)
    name = json.dumps(request._replace(timeframe=_spelled(request.timeframe)))
    return Expr(Op.REQUEST, params_in(series), name, inner=series)


def params_in(series: Expr) -> tuple[Expr, ...]:
    """The params that a series reads. Those of a REQUEST's series are its arguments, in this order."""
    return tuple(node for node in walk([series]) if node.op is Op.PARAM)


def request_of(node: Expr) -> Request:
    """What a REQUEST node asks for."""
    return Request(*json.loads(node.name))


def requests(roots: Iterable[Expr]) -> list[Request]:
    """Each distinct request in some expressions, with those inside other requests."""
    nodes = [node for node in walk(roots) if node.op is Op.REQUEST]
    nested = requests(node.inner for node in nodes if node.inner) if nodes else []
    return list(dict.fromkeys([*map(request_of, nodes), *nested]))


def stepped(code: Builder, outputs: Sequence[Value], settings: BrokerSettings | None = None) -> list[Expr]:
    """Finish a program that sends no orders, and give the value that each output has at its end, on every bar."""
    registers = [code.read(output).number for output in outputs]
    code.emit(Do.OUTPUT)
    whole = code.finish(settings)
    *before, _, end = whole.code
    return [_series_of(replace(whole, code=(*before, (Do.OUTPUT, 0, register, 0), end))) for register in registers]


def _series_of(program: Program) -> Expr:
    """The STEPPED node. Its arguments are the program's inputs, and then its constants that depend on params."""
    varying = [expr for _, expr in program.constants if expr.op is not Op.NUMBER]
    numbers = [(register, expr.value if expr.op is Op.NUMBER else None) for register, expr in program.constants]
    text = json.dumps([program.code, numbers, program.histories, program.zones, program.settings])
    digest = hashlib.sha256(text.encode()).hexdigest()
    return Expr(Op.STEPPED, (*program.inputs, *varying), digest, program=program)


def _spelled(timeframe: str) -> str:
    return timeframe and str(Timeframe.parse(timeframe))


def _checked(zone: str) -> str:
    if zone:
        parse_zone(zone)
    return zone
