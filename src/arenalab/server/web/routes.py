"""The dashboard's routes."""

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
from arenalab.server.web.page import page

MAX_BODY = 128 << 20  # above the limit on pasted trades, so that the Lab refuses those by name
_FRESH = {"Cache-Control": "no-store"}
_APART = "sandbox allow-scripts allow-downloads; frame-ancestors 'self'"  # a file's script can never call the API


def _json(body: dict[str, Any], status: int = 200) -> Response:
    return Response(json.dumps(body), status, _FRESH, "application/json")


def _refusal(status: int, code: Code, message: str, hint: str) -> Response:
    return _json(LabError(code, message, hint).to_json(), status)


async def _answer(work: Callable[..., handlers.Body], *arguments: object) -> Response:
    """As over MCP, the Lab's own refusal is an answer, and the page shows it."""
    try:
        return _json(await run_in_threadpool(work, *arguments))
    except LabError as error:
        return _json(error.to_json())
    except OSError as error:
        message = f"The home cannot be read: {error.strerror}."
        return _json(LabError(Code.HOME_UNWRITABLE, message, "Run `arenalab doctor`.").to_json())


def dashboard_routes(home: Home) -> list[BaseRoute]:
    """They check no identity: mount them behind the guard."""

    async def index(request: Request) -> Response:
        html, policy = await run_in_threadpool(page)
        return HTMLResponse(html, headers={**_FRESH, "Content-Security-Policy": policy})

    async def pulse(request: Request) -> Response:
        return await _answer(handlers.pulse, home)

    async def research(request: Request) -> Response:
        return await _answer(handlers.research, home)

    async def call(request: Request) -> Response:
        tool, body = request.path_params["tool"], bytearray()
        if tool not in handlers.TOOLS:
            message = f"The dashboard does not call {quoted(tool)}."
            return _refusal(404, Code.NOT_FOUND, message, f"It calls {', '.join(handlers.TOOLS)}.")
        if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            return _refusal(415, Code.INVALID_ARGUMENT, "The request is not JSON.", "Send it as application/json.")
        async for part in request.stream():
            body += part
            if len(body) > MAX_BODY:
                return _refusal(413, Code.REQUEST_TOO_LARGE, f"A request may be {MAX_BODY >> 20} MB.", "Send less.")
        return await _answer(handlers.call, home, tool, bytes(body))

    async def file(request: Request) -> Response:
        found = await run_in_threadpool(files.read, home, request.path_params["kind"], request.path_params["name"])
        if not found:
            hint = "The dashboard serves reports, charts and exports. Ask for it again to have it written."
            return _refusal(404, Code.NOT_FOUND, "There is no such file.", hint)
        return Response(found[0], media_type=found[1], headers={**_FRESH, "Content-Security-Policy": _APART})

    return [
        Route("/", index),
        Route("/api/pulse", pulse),
        Route("/api/research", research),
        Route("/api/call/{tool}", call, methods=["POST"]),
        Route("/files/{kind}/{name}", file),
    ]
