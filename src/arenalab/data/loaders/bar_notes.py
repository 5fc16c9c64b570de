"""Notes on valid bars that may still mislead: gaps, jumps and opens that were never traded. None quotes a price."""

import numpy as np

from arenalab.core.arrays import Bools, Ints
from arenalab.core.bars import Bars
from arenalab.core.errors import Note
from arenalab.core.times import DAY, WEEK, day_of_week, iso
from arenalab.data.dated_notes import DatedNote
from arenalab.data.loaders.bar_checks import count

_HOUR = 3600
_LONG_WEEKEND = 4.5 * DAY
_SATURDAY = 7
_JUMP_RATIO = 1.5


def bar_notes(bars: Bars) -> list[Note]:
    """Every note that applies to the bars."""
    steps = np.diff(bars.time)
    breaks = np.flatnonzero(steps > bars.timeframe.seconds)
    closed = _closed_within_days(bars, breaks) if bars.timeframe.intraday else _closed_days(bars, breaks)
    found = [_gaps(bars, breaks[~closed]), _short_bars(bars, steps), _jump(bars), _swapped_columns(bars)]
    if closed.any() and bars.timeframe.seconds <= DAY:
        found.append(_stale_opens(bars, breaks[closed] if bars.timeframe.intraday else np.arange(len(steps))))
    if not bars.timeframe.intraday:
        found.append(_false_closes(bars))
    if not bars.volume.any():
        found.append(Note("data.no_volume", "There is no volume, so rules that use volume cannot run on these bars."))
    return [note for note in found if note]


def _closed_days(bars: Bars, breaks: Ints) -> Bools:
    """Which breaks between bars of a day or more are weekends, or holidays of up to two trading days."""
    starts, ends = bars.time[breaks], bars.time[breaks + 1]
    if bars.timeframe.seconds > DAY:
        return ends - starts < bars.timeframe.seconds + min(max(bars.timeframe.seconds * 0.5, 4 * DAY), 2 * WEEK)
    weekdays = np.bincount((day_of_week(bars.time) - 2) % 7, minlength=7)
    traded = weekdays > weekdays.max() / 4
    first, last = ((each // DAY).astype("datetime64[D]") for each in (starts + DAY, ends))
    missed = np.busday_count(first, last, traded)
    closed: Bools = missed <= (0 if traded.all() else 2)
    return closed


def _closed_within_days(bars: Bars, breaks: Ints) -> Bools:
    """Which breaks between intraday bars are weekends, nights, or pauses that come back day after day."""
    if not len(breaks):
        return np.zeros(0, dtype=bool)
    starts, ends = bars.time[breaks] + bars.timeframe.seconds, bars.time[breaks + 1]
    lengths, dates = ends - starts, bars.time // DAY
    days = np.count_nonzero(dates[1:] != dates[:-1]) + 1
    saturdays = np.arange(bars.time[0] // WEEK, bars.time[-1] // WEEK + 1) * WEEK + (_SATURDAY - 5) * DAY
    on_saturday = np.searchsorted(bars.time, saturdays + 20 * _HOUR) - np.searchsorted(bars.time, saturdays + 8 * _HOUR)
    rests = on_saturday.sum() < len(bars) / 100
    longest = _LONG_WEEKEND if rests else DAY
    over_saturday = (ends - 2.5 * DAY) // WEEK > (starts - 2.5 * DAY) // WEEK  # Saturday noon is 2.5 days into a week
    nights = (lengths >= 4 * _HOUR) & (lengths <= longest)
    _, kinds, repeats = np.unique(lengths * DAY + starts % DAY, return_inverse=True, return_counts=True)
    closed: Bools = (repeats[kinds] >= max(days / 8, 2)) & (lengths < DAY)
    _, kinds, repeats = np.unique(ends[nights] % DAY, return_inverse=True, return_counts=True)
    if len(kinds) >= 10:  # a session may close early, but it opens at its usual time
        nights[nights] = repeats[kinds] >= max(len(kinds) / 20, 2)
    closed |= nights & (rests & over_saturday | (np.count_nonzero(nights) >= (days - 1) / 2 > 0))
    return closed


def _gaps(bars: Bars, gaps: Ints) -> Note | None:
    if not len(gaps):
        return None
    longest = gaps[np.argmax(bars.time[gaps + 1] - bars.time[gaps])]
    message = (
        f"Bars are missing in {count(len(gaps), 'place')}. The longest gap is from {iso(bars.time[longest])} to "
        f"{iso(bars.time[longest + 1])}. Gaps are not filled in."
    )
    return Note("data.gaps", message)


def _short_bars(bars: Bars, steps: Ints) -> Note | None:
    early = np.flatnonzero(steps < bars.timeframe.seconds * (1 if bars.timeframe.intraday else 0.7))
    if not len(early):
        return None
    message = (
        f"In {count(len(early), 'place')}, first at {iso(bars.time[early[0]])}, a bar lasts less than "
        f"{bars.timeframe}. That is usual at the start or end of a session, and at a clock change. "
        "If it is the last bar, that bar may be unfinished."
    )
    return Note("data.short_bars", message)


def _jump(bars: Bars) -> Note | None:
    with np.errstate(over="ignore", under="ignore"):
        ratios = bars.open[1:] / bars.close[:-1]
    jumps = np.flatnonzero((ratios >= _JUMP_RATIO) | (ratios <= 1 / _JUMP_RATIO)) + 1
    if not len(jumps):
        return None
    first = int(bars.time[jumps[0]])
    advice = (
        "The cause may be a split, or a change of unit such as pounds to pence. A backtest takes the jump for a real "
        "move. If it is not one, import adjusted prices."
    )
    undated = f"The price jumps between two bars. {advice}"
    if jumps[0] >= len(bars) / 2 or first >= (bars.time[0] + bars.time[-1]) / 2:  # a longer history may seal it
        return Note("data.price_jump", undated)
    return DatedNote("data.price_jump", f"The price jumps between two bars at {iso(first)}. {advice}", first, undated)


def _swapped_columns(bars: Bars) -> Note | None:
    """A bar opens near the last close. If it closes near the last open instead, the two columns look swapped."""
    opens, closes = (np.log(each[: min(len(bars) // 2, 5000)]) for each in (bars.open, bars.close))
    if len(opens) < 25 or np.abs(closes[1:] - opens[:-1]).mean() >= np.abs(opens[1:] - closes[:-1]).mean() / 3:
        return None
    message = "Most bars close where the bar before opened, so the open and close columns may be swapped."
    return Note("data.columns_suspect", message)


def _false_closes(bars: Bars) -> Note | None:
    """Whether, for a year or for the whole file, the price moves between the bars and hardly within them."""
    bodies, gaps = np.abs(bars.close - bars.open)[:-1], np.abs(bars.open[1:] - bars.close[:-1])
    early = np.r_[0, np.cumsum((bodies < gaps / 5) & (bodies < (bars.high - bars.low)[:-1] / 5))]
    window = min(len(gaps), 250)
    if window < 20 or (early[window:] - early[:-window]).max() < 0.6 * window:
        return None
    message = (
        "For long stretches each close is nearly the same bar's open, and the price moves between the bars. These "
        "closes were probably taken at the start of the day, as Yahoo's are for currencies, so signals that read the "
        "close come one bar late. Use another source, or import hourly bars and derive the days from them."
    )
    return Note("data.false_closes", message)


def _stale_opens(bars: Bars, breaks: Ints) -> Note | None:
    """Whether, for a year or for the whole file, most sessions open at the very price at which the last one closed."""
    repeats = np.r_[0, np.cumsum(bars.open[breaks + 1] == bars.close[breaks])]
    window = min(len(breaks), 250)
    if window < 10 or (repeats[window:] - repeats[:-window]).max() < 0.7 * window:
        return None
    message = (
        "For long stretches each session opens exactly at the previous close, so these opens were probably never "
        "traded. A fill at the next open is then at the signal's own price, which makes a rule look too good."
    )
    return Note("data.stale_opens", message)
