"""The dashboard's HTTP routes."""

import json
from collections.abc import Callable
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import BaseRoute, Route

from arenalab.core.errors import Code, LabError, quoted
from arenalab.core.home import Home
from arenalab.server.web import files, handlers
from arenalab.server.web.page import dashboard_page

MAX_BODY = 128 << 20  # bytes; above the limit on pasted trades, so that those get their own error
_NO_CACHE = {"Cache-Control": "no-store"}
_FILE_POLICY = "sandbox allow-scripts allow-downloads; frame-ancestors 'self'"  # so no file's script can call the API


def _json(body: dict[str, Any], status: int = 200) -> Response:
    return Response(json.dumps(body), status, _NO_CACHE, "application/json")


def _error_response(status: int, code: Code, message: str, hint: str) -> Response:
    return _json(LabError(code, message, hint).to_json(), status)


async def _respond(handler: Callable[..., handlers.Body], *arguments: object) -> Response:
    """Run a handler on a worker thread. As over MCP, a `LabError` is an ordinary answer, which the page shows."""
    try:
        return _json(await run_in_threadpool(handler, *arguments))
    except LabError as error:
        return _json(error.to_json())
    except OSError as error:
        message = f"The home cannot be read: {error.strerror}."
        return _json(LabError(Code.HOME_UNWRITABLE, message, "Run `arenalab doctor`.").to_json())


def dashboard_routes(home: Home) -> list[BaseRoute]:
    """The routes of the page, its API and its files. They check no credentials: mount them behind `AuthMiddleware`."""

    async def index(request: Request) -> Response:
        page = await run_in_threadpool(dashboard_page)
        return HTMLResponse(page.html, headers={**_NO_CACHE, "Content-Security-Policy": page.policy})

    async def changes(request: Request) -> Response:
        return await _respond(handlers.changes, home)

    async def research(request: Request) -> Response:
        return await _respond(handlers.research, home)

    async def call(request: Request) -> Response:
        tool, body = request.path_params["tool"], bytearray()
        if tool not in handlers.TOOLS:
            message = f"The dashboard does not call {quoted(tool)}."
            return _error_response(404, Code.NOT_FOUND, message, f"It calls {', '.join(handlers.TOOLS)}.")
        if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            return _error_response(
                415, Code.INVALID_ARGUMENT, "The request is not JSON.", "Send it as application/json."
            )
        async for part in request.stream():
            body += part
            if len(body) > MAX_BODY:
                message = f"The request is larger than the limit of {MAX_BODY >> 20} MB."
                return _error_response(413, Code.REQUEST_TOO_LARGE, message, "Send a shorter text.")
        return await _respond(handlers.call, home, tool, bytes(body))

    async def file(request: Request) -> Response:
        found = await run_in_threadpool(files.read, home, request.path_params["kind"], request.path_params["name"])
        if not found:
            hint = "The dashboard serves reports, charts and exports. Repeat the call that made it to write it again."
            return _error_response(404, Code.NOT_FOUND, "There is no such file.", hint)
        headers = {**_NO_CACHE, "Content-Security-Policy": _FILE_POLICY}
        return Response(found.content, media_type=found.media_type, headers=headers)

    return [
        Route("/", index),
        Route("/api/pulse", changes),
        Route("/api/research", research),
        Route("/api/call/{tool}", call, methods=["POST"]),
        Route("/files/{kind}/{name}", file),
    ]
