"""Cancellation over HTTP for clients older than protocol 2026-07-28.

They cancel by a second request that names the first one's id, and ids are unique only within a session. The server
keeps no sessions, so that clients outlive its restarts. It therefore hands each client a session id as a mere label.
"""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import anyio
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LABEL = "mcp-session-id"
_SMALL = 1 << 16  # bytes: a handshake or a cancellation is never longer


class Cancellations:
    """The labelled requests that are being answered."""

    def __init__(self) -> None:
        self._open: dict[tuple[str, str], anyio.CancelScope] = {}

    @contextmanager
    def watching(self, request: Request | None, request_id: object) -> Iterator[None]:
        """The block is cut short if its client cancels this request."""
        key = (request.headers.get(_LABEL, "") if request else "", str(request_id))
        with anyio.CancelScope() as scope:
            if key[0]:
                self._open[key] = scope
            try:
                yield
            finally:
                self._open.pop(key, None)

    def cancel(self, label: str, request_id: object) -> None:
        if scope := self._open.get((label, str(request_id))):
            scope.cancel()


class Labelling:
    """Wraps the MCP endpoint: labels each handshake, and acts on each cancellation."""

    def __init__(self, app: ASGIApp, cancellations: Cancellations) -> None:
        self._app, self._cancellations = app, cancellations

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body, handshake = bytearray(), False

        async def listen() -> Message:
            nonlocal handshake
            message = await receive()
            if message["type"] == "http.request" and len(body) < _SMALL:
                body.extend(message.get("body", b"")[:_SMALL])
                if not message.get("more_body"):
                    method, request_id = _read(body)
                    handshake = method == "initialize"
                    if method == "notifications/cancelled":
                        self._cancellations.cancel(Headers(scope=scope).get(_LABEL, ""), request_id)
            return message

        async def label(message: Message) -> None:
            if handshake and message["type"] == "http.response.start":
                MutableHeaders(scope=message)[_LABEL] = secrets.token_hex(16)
            await send(message)

        await self._app(scope, listen, label)


def _read(body: bytearray) -> tuple[Any, Any]:
    """A message's method, and the request that it names. The SDK reports whatever is malformed."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        message = json.loads(body)
        return message["method"], message["params"].get("requestId")
    return None, None
