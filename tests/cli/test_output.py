"""What a person reads: help, views and hints."""

import json
import re
import shlex
from dataclasses import fields

import pytest
from pydantic import TypeAdapter

from arenalab import Lab
from arenalab.api.results import Result
from arenalab.cli import views
from arenalab.cli.commands import COMMANDS, GROUPS, OWNERS, find_operation
from arenalab.cli.hints import command_line, in_command_terms
from arenalab.cli.main import build_app
from arenalab.cli.terminal import Output
from arenalab.core.errors import Note
from arenalab.core.units import figures
from arenalab.judge.models import Gate
from arenalab.stats.events import Horizon
from arenalab.stats.metrics import Metrics, Performance

TOOL_NAME = re.compile("|".join(name for name in OWNERS if "_" in name))


def cells(text, label):
    """The rest of the table row that begins with `label`."""
    return re.split(r"\s{2,}", re.search(rf"(?m)^{re.escape(label)}\s{{2,}}(.*)", text)[1])


def test_the_help_groups_the_commands_by_task(cli):
    places = [re.search(rf"(?m)^\S+ {heading} ", cli("--help").out).start() for heading in GROUPS]
    assert places == sorted(places)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_help_names_no_tool_and_its_examples_parse(cli, name):
    command, shown = COMMANDS[name], cli(*name.split(), "--help").out
    assert not TOOL_NAME.search(shown)
    assert f"arenalab {command.examples[0]}" in shown
    for example in command.examples:
        assert example.startswith(name)
        build_app().parse_args(shlex.split(example.partition(" > ")[0]), exit_on_error=False)
    if command.operation:
        assert {*command.option_help, *command.positional} <= set(find_operation(command.operation).model.model_fields)


@pytest.mark.parametrize(
    "words",
    [
        "data list",
        "data set DEMO_IBM:1d --fee-bps 6",
        "validate example:turtle",
        "backtest example:rsi2 --datasets DEMO_IBM,DEMO_MSFT",
        "sweep example:turtle --dataset DEMO_IBM",
        "prove example:turtle --dataset PLANTED --dry-run",
        "prove example:turtle --dataset PLANTED",
        "prove example:rsi2 --datasets DEMO_AAPL,DEMO_IBM,DEMO_MSFT",
        "export --script example:turtle --dataset DEMO_IBM",
        "pattern close>open DEMO_IBM --horizons 1,2,3,5,8,13,21,34",
        "backtest example:turtle --dataset NOPE",
    ],
)
def test_output_is_ascii_in_80_columns_and_names_no_tool(cli, home, words):
    ran = cli(*words.split())
    lines = [line for line in (ran.out + ran.err).splitlines() if str(home) not in line and line[:5] != "Next:"]
    assert lines
    assert [line for line in lines if len(line) > 80 or not line.isascii() or TOOL_NAME.search(line)] == []


def test_a_proof_leads_with_its_verdict_and_shows_the_figures_of_its_json(cli):
    words = ("prove", "example:turtle", "--dataset", "PLANTED:1d")
    proof, shown = cli.json(*words), cli(*words).out
    assert shown.startswith(proof["verdict"].upper())
    runs = [part for name in ("training", "sealed") for part in (proof[name], proof[f"{name}_period"]["buy_and_hold"])]
    assert cells(shown, "Largest drawdown") == [f"{100 * run['max_drawdown']:.1f}%" for run in runs]
    assert len(re.findall(r"  (?:pass|FAIL)  ", shown)) == len(proof["gates"])
    assert proof["report_file"] in shown
    assert f"Next: arenalab export {proof['proof_id']}" in shown


def test_a_gate_or_a_warning_that_no_view_knows_is_printed(home, capsys):
    gates = [
        Gate(name="moon_phase", passed=False, value=0.25, threshold=0.5, meaning="It works by day too."),
        Gate(name="significance", passed=False, value=3.199, threshold=3.2, meaning=""),
    ]
    changes = {"gates": gates, "reasons": ["moon_phase: it is dark."], "warnings": [Note("run.new", "Take care.")]}
    views.show_result(Output(), Lab(home).prove_sandbox_script("example:turtle", "NOISE").model_copy(update=changes))
    shown = capsys.readouterr().out
    assert cells(shown, "Moon phase *") == ["FAIL", "0.25", "0.50"]
    assert cells(shown, "Sealed score") == ["FAIL", "just under 3.20", "at least 3.20"]
    for text in ("It works by day too.", "Moon phase: it is dark.", "Take care. [run.new]"):
        assert text in shown


def test_a_result_with_no_view_is_printed(capsys):
    class Novel(Result, frozen=True):
        open_orders: int = 0
        fills: tuple[dict[str, float], ...] = ({"price": 1.5},)
        orders_file: str = "/a folder/orders.csv"

    views.show_result(Output(), Novel(summary="It is done.", next=[]))
    expected = "It is done.\n\nOpen orders: 0\n\nFills\n  - price 1.5\n\nOrders: /a folder/orders.csv\n"
    assert capsys.readouterr().out == expected


def test_a_sweep_is_printed_whole_however_long_or_wide(cli, tmp_path):
    names = [f"a_rather_long_name_{number}" for number in range(3)]
    params = "".join(f"    {name}: min=2 max=10 step=2\n" for name in names)
    condition = f"SMA({names[0]}) > SMA({names[1]} + {names[2]})"
    (tmp_path / "rule").write_text(f'strategy "Wide"\nparams:\n{params}entry:\n    condition: {condition}\n', "utf-8")
    words = ("sweep", tmp_path / "rule", "--dataset", "NOISE", "--top", 125)
    assert len(cli.json(*words)["top"]) < 125
    assert cli(*words).out.count(f"{names[0]}=") >= 125


@pytest.mark.parametrize(
    ("command", "message", "expected"),
    [
        ("sweep", "Call list_sandbox_datasets.", "Run `arenalab data list`."),
        ("sweep", "import_sandbox_dataset adds one.", "`arenalab data import` adds one."),
        ("prove", "Send dry_run=true, and leave out fee_bps.", "Send --dry-run, and leave out --fee-bps."),
        ("data import", "Or give bad_rows=drop.", "Or give --bad-rows drop."),
        ("export", "Pass proof_id or script.", "Pass PROOF_ID or --script."),
        ("export", "compare_tradingview_trades takes `utc_offset`.", "`arenalab compare` takes --utc-offset."),
        ("prove", "Use abandon_autoresearch.", "Use `arenalab abandon`."),
        ("backtest", "The start of the dataset is at the end.", None),
        ("backtest", "Unknown name 'fee_bps' in /start_here/fee_bps.csv or C:\\get_proof.", None),
        ("connect", "Ask it to call start_here.", None),
    ],
)
def test_hints_name_commands_and_flags_and_leave_other_words_alone(command, message, expected):
    assert in_command_terms(message, COMMANDS[command]) == (expected or message)


def test_a_call_is_offered_only_as_the_command_that_makes_it():
    call = {"tool": "compare_tradingview_trades", "arguments": {"path": "a.csv", "export_id": "export_1"}}
    assert command_line(call) == "arenalab compare export_1 a.csv"
    assert command_line({"tool": "run_autoresearch", "arguments": {"session_id": "session_1"}}) is None
    assert command_line({"tool": "show_chart", "arguments": {"dataset": "A", "script": "a\nb"}}) is None


@pytest.mark.parametrize("model", [Performance, Metrics, Horizon])
def test_every_figure_has_a_unit_that_stays_out_of_the_schema(model):
    assert list(figures(model)) == [field.name for field in fields(model)]
    properties = TypeAdapter(model).json_schema()["properties"]
    assert {key for each in properties.values() for key in each} <= {"title", "type", "anyOf"}
    assert "Unit" not in json.dumps(properties)
