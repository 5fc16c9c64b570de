"""Any text gives a rule or a named error, and whatever is accepted goes through every later step."""

import json
import math
import random
import re

import pytest

from arenalab.core.bars import Costs
from arenalab.core.errors import Code, LabError
from arenalab.engine.run import Engine
from arenalab.indicators import TABLE
from arenalab.ir.fingerprint import fingerprint, variant_hashes
from arenalab.ir.grid import Grid
from arenalab.languages.arena.parser import MAX_BYTES, parse
from arenalab.languages.arena.readback import read_back
from arenalab.passes.lint import warnings
from arenalab.passes.scale import absolute_comparisons
from arenalab.passes.warmup import warmups
from tests.support.random_rules import TICK, random_bars, random_rule

BARS = random_bars(random.Random(0), 130)
HEAD = 'strategy "x"\n'
ENTRY = HEAD + "entry:\n condition: "
NUMBERS = (
    "0",
    "1",
    "-1",
    "0.5",
    "1e15",
    "1e-15",
    "1e-320",
    "100000",
    "(1/0)",
    "log(0)",
    f"({'*'.join(['1e15'] * 21)})",
)
WORDS = (
    *NUMBERS,
    *TABLE,
    *"()[]{},:%#=<>+-*/\"'\\.\n\t\r\0\ufeff\ud800\u00e9\u0130\u00b2\U0001f4c8",
    *("and", "or", "not", "crosses", "above", "regime", "BULL", "HTF", "risk", "bars", "ticks", "units", "p0", "v0"),
    *("\nlet:\n", "\nparams:\n", "\nalert:\n", "\nml:", "\nexit:", "\n```\n", "\ntags:", "condition:", "strategy", ""),
)


def validated(text):
    """The rule after every step of validation, or the code of its refusal."""
    try:
        rule = parse(text)
    except LabError as error:
        assert error.code.startswith("script.")
        assert len(json.dumps(error.to_json())) < 10_000
        assert all(problem["line"] >= 1 and problem["column"] >= 1 for problem in error.details["problems"])
        return error.code
    assert len(read_back(rule)) + sum(len(note.message) for note in warnings(rule)) < 9000
    assert warmups(rule.expressions(), rule.defaults) >= 0
    assert len(fingerprint(rule, rule.defaults)) == 64
    return rule


def run(rule):
    absolute_comparisons(rule)
    engine = Engine(rule, BARS, 3, Costs(5, 1, TICK, 0.0001))
    (replay,) = engine.replay([rule.defaults])
    assert len(replay.trades()) == replay.sums.entries[0]
    assert math.isfinite(replay.curves.equity.sum() + replay.curves.returns.sum() + replay.sums.blocks.sum())
    if rule.variants <= 100:
        grid = Grid.whole(rule)
        assert sum(len(sums.equity) for _, sums in engine.sweep(grid)) == len(variant_hashes(grid))


def mutated(rng):
    parts = re.findall(r"[0-9.]+|\w+|\s+|.", random_rule(rng))
    numbers = [at for at, part in enumerate(parts) if part[0].isdigit()]
    for _ in range(rng.choice((1, 1, 2, 5))):
        kind, at = rng.random(), rng.randrange(len(parts))
        if kind < 0.45:
            parts[rng.choice(numbers)] = rng.choice(NUMBERS)
        elif kind < 0.6:
            parts[at] = rng.choice(parts)
        else:
            parts[at] = rng.choice(WORDS) + rng.choice(("", parts[at]))
    return "".join(parts)


@pytest.mark.filterwarnings("error")
def test_mutated_rules(seeds=range(700)):
    accepted = 0
    for seed in seeds:
        outcome = validated(mutated(random.Random(seed)))
        if not isinstance(outcome, Code):
            run(outcome)
            accepted += 1
    assert 0.1 < accepted / len(seeds) < 0.9


def test_word_salad(seeds=range(1000)):
    outcomes = set()
    for seed in seeds:
        rng = random.Random(seed)
        salad = rng.choice(("", " ")).join(rng.choices(WORDS, k=rng.randrange(25)))
        outcomes.add(validated(rng.choice(("", HEAD, ENTRY)) + salad))
    assert {Code.SYNTAX, Code.UNKNOWN_NAME} <= {each for each in outcomes if isinstance(each, Code)}


def filled(start, piece, end=""):
    """The piece, numbered from 1 as `{k}` (and from 0 as `{j}`), as often as a script has room for."""
    pieces, room = [], MAX_BYTES - len(start) - len(end)
    while (room := room - len(text := piece.format(k=len(pieces) + 1, j=len(pieces)))) >= 0:
        pieces.append(text)
    return start + "".join(pieces) + end


def chain(first, step, count, condition, before=""):
    lets = "".join(f" a{k + 1}: {step.format(a=f'a{k}', k=k + 2)}\n" for k in range(count))
    return f"{HEAD}{before}let:\n a0: {first}\n{lets}entry:\n condition: {condition.format(a=f'a{count}')}\n"


def many(piece, count):
    return " or ".join(piece.format(k=k + 2) for k in range(count))


HUGE = "params:\n" + "".join(f" p{k}: min=1 max=1e15 step=1e-12\n" for k in range(30))
WIDE = "params:\n p: min=1 max=20000\n"
LARGE = Code.SCRIPT_TOO_LARGE
EXTREMES = {
    "one byte too many": (filled(ENTRY + "low > open #", "x") + "x", LARGE),
    "too many bytes in few characters": (ENTRY + "low > open #" + "\u00e9" * 40_000, LARGE),
    "a comment up to the limit": (filled(ENTRY + "low > open #", "x"), None),
    "99 brackets": (ENTRY + "(" * 99 + "low > open" + ")" * 99, None),
    "100 brackets": (ENTRY + "(" * 100 + "low > open" + ")" * 100, LARGE),
    "brackets alone": (ENTRY + "(" * 9000, LARGE),
    "every precedence in each bracket": (ENTRY + "1 or 1 and 1 > 1 + 1 * SMA(" * 99, LARGE),
    "nots": (ENTRY + "not " * 9000 + "low > open", LARGE),
    "signs": (ENTRY + "-" * 9000 + "1 > low", LARGE),
    "offsets": (ENTRY + "low" + "[1]" * 3000 + " > open", LARGE),
    "a long sum": (ENTRY + "low > 1" + "+1" * 5000, LARGE),
    "a long sum of unknowns": (filled(ENTRY + "low > x", "+1"), LARGE),
    "nested indicators": (ENTRY + "HMA(CMO(" * 48 + "1 / low" + ", 4), 4)" * 48 + " > low", None),
    "a chain of lets": (chain("low", "{a} + 1", 150, "{a} > low"), LARGE),
    "lets that double": (chain("low", "{a} * {a}", 97, "{a} > low"), None),
    "constants that double": (chain("p", "max({a}, {a})", 97, "low > SMA({a})", WIDE), None),
    "conditions that double": (chain("low > open", "{a}[1] or not {a}", 48, "{a}"), None),
    "conditions that grow": (chain("low > open", "{a} or low > {k}", 990, "{a}"), LARGE),
    "lets over one large expression": (chain(many("low > {k}", 1200), "not a0[{k}]", 990, "{a}"), None),
    "thousands of lets": (filled(HEAD + "let:\n", "a{k}:1\n"), LARGE),
    "hundreds of cycles": (HEAD + "let:\n" + "".join(f"a{k}: a{k ^ 1}\n" for k in range(1000)), Code.TYPE),
    "500 heavy indicators": (ENTRY + many("ADX({k}) > 20", 500), None),
    "thousands of indicators": (ENTRY + many("ADX({k}) > 1", 2000), LARGE),
    "thousands of comparisons": (ENTRY + many("low > {k}", 3000), None),
    "thousands of false ones": (ENTRY + many("hour > 1{k}0", 3000), None),
    "thousands of lengths": (ENTRY + many("low > low[p + {k}]", 1000) + "\n" + WIDE, None),
    "a large length, often": (chain("p", "{a} + 1", 90, many("low[{{a}}] > {k}", 2000), WIDE), LARGE),
    "one condition, often": (filled(HEAD + "entry:\n", "condition: low>open\n"), None),
    "a huge grid": (ENTRY + " or ".join(f"low > p{k} * open" for k in range(30)) + "\n" + HUGE, None),
    "a huge grid of lengths": (ENTRY + f"low > SMA({'+'.join(f'p{k}' for k in range(30))})\n" + HUGE, Code.TYPE),
    "too many params": (HEAD + HUGE + " one_more: min=1 max=2", LARGE),
    "params that bind to nothing": (ENTRY + many("2 > 3", 3000) + "\n" + HUGE, Code.UNBOUND_PARAM),
    "unknown names": (ENTRY + many("x{k}", 5000), Code.UNKNOWN_NAME),
    "unknown sections": (filled(HEAD, "s{k}:\n"), Code.SYNTAX),
    "unknown fields": (filled(HEAD + "exit:\n", " f{k}: 1\n"), Code.UNKNOWN_NAME),
    "escaped quotes": (filled('"', '\\"'), Code.SYNTAX),
    "quotes in the name": (filled("strategy ", '" version ', "x"), Code.SYNTAX),
    "spaces": (filled("strategy", " ", "x"), Code.SYNTAX),
    "spaces in a heading": (filled(HEAD + "ml", " ", "="), Code.SYNTAX),
    "empty lines": (filled("", "\n"), Code.SYNTAX),
    "fences": (filled("", "```\nx\n"), Code.SYNTAX),
    "an alert": (filled(ENTRY + "low > open\nalert:\n", "m{k}:\n"), Code.SYNTAX),
    "tags": (filled(ENTRY + "low > open\ntags:\n", "-\n"), None),
    "digits": (filled(ENTRY + "low > ", "9"), Code.TYPE),
    "dots": (filled(ENTRY, "ta."), Code.UNKNOWN_NAME),
}


@pytest.mark.parametrize("name", EXTREMES)
def test_extreme_scripts(name):
    text, code = EXTREMES[name]
    outcome = validated(text)
    assert (outcome if isinstance(outcome, Code) else None) is code
    if code is None and len(text) < 5000:
        run(outcome)


def test_a_huge_grid_is_refused_by_name():
    with pytest.raises(LabError) as caught:
        Grid.whole(parse(EXTREMES["a huge grid"][0]))
    assert caught.value.code is Code.SWEEP_TOO_LARGE
