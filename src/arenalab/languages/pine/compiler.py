"""The two steps from Pine text to a program."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache

from arenalab.core.errors import Code, LabError, quoted
from arenalab.ir.program import Program
from arenalab.languages.pine import flat, syntax
from arenalab.languages.pine.analysis import Analysis
from arenalab.languages.pine.canonical import canonical
from arenalab.languages.pine.context import Assumptions
from arenalab.languages.pine.date_ranges import Results, date_tests
from arenalab.languages.pine.findings import findings, looks_ahead
from arenalab.languages.pine.flat import Const, Leaf, Missing, Op, is_na
from arenalab.languages.pine.inputs import NUMERIC, check_names
from arenalab.languages.pine.lowering import Job, lowered
from arenalab.languages.pine.parser import parse
from arenalab.languages.pine.properties import broker_settings, read_properties
from arenalab.languages.pine.request_faults import is_own_timeframe
from arenalab.languages.pine.requests import chart_faults
from arenalab.languages.pine.script import Chart, DateTest, Input, OrderCall, PineScript, Request, Setting, Span
from arenalab.languages.pine.source import Fault, Source
from arenalab.languages.pine.times import HEIKIN_ASHI, SAMPLE_CHART, chart_facts, timeframe_of
from arenalab.languages.pine.value_lowering import Hoisting, fault_of
from arenalab.languages.pine.value_types import FLOAT, INT

_Settings = tuple[tuple[str, type, Setting], ...]  # with each value's type, since True and 1 are equal


def read_pine(
    text: str,
    inputs: Mapping[str, Setting] | None = None,
    properties: Mapping[str, Setting] | None = None,
    open_dates: bool = False,
) -> PineScript:
    """Parse and check a strategy. One `LabError` lists every problem, each with its line.

    `inputs` sets inputs by variable name or title, and `properties` overrides arguments of `strategy()`.
    """
    return _read(text, _hashable(inputs), _hashable(properties), open_dates)


def build_program(script: PineScript, chart: Chart, swept: Collection[str] = (), hoists: bool = True) -> Program:
    """The program for a chart. The `swept` inputs, which must be sweepable, are left as params with their names.

    Without `hoists` the machine computes everything itself, which is slower and gives the same trades.
    """
    if fixed := set(swept) - {each.name for each in script.inputs if each.sweepable}:
        raise LabError(Code.INVALID_ARGUMENT, f"The input {quoted(min(fixed))} cannot be swept.", "Give it one value.")
    source, tree = _parsed(script.text)
    dates = {(test.span.start, test.span.end): test.inside for test in script.date_tests if script.open_dates}
    assumed = Assumptions(script.values, chart_facts(chart, script.version), True, frozenset(swept), date_results=dates)
    with _named_errors(source):
        analysis = Analysis(source, tree, assumed)
        if faults := analysis.faults() or [fault for _, fault in analysis.unfixed()]:
            raise source.error(faults)
        if faults := chart_faults(analysis.requests, chart):
            raise source.error(faults)
        settings = broker_settings(script.properties, script.version)
        return lowered(Job(source, analysis.dependencies, chart, settings, Hoisting(hoists)), analysis.roots)


def _hashable(settings: Mapping[str, Setting] | None) -> _Settings:
    for name, value in (settings or {}).items():
        if not isinstance(value, Setting):
            message = f"{quoted(name)} must be a number, a string, true or false."
            raise LabError(Code.INVALID_ARGUMENT, message, "Give it one such value.")
    return tuple((name, type(value), value) for name, value in (settings or {}).items())


@contextmanager
def _named_errors(source: Source) -> Iterator[None]:
    try:
        yield
    except Fault as fault:
        raise source.error([fault]) from None
    except RecursionError:  # each limit on nesting is kept, but together they may still be too much
        message = "Brackets, blocks and calls are together nested too deeply. Give some of their values a variable."
        raise source.error([Fault(Code.SCRIPT_TOO_LARGE, message, 0)]) from None


@lru_cache(maxsize=16)
def _parsed(text: str) -> tuple[Source, syntax.Tree]:
    source = Source(text)
    with _named_errors(source):
        return source, parse(source)


@lru_cache(maxsize=64)
def _read(text: str, inputs: _Settings, overrides: _Settings, open_dates: bool) -> PineScript:
    source, tree = _parsed(text)
    with _named_errors(source):
        analysis = Analysis(source, tree, Assumptions({name: value for name, _, value in inputs}))
        check_names(analysis.script.inputs, analysis.assumed.values)
        dates = date_tests(analysis)
        if open_dates and dates:
            analysis = analysis.again(replace(analysis.assumed, date_results=dates))
        if fixed := _inputs_to_fix(analysis):
            analysis = analysis.again(replace(analysis.assumed, exceptions=fixed))
        faults = analysis.faults() + _unfixable(analysis)
        given = {name: value for name, _, value in overrides}
        properties = read_properties(analysis.script.header, given, source.version, faults)
        requests = tuple(dict.fromkeys(_request(analysis, each, faults) for each in analysis.requests))
        if faults:
            raise source.error(faults)
        found = _described_inputs(analysis)
        parameters = tuple(each.name for each in found if each.sweepable and each.reaches_order)
        title = analysis.script.header.get("title", (None, None))[1]
        numbers = (value for value in analysis.values if isinstance(value, Const) and value.type in (INT, FLOAT))
        return PineScript(
            text=text,
            version=source.version,
            title=str(title.value) if isinstance(title, Const) and not is_na(title) else "",
            inputs=found,
            properties=properties,
            header=Span(analysis.script.call.start, analysis.script.call.end),
            orders=tuple(dict.fromkeys(_order_call(source, each) for each in analysis.orders)),
            requests=requests,
            findings=findings(analysis, properties, dates),
            date_tests=_date_tests(source, dates),
            open_dates=open_dates,
            canonical=canonical(analysis, parameters, properties),
            parameters=parameters,
            numbers=len({abs(float(value.value)) for value in numbers if not is_na(value)} - {0, 1}),
        )


def _inputs_to_fix(analysis: Analysis) -> frozenset[str]:
    """The numeric inputs that cannot be swept: those in a timeframe or the like, or in a look-ahead's offset."""
    values = [value for value, _ in analysis.unfixed()]
    for request in filter(looks_ahead, analysis.requests):
        exported = (each.value for each in request.block if isinstance(each, flat.Export) and each in analysis.live)
        sources = (source for value in exported for source in analysis.sources(value))
        values += [each.args[1] for each in sources if isinstance(each, Op) and each.name == "back"]
    sources = (source for value in dict.fromkeys(values[:1000]) for source in analysis.sources(value))
    return frozenset(each.name for each in sources if isinstance(each, Leaf) and each.family == "param")


def _unfixable(analysis: Analysis) -> list[Fault]:
    """The faults of arguments that would not be constants on a chart either."""
    if all(not value.varies for value, _ in analysis.unfixed()):
        return []
    sample = analysis.again(replace(analysis.assumed, chart=chart_facts(SAMPLE_CHART, analysis.source.version)))
    unfixed = list(sample.unfixed())[:100]
    return [fault for value, fault in unfixed if not any(isinstance(each, Missing) for each in sample.sources(value))]


def _described_inputs(analysis: Analysis) -> tuple[Input, ...]:
    inputs, fixed = analysis.script.inputs, analysis.assumed.exceptions
    sweepable = {each.name for each in inputs if each.type in NUMERIC and each.name not in fixed}
    reaching = {leaf.name for leaf in analysis.leaves("param")}
    if others := {each.name for each in inputs} - sweepable:  # these were folded away, so look again without that
        with suppress(LabError, RecursionError):
            open_ = analysis.again(replace(analysis.assumed, fixes_others=False))
            others &= {leaf.name for leaf in open_.leaves("param")}
    reaching |= others
    return tuple(
        replace(each, sweepable=each.name in sweepable, reaches_order=each.name in reaching) for each in inputs
    )


def _request(analysis: Analysis, request: flat.Request, faults: list[Fault]) -> Request:
    symbol = str(request.symbol.value) if isinstance(request.symbol, Const) and not is_na(request.symbol) else ""
    timeframe = None
    if isinstance(request.timeframe, Const) and not is_own_timeframe(request.timeframe):
        try:
            timeframe = timeframe_of(str(request.timeframe.value))
        except ValueError as error:
            faults.append(fault_of(error, request.at))
    return Request(*analysis.source.place(request.at), symbol.removeprefix(HEIKIN_ASHI) or None, timeframe)


def _order_call(source: Source, order: flat.Order) -> OrderCall:
    return OrderCall(source.line(order.at), order.function, source.excerpt(order.at, order.end), order.conditions)


def _date_tests(source: Source, dates: Results) -> tuple[DateTest, ...]:
    return tuple(DateTest(source.line(span[0]), Span(*span), dates[span]) for span in sorted(dates))
