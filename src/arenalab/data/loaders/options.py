"""The options for reading a file of bars, and the result."""

from dataclasses import dataclass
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
    date_order: Literal["dmy", "mdy"] | None = None  # day first or month first
    stamp: Literal["open", "close"] = "open"  # which end of its bar each time marks
    bad_rows: Literal["refuse", "drop"] = "refuse"
    encoding: str | None = None  # of a text file; guessed if not given


@dataclass(frozen=True)
class LoadedBars:
    """Checked bars in time order, with a note for everything that was assumed or left out."""

    bars: Bars
    notes: tuple[Note, ...]
