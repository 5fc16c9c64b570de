"""Makes a rule of a Pine strategy and a call's choices, and refuses choices that the script cannot take."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from functools import lru_cache

from arenalab.core.bars import decimals, plain
from arenalab.core.errors import Code, LabError, did_you_mean, quoted
from arenalab.ir.expr import Expr, Op, number, record
from arenalab.ir.rule import Param, Setting, setting_text
from arenalab.languages.choices import Choices, from_text
from arenalab.languages.pine import Input, InputType, PineScript, read_pine
from arenalab.languages.pine_rules.rule import PineRule

MAX_RANGES = 12
_NOT_TEXT = (InputType.INT, InputType.FLOAT, InputType.BOOL, InputType.TIME)
_RANGE = 'Write a range as {"length": {"min": 5, "max": 50, "step": 5}}.'
_LARGEST = 2.0**53  # beyond this, not every whole number is a float


def pine_rule(text: str, choices: Choices) -> PineRule:
    """The strategy with these choices. Each input that has a range is a param."""
    return _cached(text.encode(errors="replace").decode(), json.dumps(asdict(choices)))


@lru_cache(maxsize=32)  # the rule keeps its programs, so a repeated call compiles nothing
def _cached(text: str, choices_json: str) -> PineRule:
    choices = Choices(**json.loads(choices_json))
    properties = {name: from_text(value) for name, value in choices.properties.items()}
    inputs = _inputs(text, choices.params, properties)
    script = read_pine(text, inputs, properties)
    commission = script.properties["commission_type"].value, script.properties["commission_value"].value
    if choices.own_fee and commission[0] != "percent" and commission[1]:
        properties["commission_value"] = 0
    if len(choices.ranges) > MAX_RANGES:
        raise LabError(Code.SWEEP_TOO_LARGE, f"At most {MAX_RANGES} inputs may have a range.", "Sweep fewer at once.")
    params = tuple(_param(_input(script, name), bounds) for name, bounds in choices.ranges.items())
    for name, count in Counter(_input(script, name).name for name in (*choices.params, *choices.ranges)).items():
        if count > 1:
            message = f"The input {quoted(name)} is set twice."
            raise LabError(Code.INVALID_ARGUMENT, message, "Give it one value in params, or one range in ranges.")
    inputs |= {param.name: param.shown(param.default) for param in params}
    script = read_pine(text, inputs, properties, choices.open_dates and bool(script.date_tests))
    for param in params:
        _refuse_unsweepable(_input(script, param.name), script)
    return _rule(script, params)


def _rule(script: PineScript, params: tuple[Param, ...]) -> PineRule:
    swept, values = {param.name for param in params}, script.values
    numbers = (
        Expr(Op.PARAM, name=name) if name in swept else number(float(values[name])) for name in script.parameters
    )
    return PineRule(
        name=script.title.strip() or "Pine strategy",
        long=None,
        short=None,
        capital=float(script.properties["initial_capital"].value),
        params=params,
        text=script.text,
        script=script,
        identity=record(numbers, f"pine {script.canonical}"),
    )


def _inputs(text: str, given: Mapping[str, Setting], properties: Mapping[str, Setting]) -> dict[str, Setting]:
    """The values that differ from the defaults. A text stands for the number or boolean that its input takes."""
    try:
        script = read_pine(text, None, properties)
    except LabError:  # the values given may be what makes it valid
        if not given:
            raise
        return dict(given)
    inputs = {}
    for name, value in given.items():
        found = _input(script, name)
        typed = from_text(value) if found.type in _NOT_TEXT else value
        if found.type in (InputType.STRING, InputType.TIMEFRAME) and not isinstance(value, bool):
            typed = setting_text(value)
        if typed != found.default or isinstance(typed, bool) != isinstance(found.default, bool):
            inputs[found.name] = typed
    return inputs


def _input(script: PineScript, name: str) -> Input:
    """The input with this variable name, or else this title."""
    found = [each for each in script.inputs if each.name == name]
    found = found or [each for each in script.inputs if each.title and each.title.strip() == name.strip()]
    if len(found) == 1:
        return found[0]
    if found:
        hint = f"Use the variable's name: {', '.join(quoted(each.name) for each in found[:10])}."
        raise LabError(Code.INVALID_ARGUMENT, f"{len(found)} inputs have the title {quoted(name)}.", hint)
    names = [each.name for each in script.inputs]
    close = did_you_mean(name, [*names, *(each.title for each in script.inputs)])
    hint = f"Its inputs include {', '.join(map(quoted, names[:30]))}." if names else "It has none."
    raise LabError(Code.INVALID_ARGUMENT, f"The script has no input {quoted(name)}.{close}", hint)


def _param(of: Input, bounds: Mapping[str, float]) -> Param:
    """An input's range. What it leaves out is the input's own `minval`, `maxval` or `step`."""

    def refusal(fault: str, hint: str = _RANGE) -> LabError:
        return LabError(Code.INVALID_ARGUMENT, f"The range of {quoted(of.name)} {fault}.", hint)

    if of.type not in (InputType.INT, InputType.FLOAT):
        raise refusal(f"is of no use, because that is a {of.type} input", "Give it one value at a time, in params.")
    if unknown := [key for key in bounds if key not in ("min", "max", "step")]:
        raise refusal(f"has {quoted(unknown[0])}, which is not min, max or step")
    whole = of.type is InputType.INT
    low, high = bounds.get("min", of.minimum), bounds.get("max", of.maximum)
    step = bounds.get("step", of.step or (1 if whole else None))
    if low is None or high is None or step is None:
        raise refusal(f"needs a {'min' if low is None else 'max' if high is None else 'step'}")
    if not (-_LARGEST < low <= high < _LARGEST and 0 < step < _LARGEST):
        raise refusal("needs a step above 0, and a max that is not below its min")
    if whole and (low % 1 or step % 1):
        raise refusal("needs a whole min and a whole step, as the input is an integer")
    param = Param(of.name, float(low), float(high), float(step), float(low), whole)
    if of.minimum is not None and low < of.minimum:
        raise refusal(f"begins below the script's minval of {plain(of.minimum)}", "Raise its min.")
    if of.maximum is not None and param.values(2)[-1] > of.maximum:
        raise refusal(f"ends above the script's maxval of {plain(of.maximum)}", "Lower its max.")
    if of.options and not set(param.values(len(of.options) + 1).tolist()) <= set(of.options):
        raise refusal("has values that are not among its options", f"They are {', '.join(map(str, of.options[:20]))}.")
    return param


def _refuse_unsweepable(swept: Input, script: PineScript) -> None:
    if not swept.reaches_order:
        opened = ", once the date range is opened for the judge" * script.open_dates
        message = f"The input {quoted(swept.name)} on line {swept.line} changes no order{opened}."
        raise LabError(Code.INVALID_ARGUMENT, message, "Leave it out of ranges, or check the inputs that switch it on.")
    if swept.name not in script.parameters:
        message = f"The input {quoted(swept.name)} on line {swept.line} sets up the script, so it cannot have a range."
        raise LabError(Code.INVALID_ARGUMENT, message, "Give it one value at a time, in params.")


def with_values(rule: PineRule, values: Mapping[str, Setting]) -> PineRule:
    """The rule with these inputs set, which must include all that have a range. It has no params."""
    if not values:
        return rule
    choices = Choices({**rule.chosen({}), **values}, properties=rule.overrides, open_dates=rule.open_dates)
    return replace(pine_rule(rule.text, choices), capital=rule.capital)


def neighbours(rule: PineRule) -> Iterator[tuple[str, PineRule]]:
    """Each numeric input's name with the rule one step below and above, where the script allows that.

    A number with no step of its own moves by 1 if it is whole, and else by a tenth. No step takes it to 0.
    """
    for each in rule.script.inputs:
        if each.name in rule.script.parameters and each.type is not InputType.TIME:
            value, whole = float(each.value), each.type is InputType.INT
            step = each.step or (1 if whole else float(f"{abs(value) / 10:.2g}"))
            for moved in (round(value + by, max(decimals(value), decimals(step))) for by in (-step, step)):
                if moved * value > 0:
                    with suppress(LabError):
                        yield each.name, with_values(rule, {each.name: int(moved) if whole else moved})
