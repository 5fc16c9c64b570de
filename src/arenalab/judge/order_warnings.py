"""Warnings about a run's sizes and exits: leverage, idle cash, an exit that never fired, and exits by the clock."""

from collections.abc import Iterator

import numpy as np

from arenalab.core.arrays import Ints
from arenalab.core.bars import plain
from arenalab.core.errors import Note, quoted
from arenalab.core.notices import counted
from arenalab.core.periods import trading_clock, trading_days
from arenalab.core.times import DAY
from arenalab.engine.run import evaluate
from arenalab.ir.expr import Expr, Kind, Op, column, operands, walk
from arenalab.ir.fingerprint import bind
from arenalab.ir.position import reading_position
from arenalab.ir.rule import Measure, Side
from arenalab.judge.pine.warnings import market_warnings
from arenalab.judge.results import MarketRun
from arenalab.judge.signal_warnings import odd_sizes, wrong_sides
from arenalab.languages.arena.readback import describe, let_names
from arenalab.languages.arena.readback_orders import clock_text
from arenalab.passes.lower import first_late_open

_LEVERAGE_SLACK = 1.05  # an order is sized before it fills, so a gap alone takes it a little past its cap
_UNSPENT = 0.1


def order_warnings(run: MarketRun) -> list[Note]:
    """The warnings for a run on one market."""
    if run.rule.language == "pine":
        return [*market_warnings(run), *_unspent(run), *_margin(run)]
    kinds = (wrong_sides, odd_sizes, _leverage, _unspent, _idle_exits, _next_session, _early_days, _margin)
    return [note for kind in kinds for note in kind(run)]


def _leverage(run: MarketRun) -> Iterator[Note]:
    rule, reached, costs = run.rule, run.replay.max_leverage, run.replay.costs
    uncapped = rule.pyramiding > 1 or any(side.size.measure is Measure.UNITS for side in rule.sides.values())
    if uncapped and reached > rule.leverage * _LEVERAGE_SLACK:
        yield Note(
            "run.leverage_exceeded",
            f"The position reached {reached:,.2f} times equity, and the rule's leverage is {plain(rule.leverage)}. "
            "Sizes in units have no cap, and entries that add are capped one by one. Lower the size or raise the "
            "capital.",
        )
    if rule.leverage > 1 and reached > _LEVERAGE_SLACK and not (costs.long_carry_bps or costs.short_carry_bps):
        yield Note(
            "run.leverage_without_carry",
            f"The position reached {reached:.3g} times equity, and borrowing cost nothing. The user can state that "
            "cost with `arenalab data set --long-carry-bps` and `--short-carry-bps`.",
        )


def _unspent(run: MarketRun) -> Iterator[Note]:
    """Rounding down to whole steps loses half a step on average, which is much if a size buys only a few."""
    replay, share = run.replay, run.replay.unspent
    sizes = [side.size for side in run.rule.sides.values()] if share is None else []
    if share is None and len(replay.pnl) and len({*sizes}) == 1 and sizes[0].measure is Measure.PERCENT:
        costs, signals = replay.costs, replay.entry_bars - 1
        asked = run.equity[signals - run.first] * bind(sizes[0].value, run.values).value / 100
        steps = asked / (run.bars.close[signals] * (1 + costs.fee) * costs.point_value * costs.qty_step)
        share = float(np.mean(1 - np.floor(steps + 1e-6) / np.maximum(steps, 1)))
    if share and share > _UNSPENT:
        yield Note(
            "run.whole_units",
            f"Quantities are rounded down to steps of {plain(replay.costs.qty_step)}, which left {share:.0%} of the "
            "asked size in cash on average. Raise the capital.",
        )


def _exits_of(side: Side) -> dict[str, object]:
    """A side's exits, by the reason that each gives a trade."""
    return {
        "condition": side.exit,
        **side.distances,
        **side.exit_levels,
        "breakeven": side.breakeven,
        "scale_out": side.scale_outs,
        "flat_at": side.flat_at,
        "timeout": side.timeout,
    }


def _idle_exits(run: MarketRun) -> Iterator[Note]:
    if not len(run.replay.pnl):
        return
    sides, fired = run.rule.sides.values(), run.replay.exit_reasons
    idle = dict.fromkeys(name for side in sides for name, is_set in _exits_of(side).items() if is_set)
    names = [name for name in idle if name not in fired]
    if "condition" in idle and "condition" in fired:  # one line of several may still never hold
        parts = [*dict.fromkeys(part for side in sides if side.exit for part in operands(Op.OR, side.exit))]
        parts = [part for part in parts if len(parts) > 1 and not reading_position([part])]
        held = evaluate(parts, run.values, run.replay.bars) if parts else []
        never = (part for part, truths in zip(parts, held, strict=True) if not truths[run.first :].any())
        names += [quoted(describe(part, let_names(run.rule)), 80) for part in never][:3]
    if names:
        listed = ", ".join("the exit condition" if name == "condition" else name for name in names)
        share = max((bind(part.share, run.values).value for side in sides for part in side.scale_outs), default=0)
        step, advice = run.replay.costs.qty_step, "Check that this is what you meant."
        if "scale_out" in names and 0 < np.abs(run.replay.quantities()).max() * share / 100 < step * (1 - 1e-6):
            advice = f"A scale_out's share is less than one quantity step ({plain(step)}). Raise the size."
        yield Note("run.exit_never_fired", f"No trade was closed by {listed}. {advice}")


def _reads_time_of_day(condition: Expr) -> bool:
    return any(
        node in (column("hour"), column("minute")) or (node.op is Op.CLOCK_TEST and ":" in node.name)
        for node in walk([condition])
        if node.kind is not Kind.CONSTANT
    )


def _session_numbers(run: MarketRun) -> Ints:
    """For each bar, a number that changes where the trading day does and the market has been shut."""
    bars = run.bars
    reopens = (np.diff(trading_days(bars)) > 0) & (np.diff(bars.time) > bars.timeframe.seconds)
    return np.append(0, np.cumsum(reopens))


def _next_session(run: MarketRun) -> Iterator[Note]:
    """An exit that holds on a session's last bar fills at the next session's open, after the night's gap."""
    by_clock = {
        (direction, reason)
        for direction, side in run.rule.sides.items()
        for reason, condition in (("condition", side.exit), ("signal_exit", side.signal_exit and side.entry))
        if condition and not side.exit_at_close and _reads_time_of_day(condition)
    }
    if not by_clock or not run.bars.timeframe.intraday:
        return
    sessions, exits = _session_numbers(run), run.replay.exit_bars
    overnight = sessions[exits] != sessions[np.maximum(exits - 1, 0)]
    if count := sum(
        late and (each.side, each.exit_reason) in by_clock for each, late in zip(run.trades, overnight, strict=True)
    ):
        yield Note(
            "run.exit_next_session",
            f"{counted(int(count), 'exit')} by the clock came on a session's last bar, and so filled at the next "
            "session's open. The figures include those nights. To be flat by the close, use flat_at.",
        )


def _early_days(run: MarketRun) -> Iterator[Note]:
    for flat_at in dict.fromkeys(side.flat_at for side in run.rule.sides.values() if side.flat_at):
        days, seconds = np.divmod(trading_clock(run.bars)[run.first :], DAY)
        late, time = seconds >= first_late_open(flat_at, run.bars), clock_text(flat_at)
        ends = np.flatnonzero(np.diff(days))  # the last bar of each day but the last, which the window may cut short
        if late.all():
            advice = f"Its clock is {run.bars.timezone}, with 24 hours: 3:55 pm is 15:55."
            advice = advice if run.bars.timeframe.intraday else "Use shorter bars."
            yield Note("run.flat_at", f"Every bar ends at or after {time}, so flat_at allows no entry. {advice}")
        elif len(early := ends[~late[ends]]):
            held = np.count_nonzero(run.replay.quantities()[early])
            yield Note(
                "run.flat_at",
                f"{counted(len(early), 'trading day')} ended before {time} ({run.bars.timezone}), "
                f"and a position stayed open overnight on {held} of them.",
            )


def _margin(run: MarketRun) -> Iterator[Note]:
    if count := run.replay.unfunded:
        yield Note("run.unfunded", f"The broker rejected {counted(count, 'entry order')} that equity could not cover.")
    if "margin_call" in run.replay.exit_reasons:
        yield Note("run.margin_call", "Equity did not cover the margin, so the broker closed some of the position.")
