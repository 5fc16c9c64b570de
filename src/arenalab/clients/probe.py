"""Tests a config entry by connecting as its client would, and making a real call."""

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

from arenalab.clients.known import HttpTransport, StdioTransport

_TIMEOUT = 60  # seconds, as long as the clients wait


@dataclass(frozen=True)
class ProbeResult:
    """Whether an entry works, and a sentence about it. `down` means that no server runs at its HTTP address."""

    works: bool
    message: str
    down: bool = False


def probe(transport: StdioTransport | HttpTransport) -> ProbeResult:
    """Connect, list the tools and call `list_sandbox_datasets`. A failure is returned, not raised."""
    if isinstance(transport, StdioTransport) and not shutil.which(
        transport.argv[0], path=transport.environment.get("PATH")
    ):
        return ProbeResult(False, f"The entry's command {transport.argv[0]} does not exist.")
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as errors:
        try:
            return anyio.run(_call, transport, cast("TextIO", errors))  # on Windows, a wrapper of a TextIO
        except TimeoutError:
            return ProbeResult(False, f"The server gave no answer in {_TIMEOUT} seconds.")
        except Exception as error:
            errors.seek(0)
            last_lines = errors.read().strip().splitlines()[-2:]
            return ProbeResult(False, f"The server did not answer: {' '.join(last_lines)[-400:] or _cause(error)}")


async def _call(transport: StdioTransport | HttpTransport, errors: TextIO) -> ProbeResult:
    with anyio.fail_after(_TIMEOUT):
        async with AsyncExitStack() as stack:
            if isinstance(transport, StdioTransport):
                command = StdioServerParameters(
                    command=transport.argv[0], args=transport.argv[1:], env=transport.environment
                )
                streams = stdio_client(command, errors)
            else:
                web = httpx2.AsyncClient(headers=transport.headers, timeout=_TIMEOUT, trust_env=False)
                if failure := await _check_http(await stack.enter_async_context(web), transport.url):
                    return failure
                streams = streamable_http_client(transport.url, http_client=web)
            client = await stack.enter_async_context(Client(streams))
            tools = (await client.list_tools()).tools
            result = await client.call_tool("list_sandbox_datasets")
    if result.is_error:
        message = result.structured_content["error"]["message"]
        return ProbeResult(False, f"The server starts, but a test call fails: {message}")
    return ProbeResult(True, f"The server lists {len(tools)} tools, and answers a test call.")


async def _check_http(web: httpx2.AsyncClient, url: str) -> ProbeResult | None:
    """Look for a server that is down or a wrong token, which the SDK's client would report with the same error."""
    try:
        status = (await web.head(url)).status_code
    except httpx2.ConnectError:
        return ProbeResult(False, f"No server is running at {url}.", down=True)
    return ProbeResult(False, "The server does not accept the entry's token.") if status == 401 else None


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__
