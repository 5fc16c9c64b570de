"""Titles, hints, prompts and resources, as an MCP client gets them."""

import json
import re

import pytest
from mcp import Client
from mcp.shared.exceptions import MCPError

from arenalab.api.lab import TOOLS
from arenalab.server.cancellation import Cancellations
from arenalab.server.mcp import build_server, tool_definition
from arenalab.server.toolsets import CatalogueToolset, FullToolset
from tests.support.markets import FOLLOW, prove

pytestmark = pytest.mark.anyio


def client_of(toolset):
    return Client(build_server(toolset, Cancellations()))


async def text_of(client, uri):
    (content,) = (await client.read_resource(uri)).contents
    return content.text


def test_each_tool_has_its_own_title_and_what_spends_is_not_marked_safe():
    tools = {name: tool_definition(name) for name in TOOLS}
    assert len({tool.title for tool in tools.values()}) == len(TOOLS)
    for name in ("prove_sandbox_script", "finish_autoresearch", "run_autoresearch", "follow_proof"):
        hints = tools[name].annotations
        assert (hints.read_only_hint, hints.idempotent_hint, hints.destructive_hint) == (False, False, False)


async def test_prompts_name_real_tools_and_keep_the_users_text(lab):
    async with client_of(FullToolset(lab.home)) as client:
        for prompt in (await client.list_prompts()).prompts:
            given = {argument.name: f"{{my}} {argument.name}" for argument in prompt.arguments}
            text = (await client.get_prompt(prompt.name, given)).messages[0].content.text
            assert all(value in text for value in given.values())
            known = {*TOOLS, *(name for tool in TOOLS.values() for name in tool.model.model_fields)}
            named = set(re.findall(r"\b[a-z]+(?:_[a-z]+)+", text))
            assert named & set(TOOLS) and named <= known
        for name, given in (("nothing", {}), ("test_idea", {}), ("test_idea", {"idea": "x", "other": "y"})):
            with pytest.raises(MCPError) as caught:
                await client.get_prompt(name, given)
            assert caught.value.code == -32602


async def test_the_guide_examples_and_proofs_are_resources(lab):
    proof_id = prove(lab, FOLLOW, "PLANTED:1d")["proof_id"]
    async with client_of(FullToolset(lab.home)) as client:
        texts = {each.uri: await text_of(client, each.uri) for each in (await client.list_resources()).resources}
        for uri in ("arenalab://nothing", "arenalab://proofs/../x", "arenalab://examples/nothing"):
            with pytest.raises(MCPError) as caught:
                await client.read_resource(uri)
            assert caught.value.data["error"]["code"] == "request.not_found"
    assert lab.start_here().syntax in texts["arenalab://guide"]
    assert texts["arenalab://examples/turtle"] == lab.start_here("example:turtle").example
    assert json.loads(texts[f"arenalab://proofs/{proof_id}"]) == lab.call("get_proof", {"proof_id": proof_id})

    async with client_of(CatalogueToolset(lab.home)) as client:
        uris = [each.uri for each in (await client.list_resources()).resources]
        assert uris == ["arenalab://proofs", f"arenalab://proofs/{proof_id}"]
        assert lab.home.root.parent.name not in await text_of(client, uris[1])
