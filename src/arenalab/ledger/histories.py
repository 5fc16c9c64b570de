"""Queries on a dataset's histories.

A history begins with an import or a replacement, and takes in the updates and changes of settings that follow. Each of
its versions holds a run of the bars of its last one.
"""

from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Freed, Version


def newest_versions(ledger: Ledger, symbol: str | None = None) -> list[Version]:
    """The newest version of each dataset, or of one symbol's, in the order in which they first arrived."""
    query = """SELECT datasets.* FROM (
        SELECT min(id) AS arrived, symbol, timeframe FROM datasets INDEXED BY datasets_begun
        WHERE change IN ('builtin', 'import', 'replace') AND (?1 IS NULL OR symbol = ?1) GROUP BY symbol, timeframe
        ) AS named JOIN datasets ON id = (
        SELECT max(id) FROM datasets WHERE symbol = named.symbol AND timeframe = named.timeframe) ORDER BY arrived"""
    return [Version(**row) for row in ledger.sql.execute(query, [symbol])]


def last_versions(ledger: Ledger) -> list[Version]:
    """The last version of every history whose bars are kept, with those that were replaced or removed since."""
    query = """SELECT * FROM datasets WHERE symbol = :symbol AND timeframe = :timeframe AND id < :before
        ORDER BY id DESC LIMIT 1"""
    starts = ledger.sql.execute(
        """SELECT id, symbol, timeframe FROM datasets INDEXED BY datasets_begun
        WHERE change IN ('builtin', 'import', 'replace') ORDER BY id DESC"""
    )
    found, next_start = [], dict[tuple[str, str], int]()
    for start, symbol, timeframe in starts.fetchall():
        bounds = {"symbol": symbol, "timeframe": timeframe, "before": next_start.get((symbol, timeframe), 2**62)}
        found.append(Version(**ledger.sql.execute(query, bounds).fetchone()))
        next_start[symbol, timeframe] = start
    freed = {row.version for row in ledger.rows(Freed)}
    return [version for version in reversed(found) if version.id not in freed]


def versions_of(ledger: Ledger, last: Version) -> list[Version]:
    """All versions of the history that ends in `last`, oldest first."""
    query = """SELECT * FROM datasets WHERE symbol = ?1 AND timeframe = ?2 AND id <= ?3 AND id >= (
        SELECT max(id) FROM datasets
        WHERE symbol = ?1 AND timeframe = ?2 AND id <= ?3 AND change IN ('builtin', 'import', 'replace')) ORDER BY id"""
    return [Version(**row) for row in ledger.sql.execute(query, [last.symbol, last.timeframe, last.id])]


def replayed_versions(ledger: Ledger) -> set[int]:
    """The ids of the versions that an opening, a proof or an export was made on, or that its rule read."""
    query = """SELECT version FROM openings
        UNION SELECT atom FROM proofs, json_tree(body) AS field WHERE field.key = 'version'
        UNION SELECT atom FROM documents, json_tree(iif(kind = 'export', body, '{}')) AS field
        WHERE field.key = 'version'"""
    return {version for (version,) in ledger.sql.execute(query)}
