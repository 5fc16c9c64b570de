"""The tools that run a rule on training bars: the backtest of one variant, and the sweep of a whole grid."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict

from pydantic import BaseModel, Field

from arenalab.api.arguments import Integer
from arenalab.api.context import Context, DatasetRequest, Selection, optional_time
from arenalab.api.csv_files import write_all_trades, write_trades
from arenalab.api.results import Call, Result, rounded_markets
from arenalab.api.tools.guide import proof_call
from arenalab.core.bars import Costs
from arenalab.core.errors import Note
from arenalab.core.notices import counted, percent
from arenalab.data.datasets import label
from arenalab.data.related_notes import shortening_notes
from arenalab.ir.grid import MAX_VARIANTS, Grid
from arenalab.judge.models import Attempts, MarketResult, Params, Period, Ranking
from arenalab.judge.training_window import DateRange
from arenalab.judge.universe import Universe
from arenalab.passes import lint
from arenalab.stats.deflated import best_of_luck
from arenalab.stats.metrics import Metrics, Performance

if TYPE_CHECKING:
    from arenalab.judge.results import BacktestResult

_NOTICE = (
    "This describes the past, on training bars, and is not a verdict. Only a proof (prove_sandbox_script or "
    "`arenalab prove`) judges a rule."
)

Top = Annotated[
    Integer, Field(ge=1, le=1000, description="How many of the best variants to return, 1 to 1000. Default 10.")
]
RankBy = Annotated[
    Ranking,
    Field(
        description="Default score, which a proof also uses: how clearly the rule beats what holding the market "
        "explains."
    ),
]
Device = Annotated[
    Literal["auto", "cpu", "cuda", "dask"],
    Field(description="Where to run: the CPU, an NVIDIA GPU (cuda) or Dask. Default auto."),
]


class Explored(Result, frozen=True):
    """What the results of a backtest and of a sweep share.

    On a list of markets, `markets` has each one's own run, `dataset` is a label for the list, and `costs` are those of
    the first market.
    """

    dataset: str
    markets: list[MarketResult] | None
    script_id: str
    window: Period
    costs: Costs
    buy_and_hold: Performance
    attempts: Attempts
    warnings: list[Note]
    notice: str

    def reductions(self) -> Iterator[dict[str, Any]]:
        yield {"markets": rounded_markets(self.markets)}


class Backtest(Explored, frozen=True):
    """One variant's run.

    `score` is its training score, in standard errors. `events` counts its independent trades. `open_trade` is true if a
    position was still open at the last bar.
    """

    cut_fields = ("markets", "warnings", "next")
    params: Params
    metrics: Metrics
    score: float
    events: int
    open_trade: bool
    trades_file: str


class Ranked(BaseModel, frozen=True):
    """One of a sweep's best variants. `score` and `events` are as in `Backtest`."""

    params: Params
    metrics: Metrics
    score: float
    events: int


class Sweep(Explored, frozen=True):
    """A sweep's best variants, best first.

    `luck_score` is the best score that worthless rules are expected to reach in as many attempts as the market has had.
    `device` is where the sweep ran, and `seconds` how long it took.
    """

    cut_fields = ("markets", "top", "warnings", "next")
    variants: int
    rank_by: Ranking
    top: list[Ranked]
    luck_score: float
    device: str
    seconds: float

    def reductions(self) -> Iterator[dict[str, Any]]:
        yield from super().reductions()
        if self.markets:  # every market's line matters more than a long list of variants
            yield from ({"top": self.top[:count]} for count in (10, 7, 5, 3))


class _CommonFields(TypedDict):
    """The values of the fields that `Explored` adds to `Result`."""

    dataset: str
    markets: list[MarketResult] | None
    script_id: str
    window: Period
    costs: Costs
    buy_and_hold: Performance
    attempts: Attempts
    warnings: list[Note]
    notice: str


def run_backtest(
    context: Context,
    script: str,
    request: DatasetRequest,
    params: dict[str, float] | None,
    start: str | None,
    end: str | None,
) -> Backtest:
    """Run one variant on the training bars from `start` to `end`, count the attempt, and write its trades."""
    from arenalab.judge.backtest import backtest

    rule = context.rule(script)
    selection, variant = context.select(request, rule), Grid.single(rule, params)
    universe, related = _universe(context, selection, start, end)
    run, attempts = backtest(context.ledger, universe, variant, context.progress)
    common = _common_fields(context, selection, run, attempts)
    common["warnings"][:0] = related
    script_id, trades = common["script_id"], [leg.trades for leg in run.legs]

    calls = [
        _suggested_proof(script_id, selection, request) if rule.variants <= MAX_VARIANTS else Call.to("start_here")
    ]
    if 1 < rule.variants <= MAX_VARIANTS:
        same_data = {**selection.arguments, "start": start, "end": end, **request.cost_arguments}
        calls.append(Call.to("run_sandbox_sweep", script=script_id, **same_data))
    outcome = "made no trades"
    if any(trades):
        outcome = f"returned {percent(run.metrics.net_return)} with {counted(run.metrics.trades, 'closed trade')}"
    return Backtest(
        summary=f"On the training bars of {common['dataset']} the rule {outcome} (buy-and-hold: "
        f"{percent(run.buy_and_hold.net_return)}); only a proof gives a verdict.",
        params=dict(run.values),
        metrics=run.metrics,
        score=run.score,
        events=run.events,
        open_trade=sum(map(len, trades)) > run.metrics.trades,
        trades_file=str(write_all_trades(context.home, selection.ids, trades)),
        next=calls,
        **common,
    )


def run_sweep(
    context: Context,
    script: str,
    request: DatasetRequest,
    start: str | None,
    end: str | None,
    top: int,
    rank_by: Ranking,
    device: str,
) -> Sweep:
    """Run the whole grid on the training bars from `start` to `end`, count the attempts, and return the `top` best."""
    from arenalab.judge.backtest import sweep

    started = time.perf_counter()
    rule = context.rule(script)
    selection, grid = context.select(request, rule), Grid.whole(rule)
    universe, related = _universe(context, selection, start, end)
    ranking = sweep(context.ledger, universe, grid, rank_by, top, device, context.progress)
    best, luck_score = ranking.best, best_of_luck(ranking.attempts.total)
    common = _common_fields(context, selection, best, ranking.attempts)
    common["warnings"] = [*related, *common["warnings"], *ranking.warnings]
    if 0 < best.score < luck_score:
        message = (
            f"The best variant has a training score of {best.score:.2f}, which may be luck: the best of "
            f"{counted(ranking.attempts.total, 'attempt')} with worthless rules would score about {luck_score:.2f}."
        )
        common["warnings"].append(Note("sweep.within_luck", message))

    best_run = {
        **selection.arguments,
        "params": dict(best.values),
        "start": start,
        "end": end,
        **request.cost_arguments,
    }
    subject = "the only variant" if grid.size == 1 else f"the best of {grid.size:,} variants"
    return Sweep(
        summary=f"On the training bars of {common['dataset']} {subject} returned {percent(best.metrics.net_return)} "
        f"(buy-and-hold: {percent(best.buy_and_hold.net_return)}); only a proof gives a verdict.",
        variants=grid.size,
        rank_by=rank_by,
        top=[
            Ranked(params=each.params, metrics=each.metrics, score=each.score, events=each.events)
            for each in ranking.leaders
        ],
        luck_score=luck_score,
        device=ranking.device,
        seconds=round(time.perf_counter() - started, 3),
        next=[
            _suggested_proof(common["script_id"], selection, request),
            Call.to("run_sandbox_backtest", script=common["script_id"], **best_run),
        ],
        **common,
    )


def _universe(
    context: Context, selection: Selection, start: str | None, end: str | None
) -> tuple[Universe, list[Note]]:
    """The markets to run on, and a warning if that shortens the sealed window of a related one."""
    dates = DateRange(optional_time(start, "start"), optional_time(end, "end"))
    universe = Universe.of(context.ledger, selection.with_costs, dates)
    return universe, shortening_notes(context.ledger, universe.datasets, dates.end)


def _common_fields(context: Context, selection: Selection, run: BacktestResult, attempts: Attempts) -> _CommonFields:
    from arenalab.judge.run_warnings import run_warnings

    fixed_price_notes = [note for note in lint.warnings(run.rule) if note.code == "script.absolute_level"]
    markets = (
        MarketResult(id=name, metrics=leg.metrics, trades_file=str(write_trades(context.home, leg.trades)))
        for name, leg in zip(selection.ids, run.legs, strict=True)
    )
    _, first_costs = selection.with_costs[0]
    return _CommonFields(
        dataset=label(selection.ids),
        markets=list(markets) if selection.as_list else None,
        script_id=context.script_id(run.rule),
        window=run.period,
        costs=first_costs,
        buy_and_hold=run.buy_and_hold,
        attempts=attempts,
        warnings=[*selection.notes, *run_warnings(run, selection.ids), *fixed_price_notes[:2]],
        notice=_NOTICE,
    )


def _suggested_proof(script_id: str, selection: Selection, request: DatasetRequest) -> Call:
    """A proof call with the costs of this run, where they are above the datasets' own: a proof may not lower them."""
    raised_costs = {
        name: value
        for name, value in request.cost_arguments.items()
        if value is not None and value > max(getattr(dataset.version, name) for dataset, _ in selection.with_costs)
    }
    return proof_call(script_id, selection.builtin, **selection.arguments, **raised_costs)
