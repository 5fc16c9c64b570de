"""Machine code is compiled when it is needed, and once for all of a user's homes."""

import os
import subprocess
import sys

import pytest

PATTERN = """
import sys
from arenalab import Lab

for home in sys.argv[1:]:
    print(Lab(home).call("measure_pattern", {"condition": "close > SMA(5)", "dataset": "NOISE:1d"})["events"])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache folder is moved by a variable of Linux")
def test_a_new_home_compiles_nothing_again_and_a_call_only_what_it_needs(tmp_path):
    variables = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    variables["XDG_CACHE_HOME"] = str(tmp_path / "cache")

    def run(home):
        printed = subprocess.check_output([sys.executable, "-c", PATTERN, tmp_path / home], env=variables)
        return printed, {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.nbc")}

    printed, files = run("first")
    assert all(path.is_relative_to(tmp_path / "cache" / "arenalab") for path in files)
    names = {path.name.split("-")[0] for path in files}
    assert "loops.window_sum" in names and not {"loops.rsi", "simulate.simulate_tile"} & names
    assert run("second") == (printed, files)
