"""The exact run of one variant, as the judge sees it. Each tier has its own kind, and the judge reads no other part."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from arenalab.core.arrays import Floats, Ints
from arenalab.core.bars import Bars, Costs
from arenalab.core.income import dividends_and_carry
from arenalab.core.trades import Trade

if TYPE_CHECKING:
    from arenalab.engine.fast.results import Sums


@dataclass(frozen=True, eq=False)
class Curves:
    """A run bar by bar, exactly. `equity` has a value for every bar of the window; the others begin at its second.

    `returns` and `returns_at_close` are the judge's two cautious readings of fills inside a bar, which docs/judge.md
    describes. They are one and the same array if there is no such fill.
    """

    equity: Floats  # at each close, in the quote currency, with dividends and carry
    returns: Floats  # the return on equity as a fraction, with each doubt about a bar's path settled for the worse
    returns_at_close: Floats  # with each such fill moved to its bar's close; on the general tier, to the next open
    exposure: Floats  # signed position value over equity, after the fills at the open


@dataclass(frozen=True, eq=False)
class Replay(ABC):
    """The exact run of one variant, which trades from bar index `first` of `bars`.

    Arrays with a value for each trade have the closed trades first, in the sequence of their exits.
    """

    bars: Bars
    first: int
    costs: Costs
    capital: float
    sums: "Sums"

    @property
    @abstractmethod
    def entry_bars(self) -> Ints:
        """The index in `bars` of the bar on which each trade was entered."""

    @property
    @abstractmethod
    def exit_bars(self) -> Ints:
        """The index in `bars` of each trade's exit, in rising order. An open trade has the last bar."""

    @property
    def opening_bars(self) -> Ints:
        """The bars on which a position was opened, in rising order. An entry that adds to one is not among them."""
        return self.entry_bars

    @property
    @abstractmethod
    def closed(self) -> int:
        """The number of closed trades."""

    @property
    @abstractmethod
    def ambiguous(self) -> int:
        """The number of exits that rest on the path assumed inside their bar."""

    @property
    @abstractmethod
    def exit_reasons(self) -> set[str]:
        """The values of `Trade.exit_reason` that occur."""

    @cached_property
    @abstractmethod
    def pnl(self) -> Floats:
        """Each trade's profit after fees, in the quote currency. An open trade has paid its entry fee only.

        As on TradingView, it holds no dividends and no carry. `pnl_with_income` does.
        """

    @property
    @abstractmethod
    def pnl_with_income(self) -> Floats:
        """Each trade's profit after fees, with the dividends that it earned or paid, and less its carry."""

    @property
    @abstractmethod
    def paid(self) -> float:
        """All fees and slippage, in the quote currency. A limit never slips, and an open trade has only entered."""

    @property
    @abstractmethod
    def max_leverage(self) -> float:
        """The largest value of the position over equity, just after an entry. It is 0 with no trades."""

    @cached_property
    @abstractmethod
    def curves(self) -> Curves:
        """Equity, returns and exposure on every bar."""

    @abstractmethod
    def trades(self, part: slice | None = None) -> list[Trade]:
        """The trades, or a `part` of them, with prices and quantities rounded to the decimals of the tick and step."""

    @abstractmethod
    def quantities(self) -> Floats:
        """The quantity held at each of the window's closes, negative for a short."""

    def one_bar_late(self) -> "Replay | None":
        """The run with each fill made one bar later, or None if that takes a run of the `delayed` rule."""
        return None

    @property
    def unspent(self) -> float | None:
        """The mean share of a size in percent or by risk that rounding down left in cash. None if it is not kept."""
        return None

    @property
    def unfunded(self) -> int:
        """The number of entries that the broker rejected for lack of margin."""
        return 0

    @property
    def bars_in_market(self) -> int:
        """The number of bars on which a position was held after the open's fills, or was entered later."""
        return int(np.count_nonzero(self.curves.exposure))

    @property
    def events(self) -> int:
        """The number of independent trades (see `EVENT_GAP`)."""
        return int(self.sums.events[0])

    @property
    def no_size(self) -> int:
        """The number of signals that were dropped because their quantity was under one step."""
        return int(self.sums.no_size[0])

    @property
    def no_distance(self) -> int:
        """The number of signals that were dropped because a distance or a level was undefined or not above 0."""
        return int(self.sums.no_distance[0])

    @property
    def ruined(self) -> bool:
        """Whether equity was 0 or less at some close."""
        return bool(self.curves.equity.min() <= 0)

    @cached_property
    def dividends_and_carry(self) -> tuple[Floats, Floats]:
        """The dividends earned and the carry paid up to each of the window's closes, in the quote currency."""
        return self._income_of(self.quantities())

    def _income_of(self, qty: Floats) -> tuple[Floats, Floats]:
        return dividends_and_carry(self.bars, self.costs, self.first, qty)


def per_equity(amount: Floats, equity: Floats) -> Floats:
    """Divide `amount` by equity, in place. The result is 0 once the account is ruined."""
    amount /= equity if not len(equity) or equity.min() > 0 else np.where(equity > 0, equity, np.inf)
    return amount
