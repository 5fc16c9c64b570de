"""Times common calls in a home with some history, and in one with ten times as much.

Run it as `python benchmarks/home_history.py`.
Both homes have the same three datasets with the same bars. One unit of history is 20 updates, 20 proofs, 200 backtests
and 5 research sessions. Each figure is the median of 15 calls, in milliseconds of this process's CPU time.
"""

import itertools
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from arenalab.api.admin import Admin
from arenalab.api.csv_files import write_bars
from arenalab.core.synthetic import plain_bars

BARS, REPEATS = 5000, 15
MARKETS = {name: plain_bars(np.random.default_rng(seed).normal(0, 0.01, BARS + 100)) for seed, name in enumerate("ABC")}


def rule(number: int) -> str:
    return f'strategy "R"\nentry:\n    condition: close > SMA({5 + number % 40}) * {1 + number / 1e6}\n'


def bring(lab: Admin, symbol: str, start: int, stop: int) -> None:
    lab.import_sandbox_dataset(
        str(write_bars(lab.home.root.parent / "bars.csv", MARKETS[symbol].take(slice(start, stop)))), symbol
    )


def home_with(folder: Path, units: int) -> Admin:
    lab = Admin(folder / "home")
    for symbol in MARKETS:
        bring(lab, symbol, 0, BARS - 20 * units if symbol == "A" else BARS)
    for stop in range(BARS - 20 * units + 1, BARS + 1):
        bring(lab, "A", stop - 20, stop)
    for number in range(200 * units):
        lab.run_sandbox_backtest(rule(number), "AB"[number % 2])
    for number in range(20 * units):
        lab.prove_sandbox_script(rule(number), datasets=["B", "C"])
    for _ in range(5 * units):
        lab.abandon_autoresearch(lab.start_autoresearch("B").session_id)
    return lab


def calls(lab: Admin) -> dict[str, Callable[[], object]]:
    numbers, stops, proof = itertools.count(100_000), itertools.count(BARS + 1), lab.list_proofs().proofs[-1].proof_id
    return {
        "list_sandbox_datasets": lab.list_sandbox_datasets,
        "run_sandbox_backtest": lambda: lab.run_sandbox_backtest(rule(next(numbers)), "A"),
        "prove_sandbox_script": lambda: lab.prove_sandbox_script(rule(next(numbers)), "A"),
        "list_proofs": lab.list_proofs,
        "get_proof": lambda: lab.get_proof(proof),
        "get_autoresearch": lab.get_autoresearch,
        "an update of one bar": lambda: bring(lab, "A", BARS - 20, next(stops)),
    }


def milliseconds(call: Callable[[], object]) -> float:
    began = time.process_time()
    call()
    return 1000 * (time.process_time() - began)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        homes = [home_with(Path(scratch) / str(units), units) for units in (1, 10)]
        for units, lab in zip((1, 10), homes, strict=True):
            bars = sum(path.stat().st_size for path in lab.home.bars.iterdir())
            print(f"{units} x history: ledger {lab.home.ledger.stat().st_size / 1e6:.1f} MB, bars {bars / 1e6:.2f} MB")
        short, long = map(calls, homes)
        for name in short:
            pairs = [(milliseconds(short[name]), milliseconds(long[name])) for _ in range(REPEATS)]
            once, tenfold = map(statistics.median, zip(*pairs, strict=True))
            print(f"{name:24} {once:7.1f} {tenfold:7.1f}  x{tenfold / once:.2f}")


if __name__ == "__main__":
    main()
