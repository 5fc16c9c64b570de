"""How the Lab starts a process of its own."""

import subprocess
import sys
from typing import Any


def module_command(module: str, *arguments: str) -> list[str]:
    """The command that runs one of the Lab's modules. No file in the current folder can stand in for it."""
    return [sys.executable, "-P", "-m", module, *arguments]


def own_group() -> dict[str, Any]:
    """The options of `subprocess.Popen` for a process that has no window, and that Ctrl+C does not reach."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}
