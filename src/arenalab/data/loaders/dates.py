"""Dates and times of day as text. Cells of one shape (`99/99/9999`) are matched once and read together."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from zoneinfo import available_timezones

import numpy as np
from numpy.typing import NDArray

from arenalab.core.arrays import Floats, Ints
from arenalab.core.times import DAY
from arenalab.data.loaders.numbers import StoredNumber, number, numbers

Letters = NDArray[np.uint8]
"""ASCII cells, one to a row, padded with zeros."""

MAX_WIDTH = 80
_FIRST_YEAR, _LAST_YEAR = 1600, 9000
_MONTH_NAMES = (
    "january januar janvier janv enero ene gennaio gen janeiro januari sty oca",
    "february februar fevrier fevr fev febrero febbraio fevereiro februari lut sub",
    "march marz mrz mars marzo marco maart mrt",
    "april avril avr abril abr aprile kwi nis",
    "may mai mayo maggio mag maio mei maj",
    "june juni juin junio giugno giu junho cze haz",
    "july juli juillet juil julio luglio lug julho lip tem",
    "august aout agosto ago augustus sie agu",
    "september sept septembre septiembre settembre set setembro wrz eyl",
    "october oktober okt octobre octubre ottobre ott outubro out paz eki",
    "november novembre noviembre novembro lis kas",
    "december dezember dez decembre diciembre dic dicembre dezembro gru ara",
)
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in (names[:3], *names.split())}
# Only abbreviations with one meaning: CST, IST and BST each have several.
_ZONES = {
    "z": 0,
    "utc": 0,
    "gmt": 0,
    "est": -5,
    "edt": -4,
    "pdt": -7,
    "cet": 1,
    "cest": 2,
    "eet": 2,
    "eest": 3,
    "jst": 9,
}
_NAME = f"(?P<name>{'|'.join(_MONTHS)})"
_ZONE = (
    rf"(?: *(?:(?:utc|gmt)? ?(?P<sign>[-+])(?P<zh>99?)(?::?(?P<zm>99))?(?: utc)?|(?P<zone>{'|'.join(_ZONES)})"
    r"|(?<=[ ])(?P<region>[a-z][a-z_/-]{2,40}))"
    r"(?: ?[(\[][^()]*[)\]])?)?"
)
_CLOCK = r"(?P<H>99?)[:h](?P<M>99)(?::(?P<S>99)(?:[.,:](?P<tenths>9)9*)?)?(?: ?(?P<half>[ap])\.?m\.?)?"
_OTHER_CLOCKS = (
    r"(?P<H>99)[-.]?(?P<M>99)(?:[-.]?(?P<S>99))?",
    r"(?P<H>9)\.(?P<M>99)(?:\.(?P<S>99))?",
    r"(?P<H>99?)[- ]?(?P<half>[ap])m",
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_DATES = (
    r"(?P<y>9999)[-/. ]+(?P<m>99?)[-/. ]+(?P<d>99?)\.?",
    r"(?P<y>9999)(?P<m>99)(?P<d>99)",
    r"(?P<a>99?)[-/. ]+(?P<b>99?)[-/. ]+(?P<y>9999|99)",
    rf"(?P<y>9999)[-/. ]{_NAME}[-/. ](?P<d>99?)",
    rf"(?P<d>99?)(?:st|nd|rd|th)?[-/. ]*(?:de )?{_NAME}[-/., ]*(?:de )?(?P<y>9999|99)",
    rf"{_NAME}[-/. ]*(?P<d>99?)(?:st|nd|rd|th)?[-/., ]+(?P<y>9999|99)",
    r"(?P<y>9999)[-/](?P<m>99)",
    rf"{_NAME}[-/. ]+(?P<y>9999)",
    r"(?P<y>999)[-/.](?P<m>99?)[-/.](?P<d>99?)",
)
_MARKS = str.maketrans({"年": "-", "月": "-", "日": " ", "년": "-", "월": "-", "일": " ", "\u2212": "-", "\u2013": "-"})

_RUSSIAN_MONTHS = "янв фев мар апр ма[йя] июн июл авг сен окт ноя дек".split()  # noqa: SIM905
_REWORDINGS = [
    *((re.compile(rf"(?i)\b{name}\w*"), _MONTH_NAMES[at][:3]) for at, name in enumerate(_RUSSIAN_MONTHS)),
    (re.compile(r" ?\u0433\."), ""),  # the Russian for "year"
    (re.compile(r"(?:上午|午前|오전) ?([0-9:]+)"), r" \1 am"),
    (re.compile(r"(?:下午|午後|오후) ?([0-9:]+)"), r" \1 pm"),
]
_MINGUO_YEAR_0, _BUDDHIST_YEAR_OF_0 = 1911, 543  # Taiwan's year 113 and Thailand's year 2567 are both 2024


def letters(cells: Sequence[str]) -> Letters:
    """The cells as bytes, without accents."""
    if not "".join(cells).isascii():
        cells = [_ascii(cell) for cell in cells]
    packed = np.array([cell if len(cell) <= MAX_WIDTH else "?" for cell in cells], dtype=np.bytes_)
    return packed.view(np.uint8).reshape(len(cells), packed.itemsize)


def _ascii(cell: str) -> str:
    if cell.isascii():
        return cell
    for pattern, english in _REWORDINGS:
        cell = pattern.sub(english, cell)
    parts = unicodedata.normalize("NFKD", cell.translate(_MARKS).replace("\u0131", "i"))
    return "".join(char if char.isascii() else "?" for char in parts if not unicodedata.combining(char))


def read_cells(cells: Sequence[str], mark: str) -> dict[str, Floats]:
    """`read_letters`, and `number` for the cells that are plain numbers: their meaning depends on the whole column."""
    found = read_letters(letters(cells))
    rest = np.ones(len(cells), dtype=bool)
    for name in found.keys() & {"date", "swapped", "time"}:
        rest &= np.isnan(found[name])
    if rest.any():
        values = np.full(len(cells), np.nan)
        values[rest] = numbers([cells[row] for row in np.flatnonzero(rest).tolist()], mark)
        for row in np.flatnonzero(np.isinf(values)).tolist():  # 1729641600.0 may stand beside prices with commas
            values[row] = number(cells[row], "." if mark == "," else ",")
        values[np.isinf(values)] = np.nan
        if not np.isnan(values).all():
            found["number"] = values
    return found


def read_letters(cells: Letters) -> dict[str, Floats]:
    """What each cell says, in seconds, with NaN where it does not say it. A part that no cell has is left out.

    `date` reads 01/02/2024 day first, `swapped` month first, and `year_first` reads 24/01/02. `time` is the time of day
    and `offset` its distance from UTC, unless `zone` names one of `zone_names`. `either` is 1 for a date that reads
    both ways, `short_year` where the year has two digits, and `era` where it is counted as in Taiwan or Thailand.
    """
    found: dict[str, Floats] = {}
    for shape, rows in _shapes(cells):
        if match := _match(shape):
            for name, values in _read(match, cells[rows]).items():
                if name not in found:
                    found[name] = np.full(len(cells), np.nan)
                found[name][rows] = values
    return found


def kind(cell: str) -> str:
    """`zoned`, `moment`, `date`, `time` or nothing: how much of a point in time the cell's shape gives."""
    match = (
        None if isinstance(cell, StoredNumber) or len(cell) > MAX_WIDTH else _match(re.sub("[0-9]", "9", _ascii(cell)))
    )
    if not match:
        return ""
    parts = {name for name, text in match.groupdict().items() if text}
    if "y" not in parts:
        return "time"
    return "zoned" if parts & {"sign", "zone", "region"} else "moment" if "H" in parts else "date"


def _shapes(cells: Letters) -> Iterator[tuple[str, slice | Ints]]:
    if not cells.size:
        return
    shapes = np.maximum(cells, (cells - np.uint8(ord("0")) < 10).view(np.uint8) * np.uint8(ord("9")))
    packed = shapes.view(f"S{cells.shape[1]}").ravel()
    if np.array_equal(shapes[1:].ravel(), shapes[:-1].ravel()):
        yield packed[0].decode("latin-1"), slice(None)
        return
    order = np.argsort(packed, kind="stable")
    ordered = packed[order]
    for rows in np.split(order, np.flatnonzero(ordered[1:] != ordered[:-1]) + 1):
        yield packed[rows[0]].decode("latin-1"), rows


def _all_patterns() -> Iterator[str]:
    for date in _DATES:
        yield rf"{_WEEKDAY}{date}(?:[t_, ]+{_CLOCK})?{_ZONE}"
        yield from (rf"{date}[t_ ]+{clock}{_ZONE}" for clock in _OTHER_CLOCKS)
    yield _CLOCK + _ZONE


@lru_cache(maxsize=4096)
def _match(shape: str) -> re.Match[str] | None:
    if "9" not in shape or re.fullmatch(r" *-?9*[.,]?9*(?:e[-+]?9+)? *", shape, re.IGNORECASE):
        return None
    matches = filter(None, (re.fullmatch(rf"\s*{each}\s*", shape.lower()) for each in _all_patterns()))
    return next((each for each in matches if not each["region"] or each["region"] in zone_names()), None)


@cache
def zone_names() -> list[str]:
    """The IANA zones in lower case. `read_letters` gives a zone as its position here."""
    return sorted(name.lower() for name in available_timezones())


def _read(match: re.Match[str], cells: Letters) -> dict[str, Floats | float]:
    parts = {name: text for name, text in match.groupdict().items() if text}

    def field(name: str, default: int = 0) -> NDArray[np.int32]:
        value = np.full(len(cells), 0 if name in parts else default, dtype=np.int32)
        for place in range(*match.span(name)) if name in parts else ():
            value *= 10
            value += cells[:, place] & 15
        return value

    found: dict[str, Floats | float] = {}
    valid = np.ones(len(cells), dtype=bool)
    if "sign" in parts:
        valid &= (field("zh") <= 14) & (field("zm") < 60)
        found["offset"] = (field("zh") * 60 + field("zm")) * (-60.0 if parts["sign"] == "-" else 60.0)
    elif "zone" in parts:
        found["offset"] = _ZONES[parts["zone"]] * 3600.0
    elif "region" in parts:
        found["zone"] = float(zone_names().index(parts["region"]))
    if "H" in parts:
        hour, minute, second = field("H"), field("M"), field("S")
        if "half" in parts:
            valid &= hour <= 12
            hour = hour % 12 + (12 if parts["half"] == "p" else 0)
        time = hour * 3600 + minute * 60 + second
        valid &= (minute < 60) & (second < 60) & (time <= DAY)
        found["time"] = np.where(valid, time + (field("tenths") >= 5), np.nan)
    if "y" in parts:
        year = field("y")
        if len(parts["y"]) == 2:
            year = full_year(year)
            found["short_year"] = 1.0
        elif len(parts["y"]) == 3:
            year = (year + _MINGUO_YEAR_0) * ((year >= 70) & (year < 200))
            found["era"] = 1.0
        elif "a" in parts and (buddhist := (year >= 2480) & (year < 2650)).any():
            year -= _BUDDHIST_YEAR_OF_0 * buddhist
            found["era"] = 1.0
        year *= valid
        if "a" in parts:
            found["date"] = midnight(year, field("b"), field("a"))
            found["swapped"] = midnight(year, field("a"), field("b"))
            found["either"] = 1.0
            if "short_year" in found:
                found["year_first"] = midnight(full_year(field("a")) * valid, field("b"), field("y"))
        else:
            found["date"] = midnight(year, field("m", _MONTHS.get(parts.get("name", ""), 0)), field("d", 1))
    return found


def full_year(year: NDArray[np.integer]) -> NDArray[np.int32]:
    """The year from 1950 to 2049 that has these last two digits."""
    return np.asarray(year + np.where(year < 50, 2000, 1900), np.int32)


@cache
def _month_starts() -> Floats:
    months = np.arange((_FIRST_YEAR - 1970) * 12, (_LAST_YEAR - 1970) * 12 + 13).astype("datetime64[M]")
    return months.astype("datetime64[s]").astype(np.float64)


def midnight(year: NDArray[np.integer], month: NDArray[np.integer], day: NDArray[np.integer]) -> Floats:
    """When each date begins, or NaN where the calendar has no such date."""
    valid = (year >= _FIRST_YEAR) & (year <= _LAST_YEAR) & (month >= 1) & (month <= 12) & (day >= 1)
    index = (((year - _FIRST_YEAR) * 12 + month - 1) * valid).astype(np.intp)
    seconds = _month_starts()[index] + (day - 1) * float(DAY)
    return np.where(valid & (seconds < _month_starts()[1:][index]), seconds, np.nan)
