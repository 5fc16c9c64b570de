"""What the user does in TradingView, and what may stop TradingView from giving the Lab's trades."""

import re
from collections.abc import Iterator

from arenalab.core.bars import plain
from arenalab.core.errors import Note
from arenalab.core.times import DAY, WEEK, Timeframe, iso
from arenalab.indicators import TABLE, Role
from arenalab.ir.arithmetic import constant
from arenalab.ir.expr import Op, walk
from arenalab.passes.expand import columns_read, expand
from arenalab.tradingview.export.source import LIVE_INPUT, pine_source
from arenalab.tradingview.export.spec import ExportSpec

FREE_PLAN_BARS = 5000
MAX_BARS_BACK = 5000
MAX_VARIABLES = 1000
_MANY_TOKENS = 25_000  # of source; TradingView's own limit is on compiled tokens, which only it can count
_SLOW_LOOP = 1000  # passes a bar, over all of a rule's STDEV windows
_LARGEST_PLAN_BARS = 40_000


def steps(spec: ExportSpec, bars_back: int) -> list[str]:
    """The path from the exported text to a comparison. `bars_back` is the estimated count from `first` to today."""
    costs = spec.costs
    symbol = "the symbol you want to watch" if spec.builtin else f"{spec.symbol}, from the same source as your data"
    session = "trading hours and price adjustment" if spec.timeframe.intraday else "price adjustment"
    listed = [
        f"In TradingView, open a chart of {symbol}. Pick plain candles and the {_interval(spec.timeframe)} timeframe"
        f" ({spec.timeframe}), with the same {session} (splits, dividends) as the data.",
        _history(spec, bars_back),
        "Open the Pine Editor, replace its text with the export, and press 'Add to chart'.",
        f"Leave the strategy's Properties as the script sets them: capital {plain(spec.rule.capital)}, commission"
        f" {plain(costs.fee_bps)} bps a side, {costs.slippage_ticks}-tick slippage, margin 0, the default currency,"
        f" no bar magnifier. The symbol's tick should be {plain(costs.tick)} and its quantity step"
        f" {plain(costs.qty_step)}; if not, change the dataset's with `arenalab data set` and export again.",
        "In the Strategy Tester, open 'List of trades'. Download it as CSV or xlsx, or, if your plan has no download,"
        " scroll through all its rows and copy them.",
        "Call compare_tradingview_trades with this export_id and the file's `path`, or the copied text as `trades`."
        " The chart's time zone is inferred; `utc_offset` states it.",
        f"To follow the rule live, tick '{LIVE_INPUT}' in its Inputs. Later trades are not compared.",
    ]
    if spec.builtin:
        listed.insert(
            0,
            f"{spec.symbol} is a built-in market, and TradingView's trades cannot match it: its prices are either made"
            " up or adjusted in a way that TradingView's are not. To compare trades, first get real bars with"
            " fetch_sandbox_dataset or import_sandbox_dataset, and export the rule on those.",
        )
    return listed


def _interval(timeframe: Timeframe) -> str:
    if timeframe.months:
        return f"{timeframe.months} month"
    units = {"week": WEEK, "day": DAY, "hour": 3600, "minute": 60, "second": 1}
    return next(f"{timeframe.seconds // size} {unit}" for unit, size in units.items() if timeframe.seconds % size == 0)


def _history(spec: ExportSpec, bars_back: int) -> str:
    need = (
        f"The chart must reach back to {iso(spec.first)}: about {bars_back:,} bars from today, of which the run reads"
        f" {spec.bars:,}."
    )
    if bars_back <= FREE_PLAN_BARS:
        return f"{need} A free plan's {FREE_PLAN_BARS:,} bars are enough."
    plan = "use a paid plan that holds more, " if bars_back <= _LARGEST_PLAN_BARS else ""
    return (
        f"{need} A free plan holds only about {FREE_PLAN_BARS:,}, so there the trades will not match. Instead,"
        f" {plan}export a run that starts within the last {FREE_PLAN_BARS:,} bars, or work on a longer timeframe."
    )


def limits(spec: ExportSpec) -> list[Note]:
    """Why TradingView may refuse this rule, or give other trades on the same bars."""
    return [*_size_limits(pine_source(spec)), *_reach_limits(spec), *_data_limits(spec)]


def _size_limits(source: str) -> Iterator[Note]:
    code = re.sub(r"(?m)^//.*", "", source)
    variables = len(re.findall(r"(?m)^(?:var )?(?:bool|int|float) ", code))
    if variables > MAX_VARIABLES:
        message = f"The export declares {variables:,} variables, and TradingView refuses more than {MAX_VARIABLES:,}."
        yield Note("pine.too_large", f"{message} Use fewer indicators.")
    elif len(re.findall(r"[\w.]+|\S", code)) > _MANY_TOKENS:
        yield Note("pine.too_large", "The export is so long that TradingView may refuse to compile it. Shorten it.")


def _reach_limits(spec: ExportSpec) -> Iterator[Note]:
    furthest = passes = 0
    for node in walk(map(expand, spec.rule.expressions())):
        lengths = list(node.args[1:]) if node.op is Op.HISTORY else []
        if node.op is Op.CALL:
            pairs = zip(node.args, TABLE[node.name].arguments, strict=True)
            lengths = [arg for arg, argument in pairs if argument.role is Role.LENGTH]
        reach = max((round(float(constant(length, spec.values))) for length in lengths), default=0)
        furthest, passes = max(furthest, reach), passes + reach * (node.name == "STDEV")
    if furthest > MAX_BARS_BACK:
        message = f"The rule looks {furthest:,} bars back, and Pine keeps {MAX_BARS_BACK:,} bars of a series."
        yield Note("pine.history_limit", f"{message} TradingView may stop it with an error. Use a shorter length.")
    if passes > _SLOW_LOOP:
        message = f"The rule's standard deviations read {passes:,} values on every bar."
        yield Note("pine.slow", f"{message} On a long chart that may pass TradingView's time limit.")


def _data_limits(spec: ExportSpec) -> Iterator[Note]:
    columns = columns_read(spec.rule)
    if "dayofweek" in columns and spec.timeframe.seconds > DAY:
        message = "dayofweek on bars longer than a day is the day that a bar is dated, and around holidays"
        yield Note("pine.calendar", f"{message} TradingView may date it otherwise than your data does.")
