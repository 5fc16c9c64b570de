"""What operations return. Clients rely on these fields: add some freely, but rename or remove none."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel, Field

from arenalab.core.bars import Costs
from arenalab.core.errors import Note
from arenalab.core.home import Home, write_text
from arenalab.judge.models import Attempts, MarketResult, Params, Period, Proof, Ranking, TrainingResult, Verdict
from arenalab.ledger.documents import key_of
from arenalab.stats.metrics import Metrics, Performance

MAX_CHARACTERS = 10_000  # some clients cut a longer result, and say nothing


class Call(BaseModel, frozen=True):
    """A call that can be sent unchanged."""

    tool: str
    arguments: dict[str, Any]

    @classmethod
    def to(cls, tool: str, **arguments: Any) -> "Call":
        return cls(tool=tool, arguments={name: value for name, value in arguments.items() if value is not None})


class Result(BaseModel, frozen=True):
    """`bulk` names the fields to shorten, in order, if it is too long. `full_result_file` then has all of it."""

    bulk: ClassVar[tuple[str, ...]] = ()
    summary: str
    next: list[Call]
    full_result_file: str | None = None

    def leaner(self) -> Iterator[dict[str, Any]]:
        """Changes that save room and lose little, to be tried in order before anything is cut."""
        yield from ()

    def to_json(self) -> dict[str, Any]:
        """The object that every door sends, with null in place of NaN and infinity."""
        fields: dict[str, Any] = json.loads(self.model_dump_json())
        for name in ("full_result_file", "markets", "all_ids"):
            if not fields.get(name):
                fields.pop(name, None)
        following = fields.pop("next")
        return {"summary": fields.pop("summary"), **fields, "next": following}


AnyResult = TypeVar("AnyResult", bound=Result)


def fitted(result: AnyResult, home: Home) -> AnyResult:
    """The result within `MAX_CHARACTERS`, however a client spaces and escapes its JSON."""

    def excess() -> int:
        return len(json.dumps(result.to_json())) - MAX_CHARACTERS

    if excess() <= 0:
        return result
    whole = json.dumps(result.to_json(), indent=1)
    result = result.model_copy(
        update={"full_result_file": str(write_text(home.results / f"{key_of('result', whole)}.json", whole))}
    )
    for change in result.leaner():
        result = result.model_copy(update=change) if excess() > 0 else result
    for name in result.bulk:
        while excess() > 0 and (value := getattr(result, name)):
            kept = int(len(value) * (1 - excess() / len(json.dumps(result.to_json()[name])))) - isinstance(value, str)
            result = result.model_copy(update={name: None if name == "pine" else value[: max(kept, 0)]})
    return result


def _rounded(markets: list[MarketResult] | None) -> list[MarketResult] | None:
    def short(metrics: Metrics) -> Metrics:
        figures: dict[str, Any] = {
            name: float(f"{each:.6g}") for name, each in vars(metrics).items() if isinstance(each, float)
        }
        return replace(metrics, **figures)

    return markets and [market.model_copy(update={"metrics": short(market.metrics)}) for market in markets]


class Guide(Result, frozen=True):
    path: list[str]
    syntax: str
    example: str
    examples: dict[str, str]
    notice: str


class DatasetLine(BaseModel, frozen=True):
    """`openings` are those that count against the present seal."""

    id: str
    symbol: str
    timeframe: str
    training_bars: int
    sealed_bars: int
    start: str
    sealed_from: str | None
    end: str
    synthetic: bool
    attempts: int
    openings: int
    fingerprint: str


class DatasetInfo(DatasetLine, frozen=True):
    builtin: bool
    timezone: str
    tick: float
    qty_step: float
    fee_bps: float
    slippage_ticks: int


class Datasets(Result, frozen=True):
    """A long list leaves out each dataset's settings, and a longer one is cut: `all_ids` then names them all."""

    bulk = ("datasets", "all_ids")
    datasets: list[DatasetInfo] | list[DatasetLine]
    all_ids: list[str] | None = None

    def leaner(self) -> Iterator[dict[str, Any]]:
        yield {"datasets": [DatasetLine(**dict(each)) for each in self.datasets]}
        yield {"all_ids": [each.id for each in self.datasets]}


class Imported(Result, frozen=True):
    bulk = ("notes",)
    dataset: DatasetInfo
    notes: list[Note]


class Written(Result, frozen=True):
    file: str
    bars: int


class Audited(Result, frozen=True):
    ok: bool


class Validated(Result, frozen=True):
    bulk = ("readback", "warnings")
    script_id: str
    readback: str
    fingerprint: str
    variants: int
    warmup_bars: int
    warnings: list[Note]


class Explored(Result, frozen=True):
    """With `datasets`, `markets` has each one's own run, `dataset` is a label and `costs` are the first one's."""

    dataset: str
    markets: list[MarketResult] | None
    script_id: str
    window: Period
    costs: Costs
    buy_and_hold: Performance
    attempts: Attempts
    warnings: list[Note]
    notice: str

    def leaner(self) -> Iterator[dict[str, Any]]:
        yield {"markets": _rounded(self.markets)}


class Backtest(Explored, frozen=True):
    bulk = ("markets", "warnings", "next")
    params: Params
    metrics: Metrics
    score: float
    events: int
    open_trade: bool
    trades_file: str


class Ranked(BaseModel, frozen=True):
    params: Params
    metrics: Metrics
    score: float
    events: int


class Sweep(Explored, frozen=True):
    """`luck_score` is the best score that worthless rules would reach over all of the market's attempts."""

    bulk = ("markets", "top", "warnings", "next")
    variants: int
    rank_by: Ranking
    top: list[Ranked]
    luck_score: float
    device: str
    seconds: float

    def leaner(self) -> Iterator[dict[str, Any]]:
        yield from super().leaner()
        if self.markets:  # a market outranks all but the first leaders
            yield from ({"top": self.top[:count]} for count in (10, 7, 5, 3))


class DryRun(Result, TrainingResult, frozen=True):
    bulk = ("markets", "warnings", "reasons")
    warnings: list[Note]
    dry_run: bool = True
    would_open: bool


class Proved(Result, Proof, frozen=True):
    bulk = ("markets", "warnings", "reasons")
    report_file: str
    trades_file: str | None
    warnings: list[Note] = Field(default_factory=list)
    notice: str

    def leaner(self) -> Iterator[dict[str, Any]]:
        yield {"markets": _rounded(self.markets)}
        yield {"next": self.next[:1]}  # each export offers the next market's
        yield {
            "gates": [gate.model_copy(update={"meaning": "Passed."}) if gate.passed else gate for gate in self.gates]
        }


class ProofLine(BaseModel, frozen=True):
    proof_id: str
    name: str
    dataset: str
    verdict: Verdict
    seal_opened: bool
    z: float | None
    sharpe: float | None
    net_return: float | None
    attempts: int


class Proofs(Result, frozen=True):
    bulk = ("proofs",)
    proofs: list[ProofLine]
    total: int


class Recheck(Result, frozen=True):
    proof_id: str
    verdict: Verdict
    fresh_bars: int
    window: Period | None = None
    metrics: Metrics | None = None
    buy_and_hold: Performance | None = None
    z: float | None = None
    reading: str


class Export(Result, frozen=True):
    """`bars_needed` is the history that the chart must hold, counted from `first_bar` to the window's end."""

    bulk = ("pine", "warnings", "steps")
    export_id: str
    judged: bool
    verdict: Verdict | None
    dataset: str
    window: Period
    first_bar: str
    bars_needed: int
    script_fingerprint: str
    data_fingerprint: str
    attempts: Attempts
    pine_file: str
    steps: list[str]
    warnings: list[Note]
    pine: str | None


class Compared(Result, frozen=True):
    bulk = ("differences",)
    match: bool
    matched: int
    lab_trades: int
    tradingview_trades: int
    differences: list[dict[str, Any]]
    diagnosis: str
    display_zone: str | None
