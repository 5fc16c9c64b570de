"""Tries many grids of a search at once. It counts them all, but replays and stores only those that may lead."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from arenalab.core.grid_hashes import HashFormula
from arenalab.ir.fingerprint import shape_of, variant_hashes
from arenalab.ir.grid import Grid
from arenalab.ir.rule import Rule
from arenalab.judge.research import Candidate, NodeScorer, parts_of
from arenalab.judge.runs.screening import Screen, Screened
from arenalab.judge.runs.workers import Pending, Submit, workers
from arenalab.judge.thresholds import PENALTY
from arenalab.judge.universe import Universe
from arenalab.languages.arena.parser import parse
from arenalab.languages.arena.writer import frozen_script, script_of
from arenalab.ledger.records import Node


class Entry(NamedTuple):
    """A rule in a generation. It is worth a replay only if its score may pass `to_beat`."""

    rule: Rule
    parent: Node | None
    note: str
    to_beat: float


class _Swept(NamedTuple):
    entry: Entry
    script: str
    found: Screened
    parts: int

    def lead(self, figure: float) -> float:
        """By how much a training score would pass the one to beat, after the penalty."""
        return figure - PENALTY * self.parts - self.entry.to_beat


@dataclass(eq=False)
class Generations:
    """`add` starts the sweep of one rule's grid, and `commit` ends the generation."""

    scorer: NodeScorer
    screen: Screen
    submit: Submit
    _pending: list[tuple[Entry, str, Pending]] = field(default_factory=list)
    _trade_hashes: dict[int, int | None] = field(default_factory=dict)  # of parents, by their row's id

    @classmethod
    @contextmanager
    def on(cls, device: str, scorer: NodeScorer) -> Iterator["Generations"]:
        """Generations that are swept on `auto`, `cpu`, `cuda` or `dask`."""
        limited = bool(scorer.limits.given.keys() - {"side"})
        screen = Screen(scorer.universe, scorer.sealed_bars, limited, "cpu" if device == "dask" else device)
        with workers(screen, device, scorer.progress) as submit:
            yield cls(scorer, screen, submit)

    def new_share(self, rule: Rule, most_grids: int) -> float:
        """The share of the rule's grid that is not counted yet, or 0 once its shape has had `most_grids` grids.

        The rule need not be valid.
        """
        scorer, shape = self.scorer, shape_of(rule)
        if self._reads_references(rule) and scorer.refusal(rule):
            return 0.0
        if (universe := self._universe(rule)).grids_tried(scorer.ledger, shape) >= most_grids:
            return 0.0
        hashes = variant_hashes(Grid(rule, tuple(param.values() for param in rule.params)))
        return universe.uncounted(scorer.ledger, shape, hashes, scorer.seen) / len(hashes)

    def add(self, entry: Entry) -> None:
        script, share = script_of(entry.rule), self._universe(entry.rule).pooled_share(self.scorer.ledger)
        if self._reads_references(entry.rule):  # the workers hold no other markets
            pending: Pending = partial(self._screen(entry.rule).sweep, script, share, self.scorer.progress)
        else:
            pending = self.submit(script, share)
        self._pending.append((entry, script, pending))

    def commit(self, step: int) -> bool:
        """Count every grid and store the leaders' nodes, in one transaction. Return whether there was anything new.

        The nodes carry the generation's last `step`. If none leads, the nearest is stored, so that the tree always has
        the session's count of attempts and the step at which to go on.
        """
        pending, self._pending = self._pending, []
        swept = [
            _Swept(entry, script, found, parts_of(entry.rule))
            for entry, script, result in pending
            if (found := result())
        ]
        if not swept:
            return False
        scorer, ledger = self.scorer, self.scorer.ledger
        candidates = list(self._leaders(swept))
        if not candidates:
            nearest = max(swept, key=lambda each: each.lead(each.found.estimate))
            candidates = [self._scored(nearest, Grid.whole(parse(nearest.script)))]
        with ledger.transaction():
            scorer.check_running()
            unstored = total = sum(map(self._count, swept))
            for candidate in candidates:
                if scorer.store(candidate, step, unstored).new:
                    unstored = 0
        return total > 0

    def _leaders(self, swept: list[_Swept]) -> Iterator[Candidate]:
        """Replay the chosen variant of each grid that may beat its rival, once for each list of trades."""
        replayed = set()
        for each in swept:
            parent, found, parts = each.entry.parent, each.found, each.parts
            if each.lead(found.upper_bound) <= 0 or (key := (found.trade_hash, parts)) in replayed:
                continue
            if parent and parts >= parent.parts and found.trade_hash == self._trade_hash(parent):
                continue
            replayed.add(key)
            grid = Grid.whole(parse(each.script))
            if not self.screen.limited:
                grid = Grid.single(grid.rule, grid.variant(found.chosen))
            if not self.scorer.knows(grid):
                yield self._scored(each, grid)

    def _scored(self, swept: _Swept, grid: Grid) -> Candidate:
        return self.scorer.score(grid, swept.entry.parent, swept.entry.note, own=True)

    def _count(self, swept: _Swept) -> int:
        found, scorer, universe = swept.found, self.scorer, self._universe(swept.entry.rule)
        hashes = HashFormula.unpacked(found.formula).hashes()
        universe.show_references(scorer.ledger, scorer.session.key)
        return universe.count_shape(scorer.ledger, found.shape, hashes, found.sample, scorer.seen, found.formula).new

    def _trade_hash(self, node: Node) -> int | None:
        """What stands for the trades of a node's variant, which was counted with it."""
        if node.id not in self._trade_hashes:
            rule = parse(node.script)
            found = self._screen(rule).sweep(frozen_script(rule, json.loads(node.params)), 0.0, self.scorer.progress)
            self._trade_hashes[node.id] = found.trade_hash if found else None
        return self._trade_hashes[node.id]

    def _reads_references(self, rule: Rule) -> bool:
        return bool(rule.references(self.screen.universe.windows[0].bars.timeframe))

    def _universe(self, rule: Rule) -> Universe:
        return self.scorer.universe_for(rule) if self._reads_references(rule) else self.screen.universe

    def _screen(self, rule: Rule) -> Screen:
        return replace(self.screen, universe=self._universe(rule))
