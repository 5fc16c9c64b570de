"""Bytes to text."""

import pytest

from arenalab.core.errors import Code, LabError
from arenalab.core.text import decode

SCRIPT = "# Größe in €\nlong when close > sma(close, 20)\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode_is_recognised(encoding):
    assert decode(SCRIPT.encode(encoding)) == SCRIPT


@pytest.mark.parametrize("sign", ["\xa0€", "\u202f€", "£"])
def test_valid_utf8_is_never_taken_for_a_code_page(sign):
    text = f"2024-01-02T00:00:00Z;956.48{sign};960.10{sign};950.25{sign}\n" * 300
    assert decode(text.encode()) == text


def test_a_guessed_code_page_keeps_the_ascii_and_a_named_one_keeps_all():
    assert decode(SCRIPT.encode("cp1252")).endswith("\nlong when close > sma(close, 20)\n")
    assert decode(SCRIPT.encode("cp1252"), "Windows-1252") == SCRIPT
    assert decode(b"") == ""


@pytest.mark.parametrize(
    ("raw", "encoding", "code"),
    [
        (b"a", "klingon", Code.INVALID_ARGUMENT),
        (b"a", "zip", Code.INVALID_ARGUMENT),
        (b"", "", Code.INVALID_ARGUMENT),
        (b"\xff\xfe\xfd", "utf-8", Code.UNREADABLE),
        (bytes(range(256)) * 9, None, Code.UNREADABLE),
    ],
    ids=["unknown", "not for text", "empty name", "wrong", "binary"],
)
def test_errors_are_named(raw, encoding, code):
    with pytest.raises(LabError) as caught:
        decode(raw, encoding)
    assert caught.value.code == code
