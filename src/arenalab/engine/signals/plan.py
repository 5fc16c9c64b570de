"""The order in which a rule's nodes are computed, and the memory that this takes.

Each distinct node runs once for each distinct value of the params that it reads. A plan does not depend on values.
"""

import math
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from arenalab.ir.expr import MIRRORED, Expr, Kind, Op, fold, rewrite
from arenalab.passes.expand import as_series


@dataclass(frozen=True)
class Step:
    """Nodes computed together: one node, or all the comparisons of one pair. Then the rows of `frees` are reused."""

    nodes: tuple[Expr, ...]
    frees: tuple[Expr, ...]


def oriented(expr: Expr) -> Expr:
    """Turn each comparison so that a series is on its left, and `a < b` has the same pair as `b > a`."""

    def turn(node: Expr) -> Expr:
        if node.op not in MIRRORED:
            return node
        left, right = sorted(node.args, key=lambda arg: (arg.kind is Kind.CONSTANT, arg.key))
        return Expr(node.op if left == node.args[0] else MIRRORED[node.op], (as_series(left), right))

    return rewrite(expr, turn)


class Plan:
    """The steps that compute some expanded and oriented expressions.

    The first `lasting` steps do not read the param `moving`. What later steps need of them is never freed, so tiles
    that differ in that param alone run them once.
    """

    def __init__(self, roots: Iterable[Expr], moving: str | None = None) -> None:
        kept = set(roots := list(roots))
        self.moving = moving
        self.reads: dict[Expr, frozenset[str]] = fold(
            roots, lambda node, args: frozenset([node.name] if node.op is Op.PARAM else []).union(*args)
        )
        together: dict[object, list[Expr]] = {}
        for node in self.reads:
            together.setdefault(node.args if node.op in MIRRORED else node, []).append(node)
        groups = sorted(together.values(), key=lambda nodes: moving in self.reads[nodes[0]])
        self.lasting = sum(moving not in self.reads[nodes[0]] for nodes in groups) if moving else 0
        made = {node: index for index, nodes in enumerate(groups) for node in nodes}
        last_use = {arg: index for index, nodes in enumerate(groups) for arg in nodes[0].args}
        frees: list[list[Expr]] = [[] for _ in groups]
        for node, index in last_use.items():
            if node not in kept and node.kind is not Kind.CONSTANT and not made[node] < self.lasting <= index:
                frees[index].append(node)
        self.steps = [Step(tuple(nodes), tuple(free)) for nodes, free in zip(groups, frees, strict=True)]
        self._changes = [
            (sign, node.kind is Kind.CONDITION, self.reads[node])
            for step in self.steps
            for sign, nodes in ((1, step.nodes), (-1, step.frees))
            for node in nodes
            if node.kind is not Kind.CONSTANT
        ]

    def counts(self, sizes: Mapping[str, int]) -> dict[frozenset[str], int]:
        """For each set of params that a node reads, how many values they take together."""
        return {names: math.prod(sizes[name] for name in names) for names in set(self.reads.values())}

    def peak_rows(self, sizes: Mapping[str, int], most: int = sys.maxsize) -> tuple[int, int]:
        """The rows of series and of bits alive at once, with `sizes` values a param and `most` rows a node."""
        counts, alive, peak = self.counts(sizes), [0, 0], [0, 0]
        for sign, kind, names in self._changes:
            alive[kind] += sign * min(most, counts[names])
            peak[kind] = max(peak[kind], alive[kind])
        return peak[0], peak[1]
