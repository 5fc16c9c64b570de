"""The judge's results. Proofs are stored as these models, so a new field needs a default and none is renamed."""

from typing import Literal

from pydantic import BaseModel, Field

from arenalab.core.arrays import Ints
from arenalab.core.bars import Costs
from arenalab.core.errors import Note
from arenalab.core.times import iso
from arenalab.core.trades import Trade
from arenalab.ir.rule import Setting
from arenalab.judge.sheet import Breakdown, Peak
from arenalab.stats.metrics import FullMetrics, Metrics, Performance

Params = dict[str, Setting]
Verdict = Literal["survives", "mirage", "inconclusive"]
Cause = Literal[
    "no_edge", "luck", "ruined", "collapsed", "ruled_out", "lost", "fills",  # of a mirage
    "crowded_market", "too_few_events", "suspect_data", "seen", "weak", "promising",  # of an inconclusive proof
]  # fmt: skip
ForwardStatus = Literal["waiting", "supported", "graduated", "failing"]
Ranking = Literal["score", "sharpe", "net_return"]


class Attempts(BaseModel, frozen=True):
    """How many attempts this call added to the market's count, and the count so far."""

    new: int
    total: int


class Period(BaseModel, frozen=True):
    """A span of bars. `start` and `end` are when its first and last bars open, in ISO 8601 UTC."""

    start: str
    end: str
    bars: int
    bars_per_year: float

    @classmethod
    def of(cls, times: Ints, per_year: float) -> "Period":
        """The period of the bars that open at `times` (seconds since 1970)."""
        return Period(start=iso(times[0]), end=iso(times[-1]), bars=len(times), bars_per_year=round(per_year, 1))


class Gate(BaseModel, frozen=True):
    """One check of a proof: its `value` against the `threshold`. `passed` is null if the seal stayed shut before it."""

    name: str
    passed: bool | None
    value: float | None
    threshold: float | None
    meaning: str


class PeriodWithBenchmark(Period, frozen=True):
    """The training period or the sealed period, with what buy-and-hold made in it."""

    buy_and_hold: Performance


class MarketResult(BaseModel, frozen=True):
    """One market's part of a run, on its share of the capital."""

    id: str
    metrics: Metrics
    trades_file: str | None = None


class Prospect(BaseModel, frozen=True):
    """The `chance` to survive, from 0 to 1, of a rule whose hedged returns have this true yearly Sharpe on a market."""

    assumes: str
    sharpe: float
    chance: float
    years_for_80_percent: float | None


class Forecast(BaseModel, frozen=True):
    """What the sealed period can show, worked out from the training bars alone. It is approximate.

    Several markets are worth `independent_markets` single ones, given the mean `correlation` of their hedged returns.
    """

    sealed_years: float
    independent_markets: float
    correlation: float | None
    prospects: list[Prospect]


class TrainingResult(BaseModel, frozen=True):
    """The choice on training, which is all that a dry run shows.

    With several markets, `dataset` is a label and `costs` are the first one's. `markets` then has each one's sealed
    run, or its training run while the seal is shut.
    """

    dataset: str
    markets: list[MarketResult] | None
    script_id: str
    params: Params
    properties: Params | None = None  # those of a Pine strategy
    variants: int
    attempts: Attempts
    score: float
    deflated_sharpe: float
    pbo: float | None
    loss_share: float | None
    gates: list[Gate]
    reasons: list[str]
    training: FullMetrics
    training_period: PeriodWithBenchmark
    costs: Costs
    seal_opened: bool = False
    sealed_bars_read: int = 0
    z_needed: float
    openings_left: int
    script_fingerprint: str
    data_fingerprint: str
    forecast: Forecast | None = None
    seen_until: str | None = None
    warnings: list[Note] = Field(default_factory=list)


class Proof(TrainingResult, frozen=True):
    """A verdict with all that it rests on.

    `folds` are the gains in five equal parts of the sealed period. `blind` says that nothing had seen the sealed bars
    before. `home_openings` counts the openings of all markets, since each was another chance for luck.

    `cause` says what a verdict other than survives rests on, and `advice` what to do. `hedged_sharpe` is the yearly
    Sharpe of the sealed hedged returns, and `sharpe_interval` its approximate 90% interval. `break_even_bps` is about
    the cost a side at which the sealed profit is gone. A proof of `judge_version` 1 has none of these.
    `judged_on` is its date in UTC, which is read from its row in the ledger.
    """

    proof_id: str
    verdict: Verdict
    name: str
    data_origin: str
    sealed_from: str | None
    synthetic: bool
    sealed: FullMetrics | None = None
    sealed_period: PeriodWithBenchmark | None = None
    folds: list[float] | None = None
    opening: int | None = None
    blind: bool | None = None
    more_bars: int | None = None
    home_openings: int
    cause: Cause | None = None
    advice: str | None = None
    hedged_sharpe: float | None = None
    sharpe_interval: tuple[float, float] | None = None
    break_even_bps: float | None = None
    opened_anyway: bool = False
    judge_version: int = 1
    judged_on: str | None = None


class FrozenReference(BaseModel, frozen=True):
    """The ledger's ids for a dataset that a run read with ON: its version, and the opening of its market, if any."""

    version: int
    opening: int | None


class FrozenRun(BaseModel, frozen=True):
    """All that it takes to repeat one run: a script with its values and costs, on one version of a dataset.

    Its bars begin at `first`, it trades from `start`, and they end at `last`: bars' opens, in seconds since 1970.
    `version` and `opening` are ids in the ledger. A Pine strategy also has the `properties` that were overridden, and
    `open_dates` if its date range was taken out.
    """

    script_id: str
    params: Params
    costs: Costs
    capital: float
    version: int
    opening: int | None
    first: int
    start: int
    last: int
    references: dict[str, FrozenReference] = {}
    properties: Params = {}
    open_dates: bool = False


class ProofMarket(BaseModel, frozen=True):
    """A proof's run on one dataset, with the ledger's id and the time of the seal that it was made under."""

    dataset: str
    frozen: FrozenRun
    seal: int
    sealed_from: int | None

    @property
    def symbol(self) -> str:
        return self.dataset.rpartition(":")[0]


class ProofRecord(BaseModel, frozen=True):
    """A proof as it is stored, with what it takes to repeat its run on each market.

    `cut_at` is when its sealed window began, in seconds since 1970, if that was later than the seal.
    """

    proof: Proof
    legs: list[ProofMarket]
    cut_at: int | None = None


class Curve(BaseModel, frozen=True):
    """Equity and the market as multiples of their first value, thinned for drawing."""

    time: list[int]
    equity: list[float]
    market: list[float]
    breakdown: Breakdown | None = None


class ScoreGrid(BaseModel, frozen=True):
    """Estimated scores over the two params with the most values; the other params stay at their chosen values."""

    names: list[str]
    values: list[list[float]]
    scores: list[list[float]]
    peak: Peak | None = None


class ReportData(BaseModel, frozen=True):
    """What the report draws, and each market's trades and costs. `TradeTable` defines `excursions`."""

    training: Curve
    sealed: Curve | None
    heat: ScoreGrid | None
    trades: list[list[Trade]]
    costs: list[Costs]
    excursions: list[list[list[float]]] = Field(default_factory=list)
