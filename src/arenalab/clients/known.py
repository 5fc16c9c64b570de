"""The AI clients that `connect` supports: where each keeps its config file, and how it describes a server there."""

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
    """The facts about a PC that decide where config files are."""

    system: str  # as `sys.platform` names it
    user: Path  # the user's home folder
    environment: Mapping[str, str]

    @classmethod
    def here(cls) -> "Machine":
        """The PC that this process runs on."""
        return cls(sys.platform, Path.home(), os.environ)

    def folder(self, variable: str, *default: str) -> Path:
        """The folder that an environment variable names, or else the `default` path under the user's home folder."""
        return Path(self.environment.get(variable) or self.user.joinpath(*default))


@dataclass(frozen=True)
class StdioTransport:
    """The client starts the server itself, with this command line and these environment variables."""

    argv: list[str]
    environment: dict[str, str]


@dataclass(frozen=True)
class HttpTransport:
    """The client calls a running server at this URL, with these headers."""

    url: str
    headers: dict[str, str]


@dataclass(frozen=True)
class Client:
    """An AI client, and the form that a server's entry has in its config file."""

    title: str
    files: Callable[[Machine], list[Path]]  # where its config may be, the preferred place first
    section: str = "mcpServers"  # the table that holds the servers
    stdio: Mapping[str, Any] = field(default_factory=dict)  # the fixed keys of a stdio entry
    http: Mapping[str, Any] | None = field(default_factory=dict)  # those of an HTTP entry; None if it has no HTTP
    defaults: Mapping[str, Any] = field(default_factory=dict)  # keys that are set unless the user has set them
    arguments_key: str | None = "args"  # None if the command is a list that holds the arguments too
    environment_key: str = "env"
    headers_key: str = "headers"

    def entry(self, transport: StdioTransport | HttpTransport, old: Mapping[str, Any]) -> dict[str, Any]:
        """The server's entry, enabled. Keys and variables that the user added to the `old` entry are kept."""
        if isinstance(transport, HttpTransport):
            new = {
                **(self.http or {}),
                "url": transport.url,
                self.headers_key: _table(old, self.headers_key) | transport.headers,
            }
            dropped = [*self.stdio, "command", self.arguments_key, self.environment_key, "env_vars", "cwd"]
        else:
            split = (
                {"command": transport.argv[0], self.arguments_key: transport.argv[1:]} if self.arguments_key else None
            )
            variables = _table(old, self.environment_key) | transport.environment
            new = {**self.stdio, **(split or {"command": transport.argv}), self.environment_key: variables}
            dropped = [*(self.http or {}), "url", self.headers_key, "env_http_headers"]
        dropped += ["bearer_token_env_var", *(["enabled", "disabled"] if is_disabled(old) else [])]
        kept = {key: value for key, value in {**self.defaults, **old}.items() if key not in (*dropped, *new)}
        return new | kept

    def transport(self, entry: Mapping[str, Any]) -> StdioTransport | HttpTransport | None:
        """How an entry reaches its server, or None if it names neither a command nor a URL."""
        if isinstance(entry.get("url"), str):
            return HttpTransport(entry["url"], _as_strings(_table(entry, self.headers_key)))
        argv = entry.get("command")
        if self.arguments_key:
            rest = entry.get(self.arguments_key, [])
            argv = [argv, *rest] if isinstance(rest, list) else None
        if not (isinstance(argv, list) and argv and all(isinstance(word, str) for word in argv)):
            return None
        return StdioTransport(argv, _as_strings(_table(entry, self.environment_key)))


def is_disabled(entry: Mapping[str, Any]) -> bool:
    """Whether the entry is switched off, under either of the keys that clients use for that."""
    return entry.get("enabled") is False or entry.get("disabled") is True


def _table(entry: Mapping[str, Any], key: str) -> dict[str, Any]:
    return dict(entry[key]) if isinstance(entry.get(key), dict) else {}


def _as_strings(table: Mapping[str, Any]) -> dict[str, str]:
    return {name: str(value) for name, value in table.items()}


def _claude_desktop(machine: Machine) -> list[Path]:
    """Claude Desktop's config. On Windows its packaged build prefers its own copy to the usual file."""
    name = "claude_desktop_config.json"
    if machine.system == "win32":
        packages = machine.folder("LOCALAPPDATA", "AppData", "Local") / "Packages"
        packaged = sorted(packages.glob("Claude_*/LocalCache/Roaming/Claude"))
        folders = [*packaged, machine.folder("APPDATA", "AppData", "Roaming") / "Claude"]
        folder = next((each for each in folders if (each / name).exists()), folders[0])
    elif machine.system == "darwin":
        folder = machine.user / "Library" / "Application Support" / "Claude"
    else:
        folder = machine.folder("XDG_CONFIG_HOME", ".config") / "Claude"
    return [folder / name]


def _lm_studio(machine: Machine) -> list[Path]:
    """LM Studio's config. A pointer file may name its folder, which early versions kept in the cache."""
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
        stdio={"required": True},  # otherwise `codex exec` starts before the tools are there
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
