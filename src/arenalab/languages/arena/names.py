"""The script's own names: which words are taken, and which name a token means."""

from collections.abc import Iterable, Iterator, Sequence

from arenalab.indicators import TABLE
from arenalab.ir.expr import COLUMNS, MATHS
from arenalab.languages.arena.tokens import Token

LONGEST_NAME = 64
RESERVED = frozenset((*COLUMNS, "price", "regime", "and", "or", "not", "crosses"))
_UNITS = ("bars", "bar", "ticks", "tick", "units", "unit")


class Names:
    """Params and lets. An exact spelling wins, then a function of the language, then a spelling in another case."""

    def __init__(self, names: Iterable[str]) -> None:
        self.exact = dict.fromkeys(names)
        self.by_case = {name.lower(): name for name in reversed(self.exact)}

    def meant(self, token: Token) -> str | None:
        """The name that a token with no `(` after it stands for."""
        if token.text in self.exact:
            return token.text
        return None if token.word in RESERVED or token.text.upper() in TABLE else self.by_case.get(token.word)

    def read(self, tokens: Sequence[Token]) -> Iterator[str]:
        """The names in a value. `RSI(14)` does not read a param `rsi`, nor `5 bars` a param `bars`."""
        for index, token in enumerate(tokens):
            if token.kind == "name" and (name := self.meant(token)):
                called = index + 1 < len(tokens) and tokens[index + 1].text == "(" and _is_function(token)
                unit = 0 < index == len(tokens) - 1 and not wants_value(tokens[index - 1]) and token.word in _UNITS
                if not called and not unit and (index or not sizes_by_risk(tokens)):
                    yield name


def _is_function(token: Token) -> bool:
    return token.text.upper() in TABLE or token.word in (*MATHS, "htf")


def sizes_by_risk(tokens: Sequence[Token]) -> bool:
    """Whether a value begins with the word of `risk 1%`, and not with a param of that name, as in `risk%`."""
    return len(tokens) > 1 and tokens[0].word == "risk" and (tokens[1].kind != "symbol" or tokens[1].text == "(")


def wants_value(token: Token) -> bool:
    """Whether a value must follow this token, which also makes a minus after it a sign."""
    return token.word in ("and", "or", "not", "above", "below") or (token.kind == "symbol" and token.text not in ")]")
