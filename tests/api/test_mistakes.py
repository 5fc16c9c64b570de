"""Slips that a new user makes, and what the Lab says."""

from pathlib import Path

from tests.support.markets import as_file, backtest, bring, codes, market, owner, script


def test_exporting_over_the_imported_file_keeps_it(lab):
    path = Path(as_file(lab, market()))
    whole = path.read_bytes()
    lab.import_sandbox_dataset(path, "X")
    assert "data.file_replaced" in codes(owner(lab).export_data("X", path).to_json()["warnings"])
    assert not owner(lab).export_data("X", path).warnings
    assert [each.read_bytes() for each in path.parent.iterdir() if each != path] == [whole]


def test_a_misspelt_asset_is_named_and_no_proof_is_offered_on_another_market(lab):
    bring(lab, market(), "ETHUSDT")
    checked = lab.validate_sandbox_strategy(script("close > open").replace("params:", "asset: ETHUSD\nparams:"))
    assert "Did you mean 'ETHUSDT:1d'?" in checked.warnings[0].message
    assert "prove_sandbox_script" not in [call.tool for call in checked.next]


def test_a_stop_that_lacks_its_percent_sign_gets_a_warning(lab):
    def warned(stop):
        return "run.tiny_distance" in codes(backtest(lab, script("close > open", None, stop), "DEMO_IBM")["warnings"])

    assert warned("stop_loss: 0.02") and not warned("stop_loss: 2") and not warned("stop_loss: 0.02%")
