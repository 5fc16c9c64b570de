"""Checks every HTTP request, so that only this home's user gets in."""

import hmac

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from arenalab.core.errors import Code, LabError
from arenalab.core.home import Home
from arenalab.server import access

_SECURITY_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "SAMEORIGIN",
    "Referrer-Policy": "same-origin",
}
_SIGN_IN_HINT = (
    "A client must send the header 'Authorization: Bearer TOKEN', with the token that `arenalab token` prints. "
    "In a browser, open the link that `arenalab token --link` prints."
)


class AuthMiddleware:
    """Checks the Host, the Origin and the credentials of each request, and adds security headers to each response.

    An MCP client sends the bearer token. A browser exchanges the key in the dashboard's link for a cookie, which opens
    the dashboard and not MCP.
    """

    def __init__(self, app: ASGIApp, home: Home, kind: access.Kind, port: int) -> None:
        self._app, self._home, self._kind = app, home, kind
        self._hosts = [f"{name}:{port}".removesuffix(":80") for name in (access.HOST, "localhost")]
        self._cookie = f"arenalab_{port}"  # a browser keeps one set of cookies for all of a host's ports

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _SECURITY_HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        await (self._intercept(HTTPConnection(scope)) or self._app)(scope, receive, send_with_headers)

    def _intercept(self, request: HTTPConnection) -> Response | None:
        """The error or redirect that ends a request here, or None if the request may go on."""
        headers = request.headers
        host = ",".join(headers.getlist("host")).lower()
        if host not in self._hosts:  # otherwise a site could point its own name at this PC (DNS rebinding)
            return _error_response(
                421, Code.WRONG_HOST, "The Host header names another server.", f"Use {self._hosts[0]}."
            )
        if any(origin.lower() != f"http://{host}" for origin in headers.getlist("origin")):
            return _wrong_origin()
        try:
            token = access.token(self._home)
        except OSError as error:
            message = f"The server cannot read its token: {error.strerror}."
            return _error_response(503, Code.HOME_UNWRITABLE, message, "Run `arenalab doctor`.")
        if "authorization" in headers:
            scheme, _, given = headers["authorization"].partition(" ")
            valid = [token, access.derived(token, "catalogue")] if self._kind == "catalogue" else [token]
            known = scheme.lower() == "bearer" and any(_matches(given.strip(), each) for each in valid)
            return None if known else _unauthorized()
        if self._kind == "catalogue" or request.scope["path"].startswith(access.MCP_PATH):
            return _unauthorized()
        return self._check_browser(request, token, host)

    def _check_browser(self, request: HTTPConnection, token: str, host: str) -> Response | None:
        cookie = access.derived(token, "cookie")
        if request.scope["path"] == "/" and "key" in request.query_params:
            if not _matches(request.query_params["key"], access.derived(token, "link")):
                return _unauthorized()
            redirect = RedirectResponse("/", 303, {"Cache-Control": "no-store"})
            redirect.set_cookie(self._cookie, cookie, httponly=True, samesite="strict")
            return redirect
        if not _matches(request.cookies.get(self._cookie, ""), cookie):
            return _unauthorized()
        # A page on another port is the same site, so it gets the cookie sent; its images and frames name no Origin.
        own_page = request.headers.get("sec-fetch-site", "none") in ("same-origin", "none")
        own_referrer = request.headers.get("referer", f"http://{host}/").startswith(f"http://{host}/")
        return None if own_page and own_referrer else _wrong_origin()


def _matches(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def _error_response(status: int, code: Code, message: str, hint: str) -> Response:
    return JSONResponse(LabError(code, message, hint).to_json(), status, {"Cache-Control": "no-store"})


def _wrong_origin() -> Response:
    hint = "Open the dashboard from the address bar. A client must not send an Origin header."
    return _error_response(403, Code.WRONG_ORIGIN, "The request comes from another site's page.", hint)


def _unauthorized() -> Response:
    response = _error_response(
        401, Code.UNAUTHORIZED, "The token is missing or wrong, or has been replaced.", _SIGN_IN_HINT
    )
    response.headers["WWW-Authenticate"] = "Bearer"
    return response
