"""Bar files. They hold sealed bars too, so only this package reads them.

A file never changes. It holds the six columns, one after another, as little-endian 8-byte numbers, and its name is its
SHA-256, which is also the fingerprint of its bars.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from arenalab.core.arrays import Ints
from arenalab.core.bars import COLUMNS, Bars
from arenalab.core.errors import Code, LabError
from arenalab.core.home import Home, replacing
from arenalab.core.times import Timeframe
from arenalab.ledger.records import Version


def _path(home: Home, fingerprint: str) -> Path:
    return home.bars / f"{fingerprint}.bars"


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


def read(home: Home, version: Version) -> Bars:
    """All bars of a dataset's version, checked against their fingerprint."""
    bars = _load(_path(home, version.fingerprint), version.bars, Timeframe.parse(version.timeframe), version.timezone)
    bars = bars and replace(bars, day_starts=version.day_starts or 0, closes_at=version.closes_at)
    if bars is None or bars.fingerprint != version.fingerprint:
        raise LabError(
            Code.HOME_DAMAGED,
            f"The bar file of {version.dataset} is missing or was changed: {_path(home, version.fingerprint)}.",
            "Restore it from a backup, or import the same file again with `arenalab data import --replace`.",
        )
    return bars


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
