"""The search loop: try every idea alone, then keep mutating the best rules.

Each step's random choices depend only on the seed and the step's number, so a search can be repeated and resumed.
"""

import json
import time
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from arenalab.core.errors import Code, LabError
from arenalab.core.progress import Progress
from arenalab.ir.grid import Grid
from arenalab.ir.rule import Rule
from arenalab.judge.research import NodeScorer
from arenalab.languages.arena.parser import parse
from arenalab.languages.arena.writer import frozen, script_of
from arenalab.languages.pine import is_pine
from arenalab.ledger import tree
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Node, Session
from arenalab.research import background
from arenalab.research.ideas import ideas_for, typical_move
from arenalab.research.mutations import Mutator
from arenalab.research.survey import survey

_BRANCH_SHARES = (0.5, 0.25, 0.15)  # how often each of the three best branches is mutated; otherwise a fresh idea is
_RESIZED_SHARE = 0.2  # of the changes, under a limit on drawdown
_SUBMITTED_EVERY = 8  # one step in so many goes to the AI's latest kept script
_IDLE_STEPS_PER_MUTATION, _MAX_EXTRA_MUTATIONS = 3, 4
_MAX_IDLE_STEPS = 5000  # steps in a row with nothing new, after which there is nothing left to try
_STOPS = (Code.CANCELLED, Code.SESSION_CLOSED)


@dataclass
class _Beam:
    """The best kept node of each of the few best branches, and the latest kept node that was submitted."""

    best: list[Node] = field(default_factory=list)
    submitted: Node | None = None
    seen: int = 0

    def refresh(self, ledger: Ledger, key: str) -> None:
        for node in tree.kept(ledger, key, self.seen):
            if node.step is None and is_pine(node.script):  # the search can vary only ArenaScript
                self.seen = node.id
                continue
            ranked = sorted([*self.best, node], key=tree.rank, reverse=True)
            firsts = [each for k, each in enumerate(ranked) if all(each.root != above.root for above in ranked[:k])]
            self.best, self.seen = firsts[: len(_BRANCH_SHARES)], node.id
            self.submitted = node if node.step is None else self.submitted


class _Proposal(NamedTuple):
    """A rule to try, the node that it was made from, and the change in words."""

    rule: Rule
    parent: Node | None
    note: str


class _Proposer:
    """Proposes the rule for each step."""

    def __init__(self, scorer: NodeScorer, survey_seed: int) -> None:
        bars = max((window.bars for window in scorer.universe.windows), key=lambda each: (each.timeframe, len(each)))
        self.ideas, self.move = ideas_for(bars), typical_move(bars)
        self.limits = scorer.limits
        rules = [allowed for rule in survey(self.ideas) if (allowed := self.limits.allowed_part(rule))]
        self.survey = [rules[k] for k in np.random.default_rng(survey_seed).permutation(len(rules))]

    def propose(self, seed: int, step: int, beam: _Beam, idle: int) -> _Proposal:
        """The rule to try at this step. After more `idle` steps in a row with nothing new, it mutates further."""
        if step < len(self.survey):
            return _Proposal(self.survey[step], None, "Survey.")
        mutator = Mutator(np.random.default_rng([seed, step]), self.ideas, self.move)
        branch = int(np.searchsorted(np.cumsum(_BRANCH_SHARES), mutator.rng.random()))
        parent = beam.best[branch] if branch < len(beam.best) else None
        if beam.submitted and step % _SUBMITTED_EVERY == 0:
            parent = beam.submitted
        if parent:
            rule, values = parse(parent.script), json.loads(parent.params)
        else:
            rule = mutator.one_of(self.survey)
            values = mutator.any_values(rule)
        notes = []
        for _ in range(1 + min(idle // _IDLE_STEPS_PER_MUTATION, _MAX_EXTRA_MUTATIONS)):
            rule = frozen(rule, values)
            if self.limits.max_drawdown and mutator.rng.random() < _RESIZED_SHARE:
                rule, note = mutator.resize(rule), "Trade a smaller size."
            else:
                rule, note = mutator.mutate(rule, both_sides=self.limits.side in (None, "both"))
            notes.append(note)
            values = mutator.any_values(rule)
        return _Proposal(rule, parent, " ".join(dict.fromkeys(notes)))


def search(ledger: Ledger, run: Session, progress: Progress) -> Exception | None:
    """Search until the run's limits are met, then open the session again. Return what stopped it early, if anything."""
    problem = None
    try:
        _search(ledger, run, progress)
    except LabError as error:
        problem = None if error.code in _STOPS else f"The search stopped early. {error.message} {error.hint}"
        return error
    except Exception as error:
        problem = f"The search stopped early: {type(error).__name__}. See {ledger.home.log_error('research', error)}."
        return error
    finally:
        background.end(ledger, run, problem)
    return None


def _search(ledger: Ledger, run: Session, progress: Progress) -> None:
    scorer, beam = NodeScorer(ledger, run, Progress(cancelled=progress.cancelled)), _Beam()
    proposer = _Proposer(scorer, ledger.rows(Session, key=run.key, state="running")[0].seed or 0)
    began, before = time.time(), tree.attempts(ledger, run.key)
    step = idle_from = tree.next_step(ledger, run.key)
    while step - idle_from < _MAX_IDLE_STEPS:
        done = tree.attempts(ledger, run.key)
        room = run.attempt_limit - done if run.attempt_limit else None
        if (room is not None and room <= 0) or (run.deadline and time.time() >= run.deadline):
            return
        beam.refresh(ledger, run.key)
        shares = [(done - before) / (run.attempt_limit - before)] if run.attempt_limit else []
        shares += [(time.time() - began) / (run.deadline - began)] if run.deadline else []
        leader = f"best score {beam.best[0].score:.2f}" if beam.best else "nothing kept yet"
        progress.step(max(shares), 1, f"{done:,} attempts, {leader}")

        rule, parent, note = proposer.propose(run.seed or 0, step, beam, step - idle_from)
        if (grid := _grid(rule, room)) and not scorer.refusal(grid.rule) and not scorer.knows(grid):
            scorer.grow(grid, parent, note, step, spare_attempt=room is None or room > grid.size)
            idle_from = step + 1
        step += 1


def _grid(rule: Rule, room: int | None) -> Grid | None:
    """The rule's grid, cut to the attempts that are left. None if the mutation made no valid script."""
    try:
        grid = Grid.whole(parse(script_of(rule)))
    except LabError:
        return None
    while room and grid.size > room:
        longest = int(np.argmax(grid.shape))
        grid = grid.box([slice(size - (k == longest)) for k, size in enumerate(grid.shape)])
    return grid
