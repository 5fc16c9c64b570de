"""Measures sweeps through the public operation, and prints Markdown. Exits with 1 if it misses a target."""

import argparse
import os
import sys
import tempfile
from importlib import import_module
from pathlib import Path

PARTS = {
    "peers": "one thread against libraries and hand-written loops",
    "orders": "the general tier on one thread against libraries",
    "threads": "every core against one",
    "scale": "ten times the bars or variants, and peak memory",
    "order_scale": "the same for the general tier",
    "small": "the fixed cost of a small sweep",
    "start": "from a new process to its first results",
    "host": "the CPU's share of a CUDA sweep, with no GPU",
    "gpu": "the CUDA tests on a real GPU, then its speed; only when named",
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweeps", description=__doc__)
    parser.add_argument("parts", nargs="*", help="; ".join(f"{name}: {text}" for name, text in PARTS.items()))
    parser.add_argument("--bars", type=Path, help="a CSV of bars; without it, 53,929 seeded made-up ones")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    os.environ.update(RAYON_NUM_THREADS="1", NUMBA_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", TQDM_DISABLE="1")
    os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(__file__).parents[2] / ".pytest_cache" / "numba"))
    # Libraries read those as they load, so these imports come last.
    from benchmarks.sweeps.market import Market
    from benchmarks.sweeps.tables import machine

    met = True
    with tempfile.TemporaryDirectory() as folder:
        market = Market.of(Path(folder), arguments.bars)
        print(f"{machine()}. Bars: {market.name}.")
        for part in arguments.parts or [name for name in PARTS if name != "gpu"]:
            met &= import_module(f"benchmarks.sweeps.{part}").report(market, arguments.rounds)
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
