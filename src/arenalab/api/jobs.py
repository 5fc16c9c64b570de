"""Runs tool calls on worker threads.

A sweep, proof or import that takes longer than a client will wait goes on in the background. The client gets its
progress, and sends the same call again to collect the result.
"""

import json
import math
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import anyio
import anyio.to_thread
from anyio.abc import TaskGroup
from pydantic import ValidationError

from arenalab.api import job_inputs
from arenalab.api.lab import TOOLS
from arenalab.api.results import MAX_CHARACTERS
from arenalab.core.errors import Code, LabError, quoted
from arenalab.core.home import Home
from arenalab.core.progress import Progress
from arenalab.ledger.changes import Mark

Body = dict[str, Any]
RunTool = Callable[[str, Mapping[str, Any], Progress], Body]
"""Runs a tool to its end, and returns its result or its error."""

_SWEEP_TOOLS = ("run_sandbox_sweep", "prove_sandbox_script", "submit_autoresearch_script", "finish_autoresearch")
_IMPORT_TOOLS = ("import_sandbox_dataset", "fetch_sandbox_dataset")  # a source can change, so no result is reused
_NEVER_OUTDATED = (*_IMPORT_TOOLS, "finish_autoresearch")  # they make the change themselves, or can run only once
_MAX_THREADS = 64
_MAX_FINISHED_JOBS = 64  # finished jobs whose results are remembered


def job_seconds() -> float:
    """The seconds that a call waits for its job: `ARENALAB_JOB_SECONDS`, or 45, as clients give up after about 60."""
    text = os.environ.get("ARENALAB_JOB_SECONDS") or "45"
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not seconds >= 0:
        message = f"ARENALAB_JOB_SECONDS is {quoted(text)}, which is not a number of seconds."
        raise LabError(Code.INVALID_ARGUMENT, message, "Set it to 0 or more, or leave it unset for 45 seconds.")
    return seconds


class ProgressReport(NamedTuple):
    """How far a job has come: `done` out of `total`, in the unit of the stage that `message` names."""

    done: float
    total: float
    message: str


class Job:
    """One run of one tool. Several requests may wait for it, at the same time or one after another.

    `may_be_job` is true if it may go on in the background. `body` is its result or error, once `finished` is set.
    """

    def __init__(self, tool: str, arguments: Mapping[str, Any], may_be_job: bool) -> None:
        self.tool, self.arguments, self.may_be_job = tool, arguments, may_be_job
        self.step: ProgressReport | None = None
        self.progress = Progress(self._record_step)
        self.finished = anyio.Event()
        self.body: Body = {}
        self.waiting = 0  # the number of requests that are waiting for it
        self.in_background = self.delivered = False
        self.started_at: Mark | None = None  # moments in the ledger
        self.ended_at: Mark | None = None

    def _record_step(self, done: float, total: float, message: str) -> None:
        self.step = ProgressReport(done, total, message)

    def outdated(self, home: Home) -> bool:
        """Whether the job's result may differ from that of a new run.

        That is so if its markets' bars, costs or seal have changed since it started. Once the result has been
        delivered, a change in their attempts or openings counts too.
        """
        if self.tool in _NEVER_OUTDATED or self.started_at is None:
            return False
        return job_inputs.have_changed(home, self.arguments, self.started_at, self.ended_at if self.delivered else None)


class JobManager:
    """All the jobs of one server. Only the event loop uses it, so it needs no locks."""

    def __init__(self, home: Home, run_tool: RunTool, tasks: TaskGroup) -> None:
        self._home, self._run_tool, self._tasks = home, run_tool, tasks
        self._threads = anyio.CapacityLimiter(_MAX_THREADS)
        self._jobs: dict[str, Job] = {}

    async def find(self, tool: str, arguments: Mapping[str, Any]) -> Job:
        """The job that answers this call: an equal one that is still valid, running or not, or else a new one."""
        key = _job_key(tool, arguments)
        old = self._jobs.get(key) if key else None
        if old is not None and await anyio.to_thread.run_sync(old.outdated, self._home, limiter=self._threads):
            self._forget(old)
            if not old.waiting:
                old.progress.cancelled.set()
        if key in self._jobs:
            return self._jobs[key]
        job = Job(tool, arguments, may_be_job=key is not None)
        if key:
            self._jobs[key] = job
        self._tasks.start_soon(self._run, job)
        return job

    @contextmanager
    def attending(self, job: Job) -> Iterator[None]:
        """Count a request as waiting for the job. Cancelling the last waiting request cancels the job."""
        job.waiting += 1
        try:
            yield
        except BaseException:
            if job.waiting == 1 and not job.finished.is_set():
                job.progress.cancelled.set()
                self._forget(job)
            raise
        finally:
            job.waiting -= 1

    async def outcome(self, job: Job) -> Body:
        """The job's result if it has finished. Otherwise its progress, and the job goes on in the background."""
        if job.finished.is_set():
            job.delivered = True
            if "error" in job.body or job.tool in _IMPORT_TOOLS:
                self._forget(job)
            return job.body
        job.in_background = True
        done, total, message = job.step or ProgressReport(0, 1, "Starting")
        return {
            "summary": f"Still running ({message}): send the same call again to get its progress or its result.",
            "state": "running",
            "progress": {"done": done, "total": total, "message": message},
            "next": [{"tool": job.tool, "arguments": await self._polling_arguments(job)}],
        }

    async def _polling_arguments(self, job: Job) -> Mapping[str, Any]:
        """The arguments to send again: the call's own, with a script_id in place of a script that is too long."""
        if len(json.dumps(job.arguments)) < MAX_CHARACTERS - 1000:
            return job.arguments
        validated = await self._call_on_thread(
            "validate_sandbox_strategy", {"script": job.arguments.get("script")}, Progress()
        )
        shorter = {**job.arguments, "script": validated.get("script_id")}
        if job in self._jobs.values() and (key := _job_key(job.tool, shorter)):
            self._jobs.setdefault(key, job)
        return shorter

    async def _run(self, job: Job) -> None:
        try:
            if job.may_be_job:
                job.started_at = await self._mark()
            job.body = await self._call_on_thread(job.tool, job.arguments, job.progress)
        finally:
            job.progress.cancelled.set()  # when the server stops, the thread runs on until it sees this
        if job.in_background:
            job.ended_at = await self._mark()
        else:
            self._forget(job)
        job.finished.set()
        for old in [each for each in self._jobs.values() if each.finished.is_set()][:-_MAX_FINISHED_JOBS]:
            self._forget(old)

    async def _call_on_thread(self, tool: str, arguments: Mapping[str, Any], progress: Progress) -> Body:
        return await anyio.to_thread.run_sync(
            self._run_tool, tool, arguments, progress, abandon_on_cancel=True, limiter=self._threads
        )

    async def _mark(self) -> Mark | None:
        return await anyio.to_thread.run_sync(
            job_inputs.mark, self._home, abandon_on_cancel=True, limiter=self._threads
        )

    def _forget(self, job: Job) -> None:
        self._jobs = {key: each for key, each in self._jobs.items() if each is not job}


def _job_key(tool: str, arguments: Mapping[str, Any]) -> str | None:
    """A key that is equal for calls with the same meaning. None if the call cannot go on in the background."""
    if tool not in _SWEEP_TOOLS + _IMPORT_TOOLS:
        return None
    try:
        checked = TOOLS[tool].model.model_validate({name: each for name, each in arguments.items() if each is not None})
    except ValidationError:
        return None
    return json.dumps([tool, checked.model_dump()], sort_keys=True)
