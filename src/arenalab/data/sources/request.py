"""What all sources share: the request, the answer, retries and errors."""

import importlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import inf
from types import ModuleType
from typing import TypeVar

from arenalab.core.arrays import Floats
from arenalab.core.bars import MAX_BARS
from arenalab.core.errors import Code, LabError, Note
from arenalab.core.progress import Progress
from arenalab.core.times import Timeframe, iso

T = TypeVar("T")
_PAUSES = (1, 2, 4, 8)
_LONGEST_PAUSE = 120


@dataclass(frozen=True)
class FetchRequest:
    """The bars to fetch. Times are unix seconds."""

    symbol: str
    timeframe: Timeframe
    since: int | None  # the earliest open time wanted, or None for the source's default
    now: int  # when the fetch began
    progress: Progress

    def start(self, default_bars: int, earliest: int) -> int:
        """Where to begin on a source whose history starts no sooner than `earliest`."""
        start = max(self.now - default_bars * self.timeframe.seconds if self.since is None else self.since, earliest)
        if (self.now - start) // self.timeframe.seconds > MAX_BARS:
            message = f"That would be more than {MAX_BARS:,} bars, which is the most that a dataset holds."
            raise LabError(Code.REQUEST_TOO_LARGE, message, "Set a later `since`, or a longer timeframe.")
        return start

    def reached(self, time: int, start: int) -> None:
        """Report how far the fetch has come."""
        total = max(self.now - start, 1)
        self.progress.step(min(max(time - start, 0), total), total, f"Fetching {self.symbol} from {iso(time)}")


@dataclass(frozen=True)
class SourceBars:
    """What a source sent, before it is checked, with the market's costs where the source gives them."""

    candles: Floats  # shape (bars, 6): open time in unix seconds, open, high, low, close, volume
    origin: str  # the source and market, in words
    now: int  # the time by the source's clock
    timezone: str = "UTC"
    tick: float | None = None
    qty_step: float | None = None
    fee_bps: float | None = None
    notes: tuple[Note, ...] = ()
    dividends: Floats | None = None  # for each candle, the cash that its ex-dividend date pays on one unit
    closes_at: str | None = None  # when the market's daily bar closes on its own clock, such as 16:00


class TemporaryFailure(Exception):
    """A failure that may pass. `wait` is the pause in seconds that the source asked for."""

    def __init__(self, reason: str, wait: float = 0) -> None:
        super().__init__(reason)
        self.wait = wait


def fetch_failed(message: str, hint: str = "Try again later, or download a file of bars and import it.") -> LabError:
    """The error of a fetch that brought nothing."""
    return LabError(Code.FETCH_FAILED, f"{message} Nothing was stored.", hint)


def with_retries(call: Callable[[], T], progress: Progress) -> T:
    """The call's result. After a `TemporaryFailure` it is tried again, with a longer pause each time."""
    pauses = iter(_PAUSES)
    while True:
        progress.check()
        try:
            return call()
        except TemporaryFailure as busy:
            if busy.wait > _LONGEST_PAUSE:
                raise fetch_failed(
                    str(busy), f"It asks for a pause of {busy.wait:,.0f} seconds: try again then."
                ) from None
            if (pause := next(pauses, None)) is None:
                raise fetch_failed(f"{busy} It was tried {len(_PAUSES) + 1} times.") from None
            progress.cancelled.wait(max(pause, busy.wait))


def interval_name(timeframe: Timeframe, offered: Iterable[str], source: str) -> str:
    """The source's own name for the timeframe."""
    names = list(offered)
    if str(timeframe) not in names:
        hint = f"It has {', '.join(names)}."
        raise LabError(Code.INVALID_ARGUMENT, f"{source} has no {timeframe} bars.", hint)
    return str(timeframe)


def import_extra(name: str, purpose: str) -> ModuleType:
    """Imports an optional package, or raises an error that says how to install it."""
    try:
        return importlib.import_module(name)
    except ImportError:
        hint = f'Install arenalab with its extra, as "arenalab[{name}]". The source binance needs no extra.'
        raise fetch_failed(f"{purpose} needs the package {name}, which is not installed.", hint) from None


def positive_number(value: object) -> float | None:
    """The value as a float if it is a number above zero, or else None."""
    try:
        number = float(str(value))
    except ValueError:
        return None
    return number if 0 < number < inf else None
