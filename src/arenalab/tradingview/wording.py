"""Counts as they are written in messages."""


def plural(number: float, noun: str) -> str:
    """A whole number with its noun, such as `1 tick` or `2,000 bars`."""
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"
