"""measure_pattern through the Lab."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from arenalab.core.synthetic import plain_bars
from tests.support.markets import FOLLOW, bring, codes, listed, market, prove, refused


def measure(lab, condition, dataset="NOISE:1d", **more):
    return lab.call("measure_pattern", {"condition": condition, "dataset": dataset, **more})


def test_the_figures_are_those_of_the_training_bars(lab):
    bars = market("sessions", 1000)
    bring(lab, bars)
    found = measure(lab, "close < close[3]", "X", horizons=[4, 1, 4])
    held = [t for t in range(3, 700) if bars.close[t] < bars.close[t - 3]]
    assert (found["events"], found["window"]["bars"]) == (len(held), 697)
    assert [each["bars"] for each in found["horizons"]] == [1, 4]
    for each in found["horizons"]:
        after = {t: bars.close[t + each["bars"]] / bars.open[t + 1] - 1 for t in range(3, 700 - each["bars"])}
        assert each["mean"] == pytest.approx(np.mean([after[t] for t in held if t in after]))
        assert each["baseline"] == pytest.approx(np.mean([*after.values()]))
    assert found["reading"] in Path(found["chart_file"]).read_text("utf-8")


def test_a_planted_trend_stands_out_and_noise_does_not(lab):
    up, down = measure(lab, "ROC(10) > 0", "PLANTED:1d"), measure(lab, "ROC(10) < 0", "PLANTED:1d")
    assert up["stands_out"] and "did better" in up["reading"] and "no verdict" in up["reading"]
    assert down["stands_out"] and "did worse" in down["reading"]
    assert (codes(up["warnings"]), codes(down["warnings"])) == (set(), {"pattern.many_attempts"})
    noise = measure(lab, "ROC(10) > 0")
    assert not noise["stands_out"] and noise["reading"].startswith("Nothing")


def test_a_real_effect_smaller_than_the_costs_is_called_so(lab):
    moves = 0.0002 * np.random.default_rng(0).standard_normal(2000)
    moves[1:] += 0.0003 * (np.arange(1999) % 7 == 0)
    bring(lab, plain_bars(moves))
    found = measure(lab, "dayofweek == 3", "X", horizons=[1])
    assert found["stands_out"]
    assert "no more than the 0.10% that a trade costs" in found["reading"]


def test_each_distinct_pattern_is_one_attempt(lab):
    assert measure(lab, "RSI(14) < 30 and close > open")["attempts"] == {"new": 1, "total": 1}
    same = measure(lab, "condition: open < close  # again\nand 30 > rsi(close, 14)", horizons="[20, 10, 5, 1]")
    assert same["attempts"] == {"new": 0, "total": 1}
    assert lab.call(*same["next"][0].values())["attempts"] == {"new": 0, "total": 1}
    assert measure(lab, "RSI(14) < 31 and close > open")["attempts"]["new"] == 1
    assert measure(lab, "RSI(14) < 31 and close > open", horizons="5")["attempts"]["new"] == 1
    rule = 'strategy "Same"\nentry:\n condition: RSI(14) < 31 and close > open\nexit:\n timeout: 5 bars'
    assert lab.run_sandbox_backtest(rule, "NOISE:1d").attempts.new == 1
    assert listed(lab, "NOISE:1d")["attempts"] == 4


def test_patterns_raise_a_proofs_count_and_stay_out_of_its_pool(lab):
    before = prove(lab, FOLLOW, "NOISE:1d", dry_run=True)
    for level in range(30, 36):
        measure(lab, f"RSI(14) < {level}")
    after = prove(lab, FOLLOW, "NOISE:1d", dry_run=True)
    assert after["attempts"]["total"] == before["attempts"]["total"] + 6
    assert after["deflated_sharpe"] < before["deflated_sharpe"]
    assert after["pbo"] == before["pbo"] is not None


@pytest.mark.parametrize(
    ("condition", "code", "line", "column"),
    [
        ("RSI(14) < ", "script.syntax", 1, 10),
        ("close > SMAA(20)", "script.unknown_name", 1, 9),
        ("close > open\n  and RSI(n) < 30", "script.unknown_name", 2, 11),
        ("  RSI(14)", "script.type", 1, 3),
        ("SMA(0) > close", "script.type", 1, 5),
        ("close[-1] > close", "script.future_reference", 1, 7),
        ("close > open\nexit:\n timeout: 3", "script.syntax", 2, 1),
        (FOLLOW, "script.syntax", 1, 1),
        (" # nothing", "script.syntax", 1, 1),
        ("(" * 200 + "close" + ")" * 200 + " > 1", "script.too_large", 1, 101),
    ],
    ids=range(10),
)
def test_a_fault_is_placed_in_the_users_own_text(lab, condition, code, line, column):
    with refused(code) as caught:
        measure(lab, condition)
    error = caught.value.to_json()["error"]
    assert (error["problems"][0]["line"], error["problems"][0]["column"]) == (line, column)
    assert "params" not in error["message"] and "strategy" not in error["example"]


def test_errors_count_nothing(lab):
    bring(lab, replace(market(bars=500), volume=np.zeros(500)))
    for horizons in ([], [0], [1.5], [True], [10_001], list(range(1, 10)), "soon", {"bars": 1}):
        with refused("request.invalid_argument"):
            measure(lab, "close > open", "X", horizons=horizons)
    for code, condition, horizons in (
        ("data.too_short", "close > open", [71]),
        ("data.too_short", "close > SMA(400)", None),
        ("data.missing_column", "volume > volume[1]", None),
    ):
        with refused(code):
            measure(lab, condition, "X", horizons=horizons)
    with refused("data.not_found"):
        measure(lab, "close > open", "Y")
    assert listed(lab)["attempts"] == 0
    assert measure(lab, "close > open", "X", horizons=[70])["attempts"]["total"] == 1


@pytest.mark.parametrize(
    ("condition", "said"),
    [("close < 0", "never held"), ("close > 0", "cannot be tested"), ("1 < 2", "cannot be tested")],
)
def test_a_condition_with_nothing_to_compare_gets_no_test(lab, condition, said):
    found = measure(lab, condition)
    assert said in found["reading"] and not found["stands_out"]
    assert {each["p_value"] for each in found["horizons"]} == {None}


def test_a_flat_market_gets_no_test(lab):
    bring(lab, plain_bars(np.zeros(500)))
    assert {each["p_value"] for each in measure(lab, "dayofweek == 2", "X")["horizons"]} == {None}


def test_the_warm_up_holds_no_event(lab):
    assert measure(lab, "not close > SMA(200)")["events"] == measure(lab, "close <= SMA(200)")["events"]


def test_the_longest_request_gives_a_whole_result(lab):
    condition = " or ".join(f"close > SMA({n})" for n in range(2, 200))[:3990].rpartition(" or ")[0]
    found = measure(lab, condition, horizons=list(range(1, 9)))
    assert len(json.dumps(found)) <= 10_000 and len(found["horizons"]) == 8
