"""Binance's spot markets, which need no key and no extra."""

import re
from dataclasses import replace
from typing import Any

from arenalab.data.sources import web
from arenalab.data.sources.paging import all_pages
from arenalab.data.sources.request import (
    FetchRequest,
    SourceBars,
    fetch_failed,
    interval_name,
    positive_number,
    with_retries,
)

_INTERVALS = ("1s", "1m", "3m", "5m", "15m", "30m", "1h", "2h", "4h", "6h", "8h", "12h", "1d", "3d", "1w", "1M")
_FOUNDED = 1_498_867_200  # July 2017
_DEFAULT_BARS = 100_000
_PAGE = 1000
_FEE_BPS = 10.0  # the standard spot fee, before discounts; the public API does not give it


def fetch(request: FetchRequest) -> SourceBars:
    """The market's candles, tick and lot size."""
    name = interval_name(request.timeframe, _INTERVALS, "Binance")
    start, base = request.start(_DEFAULT_BARS, _FOUNDED), web.address()
    symbol = re.sub(r"[/_-]", "", request.symbol.upper().removeprefix("BINANCE:"))

    def get(path: str, **query: object) -> Any:
        return with_retries(lambda: web.get(base, f"/api/v3/{path}", symbol=symbol, **query), request.progress)

    info = get("exchangeInfo")
    try:
        (market,) = (each for each in info["symbols"] if each["symbol"] == symbol)
        filters = {each["filterType"]: each for each in market["filters"]}
    except (TypeError, KeyError, ValueError):
        raise fetch_failed("Binance's answer does not describe the market.") from None
    if server_time := positive_number(info.get("serverTime")):  # a clock that runs ahead would keep an unfinished bar
        request = replace(request, now=min(request.now, int(server_time / 1000)))
    candles = all_pages(request, start, lambda at: get("klines", interval=name, startTime=at * 1000, limit=_PAGE), None)
    return SourceBars(
        candles,
        f"Binance spot {symbol}",
        request.now,
        tick=positive_number(filters.get("PRICE_FILTER", {}).get("tickSize")),
        qty_step=positive_number(filters.get("LOT_SIZE", {}).get("stepSize")),
        fee_bps=_FEE_BPS,
    )
