"""Dates, volumes and empty days as exchanges and brokers around the world write them."""

from datetime import UTC, datetime, timedelta

import pytest

from arenalab.core.bars import COLUMNS
from arenalab.core.errors import Code
from tests.data.loaders.support import DAYS, FIELD, HOURS, assert_bars, at, codes, read, refusal, table

RUSSIAN = ("янв.", "февр.", "мар.", "апр.", "мая", "июн.", "июл.", "авг.", "сент.", "окт.", "нояб.", "дек.")


def days_from(year):
    return at([datetime(year, 1, 3, tzinfo=UTC) + timedelta(days) for days in range(120)], DAYS)


@pytest.mark.parametrize("year", [1998, 2004, 2012, 2024])
@pytest.mark.parametrize("form", ["%y%m%d", "%d%m%y", "%m%d%y"])
def test_dates_of_six_digits_are_not_a_spreadsheets_day_numbers(save, year, form):
    assert_bars(read(save(table(days_from(year), lambda time: time.strftime(form)))), days_from(year))


def test_six_digit_dates_beside_a_time_of_day(save):
    text = table(HOURS, lambda time: f"{time:%y%m%d,%H%M%S}", header=("<DATE>", "<TIME>", *COLUMNS[1:]))
    assert_bars(read(save(text)), HOURS)


def test_six_digit_dates_that_read_two_ways_are_refused(save):
    bars = days_from(2024)[:9]
    path = save(table(bars, lambda time: f"{time:%d%m%y}"))
    assert refusal(path).code is Code.AMBIGUOUS_DATES
    assert_bars(read(path, date_order="dmy"), bars)


@pytest.mark.parametrize("year", [1998, 2012, 2024])
@pytest.mark.parametrize(("form", "order"), [("%y-%m-%d", "ymd"), ("%d%m%Y", "dmy"), ("%m%d%Y", "mdy")])
def test_dates_that_need_their_order(save, year, form, order):
    path = save(table(days_from(year), lambda time: time.strftime(form)))
    assert "date_order" in refusal(path).hint
    assert_bars(read(path, date_order=order), days_from(year))


def test_a_year_and_a_month_in_six_digits(save):
    months = at([datetime(2010 + count // 12, count % 12 + 1, 1, tzinfo=UTC) for count in range(36)], DAYS)
    assert_bars(read(save(table(months, lambda time: f"{time:%Y%m}"))), months)


@pytest.mark.parametrize("form", [lambda t: f"{t.year - 1911}/{t:%m/%d}", lambda t: f"{t:%d/%m}/{t.year + 543}"])
def test_the_years_of_taiwan_and_thailand(save, form):
    reading = read(save(table(days_from(2024), form)))
    assert_bars(reading, days_from(2024))
    assert "data.dates_assumed" in codes(reading)


@pytest.mark.parametrize(
    "form",
    [
        lambda t: f"{t:%Y%m%d%H%M%S}000",
        lambda t: f"{t:%Y-%m-%d} {'오전' if t.hour < 12 else '오후'} {(t.hour - 1) % 12 + 1}:00:00",
        lambda t: f"{t:%Y/%m/%d} {'上午' if t.hour < 12 else '下午'} {t:%I:%M}",
        lambda t: f"{t:%d.%m.%Y} {t.hour}.00",
        lambda t: f"{t.day} {RUSSIAN[t.month - 1]} {t.year} г. {t:%H:%M}",  # noqa: RUF001
        lambda t: f"{t + timedelta(seconds=3599):%Y-%m-%d %H:%M:%S}",
    ],
)
def test_times_of_day(save, form):
    assert_bars(read(save(table(HOURS, form))), HOURS)


def test_a_bar_that_ends_early_among_times_that_end_in_59(save):
    ends = [time + timedelta(seconds=1872 if row == 9 else 3599) for row, (time, *_) in enumerate(HOURS)]
    path = save(table(at(ends)))
    assert_bars(read(path), HOURS)
    assert "data.stamp_assumed" in codes(read(path))
    assert read(path, stamp="open").bars.time[0] == ends[0].timestamp()


def test_a_time_of_day_in_digits_under_a_name_in_another_language(save):
    assert_bars(read(save(table(HOURS, lambda t: f"{t:%Y/%m/%d,%H%M}", header=("日期", "时间", *COLUMNS[1:])))), HOURS)


def test_money_that_is_named_as_the_volume_gives_way_to_the_units(save):
    path = save(table([(*bar[:5], bar[5] * bar[4], bar[5]) for bar in DAYS], header=(*COLUMNS, "Antal")))
    assert_bars(read(path), DAYS)
    assert "data.columns_assumed" in codes(read(path))
    assert read(path, columns={"volume": "6"}).bars.volume[0] == DAYS[0][5] * DAYS[0][4]
    assert_bars(read(save(table([(*bar, bar[5] * bar[4]) for bar in DAYS], header=(*COLUMNS, "Belopp")))), DAYS)


def test_volumes_in_tens_of_thousands(save):
    rows = [(*bar[:5], 12_500.0 + 100 * row) for row, bar in enumerate(DAYS)]
    text = table([(*bar[:5], f"{bar[5] / 1e4:.2f}万") for bar in rows], number=str)
    assert_bars(read(save(text)), rows)


def test_days_on_which_the_market_was_halted_are_left_out(save):
    rows = [*DAYS[:20], (DAYS[20][0], 0, 0, 0, 0, 0), (DAYS[21][0], 0, 0, 0, DAYS[19][4], 0), *DAYS[22:]]
    reading = read(save(table(rows)))
    assert_bars(reading, DAYS[:20] + DAYS[22:])
    assert "data.empty_rows_dropped" in codes(reading)
    rows[20] = (*rows[20][:5], 500)
    assert refusal(save(table(rows))).code is Code.BAD_BAR


def test_the_times_of_the_high_and_low_among_the_prices(save):
    rows = [(t, o, h, "10:15", lo, "14:30", c, v) for t, o, h, lo, c, v in DAYS]
    assert_bars(read(save(table(rows, lambda time: f"{time:%Y-%m-%d}", str, header=None))), DAYS)


def test_the_days_change_is_not_taken_for_the_volume(save):
    rows = [(*bar[:5], round(bar[4] - bar[1], 2), bar[5]) for bar in DAYS]
    assert_bars(read(save(table(rows, header=None))), DAYS)


def test_letters_for_the_prices_of_each_side(save):
    header = ("time", *(f"{side}_{price}" for side in ("ask", "bid") for price in "ohlc"))
    rows = [(bar[0], *(price + 1 for price in bar[1:5]), *bar[1:5]) for bar in HOURS]
    assert_bars(read(save(table(rows, header=header))), [bar[:5] for bar in HOURS])


@pytest.mark.parametrize("adjusted", ["TEST.Adjusted", "Adj Close_TEST"])
def test_an_adjusted_close_with_a_ticker_gives_the_dividends(save, adjusted):
    header = ("time", *(f"TEST.{name}" for name in COLUMNS[1:]), adjusted)
    rows = [(*bar, bar[4] * (0.99 if row < 30 else 1)) for row, bar in enumerate(DAYS)]
    assert read(save(table(rows, header=header))).bars.dividends.nonzero()[0].tolist() == [30]


def test_the_symbol_picks_one_of_several_columns_of_closes(save):
    path = save(table([(bar[0], bar[1], bar[4]) for bar in DAYS], header=("Date", "OTHER", "TEST")))
    assert read(path, closes_only=True).bars.close.tolist() == [bar[4] for bar in DAYS]


def test_refusals_name_the_option_that_settles_them(save):
    assert "bad_rows=drop" in refusal(save(table(DAYS).replace("\n", "\n11:34,5,6,4,5,9\n", 1))).hint
    assert "volume=none" in refusal(save(table([(*bar[:5], -bar[5]) for bar in DAYS]))).hint
    assert "ticks" in refusal(save(table(at([bar[0] for bar in HOURS[:30] for _ in range(3)])))).hint
    assert "compare_tradingview_trades" in refusal(FIELD / "tv_open_trade_no_size.csv").hint
