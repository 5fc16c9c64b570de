"""Asks a person at a terminal before a step that cannot be taken back."""

import os
import sys
from queue import Empty, SimpleQueue
from threading import Thread

from arenalab.cli.terminal import Output
from arenalab.core.errors import Code, LabError

WAIT_SECONDS = 30


def confirm(question: str) -> None:
    """Raises an error if the answer is anything but yes. Without a terminal nothing is asked.

    A script that was started from a terminal looks like a person, and must not wait for ever. So silence is a yes.
    """
    if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
        return
    Output().paragraph(f"{question} Answer y or n. With no answer in {WAIT_SECONDS} seconds it goes ahead.")
    answers, keyboard = SimpleQueue[bytes](), sys.stdin.fileno()

    def listen() -> None:
        try:  # not input(): a thread that is left waiting in it holds a lock which Python needs in order to exit
            answers.put(os.read(keyboard, 100))
        except OSError:  # the terminal was closed
            answers.put(b"")

    Thread(target=listen, daemon=True).start()
    for _ in range(WAIT_SECONDS):  # in short waits, since Ctrl+C does not end one on Windows
        try:
            answer = answers.get(timeout=1)
        except Empty:
            continue
        if answer.strip().lower() not in (b"y", b"yes"):
            raise LabError(Code.CANCELLED, "Nothing was changed.", "To go ahead, answer y, or pass --yes.")
        return
