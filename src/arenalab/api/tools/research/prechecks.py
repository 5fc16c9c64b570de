"""Checks on the raw arguments of the research tools."""

from collections.abc import Mapping
from typing import Any

from arenalab.core.errors import Code, LabError
from arenalab.core.home import Home
from arenalab.ledger import tree
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Session

_WINDOW = ("start", "end", "holdout")
_BAND = ("dataset", "datasets", "timeframe", "fee_bps", "slippage_ticks", "costs")


def _refuse(arguments: Mapping[str, Any], band: tuple[str, ...]) -> None:
    if named := [name for name in _WINDOW if name in arguments]:
        message = f"A session always runs on all training bars and never on sealed ones, so it takes no {named[0]}."
        raise LabError(Code.TEST_PERIOD_SEALED, message, "Leave it out. finish_autoresearch runs the one sealed test.")
    if named := [name for name in band if name in arguments]:
        message = (
            f"A session's dataset, timeframe and costs are fixed when it starts, so this call takes no {named[0]}."
        )
        raise LabError(Code.BAND_FIXED, message, "Leave it out, or abandon the session and start another.")


def guard_start(home: Home, arguments: Mapping[str, Any]) -> None:
    _refuse(arguments, ("timeframe",))


def guard_any(home: Home, arguments: Mapping[str, Any]) -> None:
    _refuse(arguments, _BAND)


def guard_open(home: Home, arguments: Mapping[str, Any]) -> None:
    guard_any(home, arguments)
    key = arguments.get("session_id")
    if isinstance(key, str) and key.isascii():
        with Ledger.open(home) as ledger:
            if ledger.last(Session, key=key):
                tree.live_session(ledger, key)
