"""Warns when prices move by so little that the width within which two numbers count as equal changes trades."""

import numpy as np

from arenalab.core.arrays import EQUAL
from arenalab.core.bars import Bars
from arenalab.core.errors import Note

_SMALLEST_MOVE = 1000 * EQUAL  # below this, about one crossing of two averages in a hundred comes on another bar
_SAMPLE = 10_000


def small_prices(training: Bars) -> list[Note]:
    """The warning, if the close typically moves by less than 1,000 times the width."""
    stride = -(-len(training) // _SAMPLE)
    moves = np.abs(training.close[1::stride] - training.close[:-1:stride])
    if not moves.any() or np.median(moves[moves > 0]) >= _SMALLEST_MOVE:
        return []
    message = (
        f"The prices are so small that a bar typically moves by less than {_SMALLEST_MOVE:g}. Comparisons take numbers "
        f"within {EQUAL:g} as equal, as Pine does, so some signals come late or never. Import prices that are "
        "multiplied by 1,000 or more, as in 1000SHIBUSDT, or compare ratios such as EMA(10) / EMA(30) > 1."
    )
    return [Note("data.small_prices", message)]
