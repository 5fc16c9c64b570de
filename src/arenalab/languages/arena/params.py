"""Reads the params section, and finds the number for which a param stands if the rule never uses its name."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from arenalab.core.bars import plain
from arenalab.core.errors import Code, Note, did_you_mean, quoted
from arenalab.ir.rule import Param
from arenalab.languages.arena.expressions import MAX_NUMBER
from arenalab.languages.arena.layout import Field, Layout
from arenalab.languages.arena.names import Names, wants_value
from arenalab.languages.arena.tokens import NUMBER, Token

MAX_PARAMS = 30
_SETTINGS = ("min", "max", "step", "type", "default")
_SMALLEST_STEP = 1e-12
_USAGE = "Write it as 'min=10 max=50 step=5 default=20'."


def read_param(field: Field, layout: Layout) -> Param | None:
    """The param that a field declares, or None with its problem in `layout`."""
    try:
        return _param(field.key, _settings(field.text))
    except ValueError as fault:
        layout.problems.append(field.problem(f"Param {quoted(field.key)}: {fault}"))
        return None


def _settings(text: str) -> dict[str, str]:
    """The `key=value` pairs of a param's line. A fault is a ValueError with the words for the user."""
    settings: dict[str, str] = {}
    for part in "=".join(piece.strip() for piece in text.replace(",", " ").split("=")).split():
        key, _, value = part.lower().partition("=")
        if key not in _SETTINGS or not value:
            raise ValueError(f"{quoted(part)} is not a setting.{did_you_mean(key, _SETTINGS)} {_USAGE}")
        if key in settings:
            raise ValueError(f"{key} is given twice.")
        if key == "type" and value not in ("int", "float"):
            raise ValueError("type must be int or float.")
        if key != "type" and not _is_number(value):
            raise ValueError(f"{key} must be a number no larger than {MAX_NUMBER:g}, not {quoted(value)}.")
        settings[key] = value
    return settings


def _is_number(text: str) -> bool:
    return len(text) <= 40 and bool(re.fullmatch(f"[+-]?{NUMBER}", text)) and abs(float(text)) <= MAX_NUMBER


def _param(name: str, settings: dict[str, str]) -> Param:
    """The param with its defaults filled in. The step is 1 for whole numbers, and else a tenth of the range."""
    numbers = {key: float(value) for key, value in settings.items() if key != "type"}
    if "min" not in numbers or "max" not in numbers:
        raise ValueError(f"it needs both min and max. {_USAGE}")
    low, high = numbers["min"], numbers["max"]
    integers = all(value.is_integer() for value in numbers.values())
    whole = settings.get("type", "int" if integers else "float") == "int"
    step = numbers.get("step", 1.0 if integers or low == high else float(f"{(high - low) / 10:.12g}"))
    default = numbers.get("default", low)
    if whole and not integers:
        raise ValueError("with type=int, its min, max, step and default must be whole numbers.")
    if low > high:
        raise ValueError("min is above max.")
    if step < _SMALLEST_STEP:
        raise ValueError(f"step must be above 0 ({_SMALLEST_STEP:g} at least).")
    if not low <= default <= high:
        raise ValueError("default must be between min and max.")
    return Param(name, low, high, step, default, whole)


def bind_literals(
    declared: Sequence[tuple[Field, Param]], fields: Sequence[Field], names: Names, layout: Layout
) -> None:
    """Put each param that `fields` never name in the place of the one number that equals its default.

    With `n: min=10 max=50 default=20`, `SMA(20)` becomes `SMA(n)`. This edits the tokens of `fields`. No such
    number, or more than one, is a problem.
    """
    named = {name for field in fields for name in names.used_in(field.tokens)}
    unnamed = [(field, param) for field, param in declared if param.name not in named]
    params_per_default = Counter(param.default for _, param in unnamed)
    for field, param in unnamed:
        places = list(
            islice(((holder, span) for holder in fields for span in _literals(holder.tokens, param.default)), 2)
        )
        shown, default = quoted(param.name), plain(param.default)
        if len(places) == 1 and params_per_default[param.default] == 1:
            holder, span = places[0]
            at = holder.tokens[span.start]
            holder.tokens[span] = [Token("name", param.name, at.line, at.column)]
            message = f"Param {shown} is never used by name, so it stands for the {default} on line {at.line}."
            layout.notes.append(Note("script.param_bound", message))
        else:
            found = (
                f"it is unclear which {default} it means"
                if places
                else f"its default, {default}, is not in the rule either"
            )
            message = (
                f"Param {shown} is never used by name, and {found}. Write its name where it applies, or remove it."
            )
            layout.problems.append(field.problem(message, Code.UNBOUND_PARAM))


def _literals(tokens: Sequence[Token], value: float) -> list[slice]:
    """Where `value` is written, with its minus sign if it has one."""
    found = []
    for index, token in enumerate(tokens):
        if token.kind == "number":
            signed = index > 0 and tokens[index - 1].text == "-" and (index == 1 or wants_value(tokens[index - 2]))
            if float(token.text) * (-1 if signed else 1) == value:
                found.append(slice(index - signed, index + 1))
    return found
