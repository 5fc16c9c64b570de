"""Reads a List of Trades copied from TradingView's page, where a cell may run over several lines.

Columns cannot be counted there, so this reads the pieces in order: a trade's number, one or both of its types, their
times and signals, their prices, and the quantity.
"""

import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from string import ascii_uppercase

from arenalab.core.errors import LabError
from arenalab.data.loaders.numbers import proven_decimal_mark
from arenalab.tradingview.trade_list import values
from arenalab.tradingview.trade_list.models import Direction, ShownNumber, Stamp, TradeRow, unreadable
from arenalab.tradingview.trade_list.page_words import in_english

_TIME_OF_DAY = re.compile(r"[0-9]{1,2}:[0-9]{2}(:[0-9]{2})?( ?[AaPp][Mm])?")
_MAX_PIECES = 40  # more than one trade has
_NO_VALUE = ("-", "\u2013", "\u2014")


def has_translated_entries(text: str) -> bool:
    """Whether the text has the type of an entry in a language other than English."""
    pieces = list(_pieces(text))
    kinds = (values.row_type(new) for old, new in zip(pieces, in_english(pieces), strict=True) if new != old)
    return any(kind and kind.is_entry for kind in kinds)


def screen_rows(text: str, translate: bool = False) -> Iterator[TradeRow]:
    """Every entry and exit in the text. Whatever lies between trades, a header included, is passed over."""
    pieces = _pieces(text)
    if translate:
        pieces = deque(_with_decimal_points(in_english(list(pieces))))
    readings = values.readings_of_times(piece for piece in pieces if re.search("[0-9]{4}(?![.,]?[0-9])", piece))
    known_times = readings[0] if len(readings) == 1 else {}
    cut_short: dict[int, LabError] = {}
    whole: set[int] = set()
    before = ["", ""]
    unpaired: TradeRow | None = None  # its partner is still to come, and may have no number of its own
    while pieces:
        piece = pieces.popleft()
        if not (kind := values.row_type(piece)):
            before = [before[1], piece]
            continue
        is_entry, side = kind
        legs = [is_entry]
        if pieces and values.row_type(pieces[0]) == (not is_entry, side):
            legs.append(not is_entry)
            pieces.popleft()
        named = values.trade_number(" ".join(before) if values.direction(before[1]) else before[1])
        if unpaired and len(legs) == 1 and unpaired.is_entry != is_entry and side in (None, unpaired.side):
            named = values.TradeNumber(unpaired.number, unpaired.side)
        if not named and whole:  # a copy that begins inside a trade
            continue
        if not named or not (side := side or named.side):
            raise unreadable("A pasted row has no trade number, or no side.")
        ahead = deque(islice(pieces, _MAX_PIECES))
        available = len(ahead)
        try:
            rows = _read_rows(ahead, known_times, named.number, side, legs)
            whole.add(named.number)
            for _ in range(available - len(ahead)):
                pieces.popleft()
        except LabError as error:  # a copy may end inside a trade, which the next copy then has whole
            rows, cut_short[named.number] = [], error
        yield from rows
        unpaired = rows[0] if len(rows) == 1 and not (unpaired and unpaired.number == named.number) else None
        before = ["", ""]
    for number in cut_short.keys() - whole:
        raise cut_short[number]


def _pieces(text: str) -> deque[str]:
    """The text between tabs and line ends. A time of day on a line of its own is joined to the date before it."""
    pieces: deque[str] = deque()
    for piece in filter(None, (values.tidy(found[0].strip('" ')) for found in re.finditer(r"[^\t\r\n]+", text))):
        pieces.append(f"{pieces.pop()} {piece}" if pieces and _TIME_OF_DAY.fullmatch(piece) else piece)
    return pieces


def _with_decimal_points(pieces: list[str]) -> list[str]:
    """The pieces, with the two marks swapped in each number if the text's decimal mark is the comma."""
    if proven_decimal_mark(piece.rstrip(ascii_uppercase) for piece in pieces) != ",":
        return pieces
    swap = str.maketrans(",.", ".,")
    return [piece.translate(swap) if values.shown_number(piece, ",") else piece for piece in pieces]


def _read_rows(
    pieces: deque[str], known_times: dict[str, Stamp], number: int, side: Direction, legs: list[bool]
) -> list[TradeRow]:
    """The one or two rows whose types were just read. `legs` has True for an entry and False for an exit."""
    times, words = _times_and_words(pieces, known_times, legs == [False])
    undated = len(times) == len(legs) - 1 and not all(legs) and "open" in map(str.lower, words)
    dated = [leg for leg in legs if leg or not undated]
    if len(times) != len(dated):
        raise unreadable(f"Pasted trade {number} has no time such as 'Mar 31, 2025, 08:15'.")
    signals = dict(zip(legs, words, strict=True)) if len(words) == len(legs) else {}
    if not dated:
        return [TradeRow(number, False, side, None, None, None, None, None)]
    *prices, qty = _next_numbers(pieces, len(dated) + 1, number)
    time, price = dict(zip(dated, times, strict=True)), dict(zip(dated, (each.value for each in prices), strict=True))
    return [TradeRow(number, leg, side, time.get(leg), price.get(leg), qty, signals.get(leg), None) for leg in legs]


def _times_and_words(
    pieces: deque[str], known_times: dict[str, Stamp], only_exit: bool
) -> tuple[list[Stamp], list[str]]:
    """Everything up to the first number: times, and signals on either side of them."""
    times: list[Stamp] = []
    words: list[str] = []
    while pieces and not values.shown_number(pieces[0]):
        if only_exit and not times and words[-1:] == ["Open"] and values.row_type(pieces[0]):
            break  # an open trade's empty exit row, and its entry row begins
        piece = pieces.popleft()
        if time := known_times.get(piece):
            times.append(time)
        elif piece not in _NO_VALUE:
            words.append(piece)
    return times, words


def _begins_trade(pieces: deque[str]) -> bool:
    """Whether the next piece is a trade's number, which its side or its exit follows."""
    after = pieces[1] if len(pieces) > 1 else ""
    is_exit = (kind := values.row_type(after)) is not None and not kind.is_entry
    return bool(values.trade_number(pieces[0]) and (values.direction(after) or is_exit))


def _next_numbers(pieces: deque[str], count: int, number: int) -> list[ShownNumber]:
    """The next numbers, passing over currencies on lines of their own."""
    found: list[ShownNumber] = []
    while len(found) < count:
        if not pieces or values.row_type(pieces[0]) or _begins_trade(pieces):
            raise unreadable(f"Pasted trade {number} lacks a price or its quantity.")
        if shown := values.shown_number(pieces.popleft()):
            found.append(shown)
    return found
