"""Writes the Pine that checks the chart and the trades against the Lab's, and shows the outcome on the chart.

The trades are compared by their number and a checksum, so the export lists none of them.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from arenalab.core.bars import plain
from arenalab.core.notices import counted
from arenalab.core.times import DAY, iso
from arenalab.core.trades import Trade
from arenalab.passes.tier import tier
from arenalab.tradingview.export.literals import comment, literal, string
from arenalab.tradingview.export.spec import ExportSpec

HEADING = "Checks. They write a note on the chart, and change no trade."
_PRIME = 9_999_991  # its square is below 2**53, so the sums are exact in floats too
_MULTIPLIER = 7919
_COUNTERS = (
    "labMix(float labA, float labB) =>",
    f"    float labX = (labA * {_MULTIPLIER} + math.round(labB) % {_PRIME}) % {_PRIME}",
    f"    labX * labX % {_PRIME}",
    "var int labClosed = 0",
    "var int labCount = 0",
    "var float labSum = 0",
)


def check_lines(spec: ExportSpec) -> list[str]:
    """The last block of an export. Without the spec's `trades`, only the chart is checked."""
    counting, note = (_counting, _trades_note) if tier(spec.rule) == "fast" else (_counting_lots, _lots_note)
    cells = [*_chart_note(spec), *([] if spec.trades is None else note(spec, spec.trades))]
    return [
        comment(HEADING),
        "var bool labReaches = barTime <= FIRST",
        *([] if spec.trades is None else counting(spec)),
        "var table labNote = table.new(position.top_right, 1, 2)",
        "if barstate.islastconfirmedhistory or barstate.islast",
        *(f"    {line}" for line in cells),
    ]


def _chart_note(spec: ExportSpec) -> list[str]:
    timeframe, point_value = spec.timeframe, spec.costs.point_value
    other_timeframe = f"timeframe.in_seconds() != {timeframe.seconds}"
    if timeframe.months:
        other_timeframe = f"not timeframe.ismonthly or timeframe.multiplier != {timeframe.months}"
    faults = {
        other_timeframe: f"The timeframe must be {timeframe}.",
        "not labReaches": f"The chart must reach back to {iso(spec.first).removesuffix('T00:00:00Z')}.",
        f"math.abs(syminfo.pointvalue / {literal(point_value)} - 1) > 0.000001": (
            f"The point value is not the Lab's {plain(point_value)}."
        ),
        "math.abs(syminfo.mintick / TICK - 1) > 0.000001": f"The tick is not the Lab's {plain(spec.costs.tick)}.",
    }
    choices = "".join(f"{test} ? {string(text)} : " for test, text in faults.items())
    return [
        f'string labFault = {choices}""',
        'if labFault != ""',
        "    table.cell(labNote, 0, 1, labFault, bgcolor=color.orange)",
    ]


def _counting(spec: ExportSpec) -> list[str]:
    """Pine that adds each trade to the checksum as it closes, and those still open on the export's last bar."""

    def add(kind: str, first: str, exit_time: str, exit_price: str) -> list[str]:
        size = f"strategy.{kind}.size(labIndex)"
        size = f"{size} / STEP" if spec.compares_sizes else f"math.sign({size})"
        fills = f"labMix(labMix({exit_time}, strategy.{kind}.entry_price(labIndex) / TICK), {exit_price})"
        return [
            f"    for labIndex = {first} to strategy.{kind} - 1",
            "        labCount += 1",
            f"        labSum += labMix({fills}, {size})",
        ]

    exit_time = "barTime / 1000" if _has_times(spec) else "0"
    return [
        *_COUNTERS,
        "if strategy.closedtrades > labClosed and barTime <= LAST",
        *add("closedtrades", "labClosed", exit_time, "strategy.closedtrades.exit_price(labIndex) / TICK"),
        "labClosed := strategy.closedtrades",
        "if strategy.opentrades > 0 and barTime == LAST",
        *add("opentrades", "0", "0", "0"),
    ]


def _trades_note(spec: ExportSpec, trades: Sequence[Trade]) -> list[str]:
    return _note(spec, counted(len(trades), "trade"), len(trades), sum(_mixed(trade, spec) for trade in trades))


def _counting_lots(spec: ExportSpec) -> list[str]:
    """`_counting` for the general tier, where the checksum must not depend on how a lot is split into rows.

    Rows that follow each other with the same fills count once. Pine shows a fill at the close only on the next bar, so
    only the trades that closed before the export's last bar count.
    """
    of = "strategy.closedtrades.{}(labIndex)".format
    exit_time = "labExit / 1000" if _has_times(spec) else "0"
    prices = f"labMix(labMix({exit_time}, {of('entry_price')} / TICK), {of('exit_price')} / TICK)"
    steps = f"(math.round(math.abs({of('size')}) / STEP) % {_PRIME})"
    return [
        *_COUNTERS,
        "var float labLastKey = -1",
        "if strategy.closedtrades > labClosed",
        "    for labIndex = labClosed to strategy.closedtrades - 1",
        f"        int labExit = {of('exit_bar_index')} == bar_index ? barTime : barTime[1]",
        "        if labExit < LAST",
        f"            float labKey = labMix({prices}, math.sign({of('size')}))",
        "            if labKey != labLastKey",
        "                labCount += 1",
        f"                labSum := (labSum + labKey) % {_PRIME}",
        "            labLastKey := labKey",
        *[f"            labSum := (labSum + labKey * {steps}) % {_PRIME}"] * spec.compares_sizes,
        "labClosed := strategy.closedtrades",
    ]


def _lots_note(spec: ExportSpec, trades: Sequence[Trade]) -> list[str]:
    closed = [trade for trade in trades if trade.exit_reason != "open" and trade.exit_time < spec.last]
    unsized = replace(spec, compares_sizes=False)
    keys = [_mixed(trade, unsized) for trade in closed]
    distinct = [key for key, _ in groupby(keys)]
    sizes = sum(key * round(trade.qty / spec.costs.qty_step) for key, trade in zip(keys, closed, strict=True))
    checksum = (sum(distinct) + sizes * spec.compares_sizes) % _PRIME
    return _note(spec, f"{counted(len(closed), 'trade')} that closed before its last bar", len(distinct), checksum)


def _note(spec: ExportSpec, which: str, count: int, checksum: int) -> list[str]:
    theirs = f"the Lab's {which}{'' if spec.compares_sizes else ', sizes aside'}."
    texts = f"{string(f'Match: the chart has {theirs}')} : {string(f'No match with {theirs}')}"
    return [
        f"bool labMatch = labCount == {count} and labSum == {literal(checksum)}",
        f"table.cell(labNote, 0, 0, labMatch ? {texts}, bgcolor=labMatch ? color.lime : color.orange)",
    ]


def _has_times(spec: ExportSpec) -> bool:
    """TradingView may give a week or a month another date than the Lab does, so their trades go by price alone."""
    return spec.timeframe.seconds <= DAY


def _mixed(trade: Trade, spec: ExportSpec) -> int:
    """One trade's part of the checksum. The squaring makes it the same whichever sign `%` gives a remainder."""
    closed, sign, costs = trade.exit_reason != "open", 1 if trade.side == "long" else -1, spec.costs
    mixed = trade.exit_time if closed and _has_times(spec) else 0
    prices = (trade.entry_price / costs.tick, trade.exit_price / costs.tick if closed else 0)
    for value in (*prices, sign * trade.qty / costs.qty_step if spec.compares_sizes else sign):
        mixed = (mixed * _MULTIPLIER + round(value)) ** 2 % _PRIME
    return mixed
