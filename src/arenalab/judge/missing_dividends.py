"""Warns when a rule shorts a market that may pay dividends which the Lab does not know."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from arenalab.core.bars import Bars
from arenalab.core.errors import Note
from arenalab.core.times import DAY, YEAR
from arenalab.data.datasets import label
from arenalab.data.settings import closes_at_weekends
from arenalab.judge.results import BacktestResult, MarketRun
from arenalab.judge.training_window import TrainingWindow

_CURRENCIES = "USD|USDT|USDC|EUR|JPY|GBP|CHF|CAD|AUD|NZD|BTC"
_NO_SHARE = re.compile(rf".*(=[XF]|1!)|(.*:)?\w{{3,}}[-/_]?({_CURRENCIES})")  # a pair or a futures contract
_LONGEST_SESSION = 18  # hours in a day: a market that trades in more of them is no stock exchange
_LONGEST_PAUSE = 1.25 * YEAR  # between the dividends of a share that pays once a year


def missing_dividends(windows: Sequence[TrainingWindow], run: BacktestResult) -> Iterator[Note]:
    """The warning, if the run is short in a share-like market whose dividends are unknown or stop early."""
    pairs = zip(windows, run.legs, strict=True)
    if ids := [window.dataset.id for window, leg in pairs if _is_short_unpaid(leg) and _is_share_like(window)]:
        yield Note(
            "proof.dividends_unknown",
            f"The rule shorts {label(ids)}, whose dividends are not known on all its bars. A short gains when the "
            "price drops on an ex-dividend date, but must pay the dividend, so these results may be too good. Unless "
            "the prices are adjusted for dividends, import a file with an Adj Close or a Dividends column.",
        )


def _is_short_unpaid(run: MarketRun) -> bool:
    dividends, time = run.bars.dividends, run.bars.time
    known = dividends is not None and (not dividends.any() or time[-1] - time[dividends > 0][-1] < _LONGEST_PAUSE)
    return not known and bool((run.replay.quantities() < 0).any())


def _is_share_like(window: TrainingWindow) -> bool:
    """Whether it may be a share, a fund or an index. The built-in shares' prices are adjusted for dividends."""
    if window.dataset.builtin or window.costs.point_value != 1 or _NO_SHARE.fullmatch(window.dataset.version.symbol):
        return False
    return window.bars.timeframe.seconds > DAY or (closes_at_weekends(window.bars) and _has_nights(window.bars))


def _has_nights(bars: Bars) -> bool:
    hours = len(np.unique(bars.clock % DAY // 3600)) * max(bars.timeframe.seconds / 3600, 1)
    return not bars.timeframe.intraday or hours <= _LONGEST_SESSION
