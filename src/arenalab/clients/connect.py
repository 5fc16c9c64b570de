"""`arenalab connect`: the entry that leads a client to this home."""

import base64
import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from arenalab.api.results import Result
from arenalab.clients.config import Config, snippet
from arenalab.clients.known import CLIENTS, NAME, ClientName, Http, Machine, Stdio
from arenalab.core.errors import Code, LabError, Note
from arenalab.core.home import Home
from arenalab.server import access


class Connected(Result, frozen=True):
    """`text` is a config that holds the entry alone."""

    client: str
    file: str
    changed: bool
    backup: str | None
    entry: dict[str, Any]
    text: str
    notes: list[Note]


def _way(home: Home, http: bool) -> Stdio | Http:
    """Clients pass on neither the shell's PATH nor its variables, and start the server in a folder of their choice.

    Without PYTHONSAFEPATH, a `random.py` in that folder would be imported in place of Python's own.
    """
    if http:
        return Http(access.mcp_url(home), {"Authorization": f"Bearer {access.token(home)}"})
    return Stdio([sys.executable, "-m", "arenalab", "mcp"], {"ARENALAB_HOME": str(home.root), "PYTHONSAFEPATH": "1"})


def connect(home: Home, machine: Machine, name: ClientName, http: bool, only_show: bool) -> Connected:
    client = CLIENTS[name]
    if http and client.http is None:
        raise LabError(Code.INVALID_ARGUMENT, f"{client.title} reaches local servers over stdio only.", "Drop --http.")
    way = _way(home, http)
    fresh, changed, backup = client.entry(way, {}), False, None
    if only_show:
        files = client.files(machine)
        path = next((file for file in files if file.exists()), files[0])
        summary = f"This entry belongs in {path}; nothing was changed."
    else:
        config = Config.find(client, machine)
        path, entry = config.path, client.entry(way, config.entry)
        if changed := entry != config.entry:
            backup = config.save(entry, secret=http)
            summary = f"{client.title} is set up; restart it, then ask it to call start_here."
        else:
            summary = f"{client.title} is set up already; nothing was changed."
    return Connected(
        summary=summary,
        client=name,
        file=str(path),
        changed=changed,
        backup=str(backup) if backup else None,
        entry=fresh,
        text=snippet(path, client.section, fresh),
        notes=list(_notes(name, way, fresh)),
        next=[],
    )


def _notes(name: ClientName, way: Stdio | Http, entry: Mapping[str, Any]) -> Iterator[Note]:
    if isinstance(way, Http):
        yield Note("client.needs_server", "The client finds the tools only while `arenalab serve` runs.")
    elif any(part.startswith("archive-v") for part in Path(way.argv[0]).parts):
        message = "This Python lives in uv's cache, which may be emptied. Use `uv tool install`, then connect again."
        yield Note("client.temporary_python", message)
    if name == "lm-studio":
        query = urlencode({"name": NAME, "config": base64.b64encode(json.dumps(entry).encode()).decode()})
        yield Note("client.link", f"If LM Studio does not list the server, open lmstudio://add_mcp?{query}")
