"""Computes the coordinates of a report's charts. Templates draw them as SVG, with no script."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from arenalab.core.arrays import Floats
from arenalab.judge.sheet import Breakdown
from arenalab.report.tear_sheet import Stage

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 940, 360, 64, 930, 12, 326
SHORT_HEIGHT, SHORT_BOTTOM = 160, 130
LOWEST_MULTIPLE = 1e-3  # of the capital; a logarithmic scale cannot show an empty account
_FINE = 10  # point lists are in tenths of a unit, since whole numbers are quick to write; the class `fine` scales them
_CALENDAR_STEPS = {
    "m": (1, 2, 5, 15, 30),
    "h": (1, 3, 6, 12),
    "D": (1, 2, 4, 7, 14),
    "M": (1, 2, 3, 6),
    "Y": (1, 2, 5, 10, 20, 50),
}


class AxisTick(NamedTuple):
    """A label on an axis, at a position in SVG units."""

    position: float
    label: str


@dataclass(frozen=True)
class UnderwaterChart:
    """The drawdown, as one SVG point list for each period."""

    areas: list[str]
    x_ticks: list[AxisTick]
    y_ticks: list[AxisTick]


@dataclass(frozen=True)
class EquityChart:
    """The rule's equity and buy-and-hold, each as one SVG point list for each period, and the drawdown below them.

    `seal` is the x coordinate at which the sealed period begins, whether or not it was opened.
    """

    rule: list[str]
    market: list[str]
    seal: int | None
    x_ticks: list[AxisTick]
    y_ticks: list[AxisTick]
    underwater: UnderwaterChart


@dataclass(frozen=True)
class Histogram:
    """The bars of the losing and of the winning trades, each as one SVG path."""

    losses: str
    gains: str
    x_ticks: list[AxisTick]
    y_ticks: list[AxisTick]


def equity_chart(stages: Sequence[Stage], has_seal: bool) -> EquityChart:
    """Lay out equity as a multiple of the capital, on a logarithmic scale. Each period starts again at 1."""
    curves = [stage.curve for stage in stages]
    first, last = curves[0].time[0], curves[-1].time[-1]
    end = last + (last - first) // 5 if has_seal and len(curves) == 1 else last
    logs = [np.log10(np.clip([curve.equity, curve.market], LOWEST_MULTIPLE, 1e300)) for curve in curves]
    low, high = min(float(pair.min()) for pair in logs), max(float(pair.max()) for pair in logs)
    pad = max((high - low) * 0.05, 0.001)
    low, high = low - pad, high + pad
    per_second, per_power = (RIGHT - LEFT) / (end - first), (BOTTOM - TOP) / (high - low)
    xs = [LEFT + (np.array(curve.time) - first) * per_second for curve in curves]
    ys = [BOTTOM - (pair - low) * per_power for pair in logs]

    x_ticks = [AxisTick(LEFT + (time - first) * per_second, label) for time, label in round_times(first, last)]
    multiples = round_multiples(low, high)
    return EquityChart(
        [_points(x, y[0]) for x, y in zip(xs, ys, strict=True)],
        [_points(x, y[1]) for x, y in zip(xs, ys, strict=True)],
        round(xs[1][0] if len(xs) > 1 else xs[0][-1]) if has_seal else None,
        x_ticks,
        [AxisTick(BOTTOM - (math.log10(value) - low) * per_power, f"{value:,.6g}x") for value in multiples],
        _underwater_chart(stages, xs, x_ticks),
    )


def round_times(first: int, last: int) -> list[tuple[int, str]]:
    """At most 8 starts of years, months, days, hours or minutes from `first` to near `last`, each with its label."""
    for unit, steps in _CALENDAR_STEPS.items():
        low, high = (np.datetime64(time, "s").astype(f"datetime64[{unit}]") for time in (first - 1, last))
        count = int((high - low).astype(np.int64))
        if step := next((each for each in steps if count <= 8 * each), None):
            break
    starts = np.arange(low + 1, high + 1)
    starts = starts[(starts.astype(np.int64) + 1970 * (unit == "Y")) % (step or count // 8 + 1) == 0]
    labels = np.datetime_as_string(starts.astype("datetime64[m]") if unit == "h" else starts).tolist()
    times = starts.astype("datetime64[s]").astype(np.int64).tolist()
    room = last - (last - first) // 20  # a label is centred, and must not run past the edge
    return [(time, label.replace("T", " ")) for time, label in zip(times, labels, strict=True) if time <= room]


def _underwater_chart(stages: Sequence[Stage], xs: list[Floats], x_ticks: list[AxisTick]) -> UnderwaterChart:
    depths = [np.minimum([0, *stage.underwater, 0], 1) for stage in stages]
    deepest = max(1e-3, *(float(each.max()) for each in depths))
    step = _round_step(deepest, 4)
    steps = math.ceil(deepest / step)
    scale = (SHORT_BOTTOM - TOP) / (steps * step)
    return UnderwaterChart(
        [_points(np.concatenate([x[:1], x, x[-1:]]), TOP + each * scale) for x, each in zip(xs, depths, strict=True)],
        x_ticks,
        [AxisTick(TOP + at * step * scale, f"{-100 * at * step:g}%") for at in range(steps + 1)],
    )


def _points(x: Floats, y: Floats) -> str:
    return "%d,%d " * len(x) % tuple((np.column_stack([x, y]).ravel() * _FINE).astype(np.int64).tolist())


def histogram(breakdown: Breakdown) -> Histogram:
    """Lay out the closed trades by their return."""
    edges, counts = breakdown.trade_edges, breakdown.trade_counts
    width, step = (RIGHT - LEFT) / len(counts), max(1, round(_round_step(max(counts), 4)))
    steps, zero, every = math.ceil(max(counts) / step), edges.index(0), math.ceil(len(edges) / 12)
    scale = (SHORT_BOTTOM - TOP) / (steps * step)
    bars = [
        f"M{LEFT + at * width + 1:.0f} {SHORT_BOTTOM}v{-count * scale:.1f}h{width - 2:.0f}V{SHORT_BOTTOM}z"
        for at, count in enumerate(counts)
    ]
    return Histogram(
        "".join(bars[:zero]),
        "".join(bars[zero:]),
        [AxisTick(LEFT + at * width, f"{100 * edges[at]:g}%") for at in range(zero % every, len(counts), every)],
        [AxisTick(SHORT_BOTTOM - at * step * scale, f"{at * step:,}") for at in range(steps + 1)],
    )


def _round_step(width: float, most: int) -> float:
    """The smallest round number that covers `width` in at most `most` steps."""
    sizes = (digit * 10.0 ** math.floor(math.log10(width / most)) for digit in (1, 2, 5, 10, 20))
    return next(size for size in sizes if width / size <= most)


def round_multiples(low: float, high: float) -> list[float]:
    """At most 8 round numbers whose logarithms lie between low and high."""
    if high - low < 0.7:
        step = _round_step(10**high - 10**low, 8)
        return [k * step for k in range(math.ceil(10**low / step), math.floor(10**high / step) + 1)]
    digits = (1, 1.5, 2, 3, 5, 7) if high - low < 1.2 else (1, 2, 5) if high - low < 2.7 else (1,)
    stride = math.ceil((high - low) / 8)
    powers = (power for power in range(math.floor(low), math.ceil(high) + 1) if power % stride == 0)
    return [digit * 10.0**power for power in powers for digit in digits if low <= math.log10(digit) + power <= high]
