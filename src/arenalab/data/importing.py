"""Stores new bars. The dataset, its twins and its seal reach the ledger together or not at all."""

import re
from dataclasses import dataclass, field, replace

from filelock import FileLock

from arenalab.core.bars import MAX_BARS, Bars, Costs
from arenalab.core.errors import Code, LabError, Note, quoted
from arenalab.core.home import Home
from arenalab.core.times import DAY, iso
from arenalab.data import builtin, files
from arenalab.data.comovement import Closes
from arenalab.data.datasets import Dataset, current, label
from arenalab.data.file_audit import damaged_versions
from arenalab.data.inheritance import fee_notes, inherited, with_markets_dividends
from arenalab.data.markets import Market
from arenalab.data.related_notes import import_notes
from arenalab.data.seal import place_seal, shared_seal
from arenalab.data.seams import with_seams
from arenalab.data.settings import Settings, inferred_costs
from arenalab.data.twins import twin_lag
from arenalab.data.updates import extended
from arenalab.ledger import histories
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Seal, Twin, Version

FEWEST_BARS = 10
_SYMBOL = re.compile(r"[\w^][\w.^=!&+:/-]{0,39}")


@dataclass(frozen=True)
class NewBars:
    """Bars to store, with where they came from (`origin`, in words).

    `names_zone` says that the caller gave a time zone. `suggested` are the costs that a download's source reports.
    `chosen`, `holdout` and `replace` come only from the command line, never from a tool.
    """

    symbol: str
    bars: Bars
    origin: str
    names_zone: bool = False
    suggested: Settings = field(default_factory=Settings)
    chosen: Settings = field(default_factory=Settings)
    holdout: float | None = None
    replace: bool = False
    closes_only: bool = False
    seams: tuple[int, ...] = ()  # where several files were joined with nothing to tie them, as in `Version.seams`


def clean_symbol(text: str) -> str:
    """The symbol as it is stored, with `_` for a space. It never becomes part of a path."""
    symbol = "_".join(text.upper().split())
    if not _SYMBOL.fullmatch(symbol) or ".." in symbol:
        hint = "Use up to 40 letters, digits and . _ - / : = ^ ! & +, such as BTCUSDT or BRK.B."
        raise LabError(Code.INVALID_ARGUMENT, f"{quoted(text)} is not a symbol.", hint)
    if symbol in builtin.SYMBOLS:
        raise LabError(Code.INVALID_ARGUMENT, f"{symbol} is a built-in market.", "Choose another symbol.")
    return symbol


def import_lock(home: Home) -> FileLock:
    """The lock under which datasets change, and under which their files are freed or copied."""
    return FileLock(home.root / "import.lock")


def store(ledger: Ledger, new: NewBars) -> tuple[Dataset, list[Note]]:
    """Add a dataset, or extend or replace the one with this id."""
    symbol, name = new.symbol, f"{new.symbol}:{new.bars.timeframe}"
    with import_lock(ledger.home):  # or two twins that arrive together would miss each other
        earlier = current(ledger).get(name)
        stored = earlier if earlier and earlier.change != "remove" and not earlier.derived_from else None
        bars, notes = _whole_history(ledger, new, stored)
        twins, unchecked = _twins(ledger, new, bars, stored)
        notes += _unchecked_notes(unchecked)
        shared = shared_seal(ledger, symbol, bars, twins) if new.holdout is None else None
        with ledger.transaction():
            seal = place_seal(ledger, symbol, bars, twins, new.holdout, shared[0] if shared else None)
            market = Market.of(ledger, symbol, *twins)
            bars = bars if stored else with_markets_dividends(ledger, market, bars)
            training = _training(name, bars, seal.sealed_from if seal else market.sealed_from)
            if stored and not new.replace:
                version = _version(new, stored, bars, stored.costs)
            else:
                version = new.suggested.applied_to(_version(new, stored, bars, inferred_costs(training)))
                version = inherited(ledger, market, version, training)
                version = replace(version, fee_bps=max(version.fee_bps, new.suggested.fee_bps or 0))
                notes += fee_notes(version.fee_bps, new.suggested.fee_bps) if new.chosen.fee_bps is None else []
                version = replace(version, qty_step=stored.qty_step) if stored else version
            version = with_seams(ledger, new.chosen.applied_to(version), earlier, new.bars)
            seams = sorted({*map(int, (version.seams or "").split()), *new.seams})
            version = replace(
                version, seams=" ".join(map(str, seams)) or None, closes_only=int(new.closes_only) or None
            )
            _write(ledger, bars, earlier, new.replace)
            if stored and replace(version, id=stored.id, created=stored.created, change=stored.change) == stored:
                version = stored
            else:
                version = ledger.append(version)
            for twin in twins:
                ledger.append(Twin(symbol=symbol, twin=twin))
            if seal:
                ledger.append(seal)
    dataset = Dataset.of(ledger, version)
    if shared:
        message = (
            f"These bars move with {shared[1]}, so they take its seal, {iso(shared[0])}. With another seal, exploring "
            "one of the two would shorten the other's sealed period."
        )
        notes.append(Note("data.seal_shared", message))
    return dataset, notes + _market_notes(new, twins, market, seal) + import_notes(ledger, dataset)


def change_settings(ledger: Ledger, dataset: Dataset, settings: Settings, timezone: str | None) -> Dataset:
    """Store new costs or a new clock. Bars, seal, count and proofs stay."""
    with import_lock(ledger.home):
        old = current(ledger)[dataset.id]
        changed = settings.applied_to(replace(old, timezone=timezone or old.timezone))
        return Dataset.of(ledger, old if changed == old else ledger.append(replace(changed, change="set")))


def remove(ledger: Ledger, dataset: Dataset) -> None:
    """Hide a dataset. Its bars stay on disk: proofs replay them, and they identify the market if it comes back."""
    with import_lock(ledger.home):
        ledger.append(replace(current(ledger)[dataset.id], change="remove"))


def _whole_history(ledger: Ledger, new: NewBars, stored: Version | None) -> tuple[Bars, list[Note]]:
    bars, notes = new.bars, list[Note]()
    if stored and not new.replace:
        if new.closes_only != bool(stored.closes_only):
            message = f"{stored.dataset} holds {'closes alone' if stored.closes_only else 'whole bars'}."
            hint = (
                "Set closes_only as in the first import, use another symbol, or run `arenalab data import --replace`."
            )
            raise LabError(Code.CONFLICT, message, hint)
        if new.names_zone and bars.timezone != stored.timezone:
            raise LabError(
                Code.CONFLICT,
                f"{stored.dataset} keeps its clock in {stored.timezone}, not {bars.timezone}.",
                "Leave timezone out. To correct the clock of intraday bars, import a file that is already stored again "
                "with the right timezone. `arenalab data set` and `arenalab data import --replace` change any clock.",
            )
        sealed_from = Market.of(ledger, stored.symbol).sealed_from
        bars, notes = extended(stored.dataset, files.read(ledger.home, stored), bars, sealed_from)
    if len(bars) < (fewest := 2 if new.holdout == 0 else FEWEST_BARS):
        message = f"A dataset needs at least {fewest} bars, and this one has {len(bars)}."
        raise LabError(Code.TOO_SHORT, message, "Import a longer history. A proof needs thousands of bars.")
    if len(bars) > MAX_BARS:
        message = f"A dataset holds at most {MAX_BARS:,} bars, and this one would have {len(bars):,}."
        raise LabError(Code.REQUEST_TOO_LARGE, message, "Use a longer timeframe or a shorter history.")
    return bars, notes


def _twins(ledger: Ledger, new: NewBars, bars: Bars, stored: Version | None) -> tuple[list[str], list[str]]:
    """Other symbols whose bars these track, even bars that were replaced or removed since.

    The second list has the ids of the datasets that could not be compared, because their files are damaged.
    """
    market, latest, closes = Market.of(ledger, new.symbol), current(ledger), Closes.of(bars)
    own, twins, unchecked = market.symbols, [], []
    skipped = (
        builtin.SYMBOLS | (own if stored else set()) | (market.former_twins if stored and not new.replace else set())
    )
    for version in histories.last_versions(ledger):
        if version.symbol in skipped:
            continue
        if theirs := files.read_if_intact(ledger.home, version):
            lag = twin_lag(Closes.of(theirs), Market.of(ledger, version.symbol).sealed_from, closes)
        elif any(files.is_run_of(each, bars) for each in histories.versions_of(ledger, version)):
            lag = 0
        else:
            unchecked += [version.dataset] * (version.symbol not in own)
            continue
        if lag and not new.replace and version == latest[version.dataset]:
            raise _shifted(version, lag)
        if lag is not None and version.symbol not in own:
            twins.append(version.symbol)
    return list(dict.fromkeys(twins)), list(dict.fromkeys(unchecked))


def _unchecked_notes(ids: list[str]) -> list[Note]:
    if not ids:
        return []
    message = (
        f"The bar files of {label(ids)} are damaged, so these bars were not compared with them. If they are the same "
        "market, its attempts and openings are not counted here until those are imported again with "
        "`arenalab data import --replace`."
    )
    return [Note("data.twin_unchecked", message)]


def _write(ledger: Ledger, bars: Bars, earlier: Version | None, mend: bool) -> None:
    """Store the bars. With `mend`, the dataset's damaged versions that they contain are stored again too."""
    files.write(ledger.home, bars, earlier)
    if earlier and mend:
        for last in (each for each in histories.last_versions(ledger) if each.dataset == earlier.dataset):
            for version, _ in list(damaged_versions(ledger, last)):
                files.borrow_from(ledger.home, version, bars)


def _shifted(version: Version, lag: int) -> LabError:
    """The seal is a point in time, so a shifted copy would slide out from under it."""
    shift = f"{abs(lag) / DAY:g} days" if abs(lag) >= DAY else f"{abs(lag) / 3600:g} hours"
    return LabError(
        Code.CONFLICT,
        f"These are the bars of {version.dataset}, but {shift} {'later' if lag > 0 else 'earlier'}.",
        "One of the two has the wrong times: check timezone and stamp. If these are the right ones, "
        "import them with `arenalab data import --replace`.",
    )


def _training(name: str, bars: Bars, sealed_from: int | None) -> Bars:
    training = bars if sealed_from is None else bars.before(sealed_from)
    if sealed_from is not None and len(training) < 2:
        raise LabError(
            Code.PERIOD_SEALED,
            f"All of {name} would be sealed: its market is sealed from {iso(sealed_from)}, under any name "
            "or timeframe.",
            "Import a history that reaches further back. Nothing was stored.",
        )
    return training


def _version(new: NewBars, stored: Version | None, bars: Bars, costs: Costs) -> Version:
    if not stored or new.replace:
        return Version.of(new.symbol, "replace" if stored else "import", bars, costs, new.origin)
    grown = bars.fingerprint != stored.fingerprint
    origin = f"{stored.origin.partition('; ')[0]}; extended, last from {new.origin}" if grown else stored.origin
    return Version.of(new.symbol, "update", bars, costs, origin)


def _market_notes(new: NewBars, twins: list[str], before: Market, seal: Seal | None) -> list[Note]:
    notes = []
    if twins:
        names = ", ".join(twins[:10])
        message = f"These bars move like {names}, so they count as the same market, with one seal and one count."
        message += " If they are different markets, the user can part them with `arenalab data part`."
        notes.append(Note("data.twin", message))
    if new.holdout is not None and before.sealed_from is not None:
        notes.append(Note("data.seal_kept", "The market already has a seal, so the holdout that you gave was ignored."))
    if seal and seal.sealed_from is not None and before.seals and seal.sealed_from != before.sealed_from:
        notes.append(Note("data.seal_moved", f"The market's seal now begins {iso(seal.sealed_from)}."))
    if seal and seal.breach_since is not None and seal.breach_until is not None:
        message = (
            f"Bars from {iso(seal.breach_since)} to {iso(seal.breach_until)} were already explored, and now lie in the "
            "sealed period. No proof that uses them can survive. `arenalab data reseal` moves the seal past them."
        )
        notes.append(Note("data.seal_breached", message))
    return notes
