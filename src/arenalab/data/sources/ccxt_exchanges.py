"""Other exchanges, through the ccxt extra."""

import re
from collections.abc import Callable
from types import ModuleType
from typing import Any

from arenalab.core.errors import Code, LabError, Note, did_you_mean, quoted
from arenalab.core.times import iso
from arenalab.data.sources.paging import all_pages
from arenalab.data.sources.request import (
    FetchRequest,
    SourceBars,
    TemporaryFailure,
    fetch_failed,
    import_extra,
    interval_name,
    positive_number,
    with_retries,
)

_FIRST_EXCHANGES = 1_293_840_000  # 2011
_DEFAULT_BARS = 20_000
_SMALL_PAGE = 100


def fetch(name: str, request: FetchRequest) -> SourceBars:
    """The market's candles, with the exchange's tick, lot size and taker fee."""
    ccxt = import_extra("ccxt", f"{quoted(name)} is not binance or yahoo, and any other source")
    if name not in ccxt.exchanges:
        message = f"{quoted(name)} is not a source.{did_you_mean(name, ['yahoo', *ccxt.exchanges])}"
        raise LabError(Code.INVALID_ARGUMENT, message, "Use binance, yahoo, or an exchange's name in ccxt.")
    exchange = getattr(ccxt, name)()  # one object for the whole fetch, since it holds the rate limiter
    exchange.requests_trust_env = True  # honour the proxy variables, as the other sources do
    if getattr(exchange, "session", None):  # it has already copied that setting
        exchange.session.trust_env = True
    if not exchange.has.get("fetchOHLCV"):
        raise fetch_failed(f"{name} does not serve candles.", "Choose another exchange, or import a file.")
    length = interval_name(request.timeframe, exchange.timeframes or (), name)
    start = request.start(_DEFAULT_BARS, _FIRST_EXCHANGES)

    def call(method: Callable[..., Any], *arguments: object) -> Any:
        return with_retries(lambda: _with_named_errors(ccxt, name, lambda: method(*arguments)), request.progress)

    market = _market(call(exchange.load_markets), request.symbol, name)
    limit = _page_size(exchange, market)
    span = limit * request.timeframe.seconds

    def page(at: int) -> Any:
        return call(exchange.fetch_ohlcv, market["symbol"], length, at * 1000, limit)

    served, first_page = _first_served(page, start, request.now, span)
    candles = all_pages(request, served, lambda at: first_page if at == served else page(at), span)
    tick, qty_step = (_step(ccxt, exchange, (market.get("precision") or {}).get(part)) for part in ("price", "amount"))
    fee = positive_number(market.get("taker"))
    latest = Note("data.source_limit", "Kraken serves only its latest 720 bars. For more, import its OHLCVT files.")
    refused = Note("data.source_limit", f"{name} refused to go back to {iso(start)}, so the fetch began later.")
    return SourceBars(
        candles,
        f"{name} {market['symbol']}, through ccxt",
        request.now,
        tick=tick,
        qty_step=None if market.get("contract") else qty_step,  # a contract's step counts contracts, not coins
        fee_bps=fee and round(fee * 10_000, 6),
        notes=(latest,) if name == "kraken" else (refused,) if served > start else (),
    )


class _Refused(LabError):
    """A refusal with no known cause. Some exchanges answer so when asked for more history than they keep."""


def _first_served(page: Callable[[int], Any], start: int, now: int, span: int) -> tuple[int, Any]:
    """The earliest start that the exchange accepts, to within a quarter of the range, and the page from there."""
    while True:
        try:
            return start, page(start)
        except _Refused:
            if now - start <= span:
                raise
            start += (now - start) // 4


def _with_named_errors(ccxt: ModuleType, name: str, call: Callable[[], Any]) -> Any:
    """The call's result, with each of ccxt's exceptions turned into an error that says what to do."""
    try:
        return call()
    except Exception as error:  # an odd answer can raise anything inside an exchange's parser
        kind = type(error).__name__
        if isinstance(error, ccxt.RestrictedLocation) or re.search(
            r" 451 |restricted location|your country", str(error)
        ):
            raise fetch_failed(f"{name} does not serve this country or region.", "Choose another exchange.") from None
        if isinstance(error, ccxt.NetworkError):
            raise TemporaryFailure(f"{name} is busy or cannot be reached ({kind}).") from None
        if isinstance(error, ccxt.AuthenticationError):
            raise fetch_failed(f"{name} serves candles only with a key.", "Choose another exchange.") from None
        hint = "It may not keep bars that far back: set a later `since`, or choose another exchange."
        failure = fetch_failed(f"{name} refused the request ({kind}).", hint)
        raise _Refused(failure.code, failure.message, failure.hint) from None


def _market(markets: dict[str, Any], symbol: str, name: str) -> Any:
    """The market by ccxt's name, else by any spelling of that or of the exchange's own, with spot first."""

    def bare(text: object) -> str:
        return re.sub(r"[\W_]", "", str(text).upper())

    if symbol in markets:
        return markets[symbol]
    found = [each for each in markets.values() if bare(symbol) in (bare(each["symbol"]), bare(each.get("id")))]
    if not found:
        message = f"{name} has no market {quoted(symbol)}.{did_you_mean(symbol, markets)}"
        raise fetch_failed(message, "Write a spot market as BTC/USD, and a perpetual as BTC/USDT:USDT.")
    return min(found, key=lambda each: not each.get("spot"))


def _page_size(exchange: Any, market: Any) -> int:
    features = (exchange.features or {}).get(market.get("type")) or {}
    features = features.get(market.get("subType")) or features
    return min(int(positive_number((features.get("fetchOHLCV") or {}).get("limit")) or _SMALL_PAGE), 1000)


def _step(ccxt: ModuleType, exchange: Any, precision: Any) -> float | None:
    """A tick or quantity step from ccxt's precision, which is either a count of decimals or the step itself."""
    if exchange.precisionMode == ccxt.DECIMAL_PLACES and precision is not None:
        return float(f"1e{-int(precision)}")
    return positive_number(precision) if exchange.precisionMode == ccxt.TICK_SIZE else None
