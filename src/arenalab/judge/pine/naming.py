"""Finds the ways in which a Pine strategy could single out particular bars, which matters once a proof is not blind.

Pine has variables, so a script can count bars or keep a price in ways that no reading of its text would find. So the
script is also run on bars that differ only in what a fair rule ignores: their level, and where their history begins.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from arenalab.core.bars import Bars, Costs
from arenalab.core.errors import LabError
from arenalab.core.progress import Progress
from arenalab.ir.expr import Op
from arenalab.ir.program import Calendar, Do, Program
from arenalab.ir.program_series import TimeSeries
from arenalab.judge.pine.future import scaled
from arenalab.judge.results import BacktestResult, MarketRun
from arenalab.judge.runs.single import run_market
from arenalab.judge.thresholds import LONGEST_MEMORY, MOST_NUMBERS
from arenalab.languages.pine import Concern
from arenalab.languages.pine_rules.rule import PineRule
from arenalab.passes.expand import expand, own_market_nodes
from arenalab.passes.warmup import warmups

_DATES = (Calendar.YEAR, Calendar.MONTH, Calendar.DAYOFMONTH, Calendar.WEEKOFYEAR)
_SCALE = 4  # a power of 2, so that no rounding changes
_MOST_CHANGED = 0.2  # the share of its bars in the market on which a fair rule's position may differ
_WARM_UPS = 10  # an exponential average has nearly forgotten its start after this many lengths


def numbers_in(rule: PineRule) -> int:
    """How many numbers reach an order: those written in the script, and its numeric inputs."""
    return rule.script.numbers + len(rule.script.parameters)


def could_name_bars(rule: PineRule, run: BacktestResult) -> str | None:
    """How this run's rule could name bars, as the end of a sentence, or None."""
    for each in rule.script.findings:
        if each.concern in (Concern.ABSOLUTE_TIME, Concern.BAR_INDEX):
            what = "a bar's number" if each.concern is Concern.BAR_INDEX else "a date"
            return f"line {each.line} reads {what}, which could pick out the bars that an earlier look showed."
    if part := next(_dates_read(rule.program(run.legs[0].bars)), None):
        return f"the script reads {part}, which could pick out the dates that an earlier look showed."
    if (numbers := numbers_in(rule)) > MOST_NUMBERS:
        return (
            f"{numbers} of the script's numbers reach an order, enough to spell out what an earlier look showed. "
            f"A proof that is not blind allows at most {MOST_NUMBERS}."
        )
    if any(map(_depends_on_level, run.legs)):
        return (
            "the script trades differently when all prices and volumes are scaled, so it holds a fixed price or "
            "volume, which could come from an earlier look."
        )
    if any(map(_depends_on_start, run.legs)):
        return (
            "the script trades differently when its history begins later, so it counts bars or remembers for long. "
            "That could pick out the bars that an earlier look showed."
        )
    return None


def _dates_read(program: Program) -> Iterator[str]:
    """The parts of a date that a program reads, by their names in Pine."""
    names, constants = {part.value: part.name.lower() for part in _DATES}, dict(program.constants)
    for do, _, _, part in program.code:
        if do is Do.CALENDAR and part in constants and constants[part].value in names:
            yield names[int(constants[part].value)]
    for node in own_market_nodes(map(expand, program.inputs)):
        if node.op is Op.TIME and (what := TimeSeries.of(node).what) in names.values():
            yield what
        elif node.program:
            yield from _dates_read(node.program)


def _depends_on_level(run: MarketRun) -> bool:
    """The tick rises with the prices and the point value falls, so that every size and profit stays the same."""
    costs, others = run.replay.costs, run.bars.references
    references = {name: replace(other, bars=scaled(other.bars, _SCALE)) for name, other in others.items()}
    bars = replace(scaled(run.bars, _SCALE), references=references)
    dearer = replace(costs, tick=costs.tick * _SCALE, point_value=costs.point_value / _SCALE)
    return _differ(_held(run, run.bars, run.first, costs), _held(run, bars, run.first, dearer))


def _depends_on_start(run: MarketRun) -> bool:
    """It is tried from the first traded bar and from the middle one, with all history and with only a little."""
    bars, costs = run.bars, run.replay.costs
    kept = max(round(LONGEST_MEMORY * len(bars)), _WARM_UPS * int(warmups(run.rule.reads(bars), run.values, bars)))
    kept = min(kept, len(bars) // 3)
    return any(
        _differ(_held(run, bars, start, costs), _held(run, bars.take(slice(start - kept, None)), kept, costs))
        for start in (run.first, (run.first + len(bars)) // 2)
        if start > kept
    )


def _held(run: MarketRun, bars: Bars, first: int, costs: Costs) -> np.ndarray | None:
    """The variant's side at each open: 1, -1 or 0. None if it stops with an error."""
    try:
        return np.sign(run_market(run.rule, run.values, bars, first, costs, Progress()).replay.curves.exposure)
    except LabError:
        return None


def _differ(first: np.ndarray | None, second: np.ndarray | None) -> bool:
    if first is None or second is None:
        return True
    return bool(np.count_nonzero(first != second) > _MOST_CHANGED * np.count_nonzero((first != 0) | (second != 0)))
