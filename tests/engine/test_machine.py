"""The register machine: its instructions, its histories, and the named end of a run that goes wrong."""

import math
from dataclasses import replace

import pytest

from arenalab.core.bars import Costs
from arenalab.core.errors import Code, LabError
from arenalab.engine.run import Engine
from arenalab.ir.expr import column
from arenalab.ir.program import BrokerSettings, Command, Do, Term, TradeField
from arenalab.ir.program_builder import Builder, above, at_least
from arenalab.languages.arena.parser import parse
from tests.support.bars import candles

ACCOUNT = parse('strategy "x"\ncapital: 1000000\nentry:\n condition: close > 0')
NAN, UNDEFINED = math.nan, -99.0


def run(code, first=0, **settings):
    program = code.finish(BrokerSettings(**settings))
    (replay,) = Engine(ACCOUNT, candles(*range(10, 16)), first, Costs(0, 0, 0.01, 1e-6), program=program).replay([{}])
    return replay


def values(code, value, **options):
    """What a register holds at each close but the last, read from the quantity of an order that it sizes."""
    qty = code.compute(Do.ADD, code.compute(Do.OR_ELSE, value, UNDEFINED), 100)
    code.order(Command.ORDER, id=0, direction=1, qty=qty)
    return [round(each.qty - 100, 4) for each in run(code, **options).trades()]


@pytest.mark.parametrize(
    ("do", "x", "y", "result"),
    [
        *[(Do.DIVIDE, 1, 0, NAN), (Do.REMAINDER, -7, 3, -1), (Do.POWER, 2, 3, 8), (Do.POWER, NAN, 0, NAN)],
        *[(Do.MIN, NAN, 1, NAN), (Do.MAX, 1, NAN, NAN), (Do.ROUND, -2.5, 0, -3), (Do.TRUNCATE, -2.7, 0, -2)],
        *[(Do.CEIL, 2.1, 0, 3), (Do.SQRT, -1, 0, NAN), (Do.LOG, 0, 0, NAN), (Do.LOG10, 100, 0, 2), (Do.EXP, 0, 0, 1)],
        *[(Do.SIN, 1, 0, 0.8415), (Do.COS, 1, 0, 0.5403), (Do.TAN, 1, 0, 1.5574), (Do.ASIN, 1, 0, 1.5708)],
        *[(Do.ACOS, 1, 0, 0), (Do.ATAN, 1, 0, 0.7854), (Do.ABOVE, 1e-11, 0, 0), (Do.EXCEEDS, 1e-11, 0, 1)],
        *[(Do.DIFFERS, NAN, 0, 0), (Do.EQUALS, 1e-11, 0, 1), (Do.NOT, NAN, 0, 1), (Do.OR, NAN, -2, 1)],
    ],
)
def test_an_operation(do, x, y, result):
    code = Builder()
    assert values(code, code.compute(do, x, y))[0] == pytest.approx(
        UNDEFINED if math.isnan(result) else result, abs=2e-4
    )


def test_a_loop_reads_earlier_bars():
    code = Builder()
    total, back, again = code.assign(code.variable(), 0), code.assign(code.variable(), 0), code.label()
    code.place(again)
    code.compute(Do.ADD, total, code.back(column("close"), back), into=total)
    code.jump(again, only_if=code.compute(Do.ABOVE, 2, code.compute(Do.ADD, back, 1, into=back)))
    assert values(code, total) == [UNDEFINED, 21, 23, 25, 27]


def test_a_history_moves_on_only_where_it_is_given_a_value_and_fills_during_the_warm_up():
    code = Builder()
    history = code.history(2)
    with code.when(code.compute(Do.NOT, code.compute(Do.REMAINDER, Term.BAR, 2))):
        code.remember(history, column("close"))
    assert values(code, code.look_up(Do.RECALL, history, 1), first=1, warms_up=True) == [UNDEFINED, 10, 10, 12]


def test_a_program_reads_its_trades():
    code = Builder()
    price = code.look_up(Do.OPEN_TRADE, TradeField.ENTRY_PRICE, code.compute(Do.SUBTRACT, Term.OPEN_TRADES, 1))
    assert values(code, price) == [UNDEFINED, 11, 12, 13, 14]
    code = Builder()
    code.order(Command.CLOSE)
    assert values(code, code.look_up(Do.CLOSED_TRADE, TradeField.EXIT_PRICE, 0)) == [UNDEFINED, UNDEFINED, 12, 12, 12]


def endless(code):
    again = code.label()
    code.place(again)
    code.jump(again)


def orders_without_end(code, **level):
    count, again = code.assign(code.variable(), 0), code.label()
    code.place(again)
    code.order(Command.ORDER, id=code.compute(Do.ADD, count, 1, into=count), direction=1, qty=1, **level)
    with code.when(above(1500 if level else 900, count)):
        code.jump(again)


def too_far_back(code):
    history = code.history(2)
    code.remember(history, 1)
    with code.when(at_least(Term.BAR, 3)):
        code.look_up(Do.RECALL, history, 2)


@pytest.mark.parametrize(
    ("write", "error", "words"),
    [
        (endless, Code.OVER_BUDGET, "Line 7: Loops took more than 10,000,000 steps"),
        (lambda code: orders_without_end(code, limit=1), Code.OVER_BUDGET, "1,000 orders were waiting"),
        (orders_without_end, Code.OVER_BUDGET, "2,000 trades were open"),
        (lambda code: code.back(column("close"), -1), Code.RUN_FAILED, "Line 7: An offset was negative"),
        (too_far_back, Code.RUN_FAILED, "further back than is kept"),
        (lambda code: code.fail("No such bar."), Code.RUN_FAILED, "Line 7: No such bar."),
    ],
)
def test_a_run_that_goes_wrong_ends_with_a_named_error(write, error, words):
    code = Builder()
    code.line = 7
    write(code)
    with pytest.raises(LabError) as caught:
        run(code)
    assert caught.value.code is error and words in caught.value.message


@pytest.mark.parametrize(
    "wrong", [(Do.COPY, Term.EQUITY, 0, 0), (Do.JUMP, 9, 0, 0), (Do.LOAD, 30, 0, 0), (Do.ADD, 30, 99, 0)]
)
def test_a_wrong_operand_never_reaches_the_machine(wrong):
    with pytest.raises(ValueError, match="wrong operand"):
        replace(Builder().finish(), registers=40, code=(wrong, (Do.END, 0, 0, 0)))
