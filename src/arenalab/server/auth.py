"""Checks every HTTP request, so that only this home's user gets in."""

import hmac
from typing import Literal, NamedTuple

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from arenalab.core.errors import Code, LabError
from arenalab.core.home import Home
from arenalab.server import access
from arenalab.server.refusal_page import refusal_page

_SECURITY_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "SAMEORIGIN",
    "Referrer-Policy": "same-origin",
}
_SIGN_IN_HINT = (
    "A client must send the header 'Authorization: Bearer TOKEN', with the token that `arenalab token` prints. "
    "In a browser, open the link that `arenalab token --link` prints."
)
_IS_USER = "arenalab.is_user"


def is_user(request: HTTPConnection) -> bool:
    """Whether the request has the cookie of the dashboard's link, which cannot be made from an MCP client's token."""
    return bool(request.scope.get(_IS_USER))


class _Refusal(NamedTuple):
    status: int
    code: Code
    message: str
    hint: str

    def response_to(self, request: HTTPConnection) -> Response:
        """A page for a person who has opened the address in a browser, and JSON for a program."""
        response: Response = JSONResponse(LabError(self.code, self.message, self.hint).to_json(), self.status)
        if request.headers.get("accept", "").startswith("text/html") and "authorization" not in request.headers:
            response = refusal_page(self.status, self.code, self.message)
        response.headers["Cache-Control"] = "no-store"
        if self.status == 401:
            response.headers["WWW-Authenticate"] = "Bearer"
        return response


class AuthMiddleware:
    """Checks the Host, the Origin and the credentials of each request, and adds security headers to each response.

    An MCP client sends the bearer token. A browser exchanges the key in the dashboard's link for a cookie, which opens
    the dashboard and not MCP. Only that cookie allows the user's own settings: see `is_user`.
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

        request = HTTPConnection(scope)
        found = self._intercept(request)
        answer = found.response_to(request) if isinstance(found, _Refusal) else found
        await (answer or self._app)(scope, receive, send_with_headers)

    def _intercept(self, request: HTTPConnection) -> _Refusal | Response | None:
        """The error or redirect that ends a request here, or None if the request may go on."""
        headers = request.headers
        host = ",".join(headers.getlist("host")).lower()
        if host not in self._hosts:  # otherwise a site could point its own name at this PC (DNS rebinding)
            return _Refusal(421, Code.WRONG_HOST, "The Host header names another server.", f"Use {self._hosts[0]}.")
        if any(origin.lower() != f"http://{host}" for origin in headers.getlist("origin")):
            return _wrong_origin()
        try:
            token = access.token(self._home)
            users = access.user_secret(self._home) if self._kind == "lab" else ""
        except OSError as error:
            message = f"The server cannot read its token: {error.strerror}."
            return _Refusal(503, Code.HOME_UNWRITABLE, message, "Run `arenalab doctor`.")
        if "authorization" in headers:
            scheme, _, given = headers["authorization"].partition(" ")
            valid = [token, access.derived(token, "catalogue")] if self._kind == "catalogue" else [token]
            known = scheme.lower() == "bearer" and any(_matches(given.strip(), each) for each in valid)
            return None if known else _unauthorized()
        if self._kind == "catalogue" or request.scope["path"].startswith(access.MCP_PATH):
            return _unauthorized()
        return self._check_browser(request, users, token, host)

    def _check_browser(self, request: HTTPConnection, users: str, token: str, host: str) -> _Refusal | Response | None:
        """Version 0.1.0 derived the link and the cookie from the token. Those allow no more than the token does."""

        def secret_behind(given: str, purpose: Literal["link", "cookie"]) -> str | None:
            return next((each for each in (users, token) if _matches(given, access.derived(each, purpose))), None)

        if request.scope["path"] == "/" and "key" in request.query_params:
            if not (secret := secret_behind(request.query_params["key"], "link")):
                return _unauthorized()
            redirect = RedirectResponse("/", 303, {"Cache-Control": "no-store"})
            redirect.set_cookie(self._cookie, access.derived(secret, "cookie"), httponly=True, samesite="strict")
            return redirect
        if not (secret := secret_behind(request.cookies.get(self._cookie, ""), "cookie")):
            return _unauthorized()
        request.scope[_IS_USER] = secret == users
        # A page on another port is the same site, so it gets the cookie sent; its images and frames name no Origin.
        own_page = request.headers.get("sec-fetch-site", "none") in ("same-origin", "none")
        own_referrer = request.headers.get("referer", f"http://{host}/").startswith(f"http://{host}/")
        return None if own_page and own_referrer else _wrong_origin()


def _matches(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def _wrong_origin() -> _Refusal:
    hint = "Open the dashboard from the address bar. A client must not send an Origin header."
    return _Refusal(403, Code.WRONG_ORIGIN, "The request comes from another site's page.", hint)


def _unauthorized() -> _Refusal:
    return _Refusal(401, Code.UNAUTHORIZED, "The token is missing or wrong, or has been replaced.", _SIGN_IN_HINT)
