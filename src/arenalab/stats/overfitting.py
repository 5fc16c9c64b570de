"""The probability of backtest overfitting, by combinatorially symmetric cross-validation.

Bailey, Borwein, Lopez de Prado and Zhu, "The Probability of Backtest Overfitting", 2017.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.core.compiler import compiled

PICKS = 12_870  # ways to choose 8 of 16 blocks


@dataclass(frozen=True)
class Overfitting:
    """Shares of all the ways to split the 16 blocks in half.

    `pbo` is the share in which the best variant of one half is no better than the median in the other half.
    `loss_share` is the share in which it loses money there.
    """

    pbo: float
    loss_share: float


def _tally(first: Floats, second: Floats, pairs: Ints, figures: Floats, counts: Ints) -> None:
    """A pick is a subset of the first 8 blocks with one of the second 8; it and its complement test each other."""
    pool = np.uint64(first.shape[2])
    for pair in range(len(pairs)):
        for side in range(2):
            a, b, out = pairs[pair, 0] ^ 255 * side, pairs[pair, 1] ^ 255 * side, figures[side]
            sums, more_sums, squares, more_squares = first[0, a], second[0, b], first[1, a], second[1, b]
            for v in range(pool):  # sum * |sum| / squares ranks as sum / sqrt(squares) does
                total = sums[v] + more_sums[v]
                out[v] = total * abs(total) / (squares[v] + more_squares[v] + 1e-300)
        for side in range(2):
            inside, outside = figures[side], figures[1 - side]
            best, highest = np.uint64(0), inside[0]
            for v in range(pool):
                if inside[v] > highest:
                    best, highest = np.uint64(v), inside[v]
            own, halves = outside[best], 1  # halves: twice the rank, with ties averaged
            for v in range(pool):
                halves += int(outside[v] < own) + int(outside[v] <= own)
            counts[0] += halves <= len(inside) + 1
            counts[1] += own <= 0


@cache
def tally_kernel() -> Callable[..., None]:
    """The compiled loop over all the splits."""
    return compiled(_tally, "void(f8[:,:,::1], f8[:,:,::1], i8[:,::1], f8[:,::1], i8[::1])")


@cache
def _pairs() -> Ints:
    """One of each complementary pair of picks, as two 8-bit masks."""
    masks = np.arange(1 << 15)
    masks = masks[np.bitwise_count(masks) == 8]
    return np.column_stack([masks >> 8, masks & 255])


def _subset_sums(blocks: Floats) -> Floats:
    """For 8 blocks of (2, 8, pool), the sums over each of their 256 subsets."""
    sums = np.empty((2, 256, blocks.shape[2]))
    sums[:, 0] = 0
    for k in range(8):
        np.add(sums[:, : 1 << k], blocks[:, k, None], out=sums[:, 1 << k : 2 << k])
    return sums


def overfitting(sums: Floats, squares: Floats) -> Overfitting | None:
    """PBO from each variant's sums of returns and of their squares, both of shape (variants, 16).

    None if there is only one variant.
    """
    if len(sums) < 2:
        return None
    blocks, counts = np.array([np.where(squares > 0, sums, 0).T, squares.T], order="C"), np.zeros(2, np.int64)
    halves = _subset_sums(blocks[:, :8]), _subset_sums(blocks[:, 8:])
    tally_kernel()(*halves, _pairs(), np.empty((2, len(sums))), counts)
    return Overfitting(int(counts[0]) / PICKS, int(counts[1]) / PICKS)
