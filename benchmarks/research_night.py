"""Does a long search keep its speed and its memory? `python benchmarks/research_night.py [MINUTES]` (default 30).

It runs on one core, and speed is per CPU second, so that other work on the machine shows less. Memory is read on Linux
only.
"""

import os
import re
import sys
import tempfile
import time
from pathlib import Path

from arenalab.api.admin import Admin
from arenalab.core.progress import Progress

PARTS = 6


def resident_mb():
    status = Path("/proc/self/status")
    return (
        int(re.search(r"VmRSS:\s*(\d+)", status.read_text(encoding="ascii"))[1]) / 1024
        if status.exists()
        else float("nan")
    )


def main(minutes=30.0):
    os.environ["ARENALAB_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as home:
        Admin(home).warm_up()
        marks = [(0, time.process_time(), resident_mb())]

        def report(done, total, message):
            if done >= len(marks) / PARTS:
                marks.append((int(message.split()[0].replace(",", "")), time.process_time(), resident_mb()))

        status = Admin(home, progress=Progress(report)).research("PLANTED:1d", minutes=minutes, keep_open=True)
        marks.append((status.attempts, time.process_time(), resident_mb()))
        print("| minute | attempts | per CPU second | memory, MB |\n|---|---|---|---|")
        for k in range(1, PARTS + 1):
            (before, began, _), (attempts, ended, memory) = marks[k - 1 : k + 1]
            print(
                f"| {minutes * k / PARTS:g} | {attempts:,} | {(attempts - before) / (ended - began):,.0f} | "
                f"{memory:.0f} |"
            )
        size = sum(file.stat().st_size for file in Path(home).glob("ledger.sqlite*"))
        print(
            f"\n{status.nodes:,} nodes; the ledger has {size / 1e6:.1f} MB, {size / status.attempts:.1f} MB a "
            "million attempts."
        )


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
