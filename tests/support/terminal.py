import json
from dataclasses import dataclass

import pytest

from arenalab.cli.main import main


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def home(tmp_path, monkeypatch):
    root = tmp_path / "Zoë's lab 数据"
    monkeypatch.setenv("ARENALAB_HOME", str(root))
    return root


@pytest.fixture
def user(tmp_path, monkeypatch):
    """A scratch user folder, on any system, so that no real client's config is read or changed."""
    folder = tmp_path / "user"
    folder.mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    for name in ("APPDATA", "LOCALAPPDATA", "XDG_CONFIG_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR"):
        monkeypatch.delenv(name, raising=False)
    return folder


@dataclass(frozen=True)
class Ran:
    status: int
    out: str
    err: str


class Terminal:
    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, *words):
        try:
            main([str(word) for word in words])
            status = 0
        except SystemExit as stop:
            status = stop.code
        return Ran(status, *self._capsys.readouterr())

    def json(self, *words):
        ran = self(*words, "--json")
        assert ran.status == 0, ran.out
        return json.loads(ran.out)

    def error(self, *words):
        ran = self(*words, "--json")
        assert ran.status == 1, ran.out
        return json.loads(ran.out)["error"]


@pytest.fixture
def cli(capsys, home, user):
    return Terminal(capsys)
