"""Reads the calls of `input`, and checks the values that a user gives them."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from arenalab.core.errors import Code, LabError, did_you_mean, quoted
from arenalab.core.times import parse_time
from arenalab.ir.rule import setting_text
from arenalab.languages.pine import syntax
from arenalab.languages.pine.builtin_variables import SOURCES, builtin_variable
from arenalab.languages.pine.context import Context
from arenalab.languages.pine.flat import Const, Leaf, Value, constant, is_na, resolved
from arenalab.languages.pine.limits import MAX_INPUTS, MAX_STRING
from arenalab.languages.pine.script import Input, InputType, Setting, Span
from arenalab.languages.pine.source import Fault, unsupported
from arenalab.languages.pine.value_types import BOOL, COLOR, FLOAT, INT, STRING

NUMERIC = (InputType.INT, InputType.FLOAT)
_TYPES = {each.value: each for each in InputType} | {
    "integer": InputType.INT,
    "price": InputType.FLOAT,
    "resolution": InputType.TIMEFRAME,
    "text_area": InputType.STRING,
}
_OF_VALUE = {INT: InputType.INT, FLOAT: InputType.FLOAT, BOOL: InputType.BOOL, COLOR: InputType.COLOR}


def read_input(cx: Context, call: syntax.Call, name: str, line: int, evaluate: Callable[[syntax.Node], Value]) -> Value:
    """The value of an input that is assigned to the variable `name`, if to any. It adds the input to `cx.inputs`."""
    given = _arguments(call, cx.version)
    if "defval" not in given:
        raise Fault(Code.TYPE, f"{call.name} needs a default value.", call.start)
    value = evaluate(given["defval"])
    default = resolved(value)
    is_source = isinstance(default, Leaf) and default.family == "bar" and default.name in SOURCES
    if not is_source and (not isinstance(default, Const) or is_na(default)):
        return value  # it depends on the chart, so there is no one default to show

    def fixed(node: syntax.Node | None) -> Setting | None:
        found = evaluate(node) if node else None
        return _setting(found) if isinstance(found, Const) and not is_na(found) else None

    def bound(key: str) -> float | None:
        found = fixed(given.get(key))
        return found if type_ in NUMERIC and not isinstance(found, str) else None

    type_ = InputType.SOURCE if is_source else _type_of(call, given.get("type"), default)
    setting = _setting(default) if isinstance(default, Const) else getattr(default, "name", "")
    setting = {InputType.FLOAT: float, InputType.BOOL: bool}.get(type_, lambda same: same)(setting)
    if (call, setting) not in cx.inputs:
        if len(cx.inputs) >= MAX_INPUTS:
            raise Fault(Code.SCRIPT_TOO_LARGE, f"The script has more than {MAX_INPUTS:,} inputs.", call.start)
        listed = given.get("options")
        options = [fixed(item) for item in listed.items] if isinstance(listed, syntax.Items) else []
        implied = SOURCES if is_source else tuple(default.type.titles or ())
        title = fixed(given.get("title"))
        title = title if isinstance(title, str) else ""
        made_up = re.sub(r"\W+", "_", title).strip("_").lower()[:40] or f"input_{line}"
        found = Input(
            name=_unique(cx, name or made_up),
            title=title,
            type=type_,
            default=setting,
            value=setting,
            line=line,
            span=Span(given["defval"].start, given["defval"].end),
            minimum=bound("minval"),
            maximum=bound("maxval"),
            step=bound("step"),
            options=tuple(option for option in options if option is not None) or implied,
        )
        cx.inputs[call, setting] = replace(found, value=_chosen(found, cx.assumed.values))
    return _value(cx, cx.inputs[call, setting], default)


def _arguments(call: syntax.Call, version: int) -> dict[str, syntax.Node]:
    names = "defval title"
    if call.name == "input" and version <= 4:
        names += " type minval maxval confirm step options"
    elif len(call.arguments) > 2 and isinstance(call.arguments[2], syntax.Items):
        names += " options"
    elif call.name in ("input.int", "input.float"):
        names += " minval maxval step"
    return dict(zip(names.split(), call.arguments, strict=False)) | call.keywords


def _type_of(call: syntax.Call, stated: syntax.Node | None, default: Value) -> InputType:
    word = (stated.name if isinstance(stated, syntax.Name) else call.name).rpartition(".")[2]
    if default.type.titles:
        return InputType.ENUM
    if not default.type.is_number and default.type not in (STRING, COLOR):
        raise unsupported(f"An input that is a {default.type.name}", call.start)
    actual, wanted = _OF_VALUE.get(default.type, InputType.STRING), _TYPES.get(word)
    if actual is InputType.STRING:
        return wanted if wanted in (InputType.TIMEFRAME, InputType.SESSION, InputType.SYMBOL) else actual
    return wanted if wanted in (InputType.FLOAT, InputType.BOOL, InputType.TIME) and default.type.is_number else actual


def _setting(value: Const) -> Setting:
    if isinstance(value.value, str):
        return value.value
    if value.type is BOOL:
        return bool(value.value)
    return int(value.value) if value.type in (INT, COLOR) and value.value.is_integer() else value.value


def _unique(cx: Context, name: str) -> str:
    taken, unique, count = {each.name for each in cx.inputs.values()}, name, 1
    while unique in taken:
        count += 1
        unique = f"{name}_{count}"
    return unique


def _value(cx: Context, found: Input, default: Value) -> Value:
    if not cx.assumed.fixes_others:
        return Leaf(default.type, "param", found.name, varies=default.varies)
    if found.type is InputType.SOURCE:
        return builtin_variable(cx, str(found.value))
    if found.type in NUMERIC and cx.assumed.fixes_numbers == (found.name in cx.assumed.exceptions):
        return Leaf(INT if found.type is InputType.INT else FLOAT, "param", found.name)
    value = constant(found.value, literal=False)
    return Const(default.type, value.value, False) if found.type in (InputType.ENUM, InputType.COLOR) else value


def _chosen(found: Input, values: Mapping[str, Setting]) -> Setting:
    key = found.name if found.name in values else found.title
    return checked(found, values[key]) if key and key in values else found.default


def checked(found: Input, value: Setting) -> Setting:
    """The value as the input holds it. One that it cannot take raises `request.invalid_argument`."""
    if value == found.default and isinstance(value, bool) == isinstance(found.default, bool):
        return found.default
    name = f"The input {quoted(found.name)}"
    if found.type is InputType.TIME and isinstance(value, str):
        return parse_time(value, name) * 1000
    wanted = ""
    if found.type is InputType.BOOL:
        wanted = "" if isinstance(value, bool) else "true or false"
    elif isinstance(found.default, str):
        wanted = "" if isinstance(value, str) and len(value) <= MAX_STRING else "a short string"
    elif isinstance(value, str | bool) or not abs(value) < 1e300 or math.isnan(value):
        wanted = "a number"
    elif found.type is not InputType.FLOAT and value != int(value):
        wanted = "a whole number"
    elif found.minimum is not None and value < found.minimum:
        wanted = f"at least {found.minimum:g}"
    elif found.maximum is not None and value > found.maximum:
        wanted = f"at most {found.maximum:g}"
    else:
        value = float(value) if found.type is InputType.FLOAT else int(value)
    if not wanted and found.options and value not in found.options:
        wanted = "one of " + ", ".join(quoted(option, 30) for option in found.options[:20])
    if wanted:
        message = f"{name}, on line {found.line}, must be {wanted}, but is given {quoted(setting_text(value))}."
        raise LabError(Code.INVALID_ARGUMENT, message, "Give it another value.")
    return value


def check_names(inputs: Iterable[Input], values: Mapping[str, Setting]) -> None:
    """Refuse a key that is the name or title of no input, or of several."""
    inputs = list(inputs)
    for key in values:
        meant = [each.name for each in inputs if key in (each.name, each.title) and key]
        if len(meant) > 1 and not all(name in values for name in meant):
            message = f"{quoted(key)} could mean the inputs {', '.join(map(quoted, meant[:10]))}."
            raise LabError(Code.INVALID_ARGUMENT, message, "Set each of them by its name.")
        if not meant:
            choices = [name for each in inputs for name in (each.name, each.title) if name]
            message = f"The script has no input {quoted(key)}.{did_you_mean(key, choices)}"
            raise LabError(Code.INVALID_ARGUMENT, message, "Validating the script lists its inputs.")
