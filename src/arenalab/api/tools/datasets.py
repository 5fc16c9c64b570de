"""Operations on datasets: list, import, fetch and write out."""

import re
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from arenalab.api.arguments import Number, ShortText
from arenalab.api.context import Context
from arenalab.api.csv_files import write_bars
from arenalab.api.results import Call, Result
from arenalab.api.tools.guide import SAMPLE
from arenalab.core.bars import Bars, plain
from arenalab.core.errors import Code, LabError, Note, quoted
from arenalab.core.times import YEAR, Timeframe, iso, zone_name
from arenalab.data import datasets, importing, seal
from arenalab.data.datasets import Dataset
from arenalab.data.importing import NewBars
from arenalab.data.settings import Settings

_FEWEST_SEALED = 100  # 20 separate bets at least 5 bars apart
_EVEN_ODDS = 3.3  # yearly Sharpe of skill times the root of the sealed years; see docs/judge.md

Symbol = Annotated[ShortText, Field(description="The market's name, such as BTCUSDT.")]
BarLength = Annotated[ShortText, Field(description="The bars' length, such as 15m, 4h or 1d.")]
OptionalBarLength = Annotated[
    ShortText | None, Field(description="Such as 15m, 4h or 1d. Default: read from the file.")
]
Timezone = Annotated[
    ShortText | None,
    Field(
        description="The market's clock, and the zone of times that name none: America/New_York, -05:00. Default UTC."
    ),
]
DateOrder = Annotated[Literal["dmy", "mdy"] | None, Field(description="For dates such as 01/02/2024.")]
Stamp = Annotated[Literal["open", "close"], Field(description="Which end of its bar a time names. Default open.")]
BadRows = Annotated[Literal["refuse", "drop"], Field(description="What to do with impossible bars. Default refuse.")]
Source = Annotated[
    ShortText, Field(description="binance; yfinance for shares; or an exchange's ccxt id, such as bybit.")
]
Since = Annotated[
    ShortText | None,
    Field(description="The first bar wanted, ISO 8601 UTC. Default: all newer bars, or a long history."),
]
Holdout = Annotated[
    Annotated[Number, Field(ge=0, le=0.9)] | None,
    Field(description="The share to seal on a new market, up to 0.9; 0 for no seal. Default 0.3."),
]
_Step = Annotated[Number, Field(ge=1e-15, le=1e9)]
Tick = Annotated[_Step | None, Field(description="The smallest price step. Default: what the training prices show.")]
QtyStep = Annotated[
    _Step | None, Field(description="The smallest quantity step. Default: 1 if closed at weekends, else 0.0001.")
]
Replace = Annotated[bool, Field(description="Swap the stored bars for these. The seal, count and proofs stay.")]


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


def info(context: Context, dataset: Dataset) -> DatasetInfo:
    version, market, sealed = dataset.version, dataset.market, dataset.sealed_bars(context.ledger)
    return DatasetInfo(
        id=dataset.id,
        symbol=version.symbol,
        timeframe=version.timeframe,
        training_bars=version.bars - sealed,
        sealed_bars=sealed,
        start=iso(version.first),
        sealed_from=None if market.sealed_from is None else iso(market.sealed_from),
        end=iso(version.last),
        synthetic=dataset.synthetic,
        builtin=dataset.builtin,
        attempts=market.attempts(context.ledger),
        openings=market.openings(context.ledger),
        timezone=version.timezone,
        fingerprint=version.fingerprint,
        **asdict(version.costs),
    )


def listing(context: Context) -> Datasets:
    found = [info(context, dataset) for dataset in datasets.listed(context.ledger)]
    own = sum(not each.builtin for each in found)
    return Datasets(
        summary=f"There are {len(found)} datasets: {own} of the user's own and {len(found) - own} built in.",
        datasets=found,
        next=[Call.to("validate_sandbox_strategy", script=SAMPLE)],
    )


def import_file(
    context: Context,
    path: str,
    symbol: str,
    timeframe: str | None,
    reading: dict[str, str | None],
    chosen: Settings | None = None,
    holdout: float | None = None,
    swap: bool = False,
) -> Imported:
    """`reading` has the file's options. The arguments after it come from the command line only."""
    from arenalab.data.loaders import ReadOptions, read_bars

    symbol, zone, notes = importing.clean_symbol(symbol), reading["timezone"], []
    known = [each.timezone for each in datasets.current(context.ledger).values() if each.symbol == symbol]
    if zone is None and known and known[-1] != "UTC":
        zone = known[-1]
        message = (
            f"{symbol} keeps its clock in {zone}, so times that name no zone were read in it. timezone changes that."
        )
        notes.append(Note("data.timezone_inherited", message))
    given: dict[str, Any] = {
        **reading,
        "timezone": zone,
        "timeframe": None if timeframe is None else Timeframe.parse(timeframe),
    }
    read = read_bars(user_path(path), ReadOptions(symbol, **given), context.progress)
    origin, named = f"the file {quoted(user_path(path).name, 80)}", reading["timezone"] is not None
    arrival = NewBars(symbol, read.bars, origin, named, chosen=chosen or Settings(), holdout=holdout, replace=swap)
    return stored(context, arrival, [*notes, *read.notes])


def fetch(context: Context, source: str, symbol: str, timeframe: str, since: int | None) -> Imported:
    from arenalab.data.sources import fetch_bars

    name, length = importing.clean_symbol(symbol), Timeframe.parse(timeframe)
    earlier = datasets.current(context.ledger).get(f"{name}:{length}")
    if since is None and earlier and earlier.change != "remove":
        since = earlier.last - 10 * length.seconds  # a few stored bars again, to see that the source still agrees
    fetched = fetch_bars(source, name, length, since, context.progress)
    suggested = Settings(fetched.fee_bps, None, fetched.tick, fetched.qty_step)
    arrival = NewBars(name, fetched.reading.bars, fetched.origin, suggested=suggested)
    return stored(context, arrival, list(fetched.reading.notes))


def stored(context: Context, arrival: NewBars, notes: list[Note]) -> Imported:
    context.progress.check()
    dataset, more = importing.store(context.ledger, arrival)
    return described(context, dataset, "is stored", [*(_discreet(note, dataset) for note in notes), *more])


def _discreet(note: Note, dataset: Dataset) -> Note:
    """Of a price jump in the sealed part, say only that there is one. The reader cannot know where the seal is."""
    when, seal = re.search(r" at (\S+Z)", note.message), dataset.market.sealed_from
    sealed = note.code == "data.price_jump" and when and seal is not None and when[1] >= iso(seal)
    return replace(note, message=note.message.replace(when[0], "")) if sealed and when else note


def described(context: Context, dataset: Dataset, state: str, notes: list[Note] | None = None) -> Imported:
    shown = info(context, dataset)
    seal = f"{shown.sealed_bars:,} sealed from {shown.sealed_from}" if shown.sealed_from else "no seal"
    return Imported(
        summary=f"{shown.id} {state}, with {shown.training_bars:,} training bars and {seal}.",
        dataset=shown,
        notes=[*(notes or []), *_outlook(dataset, shown)],
        next=[Call.to("list_sandbox_datasets"), Call.to("start_here")],
    )


def _outlook(dataset: Dataset, shown: DatasetInfo) -> Iterator[Note]:
    """The terms that will be assumed, and what a proof can hope for here."""
    yield Note(
        "data.costs",
        f"Runs assume a fee of {plain(shown.fee_bps)} bps a side, {shown.slippage_ticks} ticks of slippage, a tick of "
        f"{plain(shown.tick)} and a quantity step of {plain(shown.qty_step)}, on {shown.timeframe} bars with "
        "the clock in "
        f"{shown.timezone}. To change them: arenalab data set {shown.id} --fee-bps X --slippage-ticks N --tick X "
        "--qty-step X --timezone Z",
    )
    seal, bars = dataset.market.sealed_from, dataset.version.bars
    if seal is None:
        yield Note("data.unsealed", "With no seal, all bars can be explored and exported, and no proof can survive.")
        return
    if shown.sealed_bars < 0.9 * dataset.market.seals[-1].share * bars - 1:
        message = f"The market keeps its seal, so only {shown.sealed_bars:,} of these {bars:,} bars are sealed."
        yield Note("data.seal_short", message)
    years = (dataset.version.last - seal) / YEAR
    if shown.sealed_bars < _FEWEST_SEALED:
        message = f"The history is too short for any proof to survive: that takes {_FEWEST_SEALED} sealed bars or more."
        yield Note("data.too_short_to_prove", message)
    elif years < 3:
        sharpe = _EVEN_ODDS / years**0.5
        message = (
            f"With {years:.2g} sealed years, a rule needs a yearly Sharpe near {sharpe:.1f} for even odds to survive."
        )
        yield Note("data.short_history", message)


def user_path(text: str) -> Path:
    """A path that a user gave, made absolute."""
    try:
        if "\0" in text:
            raise ValueError(text)
        return Path(text).expanduser().absolute()
    except (ValueError, RuntimeError):
        raise LabError(Code.INVALID_ARGUMENT, f"{quoted(text)} is not a path.", "Give the file's full path.") from None


def write_training(context: Context, name: str, path: str) -> Written:
    dataset = datasets.find(context.ledger, name)
    bars: Bars = dataset.training(context.ledger)
    file = write_bars(user_path(path), bars)
    summary = f"Wrote the {len(bars):,} training bars of {dataset.id} to {file}."
    return Written(summary=summary, file=str(file), bars=len(bars), next=[])


def change_settings(context: Context, name: str, settings: Settings, timezone: str | None) -> Imported:
    zone = timezone and zone_name(timezone)
    changed = importing.change_settings(context.ledger, datasets.find(context.ledger, name), settings, zone)
    return described(context, changed, "has these settings")


def remove(context: Context, name: str) -> Result:
    dataset = datasets.find(context.ledger, name)
    importing.remove(context.ledger, dataset)
    return Result(summary=f"{dataset.id} is removed; its market keeps its seal, count and proofs.", next=[])


def reseal(context: Context, name: str) -> Imported:
    seal.reseal(context.ledger, datasets.find(context.ledger, name))
    return described(context, datasets.find(context.ledger, name), "is sealed past every bar seen")


def unseal(context: Context, name: str) -> Imported:
    seal.unseal(context.ledger, datasets.find(context.ledger, name))
    return described(context, datasets.find(context.ledger, name), "is unsealed")
