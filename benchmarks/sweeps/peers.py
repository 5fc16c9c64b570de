"""One thread against one thread. In each round the Lab and every peer run in turn, and ratios are taken per round."""

import math
import random
import statistics
import time
from importlib.metadata import version

from arenalab.ir.grid import Grid
from arenalab.languages.arena.parser import parse
from benchmarks.sweeps.libraries import BARE_LOOP, LOOP, PEERS
from benchmarks.sweeps.loops import CAPITAL
from benchmarks.sweeps.market import RULES
from benchmarks.sweeps.tables import figure, spread, table, verdict
from benchmarks.sweeps.workloads import Workloads

LAB, FASTEST = "**arenalab**", "the fastest library"
TARGETS = {FASTEST: {"W1": 150, "W2": 250, "W3": 100, "W4": 10}, LOOP: {"W1": 4, "W2": 12, "W3": 6}}
PACKAGES = ("raptorbt", "vectorbt", "vectorbt-rust", "backtesting")


def report(market, rounds):
    columns, speeds, trades = market.columns(), {}, {}
    for name in RULES:
        speeds[name], trades[name] = _race(market, columns, name, rounds)
    header = ["", *RULES]
    table(
        f"Millions of variant-bars per CPU second: the median of {rounds} rounds, with the lowest and highest. "
        f"Versions: {', '.join(f'{each} {version(each)}' for each in PACKAGES)}.",
        header,
        [[who, *(spread(speeds[name][who]) for name in RULES)] for who in (LAB, *PEERS)],
    )
    rows, met = [], True
    for who in (FASTEST, LOOP, BARE_LOOP):
        ratios = {name: [a / b for a, b in zip(each[LAB], each[who], strict=True)] for name, each in speeds.items()}
        rows.append([who, *map(spread, ratios.values())])
        if targets := TARGETS.get(who):
            good = {name: statistics.median(ratios[name]) >= least for name, least in targets.items()}
            rows.append(["target", *(verdict(targets[name], good[name]) if name in good else "" for name in RULES)])
            met &= all(good.values())
    table("How many times faster arenalab is, round by round.", ["than", *RULES], rows)
    table(
        "Each library's closed trades as a share of the loop's, on the same variants.",
        header,
        [[who, *(figure(trades[name][who]) for name in RULES)] for who in PEERS if who not in (LOOP, BARE_LOOP)],
    )
    return met


def _race(market, columns, name, rounds):
    script, variant = RULES[name], getattr(Workloads(columns), name.lower())
    result, grid = market.sweep(script, 1).result, Grid.whole(parse(script))
    _check_leaders(columns, result, variant)
    picked = random.Random(0).sample(range(grid.size), max(count for _, count in PEERS.values()))
    sample = [variant(**grid.variant(index)) for index in picked]
    runs, counts = {}, {}
    for who, (prepare, count) in PEERS.items():
        runs[who], closed = prepare(columns, result["costs"], sample[:count])
        counts[who] = closed(runs[who]())  # this also compiles it
    shares = {who: sum(each) / sum(counts[LOOP][: len(each)]) for who, each in counts.items()}
    if not all(0.2 < share < 2 for share in shares.values()):
        raise SystemExit(f"The peers did not do the same work on {name}: {shares}")

    speeds = {who: [] for who in (LAB, FASTEST, *PEERS)}
    for _ in range(rounds):
        speeds[LAB].append(grid.size * market.count / market.sweep(script, 1).cpu / 1e6)
        for who, run in runs.items():
            began = time.process_time()
            run()
            speeds[who].append(PEERS[who][1] * market.count / (time.process_time() - began) / 1e6)
        speeds[FASTEST].append(max(speeds[who][-1] for who in PEERS if who not in (LOOP, BARE_LOOP)))
    return speeds, shares


def _check_leaders(columns, result, variant):
    """The hand-written loop must give each of the Lab's leaders the same trades and the same return."""
    run, _ = PEERS[LOOP][0](columns, result["costs"], [variant(**leader["params"]) for leader in result["top"]])
    for leader, (trades, equity, _) in zip(result["top"], run(), strict=True):
        metrics = leader["metrics"]
        if trades != metrics["trades"] or not math.isclose(equity / CAPITAL - 1, metrics["net_return"], abs_tol=1e-5):
            raise SystemExit(f"The loop made {trades} trades and ended with {equity}, unlike {leader}")
