"""Sample bars, and ways to write and read them."""

import csv
import io
import zipfile
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from arenalab.core.bars import COLUMNS
from arenalab.core.errors import LabError
from arenalab.core.progress import Progress
from arenalab.data.loaders import ReadOptions, read_bars

FORMATS = Path(__file__).parent / "formats"
FIELD = Path(__file__).parent / "field"


def read(path, symbol="TEST", **options):
    return read_bars(path, ReadOptions(symbol, **options), Progress())


def refusal(path, **options):
    with pytest.raises(LabError) as caught:
        read(path, **options)
    assert caught.value.hint
    return caught.value


def codes(reading):
    return {note.code for note in reading.notes}


def sample(name, folder=FORMATS):
    """A clean file's rows as (datetime, open, high, low, close, volume), read without the code under test."""
    with (folder / name).open(encoding="utf-8", newline="") as file:
        return [(datetime.fromisoformat(time), *map(float, rest)) for time, *rest in list(csv.reader(file))[1:]]


HOURS, DAYS = sample("clean_1h.csv"), sample("clean_1d.csv")


def table(bars, time=datetime.isoformat, number=repr, separator=",", header=COLUMNS):
    rows = [[time(bar[0]), *map(number, bar[1:])] for bar in bars]
    return "".join(separator.join(row) + "\n" for row in ([header] if header else []) + rows)


def at(times, bars=HOURS):
    """Sample prices at other times."""
    return [(time, *bars[index % len(bars)][1:]) for index, time in enumerate(times)]


def assert_bars(reading, expected):
    assert reading.bars.time.tolist() == [int(bar[0].timestamp()) for bar in expected]
    for place, name in enumerate(COLUMNS[1 : len(expected[0])], 1):
        np.testing.assert_array_equal(getattr(reading.bars, name), [bar[place] for bar in expected], err_msg=name)


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def workbook(sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()
