"""Joins wrapped lines, and nests blocks by their indents.

A block is indented by four spaces or a tab, and any other indent continues the line before. A few more layouts are
accepted where they can mean only one thing, such as a block that is indented by two spaces.
"""

from dataclasses import dataclass, field

from arenalab.core.errors import Code
from arenalab.languages.pine.limits import MAX_NESTING
from arenalab.languages.pine.source import Fault
from arenalab.languages.pine.tokens import Row, Token

_BINARY = {"?", ":", "and", "or", "*", "/", "%", "==", "!=", "<", ">", "<=", ">=", ",", "=", ":=", ")", "."}
_UNFINISHED = (_BINARY - {")", ",", ">"}) | {"+", "-", "not", "if", "+=", "-=", "*=", "/="}
_OPENERS = {"if", "else", "for", "while", "switch"}
_DEPTHS = {"(": 1, "[": 1, ")": -1, "]": -1}


@dataclass
class Line:
    """A whole statement, or the head of one, with the block under it."""

    tokens: list[Token]
    block: list["Line"] = field(default_factory=list)


def lines_of(rows: list[Row]) -> list[Line]:
    """The lines at the top level."""
    top: list[Line] = []
    margin = rows[0].indent if rows and all(row.indent >= rows[0].indent for row in rows) else 0
    levels: list[tuple[int, list[Line]]] = [(0, top)]
    last, depth, opens = None, 0, False
    for row in rows:
        indent = row.indent - margin
        if last and _continues(last, opens, row, indent, depth, [level for level, _ in levels]):
            last.tokens += row.tokens
        else:
            if last and indent > levels[-1][0]:
                levels.append((indent, last.block))
                if len(levels) > MAX_NESTING:
                    message = f"Blocks are nested more than {MAX_NESTING} deep."
                    raise Fault(Code.SCRIPT_TOO_LARGE, message, row.tokens[0].start)
            while len(levels) > 1 and indent <= levels[-2][0]:
                levels.pop()
            last, depth = Line(list(row.tokens)), 0
            opens = row.tokens[0].text in ("type", "enum", "export") and len(row.tokens) <= 3
            levels[-1][1].append(last)
        for token in row.tokens:
            depth += _DEPTHS.get(token.text, 0)
            opens = opens or token.text in _OPENERS
    return top


def _continues(last: Line, opens: bool, row: Row, indent: int, depth: int, levels: list[int]) -> bool:
    """Whether a row belongs to the line before. That has `depth` open brackets, and `opens` says it needs a block."""
    end, first = last.tokens[-1].text, row.tokens[0].text
    if end in _UNFINISHED or first in _BINARY:
        return True
    if depth > 0:  # a row at the margin after a lost bracket is a new statement, so that the error is near its cause
        return indent > 0 or end in (",", "(", "[", ">") or first in ("]", "+", "-")
    if indent % 4 == 0 or indent in levels:
        return False
    if end == "=>":
        return False
    return not opens or end == ">" or first in ("+", "-", "(")
