"""Reads a script in either language, with what a call chooses for it, as a rule or as a grid of variants."""

import json
from collections.abc import Mapping
from dataclasses import replace

from arenalab.core.errors import Code, LabError, quoted
from arenalab.ir.grid import Grid
from arenalab.ir.rule import Rule, Setting
from arenalab.languages.arena import readback as arena_readback
from arenalab.languages.arena import writer
from arenalab.languages.arena.parser import parse
from arenalab.languages.choices import Choices, from_text
from arenalab.languages.pine import is_pine
from arenalab.languages.pine_rules import readback as pine_readback
from arenalab.languages.pine_rules.reading import pine_rule
from arenalab.languages.pine_rules.rewriting import rewritten
from arenalab.languages.pine_rules.rule import PineRule

_PROPERTIES = "strategy()"  # no input can have this name


def read(text: str, choices: Choices | None = None) -> Rule:
    """The script's rule. That of ArenaScript has its whole grid, whatever `params` are chosen."""
    if is_pine(text):
        return pine_rule(text, choices or Choices())
    rule = parse(text)
    if choices and (given := [name for name in choices.arguments if name != "params"]):
        hint = "Leave it out. ArenaScript has its ranges in the params section, and its capital in the script."
        raise LabError(Code.INVALID_ARGUMENT, f"{given[0]} is for Pine, and this script is ArenaScript.", hint)
    return rule


def variant(text: str, choices: Choices) -> Grid:
    """The one variant with the chosen params, and the defaults for the others."""
    rule = read(text, choices)
    return Grid.single(rule, {} if isinstance(rule, PineRule) else _numbers(choices.params))


def grid(text: str, choices: Choices) -> Grid:
    """Every variant, with each of the chosen `params` held at its value."""
    rule = read(text, choices)
    if isinstance(rule, PineRule) or not choices.params:
        return Grid.whole(rule)
    held = Grid.single(rule, _numbers(choices.params)).variant(0)
    params = (
        replace(each, low=held[each.name], high=held[each.name], default=held[each.name])
        if each.name in choices.params
        else each
        for each in rule.params
    )
    return Grid.whole(replace(rule, params=tuple(params)))


def _numbers(params: Mapping[str, Setting]) -> dict[str, float]:
    numbers = {}
    for name, given in params.items():
        if isinstance(value := from_text(given), bool | str):
            message = f"params: {quoted(name)} should be a number, not {quoted(json.dumps(given))}."
            raise LabError(Code.INVALID_ARGUMENT, message, "ArenaScript's params take only numbers.")
        numbers[name] = float(value)
    return numbers


def choices_json(rule: Rule, values: Mapping[str, float]) -> str:
    """A variant's params, and any properties that were overridden, as a research session stores them."""
    return json.dumps({**rule.named(values), **({_PROPERTIES: rule.overrides} if rule.overrides else {})})


def stored_choices(text: str) -> Choices:
    """The choices in a text that `choices_json` wrote. A session opens a script's date range, as a proof does."""
    params = json.loads(text)
    properties = params.pop(_PROPERTIES, {})
    return Choices(params, properties=properties, open_dates=True)


def in_words(rule: Rule, params: Mapping[str, Setting]) -> str:
    """The variant with these params, read back in plain words. A Pine rule has its inputs in it already."""
    if isinstance(rule, PineRule):
        return pine_readback.read_back(rule)
    return arena_readback.read_back(rule, _numbers(params))


def text_of(single: Grid) -> str:
    """A script that is this one variant, with its values written in."""
    rule = single.rule
    return rewritten(rule.script) if isinstance(rule, PineRule) else writer.frozen_script(rule, single.variant(0))
