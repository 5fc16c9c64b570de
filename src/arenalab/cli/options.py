"""A command's options: how they are declared to cyclopts, and how their text becomes an operation's arguments."""

import inspect
import sys
from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args, get_origin

from cyclopts import Parameter
from pydantic.fields import FieldInfo

from arenalab.api.operation import Operation
from arenalab.api.tools.datasets import user_path
from arenalab.cli.commands import OPTION_HELP, Command
from arenalab.cli.hints import in_command_terms
from arenalab.core.errors import Code, LabError
from arenalab.core.text import decode
from arenalab.languages.arena import examples
from arenalab.languages.pine.limits import MAX_BYTES

Json = Annotated[
    bool, Parameter(name="--json", negative="", show_default=False, help="Print only the result, as JSON.")
]
_Yes = Annotated[bool, Parameter(negative="", show_default=False, help="Do not ask first.")]
LONE_DASH = "\0-"  # stands in for a lone -, which cyclopts takes for an option; no real argument holds a NUL
_MAY_BEGIN_WITH_MINUS = ("timezone", "utc_offset", "condition")


def parameters(command: Command, operation: Operation) -> list[inspect.Parameter]:
    """The signature that cyclopts reads. Values stay text, so that the operation checks them as for any interface."""
    fields, keyword = operation.model.model_fields, inspect.Parameter.KEYWORD_ONLY
    declared = [_parameter(command, name, fields[name]) for name in dict.fromkeys([*command.positional, *fields])]
    for alternative in command.alternatives:
        annotation = Annotated[str | None, Parameter(help=alternative.help, metavar=alternative.argument.upper())]
        declared.append(inspect.Parameter(alternative.option, keyword, default=None, annotation=annotation))
    if command.question:
        declared.append(inspect.Parameter("yes", keyword, default=False, annotation=_Yes))
    return [*declared, inspect.Parameter("json", keyword, default=False, annotation=Json)]


def _parameter(command: Command, name: str, field: FieldInfo) -> inspect.Parameter:
    is_switch = field.annotation is bool
    text = command.option_help.get(name) or OPTION_HELP.get(name) or in_command_terms(field.description or "", command)
    if choices := _choices(field.annotation):
        text = f"One of {', '.join(choices)}. {text}"
    option = Parameter(
        help=text, negative="", metavar="VALUE", show_default=False, allow_leading_hyphen=name in _MAY_BEGIN_WITH_MINUS
    )
    return inspect.Parameter(
        name,
        inspect.Parameter.POSITIONAL_OR_KEYWORD if name in command.positional else inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if field.is_required() and not command.alone else False if is_switch else None,
        annotation=Annotated[bool if is_switch else str | None, option],
    )


def _choices(annotation: Any) -> list[str]:
    """The words that an argument takes, if they are fixed."""
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [word for part in get_args(annotation) for word in _choices(part)]


def arguments_of(options: Mapping[str, Any]) -> dict[str, Any]:
    """The operation's arguments for the options as typed: a script's file is read, and params are split."""
    arguments = {name: "-" if value == LONE_DASH else value for name, value in options.items()}
    if arguments.get("script") and arguments.get("export_id") and not arguments.get("path"):
        arguments["path"] = arguments.pop("export_id")  # with --script, the only word by position is the file
    readers = {"script": _read_script, "params": _split_params, "properties": _split_params, "ranges": _split_ranges}
    for name, read in readers.items():
        if arguments.get(name) is not None:
            arguments[name] = read(arguments[name])
    return arguments


def _read_script(name: str) -> str:
    """The text in a file or on standard input. A script id or an example's name is returned as it is."""
    path, most_bytes = user_path(name), 4 * MAX_BYTES
    if examples.is_name(name) or (name.startswith("script_") and not path.suffix and not path.exists()):
        return name
    try:
        if name == "-":
            raw = sys.stdin.buffer.read(most_bytes + 1)
        else:
            with path.open("rb") as file:
                raw = file.read(most_bytes + 1)
    except OSError as error:
        message = f"Cannot read the script {path}: {error.strerror}."
        raise LabError(Code.NOT_FOUND, message, OPTION_HELP["script"]) from None
    if len(raw) > most_bytes:  # too long in any encoding, and perhaps cut inside a character: the parser refuses it
        return raw.decode("latin-1")
    try:
        return decode(raw)
    except LabError as error:
        raise LabError(error.code, error.message, "Save the script as plain text in UTF-8.") from None


def _split_params(text: str) -> str | dict[str, str]:
    """`fast=10,slow=30` as a dictionary. Any other text is passed on, to be read as JSON.

    Spaces part the pairs too, unless a Pine input's title or value holds them, as in `Fast length=10`.
    """
    for parts in (text.replace(",", " ").split(), text.split(",")):
        pairs = [part.partition("=") for part in parts]
        if all(name and sign for name, sign, _ in pairs) and not text.lstrip().startswith("{"):
            return {name.strip(): value.strip() for name, _, value in pairs}
    return text


def _split_ranges(text: str) -> str | dict[str, dict[str, str]]:
    """`length=5:50:5`, for a min, a max and a step, as a dictionary. Any other text is passed on, as JSON."""
    pairs = _split_params(text)
    if isinstance(pairs, str):
        return pairs
    parts = {name: zip(("min", "max", "step"), value.split(":", 2), strict=False) for name, value in pairs.items()}
    return {name: {key: number for key, number in bounds if number} for name, bounds in parts.items()}
