"""Cancellation over HTTP, for clients older than MCP protocol 2026-07-28.

Such a client cancels with a second request that names the first one's id, and ids are unique only within a session. The
server keeps no sessions, so that clients keep working after it restarts. It gives each client a session id anyway, and
uses it only to tell their requests apart.
"""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import anyio
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_SESSION_HEADER = "mcp-session-id"
_MAX_INSPECTED = 1 << 16  # bytes: a handshake or a cancellation is never longer


class _RequestKey(NamedTuple):
    """What identifies a request among those of all clients."""

    session_id: str
    request_id: str


class Cancellations:
    """The requests that are being answered and can be cancelled."""

    def __init__(self) -> None:
        self._open: dict[_RequestKey, anyio.CancelScope] = {}

    @contextmanager
    def cancellable(self, request: Request | None, request_id: object) -> Iterator[None]:
        """A block that is cut short if the client cancels this request."""
        key = _RequestKey(request.headers.get(_SESSION_HEADER, "") if request else "", str(request_id))
        with anyio.CancelScope() as scope:
            if key.session_id:
                self._open[key] = scope
            try:
                yield
            finally:
                self._open.pop(key, None)

    def cancel(self, session_id: str, request_id: object) -> None:
        """Cancel the request, if it is still being answered."""
        if scope := self._open.get(_RequestKey(session_id, str(request_id))):
            scope.cancel()


class CancellationMiddleware:
    """Wraps the MCP endpoint. It adds a session id to each handshake's response, and acts on each cancellation."""

    def __init__(self, app: ASGIApp, cancellations: Cancellations) -> None:
        self._app, self._cancellations = app, cancellations

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body, handshake = bytearray(), False

        async def receive_and_inspect() -> Message:
            nonlocal handshake
            message = await receive()
            if message["type"] == "http.request" and len(body) < _MAX_INSPECTED:
                body.extend(message.get("body", b"")[:_MAX_INSPECTED])
                if not message.get("more_body"):
                    method, request_id = _inspect(body)
                    handshake = method == "initialize"
                    if method == "notifications/cancelled":
                        self._cancellations.cancel(Headers(scope=scope).get(_SESSION_HEADER, ""), request_id)
            return message

        async def send_with_session_id(message: Message) -> None:
            if handshake and message["type"] == "http.response.start":
                MutableHeaders(scope=message)[_SESSION_HEADER] = secrets.token_hex(16)
            await send(message)

        await self._app(scope, receive_and_inspect, send_with_session_id)


def _inspect(body: bytearray) -> tuple[Any, Any]:
    """A message's method, and the id of the request that it names. The SDK reports a malformed message."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        message = json.loads(body)
        return message["method"], message["params"].get("requestId")
    return None, None
