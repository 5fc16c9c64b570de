"""Tells Pine from ArenaScript."""

import re

_PINE = re.compile(r"^[^\S\n]*(?://[^\S\n]*@version[^\S\n]*=|(?:strategy|indicator|study|library)[^\S\n]*\()", re.M)
_ARENA = re.compile(r"^[^\S\n]*strategy[^\S\n]+[\"']", re.M)


def is_pine(text: str) -> bool:
    """Whether a line starts with Pine's version comment or its declaration, and none with ArenaScript's."""
    text = text.lstrip("\ufeff").replace("\r", "\n")
    return bool(_PINE.search(text)) and not _ARENA.search(text)
