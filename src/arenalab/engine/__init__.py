"""Runs rules on bars. It is given arrays, and never reads a file or the ledger.

`run.py` is the entry point. `signals/` computes a rule's indicators and conditions, `fast/` or `general/` turns those
into trades, and `backends/` spreads a sweep over CPU threads, a GPU or a cluster.
"""

# Import numba itself before any of its modules. Two threads that enter it by different modules deadlock and break it.
import numba  # noqa: F401
