"""Zones, trading dates, timeframes and gaps."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from arenalab.core.errors import Code
from arenalab.core.times import Timeframe
from tests.data.loaders.support import DAYS, HOURS, assert_bars, at, codes, read, refusal, table

NEW_YORK = ZoneInfo("America/New_York")


def unix(time):
    return str(int(time.timestamp()))


def every(step, count, start=datetime(2024, 1, 1, tzinfo=UTC)):
    return [start + step * index for index in range(count)]


def sessions(minutes, zone=NEW_YORK):
    """Bars that open so many minutes after local midnight, on each weekday."""
    local = (bar[0].replace(tzinfo=zone) + timedelta(minutes=minute) for bar in DAYS for minute in minutes)
    return at([time.astimezone(UTC) for time in local])


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(
    ("zone", "minutes"), [("America/New_York", 60), ("Europe/Athens", 15), ("Australia/Lord_Howe", 30)]
)
def test_spring_and_autumn_on_a_local_clock_come_back_to_utc(save, zone, minutes, direction):
    starts = [datetime(2024, month, 1, tzinfo=UTC) for month in (3, 10)]
    bars = at([time for start in starts for time in every(timedelta(minutes=minutes), 40 * 1440 // minutes, start)])
    text = table(bars[::direction], lambda time: time.astimezone(ZoneInfo(zone)).replace(tzinfo=None).isoformat())
    reading = read(save(text), timezone=zone)
    assert_bars(reading, bars)
    assert reading.bars.timezone == zone


def test_a_header_that_names_its_zone_wins_over_the_markets_clock(save):
    text = table(HOURS, lambda time: f"{time:%d.%m.%Y %H:%M:%S}.000").replace("time", "Gmt time")
    assert_bars(read(save(text), timezone="Asia/Tokyo"), HOURS)
    assert "data.timezone_assumed" not in codes(read(save(text)))


@pytest.mark.parametrize("write", [unix, datetime.isoformat])
@pytest.mark.parametrize("give_zone", [False, True])
@pytest.mark.parametrize(
    ("zone", "hours"),
    [
        ("Asia/Tokyo", 0),
        ("Europe/London", 0),
        ("Australia/Sydney", 10),
        ("America/New_York", 16),
        ("America/New_York", -7),
    ],
)
def test_a_daily_bar_keeps_its_trading_date(save, zone, hours, give_zone, write):
    text = table(DAYS, lambda day: write(day.replace(tzinfo=ZoneInfo(zone)) + timedelta(hours=hours)))
    assert_bars(read(save(text), timezone=zone if give_zone else None), DAYS)


def test_a_day_of_utc_is_that_day_on_any_clock(save):
    bars = at(every(timedelta(days=1), 100))
    assert_bars(read(save(table(bars, lambda day: day.astimezone(NEW_YORK).isoformat()))), bars)
    assert_bars(read(save(table(bars, unix)), timezone="America/New_York"), bars)


@pytest.mark.parametrize("scale", [1, 1000])
def test_unix_times_may_pass_through_1970(save, scale):
    bars = at(every(timedelta(days=1), 4000, datetime(1965, 1, 1, tzinfo=UTC)))
    assert_bars(read(save(table(bars, lambda time: str(int(time.timestamp()) * scale)))), bars)


@pytest.mark.parametrize(
    ("bars", "end"),
    [
        (HOURS, lambda time: str(int(time.timestamp()) * 1000 + 3_599_999)),
        (HOURS, lambda time: (time + timedelta(seconds=3599)).isoformat()),
        (DAYS, lambda time: time.date().isoformat()),
        (DAYS, datetime.isoformat),
        (DAYS, lambda time: (time + timedelta(days=1)).isoformat()),
        (at(every(timedelta(weeks=1), 50)), lambda time: (time + timedelta(days=4)).date().isoformat()),
    ],
)
def test_stamps_at_the_close(save, bars, end):
    assert_bars(read(save(table(bars, end)), stamp="close"), bars)


@pytest.mark.parametrize(
    ("bars", "timeframe"),
    [
        (sessions(range(570, 960, 60)), "1h"),
        (sessions([570, 810]), "4h"),
        (sessions([570, 600, 720, 840]), "2h"),
        (sessions([*range(540, 690, 30), *range(750, 900, 30)], ZoneInfo("Asia/Tokyo")), "30m"),
        (
            at([time for time in every(timedelta(hours=1), 900) if not 117 < (time.weekday() * 24 + time.hour) < 166]),
            "1h",
        ),
        (at(every(timedelta(weeks=1), 60)), "1w"),
        (at([datetime(2000 + month // 12, month % 12 + 1, 1, tzinfo=UTC) for month in range(60)]), "1M"),
        (DAYS[:50] + DAYS[51:], "1d"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_nights_weekends_lunches_and_holidays_are_not_gaps(save, bars, timeframe):
    reading = read(save(table(bars)))
    assert_bars(reading, bars)
    assert str(reading.bars.timeframe) == timeframe
    assert "data.gaps" not in codes(reading)
    assert "data.gaps" in codes(read(save(table(bars[:16] + bars[29:]))))


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_a_thin_market_keeps_its_timeframe(save, share):
    minutes = every(timedelta(minutes=1), 20_000)
    bars = at([minutes[index] for index in np.flatnonzero(np.random.default_rng(1).random(20_000) < share)])
    assert str(read(save(table(bars, unix))).bars.timeframe) == "1m"


@pytest.mark.parametrize("bars", [DAYS[:200] + HOURS[100:130], DAYS[:30] + HOURS, DAYS[:100:5] + DAYS[100:]])
def test_two_timeframes_are_refused(save, bars):
    error = refusal(save(table(sorted(bars))))
    assert (error.code, "line" in error.details) == (Code.MIXED_TIMEFRAMES, True)


@pytest.mark.parametrize(("bars", "given"), [(HOURS, "15m"), (HOURS, "4h"), (HOURS, "1d"), (DAYS, "1h"), (DAYS, "1w")])
def test_a_timeframe_that_contradicts_the_file_is_refused(save, bars, given):
    assert refusal(save(table(bars)), timeframe=Timeframe.parse(given)).code == Code.MIXED_TIMEFRAMES


def test_a_given_timeframe_needs_only_one_bar(save):
    assert_bars(read(save(table(HOURS[:1])), timeframe=Timeframe(3600)), HOURS[:1])
    assert_bars(read(save(table(DAYS[3:5])), timeframe=Timeframe(86400)), DAYS[3:5])
    assert refusal(save(table(HOURS[:1]))).code == Code.TOO_SHORT


@pytest.mark.parametrize(
    ("time", "code"),
    [
        (lambda time: f"{time:%y-%m-%d}", Code.AMBIGUOUS_DATES),
        (lambda time: f"{time:%Y-%d-%m}" if time.day <= 12 else f"{time:%d/%m/%Y}", Code.AMBIGUOUS_DATES),
        (lambda time: f"{time:%m/%d/%Y}" if time.month == 5 else f"{time:%d/%m/%Y}", Code.UNREADABLE),
        (lambda time: f"{time:%d%m%Y}", Code.UNREADABLE),
        (lambda time: f"{time:%Y-%m-%d} 09:30 IST", Code.UNREADABLE),
        (lambda time: f"{time:%Y-%m-%d}".replace("02-29", "02-30"), Code.UNREADABLE),
    ],
)
def test_dates_that_would_need_a_guess_are_refused(save, time, code):
    assert refusal(save(table(DAYS, time))).code == code
