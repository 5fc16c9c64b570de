"""Backtests and sweeps, as results."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, Field

from arenalab.api.arguments import Integer
from arenalab.api.context import Context, Found, Target, time_of
from arenalab.api.csv_files import write_all_trades, write_trades
from arenalab.api.results import Call, Result, rounded_markets
from arenalab.api.tools.guide import proof_call
from arenalab.core.bars import Costs
from arenalab.core.errors import Note
from arenalab.core.notices import percent
from arenalab.data.datasets import label
from arenalab.ir.grid import MAX_VARIANTS, Grid
from arenalab.judge.models import Attempts, MarketResult, Params, Period, Ranking
from arenalab.judge.training_window import DateRange
from arenalab.judge.universe import Universe
from arenalab.passes import lint
from arenalab.stats.deflated import best_of_luck
from arenalab.stats.metrics import Metrics, Performance

if TYPE_CHECKING:
    from arenalab.judge.results import BacktestResult

NOTICE = (
    "This describes the past, on training bars. It is no verdict: only a proof (prove_sandbox_script) judges a rule."
)

Top = Annotated[Integer, Field(ge=1, le=1000, description="How many leaders to return, 1 to 1000. Default 10.")]
RankBy = Annotated[Ranking, Field(description="Default score: skill beyond holding the market, as a proof chooses.")]
Device = Annotated[Literal["auto", "cpu", "cuda", "dask"], Field(description="Where to run. Default auto.")]


class Explored(Result, frozen=True):
    """With `datasets`, `markets` has each one's own run, `dataset` is a label and `costs` are the first one's."""

    dataset: str
    markets: list[MarketResult] | None
    script_id: str
    window: Period
    costs: Costs
    buy_and_hold: Performance
    attempts: Attempts
    warnings: list[Note]
    notice: str

    def leaner(self) -> Iterator[dict[str, Any]]:
        yield {"markets": rounded_markets(self.markets)}


class Backtest(Explored, frozen=True):
    bulk = ("markets", "warnings", "next")
    params: Params
    metrics: Metrics
    score: float
    events: int
    open_trade: bool
    trades_file: str


class Ranked(BaseModel, frozen=True):
    params: Params
    metrics: Metrics
    score: float
    events: int


class Sweep(Explored, frozen=True):
    """`luck_score` is the best score that worthless rules would reach over all of the market's attempts."""

    bulk = ("markets", "top", "warnings", "next")
    variants: int
    rank_by: Ranking
    top: list[Ranked]
    luck_score: float
    device: str
    seconds: float

    def leaner(self) -> Iterator[dict[str, Any]]:
        yield from super().leaner()
        if self.markets:  # a market outranks all but the first leaders
            yield from ({"top": self.top[:count]} for count in (10, 7, 5, 3))


def run_backtest(
    context: Context, script: str, target: Target, params: dict[str, float] | None, start: str | None, end: str | None
) -> Backtest:
    from arenalab.judge.backtest import backtest

    rule = context.rule(script)
    found, single = context.find(target, rule), Grid.single(rule, params)
    universe = Universe.of(context.ledger, found.listed, DateRange(time_of(start, "start"), time_of(end, "end")))
    run, attempts = backtest(context.ledger, universe, single, context.progress)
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


def run_sweep(
    context: Context,
    script: str,
    target: Target,
    start: str | None,
    end: str | None,
    top: int,
    rank_by: Ranking,
    device: str,
) -> Sweep:
    from arenalab.judge.backtest import sweep

    began, rule = time.perf_counter(), context.rule(script)
    found, grid = context.find(target, rule), Grid.whole(rule)
    universe = Universe.of(context.ledger, found.listed, DateRange(time_of(start, "start"), time_of(end, "end")))
    swept = sweep(context.ledger, universe, grid, rank_by, top, device, context.progress)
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
    from arenalab.judge.run_warnings import run_warnings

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
