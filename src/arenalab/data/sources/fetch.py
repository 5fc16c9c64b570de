"""Asks one source, drops the unfinished bar, and checks the rest as an import would."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from arenalab.core.errors import Code, LabError, Note, quoted
from arenalab.core.progress import Progress
from arenalab.core.times import DAY, Timeframe, iso
from arenalab.data.loaders import LoadedBars, ReadOptions
from arenalab.data.loaders.build_bars import build_bars
from arenalab.data.loaders.column_names import PRICES
from arenalab.data.loaders.rows import Rows
from arenalab.data.loaders.time_zones import to_local
from arenalab.data.sources import binance, ccxt_exchanges, yahoo
from arenalab.data.sources.request import FetchRequest, SourceBars, fetch_failed


@dataclass(frozen=True)
class Fetched:
    """Finished bars, where they came from, and the market's costs where the source gives them."""

    reading: LoadedBars
    origin: str
    tick: float | None
    qty_step: float | None
    fee_bps: float | None
    closes_at: str | None


def fetch_bars(source: str, symbol: str, timeframe: Timeframe, since: int | None, progress: Progress) -> Fetched:
    """The bars of `symbol` from `since` until now, from `binance`, `yahoo` or an exchange that ccxt knows."""
    fetch, now = _source(source), int(time.time())
    if since is not None and since >= now:
        raise LabError(Code.INVALID_ARGUMENT, "`since` is in the future.", "Give an earlier time, or leave it out.")
    request = FetchRequest(symbol, timeframe, since, now, progress)
    answer = fetch(request)
    progress.check()
    reading = _checked(answer, request)
    notes = (_received(reading, since), *answer.notes, *reading.notes)
    return Fetched(
        replace(reading, notes=notes), answer.origin, answer.tick, answer.qty_step, answer.fee_bps, answer.closes_at
    )


def _source(source: str) -> Callable[[FetchRequest], SourceBars]:
    name = source.strip().lower()
    if name == "binance":
        return binance.fetch
    if name in ("yahoo", "yfinance"):
        return yahoo.fetch
    if name == "stooq":
        raise LabError(
            Code.INVALID_ARGUMENT, "Stooq does not allow programs to fetch.", "Download its file and import that."
        )
    if found := re.fullmatch(r"(?:ccxt:)?([a-z0-9]{2,30})", name):
        return partial(ccxt_exchanges.fetch, found[1])
    hint = "Use binance, yahoo, or an exchange's name in ccxt, such as coinbase. A URL is never accepted."
    raise LabError(Code.INVALID_ARGUMENT, f"{quoted(source)} is not a source.", hint)


def _checked(answer: SourceBars, request: FetchRequest) -> LoadedBars:
    """The finished bars, after the same checks as a file with `bad_rows=drop`."""
    nothing = fetch_failed(
        f"No finished {request.timeframe} bars came for {answer.origin}.",
        "Check the symbol, or set an earlier `since`.",
    )
    if not len(answer.candles):
        raise nothing
    times = answer.candles[:, 0].astype(np.int64)
    local = to_local(times, answer.timezone)
    finished = request.timeframe.ends(local) - (local - times) <= answer.now
    if not finished.any():
        raise nothing
    columns = {
        "date": local - local % DAY,
        "time": local % DAY,
        "offset": local - times,
        "line": np.arange(len(times)) + 1,
    }
    amounts = dict(zip((*PRICES, "volume"), answer.candles.T[1:], strict=True))
    if answer.dividends is not None:
        amounts["dividends"] = answer.dividends
    rows = Rows({name: values.astype(np.float64) for name, values in (columns | amounts).items()}, unit="candle")
    options = ReadOptions(
        request.symbol, request.timeframe, answer.timezone, stamp="open", bad_rows="drop", unadjusted=True
    )
    try:
        return build_bars(rows.take(finished), options)
    except LabError as error:
        raise fetch_failed(f"The bars of {answer.origin} failed the checks ({error.code}): {error.message}") from None


def _received(reading: LoadedBars, since: int | None) -> Note:
    """A note that compares the range of dates received with the range asked for."""
    bars = reading.bars
    asked = "the source's default range" if since is None else f"bars since {iso(since)}"
    received = f"{len(bars):,} bars, from {iso(bars.time[0])} to {iso(bars.time[-1])}"
    message = f"The fetch asked for {asked} and received {received}."
    slack = 2 * bars.timeframe.seconds + (0 if bars.timeframe.intraday and bars.timezone == "UTC" else 4 * DAY)
    if since is not None and bars.time[0] > since + slack:
        return Note("data.range_short", f"{message} The source gives nothing older.")
    return Note("data.range_received", message)
