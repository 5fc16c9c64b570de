"""The 64-bit hashes of a grid's variants, as a short formula that gives them all.

The ledger stores hashes and such formulas, so neither the arithmetic nor the packed form may ever change.
"""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from arenalab.core.arrays import Floats, Words

Hash = TypeVar("Hash", int, Words)
_MASK = 2**64 - 1


class Varying(NamedTuple):
    """A part of a rule whose hash differs between variants. It is the result of the formula's step `step`."""

    step: int


Part = int | Varying
"""The hash of a part of a rule: a number if all variants share it."""


class _Operation(NamedTuple):
    """A step that hashes an operation: its own `state`, and then each of its parts."""

    state: int
    unordered: bool
    parts: Sequence[Part]


@dataclass(eq=False)
class HashFormula:
    """Built from a rule's leaves up, by `number` and `operation`. `root` is the whole rule, and `shape` the grid's."""

    shape: tuple[int, ...]
    steps: list[Floats | _Operation] = field(default_factory=list)
    root: Part = 0

    def number(self, values: Floats) -> Part:
        """Add a number of the rule, with its values in a shape that broadcasts to the grid."""
        values = np.where(np.isnan(values), np.nan, values + 0.0)  # one NaN and one zero, on any machine
        return _mix(int(values.view(np.uint64).item())) if values.size == 1 else self._added(values)

    def operation(self, state: int, unordered: bool, parts: Sequence[Part]) -> Part:
        """Add an operation, which `state` tells from every other, on parts that were added before."""
        left: list[Part] = []
        for part in parts:
            if isinstance(part, int) and (unordered or not left):
                state = (state + _mix(part) if unordered else _mix(state) + part) & _MASK
            else:
                left.append(part)
        return self._added(_Operation(state, unordered, left)) if left else _mix(state)

    def _added(self, step: Floats | _Operation) -> Varying:
        self.steps.append(step)
        return Varying(len(self.steps) - 1)

    def hashes(self) -> Words:
        """Each variant's hash, shape (variants,), in grid order."""
        results: list[Words] = []

        def words(part: Part) -> Words:
            return np.array([part], np.uint64) if isinstance(part, int) else results[part.step]

        for step in self.steps:
            if isinstance(step, _Operation):
                state = words(step.state)
                for part in map(words, step.parts):
                    state = state + _mix(part) if step.unordered else _mix(state) + part
                results.append(_mix(state))
            else:
                results.append(_mix(step.view(np.uint64)))
        return np.broadcast_to(words(self.root), self.shape or (1,)).flatten()

    def packed(self) -> bytes:
        """The formula as compressed JSON. It takes a few hundred bytes, where the hashes take 8 for each variant."""
        steps = [step if isinstance(step, _Operation) else {"values": step.tolist()} for step in self.steps]
        return zlib.compress(json.dumps([self.shape, steps, self.root], separators=(",", ":")).encode(), 9)

    @classmethod
    def unpacked(cls, packed: bytes) -> "HashFormula":
        shape, steps, root = json.loads(zlib.decompress(packed))
        read: list[Floats | _Operation] = [
            np.array(step["values"], np.float64)
            if isinstance(step, dict)
            else _Operation(step[0], step[1], [*map(_part, step[2])])
            for step in steps
        ]
        return cls(tuple(shape), read, _part(root))


def _part(stored: int | list[int]) -> Part:
    return stored if isinstance(stored, int) else Varying(*stored)


def _mix(words: Hash) -> Hash:
    """The finaliser of SplitMix64 (Steele, Lea and Flood, 2014). An array wraps round by itself."""
    mixed: Any = words
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> shift)) * factor
        if isinstance(mixed, int):
            mixed &= _MASK
    return cast(Hash, mixed ^ (mixed >> 31))
