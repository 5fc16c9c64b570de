"""The ways to write an order, and scripts that read their own position. Version 6 runs on PyneCore too."""

import pytest

from arenalab.core.bars import Costs
from tests.support.pine_runs import fills
from tests.support.pine_values import BARS, TICK, replay, script

COSTS = Costs(0, 0, TICK, 0.01)
SIGNALS = "up = close > high[1]\ndown = close < low[1]\n"
BUY = f'{SIGNALS}if up\n    strategy.entry("L", strategy.long, qty = 4)\n'
SELL = 'if down\n    strategy.close("L")\n'
SCRIPTS = {
    "reversals": f'{BUY}if down\n    strategy.entry("S", strategy.short, qty = 2)',
    "a stop entry": f'{SIGNALS}if up\n    strategy.entry("L", strategy.long, qty = 1, stop = high + 0.3)\n{SELL}',
    "net orders": f'{SIGNALS}if up or down\n    strategy.order("N", up ? strategy.long : strategy.short, qty = 3)',
    "a bracket in ticks": f'{BUY}strategy.exit("X", "L", profit = 90, loss = 60)',
    "a bracket from the entry's price": (
        f"{BUY}price = strategy.position_avg_price\n"
        'if strategy.position_size > 0\n    strategy.exit("X", "L", limit = price + 1.005, stop = price - 0.705)'
    ),
    "a trailing stop": f'{BUY}strategy.exit("X", "L", trail_points = 50, trail_offset = 30)',
    "a part": f'{BUY}if down\n    strategy.close("L", qty = 2)',
    "at once": f"{BUY}if down\n    strategy.close_all(immediately = true)",
    "a cancel": (
        f'{SIGNALS}if up\n    strategy.entry("L", strategy.long, qty = 1, limit = low)\n'
        f'if hour % 6 == 0\n    strategy.cancel("L")\n{SELL}'
    ),
    "longs only": (
        "strategy.risk.allow_entry_in(strategy.direction.long)\n"
        f'{BUY}if down\n    strategy.entry("S", strategy.short, qty = 4)'
    ),
    "the position's history": f"{BUY}if strategy.position_size[2] > 0 and down\n    strategy.close_all()",
    "the entry's bar": (
        f"{BUY}if strategy.opentrades > 0\n    if bar_index - strategy.opentrades.entry_bar_index(0) >= 3\n"
        "        strategy.close_all()"
    ),
    "a size from the results": (
        f"{SIGNALS}size = 1 + strategy.losstrades + (strategy.netprofit > 0 ? 1 : 0)\n"
        f'if up\n    strategy.entry("L", strategy.long, qty = size)\n{SELL}'
    ),
}
OLD_BUY = f'{SIGNALS}strategy.entry("L", true, 4, when = up)\n'
SPELLINGS = {  # each means `BUY` and `SELL`
    "when, by name": (5, f'{OLD_BUY}strategy.close("L", when = down)'),
    "when, by place": (4, f'{OLD_BUY}strategy.close("L", down)'),
    "close_all, by place": (3, f"{OLD_BUY}strategy.close_all(down)"),
    "long as a keyword": (4, f'{SIGNALS}strategy.entry(id = "L", long = true, qty = 4, when = up)\n{SELL}'),
    "a comment, by place": (5, f'{BUY}if down\n    strategy.close("L", "out", 4)'),
    "no comment, by place": (6, f'{BUY}if down\n    strategy.close("L", na, 4)'),
    "in a function": (6, f"leave() =>\n    strategy.close_all()\n{BUY}if down\n    leave()"),
    "in a choice": (4, f'{BUY}down ? strategy.close("L") : na'),
    "an id made in the run": (6, f'{BUY}strategy.close((down ? "" : "not ") + "L")'),
}


def trades(body, version=6):
    found = replay(script(body, version), costs=COSTS).trades()
    return [
        (t.side, t.entry_time, t.entry_price, t.exit_time, t.exit_price, t.qty)
        for t in found
        if t.exit_reason != "open"
    ]


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_makes_the_runtimes_trades(name, runtime):
    theirs = fills(runtime.trades(script(SCRIPTS[name]), BARS, COSTS))
    assert trades(SCRIPTS[name]) == [each for each in theirs if each[3]] != []


@pytest.mark.parametrize("name", SPELLINGS)
def test_each_spelling_is_the_same_order(name):
    version, body = SPELLINGS[name]
    assert trades(body, version) == trades(BUY + SELL) != []
