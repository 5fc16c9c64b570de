"""Sentences that several parts of the product must say alike."""

DISCLAIMER = "arenalab is a research tool. Past results are no forecast and no investment advice."
EXECUTION_POLICY = "tv_exact_v1"


def percent(fraction: float) -> str:
    """A return as a person would say it: `+12.5%`, or `340x` once percentages stop being readable."""
    if abs(fraction) < 100:
        return f"{fraction:+.1%}"
    return f"{fraction + 1:,.0f}x" if abs(fraction) < 1e9 else f"{fraction:.2g}x"


def counted(count: int, noun: str) -> str:
    """A count with its noun: `1 trade`, or `1,200 trades`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
