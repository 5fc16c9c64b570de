"""A stored script keeps its meaning when the language gains a word that the script uses as a name."""

import hashlib
from dataclasses import replace

import pytest

from arenalab.indicators import TABLE
from arenalab.ir.expr import COLUMNS, MATHS, Expr, Op, column, number
from arenalab.ir.fingerprint import fingerprint
from arenalab.languages.arena import expressions, layout, names, parser

ADDITIONS = {
    "column": lambda patch, word: patch.setattr(expressions, "COLUMNS", (*COLUMNS, word)),
    "indicator": lambda patch, word: patch.setitem(TABLE, word.upper(), replace(TABLE["TR"], name=word.upper())),
    "keyword": lambda patch, word: patch.setitem(expressions.KEYWORD_FORMS, word, lambda reader, at: number(7)),
    "operator": lambda patch, word: patch.setitem(expressions._INFIX, word, Op.ADD),
    "section": lambda patch, word: patch.setattr(layout, "SECTIONS", (*layout.SECTIONS, word)),
    "root field": lambda patch, word: patch.setattr(layout, "ROOT_FIELDS", (*layout.ROOT_FIELDS, word)),
}
SCRIPTS = [
    "let:\n {word}: SMA(5)\nentry:\n condition: close > {word} and {word}[1] < -{word}",
    "let:\n a: {upper} + 1\n {word}: SMA(5)\nentry:\n condition: a > {title}",
    "let:\n {title}: close > open\nentry:\n condition: not {word} or\n {upper}",
    "let:\n{word}: SMA(5)\nentry:\ncondition: close > {word}",
    "params:\n{word}: min=3 max=9\nentry:\ncondition: close > SMA({upper})\nexit:\ntimeout: {word} bars",
    "params:\n {word}:\n  min=3 max=9\nentry:\n condition: close > SMA({word})",
    "params:\n {word}: min=3 max=9\nentry:\n condition: close > SMA(3)",
]


def parse(body):
    """Parse past the cache, so that a changed language is seen and leaves nothing behind."""
    return parser._parse.__wrapped__(f'strategy "x"\n{body}')


def meanings(word):
    rules = (parse(script.format(word=word, upper=word.upper(), title=word.title())) for script in SCRIPTS)
    return [(fingerprint(rule, dict.fromkeys(rule.defaults, 4)), rule.variants) for rule in rules]


@pytest.mark.parametrize("addition", ADDITIONS)
@pytest.mark.parametrize("word", ["var", "if", "month", "entry_price"])
def test_a_scripts_name_wins_over_a_later_word(addition, word, monkeypatch):
    expected = meanings("any_name")
    ADDITIONS[addition](monkeypatch, word)
    assert meanings(word) == expected


def test_a_scripts_name_wins_over_a_later_function_which_can_still_be_called(monkeypatch):
    expected = meanings("any_name")
    monkeypatch.setitem(MATHS, Op.FLOOR, 1)
    assert meanings("floor") == expected
    rule = parse("let:\n floor: floor(low)\nentry:\n condition: floor > 1")
    assert rule.long.entry.args[0] == Expr(Op.FLOOR, (column("low"),))


@pytest.mark.parametrize(
    ("addition", "written", "meant"),
    [
        ("column", "later", column("later")),
        ("indicator", "later", Expr(Op.CALL, name="LATER")),
        ("keyword", "later", number(7)),
        ("operator", "low later 1", Expr(Op.ADD, (column("low"), number(1)))),
    ],
)
def test_a_later_word_works_where_the_script_has_no_such_name(addition, written, meant, monkeypatch):
    ADDITIONS[addition](monkeypatch, "later")
    assert parse(f"entry:\n condition: {written} > high").long.entry.args[0] == meant


def test_a_later_section_can_follow_the_lets(monkeypatch):
    ADDITIONS["section"](monkeypatch, "orders")
    fields = layout.read_layout('strategy "x"\nlet:\n a: 1\norders:\n b: 2').fields
    assert [(field.section, field.key) for field in fields] == [("let", "a"), ("orders", "b")]


def test_an_original_indicator_wins_over_a_name_in_another_case():
    entry = parse("let:\n obv: low\nentry:\n condition: obv > OBV").long.entry
    assert entry.args == (column("low"), Expr(Op.CALL, name="OBV"))


def test_the_frozen_word_lists_never_change():
    assert " ".join(sorted(names.RESERVED)) == (
        "and close crosses dayofweek high hl2 hlc3 hour low minute not ohlc4 open or price regime volume"
    )
    assert " ".join(sorted(layout.ORIGINAL_KEYS)) == (
        "asset capital entry exit let params public regime_filter short_entry short_exit tags timeframe"
    )
    assert TABLE.keys() >= names.ORIGINAL_INDICATORS
    assert hashlib.sha256(" ".join(sorted(names.ORIGINAL_INDICATORS)).encode()).hexdigest()[:16] == "48f02547bf2a06c4"
