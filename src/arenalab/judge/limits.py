"""The limits that a user sets on a research session's rules. All are measured on the training bars."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING

from arenalab.core.bars import plain
from arenalab.core.errors import Code, LabError, Note
from arenalab.ir.rule import Rule
from arenalab.ledger.records import Session, TradedSide

if TYPE_CHECKING:
    from arenalab.judge.results import BacktestResult

# Words with which a goal may state a limit, and the arguments that set it.
_IN_WORDS = {
    r"draw[- ]?downs?|\b(max\w*\s*|m)?dd\b|(never|not|n't) lose more": ("max_drawdown",),
    r"\b(long|short|buy)s?[- ]only|\bonly (go(es)? )?(long|short)s?\b(?![- ]term)|\b(no|never|without|not|don't)"
    r" (go(ing)? )?(short|long)(s|ing)?\b(?![- ]term)": ("side",),
}
_TRADE_COUNT = (
    r"\b(trades?|times|signals?|once|twice) (a|an|per|each|every) (day|week|month|quarter|year)|\btrades?/"
    r"|\b(few|fewer|many|more|\d+) trades|\btrad\w+ (rarely|seldom|often|frequency)"
)
# Words that say on which side a clause bounds the number of trades. "No more than" is tested before "more than".
_BOUNDS = {
    r"\b(no|not|never) (more|over)\b": "max_trades_per_year",
    r"\b(no|not|never) (less|fewer|under)\b": "min_trades_per_year",
    r"\b(at most|up to|under|below|max\w*|less|few|fewer|rarely|seldom)\b|<": "max_trades_per_year",
    r"\b(at least|over|above|min\w*|more|many|often)\b|>": "min_trades_per_year",
}


def trades_per_year(run: BacktestResult) -> float:
    """The entries of a run in a year, over all its markets."""
    return sum(len(leg.replay.entry_bars) for leg in run.legs) / run.years


def _stated_in(goal: str) -> Iterator[tuple[str, ...]]:
    """For each limit that a goal seems to state, the arguments of which one would set it."""
    yield from (names for words, names in _IN_WORDS.items() if re.search(words, goal, re.IGNORECASE))
    for clause in re.split(r"[,;]|\. | and | but | with ", goal.lower()):
        if re.search(_TRADE_COUNT, clause):
            bound = next((name for words, name in _BOUNDS.items() if re.search(words, clause)), None)
            yield (bound,) if bound else ("min_trades_per_year", "max_trades_per_year")


@dataclass(frozen=True)
class Limits:
    """`max_drawdown` is a fraction. Trades are counted over all the session's markets together. None is no limit."""

    max_drawdown: float | None = None
    side: TradedSide | None = None
    min_trades_per_year: float | None = None
    max_trades_per_year: float | None = None

    def __post_init__(self) -> None:
        if self.max_drawdown is not None and self.max_drawdown >= 1:
            message = f"max_drawdown is a fraction below 1, and {plain(self.max_drawdown)} is not."
            raise LabError(Code.INVALID_ARGUMENT, message, "For 20%, pass 0.2.")
        if (self.min_trades_per_year or 0) > (self.max_trades_per_year or float("inf")):
            message = "min_trades_per_year is above max_trades_per_year, so no rule could keep both."
            raise LabError(Code.INVALID_ARGUMENT, message, "Lower the first, or raise the second.")

    @classmethod
    def of(cls, session: Session) -> Limits:
        return cls(session.max_drawdown, session.side, session.min_trades_per_year, session.max_trades_per_year)

    @property
    def given(self) -> dict[str, float | str]:
        """Those that are set, by name."""
        return {name: value for name, value in asdict(self).items() if value is not None}

    def in_words(self) -> str:
        """Those that are set, such as `long trades only, a drawdown of at most 20%`. Empty if none is."""
        low, high = self.min_trades_per_year, self.max_trades_per_year
        parts = [
            self.side in ("long", "short") and f"{self.side} trades only",
            self.max_drawdown and f"a drawdown of at most {100 * self.max_drawdown:.6g}%",
            low and f"at least {plain(low)} trades a year",
            high and f"at most {plain(high)} trades a year",
        ]
        return ", ".join(part for part in parts if isinstance(part, str))

    def allowed_part(self, rule: Rule) -> Rule | None:
        """The rule without the side that is forbidden, or None if that is its only one."""
        long, short = None if self.side == "short" else rule.long, None if self.side == "long" else rule.short
        return replace(rule, long=long, short=short) if long or short else None

    def forbids_a_side(self, rule: Rule) -> bool:
        """Whether no variant can keep to the session's side. For Pine, only its trades show that."""
        return self.side in ("long", "short") and rule.language == "arena" and set(rule.sides) != {self.side}

    def _trades_other_side(self, run: BacktestResult) -> bool:
        trades = (trade for leg in run.legs for trade in leg.trades)
        return self.side in ("long", "short") and any(trade.side != self.side for trade in trades)

    def broken_by(self, run: BacktestResult) -> str | None:
        """The limit that a run breaks, in a sentence, or None if it keeps them all."""
        if self.forbids_a_side(run.rule) or (run.rule.language == "pine" and self._trades_other_side(run)):
            return f"The session allows {self.side} trades only, and the rule has the other side."
        if self.max_drawdown is not None and (drawdown := run.metrics.max_drawdown) > self.max_drawdown:
            return f"Its drawdown of {drawdown:.1%} is above the session's limit of {self.max_drawdown:.1%}."
        yearly = trades_per_year(run)
        if self.min_trades_per_year and yearly < self.min_trades_per_year:
            return f"It makes {yearly:.1f} trades a year, and the session needs {plain(self.min_trades_per_year)}."
        if self.max_trades_per_year and yearly > self.max_trades_per_year:
            return f"It makes {yearly:.1f} trades a year, and the session allows {plain(self.max_trades_per_year)}."
        return None

    def unset_in(self, goal: str) -> list[Note]:
        """A warning if the goal states a limit in words that is not set."""
        unset = dict.fromkeys(" or ".join(names) for names in _stated_in(goal) if not self.given.keys() & names)
        message = (
            "The goal seems to state a limit, but a goal is only a label and the search does not obey it. To set the "
            f"limit, abandon this session and start one with {' and '.join(unset)}."
        )
        return [Note("autoresearch.limit_not_set", message)] if unset else []
