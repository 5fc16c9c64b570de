"""Pine's functions of strings, for constants, and the number that stands for a string while a program runs."""

import math
import re
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

from arenalab.languages.pine.limits import MAX_STRING

MODULUS, BASE, SHIFT = 67_108_859, 1_114_117, 1 << 26
_MAX_MATCHED = 200  # characters of a pattern, and of the text that it is tried on
_WIDE = Context(prec=400)


def string_number(text: str) -> float:
    """A polynomial hash times `SHIFT`, plus `BASE` to the power of the length, both modulo a prime.

    So the number of two joined strings follows from theirs, with products that a float64 holds exactly.
    """
    hashed = 0
    for char in text:
        hashed = (hashed * BASE + ord(char)) % MODULUS
    return float(hashed * SHIFT + pow(BASE, len(text), MODULUS))


def number_text(value: float, pattern: str = "#.##########") -> str:
    """What `str.tostring` makes of a number. It raises `ValueError` for a pattern that is not of digits only."""
    if not (found := re.fullmatch(r"#*(0*)(?:\.(0{0,16})(#{0,16}))?", pattern)):
        raise ValueError("This format of a number is not supported.")
    if not math.isfinite(value):
        return "NaN"
    least, most = len(found[2] or ""), len(found[2] or "") + len(found[3] or "")
    rounded = Decimal(repr(abs(value))).quantize(Decimal(1).scaleb(-most), ROUND_HALF_UP, _WIDE)
    whole, _, fraction = f"{rounded:f}".partition(".")
    fraction = fraction.rstrip("0").ljust(least, "0")
    return "-" * (value < 0 and rounded != 0) + whole.zfill(len(found[1])) + "." * bool(fraction) + fraction


def _to_number(text: str) -> float:
    return float(text) if re.fullmatch(r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)", text) else math.nan


def _match(text: str, pattern: str) -> str:
    """The first match. Only patterns that cannot backtrack for long are taken."""
    plain = re.sub(r"\\[^0-9]|\[[^\]]*\]", "x", pattern)
    if max(len(text), len(pattern)) > _MAX_MATCHED or re.search(r"\)[*+?{]|\(\?|\\", plain):
        raise ValueError("This regular expression is not supported.")
    if len(re.findall("[*+?{]", plain)) + (plain.count("|") > 0) + max(0, plain.count("(") - 1) > 2:
        raise ValueError("A regular expression with more than two repeats is not supported.")
    try:
        found = re.search(pattern, text)
    except (re.error, OverflowError):
        raise ValueError("This is not a regular expression.") from None
    return found[0] if found else ""


def _replace(text: str, target: str, replacement: str, occurrence: float = 0) -> str:
    pieces, kept = text.split(target), int(occurrence) + 1
    return text if kept >= len(pieces) else target.join(pieces[:kept]) + replacement + target.join(pieces[kept:])


def _substring(text: str, begin: float, end: float = math.nan) -> str:
    return text[0 if math.isnan(begin) else int(begin) : None if math.isnan(end) else int(end)]


def _repeat(text: str, count: float, separator: str = "") -> str:
    return separator.join([text] * min(int(count), MAX_STRING + 1))


def _format(pattern: str, *values: float | str) -> str:
    def filled(found: re.Match[str]) -> str:
        value = values[int(found[1])]
        if isinstance(value, str):
            return value
        if abs(value) >= 1000:
            raise ValueError("str.format of a number from 1,000 up is not supported.")
        return number_text(value, "#.###")

    if re.search(r"'|\{(?![0-9]\})", pattern):
        raise ValueError("This pattern of str.format is not supported.")
    return re.sub(r"\{([0-9])\}", filled, pattern)


STRING_FUNCTIONS: dict[str, tuple[str, str, Callable[..., Any]]] = {
    "str.length": ("int", "string", len),
    "str.lower": ("string", "source", str.lower),
    "str.upper": ("string", "source", str.upper),
    "str.trim": ("string", "source", str.strip),
    "str.tonumber": ("float", "string", _to_number),
    "str.contains": ("bool", "source str", lambda text, part: part in text),
    "str.startswith": ("bool", "source str", str.startswith),
    "str.endswith": ("bool", "source str", str.endswith),
    "str.pos": ("int", "source str", lambda text, part: text.find(part) if part in text else math.nan),
    "str.substring": ("string", "source begin_pos end_pos?", _substring),
    "str.replace": ("string", "source target replacement occurrence?", _replace),
    "str.replace_all": ("string", "source target replacement", str.replace),
    "str.repeat": ("string", "source repeat separator?", _repeat),
    "str.match": ("string", "source regex", _match),
    "str.format": ("string", "formatString " + " ".join(f"arg{place}?" for place in range(10)), _format),
}
"""Each one's result type, its parameters (optional ones end with `?`), and what computes it."""
