"""Real servers in child processes, the official Python client, and the walk that `next` leads."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import asynccontextmanager, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from arenalab.core.home import Home
from arenalab.server import access

RECORDER = ["-P", str(Path(__file__).with_name("mcp_recorder.py"))]
PATH = [
    "start_here",
    "list_sandbox_datasets",
    "validate_sandbox_strategy",
    "prove_sandbox_script",  # a mirage, which leads on to the market that has an edge
    "prove_sandbox_script",
    "export_sandbox_pine",
]
PATIENCE = 300  # seconds after which a test gives up; none measures time
SMALL = """strategy "Small"
asset: DEMO_IBM
timeframe: 1d
params:
    n: min=5 max=40 step=5 default=10
entry:
    condition: close > SMA(n)
"""
# Four million variants: far longer than any test waits before it cancels.
HUGE = """strategy "Huge"
asset: NOISE
timeframe: 1d
params:
    fast: min=2 max=101 step=1 default=5
    slow: min=102 max=301 step=1 default=150
    stop: min=1 max=200 step=1 default=2
entry:
    condition: EMA(fast) > EMA(slow)
exit:
    timeout: stop bars
"""


def environment(home, **more):
    return {**os.environ, "ARENALAB_HOME": str(home), "ARENALAB_THREADS": "1", **more}


def stdio(home, mode="auto", **more):
    command = StdioServerParameters(command=sys.executable, args=[*RECORDER, "mcp"], env=environment(home, **more))
    return Client(command, mode=mode, read_timeout_seconds=PATIENCE)


@dataclass(frozen=True)
class Served:
    home: Path
    url: str
    dashboard: str | None

    @property
    def origin(self):
        return self.url.removesuffix("/mcp")

    @property
    def token(self):
        return access.token(Home(self.home))

    @asynccontextmanager
    async def client(self, mode="auto", token=None):
        headers = {"Authorization": f"Bearer {token or self.token}"}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=PATIENCE, trust_env=False) as web,
            Client(streamable_http_client(self.url, http_client=web), mode=mode) as client,
        ):
            yield client


@contextmanager
def serving(home, *options, **more):
    """`arenalab serve`, until the block ends."""
    command = [sys.executable, *RECORDER, "serve", "--json", *options]
    with subprocess.Popen(command, env=environment(home, **more), stdout=subprocess.PIPE, text=True) as process:
        try:
            said = json.loads("".join(iter(lambda: process.stdout.readline() or "}\n", "}\n")) + "}")
            yield Served(home, said["url"], said["dashboard"])
        finally:
            process.terminate()


def record(home):
    file = home.with_name(f"{home.name}.record")
    return [json.loads(line) for line in file.read_text("utf-8").split("\n")[:-1]] if file.exists() else []


def endings(home, tool):
    return [event["end"] for event in record(home) if event.get("tool") == tool]


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@contextmanager
def ledger_held(home):
    """Another process's long write: until it ends no attempt can be counted, so no sweep can finish."""
    with closing(sqlite3.connect(Home(home).ledger, PATIENCE, isolation_level=None)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


async def call(client, tool, arguments=None, **options):
    """A call's JSON, which must be the same as text and as structured content."""
    result = await client.call_tool(tool, arguments, **options)
    (block,) = result.content
    assert json.loads(block.text) == result.structured_content
    assert result.is_error == ("error" in result.structured_content)
    assert len(block.text) <= 10_000
    return result.structured_content


async def collected(client, tool, arguments):
    while (body := await call(client, tool, arguments)).get("state") == "running":
        tool, arguments = body["next"][0]["tool"], body["next"][0]["arguments"]
    return body


async def walk(client):
    """Each tool and its result, from start_here to an export, by the first call in each `next`."""
    steps, following = [], {"tool": "start_here", "arguments": {}}
    for _ in PATH:
        steps.append((following["tool"], await collected(client, following["tool"], following["arguments"])))
        following = next(iter(steps[-1][1]["next"]), None)
    return steps


def assert_walked(steps):
    assert [tool for tool, _ in steps] == PATH
    proof, export = steps[-2][1], steps[-1][1]
    assert export["judged"]
    assert export["verdict"] == proof["verdict"]
    assert "//@version=6" in Path(export["pine_file"]).read_text("utf-8")
