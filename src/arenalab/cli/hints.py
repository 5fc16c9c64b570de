"""Says in the command line's terms what a result says in MCP's: commands for tools, and flags for arguments."""

import json
import re
from collections.abc import Mapping
from typing import Any

from arenalab.cli.commands import COMMANDS, OWNERS, Command, find_operation
from arenalab.core.shell import can_be_pasted, shell_word
from arenalab.ir.rule import setting_text

_COMMAND_OF_TOOL = {
    tool: name for name, command in COMMANDS.items() for tool in (command.operation, *command.also_does) if tool
}
# A user's text in quotes and a command in backticks are matched first, so that no name inside them is replaced.
_NAME = re.compile(
    r"""(?<!\w)'[^'\n]*'(?!\w) | "[^"\n]*" | `arenalab\ [^`]*`
    | (?<![\w/\\.:=-]) (?P<tick>`?) (?P<name>[a-z]+(?:_[a-z]+)*) (?:=(?P<value>[\w:/+-]+))? (?P=tick)
      (?![\w/\\-]|[.:]\w)""",
    re.VERBOSE,
)
_ASKS_FOR_OPTION = re.compile(r"\b(?:[Pp]ass|[Gg]ive|[Ll]eave out)(?: \w+ (?:or|and))? $")


def flag(argument: str) -> str:
    return f"--{argument.replace('_', '-')}"


def _spellings(command: Command) -> dict[str, str]:
    """How each of a command's arguments is written: as a flag, or in capitals if it goes by position."""
    arguments = find_operation(command.operation).model.model_fields if command.operation else {}
    return {name: name.upper() if name in command.positional else flag(name) for name in arguments}


def in_command_terms(text: str, command: Command | None) -> str:
    """`text`, a message from `command`, with each tool's name as its command and each argument's name as its flag.

    A name that is also an ordinary word, such as `start`, is replaced only where it clearly means the argument.
    """
    if command and command.about_mcp:
        return text
    spellings = _spellings(command) if command else {}

    def replace(found: re.Match[str]) -> str:
        name, value, before = found["name"] or "", found["value"], text[: found.start()]
        if "_" in name and name in _COMMAND_OF_TOOL:
            spellings.update(_spellings(COMMANDS[_COMMAND_OF_TOOL[name]]))  # the rest may name that tool's arguments
            return f"`arenalab {_COMMAND_OF_TOOL[name]}`"
        if "_" in name and name in OWNERS:
            return f"the MCP tool {name}"
        heads_sentence = before[-2:] in ("", ". ") and text.startswith(": ", found.end())
        is_clear = "_" in name or found["tick"] or value or heads_sentence or _ASKS_FOR_OPTION.search(before)
        if name in spellings and is_clear:
            return spellings[name] if value in (None, "true") else f"{spellings[name]} {value}"
        return found[0]

    reworded = _NAME.sub(replace, text)
    reworded = reworded.replace("Call `arenalab", "Run `arenalab").replace("call `arenalab", "run `arenalab")
    reworded = re.sub(r"\b([Ss])end (?=the (same )?call\b)", lambda m: "Run " if m[1] == "S" else "run ", reworded)
    return re.sub(r"\b([Tt]he|[Tt]his|same|each) call\b", r"\1 command", reworded)


def command_line(call: Mapping[str, Any]) -> str | None:
    """The command that makes a call from a result's `next`.

    It is None if the tool has no command, if the call holds a script's text in place of its name, or if a value cannot
    be quoted safely.
    """
    name = _COMMAND_OF_TOOL.get(call["tool"])
    if name is None or (command := COMMANDS[name]).operation != call["tool"]:
        return None
    arguments = {argument: value for argument, value in call["arguments"].items() if value != {}}
    if re.search(r"\s", arguments.get("script", "")):
        return None
    words = [_as_word(arguments.pop(argument)) for argument in command.positional if argument in arguments]
    for argument, value in arguments.items():
        words += [flag(argument)] if value is True else [flag(argument), _as_word(value)]
    return " ".join(["arenalab", name, *map(shell_word, words)]) if all(map(can_be_pasted, words)) else None


def _as_setting(value: Any) -> str:
    if isinstance(value, dict):  # a range
        return ":".join(_as_setting(value.get(key, "")) for key in ("min", "max", "step")).rstrip(":")
    return setting_text(value)


def _as_word(value: Any) -> str:
    if isinstance(value, dict):
        words = {name: _as_setting(each) for name, each in value.items()}
        if any(re.search("[,=]", name + word) for name, word in words.items()):
            return json.dumps(value)
        return ",".join(f"{name}={word}" for name, word in words.items())
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)
