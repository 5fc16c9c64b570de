"""Stands before every HTTP route, and lets in only this home's user."""

import hmac

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from arenalab.core.errors import Code, LabError
from arenalab.core.home import Home
from arenalab.server import access

_HEADERS = {"X-Content-Type-Options": "nosniff", "X-Frame-Options": "SAMEORIGIN", "Referrer-Policy": "same-origin"}
_HOW_TO_ENTER = (
    "A client sends 'Authorization: Bearer TOKEN' with what `arenalab token` prints. "
    "A browser opens the link that `arenalab token --link` prints."
)


class Guard:
    """A client shows the bearer token. A browser trades the link's key for a cookie, which opens the dashboard only."""

    def __init__(self, app: ASGIApp, home: Home, kind: access.Kind, port: int) -> None:
        self._app, self._home, self._kind = app, home, kind
        self._hosts = [f"{name}:{port}".removesuffix(":80") for name in (access.HOST, "localhost")]
        self._cookie = f"arenalab_{port}"  # a browser keeps one set of cookies for all of a host's ports

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return

        async def hardened(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        await (self._intercept(HTTPConnection(scope)) or self._app)(scope, receive, hardened)

    def _intercept(self, request: HTTPConnection) -> Response | None:
        """The answer to a request that goes no further."""
        headers = request.headers
        host = ",".join(headers.getlist("host")).lower()
        if host not in self._hosts:  # or a site could point its own name at this PC
            return _refusal(421, Code.WRONG_HOST, "The Host header is not this server's.", f"Use {self._hosts[0]}.")
        if any(origin.lower() != f"http://{host}" for origin in headers.getlist("origin")):
            return _foreign()
        try:
            token = access.token(self._home)
        except OSError as error:
            message = f"The server cannot read its token: {error.strerror}."
            return _refusal(503, Code.HOME_UNWRITABLE, message, "Run `arenalab doctor`.")
        if "authorization" in headers:
            scheme, _, given = headers["authorization"].partition(" ")
            valid = [token, access.derived(token, "catalogue")] if self._kind == "catalogue" else [token]
            known = scheme.lower() == "bearer" and any(_same(given.strip(), each) for each in valid)
            return None if known else _unknown()
        if self._kind == "catalogue" or request.scope["path"].startswith(access.MCP_PATH):
            return _unknown()
        return self._browser(request, token, host)

    def _browser(self, request: HTTPConnection, token: str, host: str) -> Response | None:
        cookie = access.derived(token, "cookie")
        if request.scope["path"] == "/" and "key" in request.query_params:
            if not _same(request.query_params["key"], access.derived(token, "link")):
                return _unknown()
            welcome = RedirectResponse("/", 303, {"Cache-Control": "no-store"})
            welcome.set_cookie(self._cookie, cookie, httponly=True, samesite="strict")
            return welcome
        if not _same(request.cookies.get(self._cookie, ""), cookie):
            return _unknown()
        # A page on another port is the same site, so it gets the cookie sent; its images and frames name no Origin.
        own_page = request.headers.get("sec-fetch-site", "none") in ("same-origin", "none")
        own_referrer = request.headers.get("referer", f"http://{host}/").startswith(f"http://{host}/")
        return None if own_page and own_referrer else _foreign()


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def _refusal(status: int, code: Code, message: str, hint: str) -> Response:
    return JSONResponse(LabError(code, message, hint).to_json(), status, {"Cache-Control": "no-store"})


def _foreign() -> Response:
    hint = "Open the dashboard from the address bar. A client sends no Origin header."
    return _refusal(403, Code.WRONG_ORIGIN, "The request comes from another site's page.", hint)


def _unknown() -> Response:
    refusal = _refusal(401, Code.UNAUTHORIZED, "The token is missing, wrong or replaced.", _HOW_TO_ENTER)
    refusal.headers["WWW-Authenticate"] = "Bearer"
    return refusal
