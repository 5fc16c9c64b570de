"""Starts and resumes background searches.

A search is a `running` session in the ledger and a detached process that holds the session's file lock. If the lock is
free, the process has died.
"""

import subprocess
import sys
import threading
import time
from dataclasses import replace
from typing import Any

from filelock import FileLock, Timeout

from arenalab.core.home import Home
from arenalab.ledger import tree
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Session

DEFAULT_ATTEMPTS = 20_000
_START_UP = 3.0  # seconds in which a new process is expected to take its lock


def lock(home: Home, key: str) -> FileLock:
    """The file lock that the process of this session's search holds."""
    home.jobs.mkdir(parents=True, exist_ok=True)
    return FileLock(home.jobs / f"{key}.lock")


def begin(ledger: Ledger, key: str, minutes: float | None, max_attempts: int | None, seed: int) -> Session:
    """Mark the session as running. If it is running already, that run and its limits stand."""
    with ledger.transaction():
        session = tree.live_session(ledger, key)
        if session.state == "running":
            return session
        more = max_attempts or (None if minutes else DEFAULT_ATTEMPTS)
        deadline, limit = minutes and time.time() + 60 * minutes, more and tree.attempts(ledger, key) + more
        return ledger.append(
            replace(session, state="running", deadline=deadline, attempt_limit=limit, seed=seed, problem=None)
        )


def end(ledger: Ledger, run: Session, problem: str | None = None) -> None:
    """Open the session again, unless something else has ended this run."""
    with ledger.transaction():
        if tree.session(ledger, run.key).id == run.id:
            ledger.append(replace(run, state="open", problem=problem))


def ensure_working(ledger: Ledger, run: Session) -> None:
    """Start a process for a running session that has none. It continues where the last one stopped."""
    if run.state != "running":
        return
    home = ledger.home
    try:
        with lock(home, run.key).acquire(blocking=False):
            started = home.jobs / f"{run.key}.starting"
            if started.exists() and 0 <= time.time() - started.stat().st_mtime < _START_UP:
                return
            if run.deadline and time.time() >= run.deadline:
                end(ledger, run)
            else:
                started.touch()
                _spawn(home, run.key)
    except Timeout:
        pass


def _spawn(home: Home, key: str) -> None:
    command = [sys.executable, "-P", "-m", "arenalab.research.worker", str(home.root), key]
    closed: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        try:  # a client may kill its server's whole job object, and may forbid leaving it
            process = subprocess.Popen(command, creationflags=flags | subprocess.CREATE_BREAKAWAY_FROM_JOB, **closed)
        except OSError:
            process = subprocess.Popen(command, creationflags=flags, **closed)
    else:
        process = subprocess.Popen(command, start_new_session=True, **closed)
    threading.Thread(target=process.wait, name="arenalab-reaper", daemon=True).start()
