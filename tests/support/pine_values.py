"""Runs a few lines of Pine, and shows what a variable held on each bar."""

import random
import textwrap
from dataclasses import replace

import numpy as np
import pytest

from arenalab.core.bars import Costs
from arenalab.core.errors import LabError
from arenalab.engine.run import Engine
from arenalab.ir.rule import Rule
from arenalab.languages.pine import Chart, build_program, read_pine
from tests.support.random_rules import TICK, random_bars

_WALK = random_bars(random.Random(5), 160)
BARS = replace(_WALK, time=_WALK.time[0] + 3600 * np.arange(len(_WALK)))  # with no hour missing
COSTS = Costs(0, 0, TICK, 1e-6)
CHART = Chart(BARS.timeframe, "TEST:TEST")
_SHIFT, _UNDEFINED = 100_000, 1  # a quantity must be above 0


def script(body, version=6, header=""):
    """A strategy whose body begins on line 3."""
    return f'//@version={version}\nstrategy("Test"{header and ", "}{header})\n{textwrap.dedent(body).strip()}\n'


def replay(text, bars=BARS, hoists=True, inputs=None, costs=COSTS, open_dates=False):
    read = read_pine(text, inputs, open_dates=open_dates)
    program = build_program(read, Chart(bars.timeframe, CHART.symbol, bars.timezone), hoists=hoists)
    rule = Rule("Test", None, None, read.properties["initial_capital"].value)
    return next(Engine(rule, bars, 0, costs, program=program).replay([{}]))


def values(body, version=6, bars=BARS, hoists=True, inputs=None):
    """`x` on every bar but the last, to six decimals. Each bar's value is the quantity of a trade."""
    orders = f'strategy.close_all()\nstrategy.order("x", true, qty = na(x) ? {_UNDEFINED} : x + {_SHIFT})'
    text = script(f"{textwrap.dedent(body).strip()}\n{orders}", version, "margin_long = 0")
    found = np.array([each.qty for each in replay(text, bars, hoists, inputs).trades()])
    assert len(found) == len(bars) - 1
    return np.where(found == _UNDEFINED, np.nan, found - _SHIFT)


def refusal(text, inputs=None):
    """The error that reading, building or running a script ends in."""
    with pytest.raises(LabError) as caught:
        replay(text, inputs=inputs)
    return caught.value


def problems(text):
    """The line, code and message of each problem that a script is refused for."""
    return [(each["line"], each["code"], each["message"]) for each in refusal(text).details["problems"]]
