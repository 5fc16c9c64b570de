"""`arenalab connect`: adds the entry for this home to an AI client's config file."""

import base64
import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from arenalab.api.results import Result
from arenalab.clients.config import ConfigFile, snippet
from arenalab.clients.known import CLIENTS, NAME, ClientName, HttpTransport, Machine, StdioTransport
from arenalab.core.default_home import is_in_app_data
from arenalab.core.errors import Code, LabError, Note
from arenalab.core.home import Home
from arenalab.server import access


class Connected(Result, frozen=True):
    """What `connect` did. `backup` is the old file's copy, and `text` is a config that holds only the entry."""

    client: str
    file: str
    changed: bool
    backup: str | None
    entry: dict[str, Any]
    text: str
    notes: list[Note]


def _transport(home: Home, http: bool) -> StdioTransport | HttpTransport:
    """How a client is to reach this home.

    Clients pass on neither the shell's PATH nor its variables, so the entry names this Python and the home in full.
    They also start the server in a folder of their choice. Without PYTHONSAFEPATH, a `random.py` in that folder would
    be imported in place of Python's own.
    """
    if http:
        return HttpTransport(access.mcp_url(home), {"Authorization": f"Bearer {access.token(home)}"})
    return StdioTransport(
        [sys.executable, "-m", "arenalab", "mcp"], {"ARENALAB_HOME": str(home.root), "PYTHONSAFEPATH": "1"}
    )


def connect(home: Home, machine: Machine, name: ClientName, http: bool, only_show: bool) -> Connected:
    """Write the client's entry if it is missing or different. With `only_show`, return it and write no config."""
    client = CLIENTS[name]
    if http and client.http is None:
        message = f"{client.title} cannot reach a local server over HTTP."
        raise LabError(Code.INVALID_ARGUMENT, message, "Run the command again without --http.")
    transport = _transport(home, http)
    new_entry, changed, backup = client.entry(transport, {}), False, None
    if only_show:
        files = client.files(machine)
        path = next((file for file in files if file.exists()), files[0])
        summary = f"This entry belongs in {path}. Nothing was changed."
    else:
        config = ConfigFile.find(client, machine)
        path, entry = config.path, client.entry(transport, config.entry)
        if changed := entry != config.entry:
            backup = config.save(entry, secret=http)
            summary = f"{client.title} is set up. Restart it, then ask it to call start_here."
        else:
            summary = f"{client.title} is already set up. Nothing was changed."
    return Connected(
        summary=summary,
        client=name,
        file=str(path),
        changed=changed,
        backup=str(backup) if backup else None,
        entry=new_entry,
        text=snippet(path, client.section, new_entry),
        notes=[
            *_notes(name, transport, new_entry),
            *(_claude_desktop_notes(home, machine) if name == "claude-desktop" else []),
        ],
        next=[],
    )


def _claude_desktop_notes(home: Home, machine: Machine) -> Iterator[Note]:
    message = (
        "Claude Desktop writes its own copy of the config back while it runs, and closing its window does not stop it. "
        "If it was running, quit it from its icon in the tray or menu bar, and run this command again before you "
        "start it."
    )
    yield Note("client.quit_first", message)
    if machine.system == "win32" and is_in_app_data(home.root, machine.user, machine.environment):
        message = (
            f"The home {home.root} is in AppData, where Claude Desktop may keep its new files in a private copy. Close "
            f"every program that uses arenalab, move the home to {machine.user / '.arenalab'}, and connect again."
        )
        yield Note("client.home_in_app_data", message)


def _notes(name: ClientName, transport: StdioTransport | HttpTransport, entry: Mapping[str, Any]) -> Iterator[Note]:
    if isinstance(transport, HttpTransport):
        yield Note("client.needs_server", "The client can use the tools only while `arenalab serve` is running.")
    elif any(part.startswith("archive-v") for part in Path(transport.argv[0]).parts):
        message = (
            "The entry starts a Python in uv's cache, and will stop working if that cache is emptied. Install arenalab"
            " with `uv tool install`, then connect again."
        )
        yield Note("client.temporary_python", message)
    if name == "lm-studio":
        query = urlencode({"name": NAME, "config": base64.b64encode(json.dumps(entry).encode()).decode()})
        yield Note("client.link", f"If LM Studio does not list the server, open lmstudio://add_mcp?{query}")
