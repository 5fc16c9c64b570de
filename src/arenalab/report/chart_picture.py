"""A chart as a PNG picture, for an AI that can read images. Importing this module loads matplotlib."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from arenalab.core.arrays import Floats
from arenalab.judge.charts.data import Pane
from arenalab.report.candles import COLOURS, LINE_COLOURS, Candles
from arenalab.report.pictures import drawable, drawing, png

WIDTH, HEIGHT = 1280, 760
_LOG_FROM = 4  # a price axis is logarithmic once the high is this many times the low
_STYLE = {
    "text.color": COLOURS["ink"],
    "figure.facecolor": COLOURS["back"],
    "axes.facecolor": COLOURS["back"],
    "axes.edgecolor": "#2c3646",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": COLOURS["grid"],
    "xtick.color": COLOURS["soft"],
    "ytick.color": COLOURS["soft"],
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.edgecolor": "none",
    "legend.framealpha": 0.75,
}


def chart_picture(candles: Candles, title: str, caption: str) -> bytes:
    """The PNG file's bytes, for a picture of `WIDTH` by `HEIGHT` pixels."""
    with drawing(WIDTH, HEIGHT, _STYLE) as figure:
        shares = [4, *(1 for _ in candles.panes[1:])]
        grid = figure.add_gridspec(
            len(shares), height_ratios=shares, left=0.015, right=0.925, top=0.905, bottom=0.045, hspace=0.05
        )
        all_axes = [figure.add_subplot(grid[row]) for row in range(len(shares))]
        figure.text(0.015, 0.962, drawable(title, 90), size=14, weight="bold")
        figure.text(0.015, 0.925, drawable(f"{candles.span}. {caption}", 165), color=COLOURS["soft"])
        _draw_prices(all_axes[0], candles)
        for axes, pane in zip(all_axes, candles.panes, strict=True):
            _draw_lines(axes, pane)
            _draw_axes(axes, candles, dated=axes is all_axes[-1])
        return png(figure)


def _draw_boxes(axes: Axes, bottom: Floats, top: Floats, colours: list[str], alpha: float, scaled: bool = True) -> None:
    x = np.arange(len(top))
    corners = np.array([(x - 0.34, bottom), (x - 0.34, top), (x + 0.34, top), (x + 0.34, bottom)]).transpose(2, 0, 1)
    boxes = PolyCollection(list(corners), facecolors=colours, edgecolors=colours, linewidths=0.6 * scaled, alpha=alpha)
    boxes.set_transform(axes.transData if scaled else axes.get_xaxis_transform())
    axes.add_collection(boxes, autolim=False)


def _draw_prices(axes: Axes, candles: Candles) -> None:
    bars, x = candles.bars, np.arange(len(candles.bars))
    low, high = float(bars.low.min()), float(bars.high.max())
    reach = high - low  # a line may widen the axis by half of this, and no more
    for _, line in candles.panes[0].lines:
        near = line[(line > max(bars.low.min() - reach / 2, bars.low.min() / 2)) & (line < bars.high.max() + reach / 2)]
        low, high = near.min(initial=low), near.max(initial=high)
    if high > _LOG_FROM * low:
        axes.set_yscale("log")
        wide = high > 30 * low
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if wide else (1, 1.5, 2, 3, 4, 5, 7)))
        if high > 1e4 * low:
            axes.yaxis.set_major_locator(LogLocator())
        axes.yaxis.set_minor_locator(NullLocator())
        axes.set_ylim(low / (high / low) ** 0.14, high * (high / low) ** 0.1)
    else:
        room = (high - low) or high / 100
        axes.set_ylim(low - 0.14 * room, high + 0.1 * room)
    colours = [COLOURS["up" if rose else "down"] for rose in bars.close >= bars.open]
    if candles.has_volume:
        _draw_boxes(axes, np.zeros(len(x)), 0.13 * bars.volume / bars.volume.max(), colours, 0.22, scaled=False)
    axes.vlines(x, bars.low, bars.high, colours, linewidth=0.9)
    _draw_boxes(axes, bars.open, bars.close, colours, 1)
    if len(marks := candles.marks):
        edges = np.array([marks - 0.5, marks - 0.5, marks + 0.5, marks + 0.5]).T
        bands = [np.column_stack([edge, (0, 1, 1, 0)]) for edge in edges]
        shade = PolyCollection(bands, facecolors=COLOURS["mark"], alpha=0.1, linewidths=0, zorder=0.6)
        shade.set_transform(axes.get_xaxis_transform())
        axes.add_collection(shade, autolim=False)
        bottom, top = axes.get_ylim()
        under = (
            bars.low[marks] / (top / bottom) ** 0.025
            if high > _LOG_FROM * low
            else bars.low[marks] - 0.025 * (top - bottom)
        )
        axes.scatter(marks, under, 20, COLOURS["mark"], marker="D", linewidths=0, label="condition holds", zorder=4)
    _draw_trades(axes, candles)


def _draw_trades(axes: Axes, candles: Candles) -> None:
    size, edge = (95, COLOURS["back"]) if len(candles.trades) <= 60 else (26, "none")
    paths = [[(p.entry, p.trade.entry_price), (p.exit, p.trade.exit_price)] for p in candles.trades if p.entry >= 0]
    axes.add_collection(LineCollection(paths, colors=COLOURS["ink"], linewidths=1, linestyles=":"), autolim=False)
    entered = [each for each in candles.trades if each.entry >= 0]
    closed = [each for each in candles.trades if each.trade.exit_reason != "open"]
    groups = {
        "long": ("^", COLOURS["long"], [(p.entry, p.trade.entry_price) for p in entered if p.trade.side == "long"]),
        "short": ("v", COLOURS["short"], [(p.entry, p.trade.entry_price) for p in entered if p.trade.side == "short"]),
        "exit, won": ("o", COLOURS["ink"], [(p.exit, p.trade.exit_price) for p in closed if p.trade.pnl > 0]),
        "exit, lost": ("X", COLOURS["ink"], [(p.exit, p.trade.exit_price) for p in closed if p.trade.pnl <= 0]),
    }
    for order, (label, (marker, colour, points)) in enumerate(groups.items()):
        if points:
            x, y = np.array(points).T
            area = size * (0.6 if marker == "o" else 1)
            axes.scatter(x, y, area, colour, marker=marker, edgecolors=edge, label=label, zorder=9 - order)


def _draw_lines(axes: Axes, pane: Pane) -> None:
    for (name, line), colour in zip(pane.lines, LINE_COLOURS, strict=False):
        axes.plot(line, color=colour, linewidth=1.3, label=f" {drawable(name, 40)}")  # a leading _ would hide it
    for level in pane.levels:
        if abs(level) < 1e100:
            axes.axhline(level, color=COLOURS["soft"], linewidth=0.9, linestyle="--")
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="upper left", ncols=6, handlelength=1.3, handletextpad=0.3, columnspacing=1.2, borderpad=0.2)


def _draw_axes(axes: Axes, candles: Candles, dated: bool) -> None:
    count = len(candles.bars)
    ticks = np.unique(np.linspace(0.06 * count, 0.94 * count, 8).astype(int))
    axes.set_xlim(-1, count)
    axes.set_xticks(ticks, [candles.label(int(time)) if dated else "" for time in candles.bars.time[ticks]])
    axes.yaxis.tick_right()
    if axes.get_yscale() == "linear":
        axes.yaxis.set_major_locator(MaxNLocator(12 if axes.get_position().height > 0.3 else 4, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: _axis_label(value)))


def _axis_label(value: float) -> str:
    for size, unit in ((1e9, "B"), (1e6, "M")):
        if size <= abs(value) < 1000 * size:
            return f"{value / size:.5g}{unit}"
    return f"{round(value, 14) + 0.0:,.7g}"
