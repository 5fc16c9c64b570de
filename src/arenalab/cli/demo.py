"""`arenalab demo`: one rule judged on a real share, on noise and on a planted trend."""

import tempfile
from collections.abc import Sequence

from rich.text import Text

from arenalab.api.lab import Lab
from arenalab.api.tools.guide import SAMPLE, SAMPLE_DATASET
from arenalab.cli import terminal
from arenalab.cli.views import formats
from arenalab.cli.views.formats import Fields
from arenalab.cli.views.proofs import VERDICT_STYLES
from arenalab.clients.known import CLIENTS
from arenalab.core.notices import DISCLAIMER
from arenalab.core.units import Unit
from arenalab.report.gate_rows import with_gate_title

_MARKETS = {
    SAMPLE_DATASET: "a real share: Apple, daily, 2000 to 2013",
    "NOISE:1d": "a random walk, with nothing to find",
    "PLANTED:1d": "a random walk with trends planted in it",
}


def run_demo(as_json: bool) -> None:
    """Judge the sample rule on each market in a scratch home, export the last proof, and print what came out."""
    home = tempfile.mkdtemp(prefix="arenalab-demo-")  # kept, since the user will want to open its files
    with terminal.progress_bar() as progress:
        lab = Lab(home, progress=progress)
        proofs = []
        for dataset in _MARKETS:  # as a user would: explore first, then prove
            lab.call("run_sandbox_sweep", {"script": SAMPLE, "dataset": dataset, "top": 1})
            proofs.append(lab.call("prove_sandbox_script", {"script": SAMPLE, "dataset": dataset}))
        pine_file = lab.export_sandbox_pine(proofs[-1]["proof_id"]).pine_file
    if as_json:
        files = {"report_file": proofs[-1]["report_file"], "pine_file": pine_file}
        terminal.print_json(
            {"summary": "The demo ran in a scratch home.", "home": home, "proofs": proofs, **files, "next": []}
        )
    else:
        _show(proofs, pine_file)


def _show(proofs: Sequence[Fields], pine_file: str) -> None:
    output = terminal.Output()
    output.headline(
        f"One rule was judged on {len(proofs)} markets. On each, the judge took the best of its "
        f"{proofs[0]['variants']} variants on the training bars, and asked whether that is more than luck."
    )
    output.verbatim("\n".join(f"    {line}".rstrip() for line in SAMPLE.splitlines()))
    headings = [
        "Dataset",
        "Verdict",
        "Training:\nrule",
        "Training:\nbuy-and-hold",
        "Sealed:\nrule",
        "Sealed:\nbuy-and-hold",
    ]
    output.headline("Verdicts and net returns")
    output.table(headings, map(_row, proofs), text_columns=2)
    for proof in proofs:
        heading = f"{proof['dataset']} ({_MARKETS[proof['dataset']]}): {proof['verdict']}"
        reasons = map(with_gate_title, proof["reasons"])
        output.bullets(heading, reasons, VERDICT_STYLES[proof["verdict"]])
    output.paragraph(DISCLAIMER, "dim")
    reports = {f"Report on {proof['dataset']}": proof["report_file"] for proof in proofs}
    output.links({**reports, f"Pine for {proofs[-1]['dataset']}": pine_file})
    output.bullets(
        "Next",
        [
            "Write a rule of your own: `arenalab guide` has the steps and the syntax.",
            f"Or let an AI do it: run `arenalab connect CLIENT`, where CLIENT is one of {', '.join(CLIENTS)}.",
        ],
    )


def _row(proof: Fields) -> terminal.Row:
    """A proof's verdict, and the net returns of the rule and of buy-and-hold in each period that was run."""
    runs = [proof["training"], proof["training_period"]["buy_and_hold"]]
    if proof["sealed"]:
        runs += [proof["sealed"], proof["sealed_period"]["buy_and_hold"]]
    returns = [formats.number(run["net_return"], Unit.RETURN) for run in runs]
    verdict = Text(proof["verdict"], VERDICT_STYLES[proof["verdict"]])
    return [proof["dataset"], verdict, *returns, *([] if proof["sealed"] else ["not run", "not run"])]
