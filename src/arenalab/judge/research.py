"""Grows a session's tree by one node, for an AI's script and for the Lab's own alike."""

import hashlib
import json
from dataclasses import dataclass

from arenalab.core.arrays import Words
from arenalab.core.errors import Code, LabError
from arenalab.core.progress import Progress
from arenalab.data import datasets
from arenalab.data.datasets import Dataset
from arenalab.data.settings import Settings
from arenalab.ir.expr import MIRRORED, Op, walk
from arenalab.ir.fingerprint import variant_hashes
from arenalab.ir.grid import Grid
from arenalab.ir.rule import Rule
from arenalab.judge import results
from arenalab.judge.models import Attempts
from arenalab.judge.runs.pooling import run_on
from arenalab.judge.runs.selection import BestVariant, pick
from arenalab.judge.thresholds import WANTED_EVENTS
from arenalab.judge.training_window import DateRange
from arenalab.judge.universe import DatasetsWithCosts, Universe
from arenalab.ledger import tree
from arenalab.ledger.database import Ledger
from arenalab.ledger.documents import key_of
from arenalab.ledger.records import Node, NodeOutcome, Session
from arenalab.stats.skill import z_of

PENALTY = 0.75
_OWN_SHARE = 0.6  # of its score, that the z of a rule's unhedged returns must reach


def parts_of(rule: Rule) -> int:
    """The comparisons after the first, and the exits after the first. Each costs `PENALTY` of score."""
    comparisons = sum(node.op in MIRRORED or node.op is Op.REGIME for node in walk(rule.expressions()))
    exits = max(
        len(side.distances) + sum(map(bool, (side.exit, side.timeout, side.cooldown, side.signal_exit)))
        for side in rule.sides.values()
    )
    return max(comparisons - 1, 0) + max(exits - 1, 0)


def listed_in(ledger: Ledger, session: Session) -> DatasetsWithCosts:
    """Its datasets at the session's costs, or at their own where those are higher."""
    current, listed = datasets.current(ledger), []
    for dataset in datasets.distinct([Dataset.of(ledger, current[name]) for name in session.ids])[0]:
        own = dataset.version.costs
        raised = Settings(max(session.fee_bps, own.fee_bps), max(session.slippage_ticks, own.slippage_ticks))
        listed.append((dataset, raised.over(own)))
    return listed


@dataclass(frozen=True)
class ScoredNode:
    """`picked` is the run behind the node. `new` is false if the tree had this very grid already."""

    node: Node
    picked: BestVariant
    attempts: Attempts
    new: bool


class NodeScorer:
    """It holds training bars only."""

    def __init__(self, ledger: Ledger, session: Session, progress: Progress) -> None:
        self.ledger, self.session, self.progress = ledger, session, progress
        self.universe = Universe.of(ledger, listed_in(ledger, session), DateRange())
        self.sealed_bars = self.universe.sealed_bars(ledger)

    def knows(self, grid: Grid) -> bool:
        """Whether the tree has this very grid, on these bars."""
        return self.ledger.last(Node, grid=self._key(variant_hashes(grid))) is not None

    def _key(self, hashes: Words) -> str:
        return key_of("grid", self.session.key, self.universe.context, hashlib.sha256(hashes.data).hexdigest())

    def grow(self, grid: Grid, parent: Node | None, note: str, step: int | None = None) -> ScoredNode:
        """Score a grid, then count it and store its node in one transaction, so that a kill loses both or neither."""
        ledger, key = self.ledger, self.session.key
        picked = pick(self.universe, grid, self.sealed_bars, self.progress, quick=step is not None)
        search, run, parts = picked.search, picked.run, parts_of(grid.rule)
        grid_key = self._key(search.hashes)
        score = run.returns.firm_score() - PENALTY * parts
        outcome = _outcome(picked, (round(score, 9), -parts), parent)
        if outcome == "kept" and step is not None:
            outcome = self._second_look(run)
        with ledger.transaction():
            if tree.live_session(ledger, key).id != self.session.id and step is not None:
                raise LabError(Code.CANCELLED, "This search was stopped.")
            counted = self.universe.count(ledger, grid.rule, search.hashes, search.known.sample)
            if known := ledger.last(Node, grid=grid_key):
                return ScoredNode(known, picked, counted, new=False)
            last = tree.latest(ledger, key)
            number = last.number + 1 if last else 1
            node = Node(
                session=key,
                number=number,
                parent=parent.number if parent else None,
                root=parent.root if parent else number,
                step=step,
                grid=grid_key,
                script=grid.rule.text,
                params=json.dumps(dict(run.values)),
                note=note,
                score=score,
                parts=parts,
                validation=run.validation,
                expected_events=picked.expected_events,
                outcome=outcome,
                in_session=(last.in_session if last else 0) + counted.new,
                in_market=counted.total,
            )
            return ScoredNode(ledger.append(node), picked, counted, new=True)

    def _second_look(self, run: results.BacktestResult) -> NodeOutcome:
        """Two more vetoes for the Lab's own rules, since a blind search runs into rules that only seem to be good.

        One has its skill on top of a large standing bet on the market, which the gates of profit will not forgive.
        The other depends on the bar that it started on, as a fixed holding time that keeps in step with the week does.
        """
        if z_of(run.returns.x, run.returns.x) < _OWN_SHARE * run.score:
            return "no_edge"
        late = [(bars, round(0.7 * (len(bars) - 2)), costs) for bars, _, costs in self.universe.windows]
        return "kept" if run_on(run.rule, run.values, late, self.progress).score > 0 else "failed_validation"


def _outcome(picked: BestVariant, rank: tuple[float, int], parent: Node | None) -> NodeOutcome:
    """Validation is a veto and no ranking: choosing on so short a slice would throw most real edges away."""
    run = picked.run
    if picked.expected_events < WANTED_EVENTS if picked.sealed_bars else run.events < WANTED_EVENTS:
        return "few_events"
    if run.returns.firm_score() <= 0 or run.metrics.net_return <= 0:
        return "no_edge"
    if run.validation <= 0:
        return "failed_validation"
    return "no_better" if parent and parent.kept and rank <= tree.rank(parent) else "kept"
