"""Cuts Pine text into lines of tokens. Comments are dropped."""

import re
from enum import Enum, auto
from typing import NamedTuple


class Sort(Enum):
    """What a token is."""

    NAME = auto()  # with its dots, such as `ta.sma`
    NUMBER = auto()
    STRING = auto()
    COLOR = auto()
    SIGN = auto()
    STRAY = auto()  # a character that Pine has no use for
    END = auto()  # of a statement


class Token(NamedTuple):
    """`text` is as it was written, so a string has its quotes and never equals a keyword or a sign."""

    sort: Sort
    text: str
    start: int


class Row(NamedTuple):
    """One line of the text that has tokens. A tab counts as four spaces of its indent."""

    indent: int
    tokens: list[Token]


_TOKEN = re.compile(
    r"""[ \t\ufeff\u200b-\u200f\u2060]*+(?:
     (?P<NAME>[^\W\d]\w*+(?:\.[^\W\d]\w*+)*+)
    |(?P<NUMBER>(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]+)?)
    |(?P<newline>\n)
    |(?P<comment>//[^\n]*|/\*.*?(?:\*/|\Z)|\Z)
    |(?P<SIGN>=>|[:+\-*/%=!<>]=|[-+*/%=<>?:,.()\[\]])
    |(?P<STRING>"{3}.*?"{3}|"(?:[^"\\\n]|\\.|\n(?=[ \t]))*+"|'(?:[^'\\\n]|\\.|\n(?=[ \t]))*+')
    |(?P<COLOR>\#[0-9a-fA-F]{3,8})
    |(?P<STRAY>["'][^\n]*|.))""",
    re.X | re.S,
)
_SORTS = {sort.name: sort for sort in Sort}
_ESCAPES = {"n": "\n", "t": "\t"}


def rows_of(code: str) -> list[Row]:
    """Every line that has tokens."""
    rows: list[Row] = []
    tokens: list[Token] = []
    for found in _TOKEN.finditer(code):
        group = found.lastgroup or ""
        if group == "newline":
            tokens = []
        elif group != "comment":
            if not tokens:
                margin = code[found.start() : found.start(group)]
                rows.append(Row(margin.count(" ") + 4 * margin.count("\t"), tokens))
            tokens.append(Token(_SORTS[group], found[group], found.start(group)))
    return rows


def string_value(text: str) -> str:
    """What a string token stands for. A line that wraps inside it counts as one space."""
    inner = text[3:-3] if len(text) >= 6 and text.startswith('"""') else re.sub(r"\n[ \t]+", " ", text[1:-1])
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), inner, flags=re.S)
