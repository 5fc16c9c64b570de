"""Runs strategies that are drawn at random from public collections. A script never leaves the Lab's own compiler."""

import random
import re
from collections import Counter

from arenalab.core.errors import LabError
from arenalab.languages.pine import read_pine
from benchmarks.pine_figures.runs import replay

TARGET = 0.9
_FENCED = re.compile(r"^``` ?pinescript\n(.*?)^```", re.S | re.M)
_STRATEGY = re.compile(r"^\s*strategy\s*\(", re.M)


def strategies(folders):
    """Each distinct strategy in `.pine` files and in the `pinescript` fences of `.md` files, with its file."""
    found = {}
    for path in sorted(path for folder in folders for path in folder.rglob("*") if path.suffix in (".md", ".pine")):
        text = path.read_text(encoding="utf-8", errors="replace")
        for script in _FENCED.findall(text)[:1] if path.suffix == ".md" else [text]:
            if _STRATEGY.search(script):
                found.setdefault(script, path)
    return list(found.items())


def measure(folders, bars, count, seed, verbose=False):
    """Print how many run, and why the others do not. It returns whether the target is met."""
    population = strategies(folders)
    drawn = random.Random(seed).sample(population, min(count, len(population)))
    ran, traded, without_line, causes = 0, 0, 0, Counter()
    for text, path in drawn:
        try:
            traded += bool(replay(read_pine(text), bars).trades())
            ran += 1
        except LabError as error:
            without_line += not error.message.startswith("Line ")
            cause = re.sub(r"^Line [^:]*: | \(\d+ problems.*", "", error.message)
            causes[error.code, re.sub(r"'[^']*'|\d+[a-z]?", "_", cause)[:70]] += 1
            if verbose:
                print(f"{path}: {error.message}", flush=True)
    for (code, cause), times in causes.most_common():
        print(f"{times:4} {code}: {cause}")
    print(
        f"{ran} of {len(drawn)} run on {len(bars):,} bars, and {traded} of those trade (seed {seed}, from "
        f"{len(population):,} strategies). {without_line} of the {len(drawn) - ran} refusals name no line."
    )
    return ran >= TARGET * len(drawn) and not without_line
