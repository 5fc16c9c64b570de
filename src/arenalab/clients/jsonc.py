"""Edits one key of JSONC (JSON with comments and trailing commas), and leaves every other character in place."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

_STRING = r'"(?:[^"\\]|\\.)*+"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|[\[{{]\s*+,|(,)(?=\s*+[\]}}])")
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class _Member:
    """A key of an object, with the offsets in the text of its start, its value and its end."""

    key: str
    start: int
    value: int
    end: int


def parse(text: str) -> Any:
    """The value of a JSONC text. Invalid text raises `ValueError`, with the line and column."""
    return json.loads(_blanked(_LAST_COMMA, _blanked(_COMMENT, text)))


def put(text: str, path: Sequence[str], value: Any) -> str:
    """The text with the key at the end of `path` set to `value`. The key's parents must already be objects."""
    opening, members = _object(text, path[:-1])
    step = (found[1] if (found := re.search(r'\n([ \t]+)"', text)) else None) or "  "
    newline = "\r\n" if "\r\n" in text else "\n"
    indent = newline + step * len(path)
    written = json.dumps(value, indent=step).replace("\n", indent)
    if same := [member for member in members if member.key == path[-1]]:
        return text[: same[-1].value] + written + text[same[-1].end :]
    added = f"{indent}{json.dumps(path[-1])}: {written}"
    end = members[-1].end if members else opening + 1
    bare = _blanked(_COMMENT, text)
    closing = bare.index("}", end)
    comma = "," if members and "," not in bare[end:closing] else ""
    between = text[end:closing].rstrip()  # a comment here belongs to the member before it
    before_brace = text[end + len(between) : closing]
    if "\n" not in before_brace:
        before_brace = newline + step * (len(path) - 1)
    return text[:end] + comma + between + added + before_brace + text[closing:]


def remove(text: str, path: Sequence[str]) -> str:
    """The text without the key at the end of `path`, and without one comma next to it."""
    _, members = _object(text, path[:-1])
    at = max((k for k, member in enumerate(members) if member.key == path[-1]), default=None)
    if at is None:
        return text
    gone, bare = members[at], _blanked(_COMMENT, text)
    start = len(text[: gone.start].rstrip()) if re.match(r",?[ \t]*\r?\n", text[gone.end :]) else gone.start
    if bare[gone.end :].lstrip().startswith(","):
        comma = bare.index(",", gone.end)
        text = text[:start] + text[gone.end : comma] + text[comma + 1 :]
    elif at:
        comma = bare.index(",", members[at - 1].end)
        text = text[:comma] + text[comma + 1 : start] + text[gone.end :]
    else:
        text = text[:start] + text[gone.end :]
    return remove(text, path)  # a key may be there twice


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """The text with spaces in place of the pattern's group, so that all offsets stay the same."""
    return pattern.sub(lambda found: re.sub(r"[^\n]", " ", found[0]) if found[1] else found[0], text)


def _object(text: str, path: Sequence[str]) -> tuple[int, list[_Member]]:
    """Where the object at `path` opens, and its members. Of two equal keys the last counts, as in every client."""
    plain = _blanked(_LAST_COMMA, _blanked(_COMMENT, text))
    opening = plain.index("{")
    for key in path:
        opening = {member.key: member.value for member in _members(plain, opening)}[key]
    return opening, list(_members(plain, opening))


def _members(plain: str, opening: int) -> Iterator[_Member]:
    end = opening + 1
    while plain[start := _after_gap(plain, end)] != "}":
        key, end = _DECODER.raw_decode(plain, start)
        value = _after_gap(plain, end)
        _, end = _DECODER.raw_decode(plain, value)
        yield _Member(key, start, value, end)


def _after_gap(plain: str, at: int) -> int:
    gap = _GAP.match(plain, at)
    return gap.end() if gap else at
