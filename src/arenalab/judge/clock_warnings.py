"""Warnings about the times that a run rests on: when its trading day starts, and when its references' bars close."""

from collections.abc import Iterator

import numpy as np

from arenalab.core.alignment import by_date, last_closed
from arenalab.core.bars import Bars
from arenalab.core.errors import Note
from arenalab.core.periods import trading_days
from arenalab.core.times import DAY, Timeframe, day_of_week, iso
from arenalab.ir.expr import timeframes
from arenalab.ir.rule import Rule
from arenalab.judge.pine import clocks
from arenalab.languages.arena.readback_references import reference_sentence
from arenalab.languages.pine_rules.rule import PineRule
from arenalab.passes.expand import columns_read
from arenalab.stats.lead import shows_next_bar

_STALE_SECONDS = 10 * DAY  # longer than any run of holidays
_SUNDAY, _SATURDAY = 1, 7
_STUB_SHARE = 0.5  # of a weekday's bars


def clock_warnings(rule: Rule, bars: Bars) -> Iterator[Note]:
    """The warnings for a rule on these bars."""
    if bars.timeframe.intraday and _reads_days(rule, bars) and _has_sunday_stubs(bars):
        message = (
            "This market opens on Sunday evening, and its trading day does not start then. So those few hours count "
            'as a day, and Monday\'s "previous day" is that stub. The user can set the start with `arenalab data set '
            "ID --day-starts 17:00`, on the dataset's clock; currencies and futures start at 17:00 in New York."
        )
        yield Note("run.trading_day", message)
    for name, other in bars.references.items():
        yield Note("run.reference_timing", reference_sentence(name, by_date(bars, other.bars)))
        if other.ends_training:
            message = f"The run ends on {iso(bars.time[-1])}, because {name} is sealed from then on."
            yield Note("run.reference_sealed", message)
        known = last_closed(bars, other.bars)
        ages = np.where(known >= 0, bars.time - other.bars.timeframe.ends(other.bars.time)[known], 0)
        if (stale := ages > _STALE_SECONDS + other.bars.timeframe.seconds).any():
            message = (
                f"{name} has no new bar for up to {ages.max() // DAY:,} days, first before "
                f"{iso(bars.time[stale.argmax()])}. The rule reads its last value there. Import the missing bars."
            )
            yield Note("run.reference_stale", message)
        if shows_next_bar(bars, other.bars):
            message = (
                f"The moves of {name} foretell the next bar here far better than real markets do. Its time zone or "
                "closing time is probably wrong, so that the rule reads the future. Check both before you trust this."
            )
            yield Note("run.reference_leads", message)


def _reads_days(rule: Rule, bars: Bars) -> bool:
    if isinstance(rule, PineRule):
        return clocks.reads_days(rule.program(bars))
    longer = (not Timeframe.parse(name).intraday for name in timeframes(rule.expressions()))
    return bool(rule.max_entries_per_day) or any(longer) or "date" in columns_read(rule)


def _has_sunday_stubs(bars: Bars) -> bool:
    """Whether most weeks have a Sunday with few bars, and no Saturday."""
    days, counts = np.unique(trading_days(bars), return_counts=True)
    weekday = day_of_week(days * DAY)
    sundays, saturdays = counts[weekday == _SUNDAY], counts[weekday == _SATURDAY]
    most_weeks = len(sundays) > len(days) / 12 and len(saturdays) < len(sundays) / 2
    return bool(most_weeks and np.median(sundays) < _STUB_SHARE * np.median(counts))
