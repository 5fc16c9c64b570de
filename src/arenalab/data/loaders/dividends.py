"""Finds each bar's dividend in a table's `Dividends` and `Adj Close` columns.

A dividend may count only if the prices drop by it. Prices that are adjusted for dividends hold them already.
"""

import numpy as np

from arenalab.core.arrays import Bools, Floats
from arenalab.core.errors import Note
from arenalab.core.times import DAY, Timeframe
from arenalab.data.loaders.rows import Rows

_SMALLEST_SPLIT = 0.19  # as a share of the price: a split of 5 for 4 takes off 20%
_SINGLE_PRECISION = 5e-5  # as a share of the price: what an adjustment that was worked out in float32 may be off by
_CLEAR_EVIDENCE = 5.0  # a log-likelihood ratio: odds of about 150 to 1
_MOST_PAYING_DAYS = 0.3  # as a share of the bars

_KEPT = Note(
    "data.dividends",
    "Dividends are stored with the bars. Longs and buy-and-hold earn them, and shorts pay them. They change no trade.",
)
_IN_PRICES = Note(
    "data.dividends_in_prices",
    "The prices look adjusted for dividends, so the Dividends column was not added to them again. For prices as "
    "they were traded, export the file with both Close and Adj Close (in yfinance, auto_adjust=False).",
)
_UNUSABLE = Note(
    "data.dividends_left_out",
    "The Dividends or Adj Close column does not read as cash paid on ex-dividend dates, so returns leave dividends "
    "out. Give a Dividends column with the amount on each ex-dividend date, and 0 on other bars.",
)
_SPLIT = Note(
    "data.split_in_prices",
    "Adj Close shows a split that the prices are not adjusted for. It was not taken for a dividend, and a backtest "
    "takes it for a real move. Import prices that are adjusted for splits.",
)


def find_dividends(rows: Rows, timeframe: Timeframe, unadjusted: bool) -> tuple[Floats | None, list[Note]]:
    """`Bars.dividends` for rows that are valid bars in time order, with notes. No note tells a date or an amount.

    `unadjusted` says that the prices are known not to be adjusted for dividends.
    """
    if len(rows) < 2 or ("adjusted" not in rows and "dividends" not in rows):
        return None, []
    before = rows["close"][:-1]
    implied, error = _implied_yields(rows)
    changes = np.abs(implied) > error
    split = changes & (np.abs(implied) >= _SMALLEST_SPLIT)
    from_adjusted = np.where(changes & ~split, implied * before, 0.0)
    if "dividends" not in rows:
        if not changes.any():  # it pays none, is adjusted already, or is an index that leaves them out
            return None, []
        paid = from_adjusted
    else:
        paid = np.where(np.isnan(rows["dividends"][1:]), 0.0, rows["dividends"][1:])
        agrees = np.abs(paid / before - implied) <= error + 0.05 * np.abs(implied)
        split &= ~agrees
        if from_adjusted.any() and _is_cash(from_adjusted, before, timeframe):  # it fits the prices' own scale
            paid = np.where(agrees | split, paid, from_adjusted)
        elif (
            not unadjusted
            and paid.any()
            and _is_cash(paid, before, timeframe)
            and _in_prices(rows, paid, agrees, timeframe)
        ):
            return np.zeros(len(rows)), [_IN_PRICES]
    notes = [_SPLIT] if split.any() else []
    if not _is_cash(paid, before, timeframe):
        return None, [_UNUSABLE]
    if timeframe.seconds > DAY:  # the ex-dividend date lies inside the bar, so it falls to who holds at its close
        paid = np.append(0.0, paid[:-1])
    return np.append(0.0, paid), [_KEPT, *notes] if paid.any() else notes


def _implied_yields(rows: Rows) -> tuple[Floats, Floats]:
    """For each bar but the first, the share of the last close that `Adj Close` says was paid, and its rounding error.

    Yahoo and most others multiply all earlier closes by `1 - dividend / last close`. A bar without an adjusted
    close passes its change on to the next that has one.
    """
    yields, errors = np.zeros(len(rows) - 1), np.full(len(rows) - 1, np.inf)
    known = np.flatnonzero((rows["adjusted"] > 0) & (rows["adjusted"] < np.inf))
    if len(known) > 1:
        adjusted, close = rows["adjusted"][known], rows["close"][known]
        factors = adjusted / close
        rounding = _half_digit(adjusted) / adjusted + _half_digit(close) / close
        yields[known[1:] - 1] = 1 - factors[:-1] / factors[1:]
        errors[known[1:] - 1] = rounding[:-1] + rounding[1:] + _SINGLE_PRECISION
    return yields, errors


def _half_digit(prices: Floats) -> float:
    """Half of the last decimal place in which the prices are written, taken to be at least the second."""
    for places in range(2, 9):
        scaled = prices * 10.0**places
        if (np.abs(scaled - np.rint(scaled)) < 1e-4).all():
            return 0.5 / 10.0**places
    return 0.0


def _is_cash(paid: Floats, before: Floats, timeframe: Timeframe) -> bool:
    """Whether these could be dividends, and not a yield or a running total. `before` is each bar's last close."""
    too_often = timeframe.seconds <= DAY and np.count_nonzero(paid) > max(_MOST_PAYING_DAYS * len(paid), 2)
    return bool(((paid >= 0) & (paid < before)).all()) and not too_often


def _in_prices(rows: Rows, paid: Floats, agrees: Bools, timeframe: Timeframe) -> bool:
    """Whether the prices are adjusted for these dividends, in a table whose `Adj Close`, if any, does not show them.

    The drops on the ex-dividend dates decide where they are clear, and otherwise the columns do. An `Adj Close` that
    ignores the dividends means adjusted prices. So does `Stock Splits` without it, which is yfinance's default.
    Yahoo adjusts no intraday bars.
    """
    before = rows["close"][:-1]
    gaps, moves = rows["open"][1:] / before - 1, rows["close"][1:] / before - 1
    evidence = [_against_drops(moves, paid / before)]
    if timeframe.seconds <= DAY and np.median(np.abs(gaps)) > 1e-9:  # unless the opens are copies of the closes
        evidence.append(_against_drops(gaps, paid / before))
    if max(map(abs, evidence)) >= _CLEAR_EVIDENCE:
        return min(evidence) > -_CLEAR_EVIDENCE
    if timeframe.intraday:
        return False
    return not agrees[paid > 0].all() if "adjusted" in rows else "splits" in rows


def _against_drops(moves: Floats, yields: Floats) -> float:
    """The log-likelihood ratio that the moves do not drop by the yields, against that they do, under a normal model."""
    usual = moves[yields == 0] if (yields == 0).sum() > 10 else moves
    variance = max(float(np.var(np.clip(usual, -_SMALLEST_SPLIT, _SMALLEST_SPLIT))), 1e-12)
    moves = np.clip(moves - np.median(usual), -yields - 2 * variance**0.5, 2 * variance**0.5)  # no one date decides
    return float((yields * (2 * moves + yields)).sum()) / (2 * variance)
