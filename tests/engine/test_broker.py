"""The broker's rules for Pine's orders, against the Pine runtime: the same calls go to both, on the same bars."""

import random
from collections import Counter

import pytest

from arenalab.core.bars import Costs
from arenalab.engine.run import Engine
from arenalab.ir.program import BrokerSettings, Command, Oca, Sizing
from arenalab.ir.program_builder import Builder
from arenalab.languages.arena.parser import parse
from arenalab.passes.expand import formula_body
from tests.support.pine_runtime import Runtime
from tests.support.random_rules import TICK, random_bars

ACCOUNT = parse('strategy "x"\ncapital: 10000\nentry:\n condition: close > 0')
UP, DOWN = "close > high[1]", "close < low[1]"
LONG, SHORT = f"{UP}: entry id=L direction=1 qty=4", f"{DOWN}: entry id=S direction=-1 qty=4"
CASES = {  # `when: call arguments`, and then the arguments of strategy()
    "reversals": ([LONG, SHORT], {}),
    "pyramiding": ([LONG, SHORT], {"pyramiding": 3}),
    "stop entries": ([f"{LONG} stop=high+0.333", f"{SHORT} stop=low-0.333"], {}),
    "limit entries": ([f"{LONG} limit=low-0.111", f"{SHORT} limit=high+0.111"], {}),
    "stop and limit": ([f"{LONG} stop=high+0.2 limit=high", "hour == 3: close_all"], {}),
    "net orders": ([f"{UP}: order id=B direction=1 qty=3", f"{DOWN}: order id=S direction=-1 qty=5"], {}),
    "bracket": ([LONG, SHORT, "close > 0: exit id=X entry=L profit=90 loss=60"], {}),
    "bracket of a limit": ([f"{LONG} limit=low", f"{UP}: exit id=X entry=L profit=30 loss=40"], {}),
    "exits for all": ([LONG, "close > 0: exit id=X stop=low-0.5 limit=high+0.9"], {"pyramiding": 3}),
    "partial exits": (
        [LONG, "close > 0: exit id=A entry=L percent=25 profit=40", "close > 0: exit id=B entry=L profit=150 loss=99"],
        {},
    ),
    "trailing": ([LONG, SHORT, f"{UP}: exit id=X entry=L trail_points=50 trail_offset=30"], {}),
    "oldest first": (
        [LONG, "hour == 5 and close <= high[1]: entry id=M direction=1 qty=1", "hour == 9: close entry=M", SHORT],
        {"pyramiding": 4},
    ),
    "any": (
        [LONG, "hour == 5 and close <= high[1]: entry id=M direction=1 qty=1", "hour == 9: close entry=M", SHORT],
        {"pyramiding": 4, "closes_any": True},
    ),
    "partial close": ([LONG, f"{DOWN}: close entry=L percent=50", "hour == 3: close_all"], {}),
    "immediately": ([LONG, f"{DOWN}: close_all at_close=1"], {}),
    "on close": ([LONG, SHORT, "close > 0: exit id=X profit=80 loss=80"], {"orders_on_close": True}),
    "cancel": ([f"{LONG} limit=low-0.5", "hour == 7: cancel id=L", "hour == 12: close entry=L"], {}),
    "group cancels": (
        [
            "hour == 1: entry id=L direction=1 qty=2 stop=high+0.3 group=G oca=1",
            "hour == 1: entry id=S direction=-1 qty=2 stop=low-0.3 group=G oca=1",
            "hour == 20: cancel_all",
            "hour == 20: close_all",
        ],
        {},
    ),
    "group shrinks": (
        [
            "hour == 1: order id=A direction=1 qty=2 limit=low-0.2 group=G oca=2",
            "hour == 1: order id=B direction=1 qty=5 limit=low-0.6 group=G oca=2",
            "hour == 20: cancel_all",
            "hour == 20: close_all",
        ],
        {},
    ),
    "percent size": ([f"{UP}: entry id=L direction=1", f"{DOWN}: close_all"], {"sizing": Sizing.PERCENT, "size": 60}),
    "cash size": (
        [f"{UP}: entry id=L direction=1 limit=low", f"{DOWN}: close_all"],
        {"sizing": Sizing.CASH, "size": 900},
    ),
    "fee per order": ([LONG, SHORT], {"fee_per_order": 1.5}),
    "unfunded": ([f"{UP}: entry id=L direction=1 qty=94", f"{DOWN}: close_all"], {"margin_long": 100}),
    "margin calls": (
        [f"{DOWN}: entry id=S direction=-1", "hour == 3: close_all"],
        {"sizing": Sizing.PERCENT, "size": 99, "margin_short": 100},
    ),
}
TARGET_ON_ENTRY_BAR = ("bracket of a limit", "exits for all")  # the runtime slips such a limit, and no other
PINE_SETTINGS = {
    "pyramiding": "pyramiding={}".format,
    "closes_any": lambda _: 'close_entries_rule="ANY"',
    "orders_on_close": lambda _: "process_orders_on_close=true",
    "sizing": lambda how: f"default_qty_type=strategy.{'cash' if how is Sizing.CASH else 'percent_of_equity'}",
    "size": "default_qty_value={}".format,
    "fee_per_order": "commission_type=strategy.commission.cash_per_order, commission_value={}".format,
    "margin_long": "margin_long={}".format,
    "margin_short": "margin_short={}".format,
}
PINE_NAMES = {"percent": "qty_percent", "group": "oca_name", "oca": "oca_type", "at_close": "immediately"}
PINE_VALUES = {
    ("direction", "1"): "strategy.long",
    ("direction", "-1"): "strategy.short",
    ("oca", str(Oca.CANCEL.value)): "strategy.oca.cancel",
    ("oca", str(Oca.REDUCE.value)): "strategy.oca.reduce",
    ("at_close", "1"): "true",
}
NAMES = ("id", "entry", "group")


def calls(lines):
    for line in lines:
        when, _, call = line.partition(": ")
        name, *arguments = call.split()
        yield when, name, dict(each.split("=") for each in arguments)


def pine_of(lines, settings, slippage):
    given = [PINE_SETTINGS[name](value) for name, value in {"margin_long": 0, "margin_short": 0, **settings}.items()]
    text = f'//@version=6\nstrategy("x", initial_capital=10000, slippage={slippage}, {", ".join(given)})\n'
    for when, name, arguments in calls(lines):
        names = {**PINE_NAMES, "entry": "id" if name == "close" else "from_entry"}
        quoted = {key: f'"{value}"' if key in NAMES else value for key, value in arguments.items()}
        spelt = (f"{names.get(key, key)}={PINE_VALUES.get((key, value), value)}" for key, value in quoted.items())
        text += f"if {when}\n    strategy.{name}({', '.join(spelt)})\n"
    return text


def program_of(lines, settings):
    code = Builder()
    for when, name, arguments in calls(lines):
        with code.when(formula_body(when)):
            values = {key: ord(value) if key in NAMES else formula_body(value) for key, value in arguments.items()}
            code.order(Command[name.replace("close_all", "close").upper()], **values)
    return code.finish(BrokerSettings(nearest_level=True, **settings))


@pytest.fixture(scope="module")
def runtime(require):
    require("pynecore")
    with Runtime() as started:
        yield started


@pytest.mark.parametrize("name", CASES)
def test_the_broker_makes_the_runtimes_trades(name, runtime):
    lines, settings = CASES[name]
    for slippage in (0,) if name in TARGET_ON_ENTRY_BAR else (0, 2):
        bars, costs = random_bars(random.Random(slippage), 400), Costs(0, slippage, TICK, 0.01)
        (replay,) = Engine(ACCOUNT, bars, 0, costs, program=program_of(lines, settings)).replay([{}])
        own, theirs, profit = Counter(), Counter(), 0.0
        for each in replay.trades()[: replay.closed]:
            own[each.exit_time, each.entry_time, each.side, each.entry_price, each.exit_price] += round(each.qty * 100)
        for side, entered, entry, left, price, qty, _, gain in runtime.trades(
            pine_of(lines, settings, slippage), bars, costs
        ):
            if left:
                theirs[left, entered, side, entry, price] += round(qty * 100)
                profit += gain
        assert len(own) > 3
        assert sorted(own.items()) == sorted(theirs.items())
        assert replay.pnl[: replay.closed].sum() == pytest.approx(profit, abs=0.01)
