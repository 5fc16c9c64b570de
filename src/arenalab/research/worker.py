"""The detached process of a background search: `python -m arenalab.research.worker HOME SESSION_ID`."""

import os
import sys

from filelock import Timeout

from arenalab.core import compiler
from arenalab.core.home import Home, write_text
from arenalab.core.progress import Progress
from arenalab.ledger import tree
from arenalab.ledger.database import Ledger
from arenalab.research import background

_LOCK_TIMEOUT = 5  # seconds: the lock is also held briefly by whoever checks on the job


def work(home: Home, key: str) -> None:
    """Run the session's search until it ends, holding the session's lock."""
    compiler.cache_in(home.cache)
    with background.lock(home, key).acquire(timeout=_LOCK_TIMEOUT), Ledger.open(home) as ledger:
        (home.jobs / f"{key}.starting").unlink(missing_ok=True)
        write_text(home.jobs / f"{key}.pid", str(os.getpid()))  # for a user who wants to find the process
        from arenalab.research.loop import search

        while (run := tree.session(ledger, key)).state == "running":
            search(ledger, run, Progress())


if __name__ == "__main__":
    home = Home.find(sys.argv[1])
    try:
        work(home, sys.argv[2])
    except Timeout:
        pass  # another process has the job
    except Exception as error:
        home.log_error("research", error)
