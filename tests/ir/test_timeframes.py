"""Days are days and months are calendar months."""

import numpy as np
import pytest

from arenalab.core.times import DAY, Timeframe, iso, parse_time
from arenalab.data.loaders.spacing import find_timeframe


@pytest.mark.parametrize(
    ("written", "stored", "end"),
    [
        *((text, "30d", "2025-03-03") for text in ("30d", "720h", "43200m", "30D")),
        *((text, "1M", "2025-03-01") for text in ("1M", "M", "1mo", "1MO")),
        ("60d", "60d", "2025-04-02"),
        ("90d", "90d", "2025-05-02"),
        ("3M", "3M", "2025-05-01"),
        ("30w", "30w", "2025-08-30"),
        ("7M", "7M", "2025-09-01"),
        ("24h", "1d", "2025-02-02"),
    ],
)
def test_the_stored_spelling_and_the_end_of_a_bar(written, stored, end):
    timeframe = Timeframe.parse(written)
    assert (str(timeframe), iso(timeframe.end(parse_time("2025-02-01", "")))[:10]) == (stored, end)
    assert Timeframe.parse(stored) == timeframe


def test_timeframes_sort_by_length_and_are_distinct_keys():
    names = ["1m", "1h", "1d", "4w", "30d", "1M", "31d", "60d", "2M"]
    assert list(map(str, sorted(set(map(Timeframe.parse, names))))) == names


@pytest.mark.parametrize("months", [1, 2, 3, 6, 12])
@pytest.mark.parametrize("count", [2, 5, 40])
def test_bars_on_calendar_months_are_monthly(months, count):
    for first in range(600, 612):
        times = (first + months * np.arange(count)).astype("datetime64[M]").astype("datetime64[s]").astype(np.int64)
        assert find_timeframe(times, None, None) == Timeframe.of_months(months)
    if count > 2:
        assert find_timeframe(times, Timeframe(months * 30 * DAY), None) == Timeframe.of_months(months)


@pytest.mark.parametrize("days", [30, 60, 90])
def test_bars_a_fixed_number_of_days_apart_are_not_monthly(days):
    times = np.delete(np.arange(40), 7) * days * DAY
    assert str(find_timeframe(times, None, None)) == f"{days}d"
