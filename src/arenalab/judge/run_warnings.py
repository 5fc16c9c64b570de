"""Warnings about a run whose figures may mislead, and the reasons why a run made no trades."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np

from arenalab.core.bars import plain
from arenalab.core.errors import Note, quoted
from arenalab.core.income import has_income
from arenalab.core.notices import counted
from arenalab.core.times import iso
from arenalab.engine.run import evaluate
from arenalab.ir.expr import Kind, Op, operands
from arenalab.ir.fingerprint import bind
from arenalab.ir.rule import Measure
from arenalab.judge.clock_warnings import clock_warnings
from arenalab.judge.order_warnings import order_warnings
from arenalab.judge.pine.warnings import script_warnings, why_no_trades
from arenalab.judge.results import BacktestResult, MarketRun
from arenalab.languages.arena.readback import describe, let_names
from arenalab.languages.pine_rules.rule import PineRule
from arenalab.passes.tier import tier
from arenalab.passes.warmup import warmups

FEW_TRADES = 30
_NAMED = 4
_IDLE = 0.05  # the share of the capital from which it is worth a warning


def run_warnings(run: BacktestResult, ids: Sequence[str] = ()) -> list[Note]:
    """The warnings for a run. On several markets (`ids`), each kind is given once, for the first that has it."""
    if len(run.legs) == 1:
        return [*script_warnings(run), *_warnings(run.legs[0])]
    kinds: dict[str, list[str]] = defaultdict(list)
    for name, leg in zip(ids, run.legs, strict=True):
        for note in _warnings(leg):
            if note.code != "run.few_trades" or run.metrics.trades < FEW_TRADES:
                kinds[note.code].append(f"{name}: {note.message}")
    return [*script_warnings(run), *idle_capital(run, ids)] + [
        Note(code, f"{first} This also applies to {counted(len(others), 'other market')}." if others else first)
        for code, (first, *others) in kinds.items()
    ]


def idle_capital(run: BacktestResult, ids: Sequence[str]) -> Iterator[Note]:
    """A warning if some markets of a list have bars for only part of the period."""
    coverage = run.coverage
    if (idle := 1 - fmean(coverage)) >= _IDLE:
        shortest = coverage.index(min(coverage))
        first, last = (iso(time)[:10] for time in run.legs[shortest].times[[0, -1]])
        yield Note(
            "run.idle_capital",
            f"The markets' histories differ, so on average {idle:.0%} of the capital lay idle on markets that had no "
            f"bars. {ids[shortest]} has the fewest, from {first} to {last}. Buy-and-hold lies idle in the same way.",
        )


def _warnings(run: MarketRun) -> list[Note]:
    replay, found = run.replay, []
    if not len(replay.pnl):
        found.append(Note("run.no_trades", f"No trades. {' '.join(_why_no_trades(run))}"))
    else:
        if replay.closed < FEW_TRADES:
            message = f"Only {counted(replay.closed, 'closed trade')}. Under {FEW_TRADES}, the figures are mostly luck."
            found.append(Note("run.few_trades", message))
        if dropped := _dropped(run):
            found.append(Note("run.signals_dropped", " ".join(dropped)))
    found += [*(_tiny_distances(run) if run.rule.language == "arena" else []), *order_warnings(run)]
    if replay.ambiguous:
        also = ", or rest in another way on the sequence of its prices" * (tier(run.rule) == "general")
        message = (
            f"{replay.ambiguous} of {replay.closed} exits touched both the stop and the target in one bar{also}. "
            "The figures assume TradingView's path inside the bar; a proof prices those exits at the stop."
        )
        found.append(Note("run.ambiguous_exits", message))
    if has_income(run.bars, replay.costs):
        dividends, carry = (float(running[-1]) for running in replay.dividends_and_carry)
        if dividends or carry:
            amounts = [f"{dividends:+,.2f} of dividends"] * bool(dividends) + [f"{-carry:+,.2f} of carry"] * bool(carry)
            message = (
                f"The figures include {' and '.join(amounts)}, which the list of trades and TradingView leave out."
            )
            found.append(Note("run.dividends_and_carry", message))
    if replay.ruined:
        stops = not isinstance(run.rule, PineRule) or run.rule.program(run.bars).settings.stops_at_ruin
        then = "so the position was closed and trading stopped" if stops else "though Pine trades on"
        found.append(Note("run.ruined", f"Equity fell to 0 or less, {then}."))
    return [*found, *clock_warnings(run.rule, run.bars)]


def _tiny_distances(run: MarketRun) -> list[Note]:
    """A stop of `0.02`, meant as 2%, is two cents."""
    fixed = {
        name: bind(amount.value, run.values).value
        for side in run.rule.sides.values()
        for name, amount in side.every_distance
        if amount.measure is Measure.PRICE and amount.value.kind is Kind.CONSTANT
    }
    usual_range = float(np.median(run.bars.high - run.bars.low)) if fixed else 0.0
    return [
        Note(
            "run.tiny_distance",
            f"{name} is {plain(distance)} in price units, and a usual bar spans {usual_range:.4g}. For a percentage, "
            "write it with a % sign.",
        )
        for name, distance in fixed.items()
        if distance < usual_range / 10
    ]


def _dropped(run: MarketRun) -> list[str]:
    sides, sentences = list(run.rule.sides.values()) if run.rule.language == "arena" else [], []
    if count := run.replay.no_size:
        step = plain(run.replay.costs.qty_step)
        varies = any(side.size.value.kind is not Kind.CONSTANT for side in sides)
        fault = "had a size that was undefined or under" if varies else "could not pay for"
        sentences.append(
            f"{counted(count, 'signal')} {fault} one quantity step ({step}). Raise the capital or the size."
        )
        costs = run.replay.costs
        if costs.point_value > 1 and any(side.size.measure is not Measure.UNITS for side in sides):
            sentences.append(
                f"One contract is worth about {np.median(run.bars.close) * costs.point_value:,.0f}. To trade it on "
                "margin, write 'size: 1 units', or raise the cap on other sizes with 'leverage: N'."
            )
    if count := run.replay.no_distance:
        what = "a level or a distance" if any(side.levels for side in sides) else "a stop or target distance"
        sentences.append(f"{counted(count, 'signal')} had {what} that was undefined or not above 0.")
    return sentences


def _why_no_trades(run: MarketRun) -> list[str]:
    if isinstance(run.rule, PineRule):
        return [*why_no_trades(run.rule, run), *_dropped(run), *_too_few_bars(run)]
    names, sentences, signals = let_names(run.rule), [], []
    for direction, side in run.rule.sides.items():
        parts = operands(Op.AND, side.entry)
        held = [truths[run.first :] for truths in evaluate(parts, run.values, run.bars)]
        counts = {
            quoted(describe(part, names), 120): int(truths.sum()) for part, truths in zip(parts, held, strict=True)
        }
        signals.append(np.all(held, axis=0))
        if never := [text for text, count in counts.items() if not count]:
            sentences.append(f"In the {direction} entry, {' and '.join(never[:_NAMED])} never held.")
        elif not signals[-1].any():
            each = "; ".join(f"{text} on {count} bars" for text, count in list(counts.items())[:_NAMED])
            sentences.append(f"The parts of the {direction} entry never held on the same bar ({each}).")
    if priced := any(side.priced for side in run.rule.sides.values()):
        sentences += ["The price never reached the level of an entry order while it waited."] * bool(np.any(signals))
    if not priced and len(signals) == 2 and (both := np.count_nonzero(signals[0] & signals[1])):
        sentences.append(f"{both} signals were dropped because long and short fired on the same bar and cancelled.")
    sentences += _dropped(run)
    if any(truths[-1] for truths in signals):
        sentences.append("There is a signal on the last bar, but no later bar to fill it on.")
    return [*sentences, *_too_few_bars(run)]


def _too_few_bars(run: MarketRun) -> Iterator[str]:
    if (warmup := int(warmups(run.rule.reads(run.bars), run.values, run.bars))) >= len(run.bars) - 1:
        yield f"The rule needs {warmup} bars to warm up, and there are only {len(run.bars)}."
