"""The search loop. It takes its first steps one by one, and later ones in generations of many steps."""

import time
from contextlib import ExitStack
from itertools import islice

import numpy as np

from arenalab.core.errors import Code, LabError
from arenalab.core.progress import Progress
from arenalab.ir.grid import Grid
from arenalab.ir.rule import Rule
from arenalab.judge.generations import Entry, Generations
from arenalab.judge.research import NodeScorer
from arenalab.languages.arena.parser import parse
from arenalab.languages.arena.writer import script_of
from arenalab.ledger import tree
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Session
from arenalab.research import background
from arenalab.research.proposals import CLEAR_GAIN, Beam, Proposal, Proposer

SINGLE_STEPS = 400  # at first nearly every other step finds a better rule, on which the next should build
_SINGLE_GRID, _GENERATION_GRID = 400, 3000  # about how many variants a step tries
_LEAST_NEW = 0.75  # of a grid in a generation: the rest has been counted, and is swept again for nothing
# The grids of one shape, and of a parent's own. Without a limit, telling what is new would slow down all night.
_MOST_GRIDS, _MOST_RETUNES = 25, 300
_LEAST_ROOM = 10_000  # attempts left, under which a generation could overrun the limit
_STEPS_FOR_EACH_IN_GENERATION, _LARGEST_GENERATION = 40, 64
_GENERATION_BARS = 2_000_000  # its steps times the bars, so that it ends within seconds
_IDLE_STEPS_PER_CHANGE = 3  # after so many single steps in a row with nothing new, a step makes one more change
_MAX_IDLE_STEPS = 5000  # steps in a row with nothing new, after which there is nothing left to try
_STOPS = (Code.CANCELLED, Code.SESSION_CLOSED)


def search(ledger: Ledger, run: Session, progress: Progress) -> Exception | None:
    """Search until the run's limits are met, then open the session again. Return what stopped it early, if anything."""
    problem = None
    try:
        problem = _Search(ledger, run, progress).run_to_limit()
    except LabError as error:
        problem = None if error.code in _STOPS else f"The search stopped early. {error.message} {error.hint}"
        return error
    except Exception as error:
        problem = f"The search stopped early: {type(error).__name__}. See {ledger.home.log_error('research', error)}."
        return error
    finally:
        background.end(ledger, run, problem)
    return None


class _Search:
    """One run of the search. All that decides its next step is in the ledger."""

    def __init__(self, ledger: Ledger, run: Session, progress: Progress) -> None:
        self.ledger, self.run, self.progress, self.beam = ledger, run, progress, Beam()
        self.scorer = NodeScorer(ledger, run, Progress(cancelled=progress.cancelled))
        self.proposer = Proposer(self.scorer, ledger.rows(Session, key=run.key, state="running")[0].seed or 0)
        self.began, self.before = time.time(), tree.attempts(ledger, run.key)
        self.step = self.idle_from = tree.next_step(ledger, run.key)

    def run_to_limit(self) -> str | None:
        """Search until a limit is met. If that is the run's patience, return a sentence that says so."""
        run, generations = self.run, None
        with ExitStack() as workers:
            while self.step - self.idle_from < _MAX_IDLE_STEPS and not self._out_of_time():
                done = tree.attempts(self.ledger, run.key)
                room = run.attempt_limit - done if run.attempt_limit else None
                if room is not None and room <= 0:
                    break
                self.beam.refresh(self.ledger, run.key)
                if stalled := self._stalled(done):
                    return stalled
                self._report(done)
                if self.step < SINGLE_STEPS or (room is not None and room < _LEAST_ROOM):
                    self._take_step(room)
                    continue
                generations = generations or workers.enter_context(Generations.on(run.device or "auto", self.scorer))
                self._take_generation(generations, room)
        return None

    def _stalled(self, done: int) -> str | None:
        since = done - (self.beam.record.in_session if self.beam.record else 0)
        if not self.run.patience or since < self.run.patience:
            return None
        return f"The search stopped because its best score has not risen by {CLEAR_GAIN} in {since:,} attempts."

    def _out_of_time(self) -> bool:
        return bool(self.run.deadline and time.time() >= self.run.deadline)

    def _report(self, done: int) -> None:
        limit, deadline, best = self.run.attempt_limit, self.run.deadline, self.beam.best
        shares = [(done - self.before) / (limit - self.before)] if limit else []
        shares += [(time.time() - self.began) / (deadline - self.began)] if deadline else []
        leader = f"best score {best[0].score:.2f}" if best else "nothing kept yet"
        self.progress.step(max(shares, default=0), 1, f"{done:,} attempts, {leader}")

    def _take_step(self, room: int | None) -> None:
        """Try one grid, and store its node."""
        changes = 1 + (self.step - self.idle_from) // _IDLE_STEPS_PER_CHANGE
        proposals = self.proposer.propose(self.run.seed or 0, self.step, self.beam, _SINGLE_GRID)
        *_, (rule, parent, note) = islice(proposals, changes)
        if (grid := _grid(rule, room)) and not self.scorer.refusal(grid.rule) and not self.scorer.knows(grid):
            self.scorer.grow(grid, parent, note, self.step, spare_attempt=room is None or room > grid.size)
            self.idle_from = self.step + 1
        self.step += 1

    def _take_generation(self, generations: Generations, room: int | None) -> None:
        """Try many grids that are made from the same beam. Each step changes its rule until it is mostly new."""
        bars = sum(len(window.bars) for window in self.scorer.universe.windows)
        size = max(1, min(self.step // _STEPS_FOR_EACH_IN_GENERATION, _LARGEST_GENERATION, _GENERATION_BARS // bars))
        for _ in range(size):
            proposals = self.proposer.propose(self.run.seed or 0, self.step, self.beam, _GENERATION_GRID)
            self.step += 1
            if new := next((each for each in proposals if _is_worth_a_sweep(each, generations)), None):
                if room is not None and (room := room - new.rule.variants - 1) < 0:  # 1 for a late backtest
                    break
                generations.add(Entry(*new, self.beam.to_beat(new.parent)))
        if generations.commit(self.step - 1):
            self.idle_from = self.step


def _is_worth_a_sweep(proposal: Proposal, generations: Generations) -> bool:
    return generations.new_share(proposal.rule, _MOST_RETUNES if proposal.only_retunes else _MOST_GRIDS) >= _LEAST_NEW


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
