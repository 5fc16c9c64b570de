"""A session's best score against luck's best, attempt by attempt, for whoever watches it."""

from dataclasses import dataclass

import numpy as np

from arenalab.api.context import Context
from arenalab.data.markets import most_attempts
from arenalab.ledger import tree
from arenalab.stats.deflated import best_of_luck


@dataclass(frozen=True)
class ScoreHistory:
    """Each point is the market's attempts so far, and a score."""

    session_id: str
    best: list[tuple[int, float]]
    luck: list[tuple[int, float]]


def watched(context: Context) -> ScoreHistory | None:
    """The race of the latest running session, else of the latest open one, else of the latest."""
    ledger = context.ledger
    session = max(reversed(tree.sessions(ledger)), key=lambda each: (each.state == "running", each.live), default=None)
    if not session:
        return None
    best = [(node.in_market, node.score) for node in tree.improvements(ledger, session.key)]
    end = max(10, most_attempts(ledger, session.symbols))
    counts = np.unique(np.geomspace(1, end, 40).round().astype(np.int64)).tolist()
    return ScoreHistory(session.key, best, [(count, best_of_luck(count)) for count in counts])
