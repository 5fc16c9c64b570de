import base64
import json
import subprocess
import sys
from pathlib import Path

import anyio.to_thread
import pytest
from mcp.shared.exceptions import MCPError

from arenalab import Lab
from arenalab.api.lab import TOOLS
from arenalab.core.home import Home
from arenalab.ledger import tree
from arenalab.ledger.database import Ledger
from arenalab.research import background
from tests.support import mcp_servers as servers
from tests.support.mcp_servers import SMALL, call

pytestmark = pytest.mark.anyio

BAD_CALLS = [
    ("start_here", {"verbose": True}, "request.unknown_argument"),
    ("run_sandbox_sweep", {}, "request.invalid_argument"),
    ("run_sandbox_sweep", {"script": SMALL, "top": "many"}, "request.invalid_argument"),
    ("run_sandbox_sweep", {"script": SMALL, "holdout": 0}, "request.unknown_argument"),
    ("run_sandbox_sweep", {"script": SMALL, "dataset": "nul\0 😀"}, "data.not_found"),
    ("run_sandbox_backtest", {"script": SMALL, "end": "2013-01-02"}, "seal.period_sealed"),
    ("run_sandbox_backtest", {"script": SMALL, "params": "[" * 5000}, "request.invalid_argument"),
    ("prove_sandbox_script", {"script": SMALL, "fee_bps": 0}, "proof.costs_too_low"),
    ("validate_sandbox_strategy", {"script": SMALL.replace("SMA", "SMAA")}, "script.unknown_name"),
    ("validate_sandbox_strategy", {"script": "#" * 1_000_000}, "script.too_large"),
    ("submit_autoresearch_script", {"session_id": "x", "script": SMALL, "fee_bps": 1}, "autoresearch.band_fixed"),
]


async def test_next_alone_leads_from_start_here_to_a_pine_file(home):
    async with servers.stdio(home) as client:
        steps = await servers.walk(client)
    servers.assert_walked(steps)
    assert steps[3][1] == Lab(home).call("get_proof", {"proof_id": steps[3][1]["proof_id"]})


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_an_unknown_tool_is_the_protocols_error_and_each_tool_has_its_own_hints(home, mode):
    async with servers.stdio(home, mode) as client:
        for name in ("no_such_tool", "unseal_data", "token"):
            with pytest.raises(MCPError) as caught:
                await client.call_tool(name, {})
            assert (caught.value.code, caught.value.data["error"]["code"]) == (-32602, "request.not_found")
        hints = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
    assert not any(each.destructive_hint for each in hints.values())
    assert {name for name, each in hints.items() if not each.idempotent_hint} >= {
        *("prove_sandbox_script", "recheck_proof", "finish_autoresearch", "abandon_autoresearch"),
        *("run_autoresearch", "fetch_sandbox_dataset"),
    }


async def test_the_tool_list_is_small_and_flat_and_loads_no_compiler(home):
    Lab(home).list_sandbox_datasets()  # a used home, so that the server also looks for searches to resume
    async with servers.stdio(home, "legacy") as client:
        tools = [tool.model_dump(by_alias=True, exclude_none=True) for tool in (await client.list_tools()).tools]
        assert len(client.instructions) <= 2048
    (at_exit,) = servers.record(home)
    assert not {"numba", "llvmlite", "matplotlib", "plotly", "pyarrow"} & set(at_exit["loaded"])
    assert [tool["name"] for tool in tools] == list(TOOLS)
    assert len(json.dumps({"tools": tools}, separators=(",", ":"))) < 22_000
    for tool in tools:
        assert "outputSchema" not in tool
        assert len(tool["annotations"]) == 4
        assert tool["annotations"]["openWorldHint"] == (tool["name"] == "fetch_sandbox_dataset")
        for schema in tool["inputSchema"]["properties"].values():
            assert schema["description"]
            assert schema["type"] in ("string", "number", "integer", "boolean", "object", "array")
            assert set(schema) <= {"type", "description", "enum", "items"}
            assert set(schema.get("items", {"type": 0})) == {"type"}
            assert ("items" in schema) == (schema["type"] == "array")


async def test_bad_calls_are_named_and_cost_nothing_and_good_ones_follow(home):
    async with servers.stdio(home, "legacy") as client:
        for tool, arguments, code in BAD_CALLS:
            error = (await call(client, tool, arguments))["error"]
            assert (tool, error["code"]) == (tool, code)
            assert error["message"]
        assert not any(each["attempts"] for each in (await call(client, "list_sandbox_datasets"))["datasets"])

        loose = {"script": SMALL, "params": '{"n": 15}', "fee_bps": "12", "start": None}
        backtest = await call(client, "run_sandbox_backtest", loose)
        assert (backtest["params"], backtest["costs"]["fee_bps"]) == ({"n": 15}, 12)

        chart = await client.call_tool("show_chart", {"dataset": "DEMO_IBM:1d"})
        sheet = await client.call_tool("run_sandbox_backtest", {**loose, "picture": True})
    assert base64.b64decode(sheet.content[0].data).startswith(b"\x89PNG")
    image, text = chart.content
    assert chart.structured_content is None
    assert base64.b64decode(image.data) == Path(json.loads(text.text)["image_file"]).read_bytes()
    assert base64.b64decode(image.data).startswith(b"\x89PNG")


def test_the_wire_holds_only_utf8_json_after_garbage_and_under_a_windows_code_page(home):
    hello = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "raw", "version": "1"}}
    check = {"name": "validate_sandbox_strategy", "arguments": {"script": SMALL.replace("Small", "Größe 数 😀")}}
    lines = [
        json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}).encode(),
        b'{"jsonrpc": "2.0", "method": "notifications/initialized"}',
        b"not json \xff\xfe",
        b"[]",
        b'{"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": 7}}',
        b'{"jsonrpc": "2.0", "id": 3, "method": "tools/call", "params": {"name": "\\ud800"}}',
        json.dumps({"jsonrpc": "2.0", "id": 4, "method": "tools/call", "params": check}, ensure_ascii=False).encode(),
    ]
    variables = servers.environment(home, PYTHONIOENCODING="cp1252", PYTHONUTF8="0")
    command = [sys.executable, "-m", "arenalab", "mcp"]
    with subprocess.Popen(command, env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdin.write(b"\r\n".join(lines) + b"\r\n")
        server.stdin.flush()
        replies = {}
        while 4 not in replies or 2 not in replies:
            reply = json.loads(server.stdout.readline().decode())
            replies[reply["id"]] = reply
        server.stdin.close()  # while the engine is still loading in the background
        assert server.wait(servers.PATIENCE) == 0
    assert replies[1]["result"]["protocolVersion"] == "2024-11-05"
    assert replies[2]["error"]["code"] == -32602
    assert "Größe 数 😀" in replies[4]["result"]["structuredContent"]["readback"]


async def test_a_start_resumes_a_dead_search_without_any_call(home):
    session = Lab(home).start_autoresearch("NOISE:1d").session_id
    with Ledger.open(Home(home)) as ledger:
        background.begin(
            ledger, session, background.SearchRequest(max_attempts=50)
        )  # marked as running, with no process: as after a reboot

    def ended():
        with Ledger.open(Home(home)) as ledger:
            return tree.session(ledger, session).state == "open"

    async with servers.stdio(home):
        await anyio.to_thread.run_sync(servers.until, ended)
    assert Lab(home).get_autoresearch(session).session_attempts > 0
