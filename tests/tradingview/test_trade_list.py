"""Reading a List of Trades in every dialect, and refusing anything else by name."""

import contextlib
import io
import os
import random
import time
import zipfile
from datetime import datetime
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arenalab.core.errors import Code, LabError
from arenalab.tradingview.compare.comparison import compare
from arenalab.tradingview.trade_list import values
from arenalab.tradingview.trade_list.read import MAX_BYTES, read_file, read_pasted
from tests.support.pine_lists import as_text, copied_cells, copied_rows, downloaded, table
from tests.support.pine_runs import lab_run

SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture(scope="module")
def run(chart):
    script = (
        'strategy "x"\ncapital: 200000\nentry:\n condition: close > SMA(9)\nshort_entry:\n condition: close < SMA(9)'
    )
    run = lab_run(script + "\n size: 2.345 units", chart)
    assert run.trades[-1].exit_reason == "open"
    return run


def matches(run, listed):
    return compare(run.spec, run.bars, run.trades, listed, None).match


def refusal(read, given):
    with pytest.raises(LabError) as caught:
        read(given)
    return caught.value


def written(tmp_path, data):
    path = tmp_path / "list"
    path.write_bytes(data)
    return path


def workbook(rows, dates=True):
    book = openpyxl.Workbook()
    book.active.append(["Net profit", 12.5])
    sheet = book.create_sheet("List of trades")
    sheet.append(rows[0])
    for number, kind, when, signal, *figures in rows[1:]:
        sheet.append([number, kind, datetime.fromisoformat(when) if dates else when, signal, *map(float, figures)])
    book.save(data := io.BytesIO())
    return data.getvalue()


def archive(content, name=SHEET, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as file:
        file.writestr(name, content)
    return data.getvalue()


@pytest.mark.parametrize(
    "header",
    [
        "Trade #,Type,Date/Time,Signal,Price USD,Position size (qty),Position size (value),Net P&L USD",
        "\ufeffTrade number,Type,Date and time,Signal,Price USDT,Size (qty),Size (value),Net PnL USD",
        "Trade #,Type,Date/Time,Signal,Price,Contracts,Run-up USD,Profit USD",
        "TRADE #, Type, Date/Time, Signal, Price EUR, Quantity, P&L %, P&L EUR",
    ],
)
def test_columns_are_found_by_name(run, header):
    listed = read_pasted(f"{header}\n{as_text(table(run.trades)[1:]).rstrip()}")
    assert matches(run, listed)
    assert listed.trades[0].profit == round(run.trades[0].pnl, 2)


def test_rows_and_columns_come_in_any_order(run):
    header, *rows = table(run.trades)
    random.Random(0).shuffle(rows)
    assert matches(run, read_pasted(as_text([row[::-1] for row in (header, *rows)])))


@pytest.mark.parametrize("form", ["%Y-%m-%dT%H:%M:%S%z", "%b %d, %Y, %H:%M", "%d %B %Y %I:%M %p", "%Y-%m-%d %H:%M:%S"])
def test_time_formats(run, form):
    assert matches(run, read_pasted(downloaded(run.trades, "America/New_York", form)))


@pytest.mark.parametrize("marks", [{3: "Open"}, {3: ""}, {2: "Open", 3: "Open", 4: ""}, None])
def test_each_mark_of_an_open_trade(run, marks):
    rows = table(run.trades)
    rows[-2] = [marks.get(at, cell) for at, cell in enumerate(rows[-2])] if marks else []
    assert matches(run, read_pasted(as_text(rows)))


def test_semicolons_and_decimal_commas(run):
    text = as_text(table(run.trades), ";")
    assert matches(run, read_pasted(text))
    assert matches(run, read_pasted(text.replace(".", ",")))


@pytest.mark.parametrize("copy", [copied_rows, copied_cells])
@pytest.mark.parametrize("with_header", [True, False])
@pytest.mark.parametrize("gap", ["\t", "\n"])
def test_text_copied_from_the_page(run, copy, with_header, gap):
    text = copy(run.trades, "Europe/Berlin").replace("\t", gap)
    listed = read_pasted(text if with_header else text[text.index(str(len(run.trades))) :])
    result = compare(run.spec, run.bars, run.trades, listed, None)
    assert result.match
    assert "shown rounded" in result.diagnosis


@pytest.mark.parametrize(
    "text",
    [
        "7\nExit Long\nOpen\nEntry Long\nL\nMar 31, 2025\n08:15\n1,842.85 USDT\n2",
        "7Long\nExit\nEntry\nOpen\nMar 31, 2025, 08:15\nOpen\nL\n\u2014\n1,842.85\nUSDT\n2\n3.68 K\nUSDT",
    ],
)
def test_a_copied_open_trade_with_no_exit_time(text):
    (trade,) = read_pasted(text).trades
    assert (trade.number, trade.side, trade.exit, trade.quantities[0].value) == (7, "long", None, 2)
    assert (trade.entry.time.clock, trade.entry.price) == (1_743_408_900, 1842.85)


@pytest.mark.parametrize("copy", [copied_rows, copied_cells])
@pytest.mark.parametrize(("old", "new"), [("2.35", "2.36"), ("2.0\u202fK", "2.2\u202fK")])
def test_a_shortened_size_still_has_to_agree(run, copy, old, new):
    text = copy(run.trades).replace("2.34\t", "2.35\t").replace("2.34\n", "2.35\n")
    assert matches(run, read_pasted(text))
    assert not matches(run, read_pasted(text.replace(f"\t{old}", f"\t{new}").replace(f"\t\n{old}", f"\t\n{new}")))


@pytest.mark.parametrize(
    ("text", "value", "slack"),
    [
        *(("1,842.85", 1842.85, 0), ("1\u202f842.85 USDT", 1842.85, 0), ("\u22125.46 USD", -5.46, 0), ("+$3", 3, 0)),
        *(("1.2 K", 1200, 50), ("2.25M", 2_250_000, 5000), ("5 BTC", 5, 0), ("900 KRW", 900, 0), ("1e-05", 1e-5, 0)),
    ],
)
def test_numbers(text, value, slack):
    figure = values.shown_number(values.tidy(text))
    assert (figure.value, figure.slack) == pytest.approx((value, slack))


@pytest.mark.parametrize("text", ["nan", "inf", "1e999", "12%", "1,5", "1.2.3", "", "\u0663"])
def test_things_that_are_no_number(text):
    assert values.shown_number(text) is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_in_any_encoding(run, tmp_path, encoding):
    text = downloaded(run.trades).replace("entry long", "entrée")
    assert matches(run, read_file(written(tmp_path, text.encode(encoding))))


@pytest.mark.parametrize("dates", [True, False])
def test_workbooks(run, tmp_path, dates):
    assert matches(run, read_file(written(tmp_path, workbook(table(run.trades, "UTC+05:45"), dates))))


def test_a_missing_file_is_named_by_its_absolute_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    error = refusal(read_file, Path("absent.csv"))
    assert error.code is Code.NOT_FOUND
    assert str(Path.cwd() / "absent.csv") in error.message
    for odd in ("a\0b", "x" * 5000):
        assert refusal(read_file, Path(odd)).code is Code.NOT_FOUND


def test_only_regular_files_are_opened(tmp_path):
    assert refusal(read_file, tmp_path).code is Code.INVALID_ARGUMENT
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe")
        assert refusal(read_file, tmp_path / "pipe").code is Code.INVALID_ARGUMENT


def test_too_much_is_refused_at_once(tmp_path):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    bomb = written(tmp_path, archive(b" " * (MAX_BYTES + 1)))
    texts = ("x" * (MAX_BYTES + 1), "é" * (MAX_BYTES // 2 + 1), "x" + "\n" * 3_000_000 + "x", "," * 20_000_000)
    began = time.process_time()
    for read, large in ((read_file, tmp_path / "large"), (read_file, bomb), *((read_pasted, text) for text in texts)):
        assert refusal(read, large).code is Code.REQUEST_TOO_LARGE
    assert time.process_time() - began < 3


@pytest.mark.parametrize(
    "data",
    [
        b"password=hunter2\nuser=hunter2\n",
        b"hunter2,Type,Price\nhunter2,hunter2,hunter2\n",
        b"Trade #,Type,Date/Time,Price,Contracts\nhunter2,hunter2,hunter2,hunter2,hunter2\n",
        b"Trade #,Type,Date/Time,Price,Contracts\n1,Entry long,hunter2,1,1\n",
        b"hunter2\nEntry\nhunter2\n",
        b"PKhunter2",
        bytes(range(256)) * 9,
        archive("hunter2", "notes.txt"),
        archive("<hunter2"),
        archive("<a>hunter2</a>", method=zipfile.ZIP_BZIP2),
        archive('<!DOCTYPE a [<!ENTITY b "hunter2">]><a>&b;</a>'),
        archive('<a><row><c r="A1" t="s"><v>7</v></c></row></a>'),
    ],
    ids=range(12),
)
def test_another_file_is_refused_without_its_content(tmp_path, data):
    error = refusal(read_file, written(tmp_path, data))
    assert error.code is Code.UNREADABLE
    assert "hunter2" not in str(error.to_json())


def test_a_missing_column_is_named(run):
    error = refusal(read_pasted, as_text([row[:5] for row in table(run.trades)]))
    assert (error.code, "Size (qty)" in error.message) == (Code.MISSING_COLUMN, True)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda rows: rows.pop(3), "Trade 2 has no exit row"),
        (lambda rows: rows.pop(4), "Trade 2 has no entry row"),
        (lambda rows: rows.append([*rows[2][:4], "1", *rows[2][5:]]), "Trade 1 has two different entry rows"),
        (lambda rows: rows[1].__setitem__(2, "3/4/2025 8:15"), "Row 2 has no time"),
    ],
)
def test_a_broken_trade_is_named(run, change, words):
    rows = table(run.trades)
    change(rows)
    assert words in refusal(read_pasted, as_text(rows)).message


def with_sheet(book, sheet):
    with zipfile.ZipFile(io.BytesIO(book)) as old, zipfile.ZipFile(data := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, sheet if name == "xl/worksheets/sheet2.xml" else old.read(name))
    return data.getvalue()


@pytest.mark.parametrize("cell", ["XFD1048576", "A999999999"])
def test_a_sheet_with_one_far_cell_is_refused_before_it_is_loaded(tmp_path, cell):
    sheet = f'<worksheet><sheetData><row><c r="A1"><v>1</v></c><c r="{cell}"><v>1</v></c></row></sheetData></worksheet>'
    assert refusal(read_file, written(tmp_path, with_sheet(workbook([["x"]]), sheet))).code is Code.REQUEST_TOO_LARGE


def test_a_workbook_shows_the_same_precision_as_text(tmp_path):
    rows = [["Trade #", "Type", "Date/Time", "Signal", "Price", "Contracts"]]
    rows += [
        [1, "Entry long", "2025-03-31 08:15", "L", "10.5", "2"],
        [1, "Exit long", "2025-04-01", "X", "11", "2.125"],
    ]
    (trade,) = read_file(written(tmp_path, workbook(rows))).trades
    assert [(each.value, each.places) for each in trade.quantities] == [(2, 0), (2.125, 3)]
    assert (trade,) == read_pasted(as_text(rows)).trades


@pytest.mark.parametrize("form", ["%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p"])
def test_dates_that_a_spreadsheet_rewrote_are_read_if_one_shows_the_order(form):
    times = [datetime.fromisoformat(f"2025-03-{day} 08:15") for day in ("04", "31")]
    text = "Trade #,Type,Date/Time,Price,Contracts\n1,Entry long,{},1,1\n1,Exit long,{},1,1"
    assert read_pasted(text.format(*(each.strftime(form) for each in times))) == read_pasted(text.format(*times))


@pytest.mark.parametrize(
    "text",
    [
        "Trade #,Type,Date/Time,Price,Size (qty),Profit\n1,Entry long,2025-03-31,1842.85,2,(5.25)",
        "Trade #,Type,Date/Time,Price,Size \uff08qty\uff09,Profit\n1,Entry long,2025-03-31,1842.85,2,5.25-",
        "```csv\nTrade #,Type,Date/Time,Price,Size (qty),Profit\n1,Entry long,2025-03-31,1842.85,2,-5.25\n```",
        "Trade #;Type;Date/Time;Price;Size (qty);Run-up;Profit\n1;Entry long;2025-03-31;1.842,85;2;1.200;-5,25",
        'Trade #,Type,Date/Time,Price,Size (qty),Profit\n1,Entry long,2025-03-31,"1.842,85",2,"-5,25"',
    ],
    ids=["brackets", "trailing minus", "fence", "thousands points", "quoted decimal commas"],
)
def test_lists_as_spreadsheets_and_chats_rewrite_them(text):
    (trade,) = read_pasted(text).trades
    assert (trade.entry.price, trade.quantities[0].value, trade.profit) == (1842.85, 2, -5.25)


def test_a_named_encoding_is_used(run, tmp_path):
    path = written(tmp_path, downloaded(run.trades).encode("cp500"))
    assert matches(run, read_file(path, "cp500"))


def damaged(data, rng, scraps):
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(data) + 1)
        data = data[:at] + rng.choice(scraps) + data[at + rng.choice((0, 1, 1, 5, 40)) :]
    return data


def test_damaged_lists_are_read_or_refused_by_name(run, tmp_path):
    """Whatever can be read can also be compared."""
    rng, trades, outcomes = random.Random(0), run.trades[-4:], []
    texts = [copy(trades) for copy in (downloaded, copied_rows, copied_cells)]
    scraps = ["", *'",;\t\n\r\0-.09e\ud800', "Open", "Exit", "Entry long", "9" * 30, "e99", "0000", "+23:59", " K"]
    book = workbook(table(trades))
    sheet = zipfile.ZipFile(io.BytesIO(book)).read("xl/worksheets/sheet2.xml")
    inputs = [(read_pasted, damaged(rng.choice(texts), rng, scraps)) for _ in range(1500)]
    inputs += [(read_file, damaged(book, rng, [b"", b"\0", b"\xff", b"\x63"])) for _ in range(300)]
    inputs += [(read_file, with_sheet(book, damaged(sheet, rng, [b"", b"9", b"-", b"Z"]))) for _ in range(300)]
    for read, data in inputs:
        with contextlib.suppress(LabError):
            listed = read(written(tmp_path, data) if read is read_file else data)
            outcomes.append(compare(run.spec, run.bars, trades, listed, rng.choice((None, "Asia/Tokyo"))).match)
    assert 100 < len(outcomes) < len(inputs) - 100
    assert set(outcomes) == {True, False}


@given(st.text())
def test_any_text_is_blank_or_refused_by_name(text):
    if text.lstrip("\ufeff").strip():
        assert refusal(read_pasted, text).code is Code.UNREADABLE
    else:
        assert read_pasted(text).trades == ()
