"""Reads the cells of a List of Trades. Numbers and dates go through the same code as those in a file of bars."""

import re
from collections.abc import Iterable
from math import isnan
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from arenalab.core.times import DAY
from arenalab.data.loaders import dates
from arenalab.data.loaders.numbers import written_number
from arenalab.data.loaders.timestamps import DAY_NUMBER_1970
from arenalab.tradingview.trade_list.models import Direction, ShownNumber, Stamp

_MAX_LENGTH = 80
_MAX_DIGITS = 100  # on either side of the decimal mark
_EARLIEST, _LATEST = -170 * 365 * DAY, 1030 * 365 * DAY  # about the years 1800 and 3000
_ROW_TYPE = re.compile(r"(entry|exit)(?: ?(long|short))?")
_ASSET_NAME = re.compile(r"(?<![A-Za-z]) ?(?![KMBT]\b)[A-Z][A-Za-z.]*$")  # the USDT of `1.2 K USDT`


class RowType(NamedTuple):
    """What a Type cell such as `Entry long` says. TradingView's page may show the side beside the number instead."""

    is_entry: bool
    side: Direction | None


class TradeNumber(NamedTuple):
    """What a `Trade #` cell says: the number, and the side if the page shows it there."""

    number: int
    side: Direction | None


def tidy(cell: str) -> str:
    """The cell on one line, with plain spaces and minus signs, cut to the length of the longest real cell."""
    short = cell.lstrip()[:_MAX_LENGTH]
    if not short.isascii():
        short = re.sub("[\u200e\u200f\u202a-\u202e\ufeff]", "", normalize("NFKC", short)).replace("\u2212", "-")
    return " ".join(short.split())


def direction(text: str) -> Direction | None:
    """The side that the text names, or None."""
    return "long" if text.lower() == "long" else "short" if text.lower() == "short" else None


def row_type(text: str) -> RowType | None:
    """The meaning of a Type cell, or None for any other text."""
    found = _ROW_TYPE.fullmatch(text.lower())
    return RowType(found[1] == "entry", direction(found[2] or "")) if found else None


def trade_number(text: str) -> TradeNumber | None:
    """The meaning of a `Trade #` cell, or None for any other text."""
    found = re.fullmatch(r"#?([0-9]{1,3}(?:[, ][0-9]{3}){1,2}|[0-9]{1,9})(?:\.0)? ?(long|short)?", text.lower())
    return TradeNumber(int(re.sub("[, ]", "", found[1])), direction(found[2] or "")) if found else None


def shown_number(text: str, mark: str = ".") -> ShownNumber | None:
    """A number with any grouping, scale letter and currency, or None. A percentage is not a number here."""
    if negative := re.fullmatch(r"\((.+)\)|(.+)-", text):  # as accountants write a loss
        text = "-" + (negative[1] or negative[2])
    written = written_number(_ASSET_NAME.sub("", text), mark)
    if not written or abs(written.value) > 10.0**_MAX_DIGITS or abs(written.decimals) > _MAX_DIGITS:
        return None
    if written.abbreviated:
        return ShownNumber(written.value, slack=0.5 / 10.0**written.decimals)
    return ShownNumber(written.value, written.decimals)


def is_time(text: str) -> bool:
    """Whether the text has the shape of a date, with or without a time of day."""
    return dates.kind(text) not in ("", "time") or bool(day_number(text))


def readings_of_times(cells: Iterable[str]) -> list[dict[str, Stamp]]:
    """The time that each cell holds, by the cell's text. Cells that hold none are left out.

    If every date is like 03/04/2025 and none shows which part is the day, there are two readings, the one with the day
    first and the other. Among dates of other forms, such a date is left out.
    """
    texts = list(set(cells))
    parts = dates.read_letters(dates.letters(texts))
    absent = np.full(len(texts), np.nan)
    days, either = parts.get("date", absent), ~np.isnan(parts.get("either", absent))
    readings = [days]
    if either.any():
        day_first, month_first = days[either], parts["swapped"][either]
        unreadable_day_first, unreadable_month_first = np.isnan(day_first).sum(), np.isnan(month_first).sum()
        if unreadable_day_first > unreadable_month_first:
            days[either] = month_first
        elif unreadable_day_first == unreadable_month_first == 0 and np.isnan(days[~either]).all():
            readings.append(parts["swapped"])
        elif unreadable_day_first == unreadable_month_first:
            days[either] = np.where(day_first == month_first, day_first, np.nan)
    times, offsets = np.nan_to_num(parts.get("time", absent)), parts.get("offset", absent).tolist()
    return [
        {
            text: Stamp(int(clock), None if isnan(offset) else int(offset))
            for text, clock, offset in zip(texts, (each + times).tolist(), offsets, strict=True)
            if _EARLIEST < clock < _LATEST
        }
        for each in readings
    ]


def day_number(text: str) -> Stamp | None:
    """A time that is written as a spreadsheet's count of days, or None."""
    if not re.fullmatch(r"[0-9]{4,5}([.,][0-9]+)?", text):
        return None
    seconds = (float(text.replace(",", ".")) - DAY_NUMBER_1970) * DAY
    minute = round(seconds / 60) * 60  # a count that is shown to four decimals misses the minute by a few seconds
    return Stamp(minute if abs(seconds - minute) <= DAY / 2 / 10 ** max(len(text) - 6, 0) else round(seconds))
