"""Tool calls on worker threads. A sweep, proof or download that would outlast a client's patience goes on as a job."""

import json
import math
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import anyio
import anyio.to_thread
from anyio.abc import TaskGroup
from pydantic import ValidationError

from arenalab.api.lab import TOOLS
from arenalab.api.results import MAX_CHARACTERS
from arenalab.core.errors import Code, LabError, quoted
from arenalab.core.progress import Progress

Body = dict[str, Any]
Answer = Callable[[str, Mapping[str, Any], Progress], Body]
"""Runs a tool to its end, and returns its result or its error."""

_SWEEPS = ("run_sandbox_sweep", "prove_sandbox_script", "submit_autoresearch_script", "finish_autoresearch")
_ARRIVALS = ("import_sandbox_dataset", "fetch_sandbox_dataset")  # their sources change, so a result is given once
_THREADS = 64
_KEPT = 64  # finished jobs whose results are remembered


def job_seconds() -> float:
    """How long a call waits for long work: `ARENALAB_JOB_SECONDS`, else safely under the clients' minute."""
    text = os.environ.get("ARENALAB_JOB_SECONDS") or "45"
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not seconds >= 0:
        message = f"ARENALAB_JOB_SECONDS is {quoted(text)}, which is no number of seconds."
        raise LabError(Code.INVALID_ARGUMENT, message, "Set it to 0 or more, or leave it unset for 45.")
    return seconds


class Job:
    """One run of one tool. Several requests may wait for it, at once or in turn."""

    def __init__(self, tool: str, arguments: Mapping[str, Any], may_be_job: bool) -> None:
        self.tool, self.arguments, self.may_be_job = tool, arguments, may_be_job
        self.step: tuple[float, float, str] | None = None
        self.progress = Progress(self._report)
        self.finished = anyio.Event()
        self.body: Body = {}
        self.waiting = 0
        self.is_job = self.delivered = False
        self.began: Body = {}  # the list of datasets when it became a job, and when it ended
        self.ended: Body = {}

    def _report(self, done: float, total: float, message: str) -> None:
        self.step = (done, total, message)

    def outdated(self, now: Body) -> bool:
        """Whether its datasets' bars, costs or seal have changed since; or, once it is delivered, the counts."""
        began, ended, present = (self._own(listing) for listing in (self.began, self.ended, now))
        counts = dict.fromkeys(("attempts", "openings"))
        if began and [each | counts for each in began] != [each | counts for each in present]:
            return True
        return self.delivered and (ended or self.ended) != (present or now)

    def _own(self, listing: Body) -> list[Body]:
        ids = [self.body.get("dataset"), *(market["id"] for market in self.body.get("markets", []))]
        return [each for each in listing.get("datasets", []) if each["id"] in ids]


class JobManager:
    """All the work of one server. It belongs to the event loop, so it needs no locks."""

    def __init__(self, answer: Answer, tasks: TaskGroup) -> None:
        self._answer, self._tasks = answer, tasks
        self._threads = anyio.CapacityLimiter(_THREADS)
        self._shared: dict[str, Job] = {}

    async def find(self, tool: str, arguments: Mapping[str, Any]) -> Job:
        """The work that answers this call, started now if there is none."""
        key = _identity(tool, arguments)
        old = self._shared.get(key) if key else None
        if old and old.finished.is_set() and old.outdated(await self._datasets()):
            self._forget(old)
        if key in self._shared:
            return self._shared[key]
        work = Job(tool, arguments, may_be_job=key is not None)
        if key:
            self._shared[key] = work
        self._tasks.start_soon(self._run, work)
        return work

    @contextmanager
    def attending(self, work: Job) -> Iterator[None]:
        """A request waits inside. If the last one to wait is cancelled, the work stops."""
        work.waiting += 1
        try:
            yield
        except BaseException:
            if work.waiting == 1 and not work.finished.is_set():
                work.progress.cancelled.set()
                self._forget(work)
            raise
        finally:
            work.waiting -= 1

    async def outcome(self, work: Job) -> Body:
        """The result, or else how far the work has come: it is a job from now on."""
        if work.finished.is_set():
            work.delivered = True
            if "error" in work.body or work.tool in _ARRIVALS:
                self._forget(work)
            return work.body
        if not work.is_job:
            work.is_job = True
            work.began = await self._datasets()
        done, total, message = work.step or (0, 1, "Starting")
        return {
            "summary": f"{message}; it is still running, so send the same call again for its progress or its result.",
            "state": "running",
            "progress": {"done": done, "total": total, "message": message},
            "next": [{"tool": work.tool, "arguments": await self._same_call(work)}],
        }

    async def _same_call(self, work: Job) -> Mapping[str, Any]:
        """The call's own arguments, with the script's id in place of a text too long for a result."""
        if len(json.dumps(work.arguments)) < MAX_CHARACTERS - 1000:
            return work.arguments
        checked = await self._ask("validate_sandbox_strategy", {"script": work.arguments.get("script")}, Progress())
        shorter = {**work.arguments, "script": checked.get("script_id")}
        if work in self._shared.values() and (key := _identity(work.tool, shorter)):
            self._shared.setdefault(key, work)
        return shorter

    async def _run(self, work: Job) -> None:
        try:
            work.body = await self._ask(work.tool, work.arguments, work.progress)
        finally:
            work.progress.cancelled.set()  # when the server stops, the thread runs on until it sees this
        if work.is_job:
            work.ended = await self._datasets()
        else:
            self._forget(work)
        work.finished.set()
        for old in [each for each in self._shared.values() if each.finished.is_set()][:-_KEPT]:
            self._forget(old)

    async def _ask(self, tool: str, arguments: Mapping[str, Any], progress: Progress) -> Body:
        return await anyio.to_thread.run_sync(
            self._answer, tool, arguments, progress, abandon_on_cancel=True, limiter=self._threads
        )

    async def _datasets(self) -> Body:
        return await self._ask("list_sandbox_datasets", {}, Progress())

    def _forget(self, work: Job) -> None:
        self._shared = {key: each for key, each in self._shared.items() if each is not work}


def _identity(tool: str, arguments: Mapping[str, Any]) -> str | None:
    """Equal for calls that mean the same, however a model spells them. None if the call cannot become a job."""
    if tool not in _SWEEPS + _ARRIVALS:
        return None
    try:
        checked = TOOLS[tool].model.model_validate({name: each for name, each in arguments.items() if each is not None})
    except ValidationError:
        return None
    return json.dumps([tool, checked.model_dump()], sort_keys=True)
