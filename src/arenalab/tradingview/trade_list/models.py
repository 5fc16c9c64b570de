"""The trades in TradingView's List of Trades, whichever form the list came in."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

from arenalab.core.errors import Code, LabError

Direction = Literal["long", "short"]
_EXPORTS_SIGNALS = ("l", "s", "l level", "s level", "out", "end")
_WHOLE_ROWS = "Give one list only. If you copy it screen by screen, begin each screen at a trade's number."
HOW_TO_GET = (
    "In TradingView's strategy report (or 'Strategy Tester'), open 'List of trades' and download it, or copy its rows "
    "one screen at a time."
)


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
    translated: bool = False  # whether the list is in another language than English


@dataclass(frozen=True)
class Fill:
    """The time and price of an entry or an exit."""

    time: Stamp
    price: float


@dataclass(frozen=True)
class ListedTrade:
    """One trade. `exit` is None while it is open. `quantities` has what each of its rows shows, if anything.

    `perhaps_open` marks a newest trade whose exit has a signal that may be another language's word for "Open".
    """

    number: int
    side: Direction
    entry: Fill
    exit: Fill | None
    quantities: tuple[ShownNumber, ...]
    profit: float | None
    margin_call: bool
    perhaps_open: bool = False


@dataclass(frozen=True)
class TradeList:
    """Trades in order of their numbers. `from_screen` marks text copied from the page, which rounds quantities.

    `month_first` is the other reading of a list in which no date shows whether the day or the month comes first.
    """

    trades: tuple[ListedTrade, ...]
    from_screen: bool = False
    month_first: "TradeList | None" = None


def unreadable(message: str, hint: str = HOW_TO_GET) -> LabError:
    """The error for a list that cannot be read. It never quotes the input, which may be any file of the user's."""
    return LabError(Code.UNREADABLE, message, hint)


def _without_repeats(rows: Iterable[TradeRow]) -> list[TradeRow]:
    """One entry and one exit for each trade. Screens that were copied one after another may overlap.

    An open trade's profit and last price may have changed between two copies. A copy that begins in the middle of a
    trade has a row without its number, which is dropped if it also stands under its own.
    """
    copies: dict[tuple[int, bool], dict[object, TradeRow]] = defaultdict(dict)
    for row in rows:
        is_open = not row.is_entry and (row.signal or "").lower() == "open"
        copies[row.number, row.is_entry][None if is_open else (row.side, row.time, row.price, row.qty)] = row
    settled = {(is_entry, *fills) for (_, is_entry), fills in copies.items() if len(fills) == 1}
    distinct = []
    for (number, is_entry), fills in copies.items():
        own = [row for fill, row in fills.items() if len(fills) == 1 or (is_entry, fill) not in settled]
        if len(own) != 1:
            raise unreadable(f"Trade {number} has two different {'entry' if is_entry else 'exit'} rows.", _WHOLE_ROWS)
        distinct += own
    return distinct


def _last_lots(numbers: list[int], exits: dict[int, TradeRow]) -> set[int]:
    """The trades that may still be open: the newest, and with pyramiding those before it that show the same exit."""

    def shown(number: int) -> object:
        row = exits.get(number)
        return row and (row.signal, None if (row.signal or "").lower() == "open" else (row.time, row.price))

    return set(takewhile(lambda number: shown(number) == shown(numbers[-1]), reversed(numbers)))


def pair_rows(rows: Iterable[TradeRow]) -> tuple[ListedTrade, ...]:
    """Join the two rows of each trade, in whatever order they come."""
    distinct = _without_repeats(rows)
    entries = {row.number: row for row in distinct if row.is_entry}
    exits = {row.number: row for row in distinct if not row.is_entry}
    signals = Counter(row.signal for row in distinct)
    numbers = sorted(entries.keys() | exits.keys())
    last_lots = _last_lots(numbers, exits)
    marks_of_open = {"open"} if sum(row.signal == "" for row in exits.values()) > len(last_lots) else {"open", ""}
    trades = []
    for number in numbers:
        entry, leaving, newest = entries.get(number), exits.get(number), number in last_lots
        if not entry or not entry.time or entry.price is None:
            raise unreadable(f"Trade {number} has no entry row with a time and a price.")
        if leaving and leaving.side != entry.side:
            raise unreadable(f"Trade {number} is long in one row and short in the other.")
        closing = Fill(leaving.time, leaving.price) if leaving and leaving.time and leaving.price is not None else None
        if not closing and not newest:
            raise unreadable(f"Trade {number} has no exit row with a time and a price, though later trades follow.")
        signal = leaving.signal.lower() if leaving and leaving.signal is not None else None
        still_open = newest and signal in marks_of_open
        if closing and not still_open and not entry.qty:
            raise unreadable(f"Trade {number} has no entry row with a quantity.")
        unique_signal = bool(leaving and leaving.translated and signals[leaving.signal] == len(last_lots))
        trades.append(
            ListedTrade(
                number,
                entry.side,
                Fill(entry.time, entry.price),
                None if still_open else closing,
                tuple(row.qty for row in (entry, leaving) if row and row.qty),
                leaving.profit if leaving and leaving.profit is not None else entry.profit,
                signal == "margin call",
                newest and unique_signal and signal not in _EXPORTS_SIGNALS,
            )
        )
    return tuple(trades)
