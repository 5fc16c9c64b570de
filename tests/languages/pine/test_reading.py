"""A script's text as people copy it, its inputs, its properties and its fingerprint."""

import pytest

from arenalab.core.errors import Code, LabError
from arenalab.languages.pine import is_pine, read_pine
from tests.support.pine_values import problems, replay, script, values

TEXT = """//@version=5
strategy("Cross", overlay = true)
length = input.int(5, "Length", minval = 2)
smooth(source) =>
    ta.sma(source, length)
average = smooth(close)
var count = 0
if ta.crossover(close, average) and volume > 10
    count += 1
    strategy.entry("Long", strategy.long, qty = count)
if ta.crossunder(close, average[1])
    strategy.close("Long")
"""
SAME = {
    "Windows line ends": TEXT.replace("\n", "\r\n"),
    "a byte order mark": "\ufeff" + TEXT,
    "tabs": TEXT.replace("    ", "\t"),
    "no-break spaces": TEXT.replace(" ", "\u00a0"),
    "blocks of two spaces": TEXT.replace("    ", "  "),
    "an indent on every line": "".join(f"    {line}\n" for line in TEXT.splitlines()),
    "a code fence": f"Here's the script:\n\n```pine\n{TEXT}```\nIt buys a cross (once).",
    "a wrapped line": TEXT.replace(" and ", "\n  and ").replace(", qty", ",\n        qty"),
    "single quotes": TEXT.replace('"', "'"),
    "comments": TEXT.replace("\nif", " // it's (a note\n\n// if\nif"),
    "other names": TEXT.replace("average", "mid").replace("length", "n").replace("smooth", "f").replace("count", "k"),
    "other titles and ids": TEXT.replace("Cross", "Mine").replace("Length", "Bars").replace('"Long"', '"Buy"'),
    "an order's comment": TEXT.replace("qty =", 'comment = str.tostring(high), alert_message = "go", qty ='),
    "plots": TEXT + "plot(average[9], color = input.color(color.red))\nplot(ta.rsi(close, input(3)) + count[2])",
    "a label in a block": TEXT.replace("    count +=", "    label.new(bar_index, high)\n    count +="),
    "a formula with no name": TEXT.replace("(close, average)", "(close, ta.sma(close, length))"),
    "another default of a number": TEXT.replace("int(5", "int(6"),  # which is hashed beside the text
}
OTHER = {
    "a number": TEXT.replace("> 10", "> 11"),
    "an operator": TEXT.replace("> 10", ">= 10"),
    "an offset": TEXT.replace("[1]", "[2]"),
    "a function": TEXT.replace("ta.sma", "ta.ema"),
    "a side": TEXT.replace("strategy.long", "strategy.short"),
    "var": TEXT.replace("var ", ""),
    "the id that closes": TEXT.replace('close("Long")', 'close("Other")'),
    "the block that a line is in": TEXT.replace("    strategy.entry", "strategy.entry"),
    "a property": TEXT.replace("overlay = true", "pyramiding = 2"),
    "the version": TEXT.replace("=5", "=6"),
}


@pytest.mark.parametrize("change", SAME)
def test_a_change_of_form_keeps_the_fingerprint_and_the_trades(change):
    assert is_pine(SAME[change])
    assert read_pine(SAME[change]).canonical == read_pine(TEXT).canonical
    assert replay(SAME[change], inputs={read_pine(SAME[change]).parameters[0]: 5}).trades() == replay(TEXT).trades()


def test_a_change_of_meaning_changes_the_fingerprint():
    assert len({read_pine(text).canonical for text in (TEXT, *OTHER.values())}) == len(OTHER) + 1


def test_the_fingerprint_is_the_same_in_every_release():
    assert read_pine(TEXT).canonical == "4e9d4ef7d4c28db12f09d9327acfd12110d7c5484a9a5a580c3d6d85b875e803"


def test_lines_count_from_the_text_as_it_was_given():
    assert problems("Try this:\r\n```\r\n" + TEXT.replace("volume", "volum").replace("\n", "\r\n"))[0][0] == 10


@pytest.mark.parametrize(("body", "version"), [("x = ta.sma(close, 2)", 5), ("var x = 1", 4), ("x = sma(close, 2)", 2)])
def test_a_missing_version_is_told_from_the_names(body, version):
    assert read_pine(f'strategy("S")\n{body}').version == version


def test_an_old_script_may_have_a_dot_in_a_name():
    assert set(values("my.count = 1\nmy.count += 1\nx = my.count + nz(my.count[1], 2)", 4)) == {4}


INPUTS = """
    count = input.int(2, "Count", minval = 1, maxval = 9)
    doubles = input.bool(false, "Double")
    kind = input.string("a", "Kind", options = ["a", "b"])
    source = input.source(close, "Source")
    shown = input.int(3, "Shown")
    plot(shown)
    x = count * (doubles ? 2 : 1) + (kind == "b" ? 100 : 0) + (source == high ? 0 : 0 * source)
"""


def test_inputs_are_set_by_name_or_by_title():
    assert set(values(INPUTS)) == {2}
    assert set(values(INPUTS, inputs={"Count": 4, "doubles": True, "Kind": "b", "source": "high"})) == {108}


@pytest.mark.parametrize("given", [{"count": 0}, {"count": 2.5}, {"doubles": 1}, {"kind": "c"}, {"cuont": 2}])
def test_a_value_that_an_input_cannot_take_is_refused(given):
    with pytest.raises(LabError) as caught:
        read_pine(script(INPUTS), given)
    assert caught.value.code is Code.INVALID_ARGUMENT


def test_only_numbers_that_reach_an_order_are_parameters():
    read = read_pine(script(INPUTS) + 'strategy.entry("L", strategy.long, x)')
    assert read.parameters == ("count",)
    assert [each.name for each in read.inputs if not each.reaches_order] == ["shown"]


def test_a_property_that_is_not_simulated_can_be_turned_off():
    read = read_pine(script("", header="calc_on_order_fills = true"), properties={"calc_on_order_fills": False})
    assert read.properties["calc_on_order_fills"].overridden
