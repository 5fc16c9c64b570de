"""Shares, funds, indices and currencies from Yahoo, through the yfinance extra."""

from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from arenalab.core.arrays import Floats
from arenalab.core.errors import Note, quoted
from arenalab.core.periods import period_starts
from arenalab.core.times import DAY, WEEK, Timeframe, moment
from arenalab.data.loaders.time_zones import to_local, to_utc
from arenalab.data.sources.request import (
    FetchRequest,
    SourceBars,
    TemporaryFailure,
    fetch_failed,
    import_extra,
    interval_name,
    with_retries,
)


class _Interval(NamedTuple):
    """What Yahoo offers for one timeframe."""

    name: str
    days_kept: int
    days_per_request: int


_ALL = 99 * 365
_INTERVALS = {
    "1m": _Interval("1m", 29, 7),
    "2m": _Interval("2m", 59, 59),
    "5m": _Interval("5m", 59, 59),
    "15m": _Interval("15m", 59, 59),
    "30m": _Interval("30m", 59, 59),
    "1h": _Interval("1h", 729, 729),
    "1d": _Interval("1d", _ALL, _ALL),
    "1w": _Interval("1d", _ALL, _ALL),  # Yahoo's own weeks may begin on the weekday of the request
    "1M": _Interval("1mo", _ALL, _ALL),
}
_COLUMNS = ("Open", "High", "Low", "Close", "Volume")
_PAYOUTS = ("Dividends", "Capital Gains")
_NO_DIVIDENDS = Note("data.dividends_left_out", "Yahoo gave no dividends, so returns leave out any that were paid.")
_SHARES_CLOSE_AT = {"America/New_York": "16:00", "America/Toronto": "16:00"}


def fetch(request: FetchRequest) -> SourceBars:
    """The market's candles, on its own clock."""
    name, back, span = _INTERVALS[interval_name(request.timeframe, _INTERVALS, "Yahoo")]
    yfinance = import_extra("yfinance", "Yahoo")
    yfinance.config.debug.hide_exceptions = False  # or a rate limit would look like a market with no bars
    earliest = request.now - back * DAY
    start = earliest if request.since is None else max(request.since, earliest)
    if weekly := request.timeframe.seconds == WEEK:
        start -= 2 * WEEK  # the first week may be cut, and is left out
    ticker, pages, zone, reason = yfinance.Ticker(request.symbol), [np.empty((0, 7))], "UTC", ""
    has_dividends = False
    for begin in range(start, request.now, span * DAY):
        request.reached(begin, start)
        end = min(begin + span * DAY, request.now)
        frame = with_retries(partial(_history, yfinance, ticker, request.symbol, name, begin, end), request.progress)
        if isinstance(frame, str):
            reason = frame or reason
        elif len(frame):
            zone = str(frame.index.tz or "UTC")
            payouts = [frame[each] for each in _PAYOUTS if each in frame]
            paid, has_dividends = np.nansum([np.zeros(len(frame.index)), *payouts], 0), has_dividends or bool(payouts)
            times = [each.timestamp() for each in frame.index]
            page = np.column_stack([times, *(frame[each] for each in _COLUMNS), paid])
            pages.append(page[page[:, 0] > np.concatenate(pages)[:, 0].max(initial=-np.inf)])
    if len(pages) == 1 and reason:
        message = f"Yahoo sent no bars for {quoted(request.symbol)}, and gave the reason {quoted(reason, 200)}."
        raise fetch_failed(message, "Check the symbol, and set `since` within the range that Yahoo keeps.")
    has_dividends &= not request.symbol.startswith("^")  # an index drops by its shares' dividends and lists none
    notes = [] if has_dividends else [_NO_DIVIDENDS]
    if back < _ALL and start == earliest:
        notes.append(Note("data.source_limit", f"Yahoo keeps {request.timeframe} bars for about {back + 1} days."))
    origin = f"Yahoo {request.symbol}, through yfinance"
    table = _weeks(np.concatenate(pages), zone, start + 2 * WEEK) if weekly else np.concatenate(pages)
    return SourceBars(
        table[:, :-1],
        origin,
        request.now,
        zone,
        notes=tuple(notes),
        dividends=table[:, -1] if has_dividends else None,
        closes_at=_closes_at(request.symbol, zone),
    )


def _closes_at(symbol: str, zone: str) -> str | None:
    """When the daily bar closes, for North American shares and for coins. Futures, currencies and indices vary."""
    if "=" in symbol or "^" in symbol:
        return None
    return "24:00" if zone == "UTC" and "-" in symbol else _SHARES_CLOSE_AT.get(zone)


def _weeks(days: Floats, zone: str, since: int) -> Floats:
    """Daily candles and dividends as weeks that open on Monday in `zone`, from the week that holds `since`."""
    days = days[~np.isnan(days[:, 1:5]).any(axis=1)]
    if not len(days):
        return days
    mondays = period_starts(to_local(days[:, 0].astype(np.int64), zone), Timeframe(WEEK))
    firsts = np.flatnonzero(np.r_[True, mondays[1:] != mondays[:-1]])
    opens, closes = days[firsts, 1], days[np.r_[firsts[1:], len(days)] - 1, 4]
    highs, lows = np.maximum.reduceat(days[:, 2], firsts), np.minimum.reduceat(days[:, 3], firsts)
    times, sums = to_utc(mondays[firsts], zone, opens, closes), np.add.reduceat(np.nan_to_num(days[:, 5:]), firsts)
    return np.column_stack([times, opens, highs, lows, closes, sums])[times + WEEK > since]


def _history(yfinance: ModuleType, ticker: Any, symbol: str, name: str, begin: int, end: int) -> Any:
    """One request's bars, or else Yahoo's reason for having none, which may be empty.

    Adjusting for dividends would rewrite all older prices at each new dividend.
    """
    try:
        return ticker.history(
            interval=name, start=moment(begin), end=moment(end), auto_adjust=False, actions=True, repair=False
        )
    except yfinance.exceptions.YFPricesMissingError as error:
        if "status_code" in str(error):
            raise TemporaryFailure("Yahoo had a server error.") from None
        return str(getattr(error, "yahoo_reason", None) or "")
    except yfinance.exceptions.YFTickerMissingError:
        hint = "Check the network, and use Yahoo's own symbol, such as AAPL, SAP.DE, ^GSPC or GC=F."
        raise fetch_failed(f"Yahoo gave no market for {quoted(symbol)}.", hint) from None
    except yfinance.exceptions.YFRateLimitError:
        raise TemporaryFailure("Yahoo's rate limit was reached.", 10) from None
    except Exception as error:  # yfinance passes on whatever its HTTP client and its parser raise
        raise TemporaryFailure(
            f"Yahoo could not be reached, or sent no market data ({type(error).__name__})."
        ) from None
