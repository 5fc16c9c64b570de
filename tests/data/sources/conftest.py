import socket
import threading

import pytest

from arenalab.core.progress import Progress


@pytest.fixture(autouse=True)
def _loopback_only(monkeypatch):
    resolve = socket.getaddrinfo

    def guarded(host, *rest, **named):
        if host != "127.0.0.1":
            pytest.fail(f"a test tried to reach {host}")
        return resolve(host, *rest, **named)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)


class Pauses(threading.Event):
    """Records each pause in place of waiting."""

    def __init__(self):
        super().__init__()
        self.taken = []

    def wait(self, timeout=None):
        self.taken.append(timeout)
        return self.is_set()


@pytest.fixture
def progress():
    return Progress(cancelled=Pauses())
