"""The gates, and the verdict that follows from them. docs/judge.md gives the reasons for each number."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from arenalab.ir.expr import Kind, walk
from arenalab.ir.rule import Rule
from arenalab.judge.models import Gate, Verdict
from arenalab.judge.results import BacktestResult
from arenalab.judge.runs.selection import Selection
from arenalab.judge.thresholds import WANTED_EVENTS
from arenalab.passes.scale import absolute_comparisons
from arenalab.stats.metrics import compounded, sharpe_per_bar

THRESHOLDS = (3.2, 3.8, 4.3, 4.7, 5.1)
"""The z that each of a market's openings needs. Their normal tails sum to 0.77 in 1,000."""
EXPECTED_EVENTS, SEALED_EVENTS, FOLDS, GAINING_FOLDS = 15, 20, 5, 3
MOST_NUMBERS = 24  # in a rule that is not blind: too few to list 20 separate bars and pass the training gates too

MEANINGS = {
    "expected_events": "It trades enough to be tested on the sealed period.",
    "training_edge": "It worked on the past: a profit, and a score above that of just holding the market.",
    "deflated_sharpe": "It beats the best that luck would give over all attempts on this market.",
    "pbo": "The search's winners hold up on other parts of training: PBO or the share of losses is under half.",
    "validation": "The research loop kept it: enough events, and a score above 0 on the last 30% of training.",
    "significance": "Its sealed skill, as a z, is too good for luck.",
    "not_one_event": "The same without the market's wildest stretch: no single crash carries it.",
    "fills_at_close": "Both again with every stop and target filled at its bar's close: it needs no exact fill.",
    "profitable": "It pays its costs.",
    "ambiguous_exits": "It still gains when a bar that touched both stop and target counts as the stop.",
    "beats_buy_and_hold": "It earns more for its risk than holding the market (yearly Sharpe).",
    "independent_events": "It made enough separate bets: entries at least 5 bars apart.",
    "folds": "It holds through time: a gain in most of 5 equal blocks.",
    "seal_budget": "The seal is not worn out: an early opening, of bars that were never explored.",
}
Z_GATES = ("significance", "not_one_event", "fills_at_close")


Gates = Mapping[str, Gate]


@dataclass(frozen=True)
class Budget:
    """The state of the seal for one opening: its number, and whether a recheck has seen sealed bars before it."""

    opening: int
    rechecked: bool = False

    @property
    def blind(self) -> bool:
        return self.opening == 1 and not self.rechecked

    @property
    def z_needed(self) -> float:
        return THRESHOLDS[min(self.opening, len(THRESHOLDS)) - 1]

    @property
    def spent(self) -> bool:
        return self.opening > len(THRESHOLDS)


def _gates(*rows: tuple[str, bool | None, float | None, float | None]) -> dict[str, Gate]:
    return {
        name: Gate(name=name, passed=passed, value=value, threshold=threshold, meaning=MEANINGS[name])
        for name, passed, value, threshold in rows
    }


def training_gates(choice: Selection, researched: bool) -> dict[str, Gate]:
    run, fit = choice.run, choice.overfitting
    found = _gates(
        ("expected_events", choice.expected_events >= EXPECTED_EVENTS, choice.expected_events, EXPECTED_EVENTS),
        ("training_edge", run.score > 0 and run.metrics.net_return > 0, run.score, 0),
        ("deflated_sharpe", choice.deflated_sharpe >= 0.5, choice.deflated_sharpe, 0.5),
        ("pbo", not fit or fit.pbo < 0.5 or fit.loss_share < 0.5, fit.pbo if fit else None, 0.5),
    )
    if researched:
        found |= _gates(
            ("validation", run.validation > 0 and choice.expected_events >= WANTED_EVENTS, run.validation, 0)
        )
    return found


def folds(sealed: BacktestResult) -> list[float]:
    """The gain in each equal block of the sealed period."""
    return [compounded(block) for block in np.array_split(sealed.returns.x, FOLDS)]


def sealed_gates(trained: BacktestResult, sealed: BacktestResult | None, budget: Budget) -> dict[str, Gate]:
    """The sealed gates, or only their thresholds if the seal stayed shut."""
    z = budget.z_needed
    thresholds = {"significance": z, "not_one_event": z, "fills_at_close": z, "profitable": 0.0, "ambiguous_exits": 0.0}
    thresholds |= {"independent_events": SEALED_EVENTS, "folds": GAINING_FOLDS, "seal_budget": len(THRESHOLDS)}
    names = list(MEANINGS)[list(MEANINGS).index("significance") :]
    if not any(side.distances for side in trained.rule.sides.values()):
        names.remove("fills_at_close")
    if sealed is None:
        return _gates(*((name, None, None, thresholds.get(name)) for name in names))

    returns, at_closes, yearly = sealed.returns, sealed.returns.at_closes(), sealed.per_year**0.5
    thresholds["beats_buy_and_hold"] = (sharpe_per_bar(returns.r) or 0.0) * yearly
    values = {
        "significance": returns.sealed_z(),
        "not_one_event": returns.calmer().sealed_z(),
        "fills_at_close": min(at_closes.sealed_z(), at_closes.calmer().sealed_z()),
        "profitable": sealed.metrics.net_return,
        "ambiguous_exits": compounded(returns.x),
        "beats_buy_and_hold": (sharpe_per_bar(returns.x) or 0.0) * yearly,
        "independent_events": sealed.events,
        "folds": sum(gain > 0 for gain in folds(sealed)),
        "seal_budget": budget.opening,
    }
    passed = {name: values[name] >= thresholds[name] for name in names}
    passed |= {
        name: values[name] > thresholds[name] for name in ("profitable", "ambiguous_exits", "beats_buy_and_hold")
    }
    passed["seal_budget"] = not budget.spent and (budget.blind or not _could_remember(sealed))
    return _gates(*((name, passed[name], values[name], thresholds[name]) for name in names))


def numbers_in(rule: Rule) -> int:
    """How many numbers the rule's conditions and distances hold: a length, a level and an offset are one each."""
    varying = (node for node in walk(rule.expressions()) if node.kind is not Kind.CONSTANT)
    return sum(arg.kind is Kind.CONSTANT for node in varying for arg in node.args)


def _could_remember(run: BacktestResult) -> bool:
    """Whether the rule could name particular bars, by their prices or by listing them."""
    return bool(absolute_comparisons(run.rule, values=run.values)) or numbers_in(run.rule) > MOST_NUMBERS


def weakest_z(gates: Gates) -> float:
    """The lowest sealed z of an opened proof."""
    return min(gates[name].value or 0.0 for name in Z_GATES if name in gates)


def verdict(gates: Gates) -> Verdict:
    """The first case that applies decides."""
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
    return "mirage" if failed & {"profitable", "ambiguous_exits"} or weakest_z(gates) <= 0 else "inconclusive"
