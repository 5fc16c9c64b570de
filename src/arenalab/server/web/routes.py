"""The dashboard's HTTP routes."""

import json
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import BaseRoute, Route

from arenalab.core.errors import Code, LabError, quoted
from arenalab.core.home import Home
from arenalab.data.folders import MAX_FILES
from arenalab.server.auth import is_user
from arenalab.server.web import actions, files, handlers, page, uploads
from arenalab.server.web.jobs import PageJobs

MAX_BODY = 128 << 20  # bytes; above the limit on pasted trades, so that those get their own error
_NO_CACHE = {"Cache-Control": "no-store"}
_FILE_POLICY = "sandbox allow-scripts allow-downloads; frame-ancestors 'self'"  # so no file's script can call the API
_EMBEDDED_POLICY = "sandbox allow-same-origin; frame-ancestors 'self'"  # no script runs, and the page can measure it


class _Refused(LabError):
    """An error that has an HTTP status of its own."""

    def __init__(self, status: int, code: Code, message: str, hint: str) -> None:
        super().__init__(code, message, hint)
        self.status = status


def _route(path: str, handler: Callable[[Request], Awaitable[handlers.Body | Response]], method: str = "GET") -> Route:
    """As over MCP, a `LabError` is an ordinary answer, which the page shows."""

    async def endpoint(request: Request) -> Response:
        status = 200
        try:
            body = await handler(request)
        except LabError as error:
            body, status = error.to_json(), error.status if isinstance(error, _Refused) else 200
        except ClientDisconnect:
            body = LabError(Code.CANCELLED, "The request was cut short.", "Send it again.").to_json()
        except OSError as error:
            message = f"The home cannot be read or written: {error.strerror}."
            body = LabError(Code.HOME_UNWRITABLE, message, "Run `arenalab doctor`.").to_json()
        return body if isinstance(body, Response) else Response(json.dumps(body), status, _NO_CACHE, "application/json")

    return Route(path, endpoint, methods=[method])


async def _arguments(request: Request) -> dict[str, Any]:
    """The JSON object in a request's body."""
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise _Refused(415, Code.INVALID_ARGUMENT, "The request is not JSON.", "Send it as application/json.")
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > MAX_BODY:
            message = f"The request is larger than the limit of {MAX_BODY >> 20} MB."
            raise _Refused(413, Code.REQUEST_TOO_LARGE, message, "Send a shorter text.")
    return await run_in_threadpool(handlers.parse_arguments, bytes(body))


def _page_routes(home: Home) -> list[BaseRoute]:
    async def index(request: Request) -> Response:
        html = await run_in_threadpool(page.dashboard_page)
        return HTMLResponse(html, headers={**_NO_CACHE, "Content-Security-Policy": page.POLICY})

    async def asset(request: Request) -> Response:
        if not (found := await run_in_threadpool(page.asset, request.path_params["path"])):
            raise _Refused(404, Code.NOT_FOUND, "The dashboard has no such file.", "Install arenalab again.")
        return Response(found.content, media_type=found.media_type, headers=_NO_CACHE)

    async def file(request: Request) -> Response:
        found = await run_in_threadpool(files.read, home, request.path_params["kind"], request.path_params["name"])
        if not found:
            hint = "The dashboard serves reports, charts and exports. Repeat the call that made it to write it again."
            raise _Refused(404, Code.NOT_FOUND, "There is no such file.", hint)
        policy = _EMBEDDED_POLICY if "embedded" in request.query_params else _FILE_POLICY
        return Response(found.content, 200, {**_NO_CACHE, "Content-Security-Policy": policy}, found.media_type)

    return [_route("/", index), _route("/assets/{path:path}", asset), _route("/files/{kind}/{name}", file)]


def _reading_routes(home: Home) -> list[BaseRoute]:
    async def call(request: Request) -> handlers.Body:
        if (tool := request.path_params["tool"]) not in handlers.TOOLS:
            message = f"This route does not call {quoted(tool)}."
            raise _Refused(404, Code.NOT_FOUND, message, f"It calls {', '.join(handlers.TOOLS)}.")
        return await run_in_threadpool(handlers.call, home, tool, await _arguments(request))

    async def chart(request: Request) -> handlers.Body:
        return await run_in_threadpool(handlers.chart, home, request.path_params["chart_id"], request.query_params)

    return [
        _route("/api/pulse", lambda request: run_in_threadpool(handlers.changes, home)),
        _route("/api/research", lambda request: run_in_threadpool(handlers.research, home)),
        _route("/api/call/{tool}", call, "POST"),
        _route("/api/charts/{chart_id}", chart),
    ]


def _job_routes(home: Home) -> list[BaseRoute]:
    jobs = PageJobs(partial(actions.run, home))

    async def run(request: Request) -> handlers.Body:
        if (name := request.path_params["operation"]) not in actions.OPERATIONS:
            raise _Refused(404, Code.NOT_FOUND, f"The dashboard does not run {quoted(name)}.", "Reload the page.")
        if name in actions.USERS_OWN and not is_user(request):
            hint = "Run `arenalab token --link` in a terminal, and open that link in this browser."
            raise _Refused(403, Code.UNAUTHORIZED, "Only you may change costs, instruments and seals.", hint)
        return await jobs.outcome(jobs.start(name, await _arguments(request)))

    async def state(request: Request) -> handlers.Body:
        limits = {"upload_bytes": uploads.MAX_BYTES, "upload_files": MAX_FILES}
        changes = await run_in_threadpool(handlers.changes, home)
        return {**changes, "is_user": is_user(request), "jobs": jobs.running(), **limits}

    async def cancel(request: Request) -> handlers.Body:
        jobs.cancel(request.path_params["job_id"])
        return {}

    return [
        _route("/api/state", state),
        _route("/api/run/{operation}", run, "POST"),
        _route("/api/jobs/{job_id}", lambda request: jobs.outcome(request.path_params["job_id"])),
        _route("/api/jobs/{job_id}", cancel, "DELETE"),
    ]


def _upload_routes(home: Home) -> list[BaseRoute]:
    async def begin(request: Request) -> handlers.Body:
        return {"upload": await run_in_threadpool(uploads.begin, home)}

    async def add(request: Request) -> handlers.Body:
        folder, length = uploads.folder_of(home, request.path_params["upload"]), request.headers.get("content-length")
        await uploads.add(folder, request.query_params.get("name", ""), int(length or 0), request.stream())
        return {}

    return [_route("/api/uploads", begin, "POST"), _route("/api/uploads/{upload}", add, "PUT")]


def dashboard_routes(home: Home) -> list[BaseRoute]:
    """The routes of the page, its API and its files. They check no credentials: mount them behind `AuthMiddleware`."""
    return [*_page_routes(home), *_reading_routes(home), *_job_routes(home), *_upload_routes(home)]
