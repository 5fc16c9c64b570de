"""Imports, sweeps and proves market after market until it is killed, printing each result that it is shown."""

import json
import sys
from pathlib import Path

from arenalab import Lab

SCRIPT = 'strategy "Visit"\nparams:\n n: min=10 max=25 step=5\nentry:\n condition: close > EMA(n)\n'

if __name__ == "__main__":
    lab, files = Lab(sys.argv[1]), json.loads(Path(sys.argv[2]).read_text(encoding="utf-8"))
    lab.warm_up()
    print("ready", flush=True)
    for number in range(int(sys.argv[3]), len(files)):
        on = {"script": SCRIPT, "dataset": f"M{number}"}
        for tool, arguments in (
            ("import_sandbox_dataset", {"path": files[number], "symbol": f"M{number}"}),
            ("run_sandbox_sweep", on),
            ("prove_sandbox_script", on),
        ):
            result = lab.call(tool, arguments)
            shown = {name: result[name] for name in ("attempts", "proof_id", "verdict") if name in result}
            print(json.dumps({"market": number, **shown}), flush=True)
