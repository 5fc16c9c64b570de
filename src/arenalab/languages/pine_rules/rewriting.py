"""Writes chosen inputs and properties into a Pine strategy's own text. All else stays as its author wrote it."""

from collections.abc import Iterator, Mapping

from arenalab.core.bars import plain
from arenalab.ir.rule import Setting, setting_text
from arenalab.languages.pine import Input, InputType, PineScript, Span
from arenalab.languages.pine.source import Source

_NAMESPACES = {"default_qty_type": "strategy.", "commission_type": "strategy.commission.", "currency": "currency."}
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t", "\r": "", "\u2028": "", "\u2029": ""})

Edit = tuple[Span, str]


def rewritten(script: PineScript, properties: Mapping[str, Setting] | None = None) -> str:
    """The script's code with each input and property at its value in force, and an opened date range taken out.

    `properties` are written in as well, over any others.
    """
    overridden = {name: each.value for name, each in script.properties.items() if each.overridden}
    edits = [
        *((test.span, setting_text(test.inside)) for test in script.date_tests if script.open_dates),
        *((each.span, _default(each, script.text)) for each in script.inputs if each.value != each.default),
        *_property_edits(script, overridden | dict(properties or {})),
    ]
    code, parts, done = Source(script.text).code, [], 0
    for span, text in sorted(edits, key=lambda edit: (edit[0].start, -edit[0].end)):
        if span.start >= done:  # an input inside a date test goes with that
            parts += [code[done : span.start], text]
            done = span.end
    lines = "".join([*parts, code[done:]]).replace("\ufeff", "").split("\n")
    return "\n".join(line.rstrip() for line in lines).strip("\n") + "\n"


def _property_edits(script: PineScript, values: Mapping[str, Setting]) -> Iterator[Edit]:
    added = []
    for name, value in values.items():
        text = _NAMESPACES[name] + str(value) if name in _NAMESPACES else _literal(value)
        if span := script.properties[name].span:
            yield span, text
        else:
            added.append(f", {name}={text}")
    bracket = script.header.end - 1
    if script.text[:bracket].rstrip().endswith((",", "(")) and added:
        added[0] = added[0].removeprefix(",")
    yield Span(bracket, bracket), "".join(added)


def _default(each: Input, text: str) -> str:
    """An input's value as its default is written. An old `input()` takes its type from that."""
    match each.type:
        case InputType.SOURCE | InputType.COLOR:
            return str(each.value)
        case InputType.ENUM:
            return f"{text[each.span.start : each.span.end].rpartition('.')[0]}.{each.value}"
        case InputType.FLOAT:
            return plain(float(each.value)) + ".0" * float(each.value).is_integer()
    return _literal(each.value)


def _literal(value: Setting) -> str:
    return f'"{value.translate(_ESCAPES)}"' if isinstance(value, str) else setting_text(value)
