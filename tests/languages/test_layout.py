"""Every way of laying a script out gives the same rule."""

import pytest

from arenalab.ir.fingerprint import fingerprint
from arenalab.ir.problems import EXAMPLE
from arenalab.languages.arena.parser import parse

PLAIN = """strategy "Plain" version 1.2
asset: ETHUSDT
timeframe: 1h
capital: 5000
params:
    fast: min=5 max=60 step=5 type=int default=20
let:
    custom: ADX(14) > 20
entry:
    condition: EMA(fast) crosses above EMA(200) and custom
    size: 50%
exit:
    stop_loss: 3%
    timeout: 120 bars
"""
HEAD, ENTRY = PLAIN.split("entry:")
FLUSH = PLAIN.replace("    ", "")
LAYOUTS = {
    "two spaces": PLAIN.replace("    ", "  "),
    "tabs": PLAIN.replace("    ", "\t"),
    "no indent": FLUSH,
    "all indented": "  " + PLAIN.replace("\n", "\n  "),
    "under the header": PLAIN.replace("\n", "\n  "),
    "no-break spaces": PLAIN.replace(" ", "\u00a0"),
    "CRLF and a BOM": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "CR": PLAIN.replace("\n", "\r"),
    "capitals": PLAIN.upper().replace("1H", "1h"),
    "lower case": PLAIN.lower().replace("ethusdt", "ETHUSDT"),
    "a name in another case": PLAIN.replace("(fast)", "(Fast)").replace("and custom", "and CUSTOM"),
    "comments": "# first\n// ta.sma(x)\n" + PLAIN.replace("\n", " # it's \"quoted\n  // more: words\n"),
    "blank lines": PLAIN.replace("\n", " \n\n\t\n"),
    "empty sections": PLAIN + "short_entry:\nshort_exit:\nregime_filter:\n",
    "a fence": f"```arenascript\n{PLAIN}```",
    "a fence in prose": f"Here it is:\n```\n{PLAIN}```\nRun it with:\n```sh\narenalab validate x\n```\n",
    "half a fence": f"```\n{PLAIN}",
    "sections in any order": 'strategy "Plain"\nentry:' + ENTRY + HEAD.partition("\n")[2],
    "a section twice": PLAIN.replace("    timeout", "exit:\n    timeout"),
    "tags": PLAIN.replace("params:", "public: true\ntags:\n  - trend\n  - eth\nparams:"),
    "tags in brackets": PLAIN.replace("params:", 'tags: [\n "a",\n "b"\n]\nparams:'),
    "no word bars": PLAIN.replace(" bars", ""),
    "tight": PLAIN.replace(": ", ":").replace(" > ", ">"),
    "loose": PLAIN.replace(":", " : ").replace("=", " = ").replace("%", " %"),
    "two condition lines": PLAIN.replace(" and custom", "\n    condition: custom"),
    "a line that starts with and": PLAIN.replace(" and custom", "\n    and custom"),
    "and below the size": PLAIN.replace(" and custom", "").replace("50%", "50%\n    and custom"),
    "a line that ends with and": PLAIN.replace(" and custom", " and\n    custom"),
    "a break in a comparison": PLAIN.replace(" > 20", " >\n 20").replace(" crosses", "\n crosses"),
    "a break in brackets": PLAIN.replace("EMA(200)", "EMA(\n 300\n - 100\n)"),
    "a value below its key": FLUSH.replace("condition: ", "condition:\n").replace("loss: ", "loss:\n"),
    "a regime filter": PLAIN.replace(" and custom", "") + "regime_filter:\n    condition: custom",
    "an alert": PLAIN.replace("exit:", 'alert:\n    message: "Buy: now"\n    condition: x\nexit:'),
    "an alert with no indent": FLUSH.replace("exit:", "alert:\nmessage: hi\nwebhook:\nexit:"),
    "a literal for the param": PLAIN.replace("EMA(fast)", "EMA(20)").replace("> 20", "> 10 + 10"),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_same_rule(name):
    rule, plain = parse(LAYOUTS[name]), parse(PLAIN)
    assert fingerprint(rule, dict.fromkeys(rule.defaults, 35)) == fingerprint(plain, {"fast": 35})
    assert (rule.asset, rule.timeframe, rule.capital, rule.variants) == ("ETHUSDT", "1h", 5000, 12)


@pytest.mark.parametrize("header", ['"Rule #1 // x" # "c"', "'Rule #1 // x'", "\u201cRule #1 // x\u201d version 1.0"])
def test_a_comment_mark_inside_the_name_is_part_of_it(header):
    assert parse(EXAMPLE.replace('"Minimal"', header)).name == "Rule #1 // x"


def test_root_fields_are_optional():
    rule = parse(EXAMPLE)
    assert (rule.asset, rule.timeframe, rule.capital, rule.params, rule.notes) == (None, None, 10_000, (), ())


def test_an_alert_is_noted():
    assert [note.code for note in parse(LAYOUTS["an alert"]).notes] == ["script.alert_ignored"]
