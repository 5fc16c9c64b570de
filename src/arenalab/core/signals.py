"""What a rule holds after a bar's close, and the orders that it has waiting for the next bar."""

from dataclasses import dataclass
from typing import Literal, NamedTuple


@dataclass(frozen=True)
class WaitingOrder:
    """One order for the next bar. A market order fills at the open.

    `reason` is `entry`, or the `exit_reason` that the trade would get. An exit that is `after_entry` guards the
    position that a waiting entry opens, and applies once that has filled. An entry on the other side of the position
    closes that as well, and `qty` is then the size of the new one. `qty` is None if it depends on the fill.
    An entry's `share` is its value as a fraction of the account, at its level or else at the last close.
    """

    action: Literal["buy", "sell"]
    type: Literal["market", "limit", "stop", "stop_limit"]
    qty: float | None
    reason: str
    limit: float | None = None
    stop: float | None = None
    after_entry: bool = False
    share: float | None = None


class Holdings(NamedTuple):
    """An account at a close. `qty` is negative for a short, and `equity` is in the quote currency."""

    qty: float
    entry_price: float | None
    equity: float
    orders: list[WaitingOrder]


@dataclass(frozen=True)
class Signal:
    """A rule's state on one dataset, at the close of the bar that opens at `as_of`.

    `entry_price` is the mean over the open trades. `stop` and `target` are the nearest levels that close the whole
    position on the next bar. They are None if there is none, or if a market order closes it first. `share` is
    the position's value as a fraction of the account, at that close.
    """

    dataset: str
    as_of: str
    position: Literal["long", "short", "flat"]
    qty: float
    entry_price: float | None
    stop: float | None
    target: float | None
    orders: list[WaitingOrder]
    share: float | None = None
