"""Reads one cell of a List of Trades. Each reader gives None for a cell that is something else."""

import re
from datetime import UTC, datetime

from arenalab.core.times import DAY
from arenalab.tradingview.trade_list.models import Direction, ShownNumber, Stamp

_LONGEST = 80
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEARS = range(1800, 3000)
_SERIAL_1970 = 25_569  # a spreadsheet's number for 1 January 1970
_SCALES = {"K": 1e3, "M": 1e6, "B": 1e9, "T": 1e12}
_KIND = re.compile(r"(entry|exit)(?: ?(long|short))?")
_NUMBER = re.compile(
    r"([+-]?) ?[$\u20ac\u00a3\u00a5]?((?:[0-9]{1,3}(?:[, ][0-9]{3})+|[0-9]+)(?:\.([0-9]*))?)([eE][+-]?[0-9]{1,2})?"
    r"(?: ?([KMBT])(?![A-Za-z]))?(?: ?[A-Z][A-Za-z.]*)?"
)
_NAMED_MONTH = re.compile(
    r"(?:(?P<before>[0-9]{1,2}) )?(?P<month>[a-z]{3})[a-z]*\.?(?: (?P<after>[0-9]{1,2}))?,? (?P<year>[0-9]{4})"
    r"(?:,? (?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2}))? ?(?P<half>[ap]m)?)?"
)


def tidy(cell: str) -> str:
    """One line with plain spaces and a plain minus, without direction marks, and no longer than any real cell."""
    short = cell.lstrip()[:_LONGEST]
    if not short.isascii():
        short = re.sub("[\u200e\u200f\u202a-\u202e\ufeff]", "", short).replace("\u2212", "-")
    return " ".join(short.split())


def direction(text: str) -> Direction | None:
    return "long" if text.lower() == "long" else "short" if text.lower() == "short" else None


def kind(text: str) -> tuple[bool, Direction | None] | None:
    """`Entry long` as (True, "long"). The page may show the side elsewhere."""
    found = _KIND.fullmatch(text.lower())
    return (found[1] == "entry", direction(found[2] or "")) if found else None


def trade_number(text: str) -> tuple[int, Direction | None] | None:
    """A trade's number, and its side if the page shows it there."""
    found = re.fullmatch(r"#?([0-9]{1,3}(?:[, ][0-9]{3}){1,2}|[0-9]{1,9})(?:\.0)? ?(long|short)?", text.lower())
    return (int(re.sub("[, ]", "", found[1])), direction(found[2] or "")) if found else None


def figure(text: str) -> ShownNumber | None:
    """A number with any grouping, scale letter and currency. A percentage is not one."""
    if not (found := _NUMBER.fullmatch(text)):
        return None
    sign, digits, fraction, exponent, letter = found.groups("")
    value, scale = float(sign + digits.replace(",", "").replace(" ", "") + exponent), _SCALES.get(letter, 1.0)
    places = len(fraction) - int(exponent[1:] or 0)
    return ShownNumber(value * scale, 0, scale / 2 / 10.0**places) if letter else ShownNumber(value, places)


def stamp(text: str) -> Stamp | None:
    """An ISO 8601 time, or one like `Mar 31, 2025, 08:15`."""
    try:
        written = datetime.fromisoformat(text) if re.match(r"[0-9]{4}-[0-9]{2}-", text) else _spelled(text)
    except ValueError:
        return None
    if not written or written.year not in _YEARS:
        return None
    offset = written.utcoffset()
    return Stamp(int(written.replace(tzinfo=UTC).timestamp()), None if offset is None else int(offset.total_seconds()))


def _spelled(text: str) -> datetime | None:
    found = _NAMED_MONTH.fullmatch(text.lower())
    if not found or bool(found["before"]) == bool(found["after"]):
        return None
    hour, minute, second = (int(found[part] or 0) for part in ("hour", "minute", "second"))
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"] == "pm")
    month, day = _MONTHS.index(found["month"]) + 1, int(found["before"] or found["after"])
    return datetime(int(found["year"]), month, day, hour, minute, second, tzinfo=UTC).replace(tzinfo=None)


def serial(text: str) -> Stamp | None:
    """A time as a spreadsheet's count of days."""
    if not re.fullmatch(r"[0-9]{4,5}(\.[0-9]+)?", text):
        return None
    return Stamp(round((float(text) - _SERIAL_1970) * DAY))
