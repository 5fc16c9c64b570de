"""A measured pattern as a result, with its reading in plain words."""

import json
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from arenalab.api.context import Context
from arenalab.api.results import Call, Result
from arenalab.api.tools.charts import OPENING_BARS, PAGE_CANDLES, ConditionText, fits, keep_page, title_of
from arenalab.core.bars import Bars, Costs
from arenalab.core.errors import Note
from arenalab.data import datasets
from arenalab.judge.charts.patterns import Pattern
from arenalab.judge.models import Attempts, Period
from arenalab.judge.training_window import DateRange, TrainingWindow
from arenalab.passes import lint
from arenalab.report.candles import Candles
from arenalab.report.chart_page import chart_page
from arenalab.stats.events import FEWEST_EVENTS, Horizon, overall_p

LEVEL = 0.05
_FEW_SEPARATE = 20


def _listed(value: Any) -> Any:
    """Some clients send a list as text, and a person writes `1, 5, 20`."""
    if isinstance(value, str):
        try:
            value = json.loads(value if value.lstrip().startswith("[") else f"[{value}]")
        except (ValueError, RecursionError):
            raise ValueError("should be a list such as [1, 5, 20]") from None
    if isinstance(value, list | tuple) and any(isinstance(each, bool) for each in value):
        raise ValueError("should hold numbers, not true or false")
    return [value] if type(value) is int else value


Condition = Annotated[ConditionText, Field(description="One ArenaScript condition, such as RSI(14) < 30.")]
Horizons = Annotated[
    Annotated[list[Annotated[int, Field(ge=1, le=10_000)]], Field(min_length=1, max_length=8)] | None,
    BeforeValidator(_listed),
    Field(description="Up to 8 counts of bars ahead, each 1 to 10000. Default [1,5,10,20]."),
]


class Measured(Result, frozen=True):
    """`window` begins after the condition's warm-up. `stands_out` allows for the number of horizons."""

    dataset: str
    condition: str
    window: Period
    events: int
    horizons: list[Horizon]
    stands_out: bool
    reading: str
    attempts: Attempts
    warnings: list[Note]
    chart_file: str


def measure(context: Context, condition: str, name: str, horizons: list[int] | None) -> Measured:
    from arenalab.judge.charts import views

    pattern, dataset = Pattern.parse(condition, horizons), datasets.find(context.ledger, name)
    trial = TrainingWindow.of(context.ledger, dataset, DateRange(), dataset.version.costs)
    found = views.measure(context.ledger, trial, pattern, PAGE_CANDLES, context.progress)
    window = Period.of(trial.bars.time[found.first :], trial.bars.per_year)
    tested = {each: each.p_value for each in found.horizons if each.p_value is not None}
    clearest = min(tested, key=tested.__getitem__, default=None)
    chance = overall_p(found.horizons)
    reading = _reading(found.events, window, clearest, chance, len(tested), _round_trip(trial.bars, trial.costs))
    candles = Candles.of(found.scene, PAGE_CANDLES)
    caption = f"It held on {found.events:,} of {window.bars:,} training bars."
    page = chart_page(candles, title_of(dataset.id, pattern.text), caption, _opening(candles), found.horizons, reading)
    warnings = [note for note in lint.warnings(pattern.rule) if note.code != "script.unused"][:3]
    if chance < LEVEL and found.attempts.total > 1:
        message = (
            f"This market has had {found.attempts.total:,} attempts, and up to 5% of worthless patterns stand out."
        )
        warnings.append(Note("pattern.many_attempts", message))
    outcome = "cannot be tested" if not tested else "stands out" if chance < LEVEL else "does not stand out"
    return Measured(
        summary=f"The condition held on {found.events:,} training bars of {dataset.id}, and what followed {outcome}"
        f"{' from' if tested else ' against'} the market's own baseline.",
        dataset=dataset.id,
        condition=pattern.text,
        window=window,
        events=found.events,
        horizons=found.horizons,
        stands_out=chance < LEVEL,
        reading=reading,
        attempts=found.attempts,
        warnings=warnings,
        chart_file=str(keep_page(context.home, page)),
        next=[Call.to("show_chart", dataset=dataset.id, condition=condition if fits(condition) else None)],
    )


def _opening(candles: Candles) -> int:
    """The page opens on enough candles to hold the last few events."""
    count = len(candles.bars)
    return min(count, max(OPENING_BARS, count + 20 - int(candles.marks[-3:].min(initial=count))))


def _round_trip(bars: Bars, costs: Costs) -> float:
    return 2 * (costs.fee + costs.slippage_ticks * costs.tick / float(bars.close.mean()))


def _signed(fraction: float) -> str:
    return f"{fraction:+.2%}" if abs(fraction) >= 0.001 else f"{fraction:+.3%}"


def _reading(events: int, window: Period, best: Horizon | None, chance: float, tested: int, cost: float) -> str:
    if not events:
        return f"The condition never held on these {window.bars:,} bars, so there is nothing to measure. Loosen it."
    if best is None or best.mean is None:
        return (
            f"The condition held on {events:,} of {window.bars:,} bars, which allows no test. One takes "
            f"{FEWEST_EVENTS} events and {FEWEST_EVENTS} other bars, mixed through the history, and a price that moves."
        )
    ahead, gap = f"{best.bars:,} bar{'s' * (best.bars > 1)}", best.mean - best.baseline
    figures = f"the mean return was {_signed(best.mean)}, against {_signed(best.baseline)} after any bar"
    odds = f"p {'< 0.0001' if chance < 1e-4 else f'= {chance:.2g}'}"
    odds += f", allowing for {tested} horizons" if tested > 1 else ""
    if chance >= LEVEL:
        said = [
            "Nothing here stands out from luck.",
            f"The clearest gap is {ahead} on, where {figures} ({odds}).",
            "An effect small enough to lie inside the intervals is not ruled out.",
        ]
    else:
        size = "more" if abs(gap) > cost else "no more"
        said = [
            f"The market did {'better' if gap > 0 else 'worse'} than usual after this condition.",
            f"Over the next {ahead} {figures} ({odds}).",
            f"That gap is {size} than the {cost:.2%} that a trade costs.",
            "This describes training bars and is no verdict: write it as a rule, and prove that.",
        ]
    if best.separate < _FEW_SEPARATE:
        said.append(f"It rests on only {best.separate} event{'s' * (best.separate > 1)} once overlaps are left out.")
    return " ".join(said)
