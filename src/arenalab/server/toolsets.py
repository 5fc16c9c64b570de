"""The sets of tools that an MCP server can have: all of the Lab's, or the read-only catalogue of proofs."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, Protocol

from arenalab.api.lab import TOOLS, Lab
from arenalab.api.redaction import PUBLIC_TOOLS, without_paths
from arenalab.core.errors import Code, LabError, quoted
from arenalab.core.home import Home
from arenalab.core.notices import DISCLAIMER
from arenalab.core.progress import Progress


class Toolset(Protocol):
    """A server's home and name, its instructions for the AI, the names of its tools, and how to run them."""

    home: Home
    name: str
    instructions: str
    tools: tuple[str, ...]

    def start(self) -> None:
        """Called once as the server starts. It must not delay the first answer."""

    def call(self, tool: str, arguments: Mapping[str, Any], progress: Progress) -> dict[str, Any]:
        """Run a tool to its end on this thread, and return its result or its error."""


class FullToolset:
    """Every tool of the Lab."""

    name = "arenalab"
    instructions = (
        "Backtest trading rules in ArenaScript or Pine, have them judged on sealed data, and export them to Pine. "
        "Call start_here first. Each result's `next` holds calls that can be sent unchanged. If a long call "
        "answers with state running, send the same call again. Every variant that you run is counted, and only a "
        "proof's verdict says whether a rule has an edge. Never read the user's market data files or the Lab's bars "
        f"folder yourself, because that would show you the sealed bars. {DISCLAIMER}"
    )
    tools = tuple(TOOLS)

    def __init__(self, home: Home) -> None:
        self.home, self._first_call = home, threading.Lock()

    def start(self) -> None:
        """Resume, in the background, a research session that was interrupted."""
        if self.home.ledger.exists():
            self._in_background(Lab.resume_research)

    def call(self, tool: str, arguments: Mapping[str, Any], progress: Progress) -> dict[str, Any]:
        """Run a tool. After the first call, the engine is loaded in the background."""
        try:
            return Lab(self.home.root, progress=progress).call(tool, arguments)
        except LabError as error:
            return error.to_json()
        finally:
            if self._first_call.acquire(blocking=False):  # a client that only lists the tools needs no engine
                self._in_background(Lab.warm_up)

    def _in_background(self, task: Callable[[Lab], None]) -> None:
        def run() -> None:
            with suppress(Exception):  # the first call that needs the same will report what is wrong
                task(Lab(self.home.root))

        threading.Thread(target=run, name=f"arenalab-{task.__name__}", daemon=True).start()


class CatalogueToolset:
    """The tools that read proofs, for sharing with others. No answer names a local path."""

    name = "arenalab-catalogue"
    instructions = (
        "A read-only catalogue of judged trading rules, mirages included. Call list_proofs, then get_proof. "
        f"{DISCLAIMER}"
    )
    tools: tuple[str, ...] = PUBLIC_TOOLS

    def __init__(self, home: Home) -> None:
        self.home = home

    def start(self) -> None:
        """Do nothing: a catalogue starts no work of any kind."""

    def call(self, tool: str, arguments: Mapping[str, Any], progress: Progress) -> dict[str, Any]:
        """Run one of the catalogue's tools, and remove local paths from its result or error."""
        try:
            if tool not in self.tools:
                message = f"The catalogue has no tool {quoted(tool)}."
                raise LabError(Code.NOT_FOUND, message, f"Its tools are {', '.join(self.tools)}.")
            return without_paths(Lab(self.home.root, progress=progress, reports=False).call(tool, arguments))
        except LabError as error:
            if error.code.startswith("request."):
                return without_paths(error.to_json())
            hint = "Its owner can learn why from `arenalab doctor`."  # the original message names local files
            return LabError(error.code, "The catalogue cannot read its proofs.", hint).to_json()
