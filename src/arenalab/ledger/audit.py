"""Finds ledger rows that were edited, deleted or inserted by something other than the Lab."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from pydantic import BaseModel

from arenalab.core.home import write_text
from arenalab.ledger.database import Ledger, chain_digest
from arenalab.ledger.migrations import PROOF_MARKETS, STEPS
from arenalab.ledger.records import TABLES, Record

_OLD_LINKS, _OLD_BYTES = 200, 1_000_000  # the most that a quick audit checks again of what has passed before


class _Passed(BaseModel, frozen=True):
    """How far the ledger has passed an audit: up to the link `link`, and each table's row in `rows`.

    `schema_version` is SQLite's count of changes to the schema. The next check of old links begins after `turn`.
    """

    schema_version: int = -1
    link: int = 0
    digest: str = ""
    rows: dict[str, int] = {}
    turn: int = 0


def ledger_faults(ledger: Ledger) -> list[str]:
    """A sentence for each fault in the hash chain. It cannot detect someone who recomputes the whole chain."""
    return _audit(ledger, _Passed())


def quick_faults(ledger: Ledger) -> list[str]:
    """As `ledger_faults`, in a time that does not grow with the ledger.

    Triggers refuse every edit through SQL, and SQLite counts each removal of a trigger. While that count stands, it is
    enough to check the rows added since the last audit. Some older rows are checked too, in turn, for damage that did
    not come through SQL. If the count has changed, everything is checked.
    """
    try:
        passed = _Passed.model_validate_json((ledger.home.cache / "audit.json").read_bytes())
    except (OSError, ValueError):
        passed = _Passed()
    return _audit(ledger, passed)


def _audit(ledger: Ledger, passed: _Passed) -> list[str]:
    def value(query: str, *values: object) -> int:
        return int(ledger.sql.execute(query, values).fetchone()[0] or 0)

    with ledger.transaction(write=False):
        schema_version, head = value("PRAGMA schema_version"), value("SELECT max(id) FROM chain")
        if (passed.schema_version, passed.digest) != (schema_version, _digest(ledger, passed.link)):
            passed = _Passed()
        new, linked = list(_links(ledger, passed.link, head)), Counter[str]()
        linked.update(link.table for link in new if link.size)
        old, turn = _old_links(ledger, passed)
        faults = [link.fault for link in (*old, *new) if link.fault]
        for table in TABLES:
            added = value(f"SELECT count(*) FROM {table} WHERE id > ?", passed.rows.get(table, 0))
            if added > linked[table] or value(f"SELECT min(id) < 1 FROM {table}"):
                faults.append(f"The table {table} has rows that are not in the chain.")
        if value("SELECT max(seq) FROM sqlite_sequence WHERE name = 'chain'") != passed.link + len(new):
            faults.append("Links were deleted from the chain.")
        if not faults and not _proofs_are_listed(ledger, passed.rows.get("proofs", 0)):
            faults.append("The table proof_markets does not agree with the proofs.")
        rows = {table: value(f"SELECT max(id) FROM {table}") for table in TABLES}
        reached = _Passed(schema_version=schema_version, link=head, digest=_digest(ledger, head), rows=rows, turn=turn)
        trusted = not faults and _is_append_only(ledger)
    with suppress(OSError):  # the file only saves time
        write_text(ledger.home.cache / "audit.json", (reached if trusted else _Passed()).model_dump_json())
    return faults


class _Link(NamedTuple):
    """A checked link. `size` is roughly the bytes of its row, and 0 if the row is gone."""

    id: int
    table: str
    size: int
    fault: str | None


def _links(ledger: Ledger, after: int, last: int) -> Iterator[_Link]:
    previous = _digest(ledger, after)
    query = "SELECT id, kind, row, digest FROM chain WHERE id > ? AND id <= ? ORDER BY id"
    for link, table, number, digest in ledger.sql.execute(query, [after, last]):
        row = table in TABLES and ledger.sql.execute(f"SELECT * FROM {table} WHERE id = ?", [number]).fetchone()
        fault = None
        if not row:
            fault = f"Row {number} of {table} was deleted."
        elif chain_digest(previous, table, dict(row)) != digest:
            fault = f"Row {number} of {table} was edited, or the link before it was."
        size = sum(len(cell) if isinstance(cell, str | bytes) else 8 for cell in row or ())
        yield _Link(link, table, size, fault)
        previous = digest if isinstance(digest, str) else ""


def _old_links(ledger: Ledger, passed: _Passed) -> tuple[list[_Link], int]:
    """The links that have passed before and whose turn it is, checked again, and where the next turn begins."""
    found, size = list[_Link](), 0
    for link in chain(_links(ledger, passed.turn, passed.link), _links(ledger, 0, passed.turn)):
        found.append(link)
        if len(found) >= _OLD_LINKS or (size := size + link.size) >= _OLD_BYTES:
            break
    return found, found[-1].id if found else 0


def _digest(ledger: Ledger, link: int) -> str:
    row = ledger.sql.execute("SELECT digest FROM chain WHERE id = ?", [link]).fetchone()
    return row[0] if row and isinstance(row[0], str) else ""


def _proofs_are_listed(ledger: Ledger, after: int) -> bool:
    listed = ledger.sql.execute("SELECT * FROM proof_markets WHERE proof > ?", [after])
    return Counter(map(tuple, listed)) == Counter(
        map(tuple, ledger.sql.execute(f"{PROOF_MARKETS} WHERE proofs.id > ?", [after]))
    )


def _is_append_only(ledger: Ledger) -> bool:
    """Whether each trigger that the Lab made stands as it was made."""
    standing = {sql for (sql,) in ledger.sql.execute("SELECT sql FROM sqlite_master WHERE type = 'trigger'")}
    return standing == {each for step in STEPS for each in step if each.startswith("CREATE TRIGGER")}


def appended_after(ledger: Ledger, later: Record, earlier: Record) -> bool:
    """Whether one row was appended after another, whatever their tables."""
    query = "SELECT id FROM chain WHERE kind = ? AND row = ?"
    first, second = (ledger.sql.execute(query, [row.table, row.id]).fetchone()[0] for row in (earlier, later))
    return bool(second > first)
