"""Many pairs of series are first compared as 16-bit numbers. That may change no bit."""

import numpy as np
import pytest

from arenalab.core.arrays import EQUAL
from arenalab.engine import kernels
from arenalab.engine.signals import bitwise

ROWS, WORDS = 12, bitwise.WORDS_PER_PASS + 6
ODD = [np.nan, np.inf, -np.inf, 1.7e308, -1.7e308, 0.0]


def close_series(seed, level, spread):
    """Walks that often cross, with gaps around `EQUAL`, jumps, and values that no scale fits."""
    rng = np.random.default_rng(seed)
    series = level + spread * rng.normal(size=(ROWS, WORDS * 64)).cumsum(axis=1)
    for row, other, bar in rng.integers(0, (ROWS, ROWS, WORDS * 64), (400, 3)):
        series[row, bar] = series[other, bar] + EQUAL * rng.choice([0, 0.5, -0.99, 1.01, -2, 9, -25])
    for row, bar in rng.integers(0, (ROWS, WORDS * 64), (60, 2)):
        series[row : row + 2, bar // 64 * 64 if bar % 3 == 0 else bar] = rng.choice(ODD)
    series[:, 700:720] *= 1000
    series[:, 128:192] = np.nan
    return series


@pytest.mark.parametrize(("level", "spread"), [(3000, 1), (0, 1), (0, EQUAL), (1, 10 * EQUAL), (1e15, 1), (0, 1e290)])
@pytest.mark.parametrize("seed", range(3))
def test_rounding_first_gives_the_bits_of_a_full_comparison(seed, level, spread):
    with np.errstate(all="ignore"):
        series = close_series(seed, level, spread)
        left, right = (each.ravel() for each in np.indices((ROWS, ROWS)))
        gaps = series[left] - series[right]
    tests, rows = np.array([bitwise.AT_LEAST, bitwise.AT_MOST]), np.arange(2 * len(left)).reshape(2, -1)
    for shared in (np.arange(ROWS), np.arange(0)):
        bits = np.empty((rows.size, WORDS), np.uint64)
        kernels.compare()(series, left, right, np.zeros(len(left)), tests, rows, bits, shared)
        found = np.unpackbits(bits.view(np.uint8), axis=1, bitorder="little")
        np.testing.assert_array_equal(found, np.concatenate([gaps >= -EQUAL, gaps <= EQUAL]))
