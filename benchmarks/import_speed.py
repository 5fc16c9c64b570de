"""Times the import of a long CSV against polars, and measures its memory. Exits with 1 if it misses a target.

Each run has a process of its own, and the libraries are loaded before the clock starts.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MAX_RATIO = 3
MAX_PEAK_BYTES = 1.5e9
ISO = "%Y-%m-%dT%H:%M:%SZ"


def write(path, count):
    """Writes `count` random one-minute bars as CSV."""
    import numpy as np
    import polars

    random = np.random.default_rng(0)
    close = np.round(3000 * np.exp(np.cumsum(random.normal(0, 3e-4, count))), 2)
    opens = np.r_[close[0], close[:-1]]
    columns = {
        "time": np.datetime64("2015-01-01", "ms") + np.arange(count) * 60_000,
        "open": opens,
        "high": np.round(np.maximum(opens, close) * 1.001, 2),
        "low": np.round(np.minimum(opens, close) * 0.999, 2),
        "close": close,
        "volume": random.integers(1, 10**6, count) / 1000,
    }
    polars.DataFrame(columns).write_csv(path, datetime_format=ISO)


def polars_reader():
    import polars

    return lambda path: polars.read_csv(path).with_columns(polars.col("time").str.to_datetime(ISO))


def lab_reader():
    import arenalab.data.loaders.arrow_reader  # noqa: F401
    from arenalab.core.progress import Progress
    from arenalab.data.loaders import ReadOptions, read_bars

    return lambda path: read_bars(path, ReadOptions("TEST"), Progress()).bars


READERS = {"polars": polars_reader, "arenalab": lab_reader}


def peak_bytes():
    """The process's peak memory, or 0 on Windows, which has no `resource`."""
    if sys.platform == "win32":
        return 0
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def child(task, path, count):
    """Does one task in this process: writes the file, or times one reader on it."""
    if task == "write":
        write(path, count)
        return {}
    read = READERS[task]()
    start = time.perf_counter()
    assert len(read(path)) == count
    return {"seconds": time.perf_counter() - start, "bytes": peak_bytes()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bars", type=int, default=5_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        print(json.dumps(child(arguments.child[0], Path(arguments.child[1]), arguments.bars)))
        return 0
    with tempfile.TemporaryDirectory() as folder:

        def run(task):
            command = [sys.executable, __file__, "--bars", str(arguments.bars), "--child", task, Path(folder, "bars")]
            return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)

        run("write")
        runs = [{name: run(name) for name in READERS} for _ in range(arguments.runs)]
    seconds = {name: min(each[name]["seconds"] for each in runs) for name in READERS}
    peaks = {name: max(each[name]["bytes"] for each in runs) for name in READERS}
    for name in READERS:
        print(f"{name:9} {seconds[name]:5.2f} s  " + (f"{peaks[name] / 1e9:.2f} GB" if peaks[name] else ""))
    ratio = seconds["arenalab"] / seconds["polars"]
    print(f"{arguments.bars:,} bars: {ratio:.2f} times the time of polars (target: {MAX_RATIO} at most)")
    return int(ratio > MAX_RATIO or peaks["arenalab"] > MAX_PEAK_BYTES)


if __name__ == "__main__":
    sys.exit(main())
