"""What the reports add to a warm backtest and sweep: `python benchmarks/report_cost.py BARS.csv`.

It times each call with and without reports, in turns, and prints the median CPU time in milliseconds. Every call has
another fee, so none finds its files written already.
"""

import statistics
import sys
import tempfile
import time

from arenalab import Lab
from arenalab.api.admin import Admin

ROUNDS = 25


def main(path):
    with tempfile.TemporaryDirectory() as home:
        Admin(home).import_data(path, "LONG")
        Admin(home).unseal_data("LONG")
        labs = [Lab(home, reports=False), Lab(home)]
        for tool in ("run_sandbox_backtest", "run_sandbox_sweep"):
            for dataset in ("DEMO_AAPL", "LONG"):
                for script in ("example:golden_cross", "example:rsi2"):
                    spent = [[], []]
                    for turn in range(2 * ROUNDS + 2):
                        started = time.process_time()
                        result = labs[turn % 2].call(tool, {"script": script, "dataset": dataset, "fee_bps": turn / 50})
                        spent[turn % 2].append(1000 * (time.process_time() - started))
                    bare, full = (statistics.median(each[1:]) for each in spent)
                    bars = result["window"]["bars"]
                    print(f"{tool} {script} {bars:,} bars: {bare:.1f} without, {full:.1f} with, {full / bare:.2f}x")


if __name__ == "__main__":
    main(sys.argv[1])
