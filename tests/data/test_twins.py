"""Copies of a market in disguise, markets that only look alike, and parting false twins."""

import pathlib
from dataclasses import replace

import numpy as np
import pytest

from arenalab import LabError
from arenalab.api.lab import TOOLS
from arenalab.core.times import DAY
from arenalab.data import datasets
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Twin
from tests.support import copies
from tests.support.markets import (
    FOLLOW,
    as_file,
    backtest,
    bring,
    codes,
    follow,
    listed,
    market,
    owner,
    part,
    prove,
    refused,
    scaled,
)


@pytest.mark.parametrize("kind", copies.COPIES)
def test_a_copy_in_disguise_is_recognised(kind):
    assert not any(copies.missed(kind, seed) for seed in range(3))


@pytest.mark.parametrize("kind", copies.OTHERS)
def test_another_market_is_no_twin(kind):
    assert not any(copies.false_twin(kind, seed) for seed in range(3))


def test_the_same_hourly_file_in_another_time_zone_is_refused(lab, tmp_path):
    bars = copies.weekdays(copies.walk(np.random.default_rng(0), "1h"))
    path = tmp_path / "no-zone.csv"
    with pathlib.Path(as_file(lab, bars)).open(encoding="utf-8") as file:
        path.write_text(file.read().replace("Z,", ","), encoding="utf-8")
    lab.import_sandbox_dataset(path, "X")
    with refused("data.conflict") as caught:
        lab.import_sandbox_dataset(path, "Y", timezone="America/New_York")
    assert "hours later" in caught.value.message


def test_no_import_tells_one_sealed_price_from_another(lab):
    """Files that lie near the limit on training bars, or that are rescaled, with a guess at the first sealed bar."""
    bars, rng = market(), np.random.default_rng(0)
    bring(lab, bars)
    near = part(bars, 2760, 2801)

    def answer(probe, symbol, guess):
        guessed = scaled(probe, np.where(probe.time == bars.time[2800], guess, 1))
        try:
            return "data.twin" in codes(bring(lab, guessed, symbol)["notes"])
        except LabError as error:
            return error.message

    assert len({answer(scaled(near, 1.1), "X", guess) for guess in (0.9, 1.01, 1.3)}) == 1
    assert len({answer(near, "X", guess) for guess in (0.9, 1.01, 1.3)}) == 1
    shifted = scaled(near, np.exp(rng.normal(0, 0.0005, len(near))))
    for guess in (0.9, 1, 1.1):
        probe = scaled(shifted, np.where(shifted.time == bars.time[2800], guess, 1))
        with refused("data.conflict"):
            bring(lab, replace(probe, time=probe.time - 700 * DAY), "Y")


def standing(lab, name):
    return [listed(lab, name)[field] for field in ("sealed_from", "attempts", "openings")]


@pytest.fixture
def joined(lab):
    """X and Y are different markets that an earlier release took for twins, and Y2 is a true twin of Y."""
    bring(lab, market(seed=1), "Y")
    bring(lab, scaled(market(seed=1), 2), "Y2")
    bring(lab, market(), "X")
    with Ledger.open(lab.home) as ledger:
        ledger.append(Twin(symbol="X", twin="Y"))
    assert prove(lab, FOLLOW)["seal_opened"]
    backtest(lab, follow(7), "Y")
    return lab


def test_parted_twins_keep_what_they_had_and_count_apart_afterwards(joined):
    before = standing(joined, "X:1d")
    assert before[1:] == [5, 1]
    owner(joined).part_data("Y", along=["Y2"])
    assert [standing(joined, name) for name in ("X:1d", "Y:1d", "Y2:1d")] == [before] * 3
    assert prove(joined, follow(12), "Y")["opening"] == 2
    assert (standing(joined, "X:1d"), standing(joined, "Y2:1d")[1:]) == (before, [6, 2])
    owner(joined).audit()
    assert not any("part" in tool for tool in TOOLS)


def test_parting_moves_no_seal_later(lab):
    bring(lab, part(market(), 0, 3000))
    bring(lab, market(seed=1), "Y")
    bring(lab, part(market(), 0, 3000), "Y2")
    bring(lab, part(market(), 0, 3000), "Z")
    owner(lab).import_data(as_file(lab, market(seed=2)), "Z", replace=True)
    seal = listed(lab)["sealed_from"]
    owner(lab).part_data("Z")
    assert listed(lab, "Z:1d")["sealed_from"] == listed(lab)["sealed_from"] == seal
    with Ledger.open(lab.home) as ledger:
        assert [datasets.find(ledger, name).market.symbols for name in ("X", "Z")] == [{"X", "Y2"}, {"Z"}]


def test_an_update_does_not_join_parted_twins_again_but_a_new_copy_does(lab):
    whole = market(bars=5000)
    bring(lab, part(whole, 0, 4000))
    bring(lab, part(whole, 0, 4000), "Y")
    owner(lab).part_data("Y")
    assert "data.twin" not in codes(bring(lab, whole, "Y")["notes"])
    assert "data.twin" in codes(bring(lab, copies.weekly(whole), "Y")["notes"])


def test_twins_are_not_parted_during_a_research_session(joined):
    joined.start_autoresearch(dataset="X")
    with pytest.raises(LabError, match="research session"):
        owner(joined).part_data("X")
