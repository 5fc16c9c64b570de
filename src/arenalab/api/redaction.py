"""Removes this PC's file paths from proofs and scripts before other people see them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from arenalab.ir.rule import Rule
from arenalab.languages.arena.layout import ROOT
from arenalab.languages.pine.source import Source
from arenalab.languages.pine_rules.rule import PineRule

PUBLIC_TOOLS = ("list_proofs", "get_proof")
_PLACEHOLDER = "(local path)"
_PATH = re.compile(  # a path may hold spaces, so it runs on to a quote or the end of its line
    r"""(?: (?<!\w)(?:file:|[A-Za-z]:|~|%\w+%|\$\w+)[\\/] | \\\\[\w.?$-]+\\ | (?<![\w)\]/.])/[^\W\d][\w.-]*/(?=\S) )
    [^"'\r\n]*""",
    re.VERBOSE,
)
_PINE_PROSE = re.compile(r""" "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)*' | //.* """, re.VERBOSE)  # a string or a comment


def without_paths(result: Mapping[str, Any]) -> dict[str, Any]:
    """A result of `list_proofs` or `get_proof`, or an error, without file paths, file names or calls to other tools."""
    public: dict[str, Any] = _redact(result)
    if "next" in public:
        public["next"] = [call for call in public["next"] if call["tool"] in PUBLIC_TOOLS]
    if "the file " in str(public.get("data_origin")):
        public["data_origin"] = "a file of the user's"
    return public


def _redact(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {
            name: _redact(each)
            for name, each in value.items()
            if not (name.endswith("_file") and isinstance(each, str | None))
        }
    if isinstance(value, list):
        return [_redact(each) for each in value]
    return _PATH.sub(_PLACEHOLDER, value) if isinstance(value, str) else value


def rule_without_paths(rule: Rule) -> Rule:
    """The same rule without paths in its name, comments or tags. A division such as `a /b/c` is left as it is."""
    if isinstance(rule, PineRule):
        return _pine_without_paths(rule)
    code = "\n".join(line.text for line in rule.lines if line.section != ROOT)

    def hide(match: re.Match[str]) -> str:
        division, mark, comment = re.split("(#|//|$)", match[0], maxsplit=1)
        if division.strip() not in code or not division.startswith("/"):
            return _PLACEHOLDER
        return division + mark + _PATH.sub(_PLACEHOLDER, comment)

    return replace(rule, name=_PATH.sub(_PLACEHOLDER, rule.name), text=_PATH.sub(hide, rule.text))


def _pine_without_paths(rule: PineRule) -> PineRule:
    """It is fit to be shown, and no longer to be run."""

    def hide(code: str) -> str:
        return _PINE_PROSE.sub(lambda found: _redact(found[0]), code)

    inputs = (
        replace(each, title=_redact(each.title), value=_redact(each.value), options=tuple(map(_redact, each.options)))
        for each in rule.script.inputs
    )
    orders = (
        replace(call, text=hide(call.text), conditions=tuple(map(hide, call.conditions))) for call in rule.script.orders
    )
    text = hide(Source(rule.text).code)  # without any prose around its code fence
    script = replace(rule.script, inputs=tuple(inputs), orders=tuple(orders))
    return replace(rule, name=_redact(rule.name), text=text, script=script)
