"""ccxt and yfinance, each replaced by a stand-in that behaves as its documents say."""

import sys
from datetime import datetime, timedelta
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from arenalab.core.errors import Code, LabError
from arenalab.core.times import DAY, Timeframe, iso
from arenalab.data.sources import fetch_bars

HOUR = Timeframe(3600)
TOKYO = ZoneInfo("Asia/Tokyo")
NOW = int(datetime(2025, 3, 12, 10, 20, tzinfo=TOKYO).timestamp())
THIS_HOUR = NOW // 3600 * 3600


@pytest.fixture(autouse=True)
def _fixed_clock(monkeypatch):
    monkeypatch.setattr("arenalab.data.sources.fetch.time", SimpleNamespace(time=lambda: NOW))


def errors(*names):
    return {name: type(name, (Exception,), {}) for name in names}


@pytest.fixture
def exchange(monkeypatch):
    """Serves a window of 300 bars' time from `since`, as Coinbase and OKX do."""
    spot = {"symbol": "BTC/USD", "id": "XXBTZUSD", "type": "spot", "spot": True, "taker": 0.0026}
    made = SimpleNamespace(
        has={"fetchOHLCV": True},
        timeframes={"1h": 60},
        features={"spot": {"fetchOHLCV": {"limit": 300}}},
        precisionMode=4,
        load_markets=lambda: {"BTC/USD": spot | {"precision": {"price": 0.1, "amount": 1e-8}}},
        times=list(range(THIS_HOUR - 1000 * 3600, NOW, 3600)),
        faults=[],
    )

    def fetch_ohlcv(symbol, timeframe, since, limit):
        assert (symbol, timeframe, limit) == ("BTC/USD", "1h", 300)
        if made.faults:
            raise made.faults.pop()
        return [[at * 1000, 2, 3, 1, 2.5, 7] for at in made.times if 0 <= at * 1000 - since < limit * 3_600_000]

    made.fetch_ohlcv = fetch_ohlcv
    names = {"exchanges": ["coinbase", "kraken"], "coinbase": lambda: made, "kraken": lambda: made}
    kinds = errors("NetworkError", "RestrictedLocation", "AuthenticationError")
    monkeypatch.setitem(sys.modules, "ccxt", SimpleNamespace(DECIMAL_PLACES=2, TICK_SIZE=4, **names, **kinds))
    return made


def test_empty_pages_before_a_listing_and_in_an_outage_are_stepped_over(exchange, progress):
    del exchange.times[100:800]
    exchange.faults = [sys.modules["ccxt"].NetworkError()]
    fetched = fetch_bars("coinbase", "BTCUSD", HOUR, NOW - 2000 * 3600, progress)
    assert fetched.reading.bars.time.tolist() == exchange.times[:-1]
    assert (fetched.tick, fetched.qty_step, fetched.fee_bps) == (0.1, 1e-8, 26)
    assert progress.cancelled.taken == [1]


def test_kraken_gives_its_latest_bars_whatever_was_asked(exchange, progress):
    exchange.fetch_ohlcv = lambda *_: [[at * 1000, 2, 3, 1, 2.5, None] for at in exchange.times[-720:]]
    reading = fetch_bars("ccxt:kraken", "XXBTZUSD", HOUR, NOW - 5000 * 3600, progress).reading
    assert len(reading.bars) == 719
    assert {note.code for note in reading.notes} == {"data.range_short", "data.source_limit", "data.no_volume"}


@pytest.mark.parametrize(
    ("source", "symbol", "fault", "words"),
    [
        ("coinbas", "BTC/USD", None, "Did you mean 'coinbase'"),
        ("coinbase", "BTC/USX", None, "Did you mean 'BTC/USD'"),
        ("coinbase", "BTC/USD", "RestrictedLocation", "country or region"),
        ("coinbase", "BTC/USD", "AuthenticationError", "only with a key"),
    ],
)
def test_an_exchanges_refusal_is_named(exchange, progress, source, symbol, fault, words):
    exchange.faults = [getattr(sys.modules["ccxt"], fault)()] if fault else []
    with pytest.raises(LabError, match=words):
        fetch_bars(source, symbol, HOUR, None, progress)


class Index(list):
    tz = TOKYO


class Frame(dict):
    def __init__(self, times):
        super().__init__({name: [value] * len(times) for name, value in CANDLE.items()})
        self.index = Index(times)


CANDLE = {"Open": 2.0, "High": 3.0, "Low": 1.0, "Close": 2.5, "Adj Close": 2.2, "Volume": 7}


@pytest.fixture
def yahoo(monkeypatch):
    made = SimpleNamespace(calls=[], faults=[], config=SimpleNamespace(debug=SimpleNamespace(hide_exceptions=True)))
    made.exceptions = SimpleNamespace(**errors("YFPricesMissingError", "YFTickerMissingError", "YFRateLimitError"))

    def history(interval, start, end, auto_adjust, actions, repair):
        assert not (auto_adjust or repair or made.config.debug.hide_exceptions)
        made.calls.append((start.timestamp(), end.timestamp()))
        if made.faults:
            raise made.faults.pop()
        days = [datetime(2025, 3, 12, tzinfo=TOKYO) - timedelta(back) for back in range(60, -1, -1)]
        times = [day for day in days if day.weekday() < 5]
        if interval == "1m":
            times = [day + timedelta(hours=9, minutes=minute) for day in times for minute in range(150)]
        return Frame([each for each in times if start <= each < end])

    made.Ticker = lambda symbol: SimpleNamespace(history=history)
    monkeypatch.setitem(sys.modules, "yfinance", made)
    return made


def test_daily_shares_keep_their_local_date_and_today_is_left_out(yahoo, progress):
    yahoo.faults = [yahoo.exceptions.YFRateLimitError()]
    reading = fetch_bars("yahoo", "7203.T", Timeframe(DAY), None, progress).reading
    assert (iso(reading.bars.time[-1]), reading.bars.timezone) == ("2025-03-11T00:00:00Z", "Asia/Tokyo")
    assert set(reading.bars.close) == {2.5}
    assert {note.code for note in reading.notes} == {"data.range_received", "data.dividends_left_out"}
    assert progress.cancelled.taken == [10]


def test_minutes_are_asked_for_within_yahoos_limits(yahoo, progress):
    reading = fetch_bars("yfinance", "7203.T", Timeframe(60), NOW - 90 * DAY, progress).reading
    assert all(end - start <= 8 * DAY and start > NOW - 30 * DAY for start, end in yahoo.calls)
    assert reading.bars.until == NOW
    assert {note.code for note in reading.notes} == {"data.range_short", "data.source_limit", "data.dividends_left_out"}


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("YFRateLimitError", "rate limit"),
        ("YFTickerMissingError", "no market"),
        ("YFPricesMissingError", "No finished"),
    ],
)
def test_yahoos_refusal_is_named(yahoo, progress, fault, words):
    yahoo.faults = [getattr(yahoo.exceptions, fault)()] * 9
    with pytest.raises(LabError, match=words) as caught:
        fetch_bars("yahoo", "AAPL", Timeframe(DAY), None, progress)
    assert caught.value.code == Code.FETCH_FAILED


@pytest.mark.parametrize(("source", "package"), [("yahoo", "yfinance"), ("kraken", "ccxt")])
def test_a_missing_extra_is_named(monkeypatch, progress, source, package):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(LabError) as caught:
        fetch_bars(source, "X", HOUR, None, progress)
    assert f"arenalab[{package}]" in caught.value.hint


def test_an_exchange_that_keeps_less_history_is_asked_from_later(exchange, progress):
    serve = exchange.fetch_ohlcv

    def fetch_ohlcv(symbol, timeframe, since, limit):
        if since < (NOW - 10_000 * 3600) * 1000:
            raise ValueError("too long ago")
        return serve(symbol, timeframe, since, limit)

    exchange.fetch_ohlcv, exchange.session = fetch_ohlcv, SimpleNamespace(trust_env=False)
    reading = fetch_bars("coinbase", "BTCUSD", HOUR, None, progress).reading
    assert reading.bars.time.tolist() == exchange.times[:-1]
    assert "data.source_limit" in {note.code for note in reading.notes}
    assert exchange.session.trust_env


def test_yahoos_own_reason_is_shown(yahoo, progress):
    yahoo.faults = [yahoo.exceptions.YFPricesMissingError()]
    yahoo.faults[0].yahoo_reason = "The range must be within the last 730 days."
    with pytest.raises(LabError, match="within the last 730 days"):
        fetch_bars("yahoo", "AAPL", HOUR, None, progress)


@pytest.mark.parametrize("days", [21, 22, 23])
def test_weeks_begin_on_monday_whenever_they_are_asked_for(yahoo, progress, days):
    bars = fetch_bars("yahoo", "7203.T", Timeframe(7 * DAY), NOW - days * DAY, progress).reading.bars
    assert [iso(time)[:10] for time in bars.time] == ["2025-02-17", "2025-02-24", "2025-03-03"]
    assert set(bars.volume) == {5 * 7}


@pytest.mark.parametrize(("symbol", "known"), [("7203.T", True), ("^N225", False)])
def test_yahoos_dividends_and_capital_gains_are_kept_but_an_index_has_none(yahoo, progress, monkeypatch, symbol, known):
    plain = Frame.__init__

    def with_payouts(frame, times):
        plain(frame, times)
        frame["Dividends"] = [0.01 * (each.day == 5) for each in times]
        frame["Capital Gains"] = [0.02 * (each.day == 6) for each in times]

    monkeypatch.setattr(Frame, "__init__", with_payouts)
    bars = fetch_bars("yahoo", symbol, Timeframe(DAY), None, progress).reading.bars
    assert (bars.dividends is not None) == known
    if known:
        paid = {iso(time)[5:10]: cash for time, cash in zip(bars.time, bars.dividends, strict=True) if cash}
        assert paid == {"02-05": 0.01, "02-06": 0.02, "03-05": 0.01, "03-06": 0.02}
