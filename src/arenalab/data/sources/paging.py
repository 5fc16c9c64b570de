"""Walks through an exchange's history, one page of candles after another."""

from collections.abc import Callable

import numpy as np

from arenalab.core.arrays import Floats
from arenalab.data.sources.request import FetchRequest, fetch_failed


def all_pages(request: FetchRequest, start: int, page: Callable[[int], object], empty_span: int | None) -> Floats:
    """The candles from `start` on. `page` gives rows of milliseconds, four prices and a volume, from a time on.

    Some exchanges answer with a window of time, which is empty before a listing and in an outage: `empty_span`
    is how far to step over one. With None, an empty page is the end.
    """
    pages, cursor = [np.empty((0, 6))], start
    while cursor < request.now:
        request.reached(cursor, start)
        candles = _candles(page(cursor), request.now)
        fresh = candles[candles[:, 0] >= cursor]
        if len(fresh):
            pages.append(fresh)
            last = int(fresh[:, 0].max())
            cursor = last + 1
            if request.timeframe.end(last) > request.now:
                break
        elif empty_span is None or (len(candles) and len(pages) > 1):  # the end, or a source that does not advance
            break
        else:
            cursor += empty_span
    return np.concatenate(pages)


def _candles(rows: object, now: int) -> Floats:
    try:
        if not isinstance(rows, list) or not all(isinstance(row, list) for row in rows):
            raise TypeError
        candles = np.array([[np.nan if cell is None else float(cell) for cell in row[:6]] for row in rows])
        candles = candles.reshape(len(rows), 6)
        if not ((candles[:, 0] >= 0) & (candles[:, 0] < 2000 * now)).all():
            raise ValueError
    except (TypeError, ValueError, OverflowError):
        raise fetch_failed("The source's answer is not a list of candles.") from None
    candles[:, 0] //= 1000
    return candles
