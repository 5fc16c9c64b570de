"""A tear sheet and a heat map as PNG pictures, for an AI that can read images."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator, PercentFormatter

from arenalab.core.bars import plain
from arenalab.core.notices import percent
from arenalab.core.units import in_unit
from arenalab.judge.models import Ranking, ScoreGrid
from arenalab.judge.robustness.models import Robustness
from arenalab.report import heat_map
from arenalab.report.pictures import drawable, drawing, png
from arenalab.report.svg_layout import LOWEST_MULTIPLE, round_multiples
from arenalab.report.tear_sheet import MONTH_NAMES, Stage, figure_rows

WIDTH = 1280
_INK, _SOFT, _RULE, _MARKET, _LOSS, _SEAL = "#1b2430", "#5d6877", "#0e6e8c", "#9aa3ad", "#c8601e", "#fdf5df"
_COLOUR_MAP = LinearSegmentedColormap.from_list(
    "gain", np.array([heat_map.LOSS, heat_map.NEUTRAL, heat_map.GAIN]) / 255
)
_STYLE = {
    "text.color": _INK,
    "axes.edgecolor": "#dfe2e6",
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "axes.axisbelow": True,
    "grid.color": "#ebedf0",
    "xtick.color": _SOFT,
    "ytick.color": _SOFT,
}
_MOST_YEARS = 14


def sheet_picture(title: str, caption: str, stages: Sequence[Stage], robustness: Robustness | None = None) -> bytes:
    """The curves and figures of every period, the returns and trades of the last, and any robustness checks."""
    shares = [3, 1.1, 2.5, *([2] if robustness else [])]
    height = 1200 if robustness else 940
    with drawing(WIDTH, height, _STYLE) as figure:
        _heading(figure, title, caption, height)
        rows = figure.add_gridspec(
            len(shares), height_ratios=shares, left=0.072, right=0.985, top=1 - 112 / height, bottom=0.04, hspace=0.36
        )
        top = rows[:2].subgridspec(
            2, 2, width_ratios=[3, 0.8 + 0.45 * len(stages)], height_ratios=shares[:2], wspace=0.04, hspace=0.22
        )
        equity = figure.add_subplot(top[0, 0])
        _draw_curves(equity, figure.add_subplot(top[1, 0], sharex=equity), stages)
        _draw_figures(figure.add_subplot(top[:, 1]), stages)
        middle = rows[2].subgridspec(1, 2, width_ratios=[2.7, 1], wspace=0.1)
        _draw_months(figure.add_subplot(middle[0]), stages[-1])
        _draw_trades(figure.add_subplot(middle[1]), stages[-1])
        if robustness:
            _draw_robustness(figure, rows[3], stages[-1], robustness)
        return png(figure)


def _heading(figure: Figure, title: str, caption: str, height: int) -> None:
    figure.text(0.015, 1 - 30 / height, drawable(title, 95), size=14, weight="bold")
    figure.text(0.015, 1 - 42 / height, textwrap.fill(drawable(caption, 320), 165), color=_SOFT, va="top")


def _draw_curves(equity: Axes, underwater: Axes, stages: Sequence[Stage]) -> None:
    for stage in stages:
        time, is_first = np.array(stage.curve.time, "datetime64[s]"), stage is stages[0]
        market, rule = (np.clip(line, LOWEST_MULTIPLE, 1e200) for line in (stage.curve.market, stage.curve.equity))
        equity.plot(time, market, color=_MARKET, linewidth=1.1, label="buy-and-hold" if is_first else None)
        equity.plot(time, rule, color=_RULE, linewidth=1.7, label="the rule, after costs" if is_first else None)
        underwater.fill_between(time, -np.minimum(stage.underwater, 1), color=_LOSS, alpha=0.6, linewidth=0)
        if not is_first:
            equity.axvspan(time[0], time[-1], color=_SEAL, zorder=0, label="sealed period, from 1x again")
    equity.set(title="Equity as a multiple of the capital, on a logarithmic scale", yscale="log")
    low, high = np.log10(equity.get_ylim())
    equity.set_ylim(top=10 ** (high + 0.1 * (high - low)))  # room for the legend
    multiples = round_multiples(low, high)
    equity.set_yticks(multiples, [f"{value:,.6g}x" for value in multiples])
    equity.yaxis.set_minor_locator(NullLocator())
    equity.tick_params(labelbottom=False)
    equity.legend(loc="upper left", ncols=3, edgecolor="none")
    underwater.set(title="Drawdown: how far the account is below its peak", ylim=(None, 0))
    underwater.yaxis.set_major_formatter(PercentFormatter(1))
    underwater.xaxis.set_major_locator(dates := AutoDateLocator())  # type: ignore[no-untyped-call]
    underwater.xaxis.set_major_formatter(ConciseDateFormatter(dates))  # type: ignore[no-untyped-call]
    for axes in (equity, underwater):
        axes.grid(True)
        axes.margins(x=0)


def _draw_figures(axes: Axes, stages: Sequence[Stage]) -> None:
    axes.set_axis_off()
    headings = [stage.title for stage in stages] if len(stages) > 1 else ["The rule", "Buy-and-hold"]
    rows = [("", headings), *((row.label, row.cells[:: len(stages)]) for row in figure_rows(stages))]
    for at, (label, cells) in enumerate(rows):
        y = 1 - at / 18.5
        axes.text(0, y, label, color=_SOFT, size=9.5)
        for x, cell in zip((0.72, 1), cells, strict=True):
            axes.text(x, y, cell, ha="right", size=9.5, color=_INK if at else _SOFT)


def _draw_months(axes: Axes, stage: Stage) -> None:
    years = stage.years[-_MOST_YEARS:]
    if not years:
        axes.set_axis_off()
        axes.text(0, 0.9, "This proof was stored without its monthly returns and trade returns.", color=_SOFT)
        return
    table = np.array([[*row.months, row.rule, row.market] for row in years], np.float64)
    shades = table.copy()
    shades[:, 12:] = np.nan
    limit = float(np.nanmax(np.abs(shades), initial=1e-3))
    axes.imshow(shades, _COLOUR_MAP, vmin=-1.5 * limit, vmax=1.5 * limit, aspect="auto")
    for (y, x), value in np.ndenumerate(table):
        if not np.isnan(value):
            axes.text(
                x,
                y,
                percent(value) if value else "0",
                ha="center",
                va="center",
                size=8,
                weight="bold" if x == 12 else None,
            )
    axes.set_xticks(range(14), [*MONTH_NAMES, "Year", "Market"])
    axes.set_yticks(range(len(years)), [str(row.year) for row in years])
    cut = f", the last {_MOST_YEARS} years" if len(stage.years) > _MOST_YEARS else ""
    axes.set_title(f"Returns by month and year ({stage.title.lower()} period{cut})")


def _draw_trades(axes: Axes, stage: Stage) -> None:
    breakdown = stage.curve.breakdown
    if not breakdown or not breakdown.trade_counts:
        axes.set_axis_off()
        return
    edges = np.array(breakdown.trade_edges)
    colours = [_LOSS if edge < 0 else _RULE for edge in edges[:-1]]
    axes.bar(edges[:-1], breakdown.trade_counts, 0.9 * np.diff(edges), align="edge", color=colours)
    axes.set_title("Closed trades by their return")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))


def _draw_robustness(figure: Figure, place: SubplotSpec, stage: Stage, found: Robustness) -> None:
    returns = {"as tested": stage.metrics.net_return, "one bar\nlate": found.delayed.net_return}
    returns |= {f"{drawable(each.param, 12)}\n= {plain(each.value)}": each.net_return for each in found.neighbours}
    costs = {"as tested": found.cost_bps} | ({"profit gone": found.break_even_bps} if found.break_even_bps else {})
    falls = {"as tested": stage.metrics.max_drawdown}
    if spread := found.drawdown_range:
        falls |= {"lucky": spread.low, "typical": spread.median, "unlucky": spread.high}
    panels = [
        ("Cost a side (bps)", costs, "{:,.1f}".format),
        ("Return with late orders, and with a param one step away", returns, percent),
        ("Largest drawdown, drawn again", falls, "{:.0%}".format),
    ]
    columns = place.subgridspec(1, 3, width_ratios=[1, 4, 1.9], wspace=0.06)
    for at, (title, values, text) in enumerate(panels):
        axes, size = figure.add_subplot(columns[at]), 9 if len(values) < 11 else 6.5
        colours = [
            _MARKET if name == "as tested" else _LOSS if value < 0 or values is falls else _RULE
            for name, value in values.items()
        ]
        bars = axes.bar(range(len(values)), list(values.values()), color=colours)
        axes.bar_label(bars, [text(value) for value in values.values()], size=size)
        axes.set_xticks(
            range(len(values)), [name if "\n" in name else name.replace(" ", "\n", 1) for name in values], size=size
        )
        axes.set(title=title, yticks=[])
        axes.margins(y=0.15)


def heat_picture(title: str, grid: ScoreGrid, chosen: Mapping[str, float], ranking: Ranking) -> bytes:
    """The sweep's heat map, with the variant that has the `chosen` params outlined."""
    height, limit, shown = (
        760 if len(grid.names) > 1 else 340,
        heat_map.colour_limit(grid, ranking),
        heat_map.RANKINGS[ranking],
    )
    with drawing(WIDTH, height, _STYLE) as figure:
        _heading(figure, title, heat_map.peak_reading(grid.peak, ranking) if grid.peak else "", height)
        axes = figure.add_axes((0.07, 56 / height, 0.92, 1 - 166 / height))
        image = axes.imshow(np.array(grid.scores).T, _COLOUR_MAP, vmin=-limit, vmax=limit, aspect="auto")
        if heat_map.has_room_for_figures(grid):
            for (x, y), value in np.ndenumerate(grid.scores):
                ink = "white" if heat_map.is_dark(value, limit) else _INK
                axes.text(x, y, in_unit(float(value), shown.unit), ha="center", va="center", size=9, color=ink)
        x, y = heat_map.chosen_cell(grid, chosen)
        axes.add_patch(Rectangle((x - 0.5, y - 0.5), 1, 1, fill=False, edgecolor=_INK, linewidth=2.5, clip_on=False))
        axes.set(title=f"Estimated {shown.label} of each variant; the best is outlined", yticks=[])
        for axis, name, values in zip((axes.xaxis, axes.yaxis), grid.names, grid.values, strict=False):
            ticks = range(0, len(values), 1 + len(values) // 21)
            axis.set_ticks(ticks, [plain(values[at]) for at in ticks])
            axis.set_label_text(drawable(name, 60))
        figure.colorbar(
            image, pad=0.015, fraction=0.07, format=FuncFormatter(lambda value, _: in_unit(value, shown.unit))
        )
        return png(figure)
