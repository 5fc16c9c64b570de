"""The order in which a rule's nodes are computed, and the memory that this takes.

A node runs once for each distinct value of the params that it reads, and each result takes one row: a series has a
float a bar, and a condition a bit a bar. A plan does not depend on the params' values.
"""

import math
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from arenalab.ir.expr import MIRRORED, Expr, Kind, Op, fold, rewrite
from arenalab.passes.expand import as_series


class RowCounts(NamedTuple):
    """How many rows of each kind a plan needs at once."""

    series: int
    bits: int


class _RowChange(NamedTuple):
    """A node takes its rows (`sign` is 1) or frees them (-1)."""

    sign: int
    is_condition: bool
    params: frozenset[str]  # those that the node reads


@dataclass(frozen=True)
class Step:
    """Nodes computed together: one node, or all the comparisons of one pair. Then the rows of `frees` are reused."""

    nodes: tuple[Expr, ...]
    frees: tuple[Expr, ...]


@lru_cache(maxsize=256)
def oriented(expr: Expr) -> Expr:
    """Turn each comparison so that a series is on its left, and `a < b` has the same pair as `b > a`."""

    def turn(node: Expr) -> Expr:
        if node.op not in MIRRORED:
            return node
        left, right = sorted(node.args, key=lambda arg: (arg.kind is Kind.CONSTANT, arg.key))
        return Expr(node.op if left == node.args[0] else MIRRORED[node.op], (as_series(left), right))

    return rewrite(expr, turn)


class Plan:
    """The steps that compute some expressions, which `expand` and `oriented` have prepared.

    Consecutive tiles of a sweep differ in one param, `inner_param`. The first `cached_steps` steps do not read it. What
    later steps need of them is never freed, so they run once for all such tiles.
    """

    def __init__(self, roots: Iterable[Expr], inner_param: str | None = None) -> None:
        kept = set(roots := list(roots))
        self.inner_param = inner_param
        self.params_read: dict[Expr, frozenset[str]] = fold(
            roots, lambda node, args: frozenset([node.name] if node.op is Op.PARAM else []).union(*args)
        )
        together: dict[object, list[Expr]] = {}
        for node in self.params_read:
            together.setdefault(node.args if node.op in MIRRORED else node, []).append(node)
        groups = sorted(together.values(), key=lambda nodes: inner_param in self.params_read[nodes[0]])
        self.cached_steps = sum(inner_param not in self.params_read[nodes[0]] for nodes in groups) if inner_param else 0
        made_at = {node: index for index, nodes in enumerate(groups) for node in nodes}
        last_use = {arg: index for index, nodes in enumerate(groups) for arg in nodes[0].args}
        frees: list[list[Expr]] = [[] for _ in groups]
        for node, index in last_use.items():
            if node not in kept and node.kind is not Kind.CONSTANT and not made_at[node] < self.cached_steps <= index:
                frees[index].append(node)
        self.steps = [Step(tuple(nodes), tuple(free)) for nodes, free in zip(groups, frees, strict=True)]
        self._row_changes = [
            _RowChange(sign, node.kind is Kind.CONDITION, self.params_read[node])
            for step in self.steps
            for sign, nodes in ((1, step.nodes), (-1, step.frees))
            for node in nodes
            if node.kind is not Kind.CONSTANT
        ]

    def combinations(self, sizes: Mapping[str, int]) -> dict[frozenset[str], int]:
        """For each set of params that some node reads, how many values they take together. Each has `sizes` values."""
        return {names: math.prod(sizes[name] for name in names) for names in set(self.params_read.values())}

    def peak_rows(self, sizes: Mapping[str, int], most: int = sys.maxsize) -> RowCounts:
        """The most rows in use at once, if each param has `sizes` values and no node takes more than `most` rows."""
        counts, in_use, peak = self.combinations(sizes), [0, 0], [0, 0]
        for sign, is_condition, params in self._row_changes:
            in_use[is_condition] += sign * min(most, counts[params])
            peak[is_condition] = max(peak[is_condition], in_use[is_condition])
        return RowCounts(*peak)
