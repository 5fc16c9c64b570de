"""A script's text as people copy it, and the problems found in it."""

import re
from bisect import bisect_right
from collections.abc import Iterable

from arenalab.core.errors import Code, LabError
from arenalab.ir.problems import Problem, script_error
from arenalab.languages.pine.limits import MAX_BYTES

EXAMPLE = """//@version=6
strategy("Minimal")
average = ta.sma(close, input.int(50, "Length"))
if ta.crossover(close, average)
    strategy.entry("Long", strategy.long)
if ta.crossunder(close, average)
    strategy.close("Long")
"""
LATEST_VERSION = 6
_SPACES = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000\f\v]")
_FENCED = re.compile(r"^ *(?:```|~~~)[^\n]*\n(.*?)(?:^ *(?:```|~~~)[^\n]*$|\Z)", re.M | re.S)
_EXPAND = re.compile(r"^Expand \([0-9]+ lines\)(?=\s*\Z)", re.M)  # the button under a published script
_DECLARATION = re.compile(r"^[ \t\ufeff]*(?:strategy|indicator|study|library)[ \t]*\(", re.M)
_VERSION = re.compile(r"^[ \t\ufeff]*//[ \t]*@version[ \t]*=[ \t]*([0-9]{1,3})", re.M)
_SIGNS_OF_VERSION = {
    5: re.compile(r"^[^/\n]*\b(?:ta|math|request)\.[a-z]|^[^/\n]*\binput\.int\(", re.M),
    4: re.compile(r"^[^/\n]*\b(?:color|input)\.[a-z]|^var ", re.M),
}


class Fault(Exception):
    """A problem at the character `at` of the text."""

    def __init__(self, code: Code, message: str, at: int) -> None:
        super().__init__(code, message, at)
        self.code, self.message, self.at = code, message, at


def unsupported(what: str, at: int, advice: str = "") -> Fault:
    """The fault for a construct that cannot be run."""
    return Fault(Code.UNSUPPORTED, f"{what} is not supported. {advice}".rstrip(), at)


class Source:
    """`code` is the text with plain spaces, and blank outside its code fence. Each character keeps its position."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_BYTES or len(text.encode(errors="replace")) > MAX_BYTES:
            message = f"The script is larger than {MAX_BYTES // 1024} KB."
            raise LabError(Code.SCRIPT_TOO_LARGE, message, "Take out its comments and drawing code.")
        code = _unfenced(_SPACES.sub(" ", text).replace("\r\n", " \n").replace("\r", "\n"))
        self.code = _EXPAND.sub("", code)
        self._starts = [0, *(found.end() for found in re.finditer("\n", self.code))]
        stated = _VERSION.search(self.code)
        guesses = (version for version, sign in _SIGNS_OF_VERSION.items() if sign.search(self.code))
        self.version = max(2, int(stated[1])) if stated else next(guesses, 2)
        if stated and self.version > LATEST_VERSION:
            raise self.error([unsupported(f"Pine version {self.version}", stated.start(1), "Versions 2 to 6 are.")])

    def line(self, at: int) -> int:
        """The line of a character, from 1."""
        return bisect_right(self._starts, at)

    def place(self, at: int) -> tuple[int, int]:
        """The line and the column of a character, both from 1."""
        line = self.line(at)
        return line, at - self._starts[line - 1] + 1

    def excerpt(self, start: int, end: int, limit: int = 200) -> str:
        """Some of the code, on one line."""
        text = " ".join(self.code[start:end].split())
        return text if len(text) <= limit else text[: limit - 3] + "..."

    def error(self, faults: list[Fault]) -> LabError:
        """One error that lists all the faults."""
        return pine_error(Problem(*self.place(fault.at), fault.code, fault.message) for fault in faults)


def pine_error(problems: Iterable[Problem]) -> LabError:
    """One error that lists all the problems, with an example in Pine."""
    error = script_error(problems)
    error.details["example"] = EXAMPLE
    return error


def _unfenced(text: str) -> str:
    for fenced in _FENCED.finditer(text):
        if _DECLARATION.search(fenced[1]):
            return re.sub("[^\n]", " ", text[: fenced.start(1)]) + fenced[1]
    return text
