"""Bar files. They hold sealed bars too, so only this package reads them.

A file never changes. It holds the six columns, one after another, as little-endian 8-byte numbers, and its name is its
SHA-256, which is also the fingerprint of its bars. Dividends are a file of their own, of one such column, which is
named in the same way.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.core.bars import COLUMNS, NO_DIVIDENDS, Bars
from arenalab.core.errors import Code, LabError
from arenalab.core.home import Home, replacing
from arenalab.core.times import Timeframe
from arenalab.ledger.records import Version


def _path(home: Home, fingerprint: str) -> Path:
    return home.bars / f"{fingerprint}.bars"


def _dividends_path(home: Home, fingerprint: str | None) -> Path:
    return home.bars / f"{fingerprint}.dividends"


def _type(column: str) -> str:
    return "<i8" if column == "time" else "<f8"


def write(home: Home, bars: Bars) -> None:
    """Store the bars. Writing the same bars again mends a damaged file."""
    path = _path(home, bars.fingerprint)
    stored = _load(path, len(bars), bars.timeframe, bars.timezone)
    if stored is None or stored.fingerprint != bars.fingerprint:
        with replacing(path) as file:
            for column in COLUMNS:
                file.write(np.ascontiguousarray(getattr(bars, column), _type(column)).data)
    if bars.pays_dividends:
        path, content = _dividends_path(home, bars.dividends_fingerprint), np.asarray(bars.dividends, "<f8").tobytes()
        if not path.is_file() or path.read_bytes() != content:
            with replacing(path) as file:
                file.write(content)


def read(home: Home, version: Version) -> Bars:
    """All bars of a dataset's version, checked against their fingerprint."""
    bars = _load(_path(home, version.fingerprint), version.bars, Timeframe.parse(version.timeframe), version.timezone)
    dividends = _load_dividends(home, version)
    bars = bars and replace(bars, day_starts=version.day_starts or 0, closes_at=version.closes_at, dividends=dividends)
    if bars is None or bars.fingerprint != version.fingerprint:
        raise _damaged("bar", version, _path(home, version.fingerprint))
    if bars.dividends_fingerprint != version.dividends:
        raise _damaged("dividend", version, _dividends_path(home, version.dividends))
    return bars


def _damaged(kind: str, version: Version, path: Path) -> LabError:
    return LabError(
        Code.HOME_DAMAGED,
        f"The {kind} file of {version.dataset} is missing or was changed: {path}.",
        "Restore it from a backup, or import the same file again with `arenalab data import --replace`.",
    )


def _load_dividends(home: Home, version: Version) -> Floats | None:
    if version.dividends in (None, NO_DIVIDENDS):
        return None if version.dividends is None else np.zeros(version.bars)
    path = _dividends_path(home, version.dividends)
    return np.fromfile(path, "<f8") if path.is_file() and path.stat().st_size == 8 * version.bars else None


def read_times(home: Home, version: Version) -> Ints:
    """The open times alone, unchecked, for listings. They reveal no price."""
    path = _path(home, version.fingerprint)
    return np.fromfile(path, "<i8", version.bars) if path.is_file() else np.empty(0, np.int64)


def _load(path: Path, count: int, timeframe: Timeframe, timezone: str) -> Bars | None:
    if not path.is_file() or path.stat().st_size != 8 * len(COLUMNS) * count:
        return None
    with path.open("rb") as file:
        columns: dict[str, Any] = {column: np.fromfile(file, _type(column), count) for column in COLUMNS}
    return Bars(**columns, timeframe=timeframe, timezone=timezone)
