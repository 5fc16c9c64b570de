"""No way of writing it hides a comparison of price, volume or OBV with a constant."""

import pytest

from arenalab.languages.arena.parser import parse
from arenalab.passes.scale import absolute_comparisons


def found(condition, more="", **options):
    return absolute_comparisons(parse(f'strategy "x"\nentry:\n condition: {condition}\n{more}'), **options)


@pytest.mark.parametrize(
    "condition",
    [
        "close > 30000",
        "30000 crosses above hl2[3]",
        "not (SMA(50) == 30000)[1]",
        "volume > 1e6",
        "close / 3 > 10000",
        "close - 30000 > 0",
        "close > 0 * open + 30000",
        "close > 30000 * close / close",
        "close > 300 * RSI(5)",
        "close > SMA(30000, 5)",
        "close > volume",
        "close * close > 30000 * close",
        "1 / close < 0.001",
        "min(close, 30000) < close",
        "sqrt(close - 30000) >= 0",
        "RSI(max(close, 30000), 5) > 50",
        "close * 2 - open > 30000",
        "SUPERTREND(3, 10) > 30000",
        "log(close) > 10",
        "log(close) > -log(open)",
        "log(close) + log(open) > log(high)",
        "abs(log(close)) > log(close)",
        "max(log(close), 0) > log(close)",
        "SUM(log(close), 2) > log(close)",
        "ROC(log(close), 5) > 0.1",
        "OBV > 0",
        "OBV > 2 * OBV[1]",
        "OBV / SMA(volume, 200) > 50",
        "close * 1e-14 > 0",
        "close * 2e-14 > close * 1e-14",
        "close / 1e7 / 1e7 / (close / 1e7 / 1e7) > 0",
        "2 / close / close / close > 1 / close / close / close",
        "SMA(1) * 1.00000000000001 > close",
        "KC_UPPER(1, 1e-12) > close",
    ],
)
def test_levels(condition):
    assert len(found(condition, levels_only=True)) == 1


@pytest.mark.parametrize(
    "condition", ["MOM(10) > 1.5", "close - open > 5", "MACD > 20", "log(ATR(5)) > 0", "(close - open) * 1e-12 > 0"]
)
def test_absolute_moves_are_no_levels(condition):
    assert (len(found(condition)), found(condition, levels_only=True)) == (1, [])


@pytest.mark.parametrize(
    "condition",
    [
        "close > SMA(50) * 1.0001",
        "close > close[1] + 0.5 * ATR(14)",
        "close / SMA(50) - 1 > 0.02",
        "(close - open) / (high - low) > 0.5",
        "100 * ATR(14) / close < 2",
        "MACD_HIST crosses above 0",
        "MOM(10) > 1 - 1",
        "max(close - open, 0) > STDEV(20)",
        "sqrt(high * low) > VWAP",
        "log(close) - log(close[5]) > 0.01",
        "2 * log(close) > log(high) + log(low)",
        "STDEV(log(close), 20) > 0.01 and RSI(log(close), 5) > 50",
        "volume > 0",
        "volume * close > 2 * SMA(volume * close, 20)",
        "OBV > SMA(OBV, 20) and MOM(OBV, 5) > 2 * volume and RSI(OBV, 5) > 50",
        "SUM(close, 3) / 3 > BB_UPPER(20, 2)",
        "hour > 9 and dayofweek == 2 and regime == BULL and ZSCORE(20) < -2",
    ],
)
def test_relative_comparisons(condition):
    assert found(condition) == []


def test_exits_filters_and_distances_are_searched_too():
    for more in ("exit:\n condition: low < 9", "regime_filter:\n condition: low < 9", "exit:\n stop_loss: low - 9"):
        assert len(found("close > open", more)) == 1
    assert found("close > open", "exit:\n stop_loss: 2 * ATR(14)\n take_profit: 50\n trailing_stop: 0.02 * close") == []


def test_params_are_tried_at_each_end_or_as_chosen():
    params = "params:\n p: min=0 max=5"
    assert len(found("MOM(5) > p", params)) == 1
    assert found("MOM(5) > p", params, values={"p": 0}) == []
