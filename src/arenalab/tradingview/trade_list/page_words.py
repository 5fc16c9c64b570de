"""Puts the words of TradingView's page into English, for text that was copied from it in another language.

Copied text has no columns, so its rows can be found only by these words.
"""

import re

from arenalab.data.loaders.column_names import words
from arenalab.tradingview.trade_list import values


def _any_of(stems: str) -> re.Pattern[str]:
    """Finds a word that begins with one of the stems, or a stem anywhere in a script that has no spaces."""
    bare = ("".join(words(stem)) for stem in stems.split())
    return re.compile("|".join(rf"\b{stem}" if stem < "\u1100" else stem for stem in bare))


_ENTRY = _any_of(
    "entrée entrer entrada entrata einstieg ingresso giriş wejście masuk вход 进场 進場 入场 エントリー 진입"
)
_EXIT = _any_of(
    "sortie sortir salida saída uscita ausstieg çikiş wyjście keluar выход 出场 出場 離場 決済 エグジット 청산"
)
_LONG = _any_of("long larg lung compra uzun dług длинн лонг 多 ロング 롱 매수")
_SHORT = _any_of("short cort curt court venda kisa krótk коротк шорт 空 ショート 숏 매도")
_OPEN = re.compile(r"(?:offen|ouvert|abiert|abert|apert|acik|otwart|открыт)\w*|未平[仓倉]|未決済")
_LONGEST_TYPE = 5  # words


def in_english(pieces: list[str]) -> list[str]:
    """The pieces of a copied text, with its types, its sides and its mark of an open trade in English."""
    english = {piece: _translated(piece) for piece in set(pieces)}
    found = [english[piece] for piece in pieces]
    for at in range(1, len(pieces)):  # a side alone is one only after a trade's number: elsewhere it is a signal
        if pieces[at - 1].isdecimal() and not values.row_type(found[at]) and (side := _side(pieces[at])):
            found[at] = side
    return found


def _translated(piece: str) -> str:
    parts = words(piece)
    text = " ".join(parts)
    if len(parts) > _LONGEST_TYPE or re.search(r"\d", text):
        return piece
    if bool(_ENTRY.search(text)) != bool(_EXIT.search(text)):
        return f"{'Entry' if _ENTRY.search(text) else 'Exit'} {_side(piece)}".strip()
    return "Open" if _OPEN.fullmatch(text) else piece


def _side(piece: str) -> str:
    text = " ".join(words(piece))
    long, short = bool(_LONG.search(text)), bool(_SHORT.search(text))
    return "" if long == short else "long" if long else "short"
