"""The tables of figures that several views share. Their labels and units come from the result models."""

from collections.abc import Iterable, Mapping, Sequence

from arenalab.cli.terminal import Output
from arenalab.cli.views import formats
from arenalab.cli.views.formats import Fields
from arenalab.core.units import Unit, figures
from arenalab.stats.metrics import FullMetrics, Metrics

_BRIEF = {name: figure for name, figure in figures(Metrics).items() if figure.short}
BRIEF_HEADINGS = [figure.short for figure in _BRIEF.values()]
_ALWAYS = [figure.label for figure in figures(Metrics).values()]  # the other rows are left out where they are empty
_SIDE_FIGURES = [
    ("trades", "closed trades", Unit.COUNT),
    ("win_rate", "win rate", Unit.SHARE),
    ("pnl", "profit", Unit.MONEY),
]


def brief_cells(metrics: Fields) -> list[str]:
    """The few figures that stand under `BRIEF_HEADINGS`, in a table with a row for each variant or market."""
    return [formats.number(metrics[name], figure.unit) if name in metrics else "" for name, figure in _BRIEF.items()]


def figure_rows(model: type, columns: Sequence[Fields]) -> list[list[str]]:
    """A row for each figure of `model`: its label, then its value in each column that has it."""
    return [
        [figure.label, *(formats.number(column[name], figure.unit) if name in column else "" for column in columns)]
        for name, figure in figures(model).items()
    ]


def side_by_side(output: Output, columns: Mapping[str, Fields], more_rows: Iterable[list[str]] = ()) -> None:
    """The metrics of several runs, such as a rule and buy-and-hold, each under its heading."""
    rows = [
        row for row in figure_rows(FullMetrics, list(columns.values())) if row[0] in _ALWAYS or set(row[1:]) - {"", "-"}
    ]
    if any((column.get("short") or {}).get("trades") for column in columns.values()):
        rows += [_side_row(side, *figure, columns.values()) for side in ("long", "short") for figure in _SIDE_FIGURES]
    output.table(["", *columns], [*rows, *more_rows])


def _side_row(side: str, name: str, label: str, unit: Unit, columns: Iterable[Fields]) -> list[str]:
    cells = (formats.number(column[side][name], unit) if column.get(side) else "" for column in columns)
    return [f"{side.capitalize()}: {label}", *cells]


def markets(output: Output, result: Fields, heading: str = "Market") -> None:
    """Each market's own figures, if the rule ran on a list of markets."""
    if listed := result.get("markets"):
        output.table([heading, *BRIEF_HEADINGS], ([each["id"], *brief_cells(each["metrics"])] for each in listed))
