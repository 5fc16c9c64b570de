"""Checks whether TradingView's List of Trades equals the Lab's trades, and says where and why it differs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from arenalab.core.bars import Bars, plain
from arenalab.core.notices import counted
from arenalab.core.times import iso, zone_name
from arenalab.core.trades import Trade
from arenalab.tradingview.compare.align import Alignment, Difference, align
from arenalab.tradingview.compare.diagnose import FailedComparison, likely_cause
from arenalab.tradingview.compare.profits import other_fee, other_point_value
from arenalab.tradingview.compare.time_zone import TimeConverter
from arenalab.tradingview.export.spec import ExportSpec
from arenalab.tradingview.trade_list.models import TradeList

__all__ = ["MAX_DIFFERENCES", "Comparison", "Difference", "compare"]

MAX_DIFFERENCES = 10


@dataclass(frozen=True)
class Comparison:
    """The result of comparing two lists of trades.

    `tradingview_trades` counts the listed trades that begin by the export's last bar. `differences` has the earliest
    `MAX_DIFFERENCES`. `display_zone` is the time zone that the list was read in. It is None if the list's times carry
    their own offsets, if they were matched by date, or if no trade confirms a zone.
    """

    match: bool
    matched: int
    lab_trades: int
    tradingview_trades: int
    differences: list[Difference]
    diagnosis: str
    display_zone: str | None


def compare(
    spec: ExportSpec, bars: Bars, trades: Sequence[Trade], listed: TradeList, utc_offset: str | None
) -> Comparison:
    """Check the side, times, prices and quantity of every trade. The exit of a trade that is still open is not
    compared.

    `bars` runs from the spec's first bar to its last. `utc_offset` is the chart's time zone, as an offset or a name, or
    None to infer it.
    """
    if listed.month_first:  # no date shows which part is the day, so the Lab's trades decide
        readings = (replace(listed, month_first=None), listed.month_first)
        return max((compare(spec, bars, trades, each, utc_offset) for each in readings), key=lambda each: each.matched)
    converter = TimeConverter(bars, trades, listed.trades)
    interpretation = converter.inferred() if utc_offset is None else converter.given(zone_name(utc_offset))
    alignment = align(trades, listed, converter, interpretation, spec)
    differences = alignment.differences
    match = bool(alignment.pairs) and not differences
    if match:
        sentences = list(_describe_match(spec, trades, alignment))
    elif not listed.trades:
        sentences = ["The list is empty, so it confirms nothing.", _why_empty(spec, trades)]
    elif not differences:
        sentences = [
            f"Neither the Lab nor TradingView has a trade in the {spec.noun}ed period, so nothing is confirmed."
        ]
    else:
        cause = None
        if utc_offset is not None and (better := converter.inferred()) != interpretation:
            gain = align(trades, listed, converter, better, spec).matched - alignment.matched
            if gain > len(trades) / 10:
                found = f"fit {better.zone}" if better.zone else "fit when read by date"
                cause = f"Likely cause: another time zone. The list's times {found}. Leave utc_offset out."
        sentences = [_describe_first(differences[0]), cause or likely_cause(FailedComparison(spec, bars, alignment))]
    if later := alignment.trades_after_end:
        begin, are = ("begins", "is") if later == 1 else ("begin", "are")
        sentences.append(
            f"{counted(later, 'listed trade')} {begin} after the {spec.noun}'s last bar, {iso(spec.last)}, and {are}"
            " not compared."
        )
    zone_confirmed = utc_offset is not None or any(pair.lab and pair.tradingview for pair in alignment.pairs)
    return Comparison(
        match,
        alignment.matched,
        sum(pair.lab is not None for pair in alignment.pairs),
        len(alignment.listed),
        differences[:MAX_DIFFERENCES],
        " ".join(sentences),
        interpretation.zone if zone_confirmed else None,
    )


def _describe_match(spec: ExportSpec, trades: Sequence[Trade], alignment: Alignment) -> Iterator[str]:
    count, still_open = alignment.matched, sum(trade.exit_reason == "open" for trade in trades)
    subject = "The only trade agrees" if count == 1 else f"All {count:,} trades agree"
    yield f"{subject} in side, times, prices and quantity."
    if count < len(trades):
        yield "Rows that have the same entry and the same exit count as one trade."
    if still_open == 1:
        yield f"The last trade is still open on the {spec.noun}'s last bar, so only its entry is compared."
    elif still_open:
        yield f"{still_open} trades are still open on the {spec.noun}'s last bar, so only their entries are compared."
    if alignment.rounded:
        yield "Some quantities are shown rounded, and agree at that precision. A downloaded list has them in full."
    if point_value := other_point_value(spec, alignment):
        yield f"Profits differ, though. {point_value}"
    elif fee := other_fee(spec, alignment):
        yield f"Profits differ, though, so the costs may have been changed. {fee}"


def _why_empty(spec: ExportSpec, trades: Sequence[Trade]) -> str:
    if not trades:
        return f"The Lab has no trade in the {spec.noun}ed period either."
    return f"Likely cause: no rows were copied, or the chart has too little history to reach {iso(spec.first)}."


def _describe_first(difference: Difference) -> str:
    if difference.field == "trade":
        who = "the Lab" if difference.lab else "TradingView"
        return f"First difference: only {who} enters {difference.lab or difference.tradingview} on {difference.time}."
    lab, tradingview = (
        each if isinstance(each, str) else plain(each or 0) for each in (difference.lab, difference.tradingview)
    )
    field = "quantity" if difference.field == "qty" else difference.field.replace("_", " ")
    return (
        f"First difference: the {field} of trade {difference.trade} is {lab} in the Lab"
        f" and {tradingview} in TradingView."
    )
