"""`arenalab follow`, against a loopback server in place of Binance."""

import json
import time

from arenalab import Lab
from arenalab.cli.terminal import Output
from arenalab.core.times import iso
from tests.support import binance
from tests.support.markets import bring, codes, market, prove, script


def test_follow_updates_every_rule_and_survives_a_failing_source(cli, home, monkeypatch):
    lab = Lab(home)
    assert "No rule is followed" in cli.json("follow")["summary"]
    with binance.serving(monkeypatch) as server:
        every, server.times = server.times, server.times[:2000]
        lab.fetch_sandbox_dataset("binance", "BTCUSDT", "1h", iso(binance.LISTED))
        bring(lab, market(bars=1000))
        for dataset in ("BTCUSDT", "X"):
            proof = prove(lab, script("close > 0", None, "stop_loss: 90%"), dataset)
            assert "followed since" in cli("follow", proof["proof_id"]).out

        server.times, server.faults = every, {len(server.requests) + 1: (400, {}, {"code": -1, "msg": "No."})}
        ran = cli("follow", "--json")
        failed = json.loads(ran.out)
        assert ran.status == 3
        assert not failed["ok"] and "BTCUSDT:1h was not updated" in failed["warnings"][0]["message"]
        assert [(rule["status"], rule["stale"]) for rule in failed["rules"]] == [("waiting", True)] * 2

        monkeypatch.setattr(time, "time", lambda: binance.NOW)
        fetched, from_file = json.loads(cli("follow", "--json").out)["rules"]
        (signal,) = fetched["signals"]
        assert (signal["as_of"], signal["position"]) == (iso(every[-2]), "long")
        assert (fetched["stale"], from_file["stale"]) == (False, True)
        shown = " ".join(cli("follow").out.split())
        assert f"with a stop of {signal['stop']} (stop loss)" in shown and shown.count("STALE") == 1
        assert "% of the account)" in shown and f"verdict {fetched['verdict']}" in shown and ":00Z" not in shown


def test_the_exit_status_and_the_warnings_follow_the_clock(cli, home, monkeypatch):
    lab, bars = Lab(home), market(bars=1000)
    bring(lab, bars)
    proof = prove(lab, script("close < EMA(5)"))
    assert proof["verdict"] == "mirage"
    assert "forward.do_not_trade" in codes(cli.json("follow", proof["proof_id"])["warnings"])
    for days, status in ((1.5, 0), (2.5, 3)):
        monkeypatch.setattr(time, "time", lambda days=days: bars.time[-1] + days * 86_400)
        assert cli("follow").status == status


def test_times_read_as_in_the_tables_unless_they_are_to_be_copied(capsys):
    copied = "'2020-01-31T00:00:00Z' `2020-01-31T14:00:00Z` --end 2020-01-31T14:00:00Z set end to 2020-01-31T00:00:00Z"
    Output().paragraph(f"From 2020-01-31T00:00:00Z to 2020-02-01T14:30:00Z. {copied}")
    assert " ".join(capsys.readouterr().out.split()) == f"From 2020-01-31 to 2020-02-01 14:30. {copied}"
