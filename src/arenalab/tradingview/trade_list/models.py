"""The trades in TradingView's List of Trades, whichever form the list came in."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from arenalab.core.errors import Code, LabError

Direction = Literal["long", "short"]
HOW_TO_GET = "In TradingView's Strategy Tester, open 'List of trades' and download it, or copy all its rows."


@dataclass(frozen=True)
class Stamp:
    """A time as it was written, in seconds since 1970 on a clock that is `offset` seconds ahead of UTC, if known."""

    clock: int
    offset: int | None = None


@dataclass(frozen=True)
class ShownNumber:
    """A number as the list shows it."""

    value: float
    places: int = 0  # digits after the decimal mark
    slack: float = 0.0  # how far off the true value may be, if it was shortened as in `1.2 K`


@dataclass(frozen=True)
class TradeRow:
    """An entry or an exit. Only an open trade's exit may lack its time or price."""

    number: int
    is_entry: bool
    side: Direction
    time: Stamp | None
    price: float | None
    qty: ShownNumber | None
    signal: str | None
    profit: float | None


@dataclass(frozen=True)
class Fill:
    """The time and price of an entry or an exit."""

    time: Stamp
    price: float


@dataclass(frozen=True)
class ListedTrade:
    """One trade. `exit` is None while it is open. `quantities` has what each of its rows shows."""

    number: int
    side: Direction
    entry: Fill
    exit: Fill | None
    quantities: tuple[ShownNumber, ...]
    profit: float | None
    margin_call: bool


@dataclass(frozen=True)
class TradeList:
    """Trades in order of their numbers. `from_screen` marks text copied from the page, which rounds quantities."""

    trades: tuple[ListedTrade, ...]
    from_screen: bool = False


def unreadable(message: str, hint: str = HOW_TO_GET) -> LabError:
    """The error for a list that cannot be read. It never quotes the input, which may be any file of the user's."""
    return LabError(Code.UNREADABLE, message, hint)


def pair_rows(rows: Iterable[TradeRow]) -> tuple[ListedTrade, ...]:
    """Join the two rows of each trade, in whatever order they come."""
    entries: dict[int, TradeRow] = {}
    exits: dict[int, TradeRow] = {}
    for row in rows:
        if (entries if row.is_entry else exits).setdefault(row.number, row) != row:
            raise unreadable(f"Trade {row.number} has two different {'entry' if row.is_entry else 'exit'} rows.")
    numbers = sorted(entries.keys() | exits.keys())
    marks_of_open = {"open"} if sum(row.signal == "" for row in exits.values()) > 1 else {"open", ""}
    trades = []
    for number in numbers:
        entry, leaving, newest = entries.get(number), exits.get(number), number == numbers[-1]
        if not entry or not entry.time or entry.price is None or not entry.qty:
            raise unreadable(f"Trade {number} has no entry row with a time, a price and a quantity.")
        if leaving and leaving.side != entry.side:
            raise unreadable(f"Trade {number} is long in one row and short in the other.")
        closing = Fill(leaving.time, leaving.price) if leaving and leaving.time and leaving.price is not None else None
        if not closing and not newest:
            raise unreadable(f"Trade {number} has no exit row with a time and a price, though later trades follow.")
        signal = leaving.signal.lower() if leaving and leaving.signal is not None else None
        still_open = newest and signal in marks_of_open
        trades.append(
            ListedTrade(
                number,
                entry.side,
                Fill(entry.time, entry.price),
                None if still_open else closing,
                (entry.qty, leaving.qty) if leaving and leaving.qty else (entry.qty,),
                leaving.profit if leaving and leaving.profit is not None else entry.profit,
                signal == "margin call",
            )
        )
    return tuple(trades)
