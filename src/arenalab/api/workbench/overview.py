"""The state of the home, of one research session and of the followed rules, as the dashboard's pages show them."""

from typing import get_args

from pydantic import BaseModel

from arenalab.api import score_history
from arenalab.api.context import Context
from arenalab.api.results import Result
from arenalab.api.score_history import ScorePoint
from arenalab.api.tools import datasets, research
from arenalab.api.tools.research.sessions import node_id
from arenalab.core.notices import counted
from arenalab.data.datasets import listed
from arenalab.judge import following, store
from arenalab.judge.models import Verdict
from arenalab.judge.thresholds import OPENING_SCORES
from arenalab.ledger import tree
from arenalab.ledger.records import Follow, NodeOutcome, State
from arenalab.research import background

_LATEST_SCRIPTS = 20


class SessionLine(BaseModel, frozen=True):
    """A research session in brief."""

    session_id: str
    datasets: list[str]
    goal: str
    state: State


class Overview(Result, frozen=True):
    """`twins` has the other symbols of each dataset's market, and `verdicts` counts all proofs. Sessions are newest
    first.
    """

    datasets: list[datasets.DatasetInfo]
    twins: dict[str, list[str]]
    verdicts: dict[str, int]
    sessions: list[SessionLine]
    most_openings: int = len(OPENING_SCORES)


class TriedScript(BaseModel, frozen=True):
    """One node of a session. `submitted` is false if the Lab's own search made it."""

    node_id: str
    note: str
    score: float
    outcome: NodeOutcome
    submitted: bool


class SessionView(Result, frozen=True):
    """A session's status, the lines of its chart, and its latest scripts, newest first."""

    session: research.Status
    datasets: list[str]
    best: list[ScorePoint]
    luck: list[ScorePoint]
    tried: list[TriedScript]


class FollowedLine(BaseModel, frozen=True):
    """A followed rule in brief. `followed_at` is in ISO 8601 UTC."""

    proof_id: str
    name: str
    dataset: str
    verdict: Verdict
    followed_at: str


class FollowedList(Result, frozen=True):
    """The followed rules, oldest first."""

    rules: list[FollowedLine]


def overview(context: Context) -> Overview:
    """What every page needs to know about the home."""
    ledger, found = context.ledger, datasets.list_datasets(context)
    sessions = [
        SessionLine(
            session_id=each.key,
            datasets=each.ids,
            goal=each.goal,
            state="open" if background.was_cut_short(ledger, each) else each.state,
        )
        for each in reversed(tree.sessions(ledger))
    ]
    return Overview(
        summary=found.summary,
        datasets=found.datasets,
        twins={each.id: sorted(each.market.symbols - {each.version.symbol}) for each in listed(ledger)},
        verdicts={verdict: store.listing(ledger, None, verdict, "newest", 0).total for verdict in get_args(Verdict)},
        sessions=sessions,
        next=[],
    )


def session_view(context: Context, key: str) -> SessionView:
    """One session, whatever its state."""
    status = research.get(context, key)
    session = tree.session(context.ledger, status.session_id)
    history = score_history.history_of(context.ledger, session)
    tried = [
        TriedScript(
            node_id=node_id(node), note=node.note, score=node.score, outcome=node.outcome, submitted=node.step is None
        )
        for node in tree.newest(context.ledger, session.key, _LATEST_SCRIPTS)
    ]
    lines = {"best": history.best, "luck": history.luck}
    return SessionView(summary=status.summary, session=status, datasets=session.ids, tried=tried, next=[], **lines)


def followed(context: Context) -> FollowedList:
    """Every followed rule. Its signal takes a recheck, which the ledger records, so it is not here."""
    rules = []
    for key in following.followed(context.ledger):
        fields = store.find(context.ledger, key).proof.model_dump(include={"proof_id", "name", "dataset", "verdict"})
        rules.append(FollowedLine(followed_at=context.ledger.rows(Follow, proof=key)[0].created, **fields))
    return FollowedList(summary=f"Following {counted(len(rules), 'rule')}.", rules=rules, next=[])
