"""Whether TradingView's List of Trades is the Lab's run, and if not, where and why it differs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from arenalab.core.bars import Bars, plain
from arenalab.core.times import iso, zone_name
from arenalab.core.trades import Trade
from arenalab.tradingview.compare.align import Alignment, Difference, align
from arenalab.tradingview.compare.diagnose import Evidence, likely_cause, other_fee
from arenalab.tradingview.compare.time_zone import Clock
from arenalab.tradingview.export.spec import ExportSpec
from arenalab.tradingview.trade_list.models import TradeList

__all__ = ["MAX_DIFFERENCES", "Comparison", "Difference", "compare"]

MAX_DIFFERENCES = 10


@dataclass(frozen=True)
class Comparison:
    """`tradingview_trades` counts those that begin by the window's end. `differences` has the earliest ones.

    `display_zone` is the zone that the list was read in: None if its times carry their own, if they were matched by
    date, or if no trade bears a zone out.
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
    """Check side, times, prices and quantity of every trade. Of a trade open at the end, the exit is not compared.

    `bars` runs from the spec's first bar to its last. `utc_offset` may also be the name of a zone.
    """
    clock = Clock(bars, trades, listed.trades)
    reading = clock.inferred() if utc_offset is None else clock.given(zone_name(utc_offset))
    alignment = align(trades, listed, clock, reading, spec.last)
    differences = alignment.differences
    match = bool(alignment.pairs) and not differences
    if match:
        sentences = list(_agreement(spec, trades, alignment))
    elif not listed.trades:
        sentences = ["The list is empty, so it confirms nothing.", _why_empty(spec, trades)]
    elif not differences:
        sentences = ["Neither the Lab nor TradingView has a trade in the window, so nothing is confirmed."]
    else:
        cause = None
        if utc_offset is not None and (better := clock.inferred()) != reading:
            gain = align(trades, listed, clock, better, spec.last).matched - alignment.matched
            if gain > len(trades) / 10:
                found = f"fit {better.zone}" if better.zone else "fit when read by date"
                cause = f"Likely cause: another time zone, since the list's times {found}; leave utc_offset out."
        sentences = [_first(differences[0]), cause or likely_cause(Evidence(spec, bars, alignment))]
    if alignment.later:
        count = "1 listed trade begins" if alignment.later == 1 else f"{alignment.later:,} listed trades begin"
        sentences.append(f"{count} after the window's last bar, {iso(spec.last)}, outside the comparison.")
    borne_out = utc_offset is not None or any(pair.ours and pair.theirs for pair in alignment.pairs)
    return Comparison(
        match,
        alignment.matched,
        len(trades),
        len(alignment.theirs),
        differences[:MAX_DIFFERENCES],
        " ".join(sentences),
        reading.zone if borne_out else None,
    )


def _agreement(spec: ExportSpec, trades: Sequence[Trade], alignment: Alignment) -> Iterator[str]:
    yield f"Every trade ({len(trades):,}) agrees in side, times, prices and quantity."
    if trades[-1].exit_reason == "open":
        yield "The last is open at the window's end, so only its entry is compared."
    if alignment.rounded:
        yield "Some quantities are shown rounded and agree at that precision; the downloaded file has them in full."
    if (fee := other_fee(spec, alignment)) is not None:
        yield (
            f"Profits differ, though, as with changed costs: TradingView's imply a fee of {plain(fee)} bps, and the"
            f" export's is {plain(spec.costs.fee_bps)}."
        )


def _why_empty(spec: ExportSpec, trades: Sequence[Trade]) -> str:
    if not trades:
        return "The Lab has no trade in this window either."
    return f"Likely cause: no rows were copied, or the chart has too little history to reach {iso(spec.first)}."


def _first(difference: Difference) -> str:
    if difference.field == "trade":
        who = "the Lab" if difference.lab else "TradingView"
        return f"First difference: only {who} enters {difference.lab or difference.tradingview} on {difference.time}."
    lab, theirs = (
        each if isinstance(each, str) else plain(each or 0) for each in (difference.lab, difference.tradingview)
    )
    return (
        f"First difference: the {difference.field.replace('_', ' ')} of trade {difference.trade} is {lab} in the Lab"
        f" and {theirs} in TradingView."
    )
