"""The gates, and the verdict that follows from them. docs/judge.md gives the reasons for each number."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from arenalab.ir.expr import Kind, walk
from arenalab.ir.rule import Rule
from arenalab.judge.models import Gate, Verdict
from arenalab.judge.results import BacktestResult
from arenalab.judge.runs.selection import SelectedVariant
from arenalab.judge.thresholds import (
    EXPECTED_EVENTS,
    FOLDS,
    GAINING_FOLDS,
    MOST_NUMBERS,
    OPENING_SCORES,
    SEALED_EVENTS,
    WANTED_EVENTS,
)
from arenalab.passes.scale import absolute_comparisons
from arenalab.stats.metrics import compounded, sharpe_per_bar

MEANINGS = {
    "expected_events": "It trades often enough to be tested on the sealed period.",
    "training_edge": "On the training bars it made a profit, and more than holding the market explains.",
    "deflated_sharpe": "Its training score beats the best that luck would give in all the attempts on this market.",
    "pbo": "Variants that win on one half of training hold up on the other half.",
    "validation": "The search kept it: it trades enough, and scores above 0 on the last 30% of training.",
    "significance": "Its sealed score is too high to be luck.",
    "not_one_event": "The score holds without the market's wildest stretch, so no single crash carries it.",
    "fills_at_close": "The score holds when stops and targets fill at their bar's close instead of their exact level.",
    "profitable": "It made a profit on the sealed bars, after costs.",
    "ambiguous_exits": "It still gains when every bar that touched both stop and target counts as the stop.",
    "beats_buy_and_hold": "Its yearly Sharpe ratio is above that of buy-and-hold.",
    "independent_events": "It made enough independent trades: entries at least 5 bars apart.",
    "folds": "It gained in most of 5 equal parts of the sealed period.",
    "seal_budget": "The seal can still be trusted: openings are left, and its bars were never explored.",
}
SCORE_GATES = ("significance", "not_one_event", "fills_at_close")


Gates = Mapping[str, Gate]


@dataclass(frozen=True)
class Budget:
    """The state of a market's seal at one opening: its number, and whether a recheck has seen sealed bars before."""

    opening: int
    rechecked: bool = False

    @property
    def blind(self) -> bool:
        """Whether nothing has seen the sealed bars before this opening."""
        return self.opening == 1 and not self.rechecked

    @property
    def z_needed(self) -> float:
        """The sealed score that this opening needs."""
        return OPENING_SCORES[min(self.opening, len(OPENING_SCORES)) - 1]

    @property
    def spent(self) -> bool:
        """Whether the market has no openings left that could survive."""
        return self.opening > len(OPENING_SCORES)


def _gates(*rows: tuple[str, bool | None, float | None, float | None]) -> dict[str, Gate]:
    return {
        name: Gate(name=name, passed=passed, value=value, threshold=threshold, meaning=MEANINGS[name])
        for name, passed, value, threshold in rows
    }


def training_gates(selection: SelectedVariant, researched: bool) -> dict[str, Gate]:
    """The gates that decide whether the seal opens. A `researched` rule must also pass the search's validation."""
    run, fit = selection.run, selection.overfitting
    found = _gates(
        ("expected_events", selection.expected_events >= EXPECTED_EVENTS, selection.expected_events, EXPECTED_EVENTS),
        ("training_edge", run.score > 0 and run.metrics.net_return > 0, run.score, 0),
        ("deflated_sharpe", selection.deflated_sharpe >= 0.5, selection.deflated_sharpe, 0.5),
        ("pbo", not fit or fit.pbo < 0.5 or fit.loss_share < 0.5, fit.pbo if fit else None, 0.5),
    )
    if researched:
        found |= _gates(
            ("validation", run.validation > 0 and selection.expected_events >= WANTED_EVENTS, run.validation, 0)
        )
    return found


def folds(sealed: BacktestResult) -> list[float]:
    """The gain in each equal block of the sealed period."""
    return [compounded(block) for block in np.array_split(sealed.series.returns, FOLDS)]


def sealed_gates(trained: BacktestResult, sealed: BacktestResult | None, budget: Budget) -> dict[str, Gate]:
    """The sealed gates, or only their thresholds if the seal stayed shut."""
    z = budget.z_needed
    thresholds = {"significance": z, "not_one_event": z, "fills_at_close": z, "profitable": 0.0, "ambiguous_exits": 0.0}
    thresholds |= {"independent_events": SEALED_EVENTS, "folds": GAINING_FOLDS, "seal_budget": len(OPENING_SCORES)}
    names = list(MEANINGS)[list(MEANINGS).index("significance") :]
    if not trained.rule.fills_inside_bar:
        names.remove("fills_at_close")
    if sealed is None:
        return _gates(*((name, None, None, thresholds.get(name)) for name in names))

    returns, at_closes, yearly = sealed.series, sealed.series.filled_at_close(), sealed.per_year**0.5
    thresholds["beats_buy_and_hold"] = (sharpe_per_bar(returns.benchmark) or 0.0) * yearly
    values = {
        "significance": returns.sealed_score(),
        "not_one_event": returns.without_wildest().sealed_score(),
        "fills_at_close": min(at_closes.sealed_score(), at_closes.without_wildest().sealed_score()),
        "profitable": sealed.metrics.net_return,
        "ambiguous_exits": compounded(returns.returns),
        "beats_buy_and_hold": (sharpe_per_bar(returns.returns) or 0.0) * yearly,
        "independent_events": sealed.events,
        "folds": sum(gain > 0 for gain in folds(sealed)),
        "seal_budget": budget.opening,
    }
    passed = {name: values[name] >= thresholds[name] for name in names}
    passed |= {
        name: values[name] > thresholds[name] for name in ("profitable", "ambiguous_exits", "beats_buy_and_hold")
    }
    passed["seal_budget"] = not budget.spent and (budget.blind or not _could_name_bars(sealed))
    return _gates(*((name, passed[name], values[name], thresholds[name]) for name in names))


def numbers_in(rule: Rule) -> int:
    """How many numbers the rule's conditions and distances hold: a length, a level and an offset are one each."""
    varying = (node for node in walk(rule.expressions()) if node.kind is not Kind.CONSTANT)
    return sum(arg.kind is Kind.CONSTANT for node in varying for arg in node.args)


def _could_name_bars(run: BacktestResult) -> bool:
    """Whether the rule could name particular bars, by their prices or by listing them."""
    return bool(absolute_comparisons(run.rule, values=run.values)) or numbers_in(run.rule) > MOST_NUMBERS


def lowest_score(gates: Gates) -> float:
    """The lowest of the sealed scores that the gates tested."""
    return min(gates[name].value or 0.0 for name in SCORE_GATES if name in gates)


def verdict(gates: Gates) -> Verdict:
    """The verdict that follows from the gates. The first case that applies decides."""
    failed = {name for name, gate in gates.items() if gate.passed is False}
    if "expected_events" in failed:
        return "inconclusive"
    if failed & {"training_edge", "deflated_sharpe", "pbo"}:
        return "mirage"
    if "validation" in failed:
        return "inconclusive" if (gates["validation"].value or 0) > 0 else "mirage"
    if all(gate.passed for gate in gates.values()):
        return "survives"
    if "independent_events" in failed:
        return "inconclusive"
    return "mirage" if failed & {"profitable", "ambiguous_exits"} or lowest_score(gates) <= 0 else "inconclusive"
