"""Every table that a pass looks things up in is complete. mypy checks the passes that use `match`."""

import pytest

from arenalab.indicators.table import TABLE, formula
from arenalab.ir.arithmetic import OPERATIONS
from arenalab.ir.expr import COLUMNS, MATHS, MIRRORED, RESULT_KINDS, Expr, Kind, Op, column, number
from arenalab.ir.position import POSITION_TERMS
from arenalab.ir.rule import Measure
from arenalab.languages.arena.readback_orders import UNIT_WORDS
from arenalab.languages.arena.writer import AMOUNT_FORMS
from arenalab.passes.lint import COLUMN_RANGES, SIGNS
from arenalab.passes.scale import COLUMN_SCALES, share_of_price


@pytest.mark.parametrize(
    ("table", "keys"),
    [
        (RESULT_KINDS, Op),
        (COLUMN_SCALES, (*COLUMNS, *POSITION_TERMS)),
        (COLUMN_RANGES, (*COLUMNS, *POSITION_TERMS)),
        (SIGNS, MIRRORED),
        (UNIT_WORDS, Measure),
        (AMOUNT_FORMS, Measure),
    ],
)
def test_a_table_has_every_key(table, keys):
    assert set(table) == set(keys)


def test_every_operation_that_can_be_constant_has_its_arithmetic():
    constant = {op for op in Op if Expr(op, (number(1),)).kind is Kind.CONSTANT}
    leaves = {Op.NUMBER, Op.PARAM, Op.INVALID}
    only_on_series = {Op.HISTORY, Op.HTF, Op.ON, Op.LONGER, Op.CLOSED, Op.CHOOSE, Op.APPLIED}
    assert set(MATHS) <= set(OPERATIONS) == constant - leaves - only_on_series


def test_an_unknown_column_is_not_taken_for_a_price():
    with pytest.raises(KeyError, match="added_later"):
        share_of_price(column("added_later"), {})


def test_a_public_indicator_must_state_its_unit_and_a_formula_the_role_of_each_argument():
    with pytest.raises(TypeError, match="must state its unit"):
        formula("ADDED_LATER(n)", "SMA(n)", "")
    with pytest.raises(KeyError, match="window"):
        formula("added_later(window)", "SMA(window)", "")
    assert not {"ADDED_LATER", "added_later"} & TABLE.keys()
