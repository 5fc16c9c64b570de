import base64
import json
import stat
import sys
import tomllib
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from arenalab.clients import jsonc
from arenalab.clients.connect import connect
from arenalab.clients.known import CLIENTS, Machine
from arenalab.core.home import Home

ARGUMENTS = ["-m", "arenalab", "mcp"]
POSIX = pytest.mark.skipif(sys.platform == "win32", reason="needs permission bits and links")
JSONC = """\ufeff// my servers
{
\t"theme": "é", /* dark */
\t"SECTION": {
\t\t"other": {"url": "http://localhost/x"}, // keep me
\t},
}
""".replace("\n", "\r\n")
TOML = """# my settings
model = "é"  # dark

[mcp_servers.other]  # keep me
command = 'C:\\other.exe'

[tui]
theme = "x"
""".replace("\n", "\r\n")


def loaded(path):
    text = Path(path).read_text("utf-8-sig")
    return tomllib.loads(text) if str(path).endswith(".toml") else jsonc.parse(text)


def seeded(client, content):
    path = CLIENTS[client].files(Machine.here())[0]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("client", "system", "variables", "place"),
    [
        ("claude-code", "win32", {}, ".claude.json"),
        ("claude-code", "linux", {"CLAUDE_CONFIG_DIR": "else"}, "else/.claude.json"),
        ("claude-desktop", "win32", {}, "AppData/Roaming/Claude/claude_desktop_config.json"),
        ("claude-desktop", "win32", {"APPDATA": "else"}, "else/Claude/claude_desktop_config.json"),
        ("claude-desktop", "linux", {}, ".config/Claude/claude_desktop_config.json"),
        ("claude-desktop", "darwin", {}, "Library/Application Support/Claude/claude_desktop_config.json"),
        ("codex", "win32", {}, ".codex/config.toml"),
        ("codex", "linux", {"CODEX_HOME": "else"}, "else/config.toml"),
        ("cursor", "win32", {}, ".cursor/mcp.json"),
        ("lm-studio", "win32", {}, ".lmstudio/mcp.json"),
        ("opencode", "win32", {"APPDATA": "else"}, ".config/opencode/opencode.json"),
        ("opencode", "linux", {"XDG_CONFIG_HOME": "else"}, "else/opencode/opencode.json"),
    ],
)
def test_each_config_is_where_its_client_looks_and_holds_windows_paths(
    client, system, variables, place, user, home, monkeypatch
):
    python = "C:\\Users\\Zoë 数 😀\\new tool\\python.exe"
    monkeypatch.setattr(sys, "executable", python)
    machine = Machine(system, user, {name: str(user / folder) for name, folder in variables.items()})
    assert connect(Home(home), machine, client, False, False).file == str(user / place)
    entry = loaded(user / place)[CLIENTS[client].section]["arenalab"]
    argv = entry["command"] if client == "opencode" else [entry["command"], *entry["args"]]
    assert argv == [python, *ARGUMENTS]
    assert entry["environment" if client == "opencode" else "env"]["ARENALAB_HOME"] == str(home)


def test_a_clients_other_places_win_where_they_exist(user, home):
    def place(client):
        return Path(connect(Home(home), Machine("win32", user, {}), client, False, False).file)

    packaged = user / "AppData/Local/Packages/Claude_x1/LocalCache/Roaming/Claude"
    for folder in (packaged, user / "models", user / ".config/opencode"):
        folder.mkdir(parents=True)
    (user / ".lmstudio-home-pointer").write_text(f"{user / 'models'}\r\n", "utf-8")
    (user / ".config/opencode/opencode.jsonc").write_text("", "utf-8")
    assert place("claude-desktop").parent == packaged
    assert place("lm-studio") == user / "models" / "mcp.json"
    assert place("opencode").name == "opencode.jsonc"
    (user / ".config/opencode/opencode.json").write_text("{}", "utf-8")
    assert place("opencode").name == "opencode.jsonc"  # it has the entry already


@pytest.mark.parametrize("client", CLIENTS)
def test_the_rest_stays_to_the_byte_and_a_second_run_changes_nothing(client, cli, user):
    old = (TOML if client == "codex" else JSONC.replace("SECTION", CLIENTS[client].section)).encode()
    path = seeded(client, old)
    first = cli.json("connect", client)
    new = path.read_bytes()
    assert Path(first["backup"]).read_bytes() == old
    assert loaded(path)[CLIENTS[client].section]["arenalab"] == first["entry"]
    lines = iter(new.split(b"\r\n"))
    assert all(line in lines for line in old.split(b"\r\n"))  # in order
    assert new.count(b"\n") == new.count(b"\r\n")

    before = files(user)
    assert cli.json("connect", client)["changed"] is False
    assert files(user) == before


@pytest.mark.parametrize(
    ("client", "fixed", "key"),
    [
        ("claude-code", {"type": "http"}, "headers"),
        ("codex", {"startup_timeout_sec": 60, "tool_timeout_sec": 600}, "http_headers"),
        ("cursor", {}, "headers"),
        ("lm-studio", {}, "headers"),
        ("opencode", {"type": "remote", "oauth": False}, "headers"),
    ],
)
def test_a_change_of_transport_leaves_nothing_of_the_other(client, fixed, key, cli):
    path = cli.json("connect", client)["file"]
    over_stdio = loaded(path)
    backups = [cli.json("connect", client, "--http")["backup"]]
    token = cli.json("token")
    entry = {**fixed, "url": token["url"], key: {"Authorization": f"Bearer {token['token']}"}}
    assert loaded(path) == {CLIENTS[client].section: {"arenalab": entry}}
    backups.append(cli.json("connect", client)["backup"])
    assert loaded(path) == over_stdio
    assert len(set(backups)) == 2
    if client != "codex":
        assert json.loads(Path(path).read_text("utf-8")) == over_stdio


@pytest.mark.parametrize(
    "old",
    [
        '[mcp_servers.arenalab]\ncommand = "gone" # mine\nenabled = false\ntool_timeout_sec = 9\nenv = { A = "1" }\n',
        'mcp_servers = { arenalab = { tool_timeout_sec = 9, env = { A = "1" } } } # mine\n',
        'mcp_servers.arenalab.tool_timeout_sec = 9 # mine\nmcp_servers.arenalab.env.A = "1"\nmodel = "x"\n',
        '[mcp_servers.arenalab.env]\nA = "1"\n[tui]\n# mine\n[mcp_servers.arenalab]\ntool_timeout_sec = 9',
    ],
)
def test_the_users_own_settings_in_the_entry_stay(old, cli):
    path = seeded("codex", old)
    cli.json("connect", "codex")
    entry = loaded(path)["mcp_servers"]["arenalab"]
    assert (entry["command"], entry["tool_timeout_sec"], entry["env"]["A"]) == (sys.executable, 9, "1")
    assert "enabled" not in entry
    assert "# mine" in path.read_text("utf-8")


@pytest.mark.parametrize(
    "old",
    [
        'mcp_servers = { other = { command = "x" } }\n',
        'mcp_servers.other.command = "x"\nmodel = "m"\n[tui]\na = 1\n',
        '[mcp_servers]\nother = { command = "x" }',
        '[mcp_servers.other]\ncommand = "x"\n[tui]\na = 1\n[mcp_servers.third]\ncommand = "y"\n',
    ],
)
def test_every_spelling_of_a_toml_table_takes_the_entry(old, cli):
    path, before = seeded("codex", old), tomllib.loads(old)
    before["mcp_servers"]["arenalab"] = cli.json("connect", "codex")["entry"]
    assert loaded(path) == before


@pytest.mark.parametrize(
    ("client", "content"),
    [
        ("cursor", b'{"mcpServers": {'),
        ("cursor", b"[]"),
        ("cursor", b'{"mcpServers": []}'),
        ("cursor", b"[" * 100_000),
        ("cursor", "{}".encode("utf-16")),
        ("codex", b"[mcp_servers"),
        ("codex", b"mcp_servers = 3"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_parsed_is_left_alone(client, content, cli, user):
    path = seeded(client, content)
    error = cli.error("connect", client)
    assert (error["code"], error["file"]) == ("client.bad_config", str(path))
    assert files(user) == {path: content}
    assert cli("connect", client, "--print").status == 0


@pytest.mark.parametrize("client", CLIENTS)
def test_print_shows_a_valid_config_and_writes_nothing(client, cli, user, home):
    ran = cli("connect", client, "--print")
    assert not files(user)
    assert not home.exists()
    path = cli.json("connect", client)["file"]
    assert (tomllib.loads if client == "codex" else json.loads)(ran.out) == loaded(path)
    assert path in ran.err


def test_lm_studio_also_gets_a_link(cli):
    shown = cli.json("connect", "lm-studio", "--print")
    query = parse_qs(urlsplit(shown["notes"][-1]["message"].split()[-1]).query)
    assert json.loads(base64.b64decode(query["config"][0])) == shown["entry"]


def test_an_unknown_client_or_transport_is_named(cli, user):
    assert "claude-code" in cli.error("connect", "claude")["message"]
    assert cli.error("connect", "claude-desktop", "--http")["code"] == "request.invalid_argument"
    assert not files(user)


@POSIX
def test_a_link_stays_a_link_and_a_token_closes_the_file(cli, user):
    path, target = seeded("cursor", "{}"), user / "dotfiles.json"
    path.rename(target)
    path.symlink_to(target)
    target.chmod(0o644)
    cli.json("connect", "cursor")
    assert stat.S_IMODE(target.stat().st_mode) == 0o644
    cli.json("connect", "cursor", "--http")
    assert path.is_symlink()
    assert "url" in loaded(target)["mcpServers"]["arenalab"]
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


def test_a_folder_in_the_way_is_named(cli, user):
    (user / ".cursor").write_bytes(b"")
    assert cli.error("connect", "cursor")["code"] == "client.bad_config"
