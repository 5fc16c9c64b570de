"""Every function of the table: causal, on time, equal to the twin's, and equal to TradingView's."""

import csv
import json
import random

import numpy as np
import pytest

from arenalab.core.bars import Bars
from arenalab.core.times import Timeframe
from arenalab.engine.run import evaluate
from arenalab.indicators import TABLE, Role
from arenalab.indicators.formulas import REMEMBERING
from arenalab.languages.arena.parser import parse
from arenalab.passes.warmup import warmups
from tests.support import twin
from tests.support.random_rules import random_bars

PUBLIC = [name for name, entry in TABLE.items() if entry.public]
NUMBERS = {"mult": 1.5, "factor": 2, "start": 0.02, "step": 0.03, "most": 0.2, "condition": "close > open"}


def expression(text):
    return parse(f'strategy "x"\nlet:\n v: {text}\nentry:\n condition: close > 0').lets["v"]


def calls(name, sources):
    """The function at its shortest, a short and a longer length, on each source if it takes one."""
    entry = TABLE[name]
    for source in sources if any(each.role is Role.SERIES for each in entry.arguments) else sources[:1]:
        for n in (entry.lengths[0], 5, 22):
            lengths = iter((n, n + 4, n))
            args = [
                ("high" if each.name == "b" else source)
                if each.role is Role.SERIES
                else next(lengths)
                if each.role is Role.LENGTH
                else NUMBERS[each.name]
                for each in entry.arguments
            ]
            yield expression(f"{name}({', '.join(map(str, args))})")


@pytest.mark.parametrize("name", PUBLIC)
def test_dropping_later_bars_never_changes_an_earlier_value(name):
    bars = random_bars(random.Random(1), 90, on_grid=False)
    roots = list(calls(name, ("close", "sqrt(close - open)")))
    whole = evaluate(roots, {}, bars)
    for cut in (1, 2, 3, 4, 5, 6, 21, 22, 23, 24, 44, 64, 65, 89):
        for part, values in zip(evaluate(roots, {}, bars.take(slice(cut))), whole, strict=True):
            np.testing.assert_array_equal(part, values[:cut])


@pytest.mark.parametrize("name", PUBLIC)
def test_the_first_value_lands_on_the_warm_up(name):
    close = 100 + np.cumsum(np.random.default_rng(1).normal(size=90))  # never flat, so nothing divides by zero
    bars = Bars(np.arange(90) * 3600, close + 0.1, close + 1, close - 1, close, close * 3, Timeframe(3600))
    roots = list(calls(name, ("close", "EMA(4)[2]")))
    for root, values in zip(roots, evaluate(roots, {}, bars), strict=True):
        if name in (*REMEMBERING, "PIVOT_HIGH", "PIVOT_LOW"):  # these also wait for their condition or pivot
            assert np.isnan(values[: int(warmups([root], {}))]).all()
            continue
        never_defined = name in ("ZSCORE", "CCI") and root.args[1].value == 1  # one value has no spread
        first = len(bars) if never_defined else int(warmups([root], {}))
        np.testing.assert_array_equal(np.isnan(values), np.arange(len(bars)) < first)


@pytest.mark.parametrize("name", PUBLIC)
def test_values_equal_the_twins_and_stay_in_bounds(name):
    for seed in range(3):
        bars = random_bars(random.Random(seed), 220, on_grid=seed > 0)
        roots = list(calls(name, ("close", "volume", "sqrt(close - open)", "1 / (high - low)[2]", "7")))
        low, high = TABLE[name].bounds
        for root, values in zip(roots, evaluate(roots, {}, bars), strict=True):
            np.testing.assert_allclose(values, twin.evaluate(root, {}, twin.Market(bars)), 1e-9, 1e-9)
            assert not ((values < low - 1e-10) | (values > high + 1e-10)).any()


@pytest.mark.parametrize(
    "text",
    [
        "regime == BULL",
        "regime == BEAR",
        "regime == NEUTRAL",
        "close != SMA(30)",
        "not close > SMA(30)",
        "(not close > open)[63]",
        "(close > open)[64]",
        "(close crosses below open)[130]",
        "close + 9e-11 == close and close > open",
        "close + 2e-10 > close and close > open",
        "1 < 2 and 100 crosses above close",
    ],
)
def test_conditions_equal_the_twins_across_words_and_strips(text):
    bars, root = random_bars(random.Random(5), 1100), expression(text)
    (truths,) = evaluate([root], {}, bars)
    assert truths.tolist() == twin.evaluate(root, {}, twin.Market(bars))
    assert 0 < truths.sum() < len(bars)


def test_values_equal_tradingviews(shared):
    folder = shared / "tradingview" / "indicators"
    cases = json.loads((folder / "index.json").read_text(encoding="utf-8"))
    assert len(cases) > 30
    for case in cases:
        rows = list(csv.DictReader((folder / case["file"]).read_text(encoding="utf-8-sig").splitlines()))
        time, *columns, expected = (
            np.array([float(row.get(name) or "nan") for row in rows])
            for name in ("time", "open", "high", "low", "close", "Volume", case["column"])
        )
        bars = Bars(time.astype(np.int64), *columns, Timeframe(3600))
        (values,) = evaluate([expression(case["expression"])], {}, bars)
        if "note" in case:  # TradingView plots the supertrend as two columns, one for each direction
            shown = ~np.isnan(expected) & (np.arange(len(rows)) > 0)
            values, expected = values[shown], expected[shown]
            (direction,) = evaluate([expression(case["expression"].replace("(", "_DIR("))], {}, bars)
            assert set(direction[shown]) == {1 if case["column"].endswith("up") else -1}
        scale = np.fmax(1, np.abs(expected))
        np.testing.assert_allclose(values / scale, expected / scale, 0, case["tolerance"], err_msg=case["expression"])
