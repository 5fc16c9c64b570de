"""Each tool, given a Pine strategy."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from arenalab import Lab
from tests.support import mcp_servers, pine_lists
from tests.support.markets import (
    backtest,
    bring,
    codes,
    every,
    follow,
    listed,
    market,
    owner,
    part,
    prove,
    refused,
    trades,
)
from tests.support.pine_strategies import ALL_IN, DATED, RANGES, TREND, TREND_BODY, either_way, pine

CHOSEN = {"params": {"Trade shorts": False, "kind": "SMA"}, "properties": {"default_qty_value": 50}}


@pytest.fixture
def lab(tmp_path):
    made = Lab(tmp_path / "home", reports=False)
    bring(made, market())
    return made


def fills(result):
    return [(each["side"], each["entry_time"], each["entry_price"], each["qty"]) for each in trades(result)]


def fingerprint(lab, script, **more):
    return lab.validate_sandbox_strategy(script, **more).fingerprint


def sweep(lab, script=TREND, **more):
    return lab.call("run_sandbox_sweep", {"script": script, "dataset": "X", "ranges": RANGES, **more})


def test_validation_reads_back_inputs_orders_and_settings(lab):
    valid = lab.validate_sandbox_strategy(f"Here it is:\n```pine\n{TREND}```\n", properties={"pyramiding": 3})
    assert (valid.language, valid.tier, valid.variants) == ("pine", "general", 1)
    assert "length ('EMA length') = 12: int from 2 up to 200" in valid.readback
    assert 'Line 10: strategy.entry("Long", strategy.long), when close > average' in valid.readback
    assert "95% of equity" in valid.readback and "3 entry orders in a position (overridden)" in valid.readback
    assert lab.validate_sandbox_strategy(follow(12)).language == "arena"
    assert all(lab.call(call.tool, call.arguments)["properties"]["pyramiding"] == 3 for call in valid.next)


def test_pine_makes_the_trades_of_the_same_rule_in_arenascript(lab):
    ours, theirs = (backtest(lab, each, start="1986-01-01") for each in (TREND, follow(12)))
    assert len(fills(ours)) > 100
    assert [each[:3] for each in fills(ours)] == [each[:3] for each in fills(theirs)]
    assert ours["params"] == {"length": 12, "shorts": True, "kind": "EMA"}
    assert ours["properties"]["initial_capital"] == 100_000 and "properties" not in theirs


def test_only_what_changes_trades_changes_the_fingerprint(lab):
    same = TREND.replace("average", "line").replace("length", "n").replace('"Test"', '"Other"') + "plot(line) // ok\n"
    assert fingerprint(lab, same) == fingerprint(lab, TREND) == fingerprint(lab, TREND, params={"length": 12})
    assert fingerprint(lab, TREND.replace("12", "15")) == fingerprint(lab, TREND, params={"EMA length": 15})
    changes = [{"params": {"length": 13}}, {"params": {"shorts": False}}, {"params": {"kind": "SMA"}}, {}]
    changes += [{"properties": {"pyramiding": 2}}, {"properties": {"initial_capital": 5000}}]
    assert len({fingerprint(lab, TREND, **each) for each in changes}) == len(changes)


def test_a_variant_is_one_attempt_however_it_is_run(lab):
    swept = sweep(lab, **CHOSEN)
    assert swept["variants"] == swept["attempts"]["new"] == 4
    for best in swept["top"]:
        again = backtest(lab, TREND + "// again\n", params=best["params"], properties=CHOSEN["properties"])
        assert again["attempts"]["new"] == 0 and again["score"] == best["score"]
    assert all(lab.call(call["tool"], call["arguments"])["attempts"]["new"] == 0 for call in swept["next"])
    assert lab.show_chart("X", script=TREND, params={"length": 15, **CHOSEN["params"]}).attempts.new == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"ranges": {"lenght": {"min": 5, "max": 9}}}, "Did you mean 'length'"),
        ({"ranges": {"length": {"min": 1, "max": 9}}}, "minval of 2"),
        ({"ranges": {"length": {"min": 5, "max": 900}}}, "maxval of 200"),
        ({"ranges": {"length": {"min": 5, "max": 9, "step": 0.5}}}, "whole"),
        ({"ranges": {"length": {"min": 9, "max": 5}}}, "not below its min"),
        ({"ranges": {"length": {"from": 5}}}, "'from'"),
        ({"ranges": {"shorts": {"min": 0, "max": 1}}}, "bool input"),
        ({"params": {"EMA length": 5}}, "set twice"),
        ({"params": {"kind": "WMA"}}, "one of"),
        ({"params": {"kind": [1]}}, "a number, true, false or a text"),
        ({"properties": {"pyramid": 2}}, "pyramiding"),
        ({"script": TREND + "idle = input.int(5)\nplot(idle)", "ranges": {"idle": {"min": 1, "max": 3}}}, "no order"),
        ({"script": follow(12)}, "ranges is for Pine"),
    ],
)
def test_a_bad_choice_is_named_and_counts_nothing(lab, arguments, words):
    with refused("request.invalid_argument") as caught:
        sweep(lab, **arguments)
    assert words in caught.value.message
    assert backtest(lab, TREND)["attempts"]["total"] == 1


@pytest.mark.parametrize("low", [-3, 0])
def test_a_range_that_reaches_an_impossible_length_is_refused(lab, low):
    script = pine(either_way("close > ta.sma(close, n) + ta.highest(n) - high[n]", "n = input.int(5)"))
    with pytest.raises(Exception, match=r"^script\.(run_failed|type)"):
        sweep(lab, script, ranges={"n": {"min": low, "max": 3}})


def test_a_sweep_that_would_take_hours_is_refused(lab):
    slow = "n = input.int(5)\ntotal = 0.0\nfor k = 0 to 500\n    total += math.sin(close * k + n)"
    with refused("sweep.too_large") as caught:
        sweep(lab, pine(either_way("total > 0", slow)), ranges={"n": {"min": 1, "max": 5_000_000}})
    assert "minutes" in caught.value.message


def test_params_hold_a_param_of_arenascript_in_a_sweep(lab):
    swept = lab.run_sandbox_sweep("example:turtle", "X", top=1000)
    name, value = next(iter(swept.top[-1].params.items()))
    held = lab.run_sandbox_sweep("example:turtle", "X", top=1000, params={name: value})
    assert held.top == [each for each in swept.top if each.params[name] == value] and held.attempts.new == 0


@pytest.mark.parametrize(
    ("settings", "call", "paid"),
    [
        ("", {}, (5, 0, 0)),
        ("commission_value=0.1, slippage=2", {}, (10, 2, 0)),
        ("commission_value=0.01", {}, (5, 0, 0)),
        ("commission_value=0.1, slippage=2", {"fee_bps": 1, "slippage_ticks": 0}, (1, 0, 0)),
        ("commission_type=strategy.commission.cash_per_contract, commission_value=2", {}, (5, 0, 2)),
        ("commission_type=strategy.commission.cash_per_order, commission_value=2", {"fee_bps": 0}, (0, 0, 0)),
    ],
)
def test_costs_are_the_calls_or_else_the_higher_of_the_scripts_and_the_datasets(lab, settings, call, paid):
    result = backtest(lab, pine(TREND_BODY, settings), **call)
    assert tuple(result["costs"][name] for name in ("fee_bps", "slippage_ticks", "fee_per_unit")) == paid
    assert ("pine.no_costs" in codes(result["warnings"])) == (not settings)
    assert any(float(each["fees"]) for each in trades(result)) == any(paid)


@pytest.mark.parametrize(("symbol", "warned"), [("X", "EUR"), ("ETHEUR", "USD")])
def test_an_account_in_another_currency_than_the_markets_is_named(tmp_path, symbol, warned):
    lab = Lab(tmp_path / "home", reports=False)
    bring(lab, market(bars=600), symbol)
    for currency in ("USD", "EUR"):
        result = backtest(lab, pine(TREND_BODY, f"{ALL_IN}, currency=currency.{currency}"), symbol)
        assert ("pine.currency" in codes(result["warnings"])) == (currency == warned)


def test_the_robustness_checks_move_each_numeric_input(lab):
    checked = lab.run_sandbox_backtest(TREND, "X", robustness=True, **CHOSEN)
    assert [(each.param, each.value) for each in checked.robustness.neighbours] == [("length", 11), ("length", 13)]
    moved = backtest(lab, TREND, params={**CHOSEN["params"], "length": 13}, properties=CHOSEN["properties"])
    assert moved["attempts"]["new"] == 0 and moved["score"] == checked.robustness.neighbours[1].score
    assert checked.robustness.delayed.net_return != checked.metrics.net_return


def test_a_stored_proof_replays_with_its_inputs_and_properties(tmp_path):
    lab, bars = Lab(tmp_path / "home"), market(bars=4400)
    bring(lab, part(bars, stop=4000))
    proof = prove(lab, TREND, ranges=RANGES, seen_until="never", **CHOSEN)
    assert proof["verdict"] == "survives" and proof["params"]["kind"] == "SMA"
    assert {each["side"] for each in trades(proof)} == {"long"}
    assert "50% of equity" in Path(lab.get_proof(proof["proof_id"]).report_file).read_text("utf-8")

    export = lab.export_sandbox_pine(proof["proof_id"])
    assert export.pine.startswith("//@version=5\n// Rule: Test\n// Verdict: survives")
    assert f'input.int({proof["params"]["length"]}, "EMA length"' in export.pine
    assert 'input.bool(false, "Trade shorts")' in export.pine and "commission_value=0.05" in export.pine
    theirs = pine_lists.downloaded(pine_lists.trades_in(proof["trades_file"]))
    assert lab.compare_tradingview_trades(export.export_id, trades=theirs).match

    bring(lab, bars)
    followed = lab.follow_proof(proof["proof_id"]).to_json()
    assert followed["fresh_bars"] == 400 and {each["side"] for each in trades(followed)} == {"long"}
    assert followed["signal"]["position"] in ("long", "flat")

    owner(lab).unseal_data("X")
    rerun = backtest(lab, export.pine, fee_bps=5)
    assert fills(rerun) == fills(proof)


@pytest.mark.parametrize("version", [3, 6])
def test_an_export_keeps_the_users_text_and_trades_only_in_its_window(lab, version):
    average, settings = ("sma", "") if version == 3 else ("ta.sma", "overlay=true,\n     pyramiding=0")
    body = f'// my note\nk = input(1.0, title="K")\nsrc = input(close)\nup = src > k * {average}(close, 9)'
    script = pine(either_way("up", body), settings, version).replace("\n", "\r\n")
    run = {"params": {"k": 1.01, "src": "hl2"}, "start": "1987-01-01", "end": "1988-01-01"}
    export, own = lab.export_sandbox_pine(script=script, dataset="X", **run), backtest(lab, script, **run)
    assert '// my note\nk = input(1.01, title="K")\nsrc = input(hl2)\n' in export.pine
    assert fills(backtest(lab, export.pine))[: len(fills(own))] == fills(own)
    assert len(fills(backtest(lab, export.pine))) <= len(fills(own)) + 1  # an order of the last bar fills after it


def test_a_proof_opens_a_date_range_and_says_so(lab):
    alone = backtest(lab, DATED)
    assert "pine.date_range" in codes(alone["warnings"]) and trades(alone)[0]["entry_time"] >= "1990"
    proof = prove(lab, DATED, seen_until="never")
    assert proof["verdict"] == "survives" and proof["training"]["trades"] > 2 * alone["metrics"]["trades"]
    assert "pine.dates_opened" in codes(proof["warnings"]) and "pine.date_range" not in codes(proof["warnings"])
    assert "if true and true" in lab.export_sandbox_pine(proof["proof_id"]).pine


def test_a_proof_on_several_markets_shares_the_capital(lab):
    bring(lab, market(seed=1), "Y")
    proof = prove(lab, TREND, None, datasets=["X", "Y"], ranges=RANGES, seen_until="never")
    assert proof["verdict"] == "survives" and len(proof["markets"]) == 2
    assert "initial_capital=50000" in lab.export_sandbox_pine(proof["proof_id"], dataset="Y").pine


def test_another_symbol_is_a_reference(lab):
    script = pine(either_way("other > other[3]", 'other = request.security("NYSE:Y", timeframe.period, close)'))
    assert "script.reference" in codes(lab.validate_sandbox_strategy(script).to_json()["warnings"])
    with refused("data.not_found"):
        backtest(lab, script)
    bring(lab, market(seed=1), "Y")
    assert "run.reference_timing" in codes(backtest(lab, script)["warnings"])
    assert prove(lab, script, seen_until="never")["seal_opened"] and listed(lab, "Y:1d")["openings"] == 1


def test_a_request_for_shorter_bars_or_missing_volume_is_refused(lab):
    with refused("script.unsupported"):
        backtest(lab, pine(either_way('request.security(syminfo.tickerid, "60", close) > open')))
    bring(lab, replace(market(seed=1), volume=np.zeros(4000)), "Y")
    with refused("data.missing_column"):
        backtest(lab, pine(either_way('request.security(syminfo.tickerid, "W", volume) > 5')), "Y")


def test_a_script_reads_its_markets_name_and_clock(lab):
    bring(lab, every(market(seed=1), "1h"), "Y")
    script = pine('if syminfo.ticker == "Y" and hour == 3\n    strategy.entry("L", strategy.long)')
    assert "run.no_trades" in codes(backtest(lab, script)["warnings"])
    assert {"run.clock", "run.few_trades"} <= codes(backtest(lab, script, "Y")["warnings"])


def test_research_keeps_a_pine_script_with_its_choices_and_searches_on(tmp_path):
    lab = Lab(tmp_path / "home")
    bring(lab, market())
    session = lab.start_autoresearch("X", side="long").session_id
    assert "other side" in lab.submit_autoresearch_script(session, TREND).reason
    costly = {**CHOSEN, "properties": {"commission_value": 0.08}}
    submitted = lab.submit_autoresearch_script(session, TREND, ranges=RANGES, **costly)
    assert submitted.kept and "input.bool(false" in submitted.best.script
    with refused("request.invalid_argument"):
        lab.finish_autoresearch(session)
    assert lab.get_autoresearch(session).state == "open"
    proof = lab.finish_autoresearch(session, seen_until="1990-01-01")
    assert proof.verdict == "survives" and proof.params == submitted.params and proof.costs.fee_bps == 8
    assert "a Pine strategy" in Path(proof.report_file).read_text("utf-8")


def test_a_list_of_trades_is_compared_with_the_script_at_its_own_costs(lab):
    script = pine(TREND_BODY, f"{ALL_IN}, commission_value=0.01")
    own = pine_lists.trades_in(backtest(lab, script, fee_bps=1, **CHOSEN)["trades_file"])
    compare = {"script": script, "dataset": "X", "trades": pine_lists.downloaded(own)}
    same = lab.compare_tradingview_trades(**compare, **CHOSEN)
    assert same.match and same.matched == len(own) and same.attempts.new == 0
    other = lab.compare_tradingview_trades(**compare)
    assert not other.match and other.attempts.new == 1 and "`params`" in other.diagnosis
    with refused("request.invalid_argument"):
        lab.compare_tradingview_trades("export_1", **compare)


def test_a_comparison_shows_no_sealed_bar_and_recognises_heikin_ashi_fills(lab, tmp_path):
    bars, whole = market(), Lab(tmp_path / "whole", reports=False)
    bring(whole, bars)
    owner(whole).unseal_data("X")
    theirs = pine_lists.trades_in(backtest(whole, TREND, fee_bps=0)["trades_file"])
    compared = lab.compare_tradingview_trades(script=TREND, dataset="X", trades=pine_lists.downloaded(theirs))
    assert compared.match and compared.matched == len(trades(backtest(lab, TREND))) < len(theirs)
    assert "compare.sealed_trades" in {note.code for note in compared.warnings}

    opens = [bars.open[0]]
    for mean in ((bars.open + bars.high + bars.low + bars.close) / 4)[:-1]:
        opens.append((opens[-1] + mean) / 2)
    for each in theirs:
        each.entry_price = opens[bars.index_of(each.entry_time)]
    compared = lab.compare_tradingview_trades(script=TREND, dataset="X", trades=pine_lists.downloaded(theirs))
    assert "Heikin Ashi chart" in compared.diagnosis


def test_a_site_hides_paths_in_pine_and_keeps_its_divisions(tmp_path):
    lab = Lab(tmp_path / "home")
    script = pine(either_way("close /open/high > 0", '// see /home/me/notes.txt\nnote = "C:/me/a.txt"'))
    proof = prove(lab, script, "NOISE", seen_until="never")
    owner(lab).write_site(str(tmp_path / "site"))
    shown = json.loads((tmp_path / "site" / "proofs" / f"{proof['proof_id']}.json").read_text("utf-8"))["script"]
    assert "close /open/high" in shown and "/me/" not in shown


@pytest.mark.anyio
async def test_an_mcp_client_sweeps_and_judges_pine(lab):
    async with mcp_servers.stdio(lab.home.root) as client:
        valid = await mcp_servers.call(client, "validate_sandbox_strategy", {"script": TREND})
        run = {"script": valid["script_id"], "dataset": "X", "ranges": RANGES, **CHOSEN}
        swept = await mcp_servers.collected(client, "run_sandbox_sweep", run)
        proof = await mcp_servers.collected(client, "prove_sandbox_script", {**run, "seen_until": "never"})
    assert (proof["verdict"], proof["attempts"]["new"]) == ("survives", 0)
    assert proof["params"] == swept["top"][0]["params"] and proof["params"]["shorts"] is False


def test_the_command_line_takes_a_pine_file_and_suggests_commands_that_run(cli, tmp_path):
    (file := tmp_path / "mine.pine").write_text("// padding\n" * 8000 + TREND, "utf-8")
    choices = ["--dataset", "PLANTED", "--params", "Trade shorts=false,kind=SMA", "--properties", "pyramiding=2"]
    ran = cli("sweep", file, "--ranges", "length=10:20:5", *choices)
    assert ran.status == 0 and "length=10:20:5" in ran.out and "pyramiding=2" in ran.out
    result = cli.json("backtest", file, *choices)
    assert result["params"] == {"length": 12, "shorts": False, "kind": "SMA"}
    (theirs := tmp_path / "trades.csv").write_text(pine_lists.downloaded(pine_lists.trades_in(result["trades_file"])))
    assert cli.json("compare", theirs, "--script", file, *choices)["lab_trades"] == len(trades(result))
    assert "kind=SMA" in cli("prove", file, "--seen-until", "never", *choices).out
    file.write_text("// padding\n" * 30_000 + TREND, "utf-8")
    assert cli.error("validate", file)["code"] == "script.too_large"
