"""Checks that run before a research tool's arguments are validated.

A caller who tries to change a session's period, dataset or costs learns why that is not allowed, which says more than
`request.unknown_argument`.
"""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from arenalab.core.errors import Code, LabError
from arenalab.core.home import Home
from arenalab.judge.limits import Limits
from arenalab.ledger import tree
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Session

_PERIOD_ARGUMENTS = ("start", "end", "holdout")
_FIXED_ARGUMENTS = ("dataset", "datasets", "timeframe", "fee_bps", "slippage_ticks", "costs", *asdict(Limits()))


def _refuse_changes(arguments: Mapping[str, Any], fixed: tuple[str, ...]) -> None:
    if given := [name for name in _PERIOD_ARGUMENTS if name in arguments]:
        message = f"A research session always uses all training bars and no sealed ones, so {given[0]} cannot be set."
        raise LabError(Code.TEST_PERIOD_SEALED, message, "Leave it out. Finishing the session runs its one proof.")
    if given := [name for name in fixed if name in arguments]:
        message = (
            f"A session's dataset, timeframe, costs and limits are fixed when it starts, so {given[0]} cannot be set."
        )
        raise LabError(Code.BAND_FIXED, message, "Leave it out, or abandon the session and start another.")


def check_start(home: Home, arguments: Mapping[str, Any]) -> None:
    """Refuse a period or a timeframe for a new session: both come from its dataset."""
    _refuse_changes(arguments, ("timeframe",))


def check_fixed_settings(home: Home, arguments: Mapping[str, Any]) -> None:
    """Refuse any argument that would change an existing session's period, dataset or costs."""
    _refuse_changes(arguments, _FIXED_ARGUMENTS)


def check_session_open(home: Home, arguments: Mapping[str, Any]) -> None:
    """Do as `check_fixed_settings`, and also refuse a session that is already closed."""
    check_fixed_settings(home, arguments)
    session_id = arguments.get("session_id")
    if isinstance(session_id, str) and session_id.isascii():
        with Ledger.open(home) as ledger:
            if ledger.last(Session, key=session_id):
                tree.live_session(ledger, session_id)
