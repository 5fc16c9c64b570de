"""What `start_here` teaches, and validation: all that a model needs before its first backtest."""

from collections import defaultdict
from typing import Annotated

from pydantic import Field

from arenalab.api.arguments import ShortText
from arenalab.api.context import Context
from arenalab.api.results import Call, Result
from arenalab.core.errors import LabError, Note
from arenalab.core.notices import DISCLAIMER
from arenalab.core.times import Timeframe
from arenalab.indicators import TABLE
from arenalab.ir.fingerprint import fingerprint
from arenalab.ir.grid import MAX_VARIANTS
from arenalab.languages.arena import examples
from arenalab.languages.arena.readback import read_back
from arenalab.passes import lint
from arenalab.passes.warmup import warmups

SAMPLE_DATASET = "DEMO_AAPL:1d"
SAMPLE = """strategy "Follow the trend"
asset: DEMO_AAPL
timeframe: 1d

params:
    fast: min=2 max=17 step=1 default=5
    slow: min=18 max=63 step=3 default=30

entry:
    condition: EMA(fast) crosses above EMA(slow)

short_entry:
    condition: EMA(fast) crosses below EMA(slow)

exit:
    signal_exit: off
"""
PATH = [
    "list_sandbox_datasets: pick a dataset id. import_sandbox_dataset (a file) or fetch_sandbox_dataset adds the "
    "user's own. The last 30% of each market is sealed: you cannot see it.",
    "validate_sandbox_strategy: send a script. It is free, names every error, and returns a script_id that any tool "
    "takes as script. So does a name from `examples`; start_here with example=NAME shows its text.",
    "run_sandbox_backtest (one variant) or run_sandbox_sweep (the params grid): explore the training bars. The Lab "
    "counts each variant as an attempt, and more attempts raise the bar, so try few ideas and small grids.",
    "prove_sandbox_script: the judge picks the grid's best variant on training, replays it once on the sealed period "
    "and answers survives, mirage or inconclusive. A market has 5 openings, each stricter. Send dry_run=true first: it "
    "opens nothing. Ask the user before you spend an opening on their data. A rule needs 20 trades or more in the "
    "sealed period.",
    "export_sandbox_pine with the proof_id: Pine v6 for TradingView. compare_tradingview_trades checks its trades.",
    "One market can rarely prove a rule. Pass datasets (a list of ids) in place of dataset to run and prove it on many "
    "together.",
    "Also: measure_pattern tests what follows a condition, and show_chart draws it. start_autoresearch opens a session "
    "in which you, or the Lab overnight, try many rules and get one proof at the end.",
    "Tell the user the verdict and its reasons as they are. A backtest only describes the past. Every result has "
    "`next`: calls that you can send unchanged.",
]
_SYNTAX = """strategy "Name"            # first line. Only this and one entry condition are required
asset: DEMO_AAPL           # with timeframe: the dataset, unless the call passes one
timeframe: 1d
capital: 10000
params:                    # the grid to sweep; a name stands wherever a number can
    n: min=10 max=50 step=5 default=20
    stop: min=1 max=4 step=0.5 default=2
let:                       # names for expressions
    strong: ADX(14) > 20
regime_filter:             # must also hold for both entries
    condition: strong
entry:                     # go long at the next open; several condition lines must all hold
    condition: close crosses above SMA(n) and RSI(14) < 70
    size: 100%             # of equity; or 2 units; or risk 1% (lost at the stop)
short_entry:               # the same for shorts; an opposite signal reverses
    condition: close crosses below SMA(n)
exit:                      # both sides, unless there is a short_exit section
    condition: RSI(14) > 80    # any one condition line closes
    stop_loss: stop%           # a distance: N%, N ticks, or price units
    take_profit: 3 * ATR(14)
    trailing_stop: 5%
    timeout: 20 bars
    cooldown: 3 bars
    arm: on_fill               # or next_bar: measure from the fill price, one bar later
    signal_exit: off           # or on_entry_failure, the default when there is no other exit

Operators: and, or, not, < <= > >= == !=, crosses above, crosses below, + - * /, ( ), and x[1] for one bar ago.
Values: open high low close volume hl2 hlc3 ohlc4, hour minute dayofweek (Sunday is 1), regime == BULL, BEAR or NEUTRAL.
Maths: abs(x) min(a, b) max(a, b) sqrt(x) log(x).
Indicators (source is any expression, default close):
{functions}
HIGHEST and LOWEST include this bar; for a breakout use close > DONCHIAN_HIGH(20). MACD alone means (12, 26, 9).
HTF("1d", x) is x on longer bars ("4h", "1d", "1w", "1M"), as of the last closed one: close > HTF("1w", SMA(20)).
There is no if, loop, state, date or future bar. Avoid absolute prices such as close > 100."""

Example = Annotated[ShortText | None, Field(description="One of its `examples`, to see that script.")]


class Guide(Result, frozen=True):
    path: list[str]
    syntax: str
    example: str
    examples: dict[str, str]
    notice: str


class Validated(Result, frozen=True):
    bulk = ("readback", "warnings")
    script_id: str
    readback: str
    fingerprint: str
    variants: int
    warmup_bars: int
    warnings: list[Note]


def _functions() -> str:
    by_arguments = defaultdict(list)
    for entry in TABLE.values():
        if entry.public:
            by_arguments[entry.usage.removeprefix(entry.name)].append(entry.name)
    return "\n".join(f"  {usage or 'no arguments'}: {' '.join(names)}" for usage, names in by_arguments.items())


def start_here(example: str | None) -> Guide:
    text = SAMPLE if example is None else examples.script_of(example)
    return Guide(
        summary="Write a trading rule in ArenaScript, explore it on training bars, have it judged once, and export it.",
        path=PATH,
        syntax=_SYNTAX.format(functions=_functions()),
        example=text,
        examples=examples.listing(),
        notice=DISCLAIMER,
        next=[
            Call.to("list_sandbox_datasets") if example is None else Call.to("validate_sandbox_strategy", script=text)
        ],
    )


def proof_call(script_id: str, builtin: bool, **arguments: object) -> Call:
    """A proof to offer. On the user's data it is a dry run, so that following along spends no opening."""
    return Call.to("prove_sandbox_script", script=script_id, **arguments, dry_run=None if builtin else True)


def validate(context: Context, script: str) -> Validated:
    rule = context.rule(script)
    script_id, remark = context.script_id(rule), ""
    try:
        dataset = context.dataset(rule, None if rule.asset else SAMPLE_DATASET)
    except LabError:
        remark = ", but its asset names no one dataset, so pass dataset in each call"
        dataset = context.dataset(rule, SAMPLE_DATASET)
    timeframe = Timeframe.parse(dataset.version.timeframe)
    calls = [Call.to("run_sandbox_backtest", script=script_id, dataset=dataset.id)]
    if 1 < rule.variants <= MAX_VARIANTS:
        calls.append(Call.to("run_sandbox_sweep", script=script_id, dataset=dataset.id))
    if rule.variants <= MAX_VARIANTS:
        calls.insert(0 if dataset.builtin else len(calls), proof_call(script_id, dataset.builtin, dataset=dataset.id))
    if short := rule.not_longer_than(timeframe):
        remark, calls = f", and needs a dataset with bars shorter than {short}", [Call.to("list_sandbox_datasets")]
    return Validated(
        summary=f"The script is valid, with {rule.variants:,} variant{'s' * (rule.variants > 1)}{remark}.",
        script_id=script_id,
        readback=read_back(rule),
        fingerprint=fingerprint(rule, rule.defaults),
        variants=rule.variants,
        warmup_bars=int(warmups(rule.expressions(), rule.defaults, Timeframe.parse(rule.timeframe or str(timeframe)))),
        warnings=lint.warnings(rule),
        next=calls,
    )
