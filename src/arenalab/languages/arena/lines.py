"""From pasted text to the lines that hold a script: no fence, no comments, and no other language."""

import re

from arenalab.core.errors import Code
from arenalab.ir.problems import Problem, Problems, script_error

Line = tuple[int, str]

_COMMENT = re.compile(r"""^\s*strategy\s+(?:'[^']*'|\u201c[^\u201d]*)|"(?:\\.|[^"\\])*+"?|(#|//)""", re.I)
_OF_A_SCRIPT = re.compile(r"""\s*(strategy\s+["'\u201c]|((short_)?(entry|exit)|regime_filter)\s*:\s*$)""", re.I)
_FOREIGN = {
    "Pine Script": re.compile(r"^\s*(//\s*@version|(strategy|indicator|study)\s*[(.])|\bta\.\w+\("),
    "Python": re.compile(r"^\s*(import \w|from [\w.]+ import |def \w+\(|class \w+[(:])|\b(df|self)[.\[]"),
}


def code_lines(text: str, problems: Problems) -> list[Line]:
    """The numbered lines that say something. If the script is in a Markdown code fence, prose around it is left out."""
    blocks: list[list[Line]] = [[]]
    for number, raw in numbered(text):
        if raw.lstrip().startswith(("```", "~~~")):
            blocks.append([])
        elif line := _uncommented(raw).rstrip():
            blocks[-1].append((number, line))
    if len(blocks) <= 2:  # no fence, or half of one
        return [line for block in blocks for line in block]
    marked = [(block, marks[0]) for block in blocks if (marks := [n for n, line in block if _OF_A_SCRIPT.match(line)])]
    for _, number in marked[1:]:
        problems.append(Problem(number, 1, Code.SYNTAX, "Send one script, whole, in one code fence."))
    return marked[0][0] if marked else blocks[1]


def refuse_foreign(lines: list[Line]) -> None:
    """Name Pine or Python that was pasted by mistake."""
    for language, marks in _FOREIGN.items():
        for number, line in lines:
            if marks.search(line):
                message = f"This is {language}, not ArenaScript. Write it as in `example`; start_here has the syntax."
                raise script_error([Problem(number, 1, Code.WRONG_LANGUAGE, message)])


def numbered(text: str) -> list[Line]:
    return list(enumerate(re.split(r"\r\n|\r|\n", text.lstrip("\ufeff")), start=1))


def _uncommented(line: str) -> str:
    return next((line[: found.start()] for found in _COMMENT.finditer(line) if found[1]), line)
