"""Splits the value of a field into tokens."""

import re
from dataclasses import dataclass
from typing import Literal

NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
NAME = r"[^\W\d]\w*"
_TOKEN = re.compile(
    rf"(?P<number>{NUMBER})|(?P<name>{NAME}(?:\.{NAME})*)|(?P<symbol>\"[^\"]*\"|[<>=!]=|=[<>]|&&|\|\||\*\*|<>|\S)"
)


@dataclass(frozen=True)
class Token:
    """One number, name or symbol, with its place in the script. Lines and columns count from 1."""

    kind: Literal["number", "name", "symbol", "end"]
    text: str
    line: int
    column: int

    @property
    def word(self) -> str:
        """The text in lower case, for comparing with keywords."""
        return self.text.lower()


def tokenize(text: str, line: int = 1, column: int = 1) -> list[Token]:
    """The tokens of `text`, which begins at `column` of its line. A stray character is a symbol like any other."""
    return [
        Token(
            "number" if found["number"] else "name" if found["name"] else "symbol",
            found[0],
            line,
            column + found.start(),
        )
        for found in _TOKEN.finditer(text)
    ]
