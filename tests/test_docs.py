"""Every script and command that the docs show is run, or, where it has blanks to fill in, checked word by word."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from arenalab.api.csv_files import write_bars
from arenalab.cli.main import build_app, main
from arenalab.cli.tools_page import tools_page
from arenalab.clients.known import Machine
from arenalab.judge.gates import MEANINGS
from tests.support import binance, mcp_servers
from tests.support.markets import bring, every, market, scaled

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
TEXTS = {name: page.read_text(encoding="utf-8") for name, page in PAGES.items()}


def blocks(page, language):
    return [text for kind, text in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", TEXTS[page]) if kind == language]


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.splitlines())
    return [
        shlex.split(found[1], comments=True) for line in lines if (found := re.search(r"(?:^|run )arenalab (.*)", line))
    ]


def test_every_block_says_what_it_holds():
    kinds = {kind for text in TEXTS.values() for kind in re.findall(r"(?ms)^```(\w*)\n.*?^```", text)}
    assert kinds == {"arena", "json", "pine", "python", "sh", "text", "toml"}


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "arena")])
def test_the_scripts_shown_trade(page, lab):
    calm = market("random_walk", 12_000)
    bring(lab, scaled(calm, 20 / np.median(calm.close)), "VIX")
    for script in blocks(page, "arena"):
        assert lab.run_sandbox_backtest(script, "DEMO_IBM:1d").metrics.trades > 0


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_the_python_shown_runs(page, capsys):
    for example in blocks(page, "python"):
        exec(example)
        assert capsys.readouterr().out


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page) and page != "tutorial.md"])
def test_the_commands_shown_run(page, tmp_path, monkeypatch, capsys):
    """For a user with no client's config yet, the files that the page names, and a stand-in for Binance.

    The tutorial has its own test, in docs/test_tutorial.py.
    """
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Machine, "here", lambda: Machine("linux", tmp_path / "user", {}))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (tmp_path / "rule.arena").write_text(blocks("README.md", "arena")[0], encoding="utf-8")
    (tmp_path / "strategy.pine").write_text(blocks("pine-judging.md", "pine")[0], encoding="utf-8")
    with binance.serving(monkeypatch) as source:
        source.times = [time for time in source.times if time % (4 * 3600) == 0]
        for words in commands(page):
            if words[:2] == ["data", "import"]:
                write_bars(tmp_path / words[2], every(market(), "1d"))
            if words[0] == "serve":
                with mcp_servers.serving(tmp_path / "default-home", *words[1:], "--port", "0") as served:
                    assert served.url.endswith("/mcp")
            else:
                main(words)  # an error would exit
                assert capsys.readouterr().out, words


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_and_flags_named_in_the_text_exist(page, capsys):
    for shown in re.findall(r"`arenalab ([a-z][^`]*)`", TEXTS[page]):
        words = shown.split()
        command = words[: 2 if words[0] == "data" else 1]
        assert list(build_app().parse_commands(command)[0]) == command, shown
        main([*command, "--help"])
        described = capsys.readouterr().out
        assert [word for word in words if word.startswith("--") and word not in described] == [], shown


def test_the_tools_page_is_up_to_date():
    assert TEXTS["tools.md"] == tools_page()


def test_the_judges_page_names_every_gate():
    assert [name for name in MEANINGS if f"| `{name}` |" not in TEXTS["judge.md"]] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", TEXTS[page])
    assert [target for target in targets if not (PAGES[page].parent / target).exists()] == []
