"""Proofs as others may see them: with no path of this machine."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from arenalab.ir.rule import Rule
from arenalab.languages.arena.layout import ROOT

PUBLIC_TOOLS = ("list_proofs", "get_proof")
_HIDDEN = "(local path)"
_PATH = re.compile(  # a path may hold spaces, so it runs on to a quote or the end of its line
    r"""(?: (?<!\w)(?:file:|[A-Za-z]:|~|%\w+%|\$\w+)[\\/] | \\\\[\w.?$-]+\\ | (?<![\w)\]/.])/[^\W\d][\w.-]*/(?=\S) )
    [^"'\r\n]*""",
    re.VERBOSE,
)


def without_paths(result: Mapping[str, Any]) -> dict[str, Any]:
    """A result of `list_proofs` or `get_proof`, or an error, with no file's path or name and no call to other tools."""
    public: dict[str, Any] = _cleaned(result)
    if "next" in public:
        public["next"] = [call for call in public["next"] if call["tool"] in PUBLIC_TOOLS]
    if "the file " in str(public.get("data_origin")):
        public["data_origin"] = "a file of the user's"
    return public


def _cleaned(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {
            name: _cleaned(each)
            for name, each in value.items()
            if not (name.endswith("_file") and isinstance(each, str | None))
        }
    if isinstance(value, list):
        return [_cleaned(each) for each in value]
    return _PATH.sub(_HIDDEN, value) if isinstance(value, str) else value


def rule_without_paths(rule: Rule) -> Rule:
    """The same rule with no path in its name, comments or tags. A division such as `a /b/c` is no path."""
    code = "\n".join(line.text for line in rule.lines if line.section != ROOT)

    def hide(found: re.Match[str]) -> str:
        division, mark, comment = re.split("(#|//|$)", found[0], maxsplit=1)
        if division.strip() not in code or not division.startswith("/"):
            return _HIDDEN
        return division + mark + _PATH.sub(_HIDDEN, comment)

    return replace(rule, name=_PATH.sub(_HIDDEN, rule.name), text=_PATH.sub(hide, rule.text))
