"""Research sessions, in which many rules are tried on training bars and the best one gets a single proof."""

from arenalab.api.tools.research.interruption import explaining_interruption
from arenalab.api.tools.research.models import (
    Goal,
    Idea,
    KeepOpen,
    MaxAttempts,
    MaxDrawdown,
    MaxTrades,
    MinTrades,
    Minutes,
    OptionalSessionId,
    Parent,
    Patience,
    Seed,
    SeenUntil,
    SessionId,
    Side,
    Status,
    Submitted,
)
from arenalab.api.tools.research.prechecks import check_fixed_settings, check_session_open, check_start
from arenalab.api.tools.research.running import finish, proof_with_report, search_here, submit
from arenalab.api.tools.research.sessions import abandon, check_device, get, resume, run, search_notes, start, stop
from arenalab.research.background import SearchRequest

__all__ = [
    "Goal",
    "Idea",
    "KeepOpen",
    "MaxAttempts",
    "MaxDrawdown",
    "MaxTrades",
    "MinTrades",
    "Minutes",
    "OptionalSessionId",
    "Parent",
    "Patience",
    "SearchRequest",
    "Seed",
    "SeenUntil",
    "SessionId",
    "Side",
    "Status",
    "Submitted",
    "abandon",
    "check_device",
    "check_fixed_settings",
    "check_session_open",
    "check_start",
    "explaining_interruption",
    "finish",
    "get",
    "proof_with_report",
    "resume",
    "run",
    "search_here",
    "search_notes",
    "start",
    "stop",
    "submit",
]
