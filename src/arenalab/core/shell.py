"""Writes a value as one word of a command that the user can paste into a terminal."""

import re
import shlex
import sys


def shell_word(text: str, system: str = sys.platform) -> str:
    """`text`, in quotes if a shell would otherwise split or change it, as with the symbol `M&M.NS`.

    Windows gets double quotes, the only kind that both the Command Prompt and PowerShell read. Elsewhere they would
    leave `!` and `$` active, so POSIX shells get single quotes.
    """
    if system != "win32":
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w.:=/\\+-]+", text) else f'"{text}"'


def can_be_pasted(text: str, system: str = sys.platform) -> bool:
    """Whether `shell_word` gives a word on one line that every shell of this system reads back as `text`."""
    return text.isprintable() and not (system == "win32" and re.search(r'["`$%]|\\$', text))
