"""Opens a chart of all the training bars through the judge, and keeps it in memory to be read by range."""

import secrets
import threading
from dataclasses import dataclass
from typing import Any

from arenalab.api.context import Context, DatasetRequest
from arenalab.api.results import Result
from arenalab.api.workbench.chart_ranges import Fills, Timeline
from arenalab.core.bars import MAX_BARS
from arenalab.core.errors import Code, LabError, Note
from arenalab.core.home import Home
from arenalab.core.notices import counted
from arenalab.core.times import iso
from arenalab.data import datasets
from arenalab.data.related_notes import shortening_notes
from arenalab.ir.grid import Grid
from arenalab.judge.charts.patterns import Pattern
from arenalab.judge.models import Attempts
from arenalab.judge.training_window import DateRange, TrainingWindow
from arenalab.ledger.database import Ledger

_MOST_CHARTS, _MOST_BARS_KEPT = 16, 6_000_000  # the newest chart is kept whatever its size


class OpenedChart(Result, frozen=True):
    """A chart of `bars` training bars, followed by room for `sealed_bars`, of which only the times are known.

    `panes` names the lines over the candles, and then those of each pane below. `events` counts a condition's marks.
    """

    chart_id: str
    dataset: str
    bars: int
    sealed_bars: int
    sealed_from: str | None
    intraday: bool
    tick: float
    has_volume: bool
    panes: list[dict[str, Any]]
    trades: int
    events: int | None
    attempts: Attempts
    warnings: list[Note]


class AskFirst(Result, frozen=True):
    """Nothing was shown, because that would cost a related market some of its sealed bars."""

    ask_first: list[Note]


@dataclass(frozen=True, eq=False)
class _Kept:
    home: Home
    window: TrainingWindow
    timeline: Timeline


_kept: dict[str, _Kept] = {}
_lock = threading.Lock()


def open_chart(
    context: Context,
    request: DatasetRequest,
    variant: Grid | None,
    pattern: Pattern | None,
    dates: DateRange,
    agreed: bool,
) -> OpenedChart | AskFirst:
    """Have the judge record the view, and count a rule or a condition. A rule is the same attempt as its backtest."""
    from arenalab.judge.charts import views

    ledger = context.ledger
    if variant:
        ((dataset, costs),) = context.select(request, variant.rule).with_costs
    else:  # a series of closes cannot be traded, but it can be looked at
        dataset = context.dataset(None, request.dataset)
        costs = dataset.version.costs
    window = TrainingWindow.of(ledger, dataset, dates, costs)
    related = shortening_notes(ledger, [dataset], dates.end)
    if related and not agreed:
        return AskFirst(summary="Looking at these bars affects a related market.", ask_first=related, next=[])
    view = views.view(ledger, window, variant, pattern, MAX_BARS, context.progress)
    data, trades, sealed = view.data, view.run.trades if view.run else [], dataset.sealed_times(ledger)
    reaches_seal = len(window.bars) + len(sealed) == dataset.version.bars
    timeline = Timeline(data, Fills.of(data.bars, trades), sealed if reaches_seal else sealed[:0])
    left_out = f"The chart has no room for {counted(data.lines_left_out, 'more indicator line')}."
    return OpenedChart(
        summary=f"The chart has {counted(len(data.bars), 'training bar')} of {dataset.id}.",
        chart_id=_keep(_Kept(context.home, window, timeline)),
        dataset=dataset.id,
        bars=len(data.bars),
        sealed_bars=len(timeline.sealed_times),
        sealed_from=None if dataset.market.sealed_from is None else iso(dataset.market.sealed_from),
        intraday=data.bars.timeframe.intraday,
        tick=costs.tick,
        has_volume=bool(data.bars.volume.min() < data.bars.volume.max()),
        panes=[{"lines": [name for name, _ in pane.lines], "levels": pane.levels} for pane in data.panes],
        trades=len(trades),
        events=view.events,
        attempts=view.attempts,
        warnings=[*related, *([Note("chart.lines_left_out", left_out)] if data.lines_left_out else [])],
        next=[],
    )


def _keep(chart: _Kept) -> str:
    key = f"chart_{secrets.token_hex(10)}"
    with _lock:
        _kept[key] = chart
        while len(_kept) > 1 and (
            len(_kept) > _MOST_CHARTS or sum(len(each.window.bars) for each in _kept.values()) > _MOST_BARS_KEPT
        ):
            del _kept[next(iter(_kept))]
    return key


def timeline_of(home: Home, chart_id: str) -> Timeline:
    """An open chart. It is refused if its dataset has changed, or if a seal has come to cover some of its bars."""
    chart = _kept.get(chart_id)
    if chart and chart.home == home:
        with Ledger.open(home) as ledger:
            chart.window.scope_now(ledger)
            if datasets.find(ledger, chart.window.dataset.id).version == chart.window.dataset.version:
                return chart.timeline
    raise LabError(Code.NOT_FOUND, "This chart is out of date.", "Draw it again.")
