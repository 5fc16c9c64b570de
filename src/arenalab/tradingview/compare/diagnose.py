"""Names the likely cause of a difference from its pattern. Each test gives a sentence, or None if it does not fit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.core.bars import Bars, plain
from arenalab.core.times import DAY, iso
from arenalab.tradingview.compare.align import Alignment, Pair
from arenalab.tradingview.export.spec import ExportSpec

_ENOUGH = 3  # trades, before a pattern counts
_NEAR = 0.005  # two feeds of one market are taken to differ by less than this share
_CONVERSION = 0.005  # the share of a profit that a report in USD of a market in USDT may move it by


@dataclass(frozen=True, eq=False)
class Evidence:
    """An alignment, and how TradingView's entries lie on the Lab's bars."""

    spec: ExportSpec
    bars: Bars
    alignment: Alignment

    @cached_property
    def entries(self) -> tuple[Ints, Floats, Ints, Ints]:
        """For each listed entry that the Lab has bars for: its time, its price, its sign, and the bar it falls in."""
        known = [each for each in self.alignment.theirs if each.entry_time >= self.spec.first]
        times = np.array([each.entry_time for each in known], np.int64)
        signs = np.array([1 if each.trade.side == "long" else -1 for each in known], np.int64)
        prices = np.array([each.trade.entry.price for each in known])
        return times, prices, signs, np.searchsorted(self.bars.time, times, side="right") - 1

    @property
    def wrong(self) -> list[Pair]:
        return [pair for pair in self.alignment.pairs if pair.differences]


def likely_cause(evidence: Evidence) -> str:
    """The first cause that fits."""
    tests = (_built_in, _margin, _timeframe, _prices, _longer_timeframe, _incomplete, _history, _off_grid, _sizes)
    return next(filter(None, (test(evidence) for test in tests)), None) or (
        "Likely cause: some bars differ between TradingView's feed and the Lab's data, or the script or the list was"
        " edited."
    )


def other_fee(spec: ExportSpec, alignment: Alignment) -> float | None:
    """The fee in bps that TradingView's profits imply, if most of them rule out the export's."""
    implied, compared = [], 0
    for placed in alignment.theirs:
        trade = placed.trade
        if trade.exit and trade.profit is not None and not trade.quantities[0].slack:
            qty, sign = trade.quantities[0].value, 1 if trade.side == "long" else -1
            gross, turnover = (
                sign * qty * (trade.exit.price - trade.entry.price),
                qty * (trade.exit.price + trade.entry.price),
            )
            compared += 1
            if turnover > 0 and abs(gross - spec.costs.fee * turnover - trade.profit) > 0.01 + _CONVERSION * abs(gross):
                implied.append(10_000 * (gross - trade.profit) / turnover)
    return round(float(np.median(implied)), 1) + 0.0 if 2 * len(implied) > compared else None


def _built_in(evidence: Evidence) -> str | None:
    if not evidence.spec.builtin:
        return None
    return (
        "Likely cause: this is a built-in market, whose made-up or adjusted prices TradingView does not have; fetch or"
        " import real bars and export again."
    )


def _margin(evidence: Evidence) -> str | None:
    if not any(each.trade.margin_call for each in evidence.alignment.theirs):
        return None
    return "Likely cause: changed margin settings, since the list has a margin call; set both margins back to 0."


def _timeframe(evidence: Evidence) -> str | None:
    """Entries between the Lab's bars, at prices that those bars did reach."""
    bars, (times, prices, _, at) = evidence.bars, evidence.entries
    if len(times) < _ENOUGH:
        return None
    slip = (evidence.spec.costs.slippage_ticks + 0.5) * evidence.spec.costs.tick
    if bars.timeframe.intraday:
        between = np.mean(times != bars.time[at]) > 0.2
    else:
        hours = {each.trade.entry.time.clock % DAY for each in evidence.alignment.theirs}
        between = len(hours) > 3 or np.mean(times != bars.time[at]) > 0.2
    if not between or np.median(np.maximum(bars.low[at] - prices, prices - bars.high[at]) - slip - _NEAR * prices) > 0:
        return None
    return (
        f"Likely cause: another timeframe or other trading hours, since TradingView trades between the {bars.timeframe}"
        " bars of the Lab."
    )


def _prices(evidence: Evidence) -> str | None:
    """Entries fill at a bar's open, so they show what TradingView's bars were."""
    spec, (_, prices, signs, at) = evidence.spec, evidence.entries
    opens = evidence.bars.open[at]
    slipped = np.rint(signs * (prices - opens) / spec.costs.tick)
    if len(prices) < 2 or np.mean(slipped == spec.costs.slippage_ticks) >= 0.5:
        return None
    ratios, usual = prices / opens, float(np.median(slipped))
    gap = float(np.median(np.abs(ratios - 1)))
    if usual >= 0 and np.mean(slipped == usual) > 0.9:
        return (
            f"Likely cause: changed costs, since TradingView's fills slip {plain(usual)} ticks and the export's"
            f" {spec.costs.slippage_ticks}; reset the strategy's Properties."
        )
    if gap > 0.001 and np.median(np.abs(np.diff(ratios))) < min(gap / 10, _NEAR / 5 * abs(np.median(ratios))):
        return (
            f"Likely cause: adjusted prices, since TradingView's stay near {np.median(ratios):.4g} times the Lab's;"
            " adjust both for splits and dividends, or neither."
        )
    if gap < _NEAR:
        return (
            f"Likely cause: another feed of this symbol, since TradingView's prices lie about {gap:.3%} from the Lab's;"
            " pick the exchange or broker that the data came from."
        )
    return f"Likely cause: another symbol, since TradingView's prices are unlike those of {spec.symbol}."


def _longer_timeframe(evidence: Evidence) -> str | None:
    """Listed entries on a coarser grid than the Lab's own."""
    ours = [pair.ours.entry_time for pair in evidence.alignment.pairs if pair.ours]
    times = evidence.entries[0]
    if min(len(ours), len(times)) < 2 * _ENOUGH or 2 * evidence.alignment.matched > len(times):
        return None
    if np.gcd.reduce(np.diff(times)) <= np.gcd.reduce(np.diff(ours)):
        return None
    return f"Likely cause: another timeframe, longer than the Lab's {evidence.spec.timeframe}."


def _incomplete(evidence: Evidence) -> str | None:
    """Trades are missing, and the list's own numbers or its early end show that rows were left out."""
    if any(pair.theirs for pair in evidence.wrong) or not (theirs := evidence.alignment.theirs):
        return None
    skips = theirs[-1].trade.number > len(theirs)
    if not skips and evidence.wrong[0].time < theirs[-1].entry_time:
        return None
    return (
        "Likely cause: the list is incomplete, since every trade in it agrees; copy or download all its rows"
        " (TradingView keeps only the last 9,000 trades)."
    )


def _history(evidence: Evidence) -> str | None:
    """The first trades differ, and from some point on only quantities do."""
    pairs = evidence.alignment.pairs
    unlike = [at for at, pair in enumerate(pairs) if any(each.field != "qty" for each in pair.differences)]
    if evidence.alignment.theirs:
        if (
            not unlike
            or unlike[0] > 0
            or unlike[-1] == len(pairs) - 1
            or (pairs[0].ours and pairs[0].theirs and len(unlike) == 1)
        ):
            return None
        if len(unlike) < unlike[-1] / 4:
            return None
    return (
        f"Likely cause: too little history for the warm-up, since the chart must reach back to"
        f" {iso(evidence.spec.first)}; export a run with a later start if your plan holds too few bars."
    )


def _off_grid(evidence: Evidence) -> str | None:
    tick = evidence.spec.costs.tick
    ticks = evidence.bars.close / tick
    if np.mean(np.abs(ticks - np.rint(ticks)) > 0.01) < 0.5 or other_fee(evidence.spec, evidence.alignment) is not None:
        return None
    return (
        f"Likely cause: adjusted prices that lie between ticks of {plain(tick)}, which TradingView may round before it"
        " values a position or orders a bar's high and low; use unadjusted prices on both sides."
    )


def _sizes(evidence: Evidence) -> str | None:
    if any(each.field != "qty" for each in evidence.wrong[0].differences):
        return None
    if (fee := other_fee(evidence.spec, evidence.alignment)) is not None:
        return (
            f"Likely cause: changed costs, since TradingView's profits imply a fee of {plain(fee)} bps and the export's"
            f" is {plain(evidence.spec.costs.fee_bps)}; reset the strategy's Properties."
        )
    return (
        "Likely cause: changed costs, capital or currency in the strategy's Properties, or a quantity step other than"
        f" {plain(evidence.spec.costs.qty_step)} on TradingView's symbol."
    )
