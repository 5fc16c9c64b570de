"""What earlier looks at the sealed bars cost a proof: the score that it needs, and whether it can survive at all."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from arenalab.core.errors import quoted
from arenalab.data import builtin
from arenalab.data.datasets import Dataset, label
from arenalab.data.markets import Market
from arenalab.ir.expr import NEW_DAY, Kind, Op, walk
from arenalab.ir.rule import Rule
from arenalab.judge import references
from arenalab.judge.calendars import calendar_columns, longest_memory
from arenalab.judge.models import ProofRecord
from arenalab.judge.pine import naming, steering
from arenalab.judge.results import BacktestResult
from arenalab.judge.sealed_window import SealedWindow
from arenalab.judge.thresholds import LONGEST_MEMORY, MOST_NUMBERS, OPENING_SCORES
from arenalab.judge.universe import Universe
from arenalab.languages.arena.readback import describe
from arenalab.languages.pine_rules.rule import PineRule
from arenalab.ledger import proofs
from arenalab.ledger.audit import appended_after
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Follow, Opening, Version
from arenalab.passes.scale import absolute_comparisons
from arenalab.stats.power import home_threshold


@dataclass(frozen=True)
class Budget:
    """The state of the seal at one opening.

    `opening` is its number on the market that has used the most. `in_home` is its number among the openings of all
    the user's markets, or None on built-in ones. It is `blind` if nothing has shown the sealed bars before.
    `barred` says why the proof cannot survive whatever it scores, or is None. `signals` counts the rules that were
    followed with the seal shut and have run on these sealed bars, beyond the first. Each costs as much score as
    an opening. `earlier` are the proofs of the openings before this one. `steered` is set once the sealed run has
    shown that the rule steers its own score.
    """

    opening: int
    in_home: int | None
    blind: bool
    barred: str | None
    signals: int = 0
    earlier: Sequence[ProofRecord] = ()
    steered: bool = False

    @property
    def market_score(self) -> float:
        """The sealed score that this opening of the market needs."""
        return OPENING_SCORES[min(self.opening + self.signals, len(OPENING_SCORES)) - 1]

    @property
    def z_needed(self) -> float:
        """The sealed score to reach: the market's, or the home's if that is higher. Steering raises it."""
        plain = max(self.market_score, round(home_threshold(self.in_home), 2) if self.in_home else 0.0)
        return steering.steered_score(plain) if self.steered else plain

    @property
    def next_z_needed(self) -> float:
        """The sealed score that the market's next opening will need."""
        return replace(self, opening=self.opening + 1, in_home=self.in_home and self.in_home + 1).z_needed


def budget_for(
    ledger: Ledger, universe: Universe, window: SealedWindow, run: BacktestResult, opened: Sequence[Opening] = ()
) -> Budget:
    """The budget of the openings just spent on this variant, or else of those that a proof would spend next."""
    markets = [dataset.market for dataset in universe.datasets]
    others = references.of_universe(ledger, universe)
    read = [*markets, *(other.market for other in references.sealed(ledger, universe))]
    ours = min((row.id for row in opened), default=None)
    earlier = [row for row in ledger.rows(Opening) if ours is None or row.id < ours]
    number = max(row.number for row in opened) if opened else max(market.openings(ledger) for market in read) + 1
    in_home = None
    if not all(dataset.builtin for dataset in (*universe.datasets, *others)):
        in_home = 1 + sum(row.symbol not in builtin.SYMBOLS for row in earlier)
    hinted = bool(window.hinted_by) or window.all_seen or any(market.rechecked(ledger) for market in read)
    blind = number == 1 and not hinted
    signals = max(max(_followed_shut(ledger, market) for market in read) - 1, 0)

    counting = {
        row.id
        for market in markets
        for row in market.opened(ledger)
        if (ours is None or row.id < ours) and (market.sealed_from is None or row.until > market.sealed_from)
    }
    before = [ProofRecord.model_validate_json(body) for body in proofs.bodies_of_openings(ledger, counting)]
    barred = (
        _no_openings_left(number)
        or _too_many_signals(number, signals)
        or _all_seen(window)
        or _changed_list(ledger, markets, before)
        or _changed_start(window, before)
        or _late_reference(ledger, others, counting)
        or (None if blind else could_name_bars(run))
    )
    return Budget(number, in_home, blind, barred, signals, before)


def barred_for_any_rule(ledger: Ledger, universe: Universe, window: SealedWindow) -> str | None:
    """Why the next proof on these markets cannot survive, as far as that is known before there is a rule."""
    markets = [dataset.market for dataset in universe.datasets]
    number = max(market.openings(ledger) for market in markets) + 1
    signals = max(max(_followed_shut(ledger, market) for market in markets) - 1, 0)
    return _no_openings_left(number) or _too_many_signals(number, signals) or _all_seen(window)


def _no_openings_left(number: int) -> str | None:
    if number <= len(OPENING_SCORES):
        return None
    return (
        f"this market's {len(OPENING_SCORES)} openings are spent, so no proof on it can survive. "
        "Once there are newer bars, `arenalab data reseal` starts a new set of openings on them."
    )


def _followed_shut(ledger: Ledger, market: Market) -> int:
    """How many rules have shown their signal on the market's sealed bars without spending an opening."""
    rows = ledger.rows(Follow, symbol=market.symbols | market.former_twins, shut=1) if market.rechecked(ledger) else []
    return len({row.proof for row in rows})


def _too_many_signals(number: int, signals: int) -> str | None:
    """A signal's quantity shows how its rule did on the sealed bars, and its levels can spell out their prices."""
    if number + signals <= len(OPENING_SCORES):
        return None
    return (
        f"{signals + 1} rules were followed on this market with the seal shut, and their signals have shown too much "
        "of the sealed bars. Only a forward test can still judge a rule here."
    )


def _all_seen(window: SealedWindow) -> str | None:
    if not window.all_seen:
        return None
    if window.seen_until == window.cut_at:
        return "the rule's author has seen all the sealed bars, so they can show a mirage but no survivor."
    return (
        f"all the sealed dates were explored on {label(window.cut_by)}, which moves with this market. "
        "They can show a mirage but no survivor."
    )


def _changed_list(ledger: Ledger, markets: list[Market], before: list[ProofRecord]) -> str | None:
    """A list chosen after an opening could keep just the markets on which the rule was lucky."""
    if len(markets) == 1:
        return None
    ours = {market.symbols for market in markets}
    for record in before:
        if {Market.of(ledger, leg.symbol).symbols for leg in record.legs} != ours:
            return (
                f"this list shares markets with an earlier opening on {record.proof.dataset}, whose results could have "
                "chosen it. A list can survive only if it is the same as each earlier one, or shares no market with it."
            )
    return None


def _changed_start(window: SealedWindow, before: list[ProofRecord]) -> str | None:
    """A start chosen after an opening could keep just the good years."""
    if window.cut_at is not None and any(record.cut_at != window.cut_at for record in before):
        return (
            "its sealed bars begin on a later date than an earlier opening's, and a date chosen after an opening "
            "could pick the good years."
        )
    return None


def _late_reference(ledger: Ledger, others: list[Dataset], openings: set[int]) -> str | None:
    """A file written after an opening could spell out what that opening showed. A download could not."""
    for other in others if openings else []:
        for version in ledger.rows(Version, symbol=other.version.symbol, timeframe=other.version.timeframe):
            from_file = version.change in ("import", "update", "replace") and "the file " in version.origin
            if from_file and appended_after(ledger, version, ledger.rows(Opening, id=min(openings))[0]):
                return (
                    f"the rule reads {other.id}, whose file was imported after an earlier opening and could spell out "
                    "what that showed."
                )
    return None


def could_name_bars(run: BacktestResult) -> str | None:
    """A rule that is not blind could name particular bars, by their prices or dates, or by listing them."""
    if isinstance(run.rule, PineRule):
        return naming.could_name_bars(run.rule, run)
    if levels := absolute_comparisons(run.rule, values=run.values):
        level = quoted(describe(levels[0]), 100)
        return f"{level} compares price or volume with a fixed number, which could come from an earlier look."
    if dated := calendar_columns(run.rule):
        return f"the rule reads {dated[0]}, which could pick out the dates that an earlier look showed."
    if longest_memory(run) > LONGEST_MEMORY:
        return (
            f"the rule waits more than {LONGEST_MEMORY:.0%} of its bars for a condition, as BARSSINCE does. Such a "
            "count could pick out the bars that an earlier look showed."
        )
    if (numbers := numbers_in(run.rule)) > MOST_NUMBERS:
        return (
            f"the rule holds {numbers} numbers, enough to spell out what an earlier look showed. "
            f"A proof that is not blind allows at most {MOST_NUMBERS}."
        )
    return None


def numbers_in(rule: Rule) -> int:
    """How many numbers the rule's conditions and distances hold: a length, a level and an offset are one each."""
    varying = (node for node in walk(rule.expressions()) if node.kind is not Kind.CONSTANT)
    sessions = sum(node.op is Op.CLOCK_TEST and node.name != NEW_DAY for node in walk(rule.expressions()))
    return 2 * sessions + sum(arg.kind is Kind.CONSTANT for node in varying for arg in node.args)
