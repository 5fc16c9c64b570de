"""The tables of figures that several views share. Their labels and units come from the result models."""

from collections.abc import Iterable, Mapping, Sequence

from arenalab.cli.terminal import Output
from arenalab.cli.views import formats
from arenalab.cli.views.formats import Fields
from arenalab.core.units import figures
from arenalab.stats.metrics import Metrics

_BRIEF = {name: figure for name, figure in figures(Metrics).items() if figure.short}
BRIEF_HEADINGS = [figure.short for figure in _BRIEF.values()]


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
    output.table(["", *columns], [*figure_rows(Metrics, list(columns.values())), *more_rows])


def markets(output: Output, result: Fields, heading: str = "Market") -> None:
    """Each market's own figures, if the rule ran on a list of markets."""
    if listed := result.get("markets"):
        output.table([heading, *BRIEF_HEADINGS], ([each["id"], *brief_cells(each["metrics"])] for each in listed))
