"""How many bars pass before an expression has its first value."""

from collections.abc import Iterable

import numpy as np

from arenalab.core.arrays import Floats
from arenalab.core.bars import Bars
from arenalab.core.periods import Periods
from arenalab.core.times import Timeframe
from arenalab.indicators import TABLE, Role
from arenalab.ir.arithmetic import Values, constants
from arenalab.ir.expr import Expr, Op, fold, record
from arenalab.passes.expand import expand


def warmups(expressions: Iterable[Expr], values: Values, on: Bars | Timeframe | None = None) -> Floats:
    """The index of the first bar on which every part of every expression is defined, for each variant of `values`.

    For HTF that is exact on bars, and right for a market that never closes on a timeframe. On neither, it counts a
    longer bar as one.
    """
    root = expand(record(expressions))
    fixed = constants([root], values)

    def first_bar(node: Expr, args: list[Floats]) -> Floats:
        if node.op is Op.CHOOSE:  # an undefined condition is false
            return args[2]
        if node.op is Op.CLOSED:
            return _first_bar_of(args[0] + 1, Timeframe.parse(node.name), on)
        own = np.asarray(float(node.op in (Op.CROSSES_ABOVE, Op.CROSSES_BELOW)))
        if node.op is Op.HISTORY:
            own = fixed[node.args[1]]
        elif node.op is Op.CALL:
            pairs = zip(node.args, TABLE[node.name].arguments, strict=True)
            own = TABLE[node.name].warmup(*(fixed[arg] for arg, each in pairs if each.role is not Role.SERIES))
        return np.asarray(_longest(args) + np.rint(own))

    return fold([root], first_bar)[root]


def _first_bar_of(period: Floats, longer: Timeframe, on: Bars | Timeframe | None) -> Floats:
    if not isinstance(on, Bars):
        return np.asarray(np.ceil(period * (max(longer.seconds / on.seconds, 1) if on else 1)))
    firsts = Periods.of(on, longer).firsts
    inside = firsts[np.minimum(period, len(firsts) - 1).astype(np.int64)]
    return np.where(period < len(firsts), inside, np.ceil(period * len(on) / len(firsts)))


def _longest(each: Iterable[Floats]) -> Floats:
    longest: Floats = np.zeros(())
    for bars in each:
        longest = np.maximum(longest, bars)
    return longest
