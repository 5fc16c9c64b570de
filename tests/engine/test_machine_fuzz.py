"""Random programs with hostile numbers. Each must run to its end or stop with a named error, and the same way twice.

`python -m tests.engine.test_machine_fuzz 5000` runs more.
"""

import math
import random
import sys
from collections import Counter
from dataclasses import replace

from arenalab.core.bars import Costs
from arenalab.core.errors import Code, LabError
from arenalab.engine.general.heap import FIRST_HANDLE
from arenalab.engine.run import Engine
from arenalab.ir.expr import column, number
from arenalab.ir.program import (
    _OPERANDS,
    BrokerSettings,
    Command,
    Do,
    Dropped,
    Order,
    Program,
    Risk,
    Size,
    Sizing,
    Term,
    TradeField,
)
from arenalab.ir.rule import Rule
from arenalab.passes.expand import formula_body
from tests.support.random_rules import TICK, random_bars

TAME = (0, 0, 1, 1, 1, 2, 3, 5, 30, 99.5, 100, 100.7, -1)
HOSTILE = (-0.0, 0.5, -0.5, 1e-320, 1e5, 2.0**31, 2.0**53, 2.0**63, -(2.0**63), 1e308, math.inf, -math.inf, math.nan)
HANDLES = (FIRST_HANDLE, FIRST_HANDLE + 1, FIRST_HANDLE + 7, FIRST_HANDLE - 0.5)
INPUTS = (column("close"), column("low"), formula_body("close > open"))
ARRAYS, FIXED, REGISTERS = (range(len(Term) + start, len(Term) + stop) for start, stop in ((0, 3), (3, 15), (3, 24)))
ON_HEAP = [do for do in Do if Do.NEW_ARRAY < do <= Do.SORT]
TRADING = [*[Do.ORDER] * 8, Do.LOAD, Do.LOAD, Do.ADD, Do.JUMP_UNLESS_HOLDS, Do.FILL_AT_CLOSE, Do.LIMIT_RISK]
MIXES = (list(Do), [*Do, *ON_HEAP * 8], TRADING, [*Do, *TRADING * 10])


def random_program(rng):
    size, mix, hostility = rng.randint(4, 40), rng.choice(MIXES), rng.choice((0, 0.2, 0.6))

    def value():
        return rng.choice(REGISTERS if rng.random() < 0.85 else range(REGISTERS.stop))

    def instruction(at):
        do = rng.choice(mix)
        choices = {
            "target": range(0 if rng.random() < 0.05 else at + 1, size + 1),
            "result": ARRAYS if do in (Do.NEW_ARRAY, Do.VIEW) else range(FIXED.stop, REGISTERS.stop),
            "series": (0, 1),
            "condition": (2,),
            **dict.fromkeys(("history", "size"), range(2)),
            "order": range(8),
            "message": (0,),
            **{role: range(len(kind)) for role, kind in (("field", TradeField), ("dropped", Dropped), ("risk", Risk))},
        }
        roles = (*_OPERANDS.get(do, ("result",)), "value", "value")[:3]
        operands = [value() if role == "value" else rng.choice(choices[role]) for role in roles]
        if do in ON_HEAP and rng.random() < 0.95:
            operands[roles.index("value")] = rng.choice(ARRAYS)
        return (do, *operands)

    def order():
        given = {name: value() for name in Order._fields[1:] if rng.random() < (0.9 if name == "direction" else 0.25)}
        return Order(rng.choice([*Command, Command.ENTRY, Command.ORDER, Command.EXIT]), **given)

    numbers = [rng.choice(HOSTILE + HANDLES if rng.random() < hostility else TAME) for _ in FIXED]
    settings = BrokerSettings(
        rng.choice((1, 3, 10**9)),
        rng.choice((Sizing.UNITS, Sizing.PERCENT, Sizing.CASH)),
        *(rng.choice((0.0, 1.0, 100.0, 1e15)) for _ in range(4)),
        *(rng.random() < 0.5 for _ in range(6)),
    )
    arrays = [(Do.NEW_ARRAY, each, FIXED[0], value()) for each in ARRAYS]
    return Program(
        code=(*arrays, *map(instruction, range(len(arrays), size)), (Do.END, 0, 0, 0)),
        registers=REGISTERS.stop,
        constants=tuple(zip(FIXED, map(number, [6, *numbers[1:]]), strict=True)),
        inputs=INPUTS,
        histories=(1, rng.choice((3, 200))),
        orders=tuple(order() for _ in range(8)),
        sizes=tuple(Size(rng.choice(list(Sizing)), value(), value(), value(), value()) for _ in range(2)),
        messages=("Stopped.",),
        settings=settings,
        zones=("", "UTC+05:30"),
    )


def outcome(program, bars, costs):
    """The list of trades as text, since it may hold NaN, or the error."""
    try:
        (replay,) = Engine(Rule("x", None, None, 10_000.0), bars, 2, costs, program=program).replay([{}])
    except LabError as error:
        assert error.code in (Code.OVER_BUDGET, Code.RUN_FAILED) and error.hint
        return "error", error.message
    return "trades" if replay.closed else "none", repr(replay.trades())


def fuzz(count):
    """How many programs ended in each way."""
    bars, ends = random_bars(random.Random(0), 24), Counter()
    for seed in range(count):
        rng = random.Random(seed)
        program = random_program(rng)
        costs = replace(Costs(5, 1, TICK, 0.01), slippage_ticks=rng.choice((0, 3)), qty_step=rng.choice((1, 1e-8)))
        kind, text = outcome(program, bars, costs)
        assert seed % 4 or outcome(program, bars, costs) == (kind, text), seed
        ends[text if kind == "error" else kind] += 1
    return ends


def test_a_random_program_runs_or_stops_with_a_named_error():
    ends = fuzz(400)
    assert ends["trades"] > 20 and len(ends) >= 8, ends


if __name__ == "__main__":
    print(*fuzz(int(sys.argv[1])).most_common(), sep="\n")
