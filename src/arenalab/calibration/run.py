"""`arenalab calibrate`: judges made-up markets on a pool of processes, and counts the verdicts.

The counts depend only on the seed.
"""

import multiprocessing
import os
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, Field

from arenalab.api.lab import Lab
from arenalab.api.operation import operation
from arenalab.api.results import Result
from arenalab.calibration import forward
from arenalab.calibration.artifacts import ARTIFACTS
from arenalab.calibration.attacks import ATTACKS
from arenalab.calibration.markets import EDGES, KNOWN_SHARPES, NULLS
from arenalab.calibration.orders import ORDER_NULLS
from arenalab.calibration.scenarios import RESEARCH_ATTEMPTS, Kind, MarketOutcome, Scenario
from arenalab.core.errors import Code, LabError, did_you_mean, quoted
from arenalab.core.home import Home
from arenalab.core.progress import Progress
from arenalab.stats.binomial import rate_bounds

Case = TypeVar("Case")
Outcome = TypeVar("Outcome")
NULL_BARS, EDGE_BARS = 6300, (2520, 6300, 14_000)
POWER_BARS = 6525  # 25 years of weekdays, of which 7.5 are sealed
_SEARCHED = ("trend", "weekday", "dip_1.5", "dip")
_POOLED = ("weak_trend", "dip_1.5", "dip")
_ATTACKED = ("random_walk", "ends_at_seal")


class CalibrationRow(BaseModel, frozen=True):
    """The counts of one scenario, in markets or in lists of ten.

    `low` and `high` are the exact 95% interval of the share that survives. `plain_split` counts those that a plain
    70/30 split would pass. `believed` counts the searches in which a rule was kept and later improved on.
    The last two count those that would have survived but for the gates `real_fills` and `cost_margin`.
    """

    kind: Kind
    family: str
    bars: int
    markets: int
    survives: int
    low: float
    high: float
    seal_opened: int
    plain_split: int
    believed: int | None
    stopped_by_real_fills: int
    stopped_by_cost_margin: int


class Calibration(Result, frozen=True):
    """The result of `arenalab calibrate`."""

    seed: int
    seconds: float
    rows: list[CalibrationRow]
    forward_rows: list[forward.ForwardRow] = Field(default_factory=list)


class Calibrator:
    """Runs the calibration. Its home is a scratch folder, so the user's home is not touched."""

    def __init__(self, progress: Progress | None = None) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="arenalab-calibration-", ignore_cleanup_errors=True)
        self.home, self._progress = Home.find(self._scratch.name), progress or Progress()

    @operation(reads_only=True)
    def calibrate(
        self,
        markets: Annotated[int, Field(ge=1, le=1_000_000, description="Markets in each row. Default 20.")] = 20,
        seed: Annotated[int, Field(ge=0, lt=2**63, description="The same seed gives the same counts. Default 0.")] = 0,
        kind: Annotated[
            Literal[
                "judge",
                "null",
                "artifact",
                "orders",
                "pine",
                "edge",
                "power",
                "adversary",
                "research",
                "pooled",
                "forward",
            ],
            Field(description="Which rows. Default judge: all but research, pooled and forward."),
        ] = "judge",
        family: Annotated[str | None, Field(description="Only this family's rows, such as garch or trend.")] = None,
        jobs: Annotated[int | None, Field(ge=1, le=61, description="Processes. Default: one a core.")] = None,
        attempts: Annotated[
            int, Field(ge=1, le=100_000_000, description="In each search of the kind research. Default 20,000.")
        ] = RESEARCH_ATTEMPTS,
    ) -> Calibration:
        """Measure how often the judge is wrong, on made-up markets, through the real proof. Your home is not used."""
        from arenalab.calibration.judging import judge_market

        began = time.perf_counter()
        if kind == "forward":
            names = _families(list(forward.FAMILIES), family)
            followed = self._each(forward.follow_market, names, names, seed, markets, jobs, 16)
            daily = [forward.row_of(*each) for each in zip(names, followed, strict=True)]
            summary, rows = forward.summary_of(daily), []
        else:
            scenarios, chunk = _scenarios(kind, family, attempts), 1 if kind == "research" else 4
            judged = self._each(
                judge_market, scenarios, [each.family for each in scenarios], seed, markets, jobs, chunk
            )
            rows = [_row(*each) for each in zip(scenarios, judged, strict=True)]
            summary, daily = _summary(rows), []
        seconds = round(time.perf_counter() - began, 1)
        return Calibration(summary=summary, seed=seed, seconds=seconds, rows=rows, forward_rows=daily, next=[])

    def _each(
        self,
        work: Callable[[Case, int, int], Outcome],
        cases: list[Case],
        names: list[str],
        seed: int,
        markets: int,
        jobs: int | None,
        chunk: int,
    ) -> list[list[Outcome]]:
        """For each case, the outcome of `work(case, seed, number)` on each of its markets."""
        Lab(self.home.root, progress=self._progress).warm_up()
        workers = min(jobs or os.cpu_count() or 1, 61, len(cases) * markets)  # Windows allows 61
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _prepare, (str(self.home.root),))
        try:
            every = [(case, seed, number) for case in cases for number in range(markets)]
            outcomes: list[Outcome] = []
            for outcome in pool.map(work, *zip(*every, strict=True), chunksize=chunk):
                self._progress.step(len(outcomes), len(every), f"Judging {names[len(outcomes) // markets]}")
                outcomes.append(outcome)
        finally:
            pool.shutdown(cancel_futures=True)
        return [outcomes[k * markets : (k + 1) * markets] for k in range(len(cases))]


def _prepare(home: str) -> None:
    os.environ["ARENALAB_THREADS"] = "1"
    threading.Thread(target=_end_with_parent, daemon=True).start()
    Lab(home).warm_up()


def _end_with_parent() -> None:
    """A pool's worker would otherwise wait for ever once its command is killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _scenarios(kind: str, family: str | None, attempts: int) -> list[Scenario]:
    scenarios = [Scenario("null", name, NULL_BARS) for name in NULLS]
    scenarios += [Scenario("adversary", name, NULL_BARS) for name in _ATTACKED]
    scenarios += [Scenario("adversary", name, bars) for name, (bars, _) in ATTACKS.items()]
    scenarios += [Scenario("artifact", name, NULL_BARS) for name in ARTIFACTS]
    scenarios += [Scenario("orders", name, NULL_BARS) for name in ORDER_NULLS]
    scenarios += [Scenario("pine", name, NULL_BARS) for name in ORDER_NULLS]
    scenarios += [Scenario("power", name, POWER_BARS) for name in KNOWN_SHARPES]
    scenarios += [Scenario("edge", name, bars) for name in EDGES for bars in EDGE_BARS]
    scenarios = [scenario for scenario in scenarios if kind in ("judge", scenario.kind)]
    if kind == "research":
        scenarios += [Scenario("research", name, NULL_BARS, attempts) for name in (*NULLS, *_SEARCHED)]
    scenarios += [Scenario("pooled", name, EDGE_BARS[0]) for name in (*NULLS, *_POOLED) if kind == "pooled"]
    names = _families(list(dict.fromkeys(scenario.family for scenario in scenarios)), family)
    return [scenario for scenario in scenarios if scenario.family in names]


def _families(names: list[str], family: str | None) -> list[str]:
    """The one family that was asked for, or else all of them."""
    if family is not None and family not in names:
        message = f"There is no family {quoted(family)}.{did_you_mean(family, names)}"
        raise LabError(Code.INVALID_ARGUMENT, message, f"The families: {', '.join(names)}.")
    return [family] if family else names


def _row(scenario: Scenario, outcomes: list[MarketOutcome]) -> CalibrationRow:
    survives = sum(outcome.survived for outcome in outcomes)
    low, high = rate_bounds(survives, len(outcomes))
    return CalibrationRow(
        kind=scenario.kind,
        family=scenario.family,
        bars=scenario.bars,
        markets=len(outcomes),
        survives=survives,
        low=round(low, 5),
        high=round(high, 5),
        seal_opened=sum(outcome.opened for outcome in outcomes),
        plain_split=sum(outcome.plain_split for outcome in outcomes),
        believed=sum(outcome.improvements > 1 for outcome in outcomes) if scenario.kind == "research" else None,
        stopped_by_real_fills=sum("real_fills" in outcome.stopped_by for outcome in outcomes),
        stopped_by_cost_margin=sum("cost_margin" in outcome.stopped_by for outcome in outcomes),
    )


def _summary(rows: list[CalibrationRow]) -> str:
    parts = []
    for families, markets in (
        ({*NULLS, *ATTACKS, *ORDER_NULLS}, "with nothing to find"),
        ({*ARTIFACTS}, "with a fault in the data"),
        ({*EDGES, *KNOWN_SHARPES}, "with an edge"),
    ):
        if own := [row for row in rows if row.family in families]:
            survives, total = sum(row.survives for row in own), sum(row.markets for row in own)
            parts.append(
                f"{survives:,} of {total:,} markets {markets} (a plain split: {sum(row.plain_split for row in own):,})"
            )
    return f"A rule survived on {'; '.join(parts)}."
