"""Warnings about valid rules, and the read-back."""

import random

import pytest

from arenalab.engine.run import evaluate
from arenalab.ir.expr import MIRRORED, Op, walk
from arenalab.languages.arena.parser import parse
from arenalab.languages.arena.readback import describe, read_back
from arenalab.passes.lint import warnings
from tests.support.random_rules import random_bars, random_rule


def codes(condition, more=""):
    return [note.code for note in warnings(parse(f'strategy "x"\nentry:\n condition: {condition}\n{more}'))]


@pytest.mark.parametrize(
    "condition",
    [
        "RSI(14) > 100",
        "WPR(14)[1] > 20",
        "close > high",
        "close > HIGHEST(high, 20)",
        "close crosses below LOWEST(20)",
        "RSI(14) > 70 and 30 > RSI(14)",
        "close > open and close <= open",
        "close > open and not close > open",
        "regime == BULL and regime == BEAR",
        "dayofweek == 0",
        "hour == 9.5",
        "SUPERTREND_DIR(3, 10) == 0",
        "2 crosses above 1",
    ],
)
def test_never_true(condition):
    assert codes(condition) == ["script.never_true"]


@pytest.mark.parametrize(
    "condition",
    [
        "RSI(14) >= 100",
        "close >= HIGHEST(20)",
        "close > HIGHEST(high, 20)[1]",
        "close > DONCHIAN_HIGH(55)",
        "high > HIGHEST(20)",
        "RSI(14) >= 50 and RSI(14) <= 50",
        "RSI(14) > 70 or RSI(14) < 30",
        "RSI(14) > 70 and RSI(14)[1] < 30",
        "regime != BULL and regime != BEAR",
        "hour != 9.5 and volume > 0",
        "MOM(10) > 1.5",
    ],
)
def test_no_false_warning(condition):
    assert codes(condition, "exit:\n stop_loss: close - LOWEST(low, 10)\n take_profit: 0.05 * close") == []


@pytest.mark.parametrize(
    ("more", "code"),
    [
        ("exit:\n condition: price > 30000", "script.absolute_level"),
        ("exit:\n stop_loss: -2%", "script.never_true"),
        ("exit:\n stop_loss: close - 2 * ATR(14)", "script.price_as_distance"),
        ("exit:\n take_profit: close * 1.05", "script.price_as_distance"),
        ("short_entry:\n condition: close > open", "script.never_true"),
        ("short_exit:\n timeout: 3", "script.unused"),
        ("params:\n n: min=1 max=9\nlet:\n idle: SMA(n)", "script.unused"),
        ("params:\n n: min=1 max=20000000\nexit:\n timeout: n", "sweep.too_large"),
    ],
)
def test_other_warnings(more, code):
    assert codes("close > open", more) == [code]


def test_many_notes_of_one_kind_hide_no_other():
    params = "".join(f" p{k}: min={k} max=99 step=99\n" for k in range(2, 22))
    condition = " or ".join(f"close > SMA({k})" for k in range(2, 22))
    assert "script.absolute_level" in codes(f"{condition} or close > 100", f"params:\n{params}")


def test_on_random_rules_what_is_called_never_true_never_is_and_descriptions_parse_back():
    bars, warned = random_bars(random.Random(0), 1000), 0
    for seed in range(200):
        rule = parse(random_rule(random.Random(seed)))
        params = "".join(f"{name}: {value}\n" for name, value in rule.defaults.items())
        for node in walk(rule.expressions()):
            if node.op in MIRRORED or node.op is Op.AND:
                alone = parse(f'strategy "x"\nlet:\n{params}entry:\ncondition: {describe(node)}')
                assert rule.params or alone.long.entry == node
                if node.op in MIRRORED and any(note.code == "script.never_true" for note in warnings(alone)):
                    assert not evaluate([node], rule.defaults, bars)[0].any()
                    warned += 1
    assert warned > 0


def test_the_read_back_states_every_default():
    rule = parse(
        'strategy "Brake"\nparams:\n n: min=5 max=60 step=5 default=20\nlet:\n strong: ADX(14) > 20\n'
        "entry:\n condition: EMA(n) crosses above EMA(200) and strong\n"
        "short_entry:\n condition: MACD < 0 or low <= (open - 1) * 2\n size: 2 units\n"
        "short_exit:\n trailing_stop: 4 * ATR(14)\n timeout: 120\n cooldown: n"
    )
    assert read_back(rule).splitlines() == [
        "'Brake' starts with a capital of 10000.",
        "n runs from 5 to 60 in steps of 5 (default 20).",
        "strong means ADX(14) is above 20.",
        "Go long with 100% of equity when EMA(n) crosses above EMA(200) and strong.",
        "Close a long position when it is no longer true that EMA(n) is above EMA(200) and strong.",
        "Go short with 2 units when MACD(12, 26, 9) is below 0 or low is at most (open - 1) * 2.",
        "Close a short position at a trailing stop of (4 * ATR(14)) in price units; or after 120 bars.",
        "The trailing stop moves at each close, not inside a bar.",
        "Those distances are measured from the signal bar's close and already apply on the entry bar.",
        "After a short position closes, entry signals are ignored for n bars.",
        "An opposite signal reverses the position. A long and a short signal on one bar cancel out.",
        "Conditions are read at a bar's close, and their orders fill at the next bar's open.",
        "The rule holds one position at a time.",
    ]
    assert "n is 35." in read_back(rule, {"n": 35})
