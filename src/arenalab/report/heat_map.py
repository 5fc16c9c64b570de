"""A sweep's heat map: its colours, its labels, and what its shape says."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

import numpy as np

from arenalab.core.bars import plain
from arenalab.core.notices import counted
from arenalab.core.units import FieldUnit, Unit, in_unit
from arenalab.ir.rule import Setting
from arenalab.judge.models import Ranking, ScoreGrid
from arenalab.judge.sheet import Peak

LOSS, NEUTRAL, GAIN = (200, 96, 30), (244, 243, 238), (14, 110, 140)
_SHADES = 50  # on each side of 0
_COLOURS = [
    "#"
    + bytes(
        round(low + (high - low) * abs(shade) / _SHADES)
        for low, high in zip(NEUTRAL, GAIN if shade > 0 else LOSS, strict=True)
    ).hex()
    for shade in range(-_SHADES, _SHADES + 1)
]
RANKINGS: dict[Ranking, FieldUnit] = {
    "score": FieldUnit(
        "training score", Unit.RATIO, "score", "how clearly it gains more than holding the market explains"
    ),
    "sharpe": FieldUnit("Sharpe ratio", Unit.RATIO, "Sharpe", "its yearly gain for each unit of risk"),
    "net_return": FieldUnit("net return", Unit.RETURN, "return", "its whole gain or loss after costs"),
}


class HeatMapRow(NamedTuple):
    """The variants that share one value of the second param. `cells` is their HTML, with all text escaped."""

    label: str
    cells: str


@dataclass(frozen=True)
class HeatMap:
    """The first param runs across and the second, if there is one, down. Colours saturate at `limit` either way."""

    names: list[str]
    other_params: bool
    figure: FieldUnit
    columns: list[str]
    rows: list[HeatMapRow]
    limit: float
    reading: str | None


def colour_limit(grid: ScoreGrid, ranking: Ranking) -> float:
    """The figure at which the colours saturate. A score under 3 stays pale, since luck reaches that."""
    largest = float(np.abs(grid.scores).max())
    return max(3.0, math.ceil(largest)) if ranking == "score" else largest or 1.0


def has_room_for_figures(grid: ScoreGrid) -> bool:
    """Whether the cells are few enough to show their figures."""
    return max(map(len, grid.values)) <= 16


def is_dark(value: float, limit: float) -> bool:
    """Whether the colour of this figure needs white text."""
    return abs(value) > 0.8 * limit


def peak_reading(peak: Peak, ranking: Ranking) -> str:
    """What the shape around the best variant means."""
    figure = RANKINGS[ranking]
    around = (
        f"the median {figure.label} of the {counted(peak.neighbours, 'variant')} around it is "
        f"{in_unit(peak.median, figure.unit)}"
    )
    if peak.shape == "plateau":
        return (
            f"The best variant lies on a plateau: {around}. The exact setting matters little, but it may all be luck."
        )
    if peak.shape == "lone_peak":
        return f"The best variant is a lone peak: {around}. A result that needs one exact setting is most often luck."
    return f"The best variant has no {figure.label} above 0, so there is no peak."


def heat_map(grid: ScoreGrid, chosen: Mapping[str, Setting], ranking: Ranking = "score") -> HeatMap:
    """Colour each variant by the figure that the sweep ranks by, and outline the one with the `chosen` params."""
    scores, limit, figure = np.array(grid.scores).T, colour_limit(grid, ranking), RANKINGS[ranking]
    shades = (np.rint(scores / limit * _SHADES).astype(np.int64) + _SHADES).tolist()
    values = [[plain(value) for value in axis] for axis in grid.values]
    across, *second = (
        [f"{escape(name)} = {value}" for value in axis] for name, axis in zip(grid.names, values, strict=True)
    )
    down = [f", {label}" for label in second[0]] if second else [""]
    style = "+,.1%" if figure.unit is Unit.RETURN else ".2f"
    has_room = has_room_for_figures(grid)

    def cell(where: str, shade: int, score: float) -> str:
        text, colour = f"{score:{style}}", f"background:{_COLOURS[shade]}"
        if has_room:
            colour += f";color:{'#fff' if is_dark(score, limit) else '#1b2430'}"
        return f'<td style="{colour}" title="{where}: {figure.short} {text}">{text * has_room}</td>'

    cells = [
        [cell(column + row, shade, score) for column, shade, score in zip(across, row_shades, row_scores, strict=True)]
        for row, row_shades, row_scores in zip(down, shades, scores.tolist(), strict=True)
    ]
    x, y = chosen_cell(grid, chosen)
    cells[y][x] = cells[y][x].replace("<td", '<td class="chosen"')
    every = math.ceil(len(across) / 20)
    return HeatMap(
        names=grid.names,
        other_params=len(chosen) > len(grid.names),
        figure=figure,
        columns=[value if at % every == 0 else "" for at, value in enumerate(values[0])],
        rows=[HeatMapRow(label, "".join(row)) for label, row in zip(values[1] if second else [""], cells, strict=True)],
        limit=limit,
        reading=peak_reading(grid.peak, ranking) if grid.peak else None,
    )


def chosen_cell(grid: ScoreGrid, chosen: Mapping[str, Setting]) -> tuple[int, int]:
    """The column and the row of the variant with these params."""
    x, y, *_ = [axis.index(float(chosen[name])) for name, axis in zip(grid.names, grid.values, strict=True)] + [0]
    return x, y
