"""The tools that come before a first backtest: `start_here`, which teaches the steps and the syntax, and validation."""

from collections import defaultdict
from typing import Annotated

from pydantic import Field

from arenalab.api.arguments import ShortText
from arenalab.api.context import Context
from arenalab.api.results import Call, Result
from arenalab.core.errors import LabError, Note
from arenalab.core.notices import DISCLAIMER, counted
from arenalab.core.times import Timeframe, iso
from arenalab.data.datasets import Dataset
from arenalab.data.related_notes import shortening_notes
from arenalab.indicators import TABLE
from arenalab.ir.fingerprint import fingerprint
from arenalab.ir.grid import MAX_VARIANTS
from arenalab.ir.rule import Language, Rule
from arenalab.judge import references
from arenalab.languages.arena import examples
from arenalab.languages.arena.readback import read_back
from arenalab.languages.choices import Choices
from arenalab.languages.pine import Chart
from arenalab.languages.pine_rules import readback as pine_readback
from arenalab.languages.pine_rules.rule import PineRule
from arenalab.passes import lint
from arenalab.passes.tier import Tier, tier, tier_reason
from arenalab.passes.warmup import warmups
from arenalab.tradingview.export.general.refusals import export_warnings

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
_STEPS = [
    "Pick a dataset id from list_sandbox_datasets. To add the user's own data, use import_sandbox_dataset for a file "
    "or fetch_sandbox_dataset for a download. The last 30% of each market is sealed, which means that you cannot see "
    "it. The bars before the seal are the training bars.",
    "Choose the language. If the user has a Pine strategy (v2 to v6), send it unchanged: every tool takes Pine. Write "
    "Pine yourself only for variables, loops or orders that ArenaScript lacks. Else write ArenaScript, which sweeps "
    "far faster. For Pine, params sets inputs, ranges varies them, and a proof needs seen_until: ask the user.",
    "Send a script to validate_sandbox_strategy. It counts no attempt, lists every error, and returns a script_id that "
    "every tool accepts as script. Tools also accept a name from `examples`; start_here with example=NAME shows its "
    "text.",
    "Explore the training bars. run_sandbox_backtest runs one variant (one value for each param), and "
    "run_sandbox_sweep runs the whole grid of variants. The Lab counts each variant as an attempt. More attempts make "
    "a proof harder to pass, so try few ideas and keep grids small.",
    "Call prove_sandbox_script. The judge picks the grid's best variant on training bars, replays it once on the "
    "sealed period, and answers survives, mirage or inconclusive. Each use of the sealed period is an opening. A "
    "market has 5, and each is stricter than the last. Send dry_run=true first, which spends none, and ask the user "
    "before you spend one on their data. A rule needs at least 20 independent trades in the sealed period: trades "
    "entered at least 5 bars apart.",
    "Call export_sandbox_pine with the proof_id to get a Pine script for TradingView. compare_tradingview_trades "
    "then checks that TradingView made the same trades.",
    "One market rarely has enough history to prove a rule. Give datasets (a list of ids) in place of dataset to run "
    "and prove the rule on many markets together.",
    "There are other ways to explore. measure_pattern tests what follows a condition, and show_chart draws bars, "
    "conditions and trades. start_autoresearch opens a research session, in which you or the Lab try many rules and "
    "the best one gets a single proof at the end.",
    "Tell the user the verdict and its reasons as they are. A backtest only describes the past. Every result has "
    "`next`, a list of calls that you can send unchanged.",
]
_SYNTAX = """strategy "Name"            # the first line. Only this and one entry condition are required
asset: DEMO_AAPL           # asset and timeframe name the dataset, unless the call gives one
timeframe: 1d
capital: 10000
params:                    # the grid to sweep; a param can be used wherever a number can
    n: min=10 max=50 step=5 default=20
    stop: min=1 max=4 step=0.5 default=2
let:                       # names for expressions
    strong: ADX(14) > 20
regime_filter:             # must also hold for every long or short entry
    condition: strong
entry:                     # go long at the next open; several condition lines must all hold
    condition: close crosses above SMA(n) and RSI(14) < 70
    size: 100%             # a share of equity; or 2 units; or risk 1% (the equity lost if the stop is hit)
short_entry:               # the same for shorts; an opposite signal reverses the position
    condition: close crosses below SMA(n)
exit:                      # for longs and shorts, unless there is a short_exit section
    condition: RSI(14) > 80    # the trade closes when any one condition line holds
    stop_loss: stop%           # a distance from the entry: N%, N ticks, or an amount of price
    take_profit: 3 * ATR(14)
    trailing_stop: 5%
    timeout: 20 bars
    cooldown: 3 bars
    arm: on_fill               # or next_bar: measure distances from the fill price, starting one bar later
    signal_exit: off           # or on_entry_failure, the default when there is no other exit

More order forms. They sweep more slowly. The examples show most of them.
  entry: limit: PRICE or stop: PRICE waits at that level, for valid: N bars (1 by default). fill: close enters at once.
    size may be any expression, as in (50 / STDEV(ROC(1), 20))%.
  exit: stop_at: PRICE and target_at: PRICE are read at every close. They and conditions may use entry_price and
    bars_held. breakeven: DISTANCE. scale_out: 50% at DISTANCE. flat_at: 15:55. fill: close is for its conditions.
  root: leverage: 2 (the cap on % and risk sizes), pyramiding: 3 (entries in a position), max_entries_per_day: 1.

Operators: and, or, not, < <= > >= == !=, crosses above, crosses below, + - * /, ( ), and x[1] for one bar ago.
Values: open high low close volume hl2 hlc3 ohlc4, regime == BULL, BEAR or NEUTRAL, and N ticks as in high + 2 ticks.
Clock: hour minute dayofweek (Sunday is 1) month dayofmonth weekdays_left (in this month, after today).
Conditions on the clock: new_day (the first bar of a trading day), SESSION("09:30-16:00").
Maths: IF(condition, a, b) abs(x) min(a, b) max(a, b) sqrt(x) log(x).
Indicators (source can be any expression, and is close by default):
{functions}
HIGHEST and LOWEST include this bar; for a breakout use close > DONCHIAN_HIGH(20). MACD alone means (12, 26, 9).
STOCH(source, n) places a source in its own range. A pivot is known `right` bars late, and held until the next.
HTF("1d", x) is x on longer bars ("4h", "1d", "1w", "1M"), as of the last closed one: close > HTF("1w", SMA(20)).
ON("VIX:1d", x) is x on another dataset, as of its last closed bar. A proof then spends an opening there too.
A script cannot use loops, variables, the year or future bars. Avoid fixed prices such as close > 100."""

Example = Annotated[ShortText | None, Field(description="The name of one of the `examples`, to see that script.")]


class Guide(Result, frozen=True):
    """The steps to follow (`path`), the syntax, one `example` script, and the names of the other `examples`."""

    path: list[str]
    syntax: str
    example: str
    examples: dict[str, str]
    notice: str


class Validated(Result, frozen=True):
    """A valid script.

    `readback` is the rule in plain words. `fingerprint` and `warmup_bars`, the number of bars that its indicators need
    before they have values, are those of the default variant. `tier` names the simulator that runs it, `fast` or
    `general`, and `tier_reason` says why. `language` is `arena` or `pine`.
    """

    cut_fields = ("readback", "warnings")
    script_id: str
    language: Language
    readback: str
    fingerprint: str
    variants: int
    warmup_bars: int
    tier: Tier
    tier_reason: str
    warnings: list[Note]


def _indicator_list() -> str:
    """The public indicators, with one line for all that take the same arguments."""
    by_arguments = defaultdict(list)
    for entry in TABLE.values():
        if entry.public:
            by_arguments[entry.usage.removeprefix(entry.name)].append(entry.name)
    return "\n".join(f"  {usage or 'no arguments'}: {' '.join(names)}" for usage, names in by_arguments.items())


def start_here(example: str | None) -> Guide:
    """The guide, with the script of the named example or else the sample script."""
    text = SAMPLE if example is None else examples.script_of(example)
    return Guide(
        summary="Write a rule in ArenaScript or Pine, explore it on training bars, have it judged once, and export it.",
        path=_STEPS,
        syntax=_SYNTAX.format(functions=_indicator_list()),
        example=text,
        examples=examples.listing(),
        notice=DISCLAIMER,
        next=[
            Call.to("list_sandbox_datasets") if example is None else Call.to("validate_sandbox_strategy", script=text)
        ],
    )


def proof_call(script_id: str, rule: Rule, datasets: list[Dataset], builtin: bool, /, **arguments: object) -> Call:
    """A proof to suggest in `next`. On the user's data it is a dry run, so that following `next` spends no opening.

    So it is for Pine on any real market, whose every bar its author may have seen. Only the user can say otherwise.
    """
    if rule.language == "pine":
        builtin = builtin and all(dataset.synthetic for dataset in datasets)
        arguments["seen_until"] = "never" if builtin else iso(max(each.version.last for each in datasets))[:10]
    return Call.to("prove_sandbox_script", script=script_id, **arguments, dry_run=None if builtin else True)


def validate(context: Context, script: str, choices: Choices | None = None) -> Validated:
    """Parse and store a script, and describe it without running it."""
    choices = choices or Choices()
    variant = context.variant(script, choices)
    rule, values = variant.rule, variant.variant(0)
    script_id, caveat = context.script_id(rule), ""
    unknown_asset: list[Note] = []
    try:
        dataset = context.dataset(rule, None if rule.asset else SAMPLE_DATASET)
    except LabError as error:
        caveat = ", but its asset does not match exactly one dataset, so give a dataset each time you run it"
        unknown_asset = [Note("script.unknown_asset", error.message)]
        dataset = context.dataset(rule, SAMPLE_DATASET)
    timeframe = Timeframe.parse(dataset.version.timeframe)
    try:
        others, missing = references.find(context.ledger, [timeframe], rule), []
    except LabError as error:
        others, missing = [], [Note("script.reference", f"{error.message} {error.hint}")]
    builtin = all(each.builtin for each in (dataset, *others))
    by_date = {other.id: None in (dataset.version.closes_at, other.version.closes_at) for other in others}
    calls = [Call.to("run_sandbox_backtest", script=script_id, dataset=dataset.id, **choices.arguments)]
    if 1 < rule.variants <= MAX_VARIANTS:
        calls.append(Call.to("run_sandbox_sweep", script=script_id, dataset=dataset.id))
    if rule.variants <= MAX_VARIANTS and rule.language == "arena":  # Pine names no market to be proved on
        calls.insert(0 if builtin else len(calls), proof_call(script_id, rule, [dataset], builtin, dataset=dataset.id))
    if unknown_asset:  # the sample market is not the one that the author meant
        calls = [Call.to("list_sandbox_datasets"), *(call for call in calls if call.tool != "prove_sandbox_script")]
    if higher_timeframe := rule.not_longer_than(timeframe):
        caveat = f", but it needs a dataset with bars {'no longer' if rule.language == 'pine' else 'shorter'} than "
        caveat += str(higher_timeframe)
        calls = [Call.to("list_sandbox_datasets")]
    if missing:
        caveat, calls = ", but it reads a dataset that this home does not have", [Call.to("list_sandbox_datasets")]
    if isinstance(rule, PineRule):
        timeframe = higher_timeframe or timeframe
        readback, doubts = pine_readback.read_back(rule), pine_readback.flattery(rule)
        read = list(rule.program_on(Chart(timeframe, dataset.version.symbol)).inputs)
    else:
        readback = read_back(
            rule, values if choices.params else None, by_date=by_date if rule.asset and not caveat else None
        )
        traded = Timeframe.parse(rule.timeframe) if rule.timeframe else timeframe if rule.asset else None
        doubts, read = [*export_warnings(rule, traded), *lint.warnings(rule)], rule.expressions()
    return Validated(
        summary=f"The script is valid, with {counted(rule.variants, 'variant')}{caveat}.",
        script_id=script_id,
        language=rule.language,
        readback=readback,
        fingerprint=fingerprint(rule, values),
        variants=rule.variants,
        warmup_bars=int(warmups(read, values, Timeframe.parse(rule.timeframe or str(timeframe)))),
        tier=tier(rule),
        tier_reason=tier_reason(rule),
        warnings=[*unknown_asset, *missing, *doubts, *shortening_notes(context.ledger, [dataset])],
        next=calls,
    )
