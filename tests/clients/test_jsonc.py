import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arenalab.clients import jsonc

KEYS = st.sampled_from(["a", "b", "c", "//", '",}', "é\\"])
LEAVES = st.none() | st.integers() | st.sampled_from(["/* x */", "http://x", ",]", "\\", "{"])
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3))
TABLES = st.dictionaries(KEYS, VALUES, max_size=4)
GAPS = ["", " ", "\n  ", "\r\n\t", ' // note , } "\n', "/* note\n , { */", " // note\r\n"]


def written(value, draw):
    """JSON with comments in every gap where one can stand, and some trailing commas."""

    def gap():
        return draw(st.sampled_from(GAPS))

    if not isinstance(value, dict):
        return json.dumps(value)
    members = [f"{gap()}{json.dumps(key)}{gap()}:{gap()}{written(each, draw)}{gap()}" for key, each in value.items()]
    return "{" + ",".join(members) + ("," if members and draw(st.booleans()) else "") + gap() + "}"


@given(TABLES, TABLES, KEYS, VALUES, st.data())
def test_one_key_changes_and_nothing_else_does(outer, inner, key, value, data):
    document = {**outer, "servers": inner}
    text = f"// head\n{written(document, data.draw)}\n// foot"
    assert jsonc.parse(text) == document

    changed = jsonc.put(text, ["servers", key], value)
    assert jsonc.parse(changed) == {**outer, "servers": {**inner, key: value}}
    if key not in inner:
        assert changed.count("note") == text.count("note")

    removed = jsonc.remove(changed, ["servers", key])
    assert jsonc.parse(removed) == {**outer, "servers": {name: each for name, each in inner.items() if name != key}}
    if key not in inner:
        assert removed.count("note") == text.count("note")


@given(TABLES, KEYS, VALUES, st.sampled_from([None, 2, "\t"]))
def test_plain_json_stays_plain(table, key, value, indent):
    changed = jsonc.put(json.dumps(table, indent=indent), [key], value)
    assert json.loads(changed) == {**table, key: value}
    assert json.loads(jsonc.remove(changed, [key])) == {name: each for name, each in table.items() if name != key}


@pytest.mark.parametrize("text", ["{,}", '{"a": [,]}', '{"a": 1,,}', '{"a": 1 "b": 2}', "{} /* open", "{'a': 1}"])
def test_what_no_client_reads_is_refused(text):
    with pytest.raises(ValueError, match="line 1"):
        jsonc.parse(text)
