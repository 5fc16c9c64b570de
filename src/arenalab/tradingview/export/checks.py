"""Writes the Pine that checks the chart and the trades against the Lab's, and shows the outcome on the chart.

The trades are compared by their number and a checksum, so the export lists none of them.
"""

from collections.abc import Sequence

from arenalab.core.bars import plain
from arenalab.core.notices import counted
from arenalab.core.times import DAY, iso
from arenalab.core.trades import Trade
from arenalab.tradingview.export.literals import comment, literal, string
from arenalab.tradingview.export.spec import ExportSpec

HEADING = "Checks. They write a note on the chart, and change no trade."
_PRIME = 9_999_991  # its square is below 2**53, so the sums are exact in floats too
_MULTIPLIER = 7919


def check_lines(spec: ExportSpec) -> list[str]:
    """The last block of an export. Without the spec's `trades`, only the chart is checked."""
    cells = [*_chart_note(spec), *([] if spec.trades is None else _trades_note(spec, spec.trades))]
    return [
        comment(HEADING),
        "var bool labReaches = barTime <= FIRST",
        *([] if spec.trades is None else _counting(spec)),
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
        "labMix(float labA, float labB) =>",
        f"    float labX = (labA * {_MULTIPLIER} + math.round(labB) % {_PRIME}) % {_PRIME}",
        f"    labX * labX % {_PRIME}",
        "var int labClosed = 0",
        "var int labCount = 0",
        "var float labSum = 0",
        "if strategy.closedtrades > labClosed and barTime <= LAST",
        *add("closedtrades", "labClosed", exit_time, "strategy.closedtrades.exit_price(labIndex) / TICK"),
        "labClosed := strategy.closedtrades",
        "if strategy.opentrades > 0 and barTime == LAST",
        *add("opentrades", "0", "0", "0"),
    ]


def _trades_note(spec: ExportSpec, trades: Sequence[Trade]) -> list[str]:
    checksum = sum(_mixed(trade, spec) for trade in trades)
    theirs = f"the Lab's {counted(len(trades), 'trade')}{'' if spec.compares_sizes else ', sizes aside'}."
    texts = f"{string(f'Match: the chart has {theirs}')} : {string(f'No match with {theirs}')}"
    return [
        f"bool labMatch = labCount == {len(trades)} and labSum == {literal(checksum)}",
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
