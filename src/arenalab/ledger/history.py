"""Searches the recorded runs, the research sessions and the proofs together, newest first."""

import json
from collections.abc import Collection

from arenalab.ledger.database import Ledger

# `datasets` has the ids with a space before each, so that a symbol is found as " SYMBOL:".
_ENTRIES = """SELECT 'runs' AS source, id, key, created, kind, ' ' || datasets AS datasets FROM runs
    UNION ALL SELECT 'sessions', min(id), key, created, 'session', ' ' || datasets FROM sessions GROUP BY key
    UNION ALL SELECT 'proofs', id, key, created, 'proof',
        (SELECT group_concat(' ' || dataset, '') FROM proof_markets WHERE proof = proofs.id) FROM proofs"""
_MATCHES = f"""SELECT * FROM ({_ENTRIES}) AS entry WHERE (:kind IS NULL OR kind = :kind) AND (:symbols IS NULL
    OR EXISTS (SELECT 1 FROM json_each(:symbols) WHERE instr(entry.datasets, ' ' || value || ':')))"""


def search(
    ledger: Ledger, symbols: Collection[str] | None, kind: str | None, offset: int, limit: int
) -> tuple[list[tuple[str, str]], int]:
    """The key and the time of up to `limit` entries that match, and how many match in all. None matches any."""
    given = {"symbols": symbols and json.dumps(list(symbols)), "kind": kind, "offset": offset, "limit": limit}
    newest_first = "ORDER BY created DESC, source = 'proofs' DESC, source, id DESC"
    with ledger.transaction(write=False):
        rows = ledger.sql.execute(f"{_MATCHES} {newest_first} LIMIT :limit OFFSET :offset", given).fetchall()
        (total,) = ledger.sql.execute(f"SELECT count(*) FROM ({_MATCHES})", given).fetchone()
    return [(row["key"], row["created"]) for row in rows], total


def time_of(ledger: Ledger, key: str) -> str | None:
    """When the entry with this key was made, or None if there is none."""
    row = ledger.sql.execute(f"SELECT created FROM ({_ENTRIES}) WHERE key = ?", [key]).fetchone()
    return row[0] if row else None
