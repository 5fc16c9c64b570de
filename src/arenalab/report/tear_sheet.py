"""A tear sheet's content, which the HTML pages and the picture share: one or two periods of one rule's runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from arenalab.core.notices import counted, percent
from arenalab.core.times import YEAR
from arenalab.core.units import Unit, figures, in_unit
from arenalab.judge.models import Curve, PeriodWithBenchmark
from arenalab.stats.metrics import FullMetrics, SideMetrics, drawdowns, yearly_growth

MONTH_NAMES = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


class YearRow(NamedTuple):
    """A year's returns as fractions: each month's, the whole year's and buy-and-hold's. None where there is none."""

    year: int
    months: list[float | None]
    rule: float | None
    market: float | None


class FigureRow(NamedTuple):
    """A figure with its explanation, and its value for the rule and for buy-and-hold in each period."""

    label: str
    meaning: str
    cells: list[str]


@dataclass(frozen=True)
class Stage:
    """One period of a tear sheet, such as the training period."""

    title: str
    curve: Curve
    metrics: FullMetrics
    period: PeriodWithBenchmark

    @property
    def underwater(self) -> list[float]:
        """The drawdown at each point of the curve. Without a breakdown it misses what lies between the points."""
        if self.curve.breakdown:
            return self.curve.breakdown.underwater
        return [float(each) for each in drawdowns(np.array(self.curve.equity))]

    @property
    def years(self) -> list[YearRow]:
        """The returns by calendar month and year, in UTC. A proof that was stored without a breakdown has none."""
        if not (breakdown := self.curve.breakdown):
            return []
        first_year, skipped = divmod(breakdown.first_month, 12)
        months = [*[None] * skipped, *breakdown.months, *[None] * 11]
        return [
            YearRow(1970 + first_year + at, months[12 * at : 12 * at + 12], rule, market)
            for at, (rule, market) in enumerate(zip(breakdown.years, breakdown.market_years, strict=True))
        ]

    @property
    def benchmark(self) -> dict[str, float | None]:
        """The figures of buy-and-hold, by name."""
        held, years = self.period.buy_and_hold, (self.curve.time[-1] - self.curve.time[0]) / YEAR
        return {**vars(held), "cagr": yearly_growth(held.net_return, years)}


def figure_rows(stages: Sequence[Stage]) -> Iterator[FigureRow]:
    """A row for each figure that some period has."""
    columns = [column for stage in stages for column in (vars(stage.metrics), stage.benchmark)]
    for name, figure in figures(FullMetrics).items():
        if any(column.get(name) is not None for column in columns[::2]) or figure.short:
            cells = [in_unit(column[name], figure.unit) if name in column else "" for column in columns]
            yield FigureRow(figure.label, figure.meaning, cells)


def side_text(side: SideMetrics) -> str:
    """The closed trades of one side in a few words."""
    if not side.trades:
        return "none"
    won, made = in_unit(side.win_rate, Unit.SHARE), in_unit(abs(side.pnl), Unit.MONEY)
    return f"{counted(side.trades, 'closed trade')}, {won} won, a {'profit' if side.pnl >= 0 else 'loss'} of {made}"


def outcome(metrics: FullMetrics, capital: float) -> str:
    """A run's return with its closed trades, and the part of it that an open position makes up."""
    text = f"{percent(metrics.net_return)} with {counted(metrics.trades, 'closed trade')}"
    if not metrics.open_pnl:
        return text
    return f"{text}, including {percent(metrics.open_pnl / capital)} from a position that is still open"
