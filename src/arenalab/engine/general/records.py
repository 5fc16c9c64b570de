"""The records of the compiled broker. Each class stands for a NumPy record type with the same fields.

All of a run's state is one `Broker` record, so the compiled functions pass a single pointer. Prices are in whole ticks
and quantities in whole quantity steps, unless a comment says otherwise. NaN marks a level that is not set.
"""

from typing import Annotated, Any, get_args, get_origin, get_type_hints

import numpy as np

from arenalab.ir.program import MAX_HEAP_VALUES, Risk

MAX_ORDERS = 1000  # waiting at once; an exit counts once for each entry that it covers
MAX_LOTS = 2000  # open trades
KEPT_TRADES = 8192  # the latest closed trades, which a program can read; more than one bar can close
MAX_FILLS = 4 * MAX_ORDERS  # on one bar
ARRAY_COST = 8  # the values that each array counts as, besides its elements
HEAP_HALF = 2 * MAX_HEAP_VALUES  # room for those that live, those made before the next collection, and one more array

NO_ID = -1
WAITING, LIVE, SPENT, GONE = range(4)
"""An order's state. An exit waits for its entry to fill. A spent one has fired, and still reserves its share."""

OPEN, FIRST_LEG, SECOND_LEG, LAST_LEG, CLOSE = range(5)
"""The parts of a bar's assumed path."""

FINE, TOO_MANY_STEPS, TOO_LONG, TOO_MANY_ORDERS, TOO_MANY_LOTS, BAD_OFFSET, FAILED, LOG_FULL = range(8)
"""How a run ended."""
NO_ARRAY, BAD_INDEX, ARRAY_TOO_LONG, HEAP_FULL = range(8, 12)

FOR_THE_DAY, FOR_GOOD = 1, 2
"""How long a risk rule has stopped trading for."""

START, LENGTH, COUNT = range(3)
"""The columns of `Machine.histories`: a history's place in `remembered`, and how many values it has been given."""


class Bar:
    """One bar of the market."""

    high: float
    low: float
    open_price: float  # in the quote currency, not rounded
    close_price: float  # the same
    market_return: float  # from the previous close, with dividends
    open: float
    close: float
    high_first: bool  # the price is taken to reach the high before the low
    new_day: bool  # it begins a trading day. This is set only for a program that is watched


class Order:
    """An order in the book."""

    command: int
    state: int
    id: int
    comment: int
    instruction: int  # the one that placed it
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
    comment: int
    highest: float  # the prices that it has seen, if the program is watched
    lowest: float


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
    runup: float
    drawdown: float
    rate: float  # of exchange when it closed
    entry_comment: int
    exit_comment: int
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
    watched: bool  # the program has a risk rule, or reads how far equity or a trade has moved inside bars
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
    closed_profit: float

    # The same in the account's currency, which is the quote currency unless the program `converts`.
    converts: bool
    rate: float  # what one of the quote currency is worth in the account's
    exchange_gain: float  # what moves of the rate have added to equity, in the quote currency
    account_capital: float
    gross_profit: float
    gross_loss: float

    # What `risk.py` keeps. Money is in the account's currency.
    best_closed: float  # the highest equity that closed trades have given
    worst_closed: float
    max_drawdown: float
    max_runup: float
    max_drawdown_percent: float
    max_runup_percent: float
    most_long: float
    most_short: float
    day_equity: float  # as the trading day began
    day_fills: int
    losing_days: int  # in a row
    halted: int  # 0, FOR_THE_DAY or FOR_GOOD
    halts: bool  # a rule has just been broken, and the position is still to be closed
    risk_limits: Annotated[list[float], len(Risk)]
    risk_in_percent: Annotated[list[int], len(Risk)]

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


class Array:
    """An array of a program. Its elements are `Heap.values[start:start + size]`, with room from `begin` to `end`."""

    start: int  # for a view, an index in its parent
    size: int
    parent: int  # the row of the array that a view shares, or -1
    begin: int
    end: int
    next: int  # the next row on a list of free rows, or of rows to copy
    reached: bool


class Heap:
    """The arrays of one run. Half of `values` is in use at a time, and memory that is never touched costs nothing."""

    base: int  # where that half begins
    top: int  # where its free part begins
    collect_at: int  # the `top` beyond which the next instruction on an array collects first
    count: int  # the rows of `arrays` that have been used
    free: int  # the first free row below `count`, or -1
    arrays: Annotated[list[Array], HEAP_HALF // ARRAY_COST]
    values: Annotated[list[float], 2 * HEAP_HALF]


def dtype_of(record: type) -> np.dtype[Any]:
    """The NumPy record type for one of these classes."""
    if record in (int, float, bool):
        return np.dtype({int: np.int64, float: np.float64, bool: np.bool_}[record])
    fields: list[tuple[Any, ...]] = []
    for name, hint in get_type_hints(record, include_extras=True).items():
        if get_origin(hint) is Annotated:
            table, rows = get_args(hint)
            fields.append((name, dtype_of(get_args(table)[0]), (rows,)))
        else:
            fields.append((name, dtype_of(hint)))
    return np.dtype(fields, align=True)
