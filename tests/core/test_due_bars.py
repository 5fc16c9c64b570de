"""When a market's next bar is due."""

import numpy as np
import pandas as pd
import pytest

from arenalab.core.due_bars import next_bar_over
from arenalab.core.times import DAY, Timeframe, parse_time

NEW_YORK = "America/New_York"


def seconds(times):
    return np.array([int(each.timestamp()) for each in times])


def at(text):
    return parse_time(text, "time")


@pytest.mark.parametrize(
    ("last", "usually", "latest"),
    [("2024-03-11", "2024-03-13", "2024-03-16"), ("2024-03-15", "2024-03-19", "2024-03-20")],
    ids=["Monday", "Friday"],
)
def test_a_daily_bar_is_missed_in_midweek_and_not_over_a_weekend(last, usually, latest):
    days = pd.bdate_range("2023-01-02", last, tz="UTC").drop(pd.Timestamp("2024-02-19", tz="UTC"))
    assert next_bar_over(seconds(days), Timeframe.parse("1d"), NEW_YORK) == (at(usually), at(latest))


def test_minute_bars_know_their_nights_and_weekends_after_the_clocks_change():
    days = pd.bdate_range("2024-02-01", "2024-03-15")
    opens = seconds((days + pd.Timedelta("9:30:00")).tz_localize(NEW_YORK))
    times, minute = (opens[:, None] + 60 * np.arange(390)).ravel(), Timeframe.parse("1m")
    assert next_bar_over(times, minute, NEW_YORK).usually == at("2024-03-18T09:31-04:00")
    assert next_bar_over(times[:-390], minute, NEW_YORK).usually == at("2024-03-15T09:31-04:00")
    assert next_bar_over(times[:-60], minute, NEW_YORK).usually == at("2024-03-15T15:01-04:00")


def test_a_hole_in_the_data_excuses_no_more_than_a_holiday():
    times = np.delete(np.arange(300) * DAY, slice(100, 190))
    assert next_bar_over(times, Timeframe.parse("1d"), "UTC") == (301 * DAY, 305 * DAY)
