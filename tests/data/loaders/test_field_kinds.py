"""The kinds of file in `field/`, in other forms than the ones there, and files that only resemble them."""

import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from arenalab.core.bars import COLUMNS
from arenalab.core.errors import Code
from arenalab.core.times import Timeframe, iso
from tests.data.loaders.support import DAYS, HOURS, assert_bars, at, codes, read, refusal, table

NEW_YORK = ZoneInfo("America/New_York")
TIMES = COLUMNS[:5]


def unix(time):
    return f"{time.timestamp():.0f}"


@pytest.mark.parametrize(
    "row",
    [
        lambda t, o, h, lo, c, v: (t, o, h, lo, c, (h + lo) / 2, v),
        lambda t, o, h, lo, c, v: (t, o, h, lo, c, c * 0.61, v),
        lambda t, o, h, lo, c, v: (t, o, h, lo, c, v * c, v),
        lambda t, o, h, lo, c, v: (t, v * c, c, h, lo, o, v),
        lambda t, o, h, lo, c, v: (t, t.timestamp() + 3599, o, h, lo, c, v),
        lambda t, o, h, lo, c, v: (t, o, h, lo, c, t.timestamp() + 3599, v),
    ],
    ids=["vwap", "adjusted close", "turnover", "turnover first", "end first", "end last"],
)
def test_the_volume_of_a_file_with_no_header(save, row):
    assert_bars(read(save(table([row(*bar) for bar in HOURS], unix, header=None))), HOURS)


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        (("Trades", "TOTTRDQTY", "TOTTRDVAL"), lambda c, v: (v // 9 + 1, v, v * c / 1e5)),
        (("Deliverable Qty", "Total Qty"), lambda c, v: (v // 2, v)),
        (("Buy Volume", "Sell Volume"), lambda c, v: (v // 4, v - v // 4)),
    ],
)
def test_a_volume_under_another_name(save, names, cells):
    rows = [(*bar[:5], *cells(*bar[4:])) for bar in DAYS]
    assert_bars(read(save(table(rows, header=TIMES + names))), DAYS)


def test_an_oscillators_up_and_down_are_no_volume(save):
    rows = [(*bar[:5], 10 * (index % 11), 100 - 10 * (index % 7)) for index, bar in enumerate(DAYS)]
    assert "data.no_volume" in codes(read(save(table(rows, header=(*TIMES, "Up", "Down")))))


@pytest.mark.parametrize(
    ("names", "cells"),
    [
        (("Last", "Volume", "Close"), lambda h, c, v: (c, v, h)),
        (("Last", "Close", "Volume"), lambda h, c, v: (h, c, v)),
        (("Close", "Last", "Volume"), lambda h, c, v: (h * 1.01, c, v)),
    ],
    ids=["a study", "the official close", "yesterday's close"],
)
def test_last_or_close(save, names, cells):
    rows = [(*bar[:4], *cells(bar[2], *bar[4:])) for bar in DAYS]
    assert_bars(read(save(table(rows, header=COLUMNS[:4] + names))), DAYS)


def idle(bars, is_closed):
    return [(bar[0], *[100.0] * 4, 0.0) if is_closed(index, bar[0]) else bar for index, bar in enumerate(bars)]


def test_filler_is_left_out_but_a_quiet_hour_or_day_is_kept(save):
    days = at([datetime(2024, 1, 1, tzinfo=UTC) + timedelta(day) for day in range(70)], DAYS)
    reading = read(save(table(idle(days, lambda _, time: time.weekday() > 4))))
    assert_bars(reading, [bar for bar in days if bar[0].weekday() < 5])
    assert "data.filler_dropped" in codes(reading)
    for bars in (days, HOURS):
        quiet = idle(bars, lambda index, _: index in (20, 21))
        assert_bars(read(save(table(quiet))), quiet)


def test_months_dated_by_their_last_day(save):
    firsts = [datetime(2020 + month // 12, month % 12 + 1, 1, tzinfo=UTC) for month in range(41)]
    path = save(table(at([each - timedelta(1) for each in firsts[1:]]), lambda time: f"{time:%Y-%m-%d}"))
    assert_bars(read(path), at(firsts[:-1]))


def test_weeks_that_do_begin_on_friday(save):
    weeks = at([datetime(2024, 1, 5, tzinfo=UTC) + timedelta(weeks=week) for week in range(30)])
    path = save(table(weeks, lambda time: f"{time:%Y-%m-%d}"))
    assert iso(read(path).bars.time[0]) == "2024-01-01T00:00:00Z"
    assert_bars(read(path, stamp="open"), weeks)


@pytest.mark.parametrize("unit", [1, 10**3, 10**6, 10**9])
def test_a_time_of_day_alone_is_refused(save, unit):
    rows = at([34_200 + 60 * minute for minute in range(300)])
    assert refusal(save(table(rows, lambda time: str(time * unit)))).code == Code.UNREADABLE


def test_a_zones_name_sets_the_clock_and_an_offset_gets_a_note(save):
    named = read(save(table(HOURS, lambda time: f"{time.astimezone(NEW_YORK):%Y-%m-%d %H:%M} America/New_York")))
    assert_bars(named, HOURS)
    assert named.bars.timezone == "America/New_York"
    path = save(table(HOURS, lambda time: time.astimezone(NEW_YORK).isoformat()))
    assert "America/New_York" in {note.code: note.message for note in read(path).notes}["data.clock_assumed"]
    assert "data.clock_assumed" not in codes(read(path, timezone="America/New_York"))


def test_a_column_that_parts_repeated_times_holds_the_symbols(save):
    rows = [f"{name},{line}" for line in table(DAYS, header=None).splitlines() for name in ("AAA", "BBB")]
    path = save("\n".join(["Papier," + ",".join(COLUMNS), *rows]))
    assert refusal(path).details["symbols"] == ["AAA", "BBB"]
    assert_bars(read(path, "BBB"), DAYS)


def test_times_beside_the_objects_of_several_markets(save):
    times, *columns = zip(*DAYS, strict=True)
    own = dict(zip(COLUMNS[1:], columns, strict=True))
    other = {name: [2 * value for value in values] for name, values in own.items()}
    assert_bars(read(save(json.dumps({"date": list(map(unix, times)), "AAA": other, "BBB": own})), "BBB"), DAYS)


def test_columns_gets_any_file_through(save):
    rows = [(*bar, (bar[2] + bar[3]) / 2, bar[5] // 7) for bar in DAYS]
    header = ("Päivä", "Avaus", "Ylin", "Alin", "Päätös", "Vaihto", "Keski", "Kaupat")
    path = save(table(rows, header=header))
    assert "5 'Päätös'" in refusal(path).message
    given = {"open": "avaus", "high": "Ylin", "low": "4", "close": "Päätös", "volume": "6"}
    assert_bars(read(path, columns=given), DAYS)
    assert "data.no_volume" in codes(read(path, columns=given | {"volume": "none"}))
    assert refusal(path, columns=given | {"close": "Loppu"}).details["header"] == list(header)
    for wrong in ({"price": "2"}, {"open": "2", "close": "2"}):
        assert refusal(path, columns=wrong).code == Code.INVALID_ARGUMENT
    bare = save("".join(f"{bar[5]},{bar[4]},{bar[1]},{bar[2]},{bar[3]},{bar[0]:%Y-%m-%d}\n" for bar in DAYS))
    positions = dict(zip(("volume", "close", "open", "high", "low", "time"), "123456", strict=True))
    assert_bars(read(bare, columns=positions), DAYS)


def test_a_given_column_overrules_the_header(save):
    rows = [(*bar[:4], bar[2], bar[5], bar[4]) for bar in DAYS]
    assert_bars(read(save(table(rows, header=(*COLUMNS, "Adj Close"))), columns={"close": "Adj Close"}), DAYS)


@pytest.mark.parametrize("header", [("DATE", "VIXCLS"), ("date", "close"), None])
def test_closes_alone_are_read_only_on_request(save, header):
    path = save(table([(bar[0], bar[4]) for bar in DAYS], header=header))
    assert "closes_only" in refusal(path).hint
    reading = read(path, closes_only=True)
    assert_bars(reading, [(bar[0], *[bar[4]] * 4) for bar in DAYS])
    assert reading.bars.timeframe == Timeframe.parse("1d")


def test_closes_taken_at_the_start_of_the_day_get_a_note(save):
    early = [(*bar[:4], bar[1], bar[5]) for bar in DAYS]
    assert "data.false_closes" in codes(read(save(table(early))))
    assert "data.false_closes" not in codes(read(save(table(DAYS))))


@pytest.mark.parametrize("count", [12, 300])
def test_code_pages_that_are_hard_to_guess(save, count):
    bars = DAYS[:count]
    euros = table(bars, number=lambda value: f"{value:,}\xa0€".replace(",", "\xa0").replace(".", ","), separator=";")
    assert_bars(read(save(euros, "cp1252")), bars)
    rows = [(t, o, c, h, lo, v, v * c * 100, (h - lo) / c * 100) for t, o, h, lo, c, v in bars]
    header = ("日期", "开盘", "收盘", "最高", "最低", "成交量", "成交额", "振幅")
    assert_bars(read(save(table(rows, header=header), "gb18030")), bars)


def test_a_header_that_does_not_name_the_time_of_day(save):
    assert_bars(read(save(table(HOURS, lambda time: f"{time:%Y-%m-%d,%H:%M}", header=("Date", *COLUMNS[1:])))), HOURS)


def test_names_that_are_half_understood_leave_the_choice_to_the_numbers(save):
    assert_bars(read(save(table(DAYS, header=("dia", "pre_abe", "pre_max", "pre_min", "pre_ult", "qua_tot")))), DAYS)
