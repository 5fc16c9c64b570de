"""`python -m benchmarks.pine_figures --help`. Exits with 1 if it misses a target."""

import argparse
import secrets
import sys
from pathlib import Path

from benchmarks.pine_figures import community, corpus, latency, speed
from benchmarks.pine_figures.runs import read_bars


def main():
    parser = argparse.ArgumentParser(description="Measures how exactly, how widely and how fast the Lab runs Pine.")
    parser.add_argument("--bars", type=Path, required=True, help="a CSV file of ETHUSDT's 15-minute bars")
    parser.add_argument("--corpus", type=Path, help="a checkout of pineforge-4pass/pineforge-corpus")
    parser.add_argument("--cases", type=Path, help="the JSON file that lists the corpus's cases")
    parser.add_argument("--only", default="", help="only the cases with this in their folder's name")
    parser.add_argument("--no-hoisting", action="store_true", help="compute everything in the machine")
    parser.add_argument("--community", type=Path, nargs="+", help="folders of public strategies")
    parser.add_argument("--latency", type=Path, nargs="+", help="the same folders, to time scripts of 200 lines")
    parser.add_argument("--no-reports", action="store_true", help="time them without writing an HTML report")
    parser.add_argument("--count", type=int, default=500, help="how many of those to draw")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**9), help="by default a new one")
    parser.add_argument("--speed", action="store_true", help="race PyneCore on the benchmark's own strategies")
    parser.add_argument("--verbose", action="store_true", help="print each refusal")
    given = parser.parse_args()
    if given.corpus and not given.cases:
        parser.error("--corpus needs --cases")
    bars, met = read_bars(given.bars), []
    if given.corpus:
        met.append(corpus.measure(given.corpus, given.cases, bars, given.only, not given.no_hoisting))
    if given.community:
        met.append(community.measure(given.community, bars, given.count, given.seed, given.verbose))
    if given.latency:
        met.append(latency.measure(given.latency, given.bars, given.count, given.seed, not given.no_reports))
    if given.speed:
        met.append(speed.measure(given.bars, bars))
    if not met:
        parser.error("name something to measure")
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
