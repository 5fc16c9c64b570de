"""Markets that move together: what exploring one shows of another's sealed dates."""

import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from arenalab.core.times import DAY, iso
from arenalab.data import datasets
from arenalab.data.comovement import Closes
from arenalab.data.related import SealExposure, relatedness, seal_exposure
from arenalab.ledger.database import Ledger
from tests.support import copies
from tests.support.markets import FOLLOW, as_file, backtest, bring, codes, follow, listed, market, owner, part, prove

RNG = np.random.default_rng(3)
ONE, OTHER = 0.012 * copies.returns(RNG, 6000), 0.012 * copies.returns(RNG, 6000)
TARGET = copies.from_returns(ONE[:3000])
WARNING = "data.shortens_related"


def relative(correlation):
    return copies.from_returns(correlation * ONE + (1 - np.square(correlation)) ** 0.5 * OTHER)


def exposure(lab, name="X"):
    with Ledger.open(lab.home) as ledger:
        return seal_exposure(ledger, datasets.find(ledger, name))


def with_relative(lab, bars):
    """X, and a longer Y whose training bars cover X's sealed dates. Gives the notes of Y's import."""
    bring(lab, TARGET)
    return owner(lab).import_data(as_file(lab, bars), "Y", holdout=0.3).to_json()["notes"]


@pytest.mark.parametrize(
    ("correlation", "cut", "hinted"),
    [
        (0.93, ("Y:1d",), ()),
        (-0.6, ("Y:1d",), ()),
        (0.35, (), ("Y:1d",)),
        (0.1, (), ()),
        (np.where(np.arange(6000) // 300 == 8, 0.9, 0), ("Y:1d",), ()),
    ],
    ids=["close", "inverse", "loose", "unrelated", "only some sealed dates"],
)
def test_exploring_a_relative_cuts_the_window_or_hints_at_it(lab, correlation, cut, hinted):
    bars = relative(correlation)
    with_relative(lab, bars)
    assert exposure(lab) == SealExposure()
    backtest(lab, follow(9), "Y", end=iso(bars.time[2799]))
    assert exposure(lab) == SealExposure(int(bars.time[2799]) + DAY if cut else None, cut, hinted)


@pytest.mark.parametrize("disguise", [copies.weekly, lambda bars: replace(bars, time=bars.time + DAY)])
def test_a_relative_is_found_in_another_timeframe_and_a_day_out(lab, disguise):
    with_relative(lab, disguise(relative(0.8)))
    backtest(lab, follow(9), "Y")
    assert exposure(lab).cut_by


def test_an_hourly_relative_is_found_on_another_clock():
    a, b = copies.correlated(np.random.default_rng(0), "1h", 0.7)
    assert relatedness(Closes.of(a), Closes.of(copies.in_new_york(b)), int(a.time[8000]), a.until) >= 0.5


EXPLORERS = {
    "backtest": lambda lab: lab.run_sandbox_backtest(follow(9), "Y"),
    "sweep": lambda lab: lab.run_sandbox_sweep(FOLLOW, "Y"),
    "pattern": lambda lab: lab.measure_pattern("close > open", "Y"),
    "chart": lambda lab: lab.show_chart("Y"),
    "export": lambda lab: lab.export_sandbox_pine(script=follow(9), dataset="Y"),
    "data export": lambda lab: owner(lab).export_data("Y", lab.home.root.parent / "y.csv"),
}


@pytest.mark.parametrize("way", EXPLORERS)
def test_every_way_of_exploring_warns_and_cuts_even_after_the_bars_are_gone(lab, way):
    with_relative(lab, relative(0.8))
    assert WARNING in codes(EXPLORERS[way](lab).to_json()["warnings"])
    owner(lab).import_data(as_file(lab, market(bars=6000)), "Y", replace=True)
    owner(lab).remove_data("Y")
    assert exposure(lab).cut_by == ("Y:1d",)


def test_the_warning_comes_first_and_names_an_end_that_avoids_the_cut(lab):
    (note,) = [note for note in with_relative(lab, relative(0.8)) if note["code"] == WARNING]
    assert not re.search(r"\d\.\d", note["message"])
    naming_y = follow(9).replace("\n", "\nasset: Y\n", 1)
    assert note in lab.validate_sandbox_strategy(naming_y).to_json()["warnings"]
    assert note in lab.start_autoresearch(dataset="Y").to_json()["warnings"]
    end = re.search(r"set end to (\S+Z)", note["message"])[1]
    assert end == iso(TARGET.time[2099])
    assert WARNING not in codes(backtest(lab, follow(9), "Y", end=end)["warnings"])
    assert WARNING not in codes(lab.run_sandbox_backtest(follow(9), datasets=["X", "Y"]).to_json()["warnings"])
    assert exposure(lab) == SealExposure()


def test_a_new_market_takes_its_relatives_seal_if_that_leaves_enough_training(lab):
    seal = bring(lab, TARGET)["dataset"]["sealed_from"]
    imported = bring(lab, part(relative(0.8), 0, 5000), "Y")
    assert imported["dataset"]["sealed_from"] == seal and "data.seal_shared" in codes(imported["notes"])
    late = bring(lab, part(relative(-0.6), 1800), "LATE")
    assert late["dataset"]["sealed_from"] > seal and WARNING in codes(late["notes"])
    assert bring(lab, part(copies.walk(np.random.default_rng(8)), 0, 2800), "Z")["dataset"]["training_bars"] == 1960


def test_a_market_that_arrives_after_its_relative_was_explored_is_told_so(lab):
    bring(lab, relative(0.8), "Y")
    backtest(lab, follow(9), "Y")
    assert "data.related_explored" in codes(bring(lab, TARGET)["notes"])


def test_an_opening_of_a_relative_is_a_hint(lab):
    bars = market()
    bring(lab, bars, "Y")
    moves = np.diff(np.log(bars.close), prepend=np.log(bars.close[0]))
    bring(lab, replace(copies.from_returns(moves + OTHER[:4000]), time=bars.time))
    assert prove(lab, FOLLOW, "Y")["seal_opened"] and listed(lab)["openings"] == 0
    assert exposure(lab) == SealExposure(None, (), ("Y:1d",))


def test_a_proof_is_judged_only_on_the_dates_that_no_close_relative_has_shown(lab):
    bars = market(bars=8000)
    moves = np.diff(np.log(bars.close), prepend=np.log(bars.close[0]))
    bring(lab, part(bars, 0, 5000))
    longer = replace(copies.from_returns(moves + RNG.normal(0, moves.std() / 2, 8000)), time=bars.time)
    owner(lab).import_data(as_file(lab, longer), "Y", holdout=0.3)
    backtest(lab, follow(9), "Y", end=iso(bars.time[3999]))
    assert prove(lab, FOLLOW)["sealed_period"]["start"] == iso(bars.time[4000])


def test_a_built_in_share_cuts_a_related_market_but_the_users_never_cuts_a_built_in_one(lab):
    with Ledger.open(lab.home) as ledger:
        apple = datasets.find(ledger, "DEMO_AAPL").training(ledger)
    owner(lab).import_data(as_file(lab, apple), "MINE", holdout=0.3)
    assert exposure(lab, "MINE") == SealExposure()
    backtest(lab, follow(9), "DEMO_AAPL")
    assert exposure(lab, "MINE").cut_by == ("DEMO_AAPL:1d",)
    backtest(lab, follow(9), "MINE")
    assert exposure(lab, "DEMO_AAPL") == SealExposure()
    backtest(lab, follow(9), "DEMO_GOOG")
    assert exposure(lab, "DEMO_AAPL").cut_by == ("DEMO_GOOG:1d",)


def test_a_copy_of_a_made_up_market_keeps_its_sealed_bars(lab, tmp_path):
    lab.import_sandbox_dataset(owner(lab).export_data("PLANTED", tmp_path / "prices.csv").file, "X")
    assert exposure(lab) == SealExposure()


def test_unrelated_markets_with_differing_seals_are_never_related():
    rng = np.random.default_rng(0)
    series = [Closes.of(part(copies.walk(rng), 0, 500 + 60 * at)) for at in range(40)]
    for a, b in combinations(series, 2):
        assert relatedness(a, b, int(a.ends[len(a) * 7 // 10]), int(b.ends[len(b) * 7 // 10])) < 0.25
