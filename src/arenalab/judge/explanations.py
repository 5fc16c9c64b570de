"""A verdict in words: what fooled the user, or how strong the evidence is and what would settle it."""

import math
from collections.abc import Iterator
from statistics import NormalDist

from arenalab.core.errors import quoted
from arenalab.core.notices import percent
from arenalab.judge.gates import (
    EXPECTED_EVENTS,
    FOLDS,
    MOST_NUMBERS,
    SEALED_EVENTS,
    THRESHOLDS,
    Budget,
    Gates,
    numbers_in,
    weakest_z,
)
from arenalab.judge.models import Verdict
from arenalab.judge.results import BacktestResult
from arenalab.judge.runs.selection import Selection
from arenalab.judge.thresholds import WANTED_EVENTS
from arenalab.languages.arena.readback import describe
from arenalab.passes.scale import absolute_comparisons
from arenalab.stats.deflated import best_of_luck


def training_reasons(choice: Selection, gates: Gates, has_seal: bool) -> Iterator[str]:
    """Why the seal stays shut: a sentence for each training gate that failed."""
    run, tried = choice.run, choice.attempts.total
    if not has_seal:
        yield "expected_events: the market has no seal, so there are no unseen bars and no proof on it can survive."
    elif choice.slow_to_warm:
        yield "expected_events: its warm-up passes half of training, which can act as a calendar. Use shorter lengths."
    elif not gates["expected_events"].passed:
        more = more_bars(choice, gates, None, Budget(1))
        remedy = f"About {more:,} more sealed bars, or a rule that trades more often," if more else "A rule that trades"
        yield (
            f"expected_events: too few trades to test. {run.events} separate entries in training promise "
            f"{choice.expected_events:.1f} on the {choice.sealed_bars:,} sealed bars, and {EXPECTED_EVENTS} "
            "are needed. "
            f"{remedy} would allow a test."
        )
    if not run.events:
        return
    if not gates["training_edge"].passed:
        yield f"training_edge: {_no_edge(run, run.score, 'training')}"
    elif not gates["deflated_sharpe"].passed:
        yield (
            f"deflated_sharpe: the number of attempts explains it. The best of {tried:,} attempts on worthless rules "
            f"scores about {best_of_luck(tried):.2f} by luck; this one scores {run.score:.2f}, "
            f"though its training return of {percent(run.metrics.net_return)} may look good."
        )
    if "validation" in gates and not gates["validation"].passed:
        yield (
            f"validation: the loop kept no rule. Its best scores {run.validation:.2f} on the last 30% of training and "
            f"expects {choice.expected_events:.0f} sealed events; it takes a score above 0 and {WANTED_EVENTS} events."
        )
    if not gates["pbo"].passed and choice.overfitting:
        yield (
            "pbo: the search fits noise. The winner on one half of training falls below the median on the other half "
            f"{choice.overfitting.pbo:.0%} of the time, and loses money there {choice.overfitting.loss_share:.0%}."
        )


def _no_edge(run: BacktestResult, z: float, period: str) -> str:
    """What stands behind a run that lost money, or earned nothing beyond the market."""
    net, held = run.metrics.net_return, run.buy_and_hold.net_return
    if net > 0:
        return (
            f"the market's own {'rise' if held > 0 else 'fall'} explains its {percent(net)} on {period} bars. "
            f"Buy-and-hold made {percent(held)}, and beyond holding the market its skill is z = {z:.2f}."
        )
    if net + run.paid > 0:
        return (
            f"costs eat it. It made {percent(net)} on {period} bars after paying {run.paid:.1%} of its "
            "capital in costs."
        )
    return f"it made {percent(net)} on {period} bars, and would have lost even with no costs."


def sealed_reasons(
    choice: Selection, sealed: BacktestResult, gates: Gates, budget: Budget, verdict: Verdict
) -> Iterator[str]:
    z, needed = gates["significance"].value or 0.0, budget.z_needed
    if verdict == "survives":
        yield (
            f"Every gate passed. On {sealed.period.bars:,} sealed bars it made {percent(sealed.metrics.net_return)} "
            f"(buy-and-hold: {percent(sealed.buy_and_hold.net_return)}) in {sealed.events} separate bets, "
            f"with z = {z:.2f} against the {needed} needed."
        )
    yield from _failures(sealed, gates, budget)
    if verdict == "mirage":
        yield (
            f"On training it scored {choice.run.score:.2f} and made {percent(choice.run.metrics.net_return)}, "
            f"chosen from {choice.attempts.total:,} attempts. That did not carry over to unseen bars."
        )
    elif more := more_bars(choice, gates, sealed, budget):
        years = more / sealed.per_year
        wait = f"{years:.1f} years" if years >= 1 else f"{max(1, round(years * 365))} days"
        yield f"If the edge is real and stays this strong, about {more:,} more bars ({wait}) would settle it."
    if len(sealed.legs) > 1:
        gained = sum(leg.metrics.net_return > 0 for leg in sealed.legs)
        yield (
            f"It gained on {gained} of the {len(sealed.legs)} markets. The verdict is for all of them traded together, "
            "and for no single one."
        )
    if not budget.blind:
        yield (
            f"This was opening {budget.opening} and not blind: earlier results on the sealed bars may have "
            "shaped the rule."
        )


def _failures(sealed: BacktestResult, gates: Gates, budget: Budget) -> Iterator[str]:
    failed = {name: gate.value or 0.0 for name, gate in gates.items() if not gate.passed}
    z, needed = gates["significance"].value or 0.0, budget.z_needed
    if "independent_events" in failed:
        yield f"independent_events: only {sealed.events} separate bets, and a verdict needs {SEALED_EVENTS}."
    if "profitable" in failed or z <= 0:
        if sealed.events:
            yield f"{'profitable' if 'profitable' in failed else 'significance'}: {_no_edge(sealed, z, 'sealed')}"
        return
    if "ambiguous_exits" in failed:
        yield (
            f"ambiguous_exits: its profit is the assumed path inside a bar. With the {sealed.ambiguous} exits "
            f"that touched both levels priced at the stop, it makes {percent(failed['ambiguous_exits'])}."
        )
    luck = f"luck alone does as well about 1 time in {1 / max(NormalDist().cdf(-z), 1e-9):,.0f}"
    if "significance" in failed:
        yield (
            f"significance: the evidence is too weak. Its sealed z is {z:.2f} ({luck}), and this opening "
            f"needs {needed}."
        )
    elif failed:
        yield f"The evidence itself is strong: its sealed z is {z:.2f} ({luck})."
    if "not_one_event" in failed and (failed["not_one_event"] <= 0 or "significance" not in failed):
        yield (
            "not_one_event: one crash or spike carries it. Without the market's wildest stretch, "
            f"z falls from {z:.2f} to {failed['not_one_event']:.2f}."
        )
    if "fills_at_close" in failed and (failed["fills_at_close"] <= 0 or "significance" not in failed):
        yield (
            "fills_at_close: it rests on stops and targets filling at their exact level, which bars cannot show. "
            f"Filled at the bar's close instead, z falls from {z:.2f} to {failed['fills_at_close']:.2f}."
        )
    if "beats_buy_and_hold" in failed:
        yield (
            f"beats_buy_and_hold: holding the market paid more for its risk, a Sharpe of "
            f"{gates['beats_buy_and_hold'].threshold:.2f} against {failed['beats_buy_and_hold']:.2f}."
        )
    if "folds" in failed:
        yield f"folds: it gained in only {failed['folds']:.0f} of the {FOLDS} blocks of the sealed period."
    levels = absolute_comparisons(sealed.rule, values=sealed.values) if "seal_budget" in failed else []
    if budget.spent:
        yield (
            f"seal_budget: this market's {len(THRESHOLDS)} openings are spent, so no proof on it can survive. "
            "The user can start a new budget on newer bars with `arenalab data reseal`."
        )
    elif "seal_budget" in failed and not levels:
        yield (
            f"seal_budget: the rule holds {numbers_in(sealed.rule)} numbers, enough to spell out what an earlier "
            f"opening showed. After the first opening, {MOST_NUMBERS} are allowed."
        )
    elif "seal_budget" in failed:
        level = quoted(describe(levels[0]), 100)
        yield (
            f"seal_budget: {level} sets price or volume against a constant, which an earlier opening could have taught."
        )


def more_bars(choice: Selection, gates: Gates, sealed: BacktestResult | None, budget: Budget) -> int | None:
    """About how many more sealed bars would settle an inconclusive proof, if more bars can."""
    if sealed is None:
        short = choice.expected_events and not gates["expected_events"].passed
        return math.ceil(choice.sealed_bars * (EXPECTED_EVENTS / choice.expected_events - 1)) if short else None
    z, events = weakest_z(gates), sealed.events
    growth = [SEALED_EVENTS / events] if 0 < events < SEALED_EVENTS else []
    if 0 < z < budget.z_needed:
        growth.append((Budget(budget.opening + 1).z_needed / z) ** 2)
    return math.ceil(sealed.period.bars * (max(growth) - 1)) if growth and not budget.spent else None
