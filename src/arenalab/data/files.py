"""Bar files. They hold sealed bars too, so only this package reads them.

`bar_store` has their layout. Whatever is read here is checked against its fingerprint. Dividends are a file of their
own: one column of little-endian 8-byte numbers, named by its SHA-256 and compressed, since most bars pay none.
"""

import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.core.bars import NO_DIVIDENDS, Bars
from arenalab.core.errors import Code, LabError
from arenalab.core.home import Home, replacing
from arenalab.core.times import Timeframe
from arenalab.data import bar_store
from arenalab.ledger.records import Version

_READS = 2  # compacting may swap a file in the middle of the first


def _dividends_path(home: Home, fingerprint: str | None) -> Path:
    return home.bars / f"{fingerprint}.dividends"


def write(home: Home, bars: Bars, earlier: Version | None = None) -> None:
    """Store the bars, or only what they add to an `earlier` version. Writing the same bars again mends their files."""
    if not _is_stored(home, bars):
        if earlier and read_if_intact(home, earlier):
            bar_store.write_update(home, bars, earlier.fingerprint)
        if not _is_stored(home, bars):
            bar_store.write_whole(home, bars)
    if bars.pays_dividends:
        path = _dividends_path(home, bars.dividends_fingerprint)
        content = zlib.compress(np.asarray(bars.dividends, "<f8").tobytes())
        if not path.is_file() or path.read_bytes() != content:
            with replacing(path) as file:
                file.write(content)


def borrow_from(home: Home, version: Version, bars: Bars) -> None:
    """If the version's bars are a run of these, store them as no more than that. This mends them if they were lost."""
    if version.bars < len(bars) and is_run_of(version, bars):
        if not bar_store.path_of(home, bars.fingerprint).exists():  # as a part, they could borrow from the version
            bar_store.write_whole(home, bars)
        bar_store.write_excerpt(home, version.fingerprint, bars.fingerprint, bars.index_of(version.first), version.bars)
        with suppress(PermissionError):  # on Windows, while another process reads it
            bar_store.path_of(home, version.fingerprint).unlink(missing_ok=True)


def is_run_of(version: Version, bars: Bars) -> bool:
    """Whether these bars hold the version's. Its fingerprint shows that, even if its files are lost."""
    span = slice(start := bars.index_of(version.first), start + version.bars)
    return bars.time[span][-1:].tolist() == [version.last] and bars.take(span).fingerprint == version.fingerprint


def read(home: Home, version: Version) -> Bars:
    """All bars of a dataset's version, checked against their fingerprint."""
    for _ in range(_READS):
        if columns := bar_store.load(home, version.fingerprint):
            bars = Bars(
                **columns,
                timeframe=Timeframe.parse(version.timeframe),
                symbol=version.symbol,
                timezone=version.timezone,
                day_starts=version.day_starts or 0,
                closes_at=version.closes_at,
                dividends=_load_dividends(home, version),
            )
            if bars.fingerprint == version.fingerprint:
                if bars.dividends_fingerprint != version.dividends:
                    raise _damaged("dividend", version, _dividends_path(home, version.dividends))
                return bars
    own = bar_store.paths(home, version.fingerprint) or [bar_store.path_of(home, version.fingerprint)]
    raise _damaged("bar", version, own[0])


def read_if_intact(home: Home, version: Version) -> Bars | None:
    """As `read`, but None for damaged bars: they must not stop the work on another dataset."""
    try:
        return read(home, version)
    except LabError:
        return None


def read_times(home: Home, version: Version) -> Ints:
    """The open times alone, unchecked, for listings. They reveal no price."""
    for _ in range(_READS):
        if columns := bar_store.load(home, version.fingerprint, ("time",)):
            times: Ints = columns["time"]
            return times
    return np.empty(0, np.int64)


def _is_stored(home: Home, bars: Bars) -> bool:
    columns = bar_store.load(home, bars.fingerprint)
    return columns is not None and replace(bars, **columns).fingerprint == bars.fingerprint


def _damaged(kind: str, version: Version, path: Path) -> LabError:
    or_base = ", or one that it builds on," if path.suffix == bar_store.PART else ""
    hint = "Restore it from a backup, or import its whole history again with `arenalab data import --replace`."
    return LabError(
        Code.HOME_DAMAGED,
        f"The {kind} file of {version.dataset}{or_base} is missing or was changed: {path}.",
        "Run `arenalab compact`, which writes the built-in markets again." if version.change == "builtin" else hint,
    )


def _load_dividends(home: Home, version: Version) -> Floats | None:
    if version.dividends in (None, NO_DIVIDENDS):
        return None if version.dividends is None else np.zeros(version.bars)
    with suppress(FileNotFoundError, zlib.error):
        content = zlib.decompress(_dividends_path(home, version.dividends).read_bytes())
        if len(content) == 8 * version.bars:
            return np.frombuffer(content, "<f8").copy()
    return None
