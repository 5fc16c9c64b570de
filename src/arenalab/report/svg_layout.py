"""Computes the coordinates and colours of a proof report's charts. Templates draw them as SVG, with no script."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from arenalab.core.bars import plain
from arenalab.core.times import DAY, iso
from arenalab.judge.models import ReportData, ScoreGrid

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 940, 360, 64, 930, 12, 326
_LOWEST_MULTIPLE = 1e-3  # of the capital; a logarithmic scale cannot show an empty account
_LOSS, _NEUTRAL, _GAIN = np.array([(200, 96, 30), (244, 243, 238), (14, 110, 140)])


class AxisTick(NamedTuple):
    """A label on an axis, at a position in SVG units."""

    position: float
    label: str


@dataclass(frozen=True)
class EquityChart:
    """The rule's equity and buy-and-hold, each as one SVG point list for each period.

    `seal` is the x coordinate at which the sealed period begins, whether or not it was opened.
    """

    rule: list[str]
    market: list[str]
    seal: float | None
    x_ticks: list[AxisTick]
    y_ticks: list[AxisTick]


def equity_chart(report_data: ReportData, has_seal: bool) -> EquityChart:
    """Lay out equity as a multiple of the capital, on a logarithmic scale. Each period starts again at 1."""
    curves = [curve for curve in (report_data.training, report_data.sealed) if curve]
    first, last = curves[0].time[0], curves[-1].time[-1]
    end = last + (last - first) // 5 if has_seal and not report_data.sealed else last
    logs = [
        [np.log10(np.clip(line, _LOWEST_MULTIPLE, 1e300)) for line in (curve.equity, curve.market)] for curve in curves
    ]
    low, high = min(line.min() for pair in logs for line in pair), max(line.max() for pair in logs for line in pair)
    pad = max((high - low) * 0.05, 0.001)
    low, high = low - pad, high + pad

    def x(time: float) -> float:
        return LEFT + (time - first) / (end - first) * (RIGHT - LEFT)

    def y(level: float) -> float:
        return float(BOTTOM - (level - low) / (high - low) * (BOTTOM - TOP))

    def points(times: Sequence[int], levels: Sequence[float]) -> str:
        return " ".join(f"{x(time):.1f},{y(level):.1f}" for time, level in zip(times, levels, strict=True))

    shown = 7 if last - first > 600 * DAY else 10 if last - first > 8 * DAY else 16
    return EquityChart(
        [points(curve.time, pair[0].tolist()) for curve, pair in zip(curves, logs, strict=True)],
        [points(curve.time, pair[1].tolist()) for curve, pair in zip(curves, logs, strict=True)],
        x(curves[0].time[-1]) if has_seal else None,
        [AxisTick(x(time), iso(int(time))[:shown].replace("T", " ")) for time in np.linspace(first, last, 8)[:-1]],
        [AxisTick(y(math.log10(value)), f"{value:,.6g}x") for value in _round_multiples(low, high)],
    )


def _round_multiples(low: float, high: float) -> list[float]:
    """At most 8 round numbers whose logarithms lie between low and high."""
    if high - low < 0.7:
        width = 10**high - 10**low
        sizes = (digit * 10.0 ** math.floor(math.log10(width / 8)) for digit in (1, 2, 5, 10))
        step = next(size for size in sizes if width / size <= 8)
        return [k * step for k in range(math.ceil(10**low / step), math.floor(10**high / step) + 1)]
    digits, stride = (1, 2, 5) if high - low < 2.7 else (1,), math.ceil((high - low) / 8)
    powers = (power for power in range(math.floor(low), math.ceil(high) + 1) if power % stride == 0)
    return [digit * 10.0**power for power in powers for digit in digits if low <= math.log10(digit) + power <= high]


@dataclass(frozen=True)
class HeatMapCell:
    """One variant of the heat map. `label` is its tooltip, and `chosen` marks the variant that was judged."""

    colour: str
    label: str
    chosen: bool


class HeatMapRow(NamedTuple):
    """The variants that share one value of the second param."""

    label: str
    cells: list[HeatMapCell]


@dataclass(frozen=True)
class HeatMap:
    """The first param runs across and the second, if there is one, down. Colours saturate at a score of `limit`."""

    columns: list[str]
    rows: list[HeatMapRow]
    limit: float


def heat_map(heat: ScoreGrid, chosen: Mapping[str, float]) -> HeatMap:
    """Colour each variant by its training score. `chosen` has the params of the variant that was judged."""
    scores = np.array(heat.scores).T
    limit = max(3.0, math.ceil(np.abs(scores).max()))

    def cell(score: float, at: dict[str, float]) -> HeatMapCell:
        mixed = _NEUTRAL + ((_GAIN if score > 0 else _LOSS) - _NEUTRAL) * abs(score) / limit
        label = ", ".join(f"{name} = {plain(value)}" for name, value in at.items())
        picked = all(chosen[name] == value for name, value in at.items())
        return HeatMapCell("#" + bytes(mixed.round().astype(np.uint8)).hex(), f"{label}: score {score:.2f}", picked)

    across, down = heat.values[0], heat.values[1] if len(heat.values) > 1 else [math.nan]
    rows = [
        HeatMapRow(
            "" if math.isnan(row_value) else plain(row_value),
            [
                cell(score, dict(zip(heat.names, (value, row_value), strict=False)))
                for score, value in zip(row, across, strict=True)
            ],
        )
        for row, row_value in zip(scores.tolist(), down, strict=True)
    ]
    every = math.ceil(len(across) / 20)
    return HeatMap([plain(value) if k % every == 0 else "" for k, value in enumerate(across)], rows, limit)
