"""The command line's entry point: builds the commands from their table, runs one, and prints its result or error."""

import inspect
import io
import os
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import Annotated, Any

from cyclopts import App, CycloptsError, Group, Parameter, UnknownOptionError

from arenalab.api.tools.daily_follow import Followed
from arenalab.cli import options, terminal, views
from arenalab.cli.commands import COMMANDS, GROUPS, OWNERS, Command, find_operation
from arenalab.cli.confirmation import confirm
from arenalab.cli.hints import flag
from arenalab.cli.options import Json
from arenalab.core import uncompiled
from arenalab.core.errors import Code, Interrupted, LabError
from arenalab.core.home import Home
from arenalab.server import access

NEEDS_ATTENTION = 3  # the exit status of a `follow` that printed its result, but met a failure or stale bars


def _function_for(command: Command, operation: str) -> Callable[..., None]:
    """A function that runs the command, with the signature from which cyclopts learns its options."""

    def run(*by_position: Any, json: bool = False, yes: bool = False, **by_name: Any) -> None:
        arguments = options.arguments_of({**dict(zip(command.positional, by_position, strict=False)), **by_name})
        name, arguments = _choose_operation(command, operation, arguments)
        if command.question and not (yes or json):
            confirm(command.question.format(**arguments))
        with terminal.progress_bar(command) as progress:
            result = find_operation(name)(OWNERS[name](progress=progress), arguments)
        if json:
            terminal.print_json(result.to_json())
        else:
            views.show_result(terminal.Output(command, arguments), result)
        if isinstance(result, Followed) and not result.ok:
            sys.exit(NEEDS_ATTENTION)

    parameters = options.parameters(command, find_operation(operation))
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def _choose_operation(command: Command, usual: str, arguments: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The operation to run and its arguments: the usual one, unless an option asks for an alternative."""
    if command.alone and all(value is None for value in arguments.values()):
        return command.alone, {}
    for alternative in command.alternatives:
        if (value := arguments.pop(alternative.option, None)) is not None:
            if any(other is not None for other in arguments.values()):
                raise LabError(Code.INVALID_ARGUMENT, alternative.why_alone, f"Pass {flag(alternative.option)} alone.")
            return alternative.operation, {alternative.argument: value}
    return usual, arguments


def demo(*, json: Json = False) -> None:
    from arenalab.cli.demo import run_demo

    run_demo(json)


def mcp() -> None:
    from arenalab.server.mcp import serve_stdio

    serve_stdio(Home.find())


def serve(
    *,
    port: Annotated[int | None, Parameter(help="The port, which is kept for later starts. 0 picks a free one.")] = None,
    catalogue: Annotated[
        bool, Parameter(negative="", show_default=False, help="Serve only the stored proofs, read-only, over MCP.")
    ] = False,
    json: Json = False,
) -> None:
    if port is not None and not 0 <= port <= 65535:
        raise LabError(Code.INVALID_ARGUMENT, f"There is no port {port}.", "Pass 1024 to 65535, or 0 for a free one.")
    from arenalab.server.http import serve_http

    home = Home.find()
    kind: access.Kind = "catalogue" if catalogue else "lab"

    def announce() -> None:
        url, link = access.mcp_url(home, kind), None if catalogue else access.dashboard_link(home)
        summary = f"arenalab is serving {'its catalogue' if catalogue else home.root}; Ctrl+C stops it."
        if json:
            terminal.print_json({"summary": summary, "url": url, "dashboard": link, "next": []})
            return
        output = terminal.Output()
        output.verbatim(summary, "bold")
        output.links({"Dashboard": link, "MCP": url, "MCP token": f"run `arenalab token{' --catalogue' * catalogue}`"})

    serve_http(home, kind, port, announce)


# The commands that run no single operation.
_FUNCTIONS: dict[str, Callable[..., None]] = {"demo": demo, "mcp": mcp, "serve": serve}


def _examples(*lines: str) -> str:
    return "\n".join(["Examples:" if len(lines) > 1 else "Example:", *(f"  arenalab {line}" for line in lines)])


def build_app() -> App:
    app = App(
        name="arenalab",
        help="Backtest trading rules, have them judged on sealed bars, and export them to TradingView.",
        help_epilogue="New here? Run `arenalab demo`. Add --help to any command for its options and an example.",
        help_format="plaintext",
        version=lambda: version("arenalab"),
        suppress_keyboard_interrupt=False,
    )
    data = App(
        name="data",
        help="Import, fetch, list and manage datasets of bars.",
        help_epilogue=_examples(COMMANDS["data import"].examples[0], "data list"),
        group=Group("Market data", sort_key=list(GROUPS).index("Market data")),
    )
    app.command(data)
    for place, (heading, commands) in enumerate(GROUPS.items()):
        group = Group(heading, sort_key=place)
        for order, (name, command) in enumerate(commands.items()):
            parent, _, word = name.rpartition(" ")
            (data if parent else app).command(
                _function_for(command, command.operation) if command.operation else _FUNCTIONS[name],
                name=word,
                group=group,
                sort_key=order,
                help=f"{command.summary}\n\n{command.details}",
                help_epilogue=_examples(*command.examples),
            )
    app["--help"].group = app["--version"].group = Group("Options", sort_key=len(GROUPS))
    return app


def _run(words: list[str]) -> None:
    """Run a command. Whatever fails outside an operation is raised as a `LabError` too."""
    words = [options.LONE_DASH if word == "-" else word for word in words]
    try:
        build_app()(words, exit_on_error=False, print_error=False, result_action="return_none")
        sys.stdout.flush()
    except CycloptsError as error:
        code = Code.UNKNOWN_ARGUMENT if isinstance(error, UnknownOptionError) else Code.INVALID_ARGUMENT
        message = str(error).strip().replace("\0", "").replace("requires an argument", "is required, with a value")
        raise LabError(code, message, "Add --help to see the commands and their options.") from None
    except (LabError, BrokenPipeError):
        raise
    except OSError as error:
        message = f"A file could not be written or read: {error.strerror} ({error.filename})."
        raise LabError(Code.HOME_UNWRITABLE, message, "Run `arenalab doctor`.") from error
    except Exception as error:
        hint = f"The trace is in {Home.find().log_error('command line', error)}."
        raise LabError(Code.INTERNAL, f"The command hit a bug ({type(error).__name__}).", hint) from error


def _show_error(words: list[str], error: LabError) -> None:
    if "--json" in words:
        terminal.print_json(error.to_json())
    else:
        views.show_error(COMMANDS.get(" ".join(words[: 2 if words[:1] == ["data"] else 1])), error)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command in `arguments`, or else in `sys.argv`. An error exits with status 1, and Ctrl+C with 130."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    if arguments is None:
        uncompiled.allow()
    if words[:1] == ["--json"]:  # it is an option of each command, but often written before one
        words.append(words.pop(0))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a Windows pipe is not UTF-8
    try:
        _run(words)
    except LabError as error:
        _show_error(words, error)
        sys.exit(1)
    except KeyboardInterrupt as stop:
        if isinstance(stop, Interrupted):
            _show_error(words, stop.error)
        sys.exit(130)
    except BrokenPipeError:  # as after `| head`; Python flushes once more on its way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
