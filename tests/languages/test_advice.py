"""An unknown name is offered another only if that means the same."""

import re

import pytest

from arenalab.languages.arena import advice
from arenalab.languages.arena.parser import parse


@pytest.fixture
def said(refusal):
    return lambda name: (
        refusal(f'strategy "x"\nlet:\n sma20: SMA(20)\n trend: EMA(9)\nentry:\n condition: {name} > 1').message
    )


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        *(("hgih", "high"), ("volum", "volume"), ("RIS(5)", "RSI"), ("ta.ema(close, 5)", "EMA"), ("trnd", "trend")),
        *(("ta.pivothigh(2, 2)", "PIVOT_HIGH"), ("day_of_week", "dayofweek"), ("SUPERTRND(3, 9)", "SUPERTREND")),
        *(("bars_since(close > open)", "BARSSINCE"), ("math.abs(close)", "abs"), ("bar.close", "close")),
    ],
)
def test_a_slip_or_another_spelling_is_offered_its_name(said, name, meant):
    assert f"Did you mean '{meant}'?" in said(name)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("VIX.close", 'ON("VIX:1d", close)'),
        ("vix", 'ON("VIX:1d", close)'),
        ("btc_close", "not the same as close"),
        ("HA_CLOSE", "ohlc4"),
        ("HA_OPEN", "Only plain bars"),
        ("year", "cannot read the year"),
        ("equity", "cannot read the account"),
        ("strategy.position_size", "cannot read the position"),
        ("position_size", "entry_price and bars_held"),
        ("DEMA(9)", "2 * EMA(n)"),
        ("SMMA(9)", "RMA"),
        ("KAMA(9)", "not supported"),
        ("RVI(9)", "start_here lists"),
        ("VWAP2", "start_here lists"),
        ("sma50", "Write 'SMA(50)'"),
        ("daily_high", 'HTF("1d", high)'),
        ("ta.max(close)", "HIGHEST"),
        ("barstate.islast", "not supported"),
        ("slow", "Define it"),
        ("exit_price", "Define it"),
    ],
)
def test_anything_else_is_told_what_comes_closest(said, name, words):
    assert words in said(name)
    assert "Did you mean" not in said(name)


def test_every_text_that_is_offered_is_valid():
    given = {"n": "5", "x": "close", "a": "open", "b": "low", "condition": "close > open", "most": "0.2"}
    given |= {"fast": "3", "slow": "9", "signal": "3", "start": "0.02", "step": "0.02"}
    for text in set(advice._SAME.values()):
        filled = re.sub(r"\w+", lambda word: given.get(word[0], word[0]), text.replace("[source,] ", ""))
        test = filled if text == "new_day" else f"{filled} > 0"
        assert parse(f'strategy "x"\nentry:\n condition: close > open\nexit:\n condition: {test}').long.exit
