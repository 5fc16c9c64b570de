"""Prints paragraphs, lists, tables and progress. Users' text is never read as markup or as a control code."""

import json
import re
import sys
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, TextColumn, TimeElapsedColumn
from rich.progress import Progress as ProgressBars
from rich.table import Table
from rich.text import Text

from arenalab.cli.commands import Command
from arenalab.cli.hints import in_command_terms
from arenalab.core.progress import Progress
from arenalab.core.times import short_time

Row = Sequence[str | Text]
_PIPE_WIDTH, _WIDEST_PARAGRAPH = 80, 100  # in columns
# Quoted text, commands and the value of an option come first, so that a time in them can still be copied.
_TIME = re.compile(
    r"""(?<!\w)'[^'\n]*'(?!\w) | "[^"\n]*" | `[^`]*` | (?:--[\w-]+|\b[Ss]et\ \w+)(?:\ to)?\ \S+
    | (?<![\w=])(?P<time>\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ)""",
    re.VERBOSE,
)


def _console(stderr: bool) -> Console:
    width = None if (sys.stderr if stderr else sys.stdout).isatty() else _PIPE_WIDTH
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() or char in "\n\t" else "?" for char in text)


class Output:
    """What one command prints for a person: blocks with a blank line between them, with no characters added but ASCII.

    Paragraphs and lists are wrapped, and name commands in place of tools. Tables, links and verbatim text are never
    wrapped or cut, so that an id or a path can be copied. `arguments` are those that the command was given.
    """

    def __init__(
        self, command: Command | None = None, arguments: Mapping[str, Any] | None = None, *, stderr: bool = False
    ) -> None:
        self.command, self.arguments = command, arguments or {}
        self._console, self._is_empty = _console(stderr), True

    def paragraph(self, text: str, style: str = "", reword: bool = True) -> None:
        """Wrapped text. Turn `reword` off for a user's own text, in which no name may be replaced."""
        self._block(Text(line, style) for line in self._wrap(self._reworded(text) if reword else text))

    def headline(self, text: str) -> None:
        self.paragraph(text, "bold")

    def verbatim(self, text: str, style: str = "") -> None:
        self._block(Text(line, style) for line in _printable(text.replace("\r\n", "\n")).rstrip().splitlines())

    def bullets(self, heading: str, items: Iterable[str], style: str = "bold", numbered: bool = False) -> None:
        """A list under a heading, or nothing if it has no items."""
        lines = [
            Text(line)
            for number, item in enumerate(items, start=1)
            for line in self._wrap(self._reworded(item), f"{number:>2}. " if numbered else "  - ")
        ]
        self._block([Text(heading, style), *lines] if lines and heading else lines)

    def facts(self, facts: Mapping[str, str | None]) -> None:
        """Labels with their values, which wrap in a column of their own. A value of None is left out."""
        self._block(Text(line) for label, value in _labelled(facts) for line in self._wrap(value, label))

    def links(self, links: Mapping[str, str | None]) -> None:
        """Labels with ids, paths or addresses, each on one line. A value of None is left out."""
        self._block(Text(_printable(label + value)) for label, value in _labelled(links))

    def table(self, headings: Sequence[str], rows: Iterable[Row], text_columns: int = 1) -> None:
        """The first `text_columns` columns are aligned to the left, and the others, for numbers, to the right."""
        self._block(self._table_lines(headings, rows, text_columns))

    def fits(self, headings: Sequence[str], rows: Iterable[Row]) -> bool:
        """Whether a table is no wider than the terminal."""
        return all(line.cell_len <= self._console.width for line in self._table_lines(headings, rows, 0))

    def _reworded(self, text: str) -> str:
        """A message with commands for tools, and with its times written as in the tables."""
        reworded = in_command_terms(text, self.command)
        return _TIME.sub(lambda found: short_time(found["time"]) if found["time"] else found[0], reworded)

    def _table_lines(self, headings: Sequence[str], rows: Iterable[Row], text_columns: int) -> Iterator[Text]:
        table = Table(box=None, header_style="bold", pad_edge=False, padding=(0, 1))
        for number, heading in enumerate(headings):
            table.add_column(Text(_printable(heading)), justify="left" if number < text_columns else "right")
        for row in rows:
            table.add_row(*(Text(_printable(cell)) if isinstance(cell, str) else cell for cell in row))
        for segments in self._console.render_lines(table, self._console.options.update(width=10_000), pad=False):
            line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
            line.rstrip()
            yield line

    def _wrap(self, text: str, prefix: str = "") -> Iterator[str]:
        """The lines of `text`, indented to the width of `prefix`. A command in backticks stays on one line."""
        width, hanging = min(self._console.width, _WIDEST_PARAGRAPH) - 1, " " * len(prefix)
        for line in _printable(text).splitlines():
            joined = re.sub(r"`[^`]*`", lambda command: command[0].replace(" ", "\0"), line)
            indent = hanging + " " * (len(line) - len(line.lstrip()))
            wrapper = textwrap.TextWrapper(width, prefix, indent, break_long_words=False, break_on_hyphens=False)
            yield from (part.replace("\0", " ") for part in wrapper.wrap(joined) or [""])
            prefix = hanging

    def _block(self, lines: Iterable[Text]) -> None:
        if listed := list(lines):
            self._console.print(Text("\n").join(listed if self._is_empty else [Text(), *listed]), soft_wrap=True)
            self._is_empty = False


def _labelled(values: Mapping[str, str | None]) -> list[tuple[str, str]]:
    """The pairs that have a value, with their labels padded to one width."""
    present = {label: value for label, value in values.items() if value}
    width = max(map(len, present), default=0) + len(": ")
    return [(f"{label}:".ljust(width), value) for label, value in present.items()]


def print_json(body: Mapping[str, Any]) -> None:
    print(json.dumps(body, indent=2), flush=True)


@contextmanager
def progress_bar(command: Command | None = None) -> Iterator[Progress]:
    """A progress bar on standard error, if that is a terminal."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with ProgressBars(*columns, console=_console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bars:
        task = bars.add_task("", visible=False)
        yield Progress(
            lambda done, total, text: bars.update(task, completed=done, total=total, description=text, visible=True),
            notify=lambda note: Output(command, stderr=True).paragraph(f"{note.message} [{note.code}]", "yellow"),
        )
