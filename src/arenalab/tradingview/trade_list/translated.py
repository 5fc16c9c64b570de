"""Reads a List of Trades in any language: its columns by their order, and its Type cells by what the trades show."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from arenalab.tradingview.trade_list import values
from arenalab.tradingview.trade_list.models import Direction, unreadable

IN_ENGLISH = "Set TradingView's language to English, and download the List of Trades again."
_PRICE, _SIZE = 4, 5
_SIGNALS: dict[str, Direction] = {"l": "long", "long": "long", "s": "short", "short": "short"}


class Leg(NamedTuple):
    """What one row shows, before its Type cell (`label`) is understood. `clock` is in seconds."""

    number: int
    label: str
    clock: int | None
    signal: str
    price: float | None
    qty: float | None
    profit: float | None


def columns_by_order(row: Sequence[str]) -> dict[str, int] | None:
    """The columns, if the row is a fill: a trade's number, a type, a time and a signal in either order, and a price."""
    cells = [values.tidy(cell) for cell in row[: _SIZE + 1]]
    if len(cells) <= _SIZE or not values.trade_number(cells[0]) or not re.search(r"[^\W\d]{2}", cells[1]):
        return None
    time = next((at for at in (2, 3) if values.is_time(cells[at])), None)
    if time is None or not any(values.shown_number(cells[_PRICE], mark) for mark in ".,"):
        return None
    return {"Trade #": 0, "Type": 1, "Date/Time": time, "Signal": 5 - time, "Price": _PRICE, "Size (qty)": _SIZE}


def profit_column(rows: Sequence[Sequence[str]], mark: str) -> int:
    """The column after the size, or the next if that one holds the position's value."""
    is_value = []
    for row in rows[:100]:
        price, size, after = ([values.shown_number(values.tidy(cell), mark) for cell in row[_PRICE:]] + [None] * 3)[:3]
        if price and size and after:
            is_value.append(after.value > price.value * size.value / 2)
    return _SIZE + 2 if is_value and all(is_value) else _SIZE + 1


def row_types(legs: Sequence[Leg]) -> dict[str, values.RowType]:
    """The meaning of each Type cell. Of a trade's two rows the earlier is its entry, and its profit shows its side."""
    by_number: dict[int, dict[str, Leg]] = defaultdict(dict)
    for leg in legs:
        by_number[leg.number].setdefault(leg.label, leg)
    kinds: dict[frozenset[str], list[list[Leg]]] = defaultdict(list)
    for rows in by_number.values():
        if len(rows) == 2:
            kinds[frozenset(rows)].append(list(rows.values()))
    if len(kinds) > 2 or len(frozenset[str]().union(*kinds)) < 2 * len(kinds):
        raise unreadable("The Type column has more than an entry and an exit for each side.", IN_ENGLISH)
    groups = [_entry_first(trades) for trades in kinds.values()]
    sides = [_certain_side(trades) for trades in groups]
    if len(sides) == 2 and sides.count(None) == 1:
        other: Direction = "short" if "long" in sides else "long"
        sides = [side or other for side in sides]
    sides = [side or _likelier_side(trades) for side, trades in zip(sides, groups, strict=True)]
    if None in sides or len(set(sides)) < len(sides):
        raise unreadable("Neither the signals nor the profits show which trades are long.", IN_ENGLISH)
    return {
        leg.label: values.RowType(leg is trades[0][0], side)
        for trades, side in zip(groups, sides, strict=True)
        for leg in trades[0]
    }


def _entry_first(trades: list[list[Leg]]) -> list[list[Leg]]:
    """Each trade as its entry and its exit. If no times tell them apart, the exit is first, as TradingView lists it."""
    earlier = Counter({trades[0][1].label: 0})
    for rows in trades:
        if rows[0].clock != rows[1].clock:
            earlier[min(rows, key=lambda leg: (leg.clock is None, leg.clock)).label] += 1
    entry = earlier.most_common(1)[0][0]
    return [sorted(rows, key=lambda leg: leg.label != entry) for rows in trades]


def _certain_side(trades: list[list[Leg]]) -> Direction | None:
    """The side, if the type has the English word, or the entries' signals name it, or the winners agree on it."""
    in_label = {_SIGNALS[word] for word in re.findall(r"\b(?:long|short)\b", trades[0][0].label.lower())}
    in_signals = {_SIGNALS.get(entry.signal.lower()) for entry, _ in trades}
    of_winners: set[Direction] = {"long" if gross > 0 else "short" for gross, profit in _gains(trades) if profit > 0}
    shown = (next(iter(each)) for each in (in_label, in_signals, of_winners) if len(each) == 1)
    return next(filter(None, shown), None)


def _likelier_side(trades: list[list[Leg]]) -> Direction | None:
    """The side under which the price moves lie nearer the profits, for trades that all lost."""
    lead = sum(abs(profit + gross) - abs(profit - gross) for gross, profit in _gains(trades))
    return None if not lead else "long" if lead > 0 else "short"


def _gains(trades: list[list[Leg]]) -> list[tuple[float, float]]:
    """For each trade whose price moved: what it would gain if long, before costs, and its listed profit."""
    return [
        ((leaving.price - entry.price) * entry.qty, leaving.profit)
        for entry, leaving in trades
        if entry.price and leaving.price and entry.qty and leaving.profit is not None and entry.price != leaving.price
    ]
