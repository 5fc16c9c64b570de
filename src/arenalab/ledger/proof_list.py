"""Searches the proofs through the table `proof_markets`, which has a short row for each market of each proof."""

import json
from collections.abc import Collection

from arenalab.ledger import proofs
from arenalab.ledger.database import Ledger

_ORDERS = {"newest": "", **{name: f"{name} DESC NULLS LAST," for name in ("z", "sharpe", "net_return")}}
_MATCHES = """SELECT * FROM (
    SELECT proof, z, sharpe, net_return, CASE
        WHEN proof IN (SELECT id FROM proofs WHERE key IN (SELECT value FROM json_each(:fallen))) THEN 'inconclusive'
        ELSE verdict END AS verdict
    FROM proof_markets WHERE :names IS NULL OR dataset IN (SELECT value FROM json_each(:names)) GROUP BY proof
    ) WHERE :verdict IS NULL OR verdict = :verdict"""


def search(
    ledger: Ledger, dataset: str | None, verdict: str | None, order: str, limit: int, fallen: Collection[str]
) -> tuple[list[str], int, int]:
    """The JSON of the first `limit` proofs that match, how many match, and how many of those survive.

    `dataset` is an id or a symbol in any letter case. `order` is `newest`, or the sealed figure to rank by. `fallen`
    are the ids of stored survivors that a later breach of their seal has made inconclusive.
    """
    names = None
    if dataset:
        wanted, known = dataset.strip().upper(), ledger.sql.execute("SELECT DISTINCT dataset FROM proof_markets")
        names = json.dumps([name for (name,) in known if wanted in (name.upper(), name.rpartition(":")[0])])
    given = {"names": names, "verdict": verdict, "fallen": json.dumps(list(fallen)), "limit": limit}
    counts = ledger.sql.execute(f"SELECT count(*), total(verdict = 'survives') FROM ({_MATCHES})", given).fetchone()
    first = ledger.sql.execute(f"{_MATCHES} ORDER BY {_ORDERS[order]} proof DESC LIMIT :limit", given).fetchall()
    keys = (ledger.sql.execute("SELECT key FROM proofs WHERE id = ?", [row["proof"]]).fetchone()[0] for row in first)
    return [proofs.body(ledger, key) or "" for key in keys], counts[0], int(counts[1])


def survivors_if_breached(ledger: Ledger) -> list[str]:
    """The JSON of the proofs that were stored as survivors, or nothing if no seal of the home was ever breached."""
    query = """SELECT body FROM proofs WHERE id IN (SELECT proof FROM proof_markets WHERE verdict = 'survives')
        AND EXISTS (SELECT 1 FROM seals WHERE breach_since IS NOT NULL)"""
    return [body for (body,) in ledger.sql.execute(query)]
