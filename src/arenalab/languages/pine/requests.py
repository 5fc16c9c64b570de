"""Which bars a call of `request.security` asks for, on a given chart."""

from arenalab.core.errors import Code, quoted
from arenalab.core.times import Timeframe
from arenalab.ir import program_series
from arenalab.languages.pine import flat
from arenalab.languages.pine.flat import Const, is_true
from arenalab.languages.pine.script import Chart
from arenalab.languages.pine.source import Fault, unsupported
from arenalab.languages.pine.times import HEIKIN_ASHI, chart_facts, timeframe_of
from arenalab.languages.pine.value_lowering import fault_of, text_of


def chart_faults(requests: list[flat.Request], chart: Chart) -> list[Fault]:
    """The fault of each request that cannot be served on this chart."""
    faults = []
    for request in requests:
        try:
            bars_requested(request, chart, chart.timeframe)
        except Fault as fault:
            faults.append(fault)
    return faults


def bars_requested(request: flat.Request, chart: Chart, within: Timeframe) -> tuple[program_series.Request, Timeframe]:
    """The request as the engine takes it, and its timeframe. `within` is that of the bars on which it is made."""
    try:
        written, timeframe = text_of(request.symbol), timeframe_of(text_of(request.timeframe)) or within
    except ValueError as error:
        raise fault_of(error, request.at) from None
    if timeframe == chart.timeframe:  # `timeframe.period`, which inside a request is that request's
        timeframe = within
    if timeframe.seconds < within.seconds:
        what = f"A request for {timeframe} bars, which are shorter than the {within} bars that it runs on,"
        raise unsupported(what, request.at, f"Run the script on bars of {timeframe} or less.")
    symbol = written.removeprefix(HEIKIN_ASHI)
    own = str(chart_facts(chart, 6)["syminfo.tickerid"])
    is_own = not symbol or symbol.rpartition(":")[2].upper() == own.rpartition(":")[2].upper()
    if symbol not in chart.datasets and not is_own:
        message = f"The script requests the symbol {quoted(symbol)}, for which there is no dataset. Import its bars."
        raise Fault(Code.UNSUPPORTED, message, request.at)
    if symbol not in chart.datasets and timeframe != within and not within.adds_up_to(timeframe):
        what = f"A request for {timeframe} bars, which cannot be made from the {within} bars that it runs on,"
        raise unsupported(what, request.at, f"Run the script on bars that add up to {timeframe}.")
    gaps, lookahead = (isinstance(each, Const) and is_true(each) for each in (request.gaps, request.lookahead))
    longer = "" if timeframe == within else str(timeframe)
    return program_series.Request(chart.datasets.get(symbol, ""), longer, symbol != written, lookahead, gaps), timeframe
