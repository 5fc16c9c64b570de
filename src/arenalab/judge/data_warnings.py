"""Warnings that depend only on a rule and its datasets, so that a backtest, a sweep and a proof all give them."""

from collections.abc import Sequence
from itertools import islice

from arenalab.core.errors import Note
from arenalab.core.times import Timeframe
from arenalab.data.datasets import Dataset, label
from arenalab.data.small_prices import small_prices
from arenalab.ir.expr import CLOCK, Op, record, walk
from arenalab.ir.rule import Rule
from arenalab.judge.pine import clocks
from arenalab.languages.pine import Chart
from arenalab.languages.pine_rules.rule import PineRule
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Version
from arenalab.passes.expand import expand

_SMALL_TICK = 1e-7  # with a coarser tick no bar moves by too little, so the bars need not be read


def data_warnings(ledger: Ledger, rule: Rule, datasets: Sequence[Dataset]) -> list[Note]:
    """The clock that the rule reads, and the first dataset whose prices are too small to compare."""
    small = (
        Note(note.code, f"{dataset.id}: {note.message}")
        for dataset in datasets
        for note in small_price_notes(ledger, dataset)
    )
    return [*_clock_notes(rule, datasets), *islice(small, 1)]


def small_price_notes(ledger: Ledger, dataset: Dataset) -> list[Note]:
    """The warning on small prices, if the dataset's training bars need it."""
    return small_prices(dataset.training(ledger)) if dataset.version.tick < _SMALL_TICK else []


def _clock_notes(rule: Rule, datasets: Sequence[Dataset]) -> list[Note]:
    """A note that names the clock of the intraday datasets, if the rule reads the time of day or the calendar."""
    zones: dict[str, list[str]] = {}
    for dataset in datasets:
        if Timeframe.parse(dataset.version.timeframe).intraday:
            zones.setdefault(dataset.version.timezone, []).append(dataset.id)
    if not zones or not _reads_clock(rule, datasets[0].version):
        return []
    clocks = "; ".join(f"{zone} for {label(ids)}" for zone, ids in list(zones.items())[:5])
    message = (
        f"The rule's hours and days follow the dataset's clock, which is {clocks}. If you meant another, import the "
        "file again with that timezone, or run `arenalab data set --timezone`."
    )
    return [Note("run.clock", message)]


def _reads_clock(rule: Rule, version: Version) -> bool:
    if isinstance(rule, PineRule):
        chart = Chart(Timeframe.parse(version.timeframe), version.symbol, version.timezone, version.day_starts or 0)
        return not rule.not_longer_than(chart.timeframe) and clocks.reads_clock(rule.program_on(chart))
    written = record(rule.expressions())
    for node in walk([written, expand(written)]):
        if node.op is Op.CLOCK_TEST or (node.op is Op.COLUMN and node.name in (*CLOCK, "date")):
            return True
        if node.op is Op.HTF and Timeframe.parse(node.name).seconds > 3600:  # whole hours are the same on most clocks
            return True
    return False
