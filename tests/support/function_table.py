"""The functions of the language as a Markdown table, made from the indicator table."""

from arenalab.core.bars import plain
from arenalab.indicators import TABLE, Indicator, Role


def function_table() -> str:
    """One row for each function that a script may call, in alphabetical order."""
    rows = [_row(entry) for _, entry in sorted(TABLE.items()) if entry.public]
    return "\n".join(["| function | meaning | lengths |", "|---|---|---|", *rows])


def _row(entry: Indicator) -> str:
    """One function's row: how to call it, what it means, and the lengths that it accepts."""
    bare = f" `{entry.name}` alone is `{entry.name}({', '.join(map(plain, entry.bare))})`." if entry.bare else ""
    takes_length = any(argument.role is Role.LENGTH for argument in entry.arguments)
    lengths = f"{entry.lengths[0]} to {entry.lengths[1]:,}" if takes_length else "-"
    return f"| `{entry.usage}` | {entry.doc}{bare} | {lengths} |"
