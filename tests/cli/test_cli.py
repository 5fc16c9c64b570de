import io
import json
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from arenalab import Lab
from arenalab.cli.commands import COMMANDS
from arenalab.cli.main import main
from arenalab.core.home import Home
from tests.support import mcp_servers as servers
from tests.support.mcp_servers import SMALL
from tests.support.pine_lists import downloaded, trades_in


@pytest.fixture
def rule(tmp_path, home):
    path = tmp_path / "my rule.arena"
    path.write_text(Lab(home).start_here().example, "utf-8")
    return path


def shown(cli, *words):
    """A command's JSON. The same command, run again for a person, succeeds too."""
    result, ran = cli.json(*words), cli(*words)
    assert ran.status == 0 and ran.out.strip()
    assert "[autoresearch.raises_the_bar]" in ran.err if words[0] == "research" else not ran.err
    assert next(iter(result)) == "summary"
    assert isinstance(result["next"], list)
    return result


def test_from_a_script_to_a_compared_export(cli, home, rule, tmp_path):
    on = ("--dataset", "PLANTED:1d")
    script_id = shown(cli, "validate", rule)["script_id"]
    backtest = shown(cli, "backtest", script_id, *on, "--params", "fast=3, slow=21", "--fee-bps", "7.5")
    assert (backtest["params"], backtest["costs"]["fee_bps"]) == ({"fast": 3, "slow": 21}, 7.5)
    assert len(shown(cli, "sweep", rule, *on, "--top", 2, "--rank-by", "sharpe")["top"]) == 2
    assert shown(cli, "prove", rule, *on, "--dry-run")["seal_opened"] is False
    proof = shown(cli, "prove", rule, *on)
    assert proof == shown(cli, "proof", proof["proof_id"]) == Lab(home).get_proof(proof["proof_id"]).to_json()
    assert shown(cli, "proofs", "--verdict", "survives")["total"] == 1
    assert shown(cli, "recheck", proof["proof_id"])["fresh_bars"] == 0
    assert proof["proof_id"] in Path(shown(cli, "proofs", "--site", tmp_path / "site")["index_file"]).read_text("utf-8")

    export, listed = shown(cli, "export", proof["proof_id"]), tmp_path / "trades.csv"
    trades = trades_in(proof["trades_file"])
    listed.write_text(downloaded(trades, "-05:00"), "utf-8", newline="")
    assert shown(cli, "compare", export["export_id"], listed, "--utc-offset", "-05:00")["match"]
    trades[5].exit_price *= 2
    listed.write_text(downloaded(trades[:2] + trades[3:]), "utf-8", newline="")
    assert shown(cli, "compare", export["export_id"], listed)["differences"]


def test_the_data_commands(cli, tmp_path):
    bars, first = tmp_path / "bars é.csv", tmp_path / "first.csv"
    assert shown(cli, "data", "export", "NOISE:1d", bars)["bars"] == 4410
    first.write_text("\n".join(bars.read_text("utf-8").splitlines()[:1001]), "utf-8")
    options = ("--symbol", "MINE", "--timezone", "-05:00", "--holdout", "0.2", "--tick", "0.0001")
    mine = shown(cli, "data", "import", first, *options)["dataset"]
    assert (mine["id"], mine["sealed_bars"], mine["timezone"]) == ("MINE:1d", 200, "UTC-05:00")
    assert shown(cli, "data", "set", "MINE:1d", "--fee-bps", 9)["dataset"]["fee_bps"] == 9
    assert cli.error("data", "reseal", "MINE:1d")["code"] == "data.too_short"
    assert cli.json("data", "import", bars, "--symbol", "MINE", "--replace")["dataset"]["sealed_bars"] > 200
    assert cli.json("data", "unseal", "MINE:1d")["dataset"]["sealed_from"] is None
    assert cli.json("data", "reseal", "MINE:1d")["dataset"]["sealed_from"]
    assert "MINE:1d" in cli("data", "list").out
    assert cli.error("data", "part", "MINE:1d")["code"] == "request.invalid_argument"
    cli.json("data", "remove", "MINE:1d")
    assert len(json.loads(cli("--json", "data", "list").out)["datasets"]) == 6


def test_patterns_charts_and_research(cli, rule):
    pattern = shown(cli, "pattern", "-ROC(5) > 3", "NOISE:1d", "--horizons", "1,5")
    assert [horizon["bars"] for horizon in pattern["horizons"]] == [1, 5]
    assert Path(cli.json("chart", "NOISE:1d", "--script", rule)["image_file"]).read_bytes().startswith(b"\x89PNG")
    assert shown(cli, "research", "PLANTED:1d", "--max-attempts", 30, "--keep-open")["state"] == "open"
    assert Path(cli.json("research", "PLANTED:1d", "--max-attempts", 30, "--seed", 1)["report_file"]).is_file()
    assert "entry:" in shown(cli, "guide")["syntax"]


def test_the_demo_leaves_the_users_home_alone(cli, home, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    demo = cli.json("demo")
    assert [proof["verdict"] for proof in demo["proofs"]][1:] == ["mirage", "survives"]
    assert Path(demo["pine_file"]).is_file()
    assert "arenalab connect" in cli("demo").out
    assert not home.exists()


def test_a_broken_audit_exits_with_1(cli, home):
    cli.json("data", "list")
    assert shown(cli, "audit")["ok"]
    next(Home(home).bars.iterdir()).write_bytes(b"damaged")
    assert cli.error("audit")["code"] == "home.damaged"


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("bakctest", "request.invalid_argument"),
        ("backtest", "request.invalid_argument"),
        ("backtest missing.arena", "request.not_found"),
        ("backtest RULE --bogus", "request.unknown_argument"),
        ("backtest RULE --fee-bps -1", "request.invalid_argument"),
        ("backtest RULE --params fast", "request.invalid_argument"),
        ("backtest RULE --end 2013-01-02", "seal.period_sealed"),
        ("sweep RULE --dataset NOPE:1d", "data.not_found"),
        ("data fetch binance BTCUSDT 7x", "request.invalid_argument"),
        ("export proof_0", "request.not_found"),
        ("proofs --site out --verdict mirage", "request.invalid_argument"),
        ("calibrate --family garhc", "request.invalid_argument"),
        ("token --link --catalogue", "request.invalid_argument"),
        ("serve --port http", "request.invalid_argument"),
    ],
)
def test_an_error_is_named_on_the_right_stream_with_status_1(cli, rule, words, code):
    words = [rule if word == "RULE" else word for word in words.split()]
    error, ran = cli.error(*words), cli(*words)
    assert error["code"] == code
    assert error["hint"]
    assert (ran.status, ran.out) == (1, "")
    assert ran.err.startswith(f"{code}: ")


def test_every_command_has_help_and_a_choice_lists_its_words(cli):
    for command in (*COMMANDS, "demo", "mcp", "serve"):
        ran = cli(*command.split(), "--help")
        assert (ran.status, f"arenalab {command}" in ran.out) == (0, True)
    assert "inconclusive" in cli("proofs", "--help").out


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_script_is_read_as_windows_tools_write_it(cli, tmp_path, monkeypatch, encoding):
    content = SMALL.replace("Small", "Größe").replace("\n", "\r\n").encode(encoding)
    (tmp_path / "rule.txt").write_bytes(content)
    from_file = cli.json("validate", tmp_path / "rule.txt")
    assert "Größe" in from_file["readback"]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content), "ascii"))
    assert cli.json("validate", "-") == from_file


def test_a_scripts_text_is_never_markup_or_a_control_code(cli, tmp_path):
    (tmp_path / "rule.txt").write_text(SMALL.replace("Small", "[/red] \x1b[2J"), "utf-8")
    ran = cli("validate", tmp_path / "rule.txt")
    assert "[/red]" in ran.out
    assert "\x1b" not in ran.out


def test_a_pipe_in_a_windows_code_page_loses_nothing_that_a_program_reads(home, user):
    def run(*words):
        variables = servers.environment(home, PYTHONIOENCODING="cp1252", PYTHONUTF8="0")
        return subprocess.run(
            [sys.executable, "-m", "arenalab", *words], env=variables, capture_output=True, check=True
        )

    entry = json.loads(run("connect", "cursor", "--print").stdout)["mcpServers"]["arenalab"]
    assert entry["env"]["ARENALAB_HOME"] == str(home)
    printed = run("connect", "codex", "--print").stdout.decode("cp1252")
    assert tomllib.loads(printed)["mcp_servers"]["arenalab"]["env"]["ARENALAB_HOME"] == str(home)


def test_help_and_tables_need_no_character_that_a_windows_code_page_lacks(home):
    variables = servers.environment(home, PYTHONIOENCODING="cp1252", PYTHONUTF8="0")
    for words in (["--help"], ["data", "list"]):
        ran = subprocess.run([sys.executable, "-m", "arenalab", *words], env=variables, capture_output=True, check=True)
        assert ran.stdout.isascii()
        assert b"??" not in ran.stdout


def test_each_offered_command_runs_as_it_is_printed(tmp_path, capsys):
    main(["guide", "turtle"])
    (tmp_path / "rule.arena").write_text(capsys.readouterr().out, encoding="utf-8")
    waiting, ran = [["sweep", str(tmp_path / "rule.arena"), "--datasets", "DEMO_IBM,DEMO_MSFT", "--fee-bps", "7"]], []
    while waiting:
        main(words := waiting.pop())
        ran.append(words)
        offered = (shlex.split(line)[2:] for line in capsys.readouterr().out.splitlines() if line.startswith("Next: "))
        waiting += [words for words in offered if words not in ran + waiting]
    assert {words[0] for words in ran} >= {"sweep", "backtest", "prove", "export", "proofs", "proof"}
