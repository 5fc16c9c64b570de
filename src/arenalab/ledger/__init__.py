"""The ledger: a home's append-only SQLite database of datasets, seals, attempts, openings and proofs. It has all the
SQL.
"""
