"""Guesses why two lists of trades differ, from the pattern of their differences.

Each check returns its explanation, or None if its pattern does not fit. All of them are heuristics. A price
is NaN where it is sealed.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.core.bars import Bars, plain
from arenalab.core.notices import counted
from arenalab.core.times import DAY, iso
from arenalab.ir.program import Term
from arenalab.languages.pine_rules.rule import PineRule
from arenalab.tradingview.compare.align import Alignment, TradePair
from arenalab.tradingview.compare.profits import other_fee, other_point_value
from arenalab.tradingview.export.spec import ExportSpec

_MIN_TRADES = 3  # fewer trades than this show no pattern
_HEIKIN_ASHI_BARS = 40  # such an open is a mean of earlier bars, each with half the weight of the next
_OWN_SETTINGS = (
    "If the strategy's Inputs or Properties were changed on the chart, give the same values as `params` and "
    "`properties`."
)
_FEED_TOLERANCE = 0.005  # two feeds of one market are taken to differ by less than this share


class ListedEntries(NamedTuple):
    """TradingView's entries from the export's first bar on. Each array has one value for each entry."""

    times: Ints  # seconds since 1970 UTC
    prices: Floats
    signs: Ints  # 1 for long, -1 for short
    bar_indices: Ints  # the bar of the Lab's data that the entry falls in


@dataclass(frozen=True, eq=False)
class FailedComparison:
    """A comparison that found differences, with what the checks need to explain them."""

    spec: ExportSpec
    bars: Bars
    alignment: Alignment

    @cached_property
    def entries(self) -> ListedEntries:
        """TradingView's entries, placed on the Lab's bars."""
        known = [each for each in self.alignment.listed if each.entry_time >= self.spec.first]
        times = np.array([each.entry_time for each in known], np.int64)
        signs = np.array([1 if each.trade.side == "long" else -1 for each in known], np.int64)
        prices = np.array([each.trade.entry.price for each in known])
        return ListedEntries(times, prices, signs, np.searchsorted(self.bars.time, times, side="right") - 1)

    @property
    def differing(self) -> list[TradePair]:
        """The pairs of trades that differ, earliest first."""
        return [pair for pair in self.alignment.pairs if pair.differences]


def likely_cause(failed: FailedComparison) -> str:
    """The explanation of the first check that fits, or else a general one."""
    checks = (
        _built_in_market,
        _margin_call,
        _heikin_ashi,
        _shorter_timeframe,
        _other_prices,
        _point_value,
        _longer_timeframe,
        _incomplete_list,
        _short_history,
        _prices_between_ticks,
        _other_quantities,
    )
    cause = next(filter(None, (check(failed) for check in checks)), None) or (
        "Likely cause: some bars differ between TradingView's feed and your data, or the Pine script or the list was"
        " edited."
    )
    return cause if failed.spec.exported else f"{cause} {_OWN_SETTINGS}"


def _built_in_market(failed: FailedComparison) -> str | None:
    if not failed.spec.builtin:
        return None
    return (
        "Likely cause: this is a built-in market. Its prices are made up or adjusted, so TradingView does not have"
        " them. Fetch or import real bars, and export again."
    )


def _margin_call(failed: FailedComparison) -> str | None:
    has_margin = any(failed.spec.rule.properties.get(name) for name in ("margin_long", "margin_short"))
    if has_margin or not any(each.trade.margin_call for each in failed.alignment.listed):
        return None
    return (
        "Likely cause: changed margin settings. The list has a margin call. In the strategy's Properties, set both"
        " margins back to 0."
    )


def _heikin_ashi(failed: FailedComparison) -> str | None:
    """TradingView's entries are at the opens of Heikin Ashi bars, and not at the real ones."""
    bars, entries, costs = failed.bars, failed.entries, failed.spec.costs
    back = np.arange(1, _HEIKIN_ASHI_BARS + 1)
    earlier = np.maximum(entries.bar_indices[:, None] - back, 0)
    opens = ((bars.open + bars.high + bars.low + bars.close) / 4)[earlier] @ 0.5**back
    prices = entries.prices - entries.signs * costs.slippage_ticks * costs.tick
    fits = (np.abs(prices - opens) <= costs.tick) & (np.abs(prices - bars.open[entries.bar_indices]) > costs.tick)
    if len(fits) < _MIN_TRADES or np.mean(fits) < 0.5:
        return None
    return (
        "Likely cause: a Heikin Ashi chart. TradingView's entries are at Heikin Ashi opens, which are averages that "
        "nobody could trade at, so its figures flatter the strategy. Switch the chart to plain candles."
    )


def _shorter_timeframe(failed: FailedComparison) -> str | None:
    """TradingView enters between the opens of the Lab's bars, at prices that those bars did reach."""
    bars, entries = failed.bars, failed.entries
    times, prices, at = entries.times, entries.prices, entries.bar_indices
    if len(times) < _MIN_TRADES:
        return None
    slip = (failed.spec.costs.slippage_ticks + 0.5) * failed.spec.costs.tick
    if bars.timeframe.intraday:
        between = np.mean(times != bars.time[at]) > 0.2
    else:
        hours = {each.trade.entry.time.clock % DAY for each in failed.alignment.listed}
        between = len(hours) > 3 or np.mean(times != bars.time[at]) > 0.2
    outside = np.maximum(bars.low[at] - prices, prices - bars.high[at]) - slip - _FEED_TOLERANCE * prices
    if not between or np.mean(outside > 0) > 0.5:
        return None
    return (
        "Likely cause: another timeframe or other trading hours. TradingView enters at times when none of the"
        f" {bars.timeframe} bars of your data opens."
    )


def _prices_before_slippage(failed: FailedComparison) -> Floats:
    """Where the Lab would fill each of TradingView's entries: at its bar's open or close.

    An order with a level has a price only where the Lab entered on that bar too. It is NaN elsewhere.
    """
    entries, costs = failed.entries, failed.spec.costs
    ours = {pair.lab.entry_time: pair.lab.entry_price for pair in failed.alignment.pairs if pair.lab}
    filled = np.array([ours.get(int(time), np.nan) for time in entries.times])
    prices = failed.bars.open[entries.bar_indices]
    if isinstance(rule := failed.spec.rule, PineRule):
        if any(each.limit != Term.UNDEFINED or each.stop != Term.UNDEFINED for each in rule.entries(failed.bars)):
            return np.asarray(filled - entries.signs * costs.slippage_ticks * costs.tick)
        return failed.bars.close[entries.bar_indices] if rule.properties["process_orders_on_close"] else prices
    for name, side in rule.sides.items():
        own = entries.signs == (1 if name == "long" else -1)
        if side.priced:
            prices[own] = (filled - entries.signs * costs.slippage_ticks * costs.tick)[own]
        elif side.entry_at_close:
            prices[own] = failed.bars.close[entries.bar_indices[own]]
    return prices


def _other_prices(failed: FailedComparison) -> str | None:
    """TradingView's entry prices are not those at which the Lab's entries fill on the same bars."""
    spec, prices, signs = failed.spec, failed.entries.prices, failed.entries.signs
    opens = _prices_before_slippage(failed)
    known = np.isfinite(opens)
    opens, prices, signs = opens[known], prices[known], signs[known]
    slipped = np.rint(signs * (prices - opens) / spec.costs.tick)
    if len(prices) < 2 or np.mean(slipped == spec.costs.slippage_ticks) >= 0.5:
        return None
    ratios, usual = prices / opens, float(np.median(slipped))
    gap = float(np.median(np.abs(ratios - 1)))
    if usual >= 0 and np.mean(slipped == usual) > 0.9:
        return (
            f"Likely cause: changed costs. TradingView's fills slip by {counted(round(usual), 'tick')},"
            f" but the {spec.noun} sets {counted(spec.costs.slippage_ticks, 'tick')}. Reset the strategy's Properties."
        )
    if gap > 0.001 and np.median(np.abs(np.diff(ratios))) < min(gap / 10, _FEED_TOLERANCE / 5 * abs(np.median(ratios))):
        return (
            f"Likely cause: adjusted prices. TradingView's prices stay near {np.median(ratios):.4g} times those of"
            " your data. Adjust both for splits and dividends, or neither."
        )
    if gap < _FEED_TOLERANCE:
        return (
            "Likely cause: another feed of this symbol. TradingView's prices differ from those of your data by about"
            f" {gap:.3%}. In TradingView, pick the exchange or broker that your data came from."
        )
    return f"Likely cause: another symbol. TradingView's prices are unlike those of {spec.symbol}."


def _point_value(failed: FailedComparison) -> str | None:
    found = other_point_value(failed.spec, failed.alignment)
    return found and f"Likely cause: the point value. {found}"


def _longer_timeframe(failed: FailedComparison) -> str | None:
    """TradingView's entry times lie on a coarser grid than the Lab's."""
    lab_times = [pair.lab.entry_time for pair in failed.alignment.pairs if pair.lab]
    times = failed.entries.times
    if min(len(lab_times), len(times)) < 2 * _MIN_TRADES or 2 * failed.alignment.matched > len(times):
        return None
    if np.gcd.reduce(np.diff(times)) <= np.gcd.reduce(np.diff(lab_times)):
        return None
    return f"Likely cause: another timeframe, longer than the {failed.spec.timeframe} of your data."


def _incomplete_list(failed: FailedComparison) -> str | None:
    """Trades are missing, and the list's own numbers or its early end show that rows were left out."""
    if any(pair.tradingview for pair in failed.differing) or not (listed := failed.alignment.listed):
        return None
    skips = listed[-1].trade.number > len(listed)
    if not skips and failed.differing[0].time < listed[-1].entry_time:
        return None
    return (
        "Likely cause: the list is incomplete. Every trade in it agrees, but some are missing. Copy or download all"
        " its rows. TradingView keeps only the last 9,000 trades."
    )


def _short_history(failed: FailedComparison) -> str | None:
    """The first trades differ, and from some point on only quantities do."""
    pairs = failed.alignment.pairs
    unlike = [at for at, pair in enumerate(pairs) if any(each.field != "qty" for each in pair.differences)]
    if failed.alignment.listed:
        if (
            not unlike
            or unlike[0] > 0
            or unlike[-1] == len(pairs) - 1
            or (pairs[0].lab and pairs[0].tradingview and len(unlike) == 1)
        ):
            return None
        if len(unlike) < unlike[-1] / 4:
            return None
    if not failed.spec.exported:
        return (
            f"Likely cause: the chart's history does not begin with your data, on {iso(failed.spec.first)}. If it "
            "begins later, give its first bar as `first_bar`. If earlier, import the bars before."
        )
    return (
        "Likely cause: too little history for the indicators to warm up. The chart must reach back to"
        f" {iso(failed.spec.first)}. If your plan holds too few bars, export a run with a later start."
    )


def _prices_between_ticks(failed: FailedComparison) -> str | None:
    """Most of the data's closes are not whole multiples of the tick."""
    tick = failed.spec.costs.tick
    ticks = failed.bars.close[np.isfinite(failed.bars.close)] / tick
    if (
        not len(ticks)
        or np.mean(np.abs(ticks - np.rint(ticks)) > 0.01) < 0.5
        or other_fee(failed.spec, failed.alignment) is not None
    ):
        return None
    return (
        f"Likely cause: your data has adjusted prices that lie between ticks of {plain(tick)}. TradingView may round"
        " such prices before it values a position, or decides whether a bar's high or low came first. Use unadjusted"
        " prices on both sides."
    )


def _other_quantities(failed: FailedComparison) -> str | None:
    """The first trade that differs does so only in its quantity."""
    if any(each.field != "qty" for each in failed.differing[0].differences):
        return None
    if fee := other_fee(failed.spec, failed.alignment):
        return f"Likely cause: changed costs. {fee} Reset the strategy's Properties."
    return (
        "Likely cause: changed costs, capital or currency in the strategy's Properties, or a quantity step other than"
        f" {plain(failed.spec.costs.qty_step)} on TradingView's symbol."
    )
