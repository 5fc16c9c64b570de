"""The steps that a user follows in TradingView, and warnings about what may go wrong there."""

import re
from collections.abc import Iterator

from arenalab.core.bars import plain
from arenalab.core.errors import Note
from arenalab.core.notices import counted
from arenalab.core.times import DAY, WEEK, Timeframe, iso
from arenalab.indicators import TABLE, Role
from arenalab.ir.arithmetic import constant
from arenalab.ir.expr import CALENDAR, Op, walk
from arenalab.languages.pine_rules.rule import PineRule
from arenalab.passes.expand import columns_read, expand
from arenalab.tradingview.export.costs import in_words
from arenalab.tradingview.export.own_pine import own_limits
from arenalab.tradingview.export.source import LIVE_INPUT, pine_source
from arenalab.tradingview.export.spec import ExportSpec

FREE_PLAN_BARS = 5000  # on an intraday chart
MAX_BARS_BACK = 5000
MAX_VARIABLES = 1000
_MANY_TOKENS = 25_000  # in the source; TradingView's own limit is on compiled tokens, which only it can count
_MANY_LOOP_PASSES = 1000  # on each bar, summed over all of a rule's STDEV windows
_LARGEST_PLAN_BARS = 40_000


def steps(spec: ExportSpec, bars_back: int, advice: str = "") -> list[str]:
    """The steps from the exported text to a comparison of trades.

    `bars_back` is the estimated number of bars from the export's first bar to today. `advice` says what to do if
    a free plan's chart does not reach back so far.
    """
    costs = spec.costs
    symbol = "the symbol you want to watch" if spec.builtin else f"{spec.symbol}, from the same source as your data"
    session = "trading hours and price adjustment" if spec.timeframe.intraday else "price adjustment"
    own_text = spec.rule.language == "pine"  # it names its symbols and its margin, and does not check its trades
    chart_steps = [
        f"In TradingView, open a chart of {symbol}. Pick plain candles and the {_timeframe_label(spec.timeframe)}"
        f" timeframe ({spec.timeframe}). Use the same {session} (for splits and dividends) as your data has.",
        _history_step(spec, bars_back, advice),
        "Open the Pine Editor, replace its text with the export, and press 'Add to chart'.",
        f"Leave the strategy's Properties as the script sets them: a capital of {plain(spec.rule.capital)},"
        f"{' a margin of 0 (shown as infinite leverage),' * (not own_text)} the default currency,"
        " no bar magnifier (or 'Bar detalization'),"
        f" {in_words(costs)}. The symbol's tick should be {plain(costs.tick)}, its quantity step"
        f" {plain(costs.qty_step)} and its point value {plain(costs.point_value)}. If they are not, correct the dataset"
        " with `arenalab data set` and export again.",
        *(
            f"In the strategy's Inputs, choose TradingView's symbol for {name}, from the same source as your data."
            " If that dataset has a closing time, it must be the end of the symbol's session."
            for name in spec.references
            if not own_text
        ),
        *["A note in the chart's top right corner says whether the trades match the Lab's. If they do, you are done."]
        * (not own_text),
        f"{'Open' if own_text else 'If not, open'} the strategy report (or 'Strategy Tester'), and download its"
        " 'List of trades' as CSV or xlsx. If your plan has no download, copy the rows one screen at a time into one"
        " text; they may overlap.",
        "Call compare_tradingview_trades with this export_id, and with the file as `path` or the copied text as"
        " `trades`. The chart's time zone is worked out from the trades, unless you give it as `utc_offset`.",
        f"To follow the rule live, tick '{LIVE_INPUT}' in the strategy's Inputs. Trades after the export's last bar"
        " are not compared.",
    ]
    if not spec.builtin:
        return chart_steps
    warning = (
        f"{spec.symbol} is a built-in market, so TradingView's trades cannot match it. Its prices are either made up"
        " or adjusted in a way that TradingView's are not. To compare trades, first get real bars with"
        " fetch_sandbox_dataset or import_sandbox_dataset, and export the rule on those."
    )
    return [warning, *chart_steps]


def _timeframe_label(timeframe: Timeframe) -> str:
    if timeframe.months:
        return f"{timeframe.months} month"
    units = {"week": WEEK, "day": DAY, "hour": 3600, "minute": 60, "second": 1}
    return next(f"{timeframe.seconds // size} {unit}" for unit, size in units.items() if timeframe.seconds % size == 0)


def _history_step(spec: ExportSpec, bars_back: int, advice: str) -> str:
    need = (
        f"The chart must reach back to {iso(spec.first)}, which is about {counted(bars_back, 'bar')} from today. The"
        f" exported run reads {spec.bars:,} of them."
    )
    if not spec.timeframe.intraday:
        return f"{need} Daily and longer charts show their whole history on every plan."
    if bars_back <= FREE_PLAN_BARS and not advice:
        return f"{need} A free plan's {FREE_PLAN_BARS:,} bars are enough."
    plan = "use a paid plan that holds more bars, " if bars_back <= _LARGEST_PLAN_BARS else ""
    usual = f"Instead, {plan}export a run that starts within those bars, or use a longer timeframe."
    outcome = "will not match" if bars_back > FREE_PLAN_BARS else "will soon stop matching"
    return (
        f"{need} A free plan holds only about {FREE_PLAN_BARS:,} intraday bars, so there the trades {outcome}."
        f" {advice or usual}"
    )


def limits(spec: ExportSpec) -> list[Note]:
    """Warnings that TradingView may refuse this rule, or give other trades on the same bars."""
    if isinstance(spec.rule, PineRule):
        return list(own_limits(spec, spec.rule))
    return [*_size_limits(pine_source(spec)), *_lookback_limits(spec), *_data_limits(spec), *_order_limits(spec)]


def _order_limits(spec: ExportSpec) -> Iterator[Note]:
    sides = spec.rule.sides.values()
    if any(
        side.entry_at_close and (side.timeout or ((side.exit or side.signal_exit) and not side.exit_at_close))
        for side in sides
    ):
        message = (
            "The rule enters at the close and leaves at an open. Pine has no order for that, so the export leaves by a"
            " trailing stop with no distance."
        )
        yield Note("pine.exit_at_open", f"{message} Check on the chart that TradingView fills it at the open.")


def _size_limits(source: str) -> Iterator[Note]:
    code = re.sub(r"(?m)^//.*", "", source)
    variables = len(re.findall(r"(?m)^(?:var )?(?:bool|int|float) ", code))
    if variables > MAX_VARIABLES:
        message = f"The export declares {variables:,} variables, and TradingView refuses more than {MAX_VARIABLES:,}."
        yield Note("pine.too_large", f"{message} Use fewer indicators.")
    elif len(re.findall(r"[\w.]+|\S", code)) > _MANY_TOKENS:
        message = "The export is so long that TradingView may refuse to compile it."
        yield Note("pine.too_large", f"{message} Use fewer indicators or conditions.")


def _lookback_limits(spec: ExportSpec) -> Iterator[Note]:
    longest = passes = 0
    for node in walk(map(expand, spec.rule.expressions())):
        lengths = list(node.args[1:]) if node.op is Op.HISTORY else []
        if node.op is Op.CALL:
            pairs = zip(node.args, TABLE[node.name].arguments, strict=True)
            lengths = [arg for arg, argument in pairs if argument.role is Role.LENGTH]
        lookback = max((round(float(constant(length, spec.values))) for length in lengths), default=0)
        longest, passes = max(longest, lookback), passes + lookback * (node.name == "STDEV")
    if longest > MAX_BARS_BACK:
        message = f"The rule looks {longest:,} bars back, but Pine keeps only the last {MAX_BARS_BACK:,} bars."
        yield Note("pine.history_limit", f"{message} TradingView may stop it with an error. Use a shorter length.")
    if passes > _MANY_LOOP_PASSES:
        message = f"The rule's standard deviations read {passes:,} values on every bar."
        yield Note("pine.slow", f"{message} On a long chart that may exceed TradingView's time limit.")


def _data_limits(spec: ExportSpec) -> Iterator[Note]:
    columns = columns_read(spec.rule)
    if columns & {"dayofweek", *CALENDAR} and spec.timeframe.seconds > DAY:
        message = "On bars longer than a day, the calendar is read on the bar's date. Around holidays,"
        yield Note("pine.calendar", f"{message} TradingView may give a bar another date than your data does.")
