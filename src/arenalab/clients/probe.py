"""Reaches a server as its client would, and makes a real call."""

import shutil
import tempfile
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import TextIO, cast

import anyio
import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from arenalab.clients.known import Http, Stdio

_PATIENCE = 60  # seconds, as long as the clients wait


@dataclass(frozen=True)
class Probe:
    """`down` means that nothing listens at an HTTP entry's address."""

    works: bool
    message: str
    down: bool = False


def probe(way: Stdio | Http) -> Probe:
    if isinstance(way, Stdio) and not shutil.which(way.argv[0], path=way.environment.get("PATH")):
        return Probe(False, f"Its command {way.argv[0]} does not exist.")
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as errors:
        try:
            return anyio.run(_call, way, cast("TextIO", errors))  # on Windows it is a wrapper of one
        except TimeoutError:
            return Probe(False, f"The server gave no answer in {_PATIENCE} seconds.")
        except Exception as error:
            errors.seek(0)
            last_words = errors.read().strip().splitlines()[-2:]
            return Probe(False, f"The server did not answer: {' '.join(last_words)[-400:] or _cause(error)}")


async def _call(way: Stdio | Http, errors: TextIO) -> Probe:
    with anyio.fail_after(_PATIENCE):
        async with AsyncExitStack() as stack:
            if isinstance(way, Stdio):
                command = StdioServerParameters(command=way.argv[0], args=way.argv[1:], env=way.environment)
                transport = stdio_client(command, errors)
            else:
                web = httpx2.AsyncClient(headers=way.headers, timeout=_PATIENCE, trust_env=False)
                if refusal := await _refusal(await stack.enter_async_context(web), way.url):
                    return refusal
                transport = streamable_http_client(way.url, http_client=web)
            client = await stack.enter_async_context(Client(transport))
            tools = (await client.list_tools()).tools
            result = await client.call_tool("list_sandbox_datasets")
    if result.is_error:
        return Probe(False, f"The server starts, but a call fails: {result.structured_content['error']['message']}")
    return Probe(True, f"{len(tools)} tools are listed, and list_sandbox_datasets answers.")


async def _refusal(web: httpx2.AsyncClient, url: str) -> Probe | None:
    """The two common faults, which the SDK's client would report alike."""
    try:
        status = (await web.head(url)).status_code
    except httpx2.ConnectError:
        return Probe(False, f"Nothing listens at {url}.", down=True)
    return Probe(False, "The server refuses its token.") if status == 401 else None


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__
