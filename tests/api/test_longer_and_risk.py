"""HTF and sizes by risk, through the tools that a user calls."""

import math

import numpy as np
import pytest

from arenalab.core.synthetic import plain_bars
from arenalab.core.times import iso
from tests.support.markets import backtest, bring, codes, every, gates, market, prove, refused, script, trades

WEEKLY = script('close > HTF("1w", SMA(n))', params="n: min=1 max=4")


def test_a_risked_share_of_equity_is_lost_at_the_nearer_stop_and_the_size_is_capped(lab):
    bars = market(bars=600)
    bring(lab, bars)
    close = {iso(time): price for time, price in zip(bars.time[1:], bars.close, strict=False)}
    for stop, expected in (
        ("4%", lambda price: 100 / (0.04 * price)),
        ("0.5%", lambda price: 10_000 / (price * 1.0005)),
    ):
        text = script(
            "close > EMA(9)\n    size: risk risk%",
            None,
            f"stop_loss: {stop}",
            "trailing_stop: 9%",
            params="risk: min=1 max=2",
        )
        first = trades(backtest(lab, text))[0]
        assert float(first["qty"]) == pytest.approx(math.floor(expected(close[first["entry_time"]]) * 1e4) / 1e4)
    assert "loses risk% of equity at the nearest stop" in lab.validate_sandbox_strategy(text).readback


def test_a_higher_timeframe_is_read_back_swept_proved_and_drawn(lab):
    bring(lab, market())
    valid = lab.validate_sandbox_strategy(WEEKLY.replace("params:", "timeframe: 1d\nparams:"))
    assert ("SMA(n) on the last closed 1w bar" in valid.readback, valid.warmup_bars) == (True, 7)
    assert prove(lab, WEEKLY)["verdict"] == "survives"
    inside = script('HTF("1w", close > SMA(2))')
    assert lab.call("show_chart", {"dataset": "X", "script": inside})["lines"] == [
        'HTF("1w", close)',
        'HTF("1w", SMA(2))',
    ]
    assert lab.measure_pattern('close > HTF("1w", high)', "X").events > 100


def test_it_must_be_longer_than_the_datasets_bars(lab):
    bring(lab, every(market(), "1w"))
    for tool in ("run_sandbox_backtest", "run_sandbox_sweep", "prove_sandbox_script", "show_chart"):
        with refused("script.type"):
            lab.call(tool, {"script": WEEKLY, "dataset": "X"})
    valid = lab.call(
        "validate_sandbox_strategy",
        {"script": 'strategy "x"\ntimeframe: 1d\nentry:\n condition: close > HTF("4h", close)'},
    )
    assert (codes(valid["warnings"]), valid["next"][0]["tool"]) == ({"script.timeframe"}, "list_sandbox_datasets")


def test_its_warm_up_cannot_serve_as_a_calendar(lab):
    bring(lab, market())
    proof = prove(lab, script('close > EMA(9) and HTF("1M", SMA(60)) > 0'))
    assert (gates(proof)["expected_events"]["value"], proof["seal_opened"]) == (0, False)


def test_compounding_never_overflows(lab):
    bring(lab, plain_bars(np.resize([0.3, -0.3], 9000)))
    proof = prove(lab, script("close < open", None, "timeout: 1"))
    assert 1e50 < proof["training"]["net_return"] < math.inf
