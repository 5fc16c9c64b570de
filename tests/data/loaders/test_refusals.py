"""Bad rows, files that are not market data, limits, and what a message may say."""

import gzip
import os
import re
import subprocess
import sys

import pytest

from arenalab.core.errors import Code, LabError
from arenalab.core.progress import Progress
from arenalab.data.loaders import ReadOptions, delimited, read_bars, rows, unpacking
from tests.data.loaders.support import DAYS, FORMATS, HOURS, assert_bars, codes, read, refusal, table, workbook, zipped

LINES = table(DAYS).splitlines()
DATE = LINES[250].partition(",")[0]


def with_line(text):
    return "\n".join([*LINES[:250], text, *LINES[251:], ""])


@pytest.mark.parametrize(
    ("cells", "code"),
    [
        (f"{DATE},,778.5,776.5,777.5,55", Code.BAD_BAR),
        (f"{DATE},#DIV/0!,778.5,776.5,777.5,55", Code.BAD_BAR),
        (f"{DATE},777.5,inf,776.5,777.5,55", Code.BAD_BAR),
        (f"{DATE},777.5,778.5,-776.5,777.5,55", Code.BAD_BAR),
        (f"{DATE},777.5,778.5,776.5,790.5,55", Code.BAD_BAR),
        (f"{DATE},777.5,778.5,776.5,777.5,-55", Code.BAD_BAR),
        (f'{DATE},"777,5",778.5,776.5,777.5,55', Code.BAD_BAR),
        (f"{DATE},777.5,778.5,776.5,777.5,55,000", Code.UNREADABLE),
        (f"{DATE},777.5,778.5,776.5,777", Code.UNREADABLE),
        ("777.5,777.5,778.5,776.5,777.5,55", Code.UNREADABLE),
        (",777.5,778.5,776.5,777.5,55", Code.UNREADABLE),
    ],
)
def test_a_bad_row_is_named_by_its_line_or_dropped_on_request(save, cells, code):
    error = refusal(save(with_line(cells)))
    assert (error.code, error.details["line"]) == (code, 251)
    assert not re.search("77[678]", str(error))
    reading = read(save(with_line(cells)), bad_rows="drop")
    assert_bars(reading, DAYS[:249] + DAYS[250:])
    assert "data.bad_rows_dropped" in codes(reading)


@pytest.mark.parametrize(
    "line", ["time,close,high,low,open,volume", f'{DATE},2,3,1,2,"5', LINES[250].replace(",", ";")]
)
def test_a_line_that_would_change_or_hide_bars_is_refused(save, line):
    error = refusal(save(with_line(line)))
    assert (error.code, error.details["line"]) == (Code.UNREADABLE, 251)


@pytest.mark.parametrize("cell", ["", "NaN", "#N/A", "about 2"])
def test_a_damaged_first_row_is_not_taken_for_a_title(save, cell):
    error = refusal(save(f"2024-01-01,{cell},3,1,2\n" + table([bar[:5] for bar in DAYS], header=None)))
    assert (error.code, error.details["line"]) == (Code.BAD_BAR, 1)


def test_a_long_row_among_short_ones_without_a_header_is_refused(save):
    text = table([bar[:5] for bar in DAYS[:5]], header=None) + table(DAYS[5:6], header=None)
    assert refusal(save(text)).details["line"] == 6


def test_swapped_columns_cannot_be_dropped_away(save):
    text = table(DAYS, header=["time", "open", "low", "high", "close", "volume"])
    assert "swapped" in refusal(save(text), bad_rows="drop").hint
    assert "data.columns_suspect" in codes(
        read(save(table(DAYS, header=["time", "close", "high", "low", "open", "v"])))
    )


def test_many_small_misses_of_the_range_are_refused(save):
    bars = [(*bar[:4], bar[2] * 1.001, bar[5]) if index % 10 == 0 else bar for index, bar in enumerate(DAYS)]
    assert refusal(save(table(bars))).code == Code.BAD_BAR


@pytest.mark.parametrize("cut", range(2, 55, 3))
def test_a_last_line_cut_anywhere_is_dropped(save, cut):
    bars = [bar[:5] for bar in DAYS]
    reading = read(save(table(bars, number="{:.2f}".format, header=LINES[0].split(",")[:5])[:-cut]))
    assert_bars(reading, bars[:-1])
    assert "data.cut_row_dropped" in codes(reading)


@pytest.mark.parametrize(("index", "dated"), [(50, True), (250, False)])
def test_a_late_jump_is_noted_without_its_place(save, index, dated):
    bars = DAYS[:index] + [(bar[0], *(value / 4 for value in bar[1:])) for bar in DAYS[index:]]
    (note,) = read(save(table(bars))).notes
    assert note.code == "data.price_jump"
    assert bool(re.search(r"\d", note.message)) == dated


def test_opens_that_repeat_the_close_matter_only_where_the_market_closes(save):
    def stale(bars):
        pairs = zip(bars[1:], bars, strict=False)
        return table([(bar[0], before[4], 9000.0, 1.0, *bar[4:]) for bar, before in pairs])

    assert "data.stale_opens" in codes(read(save(stale(DAYS))))
    assert "data.stale_opens" not in codes(read(save(stale(HOURS))))


@pytest.mark.parametrize(
    "content",
    [
        "user:secret:0:0:secret:/home:/bin/sh\n" * 9,
        "name,secret\nsecret,secret\n",
        "secret,secret,secret,secret,secret\n2024-01-02,1,2,3,4\n",
        "open,secret\nsecret,1\n",
        '{"secret": {"secret": ["secret"]}}',
        '[["secret", 1],',
        "[" * 100_000,
        "<html>secret</html>",
        b"\x89PNG secret" + bytes(range(256)) * 9,
        b"PAR1 secret",
        b"\xd0\xcf\x11\xe0 secret",
        gzip.compress(b"secret" * 99)[:-12],
        zipped({"secret.txt": "secret", "secrets.txt": "secret"}),
    ],
    ids=lambda content: "",
)
def test_a_file_that_is_not_market_data_is_never_echoed(save, content):
    error = refusal(save(content))
    assert error.code in (Code.UNREADABLE, Code.MISSING_COLUMN)
    assert "secret" not in str(error.to_json()).lower()


@pytest.mark.parametrize("content", ["", "\n\n", LINES[0], f"{LINES[0]}\n{DATE},null,null,null,null,null\n", "[]"])
def test_a_file_without_bars_is_too_short(save, content):
    assert refusal(save(content)).code == Code.TOO_SHORT


@pytest.mark.parametrize("header", [None, ["DATE", "SP500"], ["Date", "Price"]])
def test_closes_alone_lack_columns(save, header):
    assert refusal(save(table([bar[:2] for bar in DAYS], header=header))).code == Code.MISSING_COLUMN


def test_a_missing_file_is_named_by_its_full_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    error = refusal(type(tmp_path)("absent.csv"))
    assert error.code == Code.DATA_NOT_FOUND
    assert str(tmp_path / "absent.csv") in error.message


def test_only_regular_files_are_opened(tmp_path):
    assert "a folder" in refusal(tmp_path).message
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe")
        assert "not a regular file" in refusal(tmp_path / "pipe").message


@pytest.mark.parametrize(
    "pack", [str.encode, lambda text: gzip.compress(text.encode()), lambda text: zipped({"a": text})]
)
def test_limits_are_checked_before_any_row_is_parsed(save, monkeypatch, pack):
    path = save(pack(table(DAYS)))
    for module in (delimited, rows):
        monkeypatch.setattr(module, "MAX_BARS", len(DAYS))
    assert len(read(path).bars) == len(DAYS)
    monkeypatch.setattr(delimited, "parse_cells", None)
    monkeypatch.setattr(delimited, "MAX_BARS", len(DAYS) - 1)
    assert refusal(path).code == Code.REQUEST_TOO_LARGE


def test_an_archive_that_unpacks_past_the_limit_is_refused(save, monkeypatch):
    for module in (delimited, unpacking):
        monkeypatch.setattr(module, "MAX_BYTES", 10_000)
    assert refusal(save(zipped({"a": table(DAYS)}))).code == Code.REQUEST_TOO_LARGE
    assert refusal(save(gzip.compress(table(DAYS).encode()))).code == Code.REQUEST_TOO_LARGE


def test_a_sheet_with_one_far_cell_is_refused_before_it_is_loaded(save):
    assert refusal(save(workbook({"Bars": [["time"], *[[]] * 5000, {"XFD": 1}]}))).code == Code.REQUEST_TOO_LARGE


def test_a_cancelled_read_stops():
    progress = Progress()
    progress.cancelled.set()
    with pytest.raises(LabError, match="cancelled"):
        read_bars(FORMATS / "clean_1d.csv", ReadOptions("TEST"), progress)


def test_a_small_file_loads_no_heavy_library():
    script = (
        "import sys, pathlib; from arenalab.core.progress import Progress; from arenalab.data.loaders import *;"
        "read_bars(pathlib.Path(sys.argv[1]), ReadOptions('A'), Progress());"
        "print(sys.modules.keys() & {'pyarrow', 'pandas', 'numba', 'python_calamine'})"
    )
    assert subprocess.check_output([sys.executable, "-c", script, FORMATS / "clean_1d.csv"]).strip() == b"set()"
