"""The clients that `connect` knows: where each keeps its config, and how it spells a server."""

import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

NAME = "arenalab"
ClientName = Literal["claude-code", "claude-desktop", "codex", "cursor", "lm-studio", "opencode"]


@dataclass(frozen=True)
class Machine:
    system: str
    user: Path
    environment: Mapping[str, str]

    @classmethod
    def here(cls) -> "Machine":
        return cls(sys.platform, Path.home(), os.environ)

    def folder(self, variable: str, *default: str) -> Path:
        """The folder that a variable names, else its default under the user's own."""
        return Path(self.environment.get(variable) or self.user.joinpath(*default))


@dataclass(frozen=True)
class Stdio:
    argv: list[str]
    environment: dict[str, str]


@dataclass(frozen=True)
class Http:
    url: str
    headers: dict[str, str]


@dataclass(frozen=True)
class Client:
    """`files` are the places of its config, best first. `stdio` and `http` are each transport's fixed keys.

    `http` is None where the client has none. `defaults` give way to values that the user has set.
    """

    title: str
    files: Callable[[Machine], list[Path]]
    section: str = "mcpServers"
    stdio: Mapping[str, Any] = field(default_factory=dict)
    http: Mapping[str, Any] | None = field(default_factory=dict)
    defaults: Mapping[str, Any] = field(default_factory=dict)
    arguments_key: str | None = "args"  # None: the command is a list that holds them
    environment_key: str = "env"
    headers_key: str = "headers"

    def entry(self, way: Stdio | Http, old: Mapping[str, Any]) -> dict[str, Any]:
        """The server's entry, switched on. The user's own keys and variables in the old one stay."""
        if isinstance(way, Http):
            new = {**(self.http or {}), "url": way.url, self.headers_key: _table(old, self.headers_key) | way.headers}
            dropped = [*self.stdio, "command", self.arguments_key, self.environment_key, "env_vars", "cwd"]
        else:
            split = {"command": way.argv[0], self.arguments_key: way.argv[1:]} if self.arguments_key else None
            variables = _table(old, self.environment_key) | way.environment
            new = {**self.stdio, **(split or {"command": way.argv}), self.environment_key: variables}
            dropped = [*(self.http or {}), "url", self.headers_key, "env_http_headers"]
        dropped += ["bearer_token_env_var", *(["enabled", "disabled"] if switched_off(old) else [])]
        kept = {key: value for key, value in {**self.defaults, **old}.items() if key not in (*dropped, *new)}
        return new | kept

    def way(self, entry: Mapping[str, Any]) -> Stdio | Http | None:
        """How an entry reaches its server, if it says."""
        if isinstance(entry.get("url"), str):
            return Http(entry["url"], _texts(_table(entry, self.headers_key)))
        argv = entry.get("command")
        if self.arguments_key:
            rest = entry.get(self.arguments_key, [])
            argv = [argv, *rest] if isinstance(rest, list) else None
        if not (isinstance(argv, list) and argv and all(isinstance(word, str) for word in argv)):
            return None
        return Stdio(argv, _texts(_table(entry, self.environment_key)))


def switched_off(entry: Mapping[str, Any]) -> bool:
    return entry.get("enabled") is False or entry.get("disabled") is True


def _table(entry: Mapping[str, Any], key: str) -> dict[str, Any]:
    return dict(entry[key]) if isinstance(entry.get(key), dict) else {}


def _texts(table: Mapping[str, Any]) -> dict[str, str]:
    return {name: str(value) for name, value in table.items()}


def _claude_desktop(machine: Machine) -> list[Path]:
    """The packaged build for Windows reads its own copy of the roaming folder, whatever the real one holds."""
    if machine.system == "win32":
        packages = machine.folder("LOCALAPPDATA", "AppData", "Local") / "Packages"
        packaged = sorted(packages.glob("Claude_*/LocalCache/Roaming/Claude"))
        folder = packaged[0] if packaged else machine.folder("APPDATA", "AppData", "Roaming") / "Claude"
    elif machine.system == "darwin":
        folder = machine.user / "Library" / "Application Support" / "Claude"
    else:
        folder = machine.folder("XDG_CONFIG_HOME", ".config") / "Claude"
    return [folder / "claude_desktop_config.json"]


def _lm_studio(machine: Machine) -> list[Path]:
    """A pointer file names its folder, which early versions kept in the cache."""
    with suppress(OSError, ValueError):
        pointed = Path((machine.user / ".lmstudio-home-pointer").read_text("utf-8-sig").strip())
        if pointed.is_absolute() and pointed.is_dir():
            return [pointed / "mcp.json"]
    return [machine.user / ".lmstudio" / "mcp.json", machine.user / ".cache" / "lm-studio" / "mcp.json"]


def _opencode(machine: Machine) -> list[Path]:
    folder = machine.folder("XDG_CONFIG_HOME", ".config") / "opencode"
    return [folder / "opencode.json", folder / "opencode.jsonc"]


CLIENTS: dict[ClientName, Client] = {
    "claude-code": Client(
        "Claude Code",
        lambda machine: [machine.folder("CLAUDE_CONFIG_DIR") / ".claude.json"],
        stdio={"type": "stdio"},
        http={"type": "http"},
    ),
    "claude-desktop": Client("Claude Desktop", _claude_desktop, http=None),
    "codex": Client(
        "Codex",
        lambda machine: [machine.folder("CODEX_HOME", ".codex") / "config.toml"],
        section="mcp_servers",
        stdio={"required": True},  # or `codex exec` starts before the tools are there
        defaults={"startup_timeout_sec": 60, "tool_timeout_sec": 600},
        headers_key="http_headers",
    ),
    "cursor": Client("Cursor", lambda machine: [machine.user / ".cursor" / "mcp.json"]),
    "lm-studio": Client("LM Studio", _lm_studio),
    "opencode": Client(
        "opencode",
        _opencode,
        section="mcp",
        stdio={"type": "local"},
        http={"type": "remote", "oauth": False},
        arguments_key=None,
        environment_key="environment",
    ),
}
