"""Reads a point value or a fee out of TradingView's profits, where they rule out those of the export."""

from typing import NamedTuple

import numpy as np

from arenalab.core.arrays import Bools, Floats
from arenalab.core.bars import Costs, plain
from arenalab.core.shell import shell_word
from arenalab.tradingview.compare.align import Alignment
from arenalab.tradingview.export.costs import charged_bps, unit_fee_in_script
from arenalab.tradingview.export.spec import ExportSpec

_CURRENCY_TOLERANCE = 0.005  # the share by which a profit may change when a USDT market is reported in USD
_OTHER_POINT_VALUE = 0.05  # a point value differs from the export's by more than this share, or not at all
_FEWEST_FOR_FIT = 5  # trades, to fit a point value and two fees at once


class _Profits(NamedTuple):
    """TradingView's closed trades that show a profit and a full quantity. Each array has one value for each."""

    qty: Floats
    gain: Floats  # the quantity times the price's move in the trade's favour
    turnover: Floats  # the quantity times the sum of both prices
    profit: Floats

    @classmethod
    def of(cls, alignment: Alignment) -> "_Profits":
        rows = []
        for trade in (each.trade for each in alignment.listed):
            if trade.exit and trade.profit is not None and not trade.quantities[0].slack:
                qty, sign = trade.quantities[0].value, 1 if trade.side == "long" else -1
                move, prices = trade.exit.price - trade.entry.price, trade.exit.price + trade.entry.price
                if qty * prices > 0:
                    rows.append((qty, sign * qty * move, qty * prices, trade.profit))
        return cls(*np.array(rows).reshape(-1, 4).T)

    def unit_fees(self, costs: Costs) -> Floats:
        """What the export's commission for each contract takes from each trade."""
        return 2 * self.qty * (0.0 if unit_fee_in_script(costs) else costs.fee_per_unit)

    def explained_by(self, expected: Floats, point_value: float) -> Bools:
        return np.abs(expected - self.profit) <= 0.01 + _CURRENCY_TOLERANCE * np.abs(point_value * self.gain)

    def rule_out(self, costs: Costs) -> bool:
        """Whether most profits differ from those that the export's costs give."""
        expected = costs.point_value * (self.gain - costs.fee * self.turnover) - self.unit_fees(costs)
        return 2 * int(np.count_nonzero(~self.explained_by(expected, costs.point_value))) > len(self.qty)


def other_point_value(spec: ExportSpec, alignment: Alignment) -> str | None:
    """Sentences that name the point value which TradingView's profits imply, and how to set it. None if it is ours."""
    listed, costs = _Profits.of(alignment), spec.costs
    found = _point_value(listed, costs) if listed.rule_out(costs) else None
    if found is None or abs(found / costs.point_value - 1) <= _OTHER_POINT_VALUE:
        return None
    value, dataset = plain(float(f"{found:.4g}")), shell_word(f"{spec.symbol}:{spec.timeframe}")
    return (
        f"TradingView's profits imply a point value of {value}, but the dataset has {plain(costs.point_value)}. Run"
        f" `arenalab data set {dataset} --point-value {value}`, then export again."
    )


def _point_value(listed: _Profits, costs: Costs) -> float | None:
    """The point value that explains nearly all the profits: with the export's fees, or else with any fees."""
    net, unit_fees = listed.gain - costs.fee * listed.turnover, listed.unit_fees(costs)
    candidates = []
    if len(net) >= _FEWEST_FOR_FIT:
        terms = np.column_stack([listed.gain, listed.turnover, listed.qty])
        factors, _, rank, _ = np.linalg.lstsq(terms, listed.profit)
        candidates += [(float(factors[0]), terms @ factors)] if rank == len(factors) else []
    if len(net) > 1 and net.any():
        ratio = float(net @ (listed.profit + unit_fees) / (net @ net))
        candidates.insert(0, (ratio, ratio * net - unit_fees))
    fitting = (value for value, expected in candidates if listed.explained_by(expected, value).mean() > 0.9)
    return next((value for value in fitting if value > 0), None)


def other_fee(spec: ExportSpec, alignment: Alignment) -> str | None:
    """A sentence that names the fee which TradingView's profits imply. None unless most rule out the export's."""
    listed, costs = _Profits.of(alignment), spec.costs
    if not listed.rule_out(costs):
        return None
    paid = costs.point_value * listed.gain - listed.profit
    if listed.unit_fees(costs).any():
        implied = f"{plain(round(float(np.median(paid / listed.qty / 2)), 4))} a unit"
        return f"TradingView's profits imply a fee of {implied}, but the export sets {plain(costs.fee_per_unit)}."
    bps = plain(round(float(np.median(10_000 * paid / listed.turnover / costs.point_value)), 1))
    return (
        f"TradingView's profits imply a fee of {bps} bps a side, but the export sets {plain(charged_bps(costs))} bps."
    )
