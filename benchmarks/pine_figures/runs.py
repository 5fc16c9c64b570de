"""Runs a script on the engine, with the script's own costs, as TradingView would."""

import numpy as np

from arenalab.core.bars import Bars, Costs
from arenalab.core.times import Timeframe
from arenalab.engine.run import Engine
from arenalab.ir.rule import Rule
from arenalab.languages.pine import Chart, build_program

TICK, QTY_STEP = 0.01, 0.0001


def read_bars(path):
    """The 15-minute bars of a CSV file whose times are in milliseconds."""
    time, *columns = np.loadtxt(path, delimiter=",", skiprows=1).T.copy()
    return Bars(time.astype(np.int64) // 1000, *columns, Timeframe.parse("15m"))


def engine_of(script, bars, params=(), hoists=True):
    setting = {name: each.value for name, each in script.properties.items()}
    commission = {setting["commission_type"]: setting["commission_value"]}
    costs = Costs(
        100 * commission.get("percent", 0),
        setting["slippage"],
        TICK,
        QTY_STEP,
        fee_per_unit=commission.get("cash_per_contract", 0.0),
    )
    program = build_program(script, Chart(bars.timeframe, "BINANCE:ETHUSDT"), [each.name for each in params], hoists)
    return Engine(Rule(script.title, None, None, setting["initial_capital"], params), bars, 0, costs, program=program)


def replay(script, bars, hoists=True):
    return next(engine_of(script, bars, hoists=hoists).replay([{}]))


def closed_trades(script, bars, hoists=True):
    run = replay(script, bars, hoists)
    return run.trades()[: run.closed]
