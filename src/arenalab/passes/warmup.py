"""The warm-up: how many bars pass before an expression has its first value."""

from collections.abc import Iterable, Mapping
from typing import assert_never

import numpy as np

from arenalab.core.alignment import last_closed
from arenalab.core.arrays import Floats
from arenalab.core.bars import Bars
from arenalab.core.periods import Periods
from arenalab.core.times import Timeframe
from arenalab.indicators import TABLE, Role
from arenalab.ir.arithmetic import Values, constants
from arenalab.ir.expr import Expr, Op, fold, record
from arenalab.ir.program_series import request_of
from arenalab.passes.expand import expand


def warmups(expressions: Iterable[Expr], values: Values, on: Bars | Timeframe | None = None) -> Floats:
    """The index of the first bar on which every part of every expression is defined.

    The result has the broadcast shape of the params that affect it. `on` matters for HTF and ON. With bars, the
    result is exact. With a timeframe, it assumes a market that never closes. With neither, each higher-timeframe
    bar counts as one bar. A function that waits for a condition or a pivot may stay undefined for longer.
    """
    root = expand(record(expressions))
    numbers = constants([root], values)

    def first_bar(node: Expr, args: list[Floats]) -> Floats:
        match node.op:
            case Op.NUMBER | Op.PARAM | Op.COLUMN | Op.TIME:
                return np.zeros(())
            case Op.STEPPED:  # at least: what its program waits for is not known
                return _after(args)
            case Op.REQUEST:
                return _requested(node, values, on)
            case Op.CALL:
                return _after(args, _indicator_warmup(node, numbers))
            case Op.HISTORY:
                return _after(args, numbers[node.args[1]])
            case Op.CROSSES_ABOVE | Op.CROSSES_BELOW:  # a cross also reads the bar before
                return _after(args, 1)
            case Op.CHOOSE:  # an undefined condition is false, which chooses the last argument
                return args[2]
            case Op.CLOSED:  # a value is first seen when the next higher-timeframe bar begins
                return _first_bar_of(args[0] + 1, Timeframe.parse(node.name), on)
            case Op.OTHER:
                return _on_other_market(node, values, on)
            case Op.NEGATE | Op.ADD | Op.SUBTRACT | Op.MULTIPLY | Op.DIVIDE:
                return _after(args)
            case Op.ABS | Op.MIN | Op.MAX | Op.SQRT | Op.LOG | Op.FLOOR | Op.IF:
                return _after(args)
            case Op.BELOW | Op.AT_MOST | Op.ABOVE | Op.AT_LEAST | Op.EQUALS | Op.DIFFERS:
                return _after(args)
            case Op.AND | Op.OR | Op.NOT | Op.LONGER | Op.RECORD | Op.APPLIED:
                return _after(args)
            case Op.HTF | Op.ON | Op.REGIME | Op.CLOCK_TEST | Op.INVALID:
                raise ValueError(f"{node.op} has no place in an expanded expression")
            case _:
                assert_never(node.op)

    return fold([root], first_bar)[root]


def _after(warmups_of_args: Iterable[Floats], more_bars: Floats | int = 0) -> Floats:
    """The longest of the arguments' warm-ups, plus the bars that the operation itself needs."""
    longest: Floats = np.zeros(())
    for bars in warmups_of_args:
        longest = np.maximum(longest, bars)
    return np.asarray(longest + np.rint(more_bars))


def _indicator_warmup(node: Expr, numbers: Mapping[Expr, Floats]) -> Floats:
    indicator = TABLE[node.name]
    pairs = zip(node.args, indicator.arguments, strict=True)
    return np.asarray(indicator.warmup(*(numbers[arg] for arg, argument in pairs if argument.role is not Role.SERIES)))


def _on_other_market(node: Expr, values: Values, on: Bars | Timeframe | None) -> Floats:
    """The first bar that reads a defined value of another market. Without bars, both histories begin together."""
    inner = [node.inner] if node.inner else []
    if not isinstance(on, Bars) or node.name not in on.references:
        theirs, ours = Timeframe.parse(node.name.rpartition(":")[2]), on.timeframe if isinstance(on, Bars) else on
        return np.asarray(np.ceil((warmups(inner, values, theirs) + 1) * theirs.seconds / (ours or theirs).seconds))
    other = on.references[node.name].bars
    known = np.maximum.accumulate(last_closed(on, other))
    return np.asarray(np.searchsorted(known, warmups(inner, values, other)), np.float64)


def _requested(node: Expr, values: Values, on: Bars | Timeframe | None) -> Floats:
    """About the first bar that reads a defined value of a request, if both histories begin together."""
    ours, asked = on.timeframe if isinstance(on, Bars) else on, request_of(node).timeframe
    theirs = Timeframe.parse(asked) if asked else ours
    needed = warmups([node.inner] if node.inner else [], values, theirs)
    return _first_bar_of(needed + 1, theirs, on) - 1 if theirs and ours and theirs > ours else needed


def _first_bar_of(period: Floats, higher: Timeframe, on: Bars | Timeframe | None) -> Floats:
    """The index of the first bar in the higher-timeframe bar numbered `period`. Past the data, it is an estimate."""
    if not isinstance(on, Bars):
        return np.asarray(np.ceil(period * (max(higher.seconds / on.seconds, 1) if on else 1)))
    firsts = Periods.of(on, higher).firsts
    exact = firsts[np.minimum(period, len(firsts) - 1).astype(np.int64)]
    return np.where(period < len(firsts), exact, np.ceil(period * len(on) / len(firsts)))
