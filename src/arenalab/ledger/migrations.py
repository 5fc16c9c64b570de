"""The ledger's schema, as an append-only list of steps. `PRAGMA user_version` counts the steps applied."""


def _append_only(*tables: str) -> tuple[str, ...]:
    return tuple(
        f"CREATE TRIGGER {table}_no_{verb.lower()} BEFORE {verb} ON {table} "
        "BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END"
        for table in tables
        for verb in ("UPDATE", "DELETE")
    )


def _no_overwriting(*tables: str) -> tuple[str, ...]:
    """`INSERT OR REPLACE` sets off no trigger for the row that it deletes."""
    return tuple(
        f"CREATE TRIGGER {table}_no_overwrite BEFORE INSERT ON {table} "
        f"WHEN EXISTS (SELECT 1 FROM {table} WHERE id = NEW.id) "
        "BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END"
        for table in tables
    )


# The rows of proof_markets, which index the proofs' JSON by market. A step holds this text, so it never changes.
PROOF_MARKETS = """SELECT proofs.id, json_extract(leg.value, '$.dataset'), json_extract(leg.value, '$.frozen.opening'),
    json_extract(body, '$.proof.verdict'),
    (SELECT json_extract(gate.value, '$.value') FROM json_each(body, '$.proof.gates') AS gate
        WHERE json_extract(gate.value, '$.name') = 'significance'),
    json_extract(body, '$.proof.sealed.sharpe'), json_extract(body, '$.proof.sealed.net_return')
    FROM proofs, json_each(CASE WHEN json_valid(body) THEN body ELSE '{}' END, '$.legs') AS leg"""

STEPS: tuple[tuple[str, ...], ...] = (
    (
        """CREATE TABLE chain (
            id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, row INTEGER NOT NULL, digest TEXT NOT NULL)""",
        """CREATE TABLE datasets (
            id INTEGER PRIMARY KEY, created TEXT NOT NULL, symbol TEXT NOT NULL, timeframe TEXT NOT NULL,
            change TEXT NOT NULL, timezone TEXT NOT NULL, fee_bps REAL NOT NULL, slippage_ticks INTEGER NOT NULL,
            tick REAL NOT NULL, qty_step REAL NOT NULL, fingerprint TEXT NOT NULL, bars INTEGER NOT NULL,
            first INTEGER NOT NULL, last INTEGER NOT NULL, origin TEXT NOT NULL)""",
        """CREATE TABLE twins (
            id INTEGER PRIMARY KEY, created TEXT NOT NULL, symbol TEXT NOT NULL, twin TEXT NOT NULL)""",
        """CREATE TABLE seals (
            id INTEGER PRIMARY KEY, created TEXT NOT NULL, symbol TEXT NOT NULL, cause TEXT NOT NULL,
            sealed_from INTEGER, share REAL NOT NULL, breach_since INTEGER, breach_until INTEGER)""",
        """CREATE TABLE attempts (
            id INTEGER PRIMARY KEY, created TEXT NOT NULL, symbol TEXT NOT NULL, context TEXT NOT NULL,
            shape TEXT NOT NULL, count INTEGER NOT NULL, in_context INTEGER NOT NULL, in_symbol INTEGER NOT NULL,
            since INTEGER NOT NULL, until INTEGER NOT NULL, hashes BLOB NOT NULL, pool BLOB NOT NULL)""",
        "CREATE INDEX attempts_by_shape ON attempts (shape, context)",
        "CREATE INDEX attempts_by_context ON attempts (context, symbol)",
        "CREATE INDEX attempts_by_symbol ON attempts (symbol)",
        "CREATE INDEX attempts_pooled ON attempts (context, symbol) WHERE length(pool) > 0",
        """CREATE TABLE openings (
            id INTEGER PRIMARY KEY, created TEXT NOT NULL, symbol TEXT NOT NULL, choice TEXT NOT NULL UNIQUE,
            number INTEGER NOT NULL, version INTEGER NOT NULL, since INTEGER NOT NULL, until INTEGER NOT NULL)""",
        """CREATE TABLE looks (
            id INTEGER PRIMARY KEY, created TEXT NOT NULL, symbol TEXT NOT NULL, until INTEGER NOT NULL)""",
        """CREATE TABLE documents (
            id INTEGER PRIMARY KEY, created TEXT NOT NULL, kind TEXT NOT NULL, key TEXT NOT NULL UNIQUE,
            body TEXT NOT NULL)""",
        """CREATE TABLE proofs (
            id INTEGER PRIMARY KEY, created TEXT NOT NULL, key TEXT NOT NULL UNIQUE,
            body TEXT NOT NULL, evidence TEXT NOT NULL)""",
        """CREATE TABLE sessions (
            id INTEGER PRIMARY KEY, created TEXT NOT NULL, key TEXT NOT NULL,
            datasets TEXT NOT NULL, goal TEXT NOT NULL, fee_bps REAL NOT NULL, slippage_ticks INTEGER NOT NULL,
            state TEXT NOT NULL, deadline REAL, attempt_limit INTEGER, seed INTEGER, problem TEXT)""",
        """CREATE TABLE nodes (
            id INTEGER PRIMARY KEY, created TEXT NOT NULL, session TEXT NOT NULL, number INTEGER NOT NULL,
            parent INTEGER, root INTEGER NOT NULL, step INTEGER, grid TEXT NOT NULL, script TEXT NOT NULL,
            params TEXT NOT NULL, note TEXT NOT NULL, score REAL NOT NULL, parts INTEGER NOT NULL,
            validation REAL NOT NULL, expected_events REAL NOT NULL, outcome TEXT NOT NULL,
            in_session INTEGER NOT NULL, in_market INTEGER NOT NULL)""",
        "CREATE UNIQUE INDEX nodes_by_number ON nodes (session, number)",
        "CREATE UNIQUE INDEX nodes_by_grid ON nodes (grid)",
        "CREATE INDEX nodes_kept ON nodes (session) WHERE outcome = 'kept'",
        *_append_only("sessions", "nodes"),
        *_append_only("chain", "datasets", "twins", "seals", "attempts", "openings", "looks", "documents", "proofs"),
    ),
    (
        "ALTER TABLE datasets ADD COLUMN point_value REAL",
        "ALTER TABLE datasets ADD COLUMN fee_per_unit REAL",
        "ALTER TABLE datasets ADD COLUMN slippage_bps REAL",
        "ALTER TABLE datasets ADD COLUMN spread_bps REAL",
        "ALTER TABLE datasets ADD COLUMN long_carry_bps REAL",
        "ALTER TABLE datasets ADD COLUMN short_carry_bps REAL",
        "ALTER TABLE datasets ADD COLUMN day_starts INTEGER",
        "ALTER TABLE datasets ADD COLUMN closes_at INTEGER",
        "ALTER TABLE datasets ADD COLUMN dividends TEXT",
    ),
    (
        "ALTER TABLE datasets ADD COLUMN seams TEXT",
        "ALTER TABLE datasets ADD COLUMN swapped_until INTEGER",
        "ALTER TABLE twins ADD COLUMN parted_at_seal INTEGER",
        "ALTER TABLE twins ADD COLUMN parted_at_opening INTEGER",
    ),
    (
        "CREATE TABLE freed (id INTEGER PRIMARY KEY, created TEXT NOT NULL, version INTEGER NOT NULL)",
        """CREATE TABLE proof_markets (
            proof INTEGER NOT NULL, dataset TEXT, opening INTEGER, verdict TEXT,
            z REAL, sharpe REAL, net_return REAL)""",
        f"INSERT INTO proof_markets {PROOF_MARKETS}",
        f"""CREATE TRIGGER proofs_listed AFTER INSERT ON proofs
            BEGIN INSERT INTO proof_markets {PROOF_MARKETS} WHERE proofs.id = NEW.id; END""",
        "CREATE INDEX proof_markets_by_proof ON proof_markets (proof)",
        "CREATE INDEX proof_markets_by_opening ON proof_markets (opening)",
        "CREATE INDEX datasets_by_name ON datasets (symbol, timeframe)",
        "CREATE INDEX datasets_by_fingerprint ON datasets (symbol, fingerprint)",
        "CREATE INDEX datasets_begun ON datasets (id) WHERE change IN ('builtin', 'import', 'replace')",
        "CREATE INDEX seals_by_symbol ON seals (symbol)",
        "CREATE INDEX openings_by_symbol ON openings (symbol)",
        "CREATE INDEX looks_by_symbol ON looks (symbol)",
        "CREATE INDEX sessions_by_key ON sessions (key)",
        "CREATE INDEX attempts_by_since ON attempts (symbol, since, until)",
        "CREATE INDEX attempts_by_until ON attempts (symbol, until)",
        *_append_only("freed", "proof_markets"),
        *_no_overwriting("chain", "datasets", "twins", "seals", "attempts", "openings", "looks", "documents", "proofs"),
        *_no_overwriting("sessions", "nodes", "freed"),
    ),
    (
        "ALTER TABLE datasets ADD COLUMN derived_from TEXT",
        "ALTER TABLE datasets ADD COLUMN closes_only INTEGER",
    ),
    (
        """CREATE TABLE follows (
            id INTEGER PRIMARY KEY, created TEXT NOT NULL, proof TEXT NOT NULL, symbol TEXT NOT NULL,
            shut INTEGER NOT NULL, version INTEGER NOT NULL, fresh INTEGER NOT NULL, unstored INTEGER NOT NULL,
            known TEXT NOT NULL)""",
        "CREATE INDEX follows_by_proof ON follows (proof)",
        "CREATE INDEX follows_by_symbol ON follows (symbol)",
        *_append_only("follows"),
        *_no_overwriting("follows"),
        "ALTER TABLE sessions ADD COLUMN max_drawdown REAL",
        "ALTER TABLE sessions ADD COLUMN side TEXT",
        "ALTER TABLE sessions ADD COLUMN min_trades_per_year REAL",
        "ALTER TABLE sessions ADD COLUMN max_trades_per_year REAL",
    ),
    (
        "ALTER TABLE nodes ADD COLUMN net_return REAL",
        "ALTER TABLE nodes ADD COLUMN max_drawdown REAL",
        "ALTER TABLE nodes ADD COLUMN trades_per_year REAL",
    ),
    (
        "ALTER TABLE sessions ADD COLUMN foreground INTEGER",
        """CREATE TABLE runs (
            id INTEGER PRIMARY KEY, created TEXT NOT NULL, key TEXT NOT NULL UNIQUE, kind TEXT NOT NULL,
            datasets TEXT NOT NULL, body TEXT NOT NULL)""",
        *_append_only("runs"),
        *_no_overwriting("runs"),
    ),
    (
        "ALTER TABLE attempts ADD COLUMN formula BLOB",
        "ALTER TABLE sessions ADD COLUMN device TEXT",
        "ALTER TABLE sessions ADD COLUMN patience INTEGER",
    ),
)
