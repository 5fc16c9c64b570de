"""Finds a script's lines in pasted text: drops comments and Markdown code fences, and recognises other languages."""

import re
from typing import NamedTuple

from arenalab.core.errors import Code
from arenalab.ir.problems import Problem, Problems, script_error


class Line(NamedTuple):
    """One line of the pasted text."""

    number: int  # from 1
    text: str


_COMMENT = re.compile(r"""^\s*strategy\s+(?:'[^']*'|\u201c[^\u201d]*)|"(?:\\.|[^"\\])*+"?|(#|//)""", re.I)
_SCRIPT_HEADING = re.compile(r"""\s*(strategy\s+["'\u201c]|((short_)?(entry|exit)|regime_filter)\s*:\s*$)""", re.I)
_FOREIGN = {
    "Pine Script": re.compile(r"^\s*(//\s*@version|(strategy|indicator|study)\s*[(.])|\bta\.\w+\("),
    "Python": re.compile(r"^\s*(import \w|from [\w.]+ import |def \w+\(|class \w+[(:])|\b(df|self)[.\[]"),
}


def code_lines(text: str, problems: Problems) -> list[Line]:
    """The lines that are not blank, without comments. Prose around a Markdown code fence is left out."""
    blocks: list[list[Line]] = [[]]
    for number, raw in numbered(text):
        if raw.lstrip().startswith(("```", "~~~")):
            blocks.append([])
        elif line := _uncommented(raw).rstrip():
            blocks[-1].append(Line(number, line))
    if len(blocks) <= 2:  # no fence, or half of one
        return [line for block in blocks for line in block]
    scripts = [block for block in blocks if any(_SCRIPT_HEADING.match(line.text) for line in block)]
    for block in scripts[1:]:
        number = next(line.number for line in block if _SCRIPT_HEADING.match(line.text))
        problems.append(Problem(number, 1, Code.SYNTAX, "Send one whole script, in one code fence."))
    return scripts[0] if scripts else blocks[1]


def refuse_foreign(lines: list[Line]) -> None:
    """Raise an error that names the language, if the lines look like Pine or Python."""
    for language, pattern in _FOREIGN.items():
        for number, line in lines:
            if pattern.search(line):
                message = f"This is {language}, not ArenaScript. Write it as in `example`; start_here has the syntax."
                if language == "Pine Script":
                    message += " Or send a whole Pine strategy, which begins with //@version and strategy()."
                raise script_error([Problem(number, 1, Code.WRONG_LANGUAGE, message)])


def numbered(text: str) -> list[Line]:
    """Every line of the text, whatever its line endings, without a byte order mark."""
    lines = re.split(r"\r\n|\r|\n", text.lstrip("\ufeff"))
    return [Line(number, line) for number, line in enumerate(lines, start=1)]


def _uncommented(line: str) -> str:
    return next((line[: found.start()] for found in _COMMENT.finditer(line) if found[1]), line)
