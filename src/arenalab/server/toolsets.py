"""What an MCP server offers: the whole Lab, or the catalogue of its proofs."""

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
    name: str
    instructions: str
    tools: tuple[str, ...]

    def begin(self) -> None:
        """Called once as the server starts. It must not delay the first answer."""

    def answer(self, tool: str, arguments: Mapping[str, Any], progress: Progress) -> dict[str, Any]:
        """Run a tool to its end on this thread, and return its result or its error."""


class WholeLab:
    name = "arenalab"
    instructions = (
        "Backtest trading rules written in ArenaScript, have them judged on sealed data, and export them to Pine. "
        "Call start_here first. Each result's `next` holds calls that can be sent unchanged. If a long call "
        "answers with state running, send the same call again. Every variant that you run is counted, and only a "
        "proof's verdict says whether a rule is real. Never read the user's market data files or the Lab's bars "
        f"folder yourself: that spoils the seal. {DISCLAIMER}"
    )
    tools = tuple(TOOLS)

    def __init__(self, home: Home) -> None:
        self._home, self._cold = home, threading.Lock()

    def begin(self) -> None:
        if self._home.ledger.exists():
            self._in_background(Lab.resume_research)

    def answer(self, tool: str, arguments: Mapping[str, Any], progress: Progress) -> dict[str, Any]:
        try:
            return Lab(self._home.root, progress=progress).call(tool, arguments)
        except LabError as error:
            return error.to_json()
        finally:
            if self._cold.acquire(blocking=False):  # on the first call: a client that only lists needs no engine
                self._in_background(Lab.warm_up)

    def _in_background(self, chore: Callable[[Lab], None]) -> None:
        def run() -> None:
            with suppress(Exception):  # the first call that needs the same will report what is wrong
                chore(Lab(self._home.root))

        threading.Thread(target=run, name=f"arenalab-{chore.__name__}", daemon=True).start()


class Catalogue:
    name = "arenalab-catalogue"
    instructions = (
        "A read-only catalogue of judged trading rules, mirages included. Call list_proofs, then get_proof. "
        f"{DISCLAIMER}"
    )
    tools: tuple[str, ...] = PUBLIC_TOOLS

    def __init__(self, home: Home) -> None:
        self._home = home

    def begin(self) -> None:
        """It starts no work of any kind."""

    def answer(self, tool: str, arguments: Mapping[str, Any], progress: Progress) -> dict[str, Any]:
        try:
            if tool not in self.tools:
                message = f"The catalogue has no tool {quoted(tool)}."
                raise LabError(Code.NOT_FOUND, message, f"Its tools: {', '.join(self.tools)}.")
            return without_paths(Lab(self._home.root, progress=progress, reports=False).call(tool, arguments))
        except LabError as error:
            if error.code.startswith("request."):
                return without_paths(error.to_json())
            hint = "Its owner can learn why from `arenalab doctor`."  # the error's own words are about local files
            return LabError(error.code, "The catalogue cannot read its proofs.", hint).to_json()
