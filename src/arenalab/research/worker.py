"""The detached processes of a background search: `python -m arenalab.research.worker HOME SESSION_ID`.

That process is the supervisor. It runs the search in a child, and starts another child if that one is killed.
"""

import os
import subprocess
import sys

from filelock import Timeout

from arenalab.core.home import Home, write_text
from arenalab.core.progress import Progress
from arenalab.ledger import tree
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Session
from arenalab.research import background

_LOCK_TIMEOUT = 5  # seconds: the locks are also held briefly by whoever checks on the search
_MOST_KILLS = 3  # a search that dies more often than this would only die again


def _background_run(ledger: Ledger, key: str) -> Session | None:
    run = tree.session(ledger, key)
    return run if run.state == "running" and not run.foreground else None


def supervise(home: Home, key: str) -> None:
    """Keep a child searching for as long as the session has a background search."""
    command = [sys.executable, "-P", "-m", "arenalab.research.worker", str(home.root), key, "search"]
    with background.supervisor_lock(home, key).acquire(timeout=_LOCK_TIMEOUT) as held, Ledger.open(home) as ledger:
        background.starting_mark(home, key).unlink(missing_ok=True)
        kills = 0
        while True:
            with background.start_lock(home, key):  # a search that begins just now must not be left unattended
                if not (run := _background_run(ledger, key)):
                    held.release()
                    return
            if kills > _MOST_KILLS:
                background.end(ledger, run, f"The search stopped early, because its process died {kills} times.")
                kills = 0
            else:
                kills += subprocess.run(command, check=False).returncode != 0


def work(home: Home, key: str) -> None:
    """Run the session's search until it ends, holding the session's lock."""
    with background.lock(home, key).acquire(timeout=_LOCK_TIMEOUT), Ledger.open(home) as ledger:
        write_text(home.jobs / f"{key}.pid", str(os.getpid()))  # for a user who wants to find the process
        from arenalab.research.loop import search

        while run := _background_run(ledger, key):
            search(ledger, run, Progress())


if __name__ == "__main__":
    home = Home.find(sys.argv[1])
    try:
        (work if sys.argv[3:] else supervise)(home, sys.argv[2])
    except Timeout:
        pass  # another process has the job
    except Exception as error:
        home.log_error("research", error)
        sys.exit(1)
