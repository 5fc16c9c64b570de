"""A loopback server in place of Binance."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

from arenalab.data.sources import web

LISTED = 1_700_006_400
NOW = LISTED + 2500 * 3600 + 60


class Binance(BaseHTTPRequestHandler):
    """Answers as Binance's API documents say. `faults` maps a request's number to another answer."""

    def do_GET(self):
        url, server = urlsplit(self.path), self.server
        query = dict(parse_qsl(url.query))
        server.requests.append((url.path, query))
        status, headers, body = server.faults.get(len(server.requests)) or self.answer(url.path, query)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def answer(self, path, query):
        if query["symbol"] != "BTCUSDT":
            return 400, {}, {"code": -1121, "msg": "Invalid symbol."}
        if path == "/api/v3/exchangeInfo":
            filters = [
                {"filterType": "PRICE_FILTER", "tickSize": "0.01000000"},
                {"filterType": "LOT_SIZE", "stepSize": "0.00001000"},
            ]
            return 200, {}, {"serverTime": NOW * 1000, "symbols": [{"symbol": "BTCUSDT", "filters": filters}]}
        times = [time for time in self.server.times if time * 1000 >= int(query["startTime"])]
        return 200, {}, [candle(time) for time in times[: min(int(query["limit"]), 1000)]]

    def log_message(self, *_):
        pass


def candle(time):
    return [
        time * 1000,
        "100.10000000",
        "101.3",
        "99.7",
        "100.9",
        "12.5",
        time * 1000 + 3_599_999,
        "1",
        3,
        "1",
        "1",
        "0",
    ]


@contextmanager
def serving(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Binance) as server:
        server.requests, server.faults, server.times = [], {}, list(range(LISTED, NOW, 3600))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv(web.SETTING, f"http://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()
