"""`arenalab serve`: MCP and the dashboard on a loopback port, behind the guard."""

import errno
import socket
import sys
from collections.abc import Callable

import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.routing import BaseRoute, Route

from arenalab.core.errors import Code, LabError
from arenalab.core.home import Home
from arenalab.server import access
from arenalab.server.auth import Guard
from arenalab.server.cancellation import Cancellations, Labelling
from arenalab.server.mcp import build_server
from arenalab.server.toolsets import Catalogue, WholeLab
from arenalab.server.web import dashboard_routes

_MAX_BODY = 128 << 20  # above the limit on pasted trades, so that the Lab refuses those by name
_GRACE = 2  # seconds that open requests get when the server is stopped


def build_app(home: Home, kind: access.Kind, port: int) -> Guard:
    cancellations = Cancellations()
    server = build_server(Catalogue(home) if kind == "catalogue" else WholeLab(home), cancellations)
    manager = StreamableHTTPSessionManager(server, stateless=True, max_request_body_size=_MAX_BODY)
    routes: list[BaseRoute] = [Route(access.MCP_PATH, Labelling(manager.handle_request, cancellations))]
    if kind == "lab":
        routes += dashboard_routes(home)
    return Guard(Starlette(routes=routes, lifespan=lambda app: manager.run()), home, kind, port)


def _listening(port: int) -> socket.socket:
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    if sys.platform == "win32":  # where SO_REUSEADDR would let two servers share the port
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE, 1)
    else:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((access.HOST, port))
        listener.listen()
    except OSError as error:
        listener.close()
        cause = "is in use" if error.errno == errno.EADDRINUSE else f"cannot be used ({error.strerror})"
        hint = "If arenalab serve runs already, use that one. Otherwise pass --port with another number; it is kept."
        raise LabError(Code.PORT_BUSY, f"Port {port} {cause}.", hint, port=port) from None
    return listener


def serve_http(home: Home, kind: access.Kind, port: int | None, announce: Callable[[], None]) -> None:
    """Serve until stopped. `announce` is called once connections are accepted and the port is stored."""
    with _listening(access.port(home, kind) if port is None else port) as listener:
        port = listener.getsockname()[1]
        app = build_app(home, kind, port)
        access.token(home)
        access.keep_port(home, kind, port)
        announce()
        config = uvicorn.Config(
            app, ws="none", log_level="warning", proxy_headers=False, timeout_graceful_shutdown=_GRACE
        )  # at this level nothing logs a request's address, which may hold the link's key
        uvicorn.Server(config).run([listener])
