"""One request for JSON to Binance's public market data, with its refusals named."""

import http.client
import ipaddress
import json
import os
import urllib.error
import urllib.request
from typing import Any
from urllib.parse import urlencode, urlsplit

from arenalab.core.errors import Code, LabError, quoted
from arenalab.data.sources.request import TemporaryFailure, fetch_failed, positive_number

HOST = "https://data-api.binance.vision"
SETTING = "ARENALAB_BINANCE_URL"
_TIMEOUT = 20
_LONGEST_BODY = 2**23
_UNKNOWN_SYMBOL = (-1121, -1100)
_ELSEWHERE = "Fetch from another exchange, such as kraken or bitstamp, or import a file."


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *args: Any, **kwargs: Any) -> None:
        """Follow none: no answer may send the Lab to another host."""


def address() -> str:
    """Binance, or the stand-in on this machine that the environment names."""
    url = os.environ.get(SETTING, "").rstrip("/")
    if not url:
        return HOST
    try:
        parts = urlsplit(url)
        if parts.scheme == "http" and parts.port and ipaddress.ip_address(parts.hostname or "").is_loopback:
            return f"http://{parts.netloc.rpartition('@')[2]}"
    except ValueError:
        pass
    hint = "Unset it, or give a loopback address with a port, such as http://127.0.0.1:8000."
    raise LabError(Code.INVALID_ARGUMENT, f"{SETTING} does not name a server on this machine.", hint)


def get(base: str, path: str, **query: object) -> Any:
    """The JSON that Binance answers with at `path`."""
    opener = urllib.request.build_opener(_NoRedirects, urllib.request.ProxyHandler(None if base == HOST else {}))
    request = urllib.request.Request(f"{base}{path}?{urlencode(query)}", headers={"User-Agent": "arenalab"})
    try:
        try:
            with opener.open(request, timeout=_TIMEOUT) as response:
                body = response.read(_LONGEST_BODY)
                if response.length and len(body) < _LONGEST_BODY:
                    raise http.client.IncompleteRead(body)
        except urllib.error.HTTPError as error:
            with error:
                wait = positive_number(error.headers.get("Retry-After")) or 0
                raise _refusal(error.code, _decoded(error.read(2**16)), wait, query["symbol"]) from None
    except (OSError, http.client.HTTPException) as error:
        cause = error.reason if isinstance(error, urllib.error.URLError) else error
        raise TemporaryFailure(f"Binance could not be reached ({type(cause).__name__}).") from None
    answer = _decoded(body)
    if answer is None:
        message = "The answer is not market data: a proxy, a firewall or a regional block may have sent a page."
        raise fetch_failed(message, f"Check the network. {_ELSEWHERE}")
    return answer


def _decoded(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def _refusal(status: int, body: Any, wait: float, symbol: object) -> Exception:
    if status == 429:
        return TemporaryFailure("Binance's rate limit was reached.", wait)
    if status >= 500:
        return TemporaryFailure(f"Binance had a server error (HTTP {status}).", wait)
    if status == 418:
        hint = f"Try again in {wait:,.0f} seconds." if wait else "A ban lasts from two minutes to three days."
        return fetch_failed("Binance has banned this IP address for too many requests (HTTP 418).", hint)
    if status == 451:
        return fetch_failed("Binance does not serve this country or region (HTTP 451).", _ELSEWHERE)
    if status == 403:
        return fetch_failed("Binance's firewall refused the request (HTTP 403), perhaps for its region.", _ELSEWHERE)
    if isinstance(body, dict) and body.get("code") in _UNKNOWN_SYMBOL:
        return fetch_failed(
            f"Binance has no spot market {quoted(symbol)}.", "Use Binance's own symbol, such as BTCUSDT."
        )
    return fetch_failed(f"Binance refused the request (HTTP {status}).")
