"""A verdict in words: what fooled the user, or how strong the evidence is and what would settle it."""

import math
from collections.abc import Iterator, Sequence
from statistics import NormalDist

from arenalab.core.notices import counted, percent
from arenalab.judge.budget import Budget
from arenalab.judge.gates import Gates, lowest_score, own_search_passes
from arenalab.judge.models import Cause
from arenalab.judge.results import BacktestResult
from arenalab.judge.runs.selection import SelectedVariant
from arenalab.judge.runs.stress import StressTests
from arenalab.judge.thresholds import EXPECTED_EVENTS, FOLDS, LONGEST_WAIT_YEARS, SEALED_EVENTS, WANTED_EVENTS
from arenalab.judge.verdict import verdict_of
from arenalab.stats.deflated import best_of_luck
from arenalab.stats.power import sharpe_interval


def training_reasons(selection: SelectedVariant, gates: Gates, has_seal: bool) -> Iterator[str]:
    """Why the seal stays shut: a reason for each training gate that failed, beginning with the gate's name."""
    run, tried = selection.run, selection.attempts.total
    if run.ruined:
        yield "training_edge: it wiped out the account on the training bars."
        return
    if not has_seal:
        yield "expected_events: the market has no seal, so there are no sealed bars and no proof on it can survive."
    elif selection.capital_needed:
        yield (
            f"expected_events: the sealed run starts with the script's capital of {run.rule.capital:,.0f}, and by then "
            f"its size needs {selection.capital_needed:,.0f} to buy one quantity step, so it could not trade."
        )
    elif selection.slow_to_warm:
        yield (
            "expected_events: its indicators need more than half of the training bars to warm up, or wait that "
            "long for a condition as BARSSINCE does. That can act as a calendar that picks the years to trade. Use "
            "shorter lengths, and conditions that hold more often."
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
    elif not gates["deflated_sharpe"].passed and own_search_passes(selection):
        yield (
            f"deflated_sharpe: its score of {run.score:.2f} stands up to its own "
            f"{counted(selection.own_attempts, 'attempt')}, but not to all {tried:,} that this market has had. The "
            f"best of so many worthless rules scores at most about {best_of_luck(tried):.2f}."
        )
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
            f"pbo: {'other attempts on this market are' if own_search_passes(selection) else 'the search is'} fitting "
            "noise. The best variant on one half of training falls below the median on "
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
    selection: SelectedVariant,
    sealed: BacktestResult,
    tests: StressTests,
    gates: Gates,
    budget: Budget,
    cause: Cause | None,
    ids: Sequence[str],
) -> Iterator[str]:
    """The reasons for the verdict of a proof that opened the seal on the datasets with these `ids`."""
    score, trained = gates["significance"].value or 0.0, selection.run
    if cause is None:
        yield (
            f"Every gate passed. On {sealed.period.bars:,} sealed bars it made {percent(sealed.metrics.net_return)} "
            f"(buy-and-hold: {percent(sealed.buy_and_hold.net_return)}) in {sealed.events:,} independent trades. "
            f"Its sealed score is {score:.2f}, and it needed {budget.z_needed}."
        )
    if cause == "ruined":
        yield f"profitable: it wiped out the account on the sealed bars ({percent(sealed.metrics.net_return)})."
    else:
        yield from _failures(sealed, tests, gates, budget, ids)
    if cause == "ruled_out":
        highest = sharpe_interval(score, sealed.years)[1]
        yield f"Over {sealed.years:.1f} sealed years, a hedged Sharpe above about {highest:.2f} is ruled out."
    if verdict_of(cause) == "mirage":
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
        yield f"This was opening {budget.opening} and not blind: earlier looks at these dates may have shaped the rule."


def _failures(
    sealed: BacktestResult, tests: StressTests, gates: Gates, budget: Budget, ids: Sequence[str]
) -> Iterator[str]:
    failed = {name: gate.value or 0.0 for name, gate in gates.items() if not gate.passed}
    score = gates["significance"].value or 0.0
    if "seal_budget" in failed:
        yield f"seal_budget: {budget.barred}"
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
            "fills_at_close: it needs orders to fill at their exact level or at the signal's own close, which bars "
            f"cannot confirm. Filled at the next sure price instead, its score falls from "
            f"{score:.2f} to {failed['fills_at_close']:.2f}."
        )
    if "real_fills" in failed:
        at, fault = next(iter(tests.suspect.items()))
        others = f" and {len(tests.suspect) - 1} more" * (len(tests.suspect) > 1)
        yield (
            f"real_fills: its edge lies in the very first fill: one bar later its score falls from {score:.2f} to "
            f"{failed['real_fills']:.2f}. That fill may not be a real price, because on {ids[at]}{others} {fault}."
        )
    if "cost_margin" in failed:
        yield (
            f"cost_margin: its profit is gone at a cost of about {tests.break_even_bps or 0:.2g} bps a side. At twice "
            f"the costs, and at least 1 bp more, it makes {percent(failed['cost_margin'])}."
        )
    if "deflated_sharpe" in failed:
        yield "deflated_sharpe: even on all bars together, its score does not stand out from this market's attempts."
    if "beats_buy_and_hold" in failed:
        yield (
            "beats_buy_and_hold: buy-and-hold paid more for its risk, with a yearly Sharpe ratio of "
            f"{gates['beats_buy_and_hold'].threshold:.2f} against the rule's {failed['beats_buy_and_hold']:.2f}."
        )
    if "folds" in failed:
        yield f"folds: it gained in only {failed['folds']:.0f} of the {FOLDS} equal parts of the sealed period."


def more_bars(selection: SelectedVariant, gates: Gates, sealed: BacktestResult | None, budget: Budget) -> int | None:
    """About how many more sealed bars would settle an inconclusive proof. None if 30 years of them would not."""
    if sealed is None:
        expected, bars = gates["expected_events"].value, selection.sealed_bars
        growth = [EXPECTED_EVENTS / expected] if expected and not gates["expected_events"].passed else []
    elif budget.barred or not (gates["real_fills"].passed and gates["cost_margin"].passed):
        return None
    else:
        score, events, bars = lowest_score(gates), sealed.events, sealed.period.bars
        growth = [SEALED_EVENTS / events] if 0 < events < SEALED_EVENTS else []
        if 0 < score < budget.z_needed:
            growth.append((budget.next_z_needed / score) ** 2)
    more = math.ceil(bars * (max(growth, default=1) - 1))
    return more if 0 < more <= LONGEST_WAIT_YEARS * selection.run.per_year else None
