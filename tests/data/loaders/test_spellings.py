"""The same bars, saved in other ways."""

import bz2
import gzip
import json
import lzma
import threading
from datetime import timedelta, timezone
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest
from pyarrow import feather, parquet

from arenalab.core.bars import COLUMNS
from arenalab.core.errors import Code
from arenalab.data.loaders import delimited
from tests.data.loaders.support import DAYS, HOURS, assert_bars, codes, read, refusal, table, workbook, zipped

PLAIN = table(DAYS)
HEADER, BODY = PLAIN.split("\n", 1)


def spelled(form):
    return lambda time: time.strftime(form)


def german(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


@pytest.mark.parametrize(
    "form",
    ["%Y%m%d", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%y", "%d-%b-%y", "%b %d, %Y", "%A, %d %B %Y", "%m/%d/%Y 12:00:00 AM"],
)
def test_dates(save, form):
    assert_bars(read(save(table(DAYS, spelled(form), separator=";"))), DAYS)


@pytest.mark.parametrize(
    "time",
    [
        *map(
            spelled, ["%Y%m%d%H%M", "%Y%m%d%H%M%S", "%Y%m%dT%H%M%SZ", "%m/%d/%Y %I:%M %p", "%Y-%m-%d %H:%M:%S.%f UTC"]
        ),
        spelled("%a %b %d %Y %H:%M:%S GMT+0000 (Coordinated Universal Time)"),
        lambda time: f"{time.year}年{time.month}月{time.day}日 {time.hour}:00",
        lambda time: time.astimezone(ZoneInfo("Europe/Berlin")).strftime("%d.%m.%Y %H:%M:%S.000 GMT%z"),
        lambda time: time.astimezone(timezone(timedelta(hours=5.5))).isoformat(),
        lambda time: f"{time.timestamp():.0f}000000000",
        lambda time: f"{time.timestamp():,.0f}",
        lambda time: f"{time.timestamp() / 86400 + 25569:.5f}",
    ],
)
def test_times(save, time):
    assert_bars(read(save(table(HOURS, time, separator="\t"))), HOURS)


@pytest.mark.parametrize("header", [("Date", "Time", *COLUMNS[1:]), None])
@pytest.mark.parametrize("form", ["%Y%m%d,%H%M%S", "%Y%m%d,%H%M", "%m/%d/%Y,%I:%M:%S %p", "%Y-%m-%d 00:00:00,%H:%M"])
def test_the_time_of_day_in_a_column_of_its_own(save, form, header):
    assert_bars(read(save(table(HOURS, spelled(form), header=header))), HOURS)


@pytest.mark.parametrize(
    "number",
    [
        german,
        lambda value: german(value).replace(".", "\u202f") + " €",
        lambda value: f'"${value:,.2f}"',
        lambda value: f"{value:,.2f}".replace(",", "'"),
        lambda value: f" {value:.10E} ",
    ],
)
def test_numbers(save, number):
    assert_bars(read(save(table(DAYS, number=number, separator=";"))), DAYS)


@pytest.mark.parametrize(
    ("number", "separator", "scale", "doubt"),
    [
        (lambda value: f'"{value * 100:,.0f}"', ",", 100, True),
        (lambda value: f"{value / 10:.3f}".replace(".", ","), ";", 0.1, True),
        (lambda value: f"{value / 10:.3f}", ",", 0.1, False),
    ],
)
def test_three_digits_after_the_mark_go_by_the_separator(save, number, separator, scale, doubt):
    reading = read(save(table([bar[:5] for bar in DAYS], number=number, separator=separator, header=COLUMNS[:5])))
    assert reading.bars.close[0] == pytest.approx(DAYS[0][4] * scale)
    assert ("data.decimal_mark_assumed" in codes(reading)) == doubt


@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        ("Date;Ouverture;Plus haut;Plus bas;Clôture;Volume", "cp1252"),
        ("Data;Otwarcie;Najwyższy;Najniższy;Zamknięcie;Wolumen", "cp1250"),
        ("Дата;Открытие;Максимум;Минимум;Закрытие;Объём", "cp1251"),
        ("日期;开盘;最高;最低;收盘;成交量", "gb18030"),
        ("OPEN TIME;OPEN PRICE;HIGH PRICE;LOW PRICE;CLOSE PRICE;Volume (BTC)", "utf-16-be"),
        ("Index;AAPL.Open;AAPL.High;AAPL.Low;AAPL.Close;AAPL.Volume", "utf-32"),
        (";Open (USD);High (USD);Low (USD);Last (USD);Vol.", "utf-8-sig"),
    ],
)
def test_headers_and_encodings(save, header, encoding):
    assert_bars(read(save(table(DAYS, separator=";", header=header.split(";")), encoding)), DAYS)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN.replace("\n", "\r"),
        PLAIN.replace("\n", "\r\r\n"),
        PLAIN.replace(",", "   "),
        PLAIN.replace(",", " | "),
        PLAIN.replace("\n", ",\n"),
        PLAIN.replace("\n", "\n,,,,,\n\n"),
        PLAIN.rstrip(),
        "".join(f'"{line}"\n' for line in PLAIN.splitlines()),
        f"sep=,\nDaily high, low and close\nExported,2025-03-01\n\n{PLAIN}Downloaded on 03-01-2025 at 10:00:00\n",
        f"{HEADER}\nUTC,USD,USD,USD,USD,shares\n{BODY}Total,1,2,3,4,5\n",
        f"Prices of ACME\n{BODY}",
        BODY.replace("2024-", "ACME,2024-").replace("2025-", "ACME,2025-"),
        "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>\n"
        + table(DAYS, spelled("A.US,D,%Y%m%d,000000"), header=None),
        f"0,1,2,3,4,5\n{BODY}",
        "Min,Name," + HEADER + "\n" + "".join(f"7,{n}.5,{line}" for n, line in enumerate(BODY.splitlines(True))),
        f"Symbol,{HEADER}\n" + BODY.replace("2024-", "ACME,2024-").replace("2025-", "acme,2025-"),
        table(DAYS, header=COLUMNS[1:]),
        HEADER + ",note\n" + BODY.replace("\n", ',"two\nlines"\n'),
    ],
    ids=lambda text: "",
)
def test_what_surrounds_the_bars(save, text):
    assert_bars(read(save(text)), DAYS)


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_compressed_files(save, pack):
    assert_bars(read(save(pack(PLAIN.encode()))), DAYS)


def test_an_archive_joins_its_months_and_ignores_its_report(save):
    files = {
        "A-2024-02.csv": table(DAYS[100:]),
        "A-2024-01.csv": table(DAYS[:100]),
        "A-2024-01.txt": "Gap of 60s found.",
    }
    assert_bars(read(save(zipped(files))), DAYS)
    assert refusal(save(zipped(files | {"A-2024-03.csv": "<html>"}))).code == Code.UNREADABLE


ROWS = [[int(bar[0].timestamp()) * 1000, *bar[1:]] for bar in HOURS]
RECORDS = [dict(zip(COLUMNS, row, strict=True)) for row in ROWS]


@pytest.mark.parametrize(
    "document",
    [
        RECORDS,
        [list(map(str, row)) for row in ROWS],
        {"status": "OK", "results": [dict(zip("tohlcv", row, strict=True)) for row in ROWS]},
        {"s": "ok", **{name[0]: [each[name] for each in RECORDS] for name in COLUMNS}},
        {"columns": COLUMNS[1:], "index": [row[0] for row in ROWS], "data": [row[1:] for row in ROWS]},
        {name: {each["time"]: each[name] for each in RECORDS} for name in COLUMNS[1:]},
        {
            "Series": {
                each["time"]: {f"{n}. {name}": each[name] for n, name in enumerate(COLUMNS) if n} for each in RECORDS
            }
        },
        {"OTHER": ROWS[:20], "TEST": ROWS},
    ],
)
def test_json(save, document):
    assert_bars(read(save(json.dumps(document, indent=1))), HOURS)


def test_json_lines(save):
    assert_bars(read(save("\n".join(map(json.dumps, RECORDS)))), HOURS)


def test_workbooks(save):
    naive = [(bar[0].replace(tzinfo=None), *bar[1:]) for bar in HOURS]
    assert_bars(read(save(workbook({"Notes": [["About"]], "Bars": [["ACME"], [], COLUMNS, *naive]}))), HOURS)
    split = [(bar[0].date(), bar[0].time(), *map(german, bar[1:])) for bar in naive]
    assert_bars(read(save(workbook({"Bars": [("Datum", "Zeit", *COLUMNS[1:]), *split]}))), HOURS)


@pytest.mark.parametrize("write", [parquet.write_table, feather.write_feather])
@pytest.mark.parametrize(("bars", "zone"), [(HOURS, "America/New_York"), (HOURS, None), (DAYS, "date")])
def test_parquet_and_feather(tmp_path, write, bars, zone):
    times, *amounts = zip(*bars, strict=True)
    times = pa.array([each.date() for each in times]) if zone == "date" else pa.array(times, pa.timestamp("ns", zone))
    write(pa.table([*amounts, times], names=[*COLUMNS[1:], "__index_level_0__"]), tmp_path / "bars")
    assert_bars(read(tmp_path / "bars"), bars)


OTHER = [(bar[0], *(2 * value for value in bar[1:])) for bar in DAYS]
WIDE = [(*other, *bar[1:]) for other, bar in zip(OTHER, DAYS, strict=True)]


@pytest.mark.parametrize(
    "content",
    [
        f"Symbol,{HEADER}\n"
        + table(OTHER, spelled("ACME.US,%Y-%m-%d"), header=None)
        + table(DAYS, spelled("BOLT.US,%Y-%m-%d"), header=None),
        table(WIDE, header=["Date", *(f"{name}_{ticker}" for ticker in ("ACME", "BOLT") for name in COLUMNS[1:])]),
        "Ticker,ACME,,,,,BOLT,,,,\n" + table(WIDE, header=["Price", *COLUMNS[1:] * 2]),
        zipped({"acme.us.txt": table(OTHER), "bolt.us.txt": PLAIN}),
    ],
    ids=["column", "names", "row", "archive"],
)
def test_several_markets_need_a_choice(save, content):
    assert_bars(read(save(content), "BOLT"), DAYS)
    error = refusal(save(content))
    assert error.code == Code.SEVERAL_SYMBOLS
    assert "ACME" in error.message.upper() and "BOLT" in error.message.upper()


@pytest.mark.parametrize("plot", ["Volume MA", "Volume Delta", "Plot", "On Balance Volume"])
def test_an_indicator_is_not_the_volume(save, plot):
    assert "data.no_volume" in codes(read(save(table(DAYS, header=(*COLUMNS[:5], plot)))))


def dollars(bar):
    return f"{bar[0]:%m/%d/%Y},${bar[4]},{bar[5]:.0f},${bar[1]},${bar[2]},${bar[3]}"


def cells(bar, separator=",", number=repr):
    return separator.join(map(number, bar[1:]))


VENDORS = {
    "nasdaq": ("Date,Close/Last,Volume,Open,High,Low", DAYS, dollars),
    "stooq": (
        "Data,Otwarcie,Najwyzszy,Najnizszy,Zamkniecie,Wolumen",
        DAYS,
        lambda bar: f"{bar[0]:%Y-%m-%d},{cells(bar)}",
    ),
    "stooq hourly": (
        "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>,<OPENINT>",
        HOURS,
        lambda bar: f"ACME.US,60,{bar[0]:%Y%m%d,%H%M%S},{cells(bar)},0",
    ),
    "kraken": ("", HOURS, lambda bar: f"{bar[0].timestamp():.0f},{cells(bar)},17"),
    "ninjatrader daily": ("", DAYS, lambda bar: f"{bar[0]:%Y%m%d};{cells(bar, ';')}"),
    "metatrader daily": ("", DAYS, lambda bar: f"{bar[0]:%Y.%m.%d;%H:%M};{cells(bar, ';', german)}"),
    "spreadsheet days": ("", DAYS, lambda bar: f"{bar[0].timestamp() / 86400 + 25569:.0f},{cells(bar)}"),
    "binance futures": (
        "open_time,open,high,low,close,volume,close_time,quote_volume,count,taker_buy_volume,ignore",
        HOURS,
        lambda bar: f"{bar[0].timestamp():.0f}000,{cells(bar)},{bar[0].timestamp() + 3599:.0f}999,1,2,3,0",
    ),
    "dukascopy": (
        "Local time,Open,High,Low,Close,Volume",
        HOURS,
        lambda bar: f"{bar[0].astimezone(ZoneInfo('Europe/Berlin')):%d.%m.%Y %H:%M:%S.000 GMT%z},{cells(bar)}",
    ),
    "yfinance hourly": (
        "PRICE,OPEN,HIGH,LOW,CLOSE,VOLUME\nTICKER,7203.T,7203.T,7203.T,7203.T,7203.T\nDATETIME,,,,,",
        HOURS,
        lambda bar: f"{bar[0]},{cells(bar)}",
    ),
    "yfinance codes": (
        "Price,Open,High,Low,Close,Volume\nTicker,7203,7203,7203,7203,7203\nDate,,,,,",
        DAYS,
        lambda bar: f"{bar[0]:%Y-%m-%d},{cells(bar)}",
    ),
    "rounded unix": (
        "unix,date,symbol,open,high,low,close,Volume BTC,Volume USD",
        HOURS,
        lambda bar: f"{bar[0].timestamp() * 1000:.5E},{bar[0]:%m/%d/%Y %H:%M},BTC/USD,{cells(bar)},1",
    ),
    "investing german": (
        '"Datum","Eröffn.","Hoch","Tief","Zuletzt","Vol.","+/- %"',
        DAYS,
        lambda bar: f'"{bar[0]:%d.%m.%Y}","' + cells(bar, '","', german) + '","0,61%"',
    ),
    "bid and ask": (
        "date,askopen,askhigh,asklow,askclose,bidopen,bidhigh,bidlow,bidclose,tickqty",
        HOURS,
        lambda bar: f"{bar[0]},2,3,1,2,{cells(bar)}",
    ),
}


@pytest.mark.parametrize("vendor", VENDORS)
def test_more_vendors(save, vendor):
    header, bars, line = VENDORS[vendor]
    assert_bars(read(save("\n".join([header, *map(line, bars), ""]))), bars)


def test_compression_is_known_by_content_and_not_by_name(tmp_path):
    for name, content in {"plain.gz": table(DAYS).encode(), "packed.xz": gzip.compress(table(DAYS).encode())}.items():
        (tmp_path / name).write_bytes(content)
        assert_bars(read(tmp_path / name), DAYS)


def test_the_thread_setting_is_obeyed(save, monkeypatch):
    monkeypatch.setenv("ARENALAB_THREADS", "1")
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 4200)
    threads, parse = [], delimited._Reader._parse
    monkeypatch.setattr(
        delimited._Reader, "_parse", lambda *block: threads.append(threading.get_ident()) or parse(*block)
    )
    assert_bars(read(save(table(HOURS))), HOURS)
    assert len(threads) > 1 and len(set(threads)) == 1
