"""Finds ledger rows that were edited, deleted or inserted by something other than the Lab."""

from collections import Counter

from arenalab.ledger.database import Ledger, chain_digest
from arenalab.ledger.records import TABLES


def ledger_faults(ledger: Ledger) -> list[str]:
    """A sentence for each fault in the hash chain. It cannot detect someone who recomputes the whole chain."""
    faults = []
    with ledger.transaction(write=False):
        previous, linked = "", Counter[str]()
        for _, table, number, digest in ledger.sql.execute("SELECT id, kind, row, digest FROM chain ORDER BY id"):
            row = table in TABLES and ledger.sql.execute(f"SELECT * FROM {table} WHERE id = ?", [number]).fetchone()
            if not row:
                faults.append(f"Row {number} of {table} was deleted.")
            elif chain_digest(previous, table, dict(row)) != digest:
                faults.append(f"Row {number} of {table} was edited, or the link before it was.")
            previous = digest if isinstance(digest, str) else ""
            linked[table] += bool(row)
        for table in TABLES:
            if ledger.sql.execute(f"SELECT count(*) FROM {table}").fetchone()[0] > linked[table]:
                faults.append(f"The table {table} has rows that are not in the chain.")
        written = ledger.sql.execute("SELECT seq FROM sqlite_sequence WHERE name = 'chain'").fetchone()
        if (written[0] if written else 0) != ledger.sql.execute("SELECT count(*) FROM chain").fetchone()[0]:
            faults.append("Links were deleted from the chain.")
    return faults
