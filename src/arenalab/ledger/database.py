"""A connection to one home's ledger: set-up, transactions, and rows appended to a hash chain."""

import hashlib
import json
import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any, TypeVar

from filelock import FileLock

from arenalab.core.errors import Code, LabError
from arenalab.core.home import Home
from arenalab.core.times import now
from arenalab.ledger.migrations import STEPS
from arenalab.ledger.records import Record

Row = TypeVar("Row", bound=Record)
_BUSY_TIMEOUT = 120  # seconds to wait for another process's write
_SMALLEST_LEDGER = 512  # bytes: SQLite takes a shorter file for a new database
RESTORE = "Restore the home folder from a backup, or start a new one. `arenalab audit` lists the faults."


def chain_digest(previous: str, table: str, row: Mapping[str, Any]) -> str:
    """The SHA-256 that ties a row to all rows before it. It leaves out nulls, so a new column changes no digest."""
    cells = {
        name: hashlib.sha256(value).hexdigest() if isinstance(value, bytes) else value
        for name, value in row.items()
        if value is not None
    }
    return hashlib.sha256(json.dumps([previous, table, cells], sort_keys=True).encode()).hexdigest()


class Ledger:
    """An open ledger, used by one thread for one operation. Any number of processes may have a home open."""

    def __init__(self, home: Home, connection: sqlite3.Connection) -> None:
        self.home = home
        self.sql = connection

    @classmethod
    @contextmanager
    def open(cls, home: Home) -> Iterator["Ledger"]:
        """Open the ledger, after creating or migrating it if need be. SQLite's failures leave as named errors."""
        home.root.mkdir(parents=True, exist_ok=True)
        if _is_emptied(home) and _holds_work(home) and _is_emptied(home):  # another process may have just made both
            raise _lost(home)  # before SQLite connects, which would delete the log of recent writes
        try:
            with closing(sqlite3.connect(home.ledger, _BUSY_TIMEOUT, isolation_level=None)) as connection:
                connection.row_factory = sqlite3.Row
                ledger = cls(home, connection)
                if ledger._version() < len(STEPS):
                    ledger._migrate()
                connection.execute("PRAGMA synchronous = FULL")
                yield ledger
        except sqlite3.DatabaseError as error:
            raise _as_lab_error(error, home) from error

    def _version(self) -> int:
        version: int = self.sql.execute("PRAGMA user_version").fetchone()[0]
        if version > len(STEPS):
            raise LabError(
                Code.HOME_NEWER,
                f"This home was written by a newer arenalab (format {version}; this one reads up to {len(STEPS)}).",
                "Upgrade arenalab, or point ARENALAB_HOME at another folder. Nothing was changed.",
            )
        return version

    def _migrate(self) -> None:
        with FileLock(self.home.root / "setup.lock"):  # the switch to WAL does not wait for a busy database
            if (version := self._version()) == 0 and _holds_work(self.home):
                raise _lost(self.home)
            self.sql.execute("PRAGMA journal_mode = WAL")
            if 0 < version < len(STEPS):
                with closing(sqlite3.connect(self.home.root / f"ledger.v{version}.backup")) as backup:
                    self.sql.backup(backup)
            for number in range(version, len(STEPS)):
                with self.transaction():
                    for statement in STEPS[number]:
                        self.sql.execute(statement)
                    self.sql.execute(f"PRAGMA user_version = {number + 1}")

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[None]:
        """All or nothing, and one writer at a time. Inside another transaction it joins that one."""
        if self.sql.in_transaction:
            yield
            return
        self.sql.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        try:
            self._version()
            yield
            self.sql.commit()
        finally:
            self.sql.rollback()

    def append(self, record: Row) -> Row:
        """Store a row and its link in the chain, and return it with its id."""
        cells = {**vars(record), "id": None, "created": now()}
        with self.transaction():
            row = self.sql.execute(
                f"INSERT INTO {record.table} ({', '.join(cells)}) VALUES ({placeholders(cells)})", [*cells.values()]
            ).lastrowid
            stored = dict(self.sql.execute(f"SELECT * FROM {record.table} WHERE id = ?", [row]).fetchone())
            head = self.sql.execute("SELECT digest FROM chain ORDER BY id DESC LIMIT 1").fetchone()
            digest = chain_digest(head[0] if head else "", record.table, stored)
            self.sql.execute("INSERT INTO chain (kind, row, digest) VALUES (?, ?, ?)", [record.table, row, digest])
        return replace(record, **stored)

    def rows(self, kind: type[Row], /, **where: object) -> list[Row]:
        """The rows of one kind, oldest first. Each keyword names a column and its value, or a set of allowed values."""
        tests, given = _matching(where)
        return [kind(**row) for row in self.sql.execute(f"SELECT * FROM {kind.table} WHERE {tests} ORDER BY id", given)]

    def count(self, kind: type[Row], /, **where: object) -> int:
        """How many rows `rows` would return."""
        tests, given = _matching(where)
        return int(self.sql.execute(f"SELECT count(*) FROM {kind.table} WHERE {tests}", given).fetchone()[0])

    def last(self, kind: type[Row], /, **where: object) -> Row | None:
        """The newest of the rows that `rows` would return, or None."""
        tests, given = _matching(where)
        row = self.sql.execute(f"SELECT * FROM {kind.table} WHERE {tests} ORDER BY id DESC LIMIT 1", given).fetchone()
        return kind(**row) if row else None


def _matching(where: Mapping[str, object]) -> tuple[str, list[object]]:
    """An SQL condition, and the values for its placeholders."""
    choices = {name: value if isinstance(value, frozenset | set) else [value] for name, value in where.items()}
    tests = " AND ".join(f"{name} IN ({placeholders(values)})" for name, values in choices.items()) or "1"
    return tests, [value for values in choices.values() for value in values]


def _is_emptied(home: Home) -> bool:
    return not home.ledger.exists() or home.ledger.stat().st_size < _SMALLEST_LEDGER


def _holds_work(home: Home) -> bool:
    """Whether the home has files that only a ledger's owner writes. Nothing can be counted or sealed without them."""
    return any(home.bars.glob("*.bars")) or any(home.proofs.glob("*.gz"))


def _lost(home: Home) -> LabError:
    return LabError(
        Code.HOME_DAMAGED,
        f"The ledger {home.ledger} is missing or empty, although this home has been used. A new one would forget "
        "every attempt, seal and proof.",
        "Restore the home folder from a backup. To start afresh, move the folder away or set ARENALAB_HOME to another.",
    )


def placeholders(values: Collection[object]) -> str:
    """A placeholder for each value: no value is ever written into SQL text."""
    return ", ".join("?" * len(values))


def _as_lab_error(error: sqlite3.DatabaseError, home: Home) -> Exception:
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        return LabError(Code.HOME_BUSY, "Another process has held the ledger for too long.", "Send the call again.")
    if name.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN")):
        return OSError(0, str(error), str(home.ledger))
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or "no such " in str(error):
        return LabError(Code.HOME_DAMAGED, f"The ledger {home.ledger} is damaged: {error}.", RESTORE)
    return RuntimeError(f"the ledger refused a statement: {error}")
