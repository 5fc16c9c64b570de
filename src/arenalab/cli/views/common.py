"""What any result can show: its warnings, files, ids and next commands, and its fields if it has no view."""

from typing import Any

from arenalab.cli.hints import command_line
from arenalab.cli.terminal import Output
from arenalab.cli.views import formats
from arenalab.cli.views.formats import Fields

_FILE_LABELS = {
    "image_file": "Picture",
    "chart_file": "Web page",
    "index_file": "Front page",
    "pine_file": "Pine script",
}
_NOTE_HEADINGS = {"warnings": ("Warnings", "bold yellow"), "notes": ("Notes", "bold")}
_NOTES_SHOWN_BY_VIEWS = ("data.costs",)
_MOST_NEXT_COMMANDS = 3


def _is_link(name: str) -> bool:
    return name.endswith(("_file", "_id"))


def footer(output: Output, result: Fields) -> None:
    """The end of every view: warnings and notes with their codes, then files, ids and the commands to run next."""
    for name, (heading, style) in _NOTE_HEADINGS.items():
        notes = (note for note in result.get(name, ()) if note["code"] not in _NOTES_SHOWN_BY_VIEWS)
        output.bullets(heading, (f"{note['message']} [{note['code']}]" for note in notes), style)
    if notice := result.get("notice"):
        output.paragraph(notice, "dim")
    links = sorted(filter(_is_link, result), key=lambda name: name.endswith("_id"))
    output.links({_FILE_LABELS.get(name, formats.label(name.removesuffix("_file"))): result[name] for name in links})
    commands = [line for line in map(command_line, result["next"]) if line]
    output.verbatim("\n".join(f"Next: {line}" for line in commands[:_MOST_NEXT_COMMANDS]), "bold")


def any_result(output: Output, result: Fields) -> None:
    """The view of a result that has none of its own: the summary, then each field by its shape."""
    output.headline(result["summary"])
    elsewhere = ("summary", "next", "notice", "ok", *_NOTE_HEADINGS)
    fields = {name: value for name, value in result.items() if name not in elsewhere and not _is_link(name)}
    lists = {name: value for name, value in fields.items() if isinstance(value, list)}
    output.facts({formats.label(name): _text(value) for name, value in fields.items() if name not in lists})
    for name, items in lists.items():
        output.bullets(formats.label(name), map(_text, items))


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name.replace('_', ' ')} {_text(each) or '-'}" for name, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
