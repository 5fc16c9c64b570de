"""The markets that every home has: four real shares (see demo/NOTICE) and two made-up ones."""

import csv
import gzip
from collections.abc import Iterator
from dataclasses import replace
from importlib.resources import files as package_files

import numpy as np

from arenalab.core.bars import Bars, Costs
from arenalab.core.synthetic import plain_bars, trend_states
from arenalab.core.times import DAY, Timeframe
from arenalab.data import files
from arenalab.data.settings import DEFAULT_FEE_BPS
from arenalab.ledger.database import Ledger
from arenalab.ledger.records import Seal, Version

_SHARES = ("AAPL", "GOOG", "IBM", "MSFT")
SYNTHETIC = frozenset(("NOISE", "PLANTED"))
SYMBOLS = frozenset(f"DEMO_{ticker}" for ticker in _SHARES) | SYNTHETIC
_SYNTHETIC_BARS, _SHARE, _PLACES = 6300, 0.3, 4


def install(ledger: Ledger) -> None:
    """Store the built-in markets with their seals, unless the home has them already."""
    if ledger.rows(Seal, symbol="PLANTED"):
        return
    markets = [*_shares(), *_synthetic()]
    with ledger.transaction():
        if ledger.rows(Seal, symbol="PLANTED"):
            return
        for symbol, bars, origin in markets:
            files.write(ledger.home, bars)
            costs = Costs(DEFAULT_FEE_BPS, 0, 1 / 10**_PLACES, 0.0001 if symbol in SYNTHETIC else 1.0)
            ledger.append(Version.of(symbol, "builtin", bars, costs, origin))
            sealed_from = int(bars.time[len(bars) - round(len(bars) * _SHARE)])
            ledger.append(Seal(symbol=symbol, cause="import", sealed_from=sealed_from, share=_SHARE))


def mend(ledger: Ledger) -> None:
    """Write the files of the built-in markets again if they are missing or changed."""
    if ledger.rows(Seal, symbol="PLANTED"):
        for _, bars, _ in (*_shares(), *_synthetic()):
            files.write(ledger.home, bars)


def _rounded(bars: Bars) -> Bars:
    return replace(bars, **{name: getattr(bars, name).round(_PLACES) for name in ("open", "high", "low", "close")})


def _shares() -> Iterator[tuple[str, Bars, str]]:
    text = gzip.decompress(package_files("arenalab.data").joinpath("demo/stocks.csv.gz").read_bytes()).decode()
    rows = list(csv.reader(text.splitlines()))
    for ticker in _SHARES:
        own = [row for row in rows if row[0] == ticker]
        time = np.array([row[1] for row in own], "datetime64[s]").astype(np.int64)
        opens, high, low, close, volume, adjusted = np.array([row[2:] for row in own], np.float64).T
        scale = adjusted / close  # or each split would read as a crash
        high, low = np.max([opens, high, close], axis=0), np.min([opens, low, close], axis=0)
        opens, high, low, volume = opens * scale, high * scale, low * scale, (volume / scale).round()
        bars = Bars(time, opens, high, low, close * scale, volume, Timeframe(DAY), "America/New_York")
        yield f"DEMO_{ticker}", _rounded(bars), "built in: Quandl WIKI Prices, adjusted for splits and dividends"


def _synthetic() -> Iterator[tuple[str, Bars, str]]:
    """NumPy promises never to change its legacy generator. The noise's seed is one on which a trend rule looks good."""
    noise = 0.02 * np.random.RandomState(9).standard_normal(_SYNTHETIC_BARS)
    random = np.random.RandomState(0)
    yield "NOISE", _rounded(plain_bars(noise)), "built in: a random walk, with nothing to find"
    trend = 0.006 * trend_states(random.random_sample(_SYNTHETIC_BARS)) + 0.012 * random.standard_normal(len(noise))
    yield "PLANTED", _rounded(plain_bars(trend)), "built in: a random walk with planted trends of about 25 bars"
