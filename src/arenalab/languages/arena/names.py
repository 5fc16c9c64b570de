"""The names that a script gives its params and lets, and how they coexist with the language's own words.

A stored script is parsed again when its proof is replayed, so it must keep its meaning as the language grows. The
word lists here are therefore frozen at the first release. Never add to them: a script's own name takes priority
over any column, function or keyword that is not listed.
"""

from collections.abc import Iterable, Iterator, Sequence

from arenalab.indicators import TABLE
from arenalab.ir.expr import MATHS
from arenalab.languages.arena.tokens import Token

MAX_NAME_LENGTH = 64
OPERATOR_WORDS = frozenset(("and", "or", "not", "crosses"))
RESERVED = OPERATOR_WORDS | {
    "open", "high", "low", "close", "volume", "hl2", "hlc3", "ohlc4", "price", "hour", "minute", "dayofweek", "regime",
}  # fmt: skip
"""The words that cannot name a param or a let, in any letter case."""

ORIGINAL_INDICATORS = frozenset((
    "ADX", "ATR", "BB_LOWER", "BB_UPPER", "CCI", "CMO", "DI_MINUS", "DI_PLUS", "DONCHIAN_HIGH", "DONCHIAN_LOW", "EMA",
    "HIGHEST", "HMA", "KC_LOWER", "KC_UPPER", "LINREG", "LOWEST", "MACD", "MACD_HIST", "MACD_SIGNAL", "MEDIAN", "MFI",
    "MOM", "OBV", "PERCENTRANK", "RMA", "ROC", "RSI", "SAR", "SMA", "STDEV", "STOCH", "SUM", "SUPERTREND",
    "SUPERTREND_DIR", "TR", "VWAP", "VWMA", "WMA", "WPR", "ZSCORE",
))  # fmt: skip
"""The indicators that win over a script's name in another letter case: with a let `obv`, `OBV` is the indicator."""

TICK_WORDS = ("ticks", "tick")
_UNIT_WORDS = ("bars", "bar", *TICK_WORDS, "units", "unit")


class Names:
    """The names of a script's params and lets.

    A word means, in order of priority: the name with exactly that spelling; a reserved word or an original
    indicator; the name in another letter case; anything else that the language has.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self.exact = dict.fromkeys(names)
        self.by_lower_case = {name.lower(): name for name in reversed(self.exact)}  # the first declared wins

    def resolve(self, token: Token) -> str | None:
        """The script's name that a token stands for when no `(` follows it, or None."""
        if token.text in self.exact:
            return token.text
        if token.word in RESERVED or token.text.upper() in ORIGINAL_INDICATORS:
            return None
        return self.by_lower_case.get(token.word)

    def used_in(self, tokens: Sequence[Token]) -> Iterator[str]:
        """The names that a field's value uses. `RSI(14)` does not use a param `rsi`, nor `5 bars` a param `bars`."""
        for index, token in enumerate(tokens):
            if token.kind == "name" and (name := self.resolve(token)):
                is_last = index == len(tokens) - 1
                is_call = not is_last and tokens[index + 1].text == "(" and _is_function(token)
                follows_value = index > sizes_by_risk(tokens) and not wants_value(tokens[index - 1])
                is_unit = follows_value and token.word in (_UNIT_WORDS if is_last else TICK_WORDS)
                is_risk_keyword = index == 0 and sizes_by_risk(tokens)
                if not (is_call or is_unit or is_risk_keyword):
                    yield name


def _is_function(token: Token) -> bool:
    return token.text.upper() in TABLE or token.word in (*MATHS, "htf", "if", "session", "on")


def sizes_by_risk(tokens: Sequence[Token]) -> bool:
    """Whether a value begins with the keyword of `risk 1%`, and not with a param of that name, as in `risk%`."""
    return len(tokens) > 1 and tokens[0].word == "risk" and (tokens[1].kind != "symbol" or tokens[1].text == "(")


def wants_value(token: Token) -> bool:
    """Whether a value must follow this token, which also makes a minus after it a sign."""
    return token.word in ("and", "or", "not", "above", "below") or (token.kind == "symbol" and token.text not in ")]")
