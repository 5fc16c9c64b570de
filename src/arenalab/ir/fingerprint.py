"""What makes two rules the same: the fingerprint of one variant, and the hashes of a whole grid.

Both ignore the name, comments, layout, `let` and param names, the order of `and` and `or` operands, and which way
round a comparison is written. The ledger stores them, so neither may ever change.
"""

import hashlib
from functools import lru_cache

import numpy as np

from arenalab.core.arrays import Words
from arenalab.ir.arithmetic import Values, constants
from arenalab.ir.expr import MIRRORED, UNORDERED, Expr, Kind, Op, fold, joined, number, rewrite
from arenalab.ir.grid import Grid
from arenalab.ir.rule import Amount, Rule, Side

_NOTHING = Expr(Op.RECORD, name="nothing")


def _part(part: Expr | Amount | None) -> Expr:
    if isinstance(part, Amount):
        return Expr(Op.RECORD, (part.value,), part.measure)
    return part or _NOTHING


def _side(side: Side | None) -> Expr:
    if not side:
        return _NOTHING
    protective = (side.stop_loss, side.take_profit, side.trailing_stop)
    parts = (side.entry, side.size, side.exit, *protective, side.timeout, side.cooldown or number(0))
    switches = (side.arm_next_bar and bool(side.distances), side.signal_exit)
    return Expr(Op.RECORD, (*map(_part, parts), *map(number, switches)), "side")


def _one_way(node: Expr) -> Expr:
    if node.op in (Op.EQUALS, Op.DIFFERS):  # a == b is a >= b and b >= a, in which the order of a and b is lost
        join, test = (Op.AND, Op.AT_LEAST) if node.op is Op.EQUALS else (Op.OR, Op.ABOVE)
        return joined(join, (Expr(test, node.args), Expr(test, node.args[::-1])))
    turned = node.op in (Op.BELOW, Op.AT_MOST, Op.CROSSES_BELOW)
    return Expr(MIRRORED[node.op], node.args[::-1]) if turned else node


def _tree(rule: Rule) -> Expr:
    return _tree_of(rule.capital, rule.long, rule.short)


@lru_cache(maxsize=32)
def _tree_of(capital: float, long: Side | None, short: Side | None) -> Expr:
    return rewrite(Expr(Op.RECORD, (number(capital), _side(long), _side(short)), "rule"), _one_way)


def shape_of(rule: Rule) -> str:
    """A key that is the same for every variant of a rule, whether its numbers are params or written out."""
    tree, blank = _tree(rule), number(0)
    return fold([tree], lambda node, args: blank if node.kind is Kind.CONSTANT else node.with_args(args))[
        tree
    ].key.hex()[:16]


def bind(expr: Expr, values: Values) -> Expr:
    """The expression with each param, and each sum of constants, replaced by its number."""
    fixed = constants([expr], values)

    def bound(node: Expr, args: list[Expr]) -> Expr:
        return number(float(fixed[node])) if node in fixed and node.op is not Op.NUMBER else node.with_args(args)

    return fold([expr], bound)[expr]


def fingerprint(rule: Rule, values: Values) -> str:
    """The SHA-256 of the canonical rule with its values bound."""
    return bind(_tree(rule), values).key.hex()


def _mix(words: Words) -> Words:
    """The finaliser of SplitMix64 (Steele, Lea and Flood, 2014)."""
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))


def variant_hashes(grid: Grid) -> Words:
    """A 64-bit hash of each variant, in grid order, with no Python run per variant.

    A param hashes as its value does, so a variant has one hash in every grid and with its numbers written out.
    """
    tree = _tree(grid.rule)
    fixed = constants([tree], grid.values)

    def hashed(node: Expr, args: list[Words]) -> Words:
        if node.kind is Kind.CONSTANT:
            value = np.where(np.isnan(fixed[node]), np.nan, fixed[node] + 0.0)  # one NaN and one zero, on any machine
            return _mix(np.atleast_1d(value).view(np.uint64))
        state = np.frombuffer(hashlib.sha256(f"{node.op}:{node.name}".encode()).digest()[:8], "<u8")
        for arg in args:
            state = state + _mix(arg) if node.op in UNORDERED else _mix(state) + arg
        return _mix(state)

    return np.broadcast_to(fold([tree], hashed)[tree], grid.shape or (1,)).flatten()
