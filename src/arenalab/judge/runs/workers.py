"""Where the grids of a search's generation are swept: in this process, in one for each core, or on a Dask cluster.

A local worker runs this module, reads its jobs from its standard input, and ends when that closes. So it cannot outlive
a search that was killed. Python's own process pool would, and would also run the user's main script again.
"""

import os
import pickle
import subprocess
import sys
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from queue import SimpleQueue
from threading import Lock
from typing import IO, Any

from arenalab.core.errors import Code, LabError
from arenalab.core.processes import module_command, own_group
from arenalab.core.progress import Progress
from arenalab.core.threads import thread_count
from arenalab.engine.backends import devices
from arenalab.judge.runs.screening import Screen, Screened

Pending = Callable[[], Screened | None]
"""Waits for a sweep, or runs it, and returns its result."""
Submit = Callable[[str, float], Pending]
"""Takes the script and the `pooled_share` of `Screen.sweep`."""

_MOST_PROCESSES = 8  # the one process that proposes and counts the grids cannot feed more
_MOST_COPIED_BARS = 200_000  # each process has its own copy. A sweep of more bars fills every core by itself
_POLL_SECONDS = 0.2
_TRIES = 3  # of one grid, each in a new process


@contextmanager
def workers(screen: Screen, device: str, progress: Progress) -> Iterator[Submit]:
    """Start the workers for a search on this device, and stop them afterwards."""
    processes = min(thread_count(), _MOST_PROCESSES)
    bars = sum(len(window.bars) for window in screen.universe.windows)
    if device == "dask":
        devices.back_end(device)
        from arenalab.engine.backends import cluster

        with cluster.calls_on(screen, progress) as call:
            yield partial(call, Screen.sweep)
    elif device == "cuda" or processes == 1 or bars > _MOST_COPIED_BARS:
        yield lambda script, share: partial(screen.sweep, script, share, progress)
    else:
        with _local_processes(screen, processes) as submit:
            yield lambda script, share: partial(_result, submit(script, share), progress)


@contextmanager
def _local_processes(screen: Screen, count: int) -> Iterator[Callable[[str, float], "Future[Screened | None]"]]:
    idle: SimpleQueue[_Worker] = SimpleQueue()

    def sweep(*job: object) -> Screened | None:
        worker = idle.get()
        try:
            return worker.answer(job)
        finally:
            idle.put(worker)

    with ExitStack() as stack:
        threads = ThreadPoolExecutor(count, "arenalab-search")
        stack.callback(threads.shutdown, cancel_futures=True)
        for _ in range(count):
            idle.put(worker := _Worker(screen))
            stack.callback(worker.stop)  # before the threads are shut down, so that none waits for an answer
        yield partial(threads.submit, sweep)


class _Worker:
    """A process that is started when it is needed, and again if it is killed. One thread at a time may ask it."""

    def __init__(self, screen: Screen) -> None:
        self._screen, self._lock, self._stopped = screen, Lock(), False
        self._process: subprocess.Popen[bytes] | None = None

    def answer(self, job: tuple[object, ...]) -> Screened | None:
        for _ in range(_TRIES):
            try:
                answer = self._exchange(job)
            except (EOFError, OSError, ValueError, pickle.UnpicklingError):  # its pipes are broken, cut or closed
                self._end_process()
                continue
            if isinstance(answer, str):
                raise RuntimeError(f"a worker of the search failed:\n{answer}")
            return answer
        raise LabError(
            Code.DEVICE_UNAVAILABLE,
            f"A process of the search died {_TRIES} times in a row, perhaps for lack of memory.",
            "Nothing is lost. Set the environment variable ARENALAB_THREADS to a lower number, and search on.",
        )

    def stop(self) -> None:
        self._stopped = True
        self._end_process()

    def _exchange(self, job: tuple[object, ...]) -> Screened | str | None:
        with self._lock:
            if self._stopped:
                return None
            is_new, process = self._process is None, self._process or _start()
            self._process = process
        assert process.stdin and process.stdout
        if is_new:
            _send(self._screen, process.stdin)
        _send(job, process.stdin)
        answer: Screened | str | None = pickle.load(process.stdout)
        return answer

    def _end_process(self) -> None:
        with self._lock:
            process, self._process = self._process, None
        if process:
            with suppress(OSError), process:  # a job may be left unsent
                process.kill()


def _start() -> "subprocess.Popen[bytes]":
    """A worker in a process group of its own, so that Ctrl+C reaches the search alone."""
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    return subprocess.Popen(
        module_command(__name__), env={**os.environ, "ARENALAB_THREADS": "1"}, **pipes, **own_group()
    )


def _send(value: object, pipe: IO[bytes]) -> None:
    pickle.dump(value, pipe)
    pipe.flush()


def _result(future: "Future[Screened | None]", progress: Progress) -> Screened | None:
    while True:
        progress.check()
        with suppress(TimeoutError):
            return future.result(_POLL_SECONDS)


def _work(jobs: IO[bytes], answers: IO[bytes]) -> None:
    """Answer each job with its result, or with the text of its error."""
    screen: Screen = pickle.load(jobs)
    while True:
        job = pickle.load(jobs)
        try:
            _send(screen.sweep(*job), answers)
        except Exception:
            _send(traceback.format_exc(), answers)


if __name__ == "__main__":
    with suppress(EOFError):
        _work(sys.stdin.buffer, sys.stdout.buffer)
