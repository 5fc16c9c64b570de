"""Price bars, and the costs of trading them."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from decimal import Decimal
from functools import cached_property, lru_cache

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.core.times import Timeframe, wall_clock

MAX_BARS = 20_000_000
COLUMNS = ("time", "open", "high", "low", "close", "volume")
_FIRST_RELEASE = ("fee_bps", "slippage_ticks", "tick", "qty_step")
_LATER_IN_WORDS = {
    "fee_per_unit": "a fee of {} a unit",
    "slippage_bps": "slippage of {} bps",
    "spread_bps": "a spread of {} bps",
    "long_carry_bps": "a long carry of {} bps a year",
    "short_carry_bps": "a short carry of {} bps a year",
    "point_value": "a point value of {}",
}
NO_DIVIDENDS = "none"  # stands for the fingerprint of dividends that are known to be 0 on every bar
_MOST_BARS_REMEMBERED = 150_000  # so that `_sha256` keeps under 30 MB


@lru_cache(maxsize=4)  # each call reads the same bars again, and comparing them is far quicker than hashing them
def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@dataclass(frozen=True, eq=False)
class Bars:
    """A market's bars in time order. Each array has one value a bar.

    `time` is when the bar opens, in seconds since 1970 UTC. `timezone` is the zone of the market's clock, which `hour`,
    `minute` and `dayofweek` read. `day_starts` is when its trading day begins, and `closes_at` when its daily bar
    closes, or None if that is not known. Both are in seconds after midnight on that clock.

    `dividends` has what each bar's ex-dividend date pays to whoever held one unit at the close before, in the prices'
    own units, and 0 on other bars. It is None where nothing is known of dividends.
    """

    time: Ints
    open: Floats
    high: Floats
    low: Floats
    close: Floats
    volume: Floats
    timeframe: Timeframe
    tick: float | None = field(default=None, kw_only=True)  # what `1 ticks` stands for; a run takes it from its costs
    symbol: str = field(default="", kw_only=True)  # that of their dataset, which a Pine script can read
    timezone: str = "UTC"
    day_starts: int = 0
    closes_at: int | None = None
    dividends: Floats | None = None
    references: Mapping[str, "Reference"] = field(default_factory=dict)  # what a rule reads with ON, by dataset id

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: slice | Ints) -> "Bars":
        """A copy of some rows. A view would keep the other rows, sealed ones included, within reach."""
        names = COLUMNS if self.dividends is None else (*COLUMNS, "dividends")
        return replace(self, **{name: getattr(self, name)[rows].copy() for name in names})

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
        columns = (np.ascontiguousarray(getattr(self, name), "<i8" if name == "time" else "<f8") for name in COLUMNS)
        if len(self) <= _MOST_BARS_REMEMBERED:
            return _sha256(b"".join(column.data for column in columns))
        digest = hashlib.sha256()
        for column in columns:
            digest.update(column.data)
        return digest.hexdigest()

    @cached_property
    def dividends_fingerprint(self) -> str | None:
        """The SHA-256 of the dividends as little-endian 8-byte numbers, `NO_DIVIDENDS`, or None if they are unknown."""
        if self.dividends is None:
            return None
        if not self.pays_dividends:
            return NO_DIVIDENDS
        return hashlib.sha256(np.ascontiguousarray(self.dividends, "<f8").data).hexdigest()

    @property
    def pays_dividends(self) -> bool:
        return self.dividends is not None and bool(self.dividends.any())

    def key_parts(self) -> list[object]:
        """What the ledger's keys hold of these bars besides their fingerprint and time zone."""
        others = [
            [name, other.bars.fingerprint, other.bars.timezone, other.bars.key_parts()]
            for name, other in sorted(self.references.items())
        ]
        dividends = self.pays_dividends and self.dividends_fingerprint
        return named_if_set(
            day_starts=self.day_starts, closes_at=self.closes_at, dividends=dividends, references=others
        )


@dataclass(frozen=True, eq=False)
class Reference:
    """The bars of another dataset that a rule reads. `version` and `opening` are the ledger's ids for them.

    `opening` is None for training bars. `ends_training` says that its seal cut the rule's own bars short.
    """

    bars: Bars
    version: int = 0
    opening: int | None = None
    ends_training: bool = False


@dataclass(frozen=True)
class Costs:
    """What trading a market costs, and the steps in which its prices and quantities move.

    `fee_bps` is charged on each fill, in basis points of its value. `slippage_ticks` are lost on each market or stop
    fill. `tick` is the smallest price step, and `qty_step` the smallest quantity step.

    `point_value` is the money that one unit gains when the price rises by 1. `fee_per_unit` is the money charged for
    each unit of each fill. `slippage_bps` and half of `spread_bps` are charged on each fill as `fee_bps` is, so they
    leave its price alone. The two carries are yearly charges in basis points of an open position's value. They never
    change a fill or a quantity.
    """

    fee_bps: float
    slippage_ticks: int
    tick: float
    qty_step: float
    point_value: float = 1.0
    fee_per_unit: float = 0.0
    slippage_bps: float = 0.0
    spread_bps: float = 0.0
    long_carry_bps: float = 0.0
    short_carry_bps: float = 0.0

    @property
    def charged_bps(self) -> float:
        """All that a fill is charged in proportion to its value: the fee, the slippage in bps and half the spread."""
        return self.fee_bps + self.slippage_bps + self.spread_bps / 2

    @property
    def fee(self) -> float:
        """`charged_bps` as a fraction of a fill's value."""
        return self.charged_bps / 10_000

    @property
    def unit_fee_in_points(self) -> float:
        """`fee_per_unit` as the move in price that it takes to earn it back."""
        return self.fee_per_unit / self.point_value

    def charge(self, qty: Floats, prices: Floats, fills: Ints | int = 1) -> Floats:
        """The money charged for filling each quantity `fills` times, at prices that add up to `prices`.

        The compiled simulator cannot call this, and mirrors it in `cash_flow`.
        """
        units = np.abs(qty)
        charged: Floats = self.fee * self.point_value * units * prices + self.fee_per_unit * units * fills
        return charged

    def bps_per_side(self, price: float) -> float:
        """The whole cost of one market fill at this price, in basis points of its value. Carry is no part of it."""
        in_points = self.slippage_ticks * self.tick + self.unit_fee_in_points
        return self.charged_bps + 10_000 * in_points / price

    def later_fields(self) -> dict[str, float]:
        """The fields that the first release did not have, for those that are set."""
        later = (each for each in fields(self) if each.name not in _FIRST_RELEASE)
        return {each.name: float(value) for each in later if (value := getattr(self, each.name)) != each.default}

    def key_parts(self) -> list[object]:
        """These costs as they enter the ledger's keys, which must stay the same when a field is added.

        The four fields of the first release always come first. Any other is added by name, and only when it is set.
        """
        first = [float(getattr(self, name)) for name in _FIRST_RELEASE]
        return [*first, *named_if_set(**self.later_fields())]


def further_costs(costs: Mapping[str, float]) -> list[str]:
    """A phrase, such as `a spread of 2 bps`, for each of `Costs.later_fields` that is set in these costs."""
    named = (name for name in _LATER_IN_WORDS if name in costs and costs[name] != getattr(Costs, name))
    return [_LATER_IN_WORDS[name].format(plain(costs[name])) for name in named]


def named_if_set(**settings: object) -> list[object]:
    """A name and value for each setting that is neither None nor 0, so that an unset one changes no ledger key."""
    return [[name, value] for name, value in settings.items() if value]


def decimals(step: float) -> int:
    """How many decimal places write any multiple of `step`."""
    return max(0, -int(Decimal(repr(float(step))).normalize().as_tuple().exponent))


def plain(number: float) -> str:
    """The shortest text that reads back as `number`, with no exponent."""
    return np.format_float_positional(float(number) + 0.0, trim="-")
