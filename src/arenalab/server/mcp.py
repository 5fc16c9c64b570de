"""The tools over MCP. It uses the SDK's low-level server, because the high-level one drops unknown arguments."""

import base64
import itertools
import json
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import anyio
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from arenalab.api.jobs import Body, Job, JobManager, job_seconds
from arenalab.api.lab import TOOLS
from arenalab.core.errors import Code, LabError
from arenalab.core.home import Home
from arenalab.server.cancellation import Cancellations
from arenalab.server.schema import input_schema
from arenalab.server.toolsets import Toolset, WholeLab

_TICK, _HEARTBEAT = 0.05, 5.0  # seconds between looks at a call's progress, and the longest silence
_CANCELLED = LabError(Code.CANCELLED, "The call was cancelled.", "Send it again to run it from the start.")


def described(name: str) -> types.Tool:
    """No output schema is declared: some clients check errors against it too, and then hide them."""
    tool = TOOLS[name]
    hints = types.ToolAnnotations(
        read_only_hint=tool.reads_only, destructive_hint=False, idempotent_hint=True, open_world_hint=tool.online
    )
    return types.Tool(name=name, description=tool.description, input_schema=input_schema(tool), annotations=hints)


def _reply(body: Body) -> types.CallToolResult:
    """The same JSON as text and as structured content, since each client shows the model only one of them.

    Clients drop an image that has structured content beside it, so a picture goes with the text alone.
    """
    text = types.TextContent(text=json.dumps(body, ensure_ascii=False, separators=(",", ":")))
    if not body.get("image_file"):
        return types.CallToolResult(content=[text], structured_content=body, is_error="error" in body)
    try:
        picture = base64.b64encode(Path(body["image_file"]).read_bytes()).decode()
    except OSError as error:
        message = f"The picture {body['image_file']} could not be read: {error.strerror}."
        return _reply(LabError(Code.HOME_UNWRITABLE, message, "Send the call again.").to_json())
    return types.CallToolResult(content=[types.ImageContent(data=picture, mime_type="image/png"), text])


async def _follow(work: Job, context: ServerRequestContext[JobManager]) -> None:
    """Pass the work's steps on until it ends. Progress must rise each time, and silence times clients out."""
    sent, sent_at, share, count = None, anyio.current_time(), 0.0, itertools.count(1)
    while True:
        with anyio.move_on_after(_TICK):
            await work.finished.wait()
        last = work.finished.is_set()
        if work.step != sent or anyio.current_time() - sent_at > _HEARTBEAT:
            sent, sent_at = work.step, anyio.current_time()
            done, total, message = sent or (0, 1, "Working")
            share = max(share, 99 * done / max(total, done, 1))
            await context.session.report_progress(share + 1 - 1 / next(count), 100, message)
        if last:
            return


def build_server(offer: Toolset, cancellations: Cancellations) -> Server[JobManager]:
    patience = job_seconds()

    @asynccontextmanager
    async def lifespan(server: Server[JobManager]) -> AsyncIterator[JobManager]:
        offer.begin()
        async with anyio.create_task_group() as tasks:
            yield JobManager(offer.answer, tasks)
            tasks.cancel_scope.cancel()

    async def list_tools(context: ServerRequestContext[JobManager], params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[described(name) for name in offer.tools])

    async def call_tool(
        context: ServerRequestContext[JobManager], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        workshop = context.lifespan_context
        with cancellations.watching(context.request, context.request_id):
            work = await workshop.find(params.name, params.arguments or {})
            with workshop.attending(work), anyio.move_on_after(patience if work.may_be_job else math.inf):
                await _follow(work, context)
            return _reply(await workshop.outcome(work))
        return _reply(_CANCELLED.to_json())

    return Server(
        offer.name,
        version=version("arenalab"),
        instructions=offer.instructions,
        lifespan=lifespan,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def serve_stdio(home: Home) -> None:
    server = build_server(WholeLab(home), Cancellations())

    async def run() -> None:
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    anyio.run(run)
