"""The hashes that tell whether two rules are the same: fingerprints, shape keys and variant hashes.

All three hash one canonical tree of the rule. It ignores the rule's name, comments, layout, `let` and param names,
the order of `and` and `or` operands, and which way round a comparison is written.

The ledger stores these hashes, so the tree of a rule that can be written today must never change. The first
release's fields have numbers positions in it. Any other field is appended under its name, and only when it is not at
its default. So a new field needs no change here, and its name and default are frozen once it is released.
"""

import hashlib
from collections.abc import Collection
from dataclasses import MISSING, fields, is_dataclass
from functools import lru_cache
from typing import Any

from arenalab.core.arrays import Words
from arenalab.core.grid_hashes import HashFormula, Part
from arenalab.ir.arithmetic import Values, constants
from arenalab.ir.expr import MIRRORED, UNORDERED, Expr, Kind, Op, fold, joined, number, record, rewrite
from arenalab.ir.grid import Grid
from arenalab.ir.rule import Amount, Rule, Side

RULE_LABELS = ("name", "params", "lets", "asset", "timeframe", "text", "lines", "constraints", "notes")
"""The fields of `Rule` that no hash includes. A param counts through its value, wherever a side reads it."""
_PINE_LABELS = ("script", "failure", "programs")  # a Pine rule's `identity` stands for these

_POSITIONAL_IN_RULE = ("capital", "long", "short")
_POSITIONAL_IN_AMOUNT = ("value", "measure")
_POSITIONAL_IN_SIDE = (
    *("entry", "size", "exit", "stop_loss", "take_profit", "trailing_stop"),
    *("timeout", "cooldown", "arm_next_bar", "signal_exit"),
)
_NOTHING = record((), "nothing")


def _node(value: Any) -> Expr:
    """The value of a field as a node. A type that has no canonical form is a TypeError."""
    match value:
        case None:
            return _NOTHING
        case Expr():
            return value
        case Amount():
            return record((value.value, *_named_fields(value, _POSITIONAL_IN_AMOUNT)), value.measure)
        case Side():
            return _side_node(value)
        case bool() | int() | float():
            return number(value)
        case str():
            return record((), f"text {value}")
        case tuple():
            return record(map(_node, value), "list")
        case _ if is_dataclass(value):
            return record(_named_fields(value, ()), "group")
    raise TypeError(f"a {type(value).__name__} cannot be part of a fingerprint")


def _named_fields(owner: Any, skipped: Collection[str]) -> tuple[Expr, ...]:
    """A named record for each field of a dataclass that is not at its default, in order of name."""
    records = []
    for field in fields(owner):
        if field.name not in skipped:
            default = field.default if field.default_factory is MISSING else field.default_factory()
            if (value := getattr(owner, field.name)) != default:
                records.append(record([_node(value)], f"field {field.name}"))
    return tuple(sorted(records, key=lambda node: node.name))


def _side_node(side: Side) -> Expr:
    values = {name: getattr(side, name) for name in _POSITIONAL_IN_SIDE}
    values["cooldown"] = side.cooldown or number(0)  # no cooldown is the same as one of 0 bars
    values["arm_next_bar"] = side.arm_next_bar and bool(side.anchored)  # it does nothing without a distance
    return record((*map(_node, values.values()), *_named_fields(side, _POSITIONAL_IN_SIDE)), "side")


def _canonical_comparison(node: Expr) -> Expr:
    """A comparison written with `>`, `>=` or `crosses above` alone. Any other node is returned as it is."""
    if node.op in (Op.EQUALS, Op.DIFFERS):  # a == b is a >= b and b >= a, in which the order of a and b is lost
        join, comparison = (Op.AND, Op.AT_LEAST) if node.op is Op.EQUALS else (Op.OR, Op.ABOVE)
        return joined(join, (Expr(comparison, node.args), Expr(comparison, node.args[::-1])))
    swap = node.op in (Op.BELOW, Op.AT_MOST, Op.CROSSES_BELOW)
    return Expr(MIRRORED[node.op], node.args[::-1]) if swap else node


def _canonical_tree(rule: Rule) -> Expr:
    named = _named_fields(rule, (*_POSITIONAL_IN_RULE, *RULE_LABELS, *_PINE_LABELS))
    return _cached_tree(rule.capital, rule.long, rule.short, named)


@lru_cache(maxsize=128)
def _cached_tree(capital: float, long: Side | None, short: Side | None, named: tuple[Expr, ...]) -> Expr:
    return rewrite(record((number(capital), _node(long), _node(short), *named), "rule"), _canonical_comparison)


def shape_of(rule: Rule) -> str:
    """The shape key: 16 hex digits that hash the rule with every number blanked.

    It is the same for every variant of a rule, whether its numbers are params or written out.
    """
    return _shape_of_tree(_canonical_tree(rule))


@lru_cache(maxsize=128)
def _shape_of_tree(tree: Expr) -> str:
    blank = number(0)
    blanked = fold([tree], lambda node, args: blank if node.kind is Kind.CONSTANT else node.with_args(args))
    return blanked[tree].key.hex()[:16]


def bind(expr: Expr, values: Values) -> Expr:
    """The expression with each param, and all arithmetic on constants, replaced by its number."""
    numbers = constants([expr], values)

    def bound(node: Expr, args: list[Expr]) -> Expr:
        needs_value = node in numbers and node.op is not Op.NUMBER
        return number(float(numbers[node])) if needs_value else node.with_args(args)

    return fold([expr], bound)[expr]


def fingerprint(rule: Rule, values: Values) -> str:
    """The SHA-256, in hex, of one variant: the canonical tree with each param replaced by its value."""
    return bind(_canonical_tree(rule), values).key.hex()


def variant_hashes(grid: Grid) -> Words:
    """A 64-bit hash of each variant, shape (variants,), in grid order. The whole grid is hashed at once in NumPy.

    A param hashes as its value does, so a variant has one hash in every grid and with its numbers written out.
    """
    return hash_formula(grid).hashes()


def hash_formula(grid: Grid) -> HashFormula:
    """The formula that gives the grid's `variant_hashes`."""
    tree, formula = _canonical_tree(grid.rule), HashFormula(grid.shape)
    numbers = constants([tree], grid.values)

    def hashed(node: Expr, args: list[Part]) -> Part:
        if node.kind is Kind.CONSTANT:
            return formula.number(numbers[node])
        return formula.operation(_state_of(node.op, node.name), node.op in UNORDERED, args)

    formula.root = fold([tree], hashed)[tree]
    return formula


@lru_cache(maxsize=1024)
def _state_of(op: Op, name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"{op}:{name}".encode()).digest()[:8], "little")
