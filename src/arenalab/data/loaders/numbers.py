"""Numbers as people write them: either decimal mark, grouped thousands, currency signs and `1.2M`."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from math import inf, nan
from typing import NamedTuple

import numpy as np

from arenalab.core.arrays import Floats

EMPTY = frozenset({"", "-", "--", ".", "na", "n/a", "#n/a", "nan", "<na>", "nat", "null", "none", "\u2013", "\u2014"})
_CURRENCY = r"(?:[a-z]{0,2}[$£¥\u20a0-\u20bf]|usd|eur|gbp|chf|jpy|zł|kr\.?)"
_NUMBER = re.compile(
    rf"(?P<sign>[-+]?){_CURRENCY}? ?(?P<digits>[-+]?[0-9.,][0-9.,' ]*?)"
    rf"(?:e(?P<power>[-+]?[0-9]{{1,3}})| ?(?P<scale>[kmbt万萬亿億만억]|(?:mio|mrd|тыс|млн|млрд)\.?))? ?{_CURRENCY}?"
)
_SCALES = {"k": 3, "m": 6, "mio": 6, "b": 9, "mrd": 9, "t": 12, "тыс": 3, "млн": 6, "млрд": 9}
_SCALES |= dict.fromkeys("万萬만", 4) | dict.fromkeys("亿億억", 8)
_PLAIN = re.compile(r"[0-9]{1,20}(?:[.,][0-9]{1,20})?")
_LONGEST = 400  # room for any float written without an exponent


def _grammar(mark: str, other: str) -> re.Pattern[str]:
    """Digits with one decimal mark. Groups are of three, or of two before the last as in India."""
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{other}' ][0-9]{{2,3}})*[{other}' ][0-9]{{3}}"
    return re.compile(rf"[-+]?(?:(?:[0-9]+|{grouped})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)")


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


class StoredNumber(str):
    """The text of a value that its file stores as a number, so that no decimal mark applies to it."""


class WrittenNumber(NamedTuple):
    """A number and the precision of its text."""

    value: float
    decimals: int  # the decimal place of the last digit: 2 for `0.25`, and -2 for `1.2K`
    abbreviated: bool  # whether it ends in a letter such as K or M


def _parts(cell: str) -> re.Match[str] | None:
    text = unicodedata.normalize("NFKC", cell).replace("\u2019", "'").replace("\u2212", "-").strip().lower()
    return _NUMBER.fullmatch(text) if len(text) <= _LONGEST else None


def number(cell: str, mark: str) -> float:
    """The cell's value with `mark` as the decimal mark. An empty cell gives NaN, and any other non-number infinity."""
    if isinstance(cell, StoredNumber):
        return float(cell)
    written = written_number(cell, mark)
    return written.value if written else nan if cell.strip().lower() in EMPTY else inf


def written_number(cell: str, mark: str) -> WrittenNumber | None:
    """The cell's value, correctly rounded, and how precisely it is written. None if the cell is not a number."""
    found = _parts(cell)
    if not found or not _GRAMMARS[mark].fullmatch(found["digits"]) or (found["sign"] and found["digits"][0] in "+-"):
        return None
    digits = re.sub(f"[^-0-9{mark}]", "", found["digits"]).replace(",", ".")
    power = int(found["power"] or _SCALES.get((found["scale"] or "").rstrip("."), 0))
    decimals = len(digits.partition(".")[2]) - power
    return WrittenNumber(float(f"{found['sign']}{digits}e{power}"), decimals, bool(found["scale"]))


def numbers(cells: Sequence[str], mark: str) -> Floats:
    """`number` for each cell."""
    point = mark == "."
    if "_" in "".join(cells):  # float() would take it for a group separator
        return np.array([number(cell, mark) for cell in cells])
    values = []
    for cell in cells:
        try:
            values.append(
                float(cell) if point else number(cell, mark) if "." in cell else float(cell.replace(",", "."))
            )
        except ValueError:
            values.append(number(cell, mark))
    return np.array(values, dtype=np.float64)


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return bool(_PLAIN.fullmatch(cell)) or any(abs(number(cell, mark)) < inf for mark in ".,")


def proven_decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that most cells need, or None if all read both ways, as `1,234` does."""
    votes = Counter[str]()
    for cell in cells:
        if not isinstance(cell, StoredNumber) and (found := _parts(cell.rstrip("% "))):
            fits = [mark for mark, grammar in _GRAMMARS.items() if grammar.fullmatch(found["digits"])]
            if len(fits) == 1:
                votes[fits[0]] += 1
                if votes[fits[0]] == 50:
                    break
    return votes.most_common(1)[0][0] if votes else None
