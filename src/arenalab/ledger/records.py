"""The rows of the ledger. None is ever changed or deleted: a later row supersedes an earlier one."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

from arenalab.core.bars import NO_DIVIDENDS, Bars, Costs, named_if_set

State = Literal["open", "running", "finished", "abandoned"]
NodeOutcome = Literal["kept", "few_events", "no_edge", "failed_validation", "no_better", "over_limit"]
TradedSide = Literal["long", "short", "both"]
Change = Literal["builtin", "import", "update", "set", "replace", "remove"]
_LATER_COSTS = ("point_value", "fee_per_unit", "slippage_bps", "spread_bps", "long_carry_bps", "short_carry_bps")


@dataclass(frozen=True, kw_only=True)
class Record:
    """A row of the table named by `table`. `id` and `created` are set when the row is appended."""

    table: ClassVar[str]
    id: int = 0
    created: str = ""


@dataclass(frozen=True, kw_only=True)
class Version(Record):
    """A dataset as it stood after one change. `fingerprint` names its bar file.

    `first` and `last` are the opens of its first and last bars, in seconds since 1970. The settings after `origin`
    are those of `Costs` and `Bars`, and are None where they have their default. `dividends` is a fingerprint.

    `seams` are the opens of the bars at which two files were joined with no overlap, with spaces between.
    `swapped_until` is the end of a file that replaced explored bars and does not follow their prices.
    """

    table = "datasets"
    symbol: str
    timeframe: str
    change: Change
    timezone: str
    fee_bps: float
    slippage_ticks: int
    tick: float
    qty_step: float
    fingerprint: str
    bars: int
    first: int
    last: int
    origin: str
    point_value: float | None = None
    fee_per_unit: float | None = None
    slippage_bps: float | None = None
    spread_bps: float | None = None
    long_carry_bps: float | None = None
    short_carry_bps: float | None = None
    day_starts: int | None = None
    closes_at: int | None = None
    dividends: str | None = None
    seams: str | None = None
    swapped_until: int | None = None
    derived_from: str | None = None  # the timeframe of the same symbol from which its bars are built
    closes_only: int | None = None  # 1 for a series of closes, which rules may read but not trade

    @classmethod
    def of(cls, symbol: str, change: Change, bars: Bars, costs: Costs, origin: str) -> "Version":
        return cls(
            symbol=symbol,
            timeframe=str(bars.timeframe),
            change=change,
            timezone=bars.timezone,
            fingerprint=bars.fingerprint,
            bars=len(bars),
            first=int(bars.time[0]),
            last=int(bars.time[-1]),
            origin=origin,
            fee_bps=costs.fee_bps,
            slippage_ticks=costs.slippage_ticks,
            tick=costs.tick,
            qty_step=costs.qty_step,
            day_starts=bars.day_starts or None,
            closes_at=bars.closes_at,
            dividends=bars.dividends_fingerprint,
        ).with_costs(costs)

    def with_bars(self, bars: Bars) -> "Version":
        """This version with other bars, and their timeframe and clock."""
        names = ("timeframe", "timezone", "fingerprint", "bars", "first", "last", "dividends")
        other = Version.of(self.symbol, self.change, bars, self.costs, self.origin)
        return replace(self, **{name: getattr(other, name) for name in names})

    def with_costs(self, costs: Costs) -> "Version":
        """This version with other costs."""
        cells: dict[str, Any] = {**vars(costs), **dict.fromkeys(_LATER_COSTS), **costs.later_fields()}
        return replace(self, **cells)

    def key_parts(self) -> list[object]:
        """What the ledger's keys hold of its bars besides their fingerprint and time zone."""
        dividends = self.dividends != NO_DIVIDENDS and self.dividends
        return named_if_set(day_starts=self.day_starts, closes_at=self.closes_at, dividends=dividends)

    @property
    def dataset(self) -> str:
        return f"{self.symbol}:{self.timeframe}"

    @property
    def costs(self) -> Costs:
        later = {name: value for name in _LATER_COSTS if (value := getattr(self, name)) is not None}
        return Costs(self.fee_bps, self.slippage_ticks, self.tick, self.qty_step, **later)


@dataclass(frozen=True, kw_only=True)
class Twin(Record):
    """Two symbols that are one market, or that the user has parted.

    A parting has the ids of the home's last seal and last opening at that time. Each symbol keeps the other's up to
    those.
    """

    table = "twins"
    symbol: str
    twin: str
    parted_at_seal: int | None = None
    parted_at_opening: int | None = None


@dataclass(frozen=True, kw_only=True)
class Seal(Record):
    """Where a market's sealed period begins (`sealed_from`, in seconds since 1970), or None for no seal.

    `share` is the fraction of the history that was to be sealed. A breach is a span of time that had already been
    explored when the seal came to cover it.
    """

    table = "seals"
    symbol: str
    cause: Literal["import", "clock", "reseal", "unseal"]
    sealed_from: int | None
    share: float
    breach_since: int | None = None
    breach_until: int | None = None


@dataclass(frozen=True, kw_only=True)
class Batch(Record):
    """New attempts in one context (the same bars, dates and costs). See `ledger.attempts`.

    `in_context` and `in_symbol` are running totals that include this batch.
    """

    table = "attempts"
    symbol: str
    context: str
    shape: str
    count: int
    in_context: int
    in_symbol: int
    since: int
    until: int
    hashes: bytes = b""
    pool: bytes = b""
    formula: bytes | None = None  # a packed `HashFormula`, in place of `hashes`


@dataclass(frozen=True, kw_only=True)
class Opening(Record):
    """One use of a market's sealed period, from `since` to `until`.

    `choice` is a key of the variant, bars and costs that were run, so the same choice never opens the seal twice.
    `number` counts the market's openings from 1.
    """

    table = "openings"
    symbol: str
    choice: str
    number: int
    version: int
    since: int
    until: int


@dataclass(frozen=True, kw_only=True)
class RecheckView(Record):
    """Records that a recheck has seen a market's bars up to `until`, without an opening."""

    table = "looks"
    symbol: str
    until: int


@dataclass(frozen=True, kw_only=True)
class Document(Record):
    """A text that callers name by its key: a script, or the JSON of an export."""

    table = "documents"
    kind: Literal["script", "export"]
    key: str
    body: str


@dataclass(frozen=True, kw_only=True)
class StoredProof(Record):
    """A proof, and the curves and grid behind its report, both as JSON."""

    table = "proofs"
    key: str
    body: str
    evidence: str


@dataclass(frozen=True, kw_only=True)
class Session(Record):
    """A research session as it stood after one change of state.

    `datasets` has their ids, with spaces between. A cost is raised to a dataset's own where that is higher.
    A running one stops at `deadline` (seconds since 1970) or when the session's attempts reach `attempt_limit`.
    `problem` says why a search stopped early. The fields after it are the limits that its rules must keep.
    """

    table = "sessions"
    key: str
    datasets: str
    goal: str
    fee_bps: float
    slippage_ticks: int
    state: State
    deadline: float | None = None
    attempt_limit: int | None = None
    seed: int | None = None
    problem: str | None = None
    max_drawdown: float | None = None
    side: TradedSide | None = None
    min_trades_per_year: float | None = None
    max_trades_per_year: float | None = None
    foreground: int | None = None  # 1 for a search in a terminal, which ends with its process and is never resumed
    device: str | None = None  # where a search sweeps its generations; None is `auto`
    patience: int | None = None  # a search stops after so many attempts in a row without a clearly better rule

    @property
    def ids(self) -> list[str]:
        return self.datasets.split()

    @property
    def symbols(self) -> list[str]:
        return [name.rpartition(":")[0] for name in self.ids]

    @property
    def live(self) -> bool:
        return self.state in ("open", "running")


@dataclass(frozen=True, kw_only=True)
class Node(Record):
    """One script in a research session's tree, with its best variant.

    Nodes are numbered from 1, and `root` is the first node of this one's branch. `step` is the step of the Lab's own
    search, or None for a submitted script. `score` is after the penalty for the rule's `parts`. `in_session` and
    `in_market` are the attempts so far. The last three are its training figures, which older nodes lack.
    """

    table = "nodes"
    session: str
    number: int
    parent: int | None
    root: int
    step: int | None
    grid: str
    script: str
    params: str
    note: str
    score: float
    parts: int
    validation: float
    expected_events: float
    outcome: NodeOutcome
    in_session: int
    in_market: int
    net_return: float | None = None
    max_drawdown: float | None = None
    trades_per_year: float | None = None

    @property
    def kept(self) -> bool:
        return self.outcome == "kept"


@dataclass(frozen=True, kw_only=True)
class Freed(Record):
    """Records that the bars of a replaced or removed history were let go. `version` is the id of its last version."""

    table = "freed"
    version: int


@dataclass(frozen=True, kw_only=True)
class Follow(Record):
    """Records that a proof is followed, with a row for each symbol that its rule reads.

    `shut` is 1 if it opened no seal.
    `fresh` and `unstored` are those of `judge.following.ForwardStart`, from the twins and related markets that were
    `known` then (symbols with spaces between). `version` is the id of the home's newest dataset version at that time.
    """

    table = "follows"
    proof: str
    symbol: str
    shut: int
    version: int
    fresh: int
    unstored: int
    known: str


@dataclass(frozen=True, kw_only=True)
class StoredRun(Record):
    """A backtest, a sweep or another run on training bars, for the history. It counts nothing.

    `datasets` has their ids, with spaces between, and `body` is the JSON of `api.history.Run`.
    """

    table = "runs"
    key: str
    kind: str
    datasets: str
    body: str


TABLES = tuple(kind.table for kind in Record.__subclasses__())
