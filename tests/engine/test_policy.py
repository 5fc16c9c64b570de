"""The execution policy on bars small enough to work out on paper. The engine and the twin must both give the answer."""

import pytest

from arenalab.core.bars import Costs
from arenalab.engine.run import Engine
from arenalab.languages.arena.parser import parse
from tests.support import twin
from tests.support.bars import HOUR, candles

FREE = Costs(0, 0, 0.01, 0.0001)
LONG = "entry:\n condition: hour == 0\n size: 1 units\n"
SHORT = LONG.replace("entry", "short_entry")
BRACKET = "exit:\n stop_loss: 2\n take_profit: 3\n"


@pytest.fixture(params=["engine", "twin"])
def trades(request):
    def run(script, *rows, costs=FREE):
        rule, bars = parse(f'strategy "x"\n{script}'), candles(*rows)
        if request.param == "twin":
            return twin.simulate(rule, {}, bars, 0, costs).trades
        return next(Engine(rule, bars, 0, costs).replay([{}])).trades()

    return run


def exits(found):
    return [(trade.exit_time // HOUR, round(trade.exit_price, 6), trade.exit_reason) for trade in found]


@pytest.mark.parametrize(
    ("side", "bar", "price", "reason", "ambiguous"),
    [
        (LONG, (100, 104, 95, 100), 103, "take_profit", True),
        (LONG, (100, 105, 96, 100), 98, "stop_loss", True),
        (LONG, (100, 104, 96, 100), 98, "stop_loss", True),
        (SHORT, (100, 104, 96, 100), 97, "take_profit", True),
        (SHORT, (100, 104, 95, 100), 102, "stop_loss", True),
        (LONG, (100, 103, 98.01, 100), 103, "take_profit", False),
        (LONG, (97, 104, 96, 100), 97, "stop_loss", False),
        (LONG, (105, 105, 90, 100), 105, "take_profit", False),
    ],
)
def test_the_gap_then_the_path(trades, side, bar, price, reason, ambiguous):
    found = trades(side + BRACKET, 100, 100, bar)
    assert (exits(found), found[0].ambiguous) == ([(2, price, reason)], ambiguous)


def test_stops_slip_and_targets_do_not(trades):
    costs = Costs(10, 5, 0.01, 1)
    (stopped,) = trades(LONG + BRACKET, 100, (100, 100, 98, 99), costs=costs)
    (won,) = trades(LONG + BRACKET, 100, (100, 103, 100, 101), costs=costs)
    assert (stopped.entry_price, stopped.exit_price, won.exit_price) == pytest.approx((100.05, 97.95, 103))
    assert stopped.pnl == pytest.approx(-2.1 - 0.001 * (100.05 + 97.95))


def test_arming(trades):
    rows = (100, (101, 101, 97, 100), (100, 100, 97, 100))
    assert exits(trades(LONG + BRACKET, *rows)) == [(1, 98, "stop_loss")]
    assert exits(trades(LONG + BRACKET + " arm: next_bar", *rows)) == [(2, 99, "stop_loss")]


def test_levels_round_away_from_the_anchor(trades):
    script = LONG + "exit:\n stop_loss: 0.011\n take_profit: 0.011"
    assert exits(trades(script, 100, (100, 100.01, 99.99, 100), (100, 100, 99, 99))) == [(2, 99.98, "stop_loss")]
    assert exits(trades(script, 100, (100, 101, 100, 101))) == [(1, 100.02, "take_profit")]


def test_a_trailing_stop_moves_only_at_a_close(trades):
    found = trades(LONG + "exit:\n trailing_stop: 10%", 100, (100, 120, 100, 101), 102)
    assert exits(found) == [(2, 102, "trailing_stop")]


def test_timeout_and_cooldown(trades):
    found = trades("entry:\n condition: hour >= 0\nexit:\n timeout: 2\n cooldown: 3", *[100] * 12)
    assert [(trade.entry_time // HOUR, trade.exit_time // HOUR) for trade in found] == [(1, 3), (7, 9)]


def test_a_cooldown_follows_a_reversal(trades):
    script = (
        "entry:\n condition: hour != 1\nshort_entry:\n condition: hour == 1\nexit:\n cooldown: 3\n signal_exit: off"
    )
    assert exits(trades(script, *[100] * 8)) == [(2, 100, "reversal"), (6, 100, "reversal"), (7, 100, "open")]


def test_a_dropped_signal_reverses_nothing(trades):
    script = LONG + "short_entry:\n condition: hour == 1\n size: 0.5 units\nexit:\n signal_exit: off"
    assert exits(trades(script, 100, 100, 100, costs=Costs(0, 0, 0.01, 1))) == [(2, 100, "open")]


def test_opposite_signals_cancel(trades):
    assert trades(LONG + SHORT, 100, 100, 100) == []


def test_a_share_of_equity_leaves_room_for_the_fee(trades):
    (trade,) = trades("entry:\n condition: hour >= 0\n size: 50%", 100, 110, costs=Costs(100, 0, 0.01, 0.01))
    assert (trade.qty, trade.pnl) == pytest.approx((49.5, -49.5 * 110 * 0.01))


def test_nothing_opens_after_ruin(trades):
    assert exits(trades("short_entry:\n condition: hour >= 0", 100, 100, 200, 50, 50, 50)) == [(3, 50, "ruin")]
