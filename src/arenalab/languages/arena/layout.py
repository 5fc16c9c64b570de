"""Sorts a script's lines into its name, its sections and their `key: value` fields.

A line that cannot be read is reported, and reading goes on with the next.
"""

import re
from dataclasses import dataclass, field
from difflib import get_close_matches

from arenalab.core.errors import Code, Note, did_you_mean, quoted
from arenalab.ir.problems import Problem, Problems
from arenalab.languages.arena.lines import code_lines, numbered, refuse_foreign
from arenalab.languages.arena.tokens import NAME, Token, tokenize

ROOT = ""  # the "section" of the fields that belong to the whole script
NUMBERED_ROOT_FIELDS = ("leverage", "pyramiding", "max_entries_per_day")  # these may also stand in an entry or an exit
ROOT_FIELDS = ("asset", "timeframe", "capital", "tags", "public", *NUMBERED_ROOT_FIELDS)
SECTIONS = ("params", "let", "entry", "short_entry", "exit", "short_exit", "regime_filter")
UNSUPPORTED = ("regime", "invictus_protection", "arena_context", "ml", "portfolio", "custom")
_ALERT, _REFUSED = "alert", "refused"  # sections whose fields are not read
_NAME_SECTIONS = ("params", "let")  # the sections whose keys are names that the author chose
# Under params and let, only these keys can end the section. Any section or root field that the language gains is a
# name there, as it is in stored scripts. The list is frozen at the first release, like `names.RESERVED`.
ORIGINAL_KEYS = frozenset((
    "asset", "timeframe", "capital", "tags", "public",
    "params", "let", "entry", "short_entry", "exit", "short_exit", "regime_filter",
))  # fmt: skip
_TRADING_FIELDS = ("size", "stop_loss", "take_profit", "trailing_stop", "arm", "timeout", "signal_exit")
_ORDER_FIELDS = ("limit", "stop", "valid", "fill", "stop_at", "target_at", "breakeven", "scale_out", "flat_at")
FIELDS = ("condition", "cooldown", *_TRADING_FIELDS, *_ORDER_FIELDS)
_CONTINUING_WORDS = ("and", "or", "crosses", "+", "*", "/", ",", "<", "<=", ">", ">=", "==", "!=")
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
    text: str = ""  # the value, without comments
    tokens: list[Token] = field(default_factory=list)
    open_brackets: int = 0

    def problem(self, message: str, code: Code = Code.SYNTAX) -> Problem:
        """A problem located at this field's key."""
        return Problem(self.line, self.column, code, message)

    def extend(self, text: str, tokens: list[Token]) -> None:
        """Add one more line to the value."""
        self.text = f"{self.text} {text.strip()}".strip()
        self.tokens += tokens
        self.open_brackets += sum(_BRACKETS.get(token.text, 0) for token in tokens)

    @property
    def unfinished(self) -> bool:
        """Whether more of the value must follow."""
        last = self.tokens[-1].word if self.tokens else "-"
        return self.open_brackets > 0 or last in (*_CONTINUING_WORDS, "-", "not", "above", "below")


@dataclass
class Layout:
    """A script's name and fields, in the order written.

    `unread` has the first word of each line that an error kept from being read. That line may have defined the
    word, so later steps do not report it as unknown.

    A stray is a line such as `leverage: 2` that follows the lets or an alert with no indent. The first release read it
    as part of that section, where it did nothing. It is a root field only with `takes_strays`.
    """

    name: str = ""
    fields: list[Field] = field(default_factory=list)
    problems: Problems = field(default_factory=Problems)
    notes: list[Note] = field(default_factory=list)
    unread: set[str] = field(default_factory=set)
    takes_strays: bool = False
    has_strays: bool = False  # some were left in their section

    def section(self, name: str) -> list[Field]:
        """The fields of one section."""
        return [each for each in self.fields if each.section == name]


def read_layout(text: str, takes_strays: bool = False) -> Layout:
    """Sort the lines into sections. Indentation matters only where a name could be a section or a field."""
    layout = Layout(takes_strays=takes_strays)
    lines = code_lines(text, layout.problems)
    header = _HEADER.fullmatch(lines[0].text.strip()) if lines else None
    if not any(re.fullmatch(r"(short_)?entry\s*:", line.strip(), re.I) for _, line in lines):
        refuse_foreign(lines if header else numbered(text))
    if header:
        layout.name = next(group for group in header.groups() if group is not None)
    else:
        message = 'A script begins with its name in quotes: strategy "My rule".'
        layout.problems.append(Problem(lines[0].number if lines else 1, 1, Code.SYNTAX, message))
    reader = _Reader(layout)
    for index, (number, line) in enumerate(lines):
        if index or not line.strip().lower().startswith("strategy"):
            reader.read(number, line)
    return layout


def closest_spelling(word: str, choices: tuple[str, ...]) -> str | None:
    """The choice of which `word` is a misspelling, if it is so close that parsing can go on as if it were that."""
    return next(iter(get_close_matches(word[:40], choices, 1, 0.8)), None)


def _later_keys() -> set[str]:
    """The sections and root fields that the language gained after its first release."""
    return {*SECTIONS, *ROOT_FIELDS} - ORIGINAL_KEYS


class _Reader:
    """Reads one line after another into a layout.

    A line with no `key:` continues `last_field`, or `last_condition` if it begins with `and` or `or`. A line is
    "outer" if it is indented no further than the heading of its section.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout, self.section, self.heading_column = layout, ROOT, 0
        self.line = self.column = 0
        self.last_field: Field | None = None
        self.last_condition: Field | None = None

    def read(self, number: int, line: str) -> None:
        body = line.lstrip()
        self.line, self.column = number, len(line) - len(body) + 1
        outer = self.section == ROOT or self.column <= self.heading_column
        found = _FIELD.match(body)
        key, value = (found[1], body[found.end() :]) if found else ("", body)
        if self.section in _NAME_SECTIONS and found and key.lower() in _later_keys() and (value or not outer):
            self.add(self.section, key, value, len(body))
        elif section := self.section_opened(body, key.lower(), value, outer):
            self.section, self.heading_column, self.last_field, self.last_condition = section, self.column, None, None
        elif (
            self.section == _ALERT and key.lower() in NUMBERED_ROOT_FIELDS and not (outer and self.layout.takes_strays)
        ):
            self.layout.has_strays |= outer
            message = f"Under alert, {key.lower()} is ignored. To set it, move it below the first line."
            self.layout.notes.append(Note("script.line_ignored", message))
        elif key.lower() in (ROOT_FIELDS if outer else NUMBERED_ROOT_FIELDS if self.section in SECTIONS else ()):
            self.add(ROOT, key, value, len(body))
        elif self.section == _REFUSED:
            self.layout.unread.add(tokenize(body)[0].word)
        elif self.section == _ALERT:
            if key.lower() in _TRADING_FIELDS:
                self.report(f"Under alert, {key.lower()} would be ignored. Move it to the section where it applies.")
            elif key.lower() in _ORDER_FIELDS:  # the first release ignored these too
                message = f"Under alert, {key.lower()} is ignored. If it is meant to change trades, move it out."
                self.layout.notes.append(Note("script.alert_ignored", message))
        elif found:
            self.add(self.section, key, value, len(body))
        else:
            self.continue_field(body)

    def report(self, message: str, code: Code = Code.SYNTAX) -> None:
        self.layout.problems.append(Problem(self.line, self.column, code, message))

    def section_opened(self, body: str, key: str, value: str, outer: bool) -> str | None:
        """The section that this line opens, if it opens one. A misspelt name is reported, and then read as meant."""
        heading = outer or (not value and self.section not in _NAME_SECTIONS)
        if key in SECTIONS and (heading or (not value and self.section != "let")):
            if value:
                self.report(f"Put the fields of {key} on lines of their own, such as 'condition: ...' below it.")
                self.layout.unread.add(key)
            return key
        continues_field = not key and self.last_field and self.last_field.section != ROOT and self.last_field.unfinished
        if not heading or continues_field or (key and value and self.section in _NAME_SECTIONS):
            return None
        if key == _ALERT:
            self.layout.notes.append(Note("script.alert_ignored", "The alert section is ignored: it changes no trade."))
            return _ALERT
        title = "_".join(re.findall(r"\w+", body.lower())) if re.fullmatch(r"[\w\s\[\]{:-]+", body) else ""
        if title in SECTIONS:
            self.report(f"Write this section's name as '{title}:', with the colon.")
            return title
        if refused := _UNSUPPORTED.match(body):
            message = f"The {refused[1].lower()} section needs a closed service and cannot run here. Remove it."
            self.report(message, Code.UNSUPPORTED_SECTION)
            return _REFUSED
        if not (outer and title and body.endswith(":")) or key in (*ROOT_FIELDS, *FIELDS):
            return None
        meant = closest_spelling(title, SECTIONS)
        if (
            not meant
            and self.section == _ALERT
            and self.layout.fields
            and self.layout.fields[-1].column <= self.heading_column
        ):
            return None  # in a script with no indents, one of the alert's own fields
        advice = did_you_mean(title, SECTIONS) or f" The sections are {', '.join(SECTIONS)}."
        self.report(f"There is no section {quoted(body.rstrip(': '))}.{advice}")
        if not meant:
            self.layout.unread.add(title)
        return meant or _REFUSED

    def add(self, section: str, key: str, value: str, length: int) -> None:
        """Begin a field. `length` is that of the whole line without its indent, which locates the value."""
        self.last_field = Field(section, key, self.line, self.column)
        self.last_field.extend(value, tokenize(value, self.line, self.column + length - len(value)))
        self.layout.fields.append(self.last_field)
        if section == "let" or key.lower() not in (*ROOT_FIELDS, *FIELDS[1:]):  # a misspelt `condition` too
            self.last_condition = self.last_field

    def continue_field(self, body: str) -> None:
        """Add a line with no `key:` to a field above it, if it reads as the rest of that field."""
        tokens, previous = tokenize(body, self.line, self.column), self.last_field
        first = tokens[0].word
        if previous and previous.key.lower() == "tags" and (first == "-" or previous.open_brackets > 0):
            previous.open_brackets -= body.count("]")
        elif first in ("and", "or"):
            if self.last_condition:
                self.last_field = self.last_condition
                self.last_condition.extend(body, tokens)
            else:
                self.skip(f"There is no condition above for this '{first}' to continue.", tokens)
        elif previous and previous.section != ROOT and (previous.unfinished or first in _CONTINUING_WORDS):
            previous.extend(body, tokens)
        else:
            sample = {"let": "trend: close > SMA(200)", "params": "n: min=10 max=50 step=10"}
            shown = sample.get(self.section, "condition: close > SMA(50)")
            self.skip(f"Expected 'name: value', such as '{shown}'.", tokens)

    def skip(self, message: str, tokens: list[Token]) -> None:
        """Report a line that cannot be read. The lines that continue it are skipped with it."""
        self.report(message)
        self.layout.unread.add(next((token for token in tokens if token.kind == "name"), tokens[0]).word)
        self.last_field = self.last_condition = Field(self.section, "", self.line, self.column, tokens=tokens)
