"""Writes bars and trades as CSV. No cell needs quoting: each is a number, a time, a dataset's id or a fixed word."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from arenalab.core.bars import COLUMNS, Bars
from arenalab.core.home import Home, replacing, write_text
from arenalab.core.trades import Trade
from arenalab.ledger.documents import key_of

_ROWS_PER_WRITE = 100_000


def _iso_times(seconds: Sequence[int]) -> list[str]:
    return [f"{text}Z" for text in np.datetime_as_string(np.array(seconds, "datetime64[s]"))]


def write_all_trades(home: Home, ids: Sequence[str], markets: Sequence[Sequence[Trade]]) -> Path:
    """Write each market's trades to one file. Several markets are merged by entry time, with a `dataset` column."""
    if len(markets) == 1:
        return write_trades(home, markets[0])
    labelled = [(trade, name) for name, trades in zip(ids, markets, strict=True) for trade in trades]
    labelled.sort(key=lambda pair: pair[0].entry_time)
    return write_trades(home, [trade for trade, _ in labelled], [name for _, name in labelled])


def write_trades(home: Home, trades: Sequence[Trade], ids: Sequence[str] | None = None) -> Path:
    """Write trades to a file in the home, and return its path. `ids` gives each trade's dataset.

    The file is named after its content, so one run never overwrites another's.
    """
    entries, exits = (
        _iso_times([trade.entry_time for trade in trades]),
        _iso_times([trade.exit_time for trade in trades]),
    )
    lines = ["side,entry_time,entry_price,exit_time,exit_price,qty,pnl,exit_reason"] + [
        f"{t.side},{entered},{t.entry_price!r},{left},{t.exit_price!r},{t.qty!r},{t.pnl!r},{t.exit_reason}"
        for t, entered, left in zip(trades, entries, exits, strict=True)
    ]
    if ids is not None:
        lines = [f"{line},{name}" for line, name in zip(lines, ["dataset", *ids], strict=True)]
    text = "\n".join(lines) + "\n"
    return write_text(home.trades / f"{key_of('trades', text)}.csv", text)


def write_bars(path: Path, bars: Bars) -> Path:
    """Write bars to `path` with ISO 8601 UTC times, replacing any file that is there."""
    with replacing(path) as file:
        file.write(f"{','.join(COLUMNS)}\n".encode())
        for start in range(0, len(bars), _ROWS_PER_WRITE):
            times, *numbers = (getattr(bars, name)[start : start + _ROWS_PER_WRITE].tolist() for name in COLUMNS)
            rows = zip(_iso_times(times), *(map(repr, column) for column in numbers), strict=True)
            file.write("".join(f"{','.join(row)}\n" for row in rows).encode())
    return path
