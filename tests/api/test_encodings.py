"""The `encoding` argument of the operations that read a user's text file."""

from pathlib import Path

import pytest

from tests.api.test_exports import as_trades, downloaded
from tests.support.markets import as_file, bring, follow, market, owner, prove, refused, trades


@pytest.mark.parametrize("method", ["import_sandbox_dataset", "import_data"])
def test_a_file_of_bars_is_read_in_the_encoding_given(lab, tmp_path, method):
    clean = as_file(lab, market(bars=400))
    header, *rows = Path(clean).read_text(encoding="utf-8").splitlines()
    file = tmp_path / "cyrillic.csv"
    file.write_text("\n".join([f"{header},Примечание", *(f"{row},нет" for row in rows)]), encoding="cp1251")
    import_file = getattr(owner(lab), method)
    with refused("data.unreadable"):
        import_file(file, "X", encoding="utf-8")
    with refused("request.invalid_argument"):
        import_file(file, "X", encoding="klingon")
    imported = import_file(file, "X", encoding="cp1251").dataset
    assert imported.fingerprint == import_file(clean, "X").dataset.fingerprint
    assert imported.training_bars + imported.sealed_bars == 400


def test_a_list_of_trades_is_read_in_the_encoding_given(lab, tmp_path):
    bring(lab, market())
    proof = prove(lab, follow(15))
    export_id = lab.export_sandbox_pine(proof["proof_id"]).export_id
    file = tmp_path / "trades.csv"
    file.write_text(downloaded(as_trades(trades(proof))), encoding="utf-16")
    with refused("data.unreadable"):
        lab.compare_tradingview_trades(export_id, path=file, encoding="utf-8")
    compared = lab.compare_tradingview_trades(export_id, path=file, encoding="utf-16")
    assert compared.match and compared.matched == len(trades(proof))
