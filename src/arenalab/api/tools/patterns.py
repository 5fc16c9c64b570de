"""The tool that measures what the market did after a condition held, and explains it in plain words."""

import json
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from arenalab.api.context import Context
from arenalab.api.results import Call, Result
from arenalab.api.tools.charts import (
    DEFAULT_BARS_SHOWN,
    PAGE_CANDLES,
    ConditionText,
    chart_title,
    save_page,
    short_enough_to_repeat,
)
from arenalab.core.bars import Bars, Costs
from arenalab.core.errors import Note
from arenalab.core.notices import counted
from arenalab.data.related_notes import shortening_notes
from arenalab.judge import references
from arenalab.judge.charts.patterns import Pattern
from arenalab.judge.models import Attempts, Period
from arenalab.judge.training_window import DateRange, TrainingWindow
from arenalab.passes import lint
from arenalab.report.candles import Candles
from arenalab.report.chart_page import chart_page
from arenalab.stats.events import FEWEST_EVENTS, Horizon, overall_p

_SIGNIFICANCE_LEVEL = 0.05
_FEW_OCCURRENCES = 20  # with fewer that do not overlap, the reading carries a caution


def _parse_number_list(value: Any) -> Any:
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
    BeforeValidator(_parse_number_list),
    Field(description="How many bars ahead to measure: up to 8 numbers, each 1 to 10000. Default [1,5,10,20]."),
]


class Measured(Result, frozen=True):
    """The returns that followed a condition, for each horizon.

    `window` begins after the condition's warm-up, and `events` counts its occurrences there. `stands_out` is true if a
    horizon differs from the usual return at the 5% level, allowing for the number of horizons.
    """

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
    """Measure a condition on all of a dataset's training bars, count the attempt, and write a chart of it."""
    from arenalab.judge.charts import views

    pattern, dataset = Pattern.parse(condition, horizons), context.dataset(None, name)
    training = TrainingWindow.of(context.ledger, dataset, DateRange(), dataset.version.costs)
    related = shortening_notes(context.ledger, [dataset])
    training = references.for_window(context.ledger, training, pattern.rule)
    study = views.measure(context.ledger, training, pattern, PAGE_CANDLES, context.progress)
    window = Period.of(training.bars.time[study.first :], training.bars.per_year)
    tested = {each: each.p_value for each in study.horizons if each.p_value is not None}
    clearest = min(tested, key=tested.__getitem__, default=None)
    p_value = overall_p(study.horizons)
    reading = _reading(
        study.events, window, clearest, p_value, len(tested), _round_trip_cost(training.bars, training.costs)
    )
    candles = Candles.of(study.data, PAGE_CANDLES)
    caption = f"The condition held on {study.events:,} of {window.bars:,} training bars."
    page = chart_page(
        candles,
        chart_title(dataset.id, pattern.text),
        caption,
        _candles_in_first_view(candles),
        study.horizons,
        reading,
    )
    warnings = [note for note in lint.warnings(pattern.rule) if note.code != "script.unused"][:3]
    if p_value < _SIGNIFICANCE_LEVEL and study.attempts.total > 1:
        message = (
            f"This may be luck: up to 5% of worthless patterns stand out, and this market has had "
            f"{study.attempts.total:,} attempts."
        )
        warnings.append(Note("pattern.many_attempts", message))
    stands_out = p_value < _SIGNIFICANCE_LEVEL
    outcome = "stands out from" if stands_out else "does not stand out from" if tested else "cannot be tested against"
    return Measured(
        summary=f"The condition held on {counted(study.events, 'training bar')} of {dataset.id}, and the return that "
        f"followed {outcome} the market's usual return.",
        dataset=dataset.id,
        condition=pattern.text,
        window=window,
        events=study.events,
        horizons=study.horizons,
        stands_out=stands_out,
        reading=reading,
        attempts=study.attempts,
        warnings=[*related, *warnings],
        chart_file=str(save_page(context.home, page)),
        next=[
            Call.to(
                "show_chart", dataset=dataset.id, condition=condition if short_enough_to_repeat(condition) else None
            )
        ],
    )


def _candles_in_first_view(candles: Candles) -> int:
    """How many candles the page shows at first: enough to include the last three occurrences."""
    count = len(candles.bars)
    return min(count, max(DEFAULT_BARS_SHOWN, count + 20 - int(candles.marks[-3:].min(initial=count))))


def _round_trip_cost(bars: Bars, costs: Costs) -> float:
    """The fees and slippage of one entry and one exit, as a fraction of the mean close."""
    return 2 * costs.bps_per_side(float(bars.close.mean())) / 10_000


def _signed_percent(fraction: float) -> str:
    return f"{fraction:+.2%}" if abs(fraction) >= 0.001 else f"{fraction:+.3%}"


def _reading(
    occurrences: int, window: Period, clearest: Horizon | None, p_value: float, horizons_tested: int, cost: float
) -> str:
    """The measurement in plain words. `p_value` allows for all horizons, and `cost` is a fraction of the price."""
    if not occurrences:
        return f"The condition never held on these {window.bars:,} bars, so there is nothing to measure. Loosen it."
    if clearest is None or clearest.mean is None:
        return (
            f"The condition held on {occurrences:,} of {window.bars:,} bars, and that cannot be tested. A test needs "
            f"at least {FEWEST_EVENTS} occurrences and {FEWEST_EVENTS} other bars, spread through the history, and a "
            "price that moves."
        )
    horizon, difference = counted(clearest.bars, "bar"), clearest.mean - clearest.baseline
    returns = (
        f"the mean return was {_signed_percent(clearest.mean)}, "
        f"against {_signed_percent(clearest.baseline)} after any bar"
    )
    significance = "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.2g}"
    if horizons_tested > 1:
        significance += f" for the best of {horizons_tested} horizons, which is higher than its own"
    if p_value >= _SIGNIFICANCE_LEVEL:
        sentences = [
            "Nothing here stands out from luck.",
            f"The clearest difference is {horizon} ahead, where {returns} ({significance}).",
            "A small effect, inside the 95% interval, is not ruled out.",
        ]
    else:
        sentences = [
            f"The market did {'better' if difference > 0 else 'worse'} than usual after this condition.",
            f"Over the next {horizon} {returns} ({significance}).",
            f"That difference is {'more' if abs(difference) > cost else 'no more'} "
            f"than the {cost:.2%} that a trade costs.",
            "This describes training bars and gives no verdict. To get one, write it as a rule and prove that.",
        ]
    if clearest.separate < _FEW_OCCURRENCES:
        sentences.append(
            f"It rests on only {counted(clearest.separate, 'occurrence')} once overlapping ones are left out."
        )
    return " ".join(sentences)
