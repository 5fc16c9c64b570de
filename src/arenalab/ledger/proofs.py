"""Queries on stored proofs. A proof's report data holds all its trades, so it is read only when it is asked for."""

import json
from collections.abc import Collection

from arenalab.ledger.database import Ledger

_BODY = "json_set(body, '$.proof.judged_on', substr(created, 1, 10))"


def body(ledger: Ledger, key: str) -> str | None:
    """The JSON of the proof with this id, if there is one."""
    row = ledger.sql.execute(f"SELECT {_BODY} FROM proofs WHERE key = ?", [key]).fetchone()
    return str(row[0]) if row else None


def bodies(ledger: Ledger) -> list[str]:
    """The JSON of every proof, newest first."""
    return [row[0] for row in ledger.sql.execute(f"SELECT {_BODY} FROM proofs ORDER BY id DESC")]


def bodies_of_openings(ledger: Ledger, openings: Collection[int]) -> list[str]:
    """The JSON of the proofs that used any of the openings with these ids."""
    query = """SELECT body FROM proofs WHERE id IN (
        SELECT proof FROM proof_markets WHERE opening IN (SELECT value FROM json_each(?))) ORDER BY id"""
    return [row[0] for row in ledger.sql.execute(query, [json.dumps(list(openings))])] if openings else []


def report_data(ledger: Ledger, key: str) -> str:
    """The cell that holds or names the curves, scores and trades of this proof's report. See `report_files`."""
    return str(ledger.sql.execute("SELECT evidence FROM proofs WHERE key = ?", [key]).fetchone()[0])


def created(ledger: Ledger, key: str) -> str:
    """When the proof with this id was stored, in ISO 8601."""
    return str(ledger.sql.execute("SELECT created FROM proofs WHERE key = ?", [key]).fetchone()[0])


def bodies_with_seen_until(ledger: Ledger, symbols: Collection[str]) -> list[str]:
    """The JSON of the proofs on any of these symbols that say up to when their rule's author has seen the market."""
    known = ledger.sql.execute("SELECT DISTINCT dataset FROM proof_markets")
    names = [name for (name,) in known if name.rpartition(":")[0] in symbols]
    query = """SELECT body FROM proofs WHERE id IN (
        SELECT proof FROM proof_markets WHERE dataset IN (SELECT value FROM json_each(?)))
        AND json_extract(body, '$.proof.seen_until') IS NOT NULL ORDER BY id"""
    return [row[0] for row in ledger.sql.execute(query, [json.dumps(names)])]
