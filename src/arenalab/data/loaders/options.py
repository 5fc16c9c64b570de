"""What a caller says about a file, and what it gets back."""

from dataclasses import dataclass
from typing import Literal

from arenalab.core.bars import Bars
from arenalab.core.errors import Note
from arenalab.core.times import Timeframe


@dataclass(frozen=True)
class ReadOptions:
    """The facts that a file may not show. `timezone` is the market's clock, and the zone of times that name none."""

    symbol: str
    timeframe: Timeframe | None = None
    timezone: str | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    stamp: Literal["open", "close"] = "open"
    bad_rows: Literal["refuse", "drop"] = "refuse"
    encoding: str | None = None  # of a text file; guessed if not given


@dataclass(frozen=True)
class LoadedBars:
    """Checked bars in time order, with all that was assumed or left out on the way."""

    bars: Bars
    notes: tuple[Note, ...]
