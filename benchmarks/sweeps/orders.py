"""The general tier against the libraries that can express its rules, on one thread.

The Lab sweeps each rule's whole grid. A peer runs the default variant, and must make about the Lab's trades with it.
"""

import shutil
import statistics
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

from arenalab import Lab
from arenalab.languages.arena.parser import parse
from benchmarks.sweeps.order_peers import PEERS
from benchmarks.sweeps.tables import figure, spread, table, verdict

FOLDER = Path(__file__).with_name("order_rules")
RULES = ("limit", "breakout", "scale_out")
LAB, FASTEST = "**arenalab**", "the fastest library"
TARGETS = {"backtesting.py": 200, FASTEST: 3}
PACKAGES = ("vectorbt", "backtesting", "pynesys-pynecore")


def report(market, rounds):
    columns, speeds, shares = {**market.columns(), "time": market.times()}, {}, {}
    for name in RULES:
        speeds[name], shares[name] = _race(market, columns, name, rounds)
    table(
        f"Millions of variant-bars per CPU second: the median of {rounds} rounds, with the lowest and highest. "
        f"Versions: {', '.join(f'{each} {version(each)}' for each in PACKAGES)}.",
        ["", *RULES],
        [[who, *(spread(speeds[name][who]) for name in RULES)] for who in (LAB, *PEERS)],
    )
    rows, met = [], True
    for who, least in TARGETS.items():
        ratios = [[a / b for a, b in zip(each[LAB], each[who], strict=True)] for each in speeds.values()]
        good = [statistics.median(each) >= least for each in ratios]
        rows += [[who, *map(spread, ratios)], ["target", *(verdict(least, each) for each in good)]]
        met &= all(good)
    table("How many times faster arenalab is, round by round.", ["than", *RULES], rows)
    table(
        "Each library's closed trades as a share of the Lab's, on the default variant.",
        ["", *RULES],
        [[who, *(figure(shares[name][who]) for name in RULES)] for who in PEERS],
    )
    return met


def _race(market, columns, name, rounds):
    script = (FOLDER / f"{name}.arena").read_text("utf-8")
    with tempfile.TemporaryDirectory(dir=market.home.parent) as home:
        lab = Lab(shutil.copytree(market.home, home, dirs_exist_ok=True))
        trades = lab.run_sandbox_backtest(script, market.dataset).metrics.trades
    runs, shares = {}, {}
    for who, prepare in PEERS.items():
        run, bars, closed = prepare(name, columns)
        runs[who], shares[who] = (run, bars), closed(run()) / trades  # this also compiles it
    if not all(0.8 < share < 1.25 for share in shares.values()):
        raise SystemExit(f"The peers did not do the same work on {name}: {shares}")
    speeds = {who: [] for who in (LAB, FASTEST, *PEERS)}
    for _ in range(rounds):
        speeds[LAB].append(parse(script).variants * market.count / market.sweep(script, 1).cpu / 1e6)
        for who, (run, bars) in runs.items():
            began = time.process_time()
            run()
            speeds[who].append(bars / (time.process_time() - began) / 1e6)
        speeds[FASTEST].append(max(speeds[who][-1] for who in PEERS))
    return speeds, shares
