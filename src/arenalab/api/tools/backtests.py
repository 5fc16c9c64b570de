"""The tools that run a rule on training bars: the backtest of one variant, and the sweep of a whole grid."""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict

from pydantic import BaseModel, Field

from arenalab.api.arguments import Integer
from arenalab.api.context import Context, DatasetRequest, Selection, optional_time
from arenalab.api.csv_files import write_equity, write_trades
from arenalab.api.report_files import save_picture, save_report
from arenalab.api.results import Call, Result, rounded_markets
from arenalab.api.tools.guide import proof_call
from arenalab.core.bars import Costs
from arenalab.core.errors import Note
from arenalab.core.notices import counted, percent
from arenalab.data.datasets import label
from arenalab.data.related_notes import shortening_notes
from arenalab.ir.grid import MAX_VARIANTS
from arenalab.ir.rule import Rule
from arenalab.judge.models import Attempts, MarketResult, Params, Period, Ranking
from arenalab.judge.robustness.models import Robustness
from arenalab.judge.sheet import Peak
from arenalab.judge.training_window import DateRange
from arenalab.judge.universe import Universe
from arenalab.languages.arena.parser import parse
from arenalab.languages.choices import Choices
from arenalab.languages.pine_rules.readback import NEVER_JUDGED
from arenalab.ledger.documents import key_of
from arenalab.passes import lint
from arenalab.report.heat_map import peak_reading
from arenalab.report.tear_sheet import Stage, outcome
from arenalab.report.training_pages import Subject, backtest_page, sweep_page
from arenalab.stats.deflated import best_of_luck
from arenalab.stats.metrics import FullMetrics, Metrics, Performance

if TYPE_CHECKING:
    from arenalab.judge.results import BacktestResult

_NOTICE = "This describes the past, on training bars, and is no verdict. Only a proof (prove_sandbox_script) judges."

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
WithRobustness = Annotated[
    bool, Field(description="Also try higher costs, late orders and nearby params. Each run is an attempt.")
]


class Explored(Result, frozen=True):
    """What the results of a backtest and of a sweep share.

    On a list of markets, `markets` has each one's own run, `dataset` is a label for the list, and `costs` are those of
    the first market. `report_file` is an HTML page, which `Lab(reports=False)` does not write, and `image_file` the
    picture that was asked for. `properties` are the arguments of a Pine script's `strategy()` that were used.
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
    report_file: str | None = None
    image_file: str | None = None
    properties: Params | None = None

    def reductions(self) -> Iterator[dict[str, Any]]:
        yield {"markets": rounded_markets(self.markets)}


class Backtest(Explored, frozen=True):
    """One variant's run.

    `score` is its training score, in standard errors. `events` counts its independent trades. `open_trade` is true if a
    position was still open at the last bar. `equity_file` has the equity and the position at each close.
    """

    cut_fields = ("markets", "warnings", "next")
    params: Params
    metrics: FullMetrics
    score: float
    events: int
    open_trade: bool
    trades_file: str
    equity_file: str | None = None
    robustness: Robustness | None = None

    def reductions(self) -> Iterator[dict[str, Any]]:
        yield from super().reductions()
        if self.robustness:  # its readings sum the neighbours up
            yield {"robustness": self.robustness.model_copy(update={"neighbours": []})}
        yield {"markets": rounded_markets(self.markets, with_files=False)}  # `trades_file` has them all


class Ranked(BaseModel, frozen=True):
    """One of a sweep's best variants. `score` and `events` are as in `Backtest`."""

    params: Params
    metrics: Metrics
    score: float
    events: int


class Sweep(Explored, frozen=True):
    """A sweep's best variants, best first.

    `luck_score` is the best score that worthless rules are expected to reach in as many attempts as the market has had.
    `device` is where the sweep ran, and `seconds` how long it took. `peak` says whether the best variant stands alone.
    """

    cut_fields = ("markets", "top", "warnings", "next")
    variants: int
    rank_by: Ranking
    top: list[Ranked]
    luck_score: float
    device: str
    seconds: float
    peak: Peak | None = None

    def reductions(self) -> Iterator[dict[str, Any]]:
        yield from super().reductions()
        if self.markets:  # every market's line matters more than a long list of variants
            yield from ({"top": self.top[:count]} for count in (10, 7, 5, 3))
            yield {"markets": rounded_markets(self.markets, with_files=False)}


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
    properties: Params | None


def run_backtest(
    context: Context,
    script: str,
    request: DatasetRequest,
    choices: Choices,
    start: str | None,
    end: str | None,
    robustness: bool,
    picture: bool,
) -> Backtest:
    """Run one variant on the training bars from `start` to `end`, count the attempt, and write its files."""
    from arenalab.judge.backtest import backtest
    from arenalab.judge.figures import full_metrics
    from arenalab.judge.robustness.checks import check

    variant = context.variant(script, choices)
    rule = variant.rule
    selection = context.select(request, rule)
    universe, related = _universe(context, selection, start, end)
    run, attempts = backtest(context.ledger, universe, variant, context.progress)
    checked = None
    if robustness:
        checked, attempts = check(context.ledger, universe, run, attempts, context.progress)
    trades_file, market_files = write_trades(context.home, selection.ids, [leg.table for leg in run.legs])
    common = _common_fields(context, selection, run, attempts, market_files)
    common["warnings"][:0] = related
    script_id, metrics, trades = common["script_id"], full_metrics(run), sum(len(leg.trades) for leg in run.legs)

    kept = choices if rule.language == "pine" else Choices()  # ArenaScript is proved on its whole grid
    calls = [_suggested_proof(common, rule, selection, request, kept)]
    if 1 < rule.variants <= MAX_VARIANTS:
        same_data = {**selection.arguments, "start": start, "end": end, **request.cost_arguments}
        calls.append(Call.to("run_sandbox_sweep", script=script_id, **same_data))
    made = f"returned {outcome(metrics, rule.capital)}" if trades else "made no trades"
    result = Backtest(
        summary=f"On the training bars of {common['dataset']} the rule {made} (buy-and-hold: "
        f"{percent(run.buy_and_hold.net_return)}); only a proof gives a verdict.",
        params=rule.named(run.values),
        metrics=metrics,
        score=run.score,
        events=run.events,
        open_trade=trades > metrics.trades,
        trades_file=str(trades_file),
        robustness=checked,
        next=calls,
        **common,
    )
    if not (context.write_reports or picture):
        return result
    return result.model_copy(update=_backtest_files(context, result, run, selection, universe, picture))


def _backtest_files(
    context: Context, result: Backtest, run: BacktestResult, selection: Selection, universe: Universe, picture: bool
) -> dict[str, str]:
    from arenalab.judge.figures import positions
    from arenalab.judge.report_data import curve

    stage, subject, files = (
        Stage("Training", curve(run), result.metrics, run.stage),
        _subject(result, run, selection),
        {},
    )
    if context.write_reports:
        key = key_of("equity", universe.context, Path(result.trades_file).name, run.equity[[0, -1]].tolist())
        files["equity_file"] = str(write_equity(context.home, key, run.times, run.equity, positions(run)))
        files["report_file"] = save_report(context.home, "backtest", backtest_page(subject, stage, result.robustness))
    if picture:
        from arenalab.report.sheet_picture import sheet_picture

        drawn = sheet_picture(f"Backtest: {subject.title}", result.summary, [stage], result.robustness)
        files["image_file"] = save_picture(context.home, "backtest", drawn)
    return files


def _subject(result: Explored, run: BacktestResult, selection: Selection) -> Subject:
    return Subject(
        rule=run.rule,
        values=run.rule.chosen(run.values),
        dataset=result.dataset,
        ids=selection.ids,
        costs=result.costs,
        summary=result.summary,
        score=run.score,
        attempts=result.attempts,
        warnings=result.warnings,
    )


def run_sweep(
    context: Context,
    script: str,
    request: DatasetRequest,
    choices: Choices,
    start: str | None,
    end: str | None,
    top: int,
    rank_by: Ranking,
    device: str,
    picture: bool,
) -> Sweep:
    """Run the whole grid on the training bars from `start` to `end`, count the attempts, and return the `top` best."""
    from arenalab.judge.backtest import sweep

    started = time.perf_counter()
    grid = context.grid(script, choices)
    rule = grid.rule
    selection = context.select(request, rule)
    universe, related = _universe(context, selection, start, end)
    ranking = sweep(context.ledger, universe, grid, rank_by, top, device, context.progress)
    best, luck_score = ranking.best, best_of_luck(ranking.attempts.total)
    tables = [leg.table for leg in best.legs] if selection.as_list else []
    market_files = write_trades(context.home, selection.ids, tables)[1] if tables else []
    common = _common_fields(context, selection, best, ranking.attempts, market_files)
    peak = ranking.heat.peak if ranking.heat else None
    if peak and peak.shape == "lone_peak":
        common["warnings"].append(Note("sweep.lone_peak", peak_reading(peak, rank_by)))
    common["warnings"] = [*related, *common["warnings"], *ranking.warnings]
    if rule.language == "pine" and not rule.params:
        message = "A Pine script has no grid of its own. Give ranges for the inputs to vary."
        common["warnings"].insert(0, Note("sweep.no_ranges", message))
    if 0 < best.score < luck_score:
        message = (
            f"The best variant has a training score of {best.score:.2f}, which may be luck: the best of "
            f"{counted(ranking.attempts.total, 'attempt')} with worthless rules would score about {luck_score:.2f}."
        )
        common["warnings"].append(Note("sweep.within_luck", message))

    best_run = {
        **selection.arguments,
        "params": rule.chosen(best.values),
        "properties": dict(choices.properties) or None,
        "start": start,
        "end": end,
        **request.cost_arguments,
    }
    subject = "the only variant" if grid.size == 1 else f"the best of {grid.size:,} variants"
    result = Sweep(
        summary=f"On the training bars of {common['dataset']} {subject} returned {percent(best.metrics.net_return)} "
        f"(buy-and-hold: {percent(best.buy_and_hold.net_return)}); only a proof gives a verdict.",
        variants=grid.size,
        rank_by=rank_by,
        top=[
            Ranked(params=rule.chosen(each.params), metrics=each.metrics, score=each.score, events=each.events)
            for each in ranking.leaders
        ],
        luck_score=luck_score,
        device=ranking.device,
        seconds=round(time.perf_counter() - started, 3),
        peak=peak,
        next=[
            _suggested_proof(common, rule, selection, request, choices),
            Call.to("run_sandbox_backtest", script=common["script_id"], **best_run),
        ],
        **common,
    )
    shown, files = _subject(result, best, selection), {}
    if ranking.heat and context.write_reports:
        files["report_file"] = save_report(context.home, "sweep", sweep_page(shown, ranking.heat, rank_by))
    if ranking.heat and picture:
        from arenalab.report.sheet_picture import heat_picture

        drawn = heat_picture(f"Sweep: {shown.title}", ranking.heat, best.values, rank_by)
        files["image_file"] = save_picture(context.home, "sweep", drawn)
    elif picture:
        result.warnings.append(Note("sweep.no_picture", "The script has one variant, so there is no grid to draw."))
    return result.model_copy(update=files)


def _universe(
    context: Context, selection: Selection, start: str | None, end: str | None
) -> tuple[Universe, list[Note]]:
    """The markets to run on, and a warning if that shortens the sealed window of a related one."""
    dates = DateRange(optional_time(start, "start"), optional_time(end, "end"))
    universe = Universe.of(context.ledger, selection.with_costs, dates)
    return universe, shortening_notes(context.ledger, universe.datasets, dates.end)


def _common_fields(
    context: Context, selection: Selection, run: BacktestResult, attempts: Attempts, trade_files: list[Path]
) -> _CommonFields:
    from arenalab.judge.run_warnings import run_warnings

    markets = (
        MarketResult(id=name, metrics=leg.metrics, trades_file=str(file))
        for name, leg, file in zip(selection.ids, run.legs, trade_files, strict=True)
    )
    of_script = _script_notes(run.rule.text) if run.rule.language == "arena" else ()
    _, first_costs = selection.with_costs[0]
    return _CommonFields(
        dataset=label(selection.ids),
        markets=list(markets) if selection.as_list else None,
        script_id=context.script_id(run.rule),
        window=run.period,
        costs=first_costs,
        buy_and_hold=run.buy_and_hold,
        attempts=attempts,
        warnings=[*selection.notes, *run_warnings(run, selection.ids), *of_script],
        properties=run.rule.properties or None,
        notice=_NOTICE,
    )


@lru_cache(maxsize=32)  # a script is run many times, and checking it takes a fifth of a short backtest
def _script_notes(script: str) -> tuple[Note, ...]:
    """Those of validation's warnings that a run's figures and own warnings would not reveal."""
    kinds = (
        "absolute_level",
        "clock",
        "line_ignored",
        "not_mirrored",
        "no_effect",
        "price_as_distance",
        "distance_as_price",
    )
    return tuple(note for note in lint.warnings(parse(script)) if note.code.removeprefix("script.") in kinds)[:3]


def _suggested_proof(
    common: _CommonFields, rule: Rule, selection: Selection, request: DatasetRequest, choices: Choices
) -> Call:
    """A proof call with the costs of this run, where they are above the datasets' own: a proof may not lower them."""
    if rule.variants > MAX_VARIANTS or any(note.code in NEVER_JUDGED for note in common["warnings"]):
        return Call.to("start_here")
    raised_costs = {
        name: value
        for name, value in request.cost_arguments.items()
        if value is not None and value > max(getattr(dataset.version, name) for dataset, _ in selection.with_costs)
    }
    datasets, arguments = [dataset for dataset, _ in selection.with_costs], selection.arguments | choices.arguments
    return proof_call(common["script_id"], rule, datasets, selection.builtin, **arguments, **raised_costs)
