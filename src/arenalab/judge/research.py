"""Scores and counts the scripts of a research session, both submitted ones and the search's own."""

import hashlib
from dataclasses import dataclass, replace

from arenalab.core.arrays import Words
from arenalab.core.errors import Code, LabError
from arenalab.core.progress import Progress
from arenalab.data import datasets
from arenalab.data.datasets import Dataset
from arenalab.data.settings import Settings
from arenalab.ir.expr import MIRRORED, Op, walk
from arenalab.ir.fingerprint import shape_of, variant_hashes
from arenalab.ir.grid import Grid
from arenalab.ir.rule import Rule
from arenalab.judge import references
from arenalab.judge.limits import Limits, trades_per_year
from arenalab.judge.models import Attempts
from arenalab.judge.pine import future
from arenalab.judge.pine.naming import numbers_in
from arenalab.judge.results import BacktestResult
from arenalab.judge.runs.pooling import run_markets
from arenalab.judge.runs.selection import BestVariant, best_variant
from arenalab.judge.thresholds import PENALTY, WANTED_EVENTS
from arenalab.judge.training_window import DateRange
from arenalab.judge.universe import DatasetsWithCosts, Universe
from arenalab.languages.pine_rules.rule import PineRule
from arenalab.languages.scripts import choices_json
from arenalab.ledger import tree
from arenalab.ledger.attempts import Pool, Seen
from arenalab.ledger.database import Ledger
from arenalab.ledger.documents import key_of
from arenalab.ledger.records import Node, NodeOutcome, Session
from arenalab.stats.scores import z_score

_UNHEDGED_SHARE = 0.6  # the score of a rule's unhedged returns must reach this share of its training score


def parts_of(rule: Rule) -> int:
    """The comparisons after the first, and the exits and levels after the first. Each costs `PENALTY` of score.

    Pine has no such parts to count. There, every two numbers or orders after the first two of each are one.
    """
    if isinstance(rule, PineRule):
        return (max(numbers_in(rule) - 2, 0) + max(len(rule.script.orders) - 2, 0)) // 2
    comparisons = sum(node.op in MIRRORED or node.op in (Op.REGIME, Op.CLOCK_TEST) for node in walk(rule.expressions()))
    exits = max(
        len(side.every_distance)
        + len(side.levels)
        + sum(map(bool, (side.exit, side.timeout, side.cooldown, side.signal_exit, side.flat_at)))
        for side in rule.sides.values()
    )
    return max(comparisons - 1, 0) + max(exits - 1, 0)


def listed_in(ledger: Ledger, session: Session, rule: Rule | None = None) -> DatasetsWithCosts:
    """The session's datasets at its costs, or at their own or the rule's where those are higher."""
    current, listed = datasets.current(ledger), []
    for dataset in datasets.distinct([Dataset.of(ledger, current[name]) for name in session.ids])[0]:
        own = dataset.version.costs
        raised = Settings(max(session.fee_bps, own.fee_bps), max(session.slippage_ticks, own.slippage_ticks))
        listed.append((dataset, rule.costs_on(raised.over(own)) if rule else raised.over(own)))
    return listed


@dataclass(frozen=True)
class ScoredNode:
    """A node with the run behind it. `new` is false if the tree already had this very grid."""

    node: Node
    best: BestVariant
    attempts: Attempts
    new: bool


@dataclass(frozen=True, eq=False)
class Candidate:
    """A scored grid that is neither counted nor stored yet. `late_run` is its late backtest, if it had one."""

    best: BestVariant
    parent: Node | None
    note: str
    score: float
    parts: int
    outcome: NodeOutcome
    late_run: BacktestResult | None


class NodeScorer:
    """Adds nodes to one session's tree. It holds training bars only."""

    def __init__(self, ledger: Ledger, session: Session, progress: Progress) -> None:
        self.ledger, self.session, self.progress = ledger, session, progress
        self.universe = Universe.of(ledger, listed_in(ledger, session), DateRange())
        self.sealed_bars = self.universe.sealed_bars(ledger)
        self.limits = Limits.of(session)
        self.seen = Seen()
        self._with_references: dict[tuple[object, ...], Universe] = {}

    def refusal(self, rule: Rule) -> LabError | None:
        """Why the rule cannot run on the session's markets, or None if it can."""
        try:
            return self.universe_for(rule).refusal(rule)
        except LabError as error:
            return error

    def universe_for(self, rule: Rule) -> Universe:
        """The session's markets with the rule's references and costs."""
        windows = self.universe.windows
        costs = [rule.costs_on(window.costs) for window in windows]
        key = (*rule.references(windows[0].bars.timeframe), *costs)
        if key not in self._with_references:
            universe = Universe([replace(window, costs=own) for window, own in zip(windows, costs, strict=True)])
            self._with_references[key] = references.for_rules(self.ledger, universe, rule)
        return self._with_references[key]

    def knows(self, grid: Grid) -> bool:
        """Whether the tree has this very grid, on these bars."""
        return self.ledger.last(Node, grid=self._key(grid, variant_hashes(grid))) is not None

    def _key(self, grid: Grid, hashes: Words) -> str:
        context = self.universe_for(grid.rule).context
        return key_of("grid", self.session.key, context, hashlib.sha256(hashes.data).hexdigest())

    def grow(
        self, grid: Grid, parent: Node | None, note: str, step: int | None = None, spare_attempt: bool = True
    ) -> ScoredNode:
        """Score a grid, then count it and store its node in one transaction, so that a kill loses both or neither.

        `step` is given by the Lab's own search, whose rules must also pass a backtest that starts late. That is one
        more attempt, so without a `spare_attempt` such a rule is not kept.
        """
        return self.store(self.score(grid, parent, note, step is not None, spare_attempt), step)

    def score(self, grid: Grid, parent: Node | None, note: str, own: bool, spare_attempt: bool = True) -> Candidate:
        """The first half of `grow`. `own` marks a rule of the Lab's own search."""
        universe = self.universe_for(grid.rule)
        future.refuse_written(grid.rule, [window.bars for window in universe.windows])
        best = best_variant(universe, grid, self.sealed_bars, self.progress, own, self.limits)
        run, parts = best.run, parts_of(grid.rule)
        future.refuse_seen(run, self.progress)
        score = run.series.cautious_score() - PENALTY * parts
        outcome, late_run = _outcome(best, (round(score, 9), -parts), parent), None
        if self.limits.broken_by(run):
            outcome = "over_limit"
        if outcome == "kept" and own:
            outcome, late_run = self._extra_checks(run, spare_attempt)
        return Candidate(best, parent, note, score, parts, outcome, late_run)

    def check_running(self) -> None:
        """Raise an error if the search's session has changed, so that a stopped search stores nothing more."""
        if tree.live_session(self.ledger, self.session.key).id != self.session.id:
            raise LabError(Code.CANCELLED, "This search was stopped.", "Its session is still open.")

    def store(self, candidate: Candidate, step: int | None, also_counted: int = 0) -> ScoredNode:
        """The second half of `grow`. `also_counted` are the session's attempts since its last node, besides these."""
        best, parent, late_run = candidate.best, candidate.parent, candidate.late_run
        ledger, key, sweep, run, grid = self.ledger, self.session.key, best.sweep, best.run, best.sweep.grid
        universe, grid_key = self.universe_for(grid.rule), self._key(grid, sweep.hashes)
        with ledger.transaction():
            if step is None:
                tree.live_session(ledger, key)
            else:
                self.check_running()
            counted = universe.count_shape(ledger, shape_of(grid.rule), sweep.hashes, sweep.estimates.sample, self.seen)
            universe.show_references(ledger, key)  # so that their seals stay shut until the session ends
            if late_run:
                variant = sweep.hashes[[best.index]]
                late = self._late_start(grid.rule).count(ledger, grid.rule, variant, Pool(variant, late_run.blocks))
                counted = Attempts(new=counted.new + late.new, total=late.total)
            if known := ledger.last(Node, grid=grid_key):
                return ScoredNode(known, best, counted, new=False)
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
                params=choices_json(grid.rule, run.values),
                note=candidate.note,
                score=candidate.score,
                parts=candidate.parts,
                validation=run.validation,
                expected_events=best.expected_events,
                outcome=candidate.outcome,
                in_session=(last.in_session if last else 0) + counted.new + also_counted,
                in_market=counted.total,
                net_return=run.metrics.net_return,
                max_drawdown=run.metrics.max_drawdown,
                trades_per_year=trades_per_year(run),
            )
            return ScoredNode(ledger.append(node), best, counted, new=True)

    def _late_start(self, rule: Rule) -> Universe:
        """The same markets, traded only on the last 30% of their training bars."""
        windows = self.universe_for(rule).windows
        return Universe([replace(each, first=round(0.7 * (len(each.bars) - 2))) for each in windows])

    def _extra_checks(self, run: BacktestResult, spare_attempt: bool) -> tuple[NodeOutcome, BacktestResult | None]:
        """Reject two kinds of rule that a blind search runs into. Also return the late backtest, if one was run.

        One kind scores well only on top of a large standing position in the market, which would fail the gates on
        profit. The other depends on the bar that it starts on, such as a fixed holding time in step with the week.
        """
        if z_score(run.series.returns, run.series.returns) < _UNHEDGED_SHARE * run.score:
            return "no_edge", None
        if not spare_attempt:
            return "failed_validation", None
        late_run = run_markets(run.rule, run.values, self._late_start(run.rule).inputs, self.progress)
        return "kept" if late_run.score > 0 else "failed_validation", late_run


def _outcome(best: BestVariant, rank: tuple[float, int], parent: Node | None) -> NodeOutcome:
    """Whether a rule is kept. Validation only rejects: ranking on so few bars would throw most real edges away."""
    run = best.run
    if best.expected_events < WANTED_EVENTS if best.sealed_bars else run.events < WANTED_EVENTS:
        return "few_events"
    if run.series.cautious_score() <= 0 or run.metrics.net_return <= 0:
        return "no_edge"
    if run.validation <= 0:
        return "failed_validation"
    return "no_better" if parent and parent.kept and rank <= tree.rank(parent) else "kept"
