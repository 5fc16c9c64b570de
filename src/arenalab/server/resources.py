"""MCP's resources: the guide, the examples and the proofs. Each is read through a tool of the server's own toolset."""

import json
from collections.abc import Iterator
from typing import Any

from mcp import types
from mcp.shared.exceptions import MCPError

from arenalab.core.errors import Code, LabError, quoted
from arenalab.core.progress import Progress
from arenalab.languages.arena import examples
from arenalab.server.toolsets import Toolset

_GUIDE, _EXAMPLES, _PROOFS = "arenalab://guide", "arenalab://examples/", "arenalab://proofs"
_JSON = "application/json"
_LISTED_PROOFS = 20  # the template reaches the others
PROOF_TEMPLATE = types.ResourceTemplate(
    name="proof",
    title="A proof",
    uri_template=f"{_PROOFS}/{{proof_id}}",
    description="A stored proof, with its verdict, gates and figures.",
    mime_type=_JSON,
)


def listing(toolset: Toolset) -> Iterator[types.Resource]:
    """The resources, with the newest proofs. A catalogue has only the proofs."""
    if "start_here" in toolset.tools:
        about = "The steps from an idea to a judged Pine script, and the syntax of ArenaScript."
        yield types.Resource(name="guide", title="The guide", uri=_GUIDE, description=about, mime_type="text/markdown")
        for name, about in examples.listing().items():
            short = name.removeprefix(examples.PREFIX)
            title = f"Example: {short.replace('_', ' ')}"
            yield types.Resource(
                name=name, title=title, uri=_EXAMPLES + short, description=about, mime_type="text/plain"
            )
    about = "The newest proofs, whatever their verdict."
    yield types.Resource(name="proofs", title="The proofs", uri=_PROOFS, description=about, mime_type=_JSON)
    if toolset.home.ledger.exists():  # clients list resources as they start, which should not make a home
        for proof in toolset.call("list_proofs", {"limit": _LISTED_PROOFS}, Progress()).get("proofs", []):
            title = f"{proof['name'][:80]} on {proof['dataset']}: {proof['verdict']}"
            uri = f"{_PROOFS}/{proof['proof_id']}"
            yield types.Resource(name=proof["proof_id"], title=title, uri=uri, mime_type=_JSON)


def read(toolset: Toolset, uri: str) -> types.TextResourceContents:
    """One resource's text. A failure is the protocol's error, whose `data` is the Lab's own."""
    if uri == _GUIDE:
        text, kind = _as_markdown(_result(toolset, "start_here")), "text/markdown"
    elif uri.startswith(_EXAMPLES):
        text, kind = _result(toolset, "start_here", example=uri.removeprefix(_EXAMPLES))["example"], "text/plain"
    elif uri == _PROOFS:
        text, kind = json.dumps(_result(toolset, "list_proofs")), _JSON
    elif uri.startswith(f"{_PROOFS}/"):
        text, kind = json.dumps(_result(toolset, "get_proof", proof_id=uri.removeprefix(f"{_PROOFS}/"))), _JSON
    else:
        error = LabError(Code.NOT_FOUND, f"There is no resource {quoted(uri)}.", "List the resources to see them.")
        raise _protocol_error(error.to_json())
    return types.TextResourceContents(uri=uri, mime_type=kind, text=text)


def _result(toolset: Toolset, tool: str, **arguments: str) -> dict[str, Any]:
    body = toolset.call(tool, arguments, Progress())
    if "error" in body:
        raise _protocol_error(body)
    return body


def _protocol_error(body: dict[str, Any]) -> MCPError:
    error = body["error"]
    code = types.INVALID_PARAMS if error["code"].startswith("request.") else types.INTERNAL_ERROR
    return MCPError(code, f"{error['message']} {error['hint']}", body)


def _as_markdown(guide: dict[str, Any]) -> str:
    parts = [
        "# arenalab",
        guide["summary"],
        "## The steps",
        "\n".join(f"{number}. {step}" for number, step in enumerate(guide["path"], 1)),
        "## ArenaScript",
        f"```text\n{guide['syntax']}\n```",
        "## Examples",
        "\n".join(f"- `{name}`: {about}" for name, about in guide["examples"].items()),
        guide["notice"],
    ]
    return "\n\n".join(parts)
