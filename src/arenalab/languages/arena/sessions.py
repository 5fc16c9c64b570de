"""The hours of a `SESSION("09:30-16:00")`."""

import re

_HOURS = re.compile(r"\s*(\d\d?):?([0-5]\d)\s*[-\u2013]\s*(\d\d?):?([0-5]\d)\s*", re.ASCII)
_DAY_MINUTES = 24 * 60


def session_minutes(text: str) -> tuple[int, int] | None:
    """A session's start and end in minutes after midnight, or None if the text is not two different times of day."""
    if not (found := _HOURS.fullmatch(text)):
        return None
    start, end = (int(found[at]) * 60 + int(found[at + 1]) for at in (1, 3))
    if start >= _DAY_MINUTES or end > _DAY_MINUTES or start == end:
        return None
    return start, end or _DAY_MINUTES


def session_name(start: int, end: int) -> str:
    """The one spelling of a session's hours that fingerprints hash."""
    return "-".join(f"{minutes // 60:02}:{minutes % 60:02}" for minutes in (start, end))


def session_formula(name: str) -> str:
    """The condition for which a session stands, as ArenaScript."""
    start, end = session_minutes(name) or (0, 0)
    return f"hour * 60 + minute >= {start} {'and' if start < end else 'or'} hour * 60 + minute < {end}"
