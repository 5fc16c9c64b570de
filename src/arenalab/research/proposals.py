"""Which rule the search tries at each step: every idea alone, and then changes to the best rules.

A step's random choices depend only on the seed and the step's number, so a search can be repeated and resumed.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from arenalab.ir.fingerprint import shape_of
from arenalab.ir.rule import Rule
from arenalab.judge.research import NodeScorer
from arenalab.languages.arena.parser import parse
from arenalab.languages.arena.writer import frozen
from arenalab.languages.pine import is_pine
from arenalab.ledger import tree
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Node
from arenalab.research.ideas import ideas_for, typical_move
from arenalab.research.mutations import Mutator
from arenalab.research.survey import survey

CLEAR_GAIN = 0.1  # in points of score: a smaller gain does not show that the search is still improving
_BRANCH_SHARES = (0.5, 0.25, 0.15)  # how often each of the three best branches is mutated; otherwise a fresh idea is
_RESIZED_SHARE = 0.2  # of the changes, under a limit on drawdown
_SUBMITTED_EVERY = 8  # one step in so many goes to the AI's latest kept script
_MOST_CHANGES = 5  # in one step


@dataclass
class Beam:
    """The best kept node of each of the few best branches, and the latest kept node that was submitted.

    `record` is the latest node that clearly beat the one that held the record before it.
    """

    best: list[Node] = field(default_factory=list)
    submitted: Node | None = None
    seen: int = 0
    record: Node | None = None

    def to_beat(self, parent: Node | None) -> float:
        """The score that a rule made from this parent must pass to matter. A fresh idea must get into the beam."""
        if parent:
            return parent.score
        return self.best[-1].score if len(self.best) == len(_BRANCH_SHARES) else 0.0

    def refresh(self, ledger: Ledger, key: str) -> None:
        for node in tree.kept(ledger, key, self.seen):
            if not self.record or node.score >= self.record.score + CLEAR_GAIN:
                self.record = node
            if node.step is None and is_pine(node.script):  # the search can vary only ArenaScript
                self.seen = node.id
                continue
            ranked = sorted([*self.best, node], key=tree.rank, reverse=True)
            firsts = [each for k, each in enumerate(ranked) if all(each.root != above.root for above in ranked[:k])]
            self.best, self.seen = firsts[: len(_BRANCH_SHARES)], node.id
            self.submitted = node if node.step is None else self.submitted


class Proposal(NamedTuple):
    """A rule to try, the node that it was made from, and the change in words."""

    rule: Rule
    parent: Node | None
    note: str

    @property
    def only_retunes(self) -> bool:
        """Whether the rule differs from its parent in numbers alone."""
        return self.parent is not None and shape_of(self.rule) == shape_of(_variant_of(self.parent))


class Proposer:
    """Proposes the rule for each step."""

    def __init__(self, scorer: NodeScorer, survey_seed: int) -> None:
        bars = max((window.bars for window in scorer.universe.windows), key=lambda each: (each.timeframe, len(each)))
        self.ideas, self.move = ideas_for(bars), typical_move(bars)
        self.limits = scorer.limits
        rules = [allowed for rule in survey(self.ideas) if (allowed := self.limits.allowed_part(rule))]
        self.survey = [rules[k] for k in np.random.default_rng(survey_seed).permutation(len(rules))]

    def propose(self, seed: int, step: int, beam: Beam, grid_size: int) -> Iterator[Proposal]:
        """The rule to try at this step, and then the same with one more change after another."""
        if step < len(self.survey):
            yield Proposal(self.survey[step], None, "Survey.")
            return
        mutator = Mutator(np.random.default_rng([seed, step]), self.ideas, self.move, grid_size)
        branch = int(np.searchsorted(np.cumsum(_BRANCH_SHARES), mutator.rng.random()))
        parent = beam.best[branch] if branch < len(beam.best) else None
        if beam.submitted and step % _SUBMITTED_EVERY == 0:
            parent = beam.submitted
        if parent:
            rule = _variant_of(parent)
        else:
            rule = mutator.one_of(self.survey)
            rule = frozen(rule, mutator.any_values(rule))
        notes = []
        for _ in range(_MOST_CHANGES):
            if self.limits.max_drawdown and mutator.rng.random() < _RESIZED_SHARE:
                rule, note = mutator.resize(rule), "Trade a smaller size."
            else:
                rule, note = mutator.mutate(rule, both_sides=self.limits.side in (None, "both"))
            notes.append(note)
            yield Proposal(rule, parent, " ".join(dict.fromkeys(notes)))
            rule = frozen(rule, mutator.any_values(rule))


@lru_cache(maxsize=16)
def _variant_of(node: Node) -> Rule:
    return frozen(parse(node.script), json.loads(node.params))
