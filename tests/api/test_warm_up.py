"""A server warms the engine up in the background while a tool call may be importing it too."""

import subprocess
import sys

# The second thread imports the engine while the warm-up is inside numba's own import.
RACE = """
import importlib, sys, threading, types
from concurrent.futures import ThreadPoolExecutor
import arenalab

inside = threading.Event()

class Watch:
    def find_spec(self, name, *_):
        if name == "numba.core":
            inside.set()

class Cancelled(Exception):
    pass

def stop_before_compiling(*_):
    raise Cancelled

sys.meta_path.insert(0, Watch())
lab = arenalab.Lab(sys.argv[1], progress=types.SimpleNamespace(step=stop_before_compiling))
with ThreadPoolExecutor(2) as pool:
    warm_up = pool.submit(lab.warm_up)
    inside.wait(60)
    call = pool.submit(importlib.import_module, "arenalab.engine.fast.simulate")
print(type(warm_up.exception()).__name__, call.exception(), hasattr(sys.modules["numba"], "core"))
"""


def test_warming_up_does_not_break_a_call_that_loads_the_engine(tmp_path):
    printed = subprocess.check_output([sys.executable, "-c", RACE, str(tmp_path)], text=True)
    assert printed.split() == ["Cancelled", "None", "True"]
