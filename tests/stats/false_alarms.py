"""How often a pattern's 5% test fires on made-up markets. `python -m tests.stats.false_alarms` prints the tables."""

import sys

import numpy as np

from arenalab.calibration.markets import EDGES, NULLS
from arenalab.engine.run import evaluate
from arenalab.judge.charts.patterns import HORIZONS, Pattern
from arenalab.passes.warmup import warmups
from arenalab.stats.events import Study, overall_p

CONDITIONS = {
    "frequent": "close > open",
    "periodic": "dayofweek == 2",
    "rare": "PERCENTRANK(ROC(1), 200) == 0",
    "clustered": "RSI(14) < 30",
    "wild spells": "ATR(5) > 1.2 * ATR(100)",
    "slow": "close > SMA(200)",
    "a price level": "close > 100",
}
FAMILIES = ("random_walk", "fat_tails", "garch", "rare_gaps", "steady_rise", "calm_and_wild", "sessions")
AHEAD = (*HORIZONS, 100)


def p_values(family, markets, bars=2500, conditions=None, ahead=AHEAD):
    """By market, condition and horizon; NaN where there is no test. The last column is `overall_p`."""
    parsed = [Pattern.parse(text).condition for text in conditions or CONDITIONS.values()]
    firsts = [int(warmups([condition], {})) for condition in parsed]
    found = np.full((markets, len(parsed), len(ahead) + 1), np.nan)
    for seed in range(markets):
        market = {**NULLS, **EDGES}[family].draw(np.random.default_rng([seed, bars, *family.encode()]), bars)
        for row, (held, first) in enumerate(zip(evaluate(parsed, {}, market), firsts, strict=True)):
            study = Study(market.open[first:], market.close[first:], held[first:])
            horizons = [study.at(each) for each in ahead]
            usual = [each for each in horizons if each.bars in HORIZONS and each.p_value is not None]
            found[seed, row] = [*(each.p_value for each in horizons), overall_p(usual) if usual else None]
    return found


def fired(p, axis=None):
    """The share of the tests made that fired."""
    return (p < 0.05).sum(axis) / np.isfinite(p).sum(axis)


def _print(title, names, rates):
    print(f"\n| {title} | {' | '.join(map(str, AHEAD))} | `stands_out` |\n|{'---|' * (len(AHEAD) + 2)}")
    for name, row in zip(names, rates, strict=True):
        print(f"| {name} | {' | '.join(f'{rate:.1%}' for rate in row)} |", flush=True)


if __name__ == "__main__":
    count, length = (int(word) for word in sys.argv[1:] or (1000, 2500))
    every = np.array([p_values(family, count, length) for family in FAMILIES])
    _print("condition", [f"{name}: `{text}`" for name, text in CONDITIONS.items()], fired(every, (0, 1)))
    _print("market", [NULLS[family].about for family in FAMILIES], fired(every, (1, 2)))
    cells = fired(every[..., :-1], 1)
    worst = np.unravel_index(cells.argmax(), cells.shape)
    print(f"\nAll {np.isfinite(every[..., :-1]).sum():,} tests: {fired(every[..., :-1]):.2%}.")
    print(
        f"Highest of {cells.size} cells: {cells.max():.1%}",
        FAMILIES[worst[0]],
        [*CONDITIONS][worst[1]],
        AHEAD[worst[2]],
    )
    planted = {"dip": "ROC(3) <= -3", "trend": "ROC(10) > 0"}
    found = [fired(p_values(family, count // 5, length, [text]), (0, 1)) for family, text in planted.items()]
    _print("planted effect", [f"{EDGES[family].about}: `{text}`" for family, text in planted.items()], found)
