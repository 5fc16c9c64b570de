"""Writes bars, trades and equity as CSV. No cell needs quoting: each is a number, a time, an id or a fixed word."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from arenalab.api.equity_csv import equity_csv
from arenalab.core.arrays import Floats, Ints
from arenalab.core.bars import COLUMNS, Bars
from arenalab.core.home import Home, replacing, write_text
from arenalab.judge.trade_table import TradeTable

_ROWS_PER_WRITE = 100_000


def _iso_times(seconds: Sequence[int]) -> list[str]:
    return [f"{text}Z" for text in np.datetime_as_string(np.array(seconds, "datetime64[s]")).tolist()]


def write_trades(home: Home, ids: Sequence[str], markets: Sequence[TradeTable]) -> tuple[Path, list[Path]]:
    """Write each market's trades, and return the file of all of them with the file of each.

    Several markets are merged by entry time, with a `dataset` column. One market has only one file.
    """
    rows = [_trade_rows(market) for market in markets]
    own = [_write_rows(home, "", [f"{fills},{figures}" for _, fills, figures in each]) for each in rows]
    if len(own) == 1:
        return own[0], own
    merged = [
        (at, f"{fills},{name},{figures}") for name, each in zip(ids, rows, strict=True) for at, fills, figures in each
    ]
    merged.sort(key=lambda row: row[0])
    return _write_rows(home, "dataset,", [line for _, line in merged]), own


def _trade_rows(table: TradeTable) -> list[tuple[int, str, str]]:
    """Each trade's entry time, the cells that come before a `dataset` column, and those that come after it."""
    trades, times = table.trades, [trade.entry_time for trade in table.trades]
    entries, exits = _iso_times(times), _iso_times([trade.exit_time for trade in trades])
    fills = [
        f"{t.side},{entered},{t.entry_price!r},{left},{t.exit_price!r},{t.qty!r},{t.pnl!r},{t.exit_reason}"
        for t, entered, left in zip(trades, entries, exits, strict=True)
    ]
    measured = [] if table.excursions is None else [table.excursions]
    numbers = np.column_stack([table.returns, table.fees, *measured]).ravel().tolist()
    pattern = "%.12g,%.12g,%.12g,%.12g\n" if measured else "%.12g,%.12g,,\n"
    return list(zip(times, fills, (pattern * len(trades) % tuple(numbers)).splitlines(), strict=True))


def _write_rows(home: Home, dataset_column: str, lines: list[str]) -> Path:
    """The file is named after its content, so one run never overwrites another's."""
    header = (
        f"side,entry_time,entry_price,exit_time,exit_price,qty,pnl,exit_reason,{dataset_column}"
        "return,fees,best_excursion,worst_excursion"
    )
    text = "\n".join([header, *lines, ""])
    return write_text(home.trades / f"trades_{hashlib.sha256(text.encode()).hexdigest()[:20]}.csv", text)


def write_equity(home: Home, key: str, times: Ints, equity: Floats, positions: Floats) -> Path:
    """Write a run's equity and position at each close, unless the file of the run with this `key` is there already."""
    path = home.trades / f"{key}.csv"
    if not path.is_file():
        with replacing(path) as file:
            file.writelines(equity_csv(times, equity, positions))
    return path


def write_bars(path: Path, bars: Bars) -> Path:
    """Write bars to `path` with ISO 8601 UTC times, replacing any file that is there."""
    with replacing(path) as file:
        file.write(f"{','.join(COLUMNS)}\n".encode())
        for start in range(0, len(bars), _ROWS_PER_WRITE):
            times, *numbers = (getattr(bars, name)[start : start + _ROWS_PER_WRITE].tolist() for name in COLUMNS)
            rows = zip(_iso_times(times), *(map(repr, column) for column in numbers), strict=True)
            file.write("".join(f"{','.join(row)}\n" for row in rows).encode())
    return path
