"""Warnings from what a run's entry signals asked for: levels on the wrong side of the market, and odd sizes."""

from collections.abc import Iterator

import numpy as np

from arenalab.core.arrays import EQUAL, Floats
from arenalab.core.bars import plain
from arenalab.core.errors import Note
from arenalab.engine.run import evaluate
from arenalab.ir.expr import Expr, Kind, column, number, rewrite
from arenalab.ir.position import BARS_HELD, ENTRY_PRICE
from arenalab.ir.rule import Measure, Side
from arenalab.judge.results import MarketRun
from arenalab.passes.lint_orders import WAY_OF_LEVEL, wrong_side_text

_NEARLY_ALL = 0.9
_FEWEST_SIGNALS = 5
_TINY_PERCENT = 2


def _on_signal_bars(run: MarketRun, side: Side, values: list[Expr]) -> list[Floats]:
    """Each value on the window's bars on which the side's entry condition holds."""
    signal, *rows = evaluate([side.entry, *values], run.values, run.bars)
    bars = np.flatnonzero(signal[run.first :]) + run.first
    return [np.asarray(row[bars], np.float64) for row in rows]


def _share_above_zero(values: Floats) -> float:
    """Of the values that are defined. It is 0 if they are too few to say."""
    defined = values[~np.isnan(values)]
    return float(np.mean(defined > EQUAL)) if len(defined) >= _FEWEST_SIGNALS else 0.0


def wrong_sides(run: MarketRun) -> Iterator[Note]:
    """An entry's level is held against the close, and an exit's against the price at which the entry is meant."""
    for direction, side in run.rule.sides.items():
        if not side.levels:
            continue
        meant = side.limit or side.stop or column("close")
        at_entry = {ENTRY_PRICE: meant, BARS_HELD: number(1)}
        levels = {name: _replaced(level, at_entry) for name, level in side.levels.items()}
        if side.stop and side.limit:  # the limit only caps the stop
            del levels["limit"]
        close, entry, *rows = _on_signal_bars(run, side, [column("close"), meant, *levels.values()])
        for name, row in zip(levels, rows, strict=True):
            way = WAY_OF_LEVEL[name] * (1 if direction == "long" else -1)
            share = _share_above_zero(way * ((entry if name in side.exit_levels else close) - row))
            if share >= _NEARLY_ALL:
                yield Note("run.wrong_side", wrong_side_text(run.rule, direction, name, f" on {share:.0%} of signals"))


def _replaced(expr: Expr, parts: dict[Expr, Expr]) -> Expr:
    return rewrite(expr, lambda node: parts.get(node, node))


def odd_sizes(run: MarketRun) -> Iterator[Note]:
    """A size that varies, but mostly above the cap, is in effect a fixed one. A tiny one was meant as a ratio."""
    cap = 100 * run.rule.leverage
    for direction, side in run.rule.sides.items():
        if side.size.measure is Measure.PERCENT and side.size.value.kind is not Kind.CONSTANT:
            (asked,) = _on_signal_bars(run, side, [side.size.value])
            if (share := _share_above_zero(asked - cap)) > 0.5:
                yield Note(
                    "run.size_capped",
                    f"{share:.0%} of {direction} signals asked for more than the cap of {plain(cap)}% of equity (the "
                    f"median was {np.nanmedian(asked):,.0f}%). Lower the size, or raise the cap with 'leverage: N'.",
                )
            elif _share_above_zero(_TINY_PERCENT - asked) > 0.5:
                yield Note(
                    "run.tiny_size",
                    f"The median {direction} signal asked for {np.nanmedian(asked):.2g}% of equity. If the size is a "
                    "ratio, in which 1 is all of it, multiply it by 100. ROC is in percent already.",
                )
