"""Reads a script's lines into its name and its fields, recovering at each line."""

import re
from dataclasses import dataclass, field
from difflib import get_close_matches

from arenalab.core.errors import Code, Note, did_you_mean, quoted
from arenalab.ir.problems import Problem, Problems
from arenalab.languages.arena.lines import code_lines, numbered, refuse_foreign
from arenalab.languages.arena.tokens import NAME, Token, tokenize

ROOT = ""
ROOT_FIELDS = ("asset", "timeframe", "capital", "tags", "public")
SECTIONS = ("params", "let", "entry", "short_entry", "exit", "short_exit", "regime_filter")
UNSUPPORTED = ("regime", "invictus_protection", "arena_context", "ml", "portfolio", "custom")
_ALERT, _REFUSED = "alert", "refused"  # sections whose fields are not read
_NAMING = ("params", "let")
_TRADING_FIELDS = ("size", "stop_loss", "take_profit", "trailing_stop", "arm", "timeout", "signal_exit")
_FIELDS = ("condition", "cooldown", *_TRADING_FIELDS)
_JOINS = ("and", "or", "crosses", "+", "*", "/", ",", "<", "<=", ">", ">=", "==", "!=")
_BRACKETS = {"(": 1, "[": 1, ")": -1, "]": -1}

_HEADER = re.compile(r"""strategy\s+(?:"(.*)"|'(.*)'|\u201c(.*)\u201d)(?:\s+version\s+"?[0-9.]+"?)?\s*:?""", re.I)
_FIELD = re.compile(rf"({NAME})\s*:")
_UNSUPPORTED = re.compile(rf"""({"|".join(UNSUPPORTED)})\b[\w\s"']*+([:{{]|$)""", re.I)


@dataclass
class Field:
    """`key: value`, with the lines that continue it."""

    section: str
    key: str
    line: int
    column: int
    text: str = ""
    tokens: list[Token] = field(default_factory=list)
    open_brackets: int = 0

    def problem(self, message: str, code: Code = Code.SYNTAX) -> Problem:
        return Problem(self.line, self.column, code, message)

    def extend(self, text: str, tokens: list[Token]) -> None:
        self.text = f"{self.text} {text.strip()}".strip()
        self.tokens += tokens
        self.open_brackets += sum(_BRACKETS.get(token.text, 0) for token in tokens)

    @property
    def unfinished(self) -> bool:
        """Whether more of the value must follow."""
        last = self.tokens[-1].word if self.tokens else "-"
        return self.open_brackets > 0 or last in (*_JOINS, "-", "not", "above", "below")


@dataclass
class Layout:
    """`unread` has the first word of each line that an error kept from being read; it may have defined that name."""

    name: str = ""
    fields: list[Field] = field(default_factory=list)
    problems: Problems = field(default_factory=Problems)
    notes: list[Note] = field(default_factory=list)
    unread: set[str] = field(default_factory=set)

    def section(self, name: str) -> list[Field]:
        return [each for each in self.fields if each.section == name]


def read_layout(text: str) -> Layout:
    """Sort the lines into sections. Indentation matters only where a name could be a section or a field."""
    layout = Layout()
    lines = code_lines(text, layout.problems)
    header = _HEADER.fullmatch(lines[0][1].strip()) if lines else None
    if not any(re.fullmatch(r"(short_)?entry\s*:", line.strip(), re.I) for _, line in lines):
        refuse_foreign(lines if header else numbered(text))
    if header:
        layout.name = next(group for group in header.groups() if group is not None)
    else:
        message = 'A script begins with its name in quotes: strategy "My rule".'
        layout.problems.append(Problem(lines[0][0] if lines else 1, 1, Code.SYNTAX, message))
    reader = _Reader(layout)
    for index, (number, line) in enumerate(lines):
        if index or not line.strip().lower().startswith("strategy"):
            reader.read(number, line)
    return layout


def nearly(word: str, choices: tuple[str, ...]) -> str | None:
    """The choice that `word` is a slip for, if it is close enough to read on as if it were that."""
    return next(iter(get_close_matches(word[:40], choices, 1, 0.8)), None)


class _Reader:
    """Takes one line after another. `above` and `condition` are the fields that a line with no `key:` may continue."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.section, self.margin = layout, ROOT, 0
        self.line = self.column = 0
        self.above: Field | None = None
        self.condition: Field | None = None

    def read(self, number: int, line: str) -> None:
        body = line.lstrip()
        self.line, self.column = number, len(line) - len(body) + 1
        outer = self.section == ROOT or self.column <= self.margin
        found = _FIELD.match(body)
        key, value = (found[1], body[found.end() :]) if found else ("", body)
        if section := self.opened(body, key.lower(), value, outer):
            self.section, self.margin, self.above, self.condition = section, self.column, None, None
        elif outer and key.lower() in ROOT_FIELDS:
            self.add(ROOT, key, value, len(body))
        elif self.section == _REFUSED:
            self.layout.unread.add(tokenize(body)[0].word)
        elif self.section == _ALERT:
            if key.lower() in _TRADING_FIELDS:
                self.report(f"Under alert, {key.lower()} would be ignored. Move it to the section where it applies.")
        elif found:
            self.add(self.section, key, value, len(body))
        else:
            self.carry_on(body)

    def report(self, message: str, code: Code = Code.SYNTAX) -> None:
        self.layout.problems.append(Problem(self.line, self.column, code, message))

    def opened(self, body: str, key: str, value: str, outer: bool) -> str | None:
        """The section that this line opens, if it opens one. A slip in its name is reported, and read past."""
        heading = outer or (not value and self.section not in _NAMING)
        if key in SECTIONS and (heading or (not value and self.section != "let")):
            if value:
                self.report(f"Put the fields of {key} on lines of their own, such as 'condition: ...' below it.")
                self.layout.unread.add(key)
            return key
        pending = not key and self.above and self.above.section != ROOT and self.above.unfinished
        if not heading or pending or (key and value and self.section in _NAMING):
            return None
        if key == _ALERT:
            self.layout.notes.append(Note("script.alert_ignored", "The alert section is ignored: it changes no trade."))
            return _ALERT
        title = "_".join(re.findall(r"\w+", body.lower())) if re.fullmatch(r"[\w\s\[\]{:-]+", body) else ""
        if title in SECTIONS:
            self.report(f"Write this section's name as '{title}:', with the colon.")
            return title
        if refused := _UNSUPPORTED.match(body):
            message = f"The {refused[1].lower()} section hooks into a closed system and cannot run here. Remove it."
            self.report(message, Code.UNSUPPORTED_SECTION)
            return _REFUSED
        if not (outer and title and body.endswith(":")) or key in (*ROOT_FIELDS, *_FIELDS):
            return None
        meant = nearly(title, SECTIONS)
        if not meant and self.section == _ALERT and self.layout.fields and self.layout.fields[-1].column <= self.margin:
            return None  # in a script with no indents, one of the alert's own fields
        offer = did_you_mean(title, SECTIONS) or f" The sections are {', '.join(SECTIONS)}."
        self.report(f"There is no section {quoted(body.rstrip(': '))}.{offer}")
        if not meant:
            self.layout.unread.add(title)
        return meant or _REFUSED

    def add(self, section: str, key: str, value: str, length: int) -> None:
        self.above = Field(section, key, self.line, self.column)
        self.above.extend(value, tokenize(value, self.line, self.column + length - len(value)))
        self.layout.fields.append(self.above)
        if section == "let" or key.lower() not in (*ROOT_FIELDS, *_FIELDS[1:]):  # a misspelt `condition` too
            self.condition = self.above

    def carry_on(self, body: str) -> None:
        """Add a line with no `key:` to a field above it, if it reads as the rest of that field."""
        tokens, above = tokenize(body, self.line, self.column), self.above
        first = tokens[0].word
        if above and above.key.lower() == "tags" and (first == "-" or above.open_brackets > 0):
            above.open_brackets -= body.count("]")
        elif first in ("and", "or"):
            if self.condition:
                self.above = self.condition
                self.condition.extend(body, tokens)
            else:
                self.skip(f"There is no condition above for this '{first}' to continue.", tokens)
        elif above and above.section != ROOT and (above.unfinished or first in _JOINS):
            above.extend(body, tokens)
        else:
            sample = {"let": "trend: close > SMA(200)", "params": "n: min=10 max=50 step=10"}
            shown = sample.get(self.section, "condition: close > SMA(50)")
            self.skip(f"Expected 'name: value', such as '{shown}'.", tokens)

    def skip(self, message: str, tokens: list[Token]) -> None:
        """Report a line that cannot be read, and let it take the lines that continue it."""
        self.report(message)
        self.layout.unread.add(next((token for token in tokens if token.kind == "name"), tokens[0]).word)
        self.above = self.condition = Field(self.section, "", self.line, self.column, tokens=tokens)
