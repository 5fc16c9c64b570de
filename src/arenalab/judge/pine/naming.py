"""Finds the ways in which a Pine strategy could single out particular bars, which matters once a proof is not blind.

Pine has variables, so a script can count bars or keep a price in ways that no reading of its text would find. So the
script is also run on bars that differ only in what a fair rule ignores: their level, their year, and where they begin.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from arenalab.core.bars import Bars, Costs
from arenalab.core.errors import LabError
from arenalab.core.progress import Progress
from arenalab.core.times import WEEK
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
from arenalab.stats.scores import dot, z_score

_DATES = (Calendar.YEAR, Calendar.MONTH, Calendar.DAYOFMONTH, Calendar.WEEKOFYEAR)
_SCALE = 4  # a power of 2, so that no rounding changes
_SAME_CALENDAR = 1461 * WEEK  # 28 years, after which each date falls on the same weekday
# The least cosine between a fair rule's positions in two runs. Summer time or a later start can change some of them.
_NEARLY_ALL, _MOST = 0.98, 0.8
_MOST_SCORE_LOST = 1.0
_LATER = 0.382  # the share of the traded bars after which the later run starts
_FEWEST_BARS = 20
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
    if any(map(_depends_on_dates, run.legs)):
        return "the script trades differently when the same bars have other years, so it could pick out dates."
    if any(map(_depends_on_start, run.legs)):
        return (
            "the script trades differently when it starts later, so it counts bars or remembers for long. "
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
    """The tick rises with the prices. To keep its sizes, a fair rule needs a lower point value, or more capital."""
    costs = replace(run.replay.costs, tick=run.replay.costs.tick * _SCALE)
    cheaper = replace(costs, point_value=costs.point_value / _SCALE)
    richer = replace(run, rule=replace(run.rule, capital=run.rule.capital * _SCALE))
    bars = _with_references(run.bars, lambda each: scaled(each, _SCALE))
    return all(_differs(each, bars, run.first, own, _NEARLY_ALL) for each, own in ((run, cheaper), (richer, costs)))


def _depends_on_dates(run: MarketRun) -> bool:
    bars = _with_references(run.bars, lambda each: replace(each, time=each.time + _SAME_CALENDAR))
    return _differs(run, bars, run.first, run.replay.costs, _MOST)


def _depends_on_start(run: MarketRun) -> bool:
    """It is tried with only a little history: from its first traded bar, and from a later one with a new account."""
    bars, traded = run.bars, len(run.times)
    kept = max(round(LONGEST_MEMORY * len(bars)), _WARM_UPS * int(warmups(run.rule.reads(bars), run.values, bars)))
    kept = min(kept, len(bars) // 3)
    for start, settling in ((run.first, 0), (run.first + round(_LATER * traded), round(LONGEST_MEMORY * traded))):
        dropped = max(start - kept, 0)
        if _differs(run, bars.take(slice(dropped, None)), start - dropped, run.replay.costs, _MOST, settling):
            return True
    return False


def _with_references(bars: Bars, change: Callable[[Bars], Bars]) -> Bars:
    others = {name: replace(other, bars=change(other.bars)) for name, other in bars.references.items()}
    return replace(change(bars), references=others)


def _differs(run: MarketRun, bars: Bars, first: int, costs: Costs, least_alike: float, settling: int = 0) -> bool:
    """Whether its positions on these bars, which end with the run's, are unlike the run's or earn clearly less.

    Positions count by their size, since a script may keep its sides and name bars by how much it holds on them.
    """
    if len(bars) - first - settling < _FEWEST_BARS:
        return False
    try:
        other = run_market(run.rule, run.values, bars, first, costs, Progress()).series
    except LabError:
        return True
    count = len(other.exposure) - settling
    ours, theirs, moves = (each[-count:] for each in (run.series.exposure, other.exposure, other.benchmark))
    if not (ours.any() and theirs.any()):
        return bool(ours.any() or theirs.any())
    alike = dot(ours, theirs) / math.sqrt(dot(ours, ours) * dot(theirs, theirs))
    own_score, other_score = (z_score(each * moves, each * moves) for each in (ours, theirs))
    return alike < least_alike or own_score - other_score > _MOST_SCORE_LOST
