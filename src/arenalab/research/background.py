"""Starts, stops and resumes searches.

A search is a `running` session in the ledger and a process that holds the session's file lock. A search in a terminal
ends with its process. A background search has a supervisor process, which starts it again if it is killed. If both die,
as in a reboot, the next start of a server resumes it. Looking at a session never starts anything.
"""

import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from arenalab.core.home import Home
from arenalab.core.processes import module_command, own_group
from arenalab.ledger import tree
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Session

DEFAULT_ATTEMPTS = 20_000
_START_UP = 60.0  # seconds in which a new supervisor is expected to take its lock, on a busy PC


class SearchRequest(NamedTuple):
    """What a search is asked for, as in the arguments of `run_autoresearch`."""

    minutes: float | None = None
    max_attempts: int | None = None
    seed: int = 0
    device: str = "auto"
    patience: int | None = None


def lock(home: Home, key: str) -> FileLock:
    """The file lock that the process of this session's search holds."""
    home.jobs.mkdir(parents=True, exist_ok=True)
    return FileLock(home.jobs / f"{key}.lock")


def supervisor_lock(home: Home, key: str) -> FileLock:
    """The file lock that the supervisor of this session's background search holds."""
    return lock(home, f"{key}.supervisor")


def start_lock(home: Home, key: str) -> FileLock:
    """The file lock under which a supervisor is started, or decides to leave."""
    return lock(home, f"{key}.start")


def starting_mark(home: Home, key: str) -> Path:
    """The file that exists from the start of a supervisor until it holds its lock."""
    return home.jobs / f"{key}.starting"


def has_process(home: Home, key: str) -> bool:
    """Whether a process is working on this session's search, or is about to."""
    with suppress(FileNotFoundError):
        if 0 <= time.time() - starting_mark(home, key).stat().st_mtime < _START_UP:
            return True
    try:  # others who look hold the locks for an instant, hence the short wait
        with supervisor_lock(home, key).acquire(0.02, 0.005), lock(home, key).acquire(0.02, 0.005):
            return False
    except Timeout:
        return True


def was_cut_short(ledger: Ledger, run: Session) -> bool:
    """Whether the ledger has this search as running although its process has died."""
    dead = run.state == "running" and not has_process(ledger.home, run.key)
    return dead and tree.session(ledger, run.key).id == run.id  # or else it has just ended in good order


def begin(ledger: Ledger, key: str, request: SearchRequest, foreground: bool = False) -> Session:
    """Mark the session as running. A search in the `foreground` must already hold the session's lock.

    Asked for a background search, a run that is going on or can be resumed stands, with its own limits.
    """
    minutes, max_attempts, seed, device, patience = request
    with ledger.transaction():
        session = tree.live_session(ledger, key)
        if session.state == "running" and not foreground and (_can_resume(session) or has_process(ledger.home, key)):
            return session
        more = max_attempts or (None if minutes or patience else DEFAULT_ATTEMPTS)
        deadline, limit = minutes and time.time() + 60 * minutes, more and tree.attempts(ledger, key) + more
        run = replace(session, state="running", deadline=deadline, attempt_limit=limit, seed=seed, problem=None)
        return ledger.append(replace(run, foreground=1 if foreground else None, device=device, patience=patience))


def _can_resume(run: Session) -> bool:
    return not run.foreground and not (run.deadline and time.time() >= run.deadline)


def end(ledger: Ledger, run: Session, problem: str | None = None) -> None:
    """Open the session again, unless something else has ended this run."""
    with ledger.transaction():
        if tree.session(ledger, run.key).id == run.id:
            ledger.append(replace(run, state="open", problem=problem))


def ensure_working(ledger: Ledger, run: Session) -> None:
    """Start the processes of a background search that has none. It continues where the last one stopped."""
    home = ledger.home
    with start_lock(home, run.key):
        if not was_cut_short(ledger, run) or run.foreground:
            return
        if _can_resume(run):
            starting_mark(home, run.key).touch()
            _spawn(home, run.key)
        else:
            end(ledger, run)


def _spawn(home: Home, key: str) -> None:
    command = module_command("arenalab.research.worker", str(home.root), key)
    closed: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    if sys.platform == "win32":
        flags = own_group()["creationflags"]
        try:  # a client may kill its server's whole job object, and may forbid leaving it
            process = subprocess.Popen(command, creationflags=flags | subprocess.CREATE_BREAKAWAY_FROM_JOB, **closed)
        except OSError:
            process = subprocess.Popen(command, creationflags=flags, **closed)
    else:
        process = subprocess.Popen(command, **own_group(), **closed)
    threading.Thread(target=process.wait, name="arenalab-reaper", daemon=True).start()
