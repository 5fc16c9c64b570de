"""Point value, fee per unit, spread and slippage in bps, in the export and in the comparison."""

import random
import re
from dataclasses import replace

import pytest

from arenalab.core.bars import Costs
from tests.support.pine_lists import downloaded
from tests.support.pine_runs import fills, lab_rows, lab_run
from tests.support.random_rules import TICK, random_bars, random_rule
from tests.tradingview.test_compare import SCRIPT, against
from tests.tradingview.test_on_runtime import assert_same_trades

SHARE = Costs(5, 1, TICK, 1)
PER_CONTRACT = Costs(0, 1, TICK, 1, point_value=50, fee_per_unit=2.25)
COSTS = {
    "percent": replace(SHARE, point_value=50),
    "per contract": PER_CONTRACT,
    "both": replace(PER_CONTRACT, fee_bps=0.1, spread_bps=0.4, fee_per_unit=12.5),
    "spread": replace(SHARE, qty_step=0.001, spread_bps=3, slippage_bps=0.7, long_carry_bps=900),
}
RICH = f"{SCRIPT}capital: 1000000\n"


@pytest.mark.parametrize("costs", COSTS.values(), ids=COSTS)
def test_the_runtime_makes_the_same_trades(runtime, chart, costs):
    if costs is not COSTS["both"]:  # there the runtime's profits leave out the fee for each unit
        assert_same_trades(runtime, lab_run(RICH, chart, costs))
    compared = 0
    for seed in range(4):
        rng = random.Random(f"{seed} {costs.fee_bps}")
        script = re.sub(r"(?m)^capital:.*\n", "", random_rule(rng)).replace("\n", "\ncapital: 2000000\n", 1)
        run = lab_run(script, random_bars(rng, 400), costs)
        assert fills(runtime.trades(run.source, run.chart, costs)) == lab_rows(run), script
        compared += len(run.trades)
    assert compared > 30


def test_risk_sizes_and_two_exits_in_one_bar_with_both_fees(runtime, chart):
    script = RICH.replace("short_entry", " size: risk 0.1%\nshort_entry") + "exit:\n stop_loss: 0.2%\n"
    run = lab_run(script + "short_exit:\n stop_loss: 0.2%\n", chart, replace(COSTS["both"], qty_step=0.001))
    assert fills(runtime.trades(run.source, run.chart, run.spec.costs)) == lab_rows(run)
    assert len({trade.exit_time for trade in run.trades}) < len(run.trades)


@pytest.mark.parametrize("name", ["percent", "per contract"])
def test_a_futures_list_matches_once_the_point_value_is_set(chart, name):
    run = lab_run(RICH, chart, COSTS[name])
    result = against(run, downloaded(run.trades))
    assert result.match
    assert "Profits differ" not in result.diagnosis


@pytest.mark.parametrize("script", [RICH, RICH.replace("short_entry", " size: 2 units\nshort_entry") + "\n"])
@pytest.mark.parametrize("point_value", [0.1, 2, 50, 1250])
@pytest.mark.parametrize("name", ["percent", "per contract"])
def test_a_futures_list_is_diagnosed_as_a_point_value(chart, script, point_value, name):
    theirs = lab_run(
        script, chart, replace(COSTS[name], point_value=point_value, fee_per_unit=0.01 * (name != "percent"))
    )
    diagnosis = against(lab_run(script, chart, SHARE), downloaded(theirs.trades)).diagnosis
    assert f"arenalab data set TEST:1h --point-value {point_value}`" in diagnosis
    assert "fee of" not in diagnosis


def test_a_list_in_fixed_contracts_matches_and_still_names_the_point_value(chart):
    script = 'strategy "x"\ncapital: 1000000\nentry:\n condition: close > EMA(12)\n size: 1 units\nexit:\n timeout: 3'
    result = against(lab_run(script, chart, SHARE), downloaded(lab_run(script, chart, COSTS["percent"]).trades))
    assert result.match
    assert "a point value of 50," in result.diagnosis


def test_another_fee_for_each_contract_is_named_as_one(chart):
    theirs = lab_run(RICH, chart, replace(PER_CONTRACT, fee_per_unit=4))
    assert "a fee of 4 a unit" in against(lab_run(RICH, chart, PER_CONTRACT), downloaded(theirs.trades)).diagnosis
