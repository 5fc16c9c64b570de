"""Finds out whether a Pine strategy sees the future: from its text, and by cutting off and changing later bars."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from arenalab.core.alignment import last_closed
from arenalab.core.bars import Bars
from arenalab.core.errors import Code, LabError, Note
from arenalab.core.progress import Progress
from arenalab.engine.run import evaluate
from arenalab.ir.expr import PRICES, Expr, Op, walk
from arenalab.ir.program_series import LAST_BAR_INDEX, LAST_BAR_TIME, requests
from arenalab.ir.rule import Rule
from arenalab.judge.results import BacktestResult, MarketRun
from arenalab.judge.runs.single import run_market
from arenalab.languages.pine import Concern, Finding
from arenalab.languages.pine_rules.readback import FUTURE, SEES_FUTURE
from arenalab.languages.pine_rules.reading import with_values
from arenalab.languages.pine_rules.rule import PineRule

_CUTS, _QUICK_CUTS = 6, 2  # at entries, and as many again at other bars
_LATER_BARS = 2000  # the most bars that are kept after a cut, with other prices
_FACTORS = (1.25, 0.8)
_GOLDEN = 0.6180339887  # its multiples fall in step with no day or week


def looks_ahead(rule: PineRule, bars: Bars) -> bool:
    """Whether it asks for bars before they close. `lookahead_on` does nothing on the chart's own bars."""
    return any(
        each.lookahead and (each.symbol or each.timeframe not in ("", str(bars.timeframe)))
        for each in requests(rule.reads(bars))
    )


def written(rule: PineRule, bars: Bars) -> list[Finding]:
    """The lines that read the future on these bars, as far as the text shows."""
    found = [each for each in rule.script.findings if each.concern in FUTURE]
    return [each for each in found if each.concern is not Concern.LOOKAHEAD or looks_ahead(rule, bars)]


def measured(run: MarketRun, progress: Progress, quick: bool = False) -> Note | None:
    """A warning if the run up to some bar changes when the later bars are cut off, or are given other prices.

    A `quick` check tries fewer bars, and none if the program reads nothing that could come from a later bar.
    """
    rule = run.rule
    if not isinstance(rule, PineRule):
        return None
    reads = rule.reads(run.bars)
    if quick and not (looks_ahead(rule, run.bars) or {LAST_BAR_INDEX, LAST_BAR_TIME} & set(walk(reads))):
        return None
    # A leak that has not changed a trade yet may do so later, so the series that could hold one are compared too.
    series = [each for each in reads if any(node.op in (Op.REQUEST, Op.TIME) for node in walk([each]))]
    whole = _trace(run, series)
    for cut, bars in _other_futures(run, _QUICK_CUTS if quick else _CUTS):
        try:
            other = _trace(run_market(rule, run.values, bars, run.first, run.replay.costs, progress), series)
        except LabError as error:
            if error.code is Code.CANCELLED:
                raise
            continue  # the changed prices made it fail, which shows nothing
        known = slice(cut + 1 - run.first)
        if not all(np.array_equal(a[known], b[known], equal_nan=True) for a, b in zip(whole, other, strict=True)):
            lines = [each.line for each in written(rule, run.bars)] or [each.line for each in rule.script.requests]
            where = f"Line {', '.join(map(str, sorted(set(lines))[:5]))}: " if lines else ""
            message = (
                f"{where}the script sees the future. What it does up to a bar changes when the bars after that are "
                "cut off or altered, so nobody could have made its trades."
            )
            return Note(SEES_FUTURE, message if where else f"T{message[1:]}")
    return None


def _trace(run: MarketRun, series: list[Expr]) -> list[np.ndarray]:
    """The position and these series on each traded bar."""
    values = evaluate(series, run.values, run.bars) if series else []
    return [run.replay.quantities(), *(np.array(each[run.first :], np.float64) for each in values)]


def _other_futures(run: MarketRun, count: int) -> Iterator[tuple[int, Bars]]:
    """The index of a bar, with bars that are the same up to it: cut off after the next one, or with other prices."""
    shares, traded = np.arange(1, count + 1) * _GOLDEN % 1, len(run.bars) - run.first
    entries = np.unique(run.replay.entry_bars)
    at_entries = entries[(shares * len(entries)).astype(np.int64)].tolist() if len(entries) else []
    cuts = {*at_entries, *(run.first + (shares * traded).astype(np.int64)).tolist()}
    for number, cut in enumerate(sorted(cut for cut in cuts if cut < len(run.bars) - 1)):
        yield cut, run.bars.take(slice(cut + 2))  # the next bar's time shows whether a longer bar is over
        bars, factor = run.bars.take(slice(cut + _LATER_BARS)), _FACTORS[number % 2]
        others = {
            name: replace(other, bars=scaled(other.bars, factor, int(last_closed(bars, other.bars)[cut]) + 1))
            for name, other in bars.references.items()
        }
        yield cut, replace(scaled(bars, factor, cut + 1), references=others)


def scaled(bars: Bars, factor: float, start: int = 0) -> Bars:
    """The bars with their prices and volumes multiplied by a factor, from index `start` on."""
    factors = np.where(np.arange(len(bars)) >= start, factor, 1.0)
    return replace(bars, **{name: getattr(bars, name) * factors for name in (*PRICES, "volume")})


def refuse_written(rule: Rule, every: list[Bars]) -> None:
    """Refuse to judge a script whose text reads the future on any of these bars."""
    for bars in every if isinstance(rule, PineRule) else []:
        assert isinstance(rule, PineRule)
        if found := written(rule, bars):
            raise _refusal(f"Line {found[0].line}: {found[0].message}", [each.line for each in found])


def refuse_seen(run: BacktestResult, progress: Progress) -> None:
    """Refuse to judge a variant that sees the future on training bars. One market of each timeframe is tried."""
    if isinstance(run.rule, PineRule):
        legs = {leg.bars.timeframe: leg for leg in run.legs}.values()
        refuse_written(with_values(run.rule, run.values), [leg.bars for leg in legs])
        if note := next(filter(None, (measured(leg, progress) for leg in legs)), None):
            raise _refusal(note.message, [each.line for each in run.rule.script.requests])


def _refusal(finding: str, lines: list[int]) -> LabError:
    return LabError(
        Code.FUTURE_REFERENCE,
        f"{finding} A script that can see the future is never judged.",
        "With lookahead_on, request a closed bar's value, such as close[1]."
        " Let no order depend on timenow or on the last bar. No opening was spent.",
        lines=sorted(set(lines))[:20],
    )
