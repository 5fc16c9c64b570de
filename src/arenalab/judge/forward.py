"""The forward test: a proof's frozen rule on the bars that came after it. It may be asked for at any time, for ever."""

from dataclasses import dataclass

from arenalab.core.progress import Progress
from arenalab.core.signals import Signal
from arenalab.core.times import DAY, parse_time
from arenalab.data import datasets, seams
from arenalab.judge import following, gates, holdout
from arenalab.judge.budget import could_name_bars
from arenalab.judge.models import ForwardStatus, Gate, ProofRecord
from arenalab.judge.pine.sealed_runs import why_no_evidence
from arenalab.judge.results import BacktestResult
from arenalab.judge.runs.stress import stress
from arenalab.judge.thresholds import GRADUATED, OPENING_SCORES, SEALED_EVENTS, SUPPORTED
from arenalab.ledger.database import Ledger
from arenalab.stats.evidence import e_value
from arenalab.stats.scores import ReturnSeries


@dataclass(frozen=True)
class ForwardTest:
    """Where a followed rule stands.

    `recent` is its run on the `new_bars` since the proof, or since it was followed if its seal stayed shut. `fresh` is
    its run on the bars that count as evidence, and `whole` on those that count for graduation. `gates` are the sealed
    gates on `whole`, which are run once its e-value is high enough. `barred` says why no e-value can be trusted.
    `behind` has the markets of a list whose bars end early, and so hold back the evidence of the others.
    """

    start: following.ForwardStart
    rules: int
    new_bars: int
    bars_after_proof: int
    recent: BacktestResult | None
    recent_ids: list[str]
    fresh: BacktestResult | None
    whole: BacktestResult | None
    from_seal: bool
    gates: list[Gate]
    barred: str | None
    untied: bool
    behind: list[str]
    signals: list[Signal]

    @property
    def status(self) -> ForwardStatus:
        fresh = self.fresh
        if fresh and fresh.ruined:
            return "failing"
        if not fresh or fresh.events < SEALED_EVENTS:
            return "waiting"
        if fresh.series.sealed_score() <= 0 or fresh.metrics.net_return <= 0:
            return "failing"
        if self.barred:
            return "waiting"
        if self.gates and all(gate.passed for gate in self.gates) and not self.untied:
            return "graduated"
        return "supported" if reaches(fresh.series, fresh.years, SUPPORTED * self.rules) else "waiting"


def reaches(series: ReturnSeries, years: float, needed: float) -> bool:
    """Whether the e-value is at least `needed`, also when the fills inside a bar are moved to its close."""
    return all(e_value(each.sealed_score(), years) >= needed for each in {series, series.filled_at_close()})


def e_value_of(run: BacktestResult | None) -> float | None:
    """A run's e-value, or None if it has too few independent trades for one."""
    return e_value(run.series.sealed_score(), run.years) if run and run.events >= SEALED_EVENTS else None


def forward_test(ledger: Ledger, record: ProofRecord, progress: Progress) -> ForwardTest:
    """Follow the proof if it is not followed yet, and test its rule on the newest bars, which then count as seen."""
    proof, start = record.proof, following.follow(ledger, record)
    rules, newest = len(following.followed(ledger)), holdout.NewestBars(ledger, record, progress)
    since = [leg.frozen.last + 1 if proof.seal_opened else start.fresh for leg in record.legs]
    from_seal = bool(
        proof.blind and proof.seal_opened and any(g.passed for g in proof.gates if g.name == "seal_budget")
    )
    recent, fresh = newest.run_where_possible(since), newest.run_on_all([start.fresh] * len(since))
    whole = newest.run_on_all([leg.frozen.start if from_seal else start.unstored for leg in record.legs])

    checked: list[Gate] = []
    if whole and (e_value_of(whole) or 0) >= GRADUATED * rules:
        needed = proof.z_needed if from_seal else OPENING_SCORES[0]
        checked = list(gates.performance_gates(whole, stress(whole), needed).values())
    found = [datasets.find(ledger, leg.dataset) for leg in record.legs]
    untied = seams.recheck_warnings(ledger, following.versions_read(record)) or (
        from_seal and seams.proof_warnings(ledger, found)
    )
    # Bars that were history when the rule was followed could have been written into it.
    old = fresh and not from_seal and fresh.times[0] < parse_time(start.followed_at, "followed_at") - _grace(fresh)
    counts, ends = newest.counts(since), newest.ends()
    made = following.made_at(ledger, proof.proof_id)
    return ForwardTest(
        start=start,
        rules=rules,
        new_bars=len(recent.times) if recent else max(counts),
        bars_after_proof=int((recent.times >= made).sum())
        if recent
        else max(newest.counts([max(made, each) for each in since])),
        recent=recent,
        recent_ids=[leg.dataset for leg, count in zip(record.legs, counts, strict=True) if count >= 2],
        fresh=fresh,
        whole=whole,
        from_seal=from_seal,
        gates=checked,
        barred=_barred(fresh, whole, bool(old)),
        untied=bool(untied),
        behind=[leg.dataset for leg, end in zip(record.legs, ends, strict=True) if end < max(ends) - _grace(recent)]
        if recent
        else [],
        signals=newest.signals(),
    )


def _barred(fresh: BacktestResult | None, whole: BacktestResult | None, old: bool) -> str | None:
    """A sentence on why no e-value can be trusted, or None. `old` says that the fresh bars were already history."""
    if fresh and old and (why := could_name_bars(fresh)):
        return f"These bars were history when it was followed, and cannot count for it: {why}"
    doubts = (why_no_evidence(run) for run in (fresh, whole) if run and run.rule.language == "pine")
    return next((f"These bars cannot count for it: {why}" for why in doubts if why), None)


def _grace(run: BacktestResult) -> int:
    """The seconds by which data that was up to date can lag the clock, as over a long weekend."""
    return 2 * max(leg.bars.timeframe.seconds for leg in run.legs) + 4 * DAY
