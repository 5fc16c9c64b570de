"""The static catalogue, and results with no local path."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from arenalab.api.admin import Admin
from arenalab.api.redaction import rule_without_paths, without_paths
from arenalab.cli.main import main
from arenalab.ir.fingerprint import fingerprint
from arenalab.languages.arena.parser import parse
from tests.support.markets import FOLLOW, bring, market, prove, refused

NAME = "<img src=x onerror=alert(1)> \u00e9"
PATHS = (
    r"C:\Users\Ann Lee\secret.csv",
    "C:/Users/ann/secret.csv",
    r"\\nas\share\secret.csv",
    "/home/ann/secret.csv",
    "~/secret.csv",
    r"%USERPROFILE%\secret.csv",
    "file:///home/ann/secret.csv",
)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    lab = Admin(tmp_path_factory.mktemp("site") / "home")
    bring(lab, market())
    prove(lab, FOLLOW.replace("Test", NAME) + "".join(f"\n# from {path}" for path in (*PATHS, lab.home.root)))
    prove(lab, FOLLOW.replace("Test", f"Noise from {PATHS[3]}"), "NOISE:1d")
    return lab


def test_the_site_holds_every_proof_and_no_local_path(lab, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("ARENALAB_HOME", str(lab.home.root))
    main(["proofs", "--site", str(tmp_path / "site"), "--json"])
    assert json.loads(capsys.readouterr().out)["proofs"] == 2
    files = {path: path.read_text("utf-8") for path in (tmp_path / "site").rglob("*.*")}
    assert len(files) == 6
    for text in files.values():
        assert not [word for word in ("secret", "bars.csv", "_file", lab.home.root.parent.name) if word in text]
    lines = json.loads(files[tmp_path / "site" / "proofs.json"])["proofs"]
    assert [line["verdict"] for line in lines] == ["mirage", "survives"]
    for line in lines:
        public = json.loads(files[tmp_path / "site" / "proofs" / f"{line['proof_id']}.json"])
        own = lab.call("get_proof", {"proof_id": line["proof_id"]})
        assert [public[key] for key in ("gates", "sealed", "attempts")] == [
            own["gates"],
            own["sealed"],
            own["attempts"],
        ]
        assert fingerprint(parse(public["script"]), public["params"]) == own["script_fingerprint"]
    lab.write_site(tmp_path / "site")
    assert {path: path.read_text("utf-8") for path in files} == files


def test_the_site_opens_offline_with_survivors_first(lab, tmp_path, page):
    page.goto(Path(lab.write_site(tmp_path / "site").index_file).as_uri())
    expect(page.locator("td.outcome")).to_have_text(["survives", "mirage"])
    page.get_by_role("link", name=NAME).click()
    expect(page.locator("h1")).to_have_text("survives")
    expect(page.locator("#verdict")).to_contain_text(NAME)


def test_a_folder_that_holds_something_else_is_left_alone(lab, tmp_path):
    (tmp_path / "index.html").write_text("My own page", "utf-8")
    for target in (tmp_path, tmp_path / "index.html"):
        with refused("request.invalid_argument"):
            lab.write_site(target)
    assert [path.read_text("utf-8") for path in tmp_path.iterdir()] == ["My own page"]


def test_an_empty_home_gives_an_empty_site(tmp_path):
    written = Admin(tmp_path / "home").write_site(tmp_path / "site")
    assert written.proofs == 0 and "0 survived" in Path(written.index_file).read_text("utf-8")


def test_public_results_keep_all_but_paths_and_private_calls(lab):
    listing = lab.call("list_proofs", {"verdict": "survives"})
    assert without_paths({**listing, "full_result_file": str(lab.home.results / "x.json")}) == listing
    proof = lab.call(*listing["next"][0].values())
    kept = {name: value for name, value in proof.items() if name not in ("report_file", "trades_file")}
    assert without_paths(proof) == {**kept, "next": [], "data_origin": "a file of the user's"}


@pytest.mark.parametrize("path", PATHS)
def test_a_path_in_any_text_is_hidden(path):
    error = {"error": {"hint": f"The trace is in {path}", "faults": [f"Cannot read '{path}' today"]}}
    hidden = {"hint": "The trace is in (local path)", "faults": ["Cannot read '(local path)' today"]}
    assert without_paths(error) == {"error": hidden}


def test_a_division_or_an_address_is_no_path():
    text = 'strategy "RSI 30/70 and/or https://example.org/a/b"\nentry:\n condition: close /open/high > 0 # /home/a/b\n'
    assert rule_without_paths(parse(text)).text == text.replace("/home/a/b", "(local path)")
