"""Does a long search keep its speed and its memory? `python -m benchmarks.research_night [MINUTES]` (default 30).

Today's search and the first release's run side by side, on one thread each. Speed is per CPU second, so that other work
on the machine shows less. It exits with 1 if it misses a target.
"""

import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from itertools import pairwise
from pathlib import Path

import psutil

from benchmarks import first_release
from benchmarks.sweeps.tables import figure, machine, table, verdict

PARTS = 6
LEAST_SPEED_RATIO, MOST_LEDGER_RATIO = 5, 0.25


def night(source, module, name, home, minutes):
    """Attempts, CPU seconds and MB of memory at each part's end, and the ledger's bytes for each attempt."""
    os.environ["ARENALAB_THREADS"] = "1"
    sys.path.insert(0, source)
    admin, progress = getattr(import_module(module), name), import_module("arenalab.core.progress").Progress
    marks = []

    def mark(attempts):
        marks.append((attempts, time.process_time(), psutil.Process().memory_info().rss / 1e6))

    def report(done, total, message):
        if len(marks) < PARTS and done >= len(marks) / PARTS:
            mark(int(message.split()[0].replace(",", "")))

    admin(home).warm_up()
    mark(0)
    attempts = admin(home, progress=progress(report)).research("PLANTED:1d", minutes=minutes, keep_open=True).attempts
    mark(attempts)
    return marks, sum(file.stat().st_size for file in Path(home).glob("ledger.sqlite*")) / attempts


def speed(first, last):
    return (last[0] - first[0]) / (last[1] - first[1])


def main(minutes=30.0):
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(2, spawn, max_tasks_per_child=1) as pool:
        versions = {
            "today": (str(first_release.CHECKOUT / "src"), "arenalab.api.admin", "Admin"),
            "first": (first_release.source(folder), "arenalab.lab.owner", "Owner"),
        }
        runs = [pool.submit(night, *version, f"{folder}/{name}", minutes) for name, version in versions.items()]
        (today, today_bytes), (first, first_bytes) = (run.result() for run in runs)
    rows = []
    for k, (ours, theirs) in enumerate(zip(pairwise(today), pairwise(first), strict=True), 1):
        speeds = speed(*ours), speed(*theirs)
        figures = ours[1][0], ours[1][2], *speeds, speeds[0] / speeds[1]
        rows.append([f"{minutes * k / PARTS:g}", *map(figure, figures)])
    header = ["minute", "attempts", "memory, MB", "attempts a CPU second", "the first release's", "ratio"]
    table(f"{machine()}.", header, rows)
    faster, smaller = speed(today[0], today[-1]) / speed(first[0], first[-1]), today_bytes / first_bytes
    met = faster >= LEAST_SPEED_RATIO, smaller <= MOST_LEDGER_RATIO
    print(f"\nOver the whole search: {figure(faster)} times as fast (target {verdict(LEAST_SPEED_RATIO, met[0])}).")
    print(
        f"The ledger takes {figure(today_bytes)} bytes an attempt against {figure(first_bytes)}: a ratio of "
        f"{figure(smaller)} (target {verdict(MOST_LEDGER_RATIO, met[1])})."
    )
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main(*map(float, sys.argv[1:])))
