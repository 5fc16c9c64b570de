"""Price bars, and the costs of trading them."""

import hashlib
from dataclasses import dataclass, fields, replace
from decimal import Decimal
from functools import cached_property

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.core.times import Timeframe, wall_clock

MAX_BARS = 20_000_000
COLUMNS = ("time", "open", "high", "low", "close", "volume")
_FIRST_RELEASE = ("fee_bps", "slippage_ticks", "tick", "qty_step")


@dataclass(frozen=True, eq=False)
class Bars:
    """A market's bars in time order. Each array has one value a bar.

    `time` is when the bar opens, in seconds since 1970 UTC. `timezone` is the zone of the market's clock, which `hour`,
    `minute` and `dayofweek` read.
    """

    time: Ints
    open: Floats
    high: Floats
    low: Floats
    close: Floats
    volume: Floats
    timeframe: Timeframe
    timezone: str = "UTC"

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: slice | Ints) -> "Bars":
        """A copy of some rows. A view would keep the other rows, sealed ones included, within reach."""
        return replace(self, **{name: getattr(self, name)[rows].copy() for name in COLUMNS})

    def before(self, time: int) -> "Bars":
        """A copy of the bars that are over by `time`."""
        return self.take(slice(self.count_before(time)))

    def count_before(self, time: int) -> int:
        """How many bars are over by `time`. A bar that straddles it is not."""
        return int(np.searchsorted(self.timeframe.ends(self.time), time, side="right"))

    def index_of(self, time: int) -> int:
        """The position of the first bar that opens at `time` or later."""
        return int(np.searchsorted(self.time, time))

    @property
    def until(self) -> int:
        """When the last bar is over."""
        return self.timeframe.end(int(self.time[-1]))

    @property
    def per_year(self) -> float:
        """Bars per year, as these bars show it: about 252 for daily shares and 365 for daily crypto."""
        return self.timeframe.per_year(self.time)

    @cached_property
    def clock(self) -> Ints:
        """Open times on the market's clock. A daily bar already carries its trading date."""
        local = self.timeframe.intraday and self.timezone != "UTC"
        return wall_clock(self.time, self.timezone) if local else self.time

    @cached_property
    def fingerprint(self) -> str:
        """The SHA-256 of the six columns, one after another, as little-endian 8-byte numbers."""
        digest = hashlib.sha256()
        for name in COLUMNS:
            digest.update(np.ascontiguousarray(getattr(self, name), "<i8" if name == "time" else "<f8").data)
        return digest.hexdigest()


@dataclass(frozen=True)
class Costs:
    """What trading a market costs, and the steps in which its prices and quantities move.

    `fee_bps` is charged on each fill, in basis points of its value. `slippage_ticks` are lost on each market or stop
    fill. `tick` is the smallest price step, and `qty_step` the smallest quantity step.
    """

    fee_bps: float
    slippage_ticks: int
    tick: float
    qty_step: float

    @property
    def fee(self) -> float:
        """The fee as a fraction of a fill's value."""
        return self.fee_bps / 10_000

    def key_parts(self) -> list[object]:
        """These costs as they enter the ledger's keys, which must stay the same when a field is added.

        The four fields of the first release always come first. Any other is added by name, and only when it is set.
        """
        first = [float(getattr(self, name)) for name in _FIRST_RELEASE]
        later = (each for each in fields(self) if each.name not in _FIRST_RELEASE)
        return [*first, *([f.name, getattr(self, f.name)] for f in later if getattr(self, f.name) != f.default)]


def decimals(step: float) -> int:
    """How many decimal places write any multiple of `step`."""
    return max(0, -int(Decimal(repr(float(step))).normalize().as_tuple().exponent))


def plain(number: float) -> str:
    """The shortest text that reads back as `number`, with no exponent."""
    return np.format_float_positional(float(number) + 0.0, trim="-")
