"""What must hold for any bars and any damage, on the patient reader and on the fast one."""

import random
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arenalab.core.errors import LabError
from arenalab.data.loaders import arrow_reader, delimited
from tests.data.loaders.support import FORMATS, HOURS, assert_bars, at, read, table

FILES = sorted(path for path in FORMATS.iterdir() if path.suffix and path.name != "expected.json")
SCRAPS = [
    b",",
    b";",
    b'"',
    b"\n",
    b"\r",
    b"\0",
    b"-",
    b".",
    b" ",
    b"9" * 25,
    b"e999",
    b"nan",
    b"\xff",
    b"0",
    b"[",
    b":",
]


def outcome(path, **options):
    """All that a caller can see."""
    try:
        reading = read(path, **options)
    except LabError as error:
        return error.to_json()
    bars = reading.bars
    assert (np.diff(bars.time) > 0).all()
    assert (bars.low > 0).all() and np.isfinite(bars.high).all() and (bars.volume >= 0).all()
    assert (bars.low <= np.minimum(bars.open, bars.close)).all()
    assert (bars.high >= np.maximum(bars.open, bars.close)).all()
    return bars.fingerprint, bars.timeframe, reading.notes


def damaged(content, chance):
    content = bytearray(content)
    for _ in range(chance.randint(1, 3)):
        place = chance.randrange(min(len(content), chance.choice([200, len(content)])) + 1)
        content[place : place + chance.choice([0, 1, 1, 8, 60])] = chance.choice([b"", *SCRAPS])
    return bytes(content[: chance.choice([None, None, None, chance.randrange(400)])])


@pytest.fixture
def small_blocks(monkeypatch):
    """Sends all but the end of a small file through the reader of long ones."""
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 5000)


@given(st.lists(st.tuples(*[st.floats(1e-300, 1e300)] * 4), min_size=2, max_size=30))
def test_any_price_path_is_read_to_the_last_bit(tmp_path_factory, prices):
    path = tmp_path_factory.getbasetemp() / "path.csv"
    bars = [(bar[0], each[0], max(each), min(each), each[1], each[2]) for bar, each in zip(HOURS, prices, strict=False)]
    for number in (repr, lambda value: np.format_float_positional(value).replace(".", ",") + "0"):
        path.write_text(table(bars, number=number, separator=";"), encoding="utf-8")
        assert_bars(read(path), bars)


@pytest.mark.parametrize(
    "time", [datetime.isoformat, lambda time: f"{time.month}/{time.day}/{time.year} {time.hour}:00"]
)
@pytest.mark.parametrize("number", [repr, "{:.30e}".format])
def test_the_fast_reader_is_used_and_is_exact(save, small_blocks, monkeypatch, time, number):
    values = np.exp(np.random.default_rng(0).normal(0, 20, 1000)).tolist()
    times = [datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=hour) for hour in range(1000)]
    bars = at(times, [(None, value, value * 3, value / 3, value * 1.1, value) for value in values])
    blocks, parse = [], arrow_reader.parse_block
    monkeypatch.setattr(arrow_reader, "parse_block", lambda *block: blocks.append(rows := parse(*block)) or rows)
    assert_bars(read(save(table(bars, time, number))), bars)
    assert len(blocks) > 10 and None not in blocks


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_both_readers_agree_and_damage_gives_sound_bars_or_a_named_error(save, monkeypatch, path):
    chance = random.Random(path.name)
    for content in [path.read_bytes(), *(damaged(path.read_bytes(), chance) for _ in range(12))]:
        options = {"bad_rows": chance.choice(["refuse", "drop"]), "timezone": chance.choice([None, "Europe/Athens"])}
        patient = outcome(save(content), **options)
        with monkeypatch.context() as patch:
            patch.setattr(delimited, "BLOCK_BYTES", 5000)
            fast = outcome(save(content), **options)
        assert fast == patient or b'"' in content  # a stray quotation mark reaches to the end of its block only
