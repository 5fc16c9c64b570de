"""A chart as a result: one scene, as a picture for the AI and as a page for the user."""

import json

from arenalab.api import chart_models
from arenalab.api.context import Context, time_of
from arenalab.api.results import Call
from arenalab.core.bars import MAX_BARS, Bars, plain
from arenalab.core.errors import Code, LabError, Note
from arenalab.core.home import replacing
from arenalab.core.notices import percent
from arenalab.core.times import iso
from arenalab.data import datasets
from arenalab.ir.grid import Grid
from arenalab.judge.charts import views
from arenalab.judge.charts.patterns import Pattern
from arenalab.judge.models import Period
from arenalab.judge.run_warnings import run_warnings
from arenalab.judge.training_window import DateRange, TrainingWindow
from arenalab.report.candles import Candles
from arenalab.report.chart_page import chart_page

OPENING_BARS, PICTURE_CANDLES, PAGE_CANDLES = 150, 400, 5000
_LONGEST_TITLE = 200


def period_of(bars: Bars, first: int) -> Period:
    start, end = iso(bars.time[first]), iso(bars.time[-1])
    return Period(start=start, end=end, bars=len(bars) - first, bars_per_year=round(bars.per_year, 1))


def title_of(*parts: str | None) -> str:
    title = " \u00b7 ".join(filter(None, parts))
    return title if len(title) <= _LONGEST_TITLE else f"{title[: _LONGEST_TITLE - 3]}..."


def fits(condition: str) -> bool:
    """Whether a result has room to repeat it in a call."""
    return len(json.dumps(condition)) < 2000


def show(
    context: Context,
    name: str,
    start: str | None,
    end: str | None,
    script: str | None,
    params: dict[str, float] | None,
    condition: str | None,
) -> chart_models.Charted:
    """With a `start` it shows the whole window, and without one the window's last bars."""
    from arenalab.report.chart_picture import chart_picture

    if params and script is None:
        raise LabError(Code.INVALID_ARGUMENT, "params belong to a script.", "Pass script too, or leave params out.")
    single = None if script is None else Grid.single(context.rule(script), params)
    pattern = None if condition is None else Pattern.parse(condition)
    dataset = datasets.find(context.ledger, name)
    window = DateRange(time_of(start, "start"), time_of(end, "end"))
    trial = TrainingWindow.of(context.ledger, dataset, window, dataset.version.costs)
    whole = start is not None
    viewed = views.view(context.ledger, trial, single, pattern, MAX_BARS if whole else PAGE_CANDLES, context.progress)
    scene, run, period = viewed.scene, viewed.run, period_of(trial.bars, trial.first)

    title = title_of(dataset.id, run.rule.name[:80] if run else None, pattern.text if pattern else None)
    caption = _caption(viewed, period)
    shown = period.bars if whole else min(period.bars, OPENING_BARS)
    on_page, in_picture = Candles.of(scene, PAGE_CANDLES), Candles.of(scene, PICTURE_CANDLES, shown)
    page = chart_models.keep_page(context.home, chart_page(on_page, title, caption, min(shown, len(on_page.bars))))
    picture, image = chart_picture(in_picture, title, caption), page.with_suffix(".png")
    if not (image.is_file() and image.read_bytes() == picture):
        with replacing(image) as file:
            file.write(picture)

    calls = []
    if run:
        same = {"dataset": dataset.id, "params": params, "start": start, "end": end}
        calls.append(Call.to("run_sandbox_backtest", script=context.script_id(run.rule), **same))
    if condition is not None and fits(condition):
        calls.append(Call.to("measure_pattern", condition=condition, dataset=dataset.id))
    return chart_models.Charted(
        summary=f"The picture shows training bars of {dataset.id}, {in_picture.span}; the user can open chart_file.",
        dataset=dataset.id,
        window=period,
        shown=period_of(trial.bars, len(trial.bars) - shown),
        bars_per_candle=in_picture.step,
        lines=[name for pane in scene.panes for name, _ in pane.lines],
        params=dict(run.values) if run else None,
        metrics=run.metrics if run else None,
        events=viewed.events,
        attempts=viewed.attempts,
        warnings=_warnings(viewed, in_picture),
        image_file=str(image),
        chart_file=str(page),
        next=calls or [Call.to("list_sandbox_datasets")],
    )


def _caption(viewed: views.ChartView, period: Period) -> str:
    said = []
    if run := viewed.run:
        values = ", ".join(f"{name} = {plain(value)}" for name, value in run.values.items())
        said.append(
            f"{percent(run.metrics.net_return)} in {run.metrics.trades:,} trades "
            f"(buy-and-hold {percent(run.buy_and_hold.net_return)}){f' with {values}' if values else ''}"
        )
    if viewed.events is not None:
        said.append(f"the condition held on {viewed.events:,} bars")
    return f"Since {period.start[:10]}: {'; '.join(said)}." if said else "Training bars."


def _warnings(viewed: views.ChartView, picture: Candles) -> list[Note]:
    scene, notes = viewed.scene, run_warnings(viewed.run) if viewed.run else []
    if scene.lines_left_out:
        notes.append(Note("chart.lines_left_out", f"{scene.lines_left_out} more lines found no room on the chart."))
    if scene.trades_left_out:
        message = f"Only the last {views.MOST_TRADES:,} trades are drawn. Choose a shorter window to see the others."
        notes.append(Note("chart.trades_left_out", message))
    no_trade = viewed.run and len(viewed.run.replay.pnl) and not picture.trades
    if no_trade or (viewed.events and not len(picture.marks)):
        message = f"The {'trades' if no_trade else 'marks'} all lie before the picture. Pass start to see them."
        notes.append(Note("chart.nothing_in_view", message))
    return notes
