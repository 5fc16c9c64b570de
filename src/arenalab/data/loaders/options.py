"""The options for reading a file of bars, and the result."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from arenalab.core.bars import Bars
from arenalab.core.errors import Note
from arenalab.core.times import Timeframe


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about a file, where the file itself may not show it."""

    symbol: str
    timeframe: Timeframe | None = None
    timezone: str | None = None  # the market's clock, and the zone of times that name none
    date_order: Literal["dmy", "mdy", "ymd"] | None = None  # which part of a date comes first
    stamp: Literal["open", "close"] | None = None  # which end of its bar each time marks; usually the open
    bad_rows: Literal["refuse", "drop"] = "refuse"
    encoding: str | None = None  # of a text file; guessed if not given
    columns: Mapping[str, str] = field(default_factory=dict)  # a name or a number from 1, by `given_columns.ROLES`
    closes_only: bool = False  # read the close alone, and use it for all four prices
    unadjusted: bool = False  # the prices are known not to be adjusted for dividends


@dataclass(frozen=True)
class LoadedBars:
    """Checked bars in time order, with a note for everything that was assumed or left out."""

    bars: Bars
    notes: tuple[Note, ...]
