"""The operations that the page may run, who may run them, and their results as the page wants them."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from arenalab.api.admin import Admin
from arenalab.api.lab import TOOLS
from arenalab.api.operation import operations
from arenalab.api.workbench.operations import Workbench
from arenalab.core.errors import Code, LabError
from arenalab.core.home import Home
from arenalab.core.progress import Progress
from arenalab.data.folders import symbol_in_name
from arenalab.server.web import handlers, uploads
from arenalab.server.web.wording import in_page_terms

USERS_OWN = ("import_data", "set_data", "remove_data", "reseal_data", "unseal_data", "part_data")
"""The operations that change costs, instruments or seals. The token of an MCP client does not allow them."""
OPERATIONS = {
    **TOOLS,
    **operations(Workbench),
    **{name: operations(Admin)[name] for name in (*USERS_OWN, "derive_data", "follow_all")},
}
_IMPORTS = ("import_data", "import_sandbox_dataset")
_ANSWERS = re.compile(r"\b(date_order|bad_rows|stamp|closes_only|columns|encoding)[`=]")  # what can settle an import


def run(home: Home, name: str, arguments: Mapping[str, Any], progress: Progress) -> handlers.Body:
    """Run an operation to its end, and return its whole result or its error, in words for a person.

    `upload` names uploaded files in place of `path`. They are deleted afterwards.
    """
    given, folder = dict(arguments), None
    try:
        handlers.refuse_path(given)
        if "upload" in given:
            folder = uploads.folder_of(home, given.pop("upload"))
            given |= _naming_files(folder, name, given)
        result = OPERATIONS[name](Workbench(home.root, progress=progress), given, shorten=False).to_json()
        body = handlers.for_page(home, result)
    except LabError as error:
        body = error.to_json()
    finally:
        if folder:
            uploads.discard(folder)
    for failure in [body["error"], *body["error"].get("failed", [])] if "error" in body else body.get("failed", []):
        failure["asks_for"] = _ANSWERS.findall(f"{failure['message']} {failure['hint']}")
    worded: handlers.Body = in_page_terms(body, folder)
    return worded


def _naming_files(folder: Path, name: str, arguments: Mapping[str, Any]) -> dict[str, str]:
    """The arguments that name an upload's files. One file of bars gives its name as the symbol, unless there is one."""
    files = uploads.files_in(folder)
    if not files or (len(files) > 1 and name not in _IMPORTS):
        raise LabError(Code.INVALID_ARGUMENT, f"The upload has {len(files):,} files.", "Choose the file again.")
    if len(files) > 1:
        return {"path": str(folder / "*" / "*")}
    named = name in _IMPORTS and not arguments.get("symbol")
    return {"path": str(files[0]), **({"symbol": symbol_in_name(files[0])} if named else {})}
