"""The words of each language that the editor colours and completes."""

from functools import cache

from pydantic import BaseModel

from arenalab.indicators import TABLE
from arenalab.ir.expr import COLUMNS, NEW_DAY, REGIMES
from arenalab.ir.position import POSITION_TERMS
from arenalab.languages.arena import layout
from arenalab.languages.pine import InputType, library_calls
from arenalab.languages.pine.builtin_functions import FUNCTIONS
from arenalab.languages.pine.builtin_variables import variable_names
from arenalab.languages.pine.orders import ORDERS

_OTHER_FUNCTIONS = {
    "IF(condition, a, b)": "a where the condition holds, and b elsewhere.",
    'HTF("1d", x)': "x on longer bars, as of the last closed one.",
    'ON("VIX:1d", x)': "x on another dataset, as of its last closed bar.",
    'SESSION("09:30-16:00")': "Whether the bar lies within these hours.",
    **dict.fromkeys(("abs(x)", "min(a, b)", "max(a, b)", "sqrt(x)", "log(x)"), ""),
}


class Word(BaseModel, frozen=True):
    """A word that the editor completes. `kind` is `function`, `value`, `section` or `field`."""

    name: str
    kind: str
    usage: str = ""
    about: str = ""


def _function(usage: str, about: str = "") -> Word:
    return Word(name=usage.partition("(")[0], kind="function", usage=usage, about=about)


def arena_words() -> list[Word]:
    """ArenaScript's indicators, values, sections and fields."""
    functions = {entry.usage: entry.doc for entry in TABLE.values() if entry.public} | _OTHER_FUNCTIONS
    plain = {
        "value": (*COLUMNS, NEW_DAY, "regime", *REGIMES, *POSITION_TERMS),
        "section": layout.SECTIONS,
        "field": (*layout.ROOT_FIELDS, *layout.FIELDS),
    }
    return [
        *(_function(usage, about) for usage, about in functions.items()),
        *(Word(name=name, kind=kind) for kind, names in plain.items() for name in names),
    ]


@cache
def pine_words() -> list[Word]:
    """The built-ins that the Lab can run, so that completion offers no other. A `?` marks an optional argument."""
    library = {name: library_calls.overloads(name)[-1].parameters for name in library_calls.library_names()}
    parameters = {
        **dict.fromkeys(FUNCTIONS, "..."),
        **{f"input.{each}": "defval, title?, ..." for each in InputType},
        **{name: ", ".join(each.name for each in given) for name, given in library.items() if given},
        **{name: ", ".join(given.split()) for name, given in ORDERS.items()},
        "request.security": "symbol, timeframe, expression, ...",
    }
    return [
        *(_function(f"{name}({given})") for name, given in parameters.items() if not name.startswith("_")),
        *(Word(name=name, kind="value") for name in variable_names()),
    ]
