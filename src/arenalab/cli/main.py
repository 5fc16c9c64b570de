"""The command line. Each command's options and help come from its operation's signature."""

import codecs
import inspect
import io
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from json import loads
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from cyclopts import App, CycloptsError, Parameter, UnknownOptionError

from arenalab.api.admin import Admin
from arenalab.api.lab import Lab
from arenalab.api.operation import Operation, operations
from arenalab.api.tools.datasets import user_path
from arenalab.calibration.run import Calibrator
from arenalab.cli import terminal
from arenalab.cli.commands import COMMANDS, command_line
from arenalab.clients.setup import Setup
from arenalab.core.errors import Code, LabError
from arenalab.core.home import Home
from arenalab.languages.arena import examples
from arenalab.languages.arena.parser import MAX_BYTES
from arenalab.server import access

Json = Annotated[
    bool, Parameter(name="--json", negative="", show_default=False, help="Print only the result, as JSON.")
]
_RUNNERS = {name: runner for runner in (Lab, Admin, Calibrator, Setup) for name in operations(runner)}
_SIGNED = ("timezone", "utc_offset", "condition")  # options whose value may begin with a minus
_OFFERED = 3
_DASH = "\0-"  # stands in for a lone -, which cyclopts takes for an option; no real argument holds a NUL
_SCRIPT_HELP = "A file of ArenaScript, - for standard input, a script_id, or an example such as example:turtle."
Site = Annotated[str | None, Parameter(help="Write every proof into this folder as static pages and JSON.")]


def _script(name: str) -> str:
    """The text behind a script argument."""
    path = user_path(name)
    try:
        if name == "-":
            raw = sys.stdin.buffer.read(4 * MAX_BYTES)
        elif examples.is_name(name) or (name.startswith("script_") and not path.suffix and not path.exists()):
            return name
        else:
            with path.open("rb") as file:
                raw = file.read(4 * MAX_BYTES)
    except OSError as error:
        raise LabError(Code.NOT_FOUND, f"Cannot read the script {path}: {error.strerror}.", _SCRIPT_HELP) from None
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # as PowerShell's > writes
        return raw.decode("utf-16", errors="replace")
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        return raw.decode("cp1252", errors="replace")


def _params(text: str) -> str | dict[str, str]:
    """`fast=10,slow=30`; anything else is passed on as JSON."""
    pairs = [part.partition("=") for part in text.replace(",", " ").split()]
    return {name: value for name, _, value in pairs} if all(sign for _, sign, _ in pairs) else text


def _choices(annotation: Any) -> list[str]:
    """The words that an argument takes, if they are fixed."""
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [word for part in get_args(annotation) for word in _choices(part)]


def _operation(name: str) -> Operation:
    return operations(_RUNNERS[name])[name]


def _show(name: str, given: Mapping[str, Any], result: Mapping[str, Any]) -> None:
    """What is meant for a pipe goes to standard output alone."""
    if name == "token":
        terminal.say(result["url" if given.get("link") else "token"])
        if given.get("regenerate") and sys.stderr.isatty():
            terminal.say(result["summary"], errors=True)
    elif name == "connect" and given.get("print"):
        print(result["text"].rstrip())
        for said in (result["summary"], *(note["message"] for note in result["notes"])):
            terminal.say(said, errors=True)
    elif name == "connect":
        terminal.show({key: result[key] for key in ("summary", "file", "backup", "notes")})
    elif name == "start_here" and given.get("example"):
        print(result["example"].rstrip())
    else:
        whole = result.get("full_result_file")  # a terminal has room for all of it
        terminal.show(loads(Path(whole).read_text(encoding="utf-8")) if whole else result)
        for line in filter(None, map(command_line, result["next"][:_OFFERED])):
            terminal.say(f"Next: {line}", "bold")


def _command(operation: Operation, positional: Sequence[str]) -> Callable[..., None]:
    """A function for cyclopts. Options stay text, so that the operation checks them as it does from every door."""
    fields = operation.model.model_fields

    def run(*args: Any, json: bool = False, **named: Any) -> None:
        given = {**dict(zip(positional, args, strict=False)), **named}
        given = {name: "-" if value == _DASH else value for name, value in given.items()}
        for name, read in (("script", _script), ("params", _params)):
            if given.get(name) is not None:
                given[name] = read(given[name])
        chosen = operation
        if (site := given.pop("site", None)) is not None:
            if any(value is not None for value in given.values()):
                message = "A site holds every proof, so --site takes no filter, order or limit."
                raise LabError(Code.INVALID_ARGUMENT, message, "Pass --site alone.")
            chosen, given = _operation("write_site"), {"directory": site}
        with terminal.watching() as progress:
            result = chosen(_RUNNERS[chosen.name](progress=progress), given).to_json()
        if json:
            terminal.print_json(result)
        else:
            _show(operation.name, given, result)

    def parameter(name: str) -> inspect.Parameter:
        field, flag = fields[name], fields[name].annotation is bool
        said = {"script": _SCRIPT_HELP, "params": "Values such as fast=10,slow=30."}.get(name, field.description)
        if choices := _choices(field.annotation):
            said = f"One of {', '.join(choices)}. {said}"
        option = Parameter(help=said, negative="", show_default=False, allow_leading_hyphen=name in _SIGNED)
        return inspect.Parameter(
            name,
            inspect.Parameter.POSITIONAL_OR_KEYWORD if name in positional else inspect.Parameter.KEYWORD_ONLY,
            default=inspect.Parameter.empty if field.is_required() else False if flag else None,
            annotation=Annotated[bool if flag else str | None, option],
        )

    listed = [*map(parameter, dict.fromkeys([*positional, *fields]))]
    if operation.name == "list_proofs":
        listed.append(inspect.Parameter("site", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Site))
    listed.append(inspect.Parameter("json", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Json))
    vars(run)["__signature__"] = inspect.Signature(listed)
    run.__annotations__ = {each.name: each.annotation for each in listed}
    run.__doc__ = operation.description
    return run


def demo(*, json: Json = False) -> None:
    """Walk the whole path on the built-in data, in a scratch home that spends none of your seals."""
    from arenalab.cli.demo import run_demo

    run_demo(json)


def mcp() -> None:
    """Serve the tools to an AI client over standard input and output."""
    from arenalab.server.mcp import serve_stdio

    serve_stdio(Home.find())


def serve(
    *,
    port: Annotated[int | None, Parameter(help="It is kept for later starts; 0 picks a free one.")] = None,
    catalogue: Annotated[bool, Parameter(negative="", help="Serve list_proofs and get_proof only.")] = False,
    json: Json = False,
) -> None:
    """Serve the tools over HTTP, and the dashboard, to this PC only."""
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
        terminal.say(summary, "bold")
        terminal.say(f"MCP: {url} (for its token: arenalab token{' --catalogue' * catalogue})")
        if link:
            terminal.say(f"Dashboard: {link}")

    serve_http(home, kind, port, announce)


def build_app() -> App:
    app = App(
        name="arenalab",
        help="Backtest trading rules, have them judged on sealed data, and export them to Pine.",
        help_format="plaintext",
        version=lambda: version("arenalab"),
    )
    groups: Mapping[str, App] = {"": app, "data": App(name="data", help="List, import and manage market data.")}
    app.command(groups["data"])
    for function in (demo, mcp, serve):
        app.command(function)
    for command, (name, *positional) in COMMANDS.items():
        group, _, word = command.rpartition(" ")
        groups[group].command(_command(_operation(name), positional), name=word)
    return app


def _run(words: list[str]) -> None:
    """Whatever fails outside an operation leaves as a `LabError` too."""
    words = [_DASH if word == "-" else word for word in words]
    try:
        build_app()(words, exit_on_error=False, print_error=False, result_action="return_none")
        sys.stdout.flush()
    except CycloptsError as error:
        code = Code.UNKNOWN_ARGUMENT if isinstance(error, UnknownOptionError) else Code.INVALID_ARGUMENT
        raise LabError(
            code, str(error).strip().replace("\0", ""), "Add --help to see the commands and their options."
        ) from None
    except (LabError, BrokenPipeError):
        raise
    except OSError as error:
        message = f"A file could not be written or read: {error.strerror} ({error.filename})."
        raise LabError(Code.HOME_UNWRITABLE, message, "Run `arenalab doctor`.") from error
    except Exception as error:
        hint = f"The trace is in {Home.find().log_error('command line', error)}."
        raise LabError(Code.INTERNAL, f"The command hit a bug ({type(error).__name__}).", hint) from error


def main(arguments: Sequence[str] | None = None) -> None:
    words = list(sys.argv[1:] if arguments is None else arguments)
    if words[:1] == ["--json"]:  # it is an option of each command, but often written before one
        words.append(words.pop(0))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a Windows pipe is not UTF-8
    try:
        _run(words)
    except LabError as error:
        if "--json" in words:
            terminal.print_json(error.to_json())
        else:
            terminal.show_error(error)
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # as after `| head`; Python flushes once more on its way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
