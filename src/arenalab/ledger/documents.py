"""Stores scripts and exports, each once, under a key made from its content."""

import hashlib
import json
from typing import Literal

from arenalab.core.errors import Code, LabError, quoted
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Document

Kind = Literal["script", "export"]
_SOURCES = {"script": "validate_sandbox_strategy", "export": "export_sandbox_pine"}


def key_of(prefix: str, *parts: object) -> str:
    """An id such as `proof_3f2a...`, the same for the same JSON parts."""
    return f"{prefix}_{hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:20]}"


def keep(ledger: Ledger, kind: Kind, body: str) -> str:
    """Store a text unless it is there already, and return its key."""
    key = key_of(kind, body)
    if not ledger.last(Document, key=key):
        with ledger.transaction():
            if not ledger.last(Document, key=key):
                ledger.append(Document(kind=kind, key=key, body=body))
    return key


def fetch(ledger: Ledger, kind: Kind, key: str) -> str:
    """The text stored under a key, or `request.not_found`."""
    found = ledger.last(Document, kind=kind, key=key.strip())
    if not found:
        hint = f"Use the {kind}_id that {_SOURCES[kind]} returned."
        raise LabError(Code.NOT_FOUND, f"This home has no {kind} {quoted(key)}.", hint)
    return found.body
