"""Dividends, from a made-up Yahoo file to the verdict."""

import itertools

import numpy as np
import pytest

from arenalab.core.progress import Progress
from arenalab.data import datasets
from arenalab.data.loaders import ReadOptions, read_bars
from arenalab.ledger.database import Ledger
from tests.support.markets import backtest, codes, listed, owner, prove, refused, script

PRICES = ["Open", "High", "Low", "Close"]
SHORT_OVER_EX_DATE = 'strategy "x"\nshort_entry:\n condition: volume > 1500\nshort_exit:\n timeout: 1'
_files = itertools.count()


def share(count=5000, every=21, paid=0.015, swing=0.004):
    """Yahoo's columns for a random walk that drops by its dividends. Volume doubles two bars before each."""
    rng = np.random.default_rng(0)
    yields = np.where(np.arange(count) % every == every - 1, paid, 0)
    gaps, moves = rng.normal(0, swing / 2, count), rng.normal(paid / every, swing, count)
    close = np.round(100 * np.cumprod((1 - yields) * (1 + gaps) * (1 + moves)), 2)
    opens, before = np.round(close / (1 + moves), 2), np.roll(close, 1)
    dividends = np.round(yields * before, 2)
    later = np.append(np.cumprod((1 - dividends / before)[:0:-1])[::-1], 1)
    return {
        "Date": np.busday_offset("2000-01-03", np.arange(count)),
        "Open": opens,
        "High": np.round(np.maximum(opens, close) + 0.1, 2),
        "Low": np.round(np.minimum(opens, close) - 0.1, 2),
        "Close": close,
        "Adj Close": np.round((close * later).astype(np.float32).astype(float), 6),
        "Volume": np.where(np.roll(yields, -2) > 0, 2000, 1000),
        "Dividends": dividends,
        "Stock Splits": np.zeros(count),
    }


def adjusted(table):
    return table | {name: np.round(table[name] * table["Adj Close"] / table["Close"], 6) for name in PRICES}


def saved(folder, table, *extras, rows=slice(None)):
    names = ["Date", *PRICES, "Volume", *extras]
    lines = [",".join(map(str, row)) for row in zip(*(table[name][rows] for name in names), strict=True)]
    path = folder / f"share{next(_files)}.csv"
    path.write_text("\n".join([",".join(names), *lines]), encoding="utf-8")
    return path


def read(*arguments):
    loaded = read_bars(saved(*arguments), ReadOptions("X"), Progress())
    return loaded.bars.dividends, {note.code for note in loaded.notes}


def bring(lab, path, symbol="X"):
    return lab.call("import_sandbox_dataset", {"path": str(path), "symbol": symbol})


def training(lab, name="X"):
    with Ledger.open(lab.home) as ledger:
        return datasets.find(ledger, name).training(ledger)


SHARE, QUIET = share(), share(500, 63, 0.002, 0.02)  # the second one's drops are lost in its noise


@pytest.mark.parametrize("table", [SHARE, QUIET], ids=["clear", "quiet"])
@pytest.mark.parametrize("extras", [["Adj Close"], ["Dividends"], ["Adj Close", "Dividends", "Stock Splits"]])
def test_each_column_gives_the_dividends(tmp_path, table, extras):
    found, notes = read(tmp_path, table, *extras)
    np.testing.assert_allclose(found, table["Dividends"], atol=1e-4)
    assert (found > 0).tolist() == (table["Dividends"] > 0).tolist()
    assert "data.dividends" in notes


def test_an_adj_close_rounded_to_cents_gives_no_dividend_on_other_days(tmp_path):
    table = share(1000)
    found, _ = read(tmp_path, table | {"Adj Close": np.round(table["Adj Close"], 2)}, "Adj Close")
    assert (found > 0).tolist() == (table["Dividends"] > 0).tolist()
    np.testing.assert_allclose(found, table["Dividends"], atol=0.03)


@pytest.mark.parametrize(
    ("table", "extras"),
    [
        (QUIET, ["Dividends", "Stock Splits"]),
        (QUIET, ["Adj Close", "Dividends"]),
        (SHARE, ["Dividends", "Stock Splits"]),
        (SHARE, ["Dividends"]),
    ],
)
def test_adjusted_prices_get_no_dividends_twice(tmp_path, table, extras):
    found, notes = read(tmp_path, adjusted(table), *extras)
    assert not found.any()
    assert "data.dividends_in_prices" in notes


def test_clear_drops_outweigh_columns_that_suggest_adjusted_prices(tmp_path):
    assert read(tmp_path, SHARE, "Dividends", "Stock Splits")[0].tolist() == SHARE["Dividends"].tolist()


@pytest.mark.parametrize("ratio", [2, 1.25, 0.1])
@pytest.mark.parametrize("extras", [["Adj Close"], ["Adj Close", "Dividends"]])
def test_a_split_is_no_dividend(tmp_path, ratio, extras):
    unsplit = np.where(np.arange(500) < 100, ratio, 1)
    table = QUIET | {name: np.round(QUIET[name] * unsplit, 6) for name in (*PRICES, "Dividends")}
    found, notes = read(tmp_path, table, *extras)
    np.testing.assert_allclose(found, table["Dividends"], atol=1e-4)
    assert "data.split_in_prices" in notes


def test_dividends_from_before_a_split_are_put_on_the_scale_of_the_prices(tmp_path):
    table = QUIET | {"Dividends": QUIET["Dividends"] * np.where(np.arange(500) < 200, 4, 1)}
    np.testing.assert_allclose(read(tmp_path, table, "Adj Close", "Dividends")[0], QUIET["Dividends"], atol=1e-4)


@pytest.mark.parametrize(
    "column",
    [
        {"Dividends": np.full(500, 1.8)},
        {"Dividends": -QUIET["Dividends"]},
        {"Adj Close": QUIET["Open"]},
        {"Adj Close": QUIET["Close"]},
    ],
)
def test_a_column_that_shows_no_payments_leaves_them_unknown(tmp_path, column):
    assert read(tmp_path, QUIET | column, *column)[0] is None


def test_on_weekly_bars_the_holder_at_the_bars_close_gets_it(tmp_path):
    table = QUIET | {"Date": np.datetime64("2000-01-03") + 7 * np.arange(500)}
    assert read(tmp_path, table, "Dividends")[0].tolist() == np.roll(QUIET["Dividends"], 1).tolist()


@pytest.mark.parametrize("column", ["Adj Close", "Dividends"])
def test_a_short_over_each_ex_dividend_date_does_not_survive(lab, tmp_path, column):
    bring(lab, saved(tmp_path, SHARE, column))
    result = backtest(lab, SHORT_OVER_EX_DATE)
    assert result["metrics"]["net_return"] < 0
    assert result["metrics"]["win_rate"] < 0.5
    adj = SHARE["Adj Close"]
    assert 1 + result["buy_and_hold"]["net_return"] == pytest.approx(adj[3499] / adj[0], rel=0.005)
    assert prove(lab, SHORT_OVER_EX_DATE)["verdict"] == "mirage"


def test_without_dividends_it_looks_real_and_its_proof_warns(lab, tmp_path):
    bring(lab, saved(tmp_path, SHARE))
    proof = prove(lab, SHORT_OVER_EX_DATE)
    assert proof["verdict"] == "survives"
    assert "proof.dividends_unknown" in codes(proof["warnings"])
    assert "proof.dividends_unknown" not in codes(prove(lab, script("close > EMA(20)"), dry_run=True)["warnings"])


@pytest.mark.parametrize(
    ("symbol", "extras", "warns"),
    [("SPY", [], True), ("SPY", ["Dividends"], False), ("EURUSD", [], False), ("GC=F", [], False)],
)
def test_only_a_share_without_dividends_gets_the_warning(lab, tmp_path, symbol, extras, warns):
    bring(lab, saved(tmp_path, QUIET, *extras), symbol)
    proof = prove(lab, SHORT_OVER_EX_DATE, symbol, dry_run=True)
    assert ("proof.dividends_unknown" in codes(proof["warnings"])) == warns


def test_they_leave_the_fingerprint_alone_and_updates_extend_them(lab, tmp_path):
    plain = bring(lab, saved(tmp_path, QUIET, rows=slice(300)))["dataset"]
    assert backtest(lab, SHORT_OVER_EX_DATE)["attempts"]["new"] == 1
    paying = bring(lab, saved(tmp_path, QUIET, "Dividends", rows=slice(300)))["dataset"]
    assert paying["fingerprint"] == plain["fingerprint"]
    assert (plain["dividends_known"], paying["dividends_known"]) == (False, True)
    assert backtest(lab, SHORT_OVER_EX_DATE)["attempts"]["new"] == 1
    assert "data.dividends_missing" in codes(bring(lab, saved(tmp_path, QUIET, rows=slice(290, 400)))["notes"])
    doubled = QUIET | {"Dividends": QUIET["Dividends"] * np.where(np.arange(500) < 300, 2, 1)}
    bring(lab, saved(tmp_path, doubled, "Dividends"))
    assert backtest(lab, SHORT_OVER_EX_DATE)["attempts"]["new"] == 0  # sealed dividends enter no training key
    assert training(lab).dividends.tolist() == QUIET["Dividends"][:210].tolist()
    owner(lab).unseal_data("X")
    assert training(lab).dividends.tolist() == QUIET["Dividends"].tolist()


def test_a_copy_cannot_shed_them_and_an_adjusted_one_does_not_take_them(lab, tmp_path):
    bring(lab, saved(tmp_path, QUIET, "Dividends"))
    bring(lab, saved(tmp_path, QUIET | {name: np.round(QUIET[name] * 10, 2) for name in PRICES}), "COPY")
    np.testing.assert_allclose(training(lab, "COPY").dividends, 10 * training(lab).dividends)
    assert "data.twin" in codes(bring(lab, saved(tmp_path, adjusted(QUIET)), "ADJUSTED")["notes"])
    assert not listed(lab, "ADJUSTED:1d")["dividends_known"]


def test_a_changed_dividend_file_is_damage_that_the_same_import_mends(lab, tmp_path):
    path = saved(tmp_path, QUIET, "Dividends")
    bring(lab, path)
    (stored,) = lab.home.bars.glob("*.dividends")
    stored.write_bytes(bytes(stored.stat().st_size))
    with refused("home.damaged"):
        backtest(lab, SHORT_OVER_EX_DATE)
    owner(lab).import_data(str(path), "X", replace=True)
    assert training(lab).dividends.any()


def test_a_drop_that_comes_after_the_open_still_shows_unadjusted_prices(tmp_path):
    opens = np.round(np.roll(SHARE["Close"], 1) + np.resize([0.01, -0.01], 5000), 2)
    table = SHARE | {"Open": opens, "High": np.maximum(opens, SHARE["High"]), "Low": np.minimum(opens, SHARE["Low"])}
    assert read(tmp_path, table, "Dividends")[0].tolist() == SHARE["Dividends"].tolist()
