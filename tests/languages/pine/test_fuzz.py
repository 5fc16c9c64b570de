"""Damaged and made-up scripts end in a named error with a line, or run, and hoisting never changes their trades.

`python -m tests.languages.pine.test_fuzz 5000` tries that many of each.
"""

import random
import re
import sys

import pytest

from arenalab.core.errors import Code, LabError
from arenalab.languages.pine.builtin_functions import FUNCTIONS
from arenalab.languages.pine.library_calls import library_names, overloads
from arenalab.languages.pine.orders import ORDERS
from tests.support.pine_values import BARS, replay, script

FEW = BARS.take(slice(40))
WHOLE = """
n = input.int(3, "N", minval = 1, options = [1, 3])
enum Side
    up = "Up"
type Level
    float price = 0
    array<float> seen
method note(Level this, float value = 1) =>
    this.seen.push(value)
    [this.price, this.seen.size()]
var level = Level.new(close, array.new<float>())
var counts = map.new<string, int>()
[price, size] = level.note(ta.sma(close, n)[1])
daily = request.security(syminfo.tickerid, "240", ta.ema(close, 2), lookahead = barmerge.lookahead_off)
total = 0.0
for [i, each] in level.seen
    if i > 4 or na(each)
        continue
    total += each
for i = 0 to n by 2
    counts.put("k" + str.tostring(i), size)
side = switch
    close > daily and time > timestamp(2000, 1, 1, 0, 0) => Side.up
    => input.enum(Side.up)
if side == Side.up and not na(time("60", "0100-2300", "UTC"))
    strategy.entry("L", strategy.long, qty = counts.size() + 1, stop = nz(total / size, price))
else
    strategy.close("L", comment = str.format("{0}", 1))
strategy.exit("X", "L", loss = 40, trail_points = n * 9, trail_offset = strategy.opentrades.size(0))
"""
ODD = """na true 0 -1 0.5 1e308 1e999 99999999999999999999 "" "D" "a" #ff0000 close bar_index time n level counts side
Side.up level.seen level.price strategy.equity syminfo.ticker timeframe.period [1,2] array.from("a") array.from(1,2)
matrix.new<float>(2,2,1) label.new(1,2) color.red close>open Level.new() input(2) input("a")"""
SIGNS = "( ) [ ] , . : ? = := => + - * / % < > == and not if else for while var switch break \n \t ' \" é \x00"
VALUES, NAMES = ODD.split(), sorted({*FUNCTIONS, *ORDERS, *library_names(), "input", "request.security", "Level.new"})
OWNERS = {"array": "array.from(1,2,3)", "map": "counts", "matrix": "matrix.new<float>(2,2,1)", "str": '"a"'}
_WORD = re.compile(r'[\w.]+|"[^"\n]*"|\s+|.')


def damaged(rng):
    """The whole script with a few words or lines changed."""
    words = _WORD.findall(script(WHOLE, rng.choice((2, 4, 5, 6, 6))))
    for _ in range(rng.choice((1, 1, 2, 4))):
        values = [at for at, word in enumerate(words) if word.isdigit() or word[:1] == '"' or word in VALUES]
        at = rng.choice(values if rng.random() < 0.6 else range(len(words)))
        words[at] = rng.choice(rng.choice((VALUES, VALUES, VALUES, NAMES, SIGNS.split(" "), words)))
    lines = "".join(words).split("\n")
    if rng.random() < 0.3:
        lines.insert(rng.randrange(len(lines)), lines.pop(rng.randrange(len(lines))))
    return "\n".join(lines)


def miscalled(rng):
    """A built-in that is given arguments of any type, of which some are likely to suit it."""
    name = rng.choice(NAMES)
    count = len(rng.choice(overloads(name)).parameters) if overloads(name) else rng.choice((0, 1, 1, 2, 2, 3, 4))
    arguments = [rng.choice(VALUES if rng.random() < 0.5 else ("1", "2", "close", '"D"')) for _ in range(count)]
    if arguments and rng.random() < 0.8:
        arguments[0] = OWNERS.get(name.partition(".")[0], arguments[0])
    order = 'strategy.order("L", true, na(x) ? 1 : level.seen.size() + counts.size() + 2)'
    start = WHOLE[: WHOLE.index("[price")]
    return script(f"{start}side = Side.up\nx = {name}({', '.join(arguments)})\n{order}", rng.choice((4, 6)))


def formula(rng, names, depth=3):
    if not depth or rng.random() < 0.1:
        return rng.choice((*names, "close", "high", "volume", "bar_index", "2", "0", "n", "float(na)"))
    a, b, c = (formula(rng, names, depth - 1) for _ in range(3))
    test = f"{a} {rng.choice(('>', '<=', '==', '!='))} {b}"
    return rng.choice(
        (
            f"({a} {rng.choice('+-*/%')} {b})",
            f"({a})[{rng.choice(('1', '2', 'n', 'bar_index % 3'))}]",
            f"({test} ? {c} : {b})",
            f"({test} {rng.choice(('and', 'or'))} not ta.cross({c}, {a}) ? 1 : 0)",
            f"(({test})[1] ? 3 : 4)",
            f"ta.{rng.choice(('sma', 'ema', 'wma', 'highest', 'lowestbars', 'rsi', 'change', 'stdev'))}({a}, n)",
            f"{rng.choice(('nz', 'math.max', 'math.pow', 'math.avg'))}({a}, {b})",
            f"{rng.choice(('fixnan', 'ta.cum', 'math.sqrt', 'math.round', 'math.sign'))}({a})",
            f"ta.valuewhen({test}, {c}, 1)",
            f"ta.barssince({test})",
        )
    )


def made_up(rng):
    """A valid script of random formulas, some of them in branches."""
    lines, names = ["n = input.int(3)"], []
    for name in "abc":
        lines.append(f"{rng.choice(('', '', 'var '))}float {name} = {formula(rng, names)}")
        names.append(name)
        if rng.random() < 0.4:
            lines += [f"if {formula(rng, names, 1)} > open", f"    {name} := {formula(rng, names, 2)}"]
    order = 'strategy.order("L", true, 3 + nz(math.sin(a)) + nz(math.sin(b)) + nz(math.sin(c)))'
    return script("\n".join([*lines, order]), rng.choice((5, 6)))


def outcome(text, hoists):
    try:
        return replay(text, FEW, hoists).trades()
    except LabError as error:
        assert error.code is not Code.INTERNAL and error.message.startswith("Line "), (error.message, text)
        return None


def runs(make, seed):
    text = make(random.Random(seed))
    found = outcome(text, True)
    assert found is None or found == outcome(text, False), text
    return found is not None


def test_the_whole_script_trades():
    assert outcome(script(WHOLE), True)


@pytest.mark.parametrize(("make", "count", "least"), [(damaged, 80, 5), (miscalled, 120, 20), (made_up, 15, 15)])
def test_only_named_errors_come_out(make, count, least):
    assert sum(runs(make, seed) for seed in range(count)) >= least


if __name__ == "__main__":
    for make in (damaged, miscalled, made_up):
        print(make.__name__, sum(runs(make, seed) for seed in range(int(sys.argv[1]))), "ran")
