"""Joins the rows of a List of Trades that are parts of one trade.

With scale-outs or pyramiding, TradingView and the Lab may cut the same fills into rows in different places. Rows with
the same side, entry and exit are the same trade, however it is cut.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import TypeVar

from arenalab.core.trades import Trade
from arenalab.tradingview.trade_list.models import ListedTrade, ShownNumber

Row = TypeVar("Row")


def groups(rows: Sequence[Row], key: Callable[[Row], Hashable]) -> dict[Hashable, list[Row]]:
    """The rows that share each key, in the order of their first ones."""
    found: dict[Hashable, list[Row]] = defaultdict(list)
    for row in rows:
        found[key(row)].append(row)
    return dict(found)


def _total(values: Sequence[float]) -> float:
    """A sum in decimal, so that 0.1 and 0.2 make 0.3."""
    return float(sum(Decimal(repr(float(value))) for value in values))


def joined_trade(parts: Sequence[Trade]) -> Trade:
    """One of the Lab's trades from its parts."""
    return replace(parts[0], qty=_total([part.qty for part in parts]), pnl=sum(part.pnl for part in parts))


def joined_listing(parts: Sequence[ListedTrade], slack: float) -> ListedTrade:
    """One listed trade from its parts. Each quantity may be off by `slack`, unless it has a slack of its own."""
    if len(parts) == 1:
        return parts[0]
    quantities = tuple(
        ShownNumber(
            _total([each.value for each in shown]),
            max(each.places for each in shown),
            sum(each.slack or slack for each in shown),
        )
        for shown in zip(*(part.quantities for part in parts), strict=False)
    )
    profits = [part.profit for part in parts if part.profit is not None]
    return replace(
        parts[0],
        quantities=quantities,
        profit=sum(profits) if len(profits) == len(parts) else None,
        margin_call=any(part.margin_call for part in parts),
    )
