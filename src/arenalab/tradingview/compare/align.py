"""Sets each of the Lab's trades beside TradingView's, and lists where they differ."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from arenalab.core.bars import plain
from arenalab.core.times import iso
from arenalab.core.trades import Trade
from arenalab.tradingview.compare.time_zone import Clock, Reading
from arenalab.tradingview.trade_list.models import ListedTrade, TradeList

_NOISE = 1e-12  # relative: the last digits of a float that was printed in full
_SCREEN_PLACES = 2  # the page is taken to show at least this many decimals of a quantity


@dataclass(frozen=True)
class Difference:
    """One field of one trade.

    `field` is `side`, `entry_time`, `entry_price`, `exit_time`, `exit_price`, `qty`, or `trade` for one that only one
    list has. `trade` counts the Lab's trades from 1, `tradingview_trade` is the list's number, and `time` the entry's.
    """

    trade: int | None
    tradingview_trade: int | None
    time: str
    field: str
    lab: str | float | None
    tradingview: str | float | None


@dataclass(frozen=True)
class Placed:
    """A listed trade with its times on the Lab's clock. `exit_time` is None if it is open at the window's end."""

    trade: ListedTrade
    entry_time: int
    exit_time: int | None


@dataclass(frozen=True)
class Pair:
    """A trade as each side has it."""

    time: int
    ours: Trade | None
    theirs: Placed | None
    differences: tuple[Difference, ...]


@dataclass(frozen=True)
class Alignment:
    """Every trade of the window in time order. `later` listed trades begin after it."""

    pairs: list[Pair]
    later: int
    rounded: bool  # some quantity agrees only at the precision shown

    @property
    def matched(self) -> int:
        return sum(not pair.differences for pair in self.pairs)

    @property
    def theirs(self) -> list[Placed]:
        return [pair.theirs for pair in self.pairs if pair.theirs]

    @property
    def differences(self) -> list[Difference]:
        return [difference for pair in self.pairs for difference in pair.differences]


def align(trades: Sequence[Trade], listed: TradeList, clock: Clock, reading: Reading, last: int) -> Alignment:
    """Pair trades by their entry bar, and those left over by their side and entry price or exit bar."""
    placed = list(_placed(trades, listed, clock, reading, last))
    within = [each for each in placed if each.entry_time <= last]
    places = max([_SCREEN_PLACES, *(qty.places for trade in listed.trades for qty in trade.quantities)])
    slack = 0.5 / 10.0**places if listed.from_screen else 0.0

    by_entry = {each.entry_time: at for at, each in reversed(list(enumerate(within)))}
    partners = [by_entry.get(trade.entry_time) for trade in trades]
    spare = set(range(len(within))).difference(partners)
    by_rest = {(within[at].trade.side, within[at].trade.entry.price, within[at].exit_time): at for at in spare}
    pairs = []
    for number, (trade, at) in enumerate(zip(trades, partners, strict=True), start=1):
        if at is None:
            at = by_rest.pop((trade.side, trade.entry_price, _exit_time(trade)), None)
            spare -= {at}
        pairs.append(_pair(number, trade, None if at is None else within[at], slack))
    pairs += [_extra(within[at]) for at in sorted(spare)]
    agreed = [(pair.ours, pair.theirs.trade) for pair in pairs if pair.ours and pair.theirs and not pair.differences]
    rounded = any(not _same(ours.qty, theirs.quantities[0].value) for ours, theirs in agreed)
    return Alignment(sorted(pairs, key=lambda pair: pair.time), len(placed) - len(within), rounded)


def _placed(trades: Sequence[Trade], listed: TradeList, clock: Clock, reading: Reading, last: int) -> Iterator[Placed]:
    """Where a listed time can mean two bars, it is taken as the one on which the Lab has that fill."""
    unclaimed = {trade.entry_time: trade for trade in trades}
    for trade in listed.trades:
        options = clock.times(reading, trade.entry.time)
        entered = next((time for time in options if time in unclaimed), options[0])
        ours, left = unclaimed.pop(entered, None), None
        if trade.exit:
            options = clock.times(reading, trade.exit.time)
            left = ours.exit_time if ours and _exit_time(ours) in options else options[-1]
        yield Placed(trade, entered, left if left is not None and left <= last else None)


def _exit_time(trade: Trade) -> int | None:
    return None if trade.exit_reason == "open" else trade.exit_time


def _same(a: float, b: float, slack: float = 0.0) -> bool:
    return math.isclose(a, b, rel_tol=_NOISE, abs_tol=slack * (1 + 1e-9))


def _pair(number: int, ours: Trade, theirs: Placed | None, slack: float) -> Pair:
    found = _fields(ours, theirs, slack) if theirs else [("trade", f"{ours.side} at {plain(ours.entry_price)}", None)]
    listed = theirs.trade.number if theirs else None
    differences = (Difference(number, listed, iso(ours.entry_time), *each) for each in found)
    return Pair(ours.entry_time, ours, theirs, tuple(differences))


def _extra(theirs: Placed) -> Pair:
    trade = theirs.trade
    shown = f"{trade.side} at {plain(trade.entry.price)}"
    return Pair(
        theirs.entry_time, None, theirs, (Difference(None, trade.number, iso(theirs.entry_time), "trade", None, shown),)
    )


def _fields(ours: Trade, theirs: Placed, slack: float) -> Iterator[tuple[str, str | float, str | float]]:
    trade, left = theirs.trade, _exit_time(ours)
    if ours.side != trade.side:
        yield "side", ours.side, trade.side
    if ours.entry_time != theirs.entry_time:
        yield "entry_time", iso(ours.entry_time), iso(theirs.entry_time)
    if not _same(ours.entry_price, trade.entry.price):
        yield "entry_price", ours.entry_price, trade.entry.price
    if left != theirs.exit_time:
        shown = ["open" if time is None else iso(time) for time in (left, theirs.exit_time)]
        yield "exit_time", shown[0], shown[1]
    if trade.exit and None not in (left, theirs.exit_time) and not _same(ours.exit_price, trade.exit.price):
        yield "exit_price", ours.exit_price, trade.exit.price
    if wrong := [qty for qty in trade.quantities if not _same(ours.qty, qty.value, qty.slack or slack)]:
        yield "qty", ours.qty, wrong[0].value
