"""The gates that a proof must pass. docs/judge.md gives the reason for each."""

from collections.abc import Mapping

import numpy as np

from arenalab.ir.rule import Rule
from arenalab.judge import thresholds as limits
from arenalab.judge.budget import Budget
from arenalab.judge.models import Gate
from arenalab.judge.results import BacktestResult
from arenalab.judge.runs.selection import SelectedVariant
from arenalab.judge.runs.stress import StressTests
from arenalab.stats.deflated import deflated_sharpe
from arenalab.stats.metrics import compounded, sharpe_per_bar
from arenalab.stats.overfitting import Overfitting
from arenalab.stats.power import ONE_SIDED_95

MEANINGS = {
    "expected_events": "It trades often enough to be tested on the sealed period.",
    "training_edge": "On the training bars it made a profit, and more than holding the market explains.",
    "deflated_sharpe": "Its training score beats the best that luck would give in all the attempts on this market.",
    "pbo": "Variants that win on one half of training hold up on the other half.",
    "validation": "The search kept it: it trades enough, and scores above 0 on the last 30% of training.",
    "significance": "Its sealed score is too high to be luck.",
    "not_one_event": "The score holds without the market's wildest stretch, so no single crash carries it.",
    "fills_at_close": "The score holds when fills at a level, or at a signal's own close, move to the next sure price.",
    "real_fills": "The opens that it fills at look real, or it keeps half its score when it fills one bar late.",
    "profitable": "It made a profit on the sealed bars, after costs.",
    "cost_margin": "It still makes a profit at twice the costs, and at least 1 bp a side more.",
    "ambiguous_exits": "It still gains when every bar that touched both stop and target counts as the stop.",
    "beats_buy_and_hold": "Its yearly Sharpe ratio is above that of buy-and-hold.",
    "independent_events": "It made enough independent trades: entries at least 5 bars apart.",
    "folds": "It gained in most of 5 equal parts of the sealed period.",
    "seal_budget": "The seal can still be trusted: openings are left, and nothing seen in it has shaped this test.",
}
SCORE_GATES = ("significance", "not_one_event", "fills_at_close")

Gates = Mapping[str, Gate]


def _gate(name: str, passed: bool | None, value: float | None, threshold: float | None) -> dict[str, Gate]:
    return {name: Gate(name=name, passed=passed, value=value, threshold=threshold, meaning=MEANINGS[name])}


def _at_least(name: str, value: float, threshold: float) -> dict[str, Gate]:
    return _gate(name, value >= threshold, value, threshold)


def _above(name: str, value: float, threshold: float) -> dict[str, Gate]:
    return _gate(name, value > threshold, value, threshold)


def failed(gates: Gates) -> set[str]:
    """The names of the gates that were run and did not pass."""
    return {name for name, gate in gates.items() if gate.passed is False}


def training_gates(selection: SelectedVariant, researched: bool) -> dict[str, Gate]:
    """The gates that decide whether the seal opens. A `researched` rule must also pass the search's validation."""
    run, expected = selection.run, 0.0 if selection.capital_needed else selection.expected_events
    gates = (
        _at_least("expected_events", expected, limits.EXPECTED_EVENTS)
        | _gate("training_edge", run.score > 0 and run.metrics.net_return > 0 and not run.ruined, run.score, 0)
        | _at_least("deflated_sharpe", selection.deflated_sharpe, limits.LEAST_DEFLATED_SHARPE)
        | _pbo(selection.overfitting)
    )
    if researched:
        gates |= _gate("validation", run.validation > 0 and expected >= limits.WANTED_EVENTS, run.validation, 0)
    return gates


def _pbo(fit: Overfitting | None) -> dict[str, Gate]:
    """Its value is PBO, or the loss share where only that one passes."""
    most = limits.MOST_OVERFITTING
    value = None if fit is None else fit.loss_share if fit.loss_share < most <= fit.pbo else fit.pbo
    return _gate("pbo", value is None or value < most, value, most)


def own_search_passes(selection: SelectedVariant) -> bool:
    """Whether it would pass the deflated Sharpe and PBO if nothing else had been tried on the market."""
    beats_luck = selection.own_deflated_sharpe >= limits.LEAST_DEFLATED_SHARPE
    return beats_luck and not failed(_pbo(selection.own_overfitting))


def may_open_anyway(selection: SelectedVariant, training: Gates) -> bool:
    """Whether `open_anyway` can open a seal that these gates leave shut.

    The sealed score is what keeps false survivors rare; the count of attempts only saves openings. So a clear training
    score may go on in spite of that count, and in spite of a PBO that only other rules' attempts have spoiled.
    """
    others = failed({**training, **_pbo(selection.own_overfitting)}) - {"deflated_sharpe"}
    return bool(failed(training)) and not others and selection.run.score >= ONE_SIDED_95


def after_opening_anyway(selection: SelectedVariant, sealed: BacktestResult) -> dict[str, Gate]:
    """The deflated Sharpe on training or on all bars, with every attempt counted, and the PBO of its own search."""
    hedged = np.concatenate([each.series.training_hedged().returns for each in (selection.run, sealed)])
    best = max(selection.deflated_sharpe, deflated_sharpe(hedged, selection.attempts.total))
    return _at_least("deflated_sharpe", best, limits.LEAST_DEFLATED_SHARPE) | _pbo(selection.own_overfitting)


def folds(sealed: BacktestResult) -> list[float]:
    """The gain in each equal block of the sealed period."""
    return [compounded(block) for block in np.array_split(sealed.series.returns, limits.FOLDS)]


def sealed_gates(sealed: BacktestResult, stress: StressTests, budget: Budget) -> dict[str, Gate]:
    """The gates on the sealed bars."""
    trusted = _gate("seal_budget", not budget.barred, budget.opening, len(limits.OPENING_SCORES))
    return performance_gates(sealed, stress, budget.z_needed) | trusted


def performance_gates(sealed: BacktestResult, stress: StressTests, needed: float) -> dict[str, Gate]:
    """The sealed gates that test the run itself, given the score that it needs."""
    series, yearly = sealed.series, sealed.per_year**0.5
    score = series.sealed_score()
    gates = _at_least("significance", score, needed)
    gates |= _at_least("not_one_event", series.without_wildest().sealed_score(), needed)
    if sealed.rule.fills_inside_bar:
        at_close = series.filled_at_close()
        gates |= _at_least(
            "fills_at_close", min(at_close.sealed_score(), at_close.without_wildest().sealed_score()), needed
        )
    if stress.late_score is None:  # no market's opens are suspect, so no fill is late
        gates |= _gate("real_fills", True, score, limits.LATE_SHARE * score)
    else:
        gates |= _at_least("real_fills", stress.late_score, limits.LATE_SHARE * score)
    sharpe, held_sharpe = ((sharpe_per_bar(each) or 0.0) * yearly for each in (series.returns, series.benchmark))
    return (
        gates
        | _gate("profitable", sealed.metrics.net_return > 0 and not sealed.ruined, sealed.metrics.net_return, 0.0)
        | _above("cost_margin", stress.margin_return, 0.0)
        | _above("ambiguous_exits", compounded(series.returns), 0.0)
        | _above("beats_buy_and_hold", sharpe, held_sharpe)
        | _at_least("independent_events", sealed.events, limits.SEALED_EVENTS)
        | _at_least("folds", sum(gain > 0 for gain in folds(sealed)), limits.GAINING_FOLDS)
    )


def gates_not_run(rule: Rule, budget: Budget) -> dict[str, Gate]:
    """The sealed gates of a proof whose seal stayed shut, with only their thresholds."""
    thresholds: dict[str, float | None] = dict.fromkeys(SCORE_GATES, budget.z_needed)
    thresholds |= {"real_fills": None, "profitable": 0.0, "cost_margin": 0.0, "ambiguous_exits": 0.0}
    thresholds |= {"beats_buy_and_hold": None, "independent_events": limits.SEALED_EVENTS}
    thresholds |= {"folds": limits.GAINING_FOLDS, "seal_budget": len(limits.OPENING_SCORES)}
    if not rule.fills_inside_bar:
        del thresholds["fills_at_close"]
    return {name: _gate(name, None, None, threshold)[name] for name, threshold in thresholds.items()}


def lowest_score(gates: Gates) -> float:
    """The lowest of the sealed scores that the gates tested."""
    return min(gates[name].value or 0.0 for name in SCORE_GATES if name in gates)
