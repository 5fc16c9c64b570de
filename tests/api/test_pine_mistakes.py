"""What a trader's slips in a Pine strategy are answered with: a line, and what to do."""

import pytest

from arenalab import Lab
from arenalab.core.errors import Code, LabError
from tests.support.pine_values import script

TRADES = 'if close > open\n    strategy.entry("L", strategy.long)\nelse\n    strategy.close("L")'
DAILY = "DEMO_IBM:1d"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("home"), reports=False)


def refusal(lab, body, **arguments):
    with pytest.raises(LabError) as caught:
        lab.run_sandbox_backtest(script(body), DAILY, **arguments)
    return caught.value


def warnings(lab, text, **arguments):
    return {each.code: each.message for each in lab.run_sandbox_backtest(text, DAILY, **arguments).warnings}


def requesting(*bars):
    lines = [f"x{at} = request.security({each}, close)" for at, each in enumerate(bars)]
    return "\n".join([*lines, 'strategy.entry("L", strategy.long, when = x0 > x1)'])


def test_each_request_for_shorter_bars_is_refused_on_its_line(lab):
    error = refusal(lab, requesting('syminfo.tickerid, "5"', 'syminfo.tickerid, "60"'))
    assert error.code is Code.UNSUPPORTED
    assert [(each["line"], each["message"].split()[2]) for each in error.details["problems"]] == [(3, "5m"), (4, "1h")]


def test_all_the_symbols_with_no_dataset_are_named_at_once(lab):
    error = refusal(lab, requesting('"AMEX:SPY", "D"', '"NASDAQ:QQQ", "D"'))
    assert error.message.startswith("Line 4: request.security reads QQQ:1d")
    assert error.message.endswith("also needs SPY:1d.")


def test_an_input_cannot_be_set_by_both_its_name_and_its_title(lab):
    error = refusal(lab, f'n = input.int(5, "Length")\n{TRADES}', params={"n": 6, "Length": 7})
    assert "set twice" in error.message


def test_a_pivot_cannot_look_at_fewer_than_no_bars(lab):
    error = refusal(lab, 'strategy.entry("L", strategy.long, when = not na(ta.pivotlow(3, -1)))')
    assert (error.code, error.message[:7]) == (Code.RUN_FAILED, "Line 3:")


def test_a_script_with_no_entry_is_told_so(lab):
    assert "never calls strategy.entry" in warnings(lab, script("plot(close)"))["run.no_trades"]


def test_a_default_size_that_hides_the_return_is_pointed_out(lab):
    assert "pine.tiny_size" in warnings(lab, script(TRADES))
    assert "pine.tiny_size" not in warnings(lab, script(TRADES), properties={"initial_capital": 1000})


def test_a_variable_that_is_taken_for_a_setting_is_pointed_out(lab):
    text = script(f"strategy.initial_capital = 500\n{TRADES}", 4) + "Expand (7 lines)\n"
    assert warnings(lab, text)["pine.ignored_setting"].startswith("Line 3:")
