"""The verdict that follows from a proof's gates, and its cause."""

from typing import NamedTuple

from arenalab.judge.gates import Gates, failed, lowest_score
from arenalab.judge.models import Cause, Verdict
from arenalab.judge.thresholds import RULED_OUT_SHARPE
from arenalab.stats.power import ONE_SIDED_95, fell_clearly, sharpe_interval

MIRAGES = ("no_edge", "luck", "ruined", "collapsed", "ruled_out", "lost", "fills")


class Facts(NamedTuple):
    """What the verdict needs besides the gates. `sealed_years` is None if the seal stayed shut."""

    ruined: bool
    own_search_passes: bool
    training_years: float
    sealed_years: float | None


def verdict_of(cause: Cause | None) -> Verdict:
    """The verdict that goes with a cause. A rule with no cause against it survives."""
    return "survives" if cause is None else "mirage" if cause in MIRAGES else "inconclusive"


def cause_of(gates: Gates, facts: Facts) -> Cause | None:
    """Why the rule does not survive, or None if it does. The first case that applies decides."""
    if facts.ruined:
        return "ruined"
    if facts.sealed_years is None:
        return _training_cause(gates, facts)
    return _sealed_cause(gates, facts.training_years, facts.sealed_years) if failed(gates) else None


def _training_cause(gates: Gates, facts: Facts) -> Cause:
    failures = failed(gates)
    if "expected_events" in failures:
        return "too_few_events"
    if "training_edge" in failures:
        return "no_edge"
    if failures & {"deflated_sharpe", "pbo"} and not facts.own_search_passes:
        return "luck"
    if "validation" in failures:
        return "too_few_events" if (gates["validation"].value or 0) > 0 else "no_edge"
    return "crowded_market"


def _sealed_cause(gates: Gates, training_years: float, sealed_years: float) -> Cause:
    failures, score = failed(gates), gates["significance"].value or 0.0
    if "independent_events" in failures:
        return "too_few_events"
    only_at_close = lowest_score(gates) <= 0 < min(score, gates["not_one_event"].value or 0.0)
    if "profitable" not in failures and ("ambiguous_exits" in failures or only_at_close):
        return "fills"
    if score <= 0 and fell_clearly(gates["training_edge"].value or 0.0, training_years, score, sealed_years):
        return "collapsed"
    if sharpe_interval(score, sealed_years)[1] < RULED_OUT_SHARPE:
        return "ruled_out"
    if "profitable" in failures or lowest_score(gates) <= 0:
        return "lost"
    if "seal_budget" in failures:
        return "seen"
    if failures & {"real_fills", "cost_margin"}:
        return "suspect_data"
    if failures == {"deflated_sharpe"}:
        return "crowded_market"
    return "promising" if score >= ONE_SIDED_95 else "weak"
