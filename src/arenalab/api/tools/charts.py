"""The tool that draws training bars, as a PNG picture for an AI and an interactive page for a person."""

from __future__ import annotations

import html
import json
import os
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from arenalab.api.context import Context, optional_time
from arenalab.api.results import Call, Result
from arenalab.core.bars import MAX_BARS
from arenalab.core.errors import Code, LabError, Note
from arenalab.core.home import Home, replacing, write_text
from arenalab.core.notices import counted, percent
from arenalab.core.times import iso
from arenalab.data.related_notes import shortening_notes
from arenalab.judge import references
from arenalab.judge.charts.patterns import Pattern
from arenalab.judge.models import Attempts, Params, Period
from arenalab.judge.training_window import DateRange, TrainingWindow
from arenalab.languages.choices import Choices
from arenalab.ledger.documents import key_of
from arenalab.report.candles import Candles
from arenalab.report.chart_page import chart_page
from arenalab.report.tear_sheet import outcome
from arenalab.report.templating import params_text
from arenalab.stats.metrics import FullMetrics

if TYPE_CHECKING:
    from arenalab.judge.charts.views import ChartView

DEFAULT_BARS_SHOWN = 150
PICTURE_CANDLES = 400  # the most candles in a PNG; more bars than that are merged
PAGE_CANDLES = 5000  # the same for an interactive page
_MAX_TITLE_LENGTH = 200

ConditionText = Annotated[str, Field(max_length=4000)]
MarkedCondition = Annotated[
    ConditionText | None, Field(description="An ArenaScript condition. The bars on which it holds are marked.")
]
DrawnScript = Annotated[str | None, Field(description="A script or a script_id. Its indicators and trades are drawn.")]
ChartStart = Annotated[
    Annotated[str, Field(max_length=200)] | None,
    Field(description="The first bar to show, in ISO 8601 UTC. Default: show the last 150 bars."),
]


class Charted(Result, frozen=True):
    """A chart's files, and what it shows.

    `shown` is the period in the picture. `metrics` and `events` (the condition's occurrences) cover the whole `window`.
    `bars_per_candle` is above 1 if bars were merged to fit, and `lines` names the indicators drawn.
    """

    cut_fields = ("warnings",)
    dataset: str
    window: Period
    shown: Period
    bars_per_candle: int
    lines: list[str]
    params: Params | None
    metrics: FullMetrics | None
    events: int | None
    attempts: Attempts
    warnings: list[Note]
    image_file: str
    chart_file: str


@dataclass(frozen=True)
class SavedChart:
    """A chart's page in the home. `asked` is when it was last asked for, in seconds since 1970."""

    path: Path
    title: str
    asked: float


def chart_title(*parts: str | None) -> str:
    """The parts that are given, joined into one title of limited length."""
    title = " \u00b7 ".join(filter(None, parts))
    return title if len(title) <= _MAX_TITLE_LENGTH else f"{title[: _MAX_TITLE_LENGTH - 3]}..."


def short_enough_to_repeat(condition: str) -> bool:
    """Whether a result has room to repeat the condition in a suggested call."""
    return len(json.dumps(condition)) < 2000


def show(
    context: Context,
    name: str,
    start: str | None,
    end: str | None,
    script: str | None,
    choices: Choices,
    condition: str | None,
) -> Charted:
    """Draw a chart. With a `start` it shows every bar from there to `end`, and without one only the last bars."""
    from arenalab.judge.charts import views
    from arenalab.judge.figures import full_metrics
    from arenalab.report.chart_picture import chart_picture

    if script is None and (given := next(iter(choices.arguments), None)):
        raise LabError(Code.INVALID_ARGUMENT, f"{given} needs a script.", f"Give script too, or leave {given} out.")
    variant = None if script is None else context.variant(script, choices)
    pattern = None if condition is None else Pattern.parse(condition)
    dataset = context.dataset(None, name)
    dates = DateRange(optional_time(start, "start"), optional_time(end, "end"))
    costs = variant.rule.costs_on(dataset.version.costs) if variant else dataset.version.costs
    training = TrainingWindow.of(context.ledger, dataset, dates, costs)
    related = shortening_notes(context.ledger, [dataset], dates.end)
    training = references.for_window(context.ledger, training, *(each.rule for each in (variant, pattern) if each))
    whole_window = start is not None
    view = views.view(
        context.ledger, training, variant, pattern, MAX_BARS if whole_window else PAGE_CANDLES, context.progress
    )
    chart_data, run, period = (
        view.data,
        view.run,
        Period.of(training.bars.time[training.first :], training.bars.per_year),
    )

    title = chart_title(dataset.id, run.rule.name[:80] if run else None, pattern.text if pattern else None)
    metrics = full_metrics(run) if run else None
    caption = _caption(view, metrics, period)
    shown = period.bars if whole_window else min(period.bars, DEFAULT_BARS_SHOWN)
    on_page, in_picture = Candles.of(chart_data, PAGE_CANDLES), Candles.of(chart_data, PICTURE_CANDLES, shown)
    page = save_page(context.home, chart_page(on_page, title, caption, min(shown, len(on_page.bars))))
    picture, image = chart_picture(in_picture, title, caption), page.with_suffix(".png")
    if not (image.is_file() and image.read_bytes() == picture):
        with replacing(image) as file:
            file.write(picture)

    calls = []
    if run:
        same_run = {"dataset": dataset.id, **choices.arguments, "start": start, "end": end}
        calls.append(Call.to("run_sandbox_backtest", script=context.script_id(run.rule), **same_run))
    if condition is not None and short_enough_to_repeat(condition):
        calls.append(Call.to("measure_pattern", condition=condition, dataset=dataset.id))
    return Charted(
        summary=f"The picture shows training bars of {dataset.id}, {in_picture.span}, and chart_file is an "
        "interactive page to open in a browser.",
        dataset=dataset.id,
        window=period,
        shown=Period.of(training.bars.time[len(training.bars) - shown :], training.bars.per_year),
        bars_per_candle=in_picture.step,
        lines=[name for pane in chart_data.panes for name, _ in pane.lines],
        params=run.rule.named(run.values) if run else None,
        metrics=metrics,
        events=view.events,
        attempts=view.attempts,
        warnings=[*related, *_warnings(view, in_picture)],
        image_file=str(image),
        chart_file=str(page),
        next=calls or [Call.to("list_sandbox_datasets")],
    )


def _caption(view: ChartView, metrics: FullMetrics | None, period: Period) -> str:
    parts = []
    if (run := view.run) and metrics:
        values = params_text(run.rule.chosen(run.values))
        parts.append(
            f"{outcome(metrics, run.rule.capital)} "
            f"(buy-and-hold {percent(run.buy_and_hold.net_return)}){f' with {values}' if values else ''}"
        )
    if view.events is not None:
        parts.append(f"the condition held on {counted(view.events, 'bar')}")
    return f"Since {period.start[:10]}: {'; '.join(parts)}." if parts else "Training bars."


def _warnings(view: ChartView, picture: Candles) -> list[Note]:
    from arenalab.judge.charts import views
    from arenalab.judge.run_warnings import run_warnings

    chart_data = view.data
    notes = run_warnings(view.run) if view.run else []
    if chart_data.lines_left_out:
        message = f"The chart has no room for {counted(chart_data.lines_left_out, 'more indicator line')}."
        notes.append(Note("chart.lines_left_out", message))
    if chart_data.trades_left_out:
        message = f"Only the last {views.MOST_TRADES:,} trades are drawn. Set an earlier end to see the others."
        notes.append(Note("chart.trades_left_out", message))
    trades_out_of_view = view.run and len(view.run.replay.pnl) and not picture.trades
    if trades_out_of_view or (view.events and not len(picture.marks)):
        subject = "trades" if trades_out_of_view else "occurrences of the condition"
        message = f"All the {subject} are before the bars in the picture. Pass start to see them."
        if trades_out_of_view and view.run:
            last = iso(view.run.trades[-1].exit_time)
            message = f"All the trades are before the picture. To see the last one, pass end={last}."
        notes.append(Note("chart.nothing_in_view", message))
    return notes


def save_page(home: Home, page: str) -> Path:
    """Write a chart's page, named after its content. The file's time records when it was last asked for."""
    path = write_text(home.charts / f"{key_of('chart', page)}.html", page)
    os.utime(path, ns=(time.time_ns(),) * 2)
    return path


def latest(home: Home, count: int) -> list[SavedChart]:
    """The `count` charts that were asked for most recently, newest first."""
    modified = {}
    with suppress(FileNotFoundError), os.scandir(home.charts) as entries:
        for entry in entries:
            if re.fullmatch(r"chart_[0-9a-f]+\.html", entry.name):
                with suppress(OSError):  # the user may empty the folder at any time
                    modified[entry.name] = entry.stat().st_mtime
    saved = []
    for name in sorted(modified, key=modified.__getitem__, reverse=True)[:count]:
        with suppress(OSError), (home.charts / name).open("rb") as file:
            title = re.search("<title>([^<]*)", file.read(4096).decode(errors="replace"))
            saved.append(SavedChart(home.charts / name, html.unescape(title[1]) if title else name, modified[name]))
    return saved
