"""The settings that a new dataset takes from its market, so that a second import cannot lower a market's costs."""

import math
from dataclasses import replace

import numpy as np

from arenalab.core.bars import Bars, Costs
from arenalab.core.errors import Note
from arenalab.data import files
from arenalab.data.datasets import current
from arenalab.data.markets import Market
from arenalab.data.settings import DEFAULT_FEE_BPS
from arenalab.data.updates import merged_dividends
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Version

_IN_BPS = ("fee_bps", "slippage_bps", "spread_bps", "long_carry_bps", "short_carry_bps")
_HIGH_FEE_BPS = 30
_SAME_SCALE = 0.01  # prices this close are the same prices, from another feed
_SAME_CONTRACT = 0.25  # prices further apart than this are those of another instrument, with its own point value


def inherited(ledger: Ledger, market: Market, version: Version, training: Bars) -> Version:
    """The version with the highest costs that its market has under any name, and the market's times of day."""
    others = [each for each in current(ledger).values() if each.symbol in market.symbols and not each.derived_from]
    if not others:
        return version
    others.sort(key=lambda each: (each.dataset == version.dataset, each.symbol == version.symbol, each.id))
    for other in (each for each in others if each.timezone == version.timezone):  # the nearest relative comes last
        day_starts, closes_at = other.day_starts or version.day_starts, other.closes_at or version.closes_at
        version = replace(version, day_starts=day_starts, closes_at=closes_at)
    in_prices = [each for each in others if each.slippage_ticks or each.fee_per_unit or each.point_value]
    scaled = [(each.costs, _price_scale(files.read_if_intact(ledger.home, each), training)) for each in in_prices]
    highest = {name: max(getattr(each.costs, name) for each in others) for name in _IN_BPS}
    return version.with_costs(replace(_converted(version.costs, scaled), **highest))


def fee_notes(fee_bps: float, reported: float | None) -> list[Note]:
    """Notes on a new dataset's fee, if it is not the one `reported` by the source or the default, or if it is high."""
    notes = []
    if fee_bps != (own := reported or DEFAULT_FEE_BPS):
        whose = "the source's" if reported else "the default"
        message = f"The fee is {fee_bps:g} bps a side, not {whose} {own:g}, because the market already has that fee."
        notes.append(Note("data.fee_inherited", message))
    if fee_bps > _HIGH_FEE_BPS:
        message = (
            f"A fee of {fee_bps:g} bps a side is high, and few rules can pay it. An exchange reports the fee of its "
            "smallest accounts. If you pay less, set yours with `arenalab data set --fee-bps`."
        )
        notes.append(Note("data.high_fee", message))
    return notes


def with_markets_dividends(ledger: Ledger, market: Market, bars: Bars) -> Bars:
    """The bars with the dividends that their market has in this timeframe, so that a copy cannot shed them.

    They are taken over, on the new price scale, only if these prices drop by them too. Adjusted prices do not.
    """
    for other in current(ledger).values():
        if other.symbol not in market.symbols or not other.dividends or other.timeframe != str(bars.timeframe):
            continue
        if not (known := files.read_if_intact(ledger.home, other)):
            continue
        _, ours, theirs = np.intersect1d(bars.time, known.time, assume_unique=True, return_indices=True)
        known, scales = known.take(theirs), bars.close[ours] / known.close[theirs]
        if known.dividends is not None and len(paid := np.flatnonzero(known.dividends[1:]) + 1):
            yields = known.dividends[paid] / known.close[paid - 1]
            if np.median(np.abs(scales[paid] / scales[paid - 1] - 1) / yields) < 0.5:
                rescaled = replace(known, dividends=known.dividends * np.append(scales[0], scales[:-1]))
                bars = replace(bars, dividends=merged_dividends(bars, bars, rescaled))
    return bars


def _converted(costs: Costs, scaled: list[tuple[Costs, float]]) -> Costs:
    """The costs with the others' point value, slippage in ticks and fee per unit, on this dataset's price scale."""
    point_value, slippage, unit_fee = costs.point_value, 0, 0.0
    for other, scale in scaled:
        if other.point_value != 1 and abs(scale - 1) <= _SAME_CONTRACT:
            point_value = other.point_value
    for other, scale in scaled:
        slippage = max(slippage, math.ceil(other.slippage_ticks * other.tick * scale / costs.tick * (1 - _SAME_SCALE)))
        factor = point_value / other.point_value * (1 if abs(scale - 1) <= _SAME_SCALE else scale)
        unit_fee = max(unit_fee, float(f"{other.fee_per_unit * factor:.6g}"))
    return replace(costs, point_value=point_value, slippage_ticks=slippage, fee_per_unit=unit_fee)


def _price_scale(other: Bars | None, training: Bars) -> float:
    """The new price divided by the other dataset's, at one time on the new training bars. It is 1 if those are lost."""
    if other is None:
        return 1.0
    at = max(other.count_before(int(training.time[-1]) + training.timeframe.seconds) - 1, 0)
    same_time = max(training.count_before(other.timeframe.end(int(other.time[at]))) - 1, 0)
    return float(training.close[same_time] / other.close[at])
