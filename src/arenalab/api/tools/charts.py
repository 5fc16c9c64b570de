"""A chart as a result: one scene, as a picture for the AI and as a page for the user."""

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

from arenalab.api.context import Context, time_of
from arenalab.api.results import Call, Result
from arenalab.core.bars import MAX_BARS, plain
from arenalab.core.errors import Code, LabError, Note
from arenalab.core.home import Home, replacing, write_text
from arenalab.core.notices import percent
from arenalab.data import datasets
from arenalab.ir.grid import Grid
from arenalab.judge.charts.patterns import Pattern
from arenalab.judge.models import Attempts, Params, Period
from arenalab.judge.training_window import DateRange, TrainingWindow
from arenalab.ledger.documents import key_of
from arenalab.report.candles import Candles
from arenalab.report.chart_page import chart_page
from arenalab.stats.metrics import Metrics

if TYPE_CHECKING:
    from arenalab.judge.charts.views import ChartView

OPENING_BARS, PICTURE_CANDLES, PAGE_CANDLES = 150, 400, 5000
_LONGEST_TITLE = 200

ConditionText = Annotated[str, Field(max_length=4000)]
Marked = Annotated[ConditionText | None, Field(description="Mark the bars where this condition holds.")]
Drawn = Annotated[str | None, Field(description="Draw this script's (or script_id's) indicators and trades.")]
From = Annotated[
    Annotated[str, Field(max_length=200)] | None, Field(description="First bar, ISO 8601 UTC. Default: the last 150.")
]


class Charted(Result, frozen=True):
    """`shown` is what the picture holds. `metrics` and `events` are of the whole `window`."""

    bulk = ("warnings",)
    dataset: str
    window: Period
    shown: Period
    bars_per_candle: int
    lines: list[str]
    params: Params | None
    metrics: Metrics | None
    events: int | None
    attempts: Attempts
    warnings: list[Note]
    image_file: str
    chart_file: str


@dataclass(frozen=True)
class Listed:
    """`asked` is when the chart was last asked for, in seconds since 1970."""

    path: Path
    title: str
    asked: float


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
) -> Charted:
    """With a `start` it shows the whole window, and without one the window's last bars."""
    from arenalab.judge.charts import views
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
    scene, run, period = viewed.scene, viewed.run, Period.of(trial.bars.time[trial.first :], trial.bars.per_year)

    title = title_of(dataset.id, run.rule.name[:80] if run else None, pattern.text if pattern else None)
    caption = _caption(viewed, period)
    shown = period.bars if whole else min(period.bars, OPENING_BARS)
    on_page, in_picture = Candles.of(scene, PAGE_CANDLES), Candles.of(scene, PICTURE_CANDLES, shown)
    page = keep_page(context.home, chart_page(on_page, title, caption, min(shown, len(on_page.bars))))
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
    return Charted(
        summary=f"The picture shows training bars of {dataset.id}, {in_picture.span}; the user can open chart_file.",
        dataset=dataset.id,
        window=period,
        shown=Period.of(trial.bars.time[len(trial.bars) - shown :], trial.bars.per_year),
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


def _caption(viewed: ChartView, period: Period) -> str:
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


def _warnings(viewed: ChartView, picture: Candles) -> list[Note]:
    from arenalab.judge.charts import views
    from arenalab.judge.run_warnings import run_warnings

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


def keep_page(home: Home, page: str) -> Path:
    """A page is named by its content. Its file's time says when it was last asked for."""
    path = write_text(home.charts / f"{key_of('chart', page)}.html", page)
    os.utime(path, ns=(time.time_ns(),) * 2)
    return path


def latest(home: Home, count: int) -> list[Listed]:
    """The charts asked for most recently, newest first."""
    asked = {}
    with suppress(FileNotFoundError), os.scandir(home.charts) as entries:
        for entry in entries:
            if re.fullmatch(r"chart_[0-9a-f]+\.html", entry.name):
                with suppress(OSError):  # the user may empty the folder at any time
                    asked[entry.name] = entry.stat().st_mtime
    found = []
    for name in sorted(asked, key=asked.__getitem__, reverse=True)[:count]:
        with suppress(OSError), (home.charts / name).open("rb") as file:
            title = re.search("<title>([^<]*)", file.read(4096).decode(errors="replace"))
            found.append(Listed(home.charts / name, html.unescape(title[1]) if title else name, asked[name]))
    return found
