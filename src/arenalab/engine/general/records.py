"""The records of the compiled broker. Each class stands for a NumPy record type with the same fields.

All of a run's state is one `Broker` record, so the compiled functions pass a single pointer. Prices are in whole ticks
and quantities in whole quantity steps, unless a comment says otherwise. NaN marks a level that is not set.
"""

from typing import Annotated, Any, get_args, get_origin, get_type_hints

import numpy as np

MAX_ORDERS = 1000  # waiting at once; an exit counts once for each entry that it covers
MAX_LOTS = 2000  # open trades
KEPT_TRADES = 8192  # the latest closed trades, which a program can read; more than one bar can close
MAX_FILLS = 4 * MAX_ORDERS  # on one bar

NO_ID = -1
WAITING, LIVE, SPENT, GONE = range(4)
"""An order's state. An exit waits for its entry to fill. A spent one has fired, and still reserves its share."""

OPEN, FIRST_LEG, SECOND_LEG, LAST_LEG, CLOSE = range(5)
"""The parts of a bar's assumed path."""

FINE, TOO_MANY_STEPS, TOO_LONG, TOO_MANY_ORDERS, TOO_MANY_LOTS, BAD_OFFSET, FAILED, LOG_FULL = range(8)
"""How a run ended."""


class Bar:
    """One bar of the market."""

    high: float
    low: float
    open_price: float  # in the quote currency, not rounded
    close_price: float  # the same
    market_return: float  # from the previous close, with dividends
    open: float
    close: float
    high_first: float  # 1 if the price is taken to reach the high before the low


class Order:
    """An order in the book."""

    command: int
    state: int
    id: int
    direction: float  # 1 if it buys, and -1 if it sells
    steps: float  # infinite for all that is held
    limit: float
    stop: float
    is_market: bool
    at_close: bool  # it fills at the close of the bar that placed it, if it can
    foreseen: bool
    adds: bool  # it was placed to add to the position, and ends with it
    budget: float  # money that buys more steps at the fill's price
    group: int
    oca: int
    reason: int
    limit_reason: int
    entry_id: int  # the id of the entries that it closes
    serial: int  # the entry that an EXIT is bound to; 0 while it waits

    # An exit's trailing stop. `trail_stop` is set once the price has reached `trail_level`.
    trail_level: float
    trail_offset: float
    trail_stop: float
    trail_stop_at_open: float

    # An exit as it was given, from which its steps and levels follow once its entry has filled.
    given_steps: float
    given_percent: float
    given_limit: float
    given_stop: float
    given_trail: float
    profit: float
    loss: float
    trail_points: float


class Entry:
    """A filled entry, as exits and pyramiding see it. An exit uses up its own entry, even if it closes older lots."""

    serial: int
    id: int
    steps: float  # those not yet closed
    first_steps: float
    price: float


class Lot:
    """An open trade."""

    serial: int
    id: int
    bar: int
    steps: float
    price: float
    fee_per_step: float  # in the quote currency


class ClosedTrade:
    """One row of the list of trades. Prices and money are in the quote currency."""

    entry_bar: int
    exit_bar: int
    entry_id: int
    exit_id: int
    qty: float  # in units, negative for a short
    entry_price: float
    exit_price: float
    fees: float
    profit: float  # after fees
    reason: int
    ambiguous: bool


class Fill:
    """One row of the fill log. Prices and money are in the quote currency, and quantities in units."""

    bar: int
    part: int  # of the bar's path
    qty: float  # negative for a sale
    price: float  # with slippage
    fee: float
    shortfall: float  # what it loses if the doubts about the inside of its bar go against it
    cash: float  # after it
    position: float  # after it
    slipped: bool
    doubtful: bool  # the same bar's prices both decided it and gave its price
    opens: bool  # it opens a position, from flat or by a reversal
    enters: bool  # it opens a position or adds to one


class Broker:
    """The settings, the account and the book of one run."""

    # The market, and `BrokerSettings`. `runner.py` sets these.
    capital: float
    tick: float
    qty_step: float
    point_value: float
    fee: float  # a fraction of a fill's value
    unit_fee: float  # the fee for each unit, in points of price
    slippage: float
    first_bar: int
    pyramiding: int
    sizing: int
    size: float
    fee_per_order: float
    margin_long: float
    margin_short: float
    orders_on_close: bool
    closes_any: bool
    nearest_level: bool
    stops_at_ruin: bool
    warms_up: bool
    counts_from_end: bool
    step_budget: int

    # Where the run is.
    bar: int
    part: int
    status: int
    instruction: int  # the one that the status is about
    work: int  # the steps taken so far
    ruined: bool
    closing: bool  # some order may fill at this close
    untidy: bool  # some order in the book is GONE
    entry_part: int  # the leg of this bar on which an entry last filled, or OPEN
    wake_bar: int
    wake_above: float
    wake_below: float

    # The account. Money is in the quote currency.
    cash: float
    position: float  # negative for a short
    opened_bar: float
    closed_bar: float
    closed_direction: float
    last_entry_bar: float
    entry_fills: int
    winning_trades: int
    losing_trades: int
    gross_profit: float
    gross_loss: float

    # What a run reports.
    events: int
    last_event_bar: int
    no_size: int
    no_distance: int
    unfunded: int
    sized_orders: int  # those sized from equity
    unspent: float  # the sum, over those, of the share of the size that rounding down left in cash

    order_count: int
    entry_count: int
    lot_count: int
    fill_count: int  # on this bar
    trade_count: int  # in the whole run
    orders: Annotated[list[Order], MAX_ORDERS + 1]  # the last row takes an order for which there is no room
    entries: Annotated[list[Entry], MAX_LOTS]
    lots: Annotated[list[Lot], MAX_LOTS]
    fills: Annotated[list[Fill], MAX_FILLS]
    trades: Annotated[list[ClosedTrade], KEPT_TRADES]  # trade number n is in row n % KEPT_TRADES


def dtype_of(record: type) -> np.dtype[Any]:
    """The NumPy record type for one of these classes."""
    fields: list[tuple[Any, ...]] = []
    for name, hint in get_type_hints(record, include_extras=True).items():
        if get_origin(hint) is Annotated:
            table, rows = get_args(hint)
            fields.append((name, dtype_of(get_args(table)[0]), (rows,)))
        else:
            fields.append((name, {int: np.int64, float: np.float64, bool: np.bool_}[hint]))
    return np.dtype(fields, align=True)
