"""A Pine strategy under the seal, where it may fail or behave as it never did on training bars."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from arenalab.core.errors import Code, LabError
from arenalab.core.progress import Progress
from arenalab.ir.rule import Rule
from arenalab.judge.budget import Budget
from arenalab.judge.pine import future, naming, steering
from arenalab.judge.results import BacktestResult
from arenalab.judge.runs.pooling import run_markets
from arenalab.judge.runs.stress import affordable, stress
from arenalab.judge.thresholds import OPENING_SCORES
from arenalab.judge.training_window import RunInput
from arenalab.languages.pine_rules.rule import PineRule
from arenalab.stats.power import ONE_SIDED_95


def sealed_run(rule: Rule, values: Mapping[str, float], windows: Sequence[RunInput]) -> BacktestResult:
    """The run for a verdict. A script that stops with an error on any market makes no trades on all of them.

    So an opening always ends in a stored proof, and a script cannot leave out the markets on which it loses.
    """
    try:
        run = affordable(run_markets(rule, values, windows, Progress()))
        if isinstance(rule, PineRule):
            stress(run)  # it may fail only at the higher costs that the gates go on to try
    except LabError as error:
        if not isinstance(rule, PineRule) or error.code not in (Code.RUN_FAILED, Code.OVER_BUDGET):
            raise
        return run_markets(replace(rule, failure=error), values, windows, Progress())
    return run


def error_of(sealed: BacktestResult) -> LabError | None:
    """The error with which the script stopped on the sealed bars, if it did."""
    return sealed.rule.failure if isinstance(sealed.rule, PineRule) else None


def checked(budget: Budget, sealed: BacktestResult | None) -> Budget:
    """The budget once the sealed run has shown whether the script fails, sees the future, names bars or steers."""
    if not sealed or not isinstance(rule := sealed.rule, PineRule):
        return budget
    if rule.failure:
        return replace(budget, barred=f"the script stopped with an error on the sealed bars. {rule.failure.message}")
    if budget.barred:
        return budget
    if any(future.measured(leg, Progress(), quick=True) for leg in sealed.legs):
        return replace(budget, barred="on the sealed bars the script sees the future, although it did not in training.")
    steered = sealed.series.sealed_score() >= budget.z_needed and steering.steers(sealed)
    return replace(budget, barred=None if budget.blind else naming.could_name_bars(rule, sealed), steered=steered)


def why_no_evidence(run: BacktestResult) -> str | None:
    """Why a Pine strategy's run in a forward test cannot count, as the end of a sentence, or None."""
    if any(future.measured(leg, Progress(), quick=True) for leg in run.legs):
        return "on these bars the script sees the future."
    score, needed = run.series.sealed_score(), steering.steered_score(OPENING_SCORES[0])
    if ONE_SIDED_95 < score < needed and steering.steers(run):
        return f"the script takes less risk once it is ahead, so a score under {needed} may be luck that it waited for."
    return None
