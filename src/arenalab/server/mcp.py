"""The MCP server. It uses the SDK's low-level server, because the high-level one drops unknown arguments."""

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
import anyio.to_thread
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

from arenalab.api.jobs import Body, Job, JobManager, job_seconds
from arenalab.api.lab import TOOLS
from arenalab.core.errors import Code, LabError, did_you_mean, quoted
from arenalab.core.home import Home
from arenalab.server import prompts, resources
from arenalab.server.cancellation import Cancellations
from arenalab.server.schema import input_schema
from arenalab.server.toolsets import FullToolset, Toolset

_POLL_SECONDS = 0.05  # between two looks at a job's progress
_HEARTBEAT_SECONDS = 5.0  # the longest time without a progress notification
_CANCELLED = LabError(Code.CANCELLED, "The call was cancelled.", "Send it again to run it from the start.")
_TITLES = {
    "start_here": "Read the guide",
    "list_sandbox_datasets": "List the datasets",
    "import_sandbox_dataset": "Import bars",
    "fetch_sandbox_dataset": "Download bars",
    "validate_sandbox_strategy": "Check a script",
    "run_sandbox_backtest": "Backtest",
    "run_sandbox_sweep": "Sweep the params",
    "prove_sandbox_script": "Prove a rule",
    "export_sandbox_pine": "Export to Pine",
    "compare_tradingview_trades": "Compare with TradingView",
    "start_autoresearch": "Open a research session",
    "submit_autoresearch_script": "Submit a script",
    "run_autoresearch": "Search for a rule",
    "get_autoresearch": "Show a research session",
    "finish_autoresearch": "Finish and prove",
    "abandon_autoresearch": "Abandon a session",
    "measure_pattern": "Measure a pattern",
    "show_chart": "Draw a chart",
    "list_proofs": "List the proofs",
    "get_proof": "Show a proof",
    "follow_proof": "Follow a rule",
    "recheck_proof": "Recheck a rule",
}


def tool_definition(name: str) -> types.Tool:
    """A tool as MCP lists it. It has no output schema: some clients check errors against one, and then hide them."""
    tool = TOOLS[name]
    hints = types.ToolAnnotations(
        read_only_hint=tool.reads_only,
        destructive_hint=False,  # nothing is deleted, and `codex exec` would cancel an unattended proof
        idempotent_hint=tool.repeatable,
        open_world_hint=tool.online,
    )
    return types.Tool(
        name=name, title=_TITLES[name], description=tool.description, input_schema=input_schema(tool), annotations=hints
    )


def _tool_result(body: Body) -> types.CallToolResult:
    """A result or error as MCP sends it: the same JSON as text and as structured content.

    Each client shows the model only one of the two. Clients drop an image that has structured content beside it, so a
    picture goes with the text alone.
    """
    text = types.TextContent(text=json.dumps(body, ensure_ascii=False, separators=(",", ":")))
    if not body.get("image_file"):
        return types.CallToolResult(content=[text], structured_content=body, is_error="error" in body)
    try:
        picture = base64.b64encode(Path(body["image_file"]).read_bytes()).decode()
    except OSError as error:
        message = f"The picture {body['image_file']} could not be read: {error.strerror}."
        return _tool_result(LabError(Code.HOME_UNWRITABLE, message, "Send the call again.").to_json())
    return types.CallToolResult(content=[types.ImageContent(data=picture, mime_type="image/png"), text])


def _unknown_tool(name: str, toolset: Toolset) -> MCPError:
    """The protocol's error for a tool that is not listed. Its `data` is the Lab's own error."""
    message = f"There is no tool {quoted(name)}.{did_you_mean(name, toolset.tools)}"
    error = LabError(Code.NOT_FOUND, message, f"The tools are: {', '.join(toolset.tools)}.")
    return MCPError(types.INVALID_PARAMS, str(error), error.to_json())


async def _report_progress(job: Job, context: ServerRequestContext[JobManager]) -> None:
    """Send the job's progress to the client until the job ends.

    MCP requires each notification's value to be higher than the last, and clients time out if none comes.
    """
    sent, sent_at, percent, count = None, anyio.current_time(), 0.0, itertools.count(1)
    while True:
        with anyio.move_on_after(_POLL_SECONDS):
            await job.finished.wait()
        finished = job.finished.is_set()
        if job.step != sent or anyio.current_time() - sent_at > _HEARTBEAT_SECONDS:
            sent, sent_at = job.step, anyio.current_time()
            done, total, message = sent or (0, 1, "Working")
            percent = max(percent, 99 * done / max(total, done, 1))
            await context.session.report_progress(percent + 1 - 1 / next(count), 100, message)
        if finished:
            return


def build_server(toolset: Toolset, cancellations: Cancellations) -> Server[JobManager]:
    """An MCP server for the toolset, not yet tied to a transport."""
    wait_seconds = job_seconds()

    @asynccontextmanager
    async def lifespan(server: Server[JobManager]) -> AsyncIterator[JobManager]:
        toolset.start()
        async with anyio.create_task_group() as tasks:
            yield JobManager(toolset.home, toolset.call, tasks)
            tasks.cancel_scope.cancel()

    async def list_tools(context: ServerRequestContext[JobManager], params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool_definition(name) for name in toolset.tools])

    async def call_tool(
        context: ServerRequestContext[JobManager], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if params.name not in toolset.tools:
            raise _unknown_tool(params.name, toolset)
        jobs = context.lifespan_context
        with cancellations.cancellable(context.request, context.request_id):
            job = await jobs.find(params.name, params.arguments or {})
            with jobs.attending(job), anyio.move_on_after(wait_seconds if job.may_be_job else math.inf):
                await _report_progress(job, context)
            return _tool_result(await jobs.outcome(job))
        return _tool_result(_CANCELLED.to_json())

    async def list_resources(context: ServerRequestContext[JobManager], params: Any) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=await anyio.to_thread.run_sync(list, resources.listing(toolset)))

    async def list_templates(
        context: ServerRequestContext[JobManager], params: Any
    ) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[resources.PROOF_TEMPLATE])

    async def read_resource(
        context: ServerRequestContext[JobManager], params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        return types.ReadResourceResult(contents=[await anyio.to_thread.run_sync(resources.read, toolset, params.uri)])

    async def list_prompts(context: ServerRequestContext[JobManager], params: Any) -> types.ListPromptsResult:
        return types.ListPromptsResult(prompts=prompts.listing())

    async def get_prompt(
        context: ServerRequestContext[JobManager], params: types.GetPromptRequestParams
    ) -> types.GetPromptResult:
        return prompts.filled(params.name, params.arguments or {})

    has_prompts = isinstance(toolset, FullToolset)  # they name tools that a catalogue lacks
    return Server(
        toolset.name,
        version=version("arenalab"),
        instructions=toolset.instructions,
        lifespan=lifespan,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read_resource,
        on_list_prompts=list_prompts if has_prompts else None,
        on_get_prompt=get_prompt if has_prompts else None,
    )


def serve_stdio(home: Home) -> None:
    """Serve every tool on standard input and output until the client disconnects."""
    server = build_server(FullToolset(home), Cancellations())

    async def run() -> None:
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    anyio.run(run)
