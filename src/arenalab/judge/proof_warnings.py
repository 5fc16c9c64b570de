"""What a reader of a proof must know besides its verdict. These warnings are stored with the proof."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from arenalab.core.bars import plain
from arenalab.core.errors import Note
from arenalab.core.notices import chance
from arenalab.core.times import iso
from arenalab.data import seams
from arenalab.data.datasets import label
from arenalab.judge.budget import Budget
from arenalab.judge.doubts import LOWER_COSTS
from arenalab.judge.missing_dividends import missing_dividends
from arenalab.judge.models import Forecast
from arenalab.judge.pine.warnings import RUN_FAILED, script_warnings
from arenalab.judge.results import BacktestResult
from arenalab.judge.run_warnings import idle_capital
from arenalab.judge.runs.selection import SelectedVariant
from arenalab.judge.runs.stress import StressTests, score_one_bar_late
from arenalab.judge.sealed_window import SealedWindow
from arenalab.judge.thresholds import LATE_SHARE, LOW_CHANCE, WANTED_EVENTS
from arenalab.judge.universe import Universe
from arenalab.languages.pine_rules.rule import PineRule
from arenalab.ledger.database import Ledger

_ALIKE = 0.3  # a mean correlation from which more such markets add little


def before_opening(
    ledger: Ledger,
    universe: Universe,
    selection: SelectedVariant,
    window: SealedWindow,
    budget: Budget,
    forecast: Forecast,
) -> Iterator[Note]:
    """The warnings that need no sealed bar, which a dry run shows too."""
    yield from _about_the_window(window, budget)
    yield from seams.proof_warnings(ledger, universe.datasets)
    yield from script_warnings(selection.run, backtest=False)
    yield from _about_costs(universe)
    yield from _lowered_costs(universe, budget)
    yield from missing_dividends(universe.windows, selection.run)
    yield from idle_capital(selection.run, [dataset.id for dataset in universe.datasets])
    if selection.capital_needed:
        message = f"One quantity step now takes a capital of {selection.capital_needed:,.0f}, more than the script has."
        yield Note("proof.too_little_capital", message)
    if selection.passed_over:
        yield Note(
            "proof.variants_passed_over",
            "A variant with a higher training score was passed over, because it trades too seldom: the judge prefers "
            f"those that should make {WANTED_EVENTS} independent trades on the sealed bars.",
        )
    likely = forecast.prospects[-1]
    if window.bars and not budget.barred and likely.sharpe > 0 and likely.chance < LOW_CHANCE:
        yield Note(
            "proof.low_chance",
            f"Even if half its training edge is real, it has a chance of {chance(likely.chance)} to survive "
            f"{forecast.sealed_years:.2g} sealed years. Many unrelated markets together give more evidence.",
        )
    if (forecast.correlation or 0) >= _ALIKE:
        yield Note(
            "proof.markets_alike",
            f"The rule's results on these markets move together, so the {len(universe.windows)} are worth about "
            f"{forecast.independent_markets:.1f} independent ones. Add markets of other kinds, not more of this kind.",
        )


def _about_the_window(window: SealedWindow, budget: Budget) -> Iterator[Note]:
    if window.declared_in and window.seen_until:
        yield Note(
            "proof.seen_before",
            f"This rule trades much like that of {window.declared_in}, whose author has seen this market up to "
            f"{iso(window.seen_until - 1)}. That date holds for this proof too.",
        )
    if window.cut_at is not None and not window.all_seen:
        why = "the rule's author has seen the bars before"
        if window.cut_at != window.seen_until:
            why = f"the dates before were explored on {label(window.cut_by)}, which moves with this market"
        yield Note("proof.window_cut", f"The sealed test begins {iso(window.cut_at)} and not at the seal: {why}.")
    if window.hinted_by:
        yield Note(
            "proof.related_market",
            f"The sealed dates have been seen on {label(window.hinted_by)}, which moves partly with this market, so "
            "the proof is not blind.",
        )
    unsteered = replace(budget, steered=False).z_needed
    if unsteered > budget.market_score:
        yield Note(
            "proof.home_budget",
            f"This is opening {budget.in_home} over all your markets. Each was another chance for luck, so it needs a "
            f"sealed score of {unsteered} instead of {budget.market_score}.",
        )
    if budget.steered:
        yield Note(
            "proof.steered",
            "With the earlier sealed bars shuffled, the script takes clearly more risk on the later ones. A script "
            f"that eases off once it is ahead can wait for luck, so it needs a sealed score of {budget.z_needed} "
            f"instead of {unsteered}.",
        )
    if budget.signals:
        yield Note(
            "proof.followed_rules",
            f"{budget.signals + 1} rules were followed on this market with the seal shut. Their signals hint at the "
            f"sealed bars, so this proof needs a sealed score of {budget.z_needed}.",
        )
    if budget.barred:
        yield Note("proof.cannot_survive", f"This proof cannot survive: {budget.barred}")


def _about_costs(universe: Universe) -> Iterator[Note]:
    if stated := [window for window in universe.windows if window.costs.spread_bps]:
        yield Note(
            "proof.stated_spread",
            f"You stated the spread of {label([window.dataset.id for window in stated])} "
            f"({plain(stated[0].costs.spread_bps)} bps). Each fill pays half of it, and the opens are trusted without "
            "the real_fills test, so the verdict is only as true as that figure.",
        )
    if free := [each.dataset.id for each in universe.windows if not each.costs.bps_per_side(each.bars.close[-1])]:
        yield Note("proof.no_costs", f"{label(free)} has no costs set, and no market is free to trade.")


def _lowered_costs(universe: Universe, budget: Budget) -> Iterator[Note]:
    """An opening shows the cost at which a rule breaks even, so costs that were set after it may be made to fit."""
    for window in universe.windows:
        price, market = float(window.bars.close[-1]), window.dataset.market
        legs = (leg for record in budget.earlier for leg in record.legs if leg.symbol in market.symbols)
        before = max((leg.frozen.costs.bps_per_side(price) for leg in legs), default=0.0)
        if (now := window.costs.bps_per_side(price)) < before:
            yield Note(
                LOWER_COSTS,
                f"An earlier opening of {window.dataset.id} paid about {before:.3g} bps a side, and this one pays "
                f"{now:.3g}. Trust it only if the lower figure is what you would really pay.",
            )
            return


def about_a_survivor(sealed: BacktestResult, tests: StressTests, ids: Sequence[str]) -> Iterator[Note]:
    """How much of a survivor's edge rests on its first fill, which the gate `real_fills` does not always ask."""
    score = sealed.series.sealed_score()
    if tests.late_score is not None:
        at, fault = next(iter(tests.suspect.items()))
        yield Note(
            "proof.suspect_opens",
            f"On {ids[at]} {fault}. That is normal for a market that never closes, and otherwise a sign of prices "
            f"that nobody could trade at. With every order one bar late, the sealed score is {tests.late_score:.2f} "
            f"instead of {score:.2f}: count on the lower one.",
        )
    if len(tests.suspect) < len(ids) and (late := score_one_bar_late(sealed)) < LATE_SHARE * score:
        yield Note(
            "proof.first_fill",
            f"Its edge lies in the very first fill: with every order one bar late, the sealed score is {late:.2f} "
            f"instead of {score:.2f}. Before you risk money, check on paper that you really get those prices.",
        )


def after_opening(universe: Universe, sealed: BacktestResult) -> Iterator[Note]:
    """The warnings about the sealed run."""
    if isinstance(sealed.rule, PineRule) and (error := sealed.rule.failure):
        yield Note(
            RUN_FAILED, f"The script stopped on the sealed bars, so it counts as making no trades. {error.message}"
        )
    yield from missing_dividends(universe.windows, sealed)
    pairs = list(zip(universe.windows, sealed.legs, strict=True))
    if split := [window.dataset.id for window, leg in pairs if leg.replay.costs.qty_step != window.costs.qty_step]:
        yield Note(
            "proof.fractional_units",
            f"On the sealed bars of {label(split)} the capital could not buy one quantity step, so the rule was judged "
            "on fractions of it. Trading it takes more capital than the script has.",
        )
    elif short := [window.dataset.id for window, leg in pairs if leg.replay.sums.no_size[0]]:
        message = (
            f"On the sealed bars of {label(short)} some signals could not pay for one quantity step, and were lost."
        )
        yield Note("run.signals_dropped", message)
    if not sealed.ruined and (ruined := [window.dataset.id for window, leg in pairs if leg.ruined]):
        yield Note("run.ruined", f"The share of the capital on {label(ruined)} was wiped out on the sealed bars.")
