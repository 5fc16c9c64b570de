"""Research sessions, in which many rules are tried on training bars and the best one gets a single proof."""

from arenalab.api.tools.research.models import (
    Goal,
    KeepOpen,
    MaxAttempts,
    Minutes,
    OptionalSessionId,
    Parent,
    Remark,
    Seed,
    SessionId,
    Status,
    Submitted,
)
from arenalab.api.tools.research.prechecks import guard_any, guard_open, guard_start
from arenalab.api.tools.research.running import finish, search_here, submit
from arenalab.api.tools.research.sessions import abandon, get, resume, run, start

__all__ = [
    "Goal",
    "KeepOpen",
    "MaxAttempts",
    "Minutes",
    "OptionalSessionId",
    "Parent",
    "Remark",
    "Seed",
    "SessionId",
    "Status",
    "Submitted",
    "abandon",
    "finish",
    "get",
    "guard_any",
    "guard_open",
    "guard_start",
    "resume",
    "run",
    "search_here",
    "start",
    "submit",
]
