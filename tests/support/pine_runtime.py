"""Runs exported Pine on an independent runtime: pine2pyne translates it, and PyneCore (Powered by PyneSys) runs it.

The runtime keeps global state and hooks into imports, so it lives in a child process.
"""

import multiprocessing
import os
import tempfile
import uuid
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from datetime import time
from pathlib import Path
from unittest.mock import patch

from arenalab.core.bars import decimals
from arenalab.core.times import DAY, WEEK, wall_clock
from tests.support.runtime_mends import mended


class Runtime:
    """A child process that runs one script after another."""

    def __enter__(self):
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _silence)
        return self

    def __exit__(self, *_):
        self._pool.shutdown()

    def trades(self, source, bars, costs, session=None):
        """Each trade as (side, entry time, entry price, exit time, exit price, quantity, exit signal, profit).

        An open trade has None for the last four but the quantity. `session` is (zone, opening time, closing time).
        """
        return self._pool.submit(_run, source, bars, costs, session).result()[0]

    def mended_trades(self, source, bars, costs):
        """`trades` with the runtime's known departures mended. `runtime_mends` names them."""
        return self._pool.submit(_run_mended, source, bars, costs, None).result()[0]

    def notes(self, source, bars, costs, session=None):
        """The texts that the script leaves in its tables' cells, by row."""
        return self._pool.submit(_notes, source, bars, costs, session).result()

    def plots(self, source, bars, costs):
        """The values of each `plot`, by its title."""
        return self._pool.submit(_run, source, bars, costs, None).result()[1]


def _silence():
    """The runtime prints each `alert()`, which would bury a report."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def _period(timeframe):
    if timeframe.months:
        return f"{timeframe.months}M"
    if timeframe.intraday:
        return str(timeframe.seconds // 60)
    return f"{timeframe.seconds // WEEK}W" if timeframe.seconds % WEEK == 0 else f"{timeframe.seconds // DAY}D"


def _symbol(bars, costs, session):
    from pynecore.core.syminfo import SymInfo, SymInfoInterval, SymInfoSession

    zone, opens, closes = session or ("UTC", time(0), time(23, 59, 59))
    scale = 10 ** decimals(costs.tick)
    return SymInfo(
        prefix="TEST",
        description="Test",
        ticker="TEST",
        currency="USD",
        period=_period(bars.timeframe),
        type="crypto",
        mintick=costs.tick,
        pricescale=scale,
        minmove=round(costs.tick * scale),
        pointvalue=float(costs.point_value),
        mincontract=costs.qty_step,
        timezone=zone,
        opening_hours=[SymInfoInterval(day, opens, closes) for day in range(7)],
        session_starts=[SymInfoSession(day, opens) for day in range(7)],
        session_ends=[SymInfoSession(day, closes) for day in range(7)],
    )


def _row(trade, costs, closed):
    places = decimals(costs.tick) + 3  # finer than a tick, so that a fill off the grid shows
    entry = ("long" if trade.size > 0 else "short", int(trade.entry_time) // 1000, round(trade.entry_price, places))
    qty = float(f"{abs(trade.size):.13g}")
    if not closed:
        return (*entry, None, None, qty, None, None)
    signal = str(trade.exit_comment or trade.exit_id)
    return (*entry, int(trade.exit_time) // 1000, round(trade.exit_price, places), qty, signal, float(trade.profit))


def _run_mended(*arguments):
    with mended():
        return _run(*arguments)


def _notes(*arguments):
    from pynecore.lib import table

    cells, draw = {}, table.cell

    def cell(table_id, column, row, text="", **style):
        cells[row] = text
        draw(table_id, column, row, text, **style)

    with patch.object(table, "cell", cell):
        _run(*arguments)
    return [cells[row] for row in sorted(cells)]


def _candles(bars):
    from pynecore.types.ohlcv import OHLCV

    columns = (bars.time * 1000, bars.open, bars.high, bars.low, bars.close, bars.volume)
    return [OHLCV(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]


def _other_symbols(bars, costs, folder):
    """Write each of the bars' references where `request.security` finds it."""
    from pynecore.core.ohlcv import OHLCVWriter

    paths = {}
    for at, (name, other) in enumerate(bars.references.items()):
        theirs, session = other.bars, None
        if not theirs.timeframe.intraday:  # as on TradingView, a daily bar spans its market's session
            closes = (theirs.closes_at or DAY) - (not theirs.closes_at)
            session = (theirs.timezone, time(0), time(closes // 3600, closes // 60 % 60, closes % 60))
            guess = 2 * theirs.time - wall_clock(theirs.time, theirs.timezone)
            theirs = replace(theirs, time=guess + theirs.time - wall_clock(guess, theirs.timezone))
        path, symbol = Path(folder) / f"other{at}.ohlcv", _symbol(theirs, costs, session)
        with OHLCVWriter(path, symbol.period, minmove=symbol.minmove, pricescale=symbol.pricescale) as writer:
            for candle in _candles(theirs):
                writer.write(candle)
        symbol.save_toml(path.with_suffix(".toml"))
        paths[name.rpartition(":")[0]] = path
    return paths


def _run(source, bars, costs, session):
    import pine2pyne
    from pynecore.core.script_runner import ScriptRunner

    trades, plots = [], {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"export_{uuid.uuid4().hex}.py"
        path.write_text(pine2pyne.transpile(source), encoding="utf-8")
        runner = ScriptRunner(
            path,
            _candles(bars),
            _symbol(bars, costs, session),
            security_data=_other_symbols(bars, costs, folder) if "request." in source else None,
            lossless_prices=True,
            lossless_volume=True,
        )
        for _, plotted, closed in runner.run_iter():
            trades += [_row(trade, costs, True) for trade in closed]
            for title, value in plotted.items():
                plots.setdefault(title, []).append(float(value) if isinstance(value, int | float) else float("nan"))
        trades += [_row(trade, costs, False) for trade in runner.script.position.open_trades]
    return trades, plots
