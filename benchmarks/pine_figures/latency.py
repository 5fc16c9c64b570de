"""Times a backtest from a script's text to the tool's result, in a Lab that is warm but has never seen that text."""

import random
import statistics
import tempfile
import time
from pathlib import Path

from arenalab.api.admin import Admin
from arenalab.api.lab import Lab
from arenalab.core.errors import LabError
from benchmarks.pine_figures.community import strategies

TARGET_SECONDS = 0.2
LINES = range(180, 221)
_WARMING = 8  # other scripts, which load the compiled code


def measure(folders, bars_file, count, seed, reports=True):
    """Print the times for public scripts of about 200 lines. It returns whether the median meets the target."""
    texts = [text for text, _ in strategies(folders) if len(text.splitlines()) in LINES]
    random.Random(seed).shuffle(texts)
    with tempfile.TemporaryDirectory() as home:
        Admin(Path(home)).import_data(str(bars_file), "ETHUSDT")
        lab = Lab(Path(home), reports=reports)
        timings = [found for text in texts[: _WARMING + count] if (found := _timed(lab, text))][_WARMING:]
    for name, seconds in zip(("CPU", "wall"), zip(*timings, strict=True), strict=True):
        ninth = statistics.quantiles(seconds, n=10)[-1]
        within = sum(each <= TARGET_SECONDS for each in seconds)
        print(
            f"{name} time of {len(seconds)} scripts: median {statistics.median(seconds):.3f} s, 9th decile "
            f"{ninth:.3f} s, {within} within {TARGET_SECONDS} s (seed {seed})"
        )
    return statistics.median(cpu for cpu, _ in timings) <= TARGET_SECONDS


def _timed(lab, text):
    cpu, wall = time.process_time(), time.perf_counter()
    try:
        lab.call("run_sandbox_backtest", {"script": text, "dataset": "ETHUSDT:15m"})
    except LabError:
        return None
    return time.process_time() - cpu, time.perf_counter() - wall
