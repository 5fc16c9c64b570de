"""`arenalab follow`, against a loopback server in place of Binance."""

import json
import time

from arenalab import Lab
from arenalab.core.times import iso
from tests.support import binance
from tests.support.markets import bring, market, prove, script


def test_follow_updates_every_rule_and_survives_a_failing_source(cli, home, monkeypatch):
    lab = Lab(home)
    assert "No rule is followed" in cli("follow").out
    with binance.serving(monkeypatch) as server:
        every, server.times = server.times, server.times[:2000]
        lab.fetch_sandbox_dataset("binance", "BTCUSDT", "1h", iso(binance.LISTED))
        bring(lab, market(bars=1000))
        for dataset in ("BTCUSDT", "X"):
            proof = prove(lab, script("close > 0", None, "stop_loss: 90%"), dataset)
            assert "followed since" in cli("follow", proof["proof_id"]).out

        server.times, server.faults = every, {len(server.requests) + 1: (400, {}, {"code": -1, "msg": "No."})}
        failed = json.loads(cli("follow", "--json").out)
        assert not failed["ok"] and "BTCUSDT:1h was not updated" in failed["warnings"][0]["message"]
        assert [(rule["status"], rule["stale"]) for rule in failed["rules"]] == [("waiting", True)] * 2

        monkeypatch.setattr(time, "time", lambda: binance.NOW)
        fetched, from_file = json.loads(cli("follow", "--json").out)["rules"]
        (signal,) = fetched["signals"]
        assert (signal["as_of"], signal["position"]) == (iso(every[-2]), "long")
        assert (fetched["stale"], from_file["stale"]) == (False, True)
        shown = " ".join(cli("follow").out.split())
        assert f"with a stop of {signal['stop']} (stop loss)" in shown and shown.count("STALE") == 1
