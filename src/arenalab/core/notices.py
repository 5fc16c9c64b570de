"""Sentences that several parts of the product must say alike."""

DISCLAIMER = "arenalab is a research tool. Past results are no forecast and no investment advice."
EXECUTION_POLICY = "tv_exact_v1"


def percent(fraction: float) -> str:
    """A return as a percentage with its sign: `+12.5%`, `+5,966%`, or `+3.4e+12%` if it is too long to read."""
    if abs(fraction) < 10:
        return f"{fraction:+.1%}"
    return f"{fraction:+,.0%}" if abs(fraction) < 1e7 else f"{100 * fraction:+.2g}%"


def chance(probability: float) -> str:
    """An approximate probability: `about 12%`, `under 1%` or `over 99%`."""
    return "under 1%" if probability < 0.01 else "over 99%" if probability > 0.99 else f"about {probability:.0%}"


def counted(count: int, noun: str) -> str:
    """A count with its noun: `1 trade`, or `1,200 trades`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
