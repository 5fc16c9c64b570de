"""Operations on datasets: list, import, fetch and write out."""

import re
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from arenalab.api.context import Context
from arenalab.api.csv_files import write_bars
from arenalab.api.results import Call, DatasetInfo, Datasets, Imported, Written
from arenalab.api.tools.guide import SAMPLE
from arenalab.core.bars import Bars, plain
from arenalab.core.errors import Code, LabError, Note, quoted
from arenalab.core.times import YEAR, Timeframe, iso
from arenalab.data import datasets, importing
from arenalab.data.datasets import Dataset
from arenalab.data.importing import NewBars
from arenalab.data.settings import Settings

_FEWEST_SEALED = 100  # 20 separate bets at least 5 bars apart
_EVEN_ODDS = 3.3  # yearly Sharpe of skill times the root of the sealed years; see docs/judge.md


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
