"""A verdict in words: what fooled the user, or how strong the evidence is and what would settle it."""

import math
from collections.abc import Iterator
from statistics import NormalDist

from arenalab.core.errors import quoted
from arenalab.core.notices import counted, percent
from arenalab.judge.gates import Budget, Gates, lowest_score, numbers_in
from arenalab.judge.models import Verdict
from arenalab.judge.results import BacktestResult
from arenalab.judge.runs.selection import SelectedVariant
from arenalab.judge.thresholds import EXPECTED_EVENTS, FOLDS, MOST_NUMBERS, OPENING_SCORES, SEALED_EVENTS, WANTED_EVENTS
from arenalab.languages.arena.readback import describe
from arenalab.passes.scale import absolute_comparisons
from arenalab.stats.deflated import best_of_luck


def training_reasons(selection: SelectedVariant, gates: Gates, has_seal: bool) -> Iterator[str]:
    """Why the seal stays shut: a reason for each training gate that failed, beginning with the gate's name."""
    run, tried = selection.run, selection.attempts.total
    if not has_seal:
        yield "expected_events: the market has no seal, so there are no sealed bars and no proof on it can survive."
    elif selection.slow_to_warm:
        yield (
            "expected_events: its indicators need more than half of the training bars to warm up, which can act as "
            "a calendar that picks the years to trade. Use shorter lengths."
        )
    elif not gates["expected_events"].passed:
        yield (
            f"expected_events: it trades too seldom to be tested. It made {counted(run.events, 'independent trade')} "
            f"in training, which suggests {selection.expected_events:.1f} on the {selection.sealed_bars:,} sealed "
            f"bars, and a test needs {EXPECTED_EVENTS}."
        )
    if not run.events:
        return
    if not gates["training_edge"].passed:
        yield f"training_edge: {_no_edge(run, run.score, 'training')}"
    elif not gates["deflated_sharpe"].passed:
        yield (
            f"deflated_sharpe: the number of attempts explains it. The best of {tried:,} worthless rules scores at "
            f"most about {best_of_luck(tried):.2f} by luck. This one scores {run.score:.2f}, however good its "
            f"training return of {percent(run.metrics.net_return)} may look."
        )
    if "validation" in gates and not gates["validation"].passed:
        yield (
            f"validation: the search kept no rule. Its best scores {run.validation:.2f} on the last 30% of training "
            f"and should make {selection.expected_events:.0f} independent trades on the sealed bars. To be kept, a "
            f"rule needs a score above 0 and {WANTED_EVENTS} such trades."
        )
    if not gates["pbo"].passed and (fit := selection.overfitting):
        yield (
            "pbo: the search is fitting noise. The best variant on one half of training falls below the median on "
            f"the other half {fit.pbo:.0%} of the time, and loses money there {fit.loss_share:.0%} of the time."
        )


def _no_edge(run: BacktestResult, score: float, period: str) -> str:
    """Why a run lost money, or earned nothing beyond the market."""
    net, held = run.metrics.net_return, run.buy_and_hold.net_return
    if net > 0:
        return (
            f"the market's own {'rise' if held > 0 else 'fall'} explains its {percent(net)} on {period} bars. "
            f"Buy-and-hold made {percent(held)}, and with the market's move taken out the rule scores {score:.2f}."
        )
    if net + run.paid > 0:
        return (
            f"costs eat it. It made {percent(net)} on {period} bars after paying {run.paid:.1%} of its "
            "capital in fees and slippage."
        )
    return f"it made {percent(net)} on {period} bars, and would have lost even with no costs."


def sealed_reasons(
    selection: SelectedVariant, sealed: BacktestResult, gates: Gates, budget: Budget, verdict: Verdict
) -> Iterator[str]:
    """The reasons for the verdict of a proof that opened the seal."""
    score, trained = gates["significance"].value or 0.0, selection.run
    if verdict == "survives":
        yield (
            f"Every gate passed. On {sealed.period.bars:,} sealed bars it made {percent(sealed.metrics.net_return)} "
            f"(buy-and-hold: {percent(sealed.buy_and_hold.net_return)}) in {sealed.events:,} independent trades. "
            f"Its sealed score is {score:.2f}, and it needed {budget.z_needed}."
        )
    yield from _failures(sealed, gates, budget)
    if verdict == "mirage":
        yield (
            f"In training it scored {trained.score:.2f} and made {percent(trained.metrics.net_return)}, after "
            f"{counted(selection.attempts.total, 'attempt')}. That did not carry over to the sealed bars."
        )
    elif more := more_bars(selection, gates, sealed, budget):
        years = more / sealed.per_year
        wait = f"{years:.1f} years" if years >= 1 else counted(max(1, round(years * 365)), "day")
        yield f"If the edge is real and stays this strong, about {more:,} more bars ({wait}) would settle it."
    if len(sealed.legs) > 1:
        gained = sum(leg.metrics.net_return > 0 for leg in sealed.legs)
        yield (
            f"It gained on {gained} of the {len(sealed.legs)} markets. The verdict is for all of them traded together, "
            "not for any single one."
        )
    if not budget.blind:
        yield (
            f"This was opening {budget.opening} and not blind: earlier results on the sealed bars may have "
            "shaped the rule."
        )


def _failures(sealed: BacktestResult, gates: Gates, budget: Budget) -> Iterator[str]:
    failed = {name: gate.value or 0.0 for name, gate in gates.items() if not gate.passed}
    score = gates["significance"].value or 0.0
    if "independent_events" in failed:
        made = counted(sealed.events, "independent trade")
        yield f"independent_events: it made only {made} on the sealed bars, and a verdict needs {SEALED_EVENTS}."
    if "profitable" in failed or score <= 0:
        if sealed.events:
            yield f"{'profitable' if 'profitable' in failed else 'significance'}: {_no_edge(sealed, score, 'sealed')}"
        return
    if "ambiguous_exits" in failed:
        yield (
            "ambiguous_exits: its profit comes from the assumed path of prices inside a bar. If the "
            f"{counted(sealed.ambiguous, 'exit')} that touched both the stop and the target filled at the stop, it "
            f"makes {percent(failed['ambiguous_exits'])}."
        )
    luck = f"luck alone does as well about 1 time in {1 / max(NormalDist().cdf(-score), 1e-9):,.0f}"
    if "significance" in failed:
        yield (
            f"significance: the evidence is too weak. Its sealed score is {score:.2f} ({luck}), and this opening "
            f"needs {budget.z_needed}."
        )
    elif failed:
        yield f"The evidence itself is strong: its sealed score is {score:.2f} ({luck})."
    if "not_one_event" in failed and (failed["not_one_event"] <= 0 or "significance" not in failed):
        yield (
            "not_one_event: one crash or spike carries it. Without the market's wildest stretch, "
            f"its score falls from {score:.2f} to {failed['not_one_event']:.2f}."
        )
    if "fills_at_close" in failed and (failed["fills_at_close"] <= 0 or "significance" not in failed):
        yield (
            "fills_at_close: it needs stops and targets to fill at their exact level, which bars cannot confirm. "
            f"Filled at the bar's close instead, its score falls from {score:.2f} to {failed['fills_at_close']:.2f}."
        )
    if "beats_buy_and_hold" in failed:
        yield (
            "beats_buy_and_hold: buy-and-hold paid more for its risk, with a yearly Sharpe ratio of "
            f"{gates['beats_buy_and_hold'].threshold:.2f} against the rule's {failed['beats_buy_and_hold']:.2f}."
        )
    if "folds" in failed:
        yield f"folds: it gained in only {failed['folds']:.0f} of the {FOLDS} equal parts of the sealed period."
    if "seal_budget" in failed:
        yield f"seal_budget: {_worn_seal(sealed, budget)}"


def _worn_seal(sealed: BacktestResult, budget: Budget) -> str:
    if budget.spent:
        return (
            f"this market's {len(OPENING_SCORES)} openings are spent, so no proof on it can survive. "
            "Once there are newer bars, `arenalab data reseal` starts a new set of openings on them."
        )
    if levels := absolute_comparisons(sealed.rule, values=sealed.values):
        level = quoted(describe(levels[0]), 100)
        return f"{level} compares price or volume with a fixed number, which could come from an earlier opening."
    return (
        f"the rule holds {numbers_in(sealed.rule)} numbers, enough to spell out what an earlier opening showed. "
        f"After the first opening, a rule may hold at most {MOST_NUMBERS}."
    )


def more_bars(selection: SelectedVariant, gates: Gates, sealed: BacktestResult | None, budget: Budget) -> int | None:
    """About how many more sealed bars would settle an inconclusive proof, if more bars can."""
    if sealed is None:
        short = selection.expected_events and not gates["expected_events"].passed
        return math.ceil(selection.sealed_bars * (EXPECTED_EVENTS / selection.expected_events - 1)) if short else None
    z, events = lowest_score(gates), sealed.events
    growth = [SEALED_EVENTS / events] if 0 < events < SEALED_EVENTS else []
    if 0 < z < budget.z_needed:
        growth.append((Budget(budget.opening + 1).z_needed / z) ** 2)
    return math.ceil(sealed.period.bars * (max(growth) - 1)) if growth and not budget.spent else None
