"""The Lab against PyneCore on the strategies in `scripts/`, on one thread. No other text is given to PyneCore.

Each strategy has the inputs `first` and `second`, and must make the same trades on both.
"""

import shutil
import statistics
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

from arenalab import Lab
from arenalab.core.bars import Costs
from arenalab.languages.pine import read_pine
from benchmarks.pine_figures.runs import QTY_STEP, TICK, closed_trades
from benchmarks.sweeps.market import Market
from benchmarks.sweeps.tables import figure, machine, table, verdict
from tests.support import pine_runtime

SCRIPTS = {path.stem: path.read_text("utf-8") for path in sorted(Path(__file__).parent.glob("scripts/*.pine"))}
RANGES = {"first": {"min": 5, "max": 24, "step": 1}, "second": {"min": 26, "max": 35, "step": 1}}
VARIANTS, ROUNDS = 200, 3
COLUMNS = {"text to trades": 100, "whole backtest call": 100, "each variant of a sweep call": 300}  # with their targets


def measure(path, bars):
    """Print each strategy's times and ratios. It returns whether the targets are met."""
    with tempfile.TemporaryDirectory() as folder:
        market = Market.of(Path(folder), path)
        pine_runtime._run(SCRIPTS["average_cross"], bars.take(slice(100)), Costs(0, 0, TICK, QTY_STEP), None)
        times = {name: _race(name, market, bars) for name in SCRIPTS}
    ratios = [statistics.median(each[0] / each[at + 1] for each in times.values()) for at in range(len(COLUMNS))]
    targets = list(zip(COLUMNS.values(), ratios, strict=True))
    rows = [
        [name, figure(1000 * peer), *(f"{figure(1000 * each)} ({figure(peer / each)})" for each in own)]
        for name, (peer, *own) in times.items()
    ]
    table(
        f"{machine()}. CPU milliseconds on {len(bars):,} bars, and in brackets how many times as fast as PyneCore "
        f"{version('pynesys-pynecore')} that is.",
        ["strategy", "PyneCore", *COLUMNS],
        [*rows, ["median", "", *(f"{figure(ratio)} ({verdict(least, ratio >= least)})" for least, ratio in targets)]],
    )
    return all(ratio >= least for least, ratio in targets)


def _timed(function, *arguments):
    began = time.process_time()
    result = function(*arguments)
    return time.process_time() - began, result


def _race(name, market, bars):
    text = SCRIPTS[name]
    peer, (theirs, _) = _timed(pine_runtime._run, text, bars, Costs(0, 0, TICK, QTY_STEP), None)
    own = [(each.entry_time, each.exit_time, each.exit_price) for each in closed_trades(read_pine(text), bars)]
    if own != [(each[1], each[3], each[4]) for each in theirs if each[3]]:
        raise SystemExit(f"PyneCore did not make the same trades with {name}.")
    to_trades, calls = [], []
    with tempfile.TemporaryDirectory(dir=market.home.parent) as home:
        lab = Lab(shutil.copytree(market.home, home, dirs_exist_ok=True))
        for at in range(ROUNDS):  # each text is new, so that no cache holds it
            to_trades.append(_timed(lambda new: closed_trades(read_pine(new), bars), f"{text}// {at}\n")[0])
            arguments = {"script": f"{text}// call {at}\n", "dataset": market.dataset}
            calls.append(_timed(lab.call, "run_sandbox_backtest", arguments)[0])
    sweep = market.sweep(text, 1, ranges=RANGES).cpu / VARIANTS
    times = peer, statistics.median(to_trades), statistics.median(calls), sweep
    print(name, *(f"{figure(1000 * each)} ms" for each in times), flush=True)
    return times
