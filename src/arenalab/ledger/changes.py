"""Says which symbols have gained rows since an earlier moment, without reading the rows from before it."""

from collections.abc import Mapping

from arenalab.ledger.database import Ledger

Mark = Mapping[str, int]
"""A moment in the ledger's life: the id of each table's newest row."""

_DATA_TABLES, _USE_TABLES = ("datasets", "seals", "twins"), ("attempts", "openings", "looks")


def mark(ledger: Ledger) -> Mark:
    """The present moment."""
    with ledger.transaction(write=False):
        return {
            table: ledger.sql.execute(f"SELECT coalesce(max(id), 0) FROM {table}").fetchone()[0]
            for table in _DATA_TABLES + _USE_TABLES
        }


def with_new_data(ledger: Ledger, since: Mark) -> set[str]:
    """The symbols whose bars, costs, seal or twins have changed. Installing the built-in markets is no change."""
    query = "SELECT symbol FROM datasets WHERE id > ? AND change = 'builtin'"
    installed = {symbol for (symbol,) in ledger.sql.execute(query, [since["datasets"]])}
    return _symbols(ledger, _DATA_TABLES, since) - installed


def with_new_use(ledger: Ledger, since: Mark) -> set[str]:
    """The symbols that have had an attempt, an opening or a recheck."""
    return _symbols(ledger, _USE_TABLES, since)


def _symbols(ledger: Ledger, tables: tuple[str, ...], since: Mark) -> set[str]:
    queries = (ledger.sql.execute(f"SELECT symbol FROM {table} WHERE id > ?", [since[table]]) for table in tables)
    return {symbol for rows in queries for (symbol,) in rows}
