"""The table of a proof's gates."""

from rich.text import Text

from arenalab.cli.terminal import Output, Row
from arenalab.cli.views.formats import Fields
from arenalab.judge.models import Gate
from arenalab.report.gate_rows import gate_rows


def show_gates(output: Output, result: Fields) -> None:
    """The gates that were run. Where the two numbers do not explain a gate's outcome, a note follows."""
    gates = gate_rows([Gate(**gate) for gate in result["gates"]], result["pbo"], result["loss_share"])
    run = [gate for gate in gates if gate.passed is not None]
    outcomes = {True: Text("pass", "green"), False: Text("FAIL", "bold red")}
    rows: list[Row] = [
        [gate.title + " *" * bool(gate.note), outcomes[bool(gate.passed)], gate.value, gate.needed] for gate in run
    ]
    output.table(["Gate", "Result", "Value", "Needed"], rows, text_columns=2)
    footnotes = [f"* {gate.title}: {gate.note}" for gate in run if gate.note]
    if skipped := len(gates) - len(run):
        footnotes.append(f"The {skipped} gates on the sealed bars were not run.")
    output.paragraph("\n".join(footnotes))
