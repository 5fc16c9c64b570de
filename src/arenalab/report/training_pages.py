"""The reports of a backtest and of a sweep, each as one HTML file that opens offline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from arenalab.core.bars import Costs
from arenalab.core.errors import Note
from arenalab.ir.rule import Rule, Setting
from arenalab.judge.models import Attempts, Ranking, ScoreGrid
from arenalab.judge.robustness.models import Robustness
from arenalab.report import heat_map, svg_layout
from arenalab.report.tear_sheet import Stage, figure_rows
from arenalab.report.templating import params_text, templates


@dataclass(frozen=True)
class Subject:
    """What was run on which datasets (`ids`, named together as `dataset`), and what its result says in words."""

    rule: Rule
    values: Mapping[str, Setting]
    dataset: str
    ids: Sequence[str]
    costs: Costs
    summary: str
    score: float
    attempts: Attempts
    warnings: Sequence[Note]

    @property
    def title(self) -> str:
        values = f" ({params_text(self.values)})" if self.values else ""
        return f"{self.rule.name[:40]} on {self.dataset}{values}"


def backtest_page(subject: Subject, stage: Stage, robustness: Robustness | None) -> str:
    """A backtest's tear sheet."""
    template = templates().get_template("backtest.html")
    return template.render(
        subject=subject,
        stages=[stage],
        figure_rows=figure_rows([stage]),
        chart=svg_layout.equity_chart([stage], has_seal=False),
        robustness=robustness,
    )


def sweep_page(subject: Subject, grid: ScoreGrid, ranking: Ranking) -> str:
    """A sweep's heat map around its best variant, whose params are `subject.values`."""
    template = templates().get_template("sweep.html")
    return template.render(subject=subject, heat=heat_map.heat_map(grid, subject.values, ranking))
