"""The TypeScript SDK, Codex and opencode, set up by `arenalab connect`, with a scratch user folder and no account."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from arenalab.api.lab import TOOLS
from arenalab.clients.connect import connect
from arenalab.clients.known import Machine
from arenalab.core.home import Home
from tests.support import mcp_servers as servers
from tests.support.mcp_model import body_of, playing
from tests.support.needs import lacking

HERE = Path(__file__).parent
MODULES = HERE / "node_modules"
INSTALL = "npm install --prefix tests/clients --no-package-lock --no-audit --no-fund --ignore-scripts"
EXTRA = [("run_sandbox_backtest", {"script": "nonsense"}), ("show_chart", {"dataset": "DEMO_IBM:1d"})]
OFF = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE", "CLAUDE_CODE", "PROJECT_CONFIG")
KEPT = ("PATH", "PATHEXT", "SYSTEMROOT", "COMSPEC", "NUMBA_CACHE_DIR")


def installed(pattern):
    found = sorted(MODULES.glob(pattern))
    if not (found and shutil.which("node")):
        lacking(f"the real clients need Node.js and: {INSTALL}")
    return str(found[0])


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    installed("@modelcontextprotocol/sdk")
    with servers.serving(tmp_path_factory.mktemp("clients") / "home", "--port", "0") as served:
        yield served


class Desktop:
    """A user folder with nothing of the real user's, and the home to which its clients are connected."""

    def __init__(self, folder, home, http):
        self.user, self.home, self.http = folder / "Zoë Doe", home, http
        (self.user / "work").mkdir(parents=True)
        (self.user / "work" / "random.py").write_text("raise SystemExit('not the standard module')", "utf-8")
        self.variables = {name: os.environ[name] for name in KEPT if name in os.environ}
        self.variables |= dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"), str(self.user))
        self.variables |= {"CODEX_HOME": str(self.user / ".codex"), "NO_PROXY": "127.0.0.1", "DO_NOT_TRACK": "1"}
        self.variables |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder))
        self.variables |= {f"OPENCODE_DISABLE_{name}": "true" for name in OFF} | {"npm_config_offline": "true"}

    def write(self, name, text):
        (self.user / name).parent.mkdir(parents=True, exist_ok=True)
        (self.user / name).write_text(text, "utf-8")

    def connect(self, client):
        return connect(Home(self.home), Machine(sys.platform, self.user, self.variables), client, self.http, False)

    def run(self, *command):
        options = {"cwd": self.user / "work", "env": self.variables, "timeout": servers.PATIENCE}
        ran = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, **options)
        assert ran.returncode == 0, ran.stderr.decode(errors="replace")[-2000:]


@pytest.fixture(params=["stdio", "http"])
def desktop(request, tmp_path):
    http = request.param == "http"
    return Desktop(tmp_path, request.getfixturevalue("served").home if http else tmp_path / "my lab", http)


def assert_model_got_everything(model):
    assert len(model.tools) == len(TOOLS)
    servers.assert_walked(model.steps())
    error, chart = map(body_of, model.received[-2:])
    assert error["error"]["example"]
    assert Path(chart["chart_file"]).is_file()
    last = json.dumps(model.requests[-1])
    assert "data:image/png;base64," in last
    assert "Call start_here first" in last


def test_the_typescript_sdk_walks_the_path_and_cancels_a_sweep(desktop):
    installed("@modelcontextprotocol/sdk")
    entry, before = desktop.connect("cursor").entry, len(servers.endings(desktop.home, "run_sandbox_sweep"))
    if not desktop.http:
        entry["args"][:2] = servers.RECORDER
        entry["env"]["NUMBA_CACHE_DIR"] = os.environ["NUMBA_CACHE_DIR"]
    command = [shutil.which("node"), HERE / "walk.mjs", json.dumps({"entry": entry, "huge": servers.HUGE})]
    with subprocess.Popen(command, env=desktop.variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as node:
        seen = json.loads(node.stdout.readline())
        ended = servers.until(lambda: servers.endings(desktop.home, "run_sandbox_sweep")[before:])
    assert (seen["tools"], seen["cancelled"], ended) == (len(TOOLS), True, ["request.cancelled"])
    servers.assert_walked(seen["steps"])
    assert seen["error"]["isError"]
    assert seen["error"]["structuredContent"]["error"]["code"] == "request.unknown_argument"


def test_codex_walks_the_path(desktop):
    codex = installed("@openai/codex/bin/codex.js")
    with playing(EXTRA) as model:
        desktop.write(
            ".codex/config.toml",
            f"""model = "scripted"
model_provider = "loopback"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false, shell_snapshot = false }}

[model_providers.loopback]
name = "loopback"
base_url = "{model.url}"
wire_api = "responses"

[mcp_servers.arenalab]
env_vars = ["NUMBA_CACHE_DIR"]
""",
        )
        desktop.connect("codex")
        desktop.run(shutil.which("node"), codex, "exec", "--skip-git-repo-check", "Judge a rule.")
    assert_model_got_everything(model)


def test_opencode_walks_the_path(desktop):
    opencode = installed("opencode-*-*/bin/opencode*")
    with playing(EXTRA) as model:
        scripted = {"attachment": True, "modalities": {"input": ["text", "image"], "output": ["text"]}}
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": model.url},
            "models": {"scripted": scripted},
        }
        config = {
            "model": "loopback/scripted",
            "provider": {"loopback": provider},
            "enabled_providers": ["loopback"],
            "autoupdate": False,
            "share": "disabled",
        }
        desktop.write(".config/opencode/opencode.jsonc", f"// the user's own\n{json.dumps(config, indent=2)}")
        desktop.connect("opencode")
        desktop.run(opencode, "run", "--pure", "--title", "test", "Judge a rule.")
    assert_model_got_everything(model)
