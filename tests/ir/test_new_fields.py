"""No field of a rule is overlooked, and a field added later leaves every stored hash as it is."""

from dataclasses import dataclass, field, fields, make_dataclass, replace

import pytest

from arenalab.ir.expr import Expr, Op, column, number
from arenalab.ir.fingerprint import RULE_LABELS, fingerprint, shape_of, variant_hashes
from arenalab.ir.grid import Grid
from arenalab.ir.rule import Amount, Measure, Rule, ScaleOut, Side
from arenalab.languages.arena.parser import parse
from arenalab.languages.arena.readback import read_back
from arenalab.languages.arena.writer import frozen, script_of

RULE = parse('strategy "x"\nentry:\n condition: close > open\nexit:\n stop_loss: 2%')
FALLING = Expr(Op.BELOW, (column("close"), column("open")))
TICKS = Amount(number(5), Measure.TICKS)
SIDE_CHANGES = {  # another value for each field, and whether it changes the shape: numbers and switches do not
    "entry": (FALLING, True),
    "size": (Amount(number(2), Measure.UNITS), True),
    "exit": (FALLING, True),
    "stop_loss": (TICKS, True),
    "take_profit": (TICKS, True),
    "trailing_stop": (TICKS, True),
    "arm_next_bar": (True, False),
    "timeout": (number(3), True),
    "cooldown": (number(3), False),
    "signal_exit": (True, False),
    "limit": (column("low"), True),
    "stop": (column("high"), True),
    "valid": (number(3), True),
    "entry_at_close": (True, True),
    "exit_at_close": (True, True),
    "stop_at": (column("low"), True),
    "target_at": (column("high"), True),
    "breakeven": (TICKS, True),
    "scale_outs": ((ScaleOut(number(50), TICKS),), True),
    "flat_at": (955, True),
}
AMOUNT_CHANGES = {"value": (number(3), False), "measure": (Measure.PRICE, True)}
RULE_CHANGES = {"long": (replace(RULE.long, exit=FALLING), True), "short": (RULE.long, True), "capital": (5.0, False)}
RULE_CHANGES |= {"leverage": (2.0, True), "pyramiding": (3, True), "max_entries_per_day": (1, True)}
NEEDS = {  # the fields without which a script cannot set another
    "limit": {"valid": number(1)},
    "stop": {"valid": number(1)},
    "valid": {"limit": column("low")},
    "exit_at_close": {"exit": FALLING},
}


@dataclass(frozen=True)
class Target:
    distance: Amount
    share: float = 1.0


def hashes(rule):
    return fingerprint(rule, rule.defaults), int(variant_hashes(Grid.single(rule))[0]), shape_of(rule)


def with_side(**changes):
    return replace(RULE, long=replace(RULE.long, **changes))


def extended(part, default=None, **values):
    """`part` as an instance of a subclass that has two more fields, `extra` and `other`."""
    added = [(name, object, field(default=default)) for name in ("extra", "other")]
    return make_dataclass("Extended", added, bases=(type(part),), frozen=True)(**vars(part), **values)


EXTENDED = {
    "rule": lambda **values: extended(RULE, **values),
    "side": lambda **values: replace(RULE, long=extended(RULE.long, **values)),
    "amount": lambda **values: with_side(stop_loss=extended(RULE.long.stop_loss, **values)),
}
CHANGED = {
    **{
        name: (with_side(**{name: value}, **NEEDS.get(name, {})), shape)
        for name, (value, shape) in SIDE_CHANGES.items()
    },
    **{name: (replace(RULE, **{name: value}), shape) for name, (value, shape) in RULE_CHANGES.items()},
    **{
        name: (with_side(stop_loss=replace(RULE.long.stop_loss, **{name: value})), shape)
        for name, (value, shape) in AMOUNT_CHANGES.items()
    },
}


@pytest.mark.parametrize(
    ("owner", "covered"), [(Side, SIDE_CHANGES), (Amount, AMOUNT_CHANGES), (Rule, [*RULE_CHANGES, *RULE_LABELS])]
)
def test_every_field_has_a_case_here(owner, covered):
    assert {each.name for each in fields(owner)} == set(covered)


@pytest.mark.parametrize("name", CHANGED)
def test_each_field_reaches_the_hashes_the_read_back_and_the_written_script(name):
    rule, changes_shape = CHANGED[name]
    assert [new != old for new, old in zip(hashes(rule), hashes(RULE), strict=True)] == [True, True, changes_shape]
    without = with_side(**NEEDS.get(name, {}))
    assert hashes(rule)[0] != hashes(without)[0] and read_back(rule) != read_back(without)
    assert hashes(parse(script_of(rule))) == hashes(rule)


def test_labels_reach_no_hash():
    other = parse(
        'strategy "y"\nasset: A\ntimeframe: 1d\nparams:\n n: min=7 max=9\nlet:\n a: SMA(7)\nentry:\n condition: low > a'
    )
    for name in RULE_LABELS:
        assert getattr(other, name) != getattr(RULE, name)
    assert hashes(replace(RULE, **{name: getattr(other, name) for name in RULE_LABELS})) == hashes(RULE)


@pytest.mark.parametrize("owner", EXTENDED)
@pytest.mark.parametrize("default", [None, False, 1, "market", ()])
def test_a_new_field_at_its_default_changes_nothing(owner, default):
    assert hashes(EXTENDED[owner](default=default)) == hashes(RULE)


@pytest.mark.parametrize("owner", EXTENDED)
def test_each_value_of_a_new_field_is_another_rule(owner):
    values = [0, True, 2.5, "limit", "stop", FALLING, TICKS, (), (TICKS,), Target(TICKS), Target(TICKS, 0.5)]
    rules = [EXTENDED[owner](**{name: value}) for name in ("extra", "other") for value in values]
    fingerprints, variants, shapes = zip(*map(hashes, [RULE, *rules]), strict=True)
    assert len(set(fingerprints)) == len(set(variants)) == len(rules) + 1
    assert shapes[0] not in shapes[1:]


def test_a_param_inside_a_new_field_hashes_as_its_value():
    params = parse('strategy "x"\nparams:\n n: min=1 max=3\nentry:\n condition: low > SMA(n)').params
    distance = Expr(Op.PARAM, name="n")
    rule = replace(EXTENDED["side"](extra=(Target(Amount(distance, Measure.TICKS)),)), params=params)
    assert distance in rule.expressions()
    written_out = [hashes(frozen(rule, {"n": n})) for n in (1, 2, 3)]
    swept = variant_hashes(Grid.whole(rule)).tolist()
    assert written_out == [(fingerprint(rule, {"n": n}), swept[n - 1], shape_of(rule)) for n in (1, 2, 3)]
    assert len(set(swept)) == 3


def test_a_value_with_no_canonical_form_is_an_error():
    with pytest.raises(TypeError, match="frozenset cannot be part of a fingerprint"):
        hashes(EXTENDED["side"](extra=frozenset("ab")))
