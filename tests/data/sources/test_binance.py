from dataclasses import replace

import pytest

from arenalab.core.errors import Code, LabError
from arenalab.core.times import Timeframe
from arenalab.data.sources import fetch_bars, web
from tests.support.binance import LISTED, NOW, candle, serving

HOUR = Timeframe(3600)


@pytest.fixture
def server(monkeypatch):
    with serving(monkeypatch) as running:
        yield running


def refusal(progress, source="binance", symbol="BTCUSDT", timeframe=HOUR, since=LISTED):
    with pytest.raises(LabError) as caught:
        fetch_bars(source, symbol, timeframe, since, progress)
    return caught.value


def test_pages_are_joined_and_the_bar_unfinished_by_the_servers_clock_is_dropped(server, progress):
    reports = []
    fetched = fetch_bars(
        "Binance", "BTC/USDT", HOUR, LISTED, replace(progress, report=lambda *step: reports.append(step))
    )
    bars = fetched.reading.bars
    assert bars.time.tolist() == server.times[:-1]
    assert [each[7] for each in (bars.open, bars.high, bars.low, bars.close, bars.volume)] == [
        100.1,
        101.3,
        99.7,
        100.9,
        12.5,
    ]
    assert (fetched.tick, fetched.qty_step, fetched.fee_bps) == (0.01, 0.00001, 10)
    assert [note.code for note in fetched.reading.notes] == ["data.range_received"]
    assert len(server.requests) == 4
    assert len(reports) == 3 and reports == sorted(reports)


def test_an_outage_and_a_late_listing_are_reported(server, progress):
    del server.times[900:1200]
    reading = fetch_bars("binance", "BTCUSDT", HOUR, 0, progress).reading
    assert reading.bars.time.tolist() == server.times[:-1]
    assert {note.code for note in reading.notes} == {"data.range_short", "data.gaps"}


def test_a_rate_limit_a_fault_and_a_broken_transfer_are_waited_out(server, progress):
    server.faults = {3: (429, {"Retry-After": 7}, {}), 4: (503, {}, b""), 5: (200, {"Content-Length": 99}, b"[[1")}
    assert len(fetch_bars("binance", "BTCUSDT", HOUR, LISTED, progress).reading.bars) == 2500
    assert progress.cancelled.taken == [7, 2, 4]


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ((451, {}, {"code": 0}), "country or region"),
        ((403, {}, b"<html>"), "firewall"),
        ((418, {"Retry-After": 120}, {}), "120 seconds"),
        ((429, {"Retry-After": 3600}, {}), "3,600 seconds"),
        ((200, {}, b"<html>private words</html>"), "not market data"),
        ((200, {}, {"private": "words"}), "not a list of candles"),
        ((200, {}, [[1, "private"]]), "not a list of candles"),
        ((302, {"Location": "/api/v3/klines"}, b""), "HTTP 302"),
    ],
)
def test_a_refusal_in_mid_history_is_named_and_not_repeated(server, progress, fault, words):
    server.faults = {3: fault}
    error = refusal(progress)
    assert error.code == Code.FETCH_FAILED
    assert words in str(error) and "private" not in str(error)
    assert len(server.requests) == 3


def test_a_lasting_fault_ends_the_fetch(server, progress):
    server.faults = dict.fromkeys(range(1, 9), (500, {}, b""))
    assert refusal(progress).code == Code.FETCH_FAILED
    assert progress.cancelled.taken == [1, 2, 4, 8]


def test_a_server_that_does_not_advance_ends_the_fetch(server, progress):
    server.faults = dict.fromkeys(range(2, 9), (200, {}, [candle(time) for time in server.times[:50]]))
    assert len(fetch_bars("binance", "BTCUSDT", HOUR, LISTED, progress).reading.bars) == 50
    assert len(server.requests) == 3


def test_an_unknown_symbol_and_an_empty_history_are_named(server, progress):
    assert "no spot market 'NOPE'" in refusal(progress, symbol="NOPE").message
    assert "No finished 1h bars" in refusal(progress, since=NOW - 60).message


def test_cancelling_stops_between_pages(server, progress):
    cancelling = replace(progress, report=lambda done, *_: done and progress.cancelled.set())
    assert refusal(cancelling).code == Code.CANCELLED
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("wrong", "code"),
    [
        ({"timeframe": Timeframe(420)}, Code.INVALID_ARGUMENT),
        ({"since": 2**33}, Code.INVALID_ARGUMENT),
        ({"source": "stooq"}, Code.INVALID_ARGUMENT),
        ({"timeframe": Timeframe(1)}, Code.REQUEST_TOO_LARGE),
    ],
)
def test_a_wrong_request_is_never_sent(server, progress, wrong, code):
    assert refusal(progress, **wrong).code == code
    assert not server.requests


def test_a_url_is_not_a_source(server, progress):
    assert refusal(progress, source=web.address()).code == Code.INVALID_ARGUMENT
    assert not server.requests


@pytest.mark.parametrize(
    "url", ["http://stand-in.invalid:80", "http://127.0.0.1:80@stand-in.invalid:80", "file:///bars"]
)
def test_the_setting_accepts_only_a_loopback_address(monkeypatch, url):
    monkeypatch.setenv(web.SETTING, url)
    with pytest.raises(LabError, match="on this machine"):
        web.address()
