"""Pairs each of the Lab's trades with TradingView's, and lists where they differ."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import NamedTuple

from arenalab.core.bars import plain
from arenalab.core.times import iso
from arenalab.core.trades import Trade
from arenalab.passes.tier import tier
from arenalab.tradingview.compare.lots import groups, joined_listing, joined_trade
from arenalab.tradingview.compare.time_zone import TimeConverter, TimeInterpretation
from arenalab.tradingview.export.spec import ExportSpec
from arenalab.tradingview.trade_list.models import ListedTrade, TradeList

_RELATIVE_TOLERANCE = 1e-12  # allows for the last digits of a float that was printed in full
_SCREEN_PLACES = 2  # the page is taken to show at least this many decimals of a quantity
_Fills = tuple[str, int, float, int | None, float | None]  # a trade's side, and the time and price of each fill


@dataclass(frozen=True)
class Difference:
    """One field of one trade that differs.

    `field` is `side`, `entry_time`, `entry_price`, `exit_time`, `exit_price` or `qty`, or it is `trade` if only one
    side has the trade. `trade` counts the Lab's trades from 1, `tradingview_trade` is the number in TradingView's
    list, and `time` is the entry time in UTC.
    """

    trade: int | None
    tradingview_trade: int | None
    time: str
    field: str
    lab: str | float | None
    tradingview: str | float | None


@dataclass(frozen=True)
class TimedTrade:
    """A listed trade with the open times of its bars, in seconds since 1970 UTC.

    `exit_time` is None if the trade is still open on the export's last bar.
    """

    trade: ListedTrade
    entry_time: int
    exit_time: int | None


@dataclass(frozen=True)
class TradePair:
    """One trade as the Lab and TradingView have it; either may lack it. `time` is its entry time."""

    time: int
    lab: Trade | None
    tradingview: TimedTrade | None
    differences: tuple[Difference, ...]


@dataclass(frozen=True)
class Alignment:
    """The trades of both sides up to the export's last bar, paired and in time order."""

    pairs: list[TradePair]
    trades_after_end: int  # listed trades that begin after the last bar, and are not compared
    rounded: bool  # some quantity agrees only at the precision shown

    @property
    def matched(self) -> int:
        """How many trades agree in every field."""
        return sum(not pair.differences for pair in self.pairs)

    @property
    def listed(self) -> list[TimedTrade]:
        """TradingView's trades, in time order."""
        return [pair.tradingview for pair in self.pairs if pair.tradingview]

    @property
    def differences(self) -> list[Difference]:
        """Every difference, earliest first."""
        return [difference for pair in self.pairs for difference in pair.differences]


class _Mismatch(NamedTuple):
    """A field of a trade, with its value on each side."""

    field: str
    lab: str | float | None
    tradingview: str | float | None


def align(
    trades: Sequence[Trade],
    listed: TradeList,
    converter: TimeConverter,
    interpretation: TimeInterpretation,
    spec: ExportSpec,
) -> Alignment:
    """Pair trades by their entry bar, and those left over by their side, entry price and exit bar."""
    timed = list(_timed_trades(trades, listed, converter, interpretation, spec.last))
    in_window = [each for each in timed if each.entry_time <= spec.last]
    after_end = len(timed) - len(in_window)
    places = max([_SCREEN_PLACES, *(qty.places for trade in listed.trades for qty in trade.quantities)])
    slack = 0.5 / 10.0**places if listed.from_screen else 0.0
    numbered = list(enumerate(trades, start=1))
    if tier(spec.rule) == "general":
        numbered, in_window = _cut_alike(numbered, in_window, slack)

    partners, unpaired = _partners([trade for _, trade in numbered], in_window)
    pairs = [
        _pair(number, trade, None if at is None else in_window[at], slack)
        for (number, trade), at in zip(numbered, partners, strict=True)
    ]
    pairs += [_only_in_tradingview(in_window[at]) for at in sorted(unpaired)]
    agreed = [
        (pair.lab, pair.tradingview.trade) for pair in pairs if pair.lab and pair.tradingview and not pair.differences
    ]
    rounded = any(not _same(lab.qty, qty.value) for lab, tradingview in agreed for qty in tradingview.quantities[:1])
    return Alignment(sorted(pairs, key=lambda pair: pair.time), after_end, rounded)


def _lab_fills(trade: Trade) -> _Fills:
    exit_time = _exit_time(trade)
    return trade.side, trade.entry_time, trade.entry_price, exit_time, None if exit_time is None else trade.exit_price


def _listed_fills(timed: TimedTrade) -> _Fills:
    trade = timed.trade
    exit_price = trade.exit.price if trade.exit and timed.exit_time is not None else None
    return trade.side, timed.entry_time, trade.entry.price, timed.exit_time, exit_price


def _cut_alike(
    numbered: list[tuple[int, Trade]], listed: list[TimedTrade], slack: float
) -> tuple[list[tuple[int, Trade]], list[TimedTrade]]:
    """Both lists, with the rows that have the same fills joined on each side."""
    ours = groups(numbered, lambda each: _lab_fills(each[1])).values()
    theirs = groups(listed, _listed_fills).values()
    return (
        [(parts[0][0], joined_trade([trade for _, trade in parts])) for parts in ours],
        [replace(parts[0], trade=joined_listing([each.trade for each in parts], slack)) for parts in theirs],
    )


def _partners(trades: list[Trade], listed: list[TimedTrade]) -> tuple[list[int | None], set[int]]:
    """For each of the Lab's trades the place of its partner in `listed`, and the places that are left over.

    The parts of one entry share its bar, so trades that agree in their exit as well are paired first.
    """
    partners: list[int | None] = [None] * len(trades)
    unpaired = set(range(len(listed)))
    ours, theirs = list(map(_lab_fills, trades)), list(map(_listed_fills, listed))
    for key in (lambda fills: fills, itemgetter(1), itemgetter(0, 2, 3)):
        waiting = groups([(key(theirs[at]), at) for at in sorted(unpaired, reverse=True)], itemgetter(0))
        for number, fills in enumerate(ours):
            if partners[number] is None and (candidates := waiting.get(key(fills))):
                partners[number] = taken = candidates.pop()[1]
                unpaired.remove(taken)
    return partners, unpaired


def _timed_trades(
    trades: Sequence[Trade], listed: TradeList, converter: TimeConverter, interpretation: TimeInterpretation, last: int
) -> Iterator[TimedTrade]:
    """Find the bars of each listed trade. Of two possible bars, take the one on which the Lab has that fill."""
    unclaimed = groups(trades[::-1], lambda trade: trade.entry_time)
    for trade in listed.trades:
        options = converter.bar_times(interpretation, trade.entry.time)
        entry_time = next((time for time in options if unclaimed.get(time)), options[0])
        lab, exit_time = unclaimed[entry_time].pop() if unclaimed.get(entry_time) else None, None
        if trade.exit:
            options = converter.bar_times(interpretation, trade.exit.time)
            exit_time = lab.exit_time if lab and _exit_time(lab) in options else options[-1]
            if trade.perhaps_open and exit_time == last and lab and _exit_time(lab) is None:
                exit_time = None
        yield TimedTrade(trade, entry_time, exit_time if exit_time is not None and exit_time <= last else None)


def _exit_time(trade: Trade) -> int | None:
    return None if trade.exit_reason == "open" else trade.exit_time


def _same(a: float, b: float, slack: float = 0.0) -> bool:
    return math.isclose(a, b, rel_tol=_RELATIVE_TOLERANCE, abs_tol=slack * (1 + 1e-9))


def _pair(number: int, lab: Trade, tradingview: TimedTrade | None, slack: float) -> TradePair:
    found = (
        _mismatches(lab, tradingview, slack)
        if tradingview
        else [_Mismatch("trade", f"{lab.side} at {plain(lab.entry_price)}", None)]
    )
    listed = tradingview.trade.number if tradingview else None
    differences = (Difference(number, listed, iso(lab.entry_time), *each) for each in found)
    return TradePair(lab.entry_time, lab, tradingview, tuple(differences))


def _only_in_tradingview(tradingview: TimedTrade) -> TradePair:
    trade = tradingview.trade
    shown = f"{trade.side} at {plain(trade.entry.price)}"
    return TradePair(
        tradingview.entry_time,
        None,
        tradingview,
        (Difference(None, trade.number, iso(tradingview.entry_time), "trade", None, shown),),
    )


def _mismatches(lab: Trade, tradingview: TimedTrade, slack: float) -> Iterator[_Mismatch]:
    trade, exit_time = tradingview.trade, _exit_time(lab)
    if lab.side != trade.side:
        yield _Mismatch("side", lab.side, trade.side)
    if lab.entry_time != tradingview.entry_time:
        yield _Mismatch("entry_time", iso(lab.entry_time), iso(tradingview.entry_time))
    if not _same(lab.entry_price, trade.entry.price):
        yield _Mismatch("entry_price", lab.entry_price, trade.entry.price)
    if exit_time != tradingview.exit_time:
        shown = ["open" if time is None else iso(time) for time in (exit_time, tradingview.exit_time)]
        yield _Mismatch("exit_time", shown[0], shown[1])
    if trade.exit and None not in (exit_time, tradingview.exit_time) and not _same(lab.exit_price, trade.exit.price):
        yield _Mismatch("exit_price", lab.exit_price, trade.exit.price)
    if wrong := [qty for qty in trade.quantities if not _same(lab.qty, qty.value, qty.slack or slack)]:
        yield _Mismatch("qty", lab.qty, wrong[0].value)
