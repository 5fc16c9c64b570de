"""Turns the bytes of a user's file into text."""

import codecs

from arenalab.core.errors import Code, LabError, quoted

# Unicode, and the code pages in which Windows and Excel save text. Rarer ones would only add wrong guesses.
_LIKELY_ENCODINGS = (
    *("utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "gb18030", "cp932", "cp949", "cp950"),
)
_HOW_TO_MEND = "Save the file as UTF-8, or set `encoding` to the one it has, such as cp1252, cp1251 or utf-16."


def decode(raw: bytes, encoding: str | None = None) -> str:
    """The text that `raw` holds, without a byte order mark.

    Without `encoding`, it is guessed. The guess may get letters outside ASCII wrong, above all in a short text.
    """
    encoding = choose_encoding(raw, encoding)
    try:
        return raw.decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise LabError(Code.UNREADABLE, f"The file is not valid {encoding} text.", _HOW_TO_MEND) from None


def choose_encoding(sample: bytes, encoding: str | None = None) -> str:
    """Python's name for `encoding`, or for the likeliest encoding of `sample` if none is given."""
    if encoding is None and _is_utf8(sample):  # the library takes UTF-8 prices such as "9,50 €" for cp932 or cp1251
        return "utf-8"
    if encoding is None:
        from charset_normalizer import from_bytes

        # One stretch from the start, where the header is. Short ones from the middle hold little but digits.
        pages = list(_LIKELY_ENCODINGS)
        best = from_bytes(sample, steps=1, chunk_size=1024, cp_isolation=pages, preemptive_behaviour=False).best()
        if best is None:
            raise LabError(Code.UNREADABLE, "The file is not text, or its encoding is not recognised.", _HOW_TO_MEND)
        encoding = best.encoding
    try:
        "a".encode(encoding)  # also refuses codecs that are not for text, such as `zip`
        return codecs.lookup(encoding).name
    except (LookupError, ValueError):
        message = f"There is no text encoding called {quoted(encoding)}."
        raise LabError(Code.INVALID_ARGUMENT, message, "Use a name such as utf-8, cp1252, cp1251 or utf-16.") from None


def _is_utf8(sample: bytes) -> bool:
    return b"\0" not in sample.rstrip(b"\0") and sample.decode(errors="replace").encode() == sample
