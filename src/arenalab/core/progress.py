"""Lets long work report its progress, and lets its caller cancel it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Event

from arenalab.core.errors import Code, LabError, Note


def _silent(done: float, total: float, message: str) -> None:
    """Report to nobody."""


@dataclass(frozen=True)
class Progress:
    """`report(done, total, message)` is called from the working thread. Any thread may set `cancelled`.

    `notify` is given a note that the user should read before the work ends.
    """

    report: Callable[[float, float, str], None] = _silent
    cancelled: Event = field(default_factory=Event)
    notify: Callable[[Note], None] = lambda note: None

    def check(self) -> None:
        """Raise `request.cancelled` if the caller has cancelled."""
        if self.cancelled.is_set():
            raise LabError(Code.CANCELLED, "The call was cancelled.", "Send it again to run it from the start.")

    def step(self, done: float, total: float, message: str) -> None:
        """Report progress, then raise `request.cancelled` if the caller has cancelled."""
        self.report(done, total, message)
        self.check()
