import csv
import json
from datetime import datetime

import numpy as np
import pytest

from arenalab.core.bars import COLUMNS
from tests.data.loaders.support import FIELD, FORMATS, codes, read, refusal, sample

CASES = [
    case | {"folder": folder}
    for folder in (FORMATS, FIELD)
    for case in json.loads((folder / "expected.json").read_text(encoding="utf-8"))["cases"]
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_each_vendor_file_gives_its_expected_result(case):
    path, options = case["folder"] / case["file"], case.get("options", {})
    if "error" in case:
        error = refusal(path, **options)
        assert error.code == case["error"]
        assert "line" not in case or error.details["line"] == case["line"]
        return
    reading = read(path, **options)
    assert codes(reading) >= set(case.get("notes", []))
    assert not codes(reading) & set(case.get("not_notes", []))
    if "bars" in case:
        assert len(reading.bars) == case["bars"]
        return
    absent = set(map(datetime.fromisoformat, case.get("without", [])))
    expected = [bar for bar in sample(case["equals"], case["folder"])[: case.get("first")] if bar[0] not in absent]
    assert reading.bars.time.tolist() == [bar[0].timestamp() for bar in expected]
    for place, name in enumerate(COLUMNS[1 : 5 if case.get("volume") == "none" else 6], 1):
        tolerance = case.get("volume_rel" if name == "volume" else "price_rel", 0)
        np.testing.assert_allclose(getattr(reading.bars, name), [bar[place] for bar in expected], rtol=tolerance)


def test_real_exports_are_read_to_the_last_bit(shared):
    charts = shared / "tradingview"
    for path in [shared / "data" / "ETHUSDT_15m.csv", charts / "EURUSD_1h.csv", *charts.glob("indicators/*.csv")]:
        with path.open(encoding="utf-8", newline="") as file:
            header, *rows = csv.reader(file)
        bars = read(path).bars
        times = [int(row[0][:10]) if row[0].isdigit() else datetime.fromisoformat(row[0]).timestamp() for row in rows]
        assert bars.time.tolist() == times, path.name
        for name in COLUMNS[1:]:
            column = [each.lower() for each in header].index(name)
            assert getattr(bars, name).tolist() == [float(row[column]) for row in rows], (path.name, name)
