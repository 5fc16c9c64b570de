"""Runs the robustness checks on training bars. Every run of the rule is counted as an attempt."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from statistics import fmean

from arenalab.core.bars import decimals
from arenalab.core.errors import LabError
from arenalab.core.notices import counted, percent
from arenalab.core.progress import Progress
from arenalab.ir.fingerprint import variant_hashes
from arenalab.ir.grid import Grid
from arenalab.judge.backtest import backtest
from arenalab.judge.models import Attempts
from arenalab.judge.results import BacktestResult
from arenalab.judge.robustness.models import DrawdownRange, Neighbour, Rerun, Robustness
from arenalab.judge.runs import costs
from arenalab.judge.runs.pooling import combined
from arenalab.judge.universe import Universe
from arenalab.languages.pine_rules.reading import neighbours
from arenalab.languages.pine_rules.rule import PineRule
from arenalab.ledger.attempts import Pool
from arenalab.ledger.database import Ledger
from arenalab.passes.delay import delayed
from arenalab.stats.bootstrap import drawdown_percentiles

MOST_NEIGHBOURS = 16


def check(
    ledger: Ledger, universe: Universe, run: BacktestResult, attempts: Attempts, progress: Progress
) -> tuple[Robustness, Attempts]:
    """Check a backtest that was counted as `attempts`. The attempts returned include those of the checks."""
    counts, hashes = [attempts], variant_hashes(Grid.single(run.rule, run.values))

    def count_at_its_costs(dearer: BacktestResult) -> None:
        pairs = zip(universe.windows, dearer.legs, strict=True)
        markets = replace(universe, windows=[replace(window, costs=leg.replay.costs) for window, leg in pairs])
        counts.append(markets.count(ledger, run.rule, hashes, Pool(hashes, dearer.blocks)))

    def rerun(single: Grid) -> Rerun:
        other, count = backtest(ledger, universe, single, progress)
        counts.append(count)
        return Rerun(net_return=other.metrics.net_return, score=other.score)

    def one_bar_late() -> Rerun:
        replays = [leg.replay.one_bar_late() for leg in run.legs]
        moved = [replace(leg, replay=replay) for leg, replay in zip(run.legs, replays, strict=True) if replay]
        if not moved:
            return rerun(Grid.single(delayed(run.rule), run.values))
        # No script spells these late fills, so they count under a hash of their own.
        counts.append(universe.count(ledger, run.rule, ~hashes, Pool.empty()))
        late = combined(run.rule, moved)
        return Rerun(net_return=late.metrics.net_return, score=late.score)

    percentiles = None if run.ruined else drawdown_percentiles(run.equity, [5, 50, 95])
    found = Robustness(
        readings=[],
        cost_bps=fmean(map(costs.cost_bps, run.legs)),
        break_even_bps=costs.break_even_bps(run, count_at_its_costs),
        delayed=one_bar_late(),
        neighbours=[
            Neighbour(**dict(rerun(single)), param=name, value=float(single.rule.named(single.variant(0))[name]))
            for name, single in islice(_neighbours(run), MOST_NEIGHBOURS)
        ],
        drawdown_range=DrawdownRange(low=percentiles[0], median=percentiles[1], high=percentiles[2])
        if percentiles
        else None,
    )
    readings = [_costs(found), _delay(run, found.delayed), _params(run, found.neighbours), _drawdown(run, found)]
    if not any(len(leg.replay.entry_bars) for leg in run.legs):
        readings = ["The rule made no trades, so costs, timing and drawdown say nothing.", readings[2]]
    in_all = Attempts(new=sum(each.new for each in counts), total=counts[-1].total)
    return found.model_copy(update={"readings": readings}), in_all


def _neighbours(run: BacktestResult) -> Iterator[tuple[str, Grid]]:
    """Each param's name with the variants one step below and above, if the script allows them."""
    if isinstance(run.rule, PineRule):
        yield from ((name, Grid.single(rule)) for name, rule in neighbours(run.rule))
    for param in run.rule.params:
        value = run.values[param.name]
        for step in (-param.step, param.step):
            moved = round(value + step, max(decimals(value), decimals(step)))
            with suppress(LabError):
                yield param.name, Grid.single(run.rule, {**run.values, param.name: moved})


def _costs(found: Robustness) -> str:
    paid, limit = f"{found.cost_bps:,.1f} bps a side", found.break_even_bps
    if limit is None:
        return f"Costs: it makes no profit at the backtest's {paid}."
    if limit >= costs.MOST_BPS:
        return f"Costs: it pays {paid}, and would still gain at {limit:,.0f} bps."
    room = "That leaves little room for worse fills." if limit < 2 * max(found.cost_bps, 1) else "That leaves room."
    return f"Costs: it pays {paid}, and its profit is gone at about {limit:,.1f} bps. {room}"


def _delay(run: BacktestResult, late: Rerun) -> str:
    net = run.metrics.net_return
    sentence = (
        f"Timing: with every order one bar late it returns {percent(late.net_return)} instead of {percent(net)}, and "
        f"scores {late.score:.2f} instead of {run.score:.2f}."
    )
    depends = net > 0 and (late.net_return <= 0 or (run.score > 0 and late.score < run.score / 2))
    return f"{sentence} Its gain depends on a prompt fill." if depends else sentence


def _params(run: BacktestResult, neighbours: list[Neighbour]) -> str:
    if not neighbours:
        return "Params: the script has no other setting to try."
    returns = [each.net_return for each in neighbours]
    gaining = sum(each > 0 for each in returns)
    low, high = percent(min(returns)), percent(max(returns))
    spread = f"with a return of {low}" if low == high else f"and their returns run from {low} to {high}"
    sentence = f"Params: it gains with {gaining} of {counted(len(returns), 'setting')} one step away, {spread}."
    depends = run.metrics.net_return > 0 and 2 * gaining <= len(returns)
    return f"{sentence} Its gain depends on the exact setting." if depends else sentence


def _drawdown(run: BacktestResult, found: Robustness) -> str:
    if (spread := found.drawdown_range) is None:
        return "Drawdown: the account was wiped out."
    plan = max(spread.high, run.metrics.max_drawdown)
    return (
        f"Drawdown: its largest was {run.metrics.max_drawdown:.1%}. With stretches of its returns drawn again at "
        f"random, 9 runs in 10 have one between {spread.low:.1%} and {spread.high:.1%}. Plan for {plan:.1%} or more."
    )
