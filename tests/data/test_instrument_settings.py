"""The settings of an instrument: who may set them, where they show, and what inherits them."""

from dataclasses import replace

import pytest

from arenalab.api.lab import TOOLS
from arenalab.core.times import DAY
from arenalab.data import datasets
from arenalab.ledger.database import Ledger
from tests.support.markets import (
    as_file,
    backtest,
    bring,
    follow,
    listed,
    market,
    merged,
    owner,
    part,
    refused,
    scaled,
)

BARS = market(bars=800)
COSTS = {
    "point_value": 5,
    "fee_per_unit": 0.25,
    "slippage_bps": 1,
    "spread_bps": 2,
    "long_carry_bps": 300,
    "short_carry_bps": 400,
}
SETTINGS = COSTS | {"day_starts": "17:00", "closes_at": "16:00"}


def of(shown, wanted=SETTINGS):
    return {name: shown[name] for name in wanted}


@pytest.fixture
def futures(lab):
    owner(lab).import_data(as_file(lab, part(BARS, 0, 700)), "X", **SETTINGS)


def test_no_tool_takes_them():
    assert not {name for tool in TOOLS.values() for name in tool.model.model_fields} & SETTINGS.keys()


def test_they_are_listed_and_used_and_outlast_an_update_and_a_call_with_its_own_fee(lab, futures):
    bring(lab, BARS)
    assert of(listed(lab)) == SETTINGS
    result = backtest(lab, follow(10), fee_bps=0)
    assert of(result["costs"], COSTS) == COSTS
    assert "of carry" in next(each["message"] for each in result["warnings"] if "carry" in each["code"])
    with Ledger.open(lab.home) as ledger:
        bars = datasets.find(ledger, "X").training(ledger)
    assert (bars.day_starts, bars.closes_at) == (17 * 3600, 16 * 3600)


@pytest.mark.parametrize("name", SETTINGS)
def test_each_makes_a_new_attempt_only_while_it_is_set(lab, name):
    bring(lab, BARS)
    before, attempts = listed(lab), [backtest(lab, follow(10))["attempts"]["new"]]
    for value in (before[name] or ("none" if name not in COSTS else 0), SETTINGS[name])[::-1]:
        owner(lab).set_data("X", **{name: value})
        attempts.append(backtest(lab, follow(10))["attempts"]["new"])
    assert attempts == [1, 1, 0]
    assert of(listed(lab)) == of(before)


def test_a_twin_another_timeframe_and_a_dataset_that_comes_back_inherit_them(lab, futures):
    assert of(bring(lab, BARS, "TWIN")["dataset"]) == SETTINGS
    assert of(bring(lab, merged(BARS, 2))["dataset"]) == SETTINGS
    for name in ("X:1d", "X:2d", "TWIN"):
        owner(lab).remove_data(name)
    assert of(bring(lab, BARS)["dataset"]) == SETTINGS


@pytest.mark.parametrize(("factor", "point_value", "fee"), [(100, 1, 5), (1.2, 5, 0.3), (0.1, 1, 0.005)])
def test_a_rescaled_twin_pays_the_same_share_of_its_price(lab, futures, factor, point_value, fee):
    twin = bring(lab, scaled(BARS, factor), "TWIN")["dataset"]
    assert (twin["point_value"], twin["fee_per_unit"], twin["spread_bps"]) == (point_value, pytest.approx(fee), 2)


def test_another_market_inherits_nothing(lab, futures):
    other = market(bars=800, seed=5)
    assert bring(lab, replace(other, time=other.time + 5000 * DAY), "Y")["dataset"]["spread_bps"] == 0


@pytest.mark.parametrize(
    "bad",
    [{"day_starts": "5pm"}, {"closes_at": "24:01"}, {"point_value": 0}, {"spread_bps": -1}, {"long_carry_bps": "nan"}],
)
def test_a_bad_value_is_refused_and_changes_nothing(lab, futures, bad):
    with refused("request.invalid_argument"):
        owner(lab).set_data("X", fee_bps=9, **bad)
    assert (of(listed(lab)), listed(lab)["fee_bps"]) == (SETTINGS, 5)


def test_midnight_starts_a_day_and_ends_one(lab, futures):
    shown = owner(lab).set_data("X", day_starts="24:00", closes_at="0:00").dataset
    assert (shown.day_starts, shown.closes_at) == (None, "24:00")
