"""Warnings about the run of a Pine strategy: what flatters it, and where it was not run as on TradingView."""

import re
from collections.abc import Iterator

import numpy as np

from arenalab.core.bars import plain
from arenalab.core.errors import Note
from arenalab.core.notices import counted, percent
from arenalab.core.progress import Progress
from arenalab.ir.program import Reason
from arenalab.judge.pine import future
from arenalab.judge.results import BacktestResult, MarketRun
from arenalab.languages.pine import Concern
from arenalab.languages.pine.source import Source
from arenalab.languages.pine_rules.readback import flattery
from arenalab.languages.pine_rules.reading import with_values
from arenalab.languages.pine_rules.rule import PineRule
from arenalab.stats.metrics import compounded

RUN_FAILED = "proof.run_failed"
_LEVERAGE = 1.5  # times equity, from which it is worth a warning
_TINY = 0.01  # of equity
_PAIR = re.compile(r"\w{2,}?(USD[TC]?|EUR|GBP|JPY|CHF|CAD|AUD|NZD|BTC|ETH)")


def script_warnings(run: BacktestResult, backtest: bool = True) -> list[Note]:
    """The warnings that concern the script and not one market. There are none for ArenaScript.

    A proof has refused a script that sees the future, so only a `backtest` checks for that.
    """
    if not isinstance(run.rule, PineRule):
        return []
    rule, first = with_values(run.rule, run.values), run.legs[0]
    harmless = () if any(future.looks_ahead(rule, leg.bars) for leg in run.legs) else (Concern.LOOKAHEAD,)
    seen = future.measured(first, Progress(), quick=True) if backtest else None
    if seen:
        seen = Note(seen.code, f"{seen.message} These figures mean nothing, and it cannot be judged.")
    return [
        *filter(None, [seen]),
        *flattery(rule, harmless),
        *_costs(rule, first),
        *_trailing(rule, run),
        *_currency(rule, run),
        *_tiny_size(rule, run),
    ]


def _costs(rule: PineRule, run: MarketRun) -> Iterator[Note]:
    costs = run.replay.costs
    own = rule.own_costs(costs)
    differs = (own.charged_bps, own.slippage_ticks, own.fee_per_unit) != (
        costs.charged_bps,
        costs.slippage_ticks,
        costs.fee_per_unit,
    )
    if differs and (rule.properties["commission_value"] or rule.properties["slippage"]):
        beside = f", beside {plain(costs.fee_per_unit)} a unit" * bool(costs.fee_per_unit)
        beside += f", beside {plain(rule.fee_per_order)} an order" * bool(rule.fee_per_order)
        yield Note(
            "pine.other_costs",
            f"The run paid {plain(costs.charged_bps)} bps and {counted(costs.slippage_ticks, 'tick')} a side{beside}. "
            "That is not what the script sets, so TradingView shows other figures.",
        )


def _trailing(rule: PineRule, run: BacktestResult) -> Iterator[Note]:
    """A trailing stop that fills on the bar of its best price earns from the path that TradingView assumes."""
    reason = Reason.TRAILING_STOP.name.lower()
    legs = [leg for leg in run.legs if leg.replay.ambiguous and reason in leg.replay.exit_reasons]
    if count := sum(trade.ambiguous and trade.exit_reason == reason for leg in legs for trade in leg.trades):
        lines = ", ".join(str(call.line) for call in rule.script.orders if "trail_" in call.text)
        lines = lines or ", ".join(str(call.line) for call in rule.script.orders if call.function == "strategy.exit")
        cautious = float(np.mean([compounded(leg.series.returns) for leg in run.legs]))
        yield Note(
            "pine.trailing_path",
            f"Line {lines[:60]}: {counted(count, 'trailing exit')} filled on the very bar that moved the stop, at a "
            "price that rests on the path assumed inside that bar. With each such doubt settled for the worse, the "
            f"return is about {percent(cautious)} and not {percent(run.metrics.net_return)}.",
        )


def _currency(rule: PineRule, run: BacktestResult) -> Iterator[Note]:
    """A dataset names no currency. A pair's symbol ends with it, and any other market is taken to be in dollars."""
    currency, span = rule.properties["currency"], rule.script.properties["currency"].span
    pairs = (_PAIR.fullmatch(leg.bars.symbol) for leg in run.legs)
    if currency != "NONE" and any(currency != (pair[1] if pair else "USD") for pair in pairs):
        line = Source(rule.text).line((span or rule.script.header).start)
        yield Note(
            "pine.currency",
            f"Line {line}: the account is in {currency}, and the Lab converts no currency. If the market is priced in "
            "another, TradingView's profits differ, and so do quantities that come from cash or equity.",
        )


def _tiny_size(rule: PineRule, run: BacktestResult) -> Iterator[Note]:
    """A script that names no size trades 1 unit, so its return rounds to 0 whether or not it earns."""
    size = rule.script.properties["default_qty_value"]
    largest = max(leg.replay.max_leverage for leg in run.legs)
    if 0 < largest < _TINY and not (size.span or size.overridden):
        yield Note(
            "pine.tiny_size",
            f"The position never passed {plain(float(f'{100 * largest:.2g}'))}% of equity, so returns and drawdowns "
            "look tiny. Set initial_capital, or default_qty_type and default_qty_value, in strategy() or properties.",
        )


def market_warnings(run: MarketRun) -> list[Note]:
    """The warning on leverage, which Pine does not cap unless the script sets a margin."""
    if (reached := run.replay.max_leverage) <= _LEVERAGE:
        return []
    message = f"The position reached {reached:.3g} times equity. Lower the size, or raise initial_capital."
    return [Note("run.leverage_exceeded", message)]


def why_no_trades(rule: PineRule, run: MarketRun) -> list[str]:
    """Sentences on what may have kept the script from trading."""
    if not rule.entries(run.bars):
        return ["With these inputs, on these bars' timeframe, the script never calls strategy.entry or strategy.order."]
    sentences = []
    if rule.script.date_tests and not rule.open_dates:
        line = rule.script.date_tests[0].line
        sentences.append(f"The date range on line {line} may leave out these bars; set its inputs in params.")
    if run.replay.unfunded:
        sentences.append("Equity did not cover its entry orders; set margin_long and margin_short in properties.")
    return sentences or ["No entry order filled."] * (not run.replay.no_size)
