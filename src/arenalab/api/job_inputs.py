"""Tells whether the markets that a job works on have changed, so that its result is out of date."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from arenalab.api.context import Context
from arenalab.core.errors import LabError
from arenalab.core.home import Home
from arenalab.core.progress import Progress
from arenalab.data.markets import Market
from arenalab.ledger import changes, tree
from arenalab.ledger.changes import Mark
from arenalab.ledger.database import Ledger


def mark(home: Home) -> Mark | None:
    """The present moment in the ledger. None if it cannot be read, which the job itself then reports."""
    with suppress(LabError, OSError), Ledger.open(home) as ledger:
        return changes.mark(ledger)
    return None


def have_changed(home: Home, arguments: Mapping[str, Any], data_since: Mark, use_since: Mark | None) -> bool:
    """Whether a market that the call names has new bars, costs or a new seal since `data_since`.

    With `use_since`, attempts and openings after that moment count too.
    """
    with suppress(LabError, OSError), Ledger.open(home) as ledger:
        changed = changes.with_new_data(ledger, data_since)
        changed |= changes.with_new_use(ledger, use_since) if use_since else set()
        if not changed:
            return False
        text = _text_of(ledger, arguments).upper()
        return any(
            re.search(rf"(?<!\w){re.escape(symbol)}(?!\w)", text) for symbol in Market.of(ledger, *changed).symbols
        )
    return True


def _text_of(ledger: Ledger, arguments: Mapping[str, Any]) -> str:
    """Every text in which the call can name a market: its datasets, its script and its research session's datasets."""
    texts = [str(arguments.get(name) or "") for name in ("dataset", "datasets")]
    if script := arguments.get("script"):
        texts.append(Context(ledger, Progress()).text(script))
    if session_id := arguments.get("session_id"):
        texts.append(tree.session(ledger, session_id).datasets)
    return "\n".join(texts)
