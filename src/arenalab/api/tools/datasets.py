"""The operations on datasets: listing, importing, downloading and exporting them, and changing settings and seals."""

import hashlib
import json
import math
import re
import shutil
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

from arenalab.api.arguments import Number, ShortText
from arenalab.api.context import Context
from arenalab.api.csv_files import write_bars
from arenalab.api.results import Call, Result
from arenalab.api.tools.guide import SAMPLE
from arenalab.core.bars import further_costs, plain
from arenalab.core.errors import Code, LabError, Note, quoted
from arenalab.core.notices import counted
from arenalab.core.times import YEAR, Timeframe, iso, zone_name
from arenalab.data import datasets, derived, importing, parting, seal
from arenalab.data.datasets import Dataset
from arenalab.data.dated_notes import without_sealed_time
from arenalab.data.importing import NewBars
from arenalab.data.related_notes import shortening_notes
from arenalab.data.settings import Settings, infer_tick, time_of_day
from arenalab.judge.data_warnings import small_price_notes
from arenalab.judge.training_window import DateRange, TrainingWindow

_MIN_SEALED_BARS = 100  # room for 20 independent trades, 5 bars apart
# The yearly Sharpe ratio of hedged returns that survives half the time on one sealed year. It falls with the square
# root of the sealed years; see docs/judge.md.
_SHARPE_FOR_EVEN_ODDS = 3.3

Symbol = Annotated[ShortText, Field(description="The market's name, such as BTCUSDT.")]
BarLength = Annotated[ShortText, Field(description="The length of one bar, such as 15m, 4h or 1d.")]
OptionalBarLength = Annotated[
    ShortText | None, Field(description="The length of one bar, such as 15m, 4h or 1d. Default: read from the file.")
]
Timezone = Annotated[
    ShortText | None,
    Field(
        description="The market's time zone, such as America/New_York or -05:00. Times without a zone are read in "
        "it. Default UTC."
    ),
]
DateOrder = Annotated[
    Literal["dmy", "mdy", "ymd"] | None,
    Field(description="Whether a date such as 01/02/24 has the day first (dmy), the month (mdy) or the year (ymd)."),
]
Stamp = Annotated[
    Literal["open", "close"] | None,
    Field(description="Whether a row's time is when its bar opens (as usual) or closes."),
]
FileOrFolder = Annotated[
    str, Field(min_length=1, max_length=4096, description="The absolute path of a file, a folder or a pattern with *.")
]
FileSymbol = Annotated[
    ShortText | None, Field(description="The market's name, such as BTCUSDT. Default for a folder: each file's name.")
]


def _parse_columns(value: Any) -> Any:
    """Columns come as an object, as its JSON text, or as `open=2,close=Last`. A column's number may be a number."""
    if isinstance(value, str):
        pairs = (part.partition("=")[::2] for part in re.split(r",(?=\s*\w+\s*=)", value))
        value = json.loads(value) if value.lstrip().startswith("{") else dict(pairs)
    if not isinstance(value, dict):
        return value
    return {str(role).strip().lower(): str(name).strip() for role, name in value.items()}


Columns = Annotated[
    dict[str, ShortText] | None,
    BeforeValidator(_parse_columns),
    Field(description='Column names or numbers, if an error asks for them, such as {"close": "Last"}.'),
]
ClosesOnly = Annotated[bool, Field(description="Store closes alone, which ON can read but no rule can trade.")]
BadRows = Annotated[
    Literal["refuse", "drop"],
    Field(description="Whether an impossible bar refuses the whole file or is dropped. Default refuse."),
]
Source = Annotated[
    ShortText,
    Field(
        description="Where to download from: binance, yfinance (for shares), or an exchange's ccxt id, such as bybit."
    ),
]
Since = Annotated[
    ShortText | None,
    Field(
        description="The first bar to download, in ISO 8601 UTC. Default: all bars after the stored ones, or a long "
        "history."
    ),
]
Holdout = Annotated[
    Annotated[Number, Field(ge=0, le=0.9)] | None,
    Field(description="The share of a new market's bars to seal, up to 0.9. With 0 there is no seal. Default 0.3."),
]
_Step = Annotated[Number, Field(ge=1e-15, le=1e9)]
Tick = Annotated[_Step | None, Field(description="The smallest price step. Default: inferred from the training bars.")]
QtyStep = Annotated[
    _Step | None,
    Field(description="The smallest quantity step. Default: 1 for a market that closes at weekends, otherwise 0.0001."),
]
Replace = Annotated[
    bool, Field(description="Replace the stored bars with the file's. The seal, attempts and proofs stay.")
]


class DatasetLine(BaseModel, frozen=True):
    """A dataset in brief.

    `start` and `end` are the opens of its first and last bars, in ISO 8601 UTC. `attempts` and `openings` are those of
    its market; `openings` counts only those against the present seal.
    """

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


class DatasetBasics(DatasetLine, frozen=True):
    """A dataset with its main settings. `tick` is a price step, and `fee_bps` is charged on each side of a trade."""

    builtin: bool
    timezone: str
    tick: float
    qty_step: float
    fee_bps: float
    slippage_ticks: int


class DatasetInfo(DatasetBasics, frozen=True):
    """A dataset with all its settings. The further costs are those of `Costs`.

    `day_starts` and `closes_at` are times on the market's clock, such as `17:00`.
    """

    dividends_known: bool = False
    point_value: float = 1.0
    fee_per_unit: float = 0.0
    slippage_bps: float = 0.0
    spread_bps: float = 0.0
    long_carry_bps: float = 0.0
    short_carry_bps: float = 0.0
    day_starts: str | None = None
    closes_at: str | None = None
    derived_from: str | None = None
    closes_only: bool = False


class Datasets(Result, frozen=True):
    """The list of datasets.

    A list that is too long leaves out each dataset's further settings, and then its main ones. If it is still too long
    it is cut, and `all_ids` names every dataset.
    """

    cut_fields = ("datasets", "all_ids")
    datasets: list[DatasetInfo] | list[DatasetBasics] | list[DatasetLine]
    all_ids: list[str] | None = None

    def reductions(self) -> Iterator[dict[str, Any]]:
        yield {"datasets": [DatasetBasics(**dict(each)) for each in self.datasets]}
        yield {"datasets": [DatasetLine(**dict(each)) for each in self.datasets]}
        yield {"all_ids": [each.id for each in self.datasets]}


class Imported(Result, frozen=True):
    """A dataset after an import or another change, with notes on what was assumed."""

    cut_fields = ("notes",)
    dataset: DatasetInfo
    notes: list[Note]


class Written(Result, frozen=True):
    """The CSV file that was written, and its number of bars."""

    file: str
    bars: int
    warnings: list[Note]


def _dataset_info(context: Context, dataset: Dataset) -> DatasetInfo:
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
        dividends_known=version.dividends is not None,
        day_starts=time_of_day(version.day_starts),
        closes_at=time_of_day(version.closes_at),
        derived_from=version.derived_from and f"{version.symbol}:{version.derived_from}",
        closes_only=bool(version.closes_only),
        **asdict(version.costs),
    )


@dataclass(frozen=True)
class FileOptions:
    """How to read a file of bars, as the call gives it. None leaves the choice to the loader."""

    timeframe: str | None
    timezone: str | None
    date_order: Literal["dmy", "mdy", "ymd"] | None
    stamp: Literal["open", "close"] | None
    bad_rows: Literal["refuse", "drop"]
    encoding: str | None
    columns: dict[str, str] | None = None
    closes_only: bool = False


def list_datasets(context: Context) -> Datasets:
    """Describe every dataset in the home, and the built-in ones."""
    infos = [_dataset_info(context, dataset) for dataset in datasets.listed(context.ledger)]
    builtin = sum(info.builtin for info in infos)
    return Datasets(
        summary=f"The Lab has {counted(len(infos), 'dataset')}: "
        f"{len(infos) - builtin:,} imported and {builtin} built in.",
        datasets=infos,
        next=[Call.to("validate_sandbox_strategy", script=SAMPLE)],
    )


def read_file(context: Context, file: Path, symbol: str, options: FileOptions) -> tuple[NewBars, list[Note]]:
    """The bars of one file, ready for `store`, with the notes of reading it."""
    from arenalab.data.loaders import ReadOptions, read_bars

    symbol, timezone, notes = importing.clean_symbol(symbol), options.timezone, []
    stored_zones = [each.timezone for each in datasets.current(context.ledger).values() if each.symbol == symbol]
    if timezone is None and stored_zones and stored_zones[-1] != "UTC":
        timezone = stored_zones[-1]
        message = (
            f"{symbol} is already stored with the time zone {timezone}, so times without a zone were read in it. "
            "Set timezone to use another."
        )
        notes.append(Note("data.timezone_inherited", message))
    read_options = ReadOptions(
        symbol,
        timeframe=None if options.timeframe is None else Timeframe.parse(options.timeframe),
        timezone=timezone,
        date_order=options.date_order,
        stamp=options.stamp,
        bad_rows=options.bad_rows,
        encoding=options.encoding,
        columns=options.columns or {},
        closes_only=options.closes_only,
    )
    loaded = read_bars(file, read_options, context.progress)
    origin, zone_given = f"the file {quoted(file.name, 80)}", options.timezone is not None
    return NewBars(symbol, loaded.bars, origin, zone_given, closes_only=options.closes_only), [*notes, *loaded.notes]


def fetch(context: Context, source: str, symbol: str, timeframe: str, since: int | None) -> Imported:
    """Download bars and store them. `since` is in seconds since 1970; None continues from the stored bars."""
    from arenalab.data.sources import fetch_bars

    symbol, bar_length = importing.clean_symbol(symbol), Timeframe.parse(timeframe)
    stored = datasets.current(context.ledger).get(f"{symbol}:{bar_length}")
    if since is None and stored and stored.change != "remove" and not stored.derived_from:
        since = stored.last - 10 * bar_length.seconds  # overlap a little, to check that the source still agrees
    fetched = fetch_bars(source, symbol, bar_length, since, context.progress)
    suggested = Settings(fetched.fee_bps, None, fetched.tick, fetched.qty_step, closes_at=fetched.closes_at)
    new_bars = NewBars(symbol, fetched.reading.bars, fetched.origin, suggested=suggested)
    return store(context, new_bars, list(fetched.reading.notes))


def store(context: Context, new_bars: NewBars, loader_notes: list[Note]) -> Imported:
    """Store bars that were read or fetched, and describe their dataset."""
    from arenalab.data.clock import correct_clock

    context.progress.check()
    corrects = new_bars.names_zone and not new_bars.replace
    clock_notes = correct_clock(context.ledger, new_bars.symbol, new_bars.bars) if corrects else []
    dataset, store_notes = importing.store(context.ledger, new_bars)
    if dataset.version.tick == new_bars.suggested.tick:
        dataset, tick_notes = _with_tick_of_history(context, dataset)
        store_notes += tick_notes
    store_notes += [*clock_notes, *small_price_notes(context.ledger, dataset)]
    first_sealed = dataset.first_sealed(context.ledger)
    notes = [*(without_sealed_time(note, first_sealed) for note in loader_notes), *store_notes]
    return _dataset_result(context, dataset, "is stored", notes)


def _with_tick_of_history(context: Context, dataset: Dataset) -> tuple[Dataset, list[Note]]:
    """The dataset with a finer tick, if its training bars lie off the tick that the exchange has today."""
    old = dataset.version
    tick = infer_tick(dataset.training(context.ledger))
    if tick >= old.tick:
        return dataset, []
    settings = Settings(tick=tick, slippage_ticks=math.ceil(round(old.slippage_ticks * old.tick / tick, 6)))
    message = (
        f"Older prices lie between the source's present ticks of {plain(old.tick)}, so the tick is {plain(tick)}, as "
        "the training bars show it. Rounding stops and targets to the coarser tick would flatter a rule."
    )
    return importing.change_settings(context.ledger, dataset, settings, None), [Note("data.finer_tick", message)]


def _dataset_result(context: Context, dataset: Dataset, change: str, notes: list[Note] | None = None) -> Imported:
    """The result of a change to a dataset. `change` follows the dataset's id in the summary, as in `is stored`.

    Datasets that are derived from it follow the change.
    """
    derived.refresh(context.ledger, dataset.market)
    info = _dataset_info(context, dataset)
    sealed = f"{counted(info.sealed_bars, 'sealed bar')} from {info.sealed_from}" if info.sealed_from else "no seal"
    return Imported(
        summary=f"{info.id} {change}, with {counted(info.training_bars, 'training bar')} and {sealed}.",
        dataset=info,
        notes=[*(notes or []), *_dataset_notes(dataset, info)],
        next=[Call.to("list_sandbox_datasets"), Call.to("start_here")],
    )


def _dataset_notes(dataset: Dataset, info: DatasetInfo) -> Iterator[Note]:
    """Notes on the costs that runs will use, and on whether the sealed period is long enough for a proof."""
    further = ", ".join(further_costs(vars(dataset.version.costs)))
    if info.closes_only:
        yield Note("data.closes_only", "The dataset holds closes alone. Rules can read it with ON, but not trade it.")
        return
    yield Note(
        "data.costs",
        f"Backtests and proofs will use a fee of {plain(info.fee_bps)} {'bp' if info.fee_bps == 1 else 'bps'} a side "
        f"(1 bp = 0.01%), {counted(info.slippage_ticks, 'tick')} of slippage, a tick of {plain(info.tick)} and a "
        f"quantity step of {plain(info.qty_step)}, on {info.timeframe} bars in the time zone {info.timezone}. "
        f"{f'It also has {further}. ' if further else ''}"
        f"To change any of them, run: arenalab data set {info.derived_from or info.id} "
        "--fee-bps X --slippage-ticks N --tick X --qty-step X --timezone Z",
    )
    sealed_from, bars = dataset.market.sealed_from, dataset.version.bars
    if sealed_from is None:
        message = "The market has no seal, so all its bars can be explored and exported, but no proof can survive."
        yield Note("data.unsealed", message)
        return
    if info.sealed_bars < 0.9 * dataset.market.seals[-1].share * bars - 1:
        message = (
            f"The market already has a seal, which does not move, so the sealed period holds only {info.sealed_bars:,} "
            f"of this dataset's {counted(bars, 'bar')}."
        )
        yield Note("data.seal_short", message)
    years = (dataset.version.last - sealed_from) / YEAR
    if info.sealed_bars < _MIN_SEALED_BARS:
        message = (
            f"The history is too short for any proof to survive: that needs at least {_MIN_SEALED_BARS} sealed bars."
        )
        yield Note("data.too_short_to_prove", message)
    elif years < 3:
        length = f"{years:.2g}"
        message = (
            f"The sealed period is only {length} {'year' if length == '1' else 'years'} long. A rule needs a yearly "
            f"Sharpe ratio of about {_SHARPE_FOR_EVEN_ODDS / years**0.5:.1f} to have an even chance of surviving."
        )
        yield Note("data.short_history", message)


def user_path(text: str) -> Path:
    """A path as the user typed it, made absolute and with `~` expanded."""
    try:
        if "\0" in text:
            raise ValueError(text)
        return Path(text).expanduser().absolute()
    except (ValueError, RuntimeError):
        raise LabError(
            Code.INVALID_ARGUMENT, f"{quoted(text)} is not a valid path.", "Give the file's full path."
        ) from None


def write_training(context: Context, name: str, path: str) -> Written:
    """Write a dataset's training bars to a CSV file, which counts as showing them. Sealed bars are never written."""
    dataset = context.dataset(None, name)
    training = TrainingWindow.of(context.ledger, dataset, DateRange(), dataset.version.costs)
    bars, warnings = training.bars, shortening_notes(context.ledger, [dataset])
    training.show(context.ledger)
    file = user_path(path)
    before = file.read_bytes() if file.is_file() else None
    if before is not None:  # it may be the file that was imported, with the only copy of the sealed bars
        backup = file.with_name(f"{file.stem}.{hashlib.sha256(before).hexdigest()[:8]}.backup{file.suffix}")
        shutil.copyfile(file, backup)
    write_bars(file, bars)
    if before == file.read_bytes():
        backup.unlink()
    elif before is not None:
        warnings = [*warnings, Note("data.file_replaced", f"That file was there already. It is kept as {backup}.")]
    summary = f"Wrote {counted(len(bars), 'training bar')} of {dataset.id} to {file}."
    return Written(summary=summary, file=str(file), bars=len(bars), warnings=warnings, next=[])


def change_settings(context: Context, name: str, settings: Settings, timezone: str | None) -> Imported:
    """Change the settings that are not None."""
    zone = timezone and zone_name(timezone)
    dataset = datasets.find(context.ledger, name)
    if timeframe := dataset.version.derived_from:
        source = f"{dataset.version.symbol}:{timeframe}"
        message = f"{dataset.id} is derived from {source}, and has that dataset's settings."
        raise LabError(Code.INVALID_ARGUMENT, message, f"Change those of {source}.")
    changed = importing.change_settings(context.ledger, dataset, settings, zone)
    return _dataset_result(context, changed, "is unchanged" if changed.version == dataset.version else "is updated")


def derive(context: Context, name: str) -> Imported:
    """Build a longer timeframe of a stored symbol, unless that dataset is already there."""
    dataset = context.dataset(None, name)
    timeframe = dataset.version.derived_from
    change = f"is derived from {dataset.version.symbol}:{timeframe}" if timeframe else "is already stored"
    return _dataset_result(context, dataset, change)


def remove(context: Context, name: str) -> Result:
    """Take a dataset off the list."""
    dataset = datasets.find(context.ledger, name)
    importing.remove(context.ledger, dataset)
    derived.refresh(context.ledger, dataset.market)
    return Result(
        summary=f"{dataset.id} is removed, but its market keeps any seal, and its attempts and proofs.", next=[]
    )


def reseal(context: Context, name: str) -> Imported:
    """Move the seal of a dataset's market past every bar seen so far."""
    seal.reseal(context.ledger, datasets.find(context.ledger, name))
    return _dataset_result(context, datasets.find(context.ledger, name), "has a new seal after every bar seen so far")


def unseal(context: Context, name: str) -> Imported:
    """Remove the seal of a dataset's market."""
    seal.unseal(context.ledger, datasets.find(context.ledger, name))
    return _dataset_result(context, datasets.find(context.ledger, name), "is unsealed")


def part(context: Context, names: list[str]) -> Result:
    """Take datasets out of the market that they were wrongly joined to."""
    leaving = [datasets.find(context.ledger, name) for name in names]
    staying = parting.part(context.ledger, leaving)
    symbols = sorted({dataset.version.symbol for dataset in leaving})
    summary = (
        f"The market of {datasets.label(symbols)} is parted from that of {datasets.label(staying)}, and each keeps the "
        "seal, attempts and openings that they had together."
    )
    return Result(summary=summary, next=[])
