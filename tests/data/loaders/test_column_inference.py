"""Columns are the same whichever encoding is guessed, and whether or not their names are understood."""

from itertools import permutations

import pytest

from arenalab.core.bars import COLUMNS
from arenalab.core.errors import Code
from arenalab.data.loaders import text_files
from tests.data.loaders.support import DAYS, HOURS, assert_bars, codes, read, refusal, table

NAMES = {
    "cp1251": ("Дата", "Открытие", "Максимум", "Минимум", "Закрытие", "Объём"),
    "cp1250": ("Data", "Otwarcie", "Najwyższy", "Najniższy", "Zamknięcie", "Wolumen"),
    "cp1252": ("Datum", "Eröffnung", "Höchst", "Tief", "Schluss", "Stück"),
    "cp1254": ("Tarih", "Açılış", "Yüksek", "Düşük", "Kapanış", "Hacim"),  # noqa: RUF001
    "gb18030": ("日期", "开盘", "最高", "最低", "收盘", "成交量"),
    "cp932": ("日付", "始値", "高値", "安値", "終値", "出来高"),
    "cp949": ("날짜", "시가", "고가", "저가", "종가", "거래량"),
    "utf-16": ("Ngày", "Mở", "Cao", "Thấp", "Lần cuối", "KL"),
}
UNKNOWN = ("Päivä", "Avaus", "Ylin", "Alin", "Päätös", "Vaihto")
CLOSE_FIRST = (0, 4, 2, 3, 1, 5)


def reordered(bars, names, order, **style):
    header = names and [names[at] for at in order]
    return table([[bar[at] for at in order] for bar in bars], separator=";", header=header, **style)


@pytest.mark.parametrize("encoding", NAMES)
@pytest.mark.parametrize("order", [CLOSE_FIRST, (0, 4, 5, 1, 2, 3), (0, 3, 2, 1, 4, 5)])
def test_any_order_in_any_encoding(save, encoding, order):
    path = save(reordered(DAYS, NAMES[encoding], order), encoding)
    assert_bars(read(path), DAYS)
    assert_bars(read(path, encoding=encoding), DAYS)


@pytest.mark.parametrize("guess", ["cp1250", "cp1251", "cp1252", "cp1254", "latin-1", "cp866"])
@pytest.mark.parametrize(
    "header", [";Закрытие;Максимум;Минимум;Открытие", "Date;Close;High;Low;Open;Объём", "Date;Закрытие;High;Low;Open"]
)
def test_the_guess_does_not_change_the_columns(save, monkeypatch, header, guess):
    monkeypatch.setattr(text_files, "choose_encoding", lambda *_: guess)
    names = header.split(";")
    text = header + "\n" + reordered(DAYS, None, CLOSE_FIRST[: len(names)])
    assert_bars(read(save(text, "cp1251")), [bar[: len(names)] for bar in DAYS])


@pytest.mark.parametrize("names", [UNKNOWN, None])
@pytest.mark.parametrize("bars", [DAYS[:40], HOURS[:40]], ids=["days", "hours"])
@pytest.mark.parametrize("step", [1, -1], ids=["oldest first", "newest first"])
def test_the_numbers_name_the_prices_in_every_order(save, names, bars, step):
    for prices in permutations(range(1, 5)):
        text = reordered(bars[::step], names, (0, *prices, 5), time=lambda time: f"{time:%m/%d/%Y %H:%M}")
        reading = read(save(text), date_order="mdy")
        assert_bars(reading, bars)
        assert "data.columns_assumed" in codes(reading)


@pytest.mark.parametrize(
    ("bars", "extra", "words"),
    [
        (DAYS[:3], (), "which of columns 2 and 5 is the open"),
        ([(bar[0], bar[4], *bar[2:]) for bar in DAYS], (), "which of columns 2 and 5 is the open"),
        ([(*bar, (bar[2] + bar[3]) / 2) for bar in DAYS], ("Keski",), "which four columns"),
        ([(*bar, bar[5] // 7) for bar in DAYS], ("Arvo",), "columns 6 and 7"),
    ],
    ids=["too few rows", "open equals close", "five prices", "two volumes"],
)
def test_an_ambiguous_file_gets_a_message(save, bars, extra, words):
    error = refusal(save(table(bars, header=UNKNOWN + extra)))
    assert error.code == Code.MISSING_COLUMN
    assert words in error.message


@pytest.mark.parametrize("time", ["{0:%Y-%m-%d}", "{0:%Y%m%d}", "{1:.0f}"])
def test_a_large_volume_and_a_numeric_time_are_told_apart(save, time):
    bars = [(*bar[:5], bar[5] * 1e6) for bar in DAYS]
    assert_bars(
        read(save(reordered(bars, UNKNOWN, CLOSE_FIRST, time=lambda at: time.format(at, at.timestamp())))), bars
    )


def test_a_known_header_does_not_get_a_missing_price_from_an_indicator(save):
    assert refusal(save(table(DAYS, header=(*COLUMNS[:4], "VWAP", "volume")))).details["missing"] == ["close"]


def test_a_misread_indicator_is_not_the_volume(save):
    bars = [(*bar[:5], bar[4] / 20) for bar in DAYS]
    assert "data.no_volume" in codes(read(save(table(bars, header=(*COLUMNS[:5], "Индикатор")), "cp1251")))


def test_an_error_under_a_guessed_encoding_says_so(save):
    path = save(reordered(DAYS[:2], ("Дата", "Раз", "Два", "Три", "Четыре"), range(5)), "cp1251")
    assert "`encoding`" in refusal(path).hint
    assert "`encoding`" not in refusal(path, encoding="cp1251").hint
    assert "not valid utf-8" in refusal(path, encoding="utf-8").message
    assert refusal(path, encoding="klingon").code == Code.INVALID_ARGUMENT


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "gb18030"])
def test_the_sample_for_the_guess_ends_on_a_whole_character(save, monkeypatch, encoding):
    path = save(table(DAYS, header=(*COLUMNS, "note")).replace("\n", ",备注备注\n").replace("note,", ""), encoding)
    for size in range(4000, 4100, 4):
        monkeypatch.setattr(text_files, "HEAD_BYTES", size)
        monkeypatch.setattr("arenalab.data.loaders.find_tables.HEAD_BYTES", size)
        assert_bars(read(path), DAYS)
