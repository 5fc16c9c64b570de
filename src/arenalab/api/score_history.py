"""The data behind the dashboard's chart of a research session: its best score as the attempts add up."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from arenalab.api.context import Context
from arenalab.data.markets import most_attempts
from arenalab.ledger import tree
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Session
from arenalab.stats.deflated import best_of_luck


class ScorePoint(NamedTuple):
    """A score, and the market's count of attempts when it was reached."""

    attempts: int
    score: float


@dataclass(frozen=True)
class ScoreHistory:
    """`best` has a point for each new best rule. `luck` is the best score expected from worthless rules."""

    session_id: str
    best: list[ScorePoint]
    luck: list[ScorePoint]


def current_history(context: Context) -> ScoreHistory | None:
    """The history of the latest running session, else of the latest open one, else of the latest of all."""
    ledger = context.ledger
    session = max(reversed(tree.sessions(ledger)), key=lambda each: (each.state == "running", each.live), default=None)
    return history_of(ledger, session) if session else None


def history_of(ledger: Ledger, session: Session) -> ScoreHistory:
    """The history of one session."""
    best = [ScorePoint(node.in_market, node.score) for node in tree.improvements(ledger, session.key)]
    end = max(10, most_attempts(ledger, session.symbols))
    counts = np.unique(np.geomspace(1, end, 40).round().astype(np.int64)).tolist()
    return ScoreHistory(session.key, best, [ScorePoint(count, best_of_luck(count)) for count in counts])
