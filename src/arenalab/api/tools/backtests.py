"""Backtests and sweeps, as results."""

import time
from typing import Any

from arenalab.api.context import Context, Found, Target, time_of
from arenalab.api.csv_files import write_all_trades, write_trades
from arenalab.api.results import Backtest, Call, Ranked, Sweep
from arenalab.api.tools.guide import proof_call
from arenalab.core.errors import Note
from arenalab.core.notices import percent
from arenalab.data.datasets import label
from arenalab.ir.grid import MAX_VARIANTS, Grid
from arenalab.judge import backtest as explore
from arenalab.judge.models import Attempts, MarketResult, Ranking
from arenalab.judge.results import BacktestResult
from arenalab.judge.run_warnings import run_warnings
from arenalab.judge.training_window import DateRange
from arenalab.judge.universe import Universe
from arenalab.passes import lint
from arenalab.stats.deflated import best_of_luck

NOTICE = (
    "This describes the past, on training bars. It is no verdict: only a proof (prove_sandbox_script) judges a rule."
)


def backtest(
    context: Context, script: str, target: Target, params: dict[str, float] | None, start: str | None, end: str | None
) -> Backtest:
    rule = context.rule(script)
    found, single = context.find(target, rule), Grid.single(rule, params)
    universe = Universe.of(context.ledger, found.listed, DateRange(time_of(start, "start"), time_of(end, "end")))
    run, attempts = explore.backtest(context.ledger, universe, single, context.progress)
    shared, trades = _shared(context, found, run, attempts), [leg.trades for leg in run.legs]
    calls = [_proof(shared["script_id"], found, target)] if rule.variants <= MAX_VARIANTS else [Call.to("start_here")]
    if 1 < rule.variants <= MAX_VARIANTS:
        same = {**found.arguments, "start": start, "end": end, **target.cost_arguments}
        calls.append(Call.to("run_sandbox_sweep", script=shared["script_id"], **same))
    made = f"{percent(run.metrics.net_return)} in {run.metrics.trades} closed trades" if any(trades) else "no trades"
    return Backtest(
        summary=f"On past training bars of {shared['dataset']} it made {made} (buy-and-hold: "
        f"{percent(run.buy_and_hold.net_return)}); only a proof judges.",
        params=dict(run.values),
        metrics=run.metrics,
        score=run.score,
        events=run.events,
        open_trade=sum(map(len, trades)) > run.metrics.trades,
        trades_file=str(write_all_trades(context.home, found.ids, trades)),
        next=calls,
        **shared,
    )


def sweep(
    context: Context,
    script: str,
    target: Target,
    start: str | None,
    end: str | None,
    top: int,
    rank_by: Ranking,
    device: str,
) -> Sweep:
    began, rule = time.perf_counter(), context.rule(script)
    found, grid = context.find(target, rule), Grid.whole(rule)
    universe = Universe.of(context.ledger, found.listed, DateRange(time_of(start, "start"), time_of(end, "end")))
    swept = explore.sweep(context.ledger, universe, grid, rank_by, top, device, context.progress)
    best, luck = swept.best, best_of_luck(swept.attempts.total)
    shared = _shared(context, found, best, swept.attempts)
    if 0 < best.score < luck:
        message = (
            f"The leader scores {best.score:.2f}, and luck alone reaches {luck:.2f} in "
            f"{swept.attempts.total:,} attempts."
        )
        shared["warnings"].append(Note("sweep.within_luck", message))
    same = {**found.arguments, "params": dict(best.values), "start": start, "end": end, **target.cost_arguments}
    return Sweep(
        summary=f"The best of {grid.size:,} variants on past training bars of {shared['dataset']} made "
        f"{percent(best.metrics.net_return)} (buy-and-hold: {percent(best.buy_and_hold.net_return)}); only a "
        "proof judges.",
        variants=grid.size,
        rank_by=rank_by,
        top=[
            Ranked(params=each.params, metrics=each.metrics, score=each.score, events=each.events)
            for each in swept.leaders
        ],
        luck_score=luck,
        device=swept.device,
        seconds=round(time.perf_counter() - began, 3),
        next=[
            _proof(shared["script_id"], found, target),
            Call.to("run_sandbox_backtest", script=shared["script_id"], **same),
        ],
        **shared,
    )


def _shared(context: Context, found: Found, run: BacktestResult, attempts: Attempts) -> dict[str, Any]:
    """The fields of `Explored`."""
    levels = [note for note in lint.warnings(run.rule) if note.code == "script.absolute_level"]
    markets = (
        MarketResult(id=name, metrics=leg.metrics, trades_file=str(write_trades(context.home, leg.trades)))
        for name, leg in zip(found.ids, run.legs, strict=True)
    )
    return {
        "dataset": label(found.ids),
        "markets": list(markets) if found.as_list else None,
        "script_id": context.script_id(run.rule),
        "window": run.period,
        "costs": found.listed[0][1],
        "buy_and_hold": run.buy_and_hold,
        "attempts": attempts,
        "warnings": [*found.notes, *run_warnings(run, found.ids), *levels[:2]],
        "notice": NOTICE,
    }


def _proof(script_id: str, found: Found, target: Target) -> Call:
    """A proof at the costs explored, but for any that are lower than it may take."""
    raised = {
        name: value
        for name, value in target.cost_arguments.items()
        if value is not None and value > max(getattr(dataset.version, name) for dataset, _ in found.listed)
    }
    return proof_call(script_id, found.builtin, **found.arguments, **raised)
