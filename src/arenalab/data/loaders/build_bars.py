"""Builds checked bars from parsed rows. Imported files and fetched bars both pass through here."""

from dataclasses import replace

import numpy as np

from arenalab.core.arrays import Bools, Ints
from arenalab.core.bars import Bars
from arenalab.core.errors import Code, LabError, Note
from arenalab.core.times import Timeframe, zone_name
from arenalab.data.loaders.bar_checks import count, in_order, valid_rows
from arenalab.data.loaders.bar_notes import bar_notes
from arenalab.data.loaders.closed_hours import without_filler
from arenalab.data.loaders.column_names import DIVIDEND_COLUMNS, PRICES
from arenalab.data.loaders.dividends import find_dividends
from arenalab.data.loaders.errors import no_rows
from arenalab.data.loaders.open_times import open_times
from arenalab.data.loaders.options import LoadedBars, ReadOptions
from arenalab.data.loaders.rows import Rows
from arenalab.data.loaders.spacing import find_timeframe
from arenalab.data.loaders.symbols import pick_symbol
from arenalab.data.loaders.timestamps import read_timestamps


def build_bars(rows: Rows, options: ReadOptions) -> LoadedBars:
    """The bars of the market that `options` names, in time order, with notes on what was assumed or left out."""
    rows, notes = _rows_with_prices(rows, options.bad_rows == "drop")
    rows = _of_symbol(rows, options.symbol)
    stamps = read_timestamps(rows, options)
    if stamps.zone and options.timezone is None:
        options = replace(options, timezone=stamps.zone)
    if "era" in rows:
        message = "The years were read as Taiwan or Thailand counts them, where 113 and 2567 are both 2024."
        notes.append(Note("data.dates_assumed", message))
    dated = ~np.isnan(stamps.clock)
    if not dated.all():
        message = f"The import left out {count(np.count_nonzero(~dated), 'row')} whose time cannot be read."
        notes.append(Note("data.bad_rows_dropped", message))
        rows, stamps = rows.take(dated), replace(stamps, clock=stamps.clock[dated], offset=stamps.offset[dated])
    times = stamps.clock.astype(np.int64)
    if (zoned := np.abs(stamps.offset) > 0).any():
        times -= np.where(zoned, stamps.offset, 0).astype(np.int64)
    timeframe = _timeframe(rows, times, options.timeframe)
    if timeframe.intraday and not stamps.timed:
        message = f"The timeframe was given as {timeframe}, but the file has dates and no times of day."
        raise LabError(Code.MIXED_TIMEFRAMES, message, "Leave `timeframe` out, or export the file with its times.")
    times, timing = open_times(rows, stamps, times, timeframe, options)
    rows, volumes = _with_volume(rows)
    rows, keep, repairs = valid_rows(rows, options.bad_rows == "drop")
    rows, times, repeats = in_order(rows.take(keep), times if keep.all() else times[keep], options.bad_rows == "drop")
    opens, high, low, close, volume = (np.ascontiguousarray(rows[name]) for name in (*PRICES, "volume"))
    bars = Bars(times, opens, high, low, close, volume, timeframe, zone_name(options.timezone or "UTC"))
    dividends, paid = find_dividends(rows, timeframe, options.unadjusted)
    bars, filler = without_filler(replace(bars, dividends=dividends))
    return LoadedBars(bars, (*notes, *timing, *volumes, *repairs, *repeats, *filler, *paid, *bar_notes(bars)))


def _of_symbol(rows: Rows, symbol: str) -> Rows:
    if len(rows.symbols) < 2:
        return rows
    codes = np.unique(rows["symbol"][~np.isnan(rows["symbol"])]).astype(int)
    names = [rows.symbols[code] for code in codes if rows.symbols[code]]
    return rows.take(rows["symbol"] == rows.symbols.index(pick_symbol(names, symbol))) if len(names) > 1 else rows


def _rows_with_prices(rows: Rows, drop: bool) -> tuple[Rows, list[Note]]:
    """The rows that have prices in their places, with notes on all that was left out."""
    keep = ~np.isnan(rows["open"])
    if not keep.all():
        keep = np.logical_or.reduce([~np.isnan(rows[name]) for name in PRICES])
    keep &= ~_without_trades(rows)
    empty = rows.skipped["empty"] + int(np.count_nonzero(~keep))
    ragged = keep & ~np.isnan(rows["ragged"])
    if ragged.any() and (not drop or ragged.mean() > 0.5):
        hint = "A comma inside a number needs quotation marks around it. Correct the line, or set bad_rows=drop."
        raise rows.error(int(ragged.argmax()), Code.UNREADABLE, "has more or fewer cells than the others.", hint)
    if not (keep & ~ragged).any():
        raise no_rows()
    left_out = {
        "data.empty_rows_dropped": (empty, "without prices"),
        "data.text_rows_dropped": (rows.skipped["text"], "of text or totals"),
        "data.cut_row_dropped": (rows.skipped["cut"], "that was cut short at the end of the file"),
        "data.bad_rows_dropped": (int(np.count_nonzero(ragged)), "with the wrong number of cells"),
    }
    notes = [Note(code, f"The import left out {count(n, 'row')} {what}.") for code, (n, what) in left_out.items() if n]
    return rows.take(keep & ~ragged), notes


def _without_trades(rows: Rows) -> Bools:
    """The rows of a halted market: a volume of 0, and no open, high or low. The close may repeat the last one."""
    halted: Bools = rows["volume"] == 0
    if halted.all():  # a file with no volume does not show when nothing traded
        return ~halted
    for name in PRICES[:3]:
        halted[halted] = np.nan_to_num(rows[name][halted], posinf=1) == 0
    return halted


def _timeframe(rows: Rows, times: Ints, given: Timeframe | None) -> Timeframe:
    def refuse(time: int, problem: str, hint: str) -> LabError:
        return rows.error(int(np.argmax(times == time)), Code.MIXED_TIMEFRAMES, problem, hint)

    if (times[1:] > times[:-1]).all():
        return find_timeframe(times, given, refuse)
    ordered = np.sort(times)
    return find_timeframe(ordered[np.r_[True, ordered[1:] != ordered[:-1]]], given, refuse)


def _with_volume(rows: Rows) -> tuple[Rows, list[Note]]:
    """The rows with only their prices, what tells of dividends, and one volume, in which an empty cell is 0."""
    volume, notes = rows["volume"], []
    if "more_volume" in rows:
        volume = volume + rows["more_volume"]
    if volume[0] < 0 and (volume == volume[0]).all():  # one negative number throughout stands for no volume
        volume = np.zeros(len(rows))
    if "ticks" in rows and not (np.abs(volume) > 0).any():
        volume = rows["ticks"]
        notes.append(
            Note("data.tick_volume", "The file has no traded volume, so its count of price changes is used instead.")
        )
    if (missing := np.isnan(volume)).any():
        volume = np.where(missing, 0.0, volume)
        if volume.any():
            notes.append(
                Note("data.volume_missing", f"The volume of {count(missing.sum(), 'bar')} is empty and was set to 0.")
            )
    kept = ("line", *PRICES, *(name for name in DIVIDEND_COLUMNS if name in rows))
    return replace(rows, columns={name: rows[name] for name in kept} | {"volume": volume}), notes
