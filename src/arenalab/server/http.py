"""`arenalab serve`: MCP and the dashboard over HTTP, on a port that only this PC can reach."""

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
from arenalab.server.auth import AuthMiddleware
from arenalab.server.cancellation import CancellationMiddleware, Cancellations
from arenalab.server.mcp import build_server
from arenalab.server.toolsets import CatalogueToolset, FullToolset
from arenalab.server.web import dashboard_routes

_MAX_BODY = 128 << 20  # bytes; above the limit on pasted trades, so that those get their own error
_SHUTDOWN_SECONDS = 2  # how long open requests may go on after the server is stopped


def build_app(home: Home, kind: access.Kind, port: int) -> AuthMiddleware:
    """The ASGI application, with every route behind authentication. A catalogue has no dashboard."""
    cancellations = Cancellations()
    server = build_server(CatalogueToolset(home) if kind == "catalogue" else FullToolset(home), cancellations)
    manager = StreamableHTTPSessionManager(server, stateless=True, max_request_body_size=_MAX_BODY)
    routes: list[BaseRoute] = [Route(access.MCP_PATH, CancellationMiddleware(manager.handle_request, cancellations))]
    if kind == "lab":
        routes += dashboard_routes(home)
    return AuthMiddleware(Starlette(routes=routes, lifespan=lambda app: manager.run()), home, kind, port)


def _listen(port: int) -> socket.socket:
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
        hint = (
            "If `arenalab serve` is already running, use that server. Otherwise pass --port with another number, which"
            " is remembered for next time."
        )
        raise LabError(Code.PORT_BUSY, f"Port {port} {cause}.", hint, port=port) from None
    return listener


def serve_http(home: Home, kind: access.Kind, port: int | None, announce: Callable[[], None]) -> None:
    """Serve until stopped. `announce` is called once connections are accepted and the port is stored."""
    with _listen(access.port(home, kind) if port is None else port) as listener:
        port = listener.getsockname()[1]
        app = build_app(home, kind, port)
        access.token(home)
        access.keep_port(home, kind, port)
        announce()
        config = uvicorn.Config(
            app, ws="none", log_level="warning", proxy_headers=False, timeout_graceful_shutdown=_SHUTDOWN_SECONDS
        )  # at this level nothing logs a request's address, which may hold the link's key
        uvicorn.Server(config).run([listener])
