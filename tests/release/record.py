"""Writes data/ with the released code, and refuses any other. What it wrote is the promise: never edit it by hand.

Run it in a clean checkout of the release, with that checkout's Python and with this one on the path:

    PYTHONPATH=<this checkout> python -m tests.release.record

release.tar.xz   the home that `calls` left (less its pictures), the trade lists of `later`, and the input files
calls.jsonl      calls to every tool and command, starting from an empty home
later.jsonl      calls that go on in a copy of that home
forms.jsonl      the ids and hashes of every ArenaScript form
"""

import io
import json
import math
import random
import shutil
import subprocess
import tarfile
import tempfile
from datetime import date, timedelta
from pathlib import Path

import pytest

import arenalab
from tests.release import forms
from tests.release.matching import read_trades
from tests.release.playing import DATA, Player
from tests.support import binance

RELEASE = "451b649"
CHECKOUT = Path(arenalab.__file__).parents[2]
BARS = 1500

KEYWORDS = """strategy "Names that a later language may want"
params:
    month: min=6 max=15 step=3 default=9
let:
    entry_price: EMA(month)
    if: close > entry_price
    var: close < entry_price
entry:
    condition: if
short_entry:
    condition: var
"""
FOLLOW = """strategy "Follow"
params:
    n: min=8 max=20 step=4
entry:
    condition: close > SMA(n)
short_entry:
    condition: close < SMA(n)
"""
GUARDED = """strategy "Weekly filter, risk size and trailing stop"
params:
    n: min=5 max=10 step=5
    room: min=2.5 max=3.5 step=0.5
entry:
    condition: close > EMA(n) and close > HTF("1w", low)
    size: risk 2%
short_entry:
    condition: close < EMA(n) and close < HTF("1w", high)
    size: risk 2%
exit:
    trailing_stop: room * ATR(14)
    timeout: 12 bars
"""
MORNING = """strategy "Morning dip"
entry:
    condition: hour < 12 and close < VWAP and close > HTF("1d", SMA(3))
    size: 50%
exit:
    stop_loss: 0.5%
    take_profit: 60 ticks
    cooldown: 2 bars
"""
DIP = forms.script("entry:\n    condition: RSI(3) < 25\nexit:\n    timeout: 4 bars\n", "Dip")


def made_up_bars(seed, times, trend_until, noise=0.012, scale=1):
    """CSV lines of a random walk that has trends of about 20 bars planted in its first `trend_until` bars."""
    draw, close, sign, lines = random.Random(seed), 100.0, 1, ["time,open,high,low,close,volume"]
    for at, time in enumerate(times):
        sign *= -1 if draw.random() < 0.05 else 1
        drift = 0.75 * sign * (at < trend_until) - 0.1 * math.log(close / 100)
        opened = close * math.exp(noise * draw.gauss(0, 0.15))
        close = opened * math.exp(noise * draw.gauss(drift, 1))
        high = max(opened, close) * (1 + noise * draw.random() / 2)
        low = min(opened, close) * (1 - noise * draw.random() / 2)
        prices = [f"{scale * round(price, 2):.2f}" for price in (opened, high, low, close)]
        lines.append(",".join([time, *prices, str(draw.randrange(100, 999))]))
    return lines


def write_inputs(files):
    """Every file ends further back than a free TradingView chart reaches, so no export depends on today's date."""
    days = [date(1996, 1, 1) + timedelta(at) for at in range(BARS + 300)]
    daily = [str(day) for day in days]
    halves = [f"{day} {slot // 2:02}:{slot % 2 * 30:02}" for day in days[:140] for slot in range(19, 32)]
    halves = [time for time in halves if date.fromisoformat(time[:10]).weekday() < 5]
    trending = ("TREND", "LEFT", "RIGHT", "LOOP", "SEARCH")
    tables = {name: made_up_bars(seed, daily[:BARS], BARS) for seed, name in enumerate(trending)}
    tables |= {
        "TWIN": made_up_bars(0, daily[:BARS], BARS, scale=2),
        "FADE": made_up_bars(10, daily[:BARS], 0.7 * BARS),
        "WALK": made_up_bars(11, daily[:BARS], 0),
        "GROW": made_up_bars(12, daily[:BARS], math.inf),
        "GROW-later": made_up_bars(12, daily, math.inf),
        "GONE": made_up_bars(13, daily[:300], 0),
        "HALF": made_up_bars(14, halves, 0, noise=0.003),
        "no-close": ["time,volume", "1996-01-01,1", "1996-01-02,2"],
    }
    files.mkdir()
    for name, lines in tables.items():
        (files / f"{name}.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")


def trade_list(trades):
    """Trades as TradingView's List of Trades has them."""
    lines = ["Trade #,Type,Date and time,Signal,Price USD,Size (qty),Net P&L USD"]
    for number, trade in enumerate(trades, start=1):
        for end in ("exit", "entry"):
            signal = "Open" if end == "exit" and trade["exit_reason"] == "open" else end
            time = trade[f"{end}_time"][:16].replace("T", " ")
            figures = f"{trade[f'{end}_price']:.2f},{trade['qty']:.4f},{trade['pnl']:.2f}"
            lines.append(f"{number},{end.title()} {trade['side']},{time},{signal},{figures}")
    return "\n".join(lines) + "\n"


class Recorder:
    """Plays calls and keeps them as a log. A step marked `again` can be sent to the finished home as a repeat."""

    def __init__(self, player):
        self.player, self.log = player, []

    def _keep(self, step, error):
        step |= self.player.play(step)
        assert step["result"].get("error", {}).get("code") == error, step
        step["keys"] = step["keys"] if "search" not in step["name"] else {}
        self.log.append(step)
        return step["result"]

    def call(self, name, tool, again=False, error=None, **arguments):
        return self._keep({"name": name, "tool": tool, "again": again, "arguments": arguments}, error)

    def command(self, name, command, rest="", error=None):
        return self._keep({"name": name, "tool": command, "again": False, "words": f"{command} {rest}".split()}, error)

    def trades(self, result):
        return read_trades(self.player.path(result["trades_file"]))


def record_data(log):
    call, bring = log.call, "import_sandbox_dataset"
    call("guide", "start_here")
    call("example", "start_here", example="turtle")
    call("built in", "list_sandbox_datasets")
    for symbol in ("TREND", "TWIN", "FADE", "WALK", "GROW", "LEFT", "RIGHT", "LOOP", "SEARCH"):
        call(symbol, bring, path=f"<files>/{symbol}.csv", symbol=symbol)
    reading = {"timeframe": "30m", "timezone": "America/New_York", "stamp": "open", "bad_rows": "drop"}
    call("intraday", bring, path="<files>/HALF.csv", symbol="HALF", date_order="mdy", **reading)
    log.command("costs", "data set", "HALF:30m --fee-bps 1.5 --slippage-ticks 1 --tick 0.01 --qty-step 0.5")
    log.command("own holdout", "data import", "<files>/GONE.csv --symbol GONE --holdout 0.2 --fee-bps 7")
    log.command("training bars", "data export", "GONE:1d <home>/written/bars.csv")
    log.command("lift", "data unseal", "GONE:1d")
    log.command("remove", "data remove", "GONE:1d")
    fetch = {"source": "binance", "timeframe": "1h", "since": "2024-02-01"}
    call("fetch", "fetch_sandbox_dataset", symbol="BTCUSDT", **fetch)
    call("unknown symbol", "fetch_sandbox_dataset", error="data.fetch_failed", symbol="NOPE", **fetch)
    call("no prices", bring, error="data.missing_column", path="<files>/no-close.csv", symbol="BAD")
    call("other prices", bring, error="data.conflict", path="<files>/WALK.csv", symbol="TREND")


def record_exploring(log):
    call, check, backtest, sweep = log.call, "validate_sandbox_strategy", "run_sandbox_backtest", "run_sandbox_sweep"
    script_id = call("valid", check, script=KEYWORDS)["script_id"]
    call("warned", check, script=forms.script("entry:\n    condition: close > 100\n"))
    for code, condition in {"syntax": "close >", "unknown_name": "EMAA(3) > 1", "type": "close"}.items():
        call(code, check, error=f"script.{code}", script=forms.script(f"entry:\n    condition: {condition}\n"))
    call("by id", backtest, True, script=script_id, dataset="TREND:1d")
    call("on the twin", backtest, True, script=DIP, dataset="TWIN")
    window = {"start": "1996-06-01", "end": "1998-06-01", "fee_bps": 8, "slippage_ticks": 2}
    call("window and costs", backtest, True, script=GUARDED, dataset="TREND", params={"room": 3}, **window)
    call("intraday", backtest, True, script=MORNING, dataset="HALF:30m")
    call("two markets", backtest, True, script=DIP, datasets=["LEFT", "RIGHT"])
    call("built in", backtest, True, script=DIP, dataset="DEMO_IBM:1d", start="2007-01-01")
    call("grid", sweep, True, script=KEYWORDS, dataset="TREND", top=3)
    call("two params", sweep, True, script=GUARDED, dataset="TREND", rank_by="sharpe", device="cpu", top=4, **window)
    call("two markets", sweep, True, script=FOLLOW, datasets=["LEFT", "RIGHT"], rank_by="net_return", top=2)
    call("daily", "measure_pattern", True, condition="RSI(5) > 70", dataset="TREND")
    call("intraday", "measure_pattern", True, condition="hour == 10", dataset="HALF", horizons=[1, 3])
    drawn = {"script": FOLLOW, "params": {"n": 12}, "condition": "RSI(5) < 20"}
    call("chart", "show_chart", True, dataset="WALK", start="1998-01-01", end="1998-03-01", **drawn)
    call("past the seal", backtest, error="seal.period_sealed", script=DIP, dataset="TREND", end="2000-01-01")
    call("removed", backtest, error="data.not_found", script=DIP, dataset="GONE:1d")
    call("misspelt", backtest, error="request.unknown_argument", script=DIP, datset="TREND")
    call("out of range", sweep, error="request.invalid_argument", script=DIP, dataset="TREND", top=0)


def record_proofs(log):
    call, prove, export = log.call, "prove_sandbox_script", "export_sandbox_pine"
    call("dry run", prove, script=KEYWORDS, dataset="TREND", dry_run=True)
    survivor = call("survivor", prove, True, script=KEYWORDS, dataset="TREND")
    guarded = call("second opening", prove, True, script=GUARDED, dataset="TREND", fee_bps=6, slippage_ticks=1)
    failed = call("opened and failed", prove, True, script=FOLLOW, dataset="FADE", declared_attempts=25)
    shut = call("shut", prove, True, script=FOLLOW, dataset="WALK", declared_attempts=1000)
    call("intraday", prove, True, script=MORNING, dataset="HALF")
    pooled = call("pooled", prove, True, script=FOLLOW, datasets=["LEFT", "RIGHT"])
    assert (survivor["verdict"], failed["verdict"], shut["seal_opened"]) == ("survives", "mirage", False)
    assert all(each["seal_opened"] for each in (guarded, failed, pooled))
    call("cheap", prove, error="proof.costs_too_low", script=FOLLOW, dataset="FADE", fee_bps=0)

    grown = call("before an update", prove, script=KEYWORDS, dataset="GROW")
    call("nothing new", "recheck_proof", proof_id=grown["proof_id"])
    call("update", "import_sandbox_dataset", path="<files>/GROW-later.csv", symbol="GROW")
    log.command("reseal", "data reseal", "GROW:1d")
    call("new bars", "recheck_proof", True, proof_id=grown["proof_id"])
    call("shut", "recheck_proof", error="proof.not_opened", proof_id=shut["proof_id"])

    prints = {name: survivor[name] for name in ("script_fingerprint", "data_fingerprint")}
    judged = call("survivor", export, True, proof_id=survivor["proof_id"], **prints)
    call("second opening", export, True, proof_id=guarded["proof_id"])
    call("one of two markets", export, True, proof_id=pooled["proof_id"], dataset="RIGHT")
    call("shut", export, True, proof_id=shut["proof_id"], first_bar="1997-01-01", start="1997-06-01")
    call("before an update", export, True, proof_id=grown["proof_id"])
    unjudged = call("unjudged", export, True, script=MORNING, dataset="HALF")
    call("wrong", export, error="export.fingerprint_mismatch", proof_id=survivor["proof_id"], data_fingerprint="0" * 64)

    compare, listed = "compare_tradingview_trades", "<files>/list-of-trades.csv"
    Path(log.player.path(listed)).write_text(trade_list(log.trades(survivor)), encoding="utf-8")
    assert call("file", compare, True, export_id=judged["export_id"], path=listed)["match"]
    trades = log.trades(call("repeated", "run_sandbox_backtest", script=MORNING, dataset="HALF"))
    trades[2]["exit_price"] += 0.5
    pasted = {"export_id": unjudged["export_id"], "trades": trade_list(trades), "utc_offset": "+00:00"}
    assert not call("pasted, one exit differs", compare, True, **pasted)["match"]

    call("survivor", "get_proof", proof_id=survivor["proof_id"])
    call("unknown", "get_proof", error="request.not_found", proof_id="proof_0")
    call("filtered", "list_proofs", dataset="TREND", verdict="survives", rank_by="z", limit=1)


def record_sessions(log):
    """Returns the id of the session that stays open."""
    call, start, submit = log.call, "start_autoresearch", "submit_autoresearch_script"
    session = {"session_id": call("to abandon", start, datasets=["LEFT", "RIGHT"], fee_bps=9)["session_id"]}
    call("two markets", submit, script=DIP, **session)
    call("abandon", "abandon_autoresearch", **session)
    call("closed", submit, error="autoresearch.session_closed", script=DIP, **session)

    session = {"session_id": call("to finish", start, dataset="LOOP", goal="Follow trends")["session_id"]}
    first = call("root", submit, script=FOLLOW, note="A plain average", **session)
    call("child", submit, script=GUARDED, parent=first["node_id"], **session)
    call("own costs", submit, error="autoresearch.band_fixed", script=DIP, fee_bps=1, **session)
    call("own window", submit, error="autoresearch.test_period_sealed", script=DIP, end="2000-01-01", **session)
    call("finish", "finish_autoresearch", True, **session)
    call("finished", "get_autoresearch", True, **session)

    still_open = call("to stay open", start, dataset="LOOP", slippage_ticks=1)["session_id"]
    call("in the open session", submit, script=KEYWORDS, session_id=still_open)
    call("all", "list_proofs")
    call("all", "list_sandbox_datasets")
    log.command("site", "proofs", "--site <home>/written/site")

    # The search comes last and has its own market, so that nothing else depends on what it finds.
    session = {"session_id": call("for the Lab", start, dataset="SEARCH")["session_id"]}
    call("search", "run_autoresearch", max_attempts=100, seed=1, **session)
    call("searched", "get_autoresearch")
    log.command("search and prove", "research", "SEARCH:1d --max-attempts 100 --seed 2")
    log.command("unknown", "data set", "NOPE --fee-bps 1", error="data.not_found")
    log.command("audit", "audit")
    return still_open


def record_later(log, session_id):
    call, submit, session = log.call, "submit_autoresearch_script", {"session_id": session_id}
    call("as it was left", "list_sandbox_datasets")
    call("as it was left", "list_proofs")
    call("still open", "get_autoresearch", **session)
    assert call("duplicate", submit, script=KEYWORDS, **session)["duplicate"]
    assert call("new", submit, script=GUARDED, parent="node_1", **session)["kept"]
    assert call("finish", "finish_autoresearch", **session)["opening"] == 2
    call("a wider grid", "run_sandbox_sweep", script=KEYWORDS.replace("max=15", "max=21"), dataset="TREND", top=1)
    call("an opened choice", "prove_sandbox_script", script=KEYWORDS, dataset="TREND", declared_attempts=3)
    call("the same bars", "import_sandbox_dataset", path="<files>/TREND.csv", symbol="TREND")
    call("the removed bars", "import_sandbox_dataset", path="<files>/GONE.csv", symbol="GONE")
    log.command("audit", "audit")


def record_forms(player):
    player.import_form_markets()
    backtest, sweep = "run_sandbox_backtest", "run_sandbox_sweep"
    manual = (CHECKOUT / "docs" / "language.md").read_text(encoding="utf-8")
    listed = [(name, backtest, "HALF", text) for name, text in forms.single_forms(manual).items()]
    listed += [(f"grid of {name}", sweep, "HALF", forms.script(body)) for name, body in forms.GRIDS.items()]
    for name in player.call("start_here")["examples"]:
        text = player.call("start_here", {"example": name})["example"]
        listed += [(f"example {name}", tool, "TREND", text) for tool in (backtest, sweep)]
    steps = [dict(zip(("name", "tool", "dataset", "script"), each, strict=True)) for each in listed]
    return [step | player.play_form(step) for step in steps]


def _portable(content, folder):
    assert not any(str(each).encode() in content for each in (folder, CHECKOUT)), "a local path would be committed"
    return content


def write_archive(folder):
    left_out = {"cache", "jobs", "results", "written"}
    with tarfile.open(DATA / "release.tar.xz", "w:xz", preset=7) as archive:
        for path in sorted([*(folder / "home").rglob("*"), *(folder / "files").iterdir()]):
            name = path.relative_to(folder)
            if path.is_file() and not left_out & set(name.parts) and path.suffix not in (".lock", ".png"):
                content = _portable(path.read_bytes(), folder)
                member = tarfile.TarInfo(name.as_posix())
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))


def refuse_other_code():
    def git(*words):
        return subprocess.run(["git", "-C", CHECKOUT, *words], capture_output=True, text=True).stdout

    if not git("rev-parse", "HEAD").startswith(RELEASE) or git("status", "--porcelain", "src"):
        raise SystemExit(f"Only a clean checkout of {RELEASE} may write these files, and {CHECKOUT} is not one.")


def main():
    refuse_other_code()
    with tempfile.TemporaryDirectory() as temporary, pytest.MonkeyPatch.context() as patch, binance.serving(patch):
        folder = Path(temporary)
        files = folder / "files"
        write_inputs(files)
        calls, later = Recorder(Player(folder / "home", files)), Recorder(Player(folder / "later", files))
        record_data(calls)
        record_exploring(calls)
        record_proofs(calls)
        session_id = record_sessions(calls)
        shutil.copytree(folder / "home", folder / "later")
        record_later(later, session_id)
        shutil.copytree(folder / "later" / "trades", folder / "home" / "trades", dirs_exist_ok=True)
        write_archive(folder)
        logs = {"calls": calls.log, "later": later.log, "forms": record_forms(Player(folder / "forms", files))}
        for name, log in logs.items():
            text = "".join(f"{json.dumps(step)}\n" for step in log)
            (DATA / f"{name}.jsonl").write_bytes(_portable(text.encode(), folder))


if __name__ == "__main__":
    main()
