"""The page's running calls. Each has an id by which the page, even after a reload, reads its progress or cancels it."""

import asyncio
import secrets
from collections.abc import Mapping
from typing import Any

import anyio.to_thread

from arenalab.api.jobs import Body, Job, ProgressReport, RunTool
from arenalab.core.errors import Code, LabError

_WAIT_SECONDS = 0.5  # how long a request waits for the result before it answers with the progress
_MAX_KEPT = 32  # finished jobs whose results a page may still ask for


class PageJobs:
    """Only the event loop uses it, so it needs no locks."""

    def __init__(self, run: RunTool) -> None:
        self._run = run
        self._jobs: dict[str, tuple[Job, asyncio.Task[None]]] = {}
        self._slow: set[str] = set()

    def start(self, operation: str, arguments: Mapping[str, Any]) -> str:
        """Run an operation on a worker thread, and return the id of its job."""
        for key in [key for key, (_, task) in self._jobs.items() if task.done()][:-_MAX_KEPT]:
            del self._jobs[key]
            self._slow.discard(key)
        key, job = f"job_{secrets.token_hex(10)}", Job(operation, arguments, may_be_job=True)
        self._jobs[key] = job, asyncio.create_task(self._work(job))
        return key

    async def outcome(self, key: str) -> Body:
        """The job's result, or else its progress. A result that took its time is kept, as any tab may be showing it."""
        job, task = self._find(key)
        await asyncio.wait([task], timeout=_WAIT_SECONDS)
        if not task.done():
            self._slow.add(key)
            return _state_of(key, job)
        if key not in self._slow:
            self._jobs.pop(key, None)
        task.result()
        return job.body

    def cancel(self, key: str) -> None:
        """Ask the job to stop. It ends with the error `request.cancelled`, unless it is as good as done."""
        self._find(key)[0].progress.cancelled.set()

    def running(self) -> list[Body]:
        """The progress of each job that has not ended."""
        return [_state_of(key, job) for key, (job, task) in self._jobs.items() if not task.done()]

    def _find(self, key: str) -> tuple[Job, asyncio.Task[None]]:
        if key not in self._jobs:
            hint = "If it finished, it is in the history. Otherwise start it again."
            raise LabError(Code.NOT_FOUND, "The server no longer knows this job.", hint)
        return self._jobs[key]

    async def _work(self, job: Job) -> None:
        try:
            job.body = await anyio.to_thread.run_sync(
                self._run, job.tool, job.arguments, job.progress, abandon_on_cancel=True
            )
        finally:
            job.progress.cancelled.set()  # when the server stops, the thread runs on until it sees this


def _state_of(key: str, job: Job) -> Body:
    step = job.step or ProgressReport(0, 0, "Working")
    return {"job_id": key, "operation": job.tool, "progress": step._asdict()}
