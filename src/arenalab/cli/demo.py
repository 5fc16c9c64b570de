"""`arenalab demo`: one rule judged on a real share, on noise and on a planted edge."""

import tempfile

from arenalab.api.lab import Lab
from arenalab.api.tools.guide import SAMPLE, SAMPLE_DATASET
from arenalab.cli import terminal
from arenalab.clients.known import CLIENTS
from arenalab.core.notices import DISCLAIMER, percent

_MARKETS = {
    SAMPLE_DATASET: "a real share: Apple, daily, 2000 to 2013",
    "NOISE:1d": "a random walk, with nothing to find",
    "PLANTED:1d": "a random walk with a real trend planted in it",
}
_COLOURS = {"survives": "bold green", "mirage": "bold red", "inconclusive": "bold yellow"}


def run_demo(as_json: bool) -> None:
    home = tempfile.mkdtemp(prefix="arenalab-demo-")  # kept, since the user will want to open its files
    say = (lambda *said: None) if as_json else terminal.say
    say("The rule, in ArenaScript:", "bold")
    say(SAMPLE)
    proofs = []
    for dataset, nature in _MARKETS.items():
        with terminal.watching() as progress:
            lab = Lab(home, progress=progress)
            sweep = lab.call("run_sandbox_sweep", {"script": SAMPLE, "dataset": dataset, "top": 1})
            proof = lab.call("prove_sandbox_script", {"script": SAMPLE, "dataset": dataset})
        proofs.append(proof)
        best, held = sweep["top"][0]["metrics"], sweep["buy_and_hold"]
        say(f"{dataset} ({nature})", "bold")
        say(
            f"  The best of {sweep['variants']} variants made {percent(best['net_return'])} on training bars "
            f"in {best['trades']} trades (buy-and-hold: {percent(held['net_return'])})."
        )
        say(f"  Verdict: {proof['verdict']}", _COLOURS[proof["verdict"]])
        say("".join(f"  - {reason}\n" for reason in proof["reasons"]))
    export = Lab(home).export_sandbox_pine(proofs[-1]["proof_id"])
    if as_json:
        files = {"report_file": proofs[-1]["report_file"], "pine_file": export.pine_file}
        terminal.print_json(
            {"summary": "The demo ran in a scratch home.", "home": home, "proofs": proofs, **files, "next": []}
        )
        return
    for proof in proofs:
        say(f"Report ({proof['dataset']}): {proof['report_file']}")
    say(f"Pine ({export.dataset}): {export.pine_file}")
    say("\nTo connect an AI, run this, then ask it to call start_here:", "bold")
    say(f"  arenalab connect CLIENT    (one of {', '.join(CLIENTS)})")
    say(f"\n{DISCLAIMER}")
